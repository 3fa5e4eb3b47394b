"""How well a model does under noise. Classes count from 0, and -1 is no prediction."""

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.integer]
Values = NDArray[np.float64]

# Our own definition: a shorter window would date a recovery more finely, and find more by luck.
_RECOVERY_WINDOW, _RECOVERY_GAP = 200, 0.02
_WINDOW = 1000  # MOA's default


def _counts(truth: Codes, predicted: Codes) -> list[NDArray[np.intp]]:
    """For each class: its rows, its predictions, and the right ones."""
    size = max(truth.max(), predicted.max()) + 1
    parts = truth, predicted[predicted >= 0], truth[truth == predicted]
    return [np.bincount(part, minlength=size) for part in parts]


def macro_f1(truth: Codes, predicted: Codes) -> float:
    """The mean F1 score of the classes that occur in the truth or the predictions.

    Parameters
    ----------
    truth, predicted : ndarray of int
        Classes count from 0, and a prediction of -1 is none.

    Returns
    -------
    float

    Examples
    --------
    >>> round(macro_f1(np.array([0, 0, 1, 1]), np.array([0, 1, 1, 1])), 3)
    0.733
    """
    rows, guesses, right = _counts(truth, predicted)
    occurs = rows + guesses > 0
    return float(np.mean(2 * right[occurs] / (rows + guesses)[occurs]))


def kappa(truth: Codes, predicted: Codes) -> float:
    """Cohen's kappa: the share of the errors of guessing that the predictions avoid.

    Parameters
    ----------
    truth, predicted : ndarray of int
        Classes count from 0, and a prediction of -1 is none.

    Returns
    -------
    float

    Examples
    --------
    >>> kappa(np.array([0, 0, 1, 1]), np.array([0, 1, 1, 1]))
    0.5
    """
    rows, guesses, right = (counts / len(truth) for counts in _counts(truth, predicted))
    return float((right.sum() - rows @ guesses) / (1 - rows @ guesses or 1))


def chance_agreement(labels: Codes, others: Codes) -> tuple[float, float]:
    """Cohen's kappa of two labellings, and its standard error if they were unrelated.

    Parameters
    ----------
    labels, others : ndarray of int
        Classes count from 0.

    Returns
    -------
    kappa, error : float
        The error is infinite where there is nothing to compare.

    Examples
    --------
    >>> chance_agreement(np.array([0, 0, 1, 1]), np.array([0, 1, 1, 1]))
    (0.5, 0.5)
    """
    if not len(labels):
        return 0, np.inf
    rows, guesses, _ = (counts / len(labels) for counts in _counts(labels, others))
    by_chance = rows @ guesses
    variance = by_chance / (1 - by_chance) / len(labels) if by_chance < 1 else np.inf
    return kappa(labels, others), float(variance**0.5)


def relative_loss(clean: Values, noisy: Values) -> Values:
    """The relative loss of accuracy (RLA). Alone, it would reward a model that is always bad.

    Parameters
    ----------
    clean, noisy : float or ndarray
        Accuracies, after training without noise and with it.

    Returns
    -------
    float or ndarray
        `(clean - noisy) / clean`.

    Examples
    --------
    >>> round(relative_loss(0.8, 0.6), 2)
    0.25
    """
    return (clean - noisy) / clean


def equalized_loss(clean: Values, noisy: Values) -> Values:
    """The equalized loss of accuracy (ELA) of Sáez, Luengo and Herrera (2016).

    Parameters
    ----------
    clean, noisy : float or ndarray
        Accuracies, after training without noise and with it.

    Returns
    -------
    float or ndarray
        `(1 - noisy) / clean`.

    Examples
    --------
    >>> equalized_loss(0.8, 0.6)
    0.5
    """
    return (1 - noisy) / clean


def stability(is_right: NDArray[np.bool_]) -> float:
    """The standard deviation of accuracy over windows of 1,000 rows, or of a tenth if less.

    Parameters
    ----------
    is_right : ndarray of bool
        For each row of a stream, whether its prequential prediction was right.

    Returns
    -------
    float

    Examples
    --------
    >>> stability(np.arange(100) < 50)
    0.5
    """
    size = max(1, min(_WINDOW, len(is_right) // 10))
    return float(is_right[: len(is_right) // size * size].reshape(-1, size).mean(axis=1).std())


def recovery_time(is_right: NDArray[np.bool_], start: int, stop: int) -> int | None:
    """The rows that a learner takes to regain its accuracy after a burst of noise or a drift.

    Parameters
    ----------
    is_right : ndarray of bool
        For each row of a stream, whether its prequential prediction was right.
    start, stop : int
        The first row of the disturbance, and the first after it.

    Returns
    -------
    int or None
        Rows from `stop` to the first window of 200 that is within 2 points of the 1,000 rows before
        `start`. None if there is no such window.

    Examples
    --------
    >>> is_right = np.repeat([True, False, True], [1000, 150, 500])
    >>> recovery_time(is_right, start=1000, stop=1050)
    96
    """
    sums = np.cumsum(np.r_[0, is_right[stop:]])
    later = (sums[_RECOVERY_WINDOW:] - sums[:-_RECOVERY_WINDOW]) / _RECOVERY_WINDOW
    back = np.flatnonzero(later >= is_right[max(0, start - _WINDOW) : start].mean() - _RECOVERY_GAP)
    return int(back[0]) if len(back) else None


def forgetting(accuracies: Values) -> float:
    """The best of a learner's accuracies on some fixed rows, less its last.

    Parameters
    ----------
    accuracies : ndarray
        On those rows, in order of time.

    Returns
    -------
    float

    Examples
    --------
    >>> forgetting(np.array([0.5, 1.0, 0.75]))
    0.25
    """
    return float(accuracies.max() - accuracies[-1])
