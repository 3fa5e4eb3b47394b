"""Predictions as users have them, checked and matched to a test set's rows and classes."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from labelsieve.detect.answers import class_finder
from labelsieve.detect.own_proba import checked_proba
from labelsieve.errors import InputError
from labelsieve.evaluation.evidence import Classes, Model
from labelsieve.io import (
    NO_LABEL,
    ReadOptions,
    Targets,
    as_text,
    column_named,
    factorized,
    find_column,
    label_codes,
    loose_label,
    loose_name,
)
from labelsieve.io.rewriting import LabelledFile

_ROUNDING = 5e-3  # probabilities that were saved with two decimals still pass
_PREDICTED = ("predicted", "prediction", "pred", "y_pred", "predicted_label")
_TRUTH_VALUES = {"true": "1", "false": "0", "1": "true", "0": "false"}
_UNKNOWN = -2


def as_frame(frame: Any) -> pl.DataFrame:
    """From pandas too, which Polars converts only with PyArrow."""
    if not hasattr(frame, "iloc"):
        return pl.DataFrame(frame)
    return pl.DataFrame([as_series(cells).alias(str(name)) for name, cells in frame.items()])


def as_series(cells: Any) -> pl.Series:
    """Numbers as they are, and anything else as text."""
    if isinstance(cells, pl.Series):
        return cells
    if isinstance(dtype := getattr(cells, "dtype", None), np.dtype) and dtype.kind in "biuf":
        return pl.Series(np.asarray(cells), nan_to_null=True)
    which, distinct = label_codes(cells, None)
    return pl.Series([None if one is None else str(one) for one in distinct], dtype=pl.String)[
        which
    ]


@dataclass(frozen=True)
class PredictionReader:
    targets: Targets
    ids: pl.Series | None
    options: ReadOptions
    note: Callable[[str], None]

    @property
    def _names(self) -> list[str]:
        return list(map(str, self.targets.classes.tolist()))

    def model(self, name: str, values: Any) -> Model:
        """From a file, a frame, a matrix of probabilities, or one value for each row."""
        try:
            if isinstance(values, str | Path):
                values = self._file(Path(values))
            if hasattr(values, "columns"):
                return self._of_frame(name, as_frame(values))
            if not isinstance(values, Iterable):
                raise InputError(f"They are {values!r}. Give one for each row.")
            if hasattr(values, "detach"):  # a tensor may carry gradients
                values = values.detach().cpu().numpy()
            if not isinstance(values, pl.Series) and _is_matrix(values):
                return self._of_proba(name, values)
            return self._of_column(name, as_series(values))
        except InputError as error:
            raise InputError(f"Predictions {name!r}: {error}") from error

    def columns_for(self, wanted: str, columns: Sequence[str]) -> list[str]:
        """Those of the test table that `wanted` names: itself, or the prefix of probabilities."""
        if found := find_column(wanted, columns):
            return [found]
        starts = [loose_name(wanted + more) for more in ("", "p", "prob", "proba")]
        named = [own for start, own in self._by_prefix(columns).items() if start in starts]
        if not (fullest := max(named, key=len, default={})):
            return [column_named(wanted, columns)]
        if lacking := [name for k, name in enumerate(self._names) if k not in fullest]:
            raise InputError(
                f"{wanted!r} has probabilities in {_listed(list(fullest.values()))}, but none for "
                f"{_listed(lacking)}. It needs a column for each class."
            )
        return [fullest[k] for k in range(len(self._names))]

    def of_columns(self, name: str, cells: pl.DataFrame) -> Model:
        """From those of `columns_for`."""
        if cells.width == 1:
            return self.model(name, cells.to_series())
        return self.model(name, cells.select(map(_numbers, cells)).to_numpy())

    def _file(self, path: Path) -> pl.DataFrame:
        options = replace(self.options, sheet=None)
        anchors = [] if self.ids is None else [self.ids.name]
        for anchor in (*anchors, self._names[0], f"p_{self._names[0]}", *_PREDICTED[:2]):
            with suppress(InputError):
                return LabelledFile.read(path, None, anchor, options).cells
        return LabelledFile.read(path, None, "", options).cells

    def _of_frame(self, name: str, cells: pl.DataFrame) -> Model:
        cells = self._in_order(name, cells)
        named = next(filter(None, (find_column(one, cells.columns) for one in _PREDICTED)), None)
        if columns := self._class_columns(cells.columns):
            model = self._of_proba(name, cells.select(map(_numbers, cells[columns])).to_numpy())
            return replace(model, predicted=self._classes(cells[named])) if named else model
        if named or cells.width == 1:
            return self._of_column(name, cells[named or cells.columns[0]])
        raise InputError(
            "They need a column named 'predicted', or a column of probabilities for each of the "
            f"classes {_listed(self._names)}. Their columns are {_listed(cells.columns)}. If one "
            "of those names the rows, pass it as --id."
        )

    def _in_order(self, name: str, cells: pl.DataFrame) -> pl.DataFrame:
        """By their ids or else their column `row`, which is then left out."""
        own, count = self.ids, len(self.targets.given)
        key = None if own is None else find_column(own.name, cells.columns)
        if own is None or key is None:
            if not (key := find_column("row", cells.columns)) or key in self._names:
                if own is not None:
                    self.note(f"{name!r} has no column {own.name!r}, so it goes by its order.")
                return cells
            own = pl.int_range(count, eager=True)
        ours, theirs = _keys(own), _keys(cells[key])
        if (row := _first(ours.is_null() | ~ours.is_first_distinct())) is not None:
            raise InputError(f"{self._row(row)} of the test set has a blank or a repeated id.")
        if (row := _first(~theirs.is_first_distinct() & theirs.is_not_null())) is not None:
            raise InputError(
                f"Their row {row} repeats the {key} {theirs[row]!r}. Keep one prediction for each."
            )
        numbered = theirs.to_frame("key").with_row_index("place")
        places = ours.to_frame("key").join(numbered, "key", "left", maintain_order="left")["place"]
        if (row := _first(places.is_null())) is not None:
            raise InputError(
                f"{self._row(row)} has none, by their column {key!r}. Rows without one: "
                f"{places.null_count():,}. Predict every row of the test set."
            )
        if len(cells) > count:
            self.note(f"{name!r} has {len(cells) - count:,} rows that the test set has not.")
        return cells.drop(key)[places]

    def _class_columns(self, columns: Sequence[str]) -> list[str]:
        """One for each class, if just one prefix has them all. Else none."""
        whole = [own for own in self._by_prefix(columns).values() if len(own) == len(self._names)]
        return [whole[0][k] for k in range(len(self._names))] if len(whole) == 1 else []

    def _by_prefix(self, columns: Sequence[str]) -> dict[str, dict[int, str]]:
        """The columns whose names end in a class, by what comes before that and by the class."""
        find, found = class_finder(self._names), dict[str, dict[int, str]]()
        spelt = {loose_name(name): k for k, name in enumerate(self._names)}
        for column in columns:
            for cut in (0, *(mark.end() for mark in re.finditer(r"[_.:\s]|(?<=[^\W_])-", column))):
                start, end = loose_name(column[:cut].rstrip(".:")), column[cut:]
                if (k := find(end, spelt.get(loose_name(end), _UNKNOWN))) != _UNKNOWN:
                    found.setdefault(start, {}).setdefault(k, column)
        return found

    def _of_column(self, name: str, cells: pl.Series) -> Model:
        self._check_length(len(cells))
        if cells.dtype in (pl.List, pl.Array):
            return self._of_proba(name, cells.to_list())
        if len(self._names) == 2 and (self._codes(cells) == _UNKNOWN).any():
            chances = _numbers(cells)
            if chances.count() > len(cells) / 2 and ((chances > 0) & (chances < 1)).any():
                return self._of_one_chance(name, cells.name, chances.to_numpy())
        return Model(name, self._classes(cells))

    def _of_one_chance(self, name: str, column: str, chances: NDArray[np.float64]) -> Model:
        """Of the class that the column's name ends in, or else of the second in sorted order."""
        ending = re.split(r"[_.:\s]", column)[-1]
        k = 1 if ending.isdecimal() else class_finder(self._names)(ending, 1)  # as in model_0
        self.note(f"{name!r} is read as the probability of the class {self._names[k]!r}.")
        return self._of_proba(name, np.c_[1 - chances, chances][:, [1 - k, k]])

    def _codes(self, cells: pl.Series) -> Classes:
        find = class_finder(self._names)
        which, texts = factorized(_texts(cells).fill_null(""))
        codes = [
            find(text, find(_TRUTH_VALUES.get(loose_label(text), text), _UNKNOWN)) for text in texts
        ]
        return np.array(codes, np.int32)[which]

    def _classes(self, cells: pl.Series) -> Classes:
        codes = self._codes(cells)
        for row in np.flatnonzero(codes == _UNKNOWN)[:1].tolist():
            if not (text := _texts(cells)[row]):
                raise InputError(f"{self._row(row)} has none. Predict every row of the test set.")
            raise InputError(
                f"{self._row(row)} has {text[:60]!r}, which is none of the classes "
                f"{_listed(self._names)}. If it is a class that no row is labelled with, pass it "
                "as --class (in Python, classes=[...])."
            )
        return codes

    def _of_proba(self, name: str, values: Any) -> Model:
        try:
            proba = np.array(values, float)
        except (TypeError, ValueError) as error:
            raise InputError(f"Each row needs a number for each class: {error}") from error
        self._check_length(len(proba))
        if proba.shape[1:] != (len(self._names),):
            raise InputError(
                f"The probabilities have shape {proba.shape}. They need a column for each class, "
                f"in the order {_listed(self._names)}. Name any class that no row is labelled "
                "with by --class (in Python, classes=[...])."
            )
        sums, slack = proba.sum(axis=1), min(_ROUNDING * len(self._names), 0.1) + 1e-9
        is_fine = (np.abs(sums - 1) <= slack) & (proba.min(axis=1) >= -1e-9)
        for row in np.flatnonzero(~is_fine)[:1].tolist():
            shown = ", ".join(f"{chance:.4g}" for chance in proba[row, :12])
            raise InputError(
                f"{self._row(row)} has the probabilities {shown}. Each must be from 0 to 1, and "
                "they must sum to 1 over the test set's classes."
            )
        proba = np.maximum(proba, 0)
        self._note_doubts(name, proba / sums[:, None])
        return Model(name, proba.argmax(axis=1).astype(np.int32), proba)

    def _note_doubts(self, name: str, proba: NDArray[np.float64]) -> None:
        """An audit refuses probabilities that misfit the labels, but a bad model gets a score."""
        given = self.targets.given
        if len(np.unique(given[given != NO_LABEL])) == len(self._names):
            try:
                checked_proba(proba, self.targets)
            except InputError as doubt:
                self.note(f"Predictions {name!r}: {doubt}")

    def _check_length(self, rows: int) -> None:
        if rows != (count := len(self.targets.given)):
            fault = f"{self._row(rows)} is the first with none. " if rows < count else ""
            raise InputError(
                f"There are {rows:,} for {count:,} rows. {fault}Give one for each row, in the "
                "test set's order, or match them by --id."
            )

    def _row(self, row: int) -> str:
        if self.ids is None or self.ids[row] is None:
            return f"Row {row}"
        return f"Row {row} ({self.ids.name} {self.ids[row]!r})"


def _is_matrix(values: Any) -> bool:
    if shape := getattr(values, "shape", None):
        return len(shape) > 1 and shape[1] > 1
    return isinstance(values, list | tuple) and bool(values) and np.ndim(values[0]) > 0


def _texts(cells: pl.Series) -> pl.Series:
    return as_text(cells).str.strip_chars()


def _keys(cells: pl.Series) -> pl.Series:
    """A frame with a blank among its ids has made floats of the others."""
    return _texts(cells).str.replace(r"^(\d+)\.0$", "$1").replace("", None)


def _numbers(cells: pl.Series) -> pl.Series:
    """A probability has no thousands, so a comma is its decimal mark."""
    if cells.dtype.is_numeric():
        return cells.cast(pl.Float64)
    return _texts(cells).str.replace(",", ".").cast(pl.Float64, strict=False)


def _first(is_faulty: pl.Series) -> int | None:
    return int(is_faulty.arg_true()[0]) if is_faulty.any() else None


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:12])) + ", ..." * (len(names) > 12)
