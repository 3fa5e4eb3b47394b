"""The folder of `--state`, which always has a good checkpoint, and locks on it and on outputs."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from labelsieve.errors import InputError
from labelsieve.io import created
from labelsieve.online import Learner
from labelsieve.online.checkpoints import (
    LATEST,
    PREVIOUS,
    checkpoint_in,
    read_checkpoint,
    write_checkpoint,
)
from labelsieve.online.learning.job import PARTS, Job

INBOX, REJECTS = "inbox.sqlite", "rejects.jsonl"

_LOCK, _NEW = "lock", "checkpoint.new"


class TakenError(InputError):
    pass


@contextmanager
def _holding(lock_file: Path, refusal: str) -> Iterator[None]:
    """The system lets go of the lock when the process dies."""
    import filelock  # slow to import

    lock = filelock.FileLock(created(lock_file))
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise TakenError(refusal) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def writing_alone(path: Path) -> Iterator[None]:
    """The lock is a file beside it, since the output itself may be replaced or rotated."""
    if path.exists() and not path.is_file():  # a device or a pipe may have many writers
        yield
        return
    real = path.resolve()
    lock_file = real.with_name(f".{real.name}.lock")
    refusal = f"Another learner is writing {str(path)!r}. Stop it first, or name another file."
    with _holding(lock_file, refusal):
        try:
            yield
        finally:
            with suppress(OSError):  # Windows removes it on release, and refuses before
                lock_file.unlink()


def own_files(folder: Path) -> list[Path]:
    return [folder / name for name in (LATEST, PREVIOUS, INBOX, _LOCK, _NEW)]


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    refusal = f"Another learner is using {str(folder)!r}. Stop it first, or name another --state."
    with _holding(folder / _LOCK, refusal):
        for leftover in folder.glob(f".{_NEW}.*"):
            shutil.rmtree(leftover)
        yield


def read_state(folder: Path) -> tuple[Learner, Job] | None:
    if checkpoint_in(folder) is None:
        return None
    learner, job = read_checkpoint(folder, PARTS)
    if job is None:
        raise InputError(f"{str(folder)!r} holds a saved learner, but no run of `learn`.")
    return learner, job


def write_state(folder: Path, learner: Learner, job: Job) -> None:
    write_checkpoint(folder / _NEW, learner, job, PARTS)
    if (folder / LATEST).exists():
        (folder / LATEST).replace(folder / PREVIOUS)
    (folder / _NEW).replace(folder / LATEST)
    if os.name != "nt":  # the new names, too, must be on disk
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
