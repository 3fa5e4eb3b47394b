"""Softmax regression on sparse rows. The sixteen lanes hold eight folds at two step sizes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from labelsieve.compiled import Entry, Floats, Integers, f32, inlined, u64, zeros
from labelsieve.compiled.lanes import WIDTH, load, spread, store, where
from labelsieve.compiled.maths import exp

FOLDS = WIDTH // 2  # so that one pass of 16 lanes fits every fold at both step sizes

# Stopping early is the only regularisation, so a small step is a strong one.
_STEPS = (0.1, 0.6)
# More passes over a small table, and fewer over a large one, to bound the time.
_PASSES, _FEWEST_UPDATES, _MOST_UPDATES = 5, 10_000, 300_000

SparseRows = tuple[NDArray[np.int64], Integers, Floats]


@inlined
def _score(rows: SparseRows, row: int, weights: Floats, scores: Floats) -> None:
    starts, columns, values = rows
    # Two classes at a time, so that each sum need not wait for its last addition.
    for k in range(0, len(scores), 2):
        other, a, b = min(k + 1, len(scores) - 1), spread(0), spread(0)
        for entry in range(starts[row], starts[row + 1]):
            column, value = columns[u64(entry)], values[u64(entry)]
            a += load(weights, (column, k, 0)) * value
            b += load(weights, (column, other, 0)) * value
        store(scores, (k, 0), a)
        store(scores, (other, 0), b)


@Entry
def _descend(
    rows: SparseRows,
    order: Integers,
    labels: Integers,
    folds: Integers,
    lane_folds: Floats,
    steps: Floats,
    scores: Floats,
    weights: Floats,
) -> None:
    starts, columns, values = rows
    for place in range(len(order)):
        row = order[place]
        _score(rows, row, weights, scores)
        top, mass = spread(-np.inf), spread(0)
        for k in range(len(scores)):
            top = max(top, load(scores, (k, 0)))
        for k in range(len(scores)):
            store(scores, (k, 0), exp(load(scores, (k, 0)) - top))
            mass += load(scores, (k, 0))
        step = load(steps, 0) * f32(1 - place / len(order))
        step = where(load(lane_folds, 0) == folds[row], 0, step)
        for k in range(len(scores)):
            change = (f32(k == labels[row]) - load(scores, (k, 0)) / mass) * step
            for entry in range(starts[row], starts[row + 1]):
                at = (columns[u64(entry)], k, 0)
                store(weights, at, load(weights, at) + change * values[u64(entry)])


@Entry
def _left_out_scores(
    rows: SparseRows, folds: Integers, weights: Floats, scores: Floats, out: Floats
) -> None:
    for row in range(len(out)):
        _score(rows, row, weights, scores)
        for k in range(len(scores)):
            out[row, 0, k], out[row, 1, k] = scores[k, folds[row]], scores[k, FOLDS + folds[row]]


@dataclass(frozen=True)
class Linear:
    weights: Floats  # feature, step size, class

    def scores(self, matrix: sparse.csr_array) -> Floats:
        """Row, step size, class."""
        flat = matrix @ self.weights.reshape(len(self.weights), -1)
        return flat.reshape(-1, *self.weights.shape[1:])


def fit_linear(
    matrix: sparse.csr_array, labels: Integers, folds: Integers, seed: int
) -> tuple[Linear, Floats]:
    """The mean of the folds' models, and each row's scores from those that left its fold out."""
    count, classes = len(labels), int(labels.max()) + 1
    rows = (
        matrix.indptr.astype(np.int64),
        matrix.indices.astype(np.int32, copy=False),
        matrix.data,
    )
    random = np.random.default_rng([seed, 1])
    passes = np.clip(_PASSES, _FEWEST_UPDATES // count, _MOST_UPDATES // count).clip(2, 4 * _PASSES)
    order = np.concatenate([random.permutation(count) for _ in range(passes)]).astype(np.int32)
    lane_folds = np.tile(np.arange(FOLDS, dtype=np.float32), 2)
    steps = np.repeat(_STEPS, FOLDS).astype(np.float32)
    scores, weights = zeros(classes, WIDTH), zeros(matrix.shape[1], classes, WIDTH)
    _descend(rows, order, labels, folds, lane_folds, steps, scores, weights)
    left_out = zeros(count, 2, classes)
    _left_out_scores(rows, folds, weights, scores, left_out)
    means = weights.reshape(-1, classes, 2, FOLDS)[..., : folds.max() + 1].mean(axis=3)
    return Linear(np.ascontiguousarray(means.transpose(0, 2, 1))), left_out
