"""What a review's answers gain for a model, measured on rows that were checked at random."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

FEWEST_ROWS = 30


@dataclass(frozen=True)
class Gain:
    """Accuracy on the true classes without and with the answers, and a 95% interval of the gain."""

    rows: int
    before: float
    after: float
    low: float
    high: float


def measured_gain(before: NDArray[np.bool_], after: NDArray[np.bool_]) -> Gain:
    """From which rows each model got right. The interval is Bonett and Price's (2012) for pairs."""
    rows = len(before)
    won, lost = ((np.sum(a & ~b) + 1) / (rows + 2) for a, b in ((after, before), (before, after)))
    reach = 1.96 * np.sqrt((won + lost - (won - lost) ** 2) / (rows + 2))
    low, high = np.clip([won - lost - reach, won - lost + reach], -1, 1).tolist()
    return Gain(rows, float(before.mean()), float(after.mean()), low, high)
