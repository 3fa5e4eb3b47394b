"""Compiled code, ours and scikit-learn's, trusts an estimator's indices and shapes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsieve.models.c45 import C45
from labelsieve.models.default_model import DefaultModel
from labelsieve.models.estimators import objects_in


def check_arrays(estimator: Any) -> None:
    """Raises a ValueError if those of a loaded estimator do not fit each other."""
    fitted = vars(estimator)
    if default := DefaultModel.within(fitted):
        default.check()
    if "tree_" in fitted:
        if not (_is_sound_c45 if isinstance(estimator, C45) else _is_sound_tree)(estimator):
            raise ValueError("its trees do not fit its columns")
    elif "estimators_" in fitted and not _is_sound_ensemble(estimator):
        raise ValueError("its members do not fit its columns")
    if "support_vectors_" in fitted and not _is_sound_svm(estimator):
        raise ValueError("its support vectors do not fit its classes")
    if {"_fit_X", "classes_"} <= fitted.keys() and not _is_sound_knn(estimator):
        raise ValueError("its neighbours do not fit its classes")


def _is_sound_c45(model: C45) -> bool:
    tree, width = model.tree_, model.n_features_in_
    width = len(model.attributes_.levels) if model.levels is None else width
    column, _, first, count = tree.nodes.T
    is_split, numbers = column >= 0, (tree.thresholds, tree.counts, tree.shares)
    return bool(
        tree.nodes.dtype == np.int64
        and all(part.dtype == np.float64 for part in numbers)
        and all(part.flags.c_contiguous for part in (tree.nodes, *numbers))
        and tree.thresholds.shape == column.shape
        and tree.counts.shape == tree.shares.shape == (len(column), len(model.classes_))
        # Each node but the first is the child of exactly one.
        and np.array_equal(first, 1 + np.cumsum(count) - count)
        and count.sum() == len(column) - 1
        and not count[~is_split].any()
        and _are_sound_splits(is_split, column, first, first + count - 1, width)
    )


def _is_sound_tree(model: Any) -> bool:
    tree = model.tree_
    if not 0 < tree.node_count <= tree.capacity:
        return False
    first, last = tree.children_left, tree.children_right
    return _are_sound_splits(first != -1, tree.feature, first, last, model.n_features_in_)


def _are_sound_splits(
    is_split: NDArray[np.bool_], column: Any, first: Any, last: Any, width: int
) -> bool:
    is_sound = (np.arange(len(column)) < first) & (first <= last) & (last < len(column))
    return bool(np.all(~is_split | (is_sound & (column >= 0) & (column < width))))


def _is_sound_ensemble(model: Any) -> bool:
    """Forests and gradient boosting pass rows to their trees unchecked."""
    trees = objects_in(model.estimators_, lambda part: False)
    widths = [tree.n_features_in_ for tree in trees if hasattr(tree, "tree_")]
    return not widths or max(widths) <= model.n_features_in_


def _is_sound_svm(model: Any) -> bool:
    count, classes = model.support_vectors_.shape[0], len(model._n_support)
    pairs = classes * (classes - 1) // 2
    if not hasattr(model, "classes_"):
        return bool(model._dual_coef_.shape == (1, count) and model.support_.shape == (count,))
    if model.kernel == "precomputed":
        count = len(model.support_)
    return bool(
        (model.kernel == "precomputed" or model.support_vectors_.shape[1] == model.n_features_in_)
        and classes == len(model.classes_) > 1
        and model._n_support.min() >= 0
        and model._n_support.sum() == count == len(model.support_)
        and 0 <= model.support_.min() <= model.support_.max() < model.shape_fit_[0]
        and model._dual_coef_.shape == (classes - 1, count)
        and model._intercept_.shape == (pairs,)
        and len(model._probA) == len(model._probB) in (0, pairs)
    )


def _is_sound_knn(model: Any) -> bool:
    return bool(
        model._fit_X.shape[0] == len(model._y) == model.n_samples_fit_
        and 0 <= model._y.min() <= model._y.max() < len(model.classes_)
    )
