"""`answers.sqlite`: the log of a folder's answers, and which row each of its tickets stands for."""

import hashlib
import json
import re
import secrets
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from labelsieve.detect.answers import (
    DISPUTED,
    NONE_OF_THESE,
    UNANSWERED,
    UNSURE,
    class_finder,
    is_same_label,
    stored_answer,
)
from labelsieve.errors import InputError
from labelsieve.io.database import Database, Schema
from labelsieve.review.answer_log import ANSWER_KINDS, EVENTS, AnswerLog, Event, definite
from labelsieve.review.queue import Draw, Queue
from labelsieve.review.row_keys import Layout, RowKeys
from labelsieve.review.row_matching import NOWHERE, Rows, matched

History = list[Draw | tuple[int, int]]  # draws, and rows with their answers, in order

ANSWERS = "answers.sqlite"
FORMAT_1 = "format 1"  # as the `audit` and `layout` of a ticket that an older release made

# A ticket has a key for each table that it was found in. `audit` is a digest of that table.
_KEYS = """CREATE TABLE keys (
    ticket INTEGER NOT NULL, audit TEXT NOT NULL, row INTEGER, id TEXT, label TEXT,
    twin INTEGER NOT NULL, layout TEXT NOT NULL, content TEXT NOT NULL, UNIQUE (audit, ticket))"""
_FROM_FORMAT_1 = [
    _KEYS,
    f"""INSERT INTO keys
        SELECT ticket, '{FORMAT_1}', NULL, id, given, occurrence, '{FORMAT_1}', content
        FROM tickets""",
    "ALTER TABLE events RENAME TO old",
    EVENTS,
    # There, each answer replaced all before it.
    """INSERT INTO events
        SELECT number, ticket, kind, value, source, number, batch, given, guess, mean_guess,
        strftime('%s', at) FROM old JOIN tickets USING (ticket)""",
    "DROP TABLE old",
    "DROP TABLE tickets",
]
SCHEMA = Schema([_KEYS, EVENTS], [_FROM_FORMAT_1])


