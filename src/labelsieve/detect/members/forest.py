"""A forest whose trees each leave out some folds, and whose leaves can be filled again.

The trees are grown once, on the labels as given. They then serve as a smoother: any targets can be
averaged over their leaves, at a small part of the cost of growing them.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from labelsieve.compiled import Floats, Integers, anywhere, in_threads, integers, padded, zeros
from labelsieve.detect.members import trees
from labelsieve.detect.members.half_precision import add_rows, to_float16
from labelsieve.detect.members.trees import Nodes
from labelsieve.features.disclosure import FEWEST_ROWS, rounded_cuts

# Each tree is read twice: nearly as its leaves stand, and smoothed for labels that are noisy.
PULLS = np.array([0.5, 20], np.float32)
_TRIES = (3, 6, 12)  # random splits at a node, by turns: the trees run from varied to greedy
# Beyond so many rows the leaves grow, and not the trees, which then stay in the processor's cache.
_SMALLEST_SPLIT, _FINELY_SPLIT_ROWS = 3, 100_000
_MOST_KEPT, _FEWEST_KEPT, _KEPT_VALUES = 56, 12, 2**26  # trees, and the numbers in their leaves
_SLIM_VALUES = 2**17  # for an audit, of whose file the trees should be a small part


@dataclass(frozen=True)
class Forest:
    """Trees with filled leaves, laid end to end, for new rows."""

    starts: NDArray[np.int64]
    nodes: Nodes
    places: Integers  # of a leaf, in `values`
    values: NDArray[np.float16]  # leaf, pull, class

    @classmethod
    def of(
        cls,
        grown: Iterable[tuple[Nodes, Integers]],
        targets: Floats,
        classes: int,
        weights: Floats | None = None,
    ) -> "Forest":
        """From each tree's nodes and the leaf of each row."""
        targets = targets if weights is None else targets * weights[:, None]
        kept, leaf_values, everyone = [], [], np.arange(len(targets), dtype=np.int32)
        for nodes, leaves in grown:
            count = len(nodes.child)
            sizes, values = zeros(count), zeros(count, len(PULLS), targets.shape[1])
            trees.fill_nodes(nodes.child, leaves, everyone, targets, PULLS, sizes, values)
            values = values[nodes.child == 0, :, :classes]
            if weights is not None:
                values /= np.maximum(values.sum(axis=2, keepdims=True), 1e-30)
            leaf_values.append(to_float16(values))
            kept.append(nodes)
        nodes = Nodes(*map(np.concatenate, zip(*kept, strict=True)))
        starts = np.cumsum([0] + [len(tree.child) for tree in kept])
        places = np.maximum(np.cumsum(nodes.child == 0, dtype=np.int32) - 1, 0)
        return cls(starts, nodes, places, np.concatenate(leaf_values))

    def votes(self, table: Floats) -> Floats:
        """Row, pull, class."""
        columns, count = np.ascontiguousarray(table.T), len(table)
        scratch, leaves = trees.scratch_for(count, 1), integers(count)
        votes = np.zeros((count, *self.values.shape[1:]), np.float32)
        for start, stop in zip(self.starts, self.starts[1:], strict=False):
            nodes = self.nodes.between(start, stop)
            trees.find_leaves(columns, nodes, np.arange(count, dtype=np.int32), scratch, leaves)
            add_rows(self.values, self.places[start:stop].take(leaves), votes)
        return votes / np.float32(len(self.starts) - 1)

    def anonymised(
        self,
        table: Floats,
        ordered: Floats,
        fitted: NDArray[np.intp],
        targets: Floats,
        weights: Floats | None = None,
    ) -> "Forest":
        """With rounded cuts, and `FEWEST_ROWS` of `table` or more in each leaf.

        `ordered` has each column of numbers, sorted. The `targets` and `weights` are of the
        `fitted` rows.
        """
        nodes, columns = self.nodes.between(0, self.starts[-1]), np.ascontiguousarray(table.T)
        splits = np.flatnonzero(nodes.child)
        splits = splits[np.argsort(nodes.feature[splits], kind="stable")]
        bounds = nodes.feature[splits].searchsorted(np.arange(len(ordered) + 1))
        for cells, some in zip(ordered, np.split(splits, bounds[1:]), strict=False):
            nodes.high[some] = rounded_cuts(nodes.high[some], cells)

        def pruned(tree: int) -> tuple[Nodes, Integers]:
            whole = nodes.between(*self.starts[tree : tree + 2])
            left = _without_small_leaves(whole, _leaves(whole, columns))
            return left, _leaves(left, columns)[fitted]

        grown = in_threads(pruned, range(len(self.starts) - 1))
        return Forest.of(grown, targets, self.values.shape[2], weights)

    def check(self, width: int, classes: int) -> None:
        sizes, (child, feature, *_) = np.diff(self.starts), self.nodes
        if (
            [part.dtype for part in (*self.nodes, self.places)] != ["i4", "i4", "f4", "f4", "i4"]
            or self.starts.dtype.kind != "i"
            or self.starts[0] != 0
            or sizes.min() < 1
            or any(part.shape != (self.starts[-1],) for part in (*self.nodes, self.places))
            or np.any((child < 0) | (child >= np.maximum(np.repeat(sizes, sizes) - 1, 1)))
            or np.any((feature < 0) | (feature >= width))
            or self.values.dtype != np.float16
            or self.values.shape[1:] != (len(PULLS), classes)
            or not self.values.flags.c_contiguous
            or np.any((self.places < 0) | (self.places >= len(self.values)))
        ):
            raise ValueError("its trees do not fit its columns")


