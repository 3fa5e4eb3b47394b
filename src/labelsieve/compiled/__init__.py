"""What kernels are built from: Numba's settings, arrays of state, vectors and small maths."""

from labelsieve.compiled._arrays import (
    Counters,
    Floats,
    Integers,
    arrays_of,
    carried_over,
    counters,
    f32,
    full,
    i64,
    integers,
    named_arrays,
    padded,
    u64,
    zeros,
)
from labelsieve.compiled._compiling import Entry, Routine, inlined, kernel, subroutine
from labelsieve.compiled._pinning import Pinned, pin, unpin
from labelsieve.compiled._threads import anywhere, in_threads, one_blas_thread, stretches

__all__ = [
    "Counters",
    "Entry",
    "Floats",
    "Integers",
    "Pinned",
    "Routine",
    "anywhere",
    "arrays_of",
    "carried_over",
    "counters",
    "f32",
    "full",
    "i64",
    "in_threads",
    "inlined",
    "integers",
    "kernel",
    "named_arrays",
    "one_blas_thread",
    "padded",
    "pin",
    "stretches",
    "subroutine",
    "u64",
    "unpin",
    "zeros",
]
