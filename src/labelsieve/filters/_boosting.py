"""Filters that remove the rows on which AdaBoost spends its weight."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsieve.filters._base import Filter, Mask, Sample
from labelsieve.filters._bayes import log_posteriors

Weights = NDArray[np.float64]

# NoiseFiltersR tries each limit from 3 to 20. These, about evenly spaced in ratio, take less time.
_LIMITS = (3, 4, 6, 8, 11, 15, 20)


def boosted(
    sample: Sample, weights: Weights, predict: Callable[[], NDArray[np.intp]], rounds: int
) -> Iterator[tuple[Mask, float]]:
    """Each round's errors and vote weight. `weights`, with a mean of 1, are changed in place."""
    for _ in range(rounds):
        is_wrong = predict() != sample.given
        error = weights[is_wrong].sum() / (weights.sum() or 1)
        if not 0 < error <= 0.5:
            return
        weights *= np.where(is_wrong, 1 / (2 * error), 1 / (2 * (1 - error)))
        yield is_wrong, np.log((1 - error) / error)


class ORBoost(Filter):
    """The outlier-removal boosting of Karmaker and Kwek (2005).

    It boosts naive Bayes on each class against the rest, and removes a row whose weight grows too
    large.

    Parameters
    ----------
    rounds : int, default=20
        The most rounds of boosting.
    limit : float, optional
        The multiple of its first weight at which a row goes; 11 is usual. By default it is the one
        from 3 to 20 that does best on a fifth of the rows, held out.
    random_state : int or numpy.random.RandomState, default=0
        Seeds its random choices.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2  # a wrong label
    >>> bool(ORBoost().fit(X, y).flagged_[7])
    True
    """

    def __init__(self, rounds: int = 20, limit: float | None = None, random_state: Any = 0) -> None:
        self.rounds, self.limit, self.random_state = rounds, limit, random_state

    def _flags(self, sample: Sample) -> Mask:
        flagged, is_held_out = np.zeros(len(sample), bool), np.isin(sample.rows, sample.folds(5)[0])
        for is_positive in sample.each_against_the_rest():
            sides = replace(sample, given=is_positive.astype(np.int32), classes=2)
            limits = [self.limit] if self.limit else _LIMITS
            limit = limits[np.argmax([self._boost(sides, one, is_held_out)[1] for one in limits])]
            flagged |= self._boost(sides, limit, np.zeros_like(is_held_out))[0]
        return flagged

    def _boost(self, sample: Sample, limit: float, is_held_out: Mask) -> tuple[Mask, int]:
        """The removed rows, and how many held-out ones the boosted vote gets right."""
        weights, margins = (~is_held_out).astype(float), np.zeros(len(sample))

        def predict() -> NDArray[np.intp]:
            return log_posteriors(sample, weights).argmax(axis=1)

        for is_wrong, alpha in boosted(sample, weights, predict, self.rounds):
            margins += np.where(is_wrong, -alpha, alpha)
            weights[weights > limit] = 0
            weights *= np.sum(~is_held_out) / (weights.sum() or 1)
        return weights == 0, int(np.sum(margins[is_held_out] > 0))


class EdgeAnalysis(Filter):
    """The edge analysis of Wheway (2001).

    A row's edge is the share of boosted C4.5's vote that is against it. The defaults are those of
    NoiseFiltersR. We grow each tree on rows drawn by their weights, since a weighted tree fits the
    noise itself.

    Parameters
    ----------
    rounds : int, default=15
        The most rounds of boosting.
    share : float, default=0.05
        The share of the rows, those with the largest edges, that may be flagged.
    threshold : float, default=0.0
        The edge that a flagged row must exceed.
    random_state : int or numpy.random.RandomState, default=0
        Seeds its random choices.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2  # a wrong label
    >>> bool(EdgeAnalysis().fit(X, y).flagged_[7])
    True
    """

    def __init__(
        self, rounds: int = 15, share: float = 0.05, threshold: float = 0.0, random_state: Any = 0
    ) -> None:
        self.rounds, self.share = rounds, share
        self.threshold, self.random_state = threshold, random_state

    def _flags(self, sample: Sample) -> Mask:
        weights, edges, total = np.ones(len(sample)), np.zeros(len(sample)), 1e-300

        def predict() -> NDArray[np.intp]:
            drawn = sample.random.choice(len(sample), len(sample), p=weights / weights.sum())
            return sample.tree(drawn).predict(sample.cells)

        for is_wrong, alpha in boosted(sample, weights, predict, self.rounds):
            edges, total = edges + alpha * is_wrong, total + alpha
        is_top = np.argsort(np.argsort(-edges, kind="stable")) < round(self.share * len(sample))
        return is_top & (edges / total > self.threshold)
