"""Where a labelled table is and how to read it, as one value."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from labelsieve.errors import InputError
from labelsieve.io._labels import Matching
from labelsieve.io._names import as_names
from labelsieve.io._request import ReadOptions


@dataclass(frozen=True)
class TableSource:
    """The fields are the commands' options. `path` is `-` for standard input."""

    path: str
    label: str | None = None
    id: str | None = None
    group: str | None = None
    ignore: Sequence[str] = ()
    use: Sequence[str] = ()
    embed: Sequence[str] = ()
    images: str | None = None
    proba: str | None = None
    votes: str | None = None
    labels: Matching = "auto"
    options: ReadOptions = field(default_factory=ReadOptions)
    trust_class: Sequence[str] = ()

    @classmethod
    def of(cls, path: str | Path, label: str | None, **keywords: Any) -> Self:
        """From keywords as users pass them: paths of either type, and one name or several."""
        for name, value in keywords.items():
            if name in ("ignore", "use", "embed"):
                keywords[name] = as_names(value)
            elif name == "trust_class":
                keywords[name] = _class_names(value)
            elif name in ("images", "proba", "votes") and value is not None:
                keywords[name] = checked_path(value)
        return cls(checked_path(path), label, **keywords)

    @property
    def name(self) -> str:
        return source_name(self.path)

    @property
    def files(self) -> list[str | None]:
        return [self.path, self.proba, self.votes, self.images]


def _class_names(given: Any) -> list[str]:
    """Unlike a column's name, a class may be any number, a date or False."""
    if given is None:
        return []
    is_one = isinstance(given, str | bytes) or not isinstance(given, Iterable)
    return list(map(str, [given] if is_one else given))


def checked_path(source: object) -> str:
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"This takes the path of a file or folder, and got a {type(source).__name__}. For a "
            "table in memory, call ls.audit, ls.RobustClassifier, ls.stress, ls.plan, "
            "ls.noise.corrupt or a learner of ls.online. An audit gets a folder from its save."
        )
    return os.fspath(source)


def source_name(source: str | Path) -> str:
    return "standard input" if source == "-" else Path(source).absolute().name


def images_of(source: str | Path, images: str | Path | None) -> Path:
    """Where a table's image paths start from."""
    return Path(source).parent if images is None else Path(images)
