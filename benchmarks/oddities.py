"""Planted leaks, and planted near-duplicates and outliers against cleanlab's Datalab."""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import datalab_peer
import numpy as np
import odd_rows
import polars as pl
from labelled import Labelled
from sklearn import metrics
from tables import parser_for, print_table

from labelsieve.detect.detector import Detector, fit_detector
from labelsieve.detect.leaks import leaks_between
from labelsieve.detect.near_duplicates import NO_GROUP, near_duplicate_groups
from labelsieve.detect.outliers import outliers
from labelsieve.features.matching import typed_columns
from labelsieve.features.preparing import Choices
from labelsieve.io import Targets

_LEAK_ROWS, _AUDIT_ROWS, _SPEED_ROWS = 12_000, 2000, 10_000
_LEAKED, _COPIED, _STRANGE = 0.2, 0.05, 0.02  # shares of the rows


def timed(work, *arguments):
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def planted_leaks(name: str, data: Path) -> tuple[pl.DataFrame, pl.DataFrame, np.ndarray]:
    """Test and training tables with ids of their own, and each test row's edit, or ""."""
    table, random = odd_rows.distinct_rows(name, data, _LEAK_ROWS)[0], np.random.default_rng(1)
    train, test = table[len(table) // 4 :], table[: len(table) // 4]
    sources = random.permutation(len(train))[: int(_LEAKED * len(test))]
    leaked, edits = odd_rows.copies(train, sources, odd_rows.LEAK_EDITS, random)
    test, train = (one.with_row_index("row_id") for one in (pl.concat([leaked, test]), train))
    return test, train, np.r_[edits, [""] * (len(test) - len(edits))]


def planted(name: str, data: Path, issue: str) -> tuple[Labelled, np.ndarray]:
    """A shuffled table, and how each row was planted, or "". Both rows of a pair count."""
    (table, labels), random = (
        odd_rows.distinct_rows(name, data, _AUDIT_ROWS),
        np.random.default_rng(2),
    )
    kinds = np.full(len(table), "", "U10")
    sources = random.permutation(len(table))[: int(len(table) * _COPIED)]
    if issue == "outlier":
        sources = sources[: int(len(table) * _STRANGE)]
        made, ways = odd_rows.strangers(name, table, len(sources), data, random)
    else:
        made, ways = odd_rows.copies(table, sources, odd_rows.DUPLICATE_EDITS, random)
        kinds[sources] = ways
    added = np.where(
        random.random(len(made)) < 0.3, random.choice(labels, len(made)), labels[sources]
    )
    order = random.permutation(len(table) + len(made))
    table, labels = pl.concat([table, made])[order], np.r_[labels, added][order]
    return Labelled(name, table, labels, len(table)), np.r_[kinds, ways][order]


def detector_of(table: pl.DataFrame, labels: np.ndarray) -> tuple[Detector, np.ndarray]:
    targets = Targets.of(labels, len(labels))
    judgement = fit_detector(typed_columns(table), targets, None, Choices(), 0)
    return Detector.of(judgement), targets.given


def leak_figures(name: str, data: Path, embed: str | None) -> dict:
    test, train, edits = planted_leaks(name, data)
    leaks, seconds = timed(leaks_between, typed_columns(test), typed_columns(train))
    is_listed = np.isin(np.arange(len(test)), leaks.row)
    return {
        "leaks listed": is_listed[edits != ""].mean(),
        "others listed": is_listed[edits == ""].mean(),
        "seconds": seconds,
    }


def duplicate_figures(name: str, data: Path, embed: str | None) -> dict:
    rows, kinds = planted(name, data, "near_duplicate")
    groups = near_duplicate_groups(*detector_of(rows.table, rows.truth))
    peer = datalab_peer.figures(rows, "near_duplicate", kinds != "", embed)
    return {
        "F1": metrics.f1_score(kinds != "", groups != NO_GROUP),
        "Datalab": peer["f1"],
        "Datalab, tuned": peer["best f1"],
    }


def outlier_figures(name: str, data: Path, embed: str | None) -> dict:
    rows, kinds = planted(name, data, "outlier")
    found = outliers(*detector_of(rows.table, rows.truth))
    peer = datalab_peer.figures(rows, "outlier", kinds != "", embed)
    clean = detector_of(*odd_rows.distinct_rows(name, data, _AUDIT_ROWS))
    return {
        "average precision": metrics.average_precision_score(kinds != "", found.score),
        "Datalab's": peer["precision"],
        "F1": metrics.f1_score(kinds != "", found.is_outlier),
        "Datalab": peer["f1"],
        "Datalab, tuned": peer["best f1"],
        "flagged with none planted": outliers(*clean).is_outlier.mean(),
    }


def speed_figures(name: str, data: Path, embed: str | None) -> dict:
    """CPU seconds on more rows. Datalab finds both issues from one search, as the detector does."""
    table, labels = odd_rows.distinct_rows(name, data, _SPEED_ROWS)
    fitted, fitting = timed(detector_of, table, labels)
    seconds = timed(near_duplicate_groups, *fitted)[1] + timed(outliers, *fitted)[1]
    peer = datalab_peer.seconds(Labelled(name, table, labels, len(table)))
    return {
        "thousand rows": len(table) / 1000,
        "seconds": seconds,
        "share of the fit": seconds / fitting,
        "times Datalab's speed": peer / seconds,
        "the same, counting the fit": peer / (seconds + fitting),
    }


PARTS = {
    "leaks": leak_figures,
    "near-duplicates": duplicate_figures,
    "outliers": outlier_figures,
    "speed": speed_figures,
}


def lines_of(part: str, options: argparse.Namespace) -> Iterator[list[str]]:
    """The header, and then a line for each set and the means of each kind."""
    has_header = False
    for half, sets in (("tuned on", odd_rows.TUNED), ("held back", odd_rows.HELD)):
        for kind, names in sets.items():
            chosen = [name for name in names if name in options.only]
            found = {name: PARTS[part](name, options.data, options.embed) for name in chosen}
            if not found:
                continue
            means = pl.DataFrame(list(found.values())).mean().row(0, named=True)
            if not has_header:
                yield ["set", *means]
                has_header = True
            for name, figures in (found | {f"**{kind}, {half}**": means}).items():
                yield [name, *(f"{figure:.3f}" for figure in figures.values())]


def main() -> None:
    halves = [*odd_rows.TUNED.values(), *odd_rows.HELD.values()]
    parser = parser_for(__doc__, [name for names in halves for name in names])
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--embed", help="a text model whose vectors Datalab may use too")
    options = parser.parse_args()
    detector_of(*odd_rows.distinct_rows("iris", options.data, _AUDIT_ROWS))  # loads the kernels
    for part in options.parts:
        lines = lines_of(part, options)
        print_table(part.capitalize(), next(lines), lines)


if __name__ == "__main__":
    main()
