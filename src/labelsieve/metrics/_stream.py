"""How a stream learner is doing: against the given labels, by its own estimate, and in truth."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class StreamMeasures:
    """Shares from 0 to 1 over some rows; None where no row could tell."""

    accuracy_given: float | None
    accuracy_estimated: float | None
    accuracy_true: float | None
    noise_rate_estimated: float | None
    noise_rate_true: float | None

    @classmethod
    def of(cls, tally: NDArray[np.float64]) -> "StreamMeasures":
        return cls(*(round(float(part / rows), 4) if rows else None for part, rows in tally))


def stream_tally(
    predicted: NDArray[np.int32],
    given: NDArray[np.int32],
    truth: NDArray[np.int32],
    p_right: NDArray[np.float32],
    p_wrong: NDArray[np.float32],
) -> NDArray[np.float64]:
    """A sum and a row count for each of the `StreamMeasures`. Classes count from 0; -1 is none.

    A row that came before anything was learned counts as a miss.
    """
    labelled, checked, count = given >= 0, truth >= 0, np.count_nonzero
    both = labelled & checked
    return np.array(
        [
            (count(labelled & (predicted == given)), count(labelled)),
            (p_right.sum(dtype=float, where=predicted >= 0), len(predicted)),
            (count(checked & (predicted == truth)), count(checked)),
            (p_wrong.sum(dtype=float, where=labelled), count(labelled)),
            (count(both & (given != truth)), count(both)),
        ]
    )


def confusion(truth: NDArray[np.int32], given: NDArray[np.int32], size: int) -> NDArray[np.float64]:
    """Rows of each true class (down) and label (across), for classes from 0 to below `size`."""
    known = (truth >= 0) & (truth < size) & (given >= 0)
    counts = np.bincount(truth[known] * size + given[known], minlength=size * size)
    return counts.reshape(size, size).astype(np.float64)
