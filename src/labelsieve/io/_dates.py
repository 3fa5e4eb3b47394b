"""Dates as people write them. A time with an offset becomes UTC."""

import polars as pl

from labelsieve.io._conventions import Convention

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
# What may follow those letters, in English and in the languages whose months begin alike.
_ENDINGS = ["uary|uari?|vier|eiro", "ruary|ruari?|rero|braio", "ch|s|zo|ts", "il|ile", "o"]
_ENDINGS += [
    "e|i|io|ho",
    "y|i|io|ho",
    "ust|usti|ustus",
    "t|tember|tembre|tiembre",
    "ober|obre|ubre",
]
_ENDINGS += ["ember|embre|iembre|embro", "ember|embre"]
_MONTH = "|".join(f"{start}(?:{ends})?" for start, ends in zip(_MONTHS, _ENDINGS, strict=True))
_PART = rf"(?:\d{{1,2}}|{_MONTH})"
_DATE = (
    rf"(?i)^(?<a>\d{{4}}|{_PART})(?:st|nd|rd|th)?(?<gap>[-/. ]) ?(?<b>{_PART})(?:st|nd|rd|th)?"
    r"[-/., ] ?(?<c>\d{4}|\d{1,2})"
    r"(?:(?:T|,? )(?<hour>\d{1,2}):(?<minute>\d\d)(?::(?<second>\d\d(?:\.\d+)?))? ?(?<half>[ap]m)?"
    r" ?(?:Z|UTC|GMT|(?<sign>[-+])(?<hours>\d\d):?(?<minutes>\d\d)?)?)?$"
)


def _number(part: str) -> pl.Expr:
    return pl.col(part).cast(pl.Int64, strict=False)


def _month_by_name(part: str) -> pl.Expr:
    numbers = {name: month for month, name in enumerate(_MONTHS, 1)}
    return pl.col(part).str.head(3).str.to_lowercase().replace_strict(numbers, default=None)


class WrittenDates:
    """The cells of one column that look like dates, taken apart."""

    def __init__(self, cells: pl.Series, order: Convention) -> None:
        self._cells, self._order = cells, order
        a, b, gap = _number("a"), _number("b"), pl.col("gap")
        named = _month_by_name("a").fill_null(_month_by_name("b"))
        year_first = pl.col("a").str.contains(r"^\d{4}$")
        year_digits = pl.col("c").str.len_chars()
        # A short year needs slashes or a month's name: 1.2.10 is more often a version.
        year_last = (year_digits == 4) | ((year_digits == 2) & ((gap == "/") | named.is_not_null()))
        numeric = ~year_first & year_last & named.is_null() & (gap != " ")
        day_first = numeric & (b <= 12) & (((a > 12) & (a <= 31)) | (gap == "."))
        self._parts = (
            cells.str.extract_groups(_DATE)
            .struct.unnest()
            .with_columns(
                year_first=year_first,
                named=pl.when(year_first | year_last).then(named),
                numeric=numeric,
                day_first=day_first,
                month_first=numeric & (a <= 12) & (b > 12) & (b <= 31),
                doubtful=numeric & ~day_first & (a <= 12) & (b <= 12) & (a != b),
            )
        )
        order.observe(cells.name, self._parts["day_first"], self._parts["month_first"])

    def values(self, lines: pl.Series) -> pl.Series:
        """The dates, with null for other cells. Call it once every column has been observed."""
        order, doubtful = self._order.settled(self._cells.name), self._parts["doubtful"]
        if order is None and doubtful.any():
            raise self._order.undecided(self._cells, doubtful, lines)
        a, b, c = _number("a"), _number("b"), _number("c")
        year_first, named = pl.col("year_first"), pl.col("named")
        day_first = pl.col("day_first") | (pl.col("doubtful") & (order == "day-first"))
        century = pl.when(c >= 100).then(0).when(c < 69).then(2000).otherwise(1900)
        year = pl.when(year_first).then(a).otherwise(c + century)
        month = named.fill_null(pl.when(year_first | day_first).then(b).when("numeric").then(a))
        day = pl.when(year_first).then(c).when(day_first | b.is_null()).then(a).otherwise(b)
        midnight = pl.format("{}-{}-{}", year, month, day).str.to_datetime(
            "%Y-%m-%d", time_unit="us", strict=False
        )
        half, hour = pl.col("half").str.to_lowercase(), _number("hour").fill_null(0)
        hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
        offset = _number("hours") * 60 + _number("minutes").fill_null(0)
        offset = pl.when(pl.col("sign") == "-").then(-offset).otherwise(offset).fill_null(0)
        minutes = hour * 60 + _number("minute").fill_null(0) - offset
        seconds = minutes * 60 + pl.col("second").cast(pl.Float64, strict=False).fill_null(0)
        since_midnight = pl.duration(microseconds=(seconds * 1e6).round().cast(pl.Int64))
        return self._parts.select(midnight + since_midnight).to_series()
