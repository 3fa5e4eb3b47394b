"""What the reviews of all folders share: handing rows to reviewers, and keeping every answer."""

import tempfile
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from labelsieve.detect.answers import DISPUTED, UNANSWERED
from labelsieve.errors import InputError, Notes
from labelsieve.io import guarding
from labelsieve.io.images import Thumbnails
from labelsieve.io.source import checked_path
from labelsieve.review import exchange
from labelsieve.review.answer_log import ANSWER_KINDS, Event
from labelsieve.review.answer_store import AnswerStore
from labelsieve.review.suspects import Asked, Cells

_KEYED_CLASSES = 10  # one for each digit key


@dataclass(frozen=True)
class Question:
    code: str  # stands for the row in an answer
    suspect: Asked
    likeliest: list[int]  # classes
    copies: int  # unanswered rows with the same features


class Desk(ABC):
    """Serves a folder's rows to pages and files. Any thread may call any method."""

    name: str
    classes: list[str]
    _store: AnswerStore

    def __init__(self, folder: str | Path, on_note: Callable[[str], None]) -> None:
        self._folder, self._note = Path(checked_path(folder)), Notes(on_note)
        self._lock = threading.RLock()
        self._is_closed = False
        self._tabs: set[str] = set()
        self._failure: InputError | None = None
        self._encodings: dict[Path, str] = {}  # of the files that were merged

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

    @contextmanager
    def showing_pictures(self, pixels: int) -> Iterator[None]:
        """A context in which images are quick to show, for a page.

        Parameters
        ----------
        pixels
            The longer side of each.
        """
        with tempfile.TemporaryDirectory() as folder:
            if isinstance(pictures := self._cells().pictures, Thumbnails):
                pictures.unpack(Path(folder))
                pictures.size = pixels
            yield

    def question(self, tab: str) -> Question | None:
        """The row for one reviewer, which stays theirs until it is answered.

        Parameters
        ----------
        tab
            Names the reviewer's page.
        """
        cells, store = self._cells(), self._store
        with self._writing():
            self._tabs.add(tab)
            asked = store.log.question_before(tab)
            row = asked and store.row_of(asked.ticket)
            if asked is None or row is None or self._answers[row] not in (UNANSWERED, DISPUTED):
                # A tab that was closed never gives its row back, so such rows come last.
                if not (rows := self._take(1, store.rows_out("shown")) or self._take(1, [])):
                    return None
                row = rows[0]
                asked = store.log.show(tab, store.ticket(row), store.label_of(row))
        likeliest = self._likeliest(row)[:_KEYED_CLASSES]
        [suspect], copies = self._shown(cells, [row]), self._copies_of(row)
        return Question(store.code(asked.ticket, asked.number), suspect, likeliest, len(copies))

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
            for other in self._copies_of(row) if copies and row is not None else ():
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
        with guarding(exchange.files_of(path), self._protected_files()):
            self._refuse_to_lose(path)
            cells = self._cells()
            with self._writing():
                taken = self._take(rows, store.rows_out("shown"))
                codes = [store.code(store.ticket(row), store.add(row, "sent")) for row in taken]
                if taken:
                    exchange.write_questions(path, codes, self._shown(cells, taken), self.classes)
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
            before, was_disputed = list(map(said, replies)), self._answers == DISPUTED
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
        if disputed := int(np.sum((self._answers == DISPUTED) & ~was_disputed)):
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

    def _shown(self, cells: Cells, rows: list[int]) -> list[Asked]:
        return [self._with_dispute(asked) for asked in self._asked(cells, rows)]

    def _with_dispute(self, suspect: Asked) -> Asked:
        if self._answers[(shown := suspect.shown).row] != DISPUTED:
            return suspect
        said = " or ".join(map(_as_said, self._store.answers_to(shown.row)))
        return replace(
            suspect, shown=replace(shown, cells=[("reviewers disagree", said), *shown.cells])
        )

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self._lock:
            # After a failed write, what is in memory is ahead of the file.
            if self._failure is not None:
                raise InputError(f"Start the review again, since a write failed: {self._failure}")
            try:
                with self._store.database.writing():
                    self._refuse_another_table()
                    self._catch_up()
                    yield
            except (InputError, OSError) as error:
                self._failure = InputError(str(error))
                raise
            self._catch_up()

    # What each kind of review decides for itself.

    @abstractmethod
    def update_results(self) -> None:
        """Write the folder's files for people again, if the answers have changed since."""

    @abstractmethod
    def rerank(self) -> None:
        """Learn from the answers so far."""

    @property
    @abstractmethod
    def _answers(self) -> NDArray[np.integer]: ...

    @abstractmethod
    def _catch_up(self) -> None: ...

    @abstractmethod
    def _take(self, count: int, shown: Sequence[int]) -> list[int]:
        """While writing: the next rows, but for those `shown` and those that were sent."""

    @abstractmethod
    def _cells(self) -> Cells: ...

    @abstractmethod
    def _asked(self, cells: Cells, rows: list[int]) -> Sequence[Asked]: ...

    @abstractmethod
    def _likeliest(self, row: int) -> list[int]: ...

    @abstractmethod
    def _copies_of(self, row: int) -> list[int]: ...

    @abstractmethod
    def _protected_files(self) -> list[str | Path | None]: ...

    @abstractmethod
    def _refuse_another_table(self) -> None: ...


def _as_said(answer: Event) -> str:
    kind, _, name = (answer.source or "").partition(" ")
    where = Path(name).name if kind.startswith("file") else {"tab": "the page"}.get(kind, "earlier")
    return f"{answer.value or {'none': 'none of these'}.get(answer.kind, answer.kind)} ({where})"
