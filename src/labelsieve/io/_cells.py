"""What each text cell of a table holds: a number, a date, text, or nothing.

Every cell is judged by itself, so a stream needs no sample to settle its columns' types, and a
column whose first thousand cells were numbers loses nothing when a word turns up.
"""

from collections.abc import Callable

import polars as pl

from labelsieve.io._columns import MIXED
from labelsieve.io._conventions import Convention
from labelsieve.io._dates import WrittenDates
from labelsieve.io._live import Dialect
from labelsieve.io._numbers import WrittenNumbers
from labelsieve.io._request import Request

MISSING = ["", "?", "-", "na", "n/a", "n.a.", "nan", "nat", "null", "<null>", "<na>", r"\n"]
MISSING += ["#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"]

_TRUTH_VALUES = {"true": 1.0, "false": 0.0}
_NUMBER_START = r"^[-+−(]?[$€£¥₹]? ?[-+−]?[.,]?\d"
_DECIMAL_POINT = r"\.(\d{1,2}|\d{4,})$|^-?(0|\d{4,})?\.\d+$"
_DATE_SHAPE = r"^\w{1,9}[-/. ] ?\w{1,9}[-/., ] ?\d"


class CellReader:
    """Types the text columns of a table's blocks, in order."""

    def __init__(self, request: Request, dialect: Dialect) -> None:
        self._request, options = request, request.options
        self._decimal = Convention(
            "--decimal", ("point", "comma"), options.decimal, dialect.decimal
        )
        self._order = Convention(
            "--dates", ("day-first", "month-first"), options.dates, dialect.dates
        )
        self._units, self._mixed = dialect.units, dialect.mixed

    def typed(self, frame: pl.DataFrame, lines: pl.Series) -> pl.DataFrame:
        # Two passes: one column may settle how another's doubtful cells are read.
        if pl.String not in frame.dtypes:
            return frame
        texts = frame.select(pl.col(pl.String))
        points = texts.head(1000).select(pl.all().str.contains(_DECIMAL_POINT))
        columns = zip(texts, texts.cast(pl.Float64, strict=False), points, strict=True)
        pending = [self._examine(*column, lines) for column in columns]
        finished = (finish() for finish in pending)
        return pl.DataFrame(frame.to_dict() | {cells.name: cells for cells in finished})

    def _examine(
        self, raw: pl.Series, plain: pl.Series, has_point: pl.Series, lines: pl.Series
    ) -> Callable[[], pl.Series]:
        name = raw.name
        self._request.plain_numbers.discard(name)
        if plain.null_count() == raw.null_count():
            return self._examine_plain(raw, plain, has_point, lines, is_pure=True)
        others = raw.filter(plain.is_null()).drop_nulls().unique()
        if others.str.to_lowercase().is_in(MISSING).all():
            return self._examine_plain(raw, plain, has_point, lines, (others == "").all())
        # Judging each distinct cell once is what makes a column of categories cheap.
        firsts = raw.arg_unique().sort()
        distinct, first_lines = raw.gather(firsts), lines.gather(firsts)
        cells = distinct.str.normalize("NFKC").str.strip_chars()
        numbers = dates = None
        if cells.str.contains(_NUMBER_START).any():
            numbers = WrittenNumbers(cells, self._decimal)
        if cells.str.contains(_DATE_SHAPE).any():
            dates = WrittenDates(cells, self._order)

        def finish() -> pl.Series:
            typed = self._kinds(cells, numbers, dates, first_lines)
            if len(distinct) < len(raw):
                typed = typed.gather(raw.replace_strict(distinct, range(len(distinct))))
            return typed.alias(name)

        return finish

    def _examine_plain(
        self,
        raw: pl.Series,
        plain: pl.Series,
        has_point: pl.Series,
        lines: pl.Series,
        is_pure: bool,
    ) -> Callable[[], pl.Series]:
        """A column of plain numbers, unless the table uses points to group thousands."""
        name = raw.name
        self._decimal.observe(name, has_point, has_point.clear())

        def finish() -> pl.Series:
            if self._decimal.settled(name) == "comma":
                return WrittenNumbers(raw, self._decimal).values(lines).alias(name)
            if is_pure:
                self._request.plain_numbers.add(name)
            return plain

        return finish

    def _kinds(
        self,
        cells: pl.Series,
        numbers: WrittenNumbers | None,
        dates: WrittenDates | None,
        lines: pl.Series,
    ) -> pl.Series:
        name, lower = cells.name, cells.str.to_lowercase()
        number = cells.cast(pl.Float64, strict=False)
        number = number.fill_null(lower.replace_strict(_TRUTH_VALUES, default=None))
        if numbers:
            number = numbers.values(lines).fill_null(number)
        date = dates.values(lines) if dates else pl.Series([None] * len(cells), dtype=pl.Datetime)
        missing = lower.is_in(MISSING) | (cells == "None")
        text = cells.set(
            (missing | number.is_not_null() | date.is_not_null()).fill_null(True), None
        )
        if number.is_finite().any() and text.count() and name not in self._mixed:
            self._mixed.append(name)
            at = text.is_not_null().arg_true()[0]
            self._request.note(
                f"Column {name!r} holds numbers and text, such as {text[at][:40]!r} on line "
                f"{lines[at]}. The text is used as a category."
            )
        if numbers and (units := numbers.units()).count():
            # The column's first unit says nothing. Any other is kept, so 5 kg is not 5 lb.
            usual = self._units.setdefault(name, units.drop_nulls()[0])
            text = text.fill_null(units.set((units == usual).fill_null(False), None))
        kinds = [kind for kind in (number, date, text) if kind.count()]
        if len(kinds) < 2:
            return kinds[0] if kinds else text
        return pl.DataFrame({"number": number, "date": date, "text": text}).to_struct().cast(MIXED)
