"""Filters that count how many C4.5 trees, each grown on some of the rows, get a row wrong."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsieve.compiled import in_threads
from labelsieve.errors import InputError
from labelsieve.filters._base import Filter, Mask, Rows, Sample

_KEPT_RULES = 0.7  # of the partitions' mean number of rules, as in NoiseFiltersR
_ROUNDING = 1e-9  # costs that differ by less are tied


def errors_of(sample: Sample, subsets: Sequence[Rows]) -> Mask:
    """For a tree on each subset (down), the rows that it gets wrong."""
    _ = sample.ranked  # once, before the threads
    trees = in_threads(lambda rows: sample.tree(rows).predict(sample.cells), subsets)
    return np.array(trees) != sample.given


def is_voted_out(errors: NDArray[np.integer], voters: Any, voting: str) -> Mask:
    return (errors > 0) & (errors >= voters if voting == "consensus" else 2 * errors > voters)


def others(folds: list[Rows]) -> list[Rows]:
    return [np.sort(np.concatenate(folds[:i] + folds[i + 1 :])) for i in range(len(folds))]


def own_fold(errors: Mask, folds: list[Rows]) -> Mask:
    """Each row's error under the model of its fold; false for a row in none."""
    own = np.zeros(errors.shape[1], bool)
    for wrong, fold in zip(errors, folds, strict=True):
        own[fold] = wrong[fold]
    return own


def repeated(
    sample: Sample, flags: Callable[[Rows], Mask], patience: int = 1, few: float = 0
) -> Mask:
    """Until `patience` rounds running have each removed no row, or under `few` of all rows."""
    flagged, quiet = np.zeros(len(sample), bool), 0
    while quiet < patience and np.sum(~flagged) > 1:
        new = flags(np.flatnonzero(~flagged)) & ~flagged
        flagged, quiet = flagged | new, (quiet + 1) * (new.sum() < max(1, few * len(sample)))
    return flagged


class CVCF(Filter):
    """The cross-validated committees filter of Verbaeten and Van Assche (2003).

    A C4.5 tree is grown without each fold in turn, and all the trees vote on every row. The
    defaults are those of NoiseFiltersR.

    Parameters
    ----------
    folds : int, default=10
        The number of stratified folds.
    voting : {"majority", "consensus"}, default="majority"
        Whether more than half of the voters must get a row wrong, or all of them.
    random_state : int or numpy.random.RandomState, default=0
        Seeds its random choices.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2  # a wrong label
    >>> bool(CVCF().fit(X, y).flagged_[7])
    True
    """

    def __init__(self, folds: int = 10, voting: str = "majority", random_state: Any = 0) -> None:
        self.folds, self.voting, self.random_state = folds, voting, random_state

    def _flags(self, sample: Sample) -> Mask:
        errors = errors_of(sample, others(sample.folds(self.folds)))
        return is_voted_out(errors.sum(axis=0), len(errors), self.voting)


class C45Voting(Filter):
    """The C4.5 voting filter of Verbaeten (2002).

    As in `CVCF`, but only the trees that saw a row vote on it. The defaults are those of
    NoiseFiltersR.

    Parameters
    ----------
    folds : int, default=10
        The number of stratified folds.
    voting : {"majority", "consensus"}, default="majority"
        Whether more than half of the voters must get a row wrong, or all of them.
    repeat : bool, default=False
        Filter what is left again, until no row goes.
    random_state : int or numpy.random.RandomState, default=0
        Seeds its random choices.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2  # a wrong label
    >>> bool(C45Voting().fit(X, y).flagged_[7])
    True
    """

    def __init__(
        self, folds: int = 10, voting: str = "majority", repeat: bool = False, random_state: Any = 0
    ) -> None:
        self.folds, self.voting, self.repeat, self.random_state = (
            folds,
            voting,
            repeat,
            random_state,
        )

    def _flags(self, sample: Sample) -> Mask:
        def flags(rows: Rows) -> Mask:
            folds = sample.folds(self.folds, rows)
            errors = errors_of(sample, others(folds))
            return is_voted_out(
                errors.sum(0) - own_fold(errors, folds), len(folds) - 1, self.voting
            )

        return repeated(sample, flags) if self.repeat else flags(sample.rows)


class C45Robust(Filter):
    """Robust C4.5, after John (1995).

    It removes the rows that the pruned tree gets wrong and grows the tree again, until no row goes.
    It has no parameters.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2  # a wrong label
    >>> bool(C45Robust().fit(X, y).flagged_[7])
    True
    """

    def _flags(self, sample: Sample) -> Mask:
        return repeated(sample, lambda rows: errors_of(sample, [rows])[0])


class IPF(Filter):
    """The iterative-partitioning filter of Khoshgoftaar and Rebours (2007).

    A C4.5 tree is grown on each partition alone. A row goes if both the vote and its own
    partition's tree get it wrong, and the rest are partitioned again. The defaults are those of
    NoiseFiltersR. As in KEEL, no good rows are set aside.

    Parameters
    ----------
    folds : int, default=5
        The number of partitions, each with a tree of its own.
    voting : {"majority", "consensus"}, default="majority"
        Whether more than half of the voters must get a row wrong, or all of them.
    patience : int, default=3
        It stops after so many quiet rounds in a row.
    share : float, default=0.01
        A round is quiet if it removes less than this share of all rows.
    random_state : int or numpy.random.RandomState, default=0
        Seeds its random choices.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2  # a wrong label
    >>> bool(IPF().fit(X, y).flagged_[7])
    True
    """

    def __init__(
        self,
        folds: int = 5,
        voting: str = "majority",
        patience: int = 3,
        share: float = 0.01,
        random_state: Any = 0,
    ) -> None:
        self.folds, self.voting, self.patience = folds, voting, patience
        self.share, self.random_state = share, random_state

    def _flags(self, sample: Sample) -> Mask:
        def flags(rows: Rows) -> Mask:
            return self._round(sample, sample.folds(self.folds, rows))

        return repeated(sample, flags, self.patience, self.share)

    def _round(self, sample: Sample, folds: list[Rows]) -> Mask:
        errors = errors_of(sample, folds)
        return is_voted_out(errors.sum(axis=0), len(folds), self.voting) & own_fold(errors, folds)


