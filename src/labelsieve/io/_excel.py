"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from labelsieve.errors import InputError
from labelsieve.io._grid import HEADER_SEARCH_ROWS, Grid, find_header, no_header
from labelsieve.io._limits import MAX_WORKBOOK_GB, check_bytes
from labelsieve.io._request import BLOCK_CELLS, Request

_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def read_excel(path: Path, request: Request) -> Iterator[pl.DataFrame]:
    """The sheet that has the anchor column."""
    knows_merges = path.suffix.lower() != ".ods"
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as parts:
                size = sum(part.file_size for part in parts.infolist())
            check_bytes("Unpacked, the workbook", size, 1, MAX_WORKBOOK_GB, "Save it as CSV.")
        with CalamineWorkbook.from_path(path) as book:
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=knows_merges)
                for name in _sheet_names(book, request)
            }
    except (CalamineError, zipfile.BadZipFile) as error:
        advice = "Clear any stray cells far from the table, and save it again."
        if "Zip" in str(error):
            advice = "It is empty, cut short or of another format. Save it again."
        raise InputError(f"The workbook cannot be read: {error}. {advice}") from error
    heads = {
        name: [_texts(row) for row in islice(sheet.iter_rows(), HEADER_SEARCH_ROWS)]
        for name, sheet in sheets.items()
        if sheet.height
    }
    headers = {
        name: find_header(head, request.anchor, request.fewest_columns)
        for name, head in heads.items()
    }
    found = {name: header for name, header in headers.items() if header is not None}
    if not found:
        raise no_header([row for head in heads.values() for row in head], request.anchor)
    if len(found) > 1:
        raise InputError(
            f"The sheets {', '.join(map(repr, found))} all have a column {request.anchor!r}. "
            "Choose one with --sheet."
        )
    ((name, header),) = found.items()
    request.sheet = name
    head, line = heads[name], header + 1
    grid = Grid(head[header], request, head[header - 1] if header else ())
    cells: Iterator[list[Any]] = islice(sheets[name].iter_rows(), line, None)
    if knows_merges:
        cells = _unmerged(cells, sheets[name], line)
    is_role = list(map(request.has_role, grid.names))
    rows = (_marked(row, is_role, request.is_typed) for row in cells)
    while block := list(islice(rows, max(1, BLOCK_CELLS // len(grid.names)))):
        request.share_read = min(1.0, (line + len(block)) / sheets[name].height)
        yield grid.frame(block, range(line + 1, line + 1 + len(block)))
        line += len(block)


def _sheet_names(book: CalamineWorkbook, request: Request) -> list[str]:
    chosen = request.options.sheet
    if chosen is not None and chosen not in book.sheet_names:
        names = ", ".join(map(repr, book.sheet_names))
        raise InputError(f"There is no sheet {chosen!r}. The sheets are {names}.")
    return book.sheet_names if chosen is None else [chosen]


def _unmerged(rows: Iterator[list[Any]], sheet: CalamineSheet, first: int) -> Iterator[list[Any]]:
    """A cell that is merged down over several rows holds for each of them."""
    starting, left = defaultdict(list), (sheet.start or (0, 0))[1]
    for (top, column), (bottom, _) in sheet.merged_cell_ranges:
        starting[top].append((column - left, bottom))
    held: dict[int, tuple[Any, int]] = {}
    for number, row in enumerate(rows, first):
        for column, bottom in starting.get(number, ()):
            if 0 <= column < len(row):
                held[column] = row[column], bottom
        for column, (cell, bottom) in held.items():
            if number <= bottom:
                row[column] = cell
        yield row


def _texts(row: Sequence[object]) -> list[str]:
    return [str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell) for cell in row]


def _marked(row: Sequence[object], is_role: Sequence[bool], is_typed: bool) -> list[str]:
    """As text in which a number cell has one reading, whatever decimal mark the text cells use."""
    texts = _texts(row)
    for place, (cell, text) in enumerate(zip(row, texts, strict=True)):
        if isinstance(cell, float) and "." in text and "e" not in text and not is_role[place]:
            if is_typed:  # nor is it evidence of that mark
                texts[place] += "e0"
            elif _LIKE_THOUSANDS.fullmatch(text):
                texts[place] += "0"
    return texts
