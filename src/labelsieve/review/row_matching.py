"""Finds the rows of one table in another, which may be sorted, edited or renumbered.

Each pass pairs only rows that it can tell from all others, so a doubtful row is left unmatched.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from labelsieve.io import loose_label
from labelsieve.review.row_keys import RowKeys

Rows = NDArray[np.intp]

NOWHERE = -1

# Ids that name other rows than before more often than this have been given out anew.
_RENUMBERED = 0.1
# With no cells to vouch for them, ids must keep their labels five times as well as by chance.
_LABEL_CHANGES = 0.2
# The share of rows that makes it the same table. Where rows repeat, another table has some of
# them by chance, about as many as repeat within one.
_LEAST_SHARED, _SHARED_FOR_EACH_TWIN, _SURELY_SHARED = 0.1, 3, 0.6
# Runs of rows are so long that two in the tables are equal by chance once in 2**12 times.
_SPARE_BITS, _LONGEST_RUN = 12, 256


def matched(old: RowKeys, new: RowKeys) -> Rows:
    """Each old row's place among the new, or NOWHERE. Those were hashed with the old layout."""
    own, has_all_columns = old.restricted(new.layout), len(new.layout) == len(old.layout)
    pairing = _Pairing(_frame(own), _frame(new))
    by_cells = _unique_pairs(pairing.old, pairing.new, ["content"] if new.layout else [])
    with_ids = by_cells.drop_nulls(["id", "id_right"])
    renumbered = len(with_ids.filter(~_is_same("id")))
    by_id = _unique_pairs(pairing.old, pairing.new, ["id"])
    if renumbered <= _RENUMBERED * len(with_ids) and (len(with_ids) or _keep_labels(by_id)):
        pairing.pair("content", "id")
        if not renumbered:
            if old.has_named_ids and new.has_named_ids:
                # An edited row, unless its id went to another one when it was deleted.
                alike = own.hashes[by_id["place"]] == new.hashes[by_id["place_right"]]
                kept = by_id["place"].filter(2 * alike.sum(axis=1) > len(new.layout)).implode()
                are_proven = 2 * len(with_ids) > len(by_id)
                pairing.pair(
                    "id", if_so=pl.col("place").is_in(kept) | _is_same("label") | are_proven
                )
            pairing.condition = _is_same("id").fill_null(True)
    if new.layout or has_all_columns:
        _pair_by_order(
            pairing,
            are_interchangeable=has_all_columns and not (old.hides_columns or new.hides_columns),
        )
    if new.layout:
        pairing.pair("content", "label")
        pairing.pair("content")
    return pairing.found


def is_same_table(old: RowKeys, new: RowKeys, rows: Rows) -> bool:
    """Whether more `rows` were matched than another table would have by chance."""
    here, there = old.names.filter(rows != NOWHERE), new.names[rows[rows != NOWHERE]]
    twins = float((new.names["twin"] > 0).to_numpy().mean())
    needed = np.clip(_SHARED_FOR_EACH_TWIN * twins, _LEAST_SHARED, _SURELY_SHARED)
    fewer = min(len(old), len(new))
    return bool(
        len(here) >= needed * fewer or (here["id"] == there["id"]).sum() >= _LEAST_SHARED * fewer
    )


def changed_columns(old: RowKeys, new: RowKeys) -> list[str]:
    """Those of which the new table lacks most of the cells, or which it lacks altogether."""
    shared = zip(new.layout, old.restricted(new.layout).hashes.T, new.hashes.T, strict=True)
    kept = [part for part, before, now in shared if np.isin(before, now).mean() > 0.5]
    return [name for part in old.layout if part not in kept for name in part]


class _Pairing:
    def __init__(self, old: pl.DataFrame, new: pl.DataFrame) -> None:
        self.old, self.new, self.found = old, new, np.full(len(old), NOWHERE)
        self.condition = pl.lit(True)  # that every further pair must meet

    def pair(self, *keys: str, if_so: pl.Expr | bool = True) -> None:
        """Of the rows that are left."""
        is_taken = np.zeros(len(self.new), bool)
        is_taken[self.found[self.found != NOWHERE]] = True
        left = self.old.filter(self.found == NOWHERE), self.new.filter(~is_taken)
        pairs = _unique_pairs(*left, keys).filter(self.condition, if_so)
        self.found[pairs["place"]] = pairs["place_right"]

    def add(self, **columns: pl.Expr) -> None:
        self.old, self.new = self.old.with_columns(**columns), self.new.with_columns(**columns)


def _pair_by_order(pairing: _Pairing, are_interchangeable: bool) -> None:
    """Equal rows differ only in where they stand, unless any is as good as another."""
    old, new = pairing.old, pairing.new
    if old["content"].equals(new["content"]) and _keep_labels(
        _unique_pairs(old, new, ["row"]), 0.5
    ):
        pairing.pair("row")
    if not (old["twin"].max() or new["twin"].max()) or np.all(pairing.found != NOWHERE):
        return
    pairing.add(run=pl.struct("content", "label").hash())
    runs = pairing.new["run"].to_numpy()
    by_chance = max(
        _collisions(pairing.new["run"]),
        float(np.mean(runs[1:] == runs[:-1]) if len(runs) > 1 else 1),
    )
    needed = np.log2(len(old) * len(new)) + _SPARE_BITS
    if (bits := -np.log2(by_chance)) * _LONGEST_RUN >= needed:
        for step in (1, -1):  # a row just before an edit is found by the rows above it
            pairing.add(near=pl.col("run"))
            for doubling in range(int(np.ceil(np.log2(needed / bits)))):
                pairing.add(
                    near=pl.struct("near", far=pl.col("near").shift(step << doubling)).hash()
                )
            pairing.pair("near")
    if are_interchangeable:
        pairing.add(twins=pl.len().over("run"), twin=pl.int_range(pl.len()).over("run"))
        pairing.pair("run", "twins", "twin")


def _frame(keys: RowKeys) -> pl.DataFrame:
    labels = keys.names["label"].drop_nulls().unique()
    return keys.names.with_row_index("place").with_columns(
        pl.col("label").replace(labels, list(map(loose_label, labels))).fill_null(""),
        content=keys.contents(),
    )


def _unique_pairs(old: pl.DataFrame, new: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    """The rows that agree in `keys` with one row of the other frame, and with none of their own."""
    old, new = (frame.filter(pl.len().over(keys) == 1 if keys else False) for frame in (old, new))
    return old.join(new, on=keys or "place", coalesce=False)


def _is_same(column: str) -> pl.Expr:
    return pl.col(column) == pl.col(f"{column}_right")


def _keep_labels(pairs: pl.DataFrame, allowed: float = _LABEL_CHANGES) -> bool:
    """`allowed` is the share of the changes that unrelated labels would show."""
    changed = len(pairs.filter(~_is_same("label")))
    return bool(len(pairs) and changed <= allowed * len(pairs) * (1 - _collisions(pairs["label"])))


def _collisions(values: pl.Series) -> float:
    """The chance that two rows have the same."""
    return float(np.sum((values.unique_counts().to_numpy() / len(values)) ** 2))
