"""Columns that name the rows and say nothing of them: ids, row numbers and paths."""

import re
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from labelsieve.features.cells import HAS_WORDS
from labelsieve.io import Typed
from labelsieve.io.images import IMAGE_NAME

ID, ROW_NUMBER, PATH = "an id", "a row number", "a file path"

_FEWEST_ROWS = 20  # in fewer, honest values are often all distinct by chance
_GLANCE = 2000  # rows, which tell a share to within about 0.01
_DISTINCT = 0.8  # copied rows repeat their ids
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid|key|index|idx|no|nr)([\W_]*$))|[a-z]I[dD]$")
_PATH = r"[/\\].*\.\w{2,4}$"
_CHANCE_REPEATS = 7  # where chance would repeat this many values, it repeats none once in 1,000


def ids_and_paths(columns: Sequence[Typed]) -> dict[Hashable, str]:
    """Such columns, with what each seems to be."""
    found = {c.name: _looks_like(c) for c in columns if _may_name_rows(c) and _is_mostly_filled(c)}
    return {name: reason for name, reason in found.items() if reason}


def holds_images(column: Typed) -> bool:
    if column.kind != "text":
        return False
    names = column.cells.drop_nulls().head(_GLANCE).str.strip_chars()
    return bool(names.str.contains(IMAGE_NAME).sum() > 0.9 * len(names))


def _may_name_rows(column: Typed) -> bool:
    """A quick look, which most columns of a wide table fail."""
    return column.kind != "number" or not float(column.cells[0]) % 1 > 0


def _is_mostly_filled(column: Typed) -> bool:
    if column.kind == "number":
        return bool(np.isfinite(column.cells[:_GLANCE]).mean() > 0.5)
    return column.kind == "text" and bool(column.cells.count() > len(column.cells) / 2)


def _looks_like(column: Typed) -> str | None:
    if holds_images(column):
        return PATH
    is_named = bool(_ID_NAME.search(str(column.name)))
    if column.kind == "number":
        return _numbering(column.cells, is_named)
    cells = column.cells.drop_nulls().str.strip_chars()
    glance = cells.head(_GLANCE)
    if len(cells) < _FEWEST_ROWS or not _are_distinct(glance) or not _are_distinct(cells):
        return None

    def most(pattern: str) -> bool:
        return bool(glance.str.contains(pattern).sum() > len(glance) / 2)

    if most(HAS_WORDS.pattern):
        return ID if is_named and most(r"^\D{0,12}\d+$") else None
    if most(_PATH) and not most("://"):
        return PATH
    return ID if is_named or (most(r"\d") and not most("://")) else None


def _are_distinct(cells: pl.Series) -> bool:
    return cells.n_unique() > _DISTINCT * len(cells)


def _numbering(values: NDArray[Any], is_named: bool) -> str | None:
    glance = np.nan_to_num(values[:50].astype(float))
    if len(values) < _FEWEST_ROWS or np.any(glance % 1) or len(set(glance)) < 0.4 * len(glance):
        return None
    cells = values[np.isfinite(values)].astype(float)
    if (distinct := np.count_nonzero(np.diff(np.sort(cells))) + 1) <= _DISTINCT * len(cells):
        return None
    if is_named:
        return ID
    is_dense = np.ptp(cells) + 1 < 1.05 * distinct
    return ROW_NUMBER if is_dense or _is_thinned_count(cells, int(distinct)) else None


def _is_thinned_count(cells: NDArray[np.float64], distinct: int) -> bool:
    """Whether these are the numbers of the rows that a filter or a sample left, in any order.

    Their order says nothing, since a table may be sorted by an amount.
    """
    span = np.ptp(cells)
    never_repeats = distinct == len(cells) and distinct**2 / (2 * span) > _CHANCE_REPEATS
    starts_at_zero = 0 <= cells.min() < span / 50
    return bool(never_repeats and (starts_at_zero or span < 2 * distinct) and is_even(cells))


def is_even(values: NDArray[np.float64]) -> bool:
    """Whether they are spread evenly over their range, by Kolmogorov's test at 0.1%."""
    places = (np.sort(values) - values.min()) / (np.ptp(values) or 1)
    return bool(np.abs(places - np.linspace(0, 1, len(values))).max() < 1.95 / len(values) ** 0.5)
