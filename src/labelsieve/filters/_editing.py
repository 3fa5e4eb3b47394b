"""Filters that remove the rows that their neighbours outvote."""

import numpy as np

from labelsieve.filters._base import Filter, Mask, Rows, Sample
from labelsieve.models.exact_search import nearest_others

_LISTED = 15  # neighbours, so that most rows need no second search when some are removed
_BBNR_LISTED = 47  # a bound on memory; a vote is short only if nearly all of these have gone


def is_outvoted(own: Rows, votes: Rows, ties: str = "keep") -> Mask:
    """`votes` has the neighbours' classes for each row."""
    agrees = votes == own[:, None]
    if ties == "any":
        return ~agrees.all(axis=1)
    tally, own_tally = (votes[:, :, None] == votes[:, None]).sum(axis=2), agrees.sum(1)[:, None]
    wins_tie = (votes < own[:, None]) & (tally == own_tally) & (ties == "first")
    return ((tally > own_tally) | wins_tie).any(axis=1)


class RemainingNeighbours:
    """The nearest neighbours among the rows that are left."""

    def __init__(self, sample: Sample, k: int) -> None:
        self._points, self.is_left = sample.points, np.ones(len(sample), bool)
        self._lists = nearest_others(self._points, max(_LISTED, k))

    def neighbours(self, k: int) -> tuple[Rows, Rows]:
        """The rows that are left, and `k` neighbours of each, or as many as there are."""
        rows = np.flatnonzero(self.is_left)
        k, usable = min(k, len(rows) - 1), self.is_left[self._lists[rows]]
        if len(short := np.flatnonzero(usable.sum(axis=1) < k)):
            found = rows[nearest_others(self._points[rows], self._lists.shape[1], short)]
            self._lists[rows[short], : found.shape[1]] = found
            usable = self.is_left[self._lists[rows]]
        chosen = usable & (usable.cumsum(axis=1) <= k)
        return rows, self._lists[rows][chosen].reshape(len(rows), k)

    def edit(self, given: Rows, k: int, ties: str) -> bool:
        """Remove the outvoted rows, and say whether there were any."""
        if self.is_left.sum() < 2:
            return False
        rows, near = self.neighbours(k)
        outvoted = rows[is_outvoted(given[rows], given[near], ties)]
        self.is_left[outvoted] = False
        return bool(len(outvoted))


class ENN(Filter):
    """The edited nearest neighbours of Wilson (1972).

    It flags, all at once, the rows that their neighbours outvote.

    Parameters
    ----------
    k : int, default=3
        The number of neighbours that vote.
    ties : {"keep", "first", "any"}, default="keep"
        A tie keeps the row, which is our choice; or the first of the sorted classes wins it, as
        with imbalanced-learn's `kind_sel="mode"`; or one neighbour of another class is enough to
        flag a row, as with its `"all"`.
    standardize : bool, default=True
        Whether distances are taken on z-scores, and not on the numbers as they are.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2  # a wrong label
    >>> bool(ENN().fit(X, y).flagged_[7])
    True
    """

    most_rows = 200_000  # for the exact search of neighbours

    def __init__(self, k: int = 3, ties: str = "keep", standardize: bool = True) -> None:
        self.k, self.ties, self.standardize = k, ties, standardize

    def _flags(self, sample: Sample) -> Mask:
        given = sample.given.astype(np.intp)
        return is_outvoted(given, given[nearest_others(sample.points, self.k)], self.ties)


class RepeatedENN(ENN):
    """Repeated edited nearest neighbours, after Tomek (1976).

    It runs `ENN` on the rows that are left, until no row goes.

    Parameters
    ----------
    k : int, default=3
        The number of neighbours that vote.
    ties : {"keep", "first", "any"}, default="keep"
        A tie keeps the row, which is our choice; or the first of the sorted classes wins it, as
        with imbalanced-learn's `kind_sel="mode"`; or one neighbour of another class is enough to
        flag a row, as with its `"all"`.
    standardize : bool, default=True
        Whether distances are taken on z-scores, and not on the numbers as they are.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2  # a wrong label
    >>> bool(RepeatedENN().fit(X, y).flagged_[7])
    True
    """

    def _flags(self, sample: Sample) -> Mask:
        table = RemainingNeighbours(sample, self.k)
        while table.edit(sample.given.astype(np.intp), self.k, self.ties):
            pass
        return ~table.is_left


