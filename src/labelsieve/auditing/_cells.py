"""A row's cells, for people to read."""

import datetime
from collections.abc import Hashable, Sequence

import numpy as np

from labelsieve.data import Typed

_GLANCE, _IN_FULL = (6, 400), (40, 20_000)  # cells, and characters of each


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
