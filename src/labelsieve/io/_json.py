"""JSON Lines, and a JSON array of objects."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import polars as pl

from labelsieve.errors import InputError
from labelsieve.io._limits import MAX_JSON_ARRAY_GB, check_bytes, check_column_count
from labelsieve.io._request import LINE, Request

# Characters that show whether rows are sparse, and the rows of a block if they are: a frame grows
# with their square.
_GLANCE, _SPARSE_ROWS = 2**14, 256
_KEY = re.compile(r'"([^"\n]{0,99})" ?:')


def read_json_lines(pieces: Iterator[str], request: Request) -> Iterator[pl.DataFrame]:
    request.columns_may_appear, line = True, 1
    for text in chain.from_iterable(map(_in_blocks, pieces)):
        yield json_frame(text, line, request)
        line += text.count("\n")


def _in_blocks(text: str) -> list[str]:
    """Where most rows lack most keys, one frame of them all would grow with their square."""
    glance = text[:_GLANCE]
    keys = _KEY.findall(glance)
    if len(set(keys)) * glance.count("\n") <= 8 * len(keys):
        return [text]
    return re.findall(rf"(?:.*\n){{1,{_SPARSE_ROWS}}}", text)


def json_frame(text: str, first_line: int, request: Request) -> pl.DataFrame:
    count = text.count("\n")
    if count and (frame := _quick_frame(text, count)) is not None:
        return frame.with_columns(pl.int_range(first_line, first_line + count).alias(LINE))
    records = {}
    for line, row in enumerate(text.split("\n"), first_line):
        try:
            if row.strip():
                records[line] = _record(_parsed(row, line), line)
        except InputError as error:
            request.refuse(line, str(error), row)
    return _frame(records)


def read_json_array(pieces: Iterator[str], request: Request) -> Iterator[pl.DataFrame]:
    texts, size = [], 0
    for text in pieces:
        texts.append(text)
        size += len(text)
        advice = "Save it as JSON Lines."
        check_bytes("The JSON array", size, request.share_read, MAX_JSON_ARRAY_GB, advice)
    records = enumerate(_parsed("".join(texts), 1), 1)
    yield _frame({line: _record(record, line) for line, record in records})


def _quick_frame(text: str, lines: int) -> pl.DataFrame | None:
    """Polars reads strict JSON with steady types, but cannot name a bad line."""
    try:
        frame = pl.read_ndjson(text.encode(), infer_schema_length=None)
    except pl.exceptions.PolarsError:
        return None
    return frame if len(frame) == lines else None


def _parsed(text: str, line: int) -> Any:
    try:
        value = json.loads(text)
        if "\\ud" in text or "\\uD" in text:  # half of a surrogate pair is no character
            json.dumps(value, ensure_ascii=False).encode()
        return value
    except (ValueError, RecursionError) as error:
        line += getattr(error, "lineno", 1) - 1
        raise InputError(
            f"Line {line} is not valid JSON ({getattr(error, 'msg', error)}). "
            "Each line must hold one whole object."
        ) from error


def _record(parsed: Any, line: int) -> dict[str, Any]:
    if not isinstance(parsed, dict):
        raise InputError(f'Line {line} is not a JSON object, such as {{"size": 3}}.')
    return dict(_leaves(parsed))


def _frame(records: dict[int, dict[str, Any]]) -> pl.DataFrame:
    rows = records.values()
    names = dict.fromkeys(name for row in rows for name in row)
    check_column_count(len(names))
    columns = [_column(name, [row.get(name) for row in rows]) for name in names]
    return pl.DataFrame([*columns, pl.Series(LINE, list(records), pl.Int64)])


def _leaves(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _column(name: str, values: list[Any]) -> pl.Series:
    try:
        return pl.Series(name, values, strict=True)
    except (TypeError, OverflowError, ValueError, pl.exceptions.PolarsError):
        if all(isinstance(value, list | None) for value in values):
            return pl.Series(name, values, strict=False)
        cells = [v if isinstance(v, str | None) else json.dumps(v) for v in values]
        return pl.Series(name, cells, pl.String)
