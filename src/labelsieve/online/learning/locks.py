"""One learner at a time for each state and each output."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from labelsieve.errors import InputError
from labelsieve.io import created


class TakenError(InputError):
    pass


@contextmanager
def holding(lock_file: Path, refusal: str) -> Iterator[None]:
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
    with holding(lock_file, refusal):
        try:
            yield
        finally:
            with suppress(OSError):  # Windows removes it on release, and refuses before
                lock_file.unlink()
