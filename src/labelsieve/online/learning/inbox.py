"""Questions for a person, their answers, and the row at which the learner took each."""

import json
import time
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from labelsieve.errors import InputError
from labelsieve.io.database import Database, Schema
from labelsieve.online import Question
from labelsieve.online._active import MOST_OPEN_QUESTIONS
from labelsieve.online.schema import checkpoint_format
from labelsieve.review.answer_log import EVENTS, AnswerLog, Event, definite

UNDO_SECONDS = 3.0  # for which a running learner leaves an answer alone, to allow an undo

# `kind`, `answer` and `answered_at` say what the log of answers comes to for the row.
_QUESTIONS = """CREATE TABLE questions (
    row INTEGER PRIMARY KEY, id TEXT, label TEXT NOT NULL, predicted TEXT,
    question TEXT NOT NULL, is_learned INTEGER NOT NULL DEFAULT 1,
    kind TEXT, answer TEXT, answered_at REAL, turn INTEGER UNIQUE, applied_at INTEGER)"""
_FROM_FORMAT_1 = [
    EVENTS,
    """INSERT INTO events (ticket, kind, value, source, asked, batch, label, at)
        SELECT row, kind, answer, tab, 0, -1 - row, label, answered_at FROM questions
        WHERE kind IS NOT NULL ORDER BY answered_at""",
]
_SCHEMA = Schema(
    [_QUESTIONS, "CREATE INDEX waiting ON questions (kind, turn)", EVENTS], [_FROM_FORMAT_1]
)
_COLUMNS = "row, id, predicted, question, is_learned, answer, applied_at"
_STORED = checkpoint_format()


class Asked(NamedTuple):
    question: Question
    id: str | None
    predicted: str | None
    answer: str | None = None  # None also for "unsure" and "none of these"
    applied_at: int = 0


class Inbox(Database):
    """An answer's `kind` is class, unsure or none. Its `turn` is its place in the journal."""

    def __init__(self, path: Path, source: str = "") -> None:
        super().__init__(path, _SCHEMA, {"source": source, "classes": "[]"})
        self._log = AnswerLog(self)

    # The learner's side.

    def post(self, asked: Iterable[Asked], classes: Sequence[Hashable]) -> None:
        """A restart asks the same again. Old questions go, unless someone is looking at them."""
        rows = [
            (q.row, name, q.label, predicted, json.dumps(_STORED.encoded(q, {})))
            for q, name, predicted, *_ in asked
        ]
        with self.writing():
            self.run_for_each(
                "INSERT OR IGNORE INTO questions (row, id, label, predicted, question) "
                "VALUES (?, ?, ?, ?, ?)",
                rows,
            )
            self.rows(
                "DELETE FROM questions WHERE row IN (SELECT row FROM questions WHERE kind IS NULL "
                "ORDER BY row DESC LIMIT -1 OFFSET ?) AND row NOT IN (SELECT ticket FROM events)",
                MOST_OPEN_QUESTIONS,
            )
            # The page answers by a class's place, so the list only grows.
            known = json.dumps(list(dict.fromkeys([*self.classes(), *classes])))
            self.set("classes", known)

    def reached(self) -> int:
        """The rows that a learner has been through, as far as the inbox shows."""
        query = "SELECT max(ifnull(max(row) + 1, 0), ifnull(max(applied_at), 0)) FROM questions"
        return int(self.rows(query)[0][0])

    def forget_learning(self, first_row: int) -> None:
        """For rows that a crash has taken from the learner's memory."""
        with self.writing():
            self.rows("UPDATE questions SET is_learned = 0 WHERE row >= ?", first_row)

    def journal(self, after: int) -> list[Asked]:
        return self._asked("turn > ? ORDER BY turn", after)

    def take_answers(self, row: int, seconds_old: float) -> list[Asked]:
        """Enter the new answers in the journal, as applied before `row`."""
        new = "kind IS NOT NULL AND turn IS NULL AND answered_at <= ?"
        before = time.time() - seconds_old
        if not self.rows(f"SELECT 1 FROM questions WHERE {new} LIMIT 1", before):
            return []
        with self.writing():
            last = self.rows("SELECT ifnull(max(turn), 0) FROM questions")[0][0]
            rows = self.rows(f"SELECT row FROM questions WHERE {new} ORDER BY answered_at", before)
            self.run_for_each(
                "UPDATE questions SET turn = ?, applied_at = ? WHERE row = ?",
                [(turn, row, asked) for turn, (asked,) in enumerate(rows, last + 1)],
            )
            return self.journal(last)

    # The person's side.

    def classes(self) -> list[str]:
        return json.loads(self.setting("classes"))

    def question_for(self, tab: str) -> tuple[Asked, Event] | None:
        """The one that the tab has, or the newest that no other has, or else any."""
        with self.writing():
            self._log.read()
            if (own := self._log.question_before(tab)) is not None:
                for asked in self._asked("kind IS NULL AND row = ?", own.ticket):
                    return asked, own
            busy = ", ".join(str(shown.ticket) for shown in self._log.open_questions("shown"))
            for asked in self._asked(f"kind IS NULL ORDER BY row IN ({busy}), row DESC LIMIT 1"):
                return asked, self._log.show(tab, asked.question.row)
        return None

    def answer(self, tab: str, row: int, asked: int, kind: str, answer: str | None) -> None:
        with self.writing():
            if not self._asked("row = ? AND turn IS NULL", row):
                raise InputError(f"No question on row {row} is open. Reload the page.")
            self._log.read()
            self._log.add(Event(row, kind, answer, tab, asked, len(self._log.events)))
            self._settle(row)

    def undo(self, tab: str) -> bool:
        with self.writing():
            self._log.read()
            for answer in self._log.last_answers_of(tab):
                if self._asked("row = ? AND turn IS NOT NULL", answer.ticket):
                    raise InputError("The learner has taken that answer, so it cannot be undone.")
                self._log.undo(tab)
                self._settle(answer.ticket)
                return True
        return False

    def _settle(self, row: int) -> None:
        """A row on which two reviewers disagree is open again."""
        self._log.read()
        answers = self._log.standing_answers(row)
        said = definite(answers) or {answer.says for answer in answers}
        kind, name = said.pop() if len(said) == 1 else (None, None)
        query = "UPDATE questions SET kind = ?, answer = ?, answered_at = ? WHERE row = ?"
        self.rows(query, kind, name, time.time(), row)

    def counts(self) -> tuple[int, int, int, int]:
        """Open questions, answers, those that the learner has taken, and wrong labels found."""
        counts = "count(*) - count(kind), count(kind), count(turn), total(answer <> label)"
        waiting, answered, applied, found = self.rows(f"SELECT {counts} FROM questions")[0]
        return waiting, answered, applied, int(found)

    def _asked(self, condition: str, *values: object) -> list[Asked]:
        found = []
        for stored in self.rows(f"SELECT {_COLUMNS} FROM questions WHERE {condition}", *values):
            row, name, predicted, text, is_learned, answer, applied_at = stored
            question = _STORED.decoded(json.loads(text), dict[str, bytes]().__getitem__)
            if not is_learned:
                question = Question(row, question.x, question.label, question.doubt.forgotten())
            found.append(Asked(question, name, predicted, answer, applied_at))
        return found
