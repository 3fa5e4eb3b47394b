"""A model as a zip of JSON and plain arrays."""

from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from labelsieve.detect.schema import COMMITTEE_PARTS
from labelsieve.errors import InputError
from labelsieve.features.disclosure import FEWEST_ROWS
from labelsieve.io import StoredFormat

# What a fitted estimator knows of each training row. No prediction needs it.
OF_SINGLE_ROWS = ("p_wrong_", "flagged_", "kept_")

_FORMAT = StoredFormat("model", 3, COMMITTEE_PARTS)
MODEL_FILE = _FORMAT.kind
_WRAPPED = ("estimator", "estimator_")


def write_model(path: Path, attributes: dict[str, Any], with_rows: bool) -> None:
    if not with_rows:
        refuse_rows_of_default_model(attributes)
    own = {k: v for k, v in attributes.items() if k not in (*_WRAPPED, *OF_SINGLE_ROWS)}
    # A generator's state and a folder on this machine mean nothing to a fitted model elsewhere.
    own |= {"images": None, "random_state": _plain_seed(own["random_state"])}
    files: dict[str, bytes] = {}
    header: dict[str, Any] = {"model": {k: _FORMAT.encoded(v, files) for k, v in own.items()}}
    if "estimator_" in attributes:
        from labelsieve.models import estimator_storage as estimators  # imports scikit-learn

        header["scikit-learn"] = estimators.SCIKIT_LEARN
        wrapped = {name: attributes[name] for name in _WRAPPED}
        files["estimator.skops"] = estimators.dumped(wrapped, with_rows)
    _FORMAT.write(path, header, files, compress=True)


def read_model(path: Path, trusted_types: Sequence[str]) -> dict[str, Any]:
    with _FORMAT.opened(path) as (header, read):
        attributes = {name: _FORMAT.decoded(value, read) for name, value in header["model"].items()}
        if "scikit-learn" not in header:
            check_default_model(attributes)
            return attributes
        from labelsieve.models import estimator_storage as estimators

        if "committee_" in attributes:
            raise ValueError("it holds two models")
        content = read("estimator.skops")
        wrapped = estimators.loaded(content, header["scikit-learn"], trusted_types)
        return attributes | {name: wrapped[name] for name in _WRAPPED}


def refuse_rows_of_default_model(attributes: dict[str, Any]) -> None:
    if "committee_" in attributes and attributes["committee_"].holds_rows:
        raise InputError(
            "This model holds its training rows, and so would the file: an earlier release fitted "
            f"it, or its table lacks two classes of {FEWEST_ROWS} rows. Train on more "
            "rows, or call RobustClassifier.save(path, with_rows=True)."
        )


def check_default_model(attributes: dict[str, Any]) -> None:
    blank = attributes["preparer_"].encoder.features([], 1)
    attributes["committee_"].check(blank, len(attributes["classes_"]))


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
