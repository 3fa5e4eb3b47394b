"""A file, or a folder of images, as a whole labelled table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from labelsieve.data import Matching, ReadOptions, Typed, loose_name, read_classes, read_table
from labelsieve.data.images import class_folders, image_names
from labelsieve.data.tabular import holds_images
from labelsieve.errors import InputError
from labelsieve.workflows._inputs import ignored_columns, images_of
from labelsieve.workflows._spellings import refuse_distinct_spellings


@dataclass(frozen=True)
class Columns:
    """The columns that the user has given a role."""

    label: str | None
    id: str | None
    group: str | None
    ignore: Sequence[str]


@dataclass(frozen=True)
class Labelled:
    features: pl.DataFrame
    classes: pl.Series
    ids: pl.Series | None  # as typed
    groups: pl.Series | None
    images: Path


def are_image_paths(cells: pl.Series) -> bool:
    return cells.dtype == pl.String and holds_images(Typed(cells.name, "text", cells))


def read_labelled(
    source: str | Path,
    columns: Columns,
    labels: Matching,
    options: ReadOptions,
    images: str | Path | None,
    note: Callable[[str], None],
) -> Labelled:
    if source != "-" and (names := image_names(Path(source))):
        if columns.group or columns.ignore:
            raise InputError("--group and --ignore need a table with the images' paths and labels.")
        table = class_folders(names)
        classes = read_classes(table["label"], "loose" if labels == "auto" else labels, note)
        return Labelled(table.select("path"), classes, table["path"], None, Path(source))
    if columns.label is None:
        raise InputError(
            "Name the column of labels with --label. Only a folder of images has none."
        )
    others = [name for name in (columns.id, columns.group) if name is not None]
    if loose_name(columns.label) in map(loose_name, others):
        raise InputError(f"{columns.label!r} is the label, so it cannot be the id or the group.")
    ignore = ignored_columns(columns.ignore, columns.label)
    block = read_table(source, [columns.label, *others], ignore, options, note)
    features, typed = block.features, block.roles[columns.label]
    classes = read_classes(typed, labels, note)
    if labels == "auto" and features.width:
        refuse_distinct_spellings(features, typed, classes)
    ids, groups = (
        None if name is None else block.roles[name] for name in (columns.id, columns.group)
    )
    if ids is not None and are_image_paths(ids):
        features = pl.DataFrame([*features, ids])  # they are no evidence, but their images are
    if groups is not None:
        groups = groups.cast(pl.String).str.strip_chars().str.to_lowercase()
    return Labelled(features, classes, ids, groups, images_of(source, images))
