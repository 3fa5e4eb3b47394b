"""Which cells a kind of noise changes, and to what."""

import zlib
from collections.abc import Hashable
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import special

from labelsieve.errors import InputError
from labelsieve.features.encoder import is_free_text
from labelsieve.io import CellEdits, Table, Typed, column_named
from labelsieve.noise._reference import Reference, Sampler, Values, ranks_among, tilted
from labelsieve.noise.spec import Spec

_DEVIATIONS_IN_RANGE = 5  # of Gaussian noise, as in Sáez et al. (2013, 2014)


class _Column:
    """A column's values as numbers: a category is its place among the sorted ones."""

    def __init__(self, column: Typed, seed: list[int]) -> None:
        self.kind = column.kind
        self.levels = column.cells.drop_nulls().unique().sort() if self.kind == "text" else None
        self.random = np.random.default_rng([*seed, zlib.crc32(str(column.name).encode())])
        numbers = self.numbers(column.cells)
        self.ordered = np.sort(numbers[np.isfinite(numbers)])
        self.is_whole = bool(np.all(self.ordered % 1 == 0))

    def numbers(self, cells: Any) -> Values:
        if self.levels is None:
            return np.asarray(cells, float)
        places = cells.replace_strict(self.levels, range(len(self.levels)), default=0)
        return np.where(cells.is_null(), np.nan, places.cast(pl.Float64))

    def changed(self, spec: Spec, old: Values, draws: Values) -> Values:
        low, high = self.ordered[[0, -1]]
        if spec.kind == "salt-and-pepper":
            return np.where(draws < 0.5, low, high)
        if spec.kind == "gaussian" and self.levels is None:
            step = special.ndtri(draws.clip(1e-12))
            if spec.sigma is None:
                new = np.clip(old + step * (high - low) / _DEVIATIONS_IN_RANGE, low, high)
            else:
                new = old + step * spec.sigma * self.ordered.std()
            return new.round() if self.is_whole else new
        if not self.is_whole:
            return low + draws * (high - low)
        others = low + np.floor(draws * (high - low))
        return np.minimum(others + (others >= old), high)

    def values(self, numbers: Values) -> list[Any]:
        if self.levels is not None:
            return self.levels.gather(numbers.astype(int)).to_list()
        return list(map(int, numbers)) if self.is_whole else numbers.tolist()


class CellNoise:
    def __init__(self, spec: Spec, reference: Reference, seed: list[int]) -> None:
        self._spec, self._reference = spec, reference
        usable = {
            name: _Column(column, seed)
            for name, column in _chosen(spec, reference.columns).items()
            if column.kind != "sparse"
            and (spec.kind == "missing" or not (column.kind == "date" or is_free_text(column)))
        }
        self._columns = {name: one for name, one in usable.items() if len(one.ordered)}
        self._samplers = {name: Sampler(spec.exact) for name in self._columns}
        if not self._columns:
            raise InputError(f"{spec.kind} noise needs a column of numbers or of categories.")
        if spec.form == "nnar":
            self._direction = np.random.default_rng(seed).normal(size=reference.points().shape[1])
            self._along = np.sort(reference.points() @ self._direction)

    def planted(self, X: Any, rates: Values) -> CellEdits:
        spec, edits = self._spec, CellEdits()
        cells = {column[:2]: column.cells for column in Table(X).typed()}
        if spec.form == "nnar":
            by_row = ranks_among(self._along, self._reference.points(X) @ self._direction)
        for name, column in self._columns.items():
            draws, choices = column.random.random((len(rates), 2)).T
            if (name, column.kind) not in cells:
                continue
            old, chances = column.numbers(cells[name, column.kind]), rates
            if spec.form != "ncar":
                ranks = ranks_among(column.ordered, old)
                chances = tilted(rates, ranks if spec.form == "nar" else (ranks + by_row) / 2)
            rows: NDArray[np.intp] = np.flatnonzero(
                self._samplers[name].picks(chances * np.isfinite(old), draws)
            )
            if spec.kind == "missing":
                edits[name] = rows, [None] * len(rows)
            else:
                new = column.changed(spec, old[rows], choices[rows])
                edits[name] = rows[new != old[rows]], column.values(new[new != old[rows]])
        return {name: edit for name, edit in edits.items() if len(edit[0])}


def _chosen(spec: Spec, columns: dict[Hashable, Typed]) -> dict[Hashable, Typed]:
    by_text = {str(name): name for name in columns}
    chosen = (by_text[column_named(str(name), list(by_text))] for name in spec.columns)
    return {name: columns[name] for name in chosen} or columns
