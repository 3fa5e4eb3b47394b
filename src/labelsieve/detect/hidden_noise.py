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
_RATE_OVER_DOUBT, _MOST_RATE = 2, 0.4
_SHARPENING = 0.6  # the true classes are surer than the labels, by up to this share of each logit
_SHARE_OF_SEEN = 0.5  # how far a seen error counts against hidden ones, beside a doubtful row
_IMAGINED_ROWS = 10  # keep a small class from drawing the mistakes by chance


class HiddenNoise(NamedTuple):
    chance: float
    gathering: float  # the power by which mistakes favour the classes that are confused most

    def explaining(self, proba: NDArray[np.floating], seen: Matrix) -> tuple[float, float, Matrix]:
        """Its chance, a power for `proba`, and a transition matrix that puts the doubt down to it.

        The more of the disagreement the matrix `seen` explains, the less there is to look for.
        """
        classes, best = proba.shape[1], proba.argmax(axis=1)
        sizes, doubts = np.bincount(best, minlength=classes), summed_by(best, proba, classes)
        np.fill_diagonal(doubts, 0)
        doubt = doubts.sum() + 1e-9
        share = min(1, _MOST_DOUBT * len(proba) / doubt)
        # An overlap goes both ways, and a rule's or a labeller's bias mostly one.
        one_sided = ((doubts + 1) / (doubts + doubts.T + 2)) ** 2
        wrong = one_sided * (doubts / (sizes[:, None] + _IMAGINED_ROWS)) ** self.gathering
        wrong *= _RATE_OVER_DOUBT * share * doubt / (sizes @ wrong.sum(axis=1) + 1e-300)
        wrong /= np.maximum(1, wrong.sum(axis=1, keepdims=True) / _MOST_RATE)
        chance = self.chance * doubt / (doubt + _SHARE_OF_SEEN * sizes @ (1 - seen.diagonal()))
        return chance, 1 + _SHARPENING * share, wrong + np.diag(1 - wrong.sum(axis=1))


# A labeller sees all of a text or an image, so doubt about its label is seldom for lack of facts.
IN_TEXT = HiddenNoise(chance=0.95, gathering=4)
IN_TABLES = HiddenNoise(chance=0.52, gathering=1)
