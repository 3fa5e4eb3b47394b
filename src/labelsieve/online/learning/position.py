"""How much of a file has been learned, and whether those rows are still the same."""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from labelsieve.errors import InputError
from labelsieve.io import Table, factorized, loose_name, sparse_entries

_SCATTER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio; stored digests depend on it


@dataclass
class Position:
    """The digest is a sum over cells, so it is the same however the rows fall into blocks."""

    rows: int = 0
    digest: int = 0

    def advance(self, features: pl.DataFrame, roles: list[pl.Series], absent: float | None) -> None:
        keys = _mixed(np.arange(self.rows + 1, self.rows + 1 + len(features), dtype=np.uint64))
        table = features.with_columns(cells.alias(f"\0{i}") for i, cells in enumerate(roles))
        for name, kind, cells in Table(table).typed():
            column = zlib.crc32(f"{kind} {loose_name(str(name))}".encode()) << 1 | 1
            self.digest += column * _weighed(kind, cells, keys, absent)
        self.rows, self.digest = self.rows + len(features), self.digest % 2**64


def _weighed(kind: str, cells: Any, keys: NDArray[np.uint64], absent: float | None) -> int:
    """Missing cells add nothing."""
    if kind == "text":
        which, texts = factorized(cells)
        codes = [0 if text is None else zlib.crc32(text.encode()) + 1 for text in texts]
        return int(keys @ np.array(codes, np.uint64)[which])
    if kind == "sparse":
        rows, indices, cells = sparse_entries(cells)
        keys = _mixed(keys[rows] + indices)
    nothing = _bits([np.nan if absent is None else absent]).item()
    return int(keys @ _bits(cells)) - nothing * int(keys.sum())


def _bits(numbers: Any) -> NDArray[np.uint64]:
    """With the sign and the exponent low, where a product keeps them."""
    return np.asarray(numbers, np.float64).view(np.uint64).byteswap()


def _mixed(numbers: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Odd, so that no product with one loses a bit."""
    numbers = numbers * _SCATTER
    return (numbers ^ numbers >> 29) * _SCATTER | np.uint64(1)


def changed_input(name: str, learned: Position) -> InputError:
    return InputError(
        f"{name!r} does not begin with the {learned.rows:,} rows that this state has learned: they "
        "have changed, or are read with other options. Restore them, or name a new --state to "
        "start over. To go on with a file of new rows, send it to standard input."
    )
