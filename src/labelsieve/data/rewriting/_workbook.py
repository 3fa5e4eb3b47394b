"""Edits to an Excel workbook, made in its sheet's XML.

A library that loads and saves a workbook would lose its charts and its formulas' stored results.
"""

import re
import zipfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from python_calamine import CalamineWorkbook
from xlsxwriter.utility import xl_cell_to_rowcol, xl_col_to_name

from labelsieve.data._request import Request
from labelsieve.data.rewriting._edits import DROP, INSTEAD, Edits
from labelsieve.errors import InputError

_ROW = re.compile(r'<row\b[^>]*?\br="(\d+)"[^>]*?(?:/>|>.*?</row>)', re.DOTALL)
_CELL = re.compile(r'<c\b([^>]*?\br="([A-Z]+\d+)"[^>]*?)(?:/>|>(.*?)</c>)', re.DOTALL)
_TYPE = re.compile(r'\st="\w+"')
_FORMULA = re.compile(r"<f\b[^>]*?(?:/>|>.*?</f>)", re.DOTALL)
_TIED_TO_ROWS = re.compile(r"<(f|mergeCell|hyperlink|tablePart|drawing|legacyDrawing)\b")


def write_edited_workbook(
    source: Path, out: Path, request: Request, lines: Sequence[int], edits: Edits
) -> None:
    with CalamineWorkbook.from_path(source) as book:
        first_column = (
            book.get_sheet_by_name(request.sheet, load_merged_cells=False).start or (0, 0)
        )[1]
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as new:
        sheet = _sheet_file(old, request.sheet)
        for entry in old.infolist():
            content = old.read(entry)
            if entry.filename == sheet:
                column = first_column + request.anchor_place
                content = _edited_sheet(content.decode(), column, lines, edits).encode()
            new.writestr(entry, content)


def _sheet_file(archive: zipfile.ZipFile, name: str) -> str:
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    [sheet] = [sheet for sheet in sheets if sheet.get("name") == name]
    [link] = [value for key, value in sheet.items() if key.endswith("}id")]
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    [target] = [found.attrib["Target"] for found in links if found.get("Id") == link]
    return PurePosixPath("/xl", target).as_posix().lstrip("/")


def _edited_sheet(xml: str, column: int, lines: Sequence[int], edits: Edits) -> str:
    rows = {int(found[1]): found[0] for found in _ROW.finditer(xml)}
    by_line = {lines[row]: edit for row, edit in edits.items()}
    if not by_line.keys() <= rows.keys():
        raise InputError(f"This workbook's rows cannot be changed in place. {INSTEAD}")
    if DROP in edits.values() and _TIED_TO_ROWS.search(xml):
        raise InputError(f"Dropping rows would break the sheet's formulas or layout. {INSTEAD}")
    shift = 0

    def rewritten(found: re.Match[str]) -> str:
        nonlocal shift
        row, line = found[0], int(found[1])
        if (edit := by_line.get(line)) == DROP:
            shift += 1
            return ""
        if edit is not None:
            row = _with_label(row, line, column, None if edit < 0 else rows[lines[edit]])
        return (
            re.sub(rf'(<(?:row|c)\b[^>]*?\br="[A-Z]*){line}"', rf'\g<1>{line - shift}"', row)
            if shift
            else row
        )

    return _ROW.sub(rewritten, xml)


def _from_column(row: str, column: int) -> tuple[re.Match[str] | None, int]:
    """The cell in that column, if there is one, and where it stands or would stand."""
    for cell in _CELL.finditer(row):
        if (place := xl_cell_to_rowcol(cell[2])[1]) >= column:
            return (cell if place == column else None), cell.start()
    return None, row.rindex("</row>")


def _with_label(row: str, line: int, column: int, donor_row: str | None) -> str:
    own, start = _from_column(row, column)
    donor = None if donor_row is None else _from_column(donor_row, column)[0]
    if own and _FORMULA.search(own[0]):
        raise InputError(f"The label in row {line} is a formula. Paste it as a value first.")
    attributes = _TYPE.sub("", own[1]) if own else f' r="{xl_col_to_name(column)}{line}"'
    kind = "".join(_TYPE.findall(donor[1])) if donor else ""
    value = _FORMULA.sub("", donor[3] or "") if donor else ""
    return f"{row[:start]}<c{attributes}{kind}>{value}</c>{row[own.end() if own else start :]}"
