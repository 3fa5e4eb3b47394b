"""Why labels disagree with the features: an average over the explanations, and not a choice.

Each explanation is a stacker of some sharpness with a transition matrix: of nearly no noise, even
noise, or class-dependent noise. It is weighed by its prior, by the likelihood of the labels, and
by that of the gaps between the classes. Hidden noise comes on top of each.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import special

from labelsieve.detect.hidden_noise import HiddenNoise
from labelsieve.detect.overlap import gap_surprise, gaps, without_overlap
from labelsieve.detect.stacking import Stacker, posterior
from labelsieve.detect.stacking_fit import Fit, Floats, Labels, Mask, softmax
from labelsieve.detect.transition import Matrix
from labelsieve.noise import even_matrix

Chances = NDArray[np.float64]

# The prior. Half of it is on a trace of noise, which stands for none yet lets a blatant error be
# flagged. The rest falls off with the rate, and a whole matrix pays for its further parameters.
TRACE_RATE, MEAN_RATE, _LOG_COST_OF_A_MATRIX = 0.002, 0.2, 4
# With many classes, a matrix can fit labels that nothing predicts. So it costs up to this much log
# likelihood a row to say that most labels are wrong.
_COST_OF_MOST_WRONG = 0.1
# No explanation is quite right, and a large table would rule by that misfit. So all its rows tell
# at most as much as this many, which is known as a coarsened posterior.
_MOST_TELLING_ROWS = 2000

# The grid: multiples of the best-fitting logits, and even rates up to this share of random labels'.
_SOFTER, _SHARPER = (0.35, 0.5, 0.7), (1, 1.4, 2, 3, 5, 8)
_RATE_STEP, _MOST_OF_RANDOM = 0.02, 0.85
_SLIGHT_SURPRISE = 0.5  # below it, a sharper explanation has nothing to gain from the gaps
_LEAST_WEIGHT = 0.01  # of an explanation that is worth a pass over the rows

FLOOR_QUANTILE, _FLOOR_DEVIATIONS = 0.05, 1.64  # of the explanations, and of the count in one
# A chance that gives fewer than so many rows cannot be told from 0. The cap is that of 100 rows.
_ROWS_TO_BEAR_OUT, _MOST_UNSUPPORTED_CHANCE = 6, 0.06


class Explanation(NamedTuple):
    stacker: Stacker
    evidence: float  # its log posterior, but for a constant
    is_even: bool


class Judged(NamedTuple):
    chances: Chances  # row, true class
    floors: Chances  # for each label, the share that is wrong by any plausible explanation


@dataclass(frozen=True)
class Explanations:
    plausible: list[Explanation]
    weights: Chances

    @classmethod
    def of(
        cls, scores: Floats, labels: Labels, trusted: Mask, checked: Matrix | None = None
    ) -> Self:
        fit = Fit(scores, labels, trusted, checked)
        fit.start_from_guesses()
        fit.converge(0)
        best = fit.values.copy()
        found = list(_by_class(fit))
        fit.values = best
        found += _even(fit)
        weights = special.softmax([one.evidence for one in found])
        kept = np.flatnonzero(weights >= _LEAST_WEIGHT)
        return cls([found[place] for place in kept], weights[kept] / weights[kept].sum())

    def stacker(self) -> Stacker:
        """One for new rows: the mean of the likelier kind, whose stackers differ in sharpness."""
        is_even = np.array([one.is_even for one in self.plausible])
        weights = self.weights * (is_even == (self.weights @ is_even > 0.5))
        stackers = [one.stacker for one in self.plausible]
        return Stacker(
            np.average([one.weights for one in stackers], 0, weights).astype(np.float32),
            np.average([one.biases for one in stackers], 0, weights).astype(np.float32),
            np.average([one.matrix for one in stackers], 0, weights),
            stackers[weights.argmax()].blur,
        )

    def judged(self, scores: Floats, labels: Labels, trusted: Mask, hidden: HiddenNoise) -> Judged:
        classes, own = scores.shape[1], (np.arange(len(labels)), labels)
        chances, floors = np.zeros((len(labels), classes)), []
        for (stacker, *_), weight in zip(self.plausible, self.weights, strict=True):
            proba = stacker.proba(scores).astype(float)
            chance, mistakes = hidden.explaining(proba, stacker.matrix)
            proba = _borne_out(proba)
            plain = posterior(proba, labels, stacker.matrix, trusted)
            floors.append(least_shares(1 - plain[own], labels, classes))
            chances += weight * (1 - chance) * plain
            with_hidden = posterior(proba, labels, stacker.matrix @ mistakes, trusted)
            chances += weight * chance * with_hidden
        order = np.argsort(np.array(floors) @ np.bincount(labels, minlength=classes))
        lowest = order[np.searchsorted(np.cumsum(self.weights[order]), FLOOR_QUANTILE)]
        return Judged(chances, floors[lowest])


def least_shares(p_wrong: Chances, labels: Labels, classes: int) -> Chances:
    """Of each label that is wrong, if these chances hold and luck makes the errors few."""
    expected = p_wrong.sum() + 1e-12
    fewest = max(expected - _FLOOR_DEVIATIONS * abs(p_wrong @ (1 - p_wrong)) ** 0.5, 0)
    sizes = np.maximum(np.bincount(labels, minlength=classes), 1)
    return np.bincount(labels, p_wrong, classes) / sizes * fewest / expected


def _borne_out(proba: Chances) -> Chances:
    """A few stray labels fit as well by a slight doubt about every row, so that is made less."""
    return proba**2 / (proba + min(_ROWS_TO_BEAR_OUT / len(proba), _MOST_UNSUPPORTED_CHANCE))


def _coarsened(fit: Fit, likelihoods: Chances | float, rates: NDArray[np.floating]) -> Chances:
    rows = len(fit.labels)
    cost = _COST_OF_MOST_WRONG * rows * np.maximum(2 * rates - 1, 0)
    return (likelihoods - cost) * _MOST_TELLING_ROWS / (_MOST_TELLING_ROWS + rows)


def _by_class(fit: Fit) -> Iterator[Explanation]:
    """The best fit with a whole matrix, and sharper ones for as long as the gaps call for them."""
    seen = gaps(fit.logits())
    for last, sharpness in pairwise((1, *_SHARPER)):
        if sharpness > last:
            fit.sharpen(sharpness / last)
        surprise = gap_surprise(seen, fit.proba)
        stacker = Stacker(*fit.parameters(), *without_overlap(fit))
        told = _coarsened(fit, fit.likelihood, 1 - fit.shares() @ stacker.matrix.diagonal())
        yield Explanation(stacker, float(told) - surprise - _LOG_COST_OF_A_MATRIX, False)
        if surprise < _SLIGHT_SURPRISE:
            return


def _even(fit: Fit) -> Iterator[Explanation]:
    """For each sharpness, one with a trace of noise and one that stands for all higher rates."""
    fit.hold_even()
    fit.converge(0)
    (weights, biases), logits, classes = fit.parameters(), fit.logits(), len(fit.sizes)
    # Few noisy labels weigh the members by chance, which can hide a gap that their mean shows.
    seen = np.maximum(gaps(logits), gaps(fit.scores.mean(axis=0)))
    higher = np.arange(_RATE_STEP, _MOST_OF_RANDOM * (1 - 1 / classes), _RATE_STEP)
    rates = np.r_[TRACE_RATE, higher].astype(np.float32)
    prior = np.log(0.5) + np.r_[0, special.log_softmax(-higher / MEAN_RATE)]
    for sharpness in (*_SOFTER, *_SHARPER):
        proba = softmax(np.float32(sharpness) * logits)
        evidence = _coarsened(fit, fit.even_likelihoods(proba, rates), rates) + prior
        evidence -= gap_surprise(seen, proba)
        clean = Stacker(sharpness * weights, sharpness * biases, even_matrix(classes, TRACE_RATE))
        yield Explanation(clean, evidence[0], True)
        matrix = even_matrix(classes, special.softmax(evidence[1:]) @ higher)
        yield Explanation(replace(clean, matrix=matrix), special.logsumexp(evidence[1:]), True)
