"""What speaks against a label: the rows that are most like its own, and the cells that matter."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from labelsieve.compiled import Floats, Integers, stretches
from labelsieve.data.tabular import Prepared
from labelsieve.models import Bins, Judgement

NEAREST = 5

_ROWS_AT_ONCE = 500


@dataclass(frozen=True)
class Evidence:
    prepared: Prepared
    points: Floats
    candidates: Integers  # row, rank; -1 for none
    telling: list[Hashable]  # the columns worth showing, the best first
    scores: NDArray[np.float16]  # member, class, row
    bins: Bins
    evening: Floats

    @classmethod
    def of(cls, prepared: Prepared, judgement: Judgement) -> "Evidence":
        encoder, gains = prepared.preparer.encoder, judgement.fit.gains
        # The forest's columns are the numbers, then the topics, then the categories.
        parts: list[tuple[Any, float]] = [
            *zip(encoder.scales, gains, strict=False),
            *zip(encoder.categories[::-1], gains[::-1], strict=False),
        ]
        ranked = [part.name for part, _ in sorted(parts, key=lambda pair: -pair[1])]
        texts = [
            vocabulary.name for vocabulary in encoder.vocabularies if vocabulary.kind == "text"
        ]
        inputs = set(prepared.preparer.inputs)
        telling = [name for name in dict.fromkeys([*texts, *ranked]) if name in inputs]
        fit, places = judgement.fit, judgement.places
        scores, points = fit.scores.take(places, axis=2), fit.points[places]
        return cls(
            prepared, points, judgement.nearest(), telling, scores, fit.bins, fit.space.evening
        )

    def sparse_rows(self, rows: NDArray[np.intp]) -> sparse.csr_array:
        """The features as a linear model takes them."""
        return self.bins.rows(self.prepared.features[rows], self.points[rows] * self.evening)[1]

    def nearest(self, rows: NDArray[np.integer]) -> Integers:
        """Row, rank; -1 for none. Texts that share words are put first."""
        found, terms = self.candidates[rows], self.prepared.features.terms
        for part in stretches(len(rows), _ROWS_AT_ONCE) if terms.shape[1] else ():
            some = found[part]
            shared = terms[np.repeat(rows[part], some.shape[1])].multiply(terms[some.ravel()])
            likeness = np.where(some < 0, -np.inf, shared.sum(axis=1).reshape(some.shape))
            found[part] = np.take_along_axis(some, np.argsort(-likeness, kind="stable"), axis=1)
        return found[:, :NEAREST]
