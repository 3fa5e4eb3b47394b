"""The columns of an audit's tables, for its frames and for its files alike."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from labelsieve.detect.annotations import Annotations, Annotator
from labelsieve.detect.consensus import crowd_matrix, worth_of_a_vote
from labelsieve.detect.detector import Detector
from labelsieve.detect.oddities import Oddities
from labelsieve.detect.transition import Matrix
from labelsieve.detect.verdicts import KINDS, Verdicts
from labelsieve.io import NO_LABEL

Codes = NDArray[np.integer]
Naming = Callable[[NDArray[Any], Codes], Any]  # from names, and places among them, to a column


def named_in_polars(names: NDArray[Any], codes: Codes) -> pl.Series:
    places = np.where(codes == NO_LABEL, len(names), codes)
    return pl.Series([*names.tolist(), None], strict=False).gather(places)


def named_in_numpy(names: NDArray[Any], codes: Codes) -> NDArray[Any]:
    return (np.array([*names, None], object) if np.any(codes == NO_LABEL) else names)[codes]


def verdict_columns(
    verdicts: Verdicts, odd: Oddities, classes: NDArray[Any], named: Naming
) -> dict[str, Any]:
    return {
        "row": np.arange(len(verdicts.given)),
        "given": named(classes, verdicts.given),
        "suggested": named(classes, verdicts.suggested),
        "p_wrong": verdicts.p_wrong,
        "flagged": verdicts.flagged,
        "kind": named(np.array(KINDS, object), verdicts.kind),
        "duplicate_group": named(np.arange(odd.groups.max() + 1), odd.groups),
        "outlier_score": odd.outlier_scores.astype(float),
        "outlier": odd.is_outlier,
    }


def flagged_rows(verdicts: Verdicts) -> NDArray[np.intp]:
    ranking = verdicts.ranking()
    return ranking[verdicts.flagged[ranking]]


def evidence_columns(
    detector: Detector, rows: NDArray[np.intp], given: Codes, classes: NDArray[Any], named: Naming
) -> dict[str, Any]:
    others = detector.nearest(rows)
    copies = _copies(detector.grouping.copies, given, rows, others.shape[1])
    # A user's groups may part copies, which are then among the others too.
    others[(others[:, :, None] == copies[:, None]).any(axis=2)] = -1
    both = np.hstack([copies, others])
    nearest = np.take_along_axis(both, np.argsort(both < 0, kind="stable"), 1)[:, : others.shape[1]]
    return {
        "row": np.broadcast_to(rows[:, None], nearest.shape)[nearest >= 0],
        "near_row": nearest[nearest >= 0],
        "near_label": named(classes, given[nearest[nearest >= 0]]),
    }


def _copies(copies: Codes, given: Codes, rows: NDArray[np.intp], most: int) -> Codes:
    """Row, rank: the other rows with the same features, one of each label first, and then -1."""
    is_first = np.zeros(len(given), bool)
    is_first[np.unique(copies.astype(np.int64) << 32 | given + 1, return_index=True)[1]] = True
    order = np.lexsort((~is_first, copies))
    places = np.searchsorted(copies[order], copies[rows])[:, None] + np.arange(most + 1)
    found = order.take(places, mode="clip")
    is_copy = (places < len(order)) & (copies[found] == copies[rows, None])
    return np.where(is_copy & (found != rows[:, None]), found, -1)


def consensus_columns(
    annotations: Annotations, chances: Matrix, classes: NDArray[Any], named: Naming
) -> dict[str, Any]:
    return {
        "row": np.arange(len(chances)),
        "consensus": named(classes, chances.argmax(axis=1)),
        "confidence": chances.max(axis=1),
        "votes": np.bincount(annotations.votes.rows, minlength=len(chances)),
        "worth": worth_of_a_vote(crowd_matrix(annotations.votes, chances), chances),
    }


def annotator_table(annotators: list[Annotator]) -> pl.DataFrame:
    def confusions(one: Annotator) -> str:
        return "; ".join(f"{true} as {vote} ({share:.0%})" for true, vote, share in one.confusions)

    return pl.DataFrame(
        [(one.name, one.votes, one.accuracy, confusions(one)) for one in annotators],
        {
            "annotator": pl.String,
            "votes": pl.Int64,
            "accuracy": pl.Float64,
            "confusions": pl.String,
        },
        orient="row",
    )
