"""Tables that people lay out by hand, in a CSV file or a sheet: the header and the odd rows."""

from collections import Counter
from collections.abc import Sequence
from statistics import median_low

import polars as pl

from labelsieve.errors import InputError
from labelsieve.io._headers import (
    NO_HEADER,
    grouped_places,
    is_like_data,
    is_second_header,
    named_from_above,
)
from labelsieve.io._limits import check_column_count
from labelsieve.io._names import (
    find_column,
    list_name,
    literal_name,
    loose_name,
    no_such_column,
    unnamed,
)
from labelsieve.io._request import LINE, Request

HEADER_SEARCH_ROWS = 100  # more get past a longer preamble, and delay a live stream's start

_TELLING_CELLS = 20_000  # bounds the time of that search in a wide table
_TOTAL = r"(?i)^\s*(grand )?(totals?|sum|summe|gesamt)\s*:?\s*$"


def find_header(rows: Sequence[Sequence[str]], anchor: str, fewest: int = 2) -> int | None:
    """The first of the fullest rows that name `anchor`: titles above a table are narrower."""
    if not anchor:  # then no title can be told from the header
        return next((i for i, row in enumerate(rows) if _filled(row) >= fewest), None)
    keys = {loose_name(anchor), stem := loose_name(list_name(anchor))}
    likely = (i for i, row in enumerate(rows) if stem in loose_name("\n".join(row)))
    naming = [i for i in likely if not keys.isdisjoint(map(loose_name, rows[i]))]
    header = max(naming, key=lambda i: _filled(rows[i]), default=None)
    return header if header is not None and _filled(rows[header]) >= fewest else None


def no_header(rows: Sequence[Sequence[str]], anchor: str) -> InputError:
    usual = median_low([_filled(row) for row in rows if _filled(row)] or [0])
    likely = next((row for row in rows if _filled(row) >= usual), [])
    names = [cell.strip() for cell in likely if cell.strip()]
    if not names:
        return InputError("The file is empty. It needs a header and at least one row.")
    if any(row and row[0].startswith("__label__") for row in rows[:1]):
        return InputError(
            "The file is in fastText's format, which is no table. Save it as CSV, with a column "
            "for the text and one for the label."
        )
    if len(names) == 1:
        return InputError(
            f"The table has one column, {names[0][:60]!r}. It needs features beside the label, "
            "set apart by commas, semicolons, tabs or bars."
        )
    error = no_such_column(anchor, names)
    return InputError(f"{error} {NO_HEADER}") if is_like_data(likely, rows) else error


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


