"""Files that grow with the stream, and that a restart takes back to the checkpoint."""

import os
import zlib
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from labelsieve.errors import InputError
from labelsieve.io import created, format_suffix, rounded, table_text

_READ_BYTES = 2**22  # at a time, so that checking a long file takes little memory


@dataclass
class Mark:
    """What a file held at a checkpoint."""

    name: str
    size: int = 0
    crc: int = 0
    columns: list[str] = field(default_factory=list)


def check_appendable(path: Path) -> None:
    suffix = format_suffix(path)
    if suffix != path.suffix.lower() or suffix not in (".csv", ".tsv", ".jsonl", ".ndjson", ".txt"):
        raise InputError(
            "With --state, results are added to --out as they come, so it must be a plain .csv, "
            ".tsv or .jsonl file."
        )


class Appender:
    """Goes on from `mark`, which it keeps up to date. With no mark, the file starts empty."""

    def __init__(self, path: Path, mark: Mark | None, can_replay: bool, is_rotated: bool) -> None:
        """What lies past the mark is cut off if it `can_replay`, and else kept, in whole lines."""
        self._path, self.lines_past = path, 0
        size = path.stat().st_size if path.exists() else 0
        if (
            mark is not None
            and not size
            and mark.size
            and mark.name == path.name
            and not is_rotated
        ):
            raise InputError(
                f"{str(path)!r} is gone or empty, and its rows cannot be worked out again. Name "
                "another --out for the rows to come, or a new --state to start over."
            )
        self.mark = mark if mark is not None and size else Mark(path.name)
        self._file = created(path).open("r+b" if size else "wb", buffering=0)
        try:
            if mark is not None and size:
                self._pass_earlier_rows(mark, can_replay)
            self._file.truncate(self._file.seek(self.mark.size))
        except BaseException:
            self._file.close()
            raise

    def write(self, frame: pl.DataFrame) -> None:
        if self.mark.columns not in ([], frame.columns):
            raise InputError(
                f"{str(self._path)!r} has other columns than this run writes. Name another --out."
            )
        text = table_text(rounded(frame), self._path.suffix.lower(), not self.mark.size)
        unwritten = memoryview(text)
        while unwritten:
            unwritten = unwritten[self._file.write(unwritten) :]
        self.mark.columns = frame.columns
        self._count(text)

    def sync(self) -> None:
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()

    def _count(self, text: bytes) -> None:
        self.mark.size, self.mark.crc = self.mark.size + len(text), zlib.crc32(text, self.mark.crc)

    def _pass_earlier_rows(self, mark: Mark, can_replay: bool) -> None:
        crc = 0
        while data := self._file.read(min(_READ_BYTES, mark.size - self._file.tell())):
            crc = zlib.crc32(data, crc)
        is_ours = crc == mark.crc if mark.size else mark.name == self._path.name
        if not is_ours or self._file.tell() != mark.size:
            raise InputError(
                f"{str(self._path)!r} does not hold the rows that this state wrote, and is left as "
                "it is. Restore it, or name another file for the rows to come."
            )
        mark.name = self._path.name
        if not can_replay:
            later = self._file.read()
            has_header = not mark.size and self._path.suffix.lower() not in (".jsonl", ".ndjson")
            self.lines_past = max(0, later.count(b"\n") - has_header)
            self._count(later[: later.rfind(b"\n") + 1])
