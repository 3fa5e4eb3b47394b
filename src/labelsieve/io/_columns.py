"""Any table that Python users have, as typed columns."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from labelsieve.errors import InputError
from labelsieve.io._values import plain_cell

# Features past this many are hashed, like words.
MAX_DENSE = 1024

# Column types that the readers make: cells of several kinds, and a wide sparse matrix's rows.
MIXED = pl.Struct({"number": pl.Float64, "date": pl.Datetime("us"), "text": pl.String})
SPARSE = pl.List(pl.Struct({"index": pl.UInt32, "value": pl.Float32}))

SPARSE_NAME = "sparse features"
_SLICE_CELLS, _FEW_ROWS = 2**20, 1024  # larger slices take more memory, and smaller ones more calls


class Typed(NamedTuple):
    """The cells of one kind in a column. Its other cells are NaN or null."""

    name: Hashable
    kind: str  # number, or date (in seconds), in an array; text or sparse, in a Series
    cells: Any


def sparse_column(matrix: Any) -> pl.Series:
    """A SciPy CSR matrix as one column of type `SPARSE`."""
    entries = pl.DataFrame({"index": matrix.indices, "value": matrix.data}).to_struct()
    bounds = pl.DataFrame({"start": matrix.indptr[:-1], "end": matrix.indptr[1:]})
    places = bounds.select(pl.int_ranges("start", "end")).to_series()
    picked = places.list.eval(pl.lit(entries).gather(pl.element()))
    return picked.cast(SPARSE).alias(SPARSE_NAME)


def without_tensors(data: Any) -> Any:
    """A tensor, or a list of them, as an array. A tensor's items never equal each other as keys."""
    if isinstance(data, list | tuple) and data and _is_tensor(data[0]):
        rows = list(map(without_tensors, data))
        return np.array(rows) if len(set(map(np.shape, rows))) == 1 else rows
    if not _is_tensor(data):
        return data
    if hasattr(data, "detach"):  # PyTorch's may carry gradients, or be of a type that NumPy lacks
        data = data.detach().cpu()
        data = data.float() if data.is_floating_point() and data.element_size() < 4 else data
        return data.numpy()
    return np.asarray(data)


class Table:
    """A frame, array, sparse matrix, list of dicts or list of texts, cut into slices on demand."""

    def __init__(self, data: Any) -> None:
        data = without_tensors(data)
        if isinstance(data, pl.Series):
            data = data.to_frame()
        elif hasattr(data, "tocsr"):
            data = data.tocsr()
        elif hasattr(data, "iloc"):
            data = data.to_frame() if data.ndim == 1 else data
            if not data.columns.is_unique:
                raise InputError("Several columns of X have the same name. Rename them.")
        elif hasattr(data, "__arrow_c_stream__"):
            data = pl.DataFrame(data)
        elif isinstance(data, Mapping | str) or not isinstance(data, Iterable):
            raise InputError(
                f"X is a {type(data).__name__}. Pass a frame, a 2-D array, a list of dicts or a "
                "list of texts; one row goes to learn_one or predict_one."
            )
        else:
            data = _rows(data)
        self._data = data
        self.height: int
        self._width: int
        self.height, self._width = (
            (len(data), len(data[0])) if isinstance(data, list) else data.shape
        )

    def slices(self) -> Iterator[tuple[slice, "Table"]]:
        """Parts of a bounded size, so that working memory does not grow with the table."""
        size = _SLICE_CELLS // min(max(self._width, 16), 4 * MAX_DENSE)
        for start in range(0, self.height, size):
            rows = slice(start, min(start + size, self.height))
            yield rows, self[rows]

    def __getitem__(self, rows: slice | list[int]) -> "Table":
        part, data = copy(self), self._data
        if isinstance(data, list) and isinstance(rows, list):
            part._data = [data[row] for row in rows]
        else:
            part._data = getattr(data, "iloc", data)[rows]
        part.height = len(rows if isinstance(rows, list) else range(self.height)[rows])
        return part

    @property
    def data(self) -> Any:
        """A frame as it came; else an array, a CSR matrix or a list of dicts."""
        return self._data

    def typed(self) -> Iterator[Typed]:
        """The cells of each column, one kind at a time."""
        for name, cells in _named_cells(self._data):
            yield from _typed(name, cells)

    def records(self) -> Iterable[Mapping[Hashable, Any]]:
        """The rows as dicts."""
        data = self._data
        if isinstance(data, list):
            return data
        if hasattr(data, "iloc"):
            return list(data.to_dict("records"))
        if isinstance(data, np.ndarray):
            return (dict(enumerate(row)) for row in data.tolist())
        if isinstance(data, pl.DataFrame):
            return map(_flat_record, data.iter_rows(named=True))
        if data.shape[1] <= MAX_DENSE:
            return Table(data.toarray()).records()
        return Table(sparse_column(data)).records()


