"""C4.5's choice of a split, by gain ratio. Cells are ranks or category codes, and -1 if missing."""

import numpy as np
from numpy.typing import NDArray

from labelsieve.compiled import Integers, subroutine, u64

Weights = NDArray[np.float64]
Part = tuple[Integers, Weights]  # rows, each with its weight

TINY = 1e-6  # so that rounding in a sum of weights decides no comparison

_FEWEST_TO_COUNT = 16  # for fewer cells, a radix sort's tables cost more than they save
_MOST_PER_SIDE = 25.0  # rows that a numeric cut is ever asked to leave, as in C4.5
# Most weights are whole numbers of rows, and logarithms would take most of a fit's time.
_WHOLE_TERMS = np.arange(2**15) * np.log2(np.arange(2**15).clip(1))


@subroutine
def _xlogx(x: float) -> float:
    whole = np.uint16(np.int64(x)) & (len(_WHOLE_TERMS) - 1)
    if whole == x:
        return _WHOLE_TERMS[whole]
    return x * np.log2(x) if x > TINY else 0.0


@subroutine
def _sum_xlogx(values: Weights) -> float:
    total = 0.0
    for value in values:
        total += _xlogx(value)
    return total


@subroutine
def class_weights(labels: Integers, part: Part, classes: int) -> Weights:
    rows, weights = part
    counts = np.zeros(classes)
    for i in range(len(rows)):
        counts[labels[rows[i]]] += weights[i]
    return counts


