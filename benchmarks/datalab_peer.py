"""Near-duplicates and outliers by cleanlab's Datalab, at its defaults and at its best."""

import contextlib
import io
import time
from collections.abc import Iterator

import numpy as np
from cleanlab import Datalab
from labelled import Labelled
from odd_rows import text_columns
from scipy import sparse
from sklearn import metrics
from sklearn.decomposition import TruncatedSVD
from sklearn.neighbors import NearestNeighbors

from labelsieve.features.matching import typed_columns
from labelsieve.features.preparing import Choices, Prepared
from labelsieve.io import Targets

# The first of each is Datalab's default.
_THRESHOLDS = {
    "near_duplicate": (0.13, 0.05, 0.25, 0.4, 0.6),
    "outlier": (0.37, 0.2, 0.3, 0.5, 0.7),
}
_NEIGHBOURS = {"near_duplicate": (10,), "outlier": (10, 30)}


def figures(rows: Labelled, issue: str, is_planted: np.ndarray, embed: str | None) -> dict:
    """Each figure is the best over features and distances, chosen with the answers in hand.

    `f1` is at the default settings, and `best f1` at the best for this very table.
    """
    runs = []
    for numbers, metric in _forms(rows, embed):
        search = NearestNeighbors(n_neighbors=10, metric=metric).fit(numbers)
        for k in _NEIGHBOURS[issue]:
            graph = search.kneighbors_graph(n_neighbors=k, mode="distance")
            for threshold in _THRESHOLDS[issue]:
                flags, scores = _found(
                    _lab(graph, {issue: {"k": k, "threshold": threshold}}), issue
                )
                is_default = (k, threshold) == (10, _THRESHOLDS[issue][0])
                precision = metrics.average_precision_score(is_planted, -scores)
                runs.append((is_default, metrics.f1_score(is_planted, flags), precision))
    return {
        "f1": max(f1 for is_default, f1, _ in runs if is_default),
        "best f1": max(f1 for _, f1, _ in runs),
        "precision": max(precision for *_, precision in runs),
    }


def seconds(rows: Labelled) -> float:
    """Of CPU, for both issues by the quickest search, without the time to make features."""
    times = []
    for numbers, metric in _forms(rows, None):
        start = time.process_time()
        search = NearestNeighbors(n_neighbors=10, metric=metric).fit(numbers)
        _lab(search.kneighbors_graph(mode="distance"), {issue: {} for issue in _THRESHOLDS})
        times.append(time.process_time() - start)
    return min(times)


def _lab(graph: sparse.csr_matrix, issues: dict) -> Datalab:
    with contextlib.redirect_stdout(io.StringIO()):
        lab = Datalab({"row": np.arange(graph.shape[0])}, verbosity=0)
        lab.find_issues(knn_graph=graph, issue_types=issues)
    return lab


def _found(lab: Datalab, issue: str) -> tuple[np.ndarray, np.ndarray]:
    found = lab.get_issues(issue)
    return found[f"is_{issue}_issue"].to_numpy(), found[f"{issue}_score"].to_numpy()


def _forms(rows: Labelled, embed: str | None) -> Iterator[tuple[np.ndarray, str]]:
    numbers = rows.numbers()
    yield numbers, "cosine"
    if not sparse.issparse(numbers):
        yield numbers, "euclidean"
        return
    yield TruncatedSVD(100, n_iter=2, random_state=0).fit_transform(numbers), "cosine"
    if embed:
        texts = typed_columns(rows.table.select(text_columns(rows.table)).fill_null("none"))
        targets = Targets.of(rows.truth, len(rows.truth))
        columns = Prepared.of(texts, targets, Choices.of((), embed, None)).columns
        vectors = [column.cells for column in columns if column.kind == "number"]
        yield np.nan_to_num(np.column_stack(vectors)), "cosine"
