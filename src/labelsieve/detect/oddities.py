"""What spoils a table besides wrong labels: near-duplicates, and rows that belong to no class."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from labelsieve.compiled import Floats, Integers
from labelsieve.detect.detector import Detector
from labelsieve.detect.near_duplicates import NO_GROUP, near_duplicate_groups
from labelsieve.detect.outliers import Outliers, outliers
from labelsieve.detect.verdicts import labels_disagree


@dataclass(frozen=True)
class Oddities:
    groups: Integers  # of near-duplicates, or NO_GROUP
    outlier_scores: Floats  # NaN where not known
    is_outlier: NDArray[np.bool_]

    @classmethod
    def of(cls, detector: Detector, given: Integers, far: Outliers | None = None) -> Self:
        """`far` is for a batch, whose outliers are those of the table that it is judged by."""
        return cls(near_duplicate_groups(detector, given), *(far or outliers(detector, given)))

    @classmethod
    def unknown(cls, rows: int) -> Self:
        scores = np.full(rows, np.nan, np.float32)
        return cls(np.full(rows, NO_GROUP, np.int32), scores, np.zeros(rows, bool))

    def disagreeing_groups(self, given: Integers) -> Integers:
        rows = self.groups != NO_GROUP
        return np.unique(self.groups[rows][labels_disagree(self.groups[rows], given[rows])])
