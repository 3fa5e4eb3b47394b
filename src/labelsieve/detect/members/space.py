"""The dense forms of a table's features: columns for the trees, and points for distances."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from labelsieve.compiled import Floats, Integers
from labelsieve.features.encoder import Features

_FEWEST_AXES, _MOST_AXES = 32, 64  # the search for neighbours costs in proportion to the axes
_TOPICS = 24  # leaves some of the fewest axes to the other columns
_LEVELS_IN_SPACE = 32  # of a category; the trees still see the rarer ones
_LEVEL_SIZE = 0.7  # about 1/√2, so that two categories lie a standard deviation apart
_FITTING_ROWS = 10_000  # over 150 for each axis, and a bounded cost on large tables
_MISSING = -1000  # below every number, so that a tree can split the missing cells off


@dataclass(frozen=True)
class Layout:
    """Gives a table for the trees, with the terms as a few topics."""

    levels: Integers  # of each category
    gappy: NDArray[np.intp]  # the numbers that are sometimes missing
    topics: Floats  # term, topic

    @classmethod
    def of(cls, features: Features, seed: int) -> "Layout":
        sample = features.terms[:: 1 + len(features) // _FITTING_ROWS]
        topics = _main_directions(sample, _TOPICS, seed)
        if topics.size:
            topics /= (sample @ topics).std() + 1e-9
        gappy = np.flatnonzero(np.isnan(features.numbers).any(axis=0))
        return cls(features.codes.max(axis=0, initial=0) + 1, gappy, topics)

    def table(self, features: Features) -> Floats:
        """Numbers, topics and then codes."""
        numbers = np.where(np.isnan(features.numbers), np.float32(_MISSING), features.numbers)
        parts = [numbers, features.terms @ self.topics, features.codes]
        return np.ascontiguousarray(np.hstack(parts, dtype=np.float32))

    def ordered(self, table: Floats) -> int:
        return table.shape[1] - len(self.levels)

    def indicator_counts(self, features: Features) -> NDArray[np.intp]:
        """The rows that have each gap and category, in the order of `one_hot`."""
        counts = [np.isnan(features.numbers[:, self.gappy]).sum(axis=0)]
        for codes, levels in zip(features.codes.T, self.levels, strict=True):
            rows = np.bincount(codes, minlength=levels)
            counts.append(rows[1 : min(levels, _LEVELS_IN_SPACE + 1)])
        return np.concatenate(counts)

    def one_hot(self, table: Floats, sizes: Floats) -> Floats:
        """With no missing cells or codes, and each column of `table` at its size."""
        ordered = self.ordered(table)
        is_missing = table[:, :ordered] == _MISSING
        parts = [np.where(is_missing, 0, table[:, :ordered]) * sizes[:ordered]]
        parts.append(is_missing[:, self.gappy] * sizes[self.gappy])
        for column, levels in enumerate(self.levels, ordered):
            common = np.arange(1, min(levels, _LEVELS_IN_SPACE + 1))
            parts.append((table[:, column, None] == common) * sizes[column] * _LEVEL_SIZE)
        return np.hstack(parts, dtype=np.float32)


@dataclass(frozen=True)
class Space:
    """Gives points whose distances mean something: few axes, the telling columns enlarged."""

    sizes: Floats
    centre: Floats
    axes: Floats
    axis_scales: Floats  # brings the axes near one length, which speeds up a linear model

    @classmethod
    def of(cls, layout: Layout, table: Floats, gains: Floats, classes: int, seed: int) -> "Space":
        # With few rows for each column, the gains would carry rows' own labels back to them.
        doubt = 0.1 + 20 * table.shape[1] / len(table)
        sizes = np.float32((gains / (gains.mean() + 1e-9) + doubt) ** 0.5)
        sizes /= sizes.mean()
        sample = layout.one_hot(table[:: 1 + len(table) // _FITTING_ROWS], sizes)
        centre = sample.mean(axis=0)
        axes = _main_directions(
            sample - centre, min(max(_FEWEST_AXES, 4 * classes), _MOST_AXES), seed
        )
        variances = ((sample - centre) @ axes).var(axis=0)
        axis_scales = (len(variances) * (variances + 0.3 * variances.mean()) + 1e-9) ** -0.5
        # The linear model has the terms themselves, which their topics must not crowd out.
        return cls(
            sizes, centre, axes, axis_scales * np.float32(0.4 if layout.topics.size else 1.2)
        )

    def points(self, layout: Layout, table: Floats) -> Floats:
        starts = range(0, len(table), _FITTING_ROWS)
        parts = (layout.one_hot(table[i : i + _FITTING_ROWS], self.sizes) for i in starts)
        # In double precision, or a row's point would depend on how many rows came with it.
        axes = self.axes.astype(float)
        return np.vstack([(part - self.centre) @ axes for part in parts], dtype=np.float32)


def _main_directions(matrix: Floats | sparse.csr_array, count: int, seed: int) -> Floats:
    """Column, direction."""
    if matrix.shape[1] <= 4 * count:
        products = matrix.T @ matrix
        products = products if isinstance(products, np.ndarray) else products.toarray()
        return np.linalg.eigh(products.astype(float))[1][:, ::-1][:, :count].astype(
            np.float32, order="C"
        )
    from sklearn.utils.extmath import randomized_svd  # slow to import

    return np.ascontiguousarray(randomized_svd(matrix, count, n_iter=2, random_state=seed)[2].T)
