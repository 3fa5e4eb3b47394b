"""What a run over a stream found."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsieve.metrics import StreamMeasures, commonest_mistakes, noise_matrix
from labelsieve.online import Event

_TITLES = {
    "asked": "Questions asked",
    "answered": "Answers learned",
    "late": "Late labels",
    "pending": "Rows waiting for a label",
    "expired": "Rows that stopped waiting",
    "unmatched": "Labels for no waiting row",
    "rejected": "Malformed records set aside",
    "lost": "Entries removed from Redis unread",
}


@dataclass
class Counts:
    labelled: int = 0
    flagged: int = 0  # labels more likely wrong than right
    late: int = 0  # labels that came after their rows
    pending: int = 0  # rows that wait for theirs
    expired: int = 0  # rows that stopped waiting
    unmatched: int = 0  # labels that came alone, for no waiting row
    asked: int = 0
    answered: int = 0
    rejected: int = 0  # malformed records
    lost: int = 0  # entries that were removed from a Redis stream before they were read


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
    records: int  # the rows, and the labels that came apart from them
    counts: Counts
    accuracy_bounds: tuple[float, float] | None  # of the true accuracy
    events: list[Event]
    classes: list[str]
    windows: list[Window]
    whole: Period
    periods: list[Period]
    notes: list[str]
    permissions: int = 0o777  # the most that a report may have, to be as private as the input

    @property
    def rows(self) -> int:
        return self.records - self.counts.late - self.counts.unmatched

    @property
    def labelled(self) -> int:
        return self.counts.labelled

    @property
    def flagged(self) -> int:
        return self.counts.flagged

    @property
    def measures(self) -> StreamMeasures:
        return self.whole.measures

    @property
    def is_predictable(self) -> bool:
        """Whether the predictions clearly beat guessing the commonest label.

        If not, wrong labels cannot be told from hard rows, and the estimates mean little.
        """
        labels = self.whole.estimated.sum(axis=0)
        guessing = labels.max(initial=0) / max(1, labels.sum())
        by_chance = 2 * np.sqrt(max(0, guessing * (1 - guessing)) / max(1, labels.sum()))
        return bool((self.measures.accuracy_given or 0) > guessing + by_chance)

    def commonest_mistakes(self, most: int) -> list[tuple[str, str, float, float]]:
        """True class, label, expected rows and share of the class, where that is 2% or more."""
        return commonest_mistakes(self.whole.estimated, self.classes, most)

    def further_counts(self) -> dict[str, int]:
        """Those that are not zero, by what people would call them."""
        counts = {title: getattr(self.counts, name) for name, title in _TITLES.items()}
        return {title: count for title, count in counts.items() if count}

    def counters(self) -> dict[str, Any]:
        low, high = self.accuracy_bounds or (None, None)
        bounds = {"accuracy_low": low, "accuracy_high": high}
        read = {"rows": self.rows, "records": self.records}
        return read | asdict(self.counts) | asdict(self.measures) | bounds

    def as_dict(self) -> dict[str, Any]:
        """Plain values, as `--json` prints them."""
        return {
            **{name: getattr(self, name) for name in ("source", "method", "classes", "notes")},
            **self.counters(),
            "is_predictable": self.is_predictable,
            "events": [event.as_dict() for event in self.events],
            **self.whole.matrices(),
            "windows": [window.as_dict() for window in self.windows],
            "periods": [period.as_dict() | period.matrices() for period in self.periods],
        }
