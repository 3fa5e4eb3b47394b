"""Rows as people are shown them, with their evidence."""

import datetime
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from labelsieve.detect.findings import Findings
from labelsieve.io import NO_LABEL, Typed

Pictures = Callable[[Sequence[int]], Mapping[int, str]]
Ids = Sequence[Any] | pl.Series

_RIVALS = 3  # as many as fit beside a row
# Cells, and characters of each: a line in a list, or a page to judge a row by.
_GLANCE, _IN_FULL = (6, 400), (40, 20_000)


@dataclass(frozen=True)
class Shown:
    """A row, as a page shows it."""

    row: int
    id: str | None
    label: str
    cells: list[tuple[str, str]]
    picture: str | None  # a URL that holds its own data


@dataclass(frozen=True)
class Suspect:
    shown: Shown
    suggested: str  # the likeliest class other than the label
    p_wrong: float
    copies: int  # further rows with the same cells and label
    rivals: list[Shown]  # rows with the same cells and another label
    nearest: list[Shown]

    @property
    def best_guess(self) -> str:
        return self.suggested if self.p_wrong > 0.5 else self.shown.label


@dataclass(frozen=True)
class Blind:
    """A row to judge by its cells alone. Its label is blank, since any hint would bias a score."""

    shown: Shown


Asked = Suspect | Blind


@dataclass(frozen=True)
class Cells:
    """The audited table, as far as it is at hand."""

    columns: Sequence[Typed] = ()
    ids: Ids | None = None  # of the audit's rows, as are the pictures
    pictures: Pictures | None = None
    rows: NDArray[np.intp] | None = None  # where the audit's rows now are, or -1, if they moved

    def id_of(self, row: int) -> str | None:
        return None if self.ids is None or self.ids[row] is None else str(self.ids[row])

    def of_row(self, row: int, names: Sequence[Hashable], in_full: bool) -> list[tuple[str, str]]:
        place = row if self.rows is None else int(self.rows[row])
        return cells_of(self.columns, names, place, in_full) if place >= 0 else []


def suspects(
    findings: Findings,
    cells: Cells,
    rows: NDArray[np.intp],
    chances: NDArray[np.float64],
    p_wrong: NDArray[np.float64],
    in_full: bool = False,
) -> list[Suspect]:
    """`chances` and `p_wrong` are for all rows. `in_full` gives enough cells to judge by."""
    detector, annotations, classes = findings.detector, findings.annotations, findings.class_names
    given, copies = findings.verdicts.given, findings.verdicts.copies
    names = detector.telling if detector else list(dict.fromkeys(c.name for c in cells.columns))
    nearest = [[]] * len(rows) if detector is None else detector.nearest(rows).tolist()
    nearest = [[other for other in others if other >= 0] for others in nearest]
    equals = [np.flatnonzero((copies == copies[row]) & (given != NO_LABEL)) for row in rows]
    rivals = [
        some[given[some] != given[row]][:_RIVALS].tolist()
        for row, some in zip(rows, equals, strict=True)
    ]
    pictured = sorted({*rows.tolist(), *chain(*nearest, *rivals)})
    drawn = cells.pictures(pictured) if cells.pictures else {}

    def shown(row: int, in_full: bool = False) -> Shown:
        votes = [("votes", annotations.tally_text(row))] if annotations else []
        own = cells.of_row(row, names, in_full)
        return Shown(row, cells.id_of(row), classes[given[row]], [*votes, *own], drawn.get(row))

    return [
        Suspect(
            shown(row, in_full),
            classes[np.where(np.arange(len(classes)) == given[row], -1, chances[row]).argmax()],
            float(p_wrong[row]),
            int(np.sum(given[equals[place]] == given[row])) - 1,
            list(map(shown, rivals[place])),
            list(map(shown, nearest[place])),
        )
        for place, row in enumerate(rows.tolist())
    ]


def cells_of(
    columns: Sequence[Typed], names: Sequence[Hashable], row: int, in_full: bool
) -> list[tuple[str, str]]:
    """Names and contents, of the first `names`: a glance, or enough to judge the row by."""
    count, length = _IN_FULL if in_full else _GLANCE
    chosen = dict.fromkeys(names[:count], "")
    for column in columns:
        if column.name in chosen and (text := _as_text(column, row)):
            chosen[column.name] = text if len(text) <= length else text[:length] + "…"
    return [(str(name), text) for name, text in chosen.items() if text]


def _as_text(column: Typed, row: int) -> str:
    cell = column.cells[row]
    if column.kind == "text":
        return cell or ""
    if column.kind == "sparse" or not np.isfinite(cell):
        return ""
    if column.kind == "date":
        moment = datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=round(cell))
        return str(moment).removesuffix(" 00:00:00")
    return f"{cell:.0f}" if 1e6 <= abs(cell) < 1e15 else f"{cell:.6g}"
