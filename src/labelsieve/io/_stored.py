"""Our own files: a zip of JSON and plain arrays, never a pickle."""

import dataclasses
import datetime
import decimal
import io
import json
import os
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from labelsieve import __version__
from labelsieve.errors import InputError
from labelsieve.io._outputs import OutputKind, check_outputs
from labelsieve.io._writing import replacing

Read = Callable[[str], bytes]

_STAMP = (1980, 1, 1, 0, 0, 0)  # so that equal models are equal files
_MOMENTS: dict[str, Any] = {
    "datetime": datetime.datetime,
    "date": datetime.date,
    "time": datetime.time,
}


class Part:
    """How a dataclass or named tuple is stored: its keys in the file, and the field of each.

    `Part(Mark, "name size", crc="checksum")` has three keys. The first two are also the fields'
    names, and the key `crc` holds the field `checksum`. A key that an older file lacks leaves its
    field at the default, and the `dropped` keys of one are passed over. A table that no longer fits
    its class fails here, and not in a file.
    """

    def __init__(self, kind: type, keys: str = "", /, dropped: str = "", **renamed: str) -> None:
        self._dropped = dropped.split()
        self.kind, self.fields = kind, {key: key for key in keys.split()} | renamed
        self.path = f"{kind.__module__}.{kind.__name__}"
        if unmatched := set(self.fields.values()) ^ set(_field_names(kind)):
            raise TypeError(f"{kind.__name__} and its stored keys differ in {sorted(unmatched)}.")

    def items(self, value: Any) -> list[tuple[str, Any]]:
        """Each key, with what `value` has for it."""
        return [(key, getattr(value, field)) for key, field in self.fields.items()]

    def built(self, stored: Mapping[str, Any]) -> Any:
        kept = [key for key in stored if key not in self._dropped]
        return self.kind(**{self.fields[key]: stored[key] for key in kept})


def _field_names(kind: Any) -> list[str]:
    return list(getattr(kind, "_fields", None) or [f.name for f in dataclasses.fields(kind)])


