"""The review of an audit's folder: which rows it asks about, and where it stands."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from labelsieve.detect.answers import DISPUTED, UNANSWERED
from labelsieve.errors import InputError
from labelsieve.features.embedding import Progress
from labelsieve.io import guarding
from labelsieve.review import folder as stored
from labelsieve.review import following
from labelsieve.review.answer_store import AnswerStore
from labelsieve.review.audit import Audit
from labelsieve.review.desk import Desk
from labelsieve.review.headline import headline
from labelsieve.review.priorities import Goal, checked_goal
from labelsieve.review.rates import ErrorRate
from labelsieve.review.row_matching import NOWHERE
from labelsieve.review.summary import floor_of
from labelsieve.review.suspects import Cells, Suspect, suspects
from labelsieve.review.trust import drawn_from

_OUTLOOK = 50  # reviews; about ten minutes' work


@dataclass(frozen=True)
class Standing:
    headline: str
    rate: ErrorRate  # with no row answered, its estimates are the model's guesses
    errors_revealed: float  # the floor, as in the audit's summary
    error_rate_revealed: float
    goal: Goal
    errors_left: float  # expected: not yet found, or for "fix" still wrong after relabelling
    next_reviews: int
    expected_finds: float  # in those
    sent: int  # rows that are with other reviewers
    disputed: int  # rows on which reviewers disagree. They are asked again first


class Review(Desk):
    """The Python form of `labelsieve review`. Any thread may call any method.

    When it closes, the folder's `ranked.csv`, report and other files for people follow the answers.

    Parameters
    ----------
    folder
        An audit's folder, in which the answers are kept.
    data
        The audited table, if it has moved. Only showing or exporting rows needs it.
    goal
        `"find"` or `"fix"`, as for `Audit.next_rows`.
    only_random
        Draw every row at random, which narrows the error rate's interval fastest.
    on_note, on_progress
        Called with each remark, and as for `Audit.load`.

    Examples
    --------
    >>> import labelsieve as ls
    >>> import polars as pl
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2
    >>> pl.DataFrame(X).with_columns(species=y).write_csv("iris.csv")
    >>> _ = ls.audit_file("iris.csv", "species", out="iris-audit")
    >>> with ls.Review("iris-audit") as review:
    ...     _ = review.export("sheet.csv", rows=1)
    ...     pl.read_csv("sheet.csv").with_columns(answer=0).write_csv("sheet.csv")
    ...     review.merge("sheet.csv"), review.standing().rate.found
    (1, 1)
    """

    def __init__(
        self,
        folder: str | Path,
        *,
        data: str | Path | None = None,
        goal: Goal = "find",
        only_random: bool = False,
        on_note: Callable[[str], None] = lambda message: None,
        on_progress: Progress = lambda done, count: None,
    ) -> None:
        checked_goal(goal)
        super().__init__(folder, on_note)
        self._only_random = only_random
        self._audit = Audit.load(folder, data=data, on_note=on_note, on_progress=on_progress)
        self.name, self.classes = self._audit.manifest.source.name, self._audit.findings.class_names
        digests, self._queue = self._audit.manifest.digests, self._audit.queue
        with guarding({}, [self._folder / stored.FITTED]):
            self._store = AnswerStore(self._folder, self._audit.keys, digests["rows"], self.classes)
        self._population = drawn_from(digests["population"], self._audit.findings)
        self._floor = floor_of(self._audit.findings)
        self._queue.aim_at(goal)
        self._catch_up()
        self._published = self._queue.answers.copy()

    def update_results(self) -> None:
        """Write the folder's files for people again, if the answers have changed since."""
        with self._lock:
            if self._failure is not None:  # what is in memory may not have been saved
                return
            try:
                self._catch_up()
                answers = self._queue.answers.copy()
                has_news = not np.array_equal(answers, self._published)
                self._audit.update_results(self._folder, has_news)
                self._published = answers
            except (InputError, OSError) as error:
                self._note(f"The answers are saved, but the results do not follow them: {error}")

    @cached_property
    def _table(self) -> tuple[Cells, NDArray[np.bool_]]:
        """Its cells, and the rows that it has lost or relabelled, which are not worth a check."""
        audit = self._audit
        now = following.located(audit.manifest, audit.keys, audit.left_out)
        labels = now.keys.names["label"].gather(now.rows)
        is_relabelled = labels.ne_missing(audit.keys.names["label"]).to_numpy()
        is_relabelled &= now.labels_among(self.classes)[now.rows] != audit.findings.verdicts.given
        return now.cells(), (now.rows == NOWHERE) | is_relabelled

    def standing(self) -> Standing:
        """The error rate so far, the errors left, and what further reviews are likely to find."""
        with self._lock:
            self._catch_up()
            answers = self._queue.answers
            count = min(_OUTLOOK, int(np.sum(answers[self._queue.ranking.order] == UNANSWERED)))
            sent = answers[sorted(set(self._store.rows_out("sent")))]
            rate, floor = self._queue.error_rate(), self._floor
            return Standing(
                headline=str(headline(floor, rate if rate.answered else None, str(self._folder))),
                rate=rate,
                errors_revealed=floor.errors,
                error_rate_revealed=floor.share,
                goal=self._queue.goal,
                errors_left=self._queue.errors_left(rate),
                next_reviews=count,
                expected_finds=self._queue.expected_finds(count, self._only_random),
                sent=int(np.isin(sent, (UNANSWERED, DISPUTED)).sum()),
                disputed=int(np.sum(answers == DISPUTED)),
            )

    def rerank(self) -> None:
        """Learn from the answers so far. Other threads may go on meanwhile."""
        with self._lock:
            answers = self._queue.answers.copy()
        if not np.array_equal(answers, self._queue.ranking.answers):
            ranking = self._queue.ranked(answers)
            with self._lock:
                self._queue.ranking = ranking

    @property
    def _answers(self) -> NDArray[np.integer]:
        return self._queue.answers

    def _cells(self) -> Cells:
        return self._table[0]

    def _protected_files(self) -> list[str | Path | None]:
        return stored.protected_files(self._folder, self._audit.manifest.source)

    def _refuse_another_table(self) -> None:
        rows = stored.read_manifest(self._folder).digests.get("rows")
        if rows != self._audit.manifest.digests["rows"]:
            raise InputError("The folder now holds an audit of other rows. Start the review again.")

    def _likeliest(self, row: int) -> list[int]:
        return np.argsort(-self._queue.ranking.chances[row], kind="stable").tolist()

    def _copies_of(self, row: int) -> list[int]:
        return list(self._queue.copies_of(row))

    def _take(self, count: int, shown: Sequence[int]) -> list[int]:
        busy = self._table[1].copy()
        busy[[*self._store.rows_out("sent"), *shown]] = True
        rows, draws = self._queue.take(count, self._only_random, busy)
        self._store.add_draws(draws, self._population)
        return rows

    def _asked(self, cells: Cells, rows: list[int]) -> list[Suspect]:
        chances, p_wrong, *_ = self._queue.ranking
        return suspects(self._audit.findings, cells, np.array(rows), chances, p_wrong, True)

    def _catch_up(self) -> None:
        self._store.catch_up(self._queue, self._population)
