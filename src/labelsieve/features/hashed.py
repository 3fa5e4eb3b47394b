"""A table as a stream takes it: columns of numbers, and lists of hashed words."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from labelsieve.features.cells import (
    CATEGORY,
    DATE_ASPECTS,
    NUMBER,
    Feature,
    date_features,
    text_features,
)
from labelsieve.io import Table, are_codes, factorized, sparse_entries

_SCATTER = 0x9E3779B1  # spreads small numbers over all 32 bits


class Words(NamedTuple):
    """Hashed words and sparse features: an entry for each one that a row has."""

    rows: NDArray[np.int64]
    hashes: NDArray[np.uint32]
    values: NDArray[np.float32]


@dataclass
class Columns:
    height: int
    numbers: dict[Feature, NDArray[Any]] = field(default_factory=dict)  # NaN where missing
    words: list[Words] = field(default_factory=list)


def hashed_columns(table: Table) -> Columns:
    columns = Columns(table.height)
    for name, kind, cells in table.typed():
        if kind == "number":
            columns.numbers[name, NUMBER] = cells
        elif kind == "date":
            _add_dates(columns, name, cells)
        elif kind == "text":
            _add_texts(columns, name, cells)
        else:
            _add_sparse(columns, cells)
    if hasattr(table._data, "iloc"):
        # A single row is a dict, in which such a category is a bare number.
        for name, dtype in table._data.dtypes.items():
            if are_codes(dtype):
                columns.numbers[name, NUMBER] = table._data[name].to_numpy(
                    np.float64, na_value=np.nan
                )
    return columns


def squashed(values: Any) -> Any:
    """Hashed features are not standardised, so large values are tamed this way."""
    return np.float32(np.sign(values) * np.log2(1 + np.abs(np.float64(values))))


def _add_sparse(columns: Columns, cells: pl.Series) -> None:
    rows, indices, values = sparse_entries(cells)
    hashes = (indices + np.uint32(1)) * np.uint32(_SCATTER)
    columns.words.append(Words(rows, hashes, squashed(values)))


def _add_dates(columns: Columns, name: Hashable, seconds: NDArray[np.float64]) -> None:
    for aspect, values in zip(DATE_ASPECTS, date_features(seconds), strict=True):
        columns.numbers[name, aspect] = values


def _add_texts(columns: Columns, name: Hashable, cells: pl.Series) -> None:
    which, texts = factorized(cells.fill_null(""))
    codes, words = zip(*(text_features(name, text) for text in texts), strict=True)
    columns.numbers[name, CATEGORY] = np.array(codes, np.float32)[which]
    if any(words):
        sizes = np.array([len(hashes) for hashes in words])
        hashes = np.fromiter(chain.from_iterable(words), np.uint32)
        rows = np.repeat(np.arange(len(cells)), sizes[which])
        shift = np.cumsum(sizes)[which] - np.cumsum(sizes[which])
        picked = hashes[np.arange(len(rows)) + shift[rows]]
        columns.words.append(Words(rows, picked, np.ones(len(rows), np.float32)))
