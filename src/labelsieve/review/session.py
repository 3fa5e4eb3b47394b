"""The review of an audit's folder: hands out rows, and keeps every answer."""

import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from labelsieve.detect.answers import DISPUTED, UNANSWERED
from labelsieve.errors import InputError, Notes
from labelsieve.features.embedding import Progress
from labelsieve.io import guarding
from labelsieve.io.images import Thumbnails
from labelsieve.io.source import checked_path
from labelsieve.review import exchange, following
from labelsieve.review import folder as stored
from labelsieve.review.answer_log import ANSWER_KINDS, Event
from labelsieve.review.answer_store import AnswerStore
from labelsieve.review.audit import Audit
from labelsieve.review.headline import headline
from labelsieve.review.priorities import Goal, checked_goal
from labelsieve.review.rates import ErrorRate
from labelsieve.review.row_matching import NOWHERE
from labelsieve.review.summary import floor_of
from labelsieve.review.suspects import Cells, Suspect, suspects
from labelsieve.review.trust import drawn_from

_OUTLOOK = 50  # reviews; about ten minutes' work
_KEYED_CLASSES = 10  # one for each digit key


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


@dataclass(frozen=True)
class Question:
    code: str  # stands for the row in an answer
    suspect: Suspect
    likeliest: list[int]  # classes
    copies: int  # unanswered rows with the same features


