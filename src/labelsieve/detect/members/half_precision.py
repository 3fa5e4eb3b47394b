"""Shares from 0 to 1 as half-precision numbers. NumPy converts small ones twenty times slower."""

import numpy as np
from numpy.typing import NDArray

from labelsieve.compiled import Entry, Floats, Integers, f32, u64

Bits = NDArray[np.uint16]

_SMALLEST_NORMAL = 2.0**-14
_WHOLE = np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32)


def halved(shares: Floats) -> NDArray[np.float16]:
    halves = np.empty(shares.shape, np.float16)
    _halve(np.require(shares, np.float32, ["C", "W"]).ravel(), halves.view(np.uint16).ravel())
    return halves


def add_rows(halves: NDArray[np.float16], places: Integers, sums: Floats) -> None:
    """`sums += halves[places]`."""
    _add(
        halves.view(np.uint16).reshape(len(halves), -1), places, _WHOLE, sums.reshape(len(sums), -1)
    )


@Entry
def _halve(shares: Floats, halves: Bits) -> None:
    for i in range(len(shares)):
        bits = np.float32(shares[i]).view(np.int32)
        normal = (bits + 0xFFF + (bits >> 13 & 1) >> 13) - (112 << 10)  # ties go to even
        small = np.int32(np.rint(min(shares[i], f32(_SMALLEST_NORMAL)) * f32(2**24)))
        halves[i] = small if shares[i] < _SMALLEST_NORMAL else normal


@Entry
def _add(halves: Bits, places: Integers, whole: Floats, sums: Floats) -> None:
    for row in range(len(sums)):
        place = u64(places[row])
        for k in range(sums.shape[1]):
            sums[row, k] += whole[halves[place, k]]
