"""The search for a tree's next split: three random cuts on each of 16 columns at a time."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelsieve.compiled import Floats, Integers, f32, full, i64, inlined, u64, zeros
from labelsieve.compiled.lanes import WIDTH, Lanes, first_lane, highest, load, spread, store, where
from labelsieve.compiled.maths import random_below
from labelsieve.online._kernels.inputs import MISSING
from labelsieve.online._kernels.memory import Memory

_ROWS_EXAMINED = 256  # a larger node is judged by a sample
_GROUPS_EXAMINED = 4  # of 16 columns; more find better splits, and make the trees alike
_JITTER = 0.65  # gains are cut by a random share up to this, so that trees differ
_LEAST_SIDE = 1.0  # in weighted rows
_DRAWS = 1024  # random fractions that are drawn once, since drawing each would be slow


class Draws(NamedTuple):
    state: NDArray[np.uint64]
    fractions: Floats  # uniform; 16 neighbours are drawn at once
    chosen: Floats


def new_draws(random: np.random.Generator) -> Draws:
    state = random.integers(2**63, size=1, dtype=np.uint64)
    return Draws(state, full(random.random(_DRAWS + WIDTH), _DRAWS + WIDTH), zeros(WIDTH))


@inlined
def weight_of(memory: Memory, row: int, least_weight: float) -> float:
    return least_weight + (f32(1) - least_weight) * memory.trust[u64(row)]


@inlined
def _fractions(draws: Draws) -> Lanes:
    return load(draws.fractions, random_below(draws.state, _DRAWS))


@inlined
def _random_cut(memory: Memory, group: int, rows: Integers, draws: Draws) -> tuple[Lanes, Lanes]:
    """The bounds of the left side: one category, or up to a point between two rows' numbers."""
    a = load(memory.cells, (group, rows[random_below(draws.state, len(rows))], 0))
    b = load(memory.cells, (group, rows[random_below(draws.state, len(rows))], 0))
    is_category = load(memory.is_category, group * WIDTH) > 0
    between = where(min(a, b) > MISSING, a + (b - a) * _fractions(draws), a)
    return where(is_category, a, -np.inf), where(is_category, a, between)


@inlined
def _count(count: Lanes, cut: tuple[Lanes, Lanes], cells: Lanes, weight: float) -> Lanes:
    return where((cells >= cut[0]) & (cells <= cut[1]), count + weight, count)


@inlined
def _add_class(sums: tuple[Lanes, ...], left: Lanes, both: float) -> tuple[Lanes, ...]:
    """Sums over classes: the weight on the left, and each side's squared weights."""
    return sums[0] + left, sums[1] + left * left, sums[2] + (both - left) * (both - left)


@inlined
def _purity(sums: tuple[Lanes, ...], weight: float) -> Lanes:
    left, right = sums[0], weight - sums[0]
    return where(min(left, right) >= _LEAST_SIDE * 0.9, sums[1] / left + sums[2] / right, 0)


@inlined
def _best_in_group(
    memory: Memory, group: int, rows: Integers, stride: int, least_weight: float, draws: Draws
) -> tuple[float, int, float]:
    cut_a = _random_cut(memory, group, rows, draws)
    cut_b = _random_cut(memory, group, rows, draws)
    cut_c = _random_cut(memory, group, rows, draws)
    zero = spread(0)
    sums_a = sums_b = sums_c = (zero, zero, zero)
    weight = squares = f32(0)
    i = random_below(draws.state, stride)
    while i < len(rows):
        # The rows are sorted by label, so a class's counts stay in registers until it ends.
        label, in_class = memory.labels[rows[i]], f32(0)
        a = b = c = zero
        while i < len(rows):
            row = u64(rows[u64(i)])
            if memory.labels[row] != label:
                break
            cells, w = load(memory.cells, (group, row, 0)), weight_of(memory, row, least_weight)
            a, b, c = (
                _count(a, cut_a, cells, w),
                _count(b, cut_b, cells, w),
                _count(c, cut_c, cells, w),
            )
            in_class += w
            i += stride
        weight, squares = weight + in_class, squares + in_class * in_class
        sums_a = _add_class(sums_a, a, in_class)
        sums_b = _add_class(sums_b, b, in_class)
        sums_c = _add_class(sums_c, c, in_class)
    a, b, c = _purity(sums_a, weight), _purity(sums_b, weight), _purity(sums_c, weight)
    store(draws.chosen, 0, where(c > max(a, b), cut_c[1], where(b > a, cut_b[1], cut_a[1])))
    gains = (max(max(a, b), c) - squares / weight) * (1 - _fractions(draws) * _JITTER)
    lane = first_lane(gains == highest(gains)) & (WIDTH - 1)
    return highest(gains), group * WIDTH + lane, draws.chosen[lane]


@inlined
def best_split(
    memory: Memory, rows: Integers, least_weight: float, use_trends: bool, draws: Draws
) -> tuple[float, int, float, int]:
    """The fall in Gini impurity among the rows examined, the column, the cut, and their stride."""
    stride, pairs = 1 + len(rows) // _ROWS_EXAMINED, len(memory.cells) // 2
    start, raw_groups = random_below(draws.state, pairs), min(pairs, _GROUPS_EXAMINED)
    best = (f32(0), i64(0), f32(0))
    for i in range(raw_groups + use_trends):
        group = 2 * ((start + i) % pairs) if i < raw_groups else 2 * start + 1
        found = _best_in_group(memory, group, rows, stride, least_weight, draws)
        if found[0] > best[0]:
            best = found
    return best[0], best[1], best[2], stride
