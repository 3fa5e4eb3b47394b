"""How much each row and each class matters. No weight says whether a label is right."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsieve.errors import InputError
from labelsieve.features.disclosure import FEWEST_ROWS, rounded_cells

Weights = NDArray[np.float64]

BALANCED = "balanced"

_NAMED = 8  # classes; as many as fit in a line


def checked_row_weights(sample_weight: Any, rows: int) -> Weights:
    try:
        weights = np.array(np.asarray(sample_weight), float)
    except (TypeError, ValueError) as error:
        raise InputError("sample_weight must hold numbers, one for each row.") from error
    if weights.shape not in ((), (rows,)):
        found = f"{len(weights):,}" if weights.ndim == 1 else f"the shape {weights.shape}"
        raise InputError(
            f"X has {rows:,} rows and sample_weight has {found}. Pass one weight for each row."
        )
    weights = np.full(rows, weights)
    if len(bad := np.flatnonzero(~np.isfinite(weights) | (weights < 0))):
        raise InputError(
            f"sample_weight is {weights[bad[0]]} in row {bad[0]:,}. A weight must be a finite "
            "number, 0 or more."
        )
    if not weights.any():
        raise InputError("Every sample_weight is zero, so there is no row to learn from.")
    return weights


def check_class_weight(class_weight: Any) -> None:
    """All that can be checked before the classes are known."""
    if class_weight is None or (isinstance(class_weight, str) and class_weight == BALANCED):
        return
    if not isinstance(class_weight, Mapping):
        raise InputError(
            f'class_weight is {class_weight!r}. Pass "balanced", or a dict from class to weight.'
        )
    for name, weight in class_weight.items():
        if not (isinstance(weight, Real) and 0 <= float(weight) < np.inf):
            raise InputError(
                f"The class {name!r} has the weight {weight!r}. A weight must be a finite number, "
                "0 or more."
            )


def unknown_class(name: Any, classes: list[Any]) -> InputError:
    known = ", ".join(map(repr, classes[:_NAMED])) + (len(classes) > _NAMED) * ", ..."
    return InputError(f"A weight is given to {name!r}, which is no class. The classes are {known}.")


def named_weights(class_weight: Mapping[Any, float], classes: NDArray[Any]) -> Weights:
    """A class that is not named has the weight 1."""
    names = classes.tolist()
    # As in scikit-learn, weights for all classes may name one more, which a fold can lack.
    if not set(names) <= set(class_weight):
        for name in class_weight:
            if name not in names:
                raise unknown_class(name, names)
    weights = np.array([class_weight.get(name, 1) for name in names], float)
    if not weights.any():
        raise InputError("Every class has the weight zero, so there is nothing to predict.")
    return weights


def class_weights(
    class_weight: Any, classes: NDArray[Any], labels: NDArray[np.integer], totals: Weights
) -> Weights:
    """`totals` has the rows of each class, by their weights, and `labels` their given classes."""
    if not isinstance(class_weight, str):
        return named_weights(class_weight or {}, classes)
    least = FEWEST_ROWS * totals.sum() / len(labels)
    weights = totals.sum() / np.count_nonzero(totals) / np.maximum(totals, least)
    # A saved model knows nothing of so small a class, so lifting it would only add false alarms.
    is_unlearned = np.bincount(labels, minlength=len(classes)) < FEWEST_ROWS
    return np.where(is_unlearned, weights.min(), weights)


def weighted_chances(proba: NDArray[np.floating], weights: Weights) -> NDArray[np.float64]:
    """Row, class: the chances if each class were so many times as common."""
    # The least chance lets the weights choose where only classes of weight 0 have any.
    weighted = np.maximum(proba, np.finfo(np.float32).tiny) * (weights / weights.max())
    return weighted / weighted.sum(axis=1, keepdims=True)


def ceilings(weights: NDArray[np.floating], labels: NDArray[np.integer], rows: int) -> Weights:
    """For each row, the highest weight that so many `rows` of its class reach."""
    sizes, heaviest_first = np.bincount(labels), np.lexsort((-weights, labels))
    last = np.cumsum(sizes) - sizes + np.minimum(sizes, rows) - 1
    return weights[heaviest_first[last[labels]]].astype(float)


def shared_weights(weights: Weights) -> Weights:
    """As a saved model may reflect them: a weight that under three rows have is rounded."""
    return rounded_cells(weights) if len(weights) >= 2 * FEWEST_ROWS else np.ones(len(weights))
