"""Naive Bayes. It only counts, so wrong labels harm it little, above all in text."""

import numpy as np
from scipy import sparse

from labelsieve.compiled import Floats, Integers

_IMAGINED_COUNT = 0.3  # of each feature in each class


def fit_bayes(
    indicators: sparse.csr_array, labels: Integers, members: list[Integers]
) -> tuple[Floats, Floats]:
    """Weights by feature and class, and each row's scores from the counts of the other folds."""
    classes = int(labels.max()) + 1
    parts = [present(indicators[rows]) for rows in members]
    own = [
        part.T @ np.eye(classes, dtype=np.float32)[labels[rows]]
        for part, rows in zip(parts, members, strict=True)
    ]
    counts, scores = np.sum(own, axis=0), np.empty((len(labels), classes), np.float32)
    for part, rows, its_counts in zip(parts, members, own, strict=True):
        scores[rows] = part @ _weights(np.maximum(counts - its_counts, 0))
    return _weights(counts), scores


def present(indicators: sparse.csr_array) -> sparse.csr_array:
    """A user's sparse features may be negative, which cannot be counted."""
    return indicators if indicators.data.min(initial=0) >= 0 else abs(indicators)


def _weights(counts: Floats) -> Floats:
    """Drawn to the classes' own shares, so that a rare feature favours no class."""
    classes = counts.shape[1]
    shares = (counts.sum(axis=0) + 1) / (counts.sum() + classes)
    imagined = np.float32(_IMAGINED_COUNT * classes)
    return np.log((counts / shares + imagined) / (counts.sum(axis=1, keepdims=True) + imagined))
