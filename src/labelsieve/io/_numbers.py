"""Numbers as people write them: decimal commas, grouped digits, minus signs and units."""

import polars as pl

from labelsieve.io._conventions import Convention

_CURRENCY = r"[$€£¥₹]"
_NUMBER = (
    rf"^(?<before>\(?[-+]?(?:{_CURRENCY} ?)?[-+]?)"
    r"(?<digits>(?:\d{1,3}(?:[ '’]\d{3})+|\d*)(?:[.,]\d+)*)(?<power>[eE][-+]?\d+)?"
    rf"(?<after>[-)]?)(?<unit> ?(?:%|{_CURRENCY}|°[CF]?)| [\p{{L}}/]{{1,8}}[23]?)?$"
)
_TWO_READINGS = r"^[1-9]\d{0,2}[.,]\d{3}$"
_POINT = r"^(\d*\.\d+|[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d+)?)$"
_COMMA = r"^(\d*,\d+|[1-9]\d{0,2}(\.\d{3})+(,\d+)?)$"


class WrittenNumbers:
    """The cells of one column that look like numbers, taken apart."""

    def __init__(self, cells: pl.Series, decimal: Convention) -> None:
        self._cells, self._decimal = cells, decimal
        self._parts = cells.str.replace("−", "-").str.extract_groups(_NUMBER).struct.unnest()
        self._digits = self._parts["digits"].str.replace_all("[ '’]", "")
        # Scientific notation groups no digits. Programs write it, so it shows no habit of people.
        is_plain = self._parts["power"].is_null()
        self._doubtful = self._digits.str.contains(_TWO_READINGS) & is_plain
        self._point = self._digits.str.contains(_POINT) & ~self._doubtful
        self._comma = self._digits.str.contains(_COMMA) & ~self._doubtful
        self._comma &= is_plain | self._digits.str.contains(",")
        decimal.observe(cells.name, self._point & is_plain, self._comma)

    def values(self, lines: pl.Series) -> pl.Series:
        """The numbers, with null for other cells. Call it once every column has been observed."""
        mark = self._decimal.settled(self._cells.name)
        # With nothing against it, a point is a decimal point.
        if mark is None and (doubtful := self._doubtful & self._digits.str.contains(",")).any():
            raise self._decimal.undecided(self._cells, doubtful, lines)
        digits = pl.lit(self._digits)
        plain = (
            pl.when(self._comma | (self._doubtful & (mark == "comma")))
            .then(digits.str.replace_all(".", "", literal=True).str.replace(",", "."))
            .when(self._point | self._doubtful)
            .then(digits.str.replace_all(",", ""))
            .otherwise(digits)
        )
        size = (plain + pl.col("power").fill_null("")).cast(pl.Float64, strict=False)
        before, after = pl.col("before"), pl.col("after")
        negative = before.str.contains("[-(]") | (after == "-")
        balanced = before.str.starts_with("(") == (after == ")")
        return self._parts.select(
            pl.when(balanced).then(pl.when(negative).then(-size).otherwise(size))
        ).to_series()

    def units(self) -> pl.Series:
        currency = self._parts["before"].str.extract(f"({_CURRENCY})")
        return self._parts["unit"].str.strip_chars().fill_null(currency)
