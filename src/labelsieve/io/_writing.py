"""Results, written whole or not at all."""

import csv
import json
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import polars as pl
from xopen import xopen

from labelsieve.errors import InputError
from labelsieve.io._outputs import OutputKind, restrict

Write = Callable[[pl.DataFrame], None]

_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
_PARQUET, _JSON_LINES = (".parquet", ".pq"), (".jsonl", ".ndjson")
_BEING_WRITTEN, _WRITTEN, _TO_REMOVE = ".labelsieve-writing", ".labelsieve-written", ".remove"
_LONGEST_HEADER = 2**20  # characters; enough for a column for each of 1,000 classes
_DISK_FAULT = re.compile("No space left on device|Disk quota exceeded|File too large")
_DECIMALS = 4  # of a chance; more would only lengthen the files
# What a spreadsheet would run as a formula. A signed number, or a sign alone, is harmless.
_FORMULA = r"^\s*([=@]|[-+].)"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary file that takes the place of `path` if the block ends without an error."""
    if path.exists() and not path.is_file():  # a device or a pipe cannot be replaced
        yield path
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as folder:
        temporary = Path(folder, path.name)
        try:
            yield temporary
        except Exception as error:
            # Polars and XlsxWriter have errors of their own for a disk that is full.
            if not isinstance(error, OSError) and (full := _DISK_FAULT.search(str(error))):
                raise OSError(f"{str(path)!r} could not be written: {full[0]}.") from error
            raise
        restrict(temporary, like=path if path.exists() else None)
        temporary.replace(path)


@contextmanager
def replacing_together(folder: Path, stale: Sequence[str]) -> Iterator[Path]:
    """A temporary folder whose files take the place of those in `folder`, and of the `stale` ones.

    Whenever it is killed, `folder` shows no old file beside a new one, and `finish_replacing` can
    complete it.
    """
    folder.mkdir(parents=True, exist_ok=True)
    finish_replacing(folder)
    for left in folder.glob(f"{_BEING_WRITTEN}*"):
        shutil.rmtree(left, ignore_errors=True)
    temporary = Path(tempfile.mkdtemp(prefix=_BEING_WRITTEN, dir=folder))
    try:
        (listed := temporary / _TO_REMOVE).touch()
        yield temporary
        if not listed.exists():
            raise InputError(f"Another command wrote to {str(folder)!r} meanwhile. Run this again.")
        listed.unlink()
        for new in temporary.iterdir():
            restrict(new, like=old if (old := folder / new.name).is_file() else None)
        names = [*stale, *(new.name for new in temporary.iterdir())]
        listed.write_text(json.dumps(names), encoding="utf-8")
        temporary.rename(folder / _WRITTEN)
    finally:
        shutil.rmtree(temporary, ignore_errors=True)
    finish_replacing(folder)


def finish_replacing(folder: Path) -> None:
    if (written := folder / _WRITTEN).is_dir():
        if (listed := written / _TO_REMOVE).exists():
            for name in json.loads(listed.read_text(encoding="utf-8")):
                (folder / Path(name).name).unlink(missing_ok=True)
            listed.unlink()
        for new in written.iterdir():
            new.replace(folder / new.name)
        written.rmdir()


def results_kind(noun: str, columns: str) -> OutputKind:
    """A table whose columns, joined by commas, match the pattern `columns`."""

    def recognises(path: Path) -> bool:
        suffix = format_suffix(path)
        if suffix in _PARQUET:
            names = list(pl.read_parquet_schema(path))
        else:
            with xopen(path, "rt", encoding="utf-8", threads=0) as file:
                line = file.readline(_LONGEST_HEADER)
            reader = csv.reader([line], delimiter="\t" if suffix == ".tsv" else ",")
            names = list(json.loads(line) if suffix in _JSON_LINES else next(reader))
        return bool(re.fullmatch(columns, ",".join(name.replace(",", " ") for name in names)))

    return OutputKind(noun, recognises)


def json_kind(noun: str, *keys: str) -> OutputKind:
    """A JSON object that has these keys."""
    return OutputKind(noun, lambda path: json.loads(path.read_bytes()).keys() >= set(keys))


def write_json(path: Path, value: object) -> None:
    with replacing(path) as temporary:
        temporary.write_text(json.dumps(value, indent=1) + "\n", encoding="utf-8")


def format_suffix(path: Path) -> str:
    """The ending that names the format: that before a compression's."""
    name = Path(path.name.lower())
    return name.with_suffix("").suffix if name.suffix in _COMPRESSED else name.suffix


