"""What today's tools make of a few checks, with logistic regression or a forest."""

import numpy as np
import polars as pl
from cleanlab import filter, multiannotator, rank
from cleanlab_peer import FIGURES, MODELS, features_and_proba, out_of_sample, recorded
from labelled import Labelled

ROUTES = ("top rows", "top rows and flags", "active learning")
BATCH = 25

_MODELS = ("logistic", "forest")
_ACTIVE_SEEDS = 3
_measured: dict[tuple[str, str], dict] = {}  # the routes share their fits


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

    def measure() -> dict[str, float]:
        if (rows.name, model) not in _measured:
            _measured[rows.name, model] = _routes(rows, model)
        return _measured[rows.name, model][route]

    values = recorded(key, measure)
    return [values[FIGURES.index(figure)] for figure in ("flagged", "error")]


def _routes(rows: Labelled, name: str) -> dict[str, dict[str, float]]:
    """`flagged` stands for the share of wrong labels left."""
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


def majority_and_crowdlab(rows: Labelled, votes: pl.DataFrame) -> list[np.ndarray]:
    """Their labels. CROWDLAB's models learn the majority vote."""
    wide = votes.to_pandas().pivot(index="row", columns="annotator", values="vote")
    np.random.seed(0)  # ties in the majority are broken at random
    found = [multiannotator.get_majority_vote_label(wide)]
    for name in _MODELS:
        quality = multiannotator.get_label_quality_multiannotator(
            wide,
            features_and_proba(name, rows, found[0])[1],
            return_detailed_quality=False,
            return_annotator_stats=False,
            verbose=False,
        )
        found.append(quality["label_quality"]["consensus_label"].to_numpy())
    return found


def dawid_skene(votes: pl.DataFrame, known: np.ndarray) -> np.ndarray:
    """It learns from the `known` classes, which are negative where there is none."""
    import pandas
    from crowdkit.aggregation import DawidSkene  # slow to import

    tasks = votes.rename({"row": "task", "annotator": "worker", "vote": "label"}).to_pandas()
    gold = pandas.Series(known.astype(int)).rename_axis("task")[known >= 0]
    return DawidSkene().fit_predict(tasks, gold).sort_index().to_numpy()
