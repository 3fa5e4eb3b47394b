"""Any table, as blocks of typed features and the columns that have a role."""

import json
import re
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, islice
from pathlib import Path

import polars as pl

from labelsieve.errors import InputError
from labelsieve.io._arff import read_arff
from labelsieve.io._cells import CellReader
from labelsieve.io._columns import SPARSE
from labelsieve.io._delimited import read_delimited
from labelsieve.io._excel import read_excel
from labelsieve.io._exports import accepted_only
from labelsieve.io._forms import Forms, with_both_readings
from labelsieve.io._json import read_json_array, read_json_lines
from labelsieve.io._limits import MAX_COLUMNS
from labelsieve.io._live import CellError, Dialect, Live
from labelsieve.io._names import (
    anchor_among,
    find_column,
    literal_name,
    near_matches,
    no_such_column,
)
from labelsieve.io._parquet import read_parquet
from labelsieve.io._request import LINE, ReadOptions, Request
from labelsieve.io._svmlight import read_svmlight
from labelsieve.io._text import text_pieces

Source = str | Path | Callable[[Request], Iterator[pl.DataFrame]]

_BY_SUFFIX = {
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), read_excel),
}
_TEXT_BY_SUFFIX = {"csv": read_delimited, "tsv": read_delimited, "arff": read_arff}
_TEXT_BY_SUFFIX |= {"jsonl": read_json_lines, "ndjson": read_json_lines}
# Text with any other name, or with none, is told by its first line, comments aside.
_BY_OPENING = {
    r"\{": read_json_lines,
    r"\[\s*(\{|\]|$)": read_json_array,
    r"(?i)@(relation|attribute)\s": read_arff,
    r"[-+.,\deE]+(\s+(qid|\d+):|\s*(#|$))": read_svmlight,
}


@dataclass(frozen=True)
class Block:
    features: pl.DataFrame
    roles: dict[str, pl.Series]  # as the file has them, under the names that the caller gave
    height: int
    share_read: float | None  # None where the length is unknown
    absent: float | None  # the value of a feature that other blocks have and this one lacks
    lines: pl.Series | None = None
    is_cut_short: bool = False  # the last row had no line end

    def __getitem__(self, rows: slice) -> "Block":
        return replace(
            self,
            features=self.features[rows],
            roles={name: cells[rows] for name, cells in self.roles.items()},
            height=len(range(self.height)[rows]),
            lines=None if self.lines is None else self.lines[rows],
        )