def beside(path: Path, ending: str) -> Path:
    """The same name, with `ending` in the place of its format's."""
    return path.with_name(path.name[: path.name.lower().rfind(format_suffix(path))] + ending)


@contextmanager
def table_writer(path: Path | None, exact: bool = False, as_typed: bool = False) -> Iterator[Write]:
    """Write blocks in the format that the name shows, or as CSV to standard output for `None`.

    Chances, which are float32, are rounded unless `exact`. Formulas are made text, unless the
    cells come `as_typed` from a file of this format.
    """
    if path is None:
        yield _text_writer(sys.stdout.buffer, ".csv", flush=True)
        return
    suffix = format_suffix(path)
    if suffix in (".xlsx", ".xls", ".ods", ".zip", ".arff", ".json"):
        raise InputError(
            f"Results cannot be written as {suffix}. Use .csv, .tsv, .jsonl or .parquet."
        )
    with replacing(path) as temporary:
        if suffix in _PARQUET:
            with _parquet_writer(temporary) as write:
                yield write
        else:
            with xopen(temporary, "wb", threads=0) as file:
                yield _text_writer(file, suffix, flush=False, exact=exact, as_typed=as_typed)


def _text_writer(
    file: IO[bytes], suffix: str, flush: bool, exact: bool = False, as_typed: bool = False
) -> Write:
    is_first = True

    def write(frame: pl.DataFrame) -> None:
        nonlocal is_first
        file.write(table_text(frame if exact else rounded(frame), suffix, is_first, as_typed))
        is_first = False
        if flush:
            file.flush()

    return write


def rounded(frame: pl.DataFrame) -> pl.DataFrame:
    # Decimals are also written three times as fast as floats with a set precision.
    return frame.cast({pl.Float32: pl.Decimal(scale=_DECIMALS)})


def table_text(
    frame: pl.DataFrame, suffix: str, with_header: bool, as_typed: bool = False
) -> bytes:
    if suffix in _JSON_LINES:
        return frame.with_columns(pl.col(pl.Decimal).cast(pl.Float64)).write_ndjson().encode()
    if not as_typed:
        frame = frame.with_columns(map(inert, frame.select(pl.col(pl.String))))
    separator = "\t" if suffix == ".tsv" else ","
    return frame.write_csv(include_header=with_header, separator=separator).encode()


def inert(cells: pl.Series) -> pl.Series:
    """Formulas behind an apostrophe, which a spreadsheet shows as text."""
    distinct = cells.unique()
    formulas = distinct.filter(
        distinct.str.contains(_FORMULA)
        & ~distinct.str.contains(r"^\s*[-+][\d.,]+%?$")
        & distinct.cast(pl.Float64, strict=False).is_null()
    )
    return cells.replace(formulas, "'" + formulas) if len(formulas) else cells


@contextmanager
def _parquet_writer(path: Path) -> Iterator[Write]:
    """Polars cannot append to Parquet, so blocks wait on disk and are joined at the end."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        parts: list[Path] = []

        def write(frame: pl.DataFrame) -> None:
            parts.append(Path(folder, f"{len(parts)}.parquet"))
            frame.write_parquet(parts[-1])

        yield write
        scans = [pl.scan_parquet(part, glob=False) for part in parts]
        pl.concat(scans, how="vertical_relaxed").sink_parquet(path)
