"""Independent jobs on a Dask cluster, for code that otherwise runs them on this machine."""

import pickle
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any
from uuid import uuid4

from labelsieve.errors import InputError

_CLIENT: ContextVar[Any] = ContextVar("client", default=None)
_PATIENCE, _POLL = 20, 0.005  # seconds: for workers to start, and between looks for a result
_SHARED_LIBRARIES = ("labelsieve", "sklearn", "numpy", "numba", "polars")
_unpacked: dict[str, Callable[[Any], Any]] = {}  # on a worker: the work that it last took up


@contextmanager
def using(cluster: Any) -> Iterator[None]:
    """`cluster` is a scheduler's address, a Dask `Client`, or None for this machine."""
    if cluster is None:
        yield
        return
    client = _connected(cluster) if isinstance(cluster, str) else cluster
    token = _CLIENT.set(client)
    try:
        _check_workers(client)
        yield
    finally:
        _CLIENT.reset(token)
        if client is not cluster:
            client.close()


def is_in_use() -> bool:
    return _CLIENT.get() is not None


def finished(work: Callable[[Any], Any], jobs: Sequence[Any]) -> Iterator[tuple[int, Any]]:
    """Each job's place and result, as it ends. The jobs of a worker that dies are run again."""
    import cloudpickle
    import distributed

    client, name = _CLIENT.get(), uuid4().hex
    # As a task's result, the shared data is sent once, and is made again if its worker is lost.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        packed = client.submit(bytes, cloudpickle.dumps(work, protocol=4), key=f"work-{name}")
    places = {
        client.submit(_do, name, packed, cloudpickle.dumps(job), key=f"job-{name}-{place}"): place
        for place, job in enumerate(jobs)
    }
    try:
        ended = distributed.as_completed(list(places), loop=client.loop)
        while places:
            checked = time.monotonic()
            while not ended.has_ready():  # with no worker left, Dask would wait for ever
                time.sleep(_POLL)
                if time.monotonic() > checked + 1:
                    _wait_for_a_worker(client)
                    checked = time.monotonic()
            future = next(ended)
            yield places.pop(future), pickle.loads(future.result())
    except (distributed.KilledWorker, distributed.CancelledError, OSError) as error:
        raise InputError(
            f"The cluster gave up ({error}). Its workers may be short of memory, or it has gone."
        ) from error
    finally:
        for future in [*places, packed]:
            future.release()


def _do(name: str, packed: bytes, job: bytes) -> bytes:
    """Plain pickles, since Dask's own form would hand back arrays that kernels cannot write to."""
    if (work := _unpacked.get(name)) is None:
        _unpacked.clear()
        work = _unpacked[name] = pickle.loads(packed)
    return pickle.dumps(work(pickle.loads(job)), protocol=4)


def _connected(address: str) -> Any:
    try:
        import distributed
    except ModuleNotFoundError as error:
        raise InputError("A cluster needs Dask: pip install 'dask[distributed]'") from error
    try:
        return distributed.Client(address, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address!r}: {error}") from error


def _wait_for_a_worker(client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=_PATIENCE)
    except TimeoutError as error:
        raise InputError("The cluster has no workers. Start some with `dask worker`.") from error


def _check_workers(client: Any) -> None:
    def versions() -> str:  # sent whole, so that it runs where labelsieve is missing
        try:
            return ", ".join(f"{n} {__import__(n).__version__}" for n in _SHARED_LIBRARIES)
        except ImportError:
            return ""

    _wait_for_a_worker(client)
    if set(client.run(versions).values()) - {versions()}:
        raise InputError(f"Every worker of the cluster needs the same versions: {versions()}.")
