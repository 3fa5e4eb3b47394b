"""Weka's ARFF, and KEEL's .dat, which is a dialect of it.

The libraries that read ARFF each lack dates, strings or KEEL, and load the whole file at once.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import polars as pl

from labelsieve.errors import InputError
from labelsieve.io._limits import check_column_count
from labelsieve.io._names import find_column
from labelsieve.io._request import BLOCK_CELLS, LINE, Request

QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_CELL = re.compile(rf"((?:{QUOTED}|[^,%])*+)(,|%.*|$)")
_MISSING = {"?", "<null>", ""}
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_JAVA_DATE = {"yyyy": "%Y", "yy": "%y", "MMM": "%b", "MM": "%m", "dd": "%d", "HH": "%H"}
_JAVA_DATE |= {"mm": "%M", "ss": "%S", "SSS": "%3f", "'": ""}

Lines = Iterator[tuple[int, str]]


@dataclass
class _Attribute:
    name: str
    kind: str  # numeric, nominal, date or string
    omitted: str  # the value where a sparse row leaves it out
    date_format: str | None = None


def read_arff(pieces: Iterator[str], request: Request) -> Iterator[pl.DataFrame]:
    numbered = enumerate((line.strip() for text in pieces for line in text.split("\n")[:-1]), 1)
    lines = ((number, line) for number, line in numbered if line and line[0] != "%")
    attributes = _header(lines)
    check_column_count(len(attributes))
    names = [attribute.name for attribute in attributes]
    request.anchor_place = names.index(find_column(request.anchor, names) or names[0])
    while block := list(islice(lines, max(1, BLOCK_CELLS // len(attributes)))):
        numbers = pl.Series(LINE, [number for number, _ in block], pl.Int64)
        cells = zip(*(_row(*line, attributes) for line in block), strict=True)
        columns = [_column(*pair, numbers) for pair in zip(attributes, cells, strict=True)]
        yield pl.DataFrame([*columns, numbers])


def _header(lines: Lines) -> list[_Attribute]:
    attributes: dict[str, _Attribute] = {}
    for number, line in lines:
        if line.lower().startswith("@data") and attributes:
            return list(attributes.values())
        if match := _ATTRIBUTE.match(line):
            attribute = _attribute(_unquoted(match[1]), match[2], number)
            if attributes.setdefault(attribute.name, attribute) is not attribute:
                raise InputError(f"Line {number} declares {attribute.name!r} again. Rename it.")
        elif not line.lower().startswith(("@relation", "@input", "@output")):
            raise InputError(f"Line {number} should be an @attribute or @data: {line[:60]!r}.")
    raise InputError("The file has no @data line after its @attribute lines.")


def _attribute(name: str, kind: str, number: int) -> _Attribute:
    if kind.startswith("{"):
        return _Attribute(name, "nominal", _cells(kind[1:].rpartition("}")[0])[0])
    if kind.lower().startswith(("numeric", "real", "integer")):
        return _Attribute(name, "numeric", "0")
    if kind.lower().startswith("string"):
        return _Attribute(name, "string", "?")
    if kind.lower().startswith("date"):
        java = _unquoted(_cells(kind[4:])[0]) or "yyyy-MM-dd'T'HH:mm:ss"
        pattern = re.sub("|".join(_JAVA_DATE), lambda part: _JAVA_DATE[part[0]], java)
        return _Attribute(name, "date", "?", pattern)
    raise InputError(f"Line {number}: {kind[:40]!r} is not numeric, {{nominal}}, string or date.")


def _cells(line: str) -> list[str]:
    cells = []
    for match in _CELL.finditer(line):
        cells.append(match[1].strip())
        if match[2] != ",":
            break
    return cells


def _unquoted(cell: str) -> str:
    if len(cell) < 2 or cell[0] not in "'\"" or cell[-1] != cell[0]:
        return cell
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), cell[1:-1])


def _row(number: int, line: str, attributes: list[_Attribute]) -> list[str | None]:
    if line.startswith("{"):
        cells = [attribute.omitted for attribute in attributes]
        for entry in filter(None, _cells(line[1:].partition("}")[0])):
            index, _, value = entry.replace("\t", " ").partition(" ")
            if not index.isdecimal() or int(index) >= len(cells):
                raise InputError(f"Line {number}: {entry[:40]!r} names no attribute by its number.")
            cells[int(index)] = value.strip()
    else:
        cells = _cells(line)
        if len(cells) == len(attributes) + 1 and re.fullmatch(r"(\{.*\})?", cells[-1]):
            cells.pop()  # a row's weight, or a comma at the end
    if len(cells) != len(attributes):
        raise InputError(
            f"Line {number} has {len(cells)} values for {len(attributes)} attributes. "
            "Mend or remove the line."
        )
    row = [None if cell in _MISSING else _unquoted(cell) for cell in cells]
    if row[-1] == "unlabeled":  # KEEL's mark for a row with no class
        row[-1] = None
    return row


def _column(attribute: _Attribute, cells: tuple[str | None, ...], lines: pl.Series) -> pl.Series:
    text = pl.Series(attribute.name, cells, pl.String)
    if attribute.kind == "numeric":
        column = text.cast(pl.Float64, strict=False)
    elif attribute.kind == "date":
        column = text.str.to_datetime(attribute.date_format, strict=False, time_unit="us")
    else:
        return text.cast(pl.Categorical) if attribute.kind == "nominal" else text
    bad = column.is_null() & text.is_not_null()
    if bad.any():
        raise InputError(
            f"Line {lines.filter(bad)[0]}: {attribute.name!r} is declared {attribute.kind}, but "
            f"holds {text.filter(bad)[0]!r}. Mend the value, or write ? for a missing one."
        )
    return column
