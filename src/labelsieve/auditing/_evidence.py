"""What speaks against a label: the rows that are most like its own, and the cells that matter."""

import datetime
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsieve.compiled import Floats, Integers, stretches
from labelsieve.data import Typed
from labelsieve.data.tabular import Prepared
from labelsieve.models import Judgement

NEAREST = 5

_CELLS_SHOWN = 6
_LONGEST_TEXT = 400
_ROWS_AT_ONCE = 500


@dataclass(frozen=True)
class Evidence:
    prepared: Prepared
    points: Floats
    candidates: Integers  # row, rank; -1 for none
    telling: list[Hashable]  # the columns worth showing, the best first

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
        points = judgement.fit.points[judgement.places]
        return cls(prepared, points, judgement.nearest(), telling[:_CELLS_SHOWN])

    def nearest(self, rows: NDArray[np.integer]) -> Integers:
        """Row, rank; -1 for none. Texts that share words are put first."""
        found, terms = self.candidates[rows], self.prepared.features.terms
        for part in stretches(len(rows), _ROWS_AT_ONCE) if terms.shape[1] else ():
            some = found[part]
            shared = terms[np.repeat(rows[part], some.shape[1])].multiply(terms[some.ravel()])
            likeness = np.where(some < 0, -np.inf, shared.sum(axis=1).reshape(some.shape))
            found[part] = np.take_along_axis(some, np.argsort(-likeness, kind="stable"), axis=1)
        return found[:, :NEAREST]

    def cells(self, row: int) -> list[tuple[str, str]]:
        """Names and contents, for people to read."""
        shown = {
            column.name: text
            for column in self.prepared.columns
            if column.name in self.telling and (text := _as_text(column, row))
        }
        return [(str(name), shown[name]) for name in self.telling if name in shown]


def _as_text(column: Typed, row: int) -> str:
    cell = column.cells[row]
    if column.kind == "text":
        return cell if cell is None or len(cell) <= _LONGEST_TEXT else cell[:_LONGEST_TEXT] + "…"
    if not np.isfinite(cell):
        return ""
    if column.kind == "date":
        moment = datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=round(cell))
        return str(moment).removesuffix(" 00:00:00")
    return f"{cell:.0f}" if 1e6 <= abs(cell) < 1e15 else f"{cell:.6g}"
