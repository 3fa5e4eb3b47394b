"""Nearest neighbours among the last rows, by a distance weighted with the trees' splits.

One scan keeps the nearest row in each of 32 interleaved sets. That finds nearly all of the closest
rows with no sorting. They then vote three times by their labels, and once by their posteriors.
"""

from typing import NamedTuple

from labelsieve.compiled import (
    Counters,
    Floats,
    Integers,
    counters,
    f32,
    i64,
    inlined,
    integers,
    kernel,
    u64,
    zeros,
)
from labelsieve.compiled.lanes import (
    WIDTH,
    Lanes,
    lane_numbers,
    load,
    lowest,
    spread,
    sqrt,
    store,
    total,
    where,
)
from labelsieve.compiled.maths import copy, exp, largest_at, one_hot, rough_log, scale
from labelsieve.online._kernels.inputs import Inputs, standardised
from labelsieve.online._kernels.memory import ROWS, Memory

_SCANNED = 2048  # a power of two; more find nearer rows, and every row pays for them
_BLOCK, _FOUND = 4 * WIDTH, 2 * WIDTH  # rows scanned together, and neighbours kept: whole vectors
_MOST_COLUMNS, _MOST_CELLS = 128, 49152  # so a long stream is compared on its best 24 columns
_NUMBER_CAP, _CATEGORY_GAP = 2.6, 2.0  # in standard deviations, so that no one column decides
_FAR = 1e18  # beyond any distance, while its square still fits a float32
# For each vote: how fast weight falls with distance, and as what power of age.
_WEIGHTINGS = ((8.0, 0.0), (1.3, 0.0), (1.25, 0.8), (2.6, 1.0))


class Metric(NamedTuple):
    columns: Integers  # of the memory
    weights: Floats
    caps: Floats
    used: Counters
    merits: Floats  # [column]


class Neighbours(NamedTuple):
    metric: Metric
    points: Floats  # [block, chosen column, row in the block]; a ring
    posteriors: Floats
    position: Floats  # the current row, in every column
    point: Floats  # and in the chosen ones, weighted
    found: Floats  # places in the ring
    weights: Floats  # [vote, found row]