def read_blocks(
    source: Source,
    roles: Sequence[str],
    ignore: Sequence[str] = (),
    options: ReadOptions = ReadOptions(),  # noqa: B008 - frozen
    note: Callable[[str], None] = lambda message: None,
    ignore_if_present: Sequence[str] = (),
    wanted: Sequence[str] = (),
    needs_features: bool = True,
    live: Live | None = None,
    forms: Forms | None = None,
) -> Generator[Block, None, None]:
    """Read a table in blocks, in flat memory. `-` is standard input.

    Parameters
    ----------
    roles
        Columns that are not features, such as the label. The first marks the header.
    ignore, ignore_if_present
        Columns to leave out. A name in `ignore` that the table lacks is an error.
    note
        Called with each remark on how the file was understood.
    wanted
        If any, the only features to read. They come under these names, however the file has them.
    live
        For a stream that must not stop at a malformed record.
    forms
        How earlier rows of the same stream wrote their dates and vectors.
    """
    anchor = anchor_among([*roles, *wanted])
    request = Request(anchor, options, note, wanted=wanted, live=live, roles=roles, is_typed=True)
    dialect = live.dialect if live else Dialect()
    cells, written = CellReader(request, dialect), forms or Forms(dialect.units, bool(dialect.rows))
    note_once = cache(note)
    columns: dict[str, None] = {}
    unseen = dict.fromkeys(name for name in [*roles, *ignore] if name not in dialect.roles)
    if dialect.rows:  # the stream goes on, and its ignored columns were checked when it began
        unseen = {name: None for name in unseen if name in roles}
    ignore = [*ignore, *ignore_if_present]

    def block_of(numbered: pl.DataFrame, found: dict[str, str | None], inside: list[str]) -> Block:
        frame, lines = numbered.drop(LINE), numbered[LINE]
        features = frame.drop({*filter(None, found.values()), *inside})
        if spare := [] if wanted else sorted(request.unnamed.intersection(features.columns)):
            features = features.drop(spare)
            note_once(
                "Columns with no name in the header are no features. Name one to use it, or pass "
                f"--id {spare[0]!r} if it names the rows."
            )
        is_first = not dialect.rows and request.share_read is not None
        if needs_features and is_first and not (features.width or wanted):
            raise InputError("No column is left to learn from. The table needs features.")
        absent = pl.Series([None] * len(lines), dtype=pl.String)
        held = {name: frame[column] if (column := found[name]) else absent for name in roles}
        if live:
            held = {name: _single_values(column, lines) for name, column in held.items()}
        for name in roles[:1]:
            labels = accepted_only(held[name], frame, features.columns.__contains__)
            if labels is not None:
                held[name] = labels
                note_once("A label whose `answer` is reject or ignore is read as no label.")
        if wanted:
            features = _wanted(written.with_vectors(frame, lines, wanted), cells, lines, request)
        else:
            features = _expanded(written.with_vectors(features, lines), lines)
            features = written.with_dates(cells.typed(features, lines))
        share, is_cut = request.share_read, request.is_cut_short
        return Block(features, held, len(lines), share, request.absent, lines, is_cut)

    for numbered in read_untyped(source, request):
        frame = numbered.drop(LINE)
        columns.update(dict.fromkeys(frame.columns))
        found = {name: find_column(name, frame.columns) for name in [*roles, *ignore]}
        objects = tuple(f"{name}." for name in ignore if not found[name])
        inside = [column for column in frame.columns if column.startswith(objects)]
        for name in list(unseen):
            if found[name] or any(column.startswith(f"{name}.") for column in inside):
                del unseen[name]
                dialect.roles += [name] if name in roles else []
            elif _will_not_come(name, frame, found, request):
                raise _not_among(name, list(columns), frame)
        block = None
        while block is None and len(numbered):
            try:
                block = block_of(numbered, found, inside)
            except CellError as error:
                numbered = _set_aside(numbered, error, request, dialect)
        if block is not None or live:
            dialect.rows += len(numbered)
            yield block or Block(pl.DataFrame(), {}, 0, request.share_read, None)
    if not dialect.rows:
        raise no_rows()
    for name in unseen:
        raise no_such_column(name, list(columns))


def _not_among(name: str, columns: list[str], frame: pl.DataFrame) -> InputError:
    error = no_such_column(name, columns)
    for cells in frame:
        if cells.dtype == pl.List(pl.Struct) and cells.dtype != SPARSE:
            return InputError(
                f"{error} Column {cells.name!r} holds lists of objects, which are not looked "
                "into. If it is among those, give it a column of its own."
            )
    return error


def no_rows() -> InputError:
    return InputError("The table has no rows. It needs at least one below its header.")


def _single_values(cells: pl.Series, lines: pl.Series) -> pl.Series:
    """Among plain values, JSON's lists and objects have been read as their text."""
    if cells.dtype.is_nested():
        are_many = cells.is_not_null()
    elif cells.dtype == pl.String:
        are_many = cells.str.contains(r'^(\[".*\]|\{".*\})$')
    else:
        return cells
    if are_many.any():
        reason = f"Column {cells.name!r} holds several values in a row. It needs one."
        raise CellError(reason, cells.name, lines.filter(are_many))
    return cells


def _set_aside(
    numbered: pl.DataFrame, error: CellError, request: Request, dialect: Dialect
) -> pl.DataFrame:
    """The rows without the fault. One that most of a stream's first rows have is no slip."""
    cells, is_bad = numbered[error.column], numbered[LINE].is_in(error.lines.implode())
    if cells.dtype == pl.String:  # equal cells are judged once
        is_bad = cells.is_in(cells.filter(is_bad).implode()).fill_null(False)
    if request.live is None or not (dialect.rows or 2 * is_bad.sum() <= len(numbered)):
        raise error
    for record in numbered.filter(is_bad).iter_rows(named=True):
        line = record.pop(LINE)
        request.refuse(line, str(error), json.dumps(record, default=str))
    kept = numbered.filter(~is_bad)
    blank = pl.lit(None, pl.String).alias(error.column)
    return kept if kept[error.column].count() else kept.with_columns(blank)


def read_untyped(source: Source, request: Request) -> Iterator[pl.DataFrame]:
    """The rows of `read_blocks`, with every column as the file has it, and their `LINE`."""
    for frame in _frames(source, request):
        frame.columns = list(map(literal_name, frame.columns))
        yield _unnested(frame)


