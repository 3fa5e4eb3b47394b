"""The cells that a spreadsheet formula refers to, in A1 notation."""

import re
from collections.abc import Callable
from typing import NamedTuple

from xlsxwriter.utility import xl_cell_to_rowcol, xl_col_to_name

LAST_ROW, LAST_COLUMN = 2**20, 2**14 - 1  # of any sheet; rows count from 1 and columns from 0

_COLUMN, _ROW = r"\$?[A-Z]{1,3}", r"\$?\d+"
# A string, or a range, or a name: of a function, of a range, or of a table with its columns.
TOKEN = re.compile(
    rf"""
    "(?:[^"]|"")*"
    | (?<![\w.$]) (?: (?P<sheet> '(?:[^']|'')+' | (?:\[\d+\])?[\w.]+(?::[\w.]+)? ) ! )?
      (?: (?P<range> {_COLUMN}{_ROW}(?::{_COLUMN}{_ROW})? | {_COLUMN}:{_COLUMN} | {_ROW}:{_ROW} )
          (?![\w.(\[])
        | (?P<name> [^\W\d][\w.]* )
          (?P<columns> \[ (?: '. | [^'\[\]] | \[ (?:'.|[^'\[\]])* \] )* \] )?
      )
    """,
    re.VERBOSE,
)
_RELATIVE_COLUMN, _RELATIVE_ROW = re.compile(r"(?<![$A-Z])[A-Z]+"), re.compile(r"(?<![$\d])\d+")


class Area(NamedTuple):
    """A rectangle of cells, with its edges."""

    top: int = 1
    bottom: int = LAST_ROW
    left: int = 0
    right: int = LAST_COLUMN

    @classmethod
    def of(cls, text: str) -> "Area":
        rows = [int(row) for row in re.findall(r"\d+", text)] or [1, LAST_ROW]
        columns = [xl_cell_to_rowcol(f"{name}1")[1] for name in re.findall("[A-Z]+", text)]
        return cls(min(rows), max(rows), min(columns, default=0), max(columns, default=LAST_COLUMN))

    def rows_in(self, column: int) -> range:
        return range(self.top, self.bottom + 1) if self.left <= column <= self.right else range(0)


def sheet_of(token: re.Match[str], home: str) -> str:
    """In lower case. `home` is the sheet of the formula itself."""
    return (token["sheet"] or home).strip("'").replace("''", "'").lower()


def with_ranges(formula: str, change: Callable[[re.Match[str]], str]) -> str:
    """`change` gives the new range for each token that has one."""

    def changed(token: re.Match[str]) -> str:
        return token[0].removesuffix(token["range"]) + change(token) if token["range"] else token[0]

    return TOKEN.sub(changed, formula)


def moved(cells: str, down: int, right: int) -> str:
    """A range as it becomes when its formula is copied: the parts with no `$` follow."""
    cells = _RELATIVE_ROW.sub(lambda row: str((int(row[0]) + down - 1) % LAST_ROW + 1), cells)
    return _RELATIVE_COLUMN.sub(
        lambda name: xl_col_to_name((Area.of(name[0]).left + right) % (LAST_COLUMN + 1)), cells
    )
