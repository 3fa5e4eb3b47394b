"""Kernels release the interpreter's lock, so threads are enough to use every core."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

# Each job has scratch space the size of the table, so more threads would cost too much memory.
_MOST_THREADS = 8


def in_threads(work: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
    """Results in the order of `jobs`. joblib's own pool polls, which a short job would notice."""
    from joblib import cpu_count  # knows of containers' limits, and is slow to import

    jobs = list(jobs)
    if len(jobs) < 2:
        return list(map(work, jobs))
    with ThreadPoolExecutor(min(cpu_count(), _MOST_THREADS)) as pool:
        return list(pool.map(work, jobs))


def stretches(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
