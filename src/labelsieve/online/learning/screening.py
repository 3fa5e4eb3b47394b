"""Which columns of a stream to leave out: ids, and those that give the label away."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from labelsieve.features.screening import notes_on_unused, unused
from labelsieve.io import Table, Targets, factorized, find_column, stacked

# The first look waits for this many labels, if more come. A few make many columns look perfect.
_FIRST_LOOK = 50
# Labels that come in runs say as little as their runs do: over a few, any slow column tells them.
_FEWEST_RUNS, _ENOUGH_RUNS = 10, 200
_ENOUGH_ROWS = 2000  # more than `unused` samples
_MOST_ROWS, _MOST_CELLS = 50_000, 2**22  # that are held while runs are awaited
_MOST_PIECES = 64  # before they are joined, since a live stream may come row by row


@dataclass
class Screened:
    """What the last look found."""

    left_out: dict[str, str] = field(default_factory=dict)  # with what each seems to be
    rows: int = 0
    is_final: bool = False


class Screen:
    """Looks at the first rows, and again whenever the labelled rows have doubled, until enough.

    Each look replaces the last, so that a column which a few rows made suspect comes back.
    """

    def __init__(self, screened: Screened, use: Sequence[str], note: Callable[[str], None]) -> None:
        self._screened, self._use, self._note = screened, use, note
        self._features: list[pl.DataFrame] = []
        self._labels = pl.Series(dtype=pl.String)
        self._seen = 0

    def see(
        self, features: pl.DataFrame, labels: pl.Series, absent: float | None, is_last: bool
    ) -> dict[str, str]:
        """Take rows before they are learned, and return the columns that are newly left out."""
        screened = self._screened
        if screened.is_final or not labels.count():
            return {}
        self._hold(features.filter(labels.is_not_null()), labels.drop_nulls(), absent)
        if self._seen < max(2 * screened.rows, 0 if is_last else _FIRST_LOOK):
            return {}
        if (runs := len(self._labels.rle())) < _FEWEST_RUNS:
            return {}
        earlier, screened.left_out = screened.left_out, self._look(stacked(self._features, absent))
        screened.rows = self._seen
        screened.is_final = runs >= _ENOUGH_RUNS and len(self._labels) >= _ENOUGH_ROWS
        if screened.is_final:
            self._features, self._labels = [], self._labels.clear()
        for name in earlier.keys() - screened.left_out.keys():
            self._note(f"Further rows have cleared column {name!r}, so it is used after all.")
        found = {name: what for name, what in screened.left_out.items() if name not in earlier}
        for message in notes_on_unused(dict[Hashable, str](found.items())):
            self._note(message)
        return found

    def kept(self, features: pl.DataFrame) -> pl.DataFrame:
        left_out = self._screened.left_out.keys() - self._used(features.columns)
        if not left_out:
            return features
        kept = features.drop(left_out, strict=False)
        # A frame with no column has no rows either.
        return kept if kept.width else pl.DataFrame({"\0": [None] * len(features)})

    def _used(self, columns: Sequence[str]) -> list[str]:
        return [found for name in self._use if (found := find_column(name, columns))]

    def _hold(self, features: pl.DataFrame, labels: pl.Series, absent: float | None) -> None:
        self._seen += len(labels)
        self._features.append(features)
        self._labels = pl.concat([self._labels, labels], rechunk=True)
        most = max(_ENOUGH_ROWS, min(_MOST_ROWS, _MOST_CELLS // features.width))
        if len(self._features) > _MOST_PIECES or len(self._labels) > most:
            self._features = [stacked(self._features, absent).tail(most).rechunk()]
            self._labels = self._labels.tail(most)

    def _look(self, features: pl.DataFrame) -> dict[str, str]:
        filled = [cells.name for cells in features if cells.count()]
        given, classes = factorized(self._labels)
        targets = Targets(np.array(classes, object), given)
        columns = list(Table(features).typed())
        found = {
            str(name): what
            for name, what in unused(columns, self._used(features.columns), targets).items()
        }
        # With nothing else to go by, the label is simply a function of these columns.
        return {} if found.keys() >= set(filled) else found
