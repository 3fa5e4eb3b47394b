"""How far a stream's estimated accuracy can be from the true one."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from labelsieve.metrics._stream import Scored
from labelsieve.metrics._windows import grown_sum

Sums = NDArray[np.float64]

_Z = 1.96  # the normal quantile of a 95% interval
_TERMS = 4  # an offset and a slope, for labels that agree and for those that do not
# The rest are judgements. docs/benchmarks.md measures the bounds that they give.
_PRIOR_PRECISION = 3.0  # that of 12 answers at even odds, so that the first few move little
_LEAST_VARIANCE = 0.005  # so that a mistake that the learner is sure of can be corrected too
_MISFIT = 1.5  # the regression is itself a little off, and differently so as the stream goes on
_SQUARINGS = 4  # a row's weight among the sure ones is its confidence to the 16th power
_POOLING_WEIGHT = 5.0  # imagined sure rows, which draw a rare class's noise to that of all


@dataclass
class Agreement:
    """Bounds on the true accuracy that need no expert, if noise is class-conditional.

    At worst every label is right. At best the surest predictions of a class are all right, so that
    their labels show its noise, and that noise explains all the other misses that it can.

    Parameters
    ----------
    sums : ndarray, optional
        To go on from. For each predicted class: the agreeing labels, and the weights of all rows
        and of the agreeing ones.

    Examples
    --------
    >>> given, no = (np.arange(1000) % 10 == 0).astype(int), np.zeros(1000, bool)
    >>> predicted, sure = np.zeros(1000, int), np.ones(1000)
    >>> agreement = Agreement()
    >>> agreement.add(Scored(predicted, sure, given, sure, 1 - sure, predicted, no, no))
    >>> round(agreement.bounds(labelled=1000)[0], 2)  # 90% of the labels agree
    0.88
    """

    sums: Sums = field(default_factory=lambda: np.zeros((3, 0)))

    def add(self, scored: Scored) -> None:
        rows = (scored.predicted >= 0) & (scored.given >= 0)
        predicted, weights = scored.predicted[rows], scored.confidence[rows].astype(float)
        for _ in range(_SQUARINGS):
            weights *= weights
        agrees = predicted == scored.given[rows]
        sums = [np.bincount(predicted, part) for part in (agrees, weights, weights * agrees)]
        self.sums = grown_sum(self.sums, np.array(sums))

    def bounds(self, labelled: int) -> tuple[float, float]:
        agreeing, sure, sure_agreeing = self.sums
        pooled = (sure_agreeing.sum() + 0.5) / (sure.sum() + 1)
        label_rates = (sure_agreeing + _POOLING_WEIGHT * pooled) / (sure + _POOLING_WEIGHT)
        low, high = agreeing.sum() / labelled, np.sum(agreeing / label_rates) / labelled
        margin = _Z * np.sqrt(pooled * (1 - pooled) / (sure.sum() + 1)) / pooled
        return float(low - _Z * np.sqrt(low * (1 - low) / labelled)), float(high + margin)


@dataclass
class Checks:
    """Corrects an estimated count, which is a sum of chances, by an expert's answers.

    Questions depend on the chance and on whether the label agreed with the prediction. So a
    logistic regression on those two, fitted in one step, carries over to the rows never asked.

    Parameters
    ----------
    rows, slopes, gradient, curvature, scatter : optional
        The running sums of that regression, to go on from.

    Examples
    --------
    >>> checks, chances, agrees = Checks(), np.full(1000, 0.5), np.ones(1000, bool)
    >>> checks.add_rows(chances, agrees)
    >>> outcomes = np.arange(100) < 70  # so the other 900 rows have about 180 more than expected
    >>> checks.add_answers(chances[:100], agrees[:100], outcomes - chances[:100])
    >>> round(checks.correction())
    161
    """

    rows: float = 0.0
    slopes: Sums = field(default_factory=lambda: np.zeros(_TERMS))  # of the unanswered rows' sum
    gradient: Sums = field(default_factory=lambda: np.zeros(_TERMS))
    curvature: Sums = field(default_factory=lambda: _PRIOR_PRECISION * np.eye(_TERMS))
    scatter: Sums = field(default_factory=lambda: _PRIOR_PRECISION * np.eye(_TERMS))

    def add_rows(self, chances: NDArray[np.floating], agrees: NDArray[np.bool_]) -> None:
        terms, variances = _terms(chances, agrees)
        self.rows, self.slopes = self.rows + len(chances), self.slopes + terms @ variances

    def add_answers(self, chances: Sums, agrees: NDArray[np.bool_], surprises: Sums) -> None:
        terms, variances = _terms(chances, agrees)
        self.slopes -= terms @ variances
        self.gradient += terms @ surprises
        self.curvature += terms * variances @ terms.T
        self.scatter += terms * surprises**2 @ terms.T

    def correction(self) -> float:
        return float(self.gradient @ np.linalg.solve(self.curvature, self.slopes))

    def margin(self) -> float:
        """Of the corrected sum, for about 95%."""
        leverage = np.linalg.solve(self.curvature, self.slopes)
        by_chance = max(0.0, self.slopes[:2].sum())  # the unanswered rows' own outcomes
        return float(_MISFIT * _Z * np.sqrt(leverage @ self.scatter @ leverage + by_chance))


def _terms(chances: NDArray[np.floating], agrees: NDArray[np.bool_]) -> tuple[Sums, Sums]:
    chances = chances.astype(float).clip(1e-4, 1 - 1e-4)
    slope = np.log(chances / (1 - chances)) / 2
    terms = np.array([agrees, ~agrees, agrees * slope, ~agrees * slope])
    return terms, chances * (1 - chances) + _LEAST_VARIANCE
