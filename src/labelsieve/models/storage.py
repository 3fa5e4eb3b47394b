"""A model as a zip of JSON and plain arrays."""

from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from labelsieve.detect.schema import COMMITTEE_PARTS
from labelsieve.errors import InputError
from labelsieve.io import StoredFormat
from labelsieve.models.default_model import DefaultModel
from labelsieve.models.schema import ESTIMATORS

_FORMAT = StoredFormat("model", 4, COMMITTEE_PARTS)
MODEL_FILE = _FORMAT.kind
_FIELDS = ESTIMATORS["RobustClassifier"].fields
_WRAPPED = ("estimator", "estimator_")  # the keys that go into the skops file


def write_model(path: Path, attributes: dict[str, Any], with_rows: bool) -> None:
    if (default := DefaultModel.within(attributes)) and not with_rows:
        default.refuse_rows()
    stored = {key: attributes[name] for key, name in _FIELDS.items() if name in attributes}
    # A generator's state and a folder on this machine mean nothing to a fitted model elsewhere.
    stored |= {"images": None, "random_state": _plain_seed(stored["random_state"])}
    wrapped = {key: stored.pop(key, None) for key in _WRAPPED}
    files: dict[str, bytes] = {}
    header: dict[str, Any] = {"model": {k: _FORMAT.encoded(v, files) for k, v in stored.items()}}
    if not default:
        from labelsieve.models import estimator_storage  # imports scikit-learn

        header["scikit-learn"] = estimator_storage.SCIKIT_LEARN
        files["estimator.skops"] = estimator_storage.dumped(wrapped, with_rows)
    _FORMAT.write(path, header, files, compress=True)


def read_model(path: Path, trusted_types: Sequence[str] = ()) -> dict[str, Any]:
    """The attributes of a `RobustClassifier`."""
    with _FORMAT.opened(path) as (header, read):
        stored = {key: _FORMAT.decoded(value, read) for key, value in header["model"].items()}
        if is_wrapper := "scikit-learn" in header:
            from labelsieve.models import estimator_storage

            content = read("estimator.skops")
            wrapped = estimator_storage.loaded(content, header["scikit-learn"], trusted_types)
            stored |= {key: wrapped[key] for key in _WRAPPED}
        # Formats 1 and 2 have keys that are no longer written.
        attributes = {_FIELDS.get(key, key): value for key, value in stored.items()}
        if is_wrapper == bool(default := DefaultModel.within(attributes)):
            raise ValueError("it holds two models, or none")
        if default:
            default.check()
        return attributes


def read_default_model(path: Path) -> DefaultModel | None:
    """None if the file holds another model, which only `RobustClassifier.load` can open."""
    with _FORMAT.opened(path) as (header, _):
        return None if "scikit-learn" in header else DefaultModel.within(read_model(path))


def file_columns(names: Sequence[Hashable]) -> list[str]:
    """A model's columns, as a file would name them."""
    if not all(isinstance(name, str) for name in names):
        raise InputError(
            "The model was fitted without column names, so a file's columns cannot be matched "
            "to it. Fit it on a frame, or predict in Python."
        )
    return list(map(str, names))


def _plain_seed(seed: Any) -> int | None:
    return int(seed) if isinstance(seed, int | np.integer) else None
