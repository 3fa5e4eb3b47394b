"""How kernels are compiled and cached."""

import logging
import pickle
import re
import threading
import zlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, ClassVar, TypeVar, cast

import numba
from llvmlite import binding as llvm
from numba.core import event

from labelsieve import __version__

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels never allocate, so they can do without reference counts, which cost more than their sums.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_DEFINES_KERNELS = re.compile(rb"\n@(kernel|inlined|subroutine|Entry|Routine)\b|llvm")


def kernel(function: Function) -> Function:
    """A compiled function that other kernels call."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A kernel that runs for every row: passing its tuples of arrays would cost too much."""
    return cast(
        Function, numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)
    )


def subroutine(function: Function) -> Function:
    """A compiled function that a `Routine` calls."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **Routine.options)(function))


class Entry:
    """A kernel that Python calls, always with the same types. It is cached on disk."""

    options: ClassVar[dict[str, Any]] = _OPTIONS

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self.__module__ = function, function.__module__
        self._compiled: Callable[..., None] | None = None

    def __call__(self, *arguments: Any) -> Any:
        """A call with its types checked, for a kernel that does much work each time."""
        self.compiled(lambda: arguments)
        return self._kept(*arguments)

    def __reduce__(self) -> str:
        """By name, so that another process uses its own machine code."""
        return self._function.__name__

    def compiled(self, example_arguments: Callable[[], tuple[Any, ...]]) -> Callable[..., None]:
        """The machine code itself: Numba's check of each call's types takes longer than a row."""
        if self._compiled is None:
            with _COMPILING, event.install_listener("numba:compile", _ANNOUNCER):
                self._compiled = self._compiled or self._compile(example_arguments())
        return self._compiled

    def _compile(self, arguments: tuple[Any, ...]) -> Callable[..., None]:
        # Numba's cache notices edits to the entry's own file only, so the rest go into its name.
        self._function.__qualname__ = f"{self._function.__name__}_{_fingerprint():08x}"
        dispatcher = partial(numba.njit(nogil=True, **self.options), self._function)
        self._kept, types = dispatcher(), tuple(map(numba.typeof, arguments))
        try:
            compiled = _through_cache(self._kept, types)
        except (RuntimeError, OSError):
            _say_once("No folder can keep the compiled code. Set NUMBA_CACHE_DIR to one that can.")
            self._kept = dispatcher()
            compiled = self._kept.compile(types)
        self._kept.disable_compile()
        return cast(Callable[..., None], compiled)


class Routine(Entry):
    """An entry that may allocate and return arrays, for work whose size is not known before."""

    options: ClassVar[dict[str, Any]] = _OPTIONS | {"_nrt": True}


def _through_cache(dispatcher: Any, types: tuple[Any, ...]) -> Any:
    dispatcher.enable_caching()
    try:
        return dispatcher.compile(types)
    except (EOFError, pickle.UnpicklingError):  # Numba does not sync, so a power cut can do this
        dispatcher.recompile()  # empties the cache's index
        return dispatcher.compile(types)


@cache
def _fingerprint() -> int:
    package = Path(__file__).parent.parent
    sources = (path.read_bytes() for path in sorted(package.rglob("*.py")))
    kernels = b"".join(filter(_DEFINES_KERNELS.search, sources))
    # Numba numbers the files of one name without a lock, so machines must not share a name.
    settings = numba.config.BOUNDSCHECK, numba.config.CPU_NAME, numba.config.CPU_FEATURES
    machine = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    return zlib.crc32(kernels + repr((__version__, numba.__version__, settings, machine)).encode())


@cache
def _say_once(message: str) -> None:
    logging.getLogger("labelsieve").warning(message)


class _Announcer(event.Listener):
    def on_start(self, event: Any) -> None:
        _say_once("Compiling for this machine. This happens once, in under a minute.")

    def on_end(self, event: Any) -> None:
        pass


_ANNOUNCER, _COMPILING = _Announcer(), threading.Lock()
