"""Parquet."""

import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from labelsieve.errors import InputError
from labelsieve.io._exports import by_name, class_names
from labelsieve.io._limits import check_column_count
from labelsieve.io._request import BLOCK_CELLS, LINE, Request


def read_parquet(path: Path, request: Request) -> Iterator[pl.DataFrame]:
    try:
        table = pl.scan_parquet(path.resolve(), glob=False)
        check_column_count(len(schema := table.collect_schema()))
        request.unnamed = {name for name in schema if re.fullmatch(r"__index_level_\d+__", name)}
        named = _named_classes(path, schema, request)
        rows, done = table.select(pl.len()).collect().item(), 0
        size = max(1, BLOCK_CELLS // max(1, len(schema)))
        for frame in table.with_row_index(LINE, offset=1).collect_batches(chunk_size=size):
            done += len(frame)
            request.share_read = done / max(1, rows)
            yield frame.with_columns(by_name(frame[name], named[name]) for name in named)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"The file is not valid Parquet: {error}") from error


def _named_classes(path: Path, schema: pl.Schema, request: Request) -> dict[str, list[str]]:
    """The names that the file has for the numbers in columns of labels."""
    numbered = [name for name in schema if schema[name].is_integer() and request.has_role(name)]
    if not numbered:
        return {}
    with path.open("rb") as file:
        names = class_names(pl.read_parquet_metadata(file))
    return {name: names[name] for name in numbered if name in names}
