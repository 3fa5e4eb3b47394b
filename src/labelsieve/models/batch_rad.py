"""RAD as it was first published: batch by batch, from a clean start."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier

from labelsieve.errors import InputError, checked_choice
from labelsieve.io import pairs_rows
from labelsieve.models.estimators import column_names, in_fitted_order

SELECTIONS = ("rad", "no-sel", "opt-sel", "full-clean", "frozen")


class BatchRAD(ClassifierMixin, BaseEstimator):
    """Keeps the rows of each batch whose labels a quality model predicts.

    Both models are fitted afresh to all the rows kept. It takes arrays of numbers, in the order of
    the stream; `named_model("zhao")` takes any table.

    Parameters
    ----------
    selection : {"rad", "no-sel", "opt-sel", "full-clean", "frozen"}, default="rad"
        The method, or a baseline: `"no-sel"` keeps every row, `"opt-sel"` those whose labels are
        right, and `"full-clean"` all with their true classes. Ours: `"frozen"` keeps none. The
        baselines' definitions are our reading of their names.
    start : float, default=0.1
        The rows at the start whose labels are right: a number, or a share.
    batch : int, default=300
        The rows of each batch.
    quality, classifier : classifier, optional
        By default 5-NN, and a network with two layers of 28, as in the authors' code.
    random_state : int, RandomState or None, default=0
        The seed of the default network.

    Attributes
    ----------
    kept_ : ndarray of bool
        The rows that the classifier learned from.

    References
    ----------
    Zhao et al. (2019). Robust Anomaly Detection on Unreliable Data. DSN 2019, 630-637.

    Examples
    --------
    >>> X, y = [[0], [9]] * 6, [0, 1] * 5 + [1, 1]
    >>> BatchRAD(start=8).fit(X, y).kept_[-2:].tolist()
    [False, True]
    """

    def __init__(
        self,
        selection: str = "rad",
        start: float = 0.1,
        batch: int = 300,
        quality: Any = None,
        classifier: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.selection, self.start, self.batch = selection, start, batch
        self.quality, self.classifier, self.random_state = quality, classifier, random_state

    @pairs_rows
    def fit(self, X: Any, y: Any, truth: Any = None) -> Self:
        """Select rows batch by batch, and fit the classifier to them.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_columns)
            Numbers, in the order of the stream.
        y : array-like of shape (n_rows,)
            The given labels.
        truth : array-like of shape (n_rows,), optional
            Gives the clean start its classes, and two baselines their choice of rows.

        Returns
        -------
        self
        """
        checked_choice("selection", self.selection, SELECTIONS)
        if truth is None and self.selection in ("opt-sel", "full-clean"):
            raise InputError(f"The baseline {self.selection} needs the true classes, as truth=.")
        self.columns_ = column_names(X)
        X, labels = np.asarray(X), np.array(y)
        truth = labels if truth is None else np.asarray(truth)
        start = int(self.start) if self.start >= 1 else max(1, round(self.start * len(X)))
        clean = len(X) if self.selection == "full-clean" else start
        labels[:clean] = truth[:clean]
        kept = labels == truth if self.selection == "opt-sel" else np.ones(len(X), bool)
        if self.selection in ("rad", "frozen"):
            kept[start:] = False
        for first in range(start, len(X) if self.selection == "rad" else 0, self.batch):
            quality = KNeighborsClassifier(min(5, start)) if self.quality is None else self.quality
            rows = slice(first, first + self.batch)
            kept[rows] = clone(quality).fit(X[kept], labels[kept]).predict(X[rows]) == labels[rows]
        network = MLPClassifier((28, 28), random_state=self.random_state)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            classifier = network if self.classifier is None else clone(self.classifier)
            self.classifier_, self.kept_ = classifier.fit(X[kept], labels[kept]), kept
        self.classes_ = self.classifier_.classes_
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row of `X`, which has the columns that were fitted."""
        X = in_fitted_order(X, getattr(self, "columns_", None), "BatchRAD")
        return self.classifier_.predict(np.asarray(X))
