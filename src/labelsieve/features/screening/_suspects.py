"""Columns that alone tell nearly every label, and the form that each has."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from labelsieve.features.screening._identifiers import is_even
from labelsieve.io import Targets, Typed, factorized
from labelsieve.metrics.matrices import pair_counts

Rows = NDArray[np.intp]
Codes = NDArray[np.integer]
Values = NDArray[np.float64]

Form = Literal[
    "copy",  # a value for each class, all but exactly
    "names",  # the classes' own names, which differ from the labels in some rows
    "code",  # the same under other names
    "finer",  # a few values for each class, exactly
    "coarser",  # a value for several classes, exactly
    "time",  # it rises, one class after another
    "count",  # likewise
    "other",
]

_GLANCE = 256  # rows, which tell a share of misses to within about 0.03
# Of the misses of guessing. By `_neighbours_guess`, a column of pure noise makes 0.5 or more.
_MOST_MISSES = 0.25
_EXACT = 1 / 200  # of the misses of guessing: a slip or two in a table of ordinary size
_VALUES_A_CLASS = 4  # with more, a column is treated as a measurement and not as a code
_FIRST_TIMESTAMP = 1e8  # seconds since 1970, from 1973 on


@dataclass(frozen=True)
class Suspect:
    column: Typed
    form: Form
    values: Values  # of the sampled rows
    guess: Codes  # their classes, by this column alone
    misses: int
    merged: Codes  # for each class, one number for all that the column cannot tell apart


def balanced_rows(given: Codes, count: int) -> Rows:
    """About `count` labelled rows, shuffled, with all that it can take of the rare classes."""
    sizes = np.bincount(given + 1)
    sizes[0] = 0
    ascending = np.sort(sizes)
    shares = (count - np.cumsum(ascending) + ascending) / np.arange(len(sizes), 0, -1)
    chances = shares.max() / np.maximum(sizes, 1) * (sizes > 0)
    random = np.random.default_rng(4)
    return random.permutation(np.flatnonzero(random.random(len(given)) < chances[given + 1]))


def values_of(column: Typed, rows: Rows) -> Values:
    """Numbers as they are, and texts numbered. A blank is NaN."""
    if column.kind != "text":
        return np.asarray(column.cells[rows], float)
    which, texts = factorized(column.cells.gather(rows))
    seen: dict[str, float] = {"": np.nan}
    plain = ((text or "").strip().lower() for text in texts)
    return np.array([seen.setdefault(text, len(seen)) for text in plain])[which]


def misses_of_guessing(labels: Codes) -> int:
    return int(len(labels) - np.bincount(labels, minlength=1).max())


def telling_columns(columns: Sequence[Typed], targets: Targets) -> list[Typed]:
    """A quick look at all columns at once, which those of an ordinary table fail."""
    rows = balanced_rows(targets.given, max(_GLANCE, 6 * len(targets.classes)))
    labels, dense = targets.given[rows], [one for one in columns if one.kind != "sparse"]
    values = np.array([values_of(column, rows) for column in dense]).reshape(-1, len(rows))
    order = np.argsort(values, axis=1, kind="stable")
    is_missed = _neighbours_guess(labels[order]) != labels[order]
    is_filled = ~np.isnan(np.take_along_axis(values, order, axis=1))
    most = _MOST_MISSES * misses_of_guessing(labels) / len(rows)
    tells = (is_missed.mean(axis=1) < most) | (
        (is_filled.mean(axis=1) > 0.5) & ((is_missed & is_filled).sum(1) < most * is_filled.sum(1))
    )
    tells |= _follows_labels(values, labels)
    return [column for column, is_telling in zip(dense, tells, strict=True) if is_telling]


def _neighbours_guess(labels: Codes) -> Codes:
    """Along the last axis: a label stands if the next shares it, and else yields to the last."""
    return np.where(np.roll(labels, -1, axis=-1) == labels, labels, np.roll(labels, 1, axis=-1))


def _follows_labels(values: Values, labels: Codes) -> Any:
    """Along the last axis: whether the values vary, though never within a class."""
    order = np.argsort(labels, kind="stable")
    ordered = np.where(np.isnan(values), np.inf, values)[..., order]
    changes = ordered[..., 1:] != ordered[..., :-1]
    return changes.any(axis=-1) & ~changes[..., np.diff(labels[order]) == 0].any(axis=-1)


def suspect_of(column: Typed, rows: Rows, targets: Targets) -> Suspect:
    values, labels, classes = values_of(column, rows), targets.given[rows], len(targets.classes)
    which, distinct = factorized(values)
    is_filled, merged = ~np.isnan(values), np.arange(classes)
    # A few blanks contradict no label. Many are a value like any other.
    skips_blanks = bool(is_filled.mean() > 0.5)
    is_told = is_filled | (not skips_blanks)
    form: Form = "other"
    if column.kind == "date" or len(distinct) > min(_VALUES_A_CLASS * classes, len(rows) // 5):
        order, guess = np.argsort(values, kind="stable")[: is_told.sum()], labels.copy()
        guess[order] = _neighbours_guess(labels[order])
        if column.kind != "text":
            form = _form_of_order(column, values[order], guess[order], classes)
        return Suspect(column, form, values, guess, int(np.sum(guess != labels)), merged)

    joint = pair_counts(which, labels, len(distinct), classes)
    guess = joint.argmax(axis=1)[which]
    if np.array_equal(guess, labels) and len(np.unique(labels[~is_filled])) == 1:
        skips_blanks, is_told = False, np.ones_like(is_told)  # the blank is one class's value
    if is_code := _is_code(which[is_told], guess[is_told], labels[is_told]):
        form = "names" if _spells(column, rows, guess, targets) else "code"
        guess = np.where(is_told, guess, labels)
    misses = int(np.sum(guess != labels))
    if is_code and _share_of_misses(column, targets, skips_blanks) <= _EXACT:
        form = "copy"
    elif not is_code and not misses and not _share_of_misses(column, targets, skips_blanks=False):
        form = "finer"
    elif not is_code and _follows_labels(values, labels):
        form, guess, misses, merged = "coarser", labels, 0, joint.argmax(axis=0)
    return Suspect(column, form, values, guess, misses, merged)


def _is_code(which: Codes, guess: Codes, labels: Codes) -> bool:
    """Whether each class has a value of its own, but for a few rows."""
    commonest = np.zeros(guess.max() + 1)
    np.maximum.at(commonest, guess, np.bincount(which)[which])
    is_telling = np.sum(guess != labels) < _MOST_MISSES * misses_of_guessing(labels)
    return bool(is_telling and commonest.sum() > 0.95 * len(which))


def _spells(column: Typed, rows: Rows, guess: Codes, targets: Targets) -> bool:
    if column.kind != "text":  # any flag is 0 or 1
        is_numbered = len(targets.classes) > 2
        names = pl.Series(list(map(str, targets.classes.tolist()))).cast(pl.Float64, strict=False)
        return is_numbered and bool(np.mean(column.cells[rows] == names.to_numpy()[guess]) > 0.5)
    spelt = np.array([str(name).strip().lower() for name in targets.classes.tolist()])
    texts = column.cells.gather(rows).fill_null("").str.strip_chars().str.to_lowercase()
    return bool(np.mean(texts.to_numpy() == spelt[guess]) > 0.5)


def _share_of_misses(column: Typed, targets: Targets, skips_blanks: bool) -> float:
    """Of those of guessing. By all rows: a sample may lack the few that an honest column has."""
    rows = np.flatnonzero(targets.given >= 0)
    values, labels = values_of(column, rows), targets.given[rows]
    if skips_blanks:
        values, labels = values[~np.isnan(values)], labels[~np.isnan(values)]
    which, distinct = factorized(values)
    classes = len(targets.classes)
    if len(distinct) > _VALUES_A_CLASS * classes or not misses_of_guessing(labels):
        return 1.0
    hits = pair_counts(which, labels, len(distinct), classes).max(axis=1).sum()
    return float(len(labels) - hits) / misses_of_guessing(labels)


def _form_of_order(column: Typed, values: Values, guess: Codes, classes: int) -> Form:
    """`values` rise, and `guess` has their classes."""
    cuts = np.r_[0, np.flatnonzero(np.diff(guess)) + 1, len(guess)].tolist()
    runs = [values[start:stop] for start, stop in pairwise(cuts) if stop - start > 2]
    if not 1 < len(runs) <= _VALUES_A_CLASS * classes or not np.isfinite(values).all():
        return "other"
    # Amounts may be as large as timestamps, but they do not lie so close together.
    if column.kind == "date" or values[0] > max(_FIRST_TIMESTAMP, 0.8 * values[-1]):
        return "time"
    steps = np.diff(column.cells.astype(float))
    counts = np.all(steps > 0) or (not np.any(values % 1) and np.all(np.diff(values) > 0))
    # A measurement thins out toward its ends, and a count does not.
    places = np.concatenate([(run - run[0]) / (np.ptp(run) or 1) for run in runs])
    return "count" if counts and is_even(places) else "other"
