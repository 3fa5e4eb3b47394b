"""Finds the columns of a fitted table in new rows."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from labelsieve.data._columns import Table, Typed
from labelsieve.data._limits import check_row_count
from labelsieve.data._names import column_named
from labelsieve.errors import InputError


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
        return self._matched(columns, owner), height

    def _matched(self, columns: list[Typed], owner: str) -> list[Typed]:
        if [column[:2] for column in columns] == self.kinds and len(columns) == len(self.inputs):
            return columns
        names = list(dict.fromkeys(column.name for column in columns))
        if any(all(isinstance(name, int) for name in some) for some in (names, self.inputs)):
            if len(names) != len(self.inputs):
                raise InputError(
                    f"X has {len(names)} features, but {owner} is expecting "
                    f"{len(self.inputs)} features as input."
                )
            if set(names) != set(self.inputs):
                known = dict(zip(names, self.inputs, strict=True))
                columns = [column._replace(name=known[column.name]) for column in columns]
        elif not set(names) >= set(self.needed):
            columns = self._renamed(columns, list(map(str, names)))
        needed, kinds = set(self.needed), set(self.kinds)
        columns = [column for column in columns if column.name in needed]
        fitting = {column.name for column in columns if column[:2] in kinds}
        for column in columns:
            if column.name not in fitting and _filled(column) > 2:
                learned = " or ".join(
                    f"{kind}s" for name, kind in self.kinds if name == column.name
                )
                raise InputError(
                    f"Column {column.name!r} holds {column.kind}s, but the model learned it as "
                    f"{learned}. Pass it as it was in training."
                )
        return columns

    def _renamed(self, columns: list[Typed], names: list[str]) -> list[Typed]:
        known = {column_named(str(name), names): name for name in self.needed}
        return [c._replace(name=known[str(c.name)]) for c in columns if str(c.name) in known]


def _filled(column: Typed) -> int:
    is_array = isinstance(column.cells, np.ndarray)
    return int(np.isfinite(column.cells).sum() if is_array else column.cells.count())
