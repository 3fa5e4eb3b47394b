"""What Python hands a learner's kernel, and what it gets back."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelsieve.compiled import Floats, Integers, i64, inlined
from labelsieve.compiled.maths import largest_at
from labelsieve.online._kernels.asking import QueryState, asks
from labelsieve.online._kernels.transition import Noise, judge, learn_noise, take_answer

# The steps of a call. Without PREDICT, its one row is the row that the last call predicted.
PREDICT, LEARN = 1, 2
# A call stops at a row that it wants to ask about. RESUME goes on from there, with the answer.
# AMEND takes the answer on a row that was learned earlier, whose posterior has been put back.
RESUME, AMEND = 4, 8

SKIP, STOP = -1, -2


class Supervision(NamedTuple):
    labels: Integers  # -1 for none
    weights: Floats
    trusted: NDArray[np.bool_]
    query: QueryState


class Answers(NamedTuple):
    predicted: Integers
    confidence: Floats
    p_wrong: Floats
    p_right: Floats
    # The posterior if the row has a label; no columns if it is not wanted.
    proba: NDArray[np.float64]


@inlined
def first_row(supervision: Supervision, steps: int) -> int:
    return supervision.query[0].row if steps & RESUME else 0


@inlined
def settle_label(
    noise: Noise,
    proba: Floats,
    supervision: Supervision,
    out: Answers,
    i: int,
    learned: int,
    classes: int,
    steps: int,
) -> tuple[int, bool]:
    """Judge row `i`, and count it in the transition matrix.

    Returns the class to learn it as, or `SKIP` or `STOP`, and whether an expert named that class.
    """
    query, label, trusted = supervision.query[0], i64(supervision.labels[i]), supervision.trusted[i]
    is_asked = steps & (RESUME | AMEND) != 0 and i == query.row
    if not steps & AMEND:
        judge(noise, proba, label, trusted, classes)
        if not is_asked:
            _answer(out, i, proba, noise.posterior, label, classes)
        if not steps & LEARN or label < 0:
            return SKIP, False
        if (
            query.policy
            and not (is_asked or trusted)
            and asks(query, noise.posterior, label, classes)
        ):
            query.row, query.learned = i, learned
            return STOP, False
        learn_noise(noise, proba, label, trusted, classes, learned)
    if is_asked and query.answer >= 0:
        take_answer(noise, label, query.answer, classes)
        return query.answer, True
    return label, False


@inlined
def _answer(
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
        for k in range(min(classes, out.proba.shape[1])):
            out.proba[row, k] = posterior[k] / mass
