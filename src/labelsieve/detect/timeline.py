"""Rows in time order, whose neighbours resemble them and may share their labelling mistakes.

Such rows are cross-fitted in long stretches. Neighbours in time may then correct a stray label,
but a run of labels that agree is checked against the other stretches alone.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from labelsieve.compiled import Floats, Integers
from labelsieve.detect.explanations import Explanations, Judged
from labelsieve.detect.hidden_noise import HiddenNoise
from labelsieve.detect.stacking import unmixing
from labelsieve.features.encoder import Features
from labelsieve.features.preparing import Prepared
from labelsieve.io import Typed

Order = NDArray[np.intp]

_FEWEST_ROWS = 200  # about eight for each stretch
# Three for each fold; more once they would pass the longest.
_STRETCHES, _LONGEST_STRETCH = 24, 1000
_PAIRS = 4000  # of rows to compare, which settles a median at a bounded cost
_REACHES = (1, 4, 24)  # rows on each side, for runs of labels from short to long


def _times_of(columns: Sequence[Typed], rows: Order) -> NDArray[np.float64] | None:
    """The column of dates with the most values, if it has enough to cut the rows into stretches."""
    dates = [column.cells[rows] for column in columns if column.kind == "date"]
    filled = [cells for cells in dates if np.isfinite(cells).mean() > 0.9]
    best = max(filled, key=lambda cells: len(np.unique(cells)), default=None)
    return best if best is not None and len(np.unique(best)) >= _STRETCHES else None


def time_order(
    prepared: Prepared, rows: Order, features: Features, labels: Integers
) -> Order | None:
    """These rows from first to last, or None if they show no sign of time."""
    if len(labels) < _FEWEST_ROWS:
        return None
    if (times := _times_of(prepared.columns, rows)) is not None:
        return np.argsort(times, kind="stable")
    if _has_clock(features.numbers) or _next_rows_are_alike(features, labels):
        return np.arange(len(labels))
    for clock in prepared.clocks:
        order = np.argsort(clock.cells[rows], kind="stable")
        if _next_rows_are_alike(features[order], labels[order]):
            return order
    return None


def _has_clock(numbers: Floats) -> bool:
    """Whether a column with many values only ever rises, or only ever falls."""
    steps = np.diff(numbers[:: 1 + len(numbers) // _PAIRS], axis=0)
    rises, falls = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
    return bool(np.any((np.minimum(rises, falls) == 0) & (rises + falls >= _STRETCHES)))


def _next_rows_are_alike(features: Features, labels: Integers) -> bool:
    """Against other rows with the same label, so that a table sorted by class does not count."""
    random = np.random.default_rng(3)
    rows = np.flatnonzero(labels[1:] == labels[:-1])
    rows = rows[:: 1 + len(rows) // (_PAIRS // 4)]
    by_label = np.argsort(labels.astype(np.int16), kind="stable")
    sizes = np.bincount(labels)
    starts = np.cumsum(sizes) - sizes
    others = by_label[starts[labels[rows]] + random.integers(sizes[labels[rows]])]
    near, far = _apart(features, rows, rows + 1), _apart(features, rows, others)
    # A low quantile, since wrong labels pair many rows with one of another class.
    return len(rows) >= 20 and bool(np.median(near) < 0.7 * np.quantile(far, 0.25))


def _apart(features: Features, rows: Order, others: Order) -> Floats:
    numbers = np.nansum((features.numbers[rows] - features.numbers[others]) ** 2, axis=1)
    return numbers + (features.codes[rows] != features.codes[others]).sum(axis=1)


def stretches_of(order: Order, features: Features, labels: Integers) -> Integers:
    """Each row's stretch. Cuts fall where rows and labels change most, so as to keep runs whole."""
    length = min(len(order) // _STRETCHES, _LONGEST_STRETCH)
    jumps = (_apart(features, order[1:], order[:-1]) + 1e-6) * (
        1 + 3 * (np.diff(labels[order]) != 0)
    )
    starts = np.arange(length - length // 3, len(jumps) - length, length)
    cuts = starts + jumps[starts[:, None] + np.arange(2 * (length // 3))].argmax(axis=1)
    stretches = np.empty(len(order), np.int32)
    stretches[order] = np.searchsorted(cuts, np.arange(len(order)))
    return stretches


def posterior_in_time(
    proba: Floats,
    hidden: HiddenNoise,
    labels: Integers,
    trusted: NDArray[np.bool_],
    order: Order,
    stretches: Integers,
) -> Judged:
    """The chances of the true classes, from `proba` as the other stretches give it."""
    classes, logs = proba.shape[1], np.log(proba.T[None])
    shares = _nearby_shares(labels, order, classes)
    scores = np.concatenate([logs, unmixing(shares, labels) @ shares])
    local = Explanations.of(scores, labels, trusted)
    mended, floors = local.judged(scores, labels, trusted, hidden)

    runs = mended.argmax(axis=1)
    runs = np.where(np.bincount(runs, minlength=classes)[labels] > 0, runs, labels)
    if len(np.unique(runs)) < classes:
        runs = labels
    is_settled = trusted | _is_confined(runs, stretches, classes)[runs]
    check = Explanations.of(logs, runs, is_settled).stacker()
    elsewhere = check.proba(logs).astype(float)
    checked = elsewhere * ((mended / (elsewhere @ check.matrix)) @ check.matrix.T)
    return Judged(np.where(is_settled[:, None], mended, checked), floors)


def _nearby_shares(labels: Integers, order: Order, classes: int) -> Floats:
    """Reach, class, row: the labels just before and after each row, without its own."""
    from scipy import ndimage  # slow to import

    given = np.eye(classes, dtype=np.float32)[:, labels[order]]
    shares = np.empty((len(_REACHES), *given.shape), np.float32)
    for place, reach in enumerate(_REACHES):
        window = 2 * reach + 1
        counts = ndimage.uniform_filter1d(given, window, mode="constant") * window - given
        shares[place][:, order] = counts / (2 * reach)
    return shares


def _is_confined(labels: Integers, stretches: Integers, classes: int) -> NDArray[np.bool_]:
    """The classes that occur in little more than two stretches, which the rest cannot judge."""
    counts = np.zeros((classes, stretches.max() + 1))
    np.add.at(counts, (labels, stretches), 1)
    return np.sort(counts)[:, -2:].sum(axis=1) > 0.8 * counts.sum(axis=1)
