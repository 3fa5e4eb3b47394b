"""Test rows that the training table holds too, exactly or nearly.

Candidates come from an LSH forest (Bawa et al., 2005): the training rows are sorted by a key of
random sketches, and a test row is compared with those beside its own key. So the work for each
row is fixed, however many rows are alike.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from labelsieve.detect.linkage import Categories, Mask, Nats, Numbers, Rows
from labelsieve.detect.text_linkage import Texts
from labelsieve.errors import InputError
from labelsieve.features.cells import HAS_WORDS
from labelsieve.features.encoder import is_free_text
from labelsieve.features.screening import unused
from labelsieve.io import Typed

Column = Categories | Numbers | Texts

_BY_CHANCE = 0.01  # training rows that may be expected to match a listed row as well by chance
_NEW_STAMP = -5.0  # nats against a match: a copy may well be stamped with a time of its own
_GLANCE, _LONGEST_NAME = 2000, 4  # rows, and their mean number of words
_TREES = 24
_LEFT_OUT = 0.25  # a column's chance to be left out of a tree, in case a copy lacks that cell
_MOST_CANDIDATES = 4  # for each test row: those that the most trees found


class Leaks(NamedTuple):
    row: NDArray[np.intp]  # of the test table, ascending
    train_row: NDArray[np.intp]  # its best match
    exact: Mask  # whether all the compared cells are equal


def leaks_between(test_columns: Sequence[Typed], train_columns: Sequence[Typed]) -> Leaks:
    """Columns are matched by name, and ids are left out. Pass no labels.

    Rows of a few categories are equal by chance, and such a match is no leak.
    """
    tests = len(test_columns[0].cells) if test_columns else 0
    stacked = [_stacked(*pair) for pair in _compared(test_columns, train_columns)]
    hashes = pl.DataFrame([_series(one).alias(str(i)) for i, one in enumerate(stacked)]).hash_rows()
    keys = hashes.to_numpy()
    distinct, firsts = np.unique(keys[tests:], return_index=True)
    known = tests + firsts
    columns = [_linked(column, known) for column in stacked]
    columns.sort(key=lambda column: isinstance(column, Texts))  # the dearest to weigh come last

    twins = known[np.searchsorted(distinct, keys[:tests]).clip(max=len(known) - 1)]
    is_exact = keys[twins] == keys[:tests]
    rows, others = _candidates(columns, np.flatnonzero(~is_exact), known, len(keys))
    rows, others = np.r_[np.flatnonzero(is_exact), rows], np.r_[twins[is_exact], others]
    nats = _evidence(columns, rows, others)
    order = np.lexsort((-nats, rows))
    order = order[nats[order] >= np.log(len(known) / _BY_CHANCE)]
    best = order[np.unique(rows[order], return_index=True)[1]]
    return Leaks(rows[best], others[best] - tests, is_exact[rows[best]])


def _compared(test: Sequence[Typed], train: Sequence[Typed]) -> list[tuple[Typed, Typed]]:
    named = {column[:2]: column for column in train}
    pairs = [(column, named[column[:2]]) for column in test if column[:2] in named]
    if not pairs:
        raise InputError(
            "The test and training tables share no column of features, so leaks cannot be found. "
            "Give the columns the same names and kinds of cells in both."
        )
    tests, trains = zip(*pairs, strict=True)
    ids = unused(list(tests), (), None) | unused(list(trains), (), None)
    # Where ids or paths are all that there is, they are the only way to tell.
    return [pair for pair in pairs if pair[0].name not in ids and not _tells_apart(*pair)] or pairs


def _tells_apart(test: Typed, train: Typed) -> bool:
    """Whether a column says which file a row is in, as a split's name or an export's date does."""
    one, two = (_series(column).drop_nulls() for column in (test, train))
    if test.kind == "sparse" or not len(one) or not len(two):
        return False
    if test.kind == "text":
        return one.n_unique() == two.n_unique() == 1
    return bool(one.min() > two.max() or one.max() < two.min())  # type: ignore[operator]


def _stacked(test: Typed, train: Typed) -> Typed:
    join = np.concatenate if isinstance(test.cells, np.ndarray) else pl.concat
    return test._replace(cells=join([test.cells, train.cells]))


def _series(column: Typed) -> pl.Series:
    return pl.Series(column.cells, nan_to_null=True)


def _linked(column: Typed, known: Rows) -> Column:
    if column.kind == "number":
        return Numbers.of(column.cells, known)
    if column.kind == "date":
        cells = _series(column)
        is_stamp = cells.n_unique() > len(cells) / 2
        return Categories.of(cells, known, _NEW_STAMP if is_stamp else -np.inf)
    if is_free_text(column) and not _are_names(column.cells):
        return Texts.of(column.cells, known)
    return Categories.of(column.cells.hash() if column.kind == "sparse" else column.cells, known)


def _are_names(cells: pl.Series) -> bool:
    """Single words, or a few that recur together and so are one piece of evidence."""
    gaps = cells.drop_nulls().head(_GLANCE).str.count_matches(HAS_WORDS.pattern).to_numpy().mean()
    return bool(gaps == 0 or (gaps < _LONGEST_NAME and cells.n_unique() < cells.count() / 2))


def _candidates(columns: list[Column], rows: Rows, known: Rows, height: int) -> tuple[Rows, Rows]:
    """Pairs of one of `rows` and one of `known` that may agree in every column."""
    found = []
    for keys in _keys(columns, height):
        ordered, asked = known[np.argsort(keys[known])], rows[np.argsort(keys[rows])]
        places = np.searchsorted(keys[ordered], keys[asked])
        some = np.tile(asked, 2)
        others = ordered[np.concatenate([places - 1, places]).clip(0, len(known) - 1)]
        for column in columns:
            kept = np.flatnonzero(column.may_agree(some, others))
            some, others = some[kept], others[kept]
        found.append(some * height + others)
    pairs, trees = np.unique(np.concatenate(found), return_counts=True)
    some, others = np.divmod(pairs[np.lexsort((-trees, pairs // height))], height)
    is_kept = np.arange(len(some)) - np.searchsorted(some, some) < _MOST_CANDIDATES
    return some[is_kept], others[is_kept]


def _keys(columns: list[Column], height: int) -> Iterator[NDArray[np.uint64]]:
    """For each tree, sketches in a random order that favours the columns which tell rows apart."""
    random = np.random.default_rng(8)
    for _ in range(_TREES):
        sketches = [column.sketches(random) for column in columns]
        untold = np.array([column.entropy for column in columns])
        # Uneven favours make some trees fine in a few columns, and others coarse in many.
        favours = random.exponential(size=len(columns))
        favours[random.random(len(columns)) < _LEFT_OUT] *= 1e-6
        keys, room = np.zeros(height, np.uint64), 64
        while room > 0:
            place = np.argmax(favours * untold / random.exponential(size=len(columns)))
            symbols, bits = next(sketches[place])
            keys <<= np.uint64(min(bits, room))
            keys |= symbols >> max(bits - room, 0)
            untold[place] /= 2
            room -= bits
        yield keys


def _evidence(columns: list[Column], rows: Rows, others: Rows) -> Nats:
    nats = np.zeros(len(rows))
    for column in columns:
        left = np.flatnonzero(nats > -np.inf)
        nats[left] += column.evidence(rows[left], others[left])
    return nats
