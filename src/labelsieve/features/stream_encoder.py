"""Rows as the compiled learners take them, the same whether they come one by one or in blocks."""

import math
import struct
from collections.abc import Hashable, Iterable, Mapping
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelsieve.errors import InputError
from labelsieve.features.cells import (
    CATEGORY,
    DATE_ASPECTS,
    NUMBER,
    Feature,
    date_features,
    feature_order,
    name_hash,
    text_features,
)
from labelsieve.features.hashed import Columns, Words, squashed
from labelsieve.io import MAX_DENSE, plain_cell

LARGEST = 1e30  # a number beyond this size is missing, like infinity

_REMEMBERED_CODES = 10_000  # saves hashing common texts again, in bounded memory

RowWords = tuple[tuple[int, float], ...]


class Rows(NamedTuple):
    values: NDArray[np.float32]  # a column for each of the encoder's slots; NaN where missing
    word_starts: NDArray[np.int64]  # row i has the words from word_starts[i] to word_starts[i + 1]
    word_hashes: NDArray[np.uint32]
    word_values: NDArray[np.float32]


class Encoder:
    """Gives each feature a slot, from the first learned row that has a value for it."""

    def __init__(self) -> None:
        self.slots: dict[Feature, int] = {}
        self._codes: dict[str, float] = {}
        self.add(())

    def add(self, features: Iterable[Feature]) -> None:
        """Give slots to the features that one row has brought."""
        for feature in sorted(features, key=feature_order)[: MAX_DENSE - len(self.slots)]:
            self.slots[feature] = len(self.slots)
        self.categories = [slot for (_, aspect), slot in self.slots.items() if aspect == CATEGORY]
        self._format = f"{len(self.slots)}f"
        names = [name for name, aspect in self.slots if aspect in (NUMBER, CATEGORY)]
        # A dict that has exactly one number or category for each slot takes a short cut.
        self._usual_size = len(names) if len(set(names)) == len(self.slots) > 1 else -1
        self._usual_cells = itemgetter(*names or [None])

    def column_names(self) -> list[Hashable] | None:
        """None if the slots cannot tell: they are all taken, or the rows are sparse."""
        names = list(dict.fromkeys(name for name, _ in self.slots))
        return names if 0 < len(self.slots) < MAX_DENSE else None

    def row(self, x: Mapping[Hashable, Any]) -> tuple[bytes, RowWords, list[Feature]]:
        """One row's slots as float32 bytes, its words, and its features that could take a slot."""
        if type(x) is dict and len(x) == self._usual_size:
            try:
                cells = self._usual_cells(x)
                if self.categories:
                    cells = list(cells)
                    for slot in self.categories:
                        cells[slot] = self._codes[cells[slot]]
                return struct.pack(self._format, *cells), (), []
            except (KeyError, TypeError, OverflowError, struct.error):
                pass
        return self._unusual_row(x)

    def _unusual_row(self, x: Mapping[Hashable, Any]) -> tuple[bytes, RowWords, list[Feature]]:
        if not hasattr(x, "items"):
            raise InputError(
                f"A row must be a dict of column names and cells, not a {type(x).__name__}. "
                "Arrays and frames go to run, partial_fit or predict."
            )
        found: list[tuple[Feature, float]] = []
        words: list[tuple[int, float]] = []
        for name, cell in x.items():
            kind, value = ("number", cell) if type(cell) in (float, int) else plain_cell(name, cell)
            if kind == "number":
                found.append(((name, NUMBER), value))
            elif kind == "date":
                found += zip([(name, a) for a in DATE_ASPECTS], date_features(value), strict=True)
            else:
                code, hashes = text_features(name, value)
                found.append(((name, CATEGORY), code))
                words += [(word, 1.0) for word in hashes]
                if not hashes and len(self._codes) < _REMEMBERED_CODES:
                    self._codes[value] = code
        values, new = [math.nan] * len(self.slots), []
        for feature, value in found:
            if not abs(value) < LARGEST:
                continue
            if (slot := self.slots.get(feature)) is not None:
                values[slot] = value
            elif len(values) < MAX_DENSE:
                new.append(feature)
            else:
                word, size = _overflow(feature, np.array([value], np.float32))
                words.append((int(word[0]), float(size[0])))
        return struct.pack(self._format, *values), tuple(sorted(words)), new

    def newcomers(self, columns: Columns, learned: NDArray[np.bool_]) -> dict[int, list[Feature]]:
        """The rows that will bring features, if the `learned` rows are learned in order."""
        arrivals: dict[int, list[Feature]] = {}
        if len(self.slots) < MAX_DENSE:
            for feature in columns.numbers.keys() - self.slots.keys():
                usable = _is_usable(columns.numbers[feature]) & learned
                if usable.any():
                    arrivals.setdefault(int(usable.argmax()), []).append(feature)
        return arrivals

    def refuse_strangers(self, columns: Columns) -> None:
        """Stop if a table shares no column with those learned: every cell would be missing."""
        given, known = ({name for name, _ in names} for names in (columns.numbers, self.slots))
        if given and known and given.isdisjoint(known):
            theirs, ours = (sorted(map(repr, names))[:3] for names in (given, known))
            raise InputError(
                f"X has columns such as {', '.join(theirs)}, but the learner knows only those such "
                f"as {', '.join(ours)}. Pass the same kind of table that it learned from."
            )

    def rows(self, columns: Columns, start: int, stop: int) -> Rows:
        values = np.empty((stop - start, len(self.slots)), np.float32)
        words = [_between(part, start, stop) for part in columns.words]
        with np.errstate(over="ignore"):
            for feature, slot in self.slots.items():
                cells = columns.numbers.get(feature)
                values[:, slot] = np.nan if cells is None else cells[start:stop]
        if len(self.slots) == MAX_DENSE:
            for feature in columns.numbers.keys() - self.slots.keys():
                cells = columns.numbers[feature][start:stop]
                rows = np.flatnonzero(_is_usable(cells))
                words.append(Words(rows, *_overflow(feature, cells[rows].astype(np.float32))))
        if not words:
            starts = np.zeros(len(values) + 1, np.int64)
            return Rows(values, starts, np.empty(0, np.uint32), np.empty(0, np.float32))
        rows, hashes, sizes = (np.concatenate(part) for part in zip(*words, strict=True))
        # The same order as in `row`, since float sums depend on it.
        order = np.argsort(rows << 32 | hashes, kind="stable")
        starts = np.searchsorted(rows[order], np.arange(len(values) + 1))
        return Rows(values, starts, hashes[order], sizes[order])


def _is_usable(cells: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray(np.abs(cells.astype(np.float64)) < LARGEST)


def _between(words: Words, start: int, stop: int) -> Words:
    part = slice(*np.searchsorted(words.rows, [start, stop]))
    return Words(words.rows[part] - start, words.hashes[part], words.values[part])


def _overflow(
    feature: Feature, values: NDArray[np.float32]
) -> tuple[NDArray[np.uint32], NDArray[np.float32]]:
    """Words that stand for the cells of a feature that came too late for a slot."""
    name = np.uint32(name_hash(f"{feature[0]}\0{feature[1]}"))
    if feature[1] == CATEGORY:
        return ((values.astype(np.uint32) << 9) ^ name).astype(np.uint32), np.ones_like(values)
    return np.full(len(values), name), squashed(values)
