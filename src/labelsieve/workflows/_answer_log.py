"""The file of answers: a SQLite log that, once in use, is only added to."""

import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from labelsieve.errors import InputError
from labelsieve.workflows._row_keys import RowKey

VERSION = 1

_SCHEMA = [
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    """CREATE TABLE tickets (
        ticket INTEGER PRIMARY KEY, id TEXT, content TEXT NOT NULL, given TEXT,
        occurrence INTEGER NOT NULL)""",
    """CREATE TABLE events (
        number INTEGER PRIMARY KEY, ticket INTEGER NOT NULL REFERENCES tickets, kind TEXT NOT NULL,
        value TEXT, source TEXT, batch INTEGER, guess REAL, mean_guess REAL,
        at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP)""",
    f"PRAGMA user_version = {VERSION}",
]


class Event(NamedTuple):
    """`kind` is class, unsure, none, undone, drawn, sent or returned."""

    ticket: int
    kind: str
    value: str | None = None  # the class; or for a draw, the population that it was made from
    source: str | None = None  # a browser tab, or "merge"
    batch: int | None = None  # answers that were given, and are undone, together
    guess: float | None = None
    mean_guess: float | None = None


class AnswerLog:
    def __init__(self, path: Path, settings: dict[str, str]) -> None:
        """`settings` are kept if the file is new. Those that it has are in `self.settings`."""
        self._path = path
        with self._reporting():
            self._file = sqlite3.connect(
                path, timeout=30, isolation_level=None, check_same_thread=False
            )
            self._file.execute("PRAGMA synchronous = EXTRA")
            if not self._version():
                self._create(settings | {"secret": secrets.token_hex(16)})
            if (version := self._version()) > VERSION:
                raise InputError(
                    f"The answers have format {version}, and this labelsieve reads up to format "
                    f"{VERSION}. Install a newer one."
                )
            self.settings = dict(self._file.execute("SELECT name, value FROM settings"))

    def _version(self) -> int:
        return int(self._file.execute("PRAGMA user_version").fetchone()[0])

    def _create(self, settings: dict[str, str]) -> None:
        with self.writing():
            if not self._version():  # another process may have been quicker
                for statement in _SCHEMA:
                    self._file.execute(statement)
                self._file.executemany("INSERT INTO settings VALUES (?, ?)", settings.items())

    def close(self) -> None:
        self._file.close()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Keeps other writers out. All that is added is on disk when the block ends, or none."""
        with self._reporting(), self._file:
            self._file.execute("BEGIN IMMEDIATE")
            yield

    def start_over_if_unused(self, settings: dict[str, str]) -> None:
        """A log with no answer and no export holds nothing that another table would lose."""
        with self.writing():
            used = "SELECT 1 FROM events WHERE kind <> 'drawn' LIMIT 1"
            if self._file.execute(used).fetchone():
                return
            self._file.execute("DELETE FROM events")
            self._file.execute("DELETE FROM tickets")
            self.settings |= settings | {"secret": secrets.token_hex(16)}
            self._file.executemany("REPLACE INTO settings VALUES (?, ?)", self.settings.items())

    def add_ticket(self, key: RowKey) -> None:
        self._file.execute("INSERT INTO tickets VALUES (NULL, ?, ?, ?, ?)", key)

    def add(self, event: Event) -> None:
        columns = ", ".join(Event._fields)
        self._file.execute(f"INSERT INTO events ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?)", event)

    def after(self, tickets: int, events: int) -> tuple[list[RowKey], list[Event]]:
        """What has been added beyond so many of each. Both are numbered from 1."""
        # Events first: each then has its ticket, whatever another process adds in between.
        later = self._rows(
            f"SELECT {', '.join(Event._fields)} FROM events WHERE number > ? ORDER BY number",
            events,
        )
        keys = self._rows(
            f"SELECT {', '.join(RowKey._fields)} FROM tickets WHERE ticket > ? ORDER BY ticket",
            tickets,
        )
        return list(map(RowKey._make, keys)), list(map(Event._make, later))

    def _rows(self, query: str, after: int) -> list[Any]:
        with self._reporting():
            return self._file.execute(query, [after]).fetchall()

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise InputError(
                f"The answers in {str(self._path)!r} cannot be used: {error}."
            ) from error
