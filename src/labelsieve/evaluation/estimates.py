"""Counts on the true labels, by the difference estimator, and intervals for their ratios.

A count is the working model's guess for all rows, plus its errors on the checked rows, each divided
by that row's chance of a check.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelsieve.detect.answers import DISPUTED, NONE_OF_THESE, UNANSWERED
from labelsieve.evaluation.design import Design
from labelsieve.evaluation.evidence import Chances, Classes, Evidence, Rows
from labelsieve.evaluation.working_model import Floats, WorkingModel

Z_95 = 1.96
FEWEST_CHECKS = 10  # with fewer, the spread of the errors is unknown, and only sure bounds hold
# Errors that a sample may have missed. With none seen, two give about the rule of three.
_UNSEEN_ERRORS, _UNSEEN_BESIDE_SEEN = 2.0, 0.5


class Estimate(NamedTuple):
    """A figure on the true labels, with its 95% interval.

    `estimate` is NaN while the checks say nothing of it. The bounds then hold for sure.
    """

    estimate: float
    low: float
    high: float

    def __str__(self) -> str:
        bounds = f"{self.low:.1%} to {self.high:.1%}"
        if math.isnan(self.estimate):
            return f"unknown ({bounds})"
        return f"{self.estimate:.1%} ({'exact' if self.low == self.high else bounds})"


class Count(NamedTuple):
    low: float
    least: float  # the estimate if each row that was asked in vain is at its worst
    estimate: float
    most: float
    high: float
    is_supported: bool

    def out_of(self, rows: int) -> Estimate:
        if not rows:
            return Estimate(math.nan, 0.0, 1.0)
        estimate = self.estimate if self.is_supported else math.nan
        return Estimate(estimate / rows, self.low / rows, self.high / rows)


@dataclass(frozen=True)
class Sample:
    """The answers so far, as a sample of the test set."""

    evidence: Evidence
    design: Design
    answers: NDArray[np.integer]

    @cached_property
    def truth(self) -> Classes:
        """Negative where it is not known. "None of these" is a class that no model predicts."""
        is_none = self.answers == NONE_OF_THESE
        return np.where(is_none, self.evidence.class_count, self.answers).astype(np.int32)

    @cached_property
    def is_open(self) -> NDArray[np.bool_]:
        return np.isin(self.answers, (UNANSWERED, DISPUTED))

    def next_rows(self, count: int, busy: Sequence[int] = ()) -> Rows:
        is_free = self.is_open.copy()
        is_free[list(busy)] = False
        return self.design.order[is_free[self.design.order]][:count]

    @cached_property
    def size(self) -> int:
        return self.design.sample_size(~self.is_open)

    @cached_property
    def is_drawn(self) -> NDArray[np.bool_]:
        is_drawn = np.zeros(len(self.evidence), bool)
        is_drawn[self.design.order[: self.size]] = True
        return is_drawn

    @cached_property
    def checked(self) -> Rows:
        drawn = self.design.order[: self.size]
        return drawn[self.truth[drawn] >= 0]

    @cached_property
    def inclusion(self) -> Floats:
        return self.design.inclusion(self.size)

    @cached_property
    def chances(self) -> Chances:
        return WorkingModel(self.evidence).cross_fitted(self.checked, self.truth[self.checked])

    def count(
        self, rows: Rows, gain: Classes | int, loss: Classes | None = None, z: float = Z_95
    ) -> Count:
        """How many of `rows` are truly of the class `gain`, less those of the class `loss`."""
        truth, worst = self.truth[rows], 0 if loss is None else -1
        is_known = truth >= 0
        values = (truth == gain).astype(float) - (0 if loss is None else truth == loss)
        seen, unknown = float(values.sum()), int(np.sum(~is_known))
        floor, ceiling = seen + worst * unknown, seen + unknown
        if not unknown or len(self.checked) < FEWEST_CHECKS:
            return Count(floor, floor, (floor + ceiling) / 2, ceiling, ceiling, not unknown)
        guesses = self.chances[rows, gain].astype(float)
        guesses -= 0 if loss is None else self.chances[rows, loss]
        is_drawn, inclusion = self.is_drawn[rows], self.inclusion[rows]
        is_checked, is_gap = is_drawn & is_known, is_drawn & ~is_known
        unseen = unseen_variance(inclusion[~is_drawn])

        def with_gaps_at(value: float | Floats) -> tuple[float, float]:
            errors = (np.where(is_known, values, value) - guesses)[is_drawn] / inclusion[is_drawn]
            variance = errors**2 @ (1 - inclusion[is_drawn])
            return guesses.sum() + errors.sum(), z * deviation(variance, unseen)

        estimate, margin = with_gaps_at(guesses)
        (least, below), (most, above) = (
            with_gaps_at(value) if is_gap.any() else (estimate, margin) for value in (worst, 1)
        )
        least, estimate, most = np.clip([least, estimate, most], floor, ceiling).tolist()
        low, high = max(floor, least - below), min(ceiling, most + above)
        return Count(low, least, estimate, most, high, bool(is_checked.any()))


def unseen_variance(inclusion: Floats) -> float:
    """What one error would add, among rows with these chances that were not drawn."""
    return float(np.mean(1 / inclusion) ** 2) if len(inclusion) else 0.0


def deviation(variance: float, unseen: float) -> float:
    return math.sqrt(max(variance + _UNSEEN_BESIDE_SEEN * unseen, _UNSEEN_ERRORS * unseen))


def recall_of(hits: Count, misses: Count) -> Estimate:
    return _ratio(hits, misses, 1, 0)


def f1_of(hits: Count, misses: Count, predicted: int) -> Estimate:
    return _ratio(hits, misses, 2, predicted)


def _ratio(hits: Count, misses: Count, factor: int, more: int) -> Estimate:
    """factor · hits / (hits + misses + more), with Fieller's interval for two separate counts."""

    def ratio(hit: float, missed: float, if_empty: float) -> float:
        return factor * hit / whole if (whole := hit + missed + more) else if_empty

    def bound(hit: float, far_hit: float, missed: float, far_missed: float, side: int) -> float:
        near, far = ratio(hit, missed, side > 0), ratio(far_hit, far_missed, side > 0)
        for _ in range(30):  # bisection, to nine digits
            middle = (near + far) / 2
            excess = middle * (missed + more) - (factor - middle) * hit
            margin = math.hypot((factor - middle) * (far_hit - hit), middle * (far_missed - missed))
            near, far = (middle, far) if side * excess <= margin else (near, middle)
        return float(far)

    low = bound(hits.least, hits.low, misses.most, misses.high, -1)
    high = bound(hits.most, hits.high, misses.least, misses.low, 1)
    is_supported = hits.is_supported and misses.is_supported and high - low < 1
    estimate = ratio(hits.estimate, misses.estimate, math.nan) if is_supported else math.nan
    return Estimate(estimate, low, high)
