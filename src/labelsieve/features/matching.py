"""Finds the columns of a fitted table in new rows."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from labelsieve.errors import InputError
from labelsieve.io import Table, Typed, are_codes, check_row_count, column_named, factorized


def typed_columns(X: Any) -> list[Typed]:
    table = Table(X)
    check_row_count(table.height)
    columns = list(table.typed())
    if not columns:
        raise InputError("No column is left to learn from. The table needs features.")
    if not table.height:
        raise InputError("The table has no rows.")
    return columns


@dataclass(frozen=True)
class Inputs:
    """Finds the columns of a fitted table in new rows."""

    inputs: list[Hashable]  # all columns, in their first order
    kinds: list[tuple[Hashable, str]]  # of the columns that are used

    @cached_property
    def needed(self) -> list[Hashable]:
        return list(dict.fromkeys(name for name, _ in self.kinds))

    def columns_of(self, X: Any, owner: str) -> tuple[list[Typed], int]:
        """Those that are used, and the number of rows. `owner` is named in messages."""
        columns = typed_columns(X)
        height = len(columns[0].cells)
        if isinstance(X, list) and isinstance(X[0], dict):  # a key that all lack is a missing cell
            absent = set(self.needed) - {column.name for column in columns}
            if len(absent) < len(self.needed):
                columns += [Typed(name, "number", np.full(height, np.nan)) for name in absent]
        if [column[:2] for column in columns] == self.kinds and len(columns) == len(self.inputs):
            return columns, height
        return self._matched(columns, _code_columns(X), owner), height

    def _matched(self, columns: list[Typed], coded: set[Hashable], owner: str) -> list[Typed]:
        names = list(dict.fromkeys(column.name for column in columns))
        known, kinds = matched_names(names, self.inputs, self.needed, owner), set(self.kinds)
        columns = [
            self._as_learned(one._replace(name=known[one.name]), one.name in coded)
            for one in columns
            if one.name in known
        ]
        fitting = {column.name for column in columns if column[:2] in kinds}
        for column in columns:
            if column.name not in fitting and filled_cells(column) > 2:
                learned = " or ".join(
                    f"{kind}s" for name, kind in self.kinds if name == column.name
                )
                raise InputError(
                    f"Column {column.name!r} holds {column.kind}s, but the model learned it as "
                    f"{learned}. Pass it as it was in training."
                )
        return columns

    def _as_learned(self, column: Typed, is_coded: bool) -> Typed:
        """A code such as 7 is a category in a pandas Categorical, and a number anywhere else."""
        name, kind, cells = column
        if is_coded and name in self._learned_as_numbers:
            return Typed(name, "number", cells.cast(pl.Float64).to_numpy())
        if kind == "number" and name in self._learned_as_codes:
            which, codes = factorized(cells)
            texts = [None if code != code else str(code).removesuffix(".0") for code in codes]
            return Typed(name, "text", pl.Series(texts, dtype=pl.String).gather(which))
        return column

    @cached_property
    def _learned_as_numbers(self) -> set[Hashable]:
        return {name for name, kind in self.kinds if kind == "number"}

    @cached_property
    def _learned_as_codes(self) -> set[Hashable]:
        encoder: Any = getattr(self, "encoder", self)  # `Attributes` are their own
        codes = {levels.name for levels in encoder.categories if levels.are_codes}
        return codes - self._learned_as_numbers


def _code_columns(X: Any) -> set[Hashable]:
    dtypes = Table(X).data.dtypes.items() if hasattr(X, "iloc") else ()
    return {name for name, dtype in dtypes if are_codes(dtype)}


def matched_names(
    names: Sequence[Hashable], fitted: Sequence[Hashable], needed: Sequence[Hashable], owner: str
) -> dict[Hashable, Hashable]:
    """For each of the `needed` columns of the `fitted` table, in turn, which of `names` it is.

    Names are never matched with positions, since nothing shows that the order is the same.
    """
    places, fitted_places = _places(names), _places(fitted)
    if places is None and fitted_places is None:
        if set(needed) <= set(names):
            return {name: name for name in needed}
        spelt = {str(name): name for name in names}
        return {spelt[column_named(str(name), list(spelt))]: name for name in needed}
    if set(needed) <= set(names) and not all(isinstance(name, int) for name in (*names, *fitted)):
        return {name: name for name in needed}
    if len(names) != len(fitted):
        raise InputError(
            f"X has {len(names)} features, but {owner} is expecting {len(fitted)} features as "
            "input."
        )
    if len(names) == 1:
        return {names[0]: fitted[0]}
    if places is None:
        raise InputError(
            f"{owner} was fitted without column names, so it cannot tell which column of X is "
            "which. Fit it on a frame, or pass an array with the columns in their fitted order."
        )
    if fitted_places is None:
        raise InputError(
            f"X has no column names, and {owner} was fitted with names. Pass a frame with the "
            f"columns {', '.join(map(repr, needed[:5]))}{', ...' * (len(needed) > 5)}."
        )
    by_place = {place: name for name, place in places.items()}
    return {by_place[fitted_places[name]]: name for name in needed}


def _places(names: Sequence[Hashable]) -> dict[Hashable, int] | None:
    """If the names only count the columns, as those do that pandas and Polars give an array."""
    counted = {str(place): place for place in range(len(names))}
    places = {name: counted.pop(str(name).removeprefix("column_"), -1) for name in names}
    return None if counted else places


def filled_cells(column: Typed) -> int:
    is_array = isinstance(column.cells, np.ndarray)
    return int(np.isfinite(column.cells).sum() if is_array else column.cells.count())
