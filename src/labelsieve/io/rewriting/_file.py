"""A labelled file as it stands on disk."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from xopen import xopen

from labelsieve.errors import InputError
from labelsieve.io._exports import class_names
from labelsieve.io._names import anchor_among, find_column
from labelsieve.io._reading import no_rows, read_untyped
from labelsieve.io._request import LINE, ReadOptions, Request
from labelsieve.io._whole import joined_as_stored
from labelsieve.io._writing import format_suffix, replacing, table_writer
from labelsieve.io.rewriting._edits import BLANK, DROP, INSTEAD, Edits
from labelsieve.io.rewriting._merges import with_labels_parted
from labelsieve.io.rewriting._texts import edited_text
from labelsieve.io.rewriting._workbook import write_edited_workbook

_READ_ONLY = (".xls", ".xlsb", ".ods", ".zip")
_CONVERTED = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".pq")


@dataclass(frozen=True)
class LabelledFile:
    cells: pl.DataFrame  # untyped
    label: str | None
    source: Path | None = None  # None for a table that no file holds
    request: Request | None = None
    lines: list[int] | None = None

    @classmethod
    def read(
        cls, source: Path, label: str | None, anchor: str, options: ReadOptions
    ) -> "LabelledFile":
        request = Request(anchor_among([anchor]), options, lambda message: None, roles=[anchor])
        if not (frames := list(read_untyped(source, request))):
            raise no_rows()
        names = dict.fromkeys(name for frame in frames for name in frame.columns)
        if all(frame.schema == frames[0].schema for frame in frames[1:]):
            frames = [pl.concat(frames)]
        blanks = [pl.repeat(None, len(frame), eager=True) for frame in frames]

        def joined(name: str) -> pl.Series:
            parts = zip(frames, blanks, strict=True)
            return joined_as_stored([one.get_column(name, default=blank) for one, blank in parts])

        cells = pl.DataFrame([joined(name).alias(name) for name in names])
        found = None if label is None else find_column(label, cells.columns)
        return cls(cells.drop(LINE), found, source, request, cells[LINE].to_list())

    def write(self, out: Path, edits: Edits, as_typed: bool = False) -> None:
        """In the file's own format if `out` has its ending, and else in that of `out`."""
        assert self.label is not None
        suffix = format_suffix(out)
        if self.source is None or suffix != format_suffix(self.source) or suffix in _READ_ONLY:
            if suffix not in _CONVERTED:
                own = (
                    ""
                    if self.source is None or format_suffix(self.source) in _READ_ONLY
                    else "the table's own ending, or "
                )
                raise InputError(f"Give --out {own}one of .csv, .tsv, .jsonl and .parquet.")
            with table_writer(out, exact=True, as_typed=as_typed) as write:
                write(_edited_frame(self.cells, self.label, edits))
            return
        with replacing(out) as temporary:
            self._write_in_kind(temporary, self.label, edits)
            self._check(temporary, self.label, edits)

    def _write_in_kind(self, out: Path, label: str, edits: Edits) -> None:
        assert self.source and self.request and self.lines
        if self.request.format == "parquet":
            _write_parquet(self.source, out, label, edits)
        elif self.request.format == "excel":
            with TemporaryDirectory() as folder:
                copy = Path(folder, self.source.name)
                book, edits = with_labels_parted(self.source, copy, self.request, self.lines, edits)
                write_edited_workbook(book, out, self.request, self.lines, edits)
        else:
            encoding = self.request.options.encoding
            with xopen(self.source, "rb", threads=0) as old, xopen(out, "wb", threads=0) as new:
                text = edited_text(
                    old.read().decode(encoding), self.request, label, self.lines, edits
                )
                new.write(text.encode(encoding))

    def _check(self, out: Path, label: str, edits: Edits) -> None:
        """The copy is read back, so that one which the edits misjudged is never handed over."""
        assert self.request
        if self.request.format == "svmlight":
            edits = {row: DROP if edit == BLANK else edit for row, edit in edits.items()}
        meant = _edited_frame(self.cells.select(pl.col(label)), label, edits)[label]
        written = self.read(out, label, label, self.request.options).cells[label]
        if not _as_text(written).equals(_as_text(meant)):
            raise InputError(f"The labels could not be changed in the file's own layout. {INSTEAD}")


def _write_parquet(source: Path, out: Path, label: str, edits: Edits) -> None:
    notes, frame = pl.read_parquet_metadata(source), pl.read_parquet(source, glob=False)
    if label not in frame.columns:
        raise InputError("The label is inside a struct. Give --out another ending.")
    if DROP in edits.values() and "pandas" in notes:
        # pandas may note its index as a range, which no longer fits. Arrow's schema repeats that.
        notes = {key: note for key, note in notes.items() if key not in ("pandas", "ARROW:schema")}
    is_numbered = label in class_names(notes) and frame[label].dtype.is_signed_integer()
    has_gaps, frame = frame[label].has_nulls(), _edited_frame(frame, label, edits)
    if is_numbered and not has_gaps:
        frame = frame.with_columns(frame[label].fill_null(-1))
    frame.write_parquet(out, metadata=notes)


def _as_text(labels: pl.Series) -> pl.Series:
    return labels.cast(pl.String).str.strip_chars().fill_null("")


def _edited_frame(frame: pl.DataFrame, label: str, edits: Edits) -> pl.DataFrame:
    donors = np.arange(len(frame))
    donors[list(edits)] = list(edits.values())
    places = pl.Series(donors).set(pl.Series(donors < 0), None)
    return frame.with_columns(frame[label].gather(places)).filter(donors != DROP)
