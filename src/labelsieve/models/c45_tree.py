"""Growing, pruning and walking a C4.5 tree, as in release 8 and Weka's J48."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from labelsieve.compiled import Integers, Routine, subroutine
from labelsieve.features.attributes import UNKNOWN
from labelsieve.models.c45_splits import TINY, Part, Weights, best_split, branches_of, class_weights

# A node while it grows: its attribute (-1 in a leaf), cut, first child and number of children.
Node = tuple[int, int, int, int]

_LEAF = (-1, -1, 0, 0)
_PRUNING_SLACK = 0.1  # errors by which a smaller tree may be worse, as in C4.5


class Ranked(NamedTuple):
    """A table sorted once, for any number of trees on parts of it."""

    ranks: Integers  # [attribute, row]
    sizes: Integers
    levels: Integers
    values: Weights  # the distinct values of each number in turn
    starts: NDArray[np.int64]

    @classmethod
    def of(cls, cells: Weights, levels: Integers) -> Self:
        ranks, values = np.empty(cells.shape[::-1], np.int32), []
        for j, column in enumerate(cells.T):
            distinct, ranks[j] = ((), 0) if levels[j] else np.unique(column, return_inverse=True)
            ranks[j] = np.where(column == UNKNOWN, -1, column if levels[j] else ranks[j])
            values.append(distinct)
        lengths = np.array(list(map(len, values)))
        sizes = np.maximum(lengths, levels).astype(np.int32)
        return cls(ranks, sizes, levels, np.concatenate(values), np.cumsum(lengths) - lengths)


@dataclass(frozen=True)
class Tree:
    nodes: NDArray[np.int64]  # [node, as `Node`]; the cut is -1 for a category
    thresholds: Weights
    counts: Weights  # [node, class]
    shares: Weights  # an empty leaf has its parent's

    @classmethod
    def grown(
        cls,
        table: Ranked,
        labels: Integers,
        classes: int,
        rows: NDArray[np.integer],
        weights: Weights | None = None,
        least: float = 2,
        confidence: float | None = 0.25,
    ) -> Self:
        """`confidence` None leaves it unpruned."""
        part = (
            np.array(rows, np.int32),
            np.ones(len(rows)) if weights is None else np.array(weights, float),
        )
        pruning = (confidence or 0.0, NormalDist().inv_cdf(1 - (confidence or 0.5)))
        labels = np.array(labels, np.int32)
        nodes, counts, parents = _grow(table, labels, part, classes, float(least), pruning)
        is_numeric = nodes[:, 1] >= 0
        thresholds = np.zeros(len(nodes))
        thresholds[is_numeric] = table.values[(table.starts[nodes[:, 0]] + nodes[:, 1])[is_numeric]]
        shares = np.where(counts.sum(axis=1, keepdims=True) > 0, counts, counts[parents]) + 1e-300
        return cls(nodes, thresholds, counts, shares / shares.sum(axis=1, keepdims=True))

    @property
    def leaves(self) -> int:
        """Not counting the branches for other categories that no row has taken."""
        attribute, cut, first, _ = self.nodes.T
        unused = ~self.counts[first[(attribute >= 0) & (cut < 0)]].any(axis=1)
        return int(np.sum(attribute < 0) - unused.sum())

    def walk(self, cells: Weights) -> tuple[Weights, Integers]:
        """Each row's class probabilities, and the leaf that the most of it reaches."""
        cells = np.require(cells, float, ["C", "W"])
        arrays = (
            np.require(a, requirements="W") for a in (self.nodes, self.thresholds, self.shares)
        )
        return _walk(*arrays, self.counts.sum(axis=1), cells)

    def predict(self, cells: Weights) -> NDArray[np.intp]:
        return self.walk(cells)[0].argmax(axis=1)


@subroutine
def _pessimistic(counts: Weights, pruning: tuple[float, float]) -> float:
    """The upper confidence limit of a leaf's errors."""
    (confidence, z), total = pruning, counts.sum()
    if total < TINY:
        return 0.0
    errors = total - counts.max()
    whole = max(errors, 1.0)
    upper = max(total, whole)
    if whole + 0.5 < total:
        f = (whole + 0.5) / total
        root = np.sqrt((f - f * f) / total + z * z / (4 * total * total))
        upper = total * (f + z * z / (2 * total) + z * root) / (1 + z * z / total)
    if errors >= 1:
        return upper
    with_none = total * (1 - confidence ** (1 / total))
    return errors + with_none + errors * (upper - 1 - with_none)


@subroutine
def _errors_through(
    nodes: list[Node],
    top: int,
    ranks: Integers,
    labels: Integers,
    part: Part,
    classes: int,
    pruning: Any,
) -> float:
    """If these rows were sent down from `top`."""
    errors, pending = 0.0, [(top, part)]
    while pending:
        node, part = pending.pop()
        attribute, cut, first, count = nodes[node]
        if attribute < 0:
            errors += _pessimistic(class_weights(labels, part, classes), pruning)
        elif len(part[0]):
            for way, branch in enumerate(branches_of(ranks[attribute], cut, count, part)):
                pending.append((first + way, branch))
    return errors


