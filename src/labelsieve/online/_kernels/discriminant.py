"""Linear discriminant analysis with slow and with quick class means. It learns from few rows."""

from typing import NamedTuple

import numpy as np

from labelsieve.compiled import Counters, Floats, counters, inlined, kernel, zeros
from labelsieve.compiled.lanes import WIDTH, load, spread, store, total
from labelsieve.compiled.maths import (
    add_outer,
    approach,
    fill,
    invert,
    is_due,
    largest_at,
    scale,
    softmax,
    weigh_rows,
)

_MOST_FEATURES = 128
_MEAN_RATES = (0.003, 0.08)
_QUICK_SHARE = 0.17  # of the mean from which the scatter is measured
_LEAST_WEIGHT = 0.17
_REMEMBERED_ROWS, _LONGEST_PAUSE = 500, 256
_PRIOR_ROWS_PER_FEATURE, _PRIOR_SHARE, _PRIOR_VARIANCE = 0.45, 0.03, 1.5
_SHARPNESS, _TAIL = 0.22, 3.7


class Discriminant(NamedTuple):
    scatter: Floats
    scatter_rows: Floats
    precision: Floats
    means: Floats  # [speed, class, feature]
    pulled_means: Floats  # times the precision
    counts: Floats
    pulled: Floats  # the current row, times the precision
    residual: Floats
    scores: Floats
    next_fit: Counters


def new_discriminant(features: int, classes: int) -> Discriminant:
    size = min(features, _MOST_FEATURES)
    return Discriminant(
        zeros(size, size),
        zeros(1),
        zeros(size, size),
        *zeros(2, len(_MEAN_RATES), classes, size),
        zeros(classes),
        *zeros(2, size),
        zeros(classes),
        counters(),
    )  # type: ignore[arg-type]


@inlined
def vote_discriminant(
    lda: Discriminant, z: Floats, width: int, classes: int, votes: Floats
) -> None:
    size = min(width, _MOST_FEATURES)
    fill(lda.pulled, 0)
    weigh_rows(lda.precision, z, size, lda.pulled)
    for speed in range(len(_MEAN_RATES)):
        for k in range(classes):
            distance = spread(0)
            for i in range(0, size, WIDTH):
                pulled = load(lda.pulled, i) - load(lda.pulled_means, (speed, k, i))
                distance += (load(z, i) - load(lda.means, (speed, k, i))) * pulled
            lda.scores[k] = -total(distance)
        # Heavy tails: a row that is far from every class says less.
        least = abs(lda.scores[largest_at(lda.scores, classes)])
        sharpness = np.float32(_SHARPNESS * (size + _TAIL) / (least + _TAIL))
        softmax(lda.scores, classes, sharpness, votes[speed])


@inlined
def learn_discriminant(
    lda: Discriminant, z: Floats, width: int, classes: int, row: int, label: int, trust: float
) -> None:
    size, weight = (
        min(width, _MOST_FEATURES),
        np.float32(_LEAST_WEIGHT + (1 - _LEAST_WEIGHT) * trust),
    )
    lda.counts[label] += weight
    for i in range(0, size, WIDTH):
        slow, quick = load(lda.means, (0, label, i)), load(lda.means, (1, label, i))
        store(lda.residual, i, load(z, i) - slow - (quick - slow) * _QUICK_SHARE)
    if row < _REMEMBERED_ROWS or row % 2:  # half of the rows are plenty
        unbiased = weight * (lda.counts[label] - weight) / lda.counts[label]
        add_outer(lda.scatter, lda.residual, size, lda.residual, unbiased)
        lda.scatter_rows[0] += unbiased
    for speed, least_rate in enumerate(_MEAN_RATES):
        rate = np.float32(weight * max(1 / lda.counts[label], least_rate))
        approach(lda.means[speed, label], z, rate)
        approach(lda.pulled_means[speed, label], lda.pulled, rate)
    if is_due(lda.next_fit, row, min(row // 8, _LONGEST_PAUSE)):
        _refit(lda, size, classes)


@kernel
def _refit(lda: Discriminant, size: int, classes: int) -> None:
    rows = lda.scatter_rows[0]
    prior_rows = _PRIOR_ROWS_PER_FEATURE * size + _PRIOR_SHARE * rows
    keep = np.float32(min(1, _REMEMBERED_ROWS / (rows + 1)))
    for j in range(size):
        scale(lda.scatter[j], np.float32(1 / (rows + prior_rows)), lda.precision[j])
        lda.precision[j, j] += _PRIOR_VARIANCE * prior_rows / (rows + prior_rows)
        scale(lda.scatter[j], keep, lda.scatter[j])
    lda.scatter_rows[0] *= keep
    invert(lda.precision, size, 1e-4)
    for speed in range(len(_MEAN_RATES)):
        for k in range(classes):
            fill(lda.pulled_means[speed, k], 0)
            weigh_rows(lda.precision, lda.means[speed, k], size, lda.pulled_means[speed, k])
