"""What every format's reader is asked for, and what it gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from labelsieve.errors import InputError
from labelsieve.io._live import Live, Reject
from labelsieve.io._names import list_name, loose_name

# The column in which a reader says where each row stands in its file, counting from 1.
LINE = "\0line"

BLOCK_CELLS = 2**19  # larger blocks take more memory, and smaller ones more calls


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file that does not show it by itself.

    Parameters
    ----------
    encoding : str, default="utf-8"
        The encoding of a text file.
    decimal : {"point", "comma"}, optional
        The decimal mark.
    dates : {"day-first", "month-first"}, optional
        How to read a date such as 01/02/2024.
    sheet : str, optional
        The sheet of a workbook, if several have the label column.

    Examples
    --------
    >>> ReadOptions(encoding="cp1252", decimal="comma")
    ReadOptions(encoding='cp1252', decimal='comma', dates=None, sheet=None)
    """

    encoding: str = "utf-8"
    decimal: Literal["point", "comma"] | None = None
    dates: Literal["day-first", "month-first"] | None = None
    sheet: str | None = None


@dataclass
class Request:
    anchor: str  # a column that the table has: it tells the header from a title. May be empty
    options: ReadOptions
    note: Callable[[str], None]
    # Columns that so far held plain numbers only. A reader may parse these itself, which is faster.
    plain_numbers: set[str] = field(default_factory=set)
    wanted: Sequence[str] = ()  # if any, the only features that are used
    live: Live | None = None
    roles: Sequence[str] = ()  # the columns that are no features
    is_typed: bool = False  # the features' text will be read as numbers, and never shown
    unnamed: set[str] = field(default_factory=set)  # columns that only a role can make use of
    is_cut_short: bool = False  # the last line has no end, so its writer may not be done with it
    absent: float | None = None  # the value of a column that a block lacks
    columns_may_appear: bool = False
    share_read: float | None = None
    # Where the anchor's cells were found, for those who would change them.
    format: str = ""
    separator: str = ","
    sheet: str = ""
    anchor_place: int = 0

    def refuse(self, line: int, reason: str, record: str) -> None:
        """Stop at a malformed record, or in a live stream set it aside."""
        if self.live is None:
            raise InputError(reason)
        self.live.rejects.append(Reject(line, reason, record))

    @property
    def fewest_columns(self) -> int:
        is_alone = set(map(list_name, self.wanted)) == {list_name(self.anchor)}
        return 1 if is_alone or not self.anchor else 2

    def has_role(self, column: str) -> bool:
        return loose_name(column) in map(loose_name, self.roles)
