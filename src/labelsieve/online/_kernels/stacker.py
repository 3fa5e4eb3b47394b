"""The vote: a softmax over the members' probabilities and their logarithms, with learned weights.

The weights follow an extended Kalman filter on the likelihood of the given label. It needs far
fewer rows than gradient steps to sort out members that mostly agree.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from labelsieve.compiled import Floats, f32, full, inlined, kernel, zeros
from labelsieve.compiled.lanes import WIDTH, load, spread, store, total, where
from labelsieve.compiled.maths import (
    add_outer,
    approach,
    dot,
    fill,
    invert,
    rough_log,
    scale,
    softmax,
    weigh_rows,
)

MEMBERS = WIDTH

_FIRST_WEIGHTS, _FIRST_VARIANCES = (0.17, 0.015), (0.22, 0.08)  # of probabilities, of logarithms
_CURVATURE = 0.45  # of the loss; more makes the weights settle sooner, and adapt less
# A floor on the weights that sinks with time, so that early wrong labels cannot turn the committee
# around.
_ROWS_PER_NEGATIVE_WEIGHT = 1000.0
_RELAXING, _RELAXING_PAUSE = 0.0003, 16  # back toward the prior, so that weights can follow drift
_UNDONE_SHARE = 0.86  # of the transition matrix; undoing it all would blow up small errors


class Stacker(NamedTuple):
    by_class: Floats  # [class, member]
    terms: Floats  # [class, weight]
    counts_labels: Floats  # 1 for members that estimate the given label, not the true class
    unmixing: Floats  # turns such an estimate into one of the true class
    weights: Floats
    covariance: Floats
    first_weights: Floats
    first_variances: Floats
    gradient: Floats
    gain: Floats
    scores: Floats


def new_stacker(classes: int, esteem: Sequence[float], counts_labels: Sequence[bool]) -> Stacker:
    size = 2 * MEMBERS
    weights, variances = np.kron(_FIRST_WEIGHTS, esteem), np.repeat(_FIRST_VARIANCES, MEMBERS)
    return Stacker(
        zeros(classes, MEMBERS),
        zeros(classes, size),
        full(counts_labels, MEMBERS),
        zeros(classes, classes),
        full(weights, size),
        full(np.diag(variances), size, size),
        full(weights, size),
        full(variances, size),
        zeros(size),
        zeros(size),
        zeros(classes),
    )


@kernel
def refit_unmixing(stacker: Stacker, likelihood: Floats, classes: int) -> None:
    for j in range(classes):
        scale(likelihood[j], f32(_UNDONE_SHARE), stacker.unmixing[j])
        stacker.unmixing[j, j] += 1 - _UNDONE_SHARE
    invert(stacker.unmixing, classes, 0.2)


@inlined
def combine(stacker: Stacker, votes: Floats, classes: int, proba: Floats) -> None:
    for k in range(classes):
        for member in range(MEMBERS):
            stacker.by_class[k, member] = votes[member, k]
    least = f32(0.014 + 0.18 / classes)  # bounds what one member's veto can do
    for k in range(classes):
        terms = stacker.terms[k]
        store(terms, 0, 0)
        weigh_rows(stacker.by_class, stacker.unmixing[k], classes, terms[:MEMBERS])
        counts_labels = load(stacker.counts_labels, 0) > 0
        shares = where(counts_labels, load(terms, 0), load(stacker.by_class, (k, 0)))
        logarithms = rough_log(max(shares, 0) + least)
        store(terms, 0, shares)
        store(terms, MEMBERS, logarithms)
        weighted = shares * load(stacker.weights, 0) + logarithms * load(stacker.weights, MEMBERS)
        stacker.scores[k] = total(weighted)
    softmax(stacker.scores, classes, f32(1), proba)


@inlined
def learn_weights(
    stacker: Stacker, proba: Floats, posterior: Floats, classes: int, row: int
) -> None:
    size, gain = len(stacker.weights), stacker.gain
    # A few wrong labels could turn the whole vote around, so negative weights have to be earned.
    least = -row / _ROWS_PER_NEGATIVE_WEIGHT
    for i in range(0, size, WIDTH):
        gradient = spread(0)
        for k in range(classes):
            gradient += load(stacker.terms, (k, i)) * (posterior[k] - proba[k])
        store(stacker.gradient, i, gradient)
    fill(gain, 0)
    weigh_rows(stacker.covariance, stacker.gradient, size, gain)
    damping = f32(1 / (1 + _CURVATURE * max(0, dot(stacker.gradient, gain))))
    for i in range(0, size, WIDTH):
        moved = load(stacker.weights, i) + load(gain, i) * damping
        store(stacker.weights, i, max(moved, least))
    add_outer(stacker.covariance, gain, size, gain, f32(-_CURVATURE) * damping)
    if row % _RELAXING_PAUSE == 0:
        approach(stacker.weights, stacker.first_weights, f32(_RELAXING))
        for j in range(size):
            scale(stacker.covariance[j], f32(1 - _RELAXING), stacker.covariance[j])
            stacker.covariance[j, j] += _RELAXING * stacker.first_variances[j]
