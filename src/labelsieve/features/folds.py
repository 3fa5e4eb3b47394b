"""Folds for cross-validation, stratified by class and with each group in one fold."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray


def stratified_folds(
    labels: NDArray[np.integer],
    groups: NDArray[np.integer],
    count: int,
    permutation: Callable[[int], NDArray[np.integer]],
) -> NDArray[np.int32]:
    """Each row's fold. The groups are dealt out class by class, and the largest first.

    `permutation(n)` shuffles n groups, which breaks the ties.
    """
    _, firsts, which, sizes = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    order, folds = permutation(len(sizes)), np.empty(len(sizes), np.int32)
    folds[order[np.lexsort((-sizes[order], labels[firsts[order]]))]] = np.arange(len(sizes)) % count
    return folds[which]
