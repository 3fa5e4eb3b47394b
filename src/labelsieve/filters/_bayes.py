"""Naive Bayes on mixed attributes, which three filters use."""

import numpy as np
from numpy.typing import NDArray

from labelsieve.features.attributes import UNKNOWN
from labelsieve.filters._base import Sample

# Of the attribute's own. A judgement: else one that is constant in a class would decide alone.
_LEAST_VARIANCE = 1e-3


def log_likelihoods(sample: Sample, weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """Of each row under each class, with no prior: Gaussians, and Laplace's counts."""
    attributes, members = sample.attributes, np.eye(sample.classes)[sample.given] * weights[:, None]
    width = len(attributes.means)
    known = sample.cells[:, :width] != UNKNOWN
    z = known * (sample.cells[:, :width] - attributes.means) / attributes.deviations
    sizes = members.T @ known + 1e-9
    means = members.T @ z / sizes
    variances = members.T @ z**2 / sizes - means**2 + _LEAST_VARIANCE
    scores = z @ (means / variances).T - z**2 @ (0.5 / variances).T
    scores -= known @ (means**2 / variances + np.log(variances)).T / 2
    for cells, levels in zip(sample.cells.T[width:], attributes.levels[width:], strict=True):
        rows = np.flatnonzero(cells != UNKNOWN)
        codes, counts = cells[rows].astype(int), np.ones((levels, sample.classes))
        np.add.at(counts, (codes, sample.given[rows]), weights[rows])
        scores[rows] += np.log(counts / counts.sum(axis=0))[codes]
    return scores


def log_posteriors(sample: Sample, weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """Up to a constant for each row."""
    sizes = np.bincount(sample.given, weights, sample.classes)
    return log_likelihoods(sample, weights) + np.log(sizes + 1e-300)