class Grid:
    """Turns the rows below a header into frames."""

    def __init__(self, header: Sequence[str], request: Request, above: Sequence[str] = ()) -> None:
        check_column_count(len(header))
        self._request, self._note = request, request.note
        self._rows_seen, self._is_unlabelled = 0, bool(request.wanted) or not request.anchor
        self._cells = [cell.strip() for cell in header]
        upper = [cell.strip() for cell in above]
        self._header = list(map(literal_name, named_from_above(self._cells, upper)))
        sought = request.anchor or next(filter(None, self._header))
        anchor = find_column(sought, self._header) or find_column(list_name(sought), self._header)
        if not anchor:
            raise no_header([header], request.anchor)
        self._anchor, request.anchor_place = anchor, self._header.index(anchor)
        self.names = self._final_names = self._named(self._header)

    def _named(self, header: Sequence[str]) -> list[str]:
        """A name of its own for each column."""
        seen, names, self._unnamed = Counter[str](), [], []
        for place, name in enumerate(header):
            seen[name] += 1
            own = name or unnamed(place)
            is_taken = seen[name] > 1 if name else own in header
            names.append(f"{own}(column {place + 1})" if is_taken else own)
            if not name:
                self._unnamed.append(names[-1])
        self._request.unnamed = set(self._unnamed)
        return names

    def frame(self, rows: Sequence[Sequence[str]], lines: Sequence[int]) -> pl.DataFrame:
        """Rows of text as a frame, without the empty ones and repeats of the header."""
        width, kept, kept_lines = len(self.names), [], []
        needed = max(i for i, name in enumerate(self._cells, 1) if name)
        for row, line in zip(rows, lines, strict=True):
            if not "".join(row).strip():
                continue
            if len(row) != width:
                if len(row) < needed or "".join(row[width:]).strip():
                    reason = (
                        f"Line {line} has {len(row)} cells, but the header has {needed}: "
                        f"{' | '.join(row)[:80]!r}. Mend or remove the line; a cell that holds "
                        "the separator needs double quotes around it."
                    )
                    self._request.refuse(line, reason, self._request.separator.join(row))
                    continue
                row = [*row, *[""] * width][:width]
            kept.append(row)
            kept_lines.append(line)
        cells = zip(*kept, strict=True) if kept else [()] * width
        named = zip(self.names, cells, strict=True)
        frame = pl.DataFrame([pl.Series(name, column, pl.String) for name, column in named])
        return self.tidied(frame.with_columns(pl.Series(LINE, kept_lines, pl.Int64)))

    def tidied(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Without what is not data: empty unnamed columns, and rows of names, units or totals."""
        if self._rows_seen < HEADER_SEARCH_ROWS and len(frame):
            frame = self._below_header(frame)
        if self._final_names is not self.names:
            frame.columns = [*self._final_names, LINE]
        anchor = frame.to_series(self._request.anchor_place).cast(pl.String)
        if (is_named := anchor == self._anchor).any():
            frame = frame.filter(~(is_named & self._repeats_header(frame)).fill_null(False))
        if self._unnamed:
            frame = frame.drop(name for name in self._unnamed if _is_blank(frame[name]).all())
        return self._without_totals(frame)

    def _below_header(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Checks the header against the first rows, which may hold the rest of it."""
        place, is_first = self._request.anchor_place, not self._rows_seen
        self._rows_seen += len(frame)
        count = max(2, min(HEADER_SEARCH_ROWS, _TELLING_CELLS // frame.width))
        head = frame.head(count).drop(LINE).cast(pl.String).rows()
        rows = [[(cell or "").strip() for cell in row] for row in head]
        label = None if self._is_unlabelled else place
        if label is not None:
            # A column may be named after one of its classes, as `spam` often is.
            named = frame.filter(frame.to_series(place).cast(pl.String) == self._anchor)
            is_class = len(named) and not self._repeats_header(named, wholly=True).all()
            if is_class and is_like_data(self._cells, rows, besides=place):
                raise InputError(f"{self._anchor!r} is a value of its own column. {NO_HEADER}")
        header = self._header
        if is_first and rows[0] != header and is_second_header(header, rows[0], rows[1:], label):
            self._note(f"Line {frame[LINE][0]} holds names or units, so it is part of the header.")
            header, frame = list(header), frame.slice(1)
            wanted = set(map(loose_name, self._request.wanted))
            for i in grouped_places(self._header, rows[0]):
                if i != place and loose_name(self.names[i]) not in wanted:
                    header[i] = literal_name(rows[0][i])
            self._final_names = self._named(header)
        if is_first and header.count(self._anchor) > 1:
            raise InputError(f"Several columns are named {self._anchor!r}. Rename all but one.")
        return frame

    def _repeats_header(self, frame: pl.DataFrame, wholly: bool = False) -> pl.Series:
        """In every name, or in most. A row of data may have a number that is a name."""
        names = {str(i): name for i, name in enumerate(self._cells) if name}
        same = pl.DataFrame({i: _are_spelt(frame[:, int(i)], name) for i, name in names.items()})
        words = [i for i, name in names.items() if not wholly and any(map(str.isalpha, name))]
        is_whole = same.sum_horizontal() == len(names)
        return is_whole | (same[words].sum_horizontal() > len(names) / 2) if words else is_whole

    def _without_totals(self, frame: pl.DataFrame) -> pl.DataFrame:
        named = frame.drop(self._unnamed, strict=False) if self._unnamed else frame
        if (lead := named.to_series(0)).dtype != pl.String:
            return frame
        if self._is_unlabelled:  # no label marks a row of data, so a row with a gap may be none
            gaps = pl.any_horizontal(pl.all().cast(pl.String).fill_null("") == "")
            blank = named.select(gaps).to_series()
        else:
            blank = _is_blank(frame[self._anchor])
        totals = (blank & lead.str.contains(_TOTAL)).fill_null(False) if blank.any() else blank
        if not totals.any():
            return frame
        self._note(f"Line {frame[LINE].filter(totals)[0]} holds totals and is left out.")
        return frame.filter(~totals)


def _is_blank(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.String).fill_null("") == ""


def _are_spelt(cells: pl.Series, name: str) -> pl.Series:
    if cells.dtype == pl.String:
        return cells.str.strip_chars().eq_missing(name)
    return (cells == pl.Series([name]).cast(cells.dtype, strict=False)).fill_null(False)