class Partitioning(IPF):
    """The partitioning filter of Zhu, Wu and Chen (2003).

    As in `IPF`, but each partition votes with its best rules only, and not on a row that they do
    not cover. Taking a tree's leaves as its rules, ranked by their Laplace accuracy, is our choice.

    Parameters
    ----------
    folds : int, default=5
        The number of partitions, each with a tree of its own.
    voting : {"majority", "consensus"}, default="majority"
        Whether more than half of the voters must get a row wrong, or all of them.
    patience : int, default=3
        It stops after so many quiet rounds in a row.
    share : float, default=0.01
        A round is quiet if it removes less than this share of all rows.
    random_state : int or numpy.random.RandomState, default=0
        Seeds its random choices.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2  # a wrong label
    >>> bool(Partitioning().fit(X, y).flagged_[7])
    True
    """

    def _round(self, sample: Sample, folds: list[Rows]) -> Mask:
        trees = [sample.tree(fold) for fold in folds]
        is_rule = [(tree.nodes[:, 0] < 0) & tree.counts.any(axis=1) for tree in trees]
        kept, errors = max(1, round(_KEPT_RULES * np.mean([one.sum() for one in is_rule]))), []
        for tree, rules in zip(trees, is_rule, strict=True):
            accuracy = rules * (tree.counts.max(axis=1) + 1) / (tree.counts.sum(axis=1) + 2)
            (proba, leaves), best = tree.walk(sample.cells), np.argsort(-accuracy)[:kept]
            errors.append(np.isin(leaves, best[rules[best]]) & (proba.argmax(1) != sample.given))
        own = own_fold(np.array(errors), folds)
        return own & is_voted_out(np.sum(errors, axis=0) - own, len(folds) - 1, self.voting)


class Bagging(Filter):
    """The bagging filter of Verbaeten and Van Assche (2003).

    C4.5 trees that were grown on bootstrap samples vote.

    Parameters
    ----------
    bags : int, default=10
        The number of trees.
    voting : {"majority", "consensus"}, default="majority"
        Whether more than half of the voters must get a row wrong, or all of them.
    out_of_bag : bool, default=True
        Only the trees that did not see a row vote on it. That is our choice, since a tree fits most
        of its own noise.
    random_state : int or numpy.random.RandomState, default=0
        Seeds its random choices.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2  # a wrong label
    >>> bool(Bagging().fit(X, y).flagged_[7])
    True
    """

    def __init__(
        self,
        bags: int = 10,
        voting: str = "majority",
        out_of_bag: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.bags, self.voting = bags, voting
        self.out_of_bag, self.random_state = out_of_bag, random_state

    def _flags(self, sample: Sample) -> Mask:
        bags = sample.random.integers(len(sample), size=(self.bags, len(sample)))
        votes = np.ones(bags.shape, bool)
        np.put_along_axis(votes, bags, not self.out_of_bag, axis=1)
        return is_voted_out(
            (errors_of(sample, list(bags)) & votes).sum(0), votes.sum(0), self.voting
        )


class CostSensitive(Filter):
    """Flag a row whose label is not the cheapest prediction, after Zhu and Wu (2004).

    Our form has one round, on the out-of-fold probabilities of C4.5 with Laplace's correction.

    Parameters
    ----------
    costs : array-like of shape (n_classes, n_classes), optional
        `costs[k, j]` is the cost of predicting j for a true k, with the classes sorted. By default
        it is inversely proportional to the size of class k.
    folds : int, default=10
        The number of stratified folds.
    random_state : int or numpy.random.RandomState, default=0
        Seeds its random choices.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2  # a wrong label
    >>> bool(CostSensitive().fit(X, y).flagged_[7])
    True
    """

    def __init__(self, costs: Any = None, folds: int = 10, random_state: Any = 0) -> None:
        self.costs, self.folds, self.random_state = costs, folds, random_state

    def _flags(self, sample: Sample) -> Mask:
        classes, folds = sample.classes, sample.folds(self.folds)
        balanced = (1 - np.eye(classes)) / np.bincount(sample.given)[:, None]
        costs = balanced if self.costs is None else np.asarray(self.costs, float)
        if costs.shape != balanced.shape:
            raise InputError(f"costs must have a row and a column for each of {classes} classes.")
        flagged, prior = np.zeros(len(sample), bool), np.bincount(sample.given) / len(sample)
        _ = sample.ranked
        for fold, tree in zip(folds, in_threads(sample.tree, others(folds)), strict=True):
            proba, leaves = tree.walk(sample.cells[fold])
            risks = (proba * tree.counts[leaves].sum(axis=1, keepdims=True) + prior) @ costs
            flagged[fold] = risks[np.arange(len(fold)), sample.given[fold]] > risks.min(1) * (
                1 + _ROUNDING
            )
        return flagged
