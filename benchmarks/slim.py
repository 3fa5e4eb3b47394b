"""`learn --method slim` against Vowpal Wabbit: whole processes, file to file, on one core."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from processes import LABELSIEVE, measure, use_one_core
from streams import Stream, load
from tables import parser_for, print_table

ROWS = 2_000_000
# Vowpal Wabbit is given the lowest error and the shortest time of any of these.
VW_SETTINGS = [[], ["--loss_function", "logistic"], ["-l", "0.05"], ["-l", "5"]]


def blobs(data: Path) -> Stream:
    """Ten overlapping classes in 20 dense columns, drifting slowly."""
    rng = np.random.default_rng(0)
    truth, (start, end) = rng.integers(10, size=ROWS), rng.normal(scale=0.7, size=(2, 10, 20))
    progress = np.linspace(0, 0.5, ROWS)[:, None]
    features = start[truth] + progress * (end - start)[truth] + rng.normal(size=(ROWS, 20))
    return Stream("blobs", pl.DataFrame(features.round(4)), truth)


def repeated(name: str, data: Path) -> Stream:
    stream = load(name, data, rows=None)
    rows = np.arange(ROWS) % len(stream.truth)
    return Stream(name, stream.table[rows], stream.truth[rows])


def write_vw(stream: Stream, labels: np.ndarray, path: Path) -> None:
    """In its quickest text form: numbers for names, and zeros left out."""
    cells = [
        pl.when(pl.col(name) != 0).then(pl.format(f"{i}:{{}}", name))
        for i, name in enumerate(stream.table.columns)
    ]
    line = pl.concat_str(
        pl.lit(pl.Series(labels + 1)), pl.lit("|"), *cells, separator=" ", ignore_nulls=True
    )
    stream.table.select(line).write_csv(path, include_header=False)


def compare(stream: Stream, noise: str, folder: Path) -> list[str]:
    labels, table, text, out = (
        stream.labels(noise, 0),
        folder / "a.csv",
        folder / "a.vw",
        folder / "p.csv",
    )
    stream.table.with_columns(label=labels).write_csv(table)
    write_vw(stream, labels, text)
    ours = [*LABELSIEVE, "learn", table, "--label", "label", "--method", "slim", "--out", out]
    vw = [sys.executable, "-m", "vowpalwabbit", "--quiet", "--oaa", labels.max() + 1, "-d", text]

    vw_errors, vw_times = [], []
    for settings in VW_SETTINGS:
        vw_times.append(measure([*vw, "-p", out, *settings])[0])
        predicted = pl.read_csv(out, has_header=False).to_series().to_numpy() - 1
        vw_errors.append(np.mean(predicted != stream.truth))
    seconds, megabytes = min(measure(ours) for _ in VW_SETTINGS)
    error = np.mean(pl.read_csv(out)["predicted"].to_numpy() != stream.truth)
    return [
        f"{stream.name}, {stream.table.width} columns",
        f"{seconds:.1f} / {min(vw_times):.1f}",
        f"**{min(vw_times) / seconds:.1f}×**",
        f"{measure(vw)[0]:.1f}",
        f"{100 * error:.1f} / {100 * min(vw_errors):.1f}",
        f"{megabytes:.0f}",
    ]


STREAMS = {
    "blobs": blobs,
    **{
        name: lambda data, name=name: repeated(name, data)
        for name in ("electricity", "insects_gradual", "covertype")
    },
}

if __name__ == "__main__":
    parser = parser_for(__doc__, STREAMS)
    parser.add_argument("--noise", default="even", choices=["clean", "even", "pair"])
    arguments = parser.parse_args()
    use_one_core()
    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            f"{ROWS:,} rows: labelsieve / Vowpal Wabbit",
            ["Stream", "Seconds", "Faster by", "VW writing nothing", "Error in %", "Our peak MB"],
            (
                compare(STREAMS[name](arguments.data), arguments.noise, Path(scratch))
                for name in arguments.only
            ),
        )
