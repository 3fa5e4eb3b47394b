"""Edits to the text formats, made in the text itself so that no other character changes."""

import io
import json
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate

from labelsieve.errors import InputError
from labelsieve.io._arff import QUOTED
from labelsieve.io._request import Request
from labelsieve.io.rewriting._edits import DROP, INSTEAD, Edits, Place, edited

_LINE_END = r"\r\n?|\n"
_REST_OF_LINE = rf"[^\r\n]*(?:{_LINE_END}|\Z)"
_BETWEEN_VALUES = re.compile(r"[\s,:\ufeff]*")
_DECODER = json.JSONDecoder()


def edited_text(
    text: str, request: Request, column: str, lines: Sequence[int], edits: Edits
) -> str:
    """`lines` says where each row starts, from 1."""
    if request.format == "json_array":
        return _edited_array(text, column, edits)
    starts = [0, *accumulate(map(len, io.StringIO(text, newline="")))]
    pattern, blank = _row_pattern(request)

    def place_of(row: int) -> Place:
        if not (found := pattern.match(text, starts[lines[row] - 1])):
            raise InputError(f"Line {lines[row]} cannot be changed in place. {INSTEAD}")
        record = slice(*found.span())
        if request.format == "json_lines":
            return _in_object(text, _skip(text, found.start()), column)._replace(record=record)
        return Place(record, slice(*found.span(1)))

    return edited(text, edits, place_of, blank)


def _row_pattern(request: Request) -> tuple[re.Pattern[str], str | None]:
    """It matches a whole row, with the label as its group. Also gives a blank label's spelling."""
    if request.format == "json_lines":
        return re.compile(_REST_OF_LINE), "null"
    if request.format == "svmlight":
        return re.compile(rf"[\s\ufeff]*([^\s#]+){_REST_OF_LINE}"), None
    if request.format == "arff":
        cell = rf"(?:{QUOTED}|[^,%\r\n])*?"
        before = rf"(?![ \t]*\{{)(?:(?>{cell},)){{{request.anchor_place}}}"
        return re.compile(rf"{before}[ \t]*({cell})[ \t]*(?=[,%\r\n]|\Z){_REST_OF_LINE}"), "?"
    separator = re.escape(request.separator)
    cell = rf'(?> *"(?:[^"]++|"")*+"|[^{separator}\r\n]*+)'
    before = rf"(?:{cell}{separator}){{{request.anchor_place}}}"
    return re.compile(rf"{before}({cell})(?:{separator}{cell})*(?:{_LINE_END}|\Z)"), ""


def _skip(text: str, start: int) -> int:
    found = _BETWEEN_VALUES.match(text, start)
    return found.end() if found else start


def _values(text: str, start: int) -> Iterator[tuple[object, slice]]:
    """The items of the JSON array at `start`, or the keys and values of the object, in turn."""
    end = start + 1
    while text[start := _skip(text, end)] not in "]}":
        value, end = _DECODER.raw_decode(text, start)
        yield value, slice(start, end)


def _in_object(text: str, start: int, column: str) -> Place:
    """A column named `a.b` may be the key `b` of the object `a`."""
    values, is_empty = _values(text, start), True
    for (key, _), (value, span) in zip(values, values, strict=True):
        is_empty = False
        if key == column:
            return Place(span, span)
        if isinstance(value, dict) and column.startswith(f"{key}."):
            return _in_object(text, span.start, column.removeprefix(f"{key}."))
    inside = slice(start + 1, start + 1)
    return Place(inside, inside, f"{json.dumps(column)}: ", "" if is_empty else ", ")


def _edited_array(text: str, column: str, edits: Edits) -> str:
    spans = [span for _, span in _values(text, _skip(text, 0))]
    last_kept = max(row for row in range(len(spans)) if edits.get(row) != DROP)

    def place_of(row: int) -> Place:
        # A dropped object takes one comma with it: the next, or at the end the one before.
        start = spans[row].start if row <= last_kept else spans[row - 1].stop
        stop = spans[row + 1].start if row < last_kept else spans[row].stop
        return _in_object(text, spans[row].start, column)._replace(record=slice(start, stop))

    return edited(text, edits, place_of, "null")
