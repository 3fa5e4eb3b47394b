"""Finds a reviewed row again by its id or its cells, wherever it now stands in the table."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from labelsieve.data import as_text, loose_label, loose_name


class RowKey(NamedTuple):
    id: str | None
    content: str  # a digest of the cells, without the label
    given: str | None
    occurrence: int  # among the rows with this content and label


class RowKeys:
    def __init__(
        self, cells: pl.DataFrame, columns: Sequence[str], ids: pl.Series | None, labels: pl.Series
    ) -> None:
        """Only `columns` make the content, so that one which is added later changes nothing."""
        self._contents = _digests(cells, columns, len(labels))
        self.labels: list[str | None] = labels.cast(pl.String).to_list()
        self._ids = (
            [None] * len(labels)
            if ids is None
            else as_text(ids).str.strip_chars().replace("", None).to_list()
        )
        self._by_content, self._by_id = defaultdict(list), defaultdict(list)
        for row, (content, name) in enumerate(zip(self._contents, self._ids, strict=True)):
            self._by_content[content].append(row)
            if name is not None:
                self._by_id[name].append(row)
        self._claimed: set[int] = set()

    def population(self) -> str:
        """The same for the same rows and labels in any order."""
        pairs = sorted(
            f"{content}{label}" for content, label in zip(self._contents, self.labels, strict=True)
        )
        return _digest("\n".join(pairs))

    def key_of(self, row: int) -> RowKey:
        alike = self._with_label(self._by_content[self._contents[row]], self.labels[row])
        return RowKey(self._ids[row], self._contents[row], self.labels[row], alike.index(row))

    def claim(self, key: RowKey) -> int | None:
        """The row that `key` was made for, if it is still there. Each row is given out once."""
        named = self._by_id.get(key.id or "", [])
        if len(named) == 1:
            choices = named
        elif key.id is not None and self._by_id and not named:
            choices = []
        else:
            equal = self._by_content.get(key.content, [])
            alike = self._with_label(equal, key.given)
            choices = [*alike[key.occurrence : key.occurrence + 1], *alike, *equal]
        row = next((row for row in choices if row not in self._claimed), None)
        self._claimed.update([] if row is None else [row])
        return row

    def has_content(self, row: int, key: RowKey) -> bool:
        return self._contents[row] == key.content

    def _with_label(self, rows: list[int], label: str | None) -> list[int]:
        return [row for row in rows if is_same_label(self.labels[row], label)]


def is_same_label(one: str | None, other: str | None) -> bool:
    return one == other or loose_label(one or "") == loose_label(other or "")


def _digests(cells: pl.DataFrame, columns: Sequence[str], rows: int) -> list[str]:
    """These are stored, so how they are made is part of the format of the answers."""
    wanted, parts = set(map(loose_name, columns)), [pl.repeat("", rows, eager=True)]
    for name in sorted(cells.columns, key=loose_name):
        if loose_name(name) in wanted:
            parts.append(_settled(cells[name]).alias(str(len(parts))))
    joined = pl.DataFrame(parts).select(pl.concat_str(pl.all(), separator="\x1f")).to_series()
    return list(map(_digest, joined))


def _settled(cells: pl.Series) -> pl.Series:
    """A number is its value, so that a spreadsheet may retype 1.50 or 007."""
    text = as_text(cells).str.strip_chars().fill_null("")
    numbers = text.cast(pl.Float64, strict=False)
    bits = pl.Series((numbers.fill_null(0).to_numpy() + 0.0).view(np.int64)).cast(pl.String)
    return bits.zip_with(numbers.is_finite().fill_null(False), text)


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=10).hexdigest()
