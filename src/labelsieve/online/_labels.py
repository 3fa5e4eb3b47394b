"""A block's labels, checked, and the classes that a learner has met."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsieve.io import check_class_count, label_codes, trusted_mask
from labelsieve.online._result import NO_CLASS


class Classes:
    """Numbers classes in order of appearance."""

    def __init__(self) -> None:
        self.names: list[Hashable] = []
        self.codes: dict[Hashable, int] = {}

    def add(self, label: Hashable) -> int:
        if label not in self.codes:
            self.check_room([label])
            self.codes[label] = len(self.names)
            self.names.append(label)
        return self.codes[label]

    def check_room(self, labels: Iterable[Hashable]) -> None:
        check_class_count(len(self.codes.keys() | set(labels) - {None}))


@dataclass(frozen=True)
class Labels:
    distinct: list[Hashable]  # None stands for no label
    which: NDArray[np.int32]  # each row's place in `distinct`
    trusted: NDArray[np.bool_]

    @classmethod
    def of(cls, y: Any, rows: int, trusted: Any = False) -> "Labels":
        which, distinct = label_codes(y, rows)
        return cls(distinct, which, trusted_mask(trusted, rows))

    def __getitem__(self, rows: slice) -> "Labels":
        return Labels(self.distinct, self.which[rows], self.trusted[rows])

    def corrected(self, answers: Mapping[int, Hashable]) -> "Labels":
        """With the answered rows trusted, under their true classes."""
        if not answers:
            return self
        distinct = list(dict.fromkeys([*self.distinct, *answers.values()]))
        places = {label: place for place, label in enumerate(distinct)}
        which = np.array([places[label] for label in self.distinct], np.int32)[self.which]
        trusted = self.trusted.copy()
        which[list(answers)], trusted[list(answers)] = [places[a] for a in answers.values()], True
        return Labels(distinct, which, trusted)

    def present(self) -> NDArray[np.bool_]:
        return np.array([label is not None for label in self.distinct])[self.which]

    def codes(self, classes: Classes) -> NDArray[np.int32]:
        known = [classes.codes.get(label, NO_CLASS) for label in self.distinct]
        return np.array(known, np.int32)[self.which]

    def newcomers(self, classes: Classes) -> dict[int, Hashable]:
        """The rows that bring a new class, in order."""
        new = np.array(
            [label is not None and label not in classes.codes for label in self.distinct]
        )
        if not new.any():
            return {}
        rows = np.flatnonzero(new[self.which])
        firsts = np.sort(rows[np.unique(self.which[rows], return_index=True)[1]])
        return {row: self.distinct[self.which[row]] for row in firsts.tolist()}
