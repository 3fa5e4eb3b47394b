"""Three small forests whose trees are regrown in turn, so that no drift detector is needed.

One is grown from the last few hundred rows, one from thousands, and one from thousands weighted
by how far their labels were trusted. Between regrowings, the leaves keep counting.
"""

from typing import NamedTuple

import numpy as np

from labelsieve.compiled import Counters, Floats, Integers, counters, f32, inlined, integers, u64
from labelsieve.compiled.lanes import WIDTH, load, spread, store
from labelsieve.compiled.maths import dot, is_due, one_hot, scale
from labelsieve.online._kernels.memory import ROWS, Memory
from labelsieve.online._kernels.tree import NODES, Nodes, Workspace, grow, new_nodes, new_workspace

_FIRST_TREES = (0, 4, 10, 16)  # of the recent, long and cleaned forests, and the end
_LONG, _CLEANED, _TREES = _FIRST_TREES[1:]
_RECENT_ROWS = 400  # fewer follow drift sooner, and grow coarser trees
_RECENT_PAUSE, _LONG_PAUSE = 96, 256  # rows between regrowings; shorter while the stream is young
_DOUBTED_WEIGHT = 0.13  # in the cleaned forest; at 0 it would never see a change
_LEAF_ROWS = 120  # a leaf's memory: more is steadier, and follows drift later
_IMPORTANCE_KEEP = 0.92  # for each long tree; less lets the neighbours' metric change sooner


class Forest(NamedTuple):
    nodes: Nodes
    workspace: Workspace
    leaves: Integers  # where the current row is in each tree
    next_recent: Counters
    next_long: Counters
    grown: Counters  # recent trees, and others


def new_forest(features: int, classes: int, random: np.random.Generator) -> Forest:
    nodes, workspace = new_nodes(_TREES, classes), new_workspace(features, classes, random)
    return Forest(nodes, workspace, integers(_TREES), counters(), counters(), counters(2))


@inlined
def vote_forests(nodes: Nodes, leaves: Integers, current: Floats, votes: Floats) -> None:
    for tree in range(_TREES):
        leaves[tree] = tree * NODES
    moved = True
    while moved:
        moved = False
        for tree in range(_TREES):
            node = u64(leaves[tree])
            cell = current[u64(nodes.column[node])]
            child = nodes.left[node] + ((cell < nodes.low[node]) | (cell > nodes.high[node]))
            moved |= child != leaves[tree]
            leaves[tree] = child
    for forest in range(len(votes)):
        start, stop = _FIRST_TREES[forest], _FIRST_TREES[forest + 1]
        for i in range(0, votes.shape[1], WIDTH):
            shares = spread(0)
            for tree in range(start, stop):
                shares += load(nodes.shares, (leaves[tree], i))
            store(votes, (forest, i), shares * (f32(1) / f32(stop - start)))


@inlined
def learn_forests(
    forest: Forest, memory: Memory, trend_gate: Floats, row: int, label: int, posterior: Floats
) -> None:
    nodes, workspace = forest.nodes, forest.workspace
    for tree in range(_TREES):
        leaf = forest.leaves[tree]
        nodes.size[leaf] = min(nodes.size[leaf] + f32(1), f32(_LEAF_ROWS))
        rate = f32(1) / nodes.size[leaf]
        for i in range(0, len(posterior), WIDTH):
            target = load(posterior, i) if tree >= _CLEANED else one_hot(label, i)
            shares = load(nodes.shares, (leaf, i))
            store(nodes.shares, (leaf, i), shares + (target - shares) * rate)
    for turn in range(2):
        if turn == 0 and is_due(forest.next_recent, row, min(row // 24, _RECENT_PAUSE)):
            tree, span = forest.grown[turn] % _LONG, _RECENT_ROWS
        elif turn == 1 and is_due(forest.next_long, row, min(row // 24, _LONG_PAUSE)):
            tree, span = _LONG + forest.grown[turn] % (_TREES - _LONG), ROWS
            scale(workspace.importance, f32(_IMPORTANCE_KEEP), workspace.importance)
        else:
            continue
        forest.grown[turn] += 1
        least_weight = f32(_DOUBTED_WEIGHT if tree >= _CLEANED else 1)
        use_trends = dot(trend_gate, trend_gate) > 0.25
        grow(
            nodes,
            tree,
            workspace,
            memory,
            max(0, row + 1 - span),
            row + 1,
            least_weight,
            use_trends,
        )
