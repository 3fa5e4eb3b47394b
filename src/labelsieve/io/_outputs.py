"""What an output may replace, and who may read it."""

import hashlib
import os
import re
import stat
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xopen import xopen

from labelsieve.errors import InputError

Inputs = Sequence[str | Path | None]
Outputs = Mapping[Any, "OutputKind | None"]  # by path, or None for no file

_PERMITTED = ContextVar("permitted", default=0o777)
_OPENING_BYTES = 2**16  # enough for the header that shows a file to be ours


@dataclass(frozen=True)
class OutputKind:
    """A kind of file that we write, and how to tell one from any other file."""

    noun: str
    recognises: Callable[[Path], bool]

    @classmethod
    def by_opening(cls, noun: str, pattern: str) -> "OutputKind":
        """A text that starts with `pattern`."""

        def recognises(path: Path) -> bool:
            with xopen(path, "rb", threads=0) as file:
                return bool(re.match(pattern.encode(), file.read(_OPENING_BYTES)))

        return cls(noun, recognises)

    @classmethod
    def by_receipt(cls, noun: str) -> "OutputKind":
        """A copy of the user's own table, which only its `write_receipt` tells from any other."""
        return cls(noun, lambda path: _receipt_of(path).read_text("utf-8") == _receipt(noun, path))

    def is_kind_of(self, path: Path) -> bool:
        with suppress(Exception):  # each format has errors of its own for what it cannot read
            return path.is_file() and self.recognises(path)
        return False

    def write_receipt(self, path: Path) -> None:
        if path.is_file():
            with created(_receipt_of(path)).open("w", encoding="utf-8") as file:
                file.write(_receipt(self.noun, path))


REPORT_PAGE = OutputKind.by_opening("a report", r"(?s)<!doctype html>.* · labelsieve</title>")


def _receipt_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.labelsieve")


def _receipt(noun: str, path: Path) -> str:
    return f"{noun}, SHA-256 {file_digest(path)}\n"


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def guarding(outputs: Outputs, inputs: Inputs) -> Iterator[None]:
    """Checks the outputs before any work, and keeps all files written within as private as inputs.

    An output with no kind is one that its writer adds to, or checks by itself.
    """
    check_outputs(outputs, inputs)
    with permitting(permissions_of(inputs)):
        yield


def check_outputs(outputs: Outputs, inputs: Inputs) -> None:
    taken = _paths(inputs)
    for path, kind in outputs.items():
        if path is None:
            continue
        for other in taken:
            both_files = path.is_file() and other.is_file()
            if path.samefile(other) if both_files else path.resolve() == other.resolve():
                raise InputError(f"{str(path)!r} is also an input or output. Choose another name.")
        if path.is_dir():
            raise InputError(f"{str(path)!r} is a folder. Name a file in it.")
        if kind and path.is_file() and path.stat().st_size and not kind.is_kind_of(path):
            raise InputError(
                f"{str(path)!r} is already there, and is not {kind.noun} as labelsieve wrote it. "
                "Move or delete it, or choose another name."
            )
        taken.append(path)


def _paths(inputs: Inputs) -> list[Path]:
    return [Path("/dev/stdin" if path == "-" else path) for path in inputs if path is not None]


def permissions_of(inputs: Inputs) -> int:
    """The permission bits that give nobody more than reading all of `inputs` would."""
    permitted = _PERMITTED.get()
    for path in _paths(inputs):
        if os.name == "posix" and (path.is_file() or path.is_dir()):
            found = path.stat()
            if not found.st_mode & stat.S_IROTH:
                is_shared = found.st_mode & stat.S_IRGRP and found.st_gid == os.getegid()
                permitted &= 0o770 if is_shared else 0o700
    return permitted


@contextmanager
def permitting(permissions: int) -> Iterator[None]:
    token = _PERMITTED.set(_PERMITTED.get() & permissions)
    try:
        yield
    finally:
        _PERMITTED.reset(token)


def restrict(path: Path, like: Path | None = None) -> None:
    """Gives a new file its own mode, or that of the one it replaces, less what is not permitted."""
    own, mode = (stat.S_IMODE(one.stat().st_mode) for one in (path, like or path))
    if own != mode & _PERMITTED.get():
        path.chmod(mode & _PERMITTED.get())


def created(path: Path) -> Path:
    """For a file that is written in place: it is there, and private before it holds anything."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        path.touch(0o666 & _PERMITTED.get())
    elif path.is_file():
        restrict(path)
    return path
