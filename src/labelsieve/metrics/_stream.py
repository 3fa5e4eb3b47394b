"""How a stream learner is doing: against the given labels, by its own estimate, and in truth."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelsieve.metrics.matrices import pair_counts

Codes = NDArray[np.int32]  # classes count from 0; -1 is none


@dataclass(frozen=True)
class StreamMeasures:
    """Prequential measures of some rows: shares from 0 to 1, or None where no row could tell.

    Parameters
    ----------
    accuracy_given, accuracy_estimated, accuracy_true : float or None
        Against the given labels, by the learner's own estimate, and against the true classes.
    noise_rate_estimated, noise_rate_true : float or None
        The share of wrong labels, by the learner's own estimate and in truth.

    Examples
    --------
    >>> tally = np.array([(7, 10), (9, 10), (0, 0), (2, 10), (0, 0)])
    >>> measures = StreamMeasures.of(tally)
    >>> measures.accuracy_given, measures.accuracy_true
    (0.7, None)
    """

    accuracy_given: float | None
    accuracy_estimated: float | None
    accuracy_true: float | None
    noise_rate_estimated: float | None
    noise_rate_true: float | None

    @classmethod
    def of(cls, tally: NDArray[np.float64]) -> "StreamMeasures":
        """From a sum and a row count for each measure, as `Scored.tally` gives them."""
        shares = (min(max(part / rows, 0), 1) if rows else None for part, rows in tally.tolist())
        return cls(*(None if share is None else round(float(share), 4) for share in shares))


class Scored(NamedTuple):
    """What a learner said of each row of a block, beside its label.

    Parameters
    ----------
    predicted, given, truth : ndarray of int
        Classes count from 0, and -1 is none. For a late label, the prediction is the one that was
        made when its row came.
    confidence, p_right : ndarray of float
        The chance that the prediction is right, before the label is seen and after.
    p_wrong : ndarray of float
        The chance that the label is wrong.
    is_late : ndarray of bool
        Whether the label came after its row.
    had_truth : ndarray of bool
        Whether that row came with its true class, and was scored against it then.

    Examples
    --------
    >>> given, no = np.array([0, 1, 1, 1]), np.zeros(4, bool)
    >>> predicted, sure = np.array([0, 0, 1, 1]), np.full(4, 0.9)
    >>> scored = Scored(predicted, sure, given, sure, 1 - sure, np.full(4, -1), no, no)
    >>> StreamMeasures.of(scored.tally()).accuracy_given
    0.75
    """

    predicted: Codes
    confidence: NDArray[np.float32]
    given: Codes
    p_right: NDArray[np.float32]
    p_wrong: NDArray[np.float32]
    truth: Codes
    is_late: NDArray[np.bool_]
    had_truth: NDArray[np.bool_]

    def part(self, rows: slice) -> "Scored":
        return Scored._make(array[rows] for array in self)

    def tally(self) -> NDArray[np.float64]:
        """A sum and a row count for each of the `StreamMeasures`.

        A row that came before anything was learned counts as a miss.
        """
        labelled, known, count = self.given >= 0, self.truth >= 0, np.count_nonzero
        checked, both, is_predicted = known & ~self.had_truth, labelled & known, self.predicted >= 0
        # Until its label came, a row counted by its confidence.
        right = self.p_right.sum(dtype=float, where=is_predicted)
        right -= self.confidence.sum(dtype=float, where=is_predicted & self.is_late)
        return np.array(
            [
                (count(labelled & (self.predicted == self.given)), count(labelled)),
                (right, count(~self.is_late)),
                (count(checked & (self.predicted == self.truth)), count(checked)),
                (self.p_wrong.sum(dtype=float, where=labelled), count(labelled)),
                (count(both & (self.given != self.truth)), count(both)),
            ]
        )


def estimate_shift(right: float, wrong: float) -> NDArray[np.float64]:
    """A tally that corrects the estimates, to be added to that of `Scored.tally`.

    Parameters
    ----------
    right, wrong : float
        What to add to the estimated numbers of right predictions and of wrong labels.

    Returns
    -------
    ndarray of shape (5, 2)

    Examples
    --------
    >>> StreamMeasures.of(np.full((5, 2), [5, 10]) + estimate_shift(2, 0)).accuracy_estimated
    0.7
    """
    return np.array([(0, 0), (right, 0), (0, 0), (wrong, 0), (0, 0)], float)


def confusion(truth: Codes, given: Codes, size: int) -> NDArray[np.float64]:
    """Count the rows of each true class that have each label.

    Parameters
    ----------
    truth, given : ndarray of int
        Classes count from 0. A row with -1 in either, or a true class past `size`, is left out.
    size : int
        The number of classes.

    Returns
    -------
    ndarray of shape (size, size)
        True classes go down, and labels across.

    Examples
    --------
    >>> confusion(np.array([0, 0, 1, -1]), np.array([0, 1, 1, 1]), 2).tolist()
    [[1.0, 1.0], [0.0, 1.0]]
    """
    known = (truth >= 0) & (truth < size) & (given >= 0)
    return pair_counts(truth[known], given[known], size, size)
