"""Whether a stream's rows are sorted by class.

Then the last labels tell the next, so prequential accuracy is near 100% whatever the features say,
and the model that is left knows only the last class.
"""

from collections.abc import Iterable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from labelsieve.errors import InputError
from labelsieve.io import factorized

_SAMPLE = 20_000  # labels at most: twenty for each class, at the limit on classes
# Kappa is 1 for sorted labels, about 0.55 for two sorted classes with 20% wrong labels, and 0.45
# for three with 30%. Eight real streams stay under 0.2, and these bounds pass all their stretches
# of 3,000 rows. The nearest, at 0.46, is two classes of flights, which run later as a day goes on.
_SORTED_KAPPA, _SORTED_KAPPA_OF_TWO = 0.4, 0.5
_PLAIN_KAPPA = 2 / 3  # a small table with 10% wrong labels, whose runs are too few to shuffle
# Chance is measured on so many shuffles. Fewer deviations would refuse good streams by luck.
_SHUFFLES, _DEVIATIONS = 50, 4


class LabelOrder:
    """Keeps evenly spaced labels, so that the sample spans a stream of any length."""

    def __init__(self) -> None:
        self._sample, self._seen, self._stride = pl.Series(dtype=pl.String), 0, 1

    def see(self, labels: pl.Series) -> None:
        labels = labels.drop_nulls()
        taken = labels.gather_every(self._stride, -self._seen % self._stride)
        self._seen += len(labels)
        if len(taken):
            self._sample = pl.concat([self._sample, taken], rechunk=True)
        while len(self._sample) > _SAMPLE:
            self._sample, self._stride = self._sample.gather_every(2), 2 * self._stride

    def is_mixed(self) -> bool:
        return self._sample.n_unique() > 1 and not self.is_sorted()

    def is_sorted(self) -> bool:
        """By Cohen's kappa between the labels and the same labels sorted."""
        codes, classes = factorized(self._sample)
        if len(classes) < 2:
            return False
        # Small classes lie together by luck, so chance is measured and not derived.
        random = np.random.default_rng(0)
        found, by_chance = _out_of_place(codes), _out_of_place(random.permutation(codes))
        least = _SORTED_KAPPA_OF_TWO if len(classes) == 2 else _SORTED_KAPPA
        if by_chance - found <= max(least * by_chance, _DEVIATIONS * by_chance**0.5):
            return False
        if by_chance - found > _PLAIN_KAPPA * by_chance:
            return True
        # So do a few long runs, such as streams in time order have.
        starts = np.flatnonzero(np.diff(codes, prepend=-1))
        runs, lengths = codes[starts], np.diff(starts, append=len(codes))
        orders = (random.permutation(len(runs)) for _ in range(_SHUFFLES))
        shuffled = [_out_of_place(np.repeat(runs[order], lengths[order])) for order in orders]
        return bool(found < np.mean(shuffled) - _DEVIATIONS * np.std(shuffled))


def stays_sorted(blocks: Iterable[pl.Series]) -> bool:
    """Reads no further than the first block that shows the classes mixed."""
    order = LabelOrder()
    for labels in blocks:
        order.see(labels)
        if order.is_mixed():
            return False
    return order.is_sorted()


def _out_of_place(codes: NDArray[np.int32]) -> int:
    """How many labels would change if the classes were sorted, in the order of their middles."""
    sizes, places = np.bincount(codes), np.argsort(codes, kind="stable")
    order = np.argsort(places[np.cumsum(sizes) - (sizes + 1) // 2])
    return int(np.count_nonzero(np.repeat(order, sizes[order]) != codes))


def sorted_input(name: str, has_state: bool) -> InputError:
    return InputError(
        f"The rows of {name!r} are sorted by class. As a stream, each label would be told by the "
        "one before, so the accuracy would be false and the model would fail on new rows. Use "
        f"`labelsieve audit` or `train`, or shuffle the rows{' and name a new --state' * has_state}"
        ". If this is the order in which they happened, pass --keep-order."
    )
