"""What the other columns together make of each label: a kernel ridge regression, leaving one out.

It is small and needs only NumPy, since it runs before any model is chosen.
"""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from labelsieve.features.cells import UNSPACED
from labelsieve.features.screening._suspects import Codes, Rows, Values, values_of
from labelsieve.io import Typed, factorized, sparse_entries
from labelsieve.metrics.matrices import pair_counts

Block = NDArray[np.float32]

# Finer would see more of each column, but leave few of the sampled rows in each bin, category or
# bucket.
_BINS, _MOST_LEVELS, _BUCKETS = 8, 64, 4096
_WORD = rf"[{UNSPACED}]|\w+"
_RIDGE = 1.0  # large, so that a row's wrong label sways its neighbours little


@dataclass(frozen=True)
class KernelRidge:
    shares: Values  # row, class; roughly chances
    is_informed: bool  # whether it beats the classes' shares by more than luck would
    is_graded: bool  # whether it has degrees of sureness, which one or two flags cannot give

    @classmethod
    def of(cls, columns: Sequence[Typed], rows: Rows, labels: Codes, classes: int) -> "KernelRidge":
        given = np.eye(classes)[labels]
        prior = given.mean(axis=0)
        blocks = list(_blocks(columns, rows, labels))
        points = np.hstack([np.zeros((len(rows), 1), np.float32), *(part for part, _ in blocks)])
        products = points @ points.T
        apart = np.diag(products)[:, None] + np.diag(products) - 2 * products
        kernel = np.exp(-apart / (apart.mean() + 1e-12))
        inverse = np.linalg.inv(kernel + _RIDGE * np.eye(len(rows), dtype=np.float32))
        errors = inverse @ (given - prior) / np.diag(inverse)[:, None]
        gains = np.sum((given - errors - prior) * (given - prior), axis=1)
        is_informed = gains.sum() > 4 * np.linalg.norm(gains)  # standard errors
        # Three flags have six values.
        return cls(given - errors, bool(is_informed), sum(grades for _, grades in blocks) >= 6)

    @property
    def guess(self) -> Codes:
        return self.shares.argmax(axis=1)

    @property
    def margin(self) -> Values:
        best = np.sort(self.shares, axis=1)
        return best[:, -1] - best[:, -2]


def _blocks(columns: Sequence[Typed], rows: Rows, labels: Codes) -> Iterator[tuple[Block, int]]:
    """Each column's coordinates, the larger the more it tells, and its values if it does tell."""
    for column in columns:
        if column.kind == "sparse":
            owners, terms, _ = sparse_entries(column.cells.gather(rows))
            yield _term_block(owners, terms, len(rows)), _BINS
            continue
        which, distinct = factorized(values_of(column, rows))
        sizes = np.bincount(which)
        if column.kind == "text" and len(distinct) > min(_MOST_LEVELS, len(rows) / 2):
            yield _word_block(column, rows), _BINS
        elif len(distinct) > 1:
            if column.kind == "text":
                block, bins = np.eye(len(distinct))[which], which
            else:
                ranks = ((np.cumsum(sizes) - sizes / 2) / len(rows))[which]
                block, bins = ranks[:, None], (ranks * _BINS).astype(np.int32)
            strength = _association(bins, labels)
            block = (block - block.mean(axis=0)) / block.var(axis=0).sum() ** 0.5
            grades = min(len(distinct), _BINS) * (strength > 20 / len(rows))
            yield (block * (strength + 0.005) ** 0.5).astype(np.float32), grades


def _association(bins: Codes, labels: Codes) -> float:
    """Pearson's mean square contingency, less what luck gives."""
    joint = pair_counts(bins, labels, bins.max() + 1, labels.max() + 1)
    joint = joint[joint.any(axis=1)][:, joint.any(axis=0)]
    found = np.sum(joint**2 / np.outer(joint.sum(axis=1), joint.sum(axis=0))) - 1
    return max(float(found - (len(joint) - 1) * (joint.shape[1] - 1) / len(labels)), 0)


def _word_block(column: Typed, rows: Rows) -> Block:
    words = column.cells.gather(rows).fill_null("").str.to_lowercase().str.extract_all(_WORD)
    sizes = words.list.len().to_numpy().astype(np.int64)
    which, distinct = factorized(words.filter(sizes > 0).explode())
    hashes = np.array([zlib.crc32((word or "").encode()) for word in distinct], np.int64)
    return _term_block(np.repeat(np.arange(len(rows)), sizes), hashes[which], len(rows))


def _term_block(owners: Codes, terms: Codes, height: int) -> Block:
    block = np.zeros((height, _BUCKETS), np.float32)
    block[owners, terms % _BUCKETS] = 1
    block = block[:, block.sum(axis=0) > 1]
    block *= np.log(height / block.sum(axis=0))
    return block / (np.linalg.norm(block, axis=1, keepdims=True) + 1e-9)
