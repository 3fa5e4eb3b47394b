"""The rows and the models of a study."""

import hashlib
import inspect
import pickle
import pkgutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

import joblib
import numpy as np
import sklearn
from numpy.typing import NDArray
from sklearn.base import clone

from labelsieve import __version__
from labelsieve.detect.grouping import group_codes
from labelsieve.errors import InputError
from labelsieve.features.matching import typed_columns
from labelsieve.features.screening import notes_on_unused, unused
from labelsieve.io import Table, Targets, label_codes, rows_of


@dataclass(frozen=True)
class Study:
    """The labelled rows, whose labels are taken as true."""

    X: Any
    classes: NDArray[Any]
    truth: NDArray[np.int32]
    groups: NDArray[np.int32] | None

    @classmethod
    def of(cls, X: Any, y: Any, groups: Any = None, use: Any = ()) -> tuple[Self, list[str]]:
        """With notes on what was left out."""
        columns = typed_columns(X)
        targets = Targets.of(y, len(columns[0].cells))
        left_out = unused(columns, use, targets)
        notes = notes_on_unused(left_out)
        X, rows = Table(X).data, np.flatnonzero(targets.given >= 0)
        if left_out and hasattr(X, "columns"):  # else each of our models leaves them out itself
            X = X[[name for name in X.columns if name not in left_out]]
        elif left_out and isinstance(X, np.ndarray):
            X = X[:, [place for place in range(X.shape[1]) if place not in left_out]]
        if groups is not None:
            groups = group_codes(groups, len(targets.given))[rows]
        if len(rows) < len(targets.given):
            X = rows_of(X, rows)
            notes.append(f"Rows with no label are left out: {len(targets.given) - len(rows):,}.")
        return cls(X, targets.classes, targets.given[rows], groups), notes

    def __len__(self) -> int:
        return len(self.truth)

    def codes(self, labels: Any) -> NDArray[np.intp]:
        """Places in `classes`, and -1 for anything else."""
        which, names = label_codes(labels, None)
        known = {name: code for code, name in enumerate(self.classes.tolist())}
        return np.array([known.get(name, -1) for name in names])[which]

    def fingerprint(self) -> str:
        digest = hashlib.sha256(
            repr((__version__, sklearn.__version__, self.classes.tolist())).encode()
        )
        for name, _, cells in Table(self.X).typed():
            is_array = isinstance(cells, np.ndarray)
            plain = (
                cells.astype(float).tobytes()
                if is_array
                else cells.to_frame().write_ndjson().encode()
            )
            digest.update(repr(name).encode() + plain)
        return joblib.hash((digest.digest(), self.truth, self.groups))


def by_name(models: Any) -> dict[str, Any]:
    """From one, a list or a dict, of names and objects. `module:name` is imported."""
    if not isinstance(models, Mapping):
        named: dict[str, Any] = {}
        for model in models if isinstance(models, list | tuple) else [models]:
            name = model if isinstance(model, str) else type(model).__name__
            is_taken = name in named and not isinstance(model, str)
            named[f"{name} {len(named) + 1}" if is_taken else name] = model
        models = named
    return {
        str(name): _imported(model) if isinstance(model, str) and ":" in model else model
        for name, model in models.items()
    }


def _imported(path: str) -> Any:
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        found = pkgutil.resolve_name(path)
        is_model = not isinstance(found, type) and (
            hasattr(found, "fit") or hasattr(found, "learn_one")
        )
        return found if is_model else found()
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise InputError(
            f"{path!r} cannot be used: {error}. Name a model, or a class or function that makes "
            "one with no arguments, such as sklearn.ensemble:ExtraTreesClassifier."
        ) from error


def fingerprint_of(model: Any) -> str:
    """Stands for a model's settings and its code. One that cannot be hashed gets a new one."""
    settings = model.get_params().values() if hasattr(model, "get_params") else ()
    modules = {inspect.getmodule(part) for part in (model, *settings)} - {None}
    try:
        code = sorted(Path(module.__file__).read_bytes() for module in modules)  # type: ignore
        return joblib.hash((model, code))
    except (AttributeError, OSError, TypeError, pickle.PicklingError):
        return uuid4().hex


def seeded(model: Any, seed: int | None) -> Any:
    """An unfitted copy, with `seed` wherever the user has set none."""
    if not hasattr(model, "get_params"):  # River's, or a stream learner
        return model.clone({"seed": seed}) if getattr(model, "seed", 0) is None else model.clone()
    settings = model.get_params().items()
    unseeded = (name for name, value in settings if name.endswith("random_state") and value is None)
    return clone(model).set_params(**dict.fromkeys(unseeded, seed))


def size_in_bytes(model: Any) -> int | None:
    try:
        return len(pickle.dumps(model, protocol=5))
    except (pickle.PicklingError, AttributeError, TypeError):
        return None


@contextmanager
def blaming(what: str) -> Iterator[None]:
    """Says whose failure it was: it may be raised in another process, amid hundreds of runs."""
    try:
        yield
    except Exception as error:
        raise InputError(f"{what} failed: {error}") from error
