"""Fit the chances of the true classes and the transition matrix together, from members' scores.

The scores are stacked into a softmax p(k | x). With the matrix T, the given label j has the
likelihood Σ p(k | x)·T[k, j], whose sum over rows is maximised. Scores must be out-of-fold, and
have a member, a class and a row as their axes. Every class must be some row's label.

`checked` counts the reviewed rows by their true class and the label that they had. A review takes
the plainest errors, so without those the labels that are left would hide their noise.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsieve.detect.overlap import without_overlap
from labelsieve.detect.stacking_fit import Fit, Floats, Labels, Mask, softmax
from labelsieve.detect.transition import Matrix, destinations, with_rates

_MOST_UNMIXED_RATE = 0.35  # below a half, so that the matrix has an inverse that magnifies little
# An unsure model with clean labels can fit as well as a sure one with noise. For correcting the
# labels that members learn from, the second is the safer guess: even noise moves no boundary. So
# each wrong label gains a little. The second figure is spread over the rows of a table.
_BONUS_A_ROW, _BONUS_IN_ALL = 0.025, 40
_INVERSE_TEMPERATURES = np.geomspace(0.03, 1, 30, dtype=np.float32)  # a grid, in steps of 13%
_MIXING_WEIGHTS = (0.03, 0.1, 0.3, 0.6, 0.9, 0.99)  # a grid, of the model against the class shares


@dataclass(frozen=True)
class Stacker:
    weights: Floats
    biases: Floats
    matrix: Matrix  # true class, label
    blur: Floats | None = None  # from the softmax's classes to those that they overlap

    def proba(self, scores: Floats, unmixing: Floats | None = None) -> Floats:
        """Row, class."""
        logits = np.tensordot(self.weights, scores, 1)
        logits = logits if unmixing is None else unmixing @ logits
        proba = softmax(logits + self.biases[:, None])
        return (proba if self.blur is None else self.blur.T @ proba).T


def posterior(
    proba: NDArray[np.floating], labels: Labels, matrix: Matrix, trusted: Mask
) -> NDArray[Any]:
    """The chance of each true class, once a row's label is seen too."""
    joint = matrix.T.astype(proba.dtype)[labels]
    joint[trusted] = np.eye(len(matrix))[labels[trusted]]
    joint *= proba
    joint /= np.einsum("ij->i", joint)[:, None]
    return joint


def gain_over_guessing(proba: NDArray[np.floating], labels: Labels, trusted: Mask) -> float:
    """In log likelihood. The matrix is left out: with many classes, one fits any labels."""
    rows = np.flatnonzero(~trusted)
    lift = proba[rows, labels[rows]] / (np.bincount(labels) / len(labels))[labels[rows]]
    return float(max(np.log1p(weight * (lift - 1)).sum() for weight in _MIXING_WEIGHTS))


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
    matrix = with_rates(destinations(joint, sizes), np.minimum(rates, _MOST_UNMIXED_RATE))
    return np.linalg.inv(matrix).T.astype(np.float32)


def correcting_stacker(
    shares: Floats, labels: Labels, trusted: Mask, checked: Matrix | None = None
) -> Stacker:
    """Stack plain `shares`, unmixed. Their logarithms could mimic any noise, and so hide it."""
    fit = Fit(shares, labels, trusted, checked)
    fit.start_from_guesses()
    fit.converge(_BONUS_A_ROW + _BONUS_IN_ALL / len(fit.labels))
    return Stacker(*fit.parameters(), *without_overlap(fit))


def taught_stacker(scores: Floats, labels: Labels, chances: Floats, matrix: Matrix) -> Stacker:
    """For the likeliest classes, and then only as sure as their `chances` (row, class) bear out."""
    fit = Fit(scores, labels, np.ones(len(labels), bool), None)
    fit.start_from_guesses()
    fit.converge(0)
    (weights, biases), logits, truth = fit.parameters(), fit.logits(), chances[fit.rows].T
    scale = max(
        _INVERSE_TEMPERATURES,
        key=lambda scale: (truth * np.log(softmax(scale * logits))).sum(axis=0) @ fit.counts,
    )
    return Stacker(scale * weights, scale * biases, matrix)
