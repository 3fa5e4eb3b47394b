"""The figures of a run, gathered block by block in bounded memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from labelsieve.metrics import (
    Agreement,
    Checks,
    Scored,
    StreamMeasures,
    Windows,
    confusion,
    estimate_shift,
    grown_sum,
)
from labelsieve.online.learning.summary import Period, Window

Matrix = NDArray[np.float64]


@dataclass
class Tracker:
    noise_counts: Matrix  # the learner's, as far as they have been counted here
    windows: Windows = field(default_factory=lambda: Windows(size=100, most=64))
    periods: Windows = field(default_factory=lambda: Windows(size=400, most=6))
    agreement: Agreement = field(default_factory=Agreement)
    # Of `p_right` and of `p_wrong`.
    checks: list[Checks] = field(default_factory=lambda: [Checks(), Checks()])

    @property
    def rows(self) -> int:
        return self.windows.rows

    def cuts(self, rows: int) -> Iterator[slice]:
        """Where to pause the learner to read its noise counts. Call `add` for each piece."""
        return self.periods.cuts(rows)

    def add(self, scored: Scored, noise_counts: Matrix, may_ask: bool) -> None:
        for rows in self.windows.cuts(len(scored.given)):
            self.windows.add(scored.part(rows).tally())
        estimated = grown_sum(noise_counts, -self.noise_counts)
        self.periods.add(
            np.stack([estimated, confusion(scored.truth, scored.given, len(estimated))])
        )
        self.noise_counts = noise_counts
        self.agreement.add(scored)
        if may_ask:
            judged = (scored.predicted >= 0) & (scored.given >= 0)
            for checks, chances in zip(self.checks, (scored.p_right, scored.p_wrong), strict=True):
                checks.add_rows(chances[judged], (scored.predicted == scored.given)[judged])

    def add_answers(
        self,
        rows: NDArray[np.intp],
        chances: Matrix,
        outcomes: NDArray[np.bool_],
        agrees: NDArray[np.bool_],
    ) -> None:
        """`chances` were `p_right` and `p_wrong`, and `outcomes` are what came of each."""
        surprises, windows = outcomes - chances, rows // self.windows.size
        for checks, expected, surprise in zip(self.checks, chances, surprises, strict=True):
            checks.add_answers(expected, agrees, surprise)
        for window in np.unique(windows):
            self.windows.sums[window] += estimate_shift(*surprises[:, windows == window].sum(1))

    def skip(self, rows: int) -> None:
        """Count rows of which nothing is known."""
        for _ in self.periods.cuts(rows):
            self.periods.add(np.zeros((2, 0, 0)))
        for _ in self.windows.cuts(rows):
            self.windows.add(estimate_shift(0, 0))

    def start_over(self) -> None:
        """Drop the figures so far. The rows stay counted."""
        for sums in (*self.windows.sums, *self.periods.sums):
            sums[...] = 0
        self.agreement, self.checks = Agreement(), [Checks(), Checks()]

    def measures(self, start: int, stop: int) -> StreamMeasures:
        # Both kinds of window only ever double, so a period is a whole number of windows.
        tally, labelled = self._tally(start, stop), self._tally(0, self.rows)[0, 1]
        share = tally[0, 1] / max(1, labelled)
        corrections = (share * checks.correction() for checks in self.checks)
        return StreamMeasures.of(tally + estimate_shift(*corrections))

    def accuracy_bounds(self) -> tuple[float, float] | None:
        """From the expert's answers, or from the labels where they tell more."""
        labelled, checks = self._tally(0, self.rows)[0, 1], self.checks[0]
        estimate = self.measures(0, self.rows).accuracy_estimated
        if estimate is None or not labelled:
            return None
        low, high = self.agreement.bounds(labelled)
        if checks.gradient.any():
            # Rows that came with no label, or with no budget, are taken to be like the others.
            margin = checks.margin() / max(1, checks.rows)
            if 2 * margin < min(high, 1) - low:
                low, high = estimate - margin, estimate + margin
        low, high = np.clip([min(low, estimate), max(high, estimate)], 0, 1).round(4).tolist()
        return low, high

    def spans(self, classes: Sequence[int]) -> tuple[list[Window], Period, list[Period]]:
        """The windows, the whole run and the periods, with matrices in the order of `classes`."""
        has_truth, size = self._tally(0, self.rows)[2, 1] > 0, len(classes)

        def period(start: int, stop: int, counts: Matrix) -> Period:
            estimated, true = grown_sum(np.zeros((2, size, size)), counts)[:, classes][..., classes]
            measures = self.measures(start, stop)
            return Period(start, stop, measures, estimated.clip(0), true if has_truth else None)

        return (
            [Window(a, b, self.measures(a, b)) for a, b, _ in self.windows.spans()],
            period(0, self.rows, reduce(grown_sum, self.periods.sums, np.zeros(0))),
            [period(*span) for span in self.periods.spans()],
        )

    def _tally(self, start: int, stop: int) -> Matrix:
        size = self.windows.size
        return sum(self.windows.sums[start // size : -(-stop // size)], estimate_shift(0, 0))
