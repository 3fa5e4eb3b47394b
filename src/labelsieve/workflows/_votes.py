"""A file of votes, matched to a table's rows and classes."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from labelsieve.data import find_column, read_classes
from labelsieve.data.rewriting import LabelledFile
from labelsieve.errors import InputError
from labelsieve.workflows._inputs import Notes
from labelsieve.workflows._labelled import Labelled
from labelsieve.workflows._recipe import Recipe


def read_votes(
    recipe: Recipe, source: str, table: Labelled, note: Notes
) -> tuple[pl.Series, pl.DataFrame]:
    """The table's labels and the votes, with each class spelt one way in both."""
    cells = LabelledFile.read(
        Path(source), None, "annotator", replace(recipe.options, sheet=None)
    ).cells
    by_id = None if table.ids is None else find_column(table.ids.name, cells.columns)
    found = [
        by_id or find_column("row", cells.columns),
        *(find_column(name, cells.columns) for name in ("annotator", "vote")),
    ]
    if None in found or cells.is_empty():
        raise InputError(
            "The votes need rows, and the columns row (or the one that --id names), annotator and "
            f"vote. Theirs are {', '.join(map(repr, cells.columns[:12]))}."
        )
    rows, annotators, votes = (cells[str(name)].cast(pl.String).str.strip_chars() for name in found)
    if by_id and table.ids is not None:
        rows = _positions(rows, table.ids.cast(pl.String).str.strip_chars())
    own = table.classes.cast(pl.String)
    classes = read_classes(pl.concat([own, votes]).alias("vote"), recipe.labels, note)
    people = annotators.str.replace_all(r"\s+", " ").replace("", None).to_frame("name")
    annotators = people.select(pl.first("name").over(pl.col("name").str.to_lowercase())).to_series()
    frame = pl.DataFrame({"row": rows, "annotator": annotators, "vote": classes[len(own) :]})
    return classes[: len(own)], frame


def _positions(named: pl.Series, ids: pl.Series) -> pl.Series:
    if ids.drop_nulls().n_unique() < ids.count():
        raise InputError(f"Some rows share their {ids.name!r}, so votes must name rows by `row`.")
    known = {name: row for row, name in enumerate(ids) if name is not None}
    rows = named.replace_strict(known, default=None)
    if rows.has_nulls():
        raise InputError(
            f"A vote is for {named.filter(rows.is_null())[0]!r}, which no row has as its id."
        )
    return rows
