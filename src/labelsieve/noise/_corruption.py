"""Plant label errors at random, by a transition matrix."""

import numpy as np
from numpy.typing import NDArray


def even_matrix(n_classes: int, rate: float) -> NDArray[np.float64]:
    """The transition matrix of symmetric noise: a wrong label is any other class.

    Parameters
    ----------
    n_classes : int
        The number of classes.
    rate : float
        The share of each class that gets a wrong label.

    Returns
    -------
    ndarray of shape (n_classes, n_classes)
        True classes go down, and labels across.

    Examples
    --------
    >>> even_matrix(3, 0.2)[0].tolist()
    [0.8, 0.1, 0.1]
    """
    matrix = np.full((n_classes, n_classes), rate / (n_classes - 1))
    np.fill_diagonal(matrix, 1 - rate)
    return matrix


def next_class_matrix(n_classes: int, rate: float) -> NDArray[np.float64]:
    """The transition matrix of pair flips: each class goes to the next, the last to the first.

    Parameters
    ----------
    n_classes : int
        The number of classes.
    rate : float
        The share of each class that gets a wrong label.

    Returns
    -------
    ndarray of shape (n_classes, n_classes)
        True classes go down, and labels across.

    Examples
    --------
    >>> next_class_matrix(3, 0.2)[2].tolist()
    [0.2, 0.0, 0.8]
    """
    same = np.eye(n_classes)
    return (1 - rate) * same + rate * np.roll(same, 1, axis=1)


def flip_labels(
    classes: NDArray[np.integer], matrix: NDArray[np.float64], seed: int = 0
) -> NDArray[np.int64]:
    """Plant class-conditional noise, by a transition matrix.

    Parameters
    ----------
    classes : ndarray of int
        The true classes, counted from 0.
    matrix : ndarray of shape (n_classes, n_classes)
        `matrix[k, j]` is the chance that a row of class k is labelled j.
    seed : int, default=0
        The same seed gives the same labels.

    Returns
    -------
    ndarray of int
        The noisy labels.

    Examples
    --------
    >>> flip_labels(np.array([0, 1, 2]), next_class_matrix(3, rate=1)).tolist()
    [1, 2, 0]
    """
    return drawn_labels(classes, matrix, np.random.default_rng(seed).random(len(classes)))


def drawn_labels(
    classes: NDArray[np.integer], matrix: NDArray[np.float64], draws: NDArray[np.float64]
) -> NDArray[np.int64]:
    """`draws` are uniform, from 0 to 1."""
    bounds = np.cumsum(matrix, axis=1)[:, :-1]
    labels = np.zeros(len(classes), np.int64)
    for k, class_bounds in enumerate(bounds):
        rows = classes == k
        labels[rows] = np.searchsorted(class_bounds, draws[rows], side="right")
    return labels