def _leaves(nodes: Nodes, columns: Floats) -> Integers:
    count = columns.shape[1]
    rows, leaves = np.arange(count, dtype=np.int32), integers(count)
    trees.find_leaves(columns, nodes, rows, trees.scratch_for(count, 1), leaves)
    return leaves


def _without_small_leaves(nodes: Nodes, leaves: Integers) -> Nodes:
    """A split that sets too few rows apart gives way to its larger branch."""
    child, count, rows = nodes.child, len(nodes.child), np.arange(len(leaves), dtype=np.int32)
    sizes, blank = zeros(count), zeros(len(leaves), 0)
    trees.fill_nodes(child, leaves, rows, blank, PULLS, sizes, zeros(count, len(PULLS), 0))
    left, right = sizes[child], sizes[np.minimum(child + 1, count - 1)]
    is_kept = (child > 0) & (np.minimum(left, right) >= FEWEST_ROWS)
    heirs = np.where(is_kept | (child == 0), np.arange(count), child + (right > left))
    while not np.array_equal(further := heirs[heirs], heirs):
        heirs = further
    old = heirs[np.r_[0, (child[is_kept, None] + np.arange(2)).ravel()]]
    firsts = np.where(is_kept, 2 * np.cumsum(is_kept) - 1, 0).astype(np.int32)
    return Nodes(firsts[old], nodes.feature[old], nodes.low[old], nodes.high[old])


@dataclass(frozen=True)
class _Tree:
    left_out: tuple[int, ...]
    nodes: Nodes
    leaves: Integers  # of every row
    gains: Floats


class GrownForest:
    def __init__(
        self, table: Floats, ordered: int, labels: Integers, folds: Integers, seed: int
    ) -> None:
        self._folds, self._classes = folds, int(labels.max()) + 1
        fold_count = int(folds.max()) + 1
        # Leaving out two or more lets any row be judged without the labels of any one other fold.
        choices = list(combinations(range(fold_count), max(2, 3 * fold_count // 8)))
        self._rows = {some: self._split(some) for some in choices}
        columns = np.ascontiguousarray(table.T)
        smallest = int(_SMALLEST_SPLIT * max(1, len(table) / _FINELY_SPLIT_ROWS) ** 1.3)

        def grown(number: int) -> _Tree:
            left_out = choices[number % len(choices)]
            inside, outside = (rows.copy() for rows in self._rows[left_out])
            random = np.random.SeedSequence([seed, number]).generate_state(1, np.uint64)
            scratch = trees.scratch_for(len(table), self._classes)
            nodes, leaves = trees.empty_nodes(2 * len(inside) + 1), integers(len(table))
            tries, gains = _TRIES[number % len(_TRIES)], zeros(table.shape[1])
            trees.grow(
                *(table, columns, ordered, labels, inside, tries, smallest, random),
                *(scratch, nodes, leaves, gains),
            )
            count = nodes.child.max() + 2 if nodes.child[0] else 1
            nodes = nodes.between(0, count)
            trees.find_leaves(columns, nodes, outside, scratch, leaves)
            return _Tree(left_out, nodes, leaves, gains)

        self._trees = anywhere(grown, range(_tree_count(len(table))))
        self.gains: Floats = np.mean([tree.gains for tree in self._trees], axis=0)

    def _split(self, left_out: tuple[int, ...]) -> tuple[Integers, Integers]:
        is_out = np.isin(np.arange(self._folds.max() + 1), left_out)[self._folds]
        return np.flatnonzero(~is_out).astype(np.int32), np.flatnonzero(is_out).astype(np.int32)

    def votes(self, targets: Floats, without: int, rows: Integers | None = None) -> Floats:
        """For `rows` or all rows, from trees that saw neither their fold nor the fold `without`."""
        votes = zeros(len(targets), len(PULLS), targets.shape[1])
        voters = np.zeros(self._folds.max() + 1, np.float32)
        sizes, values = self._scratch()
        for tree in self._trees:
            if without in tree.left_out:
                inside, outside = self._rows[tree.left_out]
                trees.fill_nodes(
                    tree.nodes.child, tree.leaves, inside, targets, PULLS, sizes, values
                )
                trees.add_votes(values, tree.leaves, outside if rows is None else rows, votes)
                voters[list(tree.left_out)] += 1
        chosen = slice(None) if rows is None else rows
        return votes[chosen, :, : self._classes] / voters[self._folds[chosen], None, None]

    def _scratch(self) -> tuple[Floats, Floats]:
        most = max(len(tree.nodes.child) for tree in self._trees)
        return zeros(most), zeros(most, len(PULLS), padded(self._classes))

    def filled(self, targets: Floats, is_slim: bool = False) -> Forest:
        a_tree = len(self._trees[0].nodes.child) * self._classes
        count = np.clip(
            (_SLIM_VALUES if is_slim else _KEPT_VALUES) // a_tree, _FEWEST_KEPT, _MOST_KEPT
        )
        kept = ((tree.nodes, tree.leaves) for tree in self._trees[:count])
        return Forest.of(kept, targets, self._classes)


def _tree_count(rows: int) -> int:
    """Whole rounds of the 56 ways to leave out three folds of eight. Small tables afford more."""
    return 56 * (4 if rows < 2000 else 2 if rows < 80_000 else 1)
