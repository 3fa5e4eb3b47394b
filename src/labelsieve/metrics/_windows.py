"""Sums over consecutive windows of a stream of unknown length, in bounded memory."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray


@dataclass
class Windows:
    """Sums over equal windows, which double in size whenever there would be too many.

    Parameters
    ----------
    size : int
        The rows in a window at first.
    most : int
        The most windows, an even number.
    rows, sums : optional
        The rows so far and the sums of each window, to go on from.

    Examples
    --------
    >>> windows, values = Windows(size=2, most=2), np.arange(8.0)
    >>> for piece in windows.cuts(8):
    ...     windows.add(values[piece].sum(keepdims=True))
    >>> [(start, stop, sums.item()) for start, stop, sums in windows.spans()]
    [(0, 4, 6.0), (4, 8, 22.0)]
    """

    size: int
    most: int
    rows: int = 0
    sums: list[NDArray[np.float64]] = field(default_factory=list)

    def cuts(self, rows: int) -> Iterator[slice]:
        """Split the next rows where windows end. Call `add` once for each piece."""
        done = 0
        while done < rows:
            if self.rows == self.size * self.most:
                pairs = zip(self.sums[::2], self.sums[1::2], strict=True)
                self.size, self.sums = 2 * self.size, [grown_sum(*pair) for pair in pairs]
            if self.rows % self.size == 0:
                self.sums.append(np.zeros(0))
            count = min(rows - done, self.size - self.rows % self.size)
            self.rows += count
            yield slice(done, done + count)
            done += count

    def add(self, values: NDArray[np.float64]) -> None:
        self.sums[-1] = grown_sum(self.sums[-1], values)

    def spans(self) -> list[tuple[int, int, NDArray[np.float64]]]:
        """Each window's first row, end and sums. A short last window joins the one before."""
        spans = [
            (i * self.size, min((i + 1) * self.size, self.rows), sums)
            for i, sums in enumerate(self.sums)
        ]
        if len(spans) > 1 and 0 < self.rows % self.size < self.size / 2:
            (start, _, before), (_, stop, last) = spans[-2:]
            spans[-2:] = [(start, stop, grown_sum(before, last))]
        return spans


def grown_sum(a: NDArray[np.float64], b: NDArray[np.float64]) -> NDArray[np.float64]:
    """Add two arrays, of which the smaller lacks the last rows and columns, as for a new class.

    Parameters
    ----------
    a, b : ndarray
        In either order.

    Returns
    -------
    ndarray

    Examples
    --------
    >>> grown_sum(np.ones(2), np.ones(3)).tolist()
    [2.0, 2.0, 1.0]
    """
    small, large = sorted((a, b), key=np.size)
    result = large.astype(np.float64)
    if small.size:
        result[tuple(map(slice, small.shape))] += small
    return result
