"""Nearest neighbours, exact among a few thousand points and nearly so among more.

Points lie in cells of 64. A query scans the cells whose centres are nearest to it, and finds those
by the same search among the centres, so its cost grows with the logarithm of the number of points.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from labelsieve.compiled import Entry, Floats, Integers, inlined, integers, u64, zeros
from labelsieve.compiled.lanes import (
    WIDTH,
    Lanes,
    first_lane,
    lane_numbers,
    load,
    spread,
    store,
    where,
)

CELL = 4 * WIDTH  # four vectors, whose distances stay in registers
FAR = 1e30  # the distance of a neighbour that was not found

_CELLS_SCANNED = 32  # so the search is exact up to 2,048 points


@inlined
def distances_to(cell: Floats, point: Floats, out: Floats) -> None:
    """Squared distances to the 64 points that are the columns of `cell`."""
    a, b, c, d = spread(0), spread(0), spread(0), spread(0)
    for axis in range(len(point)):
        at = point[u64(axis)]
        a += _squared(load(cell, (axis, 0)) - at)
        b += _squared(load(cell, (axis, WIDTH)) - at)
        c += _squared(load(cell, (axis, 2 * WIDTH)) - at)
        d += _squared(load(cell, (axis, 3 * WIDTH)) - at)
    store(out, 0, a)
    store(out, WIDTH, b)
    store(out, 2 * WIDTH, c)
    store(out, 3 * WIDTH, d)


@inlined
def _squared(values: Lanes) -> Lanes:
    return values * values


@inlined
def _insert(best: Floats, distance: float, point: float) -> None:
    """Put a point in the sorted lists of distances and points, which start at `WIDTH`."""
    for i in range(best.shape[1] - WIDTH, 0, -WIDTH):
        here, before = load(best, (0, i)), load(best, (0, i - 1))
        moved = where(before > distance, load(best, (1, i - 1)), point)
        store(best, (1, i), where(here > distance, moved, load(best, (1, i))))
        store(best, (0, i), min(max(before, distance), here))


@Entry
def _scan(
    cells: Floats,
    members: Integers,
    groups: Integers,
    queries: Floats,
    query_groups: Integers,
    chosen: Integers,
    measured: Floats,
    best: Floats,
    found: Integers,
    distances: Floats,
) -> None:
    last = best.shape[1] - 1
    for query in range(len(queries)):
        for i in range(WIDTH, last, WIDTH):
            store(best, (0, i), FAR)
            store(best, (1, i), 0)
        for cell in chosen[query]:
            distances_to(cells[cell], queries[query], measured)
            for i in range(0, CELL, WIDTH):
                lanes = load(measured, i)
                while True:
                    lane = first_lane(lanes < best[0, last])
                    if lane == WIDTH:
                        break
                    lanes = where(lane_numbers() == lane, np.inf, lanes)
                    member = members[cell, i + lane]
                    if not len(groups) or groups[member] != query_groups[query]:
                        _insert(best, measured[i + lane], member)
        for i in range(found.shape[1]):
            distances[query, i], found[query, i] = best[0, WIDTH + i], best[1, WIDTH + i]


@dataclass(frozen=True)
class Index:
    members: Integers  # cell, place
    cells: Floats  # cell, axis, place; the last cell is filled up with points at infinity
    centres: "Index | None"

    @classmethod
    def of(cls, points: Floats) -> "Index":
        order = _cell_order(points)
        members = np.resize(order, (-(-len(order) // CELL), CELL)).astype(np.int32)
        cells = zeros(len(members), points.shape[1], CELL)
        cells[...] = points[members].transpose(0, 2, 1)
        filled = len(order) - CELL * (len(members) - 1)
        centres = np.vstack([cells[:-1].mean(axis=2), cells[-1, :, :filled].mean(axis=1)])
        cells[-1, :, filled:] = np.inf
        return cls(members, cells, cls.of(centres) if len(cells) > 1 else None)

    def nearest(
        self, queries: Floats, count: int, groups: tuple[Integers, Integers] | None = None
    ) -> tuple[Integers, Floats]:
        """Points and squared distances, nearest first. `count` is a multiple of 16.

        With the `groups` of the points and of the queries, each query skips those of its own.
        """
        found, distances = integers(len(queries), count), zeros(len(queries), count)
        theirs, own = groups or (integers(0), integers(0))
        chosen = integers(len(queries), 1)
        if self.centres is not None:
            chosen = self.centres.nearest(queries, _CELLS_SCANNED)[0][:, : len(self.cells)].copy()
        _scan(
            *(self.cells, self.members, theirs, queries, own, chosen),
            *(zeros(CELL), zeros(2, WIDTH + count), found, distances),
        )
        return found, distances


def _cell_order(points: Floats) -> NDArray[np.intp]:
    """The points, to_float16 again and again across their longest direction."""
    order, pending = np.arange(len(points)), [(0, len(points))]
    while pending:
        start, stop = pending.pop()
        if stop - start > CELL:
            here = points[order[start:stop]]
            sample = here[:: 1 + len(here) // 256]
            sample = sample - sample.mean(axis=0)
            direction = sample[np.einsum("ij,ij->i", sample, sample).argmax()]
            for _ in range(2):
                direction = np.sign(sample @ direction) @ sample
            half = -(-len(here) // CELL) // 2 * CELL
            order[start:stop] = order[start:stop][np.argpartition(here @ direction, half)]
            pending += [(start, start + half), (start + half, stop)]
    return order
