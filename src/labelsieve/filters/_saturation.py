"""The saturation filter: rows without which a simpler hypothesis would fit."""

import numpy as np
from numpy.typing import NDArray

from labelsieve.features.attributes import UNKNOWN
from labelsieve.filters._base import Filter, Mask, Rows, Sample

Truths = NDArray[np.float32]  # [literal, row]: 1 where it holds

# By the most rows in the smaller class, as in NoiseFiltersR.
_THRESHOLDS = ((50, 1.5), (100, 1.0), (200, 0.75), (np.inf, 0.5))


class Saturation(Filter):
    """The saturation filter of Gamberger, Lavrač and Grošelj (1999).

    For each class against the rest, a greedy search finds few literals that tell every positive row
    from every negative one. The row that the most literals are needed for goes, again and again. In
    our form, the search is run again only when the literals in hand call for no more rows, and a
    missing number counts as the mean.

    Parameters
    ----------
    threshold : float, optional
        The weight that a row must exceed to go. By default it falls from 1.5 to 0.5 as the smaller
        side grows.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2  # a wrong label
    >>> bool(Saturation().fit(X, y).flagged_[7])
    True
    """

    most_rows = 2000  # every pair of rows is held, and searched again for each literal

    def __init__(self, threshold: float | None = None) -> None:
        self.threshold = threshold

    def _flags(self, sample: Sample) -> Mask:
        flagged, is_nominal = np.zeros(len(sample), bool), sample.attributes.levels > 0
        fillers = np.r_[sample.attributes.means, np.full(is_nominal.sum(), -1)]
        cells = np.where(sample.cells == UNKNOWN, fillers, sample.cells)
        copies = np.unique(cells, axis=0, return_inverse=True)[1].ravel()
        for is_positive in sample.each_against_the_rest():
            # Copies take the label of their majority.
            by_majority = (2 * np.bincount(copies, is_positive) > np.bincount(copies))[copies]
            smaller = min(by_majority.sum(), (~by_majority).sum())
            threshold = self.threshold or next(t for most, t in _THRESHOLDS if smaller <= most)
            bins = np.array(
                [_bins(*each, by_majority) for each in zip(cells.T, is_nominal, strict=True)]
            )
            sides = [np.flatnonzero(by_majority), np.flatnonzero(~by_majority)]
            while min(map(len, sides)):
                sizes = list(map(len, sides))
                sides = _saturated(_cover(bins, is_nominal, *sides), sides, threshold)
                if list(map(len, sides)) == sizes:
                    break
            flagged |= (by_majority != is_positive) | ~np.isin(sample.rows, np.concatenate(sides))
        return flagged


def _bins(cells: NDArray[np.float64], is_nominal: bool, is_positive: Mask) -> NDArray[np.int16]:
    """A number's cuts lie only where the class changes."""
    ranks = np.unique(cells, return_inverse=True)[1]
    shares = np.bincount(ranks, is_positive) / np.bincount(ranks)
    has_cut = (shares[1:] != shares[:-1]) | (shares[1:] % 1 > 0) | is_nominal
    return np.r_[0, np.cumsum(has_cut)][ranks].astype(np.int16)


def _cover(bins: NDArray[np.int16], is_nominal: Mask, positive: Rows, negative: Rows) -> Truths:
    """Literals that, for each pair of the two sides, hold for the positive and not the negative."""
    literals_each = np.zeros((len(positive), len(negative)), np.float32)
    for cells, by_value in zip(bins, is_nominal, strict=True):
        gaps = np.abs(cells[positive, None] - cells[negative])
        literals_each += 2 * (gaps > 0) if by_value else gaps
    first, second = np.nonzero(literals_each)
    p, n, weights, chosen = positive[first], negative[second], 1 / literals_each[first, second], []
    while len(p):
        hardest = weights.argmax()
        options = (
            _best_literal(*each, p, n, weights, hardest)
            for each in zip(bins, is_nominal, strict=True)
        )
        chosen.append(max(options, key=lambda option: option[0])[1])
        is_left = ~chosen[-1][p] | chosen[-1][n]
        p, n, weights = p[is_left], n[is_left], weights[is_left]
    return np.array(chosen, np.float32).reshape(-1, bins.shape[1])


def _best_literal(
    cells: NDArray[np.int16],
    is_nominal: bool,
    p: Rows,
    n: Rows,
    weights: NDArray[np.floating],
    pair: np.intp,
) -> tuple[float, Mask]:
    """Of this attribute's literals that cover the `pair`, the one that covers the most weight."""
    own, other = cells[p[pair]], cells[n[pair]]
    if own == other:
        return -1.0, cells == own
    if is_nominal:
        literals = (cells == own, cells != other)
        return max(((weights @ (one[p] & ~one[n]), one) for one in literals), key=lambda o: o[0])
    if own > other:
        cells, own, other = cells.max() - cells, cells.max() - own, cells.max() - other
    low, high, size = cells[p], cells[n], int(cells.max()) + 1
    rising = weights * (low < high)
    covered = np.cumsum(np.bincount(low, rising, size) - np.bincount(high, rising, size))[own:other]
    return float(covered.max()), cells <= own + covered.argmax()


def _saturated(literals: Truths, sides: list[Rows], threshold: float) -> list[Rows]:
    """The sides without the heaviest rows, removed one by one."""
    holds, fails = literals[:, sides[0]], 1 - literals[:, sides[1]]
    covers, alive = holds.T @ fails, [np.ones(len(side), bool) for side in sides]
    while len(holds):
        only = (covers == 1).astype(np.float32)
        needed = [holds * (fails @ only.T > 0), fails * (holds @ only > 0)]  # [literal, row]
        if len(spare := np.flatnonzero(~needed[0].any(axis=1))):
            for literal in spare:
                covered = np.ix_(holds[literal] > 0, fails[literal] > 0)
                if not np.any(covers[covered] == 1):  # dropping another may have made it needed
                    covers[covered] -= 1
                    holds[literal] = 0
            holds, fails = holds[holds.any(axis=1)], fails[holds.any(axis=1)]
            continue
        weights = [(rows / rows.sum(axis=1, keepdims=True)).sum(axis=0) for rows in needed]
        side = int(weights[1].max() > weights[0].max())
        if weights[side].max() <= threshold + 1e-6:
            break
        row = weights[side].argmax()
        alive[side][row], (holds, fails)[side][:, row] = False, 0
        (covers, covers.T)[side][row] = 0
    return [rows[is_left] for rows, is_left in zip(sides, alive, strict=True)]
