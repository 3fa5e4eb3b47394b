"""Fit the chances of the true classes and the noise matrix together, from members' scores.

The scores are weighed into a softmax p(k | x). With the matrix T, the given label j has the
likelihood Σ p(k | x)·T[k, j], whose sum over rows is maximised. Scores must be out of sample, and
have a member, a class and a row as their axes. Every class must be some row's label.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

from labelsieve.noise._matrices import Matrix, destinations, joint_counts, rate_spread, with_rates

Floats = NDArray[np.float32]
Labels = NDArray[np.integer]
Mask = NDArray[np.bool_]

_ROUNDS = (12, 12)  # steps of L-BFGS
_MOST_CELLS = 150_000
_FEWEST_ROWS, _FEWEST_ROWS_A_CLASS = 10_000, 100

# Precisions of the priors. Likelihood under noise cannot judge how members rank the unlikely
# classes, and for those an even mix is the best guess.
_EVENNESS, _SMALL_WEIGHTS, _SMALL_BIASES = 3.0, 0.1, 0.25
_TRUST_IN_EARLIER = 0.3
# An unsure model with clean labels fits as well as a sure one with noise. This gain for each wrong
# label breaks the tie: the rows that the model is surest of are taken to be truly of their class.
_LEANING = 0.03


@dataclass(frozen=True)
class Blend:
    weights: Floats
    biases: Floats
    matrix: Matrix  # true class, label

    def proba(self, scores: Floats, unmixing: Floats | None = None) -> Floats:
        """Row, class."""
        logits = np.tensordot(self.weights, scores, 1)
        logits = logits if unmixing is None else unmixing @ logits
        return _softmax(logits + self.biases[:, None]).T


def posterior(
    proba: NDArray[np.floating], labels: Labels, matrix: Matrix, trusted: Mask
) -> NDArray[np.floating]:
    """The chance of each true class, once a row's label is seen too."""
    joint = matrix.T.astype(proba.dtype)[labels]
    joint[trusted] = np.eye(len(matrix))[labels[trusted]]
    joint *= proba
    joint /= np.einsum("ij->i", joint)[:, None]
    return joint


