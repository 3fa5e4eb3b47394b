"""The C4.5 estimator."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from labelsieve.errors import InputError
from labelsieve.features.attributes import Attributes
from labelsieve.features.disclosure import FEWEST_ROWS
from labelsieve.features.stream_encoder import LARGEST
from labelsieve.io import NO_LABEL, Targets, pairs_rows
from labelsieve.models.c45_tree import Ranked, Tree
from labelsieve.models.estimators import (
    Anonymisable,
    checked_labels,
    checked_table,
    column_names,
    forget_fit,
    in_fitted_order,
)


class C45(Anonymisable, ClassifierMixin, BaseEstimator):
    """A decision tree by gain ratio, with pessimistic pruning.

    A category gets a branch for each value, and a row with a missing cell goes down all branches
    in part. Where accounts differ it follows Weka's J48, whose defaults these are. It takes the
    tables that `audit` takes: values past a column's 255 commonest share a branch with those seen
    once, and free text becomes 100 topics.

    Parameters
    ----------
    confidence : float or None, default=0.25
        Lower prunes more. None does not prune.
    min_rows : float, default=2
        Two branches of a split must have so many rows.
    levels : sequence of int, optional
        For ensembles that pass on an array of codes: how many each column has, 0 for a number.
    anonymise : bool, optional
        Whether to keep only what several rows share, as for `named_model`.

    Attributes
    ----------
    n_leaves_, n_nodes_ : int
        The size of the tree.

    References
    ----------
    Quinlan (1993). C4.5: Programs for Machine Learning.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> C45().fit(X, y).n_leaves_
    5
    """

    def __init__(
        self,
        confidence: float | None = 0.25,
        min_rows: float = 2,
        levels: Sequence[int] | None = None,
        anonymise: bool | None = None,
    ) -> None:
        self.confidence = confidence
        self.min_rows = min_rows
        self.levels = levels
        self.anonymise = anonymise

    @pairs_rows
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the tree and prune it.

        Parameters
        ----------
        X : table
            Any table that `audit` takes.
        y : array-like of shape (n_rows,)
            The given labels.
        sample_weight : array-like of shape (n_rows,), optional
            A weight counts as that many rows. Weights that sum to 1, as in boosting, are shares.

        Returns
        -------
        self
        """
        if self.confidence is not None and not 0 < self.confidence <= 0.5:
            raise InputError(f"confidence is {self.confidence!r}. It must be above 0, up to 0.5.")
        y = checked_labels(self, y)
        forget_fit(self)
        if self.levels is None:
            self.attributes_, cells = Attributes.of(checked_table(X), (), bool(self.anonymise))
            levels, self.n_features_in_ = self.attributes_.levels, len(self.attributes_.inputs)
        else:
            cells, levels = np.asarray(X, float), np.array(self.levels, np.int32)
            if cells.shape[1:] != levels.shape or np.any(
                (levels > 0) & (levels <= cells) & (cells < LARGEST)
            ):
                raise InputError("X must have a column for each of `levels`, with codes below it.")
            self.n_features_in_, self.columns_ = len(levels), column_names(X)
        targets = Targets.of(y, len(cells), least_classes=1)
        weights = np.ones(len(cells)) if sample_weight is None else np.asarray(sample_weight, float)
        if weights.shape != (len(cells),) or not (weights.min() >= 0 < weights.max() < np.inf):
            raise InputError("sample_weight needs a weight from 0 for each row, and not all zero.")
        weights = weights * (len(cells) if np.isclose(weights.sum(), 1) else 1)
        rows = np.flatnonzero((targets.given != NO_LABEL) & (weights > 0))
        self.classes_ = targets.classes
        self.tree_ = Tree.grown(
            Ranked.of(cells[rows], levels),
            targets.given[rows],
            len(self.classes_),
            np.arange(len(rows)),
            weights[rows],
            max(self.min_rows, FEWEST_ROWS) if self.anonymise else self.min_rows,
            self.confidence,
        )
        self.n_leaves_, self.n_nodes_ = self.tree_.leaves, len(self.tree_.nodes)
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The chances of the `classes_` for each row of `X`."""
        check_is_fitted(self)
        if self.levels is None:
            X = self.attributes_.cells(checked_table(X), "C45")
        elif np.shape(X)[1:] != (self.n_features_in_,):
            raise InputError(f"X must have {self.n_features_in_} columns, as in fitting.")
        else:
            X = in_fitted_order(X, getattr(self, "columns_", None), "C45")
        return self.tree_.walk(X)[0]

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row of `X`, which has the columns that were fitted."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags
