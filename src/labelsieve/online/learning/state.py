"""The folder of `--state`: one learner at a time, and a good checkpoint at every moment."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from labelsieve.errors import InputError
from labelsieve.online import Learner
from labelsieve.online.checkpoints import (
    LATEST,
    PREVIOUS,
    checkpoint_in,
    read_checkpoint,
    write_checkpoint,
)
from labelsieve.online.learning.job import PARTS, Job
from labelsieve.online.learning.locks import holding

INBOX, REJECTS = "inbox.sqlite", "rejects.jsonl"

_LOCK, _NEW = "lock", "checkpoint.new"


def own_files(folder: Path) -> list[Path]:
    return [folder / name for name in (LATEST, PREVIOUS, INBOX, _LOCK, _NEW)]


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    refusal = f"Another learner is using {str(folder)!r}. Stop it first, or name another --state."
    with holding(folder / _LOCK, refusal):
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
