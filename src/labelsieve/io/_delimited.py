"""CSV and TSV."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain

import polars as pl

from labelsieve.errors import InputError
from labelsieve.io._grid import HEADER_SEARCH_ROWS, Grid, find_header, no_header
from labelsieve.io._limits import MAX_ROW_CHARACTERS
from labelsieve.io._names import near_matches
from labelsieve.io._request import LINE, Request

_SEPARATORS = ",;\t|"
_SNIFFED_CHARACTERS = 4000  # more show the dialect more surely, but sniffing is slow
_UNCLOSED = "a double quote is never closed"
_LIVE_CELL_LINES = 100  # rows wait behind an open quote


def read_delimited(pieces: Iterator[str], request: Request) -> Iterator[pl.DataFrame]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    above, text = _from_header(pieces, request)
    request.separator = _separator(text, request.anchor)
    parser = _Parser(request.separator, above, request)
    for piece in chain([text], pieces):
        yield from parser.frames(piece)
    yield from parser.finish()


def _from_header(pieces: Iterator[str], request: Request) -> tuple[list[str], str]:
    """The lines above the header, and the text that has arrived from there on."""
    text, rows = "", []
    for piece in pieces:
        text += piece
        lines = text.split("\n", HEADER_SEARCH_ROWS)[:-1]
        rows = [[cell.strip(' "') for cell in re.split(f"[{_SEPARATORS}]", line)] for line in lines]
        # The anchor's own name may hold a separator.
        anchor = re.split(f"[{_SEPARATORS}]", request.anchor)[0]
        header = find_header(rows, anchor, request.fewest_columns)
        if header is not None:
            if lines[header].count('"') % 2:  # a name has a line break in it
                while header and "".join(lines[:header]).count('"') % 2:
                    header -= 1
            return lines[:header], text.split("\n", header)[-1]
        mistyped = any(len(row) > 1 and near_matches(anchor, row, cutoff=0.75) for row in rows)
        if mistyped or len(lines) == HEADER_SEARCH_ROWS:
            break
    raise no_header(rows, request.anchor)


def _separator(text: str, anchor: str) -> str:
    header = text.partition("\n")[0]
    candidates = [
        separator
        for separator in _SEPARATORS
        if find_header(
            [next(csv.reader([header], delimiter=separator, skipinitialspace=True))], anchor
        )
        is not None
    ]
    if len(candidates) == 1:
        return candidates[0]
    import clevercsv  # slow to import, and the header alone nearly always decides

    sample = text[: max(len(header), text.rfind("\n", 0, _SNIFFED_CHARACTERS))]
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=candidates or list(_SEPARATORS))
    return str((dialect and dialect.delimiter) or ",")


class _Parser:
    """Polars parses regular text. The `csv` module takes the rest, and can name a bad line."""

    def __init__(self, separator: str, above: list[str], request: Request) -> None:
        self._separator, self._request = separator, request
        self._line = len(above)  # lines wholly parsed
        self._above = next(csv.reader(above[-1:], delimiter=separator), [])
        self._unclosed = ""  # a row whose quoted cell goes on in the next piece
        self._grid: Grid | None = None

    def frames(self, piece: str) -> Iterator[pl.DataFrame]:
        text, self._unclosed = self._unclosed + piece, ""
        if self._grid is None:
            rows, _, text = self._careful_rows(text, limit=1)
            if not rows:
                return
            self._grid = Grid(rows[0], self._request, self._above)
        frame = self._quick_frame(text, self._grid) if text else None
        if frame is None:
            rows, lines, _ = self._careful_rows(text)
            frame = self._grid.frame(rows, lines)
        yield frame

    def finish(self) -> Iterator[pl.DataFrame]:
        while self._unclosed:
            text, self._unclosed = self._unclosed, ""
            yield from self.frames(self._without_first_line(text, _UNCLOSED))

    def _quick_frame(self, text: str, grid: Grid) -> pl.DataFrame | None:
        quoted = '"' in text
        if quoted and f'{self._separator} "' in text:
            return None
        numbers = self._request.plain_numbers
        try:
            frame = pl.read_csv(
                text.encode(),
                has_header=False,
                separator=self._separator,
                quote_char='"' if quoted else None,
                schema={name: pl.Float64 if name in numbers else pl.String for name in grid.names},
            )
        except pl.exceptions.PolarsError:
            return None
        if quoted and len(frame) != text.count("\n"):
            return None
        # Polars pads a short or empty row with nulls.
        last = frame.to_series(-1)
        if last.has_nulls() or (last.dtype == pl.String and (last.str.strip_chars() == "").any()):
            filled = pl.all().cast(pl.String).str.strip_chars().ne("").fill_null(False)
            if (
                text.count(self._separator) != len(frame) * (frame.width - 1)
                or (
                    quoted and frame.select(pl.any_horizontal(_holds(self._separator)).any()).item()
                )
                or not frame.select(pl.any_horizontal(filled).all()).item()
            ):
                return None
        if " " in text:  # as the `csv` module does
            frame = frame.with_columns(pl.col(pl.String).str.strip_chars_start(" "))
        lines = pl.int_range(self._line + 1, self._line + 1 + len(frame), eager=True).alias(LINE)
        self._line += len(frame)
        return grid.tidied(frame.hstack([lines]))

    def _careful_rows(self, text: str, limit: int = -1) -> tuple[list[list[str]], list[int], str]:
        """Up to `limit` rows, the lines on which they start, and the text after them."""
        source, position = io.StringIO(text), 0
        rows: list[list[str]] = []
        lines: list[int] = []
        reader = csv.reader(source, delimiter=self._separator, skipinitialspace=True, strict=True)
        while len(rows) != limit and position < len(text):
            lines_read = reader.line_num
            try:
                rows.append(next(reader))
                lines.append(self._line + 1)
                self._line += reader.line_num - lines_read
            except csv.Error as error:
                is_open = "end of data" in str(error)
                spanned = reader.line_num - lines_read
                if is_open and not (self._request.live and spanned > _LIVE_CELL_LINES):
                    self._unclosed = text[position:]
                    break
                source.seek(position)
                self._without_first_line(source.readline(), _UNCLOSED if is_open else str(error))
            position = source.tell()
        return rows, lines, text[position:]

    def _without_first_line(self, text: str, cause: str) -> str:
        first, _, rest = text.partition("\n")
        self._line += 1
        reason = (
            f"Line {self._line} is malformed: {cause}. Put double quotes around the whole "
            "cell, and write a double quote inside it twice."
        )
        if self._grid is None:
            raise InputError(reason)
        self._request.refuse(self._line, reason, first)
        return rest


def _holds(separator: str) -> pl.Expr:
    return pl.col(pl.String).str.contains(separator, literal=True)
