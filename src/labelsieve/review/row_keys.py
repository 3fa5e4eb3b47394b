"""What tells the rows of a table apart, in a form that is small and holds no cell."""

import hashlib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from labelsieve.io import Typed, as_text, factorized, loose_name, sparse_entries

Layout = list[list[str]]
Hashes = NDArray[np.uint64]

# Columns are hashed in so many parts, so that rows are still found when some columns have gone.
_PARTS = 16


@dataclass(frozen=True)
class RowKeys:
    """What tells some rows of a table apart. The hashes are stored, so they are a format."""

    layout: Layout  # the columns in each part
    hashes: NDArray[np.uint32]  # row, part
    names: pl.DataFrame  # `row` in the table, `id`, `label`, and `twin`: equal rows above it
    has_named_ids: bool  # by the user, and not only found to be such
    hides_columns: bool  # so that rows with equal keys may yet differ

    @classmethod
    def of(
        cls,
        columns: Sequence[Typed],
        labels: pl.Series,
        ids: pl.Series | None = None,
        has_named_ids: bool = False,
        hides_columns: bool = False,
        layout: Layout | None = None,
    ) -> Self:
        """With a `layout`, only those of its parts whose columns are all there."""
        named: dict[str, list[Typed]] = {}
        for column in columns:
            named.setdefault(loose_name(str(column.name)), []).append(column)
        if layout is None:
            layout = [sorted(named)[part::_PARTS] for part in range(min(len(named), _PARTS))]
        layout = [part for part in layout if named.keys() >= set(part)]
        hashes = np.empty((len(labels), len(layout)), np.uint32)
        for place, part in enumerate(layout):
            total = np.zeros(len(labels), np.uint64)
            for name in part:
                total = _mixed(sum(map(_cell_hashes, named[name]), total))
            hashes[:, place] = total >> np.uint64(32)
        typed = pl.lit(None, pl.String) if ids is None else as_text(ids).str.strip_chars()
        names = pl.DataFrame({"label": labels.cast(pl.String), "content": _contents(hashes)})
        names = names.select(
            row=pl.int_range(pl.len()),
            id=typed.replace("", None),
            label="label",
            twin=pl.int_range(pl.len()).over("content"),
        )
        return cls(layout, hashes, names, has_named_ids, hides_columns)

    def __len__(self) -> int:
        return len(self.hashes)

    def population(self) -> str:
        """The same for the same rows and labels in any order."""
        return _digest(np.sort(self._labelled_contents()))

    def table_digest(self) -> str:
        """The same for the same rows, labels and ids in the same order."""
        return _digest(_mixed(self._labelled_contents() + _text_hashes(self.names["id"])))

    def restricted(self, layout: Layout) -> Self:
        """With only those parts that `layout` has too, in its order."""
        shared = [part for part in layout if part in self.layout]
        return replace(
            self, layout=shared, hashes=self.hashes[:, list(map(self.layout.index, shared))]
        )

    def contents(self) -> Hashes:
        return _contents(self.hashes)

    def _labelled_contents(self) -> Hashes:
        return _mixed(self.contents() + _text_hashes(self.names["label"]))


def _cell_hashes(column: Typed) -> Hashes:
    """0 for a missing cell. A number goes by its value, so a spreadsheet may retype 1.50 or 007."""
    if column.kind == "text":
        return _text_hashes(column.cells.str.strip_chars())
    if column.kind == "sparse":
        rows, indices, values = sparse_entries(column.cells)
        hashes = np.zeros(len(column.cells), np.uint64)
        np.add.at(hashes, rows, _mixed(_number_hashes(values) + indices))
        return hashes
    return _number_hashes(column.cells)


def _number_hashes(cells: NDArray[np.number]) -> Hashes:
    values = cells.astype(np.float64)
    if cells.dtype.kind == "f":
        # Fractions count to single precision, in which a file of another format may hold them.
        with np.errstate(over="ignore"):
            values = np.where(values == np.rint(values), values, values.astype(np.float32)) + 0.0
    return np.where(np.isfinite(values), ~values.view(np.uint64), np.uint64(0))


def _text_hashes(cells: pl.Series) -> Hashes:
    which, texts = factorized(cells.fill_null(""))
    return np.fromiter(map(zlib.crc32, map(str.encode, texts)), np.uint64, len(texts))[which]


def _contents(hashes: NDArray[np.uint32]) -> Hashes:
    total = np.zeros(len(hashes), np.uint64)
    for part in hashes.T:
        total = _mixed(total + part)
    return total


def _mixed(bits: Hashes) -> Hashes:
    """Multiplies by an odd constant and folds the halves, so that each bit moves all others."""
    bits = (bits ^ bits >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
    return bits ^ bits >> np.uint64(29)


def _digest(hashes: Hashes) -> str:
    return hashlib.sha256(hashes.astype("<u8").tobytes()).hexdigest()[:16]