def _flat_record(row: dict[str, Any]) -> dict[Hashable, Any]:
    record: dict[Hashable, Any] = {}
    for name, cell in row.items():
        if isinstance(cell, dict) and cell.keys() == MIXED.to_schema().keys():
            record[name] = next((kind for kind in cell.values() if kind is not None), None)
        elif name == SPARSE_NAME:
            record |= {entry["index"]: entry["value"] for entry in cell}
        else:
            record[name] = cell
    return record


def _rows(data: Iterable[Any]) -> Any:
    if not isinstance(data, np.ndarray):
        rows = list(data)
        if rows and isinstance(rows[0], Mapping):
            return rows
        data = np.array(rows, dtype=object)
    array = np.asarray(data)
    if array.ndim == 1 and all(isinstance(cell, str | None) for cell in array):
        return array[:, None]
    if array.ndim != 2:
        raise InputError(
            f"X has shape {array.shape}. It needs one row for each label, all of one length: "
            "use X.reshape(-1, 1) for one feature, or X.reshape(1, -1) for one row."
        )
    return array


def _named_cells(data: Any) -> Iterable[tuple[Hashable, Any]]:
    if isinstance(data, list):
        names = dict.fromkeys(chain.from_iterable(data))
        return ((name, [record.get(name) for record in data]) for name in names)
    # Taking a few rows' numbers out together costs a tenth of taking them column by column.
    is_short = data.shape[0] <= _FEW_ROWS
    if isinstance(data, pl.DataFrame):
        if is_short and set(data.dtypes) == {pl.Float64}:
            return zip(data.columns, data.to_numpy().T, strict=True)
        return ((cells.name, cells) for cells in data)
    if hasattr(data, "iloc"):
        if is_short and set(data.dtypes) == {np.dtype(float)}:
            return zip(data.columns, data.to_numpy().T, strict=True)
        return ((name, _from_pandas(cells)) for name, cells in data.items())
    if isinstance(data, np.ndarray):
        return enumerate(data.T)
    if data.shape[1] <= MAX_DENSE:
        return enumerate(data.toarray().T)
    return [(SPARSE_NAME, sparse_column(data))]


def are_codes(dtype: Any) -> bool:
    """Whether it is a pandas Categorical of numbers that have no order."""
    return dtype.name == "category" and dtype.categories.dtype.kind in "iuf" and not dtype.ordered


def code_names(dtype: Any) -> list[str]:
    return [str(code).removesuffix(".0") for code in dtype.categories.tolist()]


def _from_pandas(cells: Any) -> NDArray[Any] | pl.Series:
    if are_codes(cells.dtype):
        names = pl.Series([*code_names(cells.dtype), None], dtype=pl.String)
        return names.gather(cells.cat.codes.to_numpy(np.int64))
    if cells.dtype.kind in "biuf":
        return np.asarray(cells.to_numpy(np.float64, na_value=np.nan))
    return np.asarray(cells, "datetime64[us]" if cells.dtype.kind == "M" else object)