class Review:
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
        self._folder, self._only_random, self._note = (
            Path(checked_path(folder)),
            only_random,
            Notes(on_note),
        )
        self._audit = Audit.load(folder, data=data, on_note=on_note, on_progress=on_progress)
        self.name, self.classes = self._audit.manifest.source.name, self._audit.findings.class_names
        digests, self._queue = self._audit.manifest.digests, self._audit.queue
        with guarding({}, [self._folder / stored.FITTED]):
            self._store = AnswerStore(self._folder, self._audit.keys, digests["rows"], self.classes)
        self._population = drawn_from(digests["population"], self._audit.findings)
        self._lock = threading.RLock()
        self._is_closed = False
        self._tabs: set[str] = set()
        self._failure: InputError | None = None
        self._encodings: dict[Path, str] = {}  # of the files that were merged
        self._floor = floor_of(self._audit.findings)
        self._queue.aim_at(goal)
        self._catch_up()
        self._published = self._queue.answers.copy()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Give back the rows on screens, and update the results, as a `with` block's end does."""
        with self._lock:
            if self._is_closed:
                return
            self._is_closed = True
            with closing(self._store):
                if self._tabs:
                    with suppress(InputError), self._writing():  # else they are freed in time
                        for tab in self._tabs:
                            self._store.log.put_back(tab)
                self.update_results()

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

    @contextmanager
    def showing_pictures(self, pixels: int) -> Iterator[None]:
        """A context in which images are quick to show, for a page.

        Parameters
        ----------
        pixels
            The longer side of each.
        """
        with tempfile.TemporaryDirectory() as folder:
            if isinstance(pictures := self._table[0].pictures, Thumbnails):
                pictures.unpack(Path(folder))
                pictures.size = pixels
            yield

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

    def question(self, tab: str) -> Question | None:
        """The row for one reviewer, which stays theirs until it is answered.

        Parameters
        ----------
        tab
            Names the reviewer's page.
        """
        (cells, _), store = self._table, self._store
        with self._writing():
            self._tabs.add(tab)
            asked = store.log.question_before(tab)
            row = asked and store.row_of(asked.ticket)
            if (
                asked is None
                or row is None
                or self._queue.answers[row] not in (UNANSWERED, DISPUTED)
            ):
                # A tab that was closed never gives its row back, so such rows come last.
                if not (rows := self._take(1, store.rows_out("shown")) or self._take(1, [])):
                    return None
                row = rows[0]
                asked = store.log.show(tab, store.ticket(row), store.label_of(row))
        likeliest = np.argsort(-self._queue.ranking.chances[row], kind="stable")[:_KEYED_CLASSES]
        [suspect], copies = self._suspects(cells, [row]), self._queue.copies_of(row)
        return Question(
            store.code(asked.ticket, asked.number), suspect, likeliest.tolist(), len(copies)
        )

    def answer(self, tab: str, code: str, answer: int, copies: bool = False) -> None:
        """Save an answer at once.

        Parameters
        ----------
        tab
            Names the reviewer's page.
        code
            That of the question.
        answer
            A place in `classes`, -2 for "unsure", or -3 for "none of these".
        copies
            Give it also to the unanswered rows that have the same features.
        """
        store = self._store
        with self._lock:
            self._catch_up()
            reply = store.reply(store.question_coded(code), answer, tab)
        with self._writing():
            store.log.add(reply := reply._replace(batch=len(store.log.events)))
            row = store.row_of(reply.ticket)
            for other in self._queue.copies_of(row) if copies and row is not None else ():
                store.add(other, reply.kind, value=reply.value, source=tab, batch=reply.batch)

    def undo(self, tab: str) -> bool:
        """Take back a reviewer's last answer, if there is one, and ask about that row again.

        Parameters
        ----------
        tab
            Names the reviewer's page.
        """
        with self._writing():
            return self._store.log.undo(tab)

    def export(self, path: str | Path, rows: int = 100) -> int:
        """Write the next rows for another reviewer, and count them. No row is sent twice.

        Parameters
        ----------
        path
            Ends in `.xlsx` or `.csv`, or in `.json` for Label Studio.
        rows
            How many, if so many are left.
        """
        path, store = Path(path), self._store
        protected = stored.protected_files(self._folder, self._audit.manifest.source)
        with guarding(exchange.files_of(path), protected):
            self._refuse_to_lose(path)
            cells, _ = self._table
            with self._writing():
                taken = self._take(rows, store.rows_out("shown"))
                codes = [store.code(store.ticket(row), store.add(row, "sent")) for row in taken]
                if taken:
                    exchange.write_questions(
                        path, codes, self._suspects(cells, taken), self.classes
                    )
        return len(taken)

    def merge(self, path: str | Path, encoding: str = "utf-8") -> int:
        """Take all the answers of an exported file or none, and count the new ones.

        A file that is merged again revises its own answers. Where another file or the page says
        otherwise, both answers are kept and neither is applied, until the row is asked again.

        Parameters
        ----------
        path
            The file, with its answers filled in.
        encoding
            Of a CSV file.
        """
        path, log = Path(path), self._store.log
        with self._lock:
            self._catch_up()
            self._encodings[path] = encoding
            replies = self._replies(path)

        def said(question: Event) -> set[tuple[str, str | None]]:
            return {answer.says for answer in log.standing_answers(question.ticket)}

        with self._writing():
            before, was_disputed = list(map(said, replies)), self._queue.answers == DISPUTED
            for question, answers in replies.items():
                for voice, answer in enumerate(answers):
                    reply = self._store.reply(
                        question, answer, f"file{voice or ''} {path.resolve()}"
                    )
                    if not self._repeats(reply):
                        log.add(reply)
                if not answers and log.is_open(question.number):
                    log.add(Event(question.ticket, "returned", asked=question.number))
        self.rerank()
        if disputed := int(np.sum((self._queue.answers == DISPUTED) & ~was_disputed)):
            self._note(
                f"{path.name!r} disagrees with other answers in {disputed:,} rows. Both are kept "
                "and neither is applied. The page and the next export ask about those rows first."
            )
        return sum(said(question) != old for question, old in zip(replies, before, strict=True))

    def _replies(self, path: Path) -> dict[Event, list[int]]:
        encoding = self._encodings.get(path, "utf-8")
        return exchange.read_replies(path, encoding, self.classes, self._store.question_coded)

    def _repeats(self, reply: Event) -> bool:
        earlier = [
            event.says
            for event in self._store.log.of_ticket(reply.ticket)
            if event.kind in ANSWER_KINDS
            and (event.source, event.asked) == (reply.source, reply.asked)
        ]
        return earlier[-1:] == [reply.says]

    def _refuse_to_lose(self, path: Path) -> None:
        try:
            with self._lock:
                self._catch_up()
                replies = self._replies(path) if path.exists() and path.stat().st_size else {}
            is_spent = all(
                self._store.reply(question, answer, "").says
                in (event.says for event in self._store.log.of_ticket(question.ticket))
                for question, answers in replies.items()
                for answer in answers
            )
        except InputError:
            is_spent = False
        if not is_spent:
            raise InputError(
                f"{str(path)!r} holds answers that are not merged, or is no export of this review. "
                "Merge it, or choose another name."
            )

    def _take(self, count: int, shown: Sequence[int]) -> list[int]:
        busy = self._table[1].copy()
        busy[[*self._store.rows_out("sent"), *shown]] = True
        rows, draws = self._queue.take(count, self._only_random, busy)
        self._store.add_draws(draws, self._population)
        return rows

    def _suspects(self, cells: Cells, rows: list[int]) -> list[Suspect]:
        chances, p_wrong, *_ = self._queue.ranking
        found = suspects(self._audit.findings, cells, np.array(rows), chances, p_wrong, True)
        return [self._with_dispute(suspect) for suspect in found]

    def _with_dispute(self, suspect: Suspect) -> Suspect:
        if self._queue.answers[(shown := suspect.shown).row] != DISPUTED:
            return suspect
        said = " or ".join(map(_as_said, self._store.answers_to(shown.row)))
        return replace(
            suspect, shown=replace(shown, cells=[("reviewers disagree", said), *shown.cells])
        )

    def _catch_up(self) -> None:
        self._store.catch_up(self._queue, self._population)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self._lock:
            # After a failed write, what is in memory is ahead of the file.
            if self._failure is not None:
                raise InputError(f"Start the review again, since a write failed: {self._failure}")
            try:
                with self._store.database.writing():
                    rows = stored.read_manifest(self._folder).digests.get("rows")
                    if rows != self._audit.manifest.digests["rows"]:
                        raise InputError(
                            "The folder now holds an audit of other rows. Start the review again."
                        )
                    self._catch_up()
                    yield
            except (InputError, OSError) as error:
                self._failure = InputError(str(error))
                raise
            self._catch_up()


def _as_said(answer: Event) -> str:
    kind, _, name = (answer.source or "").partition(" ")
    where = Path(name).name if kind.startswith("file") else {"tab": "the page"}.get(kind, "earlier")
    return f"{answer.value or {'none': 'none of these'}.get(answer.kind, answer.kind)} ({where})"
