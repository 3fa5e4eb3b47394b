"""What a checkpoint keeps beside the learner. `PARTS` has the names that it has there."""

from dataclasses import dataclass, field
from typing import Any

from labelsieve.errors import InputError
from labelsieve.io import Dialect, Part, Spellings
from labelsieve.io.broker import Published
from labelsieve.metrics import Agreement, Checks, Windows
from labelsieve.online import Monitor
from labelsieve.online.learning.appending import Mark
from labelsieve.online.learning.late import Held
from labelsieve.online.learning.position import Position
from labelsieve.online.learning.screening import Screened
from labelsieve.online.learning.summary import Counts
from labelsieve.online.learning.tracker import Tracker


@dataclass
class Job:
    settings: dict[str, Any]  # the options that may not change
    tracker: Tracker
    spellings: Spellings
    notes: list[str]
    monitor: Monitor = field(default_factory=Monitor)
    counts: Counts = field(default_factory=Counts)
    pending: Held | None = None
    answers_applied: int = 0  # of the inbox's journal
    screened: Screened = field(default_factory=Screened)
    # Where the input stands: in a file, in each Redis stream, and in how a live one is written.
    position: Position = field(default_factory=Position)
    entries: dict[str, str] = field(default_factory=dict)
    entries_passed: dict[str, int] = field(default_factory=dict)  # read, or removed unread
    habits: Dialect = field(default_factory=Dialect)
    # Where the outputs stand.
    out: Mark | None = None
    published: Published | None = None

    def check(self, classes: int) -> None:
        """Raise ValueError for a stored index that would lead compiled code out of its arrays."""
        self.monitor.check(classes)
        if self.pending is not None:
            self.pending.check(classes)

    def refuse_other(self, settings: dict[str, Any], state: str) -> None:
        for name, value in settings.items():
            if value != self.settings[name]:
                was = self.settings[name]
                was = f"no --{name}" if was is None else f"--{name} {was}"
                raise InputError(
                    f"{state!r} was begun with {was}. Pass the same again, or name a new --state."
                )


PARTS = {
    "Job": Part(
        Job,
        "settings tracker spellings notes monitor counts pending answers_applied screened position "
        "entries entries_passed habits out published",
    ),
    "Agreement": Part(Agreement, "sums"),
    "Checks": Part(Checks, "rows slopes gradient curvature scatter"),
    "Counts": Part(
        Counts, "labelled flagged late pending expired unmatched asked answered rejected lost"
    ),
    "Habits": Part(Dialect, "decimal dates units mixed roles rows"),
    "Held": Part(Held, "features facts"),
    "Mark": Part(Mark, "name size crc columns"),
    "Position": Part(Position, "rows digest"),
    "Published": Part(Published, "stream frames forgotten"),
    "Screened": Part(Screened, "left_out rows is_final"),
    "Spellings": Part(Spellings, "classes stored notes"),
    "Tracker": Part(Tracker, "noise_counts windows periods agreement checks"),
    "Windows": Part(Windows, "size most rows sums"),
}
