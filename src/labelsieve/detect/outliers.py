"""Rows that belong to no class: those far from all the others."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelsieve.compiled import Floats, Integers
from labelsieve.detect.detector import Detector
from labelsieve.features.encoder import Features


class Outliers(NamedTuple):
    score: Floats  # about 0 for a usual row, and higher for a stranger one; NaN if not known
    is_outlier: NDArray[np.bool_]


def outliers(detector: Detector, given: Integers) -> Outliers:
    """Of the detector's own rows. Those with no label have no score."""
    features, points = detector.prepared.features, detector.points
    return new_outliers(detector, given, features, points, detector.neighbours)


def new_outliers(
    detector: Detector, given: Integers, features: Features, points: Floats, nearest: Integers
) -> Outliers:
    """Of new rows. `given` are the stored labels, and `nearest` 16 stored rows for each, or -1."""

    def far(points: Floats, nearest: Integers) -> Floats:
        distances = np.linalg.norm(detector.points[nearest[:, 4]] - points, axis=1)
        return np.where(nearest[:, 4] < 0, np.nan, np.log(distances + 1e-9))

    own = far(detector.points, detector.neighbours)
    score = ((far(points, nearest) - np.nanmedian(own)) / np.nanstd(own)).astype(np.float32)
    return Outliers(score, score > 4)
