"""`ls.evaluate` on sets of real errors, with the trusted label as the reviewer.

The models are a linear one and a forest. They learn the given labels, and predict out-of-fold.
"""

import tempfile
import warnings
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from labelled import HELD_BACK, REAL, TUNED_ON, load
from ppi_py import ppi_mean_pointestimate
from processes import LABELSIEVE, measure
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict
from tables import geometric_mean, parser_for, print_table

import labelsieve as ls

CHECKS, BATCH, SEEDS, STOPPING_SEEDS = 150, 25, 100, 10
ROWS, TERMS, WANTED = 4000, 8000, 0.8
HALVES = {"Tuned on": TUNED_ON, "Held back": HELD_BACK, "All": REAL}


@cache
def predicted(name: str, data: Path):
    """The true labels, the given ones, and each model's probabilities."""
    rows = load(name, data)
    X, given = rows.numbers()[:ROWS], rows.real_labels[:ROWS]
    if sparse.issparse(X):
        X = X[:, np.argsort(-X.getnnz(axis=0))[:TERMS]]
    models = {
        "linear": LogisticRegression(max_iter=60),
        "forest": RandomForestClassifier(30, min_samples_leaf=2, random_state=0),
    }
    folds = KFold(2, shuffle=True, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        proba = {
            name: cross_val_predict(model, X, given, cv=folds, method="predict_proba")
            for name, model in models.items()
        }
    return rows.truth[:ROWS], given, proba


def checked(given, predictions, truth, seed: int, count: int = CHECKS) -> ls.Evaluation:
    scores = ls.evaluate(given, predictions, seed=seed)
    rows = scores.next_rows(count)
    scores.answer(rows, truth[rows])
    return scores


def figures_of(labels, proba) -> list[np.ndarray]:
    """What each row adds to the two accuracies, and to their difference."""
    first, second = ((one.argmax(axis=1) == labels).astype(float) for one in proba.values())
    return [first, second, first - second]


def estimates_of(scores: ls.Evaluation):
    return [*map(scores.accuracy, ("linear", "forest")), scores.difference("linear", "forest")]


@cache
def squared_errors(name: str, data: Path) -> dict[str, np.ndarray]:
    """By method, for each of `figures_of`. That of random checking is exact."""
    truth, given, proba = predicted(name, data)
    true, proxies = figures_of(truth, proba), figures_of(given, proba)
    classes = {model: one.argmax(axis=1) for model, one in proba.items()}
    found = defaultdict(list)
    for seed in range(SEEDS):
        for method, predictions in (("probabilities", proba), ("classes", classes)):
            scores = checked(given, predictions, truth, seed)
            found[method].append([one.estimate for one in estimates_of(scores)])
        rows, rest = np.split(np.random.default_rng(seed).permutation(len(truth)), [CHECKS])
        # It estimates the unchecked rows' mean, and the checked rows are known.
        share, pairs = CHECKS / len(truth), zip(true, proxies, strict=True)
        with np.errstate(invalid="ignore"):
            found["ppi-python"].append(
                [
                    share * y[rows].mean()
                    + (1 - share) * ppi_mean_pointestimate(y[rows], proxy[rows], proxy[rest]).item()
                    for y, proxy in pairs
                ]
            )
    means = np.mean(true, axis=1)
    errors = {key: np.nanmean((np.array(one) - means) ** 2, axis=0) for key, one in found.items()}
    return errors | {"random": np.var(true, axis=1, ddof=1) * (1 / CHECKS - 1 / len(truth))}


def savings(data: Path) -> None:
    methods = ("probabilities", "classes", "ppi-python")

    def gains(name: str, method: str, is_in_checks: bool) -> tuple[float, float]:
        errors, rows = squared_errors(name, data), len(predicted(name, data)[0])
        ratios = errors["random"] / errors[method].clip(1e-12)
        if is_in_checks:  # random checking too has no error left once it has seen every row
            ratios = 1 / ((1 / CHECKS - 1 / rows) / ratios + 1 / rows) / CHECKS
        # A difference can be exact, and then counts as it would in checks.
        ratios = np.minimum(ratios, rows / CHECKS if errors[method][2] < 1e-12 else np.inf)
        return geometric_mean(ratios[:2]), ratios[2]

    def line(title: str, names, is_in_checks: bool = False) -> list[str]:
        found = np.array([[gains(name, one, is_in_checks) for one in methods] for name in names])
        return [title, *(f"{geometric_mean(one):.2f}" for one in found.T.reshape(-1, len(names)))]

    header = ["Set", *(f"{what}: {one}" for what in ("Accuracy", "Difference") for one in methods)]
    groups = {name: [name] for name in REAL} | HALVES
    print_table(
        f"Squared error of {CHECKS} random checks, over that of each method",
        header,
        (line(*group) for group in groups.items()),
    )
    print_table(
        f"Random checks of the same finite set for the same error, over {CHECKS}",
        header,
        (line(*half, True) for half in HALVES.items()),
    )


@cache
def holding(name: str, data: Path, count: int) -> dict[str, list[bool]]:
    truth, given, proba = predicted(name, data)
    held, called = defaultdict(list), proba["linear"].argmax(axis=1)
    rare = np.bincount(given).argmin()

    def note(kind: str, found, true: float) -> None:
        held[kind].append(found.low - 1e-9 <= true <= found.high + 1e-9)

    for seed in range(SEEDS // 4):
        scores = checked(given, proba, truth, seed, count)
        kinds = ("Accuracy", "Accuracy", "Difference")
        for kind, found, true in zip(
            kinds, estimates_of(scores), figures_of(truth, proba), strict=True
        ):
            note(kind, found, true.mean())
        shares = scores.class_shares()
        for k, found in scores.per_class("linear").items():
            hits, calls, size = np.sum(called[truth == k] == k), sum(called == k), sum(truth == k)
            note("Share", shares[k], size / len(truth))
            note("Recall", found.recall, hits / size)
            note("F1", found.f1, 2 * hits / (calls + size))
            if calls:
                note("Precision", found.precision, hits / calls)
        for goal in ("precision", "recall"):
            value = scores.threshold("linear", **{goal: WANTED}, positive=rare).value
            if value is not None:
                is_called, is_rare = proba["linear"][:, rare] >= value, truth == rare
                reached = is_rare[is_called] if goal == "precision" else is_called[is_rare]
                held["Threshold"].append(reached.mean() >= WANTED)
    return held


def coverage(data: Path) -> None:
    kinds = ["Accuracy", "Difference", "Share", "Precision", "Recall", "F1", "Threshold"]

    def line(half: str, count: int) -> list[object]:
        found = [holding(name, data, count) for name in HALVES[half]]
        return [
            half,
            count,
            *(f"{np.mean([x for one in found for x in one[k]]):.1%}" for k in kinds),
        ]

    print_table(
        "95% intervals that hold, and thresholds that reach what was wanted",
        ["Sets", "Checks", *kinds],
        (line(half, count) for count in (30, CHECKS) for half in HALVES),
    )


def stopping(data: Path) -> None:
    """Looks after every batch, and stops once the winner is settled."""
    runs, settled, wrong, forecasts = 0, 0, 0, []
    for name in REAL:
        truth, given, proba = predicted(name, data)
        lead = figures_of(truth, proba)[2].mean()
        for seed in range(STOPPING_SEEDS):
            scores, forecast, runs = ls.evaluate(given, proba, seed=seed), None, runs + 1
            for count in range(BATCH, 4 * CHECKS + 1, BATCH):
                rows = scores.next_rows(BATCH)
                scores.answer(rows, truth[rows])
                if (verdict := scores.verdict()).is_settled:
                    settled += 1
                    wrong += lead < 0 if verdict.leader == "linear" else lead > 0
                    forecasts += [forecast / (count - 2 * BATCH)] if forecast else []
                    break
                forecast = verdict.more_checks if count == 2 * BATCH else forecast
    quartiles = " / ".join(f"{one:.1f}" for one in np.quantile(forecasts, [0.25, 0.5, 0.75]))
    print_table(
        f"Stopping as soon as the winner is settled, within {4 * CHECKS} checks",
        ["Runs", "Settled", "Wrongly", f"Forecast at {2 * BATCH} checks over need: quartiles"],
        [[runs, settled, wrong, quartiles]],
    )


def speed(data: Path) -> None:
    """The whole command, with `--train`."""
    random, rows = np.random.default_rng(0), 100_000
    reviews = pl.read_parquet(data / "clean" / "imdb.parquet").drop("label").to_series()
    sentences = reviews.str.split(". ").explode()
    tables = {
        "Text": sentences.filter(sentences.str.len_chars() > 60).head(2 * rows).to_frame("text"),
        "Table": pl.read_parquet(data / "streams" / "covertype.parquet").drop("label"),
    }

    def line(kind: str, folder: Path) -> list[str]:
        test, train = tables[kind].sample(2 * rows, shuffle=True, seed=0).iter_slices(rows)
        labels = {name: random.integers(5, size=rows) for name in ("label", "a", "b")}
        test.with_columns(**labels).write_csv(folder / "test.csv")
        train.write_csv(folder / "train.csv")
        options = ["--label", "label", "--predictions", "a", "--predictions", "b", "--train"]
        files = [folder / "train.csv", "--out", folder / kind]
        seconds, size = measure([*LABELSIEVE, "evaluate", folder / "test.csv", *options, *files])
        return [kind, f"{seconds:.1f} s", f"{size:.0f} MB"]

    with tempfile.TemporaryDirectory() as folder:
        print_table(
            f"With a training table, {rows:,} rows each",
            ["Features", "Time", "Peak memory"],
            (line(kind, Path(folder)) for kind in tables),
        )


TABLES_PRINTED = {table.__name__: table for table in (savings, coverage, stopping, speed)}

if __name__ == "__main__":
    arguments = parser_for(__doc__, TABLES_PRINTED).parse_args()
    for name in arguments.only:
        TABLES_PRINTED[name](arguments.data)
