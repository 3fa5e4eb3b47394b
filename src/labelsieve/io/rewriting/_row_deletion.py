"""Delete rows from a workbook's sheet as a spreadsheet program does: all that points at them moves.

Where that program would leave #REF!, or lose something that is no part of the row, this refuses.
"""

import re
from bisect import bisect_left
from html import escape, unescape

from labelsieve.errors import InputError
from labelsieve.io.rewriting._edits import INSTEAD
from labelsieve.io.rewriting._package import MERGED, ROW, Package, attribute, formulas, unshared
from labelsieve.io.rewriting._references import LAST_ROW, TOKEN, Area, moved, sheet_of, with_ranges


def _element(names: str) -> re.Pattern[str]:
    return re.compile(rf"<((?:\w+:)?(?:{names}))(?=[\s/>])[^>]*?(?:/>|>.*?</\1>)", re.DOTALL)


# The text of a formula: in a cell, rule, table, chart, name, control or link. In both patterns an
# attribute must lie inside a tag, since a cell's text may look like one.
_FORMULA_TEXT = re.compile(
    r"(<(?:\w+:)?(?:f|formula\d?|\w+Formula|Fmla\w+|definedName)(?:\s[^>]*)?(?<!/)>)([^<]+)"
    r'|(\s(?:location|fmla\w+|textlink)=")([^"<]+)(?="[^<>]*>)'
)
_RANGES = re.compile(r'(\s(?:sq)?ref="|<xm:sqref>)([$A-Z\d: ]+)(?="[^<>]*>|</xm:)')
# What is attached to some cells, and goes with the last of them.
_ATTACHED = _element(
    "conditionalFormatting|dataValidation|hyperlink|mergeCell|comment|threadedComment|"
    "sparkline|ignoredError|protectedRange"
)
_LISTS = (
    "hyperlinks|mergeCells|dataValidations|conditionalFormattings|ignoredErrors|protectedRanges"
)
_ANCHORED, _SHAPE = _element("oneCellAnchor|twoCellAnchor"), _element("shape")
_ANCHOR_ROW = re.compile(r"(<(?:xdr:row|row|\w+:Row)>)(\d+)")
_BREAK = re.compile(r'(\sid=")(\d+)')
_CALCULATION_ORDER = re.compile(r"<(?:Override|Relationship)\b[^>]*calcChain\.xml[^>]*>")


def refusal(cause: str) -> InputError:
    return InputError(f"Dropping rows would break {cause}. {INSTEAD}")


