"""What is known of a test set's rows before any is checked."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.intp]
Classes = NDArray[np.int32]  # places among the sorted classes
Chances = NDArray[np.float32]  # row, class


@dataclass(frozen=True)
class Model:
    name: str
    predicted: Classes
    proba: NDArray[np.floating] | None = None  # row, class


@dataclass(frozen=True)
class Evidence:
    class_count: int
    given: Classes  # or NO_LABEL
    models: list[Model]

    def __len__(self) -> int:
        return len(self.given)

    def check(self) -> None:
        """For one that was read from a file."""
        shape = (len(self), self.class_count)
        is_sound = -1 <= self.given.min() <= self.given.max() < self.class_count and all(
            model.predicted.shape == self.given.shape
            and 0 <= model.predicted.min() <= model.predicted.max() < self.class_count
            and (model.proba is None or model.proba.shape == shape)
            for model in self.models
        )
        if not (is_sound and self.models):
            raise ValueError("its predictions do not fit its labels")
