"""Maximum a posteriori fit of the stacking weights and the transition matrix."""

import numpy as np
from numpy.typing import NDArray
from scipy import special

from labelsieve.detect.transition import Matrix, destinations, joint_counts, rate_spread, with_rates

Floats = NDArray[np.float32]
Labels = NDArray[np.integer]
Mask = NDArray[np.bool_]

# All of these are judgements and not derived. Each comment says what its number trades off.
_MOST_STEPS = 25  # bounds the time of a fit
_LEAST_GAIN = 0.05  # in log likelihood: a step that gains less is far within sampling error
_LONGEST_STEP = 3  # in any one parameter, since far from the optimum the curvature misleads
_HALVINGS = 6  # of a step, before the fit is taken to have converged
_MOST_COUPLED = 200  # parameters with a full information matrix, whose cost is their square
# The sample to fit on: rows times classes bounds the time, and the least rows keep it precise.
_MOST_CELLS = 100_000
_FEWEST_ROWS, _FEWEST_ROWS_A_CLASS = 10_000, 100

# Precisions of the priors. Likelihood under noise cannot judge how members rank the unlikely
# classes, and for those an even mix is the best guess. The other two only keep the fit finite.
_EQUAL_WEIGHTS, _SMALL_WEIGHTS, _SMALL_BIASES = 3.0, 0.1, 0.25
# A weak prior on the log odds of a wrong label, at about 5%, for when the labels say nothing.
_PRIOR_LOG_ODDS, _PRIOR_PRECISION = -3.0, 0.1

# Where a fit starts: a confident stacker, and a noise rate that is neither 0 nor a half, from where
# Fisher scoring would hardly move.
_FIRST_WEIGHT, _FIRST_RATES, _FIRST_SPREAD = 8, (0.02, 0.45), 0.5
_HOLDING_PRIOR = 1000  # in multiples of the rows, so that a rate is all but fixed


def softmax(logits: Floats) -> Floats:
    """Down the columns, in place. No chance is 0."""
    logits -= logits.max(axis=0)
    np.exp(np.maximum(logits, -40, out=logits), out=logits)
    logits /= logits.sum(axis=0)
    return logits