@subroutine
def _prune(
    nodes: list[Node],
    counts: list[Weights],
    ranks: Integers,
    labels: Integers,
    part: Part,
    pruning: Any,
) -> None:
    """Bottom up, put a leaf or its largest branch in the place of a subtree that is no better."""
    errors, classes, pending = np.zeros(len(nodes)), len(counts[0]), [(0, part, False)]
    while pending:
        node, part, has_pruned_branches = pending.pop()
        attribute, cut, first, count = nodes[node]
        if not has_pruned_branches:
            counts[node] = class_weights(labels, part, classes)
            errors[node] = _pessimistic(counts[node], pruning)
            if attribute >= 0:
                pending.append((node, part, True))
                for way, branch in enumerate(branches_of(ranks[attribute], cut, count, part)):
                    pending.append((first + way, branch, False))
            continue
        largest, as_tree = first, errors[first : first + count].sum()
        for child in range(first, first + count):
            if counts[child].sum() >= counts[largest].sum() - TINY:
                largest = child
        as_branch = _errors_through(nodes, largest, ranks, labels, part, classes, pruning)
        if errors[node] <= min(as_tree, as_branch) + _PRUNING_SLACK + TINY:
            nodes[node] = _LEAF
        elif as_branch <= as_tree + _PRUNING_SLACK + TINY:
            nodes[node] = nodes[largest]
            pending.append((node, part, False))
        else:
            errors[node] = as_tree


@subroutine
def _collapse(nodes: list[Node], counts: list[Weights]) -> None:
    """Make a leaf of each subtree that gets no more training rows right than a leaf would."""
    errors = np.zeros(len(nodes))
    for node in range(len(nodes) - 1, -1, -1):
        attribute, _, first, count = nodes[node]
        as_leaf = counts[node].sum() - counts[node].max()
        errors[node] = as_leaf if attribute < 0 else errors[first : first + count].sum()
        if errors[node] >= as_leaf - 1e-3:
            nodes[node] = _LEAF


@Routine
def _grow(
    table: Ranked, labels: Integers, whole: Part, classes: int, least: float, pruning: Any
) -> tuple[NDArray[np.int64], Weights, NDArray[np.int64]]:
    """The nodes that are left, their class weights and their parents."""
    nodes, counts, pending = [_LEAF], [class_weights(labels, whole, classes)], [(0, whole)]
    while pending:
        node, part = pending.pop()
        total = counts[node].sum()
        if total < 2 * least - TINY or counts[node].max() > total - TINY:
            continue
        j, cut, above = best_split(
            table.ranks, table.sizes, table.levels, labels, part, classes, least
        )
        if j < 0:
            continue
        if table.levels[j]:
            cut = -1
        else:  # the threshold is the largest value in the table up to the middle of the gap
            values = table.values[table.starts[j] :]
            middle = (values[cut] + values[above]) / 2
            while cut + 1 < above and values[cut + 1] <= middle:
                cut += 1
        count = table.levels[j] if table.levels[j] else 2
        nodes[node] = (j, cut, len(nodes), count)
        for branch in branches_of(table.ranks[j], cut, count, part):
            pending.append((len(nodes), branch))
            nodes.append(_LEAF)
            counts.append(class_weights(labels, branch, classes))
    _collapse(nodes, counts)
    if pruning[0]:
        _prune(nodes, counts, table.ranks, labels, whole, pruning)

    kept, kept_counts = np.empty((len(nodes), 4), np.int64), np.empty((len(nodes), classes))
    order, parents, done, used = (
        np.zeros(len(nodes), np.int64),
        np.zeros(len(nodes), np.int64),
        0,
        1,
    )
    while done < used:
        j, cut, first, count = nodes[order[done]]
        kept[done, 0], kept[done, 1], kept[done, 2], kept[done, 3] = j, cut, used, count
        for k in range(classes):
            kept_counts[done, k] = counts[order[done]][k]
        for child in range(first, first + count):
            order[used], parents[used], used = child, done, used + 1
        done += 1
    return kept[:used].copy(), kept_counts[:used].copy(), parents[:used]


@Routine
def _walk(
    nodes: NDArray[np.int64], thresholds: Weights, shares: Weights, sizes: Weights, cells: Weights
) -> tuple[Weights, Integers]:
    proba, leaves = np.zeros((len(cells), shares.shape[1])), np.zeros(len(cells), np.int32)
    pending, weights = np.empty(len(nodes), np.int64), np.empty(len(nodes))
    for row in range(len(cells)):
        pending[0], weights[0], left, heaviest = 0, 1.0, 1, 0.0
        while left:
            left -= 1
            node, weight = pending[left], weights[left]
            while nodes[node, 0] >= 0 and cells[row, nodes[node, 0]] != UNKNOWN:
                cell = cells[row, nodes[node, 0]]
                way = int(cell > thresholds[node]) if nodes[node, 1] >= 0 else int(cell)
                node = nodes[node, 2] + min(max(way, 0), nodes[node, 3] - 1)
            for child in range(nodes[node, 2], nodes[node, 2] + nodes[node, 3]):
                if sizes[child] > 0:
                    pending[left], weights[left] = child, weight * sizes[child] / sizes[node]
                    left += 1
            if nodes[node, 0] < 0:
                for k in range(shares.shape[1]):
                    proba[row, k] += weight * shares[node, k]
                if weight > heaviest:
                    heaviest, leaves[row] = weight, node
    return proba, leaves
