"""C4.5 against Weka's J48, the filters against imbalanced-learn, and what noise costs to make."""

import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import polars as pl
from imblearn import under_sampling as peer
from labelled import load
from processes import use_one_core
from sklearn.preprocessing import scale
from tables import parser_for, print_table
from threadpoolctl import threadpool_limits

import labelsieve as ls
from labelsieve import filters
from labelsieve.filters import _classifiers
from labelsieve.io import ReadOptions, read_table
from labelsieve.models.c45_tree import Tree

WEKA = "/usr/share/java/weka.jar"  # Debian's package weka
FITS = 5
ENN = {"sampling_strategy": "all", "kind_sel": "mode", "n_jobs": -1}
MATCHING = {
    "enn": (filters.ENN(ties="first"), peer.EditedNearestNeighbours(**ENN)),
    "renn": (filters.RepeatedENN(ties="first"), peer.RepeatedEditedNearestNeighbours(**ENN)),
    "all-knn": (filters.AllKNN(3, "first", shrink=True), peer.AllKNN(**ENN, allow_minority=True)),
    "tomek": (filters.TomekLinks(), peer.TomekLinks(sampling_strategy="all", n_jobs=-1)),
}


def best_time(work: Callable[[], object], repeats: int = 3) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(once() for _ in range(repeats))


def _write_arff(table: pl.DataFrame, whole: pl.DataFrame, path: Path) -> None:
    kinds = (
        "numeric"
        if cells.dtype.is_numeric()
        else "{" + ",".join(cells.drop_nulls().unique().sort()) + "}"
        for cells in whole
    )
    header = "".join(f"@attribute a{i} {kind}\n" for i, kind in enumerate(kinds))
    path.write_text(
        f"@relation r\n{header}@data\n" + table.write_csv(include_header=False, null_value="?")
    )


def _c45_tables(data: Path) -> Iterator[tuple[str, pl.DataFrame, np.ndarray]]:
    for name in ("adult", "letter", "pendigits", "satimage", "digits", "breast_cancer", "nsl_kdd"):
        table = load(name, data)
        yield name, table.table, table.truth
    for name, label in (("soybean", "class"), ("hypothyroid", "Class"), ("credit-g", "class")):
        block = read_table(data / "formats" / f"{name}.arff", [label], (), ReadOptions(), str)
        order = np.random.default_rng(0).permutation(block.height)
        features = block.features.select(cells for cells in block.features if cells.count())
        yield name, features[order], block.roles[label].rank("dense").to_numpy()[order] - 1


def c45(data: Path) -> None:
    use_one_core()

    def rows(folder: Path) -> Iterator[list]:
        gaps = []
        for name, X, truth in _c45_tables(data):
            X = X.with_columns(
                pl.format("v{}", c.rank("dense")).alias(c.name)
                for c in X
                if not c.dtype.is_numeric()
            )
            known, files = len(X) * 3 // 4, (folder / "a.arff", folder / "b.arff")
            for rate in (0, 0.2):
                y = ls.noise.corrupt(None, truth[:known], f"even:{rate}").y
                whole = X.with_columns(label=pl.Series(np.r_[y, truth[known:]]).cast(str))
                for part, path in zip((whole[:known], whole[known:]), files, strict=True):
                    _write_arff(part, whole, path)
                command = ["java", "-cp", WEKA, Path(__file__).with_name("J48Timer.java"), *files]
                seconds, leaves, accuracy = map(
                    float, subprocess.check_output([*command, str(FITS)]).split()
                )
                tree = ls.C45()
                ours = best_time(partial(tree.fit, X[:known], y), FITS)
                right = tree.score(X[known:], truth[known:])
                gaps.append(100 * (right - accuracy))
                yield [
                    name,
                    f"{rate:.0%}",
                    f"{100 * right:.1f} / {100 * accuracy:.1f}",
                    f"{tree.n_leaves_:,} / {leaves:,.0f}",
                    f"{1000 * ours:,.0f} / {1000 * seconds:,.0f}",
                    f"{seconds / ours:.1f}×",
                ]
        yield [
            "Mean gap, and of its size",
            "",
            f"**{np.mean(gaps):+.2f}, {np.mean(np.abs(gaps)):.2f}**",
            "",
            "",
            "",
        ]

    with tempfile.TemporaryDirectory() as folder:
        header = ["Table", "Even noise", "Accuracy", "Leaves", "Milliseconds", "Faster by"]
        print_table("labelsieve's C4.5 / J48, on one core", header, rows(Path(folder)))


