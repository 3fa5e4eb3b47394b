"""What a run over a stream found, gathered block by block in bounded memory."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsieve.metrics import (
    StreamMeasures,
    Windows,
    commonest_mistakes,
    confusion,
    grown_sum,
    noise_matrix,
    stream_tally,
)
from labelsieve.online import RunResult


@dataclass(frozen=True)
class Window:
    start: int
    stop: int
    measures: StreamMeasures

    def as_dict(self) -> dict[str, Any]:
        return {"start": self.start, "stop": self.stop, **asdict(self.measures)}


@dataclass(frozen=True)
class Period(Window):
    """A longer window, with the rows of each true class (down) and label (across)."""

    estimated: NDArray[np.float64]
    true: NDArray[np.float64] | None

    def matrices(self) -> dict[str, list[list[float]] | None]:
        return {
            "noise_matrix_estimated": noise_matrix(self.estimated).tolist(),
            "noise_matrix_true": None if self.true is None else noise_matrix(self.true).tolist(),
        }


@dataclass(frozen=True)
class StreamSummary:
    """The result of `learn`: figures for the whole run, and for stretches of it."""

    source: str
    method: str
    rows: int
    labelled: int
    flagged: int  # labels more likely wrong than right
    classes: list[str]
    windows: list[Window]
    whole: Period
    periods: list[Period]
    notes: list[str]

    @property
    def measures(self) -> StreamMeasures:
        return self.whole.measures

    @property
    def is_predictable(self) -> bool:
        """Whether the predictions clearly beat guessing the commonest label.

        If not, wrong labels cannot be told from hard rows, and the estimates mean little.
        """
        guessing = self.whole.estimated.sum(axis=0).max() / max(1, self.labelled)
        by_chance = 2 * np.sqrt(max(0, guessing * (1 - guessing)) / max(1, self.labelled))
        return bool((self.measures.accuracy_given or 0) > guessing + by_chance)

    def commonest_mistakes(self, most: int) -> list[tuple[str, str, float, float]]:
        """True class, label, expected rows and share of the class, where that is 2% or more."""
        return commonest_mistakes(self.whole.estimated, self.classes, most)

    def as_dict(self) -> dict[str, Any]:
        """Plain values, as `--json` prints them."""
        plain = ("source", "method", "rows", "labelled", "flagged", "classes", "notes")
        return {
            **{name: getattr(self, name) for name in plain},
            "is_predictable": self.is_predictable,
            **asdict(self.measures),
            **self.whole.matrices(),
            "windows": [window.as_dict() for window in self.windows],
            "periods": [period.as_dict() | period.matrices() for period in self.periods],
        }


class Tracker:
    def __init__(self, noise_counts: NDArray[np.float64]) -> None:
        self._windows, self._periods = Windows(size=100, most=64), Windows(size=400, most=6)
        self._noise_counts = noise_counts
        self.rows = self._labelled = self._flagged = 0

    def cuts(self, rows: int) -> Iterator[slice]:
        """Where to pause the learner to read its noise counts. Call `add` for each piece."""
        return self._periods.cuts(rows)

    def add(
        self, result: RunResult, truth: NDArray[np.int32], noise_counts: NDArray[np.float64]
    ) -> None:
        """`truth` numbers classes as `result` does, with -1 for unknown."""
        columns = (
            result.predicted_codes,
            result.given_codes,
            truth,
            result.p_right,
            result.p_wrong,
        )
        for rows in self._windows.cuts(len(truth)):
            self._windows.add(stream_tally(*(column[rows] for column in columns)))  # type: ignore[arg-type]
        estimated = grown_sum(noise_counts, -self._noise_counts)
        self._periods.add(
            np.stack([estimated, confusion(truth, result.given_codes, len(estimated))])
        )
        self._noise_counts = noise_counts
        self.rows += len(truth)
        self._labelled += int(np.count_nonzero(result.given_codes >= 0))
        self._flagged += int(np.count_nonzero(result.p_wrong > 0.5))

    def summary(
        self, source: str, method: str, classes: Sequence[str], notes: list[str]
    ) -> StreamSummary:
        order = sorted(range(len(classes)), key=lambda k: (_as_number(classes[k]), classes[k]))
        size, tallies = self._windows.size, self._windows.sums
        has_truth = any(StreamMeasures.of(tally).accuracy_true is not None for tally in tallies)

        def period(start: int, stop: int, counts: NDArray[np.float64]) -> Period:
            # Both kinds of window only ever double, so a period is a whole number of windows.
            measures = StreamMeasures.of(np.sum(tallies[start // size : -(-stop // size)], axis=0))
            counts = grown_sum(np.zeros((2, len(order), len(order))), counts)
            estimated, true = counts[:, order][:, :, order]
            return Period(start, stop, measures, estimated, true if has_truth else None)

        return StreamSummary(
            source,
            method,
            self.rows,
            self._labelled,
            self._flagged,
            [classes[k] for k in order],
            [Window(a, b, StreamMeasures.of(tally)) for a, b, tally in self._windows.spans()],
            period(0, self.rows, reduce(grown_sum, self._periods.sums)),
            [period(*span) for span in self._periods.spans()],
            notes,
        )


def _as_number(name: str) -> float:
    return float(name) if name.isdecimal() else np.inf
