"""How a new batch differs from the audited table."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from labelsieve.compiled import Integers

_SIGNIFICANCE = 0.01  # for all classes together
_LEAST_CHANGE = 0.2  # of the larger share: a large batch shows changes that are not worth telling


@dataclass(frozen=True)
class Reference:
    """What a batch keeps of the audit that judged it."""

    name: str
    sizes: NDArray[np.intp]  # its rows with each of the batch's classes as their label
    answers: int  # that it had
    repeated: int  # rows of the batch that it holds too
    outlier_share: float  # of its own rows

    def changed_shares(self, given: Integers) -> list[tuple[int, float, float]]:
        """Known classes whose share of the labels has changed beyond chance, the surest first."""
        now = np.bincount(given[given >= 0], minlength=len(self.sizes))
        table = np.array([[self.sizes, now], [self.sizes.sum() - self.sizes, now.sum() - now]])
        expected = table.sum(axis=0) * table.sum(axis=1, keepdims=True) / table.sum(axis=(0, 1))
        g_statistics = 2 * special.rel_entr(table, expected).sum(axis=(0, 1))
        before, after = self.sizes / self.sizes.sum(), now / now.sum()
        is_changed = special.chdtrc(1, g_statistics.clip(0)) < _SIGNIFICANCE / len(now)
        is_changed &= np.abs(after - before) > _LEAST_CHANGE * np.maximum(after, before)
        order = np.argsort(-g_statistics, kind="stable")
        places = order[(is_changed & (self.sizes > 0))[order]].tolist()
        return [(k, float(before[k]), float(after[k])) for k in places]
