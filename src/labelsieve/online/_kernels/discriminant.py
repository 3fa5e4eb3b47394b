"""The members that learn from the fewest rows: class means, with or without a shared covariance.

Two votes are linear discriminant analysis with slow and quick means. The third is by centroids.
"""

from typing import NamedTuple

from labelsieve.compiled import Counters, Floats, counters, f32, i64, inlined, kernel, zeros
from labelsieve.compiled.lanes import WIDTH, load, spread, store, total
from labelsieve.compiled.maths import (
    add_outer,
    approach,
    fill,
    invert,
    is_due,
    largest_at,
    rough_log,
    scale,
    softmax,
    weigh_rows,
)
from labelsieve.online._kernels.inputs import Inputs, standardised
from labelsieve.online._kernels.memory import Memory

_MOST_FEATURES = 128  # the covariance costs their square for each row
_MEAN_RATES = (0.003, 0.08, 0.01)  # of each vote: slow means are exact, and quick ones follow drift
_CENTROIDS = 2  # the vote that ignores the covariance
_CENTRE_ROWS = 1.0  # pull each mean toward the centre of all rows
_PRIOR_POWER = 0.25  # of the class's size; 1 is Bayes' rule, and 0 favours rare classes
_YOUNG_ROWS = 300  # until then it is refitted as the scales settle; later that would cost more
_QUICK_SHARE = 0.17  # of the mean from which the scatter is measured
_LEAST_WEIGHT = 0.35  # of a doubted row; less keeps noise out, and also drift
# The scatter's memory, and the rows between its inversions: more are steadier and cheaper, and
# follow drift later.
_REMEMBERED_ROWS, _LONGEST_PAUSE = 500, 256
# Shrinkage toward a diagonal covariance: more suits few rows, and hides correlations.
_PRIOR_ROWS_PER_FEATURE, _PRIOR_SHARE, _PRIOR_VARIANCE = 0.9, 0.03, 1.5
# Turn distances into votes; a sharper vote is hurt more by an outlier.
_SHARPNESS, _TAIL = 0.22, 3.7


class Discriminant(NamedTuple):
    scatter: Floats
    scatter_rows: Floats
    precision: Floats
    means: Floats  # [vote, class, feature]
    pulled_means: Floats  # times the precision
    counts: Floats
    pulled: Floats  # the current row, times the precision
    residual: Floats
    replayed: Floats
    scores: Floats
    next_fit: Counters


def new_discriminant(features: int, classes: int) -> Discriminant:
    size = min(features, _MOST_FEATURES)
    return Discriminant(
        scatter=zeros(size, size),
        scatter_rows=zeros(1),
        precision=zeros(size, size),
        means=zeros(len(_MEAN_RATES), classes, size),
        pulled_means=zeros(len(_MEAN_RATES), classes, size),
        counts=zeros(len(_MEAN_RATES), classes),
        pulled=zeros(size),
        residual=zeros(size),
        replayed=zeros(size),
        scores=zeros(classes),
        next_fit=counters(),
    )


@inlined
def vote_discriminant(
    lda: Discriminant, z: Floats, width: int, classes: int, votes: Floats
) -> None:
    size = min(width, _MOST_FEATURES)
    fill(lda.pulled, 0)
    weigh_rows(lda.precision, z, size, lda.pulled)
    for vote in range(len(_MEAN_RATES)):
        pulled, pulled_means = lda.pulled, lda.pulled_means
        if vote == _CENTROIDS:
            pulled, pulled_means = z, lda.means
        for k in range(classes):
            distance = spread(0)
            for i in range(0, size, WIDTH):
                gap = load(z, i) - load(lda.means, (vote, k, i))
                distance += gap * (load(pulled, i) - load(pulled_means, (vote, k, i)))
            lda.scores[k] = -total(distance)
        # Heavy tails: a row that is far from every class says less.
        least = abs(lda.scores[largest_at(lda.scores, classes)])
        sharpness = f32(_SHARPNESS * (size + _TAIL) / (least + _TAIL))
        for i in range(0, classes, WIDTH):
            prior = rough_log(load(lda.counts, (0, i)) + 1) * _PRIOR_POWER
            store(lda.scores, i, load(lda.scores, i) * sharpness + prior)
        softmax(lda.scores, classes, f32(1), votes[vote])


