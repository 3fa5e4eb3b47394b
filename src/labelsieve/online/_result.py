"""What a learner said about a block of rows."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

NO_CLASS = -1


@dataclass(frozen=True)
class RunResult:
    """Arrays in the order of the rows.

    Attributes
    ----------
    predicted
        The class predicted before the row's label was seen; None before anything was learned.
    confidence
        The probability given to that class; NaN where there is no prediction.
    p_wrong
        The probability that the row's label is wrong; NaN for a row with no label.
    p_right
        The probability that the prediction is the true class, now that the label is known.
        Its mean estimates the true accuracy.
    classes, predicted_codes, given_codes
        The predictions and labels as places in `classes`, with -1 for none.
    """

    classes: Sequence[Hashable]
    predicted_codes: NDArray[np.int32]
    given_codes: NDArray[np.int32]
    confidence: NDArray[np.float32]
    p_wrong: NDArray[np.float32]
    p_right: NDArray[np.float32]

    @cached_property
    def predicted(self) -> NDArray[Any]:
        if self.predicted_codes.min(initial=0) == NO_CLASS:
            return np.fromiter([*self.classes, None], object)[self.predicted_codes]
        return label_array(self.classes)[self.predicted_codes]

    @classmethod
    def empty(cls, classes: Sequence[Hashable], rows: int) -> "RunResult":
        predicted, given = np.full((2, rows), NO_CLASS, np.int32)
        confidence, p_wrong, p_right = np.full((3, rows), np.nan, np.float32)
        return cls(classes, predicted, given, confidence, p_wrong, p_right)

    def __getitem__(self, rows: slice) -> "RunResult":
        """The same arrays, cut to `rows` without a copy."""
        arrays = (
            self.predicted_codes,
            self.given_codes,
            self.confidence,
            self.p_wrong,
            self.p_right,
        )
        return RunResult(self.classes, *(array[rows] for array in arrays))  # type: ignore[arg-type]


def label_array(labels: Sequence[Hashable]) -> NDArray[Any]:
    """Numbers or text of one type in NumPy's type for them; anything else as objects."""
    if len(set(map(type, labels))) == 1 and isinstance(labels[0], int | float | str | np.generic):
        return np.array(labels)
    return np.fromiter(labels, object)
