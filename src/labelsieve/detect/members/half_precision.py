"""Shares from 0 to 1 as half-precision numbers. NumPy converts small ones twenty times slower."""

import numpy as np
from numpy.typing import NDArray

from labelsieve.compiled import Entry, Floats, Integers, f32, u64

Bits = NDArray[np.uint16]

_SMALLEST_NORMAL = 2.0**-14  # of IEEE 754 half precision
# Every half-precision number, by its bits.
_AS_FLOAT32 = np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32)


def to_float16(shares: Floats) -> NDArray[np.float16]:
    float16s = np.empty(shares.shape, np.float16)
    _to_float16(
        np.require(shares, np.float32, ["C", "W"]).ravel(), float16s.view(np.uint16).ravel()
    )
    return float16s


def add_rows(float16s: NDArray[np.float16], places: Integers, sums: Floats) -> None:
    """`sums += float16s[places]`."""
    _add(
        float16s.view(np.uint16).reshape(len(float16s), -1),
        places,
        _AS_FLOAT32,
        sums.reshape(len(sums), -1),
    )


@Entry
def _to_float16(shares: Floats, float16s: Bits) -> None:
    for i in range(len(shares)):
        bits = np.float32(shares[i]).view(np.int32)
        normal = (bits + 0xFFF + (bits >> 13 & 1) >> 13) - (112 << 10)  # ties go to even
        small = np.int32(np.rint(min(shares[i], f32(_SMALLEST_NORMAL)) * f32(2**24)))
        float16s[i] = small if shares[i] < _SMALLEST_NORMAL else normal


@Entry
def _add(float16s: Bits, places: Integers, as_float32: Floats, sums: Floats) -> None:
    for row in range(len(sums)):
        place = u64(places[row])
        for k in range(sums.shape[1]):
            sums[row, k] += as_float32[float16s[place, k]]
