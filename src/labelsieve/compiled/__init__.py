"""What kernels are built from: Numba's settings, arrays of state, vectors and small maths."""

from labelsieve.compiled._arrays import (
    Counters,
    Floats,
    Integers,
    arrays_of,
    carried_over,
    counters,
    full,
    integers,
    padded,
    zeros,
)
from labelsieve.compiled._compiling import Entry, inlined, kernel

__all__ = [
    "Counters",
    "Entry",
    "Floats",
    "Integers",
    "arrays_of",
    "carried_over",
    "counters",
    "full",
    "inlined",
    "integers",
    "kernel",
    "padded",
    "zeros",
]
