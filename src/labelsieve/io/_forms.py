"""Columns whose cells look like numbers or words, but stand for dates or vectors.

No single cell shows that, so a column's first cells settle it for the rest.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import polars as pl

from labelsieve.io._cells import MISSING
from labelsieve.io._columns import MIXED
from labelsieve.io._live import CellError
from labelsieve.io._names import list_name, loose_name
from labelsieve.io._numbered_dates import FORMS, SMALLEST, dates_in, form_of

_VECTOR = "vector"
_GLANCE = 200  # rows; more would slow each column of a wide table
_MOST = 0.9  # of a column's cells; the rest may be slips, or marks such as 0 for "never"

_NUMBER = r"(?:[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|-?inf|nan|NaN|null|None)"
_ITEMS = rf"\s*(?:{_NUMBER}|\.\.\.)(?:[\s,;]+(?:{_NUMBER}|\.\.\.))*[\s,]*"
_FRACTION = r"[-+]?\d+\.\d+(?:[eE][-+]?\d+)?"
_IS_VECTOR = (
    rf"^(?:\[(?:{_ITEMS})?\]|\{{{_ITEMS}\}}|\({_NUMBER}, {_ITEMS}\)"
    rf"|{_FRACTION}(?:[ ,;]+{_FRACTION}){{2,}})$"
)
# What NumPy and PyTorch print around an array, and around one number.
_WRAPPING = r"(?s)^(?:array|tensor)\((\[.*\]).*\)$|np\.\w+\(([^()]*)\)"
_MAY_BE_VECTOR = r"^\s*(?:[\[{(]|array\(|tensor\(|[-+]?\d+\.\d+\S*[ ,;])"


@dataclass
class Forms:
    """Reads such columns in the blocks of one table."""

    units: dict[str, str] = field(default_factory=dict)  # a form is kept as its column's unit
    is_settled: bool = False  # a stream that goes on keeps the forms that it began with
    _judged: set[tuple[str, bool]] = field(default_factory=set)

    def with_vectors(
        self, frame: pl.DataFrame, lines: pl.Series, wanted: Sequence[str] = ()
    ) -> pl.DataFrame:
        """Written vectors as lists. A model says by its `wanted` columns which it learned so."""
        if wanted:
            lists = {loose_name(list_name(name)) for name in wanted} - set(map(loose_name, wanted))
            names = [name for name in _texts(frame) if lists and loose_name(name) in lists]
        else:
            self._find_vectors(frame)
            names = [name for name in self._with_form(_VECTOR) if name in _texts(frame)]
        return (
            frame.with_columns(_vectors(frame[name], lines) for name in names) if names else frame
        )

    def with_dates(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Numbers that stand for dates, as dates."""
        for name in _large(frame, self._unjudged(frame, as_text=False)):
            if form := form_of(_numbers(frame[name]).drop_nulls(), _MOST):
                self.units.setdefault(name, form)
        dated = [
            _dated(frame[name], self.units[name], keeps_numbers=False)
            for name in self._with_form(*FORMS)
            if name in frame and _has_numbers(frame[name].dtype)
        ]
        return frame.with_columns(dated) if dated else frame

    def _with_form(self, *forms: str) -> list[str]:
        return [name for name, unit in self.units.items() if unit in forms]

    def _unjudged(self, frame: pl.DataFrame, as_text: bool) -> list[str]:
        """The columns that have their first values here."""
        if self.is_settled:
            return []
        gaps = zip(frame.columns, frame.null_count().row(0), strict=True) if frame.width else ()
        filled = [
            name for name, n in gaps if n < len(frame) and (name, as_text) not in self._judged
        ]
        self._judged.update((name, as_text) for name in filled)
        return filled

    def _find_vectors(self, frame: pl.DataFrame) -> None:
        new = set(self._unjudged(frame, as_text=True))
        if not (names := [name for name in _texts(frame) if name in new] if new else []):
            return
        glance = frame.head(_GLANCE).to_dict()
        may_be = pl.concat([glance[name] for name in names]).str.contains(_MAY_BE_VECTOR)
        by_column = may_be.fill_null(False).to_numpy().reshape(len(names), -1)
        for name in compress(names, by_column.sum(axis=1)):
            cells = _unwrapped(glance[name]).drop_nulls()
            is_vector = cells.str.contains(_IS_VECTOR)
            has_several = cells.filter(is_vector).str.contains(r"[\d.][\s,;]+[-+.\d]").any()
            if has_several and is_vector.sum() >= _MOST * len(cells):
                self.units.setdefault(name, _VECTOR)


def with_both_readings(frame: pl.DataFrame) -> pl.DataFrame:
    """A number that could be a date as both, so that a model takes the one that it learned."""
    forms = {name: form_of(_numbers(frame[name]), 0) for name in _large(frame, frame.columns)}
    both = [_dated(frame[name], form, keeps_numbers=True) for name, form in forms.items() if form]
    return frame.with_columns(both) if both else frame


def _texts(frame: pl.DataFrame) -> list[str]:
    return [
        name for name, kind in zip(frame.columns, frame.dtypes, strict=True) if kind == pl.String
    ]


def _has_numbers(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or dtype == MIXED


def _numbers(cells: pl.Series) -> pl.Series:
    numbers = cells.struct["number"] if cells.dtype == MIXED else cells.cast(pl.Float64)
    return numbers.fill_nan(None).alias(cells.name)


def _large(frame: pl.DataFrame, names: list[str]) -> list[str]:
    """A quick look, which most columns fail."""
    if not names:
        return []
    columns = frame.to_dict()
    numbers = (columns[name] for name in names if _has_numbers(columns[name].dtype))
    return [one.name for one in numbers if one.dtype == MIXED or _largest(one) > SMALLEST]


def _largest(numbers: pl.Series) -> Any:
    return numbers.max() or 0


def _dated(cells: pl.Series, form: str, keeps_numbers: bool) -> pl.Series:
    number = _numbers(cells)
    date, text = dates_in(number, form), number.clear(len(number)).cast(pl.String)
    if not keeps_numbers:
        number = number.set(date.is_not_null(), None)
    if cells.dtype == MIXED:
        date, text = date.fill_null(cells.struct["date"]), cells.struct["text"]
    if not (number.count() or text.count()):
        return date.alias(cells.name)
    return pl.DataFrame({"number": number, "date": date, "text": text}).to_struct(cells.name)


def _unwrapped(cells: pl.Series) -> pl.Series:
    cells = cells.str.strip_chars().str.replace_all(_WRAPPING, "${1}${2}")
    return cells.set(cells.str.to_lowercase().is_in([*MISSING, "none"]).fill_null(False), None)


def _vectors(written: pl.Series, lines: pl.Series) -> pl.Series:
    cells, name = _unwrapped(written), written.name
    faults = {
        "is no vector, as the others are. Mend the cell": ~cells.str.contains(_IS_VECTOR),
        "was cut short when it was printed. Save every number": cells.str.contains(
            re.escape("...")
        ),
    }
    for fault, is_bad in faults.items():
        if is_bad.any():
            raise CellError(
                f"Line {lines.filter(is_bad)[0]}: {cells.filter(is_bad)[0][:40]!r} in column "
                f"{name!r} {fault}, or pass --ignore.",
                name,
                lines.filter(is_bad),
            )
    return cells.str.extract_all(r"[^\s,;\[\]{}()]+").cast(pl.List(pl.Float64), strict=False)
