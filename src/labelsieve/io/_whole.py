"""A whole table at once, for jobs that need every row."""

from collections.abc import Callable, Sequence
from pathlib import Path

import polars as pl

from labelsieve.errors import InputError
from labelsieve.io._columns import MIXED, SPARSE
from labelsieve.io._labels import (
    MINUS_ONE,
    LabelReader,
    Matching,
    Spellings,
    loose_label,
    minus_one_beside,
)
from labelsieve.io._limits import MAX_TABLE_GB, check_bytes, check_column_count, check_row_count
from labelsieve.io._reading import Block, read_blocks
from labelsieve.io._request import ReadOptions


def read_table(
    source: str | Path,
    roles: Sequence[str],
    ignore: Sequence[str],
    options: ReadOptions,
    note: Callable[[str], None],
) -> Block:
    """The blocks of `read_blocks`, joined."""
    blocks, rows, size, columns = [], 0, 0.0, set[str]()
    for block in read_blocks(source, roles, ignore, options, note, needs_features=False):
        blocks.append(block)
        rows += block.height
        size += block.features.estimated_size()
        columns.update(block.features.columns)
        check_row_count(rows)
        check_column_count(len(columns))
        # A column that only some blocks have gets a cell in every row.
        held = max(size, 8 * rows * len(columns))
        check_bytes("The table", held, block.share_read, MAX_TABLE_GB)
    joined = {role: joined_as_stored([block.roles[role] for block in blocks]) for role in roles}
    features = stacked([block.features for block in blocks], blocks[0].absent)
    return Block(features, joined, rows, 1, None)


def stacked(frames: Sequence[pl.DataFrame], absent: float | None = None) -> pl.DataFrame:
    """The features of several blocks as one. `absent` is the value of a column that one lacks."""
    if (
        all(frame.schema == frames[0].schema for frame in frames)
        and pl.Null not in frames[0].dtypes
    ):
        return pl.concat(frames)
    names = dict.fromkeys(name for frame in frames for name in frame.columns)

    parts = [(frame.to_dict(), pl.repeat(absent, len(frame), eager=True)) for frame in frames]
    return pl.DataFrame(
        [_joined([own.get(name, gap) for own, gap in parts]).alias(name) for name in names]
    )


def joined_as_stored(parts: list[pl.Series]) -> pl.Series:
    if len(parts) == 1:
        return parts[0]
    filled = [part for part in parts if part.count()] or parts
    dtypes = {part.dtype for part in filled}
    dtype = dtypes.pop() if len(dtypes) == 1 else pl.String
    if dtype == pl.String:
        parts = [as_text(part) for part in parts]
    cast = [
        part.cast(dtype) if part.count() else pl.Series([None] * len(part), dtype=dtype)
        for part in parts
    ]
    return pl.concat(cast).alias(filled[0].name)


def as_text(cells: pl.Series) -> pl.Series:
    """Lists and the like become JSON."""
    if not cells.dtype.is_nested():
        return (
            cells.cast(pl.String, strict=False)
            if cells.dtype != pl.Duration
            else cells.dt.to_string()
        )
    return cells.to_frame("cell").to_struct().struct.json_encode().set(cells.is_null(), None)


def _joined(parts: list[pl.Series]) -> pl.Series:
    """Blocks may differ in the kinds of cell that they happened to hold."""
    dtypes = {part.dtype for part in parts if part.count()}
    if SPARSE in dtypes:
        parts = [part if part.dtype == SPARSE else part.clear(len(part)) for part in parts]
        dtypes = {SPARSE}
    if len(dtypes) > 1 and not all(dtype.is_numeric() for dtype in dtypes):
        return pl.concat(list(map(_mixed, parts)))
    dtype = pl.Float64 if len(dtypes) != 1 else dtypes.pop()
    return pl.concat([part.cast(dtype) for part in parts])


def _mixed(cells: pl.Series) -> pl.Series:
    if cells.dtype == MIXED:
        return cells
    kind = "text" if cells.dtype == pl.String else "date" if cells.dtype.is_temporal() else "number"
    fields = {name: cells if name == kind else None for name in MIXED.to_schema()}
    return pl.DataFrame(fields).to_struct().cast(MIXED)


def read_classes(labels: pl.Series, matching: Matching, note: Callable[[str], None]) -> pl.Series:
    """Each label as the commonest spelling of its class, or as the number that the file stored."""
    reader = LabelReader(matching, lambda message: None, Spellings())
    if labels.dtype == pl.String:
        spelling = pl.first().str.strip_chars()
        by_use = pl.first().sort_by(pl.len().over(spelling), descending=True, maintain_order=True)
        reader.read(labels.to_frame("label").select(by_use).to_series().alias(labels.name))
    classes = reader.read(labels)
    _note_spellings(labels.cast(pl.String), classes, note)
    is_stored = labels.dtype.is_integer() or labels.dtype == pl.Boolean
    return labels.set(classes.is_null(), None) if is_stored else classes


def read_with_votes(
    classes: pl.Series, votes: pl.Series, matching: Matching, note: Callable[[str], None]
) -> pl.Series:
    """A table's `classes` and then the votes on its rows, with each class spelt one way."""
    own, voted = (set(map(loose_label, _distinct(part))) - {""} for part in (classes, votes))
    if own and voted and own.isdisjoint(voted):
        raise InputError(
            f"The votes, such as {min(voted)!r}, share no class with the labels, such as "
            f"{min(own)!r}. Write the classes in one way in both."
        )
    if matching != "exact" and MINUS_ONE in voted - own:
        if len(own) > 1:  # the labels show what the classes are
            matching = "loose"
        elif matching == "auto" and minus_one_beside((own | voted) - {MINUS_ONE}) == "doubtful":
            raise doubtful_minus_one("the votes")
    return read_classes(pl.concat([classes.cast(pl.String), votes]).alias("vote"), matching, note)


def doubtful_minus_one(where: str) -> InputError:
    return InputError(
        f"In {where}, -1 could be a class, or the mark of a row with no label. Pass --labels exact "
        "for a class, or --labels loose for no label."
    )


def _distinct(labels: pl.Series) -> list[str]:
    return labels.drop_nulls().unique().cast(pl.String).to_list()


def _note_spellings(typed: pl.Series, classes: pl.Series, note: Callable[[str], None]) -> None:
    pairs = pl.DataFrame({"typed": typed.str.strip_chars(), "class": classes})
    changed = [
        f"{spelling!r} as {'no label' if name is None else repr(name)}"
        for spelling, name in pairs.unique(maintain_order=True).iter_rows()
        if spelling and spelling != (name or "").strip()
    ]
    if changed:
        more = f", and {len(changed) - 3} more like these" if len(changed) > 3 else ""
        note(
            f"Some labels are read as others: {', '.join(changed[:3])}{more}. With --labels exact, "
            "every spelling is a class."
        )
