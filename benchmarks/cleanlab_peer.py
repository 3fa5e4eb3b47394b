"""cleanlab's figures with each of five models. They are seeded and slow, so they are recorded."""

import csv
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
from cleanlab import classification, filter, rank
from labelled import Labelled
from scipy import sparse
from sklearn import ensemble, metrics
from sklearn.decomposition import TruncatedSVD
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

RECORD = Path(__file__).parent / "recorded" / "cleanlab.csv"
MODELS = {
    "logistic": lambda: LogisticRegression(max_iter=300),
    "forest": lambda: ensemble.RandomForestClassifier(random_state=0),
    "extra trees": lambda: ensemble.ExtraTreesClassifier(random_state=0),
    "boosting": lambda: ensemble.HistGradientBoostingClassifier(
        early_stopping=True, random_state=0
    ),
    "k-NN": lambda: KNeighborsClassifier(15),
}
FIGURES = ("precision", "flagged", "f1", "error", "error_cleaned", "wasted")

_RANKINGS = ("self_confidence", "normalized_margin", "confidence_weighted_entropy")
_FILTERS = ("prune_by_noise_rate", "confident_learning")

warnings.filterwarnings("ignore", module="sklearn|cleanlab")


def out_of_sample(model, numbers, labels: np.ndarray) -> np.ndarray:
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    return cross_val_predict(model, numbers, labels, cv=folds, method="predict_proba")


def findings(labels: np.ndarray, proba: np.ndarray, wrong: np.ndarray) -> dict[str, float]:
    """The best of cleanlab's rankings and of its filters, each figure by itself."""
    flags = [filter.find_label_issues(labels, proba, filter_by=by, n_jobs=1) for by in _FILTERS]
    figures = {"flagged": min(map(np.mean, flags))}
    if wrong.any():
        scores = [rank.get_label_quality_scores(labels, proba, method=way) for way in _RANKINGS]
        figures["precision"] = max(metrics.average_precision_score(wrong, -s) for s in scores)
        figures["wasted"] = min(wasted_reviews(np.argsort(s, kind="stable"), wrong) for s in scores)
        figures["f1"] = max(metrics.f1_score(wrong, flagged) for flagged in flags)
    return figures


def wasted_reviews(order: np.ndarray, wrong: np.ndarray) -> int:
    """Right labels that are checked, in this order, before 80% of the wrong ones are found."""
    reviews = np.searchsorted(np.cumsum(wrong[order]), np.ceil(0.8 * wrong.sum())) + 1
    return int(reviews - wrong[order[:reviews]].sum())


def features_and_proba(name: str, rows: Labelled, labels: np.ndarray):
    """The features as the model takes them, and its out-of-sample probabilities."""
    numbers = rows.numbers()
    if name == "boosting" and sparse.issparse(numbers):
        numbers = TruncatedSVD(100, random_state=0).fit_transform(numbers)
    return numbers, out_of_sample(MODELS[name](), numbers[: rows.known], labels)


def _measured(name: str, rows: Labelled, labels: np.ndarray, tested: bool) -> dict[str, float]:
    numbers, proba = features_and_proba(name, rows, labels)
    known, test, truth = numbers[: rows.known], numbers[rows.known :], rows.truth[rows.known :]
    figures = findings(labels, proba, labels != rows.truth[: rows.known])
    if tested:
        figures["error"] = np.mean(MODELS[name]().fit(known, labels).predict(test) != truth)
        cleaning = classification.CleanLearning(
            MODELS[name](), seed=0, find_label_issues_kwargs={"n_jobs": 1}
        )
        cleaning.fit(known, labels, pred_probs=proba)
        figures["error_cleaned"] = np.mean(cleaning.predict(test) != truth)
    return figures


def recorded(key: tuple[str, ...], measure: Callable[[], dict[str, float]]) -> list[float]:
    with RECORD.open(newline="") as file:
        for row in csv.reader(file):
            if tuple(row[: len(key)]) == key:
                return list(map(float, row[len(key) :]))
    found = measure()
    values = [round(float(found.get(figure, np.nan)), 6) for figure in FIGURES]
    with RECORD.open("a", newline="") as file:
        csv.writer(file, lineterminator="\n").writerow([*key, *values])
    return values


def figures(rows: Labelled, noise: str) -> dict[str, dict[str, float]]:
    """Each of `FIGURES` for each model, averaged over the seeds; NaN where it does not apply."""

    def run(name: str, seed: int) -> list[float]:
        labels, tested = rows.labels(noise, seed), noise in ("clean", "even30", "pair30")
        key = (rows.name, noise, str(seed), name, rows.fingerprint(labels))
        return recorded(key, lambda: _measured(name, rows, labels, tested))

    means = {name: np.mean([run(name, seed) for seed in rows.seeds], axis=0) for name in MODELS}
    return {figure: {name: means[name][i] for name in MODELS} for i, figure in enumerate(FIGURES)}
