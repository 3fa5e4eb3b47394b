"""The noise in a new batch's labels, given a committee's chances of the true classes.

The committee never saw the batch, so its chances are held as they are, but for the classes' shares.
The labels then tell the transition matrix: an even one, or one that depends on the class.
"""

import numpy as np
from scipy import special

from labelsieve.compiled import Integers
from labelsieve.detect.explanations import (
    FLOOR_QUANTILE,
    MEAN_RATE,
    TRACE_RATE,
    Chances,
    Explanation,
    Explanations,
    Judged,
)
from labelsieve.detect.hidden_noise import HiddenNoise
from labelsieve.detect.stacking import Stacker, posterior
from labelsieve.detect.transition import Matrix, destinations, summed_by, with_rates
from labelsieve.noise import even_matrix

# These were chosen on the first half of the sets in benchmarks/gate.py.
_SHARPNESS = 1.1  # a committee takes some of its own table's noise for an overlap of classes
_LOG_COST_OF_A_MATRIX = 1.0  # for each class, since it fits better by chance
_ROWS_AT_COMMON_RATE, _ROWS_AT_OLD_SHARES = 5, 100  # imagined ones, in a class and in all

_RATES = np.r_[TRACE_RATE, np.arange(0.005, 1, 0.005)]
_STEPS = 15  # of EM, which only has to find the shares and the shape of the matrix
_MOST_ROWS, _MOST_CELLS = 10_000, 500_000  # to fit on: the committee's bias outweighs any more
_LEAST_CHANCE = 1e-6


def judged_batch(proba: Chances, labels: Integers, shares: Chances, hidden: HiddenNoise) -> Judged:
    """`shares` are those of the true classes in the rows that the committee learned from."""
    classes, nobody = len(shares), np.zeros(len(labels), bool)
    logits, shares = _SHARPNESS * np.log(proba + _LEAST_CHANCE), shares + _LEAST_CHANCE
    most = min(_MOST_ROWS, _MOST_CELLS // classes)
    rows = np.random.default_rng(0).permutation(len(labels))[:most]
    sample, found, by_rate = special.softmax(logits[rows], axis=1), [], []
    for is_even in (True, False):
        shift, mistakes = _fitted(sample, labels[rows], shares, is_even)
        evidence = _likelihoods(sample * shift, labels[rows], mistakes) - _RATES / MEAN_RATE
        evidence -= 0 if is_even else _LOG_COST_OF_A_MATRIX * classes
        matrix = np.eye(classes) + special.softmax(evidence) @ _RATES * mistakes + _LEAST_CHANCE
        stacker = Stacker(np.ones(1, np.float32), np.log(shift, dtype=np.float32), matrix)
        found.append(Explanation(stacker, special.logsumexp(evidence), is_even))
        by_rate.append(evidence)
    belief = special.softmax(by_rate)
    scores = logits.T[None].astype(np.float32)
    chances = Explanations(found, belief.sum(axis=1)).judged(scores, labels, nobody, hidden).chances
    return _with_floors(chances, labels, belief.sum(axis=0))


def at_own_rate(chances: Chances, labels: Integers, old_rate: float) -> Judged:
    """Where a batch has the kind of mistakes that gave these `chances`, but more or fewer.

    It is a shift in the prior of "wrong", as in Saerens, Latinne and Decaestecker (2002).
    """
    own, old_rate = (np.arange(len(labels)), labels), np.clip(old_rate, *_RATES[[0, -1]])
    right = chances[own][:: 1 + len(labels) // _MOST_ROWS]
    if_wrong, if_right = (1 - right) / old_rate, right / (1 - old_rate)
    logs = np.log(if_right + _RATES[:, None] * (if_wrong - if_right)).sum(axis=1)
    belief = special.softmax(logs - _RATES / MEAN_RATE)
    shifted = chances.copy()
    shifted[own] *= np.exp(special.logit(old_rate) - special.logit(belief @ _RATES))
    return _with_floors(shifted / shifted.sum(axis=1, keepdims=True), labels, belief)


def _with_floors(chances: Chances, labels: Integers, belief: Chances) -> Judged:
    """`belief` is the posterior over `_RATES`."""
    classes = chances.shape[1]
    least = np.interp(FLOOR_QUANTILE, np.cumsum(belief), _RATES, left=0) * len(labels)
    wrong = np.bincount(labels, 1 - chances[np.arange(len(labels)), labels], classes).clip(0)
    sizes = np.maximum(np.bincount(labels, minlength=classes), 1)
    return Judged(chances, wrong / sizes * min(least / (wrong.sum() + 1e-12), 1))


def _fitted(
    proba: Chances, labels: Integers, shares: Chances, is_even: bool
) -> tuple[Chances, Matrix]:
    """Each class's share over its old one, and what a unit of error rate adds to the matrix."""
    classes, nobody = len(shares), np.zeros(len(labels), bool)
    now, matrix = shares, even_matrix(classes, MEAN_RATE)
    goes_to = (1 - np.eye(classes)) / (classes - 1)
    for step in range(_STEPS):
        chances = posterior(proba * (now / shares), labels, matrix + _LEAST_CHANCE, nobody)
        joint = summed_by(labels, chances, classes).T
        sizes = joint.sum(axis=1)
        now = (sizes + _ROWS_AT_OLD_SHARES * shares) / (len(labels) + _ROWS_AT_OLD_SHARES)
        wrong = sizes - joint.diagonal()
        rates = np.full(classes, max(wrong.sum() / len(labels), _RATES[0]))
        if not is_even:
            rates = (wrong + _ROWS_AT_COMMON_RATE * rates) / (sizes + _ROWS_AT_COMMON_RATE)
            if classes > 2 and step % 3 == 0:  # the dearest part of a step
                goes_to = destinations(joint, joint.sum(axis=0) + 1)
        matrix = with_rates(goes_to, rates)
    return now / shares, (matrix - np.eye(classes)) / np.average(rates, weights=sizes)


def _likelihoods(weighted: Chances, labels: Integers, mistakes: Matrix) -> Chances:
    """Of the labels, at each of `_RATES`. No class can lose more than all its labels."""
    proba = weighted / weighted.sum(axis=1, keepdims=True)
    own, change = proba[np.arange(len(labels)), labels], (proba * mistakes.T[labels]).sum(axis=1)
    logs = np.log(np.maximum(own + _RATES[:, None] * change, 1e-300)).sum(axis=1)
    return np.where(_RATES * -mistakes.diagonal().min() <= 1, logs, -np.inf)
