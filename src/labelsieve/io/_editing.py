"""Copies of the user's table, of its own kind, with some rows picked or some cells changed."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from labelsieve.io._columns import Table, are_codes, code_names

# For each column, some rows and their new values. None is a missing cell.
CellEdits = dict[Hashable, tuple[NDArray[np.intp], Sequence[Any]]]


def rows_of(X: Any, rows: NDArray[np.integer]) -> Any:
    """Also of a column of labels."""
    if isinstance(X, list | tuple):
        return [X[row] for row in rows.tolist()]
    if hasattr(X, "tocsr"):
        return X.tocsr()[rows]
    return X.take(rows) if type(X).__module__.startswith("pyarrow") else getattr(X, "iloc", X)[rows]


def values_at(X: Any, name: Hashable, rows: NDArray[np.intp]) -> list[Any]:
    return [record.get(name) for record in Table(X)[rows.tolist()].records()]


def edited(X: Any, edits: CellEdits) -> Any:
    if not edits:
        return X
    data = Table(X).data
    if isinstance(data, pl.DataFrame):
        return data.with_columns(_scattered(data[str(k)], *edit) for k, edit in edits.items())
    if hasattr(data, "iloc"):
        data = data.copy()
        for name, (rows, values) in edits.items():
            new = values
            if are_codes(dtype := data[name].dtype):  # they were read as text
                codes = dict(zip(code_names(dtype), dtype.categories, strict=True))
                new = [codes.get(value, value) for value in values]
            cells = _filled(data[name].to_numpy(), rows, new)
            is_kept = not isinstance(data[name].dtype, np.dtype)  # such types can hold a gap
            data[name] = data[name]._constructor(
                cells, data.index, data[name].dtype if is_kept else None
            )
        return data
    if isinstance(data, list):
        data = list(map(dict, data))
        for name, (rows, values) in edits.items():
            for row, value in zip(rows.tolist(), values, strict=True):
                data[row][name] = value
        return data
    dense = data.toarray() if hasattr(data, "tocsr") else data
    columns = [
        _filled(cells, *edits[k]) if k in edits else cells for k, cells in enumerate(dense.T)
    ]
    dense = np.column_stack(columns)
    if hasattr(data, "tocsr"):
        return type(data)(dense)
    return dense[:, 0].tolist() if isinstance(X, list) and np.ndim(X) == 1 else dense


def _scattered(cells: pl.Series, rows: NDArray[np.intp], values: Sequence[Any]) -> pl.Series:
    order = np.arange(len(cells))
    order[rows] = len(cells) + np.arange(len(rows))
    new = pl.Series(cells.name, values, strict=False)
    return pl.concat([cells, new.cast(cells.dtype) if new.count() else cells.clear(len(new))])[
        order
    ]


def _filled(cells: NDArray[Any], rows: NDArray[np.intp], values: Sequence[Any]) -> NDArray[Any]:
    dtype: Any = cells.dtype
    if dtype.kind in "US":
        dtype = object
    elif dtype.kind in "biu" and any(value is None for value in values):
        dtype = float
    cells = cells.astype(dtype)
    cells[rows] = np.array(values, dtype)
    return cells