class StoredFormat:
    """`parts` is what such a file may hold, by the name that each has there."""

    def __init__(self, noun: str, version: int, parts: Mapping[str, Part]) -> None:
        self._noun, self._version, self._parts = noun, version, parts
        self._names = {part.kind: name for name, part in self._parts.items()}

    def write(
        self, path: Path, header: dict[str, Any], files: dict[str, bytes], compress: bool
    ) -> None:
        known = {"format": f"labelsieve {self._noun}", "version": self._version}
        text = json.dumps(known | {"labelsieve": __version__} | header)
        method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
        check_outputs({path: self.kind}, [])
        with replacing(path) as temporary, temporary.open("wb") as file:
            with zipfile.ZipFile(file, "w") as archive:
                for name, content in {f"{self._noun}.json": text.encode(), **files}.items():
                    archive.writestr(zipfile.ZipInfo(name, _STAMP), content, method, 1)
            file.flush()
            if temporary.is_file():
                os.fsync(file.fileno())

    @property
    def kind(self) -> OutputKind:
        return OutputKind(
            f"{'an' if self._noun[0] in 'aeiou' else 'a'} {self._noun}", self.is_kind_of
        )

    def is_kind_of(self, path: Path) -> bool:
        return zipfile.is_zipfile(path) and zipfile.Path(path, f"{self._noun}.json").exists()

    @contextmanager
    def opened(self, path: Path, advice: str = "") -> Iterator[tuple[dict[str, Any], Read]]:
        """The header, and a reader of the other files. A failure in the block counts as damage."""
        if not path.is_file():
            raise InputError(f"There is no file {str(path)!r}.")
        with path.open("rb") as file:
            try:
                with zipfile.ZipFile(file) as archive:
                    header = json.loads(archive.read(f"{self._noun}.json"))
                    self._check(header)
                    yield header, archive.read
            except (InputError, MemoryError):
                raise
            except (Exception, pl.exceptions.PanicException) as error:
                # Damage can show in the zip, the JSON, an array, a frame or a part.
                raise InputError(
                    f"{str(path)!r} is damaged, or is not a {self._noun} that labelsieve saved "
                    f"({error}).{advice}"
                ) from error

    def _check(self, header: dict[str, Any]) -> None:
        if header["format"] != f"labelsieve {self._noun}":
            raise ValueError(f"it is a {header['format']}")
        if header["version"] > self._version:
            raise InputError(
                f"The {self._noun} has format {header['version']}, and this labelsieve reads up to "
                f"format {self._version}. Install labelsieve {header['labelsieve']} or newer."
            )

    def encoded(self, value: Any, files: dict[str, bytes]) -> Any:
        """`value` as JSON takes it. Its arrays and frames are added to `files`."""
        if type(value) in (str, int, float, bool, type(None)):
            return value
        if name := self._names.get(type(value)):
            fields = {key: self.encoded(one, files) for key, one in self._parts[name].items(value)}
            return {"part": name, "fields": fields}
        if isinstance(value, np.ndarray) and value.dtype != object:
            file, name = io.BytesIO(), f"{len(files)}.npy"
            np.save(file, value, allow_pickle=False)
            files[name] = file.getvalue()
            return {"array": name}
        if getattr(value, "format", None) == "csr":
            parts = [value.data, value.indices, value.indptr, list(value.shape)]
            return {"sparse": self.encoded(parts, files)}
        if isinstance(value, pl.DataFrame):
            name = f"{len(files)}.arrow"
            files[name] = value.write_ipc(None, compat_level=pl.CompatLevel.oldest()).getvalue()
            return {"frame": name}
        if isinstance(value, dict):
            return {"dict": [self.encoded(list(pair), files) for pair in value.items()]}
        if isinstance(value, list | tuple | np.ndarray):
            items = [self.encoded(item, files) for item in value]
            tag = "tuple" if type(value) is tuple else "objects"
            return items if isinstance(value, list) else {tag: items}
        return self._encoded_cell(value)

    def _encoded_cell(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            is_time = value.dtype.kind in "mM"
            value = (value.astype(f"{value.dtype.kind}8[us]") if is_time else value).item()
        if isinstance(value, str | int | float | None):
            return value
        if isinstance(value, Path | decimal.Decimal):
            return str(value) if isinstance(value, Path) else float(value)
        if isinstance(value, datetime.timedelta):
            return value.total_seconds()
        for name, kind in _MOMENTS.items():
            if isinstance(value, kind):
                return {"moment": name, "text": value.isoformat()}
        raise InputError(
            f"The {self._noun} holds {value!r}, which cannot be stored. Make classes and column "
            "names texts or numbers."
        )

    def decoded(self, value: Any, read: Read) -> Any:
        match value:
            case list():
                return [self.decoded(item, read) for item in value]
            case {"part": name, "fields": fields}:
                stored = {key: self.decoded(one, read) for key, one in fields.items()}
                return self._parts[name].built(stored)
            case {"array": name}:
                return np.load(io.BytesIO(read(name)), allow_pickle=False)
            case {"sparse": parts}:
                from scipy import sparse  # streams do without SciPy

                *arrays, shape = self.decoded(parts, read)
                matrix = sparse.csr_array(tuple(arrays), shape=shape)
                matrix.check_format()
                return matrix
            case {"frame": name}:
                return pl.read_ipc(io.BytesIO(read(name)))
            case {"dict": pairs}:
                return dict(self.decoded(pairs, read))
            case {"tuple": items}:
                return tuple(self.decoded(items, read))
            case {"objects": items}:
                return np.array(self.decoded(items, read), object)
            case {"moment": kind, "text": text}:
                return _MOMENTS[kind].fromisoformat(text)
        return value
