"""Changes to a file's labels, and how they are made in a text."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from labelsieve.errors import InputError
from labelsieve.io._targets import NO_LABEL

# Edits map a row to one of these, or to another row whose label cell it is to get. Copying a cell
# keeps the file's own spelling, quoting and type.
BLANK, DROP = -1, -2
Edits = Mapping[int, int]

INSTEAD = "Choose an --out that ends in .csv, .jsonl or .parquet."


class Place(NamedTuple):
    """Where a row and its label stand in a text."""

    record: slice
    cell: slice
    before: str = ""  # and what must stand around a cell that is not there yet
    after: str = ""


def edited(text: str, edits: Edits, place_of: Callable[[int], Place], blank: str | None) -> str:
    """A format with no `blank` label loses the row instead."""
    pieces, done = [], 0
    cells = {row: text[place_of(row).cell] for row in set(edits.values()) if row >= 0}
    for row, edit in sorted(edits.items()):
        place = place_of(row)
        cell = cells[edit] if edit >= 0 else blank if edit == BLANK else None
        span = place.record if cell is None else place.cell
        pieces += [
            text[done : span.start],
            "" if cell is None else place.before + cell + place.after,
        ]
        done = span.stop
    return "".join([*pieces, text[done:]])


def donors_of(
    spellings: pl.Series, given: Any, classes: list[str], needed: set[int]
) -> dict[int, int]:
    """For each class, a row that has its commonest spelling."""
    donors = {NO_LABEL: BLANK, DROP: DROP}
    is_spelled = (spellings.cast(pl.String).fill_null("") != "").to_numpy()
    for code in needed - donors.keys():
        rows = np.flatnonzero((given == code) & is_spelled)
        if not len(rows):
            raise InputError(
                f"No row of the table has the label {classes[code]!r}, so its form there is not "
                "known. Give one such row that label by hand, and clean again."
            )
        own = spellings.gather(rows)
        donors[code] = int(rows[(own == own.mode().sort()[0]).arg_true()[0]])
    return donors
