"""Groups of rows that are copies of each other, exactly or nearly.

Rows are near-duplicates if they are far closer than chance brings rows together. On a surface of
d dimensions, a row lies within r times the usual distance with a chance of about r to the d.
"""

import numpy as np
import polars as pl
from scipy import sparse

from labelsieve.compiled import Floats, Integers, stretches
from labelsieve.detect import grouping
from labelsieve.detect.detector import Detector
from labelsieve.detect.linkage import Mask, Rows
from labelsieve.detect.members.search import FAR, Index
from labelsieve.detect.near_copies import sketch_of
from labelsieve.detect.text_linkage import word_overlap
from labelsieve.features.encoder import OTHER
from labelsieve.io import NO_LABEL

NO_GROUP = -1

_SAMPLE = 300  # rows, whose neighbours give the usual distance and the dimension
_CELLS_AT_ONCE = 2**20
# These were chosen on the first half of the sets in benchmarks/oddities.py.
_BY_CHANCE = 2e-4
_WIDEST, _WIDEST_IN_TEXT = 0.2, 0.55  # shares of the usual distance; one word moves a text far
_CANDIDATES = 4
_SHARED_WORDS = 0.75
_UNCOMPARED = 0.25  # share of the cells that may be missing in only one of the rows


def near_duplicate_groups(detector: Detector, given: Integers) -> Integers:
    """Each row's group, numbered from 0 in the order of their first rows, or `NO_GROUP`.

    A row with no label has no neighbours, so only its exact copies are found.
    """
    from scipy.sparse import csgraph  # slow to import

    copies, own = detector.grouping.copies, np.arange(len(given))
    rows, others = _near_pairs(detector, np.flatnonzero(given != NO_LABEL))
    links = np.r_[own, rows], np.r_[copies, others]
    graph = sparse.coo_array((np.ones(len(links[0]), bool), links), (len(own), len(own)))
    sets = csgraph.connected_components(graph, directed=False)[1]
    is_group = np.bincount(sets) > 1
    return np.where(is_group, np.cumsum(is_group) - 1, NO_GROUP).astype(np.int32)[sets]


def _near_pairs(detector: Detector, labelled: Rows) -> tuple[Rows, Rows]:
    features, nearest = detector.prepared.features, _nearest(detector, labelled)
    cells = _cells(detector)
    sketch = sketch_of(features.terms) if features.terms.nnz else cells[:, :0]
    width = features.numbers.shape[1]

    def squares_to(rows: Rows, found: Integers) -> Floats:
        size = 1 + _CELLS_AT_ONCE // (found.shape[1] * (cells.shape[1] + sketch.shape[1] + 1))
        parts = stretches(len(rows), size)
        return np.vstack([_squares(cells, width, sketch, rows[p], found[p]) for p in parts])

    sample = np.random.default_rng(10).permutation(len(labelled))[:_SAMPLE]
    widest = _WIDEST_IN_TEXT if features.terms.nnz else _WIDEST
    reach = _reach(squares_to(labelled[sample], nearest[sample]), widest)
    squares = squares_to(labelled, nearest[:, :_CANDIDATES])
    is_near = squares <= reach**2
    if grouping.are_coarse(pl.DataFrame(cells, orient="row")):  # only words can tell
        is_near[np.diff(features.terms.indptr)[labelled] == 0] = False
    places, ranks = np.nonzero(is_near)
    rows, others = labelled[places], nearest[places, ranks]
    agree = _share_words(detector, rows, others)
    return rows[agree], others[agree]


def _nearest(detector: Detector, labelled: Rows) -> Integers:
    """The detector's neighbours, unless they leave out more than a row's exact copies."""
    apart, count = detector.grouping, detector.neighbours.shape[1]
    if np.array_equal(apart.groups[labelled], apart.copies[labelled]):
        return detector.neighbours[labelled]
    points, copies = detector.points[labelled], apart.copies[labelled]
    found, squares = Index.of(points).nearest(points, count, (copies, copies))
    return np.where(squares < FAR, labelled[found], -1).astype(np.int32)


def _cells(detector: Detector) -> Floats:
    """Numbers and then codes, with NaN for a category that is blank or too rare to have a code."""
    features, encoder = detector.prepared.features, detector.prepared.preparer.encoder
    blanks = [one.levels.index("") + 1 if "" in one.levels else OTHER for one in encoder.categories]
    is_unknown = (features.codes == OTHER) | (features.codes == blanks)
    return np.hstack([features.numbers, np.where(is_unknown, np.nan, features.codes)], dtype="f")


def _squares(cells: Floats, numbers: int, sketch: Floats, rows: Rows, found: Integers) -> Floats:
    """Squared distances by the cells that both rows have; infinite if those are too few."""
    own, theirs = cells[rows, None], cells.take(found, axis=0)
    steps, is_comparable = theirs - own, found >= 0
    if (is_missing := np.isnan(steps)).any():
        steps[is_missing] = 0
        uncompared = (np.isnan(own) != np.isnan(theirs)).sum(axis=2)
        is_comparable &= uncompared <= _UNCOMPARED * is_missing.shape[2] + bool(sketch.size) / 2
        is_comparable &= ~is_missing.all(axis=2) | bool(sketch.size)
    steps[:, :, numbers:] = steps[:, :, numbers:] != 0
    in_terms = sketch.take(found, axis=0) - sketch[rows, None]
    squares = sum(np.einsum("ijk,ijk->ij", part, part) for part in (steps, in_terms))
    return np.where(is_comparable, squares, np.inf)


def _reach(squares: Floats, widest: float) -> float:
    """From some rows' squared distances to all their neighbours."""
    distances = np.sqrt(np.sort(squares[np.isfinite(squares).all(axis=1)], axis=1)) + 1e-12
    if not len(distances):
        return 0
    # One over Levina and Bickel's estimate of the dimension.
    steepness = np.median(np.log(distances[:, -1:] / distances[:, :-1]).mean(axis=1))
    usual = np.median(distances[:, distances.shape[1] // 2])
    return float(usual * min(_BY_CHANCE**steepness, widest))


def _share_words(detector: Detector, rows: Rows, others: Rows) -> Mask:
    """Features lack the words that only one row has, so unlike texts may have the same ones."""
    texts = {(one.name, "text") for one in detector.prepared.preparer.encoder.vocabularies}
    agree = np.ones(len(rows), bool)
    for column in detector.prepared.columns:
        if column[:2] in texts:
            agree &= ~(word_overlap(column.cells, rows, others) < _SHARED_WORDS)
    return agree
