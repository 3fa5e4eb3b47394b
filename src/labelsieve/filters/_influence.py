"""Filters that flip one label at a time, and see what that does to the other rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from scipy.spatial import distance

from labelsieve.compiled import Routine, in_threads, subroutine
from labelsieve.filters._base import Filter, Mask, Rows, Sample

Values = NDArray[np.float64]

# The sum of an epoch's step sizes. A judgement: with whole steps, any flip would change the result
# at random.
_STEP_BUDGET = 1.0


def _by_both_sides(sample: Sample, flags: Callable[[Values], Mask]) -> Mask:
    """One class against the rest: a row's own class must reject it, and another claim it."""
    sides = list(sample.each_against_the_rest())
    found = np.array(in_threads(lambda is_positive: flags(2.0 * is_positive - 1), sides))
    if len(sides) == 1:
        return found[0]
    is_own = np.array(sides)
    return np.logical_and((found & is_own).any(axis=0), (found & ~is_own).any(axis=0))


class LOOPC(Filter):
    """The leave-one-out perturbed classification of Malossini, Blanzieri and Ng (2006).

    Each row is predicted without itself, with each other label flipped in turn. In our form, kernel
    ridge regression stands in for the SVM, which gives all n² fits from one; and with many classes,
    a row's own class must reject it and another claim it.

    Parameters
    ----------
    rule : {"stability", "sensitivity"}, default="stability"
        Flag a row if most of those predictions contradict its label, or if flipping its label
        lowers the leave-one-out error.
    ridge : float, default=0.5
        The regression's penalty.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2  # a wrong label
    >>> bool(LOOPC().fit(X, y).flagged_[7])
    True
    """

    most_rows = 5000  # a matrix of all pairs is inverted

    def __init__(self, rule: str = "stability", ridge: float = 0.5) -> None:
        self.rule, self.ridge = rule, ridge

    def _flags(self, sample: Sample) -> Mask:
        squares = distance.pdist(sample.points, "sqeuclidean")
        kernel = 1 + np.exp(distance.squareform(squares * (-2 / (squares.mean() or 1))))
        inverse = linalg.inv(kernel + self.ridge * np.eye(len(sample)))
        # What each label (across) adds to the prediction for a row that is left out (down).
        pull = (np.eye(len(sample)) - inverse / inverse.diagonal()[:, None]).astype(np.float32)

        def flags(signs: Values) -> Mask:
            signed = pull * np.outer(signs, signs).astype(np.float32)
            margins = signed.sum(axis=1)
            is_wrong = margins[:, None] < 2 * signed
            if self.rule == "stability":
                return 2 * is_wrong.sum(axis=1) > len(signs)
            np.fill_diagonal(is_wrong, margins > 0)
            return is_wrong.sum(axis=0) < np.sum(margins < 0)

        return _by_both_sides(sample, flags)


@subroutine
def _margins(points: Values, signs: Values, epochs: int) -> Values:
    """Of the averaged perceptron."""
    weights, mean = np.zeros(points.shape[1]), np.zeros(points.shape[1])
    margins, steps = np.zeros(len(signs)), epochs * len(signs)
    rate = _STEP_BUDGET / len(signs)
    for step in range(steps):
        row, score = step % len(signs), 0.0
        for j in range(len(weights)):
            score += weights[j] * points[row, j]
        if score * signs[row] < 1:
            for j in range(len(weights)):
                weights[j] += rate * signs[row] * points[row, j]
                mean[j] += rate * signs[row] * points[row, j] * (1 - step / steps)
    for row in range(len(signs)):
        for j in range(len(weights)):
            margins[row] += signs[row] * points[row, j] * mean[j]
    return margins


@Routine
def _helpful_flips(points: Values, signs: Values, epochs: int) -> Mask:
    before, helps = _margins(points, signs, epochs), np.zeros(len(signs), np.bool_)
    for row in range(len(signs)):
        if before[row] < 0:
            signs[row] *= -1
            after, fall = _margins(points, signs, epochs), 0.0
            signs[row] *= -1
            for other in range(len(signs)):
                fall += (other != row) * (min(after[other], 1) - min(before[other], 1))
            helps[row] = fall > 0
    return helps


class PerceptronPerturbation(Filter):
    """Flag a row if flipping its label lowers a perceptron's loss on the other rows.

    We found no published definition, so the details are ours: an averaged perceptron with a margin
    and small steps, the same order of rows each time, the hinge loss, only the rows that it gets
    wrong, and many classes as in `LOOPC`.

    Parameters
    ----------
    epochs : int, default=5
        Passes over the rows in each fit.
    random_state : int or numpy.random.RandomState, default=0
        Seeds its random choices.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2  # a wrong label
    >>> bool(PerceptronPerturbation().fit(X, y).flagged_[7])
    True
    """

    most_rows = 3000  # each misclassified row takes a fit of its own

    def __init__(self, epochs: int = 5, random_state: Any = 0) -> None:
        self.epochs, self.random_state = epochs, random_state

    def _flags(self, sample: Sample) -> Mask:
        order: Rows = sample.random.permutation(len(sample))
        points = np.c_[sample.points, np.ones(len(sample))][order]
        return _by_both_sides(
            sample, lambda signs: _helpful_flips(points, signs[order], self.epochs)[order.argsort()]
        )
