"""Spellings that have two readings, settled by the cells that have only one."""

import polars as pl

from labelsieve.io._live import CellError


class Convention:
    """One question about a table, such as whether its dates put the day first."""

    def __init__(
        self,
        option: str,
        readings: tuple[str, str],
        stated: str | None,
        shown: dict[str, list[str]],
    ) -> None:
        self._option, self._readings, self._stated, self._shown = option, readings, stated, shown

    def observe(self, column: str, *evidence: pl.Series) -> None:
        """Take note of the cells that allow only the first reading, and only the second."""
        for reading, cells in zip(self._readings, evidence, strict=True):
            if cells.any() and reading not in self._shown.get(column, ()):
                self._shown.setdefault(column, []).append(reading)

    def settled(self, column: str) -> str | None:
        """The user's word, or else the column's own evidence, or else the table's."""
        shown = self._shown.get(column) or set().union(*self._shown.values())
        return self._stated or (next(iter(shown)) if len(shown) == 1 else None)

    def undecided(self, cells: pl.Series, doubtful: pl.Series, lines: pl.Series) -> CellError:
        first, second = self._readings
        return CellError(
            f"Line {lines.filter(doubtful)[0]}: {cells.filter(doubtful)[0]!r} in column "
            f"{cells.name!r} can be read in two ways, and the other cells do not settle it. "
            f"Pass {self._option} {first} or {self._option} {second}.",
            cells.name,
            lines.filter(doubtful),
        )
