"""Finds the rows of one table in another, which may be sorted, edited or renumbered."""

import hashlib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from labelsieve.io import Typed, as_text, factorized, loose_label, loose_name, sparse_entries

Layout = list[list[str]]
Rows = NDArray[np.intp]
Hashes = NDArray[np.uint64]

NOWHERE = -1

# Columns are hashed in so many parts, so that rows are still found when some columns have gone.
_PARTS = 16
# Ids that name other rows than before more often than this have been given out anew.
_RENUMBERED = 0.1
# With no cells to vouch for them, ids must keep their labels five times as well as by chance.
_LABEL_CHANGES = 0.2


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

    def found_in(self, table: "RowKeys") -> Rows:
        """Each row's place in `table`, or NOWHERE. That must have been hashed with this layout."""
        own, shared = self.restricted(table.layout), table.layout
        old, new = own._frame(), table._frame()
        found = np.full(len(own), NOWHERE)

        def pair(*keys: str, if_so: pl.Expr | bool = True) -> None:
            is_taken = np.zeros(len(table), bool)
            is_taken[found[found != NOWHERE]] = True
            left = old.filter(found == NOWHERE), new.filter(~is_taken)
            pairs = _unique_pairs(*left, keys).filter(if_so)
            found[pairs["place"]] = pairs["place_right"]

        by_cells = _unique_pairs(old, new, ["content"] if shared else [])
        both = by_cells.drop_nulls(["id", "id_right"])
        renumbered = (both["id"] != both["id_right"]).sum()
        keeps_ids = renumbered <= _RENUMBERED * len(both) and (len(both) or _keep_labels(old, new))
        may_be_same: pl.Expr | bool = True
        if keeps_ids:
            pair("content", "id")
            if not renumbered:
                may_be_same = (pl.col("id") == pl.col("id_right")).fill_null(True)
            if not renumbered and self.has_named_ids and table.has_named_ids:
                # An edited row, unless its id went to another one when it was deleted.
                pairs = _unique_pairs(old, new, ["id"])
                alike = own.hashes[pairs["place"]] == table.hashes[pairs["place_right"]]
                kept = pairs["place"].filter(2 * alike.sum(axis=1) > len(shared)).implode()
                is_same = pl.col("place").is_in(kept) | _is_same("label")
                pair("id", if_so=is_same | (len(both) > len(pairs) / 2 > 0))
        if not shared:
            return found if len(self.layout) or keeps_ids else _by_position(old, new, found)
        twins = _unique_pairs(old, new, ["content", "twin"]).sort("row")
        if len(shared) == len(self.layout) and _is_in_order(twins):
            pair("content", "twin", if_so=may_be_same)
        elif len(shared) == len(self.layout) and not (self.hides_columns or table.hides_columns):
            old, new = (
                frame.with_columns(twin=pl.int_range(pl.len()).over("content", "label"))
                for frame in (old, new)
            )
            pair("content", "label", "twin", if_so=may_be_same)  # any twin is as good as another
        pair("content", "label", if_so=may_be_same)
        pair("content", if_so=may_be_same)
        return found

    def changed_columns(self, table: "RowKeys") -> list[str]:
        """Those of which `table` lacks most of the cells, or which it lacks altogether."""
        kept = [
            part
            for part, hashes in zip(table.layout, table.hashes.T, strict=True)
            if np.isin(self.hashes[:, self.layout.index(part)], hashes).mean() > 0.5
        ]
        return [name for part in self.layout if part not in kept for name in part]

    def _frame(self) -> pl.DataFrame:
        labels = self.names["label"].drop_nulls().unique()
        return self.names.with_row_index("place").with_columns(
            pl.col("label").replace(labels, list(map(loose_label, labels))).fill_null(""),
            content=_contents(self.hashes),
        )

    def _labelled_contents(self) -> Hashes:
        return _mixed(_contents(self.hashes) + _text_hashes(self.names["label"]))


def _unique_pairs(old: pl.DataFrame, new: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    """The rows that agree in `keys` with one row of the other frame, and with none of their own."""
    old, new = (frame.filter(pl.len().over(keys) == 1 if keys else False) for frame in (old, new))
    return old.join(new, on=keys or "place", coalesce=False)


def _is_same(column: str) -> pl.Expr:
    return pl.col(column) == pl.col(f"{column}_right")


def _keep_labels(old: pl.DataFrame, new: pl.DataFrame) -> bool:
    pairs = _unique_pairs(old, new, ["id"])
    shares = pairs["label"].unique_counts().to_numpy() / max(len(pairs), 1)
    changed = len(pairs.filter(~_is_same("label")))
    return bool(len(pairs) and changed <= _LABEL_CHANGES * len(pairs) * (1 - (shares**2).sum()))


def _is_in_order(pairs: pl.DataFrame) -> bool:
    """Whether the table has kept its order, which is all that tells equal rows apart."""
    kept = pairs.select(_is_same("label").mean()).item() or 0
    return bool(pairs["row_right"].is_sorted() and kept > 0.5)


def _by_position(old: pl.DataFrame, new: pl.DataFrame, found: Rows) -> Rows:
    """Rows with nothing but a label are known only while every label is where it was."""
    return np.arange(len(old)) if old["row", "label"].equals(new["row", "label"]) else found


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