def _wanted(
    frame: pl.DataFrame, cells: CellReader, lines: pl.Series, request: Request
) -> pl.DataFrame:
    frame = _expanded(frame, lines)
    columns = dict.fromkeys(frame.columns)
    found = {name: find_column(name, columns) for name in request.wanted}
    lacking = [name for name, column in found.items() if column is None]
    if lacking and (len(lacking) == len(found) or not request.columns_may_appear):
        raise no_such_column(lacking[0], frame.columns)
    frame = cells.typed(frame.drop(columns.keys() - found.values()), lines)
    typed = with_both_readings(frame).to_dict()
    return pl.DataFrame({name: typed[column] for name, column in found.items() if column})


def _will_not_come(
    name: str, frame: pl.DataFrame, found: dict[str, str | None], request: Request
) -> bool:
    """Whether to give up on a missing column. Later records of JSON Lines may bring new ones."""
    if not request.columns_may_appear or request.share_read == 1:
        return bool(frame.width)
    others = [column for column in frame.columns if column not in found.values()]
    return bool(near_matches(name, others, cutoff=0.8))


def _frames(source: Source, request: Request) -> Iterator[pl.DataFrame]:
    if callable(source):
        return source(request)
    path = None if source == "-" else Path(source)
    if path is not None:
        if not path.exists():
            raise InputError(f"There is no file {str(path)!r}.")
        if path.is_dir():
            raise InputError(f"{str(path)!r} is a folder. Name a file in it.")
        if read := _BY_SUFFIX.get(path.suffix.lower()):
            request.format = read.__name__.removeprefix("read_")
            return read(path, request)
    suffixes = [] if path is None else path.name.lower().split(".")[1:]
    read_text = next((_TEXT_BY_SUFFIX[s] for s in suffixes[::-1] if s in _TEXT_BY_SUFFIX), None)
    pieces, head = text_pieces(path, request), list[str]()
    if read_text is read_json_lines and not request.live:
        head += islice(pieces, 1)
        read_text = read_json_array if re.match(r"\s*\[\s*\{", "".join(head)) else read_text
    while read_text is None and (piece := next(pieces, "")):
        head.append(piece)
        if opening := re.search(r"^[ \t]*([^\s#%].*)", piece, re.MULTILINE):
            matches = (
                read for pattern, read in _BY_OPENING.items() if re.match(pattern, opening[1])
            )
            read_text = next(matches, read_delimited)
            if request.live and re.match(r'.*\n\{"', piece):  # only its first record is malformed
                read_text = read_json_lines
    read_text = read_text or read_delimited
    request.format = read_text.__name__.removeprefix("read_")
    return read_text(chain(head, pieces), request)


def _unnested(frame: pl.DataFrame) -> pl.DataFrame:
    """Each field of a nested object as a column, named `outer.inner`."""
    while nested := [name for name, dtype in frame.schema.items() if dtype == pl.Struct]:
        fields = [
            field.alias(f"{name}.{field.name}")
            for name in nested
            for field in frame[name].struct.unnest()
        ]
        frame = frame.drop(nested).with_columns(fields)
    return frame


def _expanded(frame: pl.DataFrame, lines: pl.Series) -> pl.DataFrame:
    """A list of numbers as a column for each place, and a list of words as text."""
    for name, dtype in frame.schema.items():
        if isinstance(dtype, pl.List | pl.Array) and dtype != SPARSE:
            lists = frame[name].cast(pl.List(dtype.inner))
            if dtype.inner.is_numeric():
                sizes = lists.list.len().fill_null(0)
                if (is_long := sizes > MAX_COLUMNS).any():
                    reason = (
                        f"Column {name!r} has a list of over {MAX_COLUMNS:,} numbers, the limit."
                    )
                    raise CellError(f"{reason} Pass --ignore.", name, lines.filter(is_long))
                places = range(sizes.to_numpy().max())
                parts = [lists.list.get(i, null_on_oob=True).alias(f"{name}.{i}") for i in places]
            elif dtype.inner.is_nested():
                reason = f"Column {name!r} holds lists of lists or objects. Pass --ignore."
                raise CellError(reason, name, lines.filter(lists.is_not_null()))
            else:
                parts = [lists.cast(pl.List(pl.String)).list.join(" ")]
            frame = frame.drop(name).with_columns(parts)
    return frame
