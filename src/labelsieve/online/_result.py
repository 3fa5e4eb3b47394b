"""What a learner said about a block of rows."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

NO_CLASS = -1


@dataclass(frozen=True)
class RunResult:
    """What `Learner.run` said about each row: arrays in the order of the rows.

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
    asked
        Whether the row went to an expert. An answer makes its `p_wrong` and `p_right` 0 or 1.
    unaided
        From `RADActive`, the same result before the answers changed those two.
    posterior
        If `run` was asked for it, the chance of each of `classes` once the label is known.
    classes, predicted_codes, given_codes, answer_codes
        The predictions, labels and answers as places in `classes`, with -1 for none.

    Examples
    --------
    >>> from labelsieve.online import RADSlim, generators
    >>> X, y = generators.sea(2000, thresholds=[8])
    >>> y[1500] = 1 - y[1500]
    >>> bool(RADSlim().run(X, y).p_wrong[1500] > 0.5)
    True
    """

    classes: Sequence[Hashable]
    predicted_codes: NDArray[np.int32]
    given_codes: NDArray[np.int32]
    confidence: NDArray[np.float32]
    p_wrong: NDArray[np.float32]
    p_right: NDArray[np.float32]
    answer_codes: NDArray[np.int32]
    asked: NDArray[np.bool_]
    posterior: NDArray[np.float64]
    unaided: "RunResult | None" = None

    @cached_property
    def predicted(self) -> NDArray[Any]:
        if self.predicted_codes.min(initial=0) == NO_CLASS:
            return np.fromiter([*self.classes, None], object)[self.predicted_codes]
        return label_array(self.classes)[self.predicted_codes]

    @classmethod
    def empty(cls, classes: Sequence[Hashable], rows: int, width: int = 0) -> "RunResult":
        predicted, given, answers = np.full((3, rows), NO_CLASS, np.int32)
        confidence, p_wrong, p_right = np.full((3, rows), np.nan, np.float32)
        asked, posterior = np.zeros(rows, bool), np.zeros((rows, width))
        return cls(
            classes, predicted, given, confidence, p_wrong, p_right, answers, asked, posterior
        )

    def __getitem__(self, rows: slice) -> "RunResult":
        """The same arrays, cut to `rows` without a copy."""
        parts = {name: getattr(self, name) for name in self.__dataclass_fields__}
        cut = {k: part[rows] for k, part in parts.items() if k != "classes" and part is not None}
        return replace(self, **cut)

    def chance_of(self, codes: NDArray[np.int32], rows: NDArray[np.intp]) -> NDArray[np.float64]:
        """From `posterior`, which has no column for a class that only an expert has named."""
        is_known = (codes >= 0) & (codes < self.posterior.shape[1])
        chances = np.zeros(len(rows))
        chances[is_known] = self.posterior[rows[is_known], codes[is_known]]
        return chances

    def aided(self) -> "RunResult":
        """With each answer in place of the chances that it settles."""
        answers = self.answer_codes
        p_wrong = np.where(answers >= 0, answers != self.given_codes, self.p_wrong)
        p_right = np.where(answers >= 0, answers == self.predicted_codes, self.p_right)
        return replace(self, p_wrong=p_wrong, p_right=p_right, unaided=self)


def label_array(labels: Sequence[Hashable]) -> NDArray[Any]:
    """Numbers or text of one type in NumPy's type for them; anything else as objects."""
    if len(set(map(type, labels))) == 1 and isinstance(labels[0], int | float | str | np.generic):
        return np.array(labels)
    return np.fromiter(labels, object)
