"""Speed and memory on one core, beside River in the same run."""

import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from peers import river_forest
from processes import LABELSIEVE, measure, use_one_core
from river import linear_model, preprocessing
from streams import REAL, Stream, load
from tables import geometric_mean, parser_for, print_table

from labelsieve import online


def seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def row_by_row(model, rows: list[dict], labels: list[int]) -> None:
    for x, label in zip(rows, labels, strict=True):
        model.predict_proba_one(x)
        model.learn_one(x, label)


def microseconds(stream: Stream, noise: str, ours, theirs) -> list[float]:
    """A row takes this long in River, in our `run`, and in our per-row calls."""
    labels, coded, rows = stream.labels(noise, 0), river_forest(stream)[1], stream.table.to_dicts()
    ours().run(stream.table[:2], labels[:2])  # loads the compiled code
    times = [
        seconds(lambda: row_by_row(theirs(), coded, labels.tolist()), repeats=2),
        seconds(lambda: ours().run(stream.table, labels), repeats=3),
        seconds(lambda: row_by_row(ours(), rows, labels.tolist()), repeats=3),
    ]
    return [1e6 * taken / len(labels) for taken in times]


def ratio_table(title: str, cases: dict[str, tuple]) -> None:
    def rows():
        ratios = []
        for name, case in cases.items():
            river, block, row = microseconds(*case)
            ratios.append((river / block, river / row))
            ours = (f"{ours:.1f} ({river / ours:.1f}×)" for ours in (block, row))
            yield [name, f"{river:.0f}", *ours]
        means = (f"**{geometric_mean(column):.1f}×**" for column in zip(*ratios, strict=True))
        yield ["Geometric mean", "", *means]

    print_table(f"{title}, microseconds a row", ["", "River", "`run`", "Per-row calls"], rows())


def against_forest(stream: Stream, noise: str) -> tuple:
    empty = Stream("", stream.table[:0], stream.truth[:0])
    return stream, noise, online.RADVoting, lambda: river_forest(empty)[0]


def committee(data: Path) -> None:
    for noise in ("clean", "even"):
        cases = {name: against_forest(load(name, data), noise) for name in REAL}
        ratio_table(f"RADVoting against the 30-tree forest, {noise}", cases)


def shapes(data: Path) -> None:
    rng, cases = np.random.default_rng(0), {}
    for rows, columns, classes in [(500, 10, 3), (2000, 1000, 5), (5000, 20, 200), (10_000, 2, 2)]:
        truth = rng.integers(classes, size=rows)
        table = pl.DataFrame(
            rng.normal(size=(classes, columns))[truth] + rng.normal(size=(rows, columns))
        )
        name = f"{rows:,} rows, {columns:,} columns, {classes} classes"
        cases[name] = against_forest(Stream(name, table, truth), "even")
    ratio_table("RADVoting against the 30-tree forest, other shapes", cases)


def linear(data: Path) -> None:
    def river():
        return preprocessing.StandardScaler() | linear_model.LogisticRegression()

    stream = load("electricity", data)
    learners = [online.RADSlim, online.SGD, online.PassiveAggressive, online.AROW, online.KernelSVM]
    cases = {make.__name__: (stream, "even", make, river) for make in learners}
    ratio_table("Against River's scaled logistic regression, on electricity", cases)


def first_answer() -> float:
    command = [*LABELSIEVE, "learn", "-", "--label", "label"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, **pipes) as process:
        start = time.perf_counter()
        process.stdin.write(b"x,label\n1,a\n")
        process.stdin.flush()
        answered = process.stdout.readline() and process.stdout.readline()
        taken = time.perf_counter() - start
        process.communicate()
    if not answered:
        raise SystemExit("The command gave no answer.")
    return taken


def commands(data: Path) -> None:
    def rows(scratch: str):
        learn = [*LABELSIEVE, "learn", "--label", "label", "--out", f"{scratch}/p.csv"]
        electricity, covertype = (
            data / "streams" / f"{n}.parquet" for n in ("electricity", "covertype")
        )
        yield ["`--help`", f"{min(measure([*LABELSIEVE, '--help'])[0] for _ in range(3)):.2f}", ""]
        yield ["First answer on standard input", f"{min(first_answer() for _ in range(3)):.2f}", ""]
        jobs = {
            "`learn` electricity, first ever run": ([electricity], {"NUMBA_CACHE_DIR": scratch}),
            "`learn` electricity (45,312 rows)": ([electricity], {}),
            "`learn` covertype (581,012 rows)": ([covertype], {}),
        }
        for name, (arguments, environment) in jobs.items():
            taken, megabytes = measure([*learn, *arguments], **environment)
            yield [name, f"{taken:.1f}", f"{megabytes:.0f}"]
        table = pl.read_parquet(electricity)
        for copies in (22, 220):
            pl.concat([table] * copies).write_csv(f"{scratch}/long.csv")
            taken, megabytes = measure([*learn, f"{scratch}/long.csv"])
            yield [
                f"`learn` a CSV of {copies * len(table):,} rows",
                f"{taken:.1f}",
                f"{megabytes:.0f}",
            ]

    with tempfile.TemporaryDirectory() as scratch:
        print_table("Whole processes", ["", "Seconds", "Peak MB"], rows(scratch))


TABLES = {"committee": committee, "shapes": shapes, "linear": linear, "commands": commands}

if __name__ == "__main__":
    arguments = parser_for(__doc__, TABLES).parse_args()
    use_one_core()
    for table in arguments.only:
        TABLES[table](arguments.data)