def _scaled(name: str, rows: int, data: Path) -> tuple[np.ndarray, np.ndarray]:
    """Slightly shaken, since equally near rows may come in any order."""
    table = load(name, data, rows)
    points = table.numbers() + np.random.default_rng(0).normal(
        scale=0.01, size=table.numbers().shape
    )
    return scale(points), table.labels("even20", 0)


def neighbours(data: Path) -> None:
    def kept(chosen, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        chosen.fit_resample(X, y)
        return np.isin(np.arange(len(y)), chosen.sample_indices_)

    def rows() -> Iterator[list]:
        for name, count in (
            ("pendigits", 1000),
            ("satimage", 6000),
            ("letter", 20_000),
            ("adult", 10_000),
            ("google_jobs", 50_000),
            ("mnist", 4000),
        ):
            (X, y), cells = _scaled(name, count, data), []
            for pair in MATCHING.values():
                ours, theirs = (best_time(partial(one.fit_resample, X, y), 2) for one in pair)
                agreement = np.mean(kept(pair[0], X, y) == kept(pair[1], X, y))
                cells.append(f"{theirs / ours:.1f}×, {agreement:.2%}")
            condensing = (filters.CondensedNN(), peer.CondensedNearestNeighbour(random_state=0))
            ours, theirs = (
                best_time(partial(one.fit_resample, X[:1000], y[:1000]), n)
                for one, n in zip(condensing, (3, 1), strict=True)
            )
            yield [f"{name}, {count:,} × {X.shape[1]}", *cells, f"{theirs / ours:,.0f}×"]

    title = "Times as fast as imbalanced-learn, and the rows on which the two agree"
    print_table(title, ["Table", *MATCHING, "condensed-nn, 1,000 rows"], rows())


def committees(data: Path) -> None:
    use_one_core()
    spent: list[float] = []

    def timed(function: Callable) -> Callable:
        def call(*arguments, **settings):
            start = time.perf_counter()
            result = function(*arguments, **settings)
            spent.append(time.perf_counter() - start)
            return result

        return call

    def cell(name: str, X: pl.DataFrame, y: np.ndarray) -> str:
        filters.ALL[name]().fit(X[:500], y[:500])
        spent.clear()
        seconds = best_time(partial(filters.ALL[name]().fit, X, y), 1)
        return f"{seconds:.2f} s, {seconds / sum(spent):.2f}×"

    with (
        threadpool_limits(1),
        mock.patch("labelsieve.compiled._threads._cores", lambda: 1),
        mock.patch.object(Tree, "grown", timed(Tree.grown)),
        mock.patch.multiple(
            _classifiers,
            nearest=timed(_classifiers.nearest),
            _discriminant=timed(_classifiers._discriminant),
        ),
    ):
        tables = (
            load(name, data, rows)
            for name, rows in (("adult", 48_000), ("letter", 20_000), ("satimage", 6000))
        )
        rows = (
            [t.name, *(cell(n, t.table, t.labels("even20", 0)) for n in ("ef", "cvcf", "ipf"))]
            for t in tables
        )
        print_table(
            "Seconds on one core, and over the time in the fits alone",
            ["Table", "ef", "cvcf", "ipf"],
            rows,
        )


def generators(data: Path) -> None:
    from river.datasets import synth

    made, rows = ls.online.generators, 500_000
    pairs = {
        "SEA": (made.sea, synth.SEA()),
        "Hyperplane": (partial(made.hyperplane, speed=0.001), synth.Hyperplane(mag_change=0.001)),
        "RandomRBF": (
            partial(made.random_rbf, speed=0.001),
            synth.RandomRBFDrift(change_speed=0.001),
        ),
    }

    def row(name: str) -> list[str]:
        ours, theirs = pairs[name]
        X, y = ours(rows)
        works = (
            partial(ours, rows),
            partial(ls.noise.corrupt, X, y, "even:0.2"),
            partial(ls.noise.corrupt, X, y, "gaussian:0.2"),
            lambda: ls.online.RADVoting().run(X[:50_000], y[:50_000]),
            lambda: list(theirs.take(5000)),
        )
        counts = (rows, rows, rows, 50_000, 5000)
        return [
            name,
            *(f"{1e6 * best_time(w) / n:.2f}" for w, n in zip(works, counts, strict=True)),
        ]

    header = [
        "Stream",
        "Generating",
        "Label noise",
        "Gaussian noise",
        "RADVoting",
        "River's generator",
    ]
    print_table("Microseconds a row", header, map(row, pairs))


# Those that keep to one core come last.
TABLES = {"neighbours": neighbours, "generators": generators, "committees": committees, "c45": c45}

if __name__ == "__main__":
    arguments = parser_for(__doc__, TABLES).parse_args()
    for table in arguments.only:
        TABLES[table](arguments.data)
