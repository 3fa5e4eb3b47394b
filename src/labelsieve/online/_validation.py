"""Checks of a checkpoint's arrays, since compiled code follows their indices unchecked.

Each raises ValueError. Real numbers need no check, because no kernel keeps an index in one from
one row to the next.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsieve.compiled import Counters, counters, padded
from labelsieve.online._kernels.changes import Watch, new_watch
from labelsieve.online._kernels.committee import Committee
from labelsieve.online._kernels.memory import ROWS
from labelsieve.online._kernels.plain import Plain
from labelsieve.online._kernels.tree import NODES, Nodes

_MOST_ROWS = 2**60  # far enough below the end of int64 that no count wraps around


def check_like(name: str, stored: Any, usual: Any) -> None:
    if not isinstance(stored, np.ndarray) or stored.dtype != usual.dtype:
        raise ValueError(f"{name} is not an array of {usual.dtype}")
    if stored.shape != usual.shape:
        raise ValueError(f"{name} has the shape {stored.shape}, not {usual.shape}")


def check_range(name: str, values: NDArray[Any], stop: int, start: int = 0) -> None:
    if not np.all((start <= values) & (values < stop)):
        raise ValueError(f"{name} are not all from {start} to {stop - 1}")


def check_model(model: Committee | Plain, classes: int) -> None:
    check_range("its row counts", model.inputs.rows, _MOST_ROWS)
    check_range("its token counts", model.inputs.token_count, len(model.inputs.token_hashes) + 1)
    check_range("its class counts", model.noise.classes, classes + 1)
    if isinstance(model, Committee):
        _check_committee(model, classes)


def _check_committee(model: Committee, classes: int) -> None:
    forest, metric, columns = model.forest, model.neighbours.metric, len(model.memory.current)
    check_range("its remembered labels", model.memory.labels, classes)
    check_range("its neighbours' columns", metric.columns, columns)
    check_range("its neighbours' column counts", metric.used, model.neighbours.points.shape[1] + 1)
    check_range("its trees' columns", forest.nodes.column, columns)
    check_range("its trees' leaves", forest.leaves, len(forest.nodes.left))
    check_range("its tree counts", forest.grown, _MOST_ROWS)
    for rows in (forest.workspace.rows, forest.workspace.spare):
        check_range("its trees' rows", rows, ROWS)
    _check_walks_end(forest.nodes)


def _check_walks_end(nodes: Nodes) -> None:
    """A node is a leaf that holds every row, or has two later children in its own tree."""
    own = np.arange(len(nodes.left))
    is_leaf = (nodes.left == own) & (nodes.low == -np.inf) & (nodes.high == np.inf)
    is_split = (own < nodes.left) & (nodes.left < own - own % NODES + NODES - 1)
    if not np.all(is_leaf | is_split):
        raise ValueError("its trees have branches that lead to no leaf")


def check_watch(watch: Watch, classes_met: Counters, classes: int) -> None:
    room = padded(len(watch.seen) - 1)
    for name, stored, usual in zip(watch._fields, watch, new_watch(room), strict=True):
        check_like(f"the monitor's {name}", stored, usual)
    check_like("the monitor's class count", classes_met, counters())
    check_range("the monitor's class counts", classes_met, min(classes, room) + 1)
    check_range("the monitor's recent classes", watch.recent[:, 0], room + 1)
    check_range("the monitor's recent bands", watch.recent[:, 1], watch.counts.shape[1])
    for rows in (watch.seen, watch.counted, watch.found_at, watch.rest):
        check_range("the monitor's row counts", rows, _MOST_ROWS)
