"""Filters that put a threshold on a measure of each row."""

import numpy as np
from scipy import special

from labelsieve.filters._base import Filter, Mask, Sample
from labelsieve.filters._bayes import log_likelihoods, log_posteriors
from labelsieve.models.exact_search import nearest_others

# As in NoiseFiltersR: disagreement is averaged over 1 to 17 neighbours, and must exceed 80%.
_PRISM_NEIGHBOURS, _PRISM_DISAGREEMENT = 17, 0.8


class EntropyThreshold(Filter):
    """Flag a row that naive Bayes is sure belongs to another class, after Sun et al. (2007).

    Parameters
    ----------
    threshold : float, default=0.5
        It is sure when the posterior's entropy is below this share of the largest possible. The
        default is our choice.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2  # a wrong label
    >>> bool(EntropyThreshold().fit(X, y).flagged_[7])
    True
    """

    def __init__(self, threshold: float = 0.5) -> None:
        self.threshold = threshold

    def _flags(self, sample: Sample) -> Mask:
        proba = special.softmax(log_posteriors(sample, np.ones(len(sample))), axis=1)
        is_sure = special.entr(proba).sum(axis=1) < self.threshold * np.log(sample.classes)
        return is_sure & (proba.argmax(axis=1) != sample.given)


class PRISM(Filter):
    """Flag the rows that ought to be misclassified, after Smith and Martinez (2011).

    Another class is likelier by naive Bayes; and either over 80% of the neighbours disagree, or the
    label is a minority in its pruned C4.5 leaf and alone in its unpruned one. That last is how we
    read a disjunct size of 0. It has no parameters.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2  # a wrong label
    >>> bool(PRISM().fit(X, y).flagged_[7])
    True
    """

    most_rows = 200_000  # for the exact search of neighbours

    def _flags(self, sample: Sample) -> Mask:
        own = sample.rows, sample.given
        likelihoods = log_likelihoods(sample, np.ones(len(sample)))
        is_enemy = sample.given[nearest_others(sample.points, _PRISM_NEIGHBOURS)] != own[1][:, None]
        disagreeing = np.mean(is_enemy.cumsum(axis=1) / np.arange(1, is_enemy.shape[1] + 1), axis=1)
        is_minority = sample.tree(sample.rows).walk(sample.cells)[0][own] < 0.5
        leaves = sample.tree(sample.rows, least=1, confidence=None).walk(sample.cells)[1]
        is_alone = np.bincount(leaves)[leaves] == 1
        is_unlikely = likelihoods[own] < likelihoods.max(axis=1)
        return is_unlikely & ((disagreeing > _PRISM_DISAGREEMENT) | (is_minority & is_alone))
