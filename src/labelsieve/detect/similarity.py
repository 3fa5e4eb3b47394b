"""The kernel by which an answer about one row speaks for another: how alike two rows are."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from labelsieve.compiled import Floats, Integers, stretches
from labelsieve.detect.findings import Findings

Rows = NDArray[np.intp]

# The prior deviation of a logit, by each way to be alike. They were chosen on half of the sets of
# real errors, where halving or doubling any one changed the errors left by under 2%.
_NEARBY, _NEAREST, _ALONG_AXES, _SAME_GUESS = 1.0, 1.3, 1.0, 1.0
_TERMS, _CATEGORIES, _VOTES = 3.0, 1.3, 1.0
_SAME_LABEL = 0.8
_WITHIN_LABEL = 0.5  # of the first four again, so that a rule's mistakes stay with its label

_REACH = 0.8  # of `_NEARBY`, in mean squared distances from the centre. `_NEAREST` has an eighth
_IMAGINED_ROWS = 3  # keep a rare term from seeming to tell much
_LEAST_CHANCE = 0.01  # beyond it, guesses count as alike
_ROWS_AT_ONCE = 4096  # whose terms take a few megabytes


class _Linear(NamedTuple):
    """Sparse features with a scale for each row and column, so that they need no copy."""

    features: sparse.csr_array
    of_rows: Floats
    of_columns: Floats

    @classmethod
    def of(cls, features: sparse.csr_array, of_columns: Floats, size: float) -> Self:
        parts = stretches(features.shape[0], _ROWS_AT_ONCE)
        squares = np.concatenate([features[part].power(2) @ of_columns**2 for part in parts])
        return cls(features, size / np.sqrt(squares + 1e-9), of_columns)

    def scaled(self, rows: Rows) -> sparse.csr_array:
        some = self.features[rows]
        some.data *= self.of_columns[some.indices] * self.of_rows[rows].repeat(np.diff(some.indptr))
        return some


@dataclass(frozen=True)
class Similarity:
    given: Integers
    points: Floats  # for distances
    directions: Floats  # for inner products
    linear: list[_Linear]

    @classmethod
    def of(cls, findings: Findings) -> Self:
        detector, given = findings.detector, findings.verdicts.given
        guesses = np.log(findings.verdicts.proba + _LEAST_CHANCE, dtype=np.float32)
        points, directions = np.zeros((len(given), 0), np.float32), [_sized(guesses, _SAME_GUESS)]
        marks, linear = [], []
        if findings.annotations is not None:
            marks.append((findings.annotations.votes.matrix().astype(np.float32), _VOTES))
        if detector is not None:
            features, points = detector.prepared.features, _sized(detector.points, _REACH**-0.5)
            directions.append(_sized(detector.points * detector.axis_scales, _ALONG_AXES))
            marks.append((_one_hot(features.codes), _CATEGORIES))
            if features.terms.shape[1]:
                linear.append(_Linear.of(features.terms, _telling(features.terms, given), _TERMS))
        for some, size in marks:
            if some.nnz:
                linear.append(_Linear.of(some, np.ones(some.shape[1], np.float32), size))
        return cls(given, points, np.hstack(directions), linear)

    def between(self, rows: Rows, others: Rows) -> Floats:
        kernel = self._dense(rows, others)
        for part in self.linear:
            kernel += (part.scaled(rows) @ part.scaled(others).T).toarray()
        return kernel

    def times(self, others: Rows, weights: Floats) -> Floats:
        """`between(all rows, others) @ weights`, without that matrix."""
        rows = np.arange(len(self.given))
        parts = stretches(len(rows), max(2**16 // len(others), 64))
        product = np.vstack([self._dense(rows[part], others) @ weights for part in parts])
        for part in self.linear:
            by_column = part.of_columns[:, None] * (part.scaled(others).T @ weights)
            product += part.of_rows[:, None] * (part.features @ by_column)
        return product

    def _dense(self, rows: Rows, others: Rows) -> Floats:
        kernel = self.directions[rows] @ self.directions[others].T
        if self.points.shape[1]:
            own, theirs = self.points[rows], self.points[others]
            near = own @ (2 * theirs.T) - np.square(theirs).sum(axis=1)
            near -= np.square(own).sum(axis=1, keepdims=True)
            np.exp(near.clip(-10, 0, out=near), out=near)
            kernel += np.float32(_NEARBY**2) * near
            for _ in range(3):
                near *= near
            kernel += np.float32(_NEAREST**2) * near
        own_label = np.float32(_WITHIN_LABEL**2) * kernel + np.float32(_SAME_LABEL**2)
        own_label *= self.given[rows, None] == self.given[others]
        return np.add(kernel, own_label, out=kernel)


def _sized(vectors: Floats, size: float) -> Floats:
    """Centred, with this root mean square length."""
    centred = vectors - vectors.mean(axis=0)
    return centred * np.float32(size / np.sqrt(np.vdot(centred, centred) / len(centred) + 1e-9))


def _one_hot(codes: Integers) -> sparse.csr_array:
    bounds = np.r_[0, np.cumsum(codes.max(axis=0, initial=0) + 1)]
    ones, starts = np.ones(codes.size, np.float32), np.arange(len(codes) + 1) * codes.shape[1]
    return sparse.csr_array((ones, (codes + bounds[:-1]).ravel(), starts), (len(codes), bounds[-1]))


def _telling(terms: sparse.csr_array, given: Integers) -> Floats:
    """How far each term's labels are from the usual ones. Even wrong labels show which matter."""
    is_labelled = given >= 0
    labels = sparse.csr_array(
        (is_labelled.astype(np.float32), (given * is_labelled, np.arange(len(given))))
    )
    marks = sparse.csr_array((np.ones_like(terms.data), terms.indices, terms.indptr), terms.shape)
    counts, shares = labels @ marks, (labels.sum(axis=1) + 1e-3) / is_labelled.sum()
    rows = counts.sum(axis=0)
    # Pearson's χ² against the shares, written so that the counts stay sparse.
    excess = np.maximum((1 / shares) @ counts.power(2) - rows**2, 0)
    return (np.sqrt(excess) / (rows + _IMAGINED_ROWS)).astype(np.float32)
