"""How hard a table's classes are to tell apart (Ho and Basu, 2002)."""

import warnings
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csgraph
from sklearn.metrics import euclidean_distances
from sklearn.svm import LinearSVC

from labelsieve.errors import InputError
from labelsieve.features.attributes import Attributes
from labelsieve.io import Table, Targets, pairs_rows, rows_of
from labelsieve.models.exact_search import nearest

Values = NDArray[np.float64]
Codes = NDArray[np.integer]

MEANINGS = {
    "F1": "The best single feature's variance between classes over that within. Higher is easier.",
    "F2": "The share of the features' box in which two classes overlap.",
    "F3": "The share of rows that the best single feature separates. Higher is easier.",
    "N1": "The share of rows on a border between classes, in the minimum spanning tree.",
    "N2": "Distance to the nearest row of the same class, over that to the nearest enemy.",
    "N3": "The error of the nearest neighbour.",
    "N4": "Its error on points between two rows of one class.",
    "T1": "Balls of one class that it takes to cover the rows, as a share of them.",
    "L1": "How far a linear SVM's errors lie on the wrong side.",
    "L2": "That SVM's training error.",
    "L3": "Its error on points between two rows of one class.",
}
_MOST_ROWS = 1500  # a bound on time and memory, since all distances are held
_MOST_PAIRS = 45  # all the pairs of ten classes; each takes an SVM


@pairs_rows
def complexity(X: Any, y: Any, seed: int = 0) -> dict[str, float]:
    """Eleven measures of how hard the classes are to tell apart, after Ho and Basu (2002).

    They are in their first, unscaled forms, and are taken on up to 1,500 rows. Those defined for
    two classes are means over up to 45 pairs. Our T1 drops a ball whose centre is in a larger one.

    Parameters
    ----------
    X : table
        Any table that `audit` takes.
    y : array-like of shape (n_rows,)
        The labels.
    seed : int, default=0
        Fixes the sample of rows and of pairs.

    Returns
    -------
    dict
        F1 to F3, N1 to N4, T1, and L1 to L3. Higher is harder, but for F1 and F3.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> round(complexity(*load_iris(return_X_y=True))["N3"], 2)
    0.05
    """
    random = np.random.default_rng(seed)
    given: Codes = Targets.of(y, Table(X).height).given
    rows = random.permutation(np.flatnonzero(given >= 0))[:_MOST_ROWS]
    rows = np.sort(rows[np.bincount(given[rows])[given[rows]] > 1])
    classes, given = np.unique(given[rows], return_inverse=True)
    if len(classes) < 2:
        raise InputError("Complexity is measured on two classes of at least two rows each.")
    attributes, cells = Attributes.of(rows_of(Table(X).data, rows))
    points, partners = attributes.points(cells), np.empty(len(rows), np.intp)
    for k in range(len(classes)):
        partners[given == k] = random.permutation(np.flatnonzero(given == k))
    between = points + random.random((len(rows), 1)) * (points[partners] - points)
    pairs = random.permutation(list(combinations(range(len(classes)), 2)))[:_MOST_PAIRS]
    by_pair = [
        _of_pair(points[m], given[m] == pair[0], between[m])
        for pair in pairs
        for m in [np.isin(given, pair)]
    ]
    found = {name: np.mean([one[name] for one in by_pair]) for name in by_pair[0]}
    found |= _of_neighbours(points, given) | {"F1": _fisher(points, given)}
    found["N4"] = np.mean(given[nearest(points, between, 1)[:, 0]] != given)
    return {name: float(found[name]) for name in MEANINGS}


def _fisher(points: Values, given: Codes) -> float:
    members = np.eye(given.max() + 1)[given]
    means = (members.T @ points / members.sum(axis=0)[:, None])[given]
    between, within = ((means - points.mean(0)) ** 2).sum(0), ((points - means) ** 2).sum(0)
    return float(np.max(between / (within + 1e-6 * len(points))))


def _of_pair(points: Values, side: NDArray[np.bool_], between: Values) -> dict[str, Any]:
    lows, highs = (np.array([f(points[side], 0), f(points[~side], 0)]) for f in (np.min, np.max))
    low, high, whole = lows.max(axis=0), highs.min(axis=0), highs.max(axis=0) - lows.min(axis=0)
    with warnings.catch_warnings(action="ignore"):  # it need not converge
        svm = LinearSVC(dual=False, tol=1e-2).fit(points, side)
    margins = svm.decision_function(points) * (2 * side - 1)
    return {
        "F2": np.prod(np.maximum(high - low, 0)[whole > 0] / whole[whole > 0]),
        "F3": np.mean((points < low) | (points > high), axis=0).max(),
        "L1": np.maximum(-margins, 0).mean(),
        "L2": np.mean(margins <= 0),
        "L3": np.mean(svm.predict(between) != side),
    }


def _of_neighbours(points: Values, given: Codes) -> dict[str, Any]:
    distances, is_friend = euclidean_distances(points), given[:, None] == given
    first, second = csgraph.minimum_spanning_tree(distances + 1).nonzero()  # 0 would be no edge
    border = np.union1d(*(ends[~is_friend[first, second]] for ends in (first, second)))
    np.fill_diagonal(distances, np.inf)
    friend, enemy = (np.where(m, distances, np.inf).min(axis=1) for m in (is_friend, ~is_friend))
    is_covered, balls = np.zeros(len(points), bool), 0
    for row in np.argsort(-enemy):
        if not is_covered[row]:
            is_covered, balls = is_covered | (distances[row] < enemy[row]), balls + 1
    return {
        "N1": len(border) / len(points),
        "N2": friend.sum() / (enemy.sum() or 1),
        "N3": np.mean(given[distances.argmin(axis=1)] != given),
        "T1": balls / len(points),
    }
