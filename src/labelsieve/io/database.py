"""A SQLite file of people's answers: versioned, durable, and shared between processes."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from labelsieve.errors import InputError
from labelsieve.io._outputs import created

_PATIENCE = 30  # seconds to wait for another process's write, which takes milliseconds


class Schema(NamedTuple):
    tables: Sequence[str]  # statements
    upgrades: Sequence[Sequence[str]] = ()  # those that lead from format 1 to 2, and so on

    @property
    def version(self) -> int:
        return len(self.upgrades) + 1


class Database:
    def __init__(self, path: Path, schema: Schema, settings: Mapping[str, str]) -> None:
        """`settings` are kept if the file is new."""
        self._path = path
        with self._reporting():
            self._file = sqlite3.connect(
                path if path.exists() else created(path),
                timeout=_PATIENCE,
                isolation_level=None,
                check_same_thread=False,
            )
            try:
                self._file.execute("PRAGMA synchronous = EXTRA")
                self._file.execute("PRAGMA fullfsync = ON")  # macOS else leaves it in a cache
                if self._version() != schema.version:
                    self._bring_up_to(schema, settings)
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        self._file.close()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Keeps other writers out. All that is added is on disk when the block ends, or none."""
        with self._reporting(), self._file:
            self._file.execute("BEGIN IMMEDIATE")
            yield

    def rows(self, query: str, *values: object) -> list[Any]:
        with self._reporting():
            return self._file.execute(query, values).fetchall()

    def insert(self, query: str, *values: object) -> int:
        """While writing. Gives the new row's key."""
        return self._file.execute(query, values).lastrowid or 0

    def run_for_each(self, query: str, rows: Iterable[Sequence[object]]) -> None:
        """While writing."""
        self._file.executemany(query, rows)

    def setting(self, name: str) -> str:
        return str(self.rows("SELECT value FROM settings WHERE name = ?", name)[0][0])

    def set(self, name: str, value: str) -> None:
        """While writing."""
        self.rows("REPLACE INTO settings VALUES (?, ?)", name, value)

    def as_bytes(self) -> bytes:
        return self._file.serialize()

    def _version(self) -> int:
        return int(self.rows("PRAGMA user_version")[0][0])

    def _bring_up_to(self, schema: Schema, settings: Mapping[str, str]) -> None:
        with self.writing():
            found = self._version()  # another process may have been quicker
            if found > schema.version:
                raise InputError(
                    f"The answers have format {found}, and this labelsieve reads up to format "
                    f"{schema.version}. Install a newer one."
                )
            if not found:
                if self.rows("SELECT 1 FROM sqlite_master"):
                    raise sqlite3.DatabaseError("it is a database of another program")
                self.rows("CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)")
                self.run_for_each("INSERT INTO settings VALUES (?, ?)", settings.items())
            for statements in schema.upgrades[found - 1 :] if found else [schema.tables]:
                for statement in statements:
                    self.rows(statement)
            self.rows(f"PRAGMA user_version = {schema.version}")

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise InputError(
                f"The answers in {str(self._path)!r} cannot be used: {error}."
            ) from error
