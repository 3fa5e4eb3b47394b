"""The sparse forms of a table's features. Bins let a linear model bend with a number."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from labelsieve.compiled import Floats, Integers
from labelsieve.features.disclosure import rounded_cuts
from labelsieve.features.encoder import OTHER, Features

_MOST_BINNED = 64  # columns; more would make the linear model the slowest member
_FITTING_ROWS = 50_000  # some 400 for each fine bin
_FINE_BINS, _FEW_BINS = 128, 4  # a column with few values needs no coarse bins as well
_COARSE_EDGES = np.arange(-7.8, 8, 0.6, dtype=np.float32)  # standard deviations


@dataclass(frozen=True)
class Bins:
    levels: Integers  # of each category
    cuts: list[tuple[int, Floats]]  # a number's place, and the edges of one set of bins

    @classmethod
    def of(cls, features: Features) -> "Bins":
        numbers, cuts = features.numbers[:: 1 + len(features) // _FITTING_ROWS], []
        for place, values in enumerate(numbers.T if numbers.shape[1] <= _MOST_BINNED else ()):
            # A bin for each value where there are few: a code or a threshold may hide among them.
            distinct = np.unique(values[~np.isnan(values)])
            step = -(-len(distinct) // min(_FINE_BINS, 1 + len(values) // 20)) or 1
            cuts.append((place, np.append(distinct[step::step], np.float32(np.inf))))
            if len(distinct) > _FEW_BINS:
                cuts.append((place, _COARSE_EDGES))
        return cls(features.codes.max(axis=0, initial=0) + 1, cuts)

    @property
    def sizes(self) -> list[int]:
        """The number of indicators of each category and set of bins."""
        return [*self.levels.tolist(), *(len(edges) + 1 for _, edges in self.cuts)]

    def anonymised(self, features: Features) -> "Bins":
        """With rounded edges in place of those that are cells."""
        cuts = []
        for place, edges in self.cuts:
            if not np.array_equal(edges, _COARSE_EDGES):
                values = features.numbers[:, place]
                rounded = rounded_cuts(edges[:-1], np.sort(values[~np.isnan(values)]))
                edges = np.append(rounded, edges[-1])
            cuts.append((place, edges))
        return Bins(self.levels, cuts)

    def rows(self, features: Features, points: Floats) -> tuple[sparse.csr_array, sparse.csr_array]:
        """Categories, bins and terms; and the same after a constant and the `points`."""
        numbers = np.ascontiguousarray(features.numbers.T) if self.cuts else features.numbers.T
        # NaN sorts after infinity, so missing cells get a fine bin of their own.
        bins = [
            edges.searchsorted(numbers[place], "right").astype(np.int32)
            for place, edges in self.cuts
        ]
        bounds = np.cumsum([0, *self.sizes], dtype=np.int32)
        # A category may be one that only unlabelled rows had.
        codes = np.where(features.codes < self.levels, features.codes, OTHER)
        picks = np.vstack([codes.T, *bins]).T + bounds[:-1]
        ones = np.full(picks.shape, 1.5 * max(picks.shape[1], 4) ** -0.5, np.float32)

        dense = [np.ones((len(features), 1), np.float32), points]
        if not self.cuts:
            dense.append(np.nan_to_num(features.numbers) / np.float32(max(len(numbers), 1) ** 0.5))
        width = sum(part.shape[1] for part in dense)
        own = np.broadcast_to(np.arange(width, dtype=np.int32), (len(features), width))
        return (
            _with_terms(ones, picks, bounds[-1], features),
            _with_terms(
                np.hstack([*dense, ones]),
                np.hstack([own, picks + width]),
                width + bounds[-1],
                features,
            ),
        )


def _with_terms(
    values: Floats, columns: Integers, width: int, features: Features
) -> sparse.csr_array:
    starts = np.arange(len(values) + 1, dtype=np.int32 if values.size < 2**31 else np.int64)
    parts = (values.ravel(), columns.ravel(), starts * values.shape[1])
    rows = sparse.csr_array(parts, shape=(len(values), width))
    return sparse.hstack([rows, features.terms], "csr") if features.terms.shape[1] else rows
