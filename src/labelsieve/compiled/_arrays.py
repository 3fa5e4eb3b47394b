"""The plain arrays that hold a compiled model's state."""

import math
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from labelsieve.compiled.lanes import WIDTH

Floats = NDArray[np.float32]
Integers = NDArray[np.int32]
Counters = NDArray[np.int64]
State = TypeVar("State", bound=tuple[Any, ...])

# Casts for kernels. Numba would else compute in float64, and check each index for a minus sign.
f32 = cast(Callable[[Any], float], np.float32)
i64 = cast(Callable[[Any], int], np.int64)
u64 = cast(Callable[[Any], int], np.uint64)

_CACHE_LINE = 64  # bytes, on x86-64


def padded(size: int) -> int:
    """`size` rounded up to whole `Lanes`, at least one."""
    return max(WIDTH, -(-size // WIDTH) * WIDTH)


def zeros(*shape: int, dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """Zeros that start on a cache line: a load that straddles two lines costs double."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    block = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -block.ctypes.data % _CACHE_LINE
    return block[start : start + size].view(dtype).reshape(shape)


def integers(*shape: int) -> Integers:
    return zeros(*shape, dtype=np.int32)


def counters(count: int = 1) -> Counters:
    return np.zeros(count, np.int64)


def full(value: Any, *shape: int) -> Floats:
    array = zeros(*shape)
    array[...] = value
    return array


def named_arrays(state: Any, prefix: str = "") -> Iterator[tuple[str, NDArray[Any]]]:
    """Every array in a named tuple of arrays and further such tuples, as `outer.inner`."""
    for name, part in zip(getattr(state, "_fields", range(len(state))), state, strict=True):
        if isinstance(part, tuple):
            yield from named_arrays(part, f"{prefix}{name}.")
        elif isinstance(part, np.ndarray):
            yield f"{prefix}{name}", part


def arrays_of(state: tuple[Any, ...]) -> Iterator[NDArray[Any]]:
    return (array for _, array in named_arrays(state))


def carried_over(old: State, new: State) -> State:
    """`new`, with each array of the smaller `old` copied into its corner."""
    for source, target in zip(arrays_of(old), arrays_of(new), strict=True):
        target[tuple(map(slice, source.shape))] = source
    return new
