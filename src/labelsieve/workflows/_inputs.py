"""What the jobs share in taking their input."""

from collections.abc import Sequence
from pathlib import Path

from labelsieve.data import as_names, loose_name
from labelsieve.data.source import source_name as source_name
from labelsieve.errors import InputError
from labelsieve.errors import Notes as Notes


def ignored_columns(ignore: Sequence[str], label: str) -> Sequence[str]:
    ignore = as_names(ignore)
    if loose_name(label) in map(loose_name, ignore):
        raise InputError(f"{label!r} is the label, so it cannot be ignored.")
    return ignore


def images_of(source: str | Path, images: str | Path | None) -> Path:
    """Where a table's image paths start from."""
    return Path(source).parent if images is None else Path(images)


def id_header(name: str, taken: Sequence[str]) -> str:
    return f"{name}_id" if name in taken else name
