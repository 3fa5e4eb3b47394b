"""Readings of the rows that each true class (down) has with each label (across)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_LEAST_SHARE = 0.02  # a judgement: rarer mistakes would crowd a report, and are mostly chance


def noise_matrix(counts: NDArray[np.float64]) -> NDArray[np.float64]:
    """The transition matrix: the chance that each true class gets each label.

    Parameters
    ----------
    counts : ndarray of shape (n_classes, n_classes)
        The rows of each true class (down) that have each label (across).

    Returns
    -------
    ndarray of shape (n_classes, n_classes)
        To four decimals. A class that had no rows has zeros.

    Examples
    --------
    >>> noise_matrix(np.array([[90, 10], [0, 50]])).tolist()
    [[0.9, 0.1], [0.0, 1.0]]
    """
    return (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9)).round(4)


def commonest_mistakes(
    counts: NDArray[np.float64], classes: Sequence[str], most: int
) -> list[tuple[str, str, float, float]]:
    """The commonest wrong labels, of those that take a row and 2% of their true class.

    Parameters
    ----------
    counts : ndarray of shape (n_classes, n_classes)
        The rows of each true class (down) that have each label (across).
    classes : sequence of str
        Their names.
    most : int
        How many to list at most.

    Returns
    -------
    list of tuple
        The true class, the label, the rows and their share of the class.

    Examples
    --------
    >>> commonest_mistakes(np.array([[90, 10], [0, 50]]), ["cat", "dog"], most=3)
    [('cat', 'dog', 10.0, 0.1)]
    """
    shares = noise_matrix(counts)
    wrong = counts * (1 - np.eye(len(counts))) * (shares >= _LEAST_SHARE)
    places = (divmod(int(i), len(counts)) for i in np.argsort(-wrong, axis=None)[:most])
    return [
        (classes[k], classes[j], float(counts[k, j]), float(shares[k, j]))
        for k, j in places
        if wrong[k, j] >= 1
    ]


def pair_counts(
    down: NDArray[np.integer], across: NDArray[np.integer], height: int, width: int
) -> NDArray[np.float64]:
    """How often each pair of codes occurs."""
    cells = down.astype(np.int64) * width + across
    return np.bincount(cells, minlength=height * width).reshape(height, width).astype(float)
