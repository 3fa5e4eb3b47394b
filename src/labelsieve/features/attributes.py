"""A table as the classic methods define it: plain numbers, and categories, with missing cells."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from labelsieve.errors import InputError
from labelsieve.features.disclosure import rounded_cells
from labelsieve.features.encoder import NO_FEATURES, Levels, TableEncoder
from labelsieve.features.matching import Inputs, typed_columns
from labelsieve.features.screening import unused
from labelsieve.features.stream_encoder import LARGEST
from labelsieve.io import Targets, Typed

UNKNOWN = 3 * LARGEST  # a missing cell; scikit-learn's ensembles would refuse a NaN

Cells = NDArray[np.float64]

# Each level is a branch of a tree, and a column of the points.
_MOST_LEVELS, _LEVELS_IN_POINTS = 255, 64
# More of each would keep more of the text, and slow the decomposition and every distance.
_TOPICS, _MOST_TERMS, _TOPIC_ROWS = 100, 2**15, 10_000


@dataclass(frozen=True)
class Attributes(Inputs):
    """A view of `TableEncoder`: unscaled numbers and dates, topics of its terms, and its codes."""

    numbers: list[tuple[Hashable, str]]
    text_encoder: TableEncoder | None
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
        if not columns:
            raise InputError(NO_FEATURES)
        encoder, features = TableEncoder.fit(columns, _MOST_TERMS, scales_numbers=False)
        if anonymise:
            encoder, features, _ = encoder.anonymised(features)
        kinds, texts = [one[:2] for one in columns], encoder.vocabularies
        numbers = [key for key in kinds if key[1] in ("number", "date")]
        found = {(one.name, "text"): one for one in encoder.categories}
        categories = [  # in the table's order, by which the classic methods break ties
            replace(found[key], levels=found[key].levels[:_MOST_LEVELS])
            for key in kinds
            if key in found and all(text.name != key[0] for text in texts)
        ]
        topics = _topics(features.terms[:: 1 + len(features) // _TOPIC_ROWS])
        width = len(numbers) + topics.shape[1]
        if not width + len(categories):
            raise InputError(NO_FEATURES)
        text_encoder = replace(encoder, categories=[]) if texts else None
        scales = np.zeros(width), np.ones(width)
        attributes = cls(names, kinds, numbers, text_encoder, topics, categories, *scales)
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
        one_hot = (
            cells[:, column, None] == np.arange(1, min(len(one.levels), _LEVELS_IN_POINTS) + 1)
            for column, one in enumerate(self.categories, width)
        )
        return np.ascontiguousarray(np.hstack([ordered, *one_hot]))

    def _cells(self, columns: Sequence[Typed], height: int) -> Cells:
        named, width = {column[:2]: column.cells for column in columns}, len(self.means)
        cells = np.empty((width + len(self.categories), height))
        cells[width:] = UNKNOWN
        for place, key in enumerate(self.numbers):
            cells[place] = named.get(key, UNKNOWN)
        if self.text_encoder is not None:
            terms = self.text_encoder.features(columns, height).terms
            cells[len(self.numbers) : width] = (terms @ self.topics).T
        for place, levels in enumerate(self.categories, width):
            if (texts := named.get((levels.name, "text"))) is not None:
                is_blank = (texts.fill_null("").str.strip_chars() == "").to_numpy()
                cells[place] = np.where(is_blank, UNKNOWN, levels.codes(texts))
        cells[~(np.abs(cells) < LARGEST)] = UNKNOWN
        return np.ascontiguousarray(cells.T)


def _topics(terms: Any) -> NDArray[np.float32]:
    """By latent semantic analysis."""
    if not terms.shape[1]:
        return np.zeros((0, 0), np.float32)
    from sklearn.utils.extmath import randomized_svd  # slow to import

    count = min(_TOPICS, *terms.shape)
    return np.ascontiguousarray(randomized_svd(terms, count, n_iter=2, random_state=0)[2].T)
