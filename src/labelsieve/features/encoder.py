"""A whole table as numbers, category codes and weighted terms, by scales learned from it."""

import hashlib
import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from labelsieve.features.cells import (
    DATE_ASPECTS,
    HAS_WORDS,
    Feature,
    date_features,
    feature_order,
    plain_text,
)
from labelsieve.features.disclosure import FEWEST_ROWS, FEWEST_ROWS_OF_A_NAME, on_grid
from labelsieve.features.stream_encoder import LARGEST
from labelsieve.features.terms import BUCKETS, Terms, term_counts, unit_rows
from labelsieve.io import Typed, factorized, sparse_entries

OTHER = 0  # the code of a category that was rare or not seen
NO_FEATURES = "No column has values that rows share. The table needs features."

_MOST_LEVELS = 10_000  # each has its own weights, and the rarest teach the least
_FEW_LEVELS = 30  # so few are categories, even if they have several words
_CODE = re.compile(r"(-?(0|[1-9]\d*)(\.\d*[1-9])?)?")  # as a number is printed, or a blank
# Rows that fix a median well enough, and cells that bound the memory of scaling.
_SCALING_ROWS, _CELLS_AT_ONCE = 2000, 2**18
_FARTHEST = 12  # standard deviations
# A median is a cell, so a scale's figures are rounded. At this many steps, no audit changes by more
# than a change of seed does.
_STEPS_A_SPREAD = 32
_FLAT = 1e300  # a spread beside which every cell is 0


@dataclass(frozen=True)
class Features:
    numbers: NDArray[np.float32]  # near 0, and NaN where missing
    codes: NDArray[np.int32]  # the commoner a category, the lower its code, from 1
    terms: sparse.csr_array

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: NDArray[np.integer] | slice) -> "Features":
        return Features(self.numbers[rows], self.codes[rows], self.terms[rows])


