"""Columns that would vouch for a label without being evidence. Streams use this too: no SciPy."""

from collections.abc import Hashable, Mapping
from typing import Any

from labelsieve.features.screening._identifiers import (
    ID,
    PATH,
    ROW_NUMBER,
    holds_images,
    ids_and_paths,
)
from labelsieve.features.screening._leaks import LABEL_COPY, LABEL_ORDER, leaks, tells_labels
from labelsieve.io import Targets, Typed, as_names, column_named

__all__ = [
    "ID",
    "LABEL_COPY",
    "LABEL_ORDER",
    "PATH",
    "ROW_NUMBER",
    "has_spare_leaks",
    "holds_images",
    "notes_on_unused",
    "tells_labels",
    "unused",
]


def unused(
    columns: list[Typed], use: Any = (), targets: Targets | None = None
) -> dict[Hashable, str]:
    """Ids, paths and any leaks of `targets`, each with what it seems to be, unless in `use`."""
    spelt = {str(column.name): column.name for column in columns}
    wanted = {spelt[column_named(name, list(spelt))] for name in as_names(use)}
    left_out = ids_and_paths(columns)
    if targets is not None:
        left_out |= leaks([column for column in columns if column.name not in left_out], targets)
    # An array with nothing else is surely meant as features.
    if set(left_out) == set(spelt.values()) == {0} and left_out[0] != PATH:
        return {}
    return {name: what for name, what in left_out.items() if name not in wanted}


def notes_on_unused(left_out: Mapping[Hashable, str]) -> list[str]:
    return [
        f"Column {name!r} seems to be {what}, so it is not used as evidence. To use it, pass "
        f"--use {name} (in Python, use=[{name!r}])."
        for name, what in left_out.items()
    ]


def has_spare_leaks(columns: list[Typed], targets: Targets, use: Any) -> bool:
    """Where no other column tells the classes apart, the one that does is what they rest on."""
    left_out = unused(columns, use, targets)
    others = [column for column in columns if column.name not in left_out]
    if not others or not {LABEL_COPY, LABEL_ORDER} & set(left_out.values()):
        return False
    return tells_labels(others, targets.given, len(targets.classes))
