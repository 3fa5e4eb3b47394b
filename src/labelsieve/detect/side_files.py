"""Files of votes and of probabilities, matched to a table's rows and classes."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import polars as pl

from labelsieve.detect.own_proba import column_of_class
from labelsieve.errors import InputError
from labelsieve.features.labelled import Labelled
from labelsieve.io import find_column, read_blocks, read_with_votes
from labelsieve.io.rewriting import LabelledFile
from labelsieve.io.source import TableSource

Note = Callable[[str], None]


class SideFile(NamedTuple):
    frame: pl.DataFrame
    goes_by_id: bool  # and else by the rows' positions


def read_votes(source: TableSource, table: Labelled, note: Note) -> tuple[pl.Series, SideFile]:
    """The table's labels and the votes, with each class spelt one way in both."""
    options = replace(source.options, sheet=None)
    cells = LabelledFile.read(Path(source.votes or ""), None, "annotator", options).cells
    by_id = _id_column(cells, table)
    found = [
        by_id or find_column("row", cells.columns),
        *(find_column(name, cells.columns) for name in ("annotator", "vote")),
    ]
    if None in found or cells.is_empty():
        raise InputError(
            "The votes need rows, and the columns row (or the one that --id names), annotator and "
            f"vote. Theirs are {', '.join(map(repr, cells.columns[:12]))}."
        )
    rows, annotators, votes = (_stripped(cells[str(name)]) for name in found)
    if by_id:
        rows = _positions(rows, table, "A vote is")
    own = table.classes.cast(pl.String)
    classes = read_with_votes(own, votes, source.labels, note)
    people = annotators.str.replace_all(r"\s+", " ").replace("", None).to_frame("name")
    annotators = people.select(pl.first("name").over(pl.col("name").str.to_lowercase())).to_series()
    frame = pl.DataFrame({"row": rows, "annotator": annotators, "vote": classes[len(own) :]})
    return classes[: len(own)], SideFile(frame, bool(by_id))


def read_proba(source: TableSource, table: Labelled, note: Note) -> SideFile:
    """In the table's order, by the file's ids or else its column `row`, if it has either."""
    path, options = Path(source.proba or ""), replace(source.options, sheet=None)
    classes = table.classes.drop_nulls().unique(maintain_order=True).cast(pl.String).to_list()
    try:
        for anchor in (classes[0], f"p_{classes[0]}", ""):
            try:
                cells = LabelledFile.read(path, None, anchor, options).cells
                break
            except InputError:
                if not anchor:
                    raise
        names = [str(column_of_class(name, cells.columns)) for name in classes]
        blocks = read_blocks(path, [], options=options, note=note, wanted=names)
        proba = pl.concat([block.features.cast(pl.Float64) for block in blocks])
    except (InputError, pl.exceptions.PolarsError) as error:
        raise InputError(f"--proba needs a column of numbers for each class. {error}") from error
    by_id = _id_column(cells, table)
    if by_id and len(cells) == len(table.classes) and _are_equal(cells[by_id], table.ids):
        return SideFile(proba, True)
    if by_id:
        rows = _positions(_stripped(cells[by_id]), table, "Probabilities are")
    elif (by_row := find_column("row", cells.columns)) and by_row not in names:
        rows = _stripped(cells[by_row]).cast(pl.Int64, strict=False)
    else:
        _refuse_other_order(cells.drop(names), source)
        return SideFile(proba, False)
    if not rows.sort().equals(pl.int_range(len(table.classes), eager=True), check_dtypes=False):
        raise InputError(
            f"The column {by_id or 'row'!r} of the probabilities must name each of the table's "
            f"{len(table.classes):,} rows once{'' if by_id else ', counting from 0'}."
        )
    return SideFile(proba[rows.arg_sort()], bool(by_id))


def _id_column(cells: pl.DataFrame, table: Labelled) -> str | None:
    return None if table.ids is None else find_column(table.ids.name, cells.columns)


def _stripped(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.String).str.strip_chars()


def _are_equal(cells: pl.Series, others: pl.Series | None) -> bool:
    return others is not None and _stripped(cells).equals(_stripped(others))


def _positions(named: pl.Series, table: Labelled, subject: str) -> pl.Series:
    assert table.ids is not None
    ids = _stripped(table.ids)
    if ids.drop_nulls().n_unique() < ids.count():
        raise InputError(f"Some rows share their {ids.name!r}, so they must be named by `row`.")
    known = {name: row for row, name in enumerate(ids) if name is not None}
    rows = named.replace_strict(known, default=None, return_dtype=pl.Int64)
    if rows.has_nulls():
        unknown = named.filter(rows.is_null())[0]
        raise InputError(f"{subject} for {unknown!r}, which no row has as its id.")
    return rows


def _refuse_other_order(others: pl.DataFrame, source: TableSource) -> None:
    """A further column that the table has too shows whether the two are in one order."""
    if not others.width or not Path(source.path).is_file():
        return
    table = LabelledFile.read(Path(source.path), None, source.label or "", source.options).cells
    for cells in others:
        own = _stripped(table[name]) if (name := find_column(cells.name, table.columns)) else None
        if (
            own is not None
            and not _are_equal(cells, own)
            and _are_equal(_stripped(cells).sort(), own.sort())
        ):
            raise InputError(
                f"By their column {cells.name!r}, the probabilities are in another order than "
                "the table. Name a column of ids that both have with --id."
            )
