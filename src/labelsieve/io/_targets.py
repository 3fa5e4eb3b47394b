"""The labels that Python users pass, checked and numbered."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from labelsieve.errors import InputError
from labelsieve.io._columns import factorized, without_tensors
from labelsieve.io._labels import check_class_count, refuse_measurements
from labelsieve.io._values import is_missing

NO_LABEL = -1


def several_labels() -> InputError:
    return InputError("There are several labels a row. Pass one: a number or a text.")


def label_codes(y: Any, rows: int | None) -> tuple[NDArray[np.int32], list[Hashable]]:
    """Each row's place among the distinct labels, and those labels, with None for no label."""
    y = without_tensors(y)
    if len(getattr(y, "shape", ())) > 1:
        if y.shape[1] != 1:
            raise several_labels()
        y = np.asarray(y)[:, 0]
    if isinstance(y, str) or not isinstance(y, Iterable):
        raise InputError(f"y is a {type(y).__name__}. Pass one label for each row of X.")
    if type(y).__module__.startswith("pyarrow"):
        y = pl.Series(y)
    try:
        which, distinct = factorized(np.asarray(y) if _is_plain_pandas(y) else y)
    except TypeError as error:
        raise several_labels() from error
    if rows is not None and len(which) != rows:
        raise InputError(
            f"X has {rows:,} rows and y has {len(which):,}. They must be equally long."
        )
    return which, [None if is_missing(label) else label for label in distinct]


def trusted_mask(trusted: Any, rows: int) -> NDArray[np.bool_]:
    trusted = without_tensors(trusted)
    if np.shape(trusted) not in ((), (rows,)):
        raise InputError(
            f"X has {rows:,} rows and `trusted` has {len(trusted):,}. It is a mask, with true or "
            "false for each row, so they must be equally long."
        )
    return np.broadcast_to(np.asarray(trusted, bool), rows)


def _is_plain_pandas(y: Any) -> bool:
    return hasattr(y, "iloc") and isinstance(y.dtype, np.dtype) and y.dtype.kind in "biuf"


@dataclass(frozen=True)
class Targets:
    """The labels of a whole table."""

    classes: NDArray[Any]  # sorted, in the labels' own type
    given: NDArray[np.int32]  # places in `classes`, or NO_LABEL

    def recoded(self, classes: NDArray[Any]) -> NDArray[np.int32]:
        """The labels as places in other `classes`, which have all of these."""
        places = [classes.tolist().index(name) for name in self.classes.tolist()]
        return np.array([*places, NO_LABEL], np.int32)[self.given]

    def places_of(self, labels: Any) -> NDArray[np.int32]:
        """Other labels of the same rows, as `given` has these. An unknown class is no label."""
        which, distinct = label_codes(labels, len(self.given))
        places = {name: place for place, name in enumerate(self.classes.tolist())}
        return np.array([places.get(name, NO_LABEL) for name in distinct], np.int32)[which]

    @classmethod
    def of(cls, y: Any, rows: int | None, least_classes: int = 2) -> "Targets":
        which, distinct = label_codes(y, rows)
        names: list[Any] = [name for name in distinct if name is not None and str(name).strip()]
        if any(isinstance(name, tuple | frozenset) for name in names):
            raise several_labels()
        texts = pl.Series("y", list(map(str, names)), pl.String)
        refuse_measurements(texts, len(which), all(isinstance(name, str) for name in names))
        check_class_count(len(names))
        if len(names) < least_classes:
            found = f"Every label is {names[0]!r}. With one class" if names else "With no labels"
            raise InputError(f"{found}, no wrong label can be found and no model can be learned.")
        is_uniform = len(set(map(type, names))) == 1
        names.sort(key=None if is_uniform and not isinstance(names[0], Enum) else str)
        own = getattr(y, "dtype", None)
        if not isinstance(own, np.dtype):
            is_plain = is_uniform and isinstance(names[0], int | float | np.generic)
            own = None if is_plain else np.dtype(object)
        places: dict[Hashable, int] = {name: place for place, name in enumerate(names)}
        codes = np.array([places.get(name, NO_LABEL) for name in distinct], np.int32)
        return cls(np.array(names, own), codes[which])
