"""Remove the stored results that an edit to a workbook outdates, so that nothing reads them.

A spreadsheet program works them out again as it opens the file. All other results stay.
"""

import re
from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator
from html import unescape

from labelsieve.io.rewriting._package import (
    BOOK,
    CELL,
    CELL_TYPE,
    FORMULA,
    Package,
    attribute,
    formulas,
    unshared,
)
from labelsieve.io.rewriting._references import TOKEN, Area, sheet_of

Range = tuple[str, Area]  # with its sheet

_ANYWHERE = ("", Area())
# Functions whose arguments do not show which cells they read.
_OPAQUE = {"indirect", "offset", "getpivotdata"}
_CHART_CACHE = re.compile(
    r"(<(?:\w+:)?f>([^<]*)</(?:\w+:)?f>)\s*<((?:\w+:)?\w+Cache)>.*?</\3>", re.DOTALL
)
# What the schema puts after `calcPr`.
_AFTER_CALCULATION = (
    "oleSize|customWorkbookViews|pivotCaches|smartTagPr|smartTagTypes|webPublishing|"
    "fileRecoveryPr|webPublishObjects|extLst|/workbook"
)


class _Changes:
    """Cells whose values change, as sorted rows for each sheet and span of columns."""

    def __init__(self) -> None:
        self._rows: dict[str, dict[tuple[int, int], list[int]]] = {}

    def add(self, sheet: str, area: Area) -> None:
        rows = self._rows.setdefault(sheet, {}).setdefault((area.left, area.right), [])
        for row in range(area.top, area.bottom + 1):
            insort(rows, row)

    def touch(self, ranges: Iterable[Range]) -> bool:
        return any(not sheet or any(self._overlaps(sheet, area)) for sheet, area in ranges)

    def _overlaps(self, sheet: str, area: Area) -> Iterator[bool]:
        for (left, right), rows in self._rows.get(sheet, {}).items():
            if left <= area.right and area.left <= right:
                yield bisect_left(rows, area.top) < bisect_left(rows, area.bottom + 1)


class _Precedents:
    """The ranges that a formula reads, also through defined names and tables."""

    def __init__(self, book: Package, moving: str | None) -> None:
        self._moving = moving  # the sheet whose rows get new numbers
        self._names: dict[str, list[str]] = {}
        for name in book.tree(BOOK).iterfind(".//{*}definedName"):
            self._names.setdefault(name.attrib["name"].lower(), []).append(name.text or "")
        self._tables: dict[str, tuple[str, Area, list[str]]] = {}
        for sheet, path in book.sheets.items():
            for table in (book.tree(one) for one in book.links(path).values() if "/tables/" in one):
                headers = [one.attrib["name"] for one in table.iterfind(".//{*}tableColumn")]
                area = Area.of(table.attrib["ref"])
                self._tables[table.attrib["displayName"].lower()] = sheet, area, headers

    def of(
        self, formula: str, home: str = "", row: int = 0, within: tuple[str, ...] = ()
    ) -> Iterator[Range]:
        """`within` has the defined names that led here, which may refer to themselves."""
        for token in TOKEN.finditer(formula):
            sheet, name = sheet_of(token, home), (token["name"] or "").lower()
            if ":" in sheet or name in _OPAQUE:
                yield _ANYWHERE
            elif token["range"]:
                # As in A1:INDEX(...), or in a name that is relative to the cell that uses it.
                around = formula[token.start() - 1 : token.start()] + formula[token.end() :][:1]
                is_open = ":" in around or (within and "$" not in token["range"])
                yield sheet, Area() if is_open else Area.of(token["range"])
            elif name in self._tables:
                yield self._in_table(name, token["columns"] or "", row)
            elif name == "row" and home == self._moving:
                yield home, Area(bottom=row)
            elif name not in within:
                for meaning in self._names.get(name, ()):
                    yield from self.of(meaning, home, row, (*within, name))

    def _in_table(self, name: str, columns: str, row: int) -> Range:
        sheet, area, headers = self._tables[name]
        columns = re.sub("'(.)", r"\1", columns).lower()
        if places := [i for i, header in enumerate(headers) if f"[{header.lower()}]" in columns]:
            area = area._replace(left=area.left + places[0], right=area.left + places[-1])
        return sheet, area._replace(top=row, bottom=row) if "#this row" in columns else area


def clear_stale_results(book: Package, sheet: str, changed: list[Area], drops_rows: bool) -> None:
    """Of the formulas, charts and pivot tables that depend on `changed`, however indirectly."""
    changes, precedents = _Changes(), _Precedents(book, sheet if drops_rows else None)
    for area in changed:
        changes.add(sheet, area)
    fresh = [
        (
            name,
            Area.of(attribute(formula[1], "ref") or cell[2]),
            # A what-if table has no text, and may read anything.
            list(precedents.of(unescape(formula[2]), name, Area.of(cell[2]).top))
            if formula[2]
            else [_ANYWHERE],
        )
        for name, path in book.sheets.items()
        for cell, formula in formulas(unshared(book.parts[path]))
    ]
    stale, stale_sheets, count = _Changes(), set(), None
    while count != len(fresh):
        count, pending, fresh = len(fresh), fresh, []
        for name, area, ranges in pending:
            if changes.touch(ranges):
                changes.add(name, area)
                stale.add(name, area)
                stale_sheets.add(name)
            else:
                fresh.append((name, area, ranges))
        fresh.reverse()  # so that a chain up a column ends as quickly as one down it
    for name in stale_sheets:
        book.parts[book.sheets[name]] = _without_results(book.parts[book.sheets[name]], name, stale)
    if stale_sheets:
        book.parts[BOOK] = _calculating_on_load(book.parts[BOOK])

    def uncached(series: re.Match[str]) -> str:
        return series[1] if changes.touch(precedents.of(unescape(series[2]))) else series[0]

    for path, xml in book.parts.items():
        if path.startswith("xl/charts/"):
            book.parts[path] = _CHART_CACHE.sub(uncached, xml)
        elif "pivotCache" in path and (source := re.search(r"<worksheetSource\b[^>]*>", xml)):
            cells = attribute(source[0], "ref") or attribute(source[0], "name")
            if changes.touch(precedents.of(cells, attribute(source[0], "sheet"))):
                book.parts[path] = _switched_on(xml, "pivotCacheDefinition", "refreshOnLoad")


def _without_results(xml: str, sheet: str, stale: _Changes) -> str:
    def cleared(cell: re.Match[str]) -> str:
        if not stale.touch([(sheet, Area.of(cell[2]))]):
            return cell[0]
        formula = FORMULA.search(cell[0])
        return f"<c{CELL_TYPE.sub('', cell[1])}>{formula[0] if formula else ''}</c>"

    return CELL.sub(cleared, xml)


def _calculating_on_load(xml: str) -> str:
    if "<calcPr" not in xml:
        xml = re.sub(rf"(?=<(?:{_AFTER_CALCULATION})\b)", "<calcPr/>", xml, count=1)
    return _switched_on(xml, "calcPr", "fullCalcOnLoad")


def _switched_on(xml: str, tag: str, setting: str) -> str:
    if re.search(rf'\s{setting}="', xml):
        return re.sub(rf'(\s{setting}=")\w+', r"\g<1>1", xml)
    return xml.replace(f"<{tag}", f'<{tag} {setting}="1"', 1)
