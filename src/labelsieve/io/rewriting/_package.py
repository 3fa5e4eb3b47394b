"""The XML parts of a workbook, as text, so that what is not edited stays byte for byte."""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from html import escape, unescape
from pathlib import Path
from xml.etree import ElementTree

from labelsieve.errors import InputError
from labelsieve.io.rewriting._edits import INSTEAD
from labelsieve.io.rewriting._references import Area, moved, with_ranges

BOOK = "xl/workbook.xml"
ROW = re.compile(r'<row\b[^>]*?\br="(\d+)"[^>]*?(?:/>|>.*?</row>)', re.DOTALL)
CELL = re.compile(r'<c\b([^>]*?\br="([A-Z]+\d+)"[^>]*?)(?:/>|>(.*?)</c>)', re.DOTALL)
FORMULA = re.compile(r"<f\b([^>]*?)(?:/>|>(.*?)</f>)", re.DOTALL)
MERGED = re.compile(r'<mergeCell\s+ref="([^"]+)"')
CELL_TYPE = re.compile(r'\st="\w+"')


class Package:
    """`parts` has the text of each XML part by its path, and `sheets` each sheet's path by name."""

    def __init__(self, source: Path) -> None:
        self._source = source
        with zipfile.ZipFile(source) as archive:
            self.parts = {
                name: archive.read(name).decode(errors="surrogateescape")
                for name in archive.namelist()
                if _is_xml(name)
            }
        paths = self.links(BOOK)
        self.sheets = {
            sheet.attrib["name"].lower(): paths[link]
            for sheet in self.tree(BOOK).iterfind(".//{*}sheet")
            for key, link in sheet.items()
            if key.endswith("}id") and link in paths
        }

    def tree(self, path: str) -> ElementTree.Element:
        return ElementTree.fromstring(self.parts[path].encode(errors="surrogateescape"))

    def links(self, path: str) -> dict[str, str]:
        """The paths of the parts that this one uses, by the ids of the links."""
        folder, name = posixpath.split(path)
        listing = f"{folder}/_rels/{name}.rels"
        targets = {
            link.attrib["Id"]: posixpath.normpath(
                posixpath.join("/", folder, link.attrib["Target"])
            )
            for link in (self.tree(listing) if listing in self.parts else ())
        }
        return {key: target[1:] for key, target in targets.items() if target[1:] in self.parts}

    def save(self, out: Path) -> None:
        with (
            zipfile.ZipFile(self._source) as old,
            zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as new,
        ):
            for entry in old.infolist():
                if not _is_xml(entry.filename):
                    new.writestr(entry, old.read(entry))
                elif entry.filename in self.parts:
                    new.writestr(entry, self.parts[entry.filename].encode(errors="surrogateescape"))


def _is_xml(path: str) -> bool:
    return path.endswith((".xml", ".rels", ".vml"))


def attribute(tag: str, name: str) -> str:
    found = re.search(rf'\s{name}="([^"]*)"', tag)
    return unescape(found[1]) if found else ""


def formulas(sheet: str) -> Iterator[tuple[re.Match[str], re.Match[str]]]:
    """Each cell that has a formula, with that formula."""
    if "<f" not in sheet and ":f" not in sheet:
        return
    count = len(re.findall(r"<(?:(?!xm:)\w+:)?f\b", sheet))
    for cell in CELL.finditer(sheet):
        if formula := FORMULA.search(cell[0]):
            count -= 1
            yield cell, formula
    if count:
        raise InputError(f"This workbook's formulas cannot be traced in its layout. {INSTEAD}")


def unshared(sheet: str) -> str:
    """A formula that was filled down is stored once. This writes it out in each of its cells."""
    firsts: dict[str, tuple[Area, str]] = {}
    pieces, done = [], 0
    for cell, formula in formulas(sheet):
        if attribute(formula[1], "t") == "shared":
            own = Area.of(cell[2])
            first, text = firsts.setdefault(attribute(formula[1], "si"), (own, formula[2] or ""))
            text = _copied(unescape(text), own.top - first.top, own.left - first.left)
            pieces += [
                sheet[done : cell.start() + formula.start()],
                f"<f>{escape(text, False)}</f>",
            ]
            done = cell.start() + formula.end()
    return "".join([*pieces, sheet[done:]])


def _copied(formula: str, down: int, right: int) -> str:
    return with_ranges(formula, lambda token: moved(token["range"], down, right))
