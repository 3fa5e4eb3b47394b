"""Stream learners as batch models, and batch models that can go on as stream learners."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin

from labelsieve.features.attributes import Attributes
from labelsieve.io import Table
from labelsieve.models.catalogue import is_plain
from labelsieve.online import Learner


def numeric_records(X: Any, attributes: Attributes | None) -> Iterable[Mapping[Hashable, Any]]:
    """Most of River's models take numbers only."""
    return Table(
        X if attributes is None else attributes.points(attributes.cells(X, "the model"))
    ).records()


class RowByRow(ClassifierMixin, BaseEstimator):
    """One pass over the rows, in a random order, since a table may be sorted by its class."""

    def __init__(self, learner: Any) -> None:
        self.learner = learner

    def __sklearn_clone__(self) -> "RowByRow":
        return RowByRow(self.learner)

    def fit(self, X: Any, y: Any) -> Self:
        order = np.random.default_rng(0).permutation(len(y))
        X, y, self.learner_ = (
            Table(X)[order.tolist()].data,
            np.asarray(y)[order],
            self.learner.clone(),
        )
        if isinstance(self.learner_, Learner):
            self.learner_.partial_fit(X, y)
            return self
        self.attributes_ = None if is_plain(X) else Attributes.of(X)[0]
        self.classes_, codes = np.unique(y, return_inverse=True)
        for x, code in zip(numeric_records(X, self.attributes_), codes.tolist(), strict=True):
            self.learner_.learn_one(x, code)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        if isinstance(self.learner_, Learner):
            return self.learner_.predict(X)
        rows = numeric_records(X, self.attributes_)
        return self.classes_[[int(self.learner_.predict_one(x) or 0) for x in rows]]


class PartialFit:
    """A scikit-learn estimator with `partial_fit`, under River's protocol."""

    def __init__(self, estimator: Any, classes: int) -> None:
        self._estimator, self._classes, self._has_learned = estimator, range(classes), False

    def learn_one(self, x: Mapping[Hashable, float], y: int) -> None:
        self._estimator.partial_fit([list(x.values())], [y], classes=self._classes)
        self._has_learned = True

    def predict_one(self, x: Mapping[Hashable, float]) -> int | None:
        return self._estimator.predict([list(x.values())])[0] if self._has_learned else None