def _typed(name: Hashable, cells: Any) -> Iterator[Typed]:
    if isinstance(cells, pl.Series):
        yield from _typed_series(name, cells)
    elif isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf":
        yield Typed(name, "number", cells)
    elif isinstance(cells, np.ndarray) and cells.dtype.kind == "M":
        since = (cells.astype("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "us")
        yield Typed(name, "date", since / 1e6)
    else:
        yield from _typed_objects(name, cells)


def _typed_series(name: Hashable, cells: pl.Series) -> Iterator[Typed]:
    if (dtype := cells.dtype).is_float():
        yield Typed(name, "number", cells.to_numpy())
        return
    cells = cells.alias("")  # Polars would take some names for patterns
    if dtype in (pl.Boolean, pl.Decimal, pl.Int128, pl.UInt128):
        yield from _typed(name, cells.cast(pl.Float64).to_numpy())
    elif dtype.is_numeric() or dtype in (pl.Date, pl.Datetime):
        yield from _typed(name, cells.to_numpy())
    elif dtype in (pl.String, pl.Categorical, pl.Enum):
        yield Typed(name, "text", cells.cast(pl.String))
    elif dtype == MIXED:
        for kind in cells.struct.unnest():
            yield from _typed_series(name, kind)
    elif dtype == SPARSE:
        yield Typed(name, "sparse", cells)
    else:
        yield from _typed_objects(name, cells.to_list())


def _typed_objects(name: Hashable, cells: Sequence[Any]) -> Iterator[Typed]:
    types = set(map(type, cells))
    if types <= {float, int, bool, type(None)}:
        yield Typed(name, "number", np.array(cells, np.float64))
        return
    plain = [plain_cell(name, cell) for cell in cells]
    for kind in sorted({kind for kind, _ in plain}):
        only = [value if its_kind == kind else None for its_kind, value in plain]
        is_text = kind == "text"
        yield Typed(
            name, kind, pl.Series(only, dtype=pl.String) if is_text else np.array(only, float)
        )


def sparse_entries(cells: pl.Series) -> tuple[NDArray[np.int64], NDArray[Any], NDArray[Any]]:
    """The rows, indices and values in a column of type `SPARSE`."""
    sizes = cells.list.len().fill_null(0)
    entries = cells.filter(sizes > 0).explode().struct.unnest()
    rows = np.repeat(np.arange(len(cells)), sizes.to_numpy())
    values = np.nan_to_num(entries["value"].to_numpy(), posinf=0, neginf=0)
    return rows, entries["index"].to_numpy(), values


def factorized(values: Any) -> tuple[NDArray[np.int32], list[Any]]:
    """Each value's place among the distinct values, and those values."""
    if isinstance(values, pl.Series) and values.dtype == pl.String:
        texts = values.unique(maintain_order=True)
        places = values.cast(pl.Enum(texts.drop_nulls())).to_physical().cast(pl.Int32)
        if not texts.has_nulls():
            return places.to_numpy(), texts.to_list()
        return places.fill_null(len(texts) - 1).to_numpy(), [*texts.drop_nulls(), None]
    array = (
        values.to_numpy() if isinstance(values, pl.Series) and not values.has_nulls() else values
    )
    if isinstance(array, np.ndarray) and array.dtype.kind in "biuf":
        distinct, which = np.unique(array, return_inverse=True)
        return which.astype(np.int32), distinct.tolist()
    seen: dict[Any, int] = {}
    objects = values.tolist() if isinstance(values, np.ndarray) else values
    return np.array([seen.setdefault(value, len(seen)) for value in objects], np.int32), list(seen)


def _is_tensor(data: Any) -> bool:
    return (
        hasattr(data, "__dlpack__") and not isinstance(data, np.ndarray) and hasattr(data, "shape")
    )
