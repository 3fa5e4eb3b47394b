"""What thresholds are wanted for."""

from collections.abc import Hashable
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsieve.detect.answers import class_finder
from labelsieve.errors import InputError
from labelsieve.evaluation.evidence import Evidence
from labelsieve.evaluation.holdout import Goal
from labelsieve.io import NO_LABEL

_USUAL_GOAL = 0.9
_RARE = 0.4  # of an even share: under a fifth of the labels, with two classes


def goals_of(
    evidence: Evidence,
    classes: NDArray[Any],
    precision: float | None,
    recall: float | None,
    positive: Hashable,
) -> list[Goal]:
    """Where none is asked for, a rare class gets the usual ones."""
    asked = {"precision": precision, "recall": recall}
    wanted = {measure: share for measure, share in asked.items() if share is not None}
    for measure, share in wanted.items():
        if not (isinstance(share, Real) and 0 < share <= 1):
            raise InputError(f"The {measure} is {share!r}. It must be above 0, and at most 1.")
    if all(model.proba is None for model in evidence.models):
        if wanted or positive is not None:
            raise InputError("A threshold needs probabilities, and these predictions are classes.")
        return []
    names = list(map(str, classes.tolist()))
    sizes = np.bincount(evidence.given[evidence.given != NO_LABEL])
    k = int(np.where(sizes > 0, sizes, np.inf).argmin())
    if positive is not None and (k := class_finder(names)(str(positive), -1)) < 0:
        raise InputError(f"{positive!r} is none of the classes {', '.join(map(repr, names[:12]))}.")
    if not wanted and (positive is not None or sizes[k] < _RARE * sizes.mean()):
        wanted = dict.fromkeys(asked, _USUAL_GOAL)
    return [Goal(k, measure, float(share)) for measure, share in wanted.items()]
