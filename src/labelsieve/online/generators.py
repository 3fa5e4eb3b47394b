"""The classic artificial streams, as MOA defines them but with no noise of their own.

Each returns an array of features and the true classes, from 0. Plant noise with `labelsieve.noise`.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Generated = tuple[NDArray[np.float64], NDArray[np.int64]]

_REVERSAL_CHANCE = 0.1  # a row, as in MOA


def sea(
    rows: int, thresholds: Sequence[float] = (8, 9, 7, 9.5), width: float = 0, seed: int = 0
) -> Generated:
    """Three features from 0 to 10; class 0 where the first two add up to at most a threshold.

    These are the SEA concepts of Street and Kim (2001).

    Parameters
    ----------
    rows : int
        The length of the stream.
    thresholds : sequence of float, default=(8, 9, 7, 9.5)
        The stream has an equal stretch for each.
    width : float, default=0
        About how many rows each change takes. 0 is sudden.
    seed : int, default=0
        Fixes the stream.

    Returns
    -------
    X, y : ndarray

    Examples
    --------
    >>> X, y = sea(4000)
    >>> bool((y[:1000] == (X[:1000, 0] + X[:1000, 1] > 8)).all())
    True
    """
    random = np.random.default_rng(seed)
    X, concept = 10 * random.random((rows, 3)), np.zeros(rows, np.intp)
    for number in range(1, len(thresholds)):
        past = np.arange(rows) - number * rows // len(thresholds)
        is_new = random.logistic(size=rows) * width / 4 <= past
        concept[is_new] = number
    return X, (X[:, 0] + X[:, 1] > np.asarray(thresholds)[concept]).astype(np.int64)


def hyperplane(
    rows: int, features: int = 10, drifting: int = 2, speed: float = 0.0, seed: int = 0
) -> Generated:
    """Features from 0 to 1; class 1 where their weighted mean is at least a half.

    This is the rotating hyperplane of Hulten et al. (2001).

    Parameters
    ----------
    rows : int
        The length of the stream.
    features : int, default=10
        The number of columns.
    drifting : int, default=2
        So many of the weights move. After each row, each turns round with a chance of 0.1.
    speed : float, default=0.0
        How far they move after each row; 0.001 is usual.
    seed : int, default=0
        Fixes the stream.

    Returns
    -------
    X, y : ndarray

    Examples
    --------
    >>> X, y = hyperplane(1000, speed=0.001)
    >>> X.shape, set(y.tolist())
    ((1000, 10), {0, 1})
    """
    random = np.random.default_rng(seed)
    weights, X = random.random(features), random.random((rows, features))
    score = (X - 0.5) @ weights
    if speed:
        turns = np.cumsum(random.random((rows, drifting)) < _REVERSAL_CHANCE, axis=0)
        steps = speed * (1 - 2 * (turns & 1))
        score += np.einsum("ij,ij->i", X[:, :drifting] - 0.5, np.cumsum(steps, axis=0) - steps)
    return X, (score >= 0).astype(np.int64)


def random_rbf(
    rows: int,
    features: int = 10,
    classes: int = 2,
    centroids: int = 50,
    speed: float = 0.0,
    seed: int = 0,
) -> Generated:
    """Rows scattered around weighted centroids, each of a random class (Bifet et al., 2009).

    Parameters
    ----------
    rows : int
        The length of the stream.
    features : int, default=10
        The number of columns.
    classes, centroids : int, default=2 and 50
        How many there are of each.
    speed : float, default=0.0
        How far the centroids move after each row; 0.0001 and 0.001 are usual. They bounce off the
        walls of the unit cube.
    seed : int, default=0
        Fixes the stream.

    Returns
    -------
    X, y : ndarray

    Examples
    --------
    >>> X, y = random_rbf(1000, classes=3)
    >>> X.shape, set(y.tolist())
    ((1000, 10), {0, 1, 2})
    """
    random = np.random.default_rng(seed)
    starts, headings = random.random((2, centroids, features))
    spreads, weights = random.random((2, centroids))
    class_of = random.integers(classes, size=centroids)
    chosen = random.choice(centroids, rows, p=weights / weights.sum())
    centres = starts[chosen]
    if speed:
        travelled = centres + _unit(headings)[chosen] * (speed * np.arange(rows))[:, None]
        centres = np.abs(travelled - 2 * np.round(travelled / 2))
    distances = random.normal(size=rows) * spreads[chosen]
    X = centres + _unit(random.uniform(-1, 1, (rows, features))) * distances[:, None]
    return X, class_of[chosen]


def _unit(vectors: NDArray[np.float64]) -> NDArray[np.float64]:
    return vectors / np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
