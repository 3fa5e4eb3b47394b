"""Kernels release the interpreter's lock, so threads are enough to use every core."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from typing import Any, TypeVar

import numba

from labelsieve import cluster

Job = TypeVar("Job")
Result = TypeVar("Result")

_MOST_THREADS = 8  # as many as the detector has folds
_SCRATCH_BYTES = 2**30  # for all threads together


def in_threads(
    work: Callable[[Job], Result], jobs: Iterable[Job], bytes_a_job: int = 1
) -> list[Result]:
    """Results in the order of `jobs`. joblib's own pool polls, which a short job would notice."""
    jobs = list(jobs)
    threads = min(len(jobs), _cores(), _MOST_THREADS, max(2, _SCRATCH_BYTES // bytes_a_job))
    if threads < 2:
        return list(map(work, jobs))
    pool = ThreadPoolExecutor(threads)
    try:
        calls = [pool.submit(copy_context().run, work, job) for job in jobs]
        return [call.result() for call in calls]
    finally:
        pool.shutdown(cancel_futures=True)  # Ctrl-C need not wait for jobs that have not begun


def anywhere(
    work: Callable[[Job], Result], jobs: Iterable[Job], bytes_a_job: int = 1
) -> list[Result]:
    """As `in_threads`, or on the cluster if one is in use. `work` must change nothing."""
    if not cluster.is_in_use():
        return in_threads(work, jobs, bytes_a_job)

    def in_one_thread(job: Job) -> Result:
        with one_blas_thread():
            return work(job)

    results = dict(cluster.finished(in_one_thread, list(jobs)))
    return [results[place] for place in range(len(results))]


def stretches(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def one_blas_thread() -> Any:
    """A context in which the threads of NumPy's products do not spin beside ours."""
    return _pools().limit(limits=1, user_api="blas")


@cache
def _cores() -> int:
    from joblib import cpu_count  # knows of containers' limits, and is slow to import

    # joblib sets Numba's limit in its worker processes, which already share the cores.
    return min(int(cpu_count()), int(numba.config.NUMBA_NUM_THREADS))


@cache
def _pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
