"""What every filter offers, and the table as they all see it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from labelsieve.errors import InputError, checked_choice
from labelsieve.features.attributes import Attributes
from labelsieve.features.folds import stratified_folds
from labelsieve.io import NO_LABEL, Table, Targets, Typed, pairs_rows, rows_of
from labelsieve.models.c45_tree import Ranked, Tree

Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]


@dataclass
class Sample:
    """The labelled rows."""

    attributes: Attributes
    cells: NDArray[np.float64]
    given: NDArray[np.int32]
    classes: int
    random: np.random.Generator
    standardize: bool

    def __len__(self) -> int:
        return len(self.given)

    @cached_property
    def points(self) -> NDArray[np.float64]:
        return self.attributes.points(self.cells, self.standardize)

    @cached_property
    def ranked(self) -> Ranked:
        return Ranked.of(self.cells, self.attributes.levels)

    @property
    def rows(self) -> Rows:
        return np.arange(len(self))

    def seed(self) -> int:
        return int(self.random.integers(2**31))

    def tree(self, rows: Rows, **settings: Any) -> Tree:
        return Tree.grown(self.ranked, self.given, self.classes, rows, **settings)

    def folds(self, count: int, rows: Rows | None = None) -> list[Rows]:
        """Stratified, and none empty."""
        rows = self.rows if rows is None else rows
        own = np.arange(len(rows))
        folds = stratified_folds(self.given[rows], own, count, self.random.permutation)
        return [np.sort(rows[folds == fold]) for fold in range(min(count, len(rows)))]

    def each_against_the_rest(self) -> Iterable[Mask]:
        return (self.given == k for k in range(self.classes if self.classes > 2 else 1))


class Filter(BaseEstimator, ABC):
    """The base class of the filters, which flag training rows as noise.

    Distances are Euclidean, on z-scores and a column for each category. Rows with no label are
    never flagged, and no class is ever flagged whole.

    Attributes
    ----------
    flagged_ : ndarray of bool
        For each row, whether the filter would remove or repair it.
    sample_indices_ : ndarray of int
        The rows that `fit_resample` returns.
    classes_ : ndarray
        The sorted classes.
    spared_classes_ : ndarray
        The classes in which the method doubted every row, and whose rows are therefore all kept.
    most_rows : int or None
        The most labelled rows that it takes. Each limit is a round number, chosen by how the
        method's time or memory grows, and not a measured one.

    Examples
    --------
    >>> from labelsieve.filters import ENN
    >>> ENN().fit([[0], [1], [2], [3], [4], [9]], list("aaaaab")).spared_classes_.tolist()
    ['b']
    """

    most_rows: ClassVar[int | None] = None
    random_state: Any = 0
    standardize: bool = True

    @abstractmethod
    def _flags(self, sample: Sample) -> Mask: ...

    @pairs_rows
    def fit(self, X: Any, y: Any) -> Self:
        """Find the rows to flag.

        Parameters
        ----------
        X : table
            Any table that `audit` takes.
        y : array-like of shape (n_rows,)
            The given labels.

        Returns
        -------
        self
        """
        rows = Table(X).height
        targets = Targets.of(y, rows)
        self.check_size(int(np.sum(targets.given != NO_LABEL)))
        self._fit(*Attributes.of(X, targets=targets), targets)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Fit, and return the rows that are left, as imbalanced-learn's samplers do.

        Parameters
        ----------
        X : table
            Any table that `audit` takes.
        y : array-like of shape (n_rows,)
            The given labels.

        Returns
        -------
        X, y
            Of the kinds that were given.

        Examples
        --------
        >>> from labelsieve.filters import ENN
        >>> X, y = [[0], [1], [2], [3], [7], [8], [9]], list("abaabbb")
        >>> "".join(ENN().fit_resample(X, y)[1])
        'aaabbb'
        """
        self.fit(X, y)
        return rows_of(X, self.sample_indices_), rows_of(y, self.sample_indices_)

    def flags_of(self, columns: Sequence[Typed], targets: Targets) -> Mask:
        """For an audit, which has chosen its columns."""
        self._fit(*Attributes.of_columns(columns, []), targets)
        return self.flagged_

    @classmethod
    def check_size(cls, rows: int) -> None:
        """Raise `InputError` if so many labelled rows are more than `most_rows`."""
        if cls.most_rows is not None and rows > cls.most_rows:
            raise InputError(
                f"{cls.__name__} takes at most {cls.most_rows:,} labelled rows, and the table has "
                f"{rows:,}. Use a sample, or a filter with no limit, such as ipf."
            )

    def _fit(self, attributes: Attributes, cells: NDArray[np.float64], targets: Targets) -> None:
        self._check_settings()
        self._labelled = rows = np.flatnonzero(targets.given != NO_LABEL)
        seed = self.random_state
        random = np.random.default_rng(seed.randint(2**31) if hasattr(seed, "randint") else seed)
        self.classes_, self.flagged_ = targets.classes, np.zeros(len(cells), bool)
        sample = Sample(
            attributes,
            cells[rows],
            targets.given[rows],
            len(self.classes_),
            random,
            self.standardize,
        )
        flags = self._flags(sample)
        # A filter that doubts every row of a class has only failed to learn that class.
        is_spared = np.bincount(sample.given[~flags], minlength=sample.classes) == 0
        self.spared_classes_ = self.classes_[is_spared]
        self.flagged_[rows] = flags & ~is_spared[sample.given]
        self.sample_indices_ = np.flatnonzero(~self.flagged_)

    def _check_settings(self) -> None:
        for name, value in self.get_params(deep=False).items():
            if name in _CHOICES:
                checked_choice(name, value, _CHOICES[name])
            if name in _LEAST and not (
                isinstance(value, int | np.integer) and value >= _LEAST[name]
            ):
                raise InputError(
                    f"{name} is {value!r}. It must be a whole number from {_LEAST[name]}."
                )


def with_classes(y: Any, rows: Rows, classes: Rows, given: NDArray[np.int32]) -> Any:
    """`y` with other classes in some rows. Each is copied from a row, so has the right type."""
    order = np.arange(len(given))
    order[rows] = np.unique(given, return_index=True)[1][classes + np.any(given == NO_LABEL)]
    relabelled = rows_of(y, order)
    return relabelled.set_axis(y.index) if hasattr(y, "iloc") else relabelled


_CHOICES = {
    "voting": ("majority", "consensus"),
    "ties": ("keep", "first", "any"),
    "action": ("remove", "relabel", "hybrid"),
    "rule": ("stability", "sensitivity"),
    "order": (1, 2),
}
_LEAST = {"k": 1, "folds": 2, "bags": 1, "rounds": 1, "patience": 1, "epochs": 1}
