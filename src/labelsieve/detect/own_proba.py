"""Verdicts from the probabilities of the user's own model."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsieve.compiled import Integers
from labelsieve.detect.explanations import Explanations
from labelsieve.detect.hidden_noise import IN_TABLES
from labelsieve.detect.stacking import unmixing
from labelsieve.detect.verdicts import Verdicts, informative_posterior
from labelsieve.errors import InputError
from labelsieve.io import NO_LABEL, Table, Targets, loose_label

# Probabilities that were saved with three or four decimals still pass.
_ROUNDING = 5e-4
_LEAST_CHANCE = 1e-6  # keeps the logarithm of a chance of 0 finite
_FEWEST_ROWS = 3  # in a class that is assessed
# Another order of the columns must gain this much log likelihood a row, and well beyond chance.
# Chances under the third figure count alike, so that a few zeros cannot decide it.
_LEAST_GAIN, _STANDARD_ERRORS, _SMALLEST_TELLING = 0.02, 4, 1e-3


def checked_proba(proba: Any, targets: Targets) -> NDArray[np.float64]:
    """Row, class. A frame's columns are matched by name; an array's are the sorted classes."""
    rows, classes = len(targets.given), len(targets.classes)
    try:
        chances = _by_name(proba, targets) if hasattr(proba, "columns") else np.array(proba, float)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"The probabilities must be numbers: {error}") from error
    if chances.shape != (rows, classes):
        raise InputError(
            f"The probabilities have shape {chances.shape}. They need a row for each of the "
            f"{rows:,} labels and a column for each of the {classes:,} classes."
        )
    sums = chances.sum(axis=1)
    is_fine = (np.abs(sums - 1) <= _ROUNDING * classes) & (chances.min(axis=1) >= -1e-9)
    if not is_fine.all():
        row = int(is_fine.argmin())
        fault = "hold a missing value" if np.isnan(sums[row]) else f"sum to {sums[row]:.6g}"
        fault = "hold a negative value" if chances[row].min() < -1e-9 else fault
        raise InputError(
            f"The probabilities of row {row} {fault}. Each row's must sum to 1, over the "
            "classes that the labels have."
        )
    chances = np.maximum(chances, 0) / sums[:, None]
    _refuse_misplaced_columns(chances, targets)
    return chances


def column_of_class(label: Hashable, names: Sequence[Hashable]) -> Hashable:
    """The one named as the class is, or as `predict --all-classes` names it."""
    for wanted in (str(label), f"p_{label}"):
        exact = [name for name in names if str(name) == wanted]
        found = exact or [name for name in names if loose_label(str(name)) == loose_label(wanted)]
        if len(found) == 1:
            return found[0]
    raise InputError(
        f"The probabilities need one column named {label!r}, as the class is. Theirs are "
        f"{', '.join(map(repr, names[:12]))}."
    )


def _by_name(frame: Any, targets: Targets) -> NDArray[np.float64]:
    names = [column_of_class(label, list(frame.columns)) for label in targets.classes.tolist()]
    numbers = {column.name: column for column in Table(frame).typed() if column.kind == "number"}
    for name in names:
        if name not in numbers:
            raise InputError(f"The probabilities in column {name!r} are not numbers.")
    return np.array([numbers[name].cells for name in names], float).T


def _refuse_misplaced_columns(chances: NDArray[np.float64], targets: Targets) -> None:
    """Wrong labels lower the likelihood of each class's own column, but leave it the highest."""
    from scipy.optimize import linear_sum_assignment  # slow to import

    rows, names = np.flatnonzero(targets.given != NO_LABEL), targets.classes.tolist()
    labels, logs = targets.given[rows], np.log(chances[rows] + _SMALLEST_TELLING)
    by_label = np.array([np.bincount(labels, column, len(names)) for column in logs.T]).T
    best = linear_sum_assignment(by_label, maximize=True)[1]
    gains = logs[np.arange(len(rows)), best[labels]] - logs[np.arange(len(rows)), labels]
    if gains.mean() > max(_LEAST_GAIN, _STANDARD_ERRORS * gains.std() / len(rows) ** 0.5):
        k = int(np.argmax(by_label[np.arange(len(names)), best] - by_label.diagonal()))
        raise InputError(
            f"The probabilities that are given for {names[best[k]]!r} fit the rows labelled "
            f"{names[k]!r}, so their columns seem to be in another order than the classes. An "
            f"array's must be in sorted order: {', '.join(map(repr, names[:12]))}."
        )
    is_unknown = (chances.max(axis=0) <= _LEAST_CHANCE) & (np.bincount(labels) >= _FEWEST_ROWS)
    for k in np.flatnonzero(is_unknown).tolist():
        raise InputError(
            f"The probabilities give the class {names[k]!r} no chance in any row, so their model "
            "does not know it. Train that on all classes, or blank those labels."
        )


def verdicts_from(chances: NDArray[np.float64], given: Integers, copies: Integers) -> Verdicts:
    """The model learned the noisy labels, so its chances go through the transition matrix."""
    is_labelled = given != NO_LABEL
    labels = given[is_labelled]
    is_tiny = np.bincount(labels) < _FEWEST_ROWS
    is_settled, shares = is_tiny[labels], chances.T[None].astype(np.float32)
    unmixed = unmixing(shares[..., is_labelled], labels) @ shares
    scores = np.concatenate([unmixed, np.log(shares + _LEAST_CHANCE)])
    own = scores[..., is_labelled]
    explanations = Explanations.of(own, labels, is_settled)
    proba = explanations.stacker().proba(scores).astype(float)
    judged, final = explanations.judged(own, labels, is_settled, IN_TABLES), proba.copy()
    (final[is_labelled], floors), is_predictable = informative_posterior(
        judged, proba[is_labelled], labels, is_settled
    )
    return Verdicts.of(given, proba, final, copies, is_tiny, is_predictable, floors)
