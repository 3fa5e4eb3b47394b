"""Columns of texts or image paths as a pretrained model's vectors, cached by their content."""

import hashlib
import sqlite3
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from labelsieve.errors import InputError
from labelsieve.features.encoder import is_free_text
from labelsieve.features.pretrained import Pretrained, cache_folder, pretrained
from labelsieve.features.screening import holds_images
from labelsieve.io import Typed, factorized
from labelsieve.io.images import image_bytes

Progress = Callable[[int, int], None]  # items done, and in all

_BATCH = 32  # more are quicker on a GPU, and take more memory


@dataclass(frozen=True)
class Embedding:
    model: str
    fingerprint: str
    column: Hashable

    def columns(self, cells: Typed, images: Path, progress: Progress) -> list[Typed]:
        """A column of numbers for each place in the vectors. A blank cell is missing in all."""
        model = pretrained(self.model)
        if model.fingerprint != self.fingerprint:
            raise InputError(f"The weights of {self.model!r} have changed. Train again.")
        which, distinct = factorized(cells.cells)
        names = [name for name in distinct if name and name.strip()]
        if model.sees_images:
            items = image_bytes(images, names)
        else:  # texts of like length pad each other least
            items = ((text, text.encode()) for text in sorted(names, key=len))
        found = {}
        for name, vector in _cached_vectors(model, items):
            found[name] = vector
            progress(len(found), len(names))
        if not found:
            return []
        blank = np.full_like(found[names[0]], np.nan)
        vectors = np.array([found.get(name, blank) for name in distinct]).T
        return [
            Typed(f"{self.column} by {self.model} {place}", "number", values[which])
            for place, values in enumerate(vectors)
        ]


def plan_embeddings(
    models: Sequence[str], columns: Sequence[Typed], unused: Iterable[Hashable]
) -> list[Embedding]:
    """Each model takes every column of its kind: free text, or paths of images."""
    plans = []
    for name in models:
        model = pretrained(name)
        texts = [column for column in columns if column.name not in unused and is_free_text(column)]
        suited = list(filter(holds_images, columns)) if model.sees_images else texts
        if not suited:
            kind = "paths of images" if model.sees_images else "free text"
            raise InputError(f"{name!r} takes {kind}, and no column holds that.")
        plans += [Embedding(name, model.fingerprint, column.name) for column in suited]
    return plans


def _cached_vectors(
    model: Pretrained, items: Iterable[tuple[str, bytes]]
) -> Iterator[tuple[str, NDArray[np.float32]]]:
    folder = cache_folder()
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)  # vectors tell something of the data
    path = folder / f"vectors-{model.fingerprint}.sqlite"
    try:
        with closing(sqlite3.connect(path, timeout=60)) as cache:
            cache.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
            waiting: list[tuple[str, bytes]] = []
            for name, content in items:
                if (vector := _stored(cache, content)) is not None:
                    yield name, vector
                    continue
                waiting.append((name, content))
                if len(waiting) == _BATCH:
                    yield from _computed(model, cache, waiting)
                    waiting = []
            yield from _computed(model, cache, waiting) if waiting else ()
    except sqlite3.Error as error:
        raise InputError(
            f"The cache {str(path)!r} failed: {error}. It is safe to delete."
        ) from error


def _stored(cache: sqlite3.Connection, content: bytes) -> NDArray[np.float32] | None:
    key = hashlib.sha256(content).digest()
    row = cache.execute("SELECT vector FROM vectors WHERE key = ?", [key]).fetchone()
    return None if row is None else np.frombuffer(row[0], "<f4")


def _computed(
    model: Pretrained, cache: sqlite3.Connection, batch: list[tuple[str, bytes]]
) -> Iterator[tuple[str, NDArray[np.float32]]]:
    # Equal contents get the very same vector, so that they are seen to be copies.
    distinct = {content: name for name, content in batch}
    vectors = model.vectors([(name, content) for content, name in distinct.items()]).astype("<f4")
    found = dict(zip(distinct, vectors, strict=True))
    rows = [(hashlib.sha256(content).digest(), v.tobytes()) for content, v in found.items()]
    with cache:
        cache.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
    return ((name, found[content]) for name, content in batch)
