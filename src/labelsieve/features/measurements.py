"""Whether numbers name classes, by what the features do along them.

Rows of age 41 look like rows of age 42. Rows of class 41 look no more like those of class 42 than
like any others.
"""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsieve.errors import InputError
from labelsieve.features.cells import CATEGORY, DATE_ASPECTS, NUMBER
from labelsieve.features.hashed import hashed_columns
from labelsieve.io import Table, label_codes

_LONGEST_SCALE = 20  # ratings and grades are ordered too, and people do mean them as classes
# These bound the time of the check; more would show a fainter trend.
_MOST_ROWS, _MOST_FEATURES, _WORD_BUCKETS, _CATEGORY_BITS = 5000, 256, 128, 4
_DEGREE = 3  # of the curve along the values: enough to rise, fall and rise again
_FULL_WEIGHT_ROWS = 20  # so that one common value, such as 40 hours a week, does not decide alone
# The share of the values' differences that the curve explains is about _DEGREE / classes for
# classes, and over this for the ages and working hours of the adult census table.
_SMOOTH = 0.5
_ORDERS = 1000  # random ones, all of which the true order must beat
# Of the squared distance between two classes. An uneven mix of both gives up to 0.25, and a third
# class that is as far from each gives 0.75.
_OWN_CLASS = 0.3
_APART = 4  # deviations between neighbours, beyond which they hardly overlap


def refuse_whole_measurements(X: Any, y: Any) -> None:
    """Stop if the labels of the table `X` are whole numbers that measure something."""
    if X is None or y is None:
        return
    which, distinct = label_codes(y, None)
    values = [value for value in distinct if value is not None]
    if len(values) <= _LONGEST_SCALE or not all(isinstance(value, Real) for value in values):
        return
    numbers, table = np.array(distinct, float)[which], Table(X)
    if table.height != len(numbers) or np.any(numbers % 1 > 0):
        return
    rows = np.flatnonzero(np.isfinite(numbers))
    rows = np.sort(np.random.default_rng(0).permutation(rows)[:_MOST_ROWS])
    places = np.unique(numbers[rows], return_inverse=True)[1]
    if _changes_smoothly(_standardised(table[rows.tolist()], places), places):
        raise InputError(
            f"The labels are {len(values):,} whole numbers, and rows with neighbouring numbers are "
            "alike, so they are measurements or counts. Choose a column of classes, or group the "
            "numbers into a few. If they are classes, pass --labels exact (in Python, pass them "
            "as text)."
        )


def stands_apart(X: Any, places: NDArray[np.intp]) -> bool:
    """Whether the rows at place 0 differ from the rest as the classes at the other places do."""
    rows = np.sort(np.random.default_rng(0).permutation(len(places))[:_MOST_ROWS])
    places = np.unique(np.r_[0, places[rows]], return_inverse=True)[1][1:]
    sizes, is_first = np.bincount(places), places == 0
    features = _standardised(Table(X)[rows.tolist()], places)
    if not len(features) or not 0 < sizes[0] < len(rows):
        return False

    def distance(one: NDArray[np.bool_], other: NDArray[np.bool_]) -> float:
        """Squared, between two groups' means, less what sampling adds."""
        weights = one / one.sum() - other / other.sum()
        return float(np.sum((features @ weights) ** 2) - len(features) * (weights @ weights))

    found, random = distance(is_first, ~is_first), np.random.default_rng(0)
    largest = 1 + np.argsort(-sizes[1:], kind="stable")[:2]
    usual = distance(places == largest[0], places == largest[1]) if len(largest) > 1 else 0
    shuffled = (random.permutation(is_first) for _ in range(_ORDERS))
    return found > _OWN_CLASS * usual and all(found > distance(one, ~one) for one in shuffled)


def _standardised(table: Table, places: NDArray[np.intp]) -> NDArray[np.float64]:
    """Feature, row."""
    columns, features = hashed_columns(table), []
    numbers = list(columns.numbers.items())
    for (_, aspect), cells in numbers[:: 1 + len(numbers) // _MOST_FEATURES]:
        cells = cells.astype(np.float64)
        if aspect == CATEGORY:
            codes = np.nan_to_num(cells).astype(np.int64)
            features += [codes >> bit & 1 for bit in range(_CATEGORY_BITS)]
        elif aspect in (NUMBER, DATE_ASPECTS[0]):
            known = cells[np.isfinite(cells)]
            if not (_numbers_the_rows(known) or _codes_the_label(cells, places)):
                low, middle, high = np.quantile(known, [0.005, 0.5, 0.995])
                features.append(np.clip(np.nan_to_num(cells, nan=middle), low, high))
    words = np.zeros((_WORD_BUCKETS, table.height))
    for part in columns.words:
        np.add.at(words, (part.hashes % _WORD_BUCKETS, part.rows), part.values)
    found = np.array([*features, *words], np.float64)
    found = found[np.ptp(found, axis=1) > 0]
    return np.asarray((found - found.mean(axis=1)[:, None]) / found.std(axis=1)[:, None])


def _numbers_the_rows(cells: NDArray[np.float64]) -> bool:
    """An id or a time rises with the label in any table that was once sorted by it."""
    is_index = not np.any(cells % 1) and len(np.unique(cells)) == len(cells)
    return bool(is_index or np.all(np.diff(cells) >= 0))


def _codes_the_label(cells: NDArray[np.float64], places: NDArray[np.intp]) -> bool:
    """Whether it has many values, yet mostly one for each label, as an earlier label does."""
    order = np.argsort(places, kind="stable")
    is_same = (np.diff(cells[order]) == 0)[np.diff(places[order]) == 0]
    return bool(2 * is_same.sum() > len(is_same) and len(np.unique(cells)) > _LONGEST_SCALE)


def _changes_smoothly(features: NDArray[np.float64], places: NDArray[np.intp]) -> bool:
    """Whether the features' means lie near a curve along the values, as in no other order."""
    sizes, rows = np.bincount(places), len(places)
    count = len(sizes)
    if not len(features) or count <= _LONGEST_SCALE or rows < 1.2 * count:
        return False
    means = np.array([np.bincount(places, feature) for feature in features]) / sizes
    within = (rows - means**2 @ sizes) / (rows - count)
    means, within = means[within > 1e-9], within[within > 1e-9]  # but no copy of the label
    if not len(means) or np.any(np.median(np.diff(means) ** 2, axis=1) > _APART**2 * within):
        return False
    weights = 1 / (1 / sizes + 1 / _FULL_WEIGHT_ROWS)
    scaled = (means - np.average(means, 1, weights)[:, None]) * weights**0.5
    by_chance = within.sum() * weights / sizes  # what sampling adds to each value's square
    powers = np.vander(np.linspace(-1, 1, count), _DEGREE + 1, increasing=True)

    def explained(order: NDArray[np.intp]) -> float:
        curves = np.linalg.qr(powers[order] * weights[:, None] ** 0.5)[0][:, 1:]
        return float(np.sum((scaled @ curves) ** 2) - np.sum(by_chance @ curves**2))

    found, random = explained(np.arange(count)), np.random.default_rng(0)
    differences = np.sum(scaled**2) - by_chance @ (1 - weights / weights.sum())
    return bool(found > _SMOOTH * differences) and all(
        found > explained(random.permutation(count)) for _ in range(_ORDERS)
    )