class Fit:
    """Takes turns: Fisher scoring on the weights and rates of error, and EM on where errors go.

    `values` holds the weights, the common log odds of a wrong label, and then each class's bias
    and what it adds to those odds.
    """

    def __init__(
        self, scores: Floats, labels: Labels, trusted: Mask, checked: Matrix | None
    ) -> None:
        members, classes, all_rows = scores.shape
        rows, self.counts = _sample(labels, trusted, classes)
        self.rows, self.checked = rows, np.zeros((classes, classes))
        if checked is not None:
            self.checked = checked * len(rows) / all_rows
        self.scores = scores.take(rows, axis=2)
        self.scores -= self.scores.mean(axis=1, keepdims=True)
        self.units = self.scores.reshape(members, -1).std(axis=1) + 1e-3
        self.scores /= self.units[:, None, None]
        self.labels, self.trusted = labels[rows], np.flatnonzero(trusted[rows])
        self.sampled = np.bincount(self.labels, minlength=classes)
        self.sizes = np.bincount(self.labels, self.counts, classes)
        self.untrusted = np.bincount(self.labels, self.counts * ~trusted[rows], classes)
        self.weights, self.common = slice(members), members
        self.biases, self.own = slice(members + 1, -classes), slice(-classes, None)
        self.values = np.zeros(members + 1 + 2 * classes)
        self.values[self.weights] = _FIRST_WEIGHT / members
        self._steps, self._has_fixed_weights, self._is_even = 0, False, False

    def start_from_guesses(self) -> None:
        classes = len(self.sizes)
        joint = joint_counts(self.logits().argmax(axis=0), self.labels, classes)
        self.destinations, self.spread = destinations(joint, self.sizes), _FIRST_SPREAD
        self.values[self.own], self._steps = 0, 0
        self.prior_odds = np.full(classes, _PRIOR_LOG_ODDS)
        self.precision = np.full(classes, _PRIOR_PRECISION / classes)
        self.values[self.common] = special.logit(
            np.clip(1 - joint.trace() / joint.sum(), *_FIRST_RATES)
        )
        self._expect()

    def hold_even(self) -> None:
        """From now on, errors go to all classes alike, at the rate that they have in all."""
        classes = len(self.sizes)
        rate = min(np.average(self._rates(), weights=self.sizes), _FIRST_RATES[1])
        self.destinations, self._is_even = (1 - np.eye(classes)) / (classes - 1), True
        self.prior_odds = np.full(classes, special.logit(rate))
        self.precision = _HOLDING_PRIOR * self.sizes * rate * (1 - rate) + 1
        self.values[self.common], self.values[self.own] = self.prior_odds[0], 0
        self._expect()

    def even_likelihoods(self, proba: Floats, rates: Floats) -> Matrix:
        """The log likelihood with these chances, under even noise at each of `rates`."""
        own, others = proba[self.labels, np.arange(len(self.labels))], len(proba) - 1
        if_wrong = (1 - own) / others
        if_wrong[self.trusted] = own[self.trusted]
        right, wrong = self.checked.trace(), self.checked.sum() - self.checked.trace()
        by_rows = np.log(own + rates[:, None] * (if_wrong - own)) @ self.counts.astype(float)
        return by_rows + right * np.log1p(-rates) + wrong * np.log(rates / others)

    def converge(self, noise_bonus: float) -> None:
        """The objective gains `noise_bonus` for each wrong label."""
        self.noise_bonus = noise_bonus
        for _ in range(_MOST_STEPS):
            if self._steps % 2 == 0 and len(self.sizes) > 2 and not self._is_even:
                self.destinations = destinations(self._joint(), self.sizes)
                self._expect()
            if self._steps in (3, 6) and not self._is_even:
                self.spread = rate_spread(self._joint())
            self._steps += 1
            if self._step() < _LEAST_GAIN and self._steps > 3:
                break

    def sharpen(self, factor: float) -> None:
        """Scale the logits, and fit the noise to what they no longer explain."""
        self.values[self.weights] *= factor
        self.values[self.biases] *= factor
        self.start_from_guesses()
        self._has_fixed_weights = True
        self.converge(0)
        self._has_fixed_weights = False

    def logits(self) -> Floats:
        values = self.values.astype(np.float32)
        return np.tensordot(values[self.weights], self.scores, 1) + values[self.biases, None]

    def parameters(self) -> tuple[Floats, Floats]:
        """The weights and the biases, for the scores as they were given."""
        weights, biases = self.values[self.weights] / self.units, self.values[self.biases]
        return weights.astype(np.float32), biases.astype(np.float32)

    def shares(self) -> Matrix:
        """Of the true classes."""
        return self.proba @ self.counts / self.sizes.sum()

    def _rates(self) -> Matrix:
        return special.expit(np.clip(self._odds(), -16, 8))

    def _odds(self) -> Matrix:
        return self.values[self.common] + self.values[self.own]

    def matrix(self) -> Matrix:
        return with_rates(self.destinations, self._rates())

    def _expect(self) -> None:
        """Sets `proba`, `posterior` (class, row) and the log `likelihood`."""
        self.proba = softmax(self.logits())
        matrix = self.matrix().astype(np.float32) + 1e-12
        joint = np.repeat(matrix, self.sampled, axis=1)
        joint[:, self.trusted] = 0
        joint[self.labels[self.trusted], self.trusted] = 1
        joint *= self.proba
        likelihoods = joint.sum(axis=0)
        joint /= likelihoods
        self.posterior = joint
        self.likelihood = float(np.log(likelihoods) @ self.counts.astype(float))
        self.likelihood += float(np.sum(self.checked * np.log(matrix)))

    def _joint(self) -> Matrix:
        """The expected rows of each true class and label, without the trusted ones."""
        counts = np.add.reduceat(
            self.posterior * self.counts, np.cumsum(self.sampled) - self.sampled, 1
        )
        return np.maximum(counts - np.diag(self.sizes - self.untrusted), 0) + self.checked

    def _objective(self) -> float:
        weights, biases, own = (self.values[part] for part in (self.weights, self.biases, self.own))
        penalty = _EQUAL_WEIGHTS * len(weights) * weights.var() + _SMALL_WEIGHTS * weights @ weights
        penalty += _SMALL_BIASES * biases @ biases + own @ own / self.spread**2
        penalty += self.precision @ (self._odds() - self.prior_odds) ** 2
        return self.likelihood + self.noise_bonus * self.untrusted @ self._rates() - penalty / 2

    def _priors(self) -> tuple[Matrix, Matrix]:
        """The gradient of the objective beyond the likelihood, and its curvature."""
        size, members, rates = len(self.values), self.common, self._rates()
        curvature, places = np.zeros((size, size)), np.arange(size)
        curvature[self.weights, self.weights] = (_EQUAL_WEIGHTS + _SMALL_WEIGHTS) * np.eye(
            members
        ) - _EQUAL_WEIGHTS / members
        biases, own = places[self.biases], places[self.own]
        curvature[biases, biases], curvature[own, own] = _SMALL_BIASES, self.spread**-2
        gradient = -curvature @ self.values
        by_odds = self.noise_bonus * self.untrusted * rates * (1 - rates)
        by_odds -= self.precision * (self._odds() - self.prior_odds)
        checked = self.checked.sum(axis=1)
        by_odds += checked * (1 - rates) - self.checked.diagonal()
        precision = self.precision + checked * rates * (1 - rates)
        gradient[own] += by_odds
        gradient[self.common] += by_odds.sum()
        curvature[own, own] += precision
        curvature[own, self.common] = curvature[self.common, own] = precision
        curvature[self.common, self.common] = precision.sum()
        return gradient, curvature

    def _row_gradients(self) -> Floats:
        """Of the log likelihood: value, row."""
        gradients = np.empty((len(self.values), len(self.labels)), np.float32)
        by_logit, by_odds = gradients[self.biases], gradients[self.own]
        np.subtract(self.posterior, self.proba, out=by_logit)
        np.einsum("mkn,kn->mn", self.scores, by_logit, out=gradients[self.weights])
        np.multiply(self.posterior, 1 - self._rates().astype(np.float32)[:, None], out=by_odds)
        given = (self.labels, np.arange(len(self.labels)))
        by_odds[given] -= self.posterior[given]
        by_odds[:, self.trusted] = 0
        gradients[self.common] = by_odds.sum(axis=0)
        return gradients

    def _step(self) -> float:
        """One step, halved until it gains. Gives the gain."""
        gradient, curvature = self._priors()
        gradients = self._row_gradients()
        gradient += gradients @ self.counts
        gradients *= np.sqrt(self.counts)
        # With many classes, theirs are taken as independent.
        coupled = len(gradients) if len(gradients) <= _MOST_COUPLED else self.common + 1
        curvature[:coupled, :coupled] += gradients[:coupled] @ gradients[:coupled].T
        curvature[coupled:, coupled:] += np.diag(
            np.einsum("in,in->i", gradients[coupled:], gradients[coupled:])
        )
        direction, start, before = (
            self._direction(gradient, curvature),
            self.values,
            self._objective(),
        )
        for share in 0.5 ** np.arange(_HALVINGS) / max(1, np.abs(direction).max() / _LONGEST_STEP):
            self.values = start + share * direction
            # Labels that are worse than guesses would only mean that classes had swapped names.
            self.values[self.common] = min(self.values[self.common], np.log(len(self.sizes) - 1))
            self._expect()
            if (gain := self._objective() - before) > 0:
                return gain
        self.values = start
        self._expect()
        return 0

    def _direction(self, gradient: Matrix, curvature: Matrix) -> Matrix:
        """Newton's, but a weight that it would make negative goes to 0 instead."""
        is_free, direction = np.ones(len(gradient), bool), np.zeros(len(gradient))
        weights, is_free[self.weights] = self.values[self.weights], not self._has_fixed_weights
        while True:
            pull = gradient[is_free] - curvature[is_free][:, ~is_free] @ direction[~is_free]
            direction[is_free] = np.linalg.solve(curvature[is_free][:, is_free], pull)
            reached = weights + direction[self.weights]
            if reached.min() >= -1e-12:
                return direction
            worst = reached.argmin()
            is_free[worst], direction[worst] = False, -weights[worst]


def _sample(labels: Labels, trusted: Mask, classes: int) -> tuple[NDArray[np.intp], Floats]:
    """Enough rows to fit on, sorted by label, and the weight of each."""
    sizes, most = np.bincount(labels, minlength=classes), max(_MOST_CELLS // classes, _FEWEST_ROWS)
    shares = np.minimum(1, np.maximum(most / len(labels), _FEWEST_ROWS_A_CLASS / sizes))
    rows = np.argsort(labels.astype(np.int16), kind="stable")
    chances = np.where(trusted[rows], 1, shares[labels[rows]])
    is_taken = np.diff(np.floor(np.cumsum(chances) + 0.5), prepend=0) > 0
    return rows[is_taken], (is_taken.mean() / chances[is_taken]).astype(np.float32)