@subroutine
def _in_order(cells: Integers, size: int, rows: Integers) -> NDArray[np.int64]:
    """The known cells, sorted, each in the high half of a number whose low half is its place."""
    keys, count = np.empty(len(rows), np.int64), 0
    for i in range(len(rows)):
        keys[count] = (np.int64(cells[rows[i]]) << 32) + i
        count += cells[rows[i]] >= 0
    keys = keys[:count]
    if count < _FEWEST_TO_COUNT:
        keys.sort()
        return keys
    # A radix sort, in as few passes as have about as many digits as there are cells.
    bits = int(np.log2(size)) + 1
    passes = -(-bits // (int(np.log2(count)) + 3))
    width = -(-bits // passes)
    spare, mask = np.empty(count, np.int64), (1 << width) - 1
    for shift in range(32, 32 + bits, width):
        starts = np.zeros(min(mask + 1, size) + 1, np.int32)
        for key in keys:
            starts[u64((key >> shift & mask) + 1)] += 1
        for place in range(len(starts) - 1):
            starts[u64(place + 1)] += starts[u64(place)]
        for key in keys:
            digit = u64(key >> shift & mask)
            spare[u64(starts[digit])] = key
            starts[digit] += 1
        keys, spare = spare, keys
    return keys


@subroutine
def _best_cut(
    cells: Integers,
    size: int,
    labels: Integers,
    part: Part,
    classes: int,
    least: float,
    total: float,
) -> tuple[float, float, int, int]:
    """The gain, the entropy of the branches' sizes, and the ranks on either side of the cut."""
    rows, weights = part
    keys = _in_order(cells, size, rows)
    left, right, terms = np.zeros(classes), np.zeros(classes), np.zeros(classes)
    for key in keys:
        right[labels[rows[key & 0xFFFFFFFF]]] += weights[key & 0xFFFFFFFF]
    known, purity = right.sum(), 0.0
    for label in range(classes):
        terms[label] = _xlogx(right[label])
        purity += terms[label]
    before, side = _xlogx(known) - purity, max(min(0.1 * known / classes, _MOST_PER_SIDE), least)
    moved, is_moved, count = np.empty(classes + 1, np.int32), np.zeros(classes, np.bool_), 0
    best, best_left, at, cuts, on_left = 0.0, 0.0, -1, 0, 0.0
    for i in range(len(keys) - 1):
        k, weight = u64(labels[u64(rows[keys[i] & 0xFFFFFFFF])]), weights[keys[i] & 0xFFFFFFFF]
        left[k], on_left = left[k] + weight, on_left + weight
        moved[u64(count)], count, is_moved[k] = k, count + (not is_moved[k]), True
        if keys[i] >> 32 == keys[i + 1] >> 32 or min(on_left, known - on_left) < side - TINY:
            continue
        # Only the classes that have moved since the last cut need new logarithms.
        for place in range(count):
            k = u64(moved[u64(place)])
            term = _xlogx(left[k]) + _xlogx(right[k] - left[k])
            purity, terms[k], is_moved[k] = purity + term - terms[k], term, False
        count, cuts = 0, cuts + 1
        gain = before - (_xlogx(on_left) + _xlogx(known - on_left) - purity)
        if gain > best + TINY * total:
            best, best_left, at = gain, on_left, i
    if at < 0 or best - np.log2(cuts) <= TINY * total:
        return -1.0, 0.0, 0, 0
    spread = _xlogx(total) - _xlogx(best_left) - _xlogx(known - best_left) - _xlogx(total - known)
    return (best - np.log2(cuts)) / total, spread / total, keys[at] >> 32, keys[at + 1] >> 32


@subroutine
def _by_category(
    cells: Integers,
    size: int,
    labels: Integers,
    part: Part,
    classes: int,
    least: float,
    total: float,
) -> tuple[float, float, int, int]:
    rows, weights = part
    counts, sizes, overall = np.zeros((size, classes)), np.zeros(size), np.zeros(classes)
    for i in range(len(rows)):
        cell = cells[rows[i]]
        if cell >= 0:
            counts[cell, labels[rows[i]]] += weights[i]
            sizes[cell] += weights[i]
            overall[labels[rows[i]]] += weights[i]
    large, known, after = 0, sizes.sum(), 0.0
    for cell in range(size):
        if sizes[cell] > 0:
            large += sizes[cell] >= least - TINY
            after += _xlogx(sizes[cell]) - _sum_xlogx(counts[cell])
    if large < 2:
        return -1.0, 0.0, 0, 0
    gain = max(0.0, _xlogx(known) - _sum_xlogx(overall) - after)
    return gain / total, (_xlogx(total) - _sum_xlogx(sizes) - _xlogx(total - known)) / total, 0, 0


@subroutine
def best_split(
    ranks: Integers,
    sizes: Integers,
    levels: Integers,
    labels: Integers,
    part: Part,
    classes: int,
    least: float,
) -> tuple[int, int, int]:
    """The attribute, or -1, and for a number the ranks on either side of the cut."""
    total, width = part[1].sum(), len(ranks)
    found = np.empty((width, 4))
    gains, counted = 0.0, 0
    # A category with nearly a value a row would lift the mean gain above all the others.
    many = 0.3 * ranks.shape[1] if levels.min() < 0.3 * ranks.shape[1] else np.inf
    for j in range(width):
        if levels[j]:
            gain, spread, low, high = _by_category(
                ranks[j], sizes[j], labels, part, classes, least, total
            )
        else:
            gain, spread, low, high = _best_cut(
                ranks[j], sizes[j], labels, part, classes, least, total
            )
        found[j, 0], found[j, 1], found[j, 2], found[j, 3] = gain, spread, low, high
        if gain >= 0 and levels[j] < many:
            gains, counted = gains + gain, counted + 1
    best, best_ratio = -1, 0.0
    for j in range(width if counted else 0):
        gain, spread = found[j, 0], found[j, 1]
        if gain >= gains / counted - 1e-3 and spread > 0 and gain / spread > best_ratio + TINY:
            best, best_ratio = j, gain / spread
    return best, int(found[best, 2]), int(found[best, 3])


@subroutine
def branches_of(cells: Integers, cut: int, count: int, part: Part) -> list[Part]:
    """By `cut`, or by category if that is -1. A row with no cell goes down all, in part."""
    rows, weights = part
    ways, lengths, shares = (
        np.empty(len(rows), np.int32),
        np.zeros(count, np.int32),
        np.zeros(count),
    )
    missing = 0
    for i in range(len(rows)):
        cell = cells[rows[i]]
        ways[i] = cell if cut < 0 or cell < 0 else np.int32(cell > cut)
        if cell < 0:
            missing += 1
        else:
            lengths[ways[i]] += 1
            shares[ways[i]] += weights[i]
    known, parts = shares.sum(), []
    for way in range(count):
        shares[way] = shares[way] / known if known > 0 else 1 / count
        length = lengths[way] + missing * (shares[way] > 0)
        parts.append((np.empty(length, np.int32), np.empty(length)))
        lengths[way] = 0
    for i in range(len(rows)):
        for way in range(max(ways[i], 0), count if ways[i] < 0 else ways[i] + 1):
            if ways[i] >= 0 or shares[way] > 0:
                its_rows, its_weights = parts[way]
                its_rows[lengths[way]] = rows[i]
                its_weights[lengths[way]] = weights[i] * (shares[way] if ways[i] < 0 else 1.0)
                lengths[way] += 1
    return parts
