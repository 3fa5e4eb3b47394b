"""Trees in flat arrays, each grown at once from remembered rows."""

from typing import NamedTuple

import numpy as np

from labelsieve.compiled import (
    Floats,
    Integers,
    f32,
    full,
    i64,
    inlined,
    integers,
    kernel,
    u64,
    zeros,
)
from labelsieve.compiled.lanes import WIDTH, load, store
from labelsieve.compiled.maths import fill, random_below
from labelsieve.online._kernels.memory import ROWS, Memory
from labelsieve.online._kernels.splitting import Draws, best_split, new_draws, weight_of

NODES = 1024  # in each tree; more fit finer classes, and take memory

# A tree grows from a sample: a larger one is more exact, slower, and more like the others.
_MOST_ROWS, _SAMPLED_SHARE = 4096, 0.93
_PARENT_ROWS = 0.6  # how far a node's class shares lean on its parent's
_FEWEST_TO_SPLIT = 5  # rows. With the least gain, it keeps a tree from fitting wrong labels
_LEAST_GAIN, _GAIN_BY_CHANCE = 0.08, 0.6  # the second is times the node's impurity
_UNREMARKABLE_GAIN = 1.4  # adds nothing to a column's importance


class Nodes(NamedTuple):
    """A row goes to `left` if its cell is within `low` and `high`, and else to the next node.

    A leaf is its own left child and has no bounds, so all trees can be walked in step.
    """

    column: Integers
    low: Floats
    high: Floats
    left: Integers
    shares: Floats  # [node, class]
    size: Floats


class Workspace(NamedTuple):
    rows: Integers  # the sample, sorted by node and then by label
    spare: Integers
    spans: Integers  # each node's first row, end and parent
    class_starts: Integers
    importance: Floats  # [column]
    draws: Draws


def new_nodes(trees: int, classes: int) -> Nodes:
    count = trees * NODES
    bounds = full(-np.inf, count), full(np.inf, count)
    left = np.arange(count, dtype=np.int32)
    return Nodes(integers(count), *bounds, left, zeros(count, classes), zeros(count))


def new_workspace(features: int, classes: int, random: np.random.Generator) -> Workspace:
    return Workspace(
        integers(ROWS),
        integers(ROWS),
        integers(NODES, 3),
        integers(classes + 1),
        zeros(2 * features),
        new_draws(random),
    )


@kernel
def _sample(workspace: Workspace, memory: Memory, first_row: int, end_row: int) -> int:
    chance = int(1024 * _SAMPLED_SHARE * min(1.0, _MOST_ROWS / (end_row - first_row)))
    count, starts = 0, workspace.class_starts
    for row in range(first_row, end_row):
        workspace.spare[count] = row & (ROWS - 1)
        count += (random_below(workspace.draws.state, 1024) < chance) | (row == first_row)
    for k in range(len(starts)):
        starts[k] = 0
    for row in workspace.spare[:count]:
        starts[memory.labels[row] + 1] += 1
    for k in range(1, len(starts)):
        starts[k] += starts[k - 1]
    for row in workspace.spare[:count]:
        workspace.rows[starts[memory.labels[row]]] = row
        starts[memory.labels[row]] += 1
    return count


@inlined
def _make_leaf(
    nodes: Nodes, node: int, parent: int, memory: Memory, rows: Integers, least_weight: float
) -> tuple[float, float]:
    """Returns the weight of the leaf's rows, and its Gini impurity."""
    shares, i = nodes.shares[node], 0
    weight = squares = f32(0)
    fill(shares, 0)
    while i < len(rows):
        label, in_class = memory.labels[rows[i]], f32(0)
        while i < len(rows) and memory.labels[u64(rows[u64(i)])] == label:
            in_class += weight_of(memory, rows[u64(i)], least_weight)
            i += 1
        shares[label] = in_class
        weight, squares = weight + in_class, squares + in_class * in_class
    lean = f32(_PARENT_ROWS if parent != node else 0)
    for i in range(0, len(shares), WIDTH):
        store(
            shares, i, (load(shares, i) + load(nodes.shares, (parent, i)) * lean) / (weight + lean)
        )
    nodes.column[node], nodes.left[node], nodes.size[node] = 0, node, weight + lean
    nodes.low[node], nodes.high[node] = -np.inf, np.inf
    return weight, f32(1) - squares / (weight * weight)


@inlined
def _partition(nodes: Nodes, node: int, memory: Memory, rows: Integers, spare: Integers) -> int:
    """Put the rows that go left first, keeping their order, and count them."""
    column, low, high = nodes.column[node], nodes.low[node], nodes.high[node]
    cells, lane = memory.cells[column // WIDTH], u64(column % WIDTH)
    left = right = 0
    for i in range(len(rows)):
        row = rows[i]
        cell = cells[u64(row), lane]
        goes_left = (cell >= low) & (cell <= high)
        rows[u64(left)] = spare[u64(right)] = row  # no branch: it would be mispredicted
        left, right = left + goes_left, right + 1 - goes_left
    for i in range(right):
        rows[u64(left + i)] = spare[i]
    return left


@kernel
def grow(
    nodes: Nodes,
    tree: int,
    workspace: Workspace,
    memory: Memory,
    first_row: int,
    end_row: int,
    least_weight: float,
    use_trends: bool,
) -> None:
    """Replace a tree. A row weighs from `least_weight` to 1, by how far its label was trusted."""
    spans, root, sampled = (
        workspace.spans,
        tree * NODES,
        _sample(workspace, memory, first_row, end_row),
    )
    spans[0, 0], spans[0, 1], spans[0, 2] = 0, sampled, root
    done, used = 0, 1
    while done < used:
        start, stop, parent = spans[done, 0], spans[done, 1], i64(spans[done, 2])
        node, rows = root + done, workspace.rows[start:stop]
        done += 1
        weight, impurity = _make_leaf(nodes, node, parent, memory, rows, least_weight)
        if used + 2 > NODES or len(rows) < _FEWEST_TO_SPLIT or weight * impurity < 0.8:
            continue
        gain, column, cut, stride = best_split(
            memory, rows, least_weight, use_trends, workspace.draws
        )
        if gain < _LEAST_GAIN + _GAIN_BY_CHANCE * impurity:
            continue
        workspace.importance[column] += max(0, gain - _UNREMARKABLE_GAIN) * stride / sampled
        nodes.column[node], nodes.left[node], nodes.high[node] = column, root + used, cut
        if memory.is_category[column]:
            nodes.low[node] = cut
        middle = start + _partition(nodes, node, memory, rows, workspace.spare)
        spans[used, 0], spans[used, 1], spans[used, 2] = start, middle, node
        spans[used + 1, 0], spans[used + 1, 1], spans[used + 1, 2] = middle, stop, node
        used += 2
