"""A header that takes two rows, and a first row that is no header at all."""

import re
from collections.abc import Sequence

from labelsieve.io._cells import MISSING

Row = Sequence[str]

NO_HEADER = "The table seems to have no header. Add a first row that names the columns."

_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+([eE][-+]?\d+)?")
_STARTS_AS_NUMBER = re.compile(r"\W{0,3}\d")
_SENTENCE_WORDS = 4  # fewer would take names such as "date of birth" for prose
_LONGEST_UNIT = 20  # characters; more would take a row of text for a row of units


def is_like_data(first: Row, rows: Sequence[Row], besides: int | None = None) -> bool:
    """Whether most cells of `first` are of a kind with cells below them, as names are not."""
    places = [i for i, cell in enumerate(first) if cell and i != besides]
    start = int(bool(places) and first[places[0]] == "1") - (places[0] if places else 0)
    if all(first[i] == str(start + i) for i in places):  # numbered columns, as pandas writes them
        return False
    rows = [row for row in rows if len(row) == len(first) and list(row) != list(first)]
    alike = sum(_kind(first[i]) in (_kind(row[i]) for row in rows) for i in places)
    return alike > len(places) / 2


def _kind(cell: str) -> str:
    return " " if len(cell.split()) >= _SENTENCE_WORDS else _NUMBER.sub("0", cell)


def named_from_above(header: Row, above: Row) -> list[str]:
    """In a header of two rows, a column outside any group has its name in the upper one."""
    if sum(map(bool, above)) < 2:  # a title
        return list(header)
    return [own or upper for own, upper in zip(header, [*above, *[""] * len(header)], strict=False)]


def is_second_header(header: Row, row: Row, below: Sequence[Row], label: int | None) -> bool:
    """Whether the first `row` under a header holds more names, or units, and no data."""
    filled = [i for i, cell in enumerate(row) if cell]
    if not below or not filled or any(_STARTS_AS_NUMBER.match(row[i]) for i in filled):
        return False
    above_numbers = [i for i in filled if i != label and _are_numbers([r[i] for r in below])]
    above_numbers = [i for i in above_numbers if row[i].lower() not in MISSING]
    is_new = not any(row[i] == lower[i] for lower in below for i in filled)
    has_gap = not all(row) if label is None else not row[label]
    if not has_gap:
        return is_new and len(above_numbers) > 1
    is_grouped = any(not header[i] and i - 1 in filled and any(header[:i]) for i in filled)
    are_units = all(
        len(row[i]) < _LONGEST_UNIT and _has_digit(below[0][i]) and not _has_digit(row[i])
        for i in filled
    )
    return are_units or (is_new and (is_grouped or len(above_numbers) > 1))


def grouped_places(header: Row, row: Row) -> list[int]:
    """The columns that share a name in `header`, and have their own in the `row` below it."""
    is_blank = [bool(own) and not upper for upper, own in zip(header, row, strict=True)]
    return [
        i
        for i, own in enumerate(row)
        if own
        and (any(is_blank[i : i + 2]) or header[i] in (*header[i - 1 : i], *header[i + 1 : i + 2]))
    ]


def _are_numbers(cells: Row) -> bool:
    cells = [cell for cell in cells if cell.lower() not in MISSING]
    return bool(cells) and all(map(_STARTS_AS_NUMBER.match, cells))


def _has_digit(cell: str) -> bool:
    return any(map(str.isdecimal, cell))
