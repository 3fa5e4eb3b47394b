"""Three ways to spend checks with today's tools, each with logistic regression and a forest."""

from functools import cache

import numpy as np
from cleanlab import filter, rank
from cleanlab_peer import FIGURES, MODELS, out_of_sample, recorded
from labelled import Labelled

ROUTES = ("top rows", "top rows and flags", "active learning")
BATCH = 25

_MODELS = ("logistic", "forest")
_ACTIVE_SEEDS = 3


def checks_for(rows: Labelled) -> int:
    return 100 if rows.known < 1000 else 300


def best_route(rows: Labelled) -> tuple[float, float]:
    """The share of wrong labels left and the test error, each by its own best route and model."""
    found = [_figures(rows, model, route) for model in _MODELS for route in ROUTES]
    left, error = np.min(found, axis=0)
    return left, error


def clean_error(rows: Labelled) -> float:
    """Of the better model, trained on the trusted labels."""
    return min(_figures(rows, model, "clean")[1] for model in _MODELS)


def _figures(rows: Labelled, model: str, route: str) -> list[float]:
    key = (rows.name, route, "0", model, rows.fingerprint(rows.real_labels))
    values = recorded(key, lambda: _routes(_Same(rows), model)[route])
    return [values[FIGURES.index(figure)] for figure in ("flagged", "error")]


class _Same:
    """Lets a table be the key of a cache."""

    def __init__(self, rows: Labelled) -> None:
        self.rows = rows

    def __hash__(self) -> int:
        return id(self.rows)

    def __eq__(self, other: object) -> bool:
        return hash(self) == hash(other)


@cache
def _routes(same: _Same, name: str) -> dict[str, dict[str, float]]:
    """`flagged` stands for the share of wrong labels left."""
    rows = same.rows
    numbers, truth, given = rows.numbers(), rows.truth[: rows.known], rows.real_labels
    known, test, count = numbers[: rows.known], numbers[rows.known :], checks_for(rows)

    def error(labels: np.ndarray, kept=slice(None)) -> float:
        model = MODELS[name]().fit(known[kept], labels[kept])
        return np.mean(model.predict(test) != rows.truth[rows.known :])

    def actively(seed: int) -> tuple[float, float]:
        # The first batch needs two classes, and the given labels help to spread it over them.
        shuffled = np.random.default_rng(seed).permutation(len(given))
        turns = np.zeros(len(given))
        for label in np.unique(given):
            turns[shuffled[given[shuffled] == label]] = np.arange(np.sum(given == label))
        asked = shuffled[np.argsort(turns[shuffled], kind="stable")[:BATCH]]
        while True:
            model = MODELS[name]().fit(known[asked], truth[asked])
            if len(asked) >= count:
                left = np.delete(model.predict(known) != truth, asked).sum() / len(truth)
                return left, np.mean(model.predict(test) != rows.truth[rows.known :])
            margins = np.diff(np.sort(model.predict_proba(known))[:, -2:])[:, 0]
            margins[asked] = np.inf
            asked = np.r_[asked, np.argsort(margins, kind="stable")[:BATCH]]

    present, labels = np.unique(given, return_inverse=True)
    proba = out_of_sample(MODELS[name](), known, labels)
    top = np.argsort(rank.get_label_quality_scores(labels, proba), kind="stable")[:count]
    checked, flags = given.copy(), filter.find_label_issues(labels, proba, n_jobs=1)
    checked[top], flags[top] = truth[top], False
    relabelled = np.where(flags, present[proba.argmax(axis=1)], checked)
    found = {
        "clean": (0, error(truth)),
        "top rows": (np.mean(checked != truth), error(checked)),
        "top rows and flags": (
            np.mean(relabelled != truth),
            min(error(relabelled), error(checked, np.flatnonzero(~flags))),
        ),
        "active learning": np.mean([actively(seed) for seed in range(_ACTIVE_SEEDS)], axis=0),
    }
    return {route: {"flagged": left, "error": error} for route, (left, error) in found.items()}
