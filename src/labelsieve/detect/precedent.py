"""An audit as the judge of later batches, and what its answers teach about their rows.

Rows are chosen for a review by their labels, so the answered ones alone would mislead a model that
sees no label. So all old rows teach it, each with a class that is drawn by its chances.
"""

from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from labelsieve.compiled import Integers
from labelsieve.detect.answers import UNANSWERED
from labelsieve.detect.correction import Corrector
from labelsieve.detect.detector import Detector, hidden_noise_of
from labelsieve.detect.explanations import Chances, Explanation, Explanations
from labelsieve.detect.findings import Findings
from labelsieve.detect.stacking import Stacker
from labelsieve.detect.verdicts import Verdicts
from labelsieve.features.encoder import Features
from labelsieve.io import NO_LABEL

NO_ROW = -1

_TEACHING_ROWS = 6000  # bounds the time that it takes
_HELD_OUT = 0.25  # of those, to weigh what was taught against the committee
_FEWEST_HELD_OUT = 20  # fewer are left if nearly all rows are answered, or repeated in the batch
_WEIGHTS = np.arange(0, 1.5, 0.125)  # a grid, for each of the two
_LEAST_CHANCE = 1e-4  # a softer logarithm, in which a sure committee can still be overruled


class Precedent(NamedTuple):
    """An audit that has its committee, as its answers have left it."""

    name: str
    findings: Findings
    answers: Integers
    chances: Chances  # row, true class

    @property
    def detector(self) -> Detector:
        assert self.findings.detector is not None
        return self.findings.detector


def taught(
    old: Precedent, new: Detector, proba: Chances, twins: Integers, is_equal: NDArray[np.bool_]
) -> Chances:
    """A batch's chances by its features, corrected by what the answers showed of the old rows.

    `twins` has the old row that each new one copies, if any, and `is_equal` says if it is exact.
    """
    first, count = old.findings.verdicts, len(old.answers)
    random, can_teach = np.random.default_rng(9), (first.given != NO_LABEL) & (old.answers < 0)
    can_teach[np.isin(first.copies, first.copies[twins[twins != NO_ROW]])] = False
    rows = random.permutation(np.flatnonzero(can_teach))[:_TEACHING_ROWS]
    held_out, rows = np.split(rows, [int(_HELD_OUT * len(rows))])
    answers = old.answers.copy()
    drawn = old.chances[rows].cumsum(axis=1) < random.random((len(rows), 1))
    answers[rows] = drawn[:, :-1].sum(axis=1)

    # The committee's guess stands in for the label, so nothing of the old noise is carried over.
    both = np.vstack([first.proba, proba])
    guesses = both.argmax(axis=1).astype(np.int32)
    guesses[:count][first.given == NO_LABEL] = NO_LABEL
    copies, is_checked = np.arange(len(both), dtype=np.int32), is_equal & (old.answers[twins] >= 0)
    copies[count:][is_checked] = twins[is_checked]
    verdicts = Verdicts.of(guesses, both, both, copies, np.zeros(proba.shape[1], bool), True, None)
    learned = _corrected(old, new, verdicts, answers)

    def logits(rows: NDArray[np.intp] | slice) -> Chances:
        return np.log(np.array([learned[rows], both[rows]]) + _LEAST_CHANCE)

    if len(held_out) >= _FEWEST_HELD_OUT:
        weights = _best_weights(logits(held_out), old.chances[held_out])
    else:  # the answered rows taught alone, and are a fair sample only if they are most rows
        weights = (1, 0) if np.mean(old.answers >= 0) > 0.5 else (0, 1)
    mixed = special.softmax(np.tensordot(weights, logits(slice(count, None)), 1), axis=1)
    return np.where(is_checked[:, None], learned[count:], mixed)


def as_if_audited(
    old: Precedent, new: Detector, proba: Chances, labels: Integers
) -> tuple[Chances, float]:
    """A batch's chances if its labels were made as the old ones were, and the error rate of those.

    Unlike a transition matrix, this knows which label is wrong on which kind of row.
    """
    first, kept, count = old.findings.verdicts, old.detector.kept, len(old.answers)
    assert kept is not None
    matrix = np.eye(proba.shape[1])
    matrix[np.ix_(kept.classes, kept.classes)] = kept.committee.stacker.matrix
    both, given = np.vstack([first.proba, proba]) + _LEAST_CHANCE**2, np.r_[first.given, labels]
    rows, chances = np.flatnonzero(given != NO_LABEL), both.copy()
    stacker = Stacker(np.ones(1, np.float32), np.zeros(len(matrix), np.float32), matrix + 1e-9)
    explained = Explanations([Explanation(stacker, 0, False)], np.ones(1))
    scores, nobody = np.log(both[rows].T[None], dtype=np.float32), np.zeros(len(rows), bool)
    chances[rows], _ = explained.judged(scores, given[rows], nobody, hidden_noise_of(new.prepared))
    copies = np.arange(len(both), dtype=np.int32)
    verdicts = Verdicts.of(given, both, chances, copies, first.unassessed_classes, True, None)
    chances = _corrected(old, new, verdicts, old.answers)
    rows = np.flatnonzero(first.given != NO_LABEL)
    is_right = np.where(
        old.answers < 0, chances[:count][np.arange(count), first.given], old.answers == first.given
    )
    return chances[count:], float(1 - is_right[rows].mean())


def _corrected(old: Precedent, new: Detector, verdicts: Verdicts, answers: Integers) -> Chances:
    """Of the old rows and then the new, by `answers` to the old."""
    joined = Findings(old.findings.classes, verdicts, [], _stacked(old.detector, new))
    answers = np.pad(answers, (0, len(new.points)), constant_values=UNANSWERED)
    return Corrector(joined).chances(answers)


def _best_weights(logits: Chances, chances: Chances) -> tuple[float, ...]:
    """Of two models' logits, for the `chances` of some rows."""

    def likelihood(weights: tuple[float, ...]) -> float:
        return np.vdot(chances, special.log_softmax(np.tensordot(weights, logits, 1), axis=1))

    return max(product(_WEIGHTS, repeat=2), key=likelihood)


def _stacked(old: Detector, new: Detector) -> Detector:
    """As much of one for both tables as a `Corrector` reads."""
    one, two = old.prepared.features, new.prepared.features
    features = Features(
        np.vstack([one.numbers, two.numbers]),
        np.vstack([one.codes, two.codes]),
        sparse.vstack([one.terms, two.terms], "csr"),
    )
    return replace(
        old,
        prepared=replace(old.prepared, features=features),
        points=np.vstack([old.points, new.points]),
        scores=np.concatenate([old.scores, new.scores], axis=2),
    )
