"""Which rows must not vouch for each other, and folds that keep such rows together."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from labelsieve.compiled import Integers
from labelsieve.detect.members.linear import FOLDS
from labelsieve.errors import InputError
from labelsieve.features.folds import stratified_folds
from labelsieve.io import Typed, factorized, is_missing

FEWEST_GROUPS = 3

# More equal rows than this are a common case, not copies of one.
MOST_COPIES = 50
_COMMON_COINCIDENCE = 0.1  # equal rows that each row would have by chance


def first_copies(columns: Sequence[Typed]) -> Integers:
    """For each row, the first with the same cells. Rows that are equal by chance are no copies."""
    cells = [_comparable(column).alias(str(place)) for place, column in enumerate(columns)]
    frame = pl.DataFrame(cells)
    own = np.arange(len(frame), dtype=np.int32)
    _, firsts, which, sizes = np.unique(
        frame.hash_rows().to_numpy(), return_index=True, return_inverse=True, return_counts=True
    )
    if len(firsts) == len(own) or len(firsts) < FEWEST_GROUPS or are_coarse(frame):
        return own
    return np.where(sizes[which] > MOST_COPIES, own, firsts[which]).astype(np.int32)


def _comparable(column: Typed) -> pl.Series:
    if column.kind == "text":
        return column.cells.str.strip_chars().str.to_lowercase().fill_null("")
    return pl.Series(column.cells)


def are_coarse(frame: pl.DataFrame) -> bool:
    """Whether the columns have so few values that unrelated rows are often equal."""
    twins = float(len(frame))
    for cells in frame:
        counts = cells.hash().unique_counts().to_numpy() / len(frame)
        is_prose = cells.dtype == pl.String and cells.str.count_matches(" ").sum() > 2 * len(frame)
        twins *= 0 if is_prose or cells.dtype.is_nested() else counts @ counts
        if twins < _COMMON_COINCIDENCE:
            return False
    return True


def group_codes(groups: Any, rows: int) -> Integers:
    """A row with no group is a group of its own."""
    if np.shape(groups) != (rows,):
        raise InputError(
            f"`groups` has shape {np.shape(groups)}. It needs one for each of {rows:,} rows."
        )
    which, names = factorized(groups if isinstance(groups, pl.Series) else np.asarray(groups))
    is_blank = np.array([is_missing(name) or name == "" for name in names])
    return np.where(is_blank[which], len(names) + np.arange(rows), which).astype(np.int32)


def joined(groups: Integers, originals: Integers) -> Integers:
    """Groups that share near-copies become one. If that would fill a fold, the copies move."""
    from scipy.sparse import csgraph  # slow to import

    count = groups.max() + 1
    links = sparse.coo_array((np.ones(len(groups)), (groups, groups[originals])), (count, count))
    wider = csgraph.connected_components(links, directed=False)[1].astype(np.int32)[groups]
    return wider if np.bincount(wider).max() <= len(groups) / FOLDS else groups[originals]


def folds_of(groups: Integers, labels: Integers, seed: int) -> Integers:
    if (count := np.count_nonzero(np.bincount(groups))) < FEWEST_GROUPS:
        raise InputError(
            f"The labelled rows make {count} independent groups. Each is judged by the "
            f"others, so it takes at least {FEWEST_GROUPS}: add rows, or choose a finer group."
        )
    # Not the generator's plain stream, which users' own planted noise may have drawn from.
    random = np.random.default_rng([seed, 2])
    return stratified_folds(labels, groups, FOLDS, lambda size: random.random(size).argsort())


def unassessable(labels: Integers, folds: Integers, classes: int) -> NDArray[np.bool_]:
    """The classes with under three rows, or all in one fold: nothing else can speak for them."""
    spread = np.zeros((classes, FOLDS), bool)
    spread[labels, folds] = True
    return (np.bincount(labels, minlength=classes) < 3) | (spread.sum(axis=1) < 2)
