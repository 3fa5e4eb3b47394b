"""Free text as TF-IDF weights of words, word pairs and pieces of words."""

import zlib
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from labelsieve.features.cells import UNSPACED
from labelsieve.io import factorized

_TOKEN = rf"[{UNSPACED}]|[\w&&[^{UNSPACED}]]+|[^\w\s.,]"
BUCKETS = 2**20  # fewer would merge more terms
_PIECE_LENGTHS = (3, 4, 5)  # shorter pieces are in most words, and longer ones are nearly words
_LONGEST_WORD = 30  # longer ones are codes or links, with many useless pieces
# A long text has words enough, and the pieces of them all would take ten times the memory.
_WORDS_IN_PIECES = 60
_TEXTS_AT_ONCE = 20_000  # bounds the memory that their tokens take


@dataclass(frozen=True)
class Terms:
    """The columns of a sparse matrix that are worth keeping, and the weight of each."""

    kept: NDArray[np.int64]
    weights: NDArray[np.float32]

    def __post_init__(self) -> None:
        if not self.kept.shape == self.weights.shape == (len(self.kept),):
            raise ValueError("its terms do not fit their weights")

    @classmethod
    def of(cls, matrix: sparse.csr_array, most: int, by_rarity: bool) -> "Terms":
        rows = np.bincount(matrix.indices)
        terms, rows = np.flatnonzero(rows > 1), rows[rows > 1]
        common = np.sort(np.argsort(-rows, kind="stable")[:most])
        rarity = 1 + np.log(matrix.shape[0] / rows[common])
        return cls(terms[common].astype(np.int64), (rarity**by_rarity).astype(np.float32))

    def weighted(self, matrix: sparse.csr_array) -> sparse.csr_array:
        """Only the kept columns, with each row scaled to length 1."""
        matrix = matrix[:, self.kept]
        matrix.data *= self.weights[matrix.indices]
        return unit_rows(matrix)


def unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    """Scales each row to length 1, in place."""
    lengths = np.sqrt(matrix.power(2).sum(axis=1))
    matrix.data /= np.repeat(np.maximum(lengths, 1e-20), np.diff(matrix.indptr))
    return matrix


def term_counts(texts: pl.Series) -> list[sparse.csr_array]:
    """Two matrices of damped counts: words with their pairs, and pieces of words."""
    starts = range(0, len(texts), _TEXTS_AT_ONCE)
    parts = [_term_counts(texts.slice(start, _TEXTS_AT_ONCE)) for start in starts]
    return [sparse.vstack(kind, format="csr") for kind in zip(*parts, strict=True)]


def _term_counts(texts: pl.Series) -> list[sparse.csr_array]:
    tokens = texts.fill_null("").str.normalize("NFKC").str.to_lowercase().str.extract_all(_TOKEN)
    sizes = tokens.list.len().to_numpy().astype(np.int64)
    which, words = factorized(tokens.filter(sizes > 0).explode())
    rows = np.repeat(np.arange(len(texts)), sizes)
    places = np.arange(len(rows)) - (np.cumsum(sizes) - sizes)[rows]

    hashes = _hashes(words)[which]
    # The first word pairs with the start of the text: "who" there makes it a question.
    pairs = np.where(places > 0, np.roll(hashes, 1), 1) * 1_000_003 + hashes * 31
    whole = _tally(np.r_[rows, rows], np.r_[hashes, pairs] % BUCKETS, len(texts), BUCKETS)

    pieces = [_pieces(word) for word in words]
    owners = np.repeat(np.arange(len(words)), [len(some) for some in pieces])
    buckets = _hashes([piece for some in pieces for piece in some]) % BUCKETS
    early = places < _WORDS_IN_PIECES
    in_pieces = _tally(rows[early], which[early], len(texts), len(words)) @ _tally(
        owners, buckets, len(words), BUCKETS
    )
    for matrix in (whole, in_pieces):
        matrix.data = 1 + np.log(matrix.data)
    return [whole, in_pieces]


def _pieces(word: str) -> list[str]:
    padded = f" {word[:_LONGEST_WORD]} "
    return [padded[i : i + size] for size in _PIECE_LENGTHS for i in range(len(padded) - size + 1)]


def _hashes(texts: list[str]) -> NDArray[np.int64]:
    return np.fromiter(map(zlib.crc32, map(str.encode, texts)), np.int64, len(texts))


def _tally(
    rows: NDArray[np.integer], columns: NDArray[np.integer], height: int, width: int
) -> sparse.csr_array:
    places = (rows.astype(np.int32), columns.astype(np.int32))
    return sparse.csr_array((np.ones(len(rows), np.float32), places), shape=(height, width))