class AllKNN(Filter):
    """The all-k-NN rule of Tomek (1976).

    It flags a row that `ENN` flags with any number of neighbours up to `k`.

    Parameters
    ----------
    k : int, default=5
        The most neighbours. The default is that of NoiseFiltersR.
    ties : {"keep", "first", "any"}, default="keep"
        A tie keeps the row, which is our choice; or the first of the sorted classes wins it, as
        with imbalanced-learn's `kind_sel="mode"`; or one neighbour of another class is enough to
        flag a row, as with its `"all"`.
    shrink : bool, default=False
        Each pass sees only the rows that the last has left, as in imbalanced-learn.
    standardize : bool, default=True
        Whether distances are taken on z-scores, and not on the numbers as they are.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2  # a wrong label
    >>> bool(AllKNN().fit(X, y).flagged_[7])
    True
    """

    most_rows = 200_000  # for the exact search of neighbours

    def __init__(
        self, k: int = 5, ties: str = "keep", shrink: bool = False, standardize: bool = True
    ) -> None:
        self.k, self.ties, self.shrink, self.standardize = k, ties, shrink, standardize

    def _flags(self, sample: Sample) -> Mask:
        table, flagged = RemainingNeighbours(sample, self.k), np.zeros(len(sample), bool)
        for k in range(1, self.k + 1):
            table.edit(sample.given.astype(np.intp), k, self.ties)
            flagged |= ~table.is_left
            table.is_left |= not self.shrink
        return flagged


class TomekLinks(Filter):
    """The links of Tomek (1976).

    It flags both of two rows that are each other's nearest, and differ in class.

    Parameters
    ----------
    standardize : bool, default=True
        Whether distances are taken on z-scores, and not on the numbers as they are.

    Examples
    --------
    >>> TomekLinks().fit([[0], [2], [5], [6], [9]], list("aaabb")).flagged_.tolist()
    [False, False, True, True, False]
    """

    most_rows = 200_000  # for the exact search of neighbours

    def __init__(self, standardize: bool = True) -> None:
        self.standardize = standardize

    def _flags(self, sample: Sample) -> Mask:
        nearest = nearest_others(sample.points, 1)[:, 0]
        return (nearest[nearest] == sample.rows) & (sample.given[nearest] != sample.given)


class BBNR(Filter):
    """The blame-based noise reduction of Delany and Cunningham (2004).

    Rows that cause others to be misclassified go, the most blamed first, unless a row that they
    help would then be wrong. In our form, a vote looks no further than the 47 nearest rows for `k`
    that are left.

    Parameters
    ----------
    k : int, default=3
        The number of neighbours that vote.
    standardize : bool, default=True
        Whether distances are taken on z-scores, and not on the numbers as they are.

    Examples
    --------
    >>> X = [[0, 0], [2, 0], [-2, 0], [0, 2], [0, -2], [9, 9], [9, 8]]
    >>> y = list("baaaabb")  # the first row misleads the four around it
    >>> bool(BBNR(k=1).fit(X, y).flagged_[0])
    True
    """

    most_rows = 200_000  # for the exact search of neighbours

    def __init__(self, k: int = 3, standardize: bool = True) -> None:
        self.k, self.standardize = k, standardize

    def _flags(self, sample: Sample) -> Mask:
        lists, given = (
            nearest_others(sample.points, max(_BBNR_LISTED, self.k)),
            sample.given.astype(np.intp),
        )
        near, flagged = lists[:, : self.k], np.zeros(len(sample), bool)
        is_wrong, is_friend = (
            is_outvoted(given, given[near])[:, None],
            given[near] == given[:, None],
        )
        blame = np.bincount(near[is_wrong & ~is_friend], minlength=len(sample))
        helped: dict[int, list[int]] = {}
        for row, place in np.argwhere(~is_wrong & is_friend).tolist():
            helped.setdefault(near[row, place], []).append(row)

        def is_right(row: int) -> bool:
            votes = np.bincount(
                given[lists[row][~flagged[lists[row]]][: self.k]], minlength=sample.classes
            )
            return bool(votes[given[row]] == votes.max())

        for row in np.argsort(-blame, kind="stable")[: np.count_nonzero(blame)]:
            flagged[row] = True
            flagged[row] = all(map(is_right, helped.get(row, ())))
        return flagged
