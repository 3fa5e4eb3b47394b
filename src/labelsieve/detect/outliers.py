"""Rows that belong to no class.

Numbers and categories are strange if they lie far from the nearest rows', above all in a direction
in which neighbours seldom differ. A text is strange if its terms are rare, or unlike the rest's.
A row is as strange as the strangest of these views of it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from labelsieve.compiled import Floats, Integers, one_blas_thread, stretches
from labelsieve.detect.detector import Detector
from labelsieve.features.encoder import Features
from labelsieve.io import NO_LABEL

Rows = NDArray[np.intp]

_FEWEST_ROWS, _SAMPLE = 20, 2000  # the fewest and the most rows that say what is usual
_CELLS_AT_ONCE = 2**20
# These were chosen on the first half of the sets in benchmarks/oddities.py.
_FLAGGED_ABOVE, _NEIGHBOURS, _SHRINKAGE = 4.5, 8, 0.03
# The least spreads, where rows are nearly all alike: of a distance, a surprisal, a cosine.
_LEAST_SPREAD, _LEAST_IN_TEXT = 0.2, (0.05, 0.002)
_COMMON_BLANKS = 0.01  # share of the rows, above which a blank text is usual
_NINTH_DECILE = 1.28  # of the normal distribution


class Outliers(NamedTuple):
    score: Floats  # in deviations above the median row; NaN for a row with no label
    is_outlier: NDArray[np.bool_]


def outliers(detector: Detector, given: Integers) -> Outliers:
    """Of the detector's own rows, which have the `given` labels."""
    nearest, labels = detector.neighbours[:, :_NEIGHBOURS], given.clip(0)
    scores = _scores(detector, given, detector.prepared.features, nearest)
    # A small class has too few rows to crowd together, so one classmate beside a row must do.
    is_small = np.bincount(labels)[labels] < _FEWEST_ROWS
    belongs = is_small & (nearest[:, 0] >= 0) & (given[nearest[:, 0]] == given)
    scores = np.where(belongs, scores.clip(max=_FLAGGED_ABOVE), scores)
    return _flagged(np.where(given == NO_LABEL, np.nan, scores))


def new_outliers(
    detector: Detector, given: Integers, features: Features, points: Floats, nearest: Integers
) -> Outliers:
    """Of new rows. `given` are the stored labels, and `nearest` the stored rows nearest each."""
    return _flagged(_scores(detector, given, features, nearest[:, :_NEIGHBOURS]))


def _flagged(scores: Floats) -> Outliers:
    return Outliers(scores.astype(np.float32), scores > _FLAGGED_ABOVE)


def _scores(detector: Detector, given: Integers, features: Features, nearest: Integers) -> Floats:
    stored, usual = detector.prepared.features, np.flatnonzero(given != NO_LABEL)
    if len(usual) < _FEWEST_ROWS:
        return np.zeros(len(features), np.float32)
    usual = np.sort(np.random.default_rng(9).permutation(usual)[:_SAMPLE])
    views = [_text_scores(stored, features, usual, part) for part in _term_parts(detector)]
    if stored.numbers.shape[1] or stored.codes.shape[1]:
        with one_blas_thread():
            around = detector.neighbours[usual, :_NEIGHBOURS]
            views.append(_cell_scores(stored, features, nearest, usual, around))
    return np.max(views, axis=0)


def _standardised(values: Floats, usual: Floats, least_spread: float) -> Floats:
    """By the upper half of the usual values, so that a long tail is not taken for outliers."""
    median, decile = np.quantile(usual, [0.5, 0.9])
    return (values - median) / max((decile - median) / _NINTH_DECILE, least_spread)


