"""Filters that keep only the rows that a nearest-neighbour rule needs. Most clean ones go too."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from labelsieve.compiled import Floats, Integers, Routine, subroutine
from labelsieve.filters._base import Filter, Mask, Rows, Sample
from labelsieve.filters._editing import is_outvoted
from labelsieve.models.exact_search import nearest, nearest_others

_ACCEPTING_Z, _DROPPING_Z = 1.645, 1.036  # two-sided levels of 90% and 70%, as KEEL's IB3 has


def _by_axis(points: NDArray[np.float64]) -> Floats:
    return np.ascontiguousarray((points - points.mean(axis=0)).T, np.float32)


@subroutine
def _distances(axes: Floats, count: int, point: Floats, out: Floats) -> None:
    """From `point` to the first `count` columns of `axes`."""
    for i in range(count):
        out[i] = 0
    for axis in range(len(axes)):
        cells, at = axes[axis], point[axis]
        for i in range(count):
            out[i] += (cells[i] - at) * (cells[i] - at)


@Routine
def _condense(axes: Floats, given: Integers) -> Mask:
    count = len(given)
    stored, guesses = np.zeros(count, np.bool_), np.full(count, -1, np.int32)
    best, distances, has_grown = (
        np.full(count, np.inf, np.float32),
        np.empty(count, np.float32),
        True,
    )
    while has_grown:
        has_grown = False
        for row in range(count):
            if guesses[row] != given[row] and not stored[row]:
                stored[row] = has_grown = True
                _distances(axes, count, axes[:, row].copy(), distances)
                for other in range(count):
                    if distances[other] < best[other]:
                        best[other], guesses[other] = distances[other], given[row]
    return stored


class CondensedNN(Filter):
    """The condensed nearest neighbour rule of Hart (1968).

    A row is kept only if those kept so far get it wrong. So it flags most clean rows, and keeps the
    noise.

    Parameters
    ----------
    standardize : bool, default=True
        Whether distances are taken on z-scores, and not on the numbers as they are.
    random_state : int or numpy.random.RandomState, default=0
        Seeds its random choices.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2  # a wrong label
    >>> flagged = CondensedNN().fit(X, y).flagged_
    >>> bool(flagged[7]), bool(flagged.mean() > 0.7)
    (False, True)
    """

    most_rows = 100_000  # each stored row is measured against all rows

    def __init__(self, standardize: bool = True, random_state: Any = 0) -> None:
        self.standardize, self.random_state = standardize, random_state

    def _flags(self, sample: Sample) -> Mask:
        order = sample.random.permutation(len(sample))
        return ~_condense(_by_axis(sample.points[order]), sample.given[order])[order.argsort()]


@subroutine
def _wilson(hits: float, tries: float, z: float) -> float:
    """The upper end of the interval, or with a negative `z` the lower."""
    if tries == 0:
        return 1.0 * (z > 0)
    p, extra = hits / tries, z * z / tries
    return (p + extra / 2 + z * np.sqrt((p * (1 - p) + extra / 4) / tries)) / (1 + extra)


@Routine
def _ib3(axes: Floats, given: Integers, classes: int, draws: NDArray[np.float64]) -> Mask:
    count, size = len(given), 0
    store, rows, distances = (
        np.empty_like(axes),
        np.empty(count, np.int64),
        np.empty(count, np.float32),
    )
    hits, tries, low, high = np.zeros(count), np.zeros(count), np.zeros(count), np.ones(count)
    seen, to_accept, to_drop = np.zeros(classes), np.zeros(classes), np.zeros(classes)
    for row in range(count):
        seen[given[row]] += 1
        for k in range(classes):
            to_accept[k] = _wilson(seen[k], row + 1.0, _ACCEPTING_Z)
            to_drop[k] = _wilson(seen[k], row + 1.0, -_DROPPING_Z)
        _distances(store, size, axes[:, row].copy(), distances)
        chosen = -1
        for i in range(size):
            is_acceptable = low[rows[i]] > to_accept[given[rows[i]]]
            if is_acceptable and (chosen < 0 or distances[i] < distances[chosen]):
                chosen = i
        chosen = int(draws[row] * size) if chosen < 0 else chosen
        is_new, reach = size == 0 or given[rows[chosen]] != given[row], distances[chosen]
        for i in range(size - 1, -1, -1):
            if distances[i] <= reach:
                other = rows[i]
                hits[other] += given[other] == given[row]
                tries[other] += 1
                low[other] = _wilson(hits[other], tries[other], -_ACCEPTING_Z)
                high[other] = _wilson(hits[other], tries[other], _DROPPING_Z)
                if high[other] < to_drop[given[other]]:
                    size -= 1
                    rows[i] = rows[size]
                    for axis in range(len(axes)):
                        store[axis, i] = store[axis, size]
        if is_new:
            for axis in range(len(axes)):
                store[axis, size] = axes[axis, row]
            rows[size], size = row, size + 1
    kept = np.zeros(count, np.bool_)
    for row in rows[:size]:
        kept[row] = low[row] > to_accept[given[row]]
    return kept


class IB3(Filter):
    """The instance-based learner IB3 of Aha, Kibler and Albert (1991).

    It keeps the misclassified rows that go on to classify well, so it flags most rows. In our form,
    a row is acceptable when its accuracy beats its class's share by Wilson intervals at 90%, and is
    dropped when it falls short at 70%. Only acceptable rows are kept at the end.

    Parameters
    ----------
    standardize : bool, default=True
        Whether distances are taken on z-scores, and not on the numbers as they are.
    random_state : int or numpy.random.RandomState, default=0
        Seeds its random choices.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2  # a wrong label
    >>> flagged = IB3().fit(X, y).flagged_
    >>> bool(flagged[7]), bool(flagged.mean() > 0.7)
    (True, True)
    """

    most_rows = 50_000  # each row is measured against all stored rows

    def __init__(self, standardize: bool = True, random_state: Any = 0) -> None:
        self.standardize, self.random_state = standardize, random_state

    def _flags(self, sample: Sample) -> Mask:
        order, draws = sample.random.permutation(len(sample)), sample.random.random(len(sample))
        kept = _ib3(_by_axis(sample.points[order]), sample.given[order], sample.classes, draws)
        return ~kept[order.argsort()]


@subroutine
def _is_right(near: Rows, without: int, own: int, given: Integers) -> bool:
    """By all of `near` but the one in the place `without`. A tie is right."""
    own_votes = most = 0
    for i in range(len(near)):
        votes = 0
        for j in range(len(near)):
            votes += i != without and j != without and given[near[i]] == given[near[j]]
        most = max(most, votes)
        own_votes = max(own_votes, votes * (given[near[i]] == own))
    return own_votes == most


@Routine
def _drop(axes: Floats, given: Integers, lists: Rows, order: Rows, counts_all: bool) -> Mask:
    """`lists` has each row's k + 1 nearest rows, and is kept so as rows go."""
    count, last = len(given), lists.shape[1] - 1
    kept, left, distances = np.ones(count, np.bool_), count, np.empty(count, np.float32)
    flat = lists.ravel()
    for row in order:
        associates, gain = [], 0
        for at in range(len(flat)):
            if flat[at] == row and (counts_all or kept[at // (last + 1)]):
                other, place = divmod(at, last + 1)
                associates.append((other, place))
                gain += _is_right(lists[other], place, given[other], given)
                gain -= _is_right(lists[other], last, given[other], given)
        if gain < 0 or left <= last + 2:
            continue
        kept[row], left = False, left - 1
        for other, place in associates:
            _distances(axes, count, axes[:, other].copy(), distances)
            distances[other] = np.inf
            for i in range(last):
                lists[other, i] = lists[other, i + (i >= place)]
                distances[lists[other, i]] = np.inf
            best = np.float32(np.inf)
            for candidate in range(count):
                if distances[candidate] < best and kept[candidate]:
                    best, lists[other, last] = distances[candidate], candidate
    return kept


class DROP1(Filter):
    """The first decremental reduction of Wilson and Martinez (2000).

    A row goes if the rows that have it as a neighbour do as well without it, so most rows go. This
    form asks only the rows that are left, in the table's order. The default `k` is that of
    NoiseFiltersR.

    Parameters
    ----------
    k : int, default=1
        The number of neighbours that vote.
    standardize : bool, default=True
        Whether distances are taken on z-scores, and not on the numbers as they are.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2  # a wrong label
    >>> flagged = DROP1().fit(X, y).flagged_
    >>> bool(flagged[7]), bool(flagged.mean() > 0.7)
    (True, True)
    """

    most_rows = 20_000  # each removal searches all rows again, for several lists
    _asks_all: ClassVar[bool] = False

    def __init__(self, k: int = 1, standardize: bool = True) -> None:
        self.k, self.standardize = k, standardize

    def _flags(self, sample: Sample) -> Mask:
        return self._dropped(sample.points, sample.given)

    def _dropped(self, points: NDArray[np.float64], given: Integers) -> Mask:
        if len(given) <= self.k + 2:
            return np.zeros(len(given), bool)
        order, lists = np.arange(len(given)), nearest_others(points, self.k + 1)
        if self._asks_all and np.ptp(given):
            order = np.argsort(-enemy_distances(points, given), kind="stable")
        return ~_drop(_by_axis(points), given, lists, order, self._asks_all)


class DROP2(DROP1):
    """The second decremental reduction of Wilson and Martinez (2000).

    As in `DROP1`, but removed rows are asked too, and the rows farthest from another class go
    first.

    Parameters
    ----------
    k : int, default=1
        The number of neighbours that vote.
    standardize : bool, default=True
        Whether distances are taken on z-scores, and not on the numbers as they are.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2  # a wrong label
    >>> flagged = DROP2().fit(X, y).flagged_
    >>> bool(flagged[7]), bool(flagged.mean() > 0.7)
    (True, True)
    """

    _asks_all = True


class DROP3(DROP2):
    """The third decremental reduction of Wilson and Martinez (2000).

    It runs `ENN`, and then `DROP2` on what is left.

    Parameters
    ----------
    k : int, default=1
        The number of neighbours that vote.
    standardize : bool, default=True
        Whether distances are taken on z-scores, and not on the numbers as they are.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2  # a wrong label
    >>> flagged = DROP3().fit(X, y).flagged_
    >>> bool(flagged[7]), bool(flagged.mean() > 0.7)
    (True, True)
    """

    def _flags(self, sample: Sample) -> Mask:
        given = sample.given.astype(np.intp)
        flagged = is_outvoted(given, given[nearest_others(sample.points, self.k)])
        flagged[~flagged] = self._dropped(sample.points[~flagged], sample.given[~flagged])
        return flagged


def enemy_distances(points: NDArray[np.float64], given: Integers) -> NDArray[np.float64]:
    """From each row to the nearest of another class."""
    distances = np.empty(len(given))
    for k in np.unique(given):
        own, enemies = points[given == k], points[given != k]
        distances[given == k] = np.linalg.norm(
            own - enemies[nearest(enemies, own, 1)[:, 0]], axis=1
        )
    return distances
