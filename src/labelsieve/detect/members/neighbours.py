"""Two ways to weigh a row's 64 nearest rows: a plain vote, and a local kernel regression.

The regression (kriging) gives less weight to neighbours that repeat each other, and so finds a
boundary as a support vector machine would, at a fixed cost for each row.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from labelsieve.compiled import (
    Entry,
    Floats,
    Integers,
    anywhere,
    f32,
    integers,
    padded,
    stretches,
    u64,
    zeros,
)
from labelsieve.compiled.lanes import WIDTH, lane_numbers, load, spread, store, total, where
from labelsieve.compiled.maths import dot, exp, scale
from labelsieve.detect.members.search import CELL, FAR, Index, distances_to

KRIGING, VOTE = 0, 1  # their places among the ways of weighing

_KERNEL_WIDTH = 2.0  # times the mean squared distance of the neighbours
_RIDGE = 0.5  # large, since a neighbour may be mislabelled; chosen on the benchmark tables
_VOTE_SHARPNESS = 3.0  # how fast a vote fades with distance; chosen on the benchmark tables
_ROWS_AT_ONCE = 1024  # enough for a thread, and few enough to share out evenly


@Entry
def _weigh(
    points: Floats,
    found: Integers,
    distances: Floats,
    cell: Floats,
    system: Floats,
    weights: Floats,
) -> None:
    for row in range(len(found)):
        apart, kriging, vote = distances[row], weights[row, KRIGING], weights[row, VOTE]
        count = 0
        while count < CELL and apart[count] < FAR:
            for axis in range(points.shape[1]):
                cell[u64(axis), u64(count)] = points[u64(found[row, count]), u64(axis)]
            count += 1
        if count == 0:
            continue
        sharpness = f32(-1 / (_KERNEL_WIDTH * apart[:count].mean() + 1e-12))
        vote_sharpness = f32(-_VOTE_SHARPNESS / (apart[: min(count, 8)].mean() + 1e-12))
        votes = spread(0)
        for i in range(0, CELL, WIDTH):
            lanes = load(apart, i)
            # The 1 lets the regression have a constant term.
            store(kriging, i, where(lanes < FAR, exp(lanes * sharpness) + 1, 0))
            store(vote, i, where(lanes < FAR, exp((lanes - apart[0]) * vote_sharpness), 0))
            votes += load(vote, i)
        scale(vote, f32(1) / total(votes), vote)

        # Gaussian elimination, a row at a time. The matrix is symmetric, so half of it is enough.
        for j in range(count):
            equation = system[j]
            distances_to(cell, points[found[row, j]], equation)
            for i in range(j // WIDTH * WIDTH, CELL, WIDTH):
                lanes = exp(load(equation, i) * sharpness) + 1
                lanes += where(lane_numbers() == j - i, _RIDGE, 0)
                a, b = spread(0), spread(0)
                for p in range(0, j - 1, 2):
                    a += load(system, (p, i)) * system[u64(CELL + p), u64(j)]
                    b += load(system, (p + 1, i)) * system[u64(CELL + p + 1), u64(j)]
                if j % 2:
                    a += load(system, (j - 1, i)) * system[u64(CELL + j - 1), u64(j)]
                store(equation, i, lanes - a - b)
            # Each finished row is also kept divided by its pivot, right of the pivot only.
            inverse, known = f32(1) / equation[j], kriging[j]
            for i in range(0, CELL, WIDTH):
                is_right = (lane_numbers() > j - i) & (lane_numbers() < count - i)
                factors = where(is_right, load(equation, i) * inverse, 0)
                store(system, (CELL + j, i), factors)
                store(kriging, i, load(kriging, i) - factors * known)
        for j in range(count - 1, -1, -1):
            kriging[j] = kriging[j] / system[j, j] - dot(system[CELL + j], kriging)


@Entry
def _average(
    found: Integers,
    weights: Floats,
    targets: Floats,
    rows: Integers,
    turns: Integers,
    means: Floats,
) -> None:
    for place in turns:
        row = rows[place]
        for k in range(0, targets.shape[1], WIDTH):
            kriged, voted = spread(0), spread(0)
            for i in range(CELL):
                target = load(targets, (found[row, i], k))
                kriged += target * weights[row, KRIGING, i]
                voted += target * weights[row, VOTE, i]
            store(means, (place, KRIGING, k), kriged)
            store(means, (place, VOTE, k), voted)


@dataclass(frozen=True)
class Neighbours:
    found: Integers
    weights: Floats  # row, way of weighing, neighbour
    order: Integers  # in which rows that share neighbours follow each other

    @classmethod
    def of(
        cls, index: Index, points: Floats, queries: Floats, groups: Integers | None = None
    ) -> "Neighbours":
        """With `groups`, the queries are the points, and each skips those of its own group."""
        found, weights = integers(len(queries), CELL), zeros(len(queries), 2, CELL)
        # Queries that lie together read the same cells, which then stay in the processor's cache.
        order = np.arange(len(queries)) if groups is None else index.members.ravel()[: len(points)]

        def weigh(part: slice) -> tuple[Integers, Floats]:
            rows = order[part]
            both = None if groups is None else (groups, groups[rows])
            some, distances = index.nearest(queries[rows], CELL, both)
            cell, system = zeros(points.shape[1], CELL), zeros(2 * CELL, CELL)
            their_weights = zeros(len(rows), 2, CELL)
            _weigh(points, some, distances, cell, system, their_weights)
            return some, their_weights

        parts = stretches(len(queries), _ROWS_AT_ONCE)
        results = anywhere(weigh, parts)
        while parts:  # letting go of each as it is copied
            rows = order[parts.pop()]
            found[rows], weights[rows] = results.pop()
        return cls(found, weights, order.astype(np.int32))

    def is_found(self, count: int) -> NDArray[np.bool_]:
        """Row, neighbour. A small table or a large group leaves fewer than 64."""
        return self.weights[:, VOTE, :count] > 0

    def means(self, targets: Floats, classes: int, rows: Integers | None = None) -> Floats:
        """Row, way of weighing, class. A neighbour whose targets are all 0 has no say."""
        turns = self.order if rows is None else np.arange(len(rows), dtype=np.int32)
        rows = np.arange(len(self.found), dtype=np.int32) if rows is None else rows
        means = zeros(len(rows), 2, targets.shape[1])
        _average(self.found, self.weights, targets, rows, turns, means)
        means = means[:, :, :classes]
        sums = np.einsum("ijk->ij", means)[:, :, None]
        means[:, VOTE] /= np.maximum(sums[:, VOTE], 1e-30)
        means[:, KRIGING] += (1 - sums[:, KRIGING]) * means[:, VOTE]
        return means


def as_targets(chances: Floats) -> Floats:
    """Row, class, padded as kernels take it."""
    targets = zeros(len(chances), padded(chances.shape[1]))
    targets[:, : chances.shape[1]] = chances
    return targets
