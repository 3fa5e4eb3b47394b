"""Label cells that are merged over several rows, parted so that one row's label can change."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from pathlib import Path

from python_calamine import CalamineWorkbook

from labelsieve.io._request import Request
from labelsieve.io.rewriting._edits import DROP, Edits
from labelsieve.io.rewriting._package import Package
from labelsieve.io.rewriting._references import Area

_MERGE = re.compile(r'<mergeCell\b[^>]*?\bref="([^"]+)"[^>]*?(?:/>|></mergeCell>)')


def with_labels_parted(
    source: Path, copy: Path, request: Request, lines: Sequence[int], edits: Edits
) -> tuple[Path, Edits]:
    """The workbook to edit, which may be a new `copy`, and edits that fill its parted cells."""
    with CalamineWorkbook.from_path(source) as cells:
        sheet = cells.get_sheet_by_name(request.sheet, load_merged_cells=True)
    column = (sheet.start or (0, 0))[1] + request.anchor_place
    tops, filled, parted = dict[int, int](), dict[int, int](), set[tuple[int, int]]()
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        rows = range(bisect_left(lines, top + 1), bisect_right(lines, bottom + 1))
        if left == column and len(rows) > 1:
            tops |= dict.fromkeys(rows[1:], rows[0])  # only the top cell holds the label
            if rows[0] in edits or any(edits.get(row, DROP) != DROP for row in rows):
                filled |= dict.fromkeys(rows[1:], rows[0])
                parted.add((top + 1, left))
    edits = filled | {row: tops.get(edit, edit) for row, edit in edits.items()}
    if not parted:
        return source, edits

    def unless_parted(merge: re.Match[str]) -> str:
        area = Area.of(merge[1])
        return "" if (area.top, area.left) in parted else merge[0]

    book = Package(source)
    path = book.sheets[request.sheet.lower()]
    xml = re.sub(
        r"<mergeCells\b[^>]*>", "<mergeCells>", _MERGE.sub(unless_parted, book.parts[path])
    )
    book.parts[path] = re.sub(r"<mergeCells>\s*</mergeCells>", "", xml)
    book.save(copy)
    return copy, edits
