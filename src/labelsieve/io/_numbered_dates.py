"""Dates that are stored as numbers: 20240131, a spreadsheet's 45322, or Unix time."""

import re
from typing import NamedTuple

import polars as pl


class _Count(NamedTuple):
    """Units of time since some day."""

    least: float
    most: float
    at_1970: float
    microseconds: float


# The digits' own shape tells these, in any column.
_DIGITS = {"YYYYMMDD": (1e4, "%Y%m%d"), "YYYYMMDDhhmmss": (1e10, "%Y%m%d%H%M%S")}
_YEARS = 1900, 2100  # a wider range would take more ordinary numbers for dates
# A salary or a postcode looks just like these, so the column's name must speak of a date too.
_COUNTS = {
    "serial day": _Count(10_959, 73_051, 25_569, 86_400e6),  # 1930 to 2099
    "Unix second": _Count(6e8, 4e9, 0, 1e6),  # 1989 to 2096
    "Unix millisecond": _Count(6e11, 4e12, 0, 1e3),
}
_DATE_WORDS = re.compile(
    r"\b(\w*(?<!up)(?<!candi)(?<!vali)date|\w*datum|datetime|timestamp|time|ts|dt|fecha|day|when"
    r"|dob|born|birth|birthday|due|deadline|since|until|expiry|expires|signup|start|end|created"
    r"|updated|modified|opened|closed|started|ended|joined|hired|ordered|shipped|delivered"
    r"|received|sent|posted|published|submitted|registered|recorded|reported|admitted)\b"
    r"| (at|on)$"
)
_AMOUNT_WORDS = re.compile(
    r"\b(id|no|per|amount|total|count|price|cost|salary|income|pay|balance|value|bytes|units"
    r"|days|ms|seconds|full|part|run|response|elapsed)\b"
)

FORMS = (*_DIGITS, *_COUNTS)
SMALLEST = _COUNTS["serial day"].least - 1


def form_of(numbers: pl.Series, share: float) -> str | None:
    """The form in which most of the numbers are dates, if over `share` of them are."""
    words = " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", numbers.name)).lower()
    is_named = _DATE_WORDS.search(words) and not _AMOUNT_WORDS.search(words)
    counts = {form: dates_in(numbers, form).count() for form in (FORMS if is_named else _DIGITS)}
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] > share * len(numbers) else None


def dates_in(numbers: pl.Series, form: str) -> pl.Series:
    """Null for a number that is no date in that form."""
    if form in _DIGITS:
        year, pattern = _DIGITS[form]
        fits = numbers.is_between(_YEARS[0] * year, _YEARS[1] * year) & (numbers % 1 == 0)
        digits = _only(numbers, fits).cast(pl.Int64).cast(pl.String)
        return digits.str.to_datetime(pattern, time_unit="us", strict=False)
    count = _COUNTS[form]
    since = _only(numbers, numbers.is_between(count.least, count.most)) - count.at_1970
    # A fraction of a day is exact only to about a millisecond.
    milliseconds = (since * (count.microseconds / 1000)).round().cast(pl.Int64)
    return (milliseconds * 1000).cast(pl.Datetime("us"))


def _only(numbers: pl.Series, fits: pl.Series) -> pl.Series:
    return numbers.set(~fits.fill_null(False), None)
