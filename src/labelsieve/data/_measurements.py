"""Whether whole numbers name classes or measure something, by what the features do along them.

Rows of age 41 look like rows of age 42. Rows of class 41 look no more like those of class 42 than
like any others.
"""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsieve.data._columns import Table
from labelsieve.data._features import CATEGORY, DATE_ASPECTS, NUMBER
from labelsieve.data._targets import label_codes
from labelsieve.errors import InputError

_LONGEST_SCALE = 20  # ratings and grades are ordered too, and people do mean them as classes
_MOST_ROWS, _MOST_FEATURES, _WORD_BUCKETS, _CATEGORY_BITS = 5000, 256, 128, 4
_TELLING, _SURE = 4, 6  # standard errors, for one feature and for the strongest
# Neighbouring values differ by about 1 for classes, and by about 0 for a measurement. Classes that
# are numbered by family, five to a family that explains 80% of their differences, give 0.36.
_SMOOTH = 0.25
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
    if _changes_smoothly(_standardised(table[rows.tolist()]), places):
        raise InputError(
            f"The labels are {len(values):,} whole numbers, and rows with neighbouring numbers are "
            "alike, so they are measurements or counts. Choose a column of classes, or group the "
            "numbers into a few. If they are classes, pass --labels exact (in Python, pass them "
            "as text)."
        )


def _standardised(table: Table) -> NDArray[np.float64]:
    """Feature, row."""
    columns, features = table.columns(), []
    numbers = list(columns.numbers.items())
    for (_, aspect), cells in numbers[:: 1 + len(numbers) // _MOST_FEATURES]:
        cells = cells.astype(np.float64)
        if aspect == CATEGORY:
            codes = np.nan_to_num(cells).astype(np.int64)
            features += [codes >> bit & 1 for bit in range(_CATEGORY_BITS)]
        elif aspect in (NUMBER, DATE_ASPECTS[0]):
            known = cells[np.isfinite(cells)]
            if not _numbers_the_rows(known):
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


def _changes_smoothly(features: NDArray[np.float64], places: NDArray[np.intp]) -> bool:
    """Von Neumann's ratio of the values' means, less what sampling adds to both of its parts."""
    sizes, rows = np.bincount(places), len(places)
    count = len(sizes)
    if not len(features) or count <= _LONGEST_SCALE or rows < 2 * count:
        return False
    means = np.array([np.bincount(places, feature) for feature in features]) / sizes
    explained = means**2 @ sizes
    within = (rows - explained) / (rows - count)
    between = explained / (count - 1) - within
    error = within * np.sqrt(2 / (count - 1) + 2 / (rows - count))
    is_telling = (between > _TELLING * error) & (within > 1e-9)  # but no copy of the label
    if not np.any(is_telling & (between > _SURE * error)):
        return False
    weights = 1 / (1 / sizes[1:] + 1 / sizes[:-1])
    step = (np.diff(means) ** 2 @ weights / (count - 1) - within) / weights.mean()
    any_step = 2 * between * (count - 1) / (rows - sizes @ sizes / rows)
    step, any_step, within = step[is_telling], any_step[is_telling], within[is_telling]
    return bool(step.sum() < _SMOOTH * any_step.sum() and np.max(step / within) < _APART**2)