def _cell_scores(
    stored: Features, features: Features, nearest: Integers, usual: Rows, around: Integers
) -> Floats:
    apart, residuals = map(
        np.concatenate, zip(*_offsets(stored, stored[usual], around), strict=True)
    )
    lengths = np.einsum("ij,ij->i", residuals, residuals)
    is_inner = lengths <= np.quantile(lengths, 0.95)
    inner = residuals[is_inner].astype(float)
    covariance = inner.T @ inner
    covariance /= (unit := np.trace(covariance) / len(covariance) or 1)
    # With few rows for each column, a direction may seem narrow by chance.
    covariance += max(_SHRINKAGE, (len(covariance) / len(inner)) ** 2) * np.eye(len(covariance))
    whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T.astype(np.float32)

    def strangeness(distances: Floats, offsets: Floats) -> Floats:
        return np.sqrt(distances * np.linalg.norm(offsets @ whitening, axis=1))

    values = np.concatenate([strangeness(*part) for part in _offsets(stored, features, nearest)])
    # The covariance has fitted these rows. Left out of it, they are on the scale of all others.
    leverages = is_inner * np.square(residuals @ whitening).sum(axis=1) / unit
    own = (strangeness(apart, residuals) / (1 - leverages).clip(1e-3) ** 0.25).astype(np.float32)
    if features is stored:
        values[usual] = own
    return _standardised(values, own, _LEAST_SPREAD)


def _offsets(
    stored: Features, features: Features, nearest: Integers
) -> Iterator[tuple[Floats, Floats]]:
    """In parts: each row's mean distance from its neighbours, and its mean step from them."""
    width = stored.numbers.shape[1] + stored.codes.shape[1]
    for part in stretches(len(features), 1 + _CELLS_AT_ONCE // (width * _NEIGHBOURS)):
        some, is_found = nearest[part], nearest[part] >= 0
        steps = stored.numbers.take(some, axis=0) - features.numbers[part, None]
        steps[np.isnan(steps)] = 0
        if stored.codes.shape[1]:
            differs = stored.codes.take(some, axis=0) != features.codes[part, None]
            steps = np.concatenate([steps, differs], axis=2, dtype=np.float32)
        weights = (is_found / is_found.sum(axis=1, keepdims=True).clip(1)).astype(np.float32)
        distances = np.sqrt(np.einsum("ijk,ijk->ij", steps, steps))
        yield (distances * weights).sum(axis=1), (weights[:, None] @ steps)[:, 0]


def _term_parts(detector: Detector) -> Iterator[slice]:
    """For each column of text, its last kind of term: pieces of words, which most texts share."""
    stop = 0
    for vocabulary in detector.prepared.preparer.encoder.vocabularies:
        stop += sum(len(part.kept) for part in vocabulary.parts)
        yield slice(stop - len(vocabulary.parts[-1].kept), stop)


def _text_scores(stored: Features, features: Features, usual: Rows, part: slice) -> Floats:
    terms, is_own = stored.terms[:, part], features is stored
    height, width = terms.shape
    has_terms = np.diff(terms.indptr) > 0
    if len(filled := usual[has_terms[usual]]) < _FEWEST_ROWS:
        return np.zeros(len(features), np.float32)
    surprisals = np.log(height / np.bincount(terms.indices, minlength=width).clip(1), dtype="f")
    total = terms.sum(axis=0)

    def measures(some: sparse.csr_array, own_share: int) -> tuple[Floats, Floats]:
        """The terms' mean surprisal, and minus the mean cosine with the other stored rows."""
        present = sparse.csr_array((np.ones_like(some.data), some.indices, some.indptr), some.shape)
        # Features lack the terms that no other row has, so each text is granted one such.
        surprisal = (present @ surprisals + np.log(height)) / (np.diff(some.indptr) + 1)
        return surprisal, (own_share - some @ total) / (height - own_share)

    judged = terms if is_own else features.terms[:, part]
    both = zip(measures(judged, is_own), measures(terms[filled], 1), _LEAST_IN_TEXT, strict=True)
    scores = np.max([_standardised(*measure) for measure in both], axis=0)
    are_blanks_usual = len(filled) < (1 - _COMMON_BLANKS) * len(usual)
    return np.where(are_blanks_usual & (np.diff(judged.indptr) == 0), 0, scores)
