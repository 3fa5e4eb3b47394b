"""Instance-dependent noise: mistakes that are made where the features point.

To a model that learned from the labels, it looks just like an overlap of classes. No label can
speak for it or against it, so it keeps its prior chance until rows are checked.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelsieve.detect.transition import Matrix, summed_by

# These were chosen on half of the sets of real errors. More of any flags more rows of those, and
# more of a clean table whose classes overlap.
_MOST_DOUBT = 0.2  # of a table's rows; any more is taken to be overlap
_RATE_OVER_DOUBT, _MOST_RATE = 5, 0.4  # where a class borders on others
_SHARE_OF_SEEN = 0.5  # how far a seen error counts against hidden ones, beside a doubtful row
_IMAGINED_ROWS = 10  # keep a small class from drawing the mistakes by chance


class HiddenNoise(NamedTuple):
    chance: float
    # How far a confusion is one-sided is judged by its rows (0), or by its share of the class (1).
    by_share: float

    def explaining(self, proba: NDArray[np.floating], seen: Matrix) -> tuple[float, Matrix]:
        """Its chance, and a transition matrix that puts the doubt in `proba` down to it.

        The more of the disagreement the matrix `seen` explains, the less there is to look for.
        """
        classes, best = proba.shape[1], proba.argmax(axis=1)
        sizes, doubts = np.bincount(best, minlength=classes), summed_by(best, proba, classes)
        np.fill_diagonal(doubts, 0)
        doubt, rows = doubts.sum() + 1e-9, sizes[:, None] + _IMAGINED_ROWS
        # Mistakes gather where classes are confused most. And while an overlap goes both ways, a
        # rule's or a labeller's bias mostly goes one.
        flows = (doubts + 1) / rows**self.by_share
        wrong = (doubts / rows * flows / (flows + flows.T)) ** 2
        mistaken = _RATE_OVER_DOUBT * min(doubt, _MOST_DOUBT * len(proba))
        wrong *= mistaken / (sizes @ wrong.sum(axis=1) + 1e-100)
        wrong /= np.maximum(1, wrong.sum(axis=1, keepdims=True) / _MOST_RATE)
        chance = self.chance * doubt / (doubt + _SHARE_OF_SEEN * sizes @ (1 - seen.diagonal()))
        return chance, wrong + np.diag(1 - wrong.sum(axis=1))


# A labeller sees all of a text or an image, so doubt about its label is seldom for lack of facts.
IN_TEXT = HiddenNoise(chance=0.95, by_share=1)
IN_TABLES = HiddenNoise(chance=0.62, by_share=0.5)
