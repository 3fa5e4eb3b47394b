"""Record linkage of free text, whose copies may differ in case and signs, and by a few words."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from labelsieve.compiled import Floats, stretches
from labelsieve.detect.linkage import Mask, Nats, Rows, Sketch
from labelsieve.features.cells import UNSPACED

_BUCKETS = 2**20  # fewer would merge more words
_MIN_HASHES, _FEWEST_SHARED = 24, 6  # texts that share 60% of their weight fail once in 10,000
_EXCERPT = 120  # characters from the start, middle and end, by which a long text is looked up
_BYTES_AT_ONCE = 2**21  # of text, whose words take some twenty times as much
# By weight of rarity, the shared words' part in the shorter text and in the longer; and by count,
# the shared pairs' part in the shorter. So a question about another country is another question.
_OF_SHORTER, _OF_LONGER, _IN_ORDER = 0.9, 0.5, 0.5


@dataclass(frozen=True)
class Texts:
    cells: pl.Series
    is_blank: Mask
    min_hashes: NDArray[np.uint8]  # row, hash
    word_surprisals: Floats
    pair_surprisals: Floats

    @classmethod
    def of(cls, cells: pl.Series, known: Rows) -> "Texts":
        """`known` are the distinct rows that say how common a word is."""
        cells = cells.fill_null("")
        is_known = np.bincount(known, minlength=len(cells)) > 0
        parts, counts = [], np.zeros((2, _BUCKETS), np.int32)
        for part in _parts(len(cells), min(_mean_bytes(cells), 3 * _EXCERPT)):
            words, sizes = _words(_excerpts(cells[part]))
            parts.append((words, sizes))
            is_counted = np.repeat(is_known[part], sizes)
            for count, terms in zip(counts, (words, _pairs(words)), strict=True):
                np.add.at(count, terms[is_counted], np.int32(1))
        # Words that every text has, as those of a template, weigh next to nothing.
        surprisals = np.log((len(known) + 1) / counts.clip(1, len(known))).astype(np.float32)
        is_blank = np.concatenate([sizes == 1 for _, sizes in parts])
        return cls(cells, is_blank, _min_hashes(parts, surprisals[0]), *surprisals)

    @cached_property
    def entropy(self) -> float:
        """About that of the four words that it takes to tell a text."""
        return float(4 * np.log(256) * (1 - self.is_blank.mean()))

    def sketches(self, random: np.random.Generator) -> Iterator[Sketch]:
        for place in cycle(random.permutation(_MIN_HASHES)):
            yield Sketch(self.min_hashes[:, place], 8)

    def may_agree(self, rows: Rows, others: Rows) -> Mask:
        is_same = self.min_hashes.take(rows, axis=0) == self.min_hashes.take(others, axis=0)
        shared = np.einsum("ij->i", is_same.view(np.uint8))
        return (shared >= _FEWEST_SHARED) | self.is_blank[rows] | self.is_blank[others]

    def evidence(self, rows: Rows, others: Rows) -> Nats:
        nats, rarest = np.zeros(len(rows)), self.pair_surprisals.max()
        filled = np.flatnonzero(~self.is_blank[rows] & ~self.is_blank[others])
        for part in _parts(len(filled), _mean_bytes(self.cells)):
            one, two = self.cells[rows[filled[part]]], self.cells[others[filled[part]]]
            # Equal texts need not be read to the end: the rest counts as one rare pair of words.
            is_cut = (one == two) & (one.str.len_chars() > _EXCERPT)
            one, two = (some.str.head(_EXCERPT).zip_with(is_cut, some) for some in (one, two))
            nats[filled[part]] = self._weighed(one, two) + is_cut.to_numpy() * rarest
        return nats

    def _weighed(self, one: pl.Series, two: pl.Series) -> Nats:
        (words, pairs), (other_words, other_pairs) = _term_sets(one), _term_sets(two)
        weights = [some @ self.word_surprisals for some in (words, other_words)]
        shared = words.multiply(other_words) @ self.word_surprisals
        shared_pairs = pairs.multiply(other_pairs)
        fewer_pairs = np.minimum(np.diff(pairs.indptr), np.diff(other_pairs.indptr))
        agrees = (
            (shared >= _OF_SHORTER * np.minimum(*weights))
            & (shared >= _OF_LONGER * np.maximum(*weights))
            & (np.diff(shared_pairs.indptr) >= _IN_ORDER * fewer_pairs)
        )
        return np.where(agrees, shared_pairs @ self.pair_surprisals, -np.inf)


def word_overlap(cells: pl.Series, rows: Rows, others: Rows) -> Nats:
    """The shared words' part in the longer text of each pair. NaN if either has no word."""
    cells, shares = cells.fill_null(""), np.empty(len(rows))
    for part in _parts(len(rows), _mean_bytes(cells)):
        one, two = (_as_sets(*_words(cells[some[part]])) for some in (rows, others))
        sizes = np.diff([one.indptr, two.indptr, one.multiply(two).indptr]) - 1  # the closing 0
        is_blank = sizes[:2].min(axis=0) == 0
        shares[part] = np.where(is_blank, np.nan, sizes[2] / sizes.max(axis=0).clip(1))
    return shares


