"""Groups of rows that are copies of each other, exactly or nearly."""

import numpy as np

from labelsieve.compiled import Integers
from labelsieve.detect.detector import Detector

NO_GROUP = -1


def near_duplicate_groups(detector: Detector, given: Integers) -> Integers:
    """Each row's group, numbered from 0 in the order of their first rows, or `NO_GROUP`."""
    return _numbered(detector.grouping.copies)


def _numbered(sets: Integers) -> Integers:
    _, firsts, which, sizes = np.unique(
        sets, return_index=True, return_inverse=True, return_counts=True
    )
    ranks = np.searchsorted(np.sort(firsts[sizes > 1]), firsts)
    return np.where(sizes > 1, ranks, NO_GROUP).astype(np.int32)[which]
