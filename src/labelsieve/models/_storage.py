"""A model as a zip of JSON and plain arrays. The parts' field names are the format."""

import dataclasses
import io
import json
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import sklearn

from labelsieve import __version__
from labelsieve.data import replacing, tabular
from labelsieve.errors import InputError
from labelsieve.models._bins import Bins
from labelsieve.models._committee import Committee
from labelsieve.models._densities import Densities
from labelsieve.models._forest import Forest
from labelsieve.models._linear import Linear
from labelsieve.models._trees import Nodes
from labelsieve.models._views import Layout, Space
from labelsieve.noise.blending import Blend

FORMAT, VERSION = "labelsieve model", 1

_PARTS: dict[str, Any] = {
    part.__name__: part
    for part in (
        *(Bins, Blend, Committee, Densities, Forest, Layout, Linear, Nodes, Space),
        *(tabular.Embedding, tabular.Levels, tabular.Preparer, tabular.Scale),
        *(tabular.TableEncoder, tabular.Terms, tabular.Vocabulary),
    )
}
_WRAPPED = ("estimator", "estimator_")
_STAMP = (1980, 1, 1, 0, 0, 0)  # so that equal models are equal files


def write_model(path: Path, attributes: dict[str, Any]) -> None:
    own = {name: value for name, value in attributes.items() if name not in _WRAPPED}
    # A generator's state and a folder on this machine mean nothing to a fitted model elsewhere.
    own |= {"images": None, "random_state": _plain_seed(own["random_state"])}
    header: dict[str, Any] = {"format": FORMAT, "version": VERSION, "labelsieve": __version__}
    files: dict[str, bytes] = {}
    header["model"] = {name: _encoded(value, files) for name, value in own.items()}
    if "estimator_" in attributes:
        header["scikit-learn"] = sklearn.__version__
        files["estimator.skops"] = _skops().dumps({name: attributes[name] for name in _WRAPPED})
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        for name, content in {"model.json": json.dumps(header).encode(), **files}.items():
            archive.writestr(zipfile.ZipInfo(name, _STAMP), content, zipfile.ZIP_DEFLATED, 1)


def read_model(path: Path, trusted_types: Sequence[str]) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"There is no file {str(path)!r}.")
    try:
        with zipfile.ZipFile(path) as archive:
            header = json.loads(archive.read("model.json"))
            _check_versions(header)
            attributes = {name: _decoded(value, archive) for name, value in header["model"].items()}
            if "scikit-learn" in header:
                return attributes | _wrapped(archive.read("estimator.skops"), trusted_types)
        attributes["committee_"].check()
    except (InputError, OSError, MemoryError):
        raise
    except Exception as error:  # damage can show in the zip, the JSON, an array or a part
        raise InputError(
            f"{str(path)!r} is damaged, or is not a model that labelsieve saved ({error})."
        ) from error
    return attributes


def _check_versions(header: dict[str, Any]) -> None:
    if header["format"] != FORMAT:
        raise ValueError(f"it is a {header['format']}")
    if header["version"] > VERSION:
        raise InputError(
            f"The model has format {header['version']}, and this labelsieve reads up to format "
            f"{VERSION}. Install labelsieve {header['labelsieve']} or newer."
        )
    needed = header.get("scikit-learn", sklearn.__version__)
    if needed.split(".")[:2] != sklearn.__version__.split(".")[:2]:
        raise InputError(
            f"The model wraps an estimator of scikit-learn {needed}, and {sklearn.__version__} is "
            "installed. Install that version, or fit the model again."
        )


def _wrapped(content: bytes, trusted_types: Sequence[str]) -> dict[str, Any]:
    skops = _skops()
    if unknown := sorted(set(skops.get_untrusted_types(data=content)) - set(trusted_types)):
        raise InputError(
            f"The model's estimator holds types that could run code. If you trust its source, load "
            f"it in Python with trusted_types={unknown}."
        )
    return dict(skops.loads(content, trusted=list(trusted_types)))


def _skops() -> Any:
    try:
        import skops.io
    except ImportError as error:
        raise InputError("A wrapped estimator is stored with skops: pip install skops") from error
    return skops.io


def _plain_seed(seed: Any) -> int | None:
    return int(seed) if isinstance(seed, int | np.integer) else None


def _encoded(value: Any, files: dict[str, bytes]) -> Any:
    kind = type(value).__name__
    if _PARTS.get(kind) is type(value):
        names = getattr(value, "_fields", None) or [f.name for f in dataclasses.fields(value)]
        return {
            "part": kind,
            "fields": {name: _encoded(getattr(value, name), files) for name in names},
        }
    if isinstance(value, np.ndarray) and value.dtype != object:
        file, name = io.BytesIO(), f"{len(files)}.npy"
        np.save(file, value, allow_pickle=False)
        files[name] = file.getvalue()
        return {"array": name}
    if isinstance(value, dict):
        return {"dict": [_encoded(list(pair), files) for pair in value.items()]}
    if isinstance(value, list | tuple | np.ndarray):
        items = [_encoded(item, files) for item in value]
        return (
            items if isinstance(value, list) else {"tuple" if kind == "tuple" else "objects": items}
        )
    if isinstance(value, np.generic | Path):
        return str(value) if isinstance(value, Path) else value.item()
    if isinstance(value, str | int | float | None):
        return value
    raise InputError(
        f"The model holds {value!r}, which cannot be stored. Make classes and column names texts "
        "or numbers."
    )


def _decoded(value: Any, archive: zipfile.ZipFile) -> Any:
    match value:
        case list():
            return [_decoded(item, archive) for item in value]
        case {"part": kind, "fields": fields}:
            return _PARTS[kind](**{name: _decoded(item, archive) for name, item in fields.items()})
        case {"array": name}:
            return np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
        case {"dict": pairs}:
            return dict(_decoded(pairs, archive))
        case {"tuple": items}:
            return tuple(_decoded(items, archive))
        case {"objects": items}:
            return np.array(_decoded(items, archive), object)
    return value