def new_neighbours(features: int, classes: int) -> Neighbours:
    return Neighbours(
        Metric(
            integers(_MOST_COLUMNS),
            zeros(_MOST_COLUMNS),
            zeros(_MOST_COLUMNS),
            counters(),
            zeros(2 * features),
        ),
        zeros(_SCANNED // _BLOCK, min(2 * features, _MOST_COLUMNS), _BLOCK),
        zeros(_SCANNED, classes),
        zeros(2 * features),
        zeros(_MOST_COLUMNS),
        zeros(_FOUND),
        zeros(len(_WEIGHTINGS), _FOUND),
    )


@inlined
def _feature_of(column: int) -> int:
    return column // (2 * WIDTH) * WIDTH + column % WIDTH


@inlined
def _is_trend(column: int) -> bool:
    return column & WIDTH != 0


@kernel
def refit_metric(
    near: Neighbours,
    memory: Memory,
    inputs: Inputs,
    importance: Floats,
    trend_gate: Floats,
    width: int,
) -> None:
    """Choose and weigh the columns again, and place the remembered rows by the current scale."""
    metric, rows, mean = near.metric, inputs.rows[0], 1e-9
    for gain in importance:
        mean += gain / max(1, width)
    for column in range(len(importance)):
        feature, merit = _feature_of(column), importance[column] / mean
        if _is_trend(column):
            merit = 0.55 * merit if merit > 2.5 and trend_gate[feature] > 0.5 else 0.0
        elif inputs.inverse_spread[feature] > 0 or inputs.is_category[feature]:
            merit += 0.12 + 110 / rows  # young trees know little, so all columns count alike
        else:
            merit = 0.0
        metric.merits[column] = merit
    held, count = min(rows, _SCANNED), 0
    while count < min(near.points.shape[1], _MOST_CELLS // held):
        column = largest_at(metric.merits, len(importance))
        if metric.merits[column] == 0:
            break
        weight, metric.merits[column] = metric.merits[column] ** 0.85, 0
        metric.columns[count], metric.weights[count] = column, weight
        metric.caps[count] = weight * (_CATEGORY_GAP if memory.is_category[column] else _NUMBER_CAP)
        for row in range(rows - held, rows):
            place = row & (_SCANNED - 1)
            cell = memory.cells[column // WIDTH, row & (ROWS - 1), column % WIDTH]
            near.points[place // _BLOCK, count, place % _BLOCK] = cell
        feature = _feature_of(column)
        centre, inverse = (
            spread(inputs.settled.mean[feature]),
            spread(inputs.inverse_spread[feature]),
        )
        for place in range(0, held, WIDTH):
            at = (place // _BLOCK, count, place % _BLOCK)
            cells = load(near.points, at)
            if not (_is_trend(column) or memory.is_category[column]):
                cells = standardised(cells, centre, inverse)
            store(near.points, at, cells * weight)
        count += 1
    metric.used[0] = count


@inlined
def _squared_gap(cells: Lanes, value: float, cap: float) -> Lanes:
    gap = min(abs(cells - value), cap)
    return gap * gap


@inlined
def _nearer(
    best: tuple[Lanes, Lanes], distances: Lanes, start: int, held: int
) -> tuple[Lanes, Lanes]:
    places = lane_numbers() + start
    wins = (distances <= best[0]) & (places < held)
    return where(wins, distances, best[0]), where(wins, places, best[1])


@inlined
def _scan(near: Neighbours, held: int) -> tuple[Lanes, Lanes]:
    """Fills in `found`, and returns those rows' distances."""
    points, caps = near.points, near.metric.caps
    even = odd = (spread(_FAR * _FAR), spread(0))
    for start in range(0, held, _BLOCK):
        block = start // _BLOCK
        a = b = c = d = spread(0)
        for j in range(near.metric.used[0]):
            a += _squared_gap(load(points, (block, j, 0)), near.point[j], caps[j])
            b += _squared_gap(load(points, (block, j, WIDTH)), near.point[j], caps[j])
            c += _squared_gap(load(points, (block, j, 2 * WIDTH)), near.point[j], caps[j])
            d += _squared_gap(load(points, (block, j, 3 * WIDTH)), near.point[j], caps[j])
        even = _nearer(_nearer(even, a, start, held), c, start + 2 * WIDTH, held)
        odd = _nearer(_nearer(odd, b, start + WIDTH, held), d, start + 3 * WIDTH, held)
    store(near.found, 0, even[1])
    store(near.found, WIDTH, odd[1])
    return sqrt(even[0]), sqrt(odd[0])


@inlined
def vote_neighbours(near: Neighbours, memory: Memory, inputs: Inputs, votes: Floats) -> None:
    metric, rows = near.metric, inputs.rows[0]
    for i in range(0, len(inputs.z), WIDTH):
        is_category = load(inputs.is_category, i) > 0
        store(near.position, 2 * i, where(is_category, load(inputs.raw, i), load(inputs.z, i)))
        store(near.position, 2 * i + WIDTH, load(memory.current, 2 * i + WIDTH))
    for j in range(metric.used[0]):
        near.point[j] = near.position[u64(metric.columns[j])] * metric.weights[j]
    halves = _scan(near, min(rows, _SCANNED))

    nearest, excess = lowest(min(halves[0], halves[1])), spread(0)
    for distances in halves:
        excess += where(distances < _FAR / 2, distances - nearest, 0)
    unit = total(excess) / f32(max(1, min(rows, _FOUND))) + f32(1e-6)
    newest = (rows - 1) & (_SCANNED - 1)
    for half, distances in enumerate(halves):
        ages = newest - load(near.found, half * WIDTH)
        log_age = rough_log(where(ages < 0, ages + _SCANNED, ages) + 6)
        farness = (distances - nearest) * (f32(1) / unit)
        for vote, (by_distance, by_age) in enumerate(_WEIGHTINGS):
            weights = exp(0 - farness * by_distance - log_age * by_age)
            store(near.weights, (vote, half * WIDTH), where(distances < _FAR / 2, weights, 0))
    for vote in range(len(_WEIGHTINGS)):
        mass = total(load(near.weights, (vote, 0)) + load(near.weights, (vote, WIDTH)))
        scale(near.weights[vote], f32(1) / (mass + f32(1e-20)), near.weights[vote])

    for i in range(0, votes.shape[1], WIDTH):
        a = b = c = d = spread(0)
        for j in range(_FOUND):
            place, w = i64(near.found[j]), near.weights[:, j]
            row = (rows - 1 - ((newest - place) & (_SCANNED - 1))) & (ROWS - 1)
            label, posterior = one_hot(memory.labels[row], i), load(near.posteriors, (place, i))
            a, b, c = a + label * w[0], b + label * w[1], c + label * w[2]
            d += posterior * w[3]
        for vote, shares in enumerate((a, b, c, d)):
            store(votes, (vote, i), shares)


@inlined
def learn_neighbours(near: Neighbours, row: int, posterior: Floats) -> None:
    place = row & (_SCANNED - 1)
    for j in range(near.metric.used[0]):
        near.points[place // _BLOCK, j, place % _BLOCK] = near.point[j]
    copy(posterior, near.posteriors[place])


@inlined
def revise_neighbour(near: Neighbours, row: int, rows: int, posterior: Floats) -> None:
    if 0 < rows - row <= _SCANNED:
        copy(posterior, near.posteriors[row & (_SCANNED - 1)])
