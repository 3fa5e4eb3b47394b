"""The kernels of one randomised tree: growing it, finding rows' leaves, and filling the leaves."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelsieve.compiled import Entry, Floats, Integers, f32, inlined, integers, kernel, u64, zeros
from labelsieve.compiled.lanes import WIDTH, first_lane, highest, load, spread, store, where
from labelsieve.compiled.maths import random_below

# A large node chooses its split on a sample, which keeps the cost of a level near one pass.
_SAMPLE = 256
_MOST_DEPTH = 60  # bounds the stack of pending nodes; balanced trees are far shallower
_TELLING_NODE = 48  # rows; the gains of smaller nodes are mostly chance, and do not rank columns


class Nodes(NamedTuple):
    """A row goes to `child` if `low <= row[feature] < high`, and else to the node after it."""

    child: Integers  # 0 in a leaf
    feature: Integers
    low: Floats
    high: Floats

    def between(self, start: int, stop: int) -> "Nodes":
        return Nodes._make(part[start:stop].copy() for part in self)


class Scratch(NamedTuple):
    pending: Integers  # node, start, stop, depth
    spare: Integers
    sample: Integers
    values: Floats
    counts: Floats
    totals: Floats
    present: Integers
    tried: Nodes


def empty_nodes(count: int) -> Nodes:
    return Nodes(integers(count), integers(count), zeros(count), zeros(count))


def scratch_for(rows: int, classes: int) -> Scratch:
    return Scratch(
        integers(_MOST_DEPTH + 2, 4),
        integers(rows + 1),
        integers(_SAMPLE),
        zeros(_SAMPLE, WIDTH),
        zeros(classes, WIDTH),
        zeros(classes),
        integers(classes),
        empty_nodes(WIDTH),
    )


@inlined
def _push(pending: Integers, top: int, node: int, start: int, stop: int, depth: int) -> int:
    pending[top, 0], pending[top, 1], pending[top, 2], pending[top, 3] = node, start, stop, depth
    return top + 1


@kernel
def _partition(rows: Integers, column: Floats, low: float, high: float, spare: Integers) -> int:
    """Move the rows that go left to the front, keeping their order, and count them."""
    left = right = 0
    for i in range(len(rows)):
        row = rows[u64(i)]
        value = column[u64(row)]
        goes_left = (low <= value) & (value < high)
        rows[u64(left)] = spare[u64(right)] = row
        left += goes_left
        right += 1 - goes_left
    for i in range(right):
        rows[u64(left + i)] = spare[u64(i)]
    return left


@inlined
def _propose(
    table: Floats,
    ordered: int,
    labels: Integers,
    size: int,
    lane: int,
    random: NDArray[np.uint64],
    scratch: Scratch,
) -> None:
    """A cut between two rows of different classes, on a feature in which they differ."""
    sample, tried, width = scratch.sample, scratch.tried, table.shape[1]
    one = other = u64(sample[u64(random_below(random, size))])
    for _ in range(4):
        other = u64(sample[u64(random_below(random, size))])
        if labels[one] != labels[other]:
            break
    feature = 0
    for attempt in range(width + 8 if one != other else 0):
        feature = random_below(random, width) if attempt < 8 else (feature + 1) % width
        if table[one, u64(feature)] != table[other, u64(feature)]:
            break
    a, b = table[one, u64(feature)], table[other, u64(feature)]
    tried.feature[lane] = feature
    if feature < ordered:
        tried.low[lane] = -np.inf
        tried.high[lane] = a + (b - a) * f32(0.02 + 0.96 / 1024 * random_below(random, 1024))
    else:
        tried.low[lane], tried.high[lane] = a, a + 1


@inlined
def _best_split(
    table: Floats,
    ordered: int,
    labels: Integers,
    rows: Integers,
    tries: int,
    random: NDArray[np.uint64],
    scratch: Scratch,
) -> tuple[int, float]:
    """The lane of the cut that lowers Gini impurity most, or -1, and by how much."""
    size, classes, tried = min(len(rows), _SAMPLE), 0, scratch.tried
    for i in range(size):
        row = rows[u64(i if size == len(rows) else random_below(random, len(rows)))]
        label = u64(labels[u64(row)])
        scratch.sample[u64(i)] = row
        if scratch.totals[label] == 0:
            scratch.present[u64(classes)] = label
            classes += 1
        scratch.totals[label] += 1
    tries = min(tries, size) if classes > 1 or size < len(rows) else 0
    for lane in range(tries):
        _propose(table, ordered, labels, size, lane, random, scratch)
    for lane in range(tries, WIDTH):
        tried.high[lane] = -np.inf
    if tries:
        for lane in range(tries):
            feature = u64(tried.feature[lane])
            for i in range(size):
                scratch.values[u64(i), u64(lane)] = table[u64(scratch.sample[u64(i)]), feature]
        low, high = load(tried.low, 0), load(tried.high, 0)
        for i in range(size):
            values, at = load(scratch.values, (i, 0)), (labels[u64(scratch.sample[u64(i)])], 0)
            goes_left = where((low <= values) & (values < high), 1, 0)
            store(scratch.counts, at, load(scratch.counts, at) + goes_left)
    left, left_squares, right_squares, squares = spread(0), spread(0), spread(0), f32(0)
    for i in range(classes):
        label = u64(scratch.present[i])
        count, total = load(scratch.counts, (label, 0)), scratch.totals[label]
        left += count
        left_squares += count * count
        right_squares += (total - count) * (total - count)
        squares += total * total
        store(scratch.counts, (label, 0), 0)
        scratch.totals[label] = 0
    purity = left_squares / left + right_squares / (size - left)
    purity = where((left > 0) & (left < size), purity, -1)
    best = highest(purity)
    return (first_lane(purity == best) if best > 0 else -1), best - squares / f32(size)


@Entry
def grow(
    table: Floats,
    columns: Floats,
    ordered: int,
    labels: Integers,
    rows: Integers,
    tries: int,
    smallest: int,
    random: NDArray[np.uint64],
    scratch: Scratch,
    nodes: Nodes,
    leaves: Integers,
    gains: Floats,
) -> None:
    """Grow on `rows`, and note their `leaves`. The features from `ordered` on are categories."""
    pending, count = scratch.pending, 1
    top = _push(pending, 0, 0, 0, len(rows), 0)
    while top:
        top -= 1
        node, start, stop, depth = pending[top]
        here, lane, gain = rows[start:stop], -1, f32(0)
        if len(here) >= smallest and depth < _MOST_DEPTH:
            lane, gain = _best_split(table, ordered, labels, here, tries, random, scratch)
        if lane < 0:
            for row in here:
                leaves[u64(row)] = node
            continue
        tried = scratch.tried
        feature, low, high = tried.feature[lane], tried.low[lane], tried.high[lane]
        nodes.child[node], nodes.feature[node] = count, feature
        nodes.low[node], nodes.high[node] = low, high
        if len(here) >= _TELLING_NODE:
            # Chance alone gains about this much, on the best of several cuts.
            gains[feature] += max(gain - 1.5, 0) * max(len(here) / _SAMPLE, 1)
        middle = start + _partition(here, columns[feature], low, high, scratch.spare)
        top = _push(pending, top, count + 1, middle, stop, depth + 1)
        top = _push(pending, top, count, start, middle, depth + 1)
        count += 2


@Entry
def find_leaves(
    columns: Floats, nodes: Nodes, rows: Integers, scratch: Scratch, leaves: Integers
) -> None:
    pending = scratch.pending
    top = _push(pending, 0, 0, 0, len(rows), 0)
    while top:
        top -= 1
        node, start, stop, depth = pending[top]
        here, child = rows[start:stop], nodes.child[node]
        if child == 0 or depth == _MOST_DEPTH:
            for row in here:
                leaves[u64(row)] = node
        elif len(here):
            column, low, high = columns[nodes.feature[node]], nodes.low[node], nodes.high[node]
            middle = start + _partition(here, column, low, high, scratch.spare)
            top = _push(pending, top, child + 1, middle, stop, depth + 1)
            top = _push(pending, top, child, start, middle, depth + 1)


@Entry
def fill_nodes(
    child: Integers,
    leaves: Integers,
    rows: Integers,
    targets: Floats,
    pulls: Floats,
    sizes: Floats,
    values: Floats,
) -> None:
    """Each node's mean target over `rows`, drawn to its parent's by `pulls` imagined rows.

    `values` has a node, a pull and a class as its axes.
    """
    width = targets.shape[1]
    for node in range(len(child)):
        sizes[node] = 0
        for k in range(0, width, WIDTH):
            store(values, (node, 0, k), 0)
    for row in rows:
        leaf = u64(leaves[u64(row)])
        sizes[leaf] += 1
        for k in range(0, width, WIDTH):
            store(values, (leaf, 0, k), load(values, (leaf, 0, k)) + load(targets, (row, k)))
    # Children come after their parents.
    for node in range(len(child) - 1, -1, -1):
        left = u64(child[node])
        if left:
            sizes[node] = sizes[left] + sizes[left + u64(1)]
            for k in range(0, width, WIDTH):
                both = load(values, (left, 0, k)) + load(values, (left + u64(1), 0, k))
                store(values, (node, 0, k), both)
    for k in range(0, width, WIDTH):
        mean = load(values, (0, 0, k)) / max(sizes[0], f32(1))
        for pull in range(len(pulls)):
            store(values, (0, pull, k), mean)
    for parent in range(len(child)):
        for node in range(child[parent], child[parent] + 2 if child[parent] else 0):
            for k in range(0, width, WIDTH):
                own = load(values, (node, 0, k))
                for pull in range(len(pulls)):
                    drawn = own + load(values, (parent, pull, k)) * pulls[pull]
                    store(
                        values, (node, pull, k), drawn * (f32(1) / (sizes[u64(node)] + pulls[pull]))
                    )


@Entry
def add_votes(values: Floats, leaves: Integers, rows: Integers, votes: Floats) -> None:
    """Add the values of each row's leaf to its `votes`."""
    for row in rows:
        leaf = leaves[u64(row)]
        for pull in range(values.shape[1]):
            for k in range(0, values.shape[2], WIDTH):
                vote = load(values, (leaf, pull, k))
                store(votes, (row, pull, k), load(votes, (row, pull, k)) + vote)