class RowDeletion:
    def __init__(self, book: Package, sheet: str, rows: list[int]) -> None:
        self._book, self._sheet, self._rows, self._is_gone = book, sheet, sorted(rows), set(rows)

    def apply(self) -> None:
        parts, own = self._book.parts, self._book.sheets[self._sheet]
        self._refuse_split_cells(parts[own])
        attached = {own, *self._book.links(own).values()}
        for path, xml in parts.items():
            if path in attached:
                parts[path] = self._own_part(unshared(xml) if path == own else xml)
            elif path.startswith("xl/") and "sharedStrings" not in path:
                plain = unshared(xml) if path in self._book.sheets.values() else xml
                edited = self._pivot_source(self._with_formulas(plain, ""))
                parts[path] = xml if edited == plain else edited
        # It lists formulas by their old places, and is made again when it is missing.
        if parts.pop("xl/calcChain.xml", None):
            for path in ("[Content_Types].xml", "xl/_rels/workbook.xml.rels"):
                parts[path] = _CALCULATION_ORDER.sub("", parts[path])

    def _place(self, row: int) -> int:
        """The new number of a row; for a deleted one, that of the next."""
        return row - bisect_left(self._rows, row)

    def _range(self, cells: str) -> str:
        """Empty if none of its rows is left."""
        area = Area.of(cells)
        top = self._place(area.top)
        bottom = LAST_ROW if area.bottom == LAST_ROW else self._place(area.bottom + 1) - 1
        ends = iter((top, bottom))
        return re.sub(r"\d+", lambda _: str(next(ends)), cells) if top <= bottom else ""

    def _is_cut(self, area: Area) -> bool:
        return bisect_left(self._rows, area.top) < bisect_left(self._rows, area.bottom + 1)

    def _refuse_split_cells(self, xml: str) -> None:
        for cell, formula in formulas(xml):
            if attribute(formula[1], "t") in ("array", "dataTable"):
                area = Area.of(attribute(formula[1], "ref") or cell[2])
                if area.top < area.bottom and self._is_cut(area):
                    raise refusal(f"the array formula in {cell[2]}")
        for cells in MERGED.findall(xml):
            if Area.of(cells).top in self._is_gone and self._range(cells):
                raise refusal(f"the merged cells {cells}, whose value is in a dropped row")

    def _own_part(self, xml: str) -> str:
        """The sheet itself, or its table, comments, drawing or control."""
        xml = ROW.sub(self._row, xml)
        pieces, done = [], 0
        for found in _ATTACHED.finditer(xml):
            pieces += [self._with_places(xml[done : found.start()]), self._attached(found[0])]
            done = found.end()
        xml = "".join([*pieces, self._with_places(xml[done:])])
        xml = re.sub(rf'(<(?:\w+:)?(?:{_LISTS})\b[^>]*?)\scount="\d+"', r"\1", xml)
        xml = re.sub(rf"<((?:\w+:)?(?:{_LISTS}))\b[^>]*>\s*</\1>", "", xml)
        xml = _element("rowBreaks").sub(lambda breaks: _BREAK.sub(self._offset, breaks[0]), xml)
        xml = _SHAPE.sub(self._note_box, _ANCHORED.sub(self._drawing, xml))
        return _ANCHOR_ROW.sub(self._offset, xml)

    def _offset(self, found: re.Match[str]) -> str:
        """For a row that is counted from 0."""
        return f"{found[1]}{self._place(int(found[2]) + 1) - 1}"

    def _row(self, found: re.Match[str]) -> str:
        row = int(found[1])
        if row in self._is_gone:
            return ""
        return re.sub(r'(<(?:row|c)\b[^>]*?\br="[A-Z]*)\d+', rf"\g<1>{self._place(row)}", found[0])

    def _ranges(self, ranges: str) -> str:
        return " ".join(filter(None, map(self._range, ranges.split())))

    def _with_places(self, xml: str, rule_shift: int | None = None) -> str:
        xml = _RANGES.sub(lambda found: found[1] + (self._ranges(found[2]) or "A1"), xml)
        return self._with_formulas(xml, self._sheet, rule_shift)

    def _attached(self, xml: str) -> str:
        if not (found := _RANGES.search(xml)):
            return self._with_places(xml)
        if not (left := self._ranges(found[2])):
            return ""
        if xml.startswith("<mergeCell") and len(set(left.split(":"))) == 1:
            return ""
        # A rule's formula is written for its first cell, and is copied to the others.
        is_rule = re.match(r"<(?:\w+:)?(?:conditionalFormatting|dataValidation)", xml)
        return self._with_places(
            xml, Area.of(left).top - Area.of(found[2]).top if is_rule else None
        )

    def _drawing(self, found: re.Match[str]) -> str:
        corner = _ANCHOR_ROW.search(found[0])
        if corner and int(corner[2]) + 1 in self._is_gone and re.search(r"[<:]pic>", found[0]):
            raise refusal(f"the picture in row {int(corner[2]) + 1}, which would pass to the next")
        return found[0]

    def _note_box(self, found: re.Match[str]) -> str:
        row = _ANCHOR_ROW.search(found[0])
        return "" if row and int(row[2]) + 1 in self._is_gone else found[0]

    def _pivot_source(self, xml: str) -> str:
        def changed(source: re.Match[str]) -> str:
            is_own = attribute(source[0], "sheet").lower() == self._sheet
            return self._with_places(source[0]) if is_own else source[0]

        return re.sub(r"<(?:worksheetSource|rangeSet)\b[^>]*>", changed, xml)

    def _with_formulas(self, xml: str, home: str, rule_shift: int | None = None) -> str:
        def changed(found: re.Match[str]) -> str:
            start, old = found[1] or found[3], unescape(found[2] or found[4])
            new = self._formula(old, home, rule_shift)
            return found[0] if new == old else start + escape(new, quote=bool(found[3]))

        return _FORMULA_TEXT.sub(changed, xml)

    def _formula(self, formula: str, home: str, rule_shift: int | None) -> str:
        def changed(token: re.Match[str]) -> str:
            sheet, cells = sheet_of(token, home), token["range"]
            if self._is_among(sheet) and self._range(cells) != cells:
                raise refusal(f"the formula ={formula}, which reads the same cells of many sheets")
            if sheet != self._sheet:
                return cells
            if rule_shift is not None and not re.search(r"\$\d", cells):
                return moved(cells, rule_shift, 0)
            if not (left := self._range(cells)):
                raise refusal(f"the reference {formula}, which points at a dropped row")
            return left

        is_near = home == self._sheet or self._sheet in formula.lower().replace("''", "'")
        if is_near and any(
            (t["name"] or "").lower() == "indirect" for t in TOKEN.finditer(formula)
        ):
            raise refusal(f"the formula ={formula}, which names its cells in text")
        return with_ranges(formula, changed)

    def _is_among(self, sheets: str) -> bool:
        """Whether they are a span, such as Jan:Mar, that holds the sheet."""
        names, ends = list(self._book.sheets), sheets.split(":")
        if len(ends) != 2 or not set(ends) <= set(names):
            return False
        return names.index(ends[0]) <= names.index(self._sheet) <= names.index(ends[1])
