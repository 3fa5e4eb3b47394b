"""A transition matrix from counts of true class and label, pooled as far as the counts allow."""

import numpy as np
from numpy.typing import NDArray
from scipy import special

from labelsieve.metrics.matrices import pair_counts

Matrix = NDArray[np.float64]

# Two grids that the evidence averages over, each from no pooling of the classes to nearly full.
_STRENGTHS = np.geomspace(0.3, 3000, 9)  # of a Dirichlet prior, in rows
_SPREADS = np.geomspace(0.05, 3, 12)  # of the classes' log odds of a wrong label
# The most of the errors that a label is expected to take, over its share of the rows. A judgement.
_MOST_OVER_SHARE = 3


def with_rates(destinations: Matrix, rates: Matrix) -> Matrix:
    return destinations * rates[:, None] + np.diag(1 - rates)


def destinations(joint: Matrix, sizes: NDArray[np.number]) -> Matrix:
    """Where each class's wrong labels go: its own counts, drawn to those of all classes."""
    is_wrong = 1 - np.eye(len(joint))
    wrong, even = joint * is_wrong, np.full(len(joint), 1 / len(joint))
    # A rare label cannot have taken an even share of the errors.
    labels = _shrunk(
        wrong.sum(axis=0, keepdims=True),
        np.minimum(even, _MOST_OVER_SHARE * sizes / sizes.sum())[None],
    )
    shares = _shrunk(wrong, labels * is_wrong) * is_wrong
    return shares / shares.sum(axis=1, keepdims=True)


def _shrunk(counts: Matrix, usual: Matrix) -> Matrix:
    """Each row's shares under a Dirichlet prior around `usual`, of a strength that fits."""
    usual = usual / usual.sum(axis=1, keepdims=True) + 1e-12
    totals = counts.sum(axis=1, keepdims=True)
    seen = counts > 1e-3
    evidence = [
        np.sum(special.betaln(strength, totals + 1e-9) + np.log(totals + 1e-9))
        - np.sum(special.betaln(strength * usual[seen], counts[seen]) + np.log(counts[seen]))
        for strength in _STRENGTHS
    ]
    chances = special.softmax(evidence)
    strength = np.exp(chances @ np.log(_STRENGTHS))
    return (counts + strength * usual) / (totals + strength)


def rate_spread(joint: Matrix) -> float:
    """How far the classes' log odds of a wrong label differ, beyond chance."""
    right = joint.diagonal() + 0.5
    wrong = joint.sum(axis=1) - joint.diagonal() + 0.5
    # The counts are themselves estimates, which about doubles their variance.
    odds, chance = np.log(wrong / right), 2 / wrong + 1 / right
    spreads = _SPREADS[:, None]
    weights = 1 / (chance + spreads**2)
    apart = odds - (weights * odds).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
    evidence = (np.log(weights) - weights * apart**2).sum(axis=1) - np.log(weights.sum(axis=1))
    return float(np.exp(special.softmax(evidence / 2) @ np.log(spreads[:, 0])))


def joint_counts(true: NDArray[np.integer], labels: NDArray[np.integer], classes: int) -> Matrix:
    return pair_counts(true, labels, classes, classes)


def summed_by(sides: NDArray[np.integer], values: NDArray[np.floating], count: int) -> Matrix:
    """Side, column: the sum of the rows of `values` that are on each side."""
    return np.array([np.bincount(sides, column, count) for column in values.T], float).T
