"""Microaggregation: near rows of one class in small groups, whose means stand in for them."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from labelsieve.compiled import Floats
from labelsieve.compiled.lanes import WIDTH
from labelsieve.detect.members.search import Index
from labelsieve.features.disclosure import FEWEST_ROWS

NO_GROUP = -1

_BLOCK = 512  # near points that are searched together: a quarter of what `Index` would scan

Groups = NDArray[np.intp]


def micro_groups(
    points: Floats, classes: NDArray[np.integer], copies: NDArray[np.integer]
) -> Groups:
    """Each point's group, of `FEWEST_ROWS` or more. A point stands for so many `copies` of a row.

    The points of a class that is too small have `NO_GROUP`.
    """
    groups, count = np.full(len(points), NO_GROUP), 0
    order = np.argsort(classes, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(classes[order])) + 1):
        if copies[rows].sum() < FEWEST_ROWS:
            continue
        rows = rows[Index.of(points[rows]).members.ravel()[: len(rows)]]
        for block in np.array_split(rows, -(-len(rows) // _BLOCK)):
            groups[block] = count + _within_block(points[block], copies[block])
            count = groups[block].max() + 1
    return groups


def group_means(values: NDArray[np.floating], groups: Groups) -> NDArray[np.floating]:
    rows = np.flatnonzero(groups != NO_GROUP)
    shares = (1 / np.bincount(groups[rows])[groups[rows]]).astype(values.dtype)
    shape = (groups.max() + 1, len(values))
    return sparse.csr_array((shares, (groups[rows], rows)), shape=shape) @ values


def _within_block(points: Floats, copies: NDArray[np.integer]) -> Groups:
    """The point with the closest neighbours takes them first. Those left over try again."""
    leaders = np.where(copies >= FEWEST_ROWS, np.arange(len(points)), NO_GROUP)
    while len(free := np.flatnonzero(leaders == NO_GROUP)) >= FEWEST_ROWS:
        found, apart = Index.of(points[free]).nearest(points[free], WIDTH)
        turns, own = np.argsort(apart[:, FEWEST_ROWS - 1], kind="stable"), [NO_GROUP] * len(free)
        for point, near in zip(turns.tolist(), found[turns, : len(free)].tolist(), strict=True):
            if own[point] == NO_GROUP:
                others = [one for one in near if own[one] == NO_GROUP and one != point]
                if len(others) >= FEWEST_ROWS - 1:
                    for one in (point, *others[: FEWEST_ROWS - 1]):
                        own[one] = point
        leaders[free] = np.where(np.equal(own, NO_GROUP), NO_GROUP, free[own])
    placed = np.flatnonzero(leaders != NO_GROUP)
    for point in free:
        apart = np.square(points[placed] - points[point]).sum(axis=1)
        leaders[point] = leaders[placed[apart.argmin()]] if len(placed) else 0
    return np.unique(leaders, return_inverse=True)[1]