class AnswerStore:
    """The answers in a folder, as they apply to the rows that `keys` describes."""

    def __init__(self, folder: Path, keys: RowKeys, table: str, classes: Sequence[str]) -> None:
        """`table` is the digest of `keys`."""
        self.database = Database(folder / ANSWERS, SCHEMA, {"secret": secrets.token_hex(16)})
        self.log, self.secret = AnswerLog(self.database), self.database.setting("secret")
        self._keys, self._table, self._classes = keys, table, classes
        self._class_code = class_finder(classes)
        self._row_of: dict[int, int] = {}
        self._ticket_of: dict[int, int] = {}
        self._keys_read = self._played = 0

    def close(self) -> None:
        self.database.close()

    def read(self) -> None:
        # Events first: each then has its ticket, whatever another process adds in between.
        self.log.read()
        query = "SELECT rowid, ticket, row FROM keys WHERE rowid > ? AND audit = ? ORDER BY rowid"
        for number, ticket, row in self.database.rows(query, self._keys_read, self._table):
            self._keys_read, self._row_of[ticket], self._ticket_of[row] = number, row, ticket

    def catch_up(self, queue: Queue, population: str) -> None:
        """Tell `queue` of all that has been added. Draws from other rows are no fair sample."""
        for row, event in self._news():
            if event.kind == "drawn" and event.value == population:
                queue.record_draw(Draw(row, event.guess or 0, event.mean_guess or 0))
            elif event.kind in (*ANSWER_KINDS, "undone"):
                queue.record(row, self.answer_of(row))

    def new_answers(self) -> dict[int, int]:
        """By row. It takes the place of `catch_up` where no draws are logged."""
        rows = {row for row, event in self._news() if event.kind in (*ANSWER_KINDS, "undone")}
        return {row: self.answer_of(row) for row in rows}

    def _news(self) -> Iterator[tuple[int, Event]]:
        self.read()
        for event in self.log.events[self._played :]:
            if (row := self.row_of(event.ticket)) is not None:
                yield row, event
        self._played = len(self.log.events)

    def row_of(self, ticket: int) -> int | None:
        return self._row_of.get(ticket)

    def was_asked(self, row: int) -> bool:
        return row in self._ticket_of

    def label_of(self, row: int) -> str | None:
        return self._keys.names["label"][row]

    def ticket(self, row: int) -> int:
        """While writing."""
        if row not in self._ticket_of:
            last = self.database.rows("SELECT ifnull(max(ticket), 0) FROM keys")[0][0]
            self.place([last + 1], [row])
        return self._ticket_of[row]

    def rows_out(self, kind: str) -> list[int]:
        """Those that are `shown` on a page, or were `sent` in a file that has not come back."""
        rows = (self.row_of(question.ticket) for question in self.log.open_questions(kind))
        return [row for row in rows if row is not None]

    def answers_to(self, row: int) -> list[Event]:
        """Those that stand. A label that was changed by hand since is a later word than they."""
        label = self.label_of(row)
        return [
            answer
            for answer in self.log.standing_answers(self._ticket_of.get(row, 0))
            if is_same_label(label, answer.label)
            or (answer.kind != "unsure" and is_same_label(label, answer.value))
        ]

    def answer_of(self, row: int) -> int:
        answers = self.answers_to(row)
        if len(said := definite(answers)) != 1:
            return DISPUTED if said else UNSURE if answers else UNANSWERED
        [(_, name)] = said
        return NONE_OF_THESE if name is None else self._class_code(name, UNANSWERED)

    def unused_answers(self) -> int:
        """Of rows or classes that the table no longer has, or for a label changed since."""
        answered = {event.ticket for event in self.log.events if event.kind in ANSWER_KINDS}
        rows = (self.row_of(ticket) for ticket in answered if self.log.standing_answers(ticket))
        return sum(row is None or self.answer_of(row) == UNANSWERED for row in rows)

    # Writing.

    def add(self, row: int, kind: str, **fields: Any) -> int:
        return self.log.add(Event(self.ticket(row), kind, label=self.label_of(row), **fields))

    def add_draws(self, draws: Sequence[Draw], population: str) -> None:
        for row, guess, mean_guess in draws:
            self.add(row, "drawn", value=population, guess=guess, mean_guess=mean_guess)

    def add_history(self, history: History, first_batch: int, population: str, seen: int) -> None:
        """What a program drew and answered, but for what is there. It had `seen` so many events.

        As with a file that is merged again, a script that is run again revises its own answers.
        """
        source, events = f"program {Path(sys.argv[0]).name}", self.log.events
        batches = {event.batch for event in events}
        drawn = {self.row_of(one.ticket) for one in events if one.says == ("drawn", population)}
        for batch, entry in enumerate(history, first_batch):
            if isinstance(entry, Draw):
                self.add_draws([] if entry.row in drawn else [entry], population)
            elif batch not in batches:
                kind, value = stored_answer(entry[1], self._classes)
                self.add(entry[0], kind, value=value, source=source, asked=seen, batch=batch)

    def reply(self, question: Event, answer: int, source: str) -> Event:
        kind, value = stored_answer(answer, self._classes)
        batch = len(self.log.events)
        return Event(question.ticket, kind, value, source, question.number, batch, question.label)

    def code(self, ticket: int, question: int | None) -> str:
        """Letters keep a spreadsheet from retyping it, and a check ties it to this folder."""
        name = f"{ticket}" if question is None else f"{ticket}q{question}"
        check = hashlib.blake2b(f"{self.secret} {name}".encode(), digest_size=4)
        return f"T{name}x{check.hexdigest()}"

    def question_coded(self, code: str) -> Event:
        """A sheet of format 1 names only the ticket."""
        if found := re.fullmatch(r"t(\d{1,9})(?:q(\d{1,9}))?x\w+", code.strip().lower()):
            ticket, number = int(found[1]), int(found[2]) if found[2] else None
            if self.code(ticket, number).lower() == found[0]:
                for event in reversed(self.log.of_ticket(ticket)):
                    is_old = number is None and event.kind == "sent" and event.asked
                    if event.number == number or is_old:
                        return event
        raise InputError(f"{code[:40]!r} is not a review code that this folder gave out.")

    # Following the rows into another table.

    def is_in_use(self) -> bool:
        return any(event.kind in ("sent", *ANSWER_KINDS) for event in self.log.events)

    def has_rows(self) -> bool:
        return bool(self._row_of)

    def place(self, tickets: Sequence[int], rows: Sequence[int] | Rows) -> None:
        """While writing: note which row of this table each ticket stands for, if it is free."""
        keys, layout = self._keys, json.dumps([self._keys.layout, self._keys.has_named_ids])
        name = hashlib.sha256(layout.encode()).hexdigest()[:16]
        self.database.set(f"layout {name}", layout)
        self.read()
        for ticket, row in zip(tickets, map(int, rows), strict=True):
            if row != NOWHERE and row not in self._ticket_of and ticket not in self._row_of:
                content = keys.hashes[row].astype(">u4").tobytes().hex()
                self.database.insert(
                    "INSERT INTO keys (ticket, audit, row, id, label, twin, layout, content) "
                    "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                    *(ticket, self._table, *keys.names["row", "id", "label", "twin"].row(row)),
                    *(name, content),
                )
                self._row_of[ticket], self._ticket_of[row] = row, ticket

    def follow(self, table: str, rows: Rows) -> None:
        """While writing: place the tickets of another `table`, whose rows are now at `rows`."""
        known = self.database.rows("SELECT ticket, row FROM keys WHERE audit = ?", table)
        self.place([ticket for ticket, _ in known], rows[[row for _, row in known]])

    def note_reverted_labels(self, table: str) -> None:
        """While writing: a correction that `table` had, and this one has not, was undone by hand.

        If most are gone, this is rather a table that never had them.
        """
        adopted, reverted = 0, []
        for ticket, before in self.database.rows(
            "SELECT ticket, label FROM keys WHERE audit = ?", table
        ):
            row = self.row_of(ticket)
            for answer in [] if row is None else self.answers_to(row)[-1:]:
                if (
                    row is not None
                    and answer.value
                    and is_same_label(before, answer.value)
                    and not is_same_label(before, answer.label)
                ):
                    adopted += 1
                    reverted += [row] * is_same_label(self.label_of(row), answer.label)
        for row in reverted if 2 * len(reverted) < adopted else ():
            self.add(
                row, "class", value=self.label_of(row), source="table", asked=len(self.log.events)
            )

    def seek_lost_rows(self, tried: str, hashed: Callable[[Layout], RowKeys]) -> None:
        """While writing: look for the tickets that neither this table nor `tried` had."""
        self.read()
        query = """SELECT max(rowid), layout, ticket, content, row, id, label, twin FROM keys
            WHERE ticket NOT IN (SELECT ticket FROM keys WHERE audit IN (?, ?)) AND layout <> ?
            GROUP BY ticket"""
        lost = self.database.rows(query, self._table, tried, FORMAT_1)
        for name in {one[1] for one in lost}:
            _, _, tickets, contents, *names = zip(*(k for k in lost if k[1] == name), strict=True)
            layout, has_named_ids = json.loads(self.database.setting(f"layout {name}"))
            hashes = np.frombuffer(bytes.fromhex("".join(contents)), ">u4").astype(np.uint32)
            keys = RowKeys(
                layout,
                hashes.reshape(len(tickets), len(layout)),
                pl.DataFrame(names, self._keys.names.schema, orient="col"),
                has_named_ids and not tried,  # the id of a deleted row may have gone to another
                hides_columns=True,
            )
            self.place(tickets, matched(keys, hashed(layout)))
