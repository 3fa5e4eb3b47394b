"""A file, or a folder of images, as a whole labelled table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from labelsieve.errors import InputError
from labelsieve.features.label_checks import refuse_distinct_spellings
from labelsieve.features.matching import typed_columns
from labelsieve.features.screening import PATH, holds_images, notes_on_unused, unused
from labelsieve.io import (
    MINUS_ONE,
    Targets,
    Typed,
    ignored_columns,
    loose_name,
    read_classes,
    read_table,
)
from labelsieve.io.images import class_folders, image_names
from labelsieve.io.rewriting import LabelledFile
from labelsieve.io.source import TableSource, images_of


@dataclass(frozen=True)
class Labelled:
    features: pl.DataFrame
    classes: pl.Series  # all null where votes stand in for a column of labels
    ids: pl.Series | None  # as typed
    groups: pl.Series | None
    images: Path


def are_image_paths(cells: pl.Series) -> bool:
    return cells.dtype == pl.String and holds_images(Typed(cells.name, "text", cells))


def read_labelled(
    source: TableSource, note: Callable[[str], None], is_known: bool = False
) -> Labelled:
    """`is_known` is for a table that has been audited, and so has had its labels checked."""
    path, label, matching = source.path, source.label, source.labels
    if path != "-" and (names := image_names(Path(path))):
        if source.group or source.ignore:
            raise InputError("--group and --ignore need a table with the images' paths and labels.")
        table = class_folders(names)
        if matching == "auto" and MINUS_ONE not in table["label"]:  # a folder -1 may be a class
            matching = "loose"
        classes = read_classes(table["label"], matching, note)
        return Labelled(table.select("path"), classes, table["path"], None, Path(path))
    if label is None and source.votes is None:
        raise InputError("Name the column of labels with --label.")
    others = [name for name in (source.id, source.group) if name is not None]
    if label is not None and loose_name(label) in map(loose_name, others):
        raise InputError(f"{label!r} is the label, so it cannot be the id or the group.")
    ignore = ignored_columns(source.ignore, label or "")
    block = read_table(path, [label, *others] if label else others, ignore, source.options, note)
    features, classes = block.features, pl.repeat(None, block.height, dtype=pl.String, eager=True)
    if label is not None:
        classes = read_classes(block.roles[label], matching, note)
        if matching == "auto" and features.width and not is_known:
            refuse_distinct_spellings(features, block.roles[label], classes)
    ids, groups = (
        None if name is None else block.roles[name] for name in (source.id, source.group)
    )
    if ids is not None and are_image_paths(ids):
        features = pl.DataFrame([*features, ids])  # they are no evidence, but their images are
    if groups is not None:
        groups = groups.cast(pl.String).str.strip_chars().str.to_lowercase()
    return Labelled(features, classes, ids, groups, images_of(path, source.images))


def screened(table: Labelled, use: Sequence[str], note: Callable[[str], None]) -> Labelled:
    """Without ids and copies of the label, for models that would take every column."""
    targets = Targets.of(table.classes, None) if table.classes.count() else None
    found = unused(typed_columns(table.features), use, targets)
    left_out = {name: what for name, what in found.items() if what != PATH}
    for message in notes_on_unused(left_out):
        note(message)
    return replace(table, features=table.features.drop(map(str, left_out)))


def numbered(classes: pl.Series) -> pl.Series:
    """As whole numbers if all are written as such, so that the class after 1 is 2, and not 10."""
    if classes.dtype != pl.String:
        return classes
    numbers = classes.cast(pl.Int64, strict=False)
    return numbers if numbers.cast(pl.String).equals(classes) else classes


def read_as_stored(source: TableSource) -> LabelledFile:
    """The same rows, with all their columns untouched."""
    if names := image_names(Path(source.path)):
        return LabelledFile(class_folders(names), "label")
    anchor = source.label or source.id or source.group or ""
    return LabelledFile.read(Path(source.path), source.label, anchor, source.options)
