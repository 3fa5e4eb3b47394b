"""Whether a table's labels are good enough for a pipeline to go on."""

from typing import NamedTuple, Self

from labelsieve.errors import InputError
from labelsieve.review.headline import Floor, counted
from labelsieve.review.rates import ErrorRate

_FIGURES = {
    "floor": "the floor of the error rate",
    "estimate": "the error rate that the checks estimate",
}


class Gate(NamedTuple):
    figure: str  # "floor" before any check, and then "estimate"
    rate: float
    limit: float
    failed: bool
    uncounted: int  # labels that the floor says nothing of

    @classmethod
    def of(
        cls, limit: float, floor: Floor, rate: ErrorRate | None, labelled: int, can_tell: bool
    ) -> Self:
        if not 0 <= limit < 1:
            raise InputError(f"The limit is a share of the labels, such as 0.12, and not {limit}.")
        if rate is not None:
            return cls("estimate", rate.estimate, limit, rate.estimate > limit, 0)
        if not floor.rows or not can_tell:  # a floor of 0 would let anything through
            why = "the features predict no label" if floor.rows else "no label could be assessed"
            raise InputError(f"The gate has no error rate to go by, since {why}. Check some rows.")
        return cls("floor", floor.share, limit, floor.share > limit, labelled - floor.rows)

    def __str__(self) -> str:
        verdict, side = ("fails", "above") if self.failed else ("passes", "not above")
        digits = 1 if abs(self.rate - self.limit) > 1e-3 else 3
        return (
            f"The gate {verdict}: {_FIGURES[self.figure]}, {self.rate:.{digits}%}, is {side} "
            f"{100 * self.limit:.6g}%."
        ) + bool(self.uncounted) * f" It leaves out {counted(self.uncounted, 'unassessed label')}."
