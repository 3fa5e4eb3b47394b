"""The sampling design: an order of the rows, whose every beginning is a sample with known chances.

It is sequential Poisson sampling. Each row has a weight and a uniform number, and rows are checked
in the order of number / weight.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Self

import numpy as np
from numpy.typing import NDArray

from labelsieve.evaluation.evidence import Chances, Evidence, Rows
from labelsieve.evaluation.working_model import Floats, WorkingModel

# What the differences and the classes' shares count for, beside the accuracies' 1, and the least
# weight of a row as a share of the mean. They were chosen on TUNED_ON, as the working model was.
_DIFFERENCES, _SHARES, _LEAST_WEIGHT = 0.8, 0.2, 0.3
# Of an interval, times the root of the checks. It is set high, so that a lucky run of rows with no
# gap does not pass for the whole sample.
_WIDTH = 3


@dataclass(frozen=True)
class Design:
    weights: Floats
    numbers: Floats  # each is uniform between 0 and 1

    @classmethod
    def of(cls, evidence: Evidence, seed: int) -> Self:
        model, random = WorkingModel(evidence), np.random.default_rng(seed)
        chances = model.chances(model.prior)
        weights = _neyman_weights(evidence, chances)
        # With like rows side by side in the list, each sample is stratified.
        first = evidence.models[0].predicted
        agreements = [one.predicted == evidence.given for one in evidence.models]
        agreements += [one.predicted == first for one in evidence.models[1:]]
        sureness = chances[np.arange(len(first)), first]
        listed = np.lexsort(
            np.vstack([random.random(len(first)), sureness, evidence.given, *agreements])
        )
        numbers = np.empty(len(first))
        numbers[listed] = _stratified_numbers(len(first), random)
        return cls(weights, numbers)

    @cached_property
    def order(self) -> Rows:
        return np.argsort(self.numbers / self.weights, kind="stable")

    def inclusion(self, size: int) -> Floats:
        """Each row's chance of being among the first `size`."""
        if size >= len(self.order):
            return np.ones(len(self.order))
        first_left = self.order[size]
        return np.minimum(1, self.weights * self.numbers[first_left] / self.weights[first_left])

    def sample_size(self, is_answered: NDArray[np.bool_]) -> int:
        """How far along the order the answers reach.

        A row without an answer widens an interval by its share of the sample, and each with one
        narrows it. So a few skipped rows lie within the sample, and stray answers beyond it.
        """
        answered = np.cumsum(is_answered[self.order])
        gaps = 1 - answered / np.arange(1, len(answered) + 1)
        widths = gaps + _WIDTH / np.sqrt(np.maximum(answered, 1))
        return int(widths.argmin()) + 1 if answered[-1] else 0

    def check(self, rows: int) -> None:
        """For one that was read from a file."""
        if not (self.weights.shape == self.numbers.shape == (rows,) and self.weights.min() > 0):
            raise ValueError("its chances do not fit its rows")


def _stratified_numbers(count: int, random: np.random.Generator) -> Floats:
    """Uniform numbers, of which each stretch of the list has its share of the small ones.

    Neighbouring stretches merge in pairs. Of their two rows of each rank, a coin puts one first.
    """
    places = np.arange(1 << (count - 1).bit_length())[:, None]  # stretch, rank
    while len(places) > 1:
        pairs = np.stack([places[::2], places[1::2]], axis=2)
        places = random.permuted(pairs, axis=2).reshape(len(pairs), -1)
    return (np.argsort(places[0])[:count] + random.random(count)) / places.size


def _neyman_weights(evidence: Evidence, chances: Chances) -> Floats:
    """A row's weight is the deviation of what it adds to the figures, each on its own scale."""
    rows = np.arange(len(evidence))
    right = [(one.predicted, chances[rows, one.predicted].astype(float)) for one in evidence.models]
    accuracies = [chance * (1 - chance) for _, chance in right]
    differences = [
        (one != other) * (p + q - (p - q) ** 2) for (one, p), (other, q) in combinations(right, 2)
    ]
    classes = chances[:, :-1]
    shares = (classes * (1 - classes)) @ (1 / classes.mean(axis=0))
    variances = sum(
        worth * _on_one_scale(parts)
        for worth, parts in ((1, accuracies), (_DIFFERENCES, differences), (_SHARES, [shares]))
    )
    weights = np.sqrt(variances)
    return np.maximum(weights / weights.mean(), _LEAST_WEIGHT)


def _on_one_scale(variances: list[Floats]) -> Floats | float:
    scaled = [one / one.mean() for one in variances if one.any()]
    return sum(scaled) / len(scaled) if scaled else 0.0
