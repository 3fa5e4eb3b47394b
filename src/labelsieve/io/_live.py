"""What reading a stream that has no end, and cannot be read again, needs beyond a file."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from labelsieve.errors import InputError

IDLE_SECONDS = 0.25  # shorter reacts sooner to a stop or an answer, and wakes more often


class Reject(NamedTuple):
    line: int
    reason: str
    record: str


@dataclass
class Dialect:
    """What a table's rows have shown of how it is written."""

    decimal: dict[str, list[str]] = field(default_factory=dict)  # the readings of each column
    dates: dict[str, list[str]] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    mixed: list[str] = field(default_factory=list)
    roles: list[str] = field(default_factory=list)  # those whose columns have turned up
    rows: int = 0


@dataclass
class Live:
    """Malformed records are put in `rejects`, and a block may then have no rows."""

    dialect: Dialect
    on_idle: Callable[[], None]  # called between blocks, while nothing arrives
    rejects: list[Reject] = field(default_factory=list)


class CellError(InputError):
    """A fault in some cells of one column, which the other rows do not share."""

    def __init__(self, message: str, column: str, lines: pl.Series) -> None:
        super().__init__(message)
        self.column, self.lines = column, lines
