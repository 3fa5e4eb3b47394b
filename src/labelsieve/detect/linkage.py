"""Record linkage: whether two rows' cells could be copies, and how unlikely that is by chance.

Each kind of column has `sketches`, random symbols that copies mostly share, which tell up to
`entropy` nats of a row. `may_agree` is a quick test of pairs of rows. `evidence` is the surprisal
of their agreement: minus infinity where the cells differ, and 0 where either is missing.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from labelsieve.features.cells import plain_text
from labelsieve.io import factorized

Rows = NDArray[np.integer]
Mask = NDArray[np.bool_]
Nats = NDArray[np.float64]

_BITS = 2  # of a cell's symbol: rounding would move more numbers out of narrower bins
_RANK_BITS = 16
_GLANCE = 2000  # rows, which fix an entropy well enough
# Rounding moves a number by at most this share of its column's deviation, or else to one decimal.
_COARSEST, _HALF_A_DECIMAL = 0.25, 0.0501


class Sketch(NamedTuple):
    symbols: NDArray[np.uint8]  # for each row
    bits: int


@dataclass(frozen=True)
class Categories:
    """Cells that agree only if they are equal."""

    codes: NDArray[np.int32]  # -1 where missing
    surprisals: Nats  # of each code
    mismatch: float  # the evidence of unequal cells

    @classmethod
    def of(cls, cells: pl.Series, known: Rows, mismatch: float = -np.inf) -> "Categories":
        """`known` are the distinct rows of the last table, which say how common a value is."""
        which, values = factorized(cells)
        if cells.dtype == pl.String:
            spellings, values = factorized([_spelling(text) for text in values])
            which = spellings[which]
        is_missing = np.array([value is None or value != value for value in values])
        others = np.bincount(which[known], minlength=len(values)) - 1
        chances = (others.clip(0) + _repeats(cells, known)) / len(known)
        return cls(np.where(is_missing[which], -1, which), -np.log(chances), mismatch)

    @cached_property
    def entropy(self) -> float:
        return _entropy(self.codes)

    def sketches(self, random: np.random.Generator) -> Iterator[Sketch]:
        while True:
            symbols = random.permutation(len(self.surprisals) + 1) % 2**_BITS
            yield Sketch(symbols.astype(np.uint8)[self.codes], _BITS)

    def may_agree(self, rows: Rows, others: Rows) -> Mask:
        one, two = self.codes[rows], self.codes[others]
        return (one == two) | (one < 0) | (two < 0) | (self.mismatch > -np.inf)

    def evidence(self, rows: Rows, others: Rows) -> Nats:
        one, two = self.codes[rows], self.codes[others]
        weights = np.where(one == two, self.surprisals[one], self.mismatch)
        return np.where((one < 0) | (two < 0), 0, weights)


@dataclass(frozen=True)
class Numbers:
    """Cells that agree if they are equal, or if one is the other rounded."""

    values: NDArray[Any]
    known: Rows
    reach: float  # of rounding

    @classmethod
    def of(cls, values: NDArray[Any], known: Rows) -> "Numbers":
        finite = values[np.isfinite(values)].astype(float).clip(-1e100, 1e100)
        deviation = finite.std() if len(finite) else 0
        return cls(values, known, max(_COARSEST * float(deviation), _HALF_A_DECIMAL))

    @cached_property
    def entropy(self) -> float:
        return _entropy(self.values)

    @cached_property
    def _ranks(self) -> NDArray[np.uint16]:
        ranks = pl.Series(self.values).rank().to_numpy()
        return (ranks * ((2**_RANK_BITS - 1) / len(ranks))).astype(np.uint16)

    def sketches(self, random: np.random.Generator) -> Iterator[Sketch]:
        """Ever finer bins of rank, whose edges lie at random."""
        while True:
            ranks = self._ranks + random.integers(2**_RANK_BITS, dtype=np.uint16)
            for finer in range(_RANK_BITS - _BITS, -1, -_BITS):
                yield Sketch((ranks >> finer).astype(np.uint8) & (2**_BITS - 1), _BITS)

    def may_agree(self, rows: Rows, others: Rows) -> Mask:
        with np.errstate(all="ignore"):
            return ~(np.abs(self.values[rows].astype(float) - self.values[others]) > self.reach)

    def evidence(self, rows: Rows, others: Rows) -> Nats:
        one, two = self.values[rows].astype(float), self.values[others].astype(float)
        with np.errstate(all="ignore"):
            is_equal = (one == two) | ((np.float32(one) == np.float32(two)) & (one % 1 != 0))
            step = np.where(is_equal, 0, 10 ** np.ceil(np.log10(1.999 * np.abs(one - two))))
            is_first = _is_rounded(one, step)
            agrees = is_equal | ((is_first | _is_rounded(two, step)) & (step <= 2 * self.reach))
        middle, ordered = np.where(is_first, one, two), np.sort(self.values[self.known])
        low, high = middle - 0.501 * step, middle + 0.501 * step
        others_within = np.searchsorted(ordered, high, "right") - np.searchsorted(ordered, low) - 1
        unseen = _repeats(pl.Series(self.values), self.known)
        chances = (others_within.clip(0) + np.where(is_equal, unseen, 1)) / len(ordered)
        return np.where(
            np.isnan(one) | np.isnan(two), 0, np.where(agrees, -np.log(chances), -np.inf)
        )


def _entropy(values: NDArray[Any]) -> float:
    counts = np.unique(values[:: 1 + len(values) // _GLANCE], return_counts=True)[1]
    return float(np.log(counts.sum()) - counts @ np.log(counts) / counts.sum())


def _repeats(cells: pl.Series, known: Rows) -> float:
    """The count for a value that no third row has: the share of repeats in the known table."""
    table = cells[int(known.min()) :]
    return (len(table) - table.n_unique() + 1) / len(table)


def _spelling(text: str | None) -> str | None:
    """Without case and spacing, and without punctuation but in short codes such as A-."""
    plain = plain_text(text or "").casefold()
    letters = "".join(sign for sign in plain if sign.isalnum() or sign in "<>+")
    return (letters if len(letters) > 2 else "".join(plain.split()).rstrip(".!")) or None


def _is_rounded(values: NDArray[np.float64], step: NDArray[np.float64]) -> Mask:
    steps = np.abs(values / step)
    return np.abs(steps - steps.round()) <= np.minimum(2e-7 * steps, 0.01)  # float32's error
