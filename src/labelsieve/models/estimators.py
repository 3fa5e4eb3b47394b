"""What our scikit-learn estimators share."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import check_array, column_or_1d

from labelsieve.errors import InputError
from labelsieve.features.matching import matched_names
from labelsieve.io import pairs_rows

# scikit-learn's classes, and their subclasses, whose fitted form is some of the training rows.
_KEEPING_ROWS = {
    *("NeighborsBase", "BaseLibSVM", "BaseLabelPropagation", "GaussianProcessClassifier"),
    *("Nystroem", "KernelPCA", "KNNImputer"),
}


class MatchesColumns:
    """An estimator that finds its own columns in any table."""

    @pairs_rows
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the labels `y` that it predicts from `X`."""
        return float(ClassifierMixin.score(self, X, y, sample_weight))


class Anonymisable(MatchesColumns):
    """With `anonymise`, it keeps only what several rows share. None leaves that to its owner."""

    anonymise: bool | None = None


class PassesWeights:
    """Its `fit` hands the weights of rows on, so it takes them if its `estimator` does."""

    estimator: Any


def anonymising_clone(estimator: Any) -> Any:
    """For a model that can be saved."""
    estimator = clone(estimator)
    for part in objects_in(estimator):
        if isinstance(part, Anonymisable) and part.anonymise is None:
            part.anonymise = True
    return estimator


def keeps_rows(estimator: Any) -> bool:
    return any(kind.__name__ in _KEEPING_ROWS for kind in type(estimator).__mro__)


def forget_fit(estimator: Any) -> None:
    """A fit with other settings may not set every attribute again."""
    for name in [name for name in vars(estimator) if name.endswith("_") and name[0] != "_"]:
        delattr(estimator, name)


def checked_table(X: Any) -> Any:
    """Arrays of numbers get scikit-learn's usual errors."""
    if hasattr(X, "__array__") and not hasattr(X, "columns") and not hasattr(X, "name"):
        X = np.asarray(X)
        if X.dtype.kind in "biufc":
            check_array(X, dtype=None, ensure_all_finite=False)
        elif X.dtype == object and any(isinstance(cell, dict) for cell in X[:1].flat):
            raise TypeError("Each cell of the X argument must be a string, a date or a number.")
    return X


def column_names(X: Any) -> list[Hashable] | None:
    """Of a frame, or the numbers of an array's columns. None for any other kind of table."""
    if hasattr(X, "columns"):
        return list(getattr(X, "column_names", X.columns))
    if isinstance(X, list) and X and isinstance(X[0], list | tuple | np.ndarray):
        return list(range(len(X[0])))
    return list(range(X.shape[1])) if len(getattr(X, "shape", ())) == 2 else None


def in_fitted_order(
    X: Any, fitted: list[Hashable] | None, owner: str, estimator: Any = None
) -> Any:
    """`X` with the columns that were `fitted`, for code or an `estimator` that goes by position."""
    names = column_names(X)
    if names is None or fitted is None or names == fitted or isinstance(estimator, MatchesColumns):
        return X
    if not hasattr(X, "columns") and fitted == list(range(len(fitted))):
        return X  # the estimator has its own words for an array of another width
    is_named = isinstance(fitted[0], str) and isinstance(names[0], str)
    if is_named and not set(fitted) <= set(names) and _holds(estimator, MatchesColumns):
        return X  # its members may do without the columns that are absent, such as ids
    found = matched_names(names, fitted, fitted, owner)
    if not hasattr(X, "columns"):
        return X
    X = X[list(found)] if hasattr(X, "iloc") else X.select(list(found))
    if not all(isinstance(name, str) for name in fitted):
        return X.set_axis(fitted, axis=1) if hasattr(X, "iloc") else X.to_numpy()
    return X.set_axis(fitted, axis=1) if hasattr(X, "iloc") else X.rename(found)


def _holds(estimator: Any, kind: type) -> bool:
    return any(isinstance(part, kind) for part in objects_in(estimator))


def objects_in(value: Any, enters: Callable[[Any], bool] = lambda part: True) -> Iterator[Any]:
    """Every object with attributes that can be reached from `value`, once, itself included."""
    pending, seen = [value], set()
    while pending:
        one = pending.pop()
        if id(one) in seen or isinstance(one, type | FunctionType | ModuleType):
            continue
        seen.add(id(one))
        if isinstance(one, Mapping):
            pending += one.values()
        elif isinstance(one, list | tuple):
            pending += one
        elif isinstance(one, np.ndarray):
            pending += one.ravel().tolist() if one.dtype == object else ()
        elif hasattr(one, "__dict__"):
            yield one
            pending += vars(one).values() if enters(one) else ()


def parts_of(model: Any) -> Iterator[Any]:
    """The estimators within one, fitted or not, at any depth."""
    return (part for part in objects_in(vars(model)) if isinstance(part, BaseEstimator))


def checked_labels(estimator: object, y: Any) -> Any:
    if y is None:
        name = type(estimator).__name__
        raise InputError(f"{name} requires y to be passed, but the target y is None.")
    y = y if isinstance(y, Iterable) else np.asarray(y)
    if isinstance(y, np.ndarray) and y.dtype.kind == "f" and np.isinf(y).any():
        raise InputError("Input y contains infinity, which is no class.")
    return column_or_1d(y, warn=True) if getattr(y, "shape", ())[1:] == (1,) else y
