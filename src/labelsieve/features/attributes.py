"""A table as the classic methods define it: plain numbers, and categories, with missing cells."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from labelsieve.errors import InputError
from labelsieve.features.disclosure import rounded_cells
from labelsieve.features.encoder import Levels, TableEncoder, is_free_text
from labelsieve.features.matching import Inputs, typed_columns
from labelsieve.features.screening import unused
from labelsieve.features.stream_encoder import LARGEST
from labelsieve.io import Targets, Typed

UNKNOWN = 3 * LARGEST  # a missing cell; scikit-learn's ensembles would refuse a NaN

Cells = NDArray[np.float64]

_MOST_LEVELS, _LEVELS_IN_POINTS = 255, 64
_TOPICS, _MOST_TERMS, _TOPIC_ROWS = 100, 2**15, 10_000


@dataclass(frozen=True)
class Attributes(Inputs):
    """Numbers and dates, then the topics of free text, then category codes."""

    numbers: list[tuple[Hashable, str]]
    wordy: TableEncoder | None
    topics: NDArray[np.float32]  # term, topic
    categories: list[Levels]
    means: Cells
    deviations: Cells

    @classmethod
    def of(
        cls, X: Any, use: Any = (), anonymise: bool = False, targets: Targets | None = None
    ) -> tuple[Self, Cells]:
        """Ids, paths and any leaks of `targets` are left out, unless in `use`.

        To `anonymise` is to round the rare numbers, and to forget the rare categories and words.
        """
        columns = typed_columns(X)
        left_out = unused(columns, use, targets)
        names = list(dict.fromkeys(column.name for column in columns))
        used = [one for one in columns if one.name not in left_out]
        return cls.of_columns(used, names, anonymise)

    @classmethod
    def of_columns(
        cls, columns: Sequence[Typed], names: list[Hashable], anonymise: bool = False
    ) -> tuple[Self, Cells]:
        numbers = [one[:2] for one in columns if one.kind in ("number", "date")]
        texts = [one for one in columns if one.kind == "sparse" or is_free_text(one)]
        wordy_names = {one.name for one in texts}
        plain = (one for one in columns if one.kind == "text" and one.name not in wordy_names)
        found = filter(None, (Levels.of(one.name, one.cells) for one in plain))
        categories = [replace(one, levels=one.levels[:_MOST_LEVELS]) for one in found]
        if anonymise:
            cells_of = {one.name: one.cells for one in columns if one.kind == "text"}
            categories = [one.anonymised(one.codes(cells_of[one.name]))[0] for one in categories]
        wordy, topics = None, np.zeros((0, 0), np.float32)
        if texts:
            wordy, features = TableEncoder.fit(texts, _MOST_TERMS)
            if anonymise:
                wordy, features, _ = wordy.anonymised(features)
            topics = _topics(features.terms[:: 1 + len(features) // _TOPIC_ROWS])
        width = len(numbers) + topics.shape[1]
        if not width + len(categories):
            raise InputError("No column has values that rows share. The table needs features.")
        kinds, scales = [one[:2] for one in columns], (np.zeros(width), np.ones(width))
        attributes = cls(names, kinds, numbers, wordy, topics, categories, *scales)
        cells = attributes._cells(columns, len(columns[0].cells))
        known, ordered = cells[:, :width] != UNKNOWN, cells[:, :width]
        for column, is_known in zip(ordered.T, known.T, strict=True) if anonymise else ():
            column[is_known] = rounded_cells(column[is_known])
        counts = np.maximum(known.sum(axis=0), 1)
        attributes.means[:] = np.sum(ordered * known, axis=0) / counts
        squares = np.sum(((ordered - attributes.means) * known) ** 2, axis=0) / counts
        if topics.size:  # as one: the later topics are mostly chance, and should stay small
            squares[len(numbers) :] = squares[len(numbers) :].sum() / (10 * len(texts))
        attributes.deviations[:] = (
            np.where(squares > 1e-24 * attributes.means**2, squares, 1) ** 0.5
        )
        return attributes, cells

    @property
    def levels(self) -> NDArray[np.int32]:
        """How many codes each attribute has; 0 for a number."""
        counts = [len(one.levels) + 1 for one in self.categories]
        return np.array([0] * len(self.means) + counts, np.int32)

    @property
    def sources(self) -> list[Hashable | None]:
        """The column of each attribute; None for a topic."""
        topics = [None] * self.topics.shape[1]
        return [*(name for name, _ in self.numbers), *topics, *(c.name for c in self.categories)]

    def cells(self, X: Any, owner: str) -> Cells:
        return self._cells(*self.columns_of(X, owner))

    def points(self, cells: Cells, standardize: bool = True) -> Cells:
        """For distances: z-scores with the mean where missing, and a column for each category."""
        width = len(self.means)
        ordered = np.where(cells[:, :width] == UNKNOWN, self.means, cells[:, :width])
        if standardize:
            ordered = (ordered - self.means) / self.deviations
        spelt_out = (
            cells[:, column, None] == np.arange(1, min(len(one.levels), _LEVELS_IN_POINTS) + 1)
            for column, one in enumerate(self.categories, width)
        )
        return np.ascontiguousarray(np.hstack([ordered, *spelt_out]))

    def _cells(self, columns: Sequence[Typed], height: int) -> Cells:
        named, width = {column[:2]: column.cells for column in columns}, len(self.means)
        cells = np.empty((width + len(self.categories), height))
        cells[width:] = UNKNOWN
        for place, key in enumerate(self.numbers):
            cells[place] = named.get(key, UNKNOWN)
        if self.wordy is not None:
            terms = self.wordy.features(columns, height).terms
            cells[len(self.numbers) : width] = (terms @ self.topics).T
        for place, levels in enumerate(self.categories, width):
            if (texts := named.get((levels.name, "text"))) is not None:
                is_blank = (texts.fill_null("").str.strip_chars() == "").to_numpy()
                cells[place] = np.where(is_blank, UNKNOWN, levels.codes(texts))
        cells[~(np.abs(cells) < LARGEST)] = UNKNOWN
        return np.ascontiguousarray(cells.T)


def _topics(terms: Any) -> NDArray[np.float32]:
    from sklearn.utils.extmath import randomized_svd  # slow to import

    if not terms.shape[1]:
        return np.zeros((0, 0), np.float32)
    count = min(_TOPICS, *terms.shape)
    return np.ascontiguousarray(randomized_svd(terms, count, n_iter=2, random_state=0)[2].T)
