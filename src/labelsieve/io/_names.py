"""Column names: matching what the user typed against what the table has."""

import difflib
import re
import unicodedata
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from labelsieve.errors import InputError

_SHOWN = 12  # columns in a message, which should fit a few lines


def loose_name(name: str) -> str:
    """The name without its letter case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def literal_name(name: str) -> str:
    """Polars takes `*` and `^...$` for patterns, but not with a space after them."""
    return f"{name} " if name == "*" or (name[:1], name[-1:]) == ("^", "$") else name


def list_name(name: str) -> str:
    """The column that `name` would be one number of, as `vector.3` is of `vector`."""
    return re.sub(r"(?<=.)\.\d+$", "", name)


def unnamed(place: int) -> str:
    """What a column with no name is called, as in pandas."""
    return f"Unnamed: {place}"


def anchor_among(names: Sequence[str]) -> str:
    """The first that a header must spell out, if any."""
    return next((name for name in names if not re.match(r"unnamed:\d", loose_name(name))), "")


def find_column(name: str, columns: Collection[str]) -> str | None:
    if name in columns:
        return name
    matches = [column for column in columns if loose_name(column) == loose_name(name)]
    if len(matches) > 1:
        raise InputError(f"{name!r} could be {_listed(matches)}. Type the name exactly.")
    return matches[0] if matches else None


def column_named(name: str, columns: Sequence[str]) -> str:
    if (found := find_column(name, columns)) is None:
        raise no_such_column(name, columns)
    return found


def as_names(given: Any) -> list[str]:
    """One name or path may stand for a list of one, and None for none."""
    return list(map(str, [given] if isinstance(given, str | int | Path) else given or ()))


def near_matches(name: str, columns: Sequence[str], cutoff: float = 0.6) -> list[str]:
    spelt = {loose_name(column): column for column in columns}
    return [spelt[key] for key in difflib.get_close_matches(loose_name(name), spelt, cutoff=cutoff)]


def no_such_column(name: str, columns: Sequence[str]) -> InputError:
    near = near_matches(name, columns)
    hint = f" Did you mean {_listed(near)}?" if near else ""
    shown = ", ".join(repr(column[:40]) for column in columns[:_SHOWN])
    more = f", ... {columns[-1]!r}" if len(columns) > _SHOWN else ""
    return InputError(f"There is no column {name!r}.{hint} The columns are {shown}{more}.")


def _listed(names: Sequence[str]) -> str:
    return " or ".join(map(repr, names))


def ignored_columns(ignore: Sequence[str], label: str) -> Sequence[str]:
    ignore = as_names(ignore)
    if loose_name(label) in map(loose_name, ignore):
        raise InputError(f"{label!r} is the label, so it cannot be ignored.")
    return ignore


def id_header(name: str, taken: Sequence[str]) -> str:
    return f"{name}_id" if name in taken else name