@inlined
def learn_discriminant(
    lda: Discriminant, z: Floats, width: int, classes: int, row: int, label: int, trust: float
) -> None:
    size = min(width, _MOST_FEATURES)
    _absorb(lda, z, size, row, label, trust)
    if is_due(lda.next_fit, row, min(row // 8, _LONGEST_PAUSE)):
        _refit(lda, size, classes)


@kernel
def relearn_discriminant(
    lda: Discriminant, memory: Memory, inputs: Inputs, width: int, classes: int
) -> None:
    """Start over on a young stream, whose first rows were scaled by next to no evidence."""
    if inputs.rows[0] > _YOUNG_ROWS:
        return
    size, z = min(width, _MOST_FEATURES), lda.replayed
    for j in range(size):
        fill(lda.scatter[j], 0)
    for vote in range(len(_MEAN_RATES)):
        fill(lda.counts[vote], 0)
        for k in range(classes):
            fill(lda.means[vote, k], 0)
    lda.scatter_rows[0] = 0
    for row in range(inputs.rows[0]):
        for i in range(0, size, WIDTH):
            raw, centre = load(memory.cells, (2 * i // WIDTH, row, 0)), load(inputs.settled.mean, i)
            store(z, i, standardised(raw, centre, load(inputs.inverse_spread, i)))
        _absorb(lda, z, size, row, i64(memory.labels[row]), memory.trust[row])
    _refit(lda, size, classes)


@inlined
def _absorb(lda: Discriminant, z: Floats, size: int, row: int, label: int, trust: float) -> None:
    weight = f32(_LEAST_WEIGHT + (1 - _LEAST_WEIGHT) * trust)
    for i in range(0, size, WIDTH):
        slow, quick = load(lda.means, (0, label, i)), load(lda.means, (1, label, i))
        store(lda.residual, i, load(z, i) - slow - (quick - slow) * _QUICK_SHARE)
    if row < _REMEMBERED_ROWS or row % 2:  # half of the rows are plenty
        unbiased = weight * lda.counts[0, label] / (lda.counts[0, label] + weight)
        add_outer(lda.scatter, lda.residual, size, lda.residual, unbiased)
        lda.scatter_rows[0] += unbiased
    for vote, least_rate in enumerate(_MEAN_RATES):
        # The centroids take each label as given, so early mistakes cannot confirm themselves.
        share = f32(1) if vote == _CENTROIDS else weight
        lda.counts[vote, label] += share
        rate = f32(share * max(1 / (lda.counts[vote, label] + _CENTRE_ROWS), least_rate))
        approach(lda.means[vote, label], z, rate)
        approach(lda.pulled_means[vote, label], lda.pulled, rate)


@kernel
def _refit(lda: Discriminant, size: int, classes: int) -> None:
    rows = lda.scatter_rows[0]
    prior_rows = _PRIOR_ROWS_PER_FEATURE * size + _PRIOR_SHARE * rows
    keep = f32(min(1, _REMEMBERED_ROWS / (rows + 1)))
    for j in range(size):
        scale(lda.scatter[j], f32(1 / (rows + prior_rows)), lda.precision[j])
        lda.precision[j, j] += _PRIOR_VARIANCE * prior_rows / (rows + prior_rows)
        scale(lda.scatter[j], keep, lda.scatter[j])
    lda.scatter_rows[0] *= keep
    invert(lda.precision, size, 1e-4)
    for speed in range(_CENTROIDS):
        for k in range(classes):
            fill(lda.pulled_means[speed, k], 0)
            weigh_rows(lda.precision, lda.means[speed, k], size, lda.pulled_means[speed, k])
