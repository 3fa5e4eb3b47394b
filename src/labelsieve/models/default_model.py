"""The default model without scikit-learn, which takes as long to import as all the rest."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from labelsieve.detect.committee import Committee
from labelsieve.errors import InputError
from labelsieve.features.disclosure import FEWEST_ROWS
from labelsieve.features.preparing import Choices, Preparer


class DefaultModel(NamedTuple):
    classes: NDArray[Any]
    preparer: Preparer
    committee: Committee

    @classmethod
    def within(cls, attributes: Mapping[str, Any]) -> Self | None:
        """That of a fitted `RobustClassifier` with these attributes, if it wraps no estimator."""
        if "committee_" not in attributes:
            return None
        return cls(attributes["classes_"], attributes["preparer_"], attributes["committee_"])

    def proba(self, X: Any, choices: Choices) -> NDArray[np.float64]:
        return self.committee.proba(self.preparer.features(X, choices))

    def check(self) -> None:
        """Raises a ValueError if the arrays of a loaded model do not fit each other."""
        self.committee.check(self.preparer.encoder.features([], 1), len(self.classes))

    def refuse_rows(self) -> None:
        if self.committee.holds_rows:
            raise InputError(
                "This model holds its training rows, and so would the file: an earlier release "
                f"fitted it, or its table lacks two classes of {FEWEST_ROWS} rows. Train on more "
                "rows, or call RobustClassifier.save(path, with_rows=True)."
            )