def _mean_bytes(cells: pl.Series) -> int:
    return int(cells.str.len_bytes().to_numpy().mean())


def _parts(rows: int, bytes_a_row: int) -> list[slice]:
    return list(stretches(rows, 1 + _BYTES_AT_ONCE // (1 + bytes_a_row)))


def _excerpts(cells: pl.Series) -> pl.Series:
    text = pl.first()
    length = text.str.len_chars()
    middle = text.str.slice(length // 2 - _EXCERPT // 2, _EXCERPT)
    joined = pl.concat_str(text.str.head(_EXCERPT), middle, text.str.tail(_EXCERPT), separator=" ")
    return cells.to_frame().select(pl.when(length > 3 * _EXCERPT).then(joined).otherwise(text))[
        :, 0
    ]


def _words(cells: pl.Series) -> tuple[NDArray[np.int32], Rows]:
    """The buckets of all texts' words, each text closed by a 0, and how many each text has."""
    plain = cells.str.to_lowercase()
    if (plain.str.len_bytes() != plain.str.len_chars()).any():
        plain = plain.str.normalize("NFKC").str.replace_all(f"[{UNSPACED}]", " $0 ")
    # A sign within a word goes with no gap, so that "don't" is "dont".
    plain = plain.str.replace_all(r"[^\w\s]+", "").str.replace_all(r"[\s--[ ]]", " ")
    words = (plain + " .").str.split(" ").explode()
    words = words.filter(words != "")
    ends = np.flatnonzero((words == ".").to_numpy())
    buckets = (words.hash().to_numpy() % np.uint64(_BUCKETS - 1)).astype(np.int32) + 1
    buckets[ends] = 0
    return buckets, np.diff(ends, prepend=-1)


def _pairs(words: NDArray[np.int32]) -> NDArray[np.int32]:
    """Each word with the one before it. The closing 0 makes pairs of a text's start and end."""
    return (np.roll(words, 1) * np.int32(1_000_003) + words * np.int32(31)) & (_BUCKETS - 1)


def _term_sets(cells: pl.Series) -> tuple[sparse.csr_array, sparse.csr_array]:
    words, sizes = _words(cells)
    return _as_sets(words, sizes), _as_sets(_pairs(words), sizes)


def _as_sets(terms: NDArray[np.int32], sizes: Rows) -> sparse.csr_array:
    bounds, shape = np.r_[0, np.cumsum(sizes)].astype(np.int32), (len(sizes), _BUCKETS)
    sets = sparse.csr_array((np.ones(len(terms), bool), terms.copy(), bounds), shape)
    sets.sum_duplicates()
    return sets


def _min_hashes(parts: list[tuple[NDArray[np.int32], Rows]], weights: Floats) -> NDArray[np.uint8]:
    """Each hash is a race of a text's words, which rarer words win more often."""
    random, hashes = np.random.default_rng(7), []
    draws = random.standard_exponential(_BUCKETS + _MIN_HASHES, np.float32)
    for shift in range(_MIN_HASHES):
        times = draws[shift : shift + _BUCKETS] / weights
        times[0] = np.inf
        wins = [
            np.minimum.reduceat(times.view(np.int32).take(words), np.cumsum(sizes) - sizes)
            for words, sizes in parts
        ]
        hashes.append((np.concatenate(wins) % 251).astype(np.uint8))
    return np.column_stack(hashes)
