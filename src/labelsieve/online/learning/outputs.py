"""Where a run's results, rejects and counters go."""

import io
import json
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, Self

import polars as pl

from labelsieve.errors import InputError
from labelsieve.io import OutputKind, created, results_kind, table_writer
from labelsieve.io.broker import Address, Published, StreamWriter, entry_order, is_broker
from labelsieve.online.learning.appending import Appender, Mark, check_appendable
from labelsieve.online.learning.job import Job
from labelsieve.online.learning.state import REJECTS, TakenError, writing_alone

_REMEMBERED_REJECTS = 100_000  # more would cost memory; older ones may be set aside twice

# Of the three `Targets`.
_KINDS = (
    results_kind("a stream's results", "(row|entry),.*predicted,confidence,p_wrong.*"),
    OutputKind.by_opening("a list of rejected records", r'\{.*"reason": '),
    OutputKind.by_opening("a log of counters", r'\{"type": "\w+", "time": '),
)


@dataclass(frozen=True)
class Targets:
    out: Path | Address | None
    rejects: Path | None  # None for a free name in the current folder
    counters: Path | None

    @classmethod
    def of(
        cls,
        out: str | Path | None,
        rejects: str | Path | None,
        counters: str | Path | None,
        stream: Address | None,
        state: Path | None,
    ) -> Self:
        """From the keywords of `learn`. `stream` is the source, if that is in Redis."""
        target: Path | Address | None
        if is_broker(out):
            target = Address.of(str(out))
            if stream is None or target == stream:
                raise InputError("Results go to Redis only from Redis, and to another stream.")
        elif out is None:
            target = stream and Address(stream.server, stream.host, f"{stream.stream}:predictions")
        else:
            target = None if str(out) == "-" else Path(out)
        if state and isinstance(target, Path) and (target.is_file() or not target.exists()):
            check_appendable(target)
        set_aside = Path(rejects) if rejects else state and state / REJECTS
        return cls(target, set_aside, Path(counters) if counters else None)

    def files(self, is_live: bool) -> dict[Path, OutputKind]:
        paths = self.out, self.rejects if is_live else None, self.counters
        kinds = zip(paths, _KINDS, strict=True)
        return {path: kind for path, kind in kinds if isinstance(path, Path)}


class Outputs:
    """Opened only when the input is known to be good, since a restart cuts the results back."""

    def __init__(self, targets: Targets, job: Job, stack: ExitStack) -> None:
        self._targets, self._job, self._stack = targets, job, stack
        self._write: Callable[[pl.DataFrame], None] | None = None
        self._appender: Appender | None = None
        self._stream: StreamWriter | None = None
        self._set_aside: set[bytes] | None = None

    @cached_property
    def rejects(self) -> Path:
        """Learners that run in one folder, and name no file, each get their own."""
        path = self._targets.rejects
        numbers = count(1)
        while path is None:
            number = next(numbers)
            free = Path(f"labelsieve-rejects{f'-{number}' * (number > 1)}.jsonl")
            with suppress(TakenError):
                self._stack.enter_context(writing_alone(free))
                path = free
        return path

    def open_file(self) -> None:
        if isinstance(self._targets.out, Path):
            self._write = self._stack.enter_context(table_writer(self._targets.out))

    def open_growing_file(self, can_replay: bool, is_live: bool) -> int:
        """Returns the rows that it holds past the checkpoint, and that will not come again."""
        out, job = self._targets.out, self._job
        if not isinstance(out, Path) or (out.exists() and not out.is_file()):
            self.open_file()
            return 0
        mark = job.out or (Mark("") if job.tracker.rows else None)
        self._appender = Appender(out, mark, can_replay, is_rotated=is_live)
        self._stack.callback(self._appender.close)
        self._write, job.out = self._appender.write, self._appender.mark
        return self._appender.lines_past

    def open_stream(
        self, address: Address, on_idle: Callable[[], None], note: Callable[[str], None]
    ) -> None:
        job = self._job
        if is_new := job.published is None or job.published.stream != address.stream:
            job.published = Published(address.stream)
        assert job.published is not None
        self._stream = StreamWriter(address, job.published, on_idle, note)
        self._stack.callback(self._stream.close)
        if is_new and any(entry_order(self._stream.last)):
            note(f"{address} has results up to entry {self._stream.last}. They stay as they are.")

    def write(self, results: pl.DataFrame, entries: pl.Series | None) -> None:
        if self._write is not None:
            self._write(results)
        elif self._stream is not None and entries is not None:
            self._stream.add(results, entries)

    def publish(self, wait: bool = False) -> None:
        if self._stream is not None:
            self._stream.publish(wait)

    def sync(self) -> None:
        if self._appender is not None:
            self._appender.sync()

    def set_aside(self, records: list[dict[str, Any]], repeats: bool) -> None:
        """If the source `repeats` records after a restart, those that the file has are left out."""
        path = self.rejects
        if repeats and self._set_aside is None:
            with path.open("rb") if path.is_file() else io.BytesIO() as file:
                self._set_aside = set(deque(file, _REMEMBERED_REJECTS))
        known = self._set_aside or ()
        _append(path, [record for record in records if _line(record) not in known])

    def log(self, kind: str, facts: dict[str, Any]) -> None:
        if self._targets.counters is not None:
            now = datetime.now(UTC).isoformat(timespec="milliseconds")
            _append(self._targets.counters, [{"type": kind, "time": now, **facts}])


def _append(path: Path, records: list[dict[str, Any]]) -> None:
    """The file is opened each time, so that it may be rotated."""
    with created(path).open("ab") as file:
        file.write(b"".join(map(_line, records)))


def _line(record: dict[str, Any]) -> bytes:
    return f"{json.dumps(record)}\n".encode()
