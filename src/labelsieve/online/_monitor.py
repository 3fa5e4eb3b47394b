"""Changes in a stream, and their causes."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from labelsieve.compiled import Counters, carried_over, counters, padded
from labelsieve.online._kernels import changes
from labelsieve.online._result import RunResult
from labelsieve.online._validation import check_watch

Cause = Literal["undecided", "drift", "noise", "unclear", "passed"]

_CAUSES: dict[int, Cause] = {
    changes.DRIFT: "drift",
    changes.NOISE: "noise",
    changes.UNCLEAR: "unclear",
}
_KEPT_EVENTS = 1000  # bounds the memory of an endless stream
_EXPERT_LOG_ODDS = 5.0  # about 150 to 1; less names a cause from fewer answers, and errs more
_LEAST_TRUST = 0.05  # so that no one answer counts for more than about 10 to 1
_MESSAGES = {
    ("undecided", False): "Predictions have begun to miss the labels. The cause is not known yet.",
    ("passed", False): "The misses have passed, and may have been chance.",
    ("drift", False): "The world changed: the labels follow the features in a new way. A new, "
    "systematic labelling mistake would look the same, and only an expert can rule that out.",
    ("drift", True): "The world changed: the expert sides with the new labels.",
    ("noise", False): "The labels got worse: even the surest predictions are contradicted more "
    "often, with no new pattern.",
    ("noise", True): "The labels got worse: the expert sides with the model against them.",
    ("unclear", False): "Predictions miss the labels more often. Whether the world changed or the "
    "labels got worse cannot be told without an expert.",
}


@dataclass(frozen=True)
class Event:
    """A change in a stream, as `Monitor` reports it. `message` says it in words.

    Parameters
    ----------
    row : int
        The row at which the change was found.
    cause : {"undecided", "drift", "noise", "unclear", "passed"}
        `"drift"` is a change in the world, and `"noise"` a rise in wrong labels.
    named_at : int, optional
        The row at which the cause was named.
    is_checked : bool
        Whether an expert's answers named it.

    Examples
    --------
    >>> Event(5200, "drift", named_at=5300, is_checked=True).message
    'The world changed: the expert sides with the new labels.'
    """

    row: int
    cause: Cause = "undecided"
    named_at: int | None = None
    is_checked: bool = False

    @property
    def message(self) -> str:
        return _MESSAGES[self.cause, self.is_checked]

    def as_dict(self) -> dict[str, Any]:
        return vars(self) | {"message": self.message}


@dataclass
class Monitor:
    """Tells a change in the world from a rise in wrong labels, for any learner.

    It runs Shiryaev-Roberts tests on how often the prequential predictions match the labels. Make
    it with no arguments: they are its state, which a checkpoint restores.

    Parameters
    ----------
    events : list of Event
        The last 1,000 changes.
    rows : int
        The rows that it has seen.
    watch, classes
        The tests' arrays, and the number of classes that they have met.
    doubted_until, expert_odds : float
        Answers on rows before the first bear on the last event. The second is their log odds for
        drift against noise.

    Examples
    --------
    >>> from labelsieve.online import RADVoting, generators
    >>> X, y = generators.sea(4000, thresholds=[8])
    >>> y[3000:] = 1 - y[3000:]
    >>> monitor = Monitor()
    >>> news = monitor.update(RADVoting().run(X, y))
    >>> [(round(event.row, -2), event.cause) for event in monitor.events]
    [(3000, 'drift')]
    """

    events: list[Event] = field(default_factory=list)
    rows: int = 0
    watch: changes.Watch = field(default_factory=lambda: changes.new_watch(padded(1)))
    classes: Counters = field(default_factory=counters)
    doubted_until: float = 0
    expert_odds: float = 0.0

    def update(self, result: RunResult) -> list[Event]:
        """Take the next block. Returns each event as it is found, and again as it is named.

        One that has `"passed"` by then is dropped from `events`.

        Parameters
        ----------
        result : RunResult
            What the learner's `run` returned for the block.

        Examples
        --------
        >>> from labelsieve.online import SGD, generators
        >>> Monitor().update(SGD().run(*generators.sea(1000, thresholds=[8])))
        []
        """
        if len(result.classes) >= len(self.watch.seen):
            self.watch = carried_over(self.watch, changes.new_watch(padded(len(result.classes))))
        result, stop, news = result.unaided or result, self.watch.stop, []
        answered, stop[0] = np.flatnonzero(result.answer_codes >= 0), 0
        while (start := int(stop[0])) < len(result.given_codes):
            changes.watch_rows(
                self.watch,
                result.predicted_codes,
                result.given_codes,
                result.confidence,
                self.classes,
            )
            for i in answered[slice(*np.searchsorted(answered, [start, stop[0]]))].tolist():
                codes = result.predicted_codes[i], result.given_codes[i], result.answer_codes[i]
                news += self.take_answer(self.rows + i, *codes, result.p_wrong[i])
            news += self._take_news(stop[1], self.rows + int(stop[0]) - 1)
        self.rows += len(result.given_codes)
        return news

    def take_answer(
        self, row: int, predicted: int, given: int, truth: int, p_wrong: float
    ) -> list[Event]:
        """Take an answer that came after its block, and return any event whose cause it names.

        If the world changed, disputed labels are right more often than the learner thinks.

        Parameters
        ----------
        row : int
            The row that was asked about.
        predicted, given, truth : int
            Its prediction, label and true class, as places in `RunResult.classes`.
        p_wrong : float
            What the learner said of its label at the time.

        Examples
        --------
        >>> Monitor().take_answer(7, predicted=0, given=1, truth=1, p_wrong=0.9)
        []
        """
        if predicted == given or not self.events or self.events[-1].is_checked:
            return []
        if not self.events[-1].row <= row < self.doubted_until:
            return []
        trust = max(1 - float(p_wrong), _LEAST_TRUST)
        self.expert_odds += math.log((1 + trust) / (2 * trust) if truth == given else 0.5)
        # While the labels alone may yet name the cause, answers only add up.
        if abs(self.expert_odds) < _EXPERT_LOG_ODDS or self.events[-1].cause == "undecided":
            return []
        cause: Cause = "drift" if self.expert_odds > 0 else "noise"
        return self._revise(cause=cause, named_at=max(row, self.rows), is_checked=True)

    def check(self, classes: int) -> None:
        """Raise ValueError if stored arrays do not fit a learner with so many classes."""
        check_watch(self.watch, self.classes, classes)

    def _take_news(self, news: int, row: int) -> list[Event]:
        if news == changes.FOUND:
            self.events = [*self.events[1 - _KEPT_EVENTS :], Event(row)]
            self.doubted_until, self.expert_odds = math.inf, 0.0
            return self.events[-1:]
        if news == changes.PASSED:
            self.doubted_until = 0
            return [replace(self.events.pop(), cause="passed", named_at=row)]
        if news in (changes.RECOVERED, changes.NOISE):
            self.doubted_until = row
        return self._revise(cause=_CAUSES[news], named_at=row) if news in _CAUSES else []

    def _revise(self, **verdict: Any) -> list[Event]:
        self.events[-1] = replace(self.events[-1], **verdict)
        return self.events[-1:]
