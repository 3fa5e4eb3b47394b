"""Statistical disclosure control: figures that a saved model may hold, since rows share them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# The least that hides a row: either row of a pair could subtract its own cells.
FEWEST_ROWS = 3
# The name of a category can be guessed and then looked up, so it gets a stricter threshold.
FEWEST_ROWS_OF_A_NAME = 5


def on_grid(values: Any, widest_step: Any) -> Any:
    """Rounded to the largest power of two that is no wider."""
    step = np.exp2(np.floor(np.log2(widest_step)))
    return np.round(values / step) * step


def rounded_cuts(cuts: NDArray[Any], ordered: NDArray[Any]) -> NDArray[Any]:
    """Each cut as the roundest number within a few rows of it, among the `ordered` cells.

    A cut between two common values parts the same rows as before. One that would set fewer than
    `FEWEST_ROWS` apart becomes infinite.
    """
    below = ordered.searchsorted(cuts)
    rounded = np.where(below < FEWEST_ROWS, -np.inf, np.inf)
    is_inside = (below >= FEWEST_ROWS) & (below <= len(ordered) - FEWEST_ROWS)
    below = below[is_inside]
    rounded[is_inside] = _roundest(ordered[below - FEWEST_ROWS], ordered[below + FEWEST_ROWS - 1])
    return rounded.astype(cuts.dtype)


def rounded_cells(cells: NDArray[np.float64]) -> NDArray[np.float64]:
    """A column in which each rare value is the roundest number within a few rows of it.

    The extremes are drawn in, and a column with too few cells to hide one among becomes 0.
    """
    distinct, which, counts = np.unique(cells, return_inverse=True, return_counts=True)
    is_rare, ordered = counts < FEWEST_ROWS, np.repeat(distinct, counts)
    places = (np.cumsum(counts) - counts)[is_rare]
    if len(cells) < 2 * FEWEST_ROWS:
        distinct[is_rare] = 0
    else:
        inner = ordered[FEWEST_ROWS - 1 : 1 - FEWEST_ROWS]
        first = np.clip(places - 2 * FEWEST_ROWS + 1, 0, max(len(inner) - 2 * FEWEST_ROWS - 1, 0))
        last = np.minimum(first + 2 * FEWEST_ROWS, len(inner) - 1)
        distinct[is_rare] = _roundest(inner[first], inner[last])
    return distinct[which]


def _roundest(low: NDArray[Any], high: NDArray[Any]) -> NDArray[np.float64]:
    """The multiple of the largest power of two that is above `low`, up to `high`."""
    low, high = low.astype(float), high.astype(float)
    step = np.exp2(np.floor(np.log2(np.where(low < high, high - low, 1))))
    coarse, fine = (np.floor(high / size) * size for size in (2 * step, step))
    return np.where(low < high, np.where(coarse > low, coarse, fine), high)
