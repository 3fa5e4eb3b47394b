"""What a review's answers give to `train`: its options, its labels, and a measure of the gain."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import clone

from labelsieve.detect.answers import class_finder
from labelsieve.errors import Notes
from labelsieve.features.labelled import Labelled
from labelsieve.features.preparing import Choices
from labelsieve.io import NO_LABEL
from labelsieve.io.source import TableSource
from labelsieve.metrics import chance_agreement
from labelsieve.models.robust import RobustClassifier
from labelsieve.review import following
from labelsieve.review.audit import Audit
from labelsieve.review.row_matching import NOWHERE
from labelsieve.review.teaching import Lesson, lesson_of

Mask = NDArray[np.bool_]
Codes = NDArray[np.int32]

_FEWEST_ROWS = 30  # below this, the interval of a gain is over 30 points wide
_HIDDEN_AT_ONCE = 1 / 3  # of the answers; hiding fewer would take more than three fits
_MOST_HIDDEN = 0.6  # of the rows; a model of fewer would say little of the whole one
_Z_95 = 1.96  # standard errors on each side of a 95% interval


@dataclass(frozen=True)
class Gain:
    """Accuracy on the true classes without and with the answers, and a 95% interval of the gain."""

    rows: int
    before: float
    after: float
    low: float
    high: float


class AnsweredTable:
    """An audit's answers, laid over a table that has been cleaned, cut or added to since."""

    def __init__(self, audit: Audit, source: TableSource, table: Labelled, note: Notes) -> None:
        names, given = audit.findings.class_names, audit.findings.verdicts.given
        now = following.located(audit.manifest, audit.keys, audit.left_out, source, table)
        self._rows, labels, is_there = (
            now.rows,
            now.labels_among(names)[now.rows],
            now.rows != NOWHERE,
        )
        if source.label is None and source.votes:  # the majority's labels stand in
            voted = pl.Series(names).gather(np.maximum(given, 0)).set(pl.Series(given < 0), None)
            classes = table.classes.clone().scatter(now.rows[is_there], voted.filter(is_there))
            table, labels = replace(table, classes=classes), given
        self._audit, self._labels, self.table = audit, table.classes, table
        # A label that was changed by hand since is a later word than the audit's.
        self._applies = is_there & ((labels == given) | (labels == lesson_of(audit.queue).labels))
        if lost := int(np.sum((audit.queue.answers >= 0) & ~self._applies)):
            note(f"Answers for rows that are gone, or relabelled by hand, are not used: {lost:,}.")
        self._values = table.classes.drop_nulls().unique(maintain_order=True)
        code = class_finder(self._values.cast(pl.String).to_list())
        self._places = np.array([*(code(name, NO_LABEL) for name in names), NO_LABEL])

    def taught(self, lesson: Lesson) -> tuple[pl.Series, Mask, pl.Series]:
        """The table's labels, which of them are trusted, and its labels before the review."""
        trusted = np.zeros(len(self._labels), bool)
        trusted[self._rows[self._applies]] = lesson.trusted[self._applies]
        return self._overlaid(lesson.labels), trusted, self._overlaid(lesson.original)

    def gain(self, model: RobustClassifier, table: Labelled, note: Notes) -> Gain | None:
        given, code = (
            self._audit.findings.verdicts.given,
            class_finder(self._audit.findings.class_names),
        )

        def predicted(lesson: Lesson | None, held_out: Mask) -> Codes:
            labels, trusted, original = self.taught(
                lesson or Lesson(given, given < NO_LABEL, given)
            )
            rows = self._rows[held_out]
            is_hidden = _with_their_likes(rows, table)
            twin = clone(model)
            twin.fit_and_judge(
                table.features,
                labels.set(is_hidden, None),
                table.groups,
                trusted,
                original,
                Choices.progress,
            )
            names = pl.Series(twin.predict(table.features[rows]).tolist()).cast(pl.String)
            return np.array([code(name, NO_LABEL) for name in names], np.int32)

        return measured_gain(self._audit, self._applies, predicted, note)

    def _overlaid(self, codes: Codes) -> pl.Series:
        places = pl.Series(self._places[codes[self._applies]]).replace(NO_LABEL, None)
        return self._labels.clone().scatter(self._rows[self._applies], self._values.gather(places))


def _with_their_likes(rows: NDArray[np.intp], table: Labelled) -> pl.Series:
    """Their copies and their groups would give them away, unless that is most of the table."""
    is_hidden = pl.int_range(len(table.classes), eager=True).is_in(rows)
    for keys in (table.features.hash_rows(), *([] if table.groups is None else [table.groups])):
        wider = is_hidden | keys.is_in(keys.gather(rows).implode()).fill_null(False)
        is_hidden = wider if wider.sum() < _MOST_HIDDEN * len(wider) else is_hidden
    return is_hidden


def measured_gain(
    audit: Audit, can_score: Mask, predicted: Callable[[Lesson | None, Mask], Codes], note: Notes
) -> Gain | None:
    """On the rows that were checked at random, whose answers neither model may learn from.

    `predicted` gives those rows' classes by a model of a lesson, or of the labels as first given.
    """
    answers = audit.queue.answers
    held_out = audit.queue.is_random & (answers >= 0) & can_score
    if held_out.sum() < _FEWEST_ROWS:
        note(
            "Too few rows were checked at random to tell what the answers gained: "
            f"{held_out.sum()}, where it takes {_FEWEST_ROWS}. `labelsieve review --random` draws "
            "more."
        )
        return None
    # Where most answers are random ones, hiding all at once would leave nothing to learn from.
    parts = int(np.ceil(held_out.sum() / np.sum(answers >= 0) / _HIDDEN_AT_ONCE))
    guesses = np.empty((2, len(answers)), np.int32)
    for part in range(parts):
        rows = held_out & (np.cumsum(held_out) % parts == part)
        guesses[:, rows] = predicted(None, rows), predicted(lesson_of(audit.queue, rows), rows)
    truth, (before, after) = answers[held_out], guesses[:, held_out]
    others = (before, after, audit.findings.verdicts.given[held_out])
    if all(kappa <= _Z_95 * error for kappa, error in (chance_agreement(truth, o) for o in others)):
        note(
            "On the rows that were checked at random, the answers agree with the labels and with "
            "the models no more than by chance, so they show no accuracy and no gain. Make sure "
            "that they are for these rows."
        )
        return None
    return _paired_gain(before == truth, after == truth)


def _paired_gain(before: Mask, after: Mask) -> Gain:
    """From which rows each model got right. The interval is Bonett and Price's (2012) for pairs."""
    rows = len(before)
    won, lost = ((np.sum(a & ~b) + 1) / (rows + 2) for a, b in ((after, before), (before, after)))
    reach = _Z_95 * np.sqrt((won + lost - (won - lost) ** 2) / (rows + 2))
    low, high = np.clip([won - lost - reach, won - lost + reach], -1, 1).tolist()
    return Gain(rows, float(before.mean()), float(after.mean()), low, high)
