"""The study of labelling cost by Gharawi, Alsubhi and Ramaswamy (2023)."""

import zipfile
from functools import cache as remembered
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from claims import main, mean_of, percent, print_claims, verdict
from sklearn.datasets import load_breast_cancer
from tables import print_table

import labelsieve as ls
from labelsieve.features.pixels import pixels_of
from labelsieve.io import rows_of
from labelsieve.models.triples import vote_of
from labelsieve.studies.running import Runner, Task

MOST_ROWS, MOST_TEST_ROWS, SHARES = 12_000, 5000, (1.0, 0.5, 0.2)
SINGLES = ["mlp", "forest", "tree", "cnn", "svm", "knn"]
ENSEMBLES = {"EL1": "forest+knn+mlp", "EL2": "cnn+knn+svm", "EL3": "cnn+knn+mlp"}
REPEATS = {"mnist": 1, "flowers": 1, "adult": 1, "breast_cancer": 10, "imdb": 1}
LEVELS = (0.03, 0.15, 0.3)


def _table(name: str, data: Path) -> tuple:
    if name == "breast_cancer":
        return load_breast_cancer(return_X_y=True)
    if name == "flowers":
        archive = data / "clean" / "flowers.zip"
        paths = [path for path in zipfile.ZipFile(archive).namelist() if path.endswith(".jpg")]
        classes = np.array([path.split("/")[0] for path in paths])
        return pixels_of(pl.DataFrame({"image": paths}), archive), classes
    table = pl.read_parquet(data / "clean" / f"{name}.parquet")
    table = table.sample(MOST_ROWS + MOST_TEST_ROWS, seed=0)
    X = table.drop("label")
    return X.to_numpy() if name == "mnist" else X, table["label"].to_numpy()


def _run(table: tuple, setting: tuple[float, float, int], parts: list[list[str]]) -> list[dict]:
    (X, y), (level, share, seed), (names,) = table, setting, parts
    rows = np.random.default_rng(seed).permutation(len(y))
    test, train = np.split(rows, [max(len(y) // 5, len(y) - MOST_ROWS)])
    train = train[: round(share * len(train))]
    labels = ls.noise.corrupt(None, y[train], f"even:{level}", seed).y
    guesses = {
        name: ls.named_model(name, seed).fit(rows_of(X, train), labels).predict(rows_of(X, test))
        for name in names
    }
    for name, members in ENSEMBLES.items():
        if set(members.split("+")) <= set(names):
            guesses[name] = vote_of(*(guesses[member] for member in members.split("+")))
    return [{name: float(np.mean(guess == y[test])) for name, guess in guesses.items()}]


@remembered
def runs_on(data: Path, cache: Path | None) -> pl.DataFrame:
    rows = []
    for table, repeats in REPEATS.items():
        names = [n for n in (*SINGLES, "robust") if n != "cnn" or table in ("mnist", "flowers")]
        settings = set(product(LEVELS, SHARES, range(repeats)))
        if table == "mnist":
            settings |= {(tier.noise, 1.0, 0) for tier in ls.PUBLISHED_TIERS}
        keyed = {f"{table} {setting}": setting for setting in sorted(settings)}
        tasks = [Task(setting, {key: names}) for key, setting in keyed.items()]
        found = Runner(-1, None, cache, lambda *_: None).run(_run, _table(table, data), tasks)
        rows += [(table, *keyed[key][:2], *pair) for key in keyed for pair in found[key].items()]
    return pl.DataFrame(rows, ["table", "level", "share", "model", "accuracy"], orient="row")


def _slope(runs: pl.DataFrame, table: str, model: str) -> float | None:
    some = runs.filter(table=table, model=model, share=1.0)
    return -np.polyfit(some["level"], some["accuracy"], 1)[0] if len(some) else None


def slopes(data: Path, cache: Path | None) -> None:
    runs, models = runs_on(data, cache), [*SINGLES, "robust"]
    rows = (
        [name, *("" if (s := _slope(runs, name, m)) is None else f"{s:.2f}" for m in models)]
        for name in REPEATS
    )
    print_table("Points of accuracy lost for each point of noise", ["Data", *models], rows)


def tiers(data: Path, cache: Path | None) -> None:
    runs = runs_on(data, cache).filter(table="mnist", share=1.0)
    models = [*ENSEMBLES, *SINGLES, "robust"]
    rows = (
        [
            *(tier, f"{tier.price:.2f}", f"{70_000 * tier.price:,.0f}"),
            *(percent(mean_of(runs, level=tier.noise, model=model)) for model in models),
        ]
        for tier in ls.PUBLISHED_TIERS
    )
    print_table("MNIST, accuracy in %", ["Tier", "$ a label", "$ for 70,000", *models], rows)


def sizes(data: Path, cache: Path | None) -> None:
    runs, rows = runs_on(data, cache), []
    for name in REPEATS:
        theirs = runs.filter(pl.col("model") != "robust", table=name)
        means = theirs.group_by("level", "share", "model").agg(pl.col("accuracy").mean())
        best = {
            (level, share): means.filter(level=level, share=share)["accuracy"].max()
            for level, share in product((0.03, 0.3), SHARES)
        }
        rows.append([name, *map(percent, best.values()), verdict(best[0.3, 1] >= best[0.03, 0.2])])
    header = [f"{level:.0%} wrong, {share:.0%}" for level, share in best]
    print_table(
        "The best of the study's models, by noise and size",
        ["Data", *header, "All cheap ≥ a fifth expert"],
        rows,
    )


def claims(data: Path, cache: Path | None) -> None:
    runs = runs_on(data, cache)
    mnist, levels = runs.filter(table="mnist", share=1.0), [t.noise for t in ls.PUBLISHED_TIERS]

    def at(model: str, level: float) -> float:
        return 100 * mean_of(mnist, model=model, level=level)

    small, large = (at(model, 0.03) - at(model, 0.3) for model in ("EL3", "tree"))
    wins = sum(max(at(m, x) for m in ENSEMBLES) > max(at(m, x) for m in SINGLES) for x in levels)
    steepest = sum(
        max(SINGLES, key=lambda model: _slope(runs, name, model) or 0) == "tree" for name in REPEATS
    )
    rows = [
        ["$55,300 more buys EL3 only about 2 points", verdict(small < 3), f"{small:.1f} points"],
        ["It buys a decision tree about 25", verdict(20 < large < 30), f"{large:.1f} points"],
        ["The tree suffers most", verdict(steepest > 2), f"on {steepest} of 5 data sets"],
        ["An ensemble beats every single model", verdict(wins == 7), f"at {wins} of 7 tiers"],
    ]
    for first, second, dear, cheap in [("svm", "mlp", 0.1, 0.15), ("forest", "cnn", 0.1, 0.25)]:
        leads = [at(first, level) - at(second, level) for level in (cheap, dear)]
        rows.append(
            [
                f"{first} beats {second} at {cheap:.0%} noise, and loses at {dear:.0%}",
                verdict(leads[0] > 0 > leads[1]),
                f"{leads[0]:+.1f} and {leads[1]:+.1f} points",
            ]
        )
    print_claims(["Verdict", "Our figure"], rows)


if __name__ == "__main__":
    main(__doc__, {"slopes": slopes, "tiers": tiers, "sizes": sizes, "claims": claims})
