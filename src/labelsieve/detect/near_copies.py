"""Rows made from one original by small changes, which share its label whether right or wrong.

They show where a label is odd among its neighbours. Had the rows been labelled one by one, the
very nearest would contradict it like the rest. If they echo it, and the echo then stops short,
rows that near are copies. Around a true pocket of a class, the echo fades slowly.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from labelsieve.compiled import Floats, Integers, stretches
from labelsieve.detect.grouping import MOST_COPIES

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]

# Rows, and those among them whose label is odd for their place: few suffice to see a share.
_SAMPLE, _MOST_ODD_ROWS, _FEWEST_ODD_ROWS = 4000, 100, 8
_CELLS_AT_ONCE = 2**20  # a few megabytes of scratch for each thread
_SKETCH = 256  # numbers for a text's terms, which blur a distance by about 4%
# These lie between what jittered numbers and edited texts give, and what the benchmarks' tables do.
_SOME, _NEARLY_ALL = 0.35, 0.85
_FADED, _JUST_BEYOND = 0.22, 8  # the share of that many rows that agree once an echo has stopped
_WIDE_GAP = 2  # a judgement: the ratio of distances that parts copies from mere neighbours


def near_copies(
    points: Floats, terms: sparse.csr_array, labels: Integers, found: Integers
) -> Integers | None:
    """For each row, the first of its near-copies. None if they vouch for no odd label.

    `found` has each row's neighbours, roughly nearest first.
    """
    odd = _odd_rows(labels, found)
    agrees = labels[found[odd]] == labels[odd, None]
    if len(odd) < _FEWEST_ODD_ROWS or agrees[:, 0].mean() < _SOME:
        return None
    points = _with_terms(points, terms) if terms.nnz else points
    distances = _distances(points, odd, found)
    if (reach := _reach_of_echo(distances, agrees)) is None or not _stops_short(distances, agrees):
        return None
    distances = _distances(points, np.arange(len(labels)), found)
    rows, places = np.nonzero(distances <= reach)
    order = np.argsort(distances[rows, places], kind="stable")
    originals = _clustered(rows[order], found[rows, places][order], labels)
    return originals if _are_judged_by_others(originals, labels, found) else None


def _odd_rows(labels: Integers, found: Integers) -> Rows:
    """Some rows whose farther neighbours give another class twice the votes of their own."""
    rows = np.random.default_rng(5).permutation(len(labels))[:_SAMPLE]
    sizes = np.bincount(labels)
    # A rare class is outvoted wherever it lies.
    rows = rows[sizes[labels[rows]] >= found.shape[1] // 2]
    outer = np.split(labels[found[rows]], 2, axis=1)[1]
    cells = (np.arange(len(rows))[:, None] * len(sizes) + outer).ravel()
    votes = np.bincount(cells, minlength=len(rows) * len(sizes)).reshape(-1, len(sizes))
    is_odd = votes.max(axis=1) > 2 * votes[np.arange(len(rows)), labels[rows]]
    return rows[is_odd][:_MOST_ODD_ROWS]


def sketch_of(terms: sparse.csr_array) -> Floats:
    """A few numbers for each row, which keep the distances between rows' terms."""
    signs = np.random.default_rng(6).choice(np.array([-1, 1], np.float32), terms.shape[1])
    folded = (terms.data * signs[terms.indices], terms.indices % _SKETCH, terms.indptr)
    return sparse.csr_array(folded, (terms.shape[0], _SKETCH)).toarray()


def _with_terms(points: Floats, terms: sparse.csr_array) -> Floats:
    """Points hold a text's topics alone, by which many texts are alike."""
    return np.hstack([points / (points.var(axis=0).sum() + 1e-9) ** 0.5, sketch_of(terms)])


def _distances(points: Floats, rows: Rows, found: Integers) -> Floats:
    """To their neighbours, as shares of the distance to the farther ones."""

    def squares_of(some: Rows) -> Floats:
        steps = points[found[some]] - points[some, None]
        return np.einsum("ijk,ijk->ij", steps, steps)

    parts = stretches(len(rows), 1 + _CELLS_AT_ONCE // (found.shape[1] * points.shape[1]))
    squares = np.vstack([squares_of(rows[part]) for part in parts])
    shares = np.sqrt(squares / (np.sort(squares)[:, [-_JUST_BEYOND]] + 1e-20))
    # Copies have been dealt with, so rows that are still equal are so by chance.
    return np.where(squares > 0, shares, np.inf)


def _reach_of_echo(distances: Floats, agrees: Mask) -> float | None:
    """How far from the odd rows nearly all repeat their labels, if that covers some of them."""
    order = np.argsort(distances, axis=None, kind="stable")
    shares = np.cumsum(agrees.ravel()[order]) / np.arange(1, len(order) + 1)
    ascending = distances.ravel()[order]
    reach = ascending[(shares >= _NEARLY_ALL) & np.isfinite(ascending)].max(initial=0)
    covered = np.sum(distances.min(axis=1) <= reach)
    return float(reach) if covered >= max(_SOME * len(distances), _FEWEST_ODD_ROWS) else None


def _stops_short(distances: Floats, agrees: Mask) -> bool:
    """Whether the echoes end at a wide gap, or nearly every odd row has one that ends at once."""
    order = np.argsort(distances, axis=1, kind="stable")
    distances = np.take_along_axis(distances, order, axis=1)
    agrees = np.take_along_axis(agrees, order, axis=1)
    ends = np.minimum(agrees.argmin(axis=1), MOST_COPIES)
    rows = np.flatnonzero((ends > 0) & np.isfinite(distances[np.arange(len(ends)), ends]))
    if len(rows) < _FEWEST_ODD_ROWS:
        return False
    gap = np.median(distances[rows, ends[rows]] / distances[rows, ends[rows] - 1])
    beyond = agrees[rows[:, None], ends[rows, None] + 1 + np.arange(_JUST_BEYOND)].mean()
    is_brief = beyond < _FADED and np.median(ends[rows]) <= _JUST_BEYOND
    return bool(gap > _WIDE_GAP or (is_brief and len(rows) >= _NEARLY_ALL * len(ends)))


def _clustered(rows: Rows, others: Integers, labels: Integers) -> Integers:
    """Joins these pairs in turn, but makes no set that is a good part of its class."""
    firsts, sizes = list(range(len(labels))), [1] * len(labels)
    most = np.minimum(np.bincount(labels) // 4, MOST_COPIES)[labels].tolist()

    def first(row: int) -> int:
        while firsts[row] != row:
            row = firsts[row]
        return row

    for pair in zip(rows.tolist(), others.tolist(), strict=True):
        one, two = sorted(map(first, pair))
        if one != two and sizes[one] + sizes[two] <= (limit := min(most[one], most[two])):
            firsts[two], sizes[one], most[one] = one, sizes[one] + sizes[two], limit
    return np.array([first(row) for row in range(len(labels))], np.int32)


def _are_judged_by_others(originals: Integers, labels: Integers, found: Integers) -> bool:
    """If the rows beyond a set say nothing of its label, its own are all that there is to go by."""
    rows = np.unique(originals)[:_SAMPLE]
    is_beyond = originals[found[rows]] != rows[:, None]
    agrees = (labels[found[rows]] == labels[rows, None]) & is_beyond
    by_chance = np.bincount(labels)[labels[rows]] / len(labels)
    gains = agrees.sum(axis=1) - by_chance * is_beyond.sum(axis=1)
    return bool(gains.sum() > 3 * np.linalg.norm(gains))  # standard errors