@dataclass(frozen=True)
class Scale:
    """Tames outliers and long tails, then standardises."""

    name: Hashable
    aspect: str
    middle: float
    spread: float
    mean: float
    deviation: float

    @classmethod
    def of(cls, name: Hashable, aspect: str, values: NDArray[np.float64]) -> "Scale | None":
        values = values.astype(np.float64, copy=False)
        values = values[np.abs(values) < LARGEST]
        if not len(values):
            return None
        sample = np.sort(values[:: 1 + len(values) // _SCALING_ROWS])
        middle = sample[len(sample) // 2]
        if np.count_nonzero(values != middle) < FEWEST_ROWS:  # any scale would give those cells
            return cls(name, aspect, 0.0, _FLAT, 0.0, 1.0)
        others = sample[sample != middle]
        apart = np.sort(np.abs((others if len(others) else values[values != middle]) - middle))
        spread = 3 * apart[len(apart) // 2]
        spread, middle = on_grid(np.array([spread, middle]), spread / _STEPS_A_SPREAD)
        tamed = _tamed(values, middle, spread)
        # A column that is rarely other than 0 would dwarf the rest if only its variance counted.
        deviation = max(tamed.std(), (tamed.std() * np.ptp(tamed) / 4) ** 0.5) or 1
        mean, deviation = on_grid(np.array([tamed.mean(), deviation]), deviation / _STEPS_A_SPREAD)
        return cls(name, aspect, *map(float, (middle, spread, mean, deviation)))


def _tamed(values: NDArray[np.float64], middle: Any, spread: Any) -> NDArray[np.float32]:
    return np.arcsinh(np.clip((values - middle) / spread, -1e9, 1e9).astype(np.float32))


def _scaled(values: NDArray[np.float64], scales: NDArray[np.float64]) -> NDArray[np.float32]:
    """Column, row. `scales` has the four figures of each column's `Scale`."""
    middle, spread, mean, deviation = scales.T[:, :, None]
    tamed = _tamed(np.where(np.abs(values) < LARGEST, values, np.nan), middle, spread)
    return np.clip((tamed - np.float32(mean)) / np.float32(deviation), -_FARTHEST, _FARTHEST)


@dataclass(frozen=True)
class Levels:
    name: Hashable
    levels: list[str]
    is_hashed: bool = False
    are_codes: bool = False  # all are numbers, which new rows may give as such

    @classmethod
    def of(cls, name: Hashable, texts: pl.Series) -> "Levels | None":
        which, distinct = factorized(texts.fill_null(""))
        counts: dict[str, int] = {}
        for text, count in zip(distinct, np.bincount(which).tolist(), strict=True):
            level = _level(text)
            counts[level] = counts.get(level, 0) + count
        common = sorted((-count, text) for text, count in counts.items() if count > 1)
        if len(counts) > 1 and -sum(count for count, _ in common) > len(texts) / 4:
            are_codes = all(map(_CODE.fullmatch, counts))
            return cls(name, [text for _, text in common[:_MOST_LEVELS]], are_codes=are_codes)
        return None

    def codes(self, texts: pl.Series) -> NDArray[np.int32]:
        which, distinct = factorized(texts.fill_null(""))
        known = {level: code for code, level in enumerate(self.levels, OTHER + 1)}
        keys = map(self._digest, map(_level, distinct)) if self.is_hashed else map(_level, distinct)
        return np.array([known.get(key, OTHER) for key in keys], np.int32)[which]

    def anonymised(self, codes: NDArray[np.integer]) -> tuple["Levels", NDArray[np.int32]]:
        """Hashed, and without the categories that few `codes` have. Also gives the new codes."""
        is_common = np.bincount(codes, minlength=len(self.levels) + 1) >= FEWEST_ROWS_OF_A_NAME
        is_common[OTHER] = False
        last = np.flatnonzero(is_common).max(initial=0)
        # No digest is empty, so a rare category among common ones keeps their codes in place.
        digests = zip(map(self._digest, self.levels[:last]), is_common[1:], strict=False)
        kept = [digest if is_kept else "" for digest, is_kept in digests]
        codes = np.where(is_common[codes], codes, OTHER).astype(np.int32)
        return replace(self, levels=kept, is_hashed=True), codes

    def _digest(self, level: str) -> str:
        return hashlib.blake2s(f"{self.name}\n{level}".encode(), digest_size=8).hexdigest()


@dataclass(frozen=True)
class Vocabulary:
    name: Hashable
    kind: str
    parts: list[Terms]


@dataclass(frozen=True)
class TableEncoder:
    scales: list[Scale]
    categories: list[Levels]
    vocabularies: list[Vocabulary]

    @classmethod
    def fit(
        cls, columns: Sequence[Typed], most_terms: int, scales_numbers: bool = True
    ) -> tuple["TableEncoder", Features]:
        """Decides which columns are categories or free text, and their levels and terms."""
        encoder, terms = cls([], [], []), []
        columns = sorted(columns, key=lambda column: feature_order(column[:2]))
        texts = [column for column in columns if column.kind == "sparse" or is_free_text(column)]
        for column in columns:
            for aspect, values in _aspects(column) if scales_numbers else ():
                encoder.scales.extend(filter(None, [Scale.of(column.name, aspect, values)]))
            if column.kind == "text":
                encoder.categories.extend(filter(None, [Levels.of(column.name, column.cells)]))
        for column in texts:
            counts = _counts(column)
            most = most_terms // (len(counts) * len(texts))
            parts = [Terms.of(part, most, by_rarity=column.kind == "text") for part in counts]
            encoder.vocabularies.append(Vocabulary(column.name, column.kind, parts))
            terms += [part.weighted(some) for part, some in zip(parts, counts, strict=True)]
        return encoder, encoder._features(columns, len(columns[0].cells), terms)

    @property
    def names(self) -> list[Hashable]:
        """The columns that are used."""
        parts: list[Scale | Levels | Vocabulary] = [
            *self.scales,
            *self.categories,
            *self.vocabularies,
        ]
        return list(dict.fromkeys(part.name for part in parts))

    def anonymised(self, features: Features) -> tuple["TableEncoder", Features, NDArray[np.bool_]]:
        """Without the categories and terms that few rows have, and with no name as it was typed.

        Also gives the `features` as they then are, and which of their terms are left.
        """
        codes, categories = features.codes.copy(), []
        for place, levels in enumerate(self.categories):
            common, codes[:, place] = levels.anonymised(codes[:, place])
            categories.append(common)
        rows = np.bincount(features.terms.indices, minlength=features.terms.shape[1])
        is_kept, start = rows >= FEWEST_ROWS, 0
        vocabularies, terms = [], [features.terms[:, :0]]
        for vocabulary in self.vocabularies:
            vocabularies.append(replace(vocabulary, parts=[]))
            for part in vocabulary.parts:
                kept = np.flatnonzero(is_kept[start : start + len(part.kept)])
                vocabularies[-1].parts.append(Terms(part.kept[kept], part.weights[kept]))
                terms.append(unit_rows(features.terms[:, start + kept]))
                start += len(part.kept)
        left = Features(features.numbers, codes, sparse.hstack(terms, "csr"))
        return TableEncoder(self.scales, categories, vocabularies), left, is_kept

    def features(self, columns: Sequence[Typed], height: int) -> Features:
        """A kind of cell that a column now lacks is missing."""
        named, terms = {column[:2]: column for column in columns}, []
        for vocabulary in self.vocabularies:
            blank = Typed(vocabulary.name, "text", pl.repeat("", height, eager=True))
            counts = _counts(named.get((vocabulary.name, vocabulary.kind), blank))
            terms += [
                part.weighted(some) for part, some in zip(vocabulary.parts, counts, strict=False)
            ]
        return self._features(columns, height, terms)

    def _features(
        self, columns: Sequence[Typed], height: int, terms: list[sparse.csr_array]
    ) -> Features:
        codes = np.full((len(self.categories), height), OTHER, np.int32)
        categories = {levels.name: place for place, levels in enumerate(self.categories)}
        for column in columns:
            if column.kind == "text" and (place := categories.get(column.name)) is not None:
                codes[place] = self.categories[place].codes(column.cells)
        numbers = np.empty((height, len(self.scales)), np.float32)
        named = {(one.name, aspect): cells for one in columns for aspect, cells in _aspects(one)}
        blank, (keys, figures) = np.full(height, np.nan), self._scaling
        for start in range(0, len(keys), step := 1 + _CELLS_AT_ONCE // height):
            part = slice(start, start + step)
            values = np.array([named.get(key, blank) for key in keys[part]], np.float64)
            numbers[:, part] = _scaled(values, figures[part]).T
        joined = sparse.hstack([sparse.csr_array((height, 0), dtype=np.float32), *terms], "csr")
        return Features(numbers, np.ascontiguousarray(codes.T), joined)

    @cached_property
    def _scaling(self) -> tuple[list[Feature], NDArray[np.float64]]:
        figures = [(one.middle, one.spread, one.mean, one.deviation) for one in self.scales]
        return [(one.name, one.aspect) for one in self.scales], np.array(figures)


def is_free_text(column: Typed) -> bool:
    """Many different cells that have several words, or that are nearly all different."""
    if column.kind != "text":
        return False
    distinct = column.cells.drop_nulls().unique(maintain_order=True)
    if len(distinct) <= _FEW_LEVELS:
        return len(distinct) > column.cells.count() / 2
    has_words = distinct.head(1000).str.strip_chars().str.contains(HAS_WORDS.pattern)
    return has_words.sum() > 0.3 * len(has_words) or len(distinct) > column.cells.count() / 2


def _level(text: str) -> str:
    return " ".join(plain_text(text.strip().removesuffix(".")).split())


def _aspects(column: Typed) -> Iterator[tuple[str, NDArray[np.float64]]]:
    if column.kind == "number":
        yield "number", column.cells
    elif column.kind == "date":
        yield from zip(DATE_ASPECTS, date_features(column.cells), strict=True)


def _counts(column: Typed) -> list[sparse.csr_array]:
    if column.kind == "text":
        return term_counts(column.cells)
    rows, indices, values = sparse_entries(column.cells)
    places = (rows.astype(np.int32), (indices % BUCKETS).astype(np.int32))
    return [sparse.csr_array((np.arcsinh(values), places), shape=(len(column.cells), BUCKETS))]
