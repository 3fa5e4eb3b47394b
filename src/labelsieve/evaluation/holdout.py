"""A test set with its predictions and its sampling design: all of an evaluation but the answers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from labelsieve.evaluation.design import Design
from labelsieve.evaluation.evidence import Evidence
from labelsieve.features.labelled import are_image_paths
from labelsieve.io import Typed
from labelsieve.review.row_keys import RowKeys


class Goal(NamedTuple):
    """What a threshold is wanted for."""

    positive: int  # the class
    measure: str  # precision or recall
    wanted: float


@dataclass(frozen=True)
class Holdout:
    name: str
    classes: NDArray[Any]
    evidence: Evidence
    design: Design
    names: pl.DataFrame  # a column of ids, or none
    cells: pl.DataFrame  # what reviewers see
    headers: list[tuple[str, str]]  # the name and the kind of each column of those
    leaks: pl.DataFrame | None  # row, train_row, exact
    goals: list[Goal]
    images: str | None  # where the paths of images start from
    files: list[str]  # the inputs
    notes: list[str]

    @property
    def class_names(self) -> list[str]:
        return list(map(str, self.classes.tolist()))

    @property
    def ids(self) -> pl.Series | None:
        return self.names.to_series() if self.names.width else None

    @property
    def columns(self) -> list[Typed]:
        return [
            Typed(name, kind, cells if kind == "text" else cells.to_numpy())
            for (name, kind), cells in zip(self.headers, self.cells, strict=True)
        ]

    @property
    def image_paths(self) -> pl.Series | None:
        return next(filter(are_image_paths, [*self.cells, *self.names]), None)

    @cached_property
    def keys(self) -> RowKeys:
        """By place, label and id, so that columns may come and go."""
        labels = pl.Series([*self.class_names, None])[self.evidence.given % (len(self.classes) + 1)]
        return RowKeys.of([], labels, self.ids)

    def has_rows_of(self, other: "Holdout") -> bool:
        theirs = dict(zip(other.headers, other.cells, strict=True))
        return self.keys.table_digest() == other.keys.table_digest() and all(
            cells.equals(theirs[header])
            for header, cells in zip(self.headers, self.cells, strict=True)
            if header in theirs
        )

    def unleaked_rows(self) -> NDArray[np.intp]:
        rows = np.arange(len(self.evidence))
        return rows if self.leaks is None else np.delete(rows, self.leaks["row"].to_numpy())

    def check(self) -> None:
        """For one that was read from a file."""
        self.evidence.check()
        self.design.check(rows := len(self.evidence))
        heights = {frame.height for frame in (self.names, self.cells) if frame.width}
        if heights - {rows} or len(self.classes) != self.evidence.class_count:
            raise ValueError("its parts are of different sizes")
