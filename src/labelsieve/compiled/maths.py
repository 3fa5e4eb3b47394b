"""Small numerical routines for kernels. Arrays are padded with zeros to whole `Lanes`."""

import numpy as np
from numpy.typing import NDArray

from labelsieve.compiled._arrays import Counters, Floats, f32, i64, u64
from labelsieve.compiled._compiling import inlined, kernel
from labelsieve.compiled.lanes import (
    WIDTH,
    Lanes,
    bit_pattern,
    first_lane,
    floor,
    from_bit_pattern,
    highest,
    lane_numbers,
    load,
    spread,
    store,
    total,
    where,
)

_MANTISSA = float(2**23)


@inlined
def exp(x: Lanes) -> Lanes:
    """e to the `x`, for `x` below 80, to five digits; never below e to the -30."""
    power = max(x, -30.0) * 1.442695041
    whole = floor(power)
    part = power - whole
    curve = 1 + part * (0.69304401 + part * (0.24128269 + part * (0.0522409 + part * 0.01342655)))
    return from_bit_pattern((whole + 127) * _MANTISSA) * curve


@inlined
def rough_log(x: Lanes) -> Lanes:
    """The natural logarithm within 0.06: exact at powers of two and straight between them."""
    return (bit_pattern(x) * (1 / _MANTISSA) - 127) * 0.693147181


@inlined
def one_hot(index: int, start: int) -> Lanes:
    """The lanes from `start` of a vector that is 1 at `index`."""
    return where(lane_numbers() == index - start, 1, 0)


@inlined
def first(count: int, start: int, values: Lanes, otherwise: float) -> Lanes:
    """`values`, the lanes from `start` of a vector, with all past `count` replaced."""
    return where(lane_numbers() < count - start, values, otherwise)


@inlined
def fill(values: Floats, value: float) -> None:
    for i in range(0, len(values), WIDTH):
        store(values, i, value)


@inlined
def copy(values: Floats, out: Floats) -> None:
    for i in range(0, len(values), WIDTH):
        store(out, i, load(values, i))


@inlined
def scale(values: Floats, factor: float, out: Floats) -> None:
    for i in range(0, len(values), WIDTH):
        store(out, i, load(values, i) * factor)


@inlined
def approach(values: Floats, target: Floats, rate: float) -> None:
    """Move `values` the share `rate` of the way to `target`."""
    for i in range(0, len(values), WIDTH):
        old = load(values, i)
        store(values, i, old + (load(target, i) - old) * rate)


@inlined
def dot(a: Floats, b: Floats) -> float:
    products = spread(0)
    for i in range(0, len(a), WIDTH):
        products += load(a, i) * load(b, i)
    return total(products)


@inlined
def largest_at(values: Floats, count: int) -> int:
    best, at = f32(-np.inf), 0
    for i in range(0, count, WIDTH):
        lanes = first(count, i, load(values, i), -np.inf)
        top = highest(lanes)
        if top > best:
            best, at = top, i + first_lane(lanes == top)
    return at


@inlined
def softmax(scores: Floats, count: int, sharpness: float, out: Floats) -> None:
    top, mass = spread(-np.inf), spread(0)
    for i in range(0, count, WIDTH):
        top = max(top, first(count, i, load(scores, i), -np.inf))
    peak = highest(top)
    for i in range(0, count, WIDTH):
        lanes = first(count, i, exp(min(load(scores, i) - peak, 0) * sharpness), 0.0)
        store(out, i, lanes)
        mass += lanes
    scale(out, f32(1) / total(mass), out)


@inlined
def weigh_rows(matrix: Floats, weights: Floats, count: int, out: Floats) -> None:
    """Add the first `count` rows of `matrix` to `out`, each times its weight."""
    for i in range(0, len(out), WIDTH):
        # Four sums, so that each addition need not wait for the last.
        a, b, c, d = load(out, i), spread(0), spread(0), spread(0)
        for row in range(0, count, 4):
            a += load(matrix, (row, i)) * weights[u64(row)]
            b += load(matrix, (row + 1, i)) * weights[u64(row + 1)]
            c += load(matrix, (row + 2, i)) * weights[u64(row + 2)]
            d += load(matrix, (row + 3, i)) * weights[u64(row + 3)]
        store(out, i, (a + b) + (c + d))


@inlined
def add_outer(matrix: Floats, left: Floats, count: int, right: Floats, factor: float) -> None:
    """`matrix[:count] += factor * outer(left, right)`."""
    for i in range(0, matrix.shape[1], WIDTH):
        lanes = load(right, i) * factor
        for row in range(count):
            store(matrix, (row, i), load(matrix, (row, i)) + lanes * left[row])


@kernel
def invert(matrix: Floats, size: int, least_pivot: float) -> None:
    """Invert in place, without swapping rows: for matrices with a strong diagonal."""
    for pivot in range(size):
        inverse = f32(1 / max(matrix[pivot, pivot], least_pivot))
        matrix[pivot, pivot] = 1
        scale(matrix[pivot], inverse, matrix[pivot])
        for row in range(size):
            factor = matrix[row, pivot]
            if row != pivot and factor != 0:
                for i in range(0, size, WIDTH):
                    others = where(lane_numbers() == pivot - i, 0, load(matrix, (row, i)))
                    store(matrix, (row, i), others - load(matrix, (pivot, i)) * factor)


@inlined
def is_due(next_row: Counters, row: int, pause: int) -> bool:
    """Whether a chore falls due at `row`. If so, it is next due after `pause` more rows."""
    due = row >= next_row[0]
    if due:
        next_row[0] = row + 1 + pause
    return due


@inlined
def random_below(state: NDArray[np.uint64], bound: int) -> int:
    """A draw from a 64-bit linear congruential generator, whose high half is used."""
    state[0] = state[0] * u64(6364136223846793005) + u64(1442695040888963407)
    return i64(((state[0] >> u64(32)) * u64(bound)) >> u64(32))