def unmixing(shares: Floats, labels: Labels) -> Floats:
    """The matrix that turns shares of the labels into rough shares of the true classes.

    The rows that are surest of each class show where its labels go.
    """
    classes, mean = shares.shape[1], shares.mean(axis=0)
    sizes, joint = np.bincount(labels, minlength=classes), np.zeros((classes, classes))
    for k, size in enumerate(sizes):
        surest = np.argpartition(-mean[k], size // 2)[: size // 2]
        joint[k] = np.bincount(labels[surest], minlength=classes)
    rates = 1 - (joint.diagonal() + 2) / (joint.sum(axis=1) + 2)
    # Below a half, the matrix always has an inverse.
    matrix = with_rates(destinations(joint, sizes), np.minimum(rates, 0.35))
    return np.linalg.inv(matrix).T.astype(np.float32)


def fit_blend(scores: Floats, labels: Labels, trusted: Mask, earlier: Blend | None = None) -> Blend:
    """The rates of error stay near those of an `earlier` blend, unless the scores say otherwise."""
    fit = _Fit(scores, labels, trusted)
    fit.start(earlier)
    for steps in _ROUNDS:
        fit.improve(steps)
    weights = fit.weights / fit.units
    return Blend(weights.astype(np.float32), fit.biases.astype(np.float32), fit.matrix())


def _softmax(logits: Floats) -> Floats:
    """Down the columns, in place. No chance is 0."""
    logits -= logits.max(axis=0)
    np.exp(np.maximum(logits, -40, out=logits), out=logits)
    logits /= logits.sum(axis=0)
    return logits


class _Fit:
    """Takes turns: L-BFGS on the weights and rates of error, then EM on where the errors go.

    A class's log odds of a wrong label are `common + own`.
    """

    def __init__(self, scores: Floats, labels: Labels, trusted: Mask) -> None:
        members, classes, _ = scores.shape
        rows, self.counts = _sample(labels, trusted, classes)
        self.scores = scores.take(rows, axis=2)
        self.scores -= self.scores.mean(axis=1, keepdims=True)
        self.units = self.scores.reshape(members, -1).std(axis=1) + 1e-3
        self.scores /= self.units[:, None, None]
        self.labels, self.trusted = labels[rows], np.flatnonzero(trusted[rows])
        self.runs = np.bincount(self.labels, minlength=classes)
        self.sizes = np.bincount(self.labels, self.counts, classes)
        self.trusted_sizes = np.bincount(
            self.labels[self.trusted], self.counts[self.trusted], classes
        )
        self.weights, self.biases = np.full(members, 8 / members), np.zeros(classes)

    def start(self, earlier: Blend | None) -> None:
        classes = len(self.sizes)
        self.sureness = np.full(classes, 0.1 / classes)
        if earlier is None:
            joint = joint_counts(self.scores.sum(axis=0).argmax(axis=0), self.labels, classes)
            self.destinations, self.expected = (
                destinations(joint, self.sizes),
                np.full(classes, -3.0),
            )
            self.common = special.logit(np.clip(1 - joint.trace() / joint.sum(), 0.02, 0.45))
            self.own, self.spread = np.zeros(classes), 0.5
        else:
            rates = 1 - earlier.matrix.diagonal()
            self.destinations = earlier.matrix * (1 - np.eye(classes)) / rates[:, None]
            self.expected = special.logit(rates)
            self.sureness += _TRUST_IN_EARLIER * self.sizes * rates * (1 - rates)
            self.common, self.own = self.expected.mean(), self.expected - self.expected.mean()
            self.spread = self.own.std() + 0.1
        self._expect()
        self._update_destinations()

    def matrix(self) -> Matrix:
        return with_rates(self.destinations, self._rates())

    def _rates(self) -> Matrix:
        return special.expit(np.clip(self.common + self.own, -16, 8))

    def _expect(self) -> tuple[float, Floats]:
        """The log likelihood and its slope in the logits. Also sets the expected `joint` counts."""
        logits = np.tensordot(self.weights.astype(np.float32), self.scores, 1)
        logits += self.biases.astype(np.float32)[:, None]
        proba = _softmax(logits)
        joint = np.repeat(self.matrix().astype(np.float32) + 1e-12, self.runs, axis=1)
        joint[:, self.trusted] = 0
        joint[self.labels[self.trusted], self.trusted] = 1
        joint *= proba
        likelihoods = joint.sum(axis=0)
        joint *= self.counts / likelihoods
        counts = np.add.reduceat(joint, np.cumsum(self.runs) - self.runs, axis=1)
        self.joint = np.maximum(counts - np.diag(self.trusted_sizes), 0)
        proba *= self.counts
        joint -= proba
        return float(np.log(likelihoods) @ self.counts.astype(float)), joint

    def _loss(self, values: Matrix) -> tuple[float, Matrix]:
        self._set(values)
        likelihood, slopes = self._expect()
        rates, leaning = self._rates(), _LEANING * (self.sizes - self.trusted_sizes)
        uneven, surprise = (
            self.weights - self.weights.mean(),
            self.common + self.own - self.expected,
        )
        # Each prior is a Gaussian: what it is about, and its pull back.
        pulls = [
            (self.weights, _EVENNESS * uneven + _SMALL_WEIGHTS * self.weights),
            (self.biases, _SMALL_BIASES * self.biases),
            (self.own, self.own / self.spread**2),
            (surprise, self.sureness * surprise),
        ]
        by_rate = self.joint.sum(axis=1) * (1 - rates) - self.joint.diagonal()
        by_rate += leaning * rates * (1 - rates) - pulls[3][1]
        by_weight = self.scores.reshape(len(self.weights), -1) @ slopes.ravel() - pulls[0][1]
        slope = [
            by_weight,
            slopes.sum(axis=1) - pulls[1][1],
            by_rate - pulls[2][1],
            [by_rate.sum()],
        ]
        loss = sum(value @ pull for value, pull in pulls) / 2 - likelihood - leaning @ rates
        return loss, -np.concatenate(slope) * self.steps

    def _set(self, values: Matrix) -> None:
        values, members, classes = values * self.steps, len(self.weights), len(self.biases)
        self.weights, self.biases = values[:members], values[members : members + classes]
        self.own, self.common = values[members + classes : -1], values[-1]

    def improve(self, steps: int) -> None:
        members, rows = len(self.weights), self.sizes.sum()
        # Rough curvatures put all the parameters on one scale, which L-BFGS needs.
        curvatures = np.r_[
            np.full(members, 0.05 * rows + _EVENNESS),
            0.1 * self.sizes + _SMALL_BIASES,
            0.1 * self.sizes + self.spread**-2,
            0.1 * rows,
        ]
        self.steps = curvatures**-0.5
        start = np.r_[self.weights, self.biases, self.own, self.common] / self.steps
        lowest, highest = np.full(len(start), -np.inf), np.full(len(start), np.inf)
        lowest[:members] = 0
        # Labels that are worse than guesses would only mean that the classes had swapped names.
        highest[-1] = np.log(len(self.biases) - 1) / self.steps[-1]
        best = optimize.minimize(
            self._loss,
            start,
            jac=True,
            method="L-BFGS-B",
            bounds=optimize.Bounds(lowest, highest),
            options={"maxiter": steps, "ftol": 1e-6},
        )
        self._set(best.x)
        self._update_destinations()
        self.spread = rate_spread(self.joint)

    def _update_destinations(self) -> None:
        for _ in range(2 if len(self.sizes) > 2 else 0):
            self.destinations = destinations(self.joint, self.sizes)
            self._expect()


def _sample(labels: Labels, trusted: Mask, classes: int) -> tuple[NDArray[np.intp], Floats]:
    """Enough rows to fit on, sorted by label, and the weight of each."""
    sizes, most = np.bincount(labels, minlength=classes), max(_MOST_CELLS // classes, _FEWEST_ROWS)
    shares = np.minimum(1, np.maximum(most / len(labels), _FEWEST_ROWS_A_CLASS / sizes))
    rows = np.argsort(labels.astype(np.int16), kind="stable")
    chances = np.where(trusted[rows], 1, shares[labels[rows]])
    is_taken = np.diff(np.floor(np.cumsum(chances) + 0.5), prepend=0) > 0
    return rows[is_taken], (is_taken.mean() / chances[is_taken]).astype(np.float32)
