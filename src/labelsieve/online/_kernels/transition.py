"""The transition matrix T of a stream, and the posterior that it gives each row.

A row with class probabilities p and label j has the posterior q(k) ∝ p(k) T[k, j]. T is fitted by
online expectation-maximisation: it is the fading share of posteriors that went with each label.

That is too slow for a sudden rise in noise: the model would turn unsure first, and then explain
the wrong labels by its own doubt. So a quick filter runs beside it, over sixteen guesses at what
further share of labels has lately been drawn at random. Its estimate is mixed into T.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelsieve.compiled import Counters, Floats, counters, f32, full, inlined, kernel, zeros
from labelsieve.compiled.lanes import WIDTH, lane_numbers, load, store, total, where
from labelsieve.compiled.maths import copy, dot, is_due, one_hot, scale

_FORGETTING = 0.001  # a row; more follows a change in the noise sooner, and less exactly
# The noise rate that is assumed at first, and its weight in rows: higher guards against early wrong
# labels, and slows a clean start.
_FIRST_GUESS, _FIRST_GUESS_ROWS = 0.33, 16.0
_POOLING_ROWS = 60.0  # pulls each class's rate toward the rate of all classes
_CELL_ROWS = 0.2  # keeps a mistake that has not been seen yet possible
_LEAST_CHANCE = 1e-5  # so that no label has a likelihood of zero
_MOST_ODDS = 0.8  # of any one wrong label against the right one
_ANCHORING_ROWS = 30  # trusted rows, after which a class's own label need not be its likeliest
_ANSWER_ROWS = 5.0  # an answer's weight; more corrects the matrix sooner, and less steadily
_SURGE_STEP = 0.04  # between guesses
# Of a burst of noise beginning and ending, for each row: higher ones react sooner, and also to
# chance.
_SURGE_CHANCE, _CALMING_CHANCE = 1e-5, 1e-3


class Noise(NamedTuple):
    """Matrices are indexed [label, true class]."""

    likelihood: Floats  # T, transposed
    evidence: Floats  # fading sums of posteriors
    totals: NDArray[np.float64]  # sums of all posteriors
    surge_odds: Floats  # for each guess
    surge: Floats
    of_label: Floats  # the likelihood of the current row's label
    posterior: Floats
    unanswered: Floats  # the posterior that an answer has replaced
    rate: Floats  # the fading mean of p_wrong, and the rows behind it
    classes: Counters  # how many `likelihood` was fitted for; 0 when it is stale
    next_fit: Counters
    trusted_rows: Counters


def new_noise(classes: int) -> Noise:
    square = (classes, classes)
    return Noise(
        zeros(*square),
        zeros(*square),
        np.zeros(square),
        full(np.eye(WIDTH)[0], WIDTH),
        zeros(1),
        zeros(classes),
        zeros(classes),
        zeros(classes),
        zeros(2),
        counters(),
        counters(),
        counters(),
    )


@inlined
def judge(noise: Noise, proba: Floats, label: int, trusted: bool, classes: int) -> None:
    """Fill in the posterior. With no label (-1), it is `proba`."""
    if label < 0:
        copy(proba, noise.posterior)
        return
    for i in range(0, len(proba), WIDTH):
        usual = load(noise.likelihood, (label, i))
        surged = usual + (f32(1) / f32(classes) - usual) * noise.surge[0]
        likelihood = one_hot(label, i) if trusted else surged
        store(noise.of_label, i, likelihood)
        store(noise.posterior, i, likelihood * load(proba, i))
    scale(noise.posterior, f32(1) / dot(proba, noise.of_label), noise.posterior)


@inlined
def forward_loss_gradient(
    gradient: Floats, proba: Floats, noise: Noise, label: int, lean: float, label_share: float
) -> None:
    """Of a model's scores, for the label's log-likelihood through T (the forward correction).

    The shares `lean` and `label_share` go to cross-entropy with `noise`'s posterior and the label.
    """
    own_share = f32(1 - lean - label_share) / dot(proba, noise.of_label)
    for i in range(0, len(proba), WIDTH):
        own = load(proba, i) * load(noise.of_label, i) * own_share
        others = load(noise.posterior, i) * lean + one_hot(label, i) * label_share
        store(gradient, i, own + others - load(proba, i))


@inlined
def _learn_surge(noise: Noise, usual: float, classes: int) -> None:
    """`usual` is the chance that T alone gave the label."""
    guesses = lane_numbers() * _SURGE_STEP
    odds = load(noise.surge_odds, 0) * (usual + guesses * (f32(1) / f32(classes) - usual))
    odds = odds * (f32(1) / total(odds)) + where(guesses > 0, _SURGE_CHANCE, _CALMING_CHANCE)
    store(noise.surge_odds, 0, odds)
    noise.surge[0] = total(odds * guesses)


@inlined
def learn_noise(
    noise: Noise, proba: Floats, label: int, trusted: bool, classes: int, row: int
) -> None:
    """Count the row that `judge` has just seen."""
    pause = min(row // 8, max(32, 2 * classes))
    if is_due(noise.next_fit, row, pause):
        keep, noise.classes[0] = (1 - _FORGETTING) ** (pause + 1.0), 0
        for j in range(classes):
            for i in range(0, classes, WIDTH):
                faded = load(noise.evidence, (j, i)) * keep + 1e-12  # never subnormal
                store(noise.evidence, (j, i), faded)
    for k in range(classes):
        noise.totals[label, k] += noise.posterior[k]
    if trusted:  # checked rows say nothing about how often the others are wrong
        noise.trusted_rows[0] += 1
        return
    _learn_surge(noise, dot(proba, noise.likelihood[label]), classes)
    # Where the model is unsure the posterior only echoes T, so such rows count for less.
    sureness = dot(proba, proba)
    for i in range(0, classes, WIDTH):
        added = load(noise.posterior, i) * (sureness * sureness)
        store(noise.evidence, (label, i), load(noise.evidence, (label, i)) + added)
    noise.rate[1] = min(noise.rate[1] + 1, 1 / _FORGETTING)
    noise.rate[0] += (max(0, 1 - noise.posterior[label]) - noise.rate[0]) / noise.rate[1]


@inlined
def take_answer(noise: Noise, label: int, truth: int, classes: int) -> None:
    """Put an expert's word in place of the posterior of a row that has been counted.

    Questions are chosen by the features and the label alone, so the surprise at an answer has a
    mean of zero while T is right, and may be given any weight.
    """
    copy(noise.posterior, noise.unanswered)
    noise.trusted_rows[0] += 1
    for k in range(classes):
        surprise = (k == truth) - noise.posterior[k]
        noise.totals[label, k] += surprise
        noise.evidence[label, k] = max(noise.evidence[label, k] + _ANSWER_ROWS * surprise, 1e-12)
    for i in range(0, len(noise.posterior), WIDTH):
        store(noise.posterior, i, one_hot(truth, i))
        store(noise.of_label, i, one_hot(truth, i))


@inlined
def _keep_own_label_first(likelihood: Floats, k: int, classes: int) -> None:
    """Without checked rows, only this says which class is which: they could else trade names."""
    for j in range(classes):
        excess = (likelihood[j, k] - _MOST_ODDS * likelihood[k, k]) / (1 + _MOST_ODDS)
        if j != k and excess > 0:
            likelihood[j, k] -= excess
            likelihood[k, k] += excess


@kernel
def refit_noise(noise: Noise, classes: int) -> bool:
    """Fit the matrix again if it is stale or a class is new, and say whether it was."""
    if noise.classes[0] == classes:
        return False
    noise.classes[0], evidence = classes, noise.evidence
    seen, wrong = _FIRST_GUESS_ROWS, _FIRST_GUESS_ROWS * _FIRST_GUESS
    for j in range(classes):
        for k in range(classes):
            seen += evidence[j, k]
            wrong += evidence[j, k] * (j != k)
    pooled = min(wrong / seen, 0.9 * (classes - 1) / classes)
    for k in range(classes):
        mislabelled = 0.0
        for j in range(classes):
            mislabelled += evidence[j, k] * (j != k)
        rate = (mislabelled + _POOLING_ROWS * pooled) / (
            mislabelled + evidence[k, k] + _POOLING_ROWS
        )
        per_row = rate / (mislabelled + _CELL_ROWS * max(1, classes - 1))
        for j in range(classes):
            noise.likelihood[j, k] = (evidence[j, k] + _CELL_ROWS) * per_row + _LEAST_CHANCE
        noise.likelihood[k, k] = 1 - rate - _LEAST_CHANCE * (classes - 1)
        if noise.trusted_rows[0] < _ANCHORING_ROWS:
            _keep_own_label_first(noise.likelihood, k, classes)
    return True
