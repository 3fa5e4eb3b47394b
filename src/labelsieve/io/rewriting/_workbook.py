"""Edits to an Excel workbook, made in its XML.

A library that loads and saves a workbook would lose its charts and its formulas' stored results.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from python_calamine import CalamineWorkbook
from xlsxwriter.utility import xl_cell_to_rowcol, xl_col_to_name

from labelsieve.errors import InputError
from labelsieve.io._request import Request
from labelsieve.io.rewriting._edits import DROP, INSTEAD, Edits
from labelsieve.io.rewriting._package import (
    CELL,
    CELL_TYPE,
    FORMULA,
    MERGED,
    ROW,
    Package,
    attribute,
    formulas,
)
from labelsieve.io.rewriting._references import Area
from labelsieve.io.rewriting._row_deletion import RowDeletion, refusal
from labelsieve.io.rewriting._stale_results import clear_stale_results


def write_edited_workbook(
    source: Path, out: Path, request: Request, lines: Sequence[int], edits: Edits
) -> None:
    with CalamineWorkbook.from_path(source) as cells:
        corner = cells.get_sheet_by_name(request.sheet, load_merged_cells=False).start or (0, 0)
    book, sheet, column = Package(source), request.sheet.lower(), corner[1] + request.anchor_place
    path = book.sheets[sheet]
    rows = {int(found[1]): found[0] for found in ROW.finditer(book.parts[path])}
    if not all(lines[row] in rows for row in edits):
        raise InputError(f"This workbook's rows cannot be changed in place. {INSTEAD}")
    dropped = sorted(lines[row] for row, edit in edits.items() if edit == DROP)
    donors = {
        lines[row]: None if edit < 0 else rows[lines[edit]]
        for row, edit in sorted(edits.items())
        if edit != DROP
    }
    _refuse_computed_labels(book.parts[path], column, donors)
    _refuse_merged_labels(book.parts[path], column, donors)
    if dropped:
        _refuse_losing_side_cells({line: rows.get(line, "") for line in lines}, column, dropped)

    def relabelled(row: re.Match[str]) -> str:
        line = int(row[1])
        return _with_label(row[0], line, column, donors[line]) if line in donors else row[0]

    book.parts[path] = ROW.sub(relabelled, book.parts[path])
    changed = [Area(line, line, column, column) for line in donors]
    if changed := changed + [Area(line, line) for line in dropped]:
        clear_stale_results(book, sheet, changed, bool(dropped))
    if dropped:
        RowDeletion(book, sheet, dropped).apply()
    book.save(out)


def _refuse_computed_labels(xml: str, column: int, lines: Mapping[int, object]) -> None:
    for cell, formula in formulas(xml):
        is_array = attribute(formula[1], "t") == "array"
        area = Area.of((is_array and attribute(formula[1], "ref")) or cell[2])
        for line in area.rows_in(column):
            if line in lines:
                raise InputError(
                    f"The label in row {line} is a formula, which a new label would erase. Paste "
                    f"the column as values first, or convert the table. {INSTEAD}"
                )


def _refuse_merged_labels(xml: str, column: int, lines: Mapping[int, object]) -> None:
    for cells in MERGED.findall(xml):
        rows = Area.of(cells).rows_in(column)
        if len(rows) > 1 and any(line in lines for line in rows):
            raise InputError(
                f"A label must change in the merged cells {cells}, which several rows share. "
                f"Unmerge and fill them first, or convert the table. {INSTEAD}"
            )


def _refuse_losing_side_cells(rows: Mapping[int, str], column: int, dropped: list[int]) -> None:
    """A summary or a list may stand beside the table, past an empty column, and share its rows."""

    def filled(row: str) -> list[str]:
        return [cell[2].rstrip("0123456789") for cell in CELL.finditer(row) if cell[3]]

    counts = Counter(name for row in rows.values() for name in filled(row))
    used = {Area.of(name).left for name in counts}
    for line in dropped:
        for name in filled(rows[line]):
            if 2 * counts[name] < len(rows) and not used.issuperset(
                range(*sorted((column, Area.of(name).left)))
            ):
                raise refusal(f"what stands beside the table, in {name}{line}")


def _from_column(row: str, column: int) -> tuple[re.Match[str] | None, int]:
    """The cell in that column, if there is one, and where it stands or would stand."""
    for cell in CELL.finditer(row):
        if (place := xl_cell_to_rowcol(cell[2])[1]) >= column:
            return (cell if place == column else None), cell.start()
    return None, row.rindex("</row>")


def _with_label(row: str, line: int, column: int, donor_row: str | None) -> str:
    own, start = _from_column(row, column)
    donor = None if donor_row is None else _from_column(donor_row, column)[0]
    attributes = CELL_TYPE.sub("", own[1]) if own else f' r="{xl_col_to_name(column)}{line}"'
    kind = "".join(CELL_TYPE.findall(donor[1])) if donor else ""
    value = FORMULA.sub("", donor[3] or "") if donor else ""
    return f"{row[:start]}<c{attributes}{kind}>{value}</c>{row[own.end() if own else start :]}"
