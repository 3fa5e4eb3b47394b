"""What Python hands a learner's kernel, and what it gets back."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelsieve.compiled import Floats, Integers, inlined
from labelsieve.compiled.maths import largest_at

# The steps of a call. Without PREDICT, its one row is the row that the last call predicted.
PREDICT, LEARN = 1, 2


class Lessons(NamedTuple):
    labels: Integers  # -1 for none
    weights: Floats
    trusted: NDArray[np.bool_]


class Answers(NamedTuple):
    predicted: Integers
    confidence: Floats
    p_wrong: Floats
    p_right: Floats
    proba: NDArray[
        np.float64
    ]  # the posterior if the row has a label; no columns if it is not wanted


@inlined
def answer(
    out: Answers, row: int, proba: Floats, posterior: Floats, label: int, classes: int
) -> None:
    predicted = largest_at(proba, classes)
    out.predicted[row] = predicted
    out.confidence[row] = min(proba[predicted], 1)
    out.p_right[row] = min(posterior[predicted], 1)
    out.p_wrong[row] = max(0, 1 - posterior[label]) if label >= 0 else np.nan
    if out.proba.shape[1]:
        mass = 0.0  # in float64, so that the probabilities sum to 1 in that precision
        for k in range(classes):
            mass += posterior[k]
        for k in range(classes):
            out.proba[row, k] = posterior[k] / mass
