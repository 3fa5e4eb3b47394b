"""Fit a user's estimator to the rows that a strategy leaves, under weights of rows and classes."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import VotingClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from labelsieve.detect.verdicts import Verdicts
from labelsieve.errors import InputError
from labelsieve.io import NO_LABEL, rows_of
from labelsieve.models.c45 import C45
from labelsieve.models.estimators import Anonymisable, PassesWeights, anonymising_clone, objects_in
from labelsieve.models.weights import Weights, class_weights, shared_weights

STRATEGIES = ("drop", "reweight", "relabel", "keep")


class Cleaned(NamedTuple):
    """The rows that an estimator learns from."""

    rows: NDArray[np.intp]
    labels: NDArray[np.integer]
    p_right: Weights | None = None

    @classmethod
    def as_given(cls, given: NDArray[np.integer]) -> Self:
        rows = np.flatnonzero(given != NO_LABEL)
        return cls(rows, given[rows])

    @classmethod
    def of(cls, strategy: str, verdicts: Verdicts) -> Self:
        rows = np.flatnonzero(verdicts.given != NO_LABEL)
        if strategy == "relabel":
            return cls(rows, verdicts.suggested[rows])
        if strategy == "reweight":
            return cls(rows, verdicts.given[rows], 1 - np.nan_to_num(verdicts.p_wrong[rows]))
        return cls.as_given(np.where(verdicts.flagged, NO_LABEL, verdicts.given))


def check_takes_weights(estimator: Any, strategy: str, of_rows: bool, of_classes: bool) -> None:
    """Before the labels are judged, which takes time."""
    if _weight_parameter(estimator):
        return
    name = type(_innermost(estimator)).__name__
    if strategy == "reweight":
        raise InputError(f'{name} takes no sample_weight. Use strategy="drop" or "relabel".')
    if of_rows:
        raise InputError(f"{name} takes no sample_weight. Choose another estimator, or pass none.")
    if of_classes and not hasattr(estimator, "predict_proba"):
        raise InputError(
            f"This {name} takes no weights and gives no chances, so its classes cannot be "
            "weighted. Choose another model."
        )


def fitted_estimator(
    estimator: Any,
    X: Any,
    classes: NDArray[Any],
    cleaned: Cleaned,
    weights: Weights | None,
    class_weight: Any,
) -> tuple[Any, Weights | None]:
    """A fitted clone, and the weights of the classes if they must be applied to its chances."""
    estimator, (rows, labels, p_right) = anonymising_clone(estimator), cleaned
    X, parameter = rows_of(X, rows), _weight_parameter(estimator)
    if weights is None and p_right is None and class_weight is None:
        return estimator.fit(X, classes[labels]), None
    parts = list(objects_in(estimator))
    is_anonymised = any(isinstance(part, Anonymisable) and part.anonymise for part in parts)
    weights = np.ones(len(rows)) if weights is None else weights[rows]
    weights = shared_weights(weights) if is_anonymised else weights
    weights = weights if p_right is None else weights * p_right
    totals = np.bincount(labels, weights, len(classes)).astype(float)
    of_classes = class_weights(class_weight, classes, labels, totals)
    if parameter is None:
        return estimator.fit(X, classes[labels]), of_classes
    weights = weights * of_classes[labels]
    if is_anonymised and any(isinstance(part, C45) for part in parts):
        weights /= max(weights.max(), 1)  # or a heavy row would count as a whole leaf
    return estimator.fit(X, classes[labels], **{parameter: weights}), None


def _innermost(estimator: Any) -> Any:
    return _innermost(estimator.estimator) if isinstance(estimator, PassesWeights) else estimator


def _weight_parameter(estimator: Any) -> str | None:
    """The name under which its `fit` takes the weights of rows."""
    estimator = _innermost(estimator)
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return (inner := _weight_parameter(last)) and f"{name}__{inner}"
    if isinstance(estimator, VotingClassifier):
        members = [member for _, member in estimator.estimators if member != "drop"]
        takes_them = all(_weight_parameter(member) == "sample_weight" for member in members)
    else:
        takes_them = has_fit_parameter(estimator, "sample_weight")
    return "sample_weight" if takes_them else None
