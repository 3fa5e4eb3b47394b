"""Learn from a reviewer's answers what the true classes of the other rows are.

A softmax regression corrects the audit's own chances. It sees what each member said, the label,
the answers of nearby rows, and the features, alone and together with the label. So a rule that
mislabels one kind of row is found from a few examples.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from labelsieve.compiled import Floats, Integers, one_blas_thread, stretches
from labelsieve.detect.findings import Findings

Rows = NDArray[np.intp]

# How far each kind of weight is expected to lie from 0. Terms are many and small, so theirs more.
_CLUE_SIZE, _FEATURE_SIZE, _TERM_SIZE = 0.35, 0.7, 2.8
# The first answers are the oddest rows, and alone must not overturn the audit.
_ANSWERS_TO_BELIEVE = 20
_LEAST_CHANCE = 1e-4  # a softer logarithm, in which a sure audit can still be overruled
_STEPS = 25  # of L-BFGS: each costs a reviewer time before the ranking is new
_MOST_WEIGHTS = 200_000  # bounds the cost of a step on wide tables of many classes
_CELLS_AT_ONCE = 2**19  # a few megabytes of scratch for each thread
_TRUST_IN_COPY = 0.9  # a judgement: enough to flag the copy, and short of certain


def corrected(findings: Findings, answers: Integers) -> NDArray[np.float64]:
    """Each row's chances of the true classes. `answers` is negative where none is known."""
    known, chances = np.flatnonzero(answers >= 0), findings.verdicts.posterior.copy()
    taught = known[findings.verdicts.given[known] >= 0]
    if len(taught):
        with one_blas_thread():
            model = _Correction(findings, answers, taught)
            rows = np.flatnonzero((findings.verdicts.given >= 0) & (answers < 0))
            for part in stretches(len(rows), _CELLS_AT_ONCE // max(chances.shape[1], model.width)):
                chances[rows[part]] = model.chances(rows[part])
    # Equal features can hide different truths, so a copy's answer is strong evidence and no more.
    copies, of_copy = findings.verdicts.copies, np.full(len(answers), -1)
    of_copy[copies[known]] = answers[known]
    rows = np.flatnonzero(of_copy[copies] >= 0)
    chances[rows] *= 1 - _TRUST_IN_COPY
    chances[rows, of_copy[copies[rows]]] += _TRUST_IN_COPY
    return chances


class _Correction:
    def __init__(self, findings: Findings, answers: Integers, rows: Rows) -> None:
        self._verdicts, self._detector, self._answers = (
            findings.verdicts,
            findings.detector,
            answers,
        )
        self._classes = self._verdicts.proba.shape[1]
        blocks = self._features(rows)
        used = np.concatenate([block.indices for block in blocks])
        self.width = max(32, min(len(used) // len(rows), _CELLS_AT_ONCE) // 4)
        counts = np.bincount(used, minlength=blocks[0].shape[1])
        shared = np.flatnonzero(counts > 1)
        most = _MOST_WEIGHTS // (self._classes + 1)
        kept = np.sort(shared[np.argsort(-counts[shared], kind="stable")[:most]])
        self._places = np.full(len(counts), len(kept), np.int32)  # the last has no weights
        self._places[kept] = np.arange(len(kept))
        self._kept_count = len(kept)
        start, clues = self._clues(rows)
        features = sparse.csr_array(sum(self._kept(blocks)))[:, : len(kept)]
        given = self._verdicts.given[rows]
        own, true = (np.arange(len(rows)), given), (np.arange(len(rows)), answers[rows])

        caution = 1 + _ANSWERS_TO_BELIEVE / len(rows)

        def loss(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
            self._weights = weights
            logs = special.log_softmax(self._logits(start, clues, [features], given), axis=1)
            errors = np.exp(logs)
            errors[true] -= 1
            by_feature = features.T @ np.c_[errors, errors[own] * _FEATURE_SIZE]
            slope = np.r_[np.tensordot(clues, errors, 2), by_feature.ravel()]
            return float(
                caution * weights @ weights / 2 - logs[true].sum(dtype=float)
            ), caution * weights + slope

        from scipy import optimize  # slow to import

        size = len(clues) + len(kept) * (self._classes + 1)
        options = {"maxiter": _STEPS, "maxcor": 5, "ftol": 1e-5}
        self._weights = optimize.minimize(
            loss, np.zeros(size), jac=True, method="L-BFGS-B", options=options
        ).x
        self._weights = np.r_[self._weights, np.zeros(self._classes + 1)]

    def chances(self, rows: Rows) -> NDArray[np.float64]:
        features, given = self._kept(self._features(rows)), self._verdicts.given[rows]
        return special.softmax(
            self._logits(*self._clues(rows), features, given).astype(float), axis=1
        )

    def _logits(
        self, start: Floats, clues: Floats, features: list[sparse.csr_array], given: Integers
    ) -> Floats:
        """Each feature has a weight for each class, and a last one for the row's own label."""
        weights = self._weights.astype(np.float32)
        by_feature = weights[len(clues) :].reshape(-1, self._classes + 1)
        pulls = np.add.reduce([block @ by_feature for block in features])
        logits = start + np.tensordot(weights[: len(clues)], clues, 1) + pulls[:, :-1]
        logits[np.arange(len(given)), given] += pulls[:, -1] * _FEATURE_SIZE
        return logits

    def _clues(self, rows: Rows) -> tuple[Floats, Floats]:
        """The logits with no answers; and further ones by clue, row and class."""
        verdicts, detector = self._verdicts, self._detector
        label = np.eye(self._classes, dtype=np.float32)[verdicts.given[rows]]
        is_assessed = ~verdicts.unassessed_classes[verdicts.given[rows], None]
        chances = np.where(
            is_assessed, verdicts.posterior[rows], (label + verdicts.proba[rows]) / 2
        )
        proba, logs = verdicts.proba[rows], np.log(chances + 1e-9)
        sureness = proba.max(axis=1, keepdims=True) - 0.7
        # The factors bring each clue to about the size of a member's scores.
        clues: list[NDArray[np.floating]] = [
            logs / 3,
            np.log(chances + _LEAST_CHANCE) / 3,
            np.log(proba + _LEAST_CHANCE) / 3,
        ]
        clues += [3 * label, 3 * label * sureness]
        if detector is not None:
            clues += list(detector.scores.take(rows, axis=2).transpose(0, 2, 1))
            clues.append(4 * self._surprises(rows, detector.neighbours[rows]))
        return logs.astype(np.float32), np.array(clues, np.float32) * np.float32(_CLUE_SIZE)

    def _surprises(self, rows: Rows, nearest: Integers) -> NDArray[np.float64]:
        """How the answers of the nearest rows differed from what the audit expected of them."""
        places, ranks = np.nonzero((nearest >= 0) & (self._answers[nearest] >= 0))
        others, weights = nearest[places, ranks], 1 / np.sqrt(1 + ranks)
        surprises = np.eye(self._classes)[self._answers[others]] - self._verdicts.posterior[others]
        weighing = sparse.csr_array(
            (weights, (places, np.arange(len(places)))), shape=(len(rows), len(places))
        )
        return weighing @ surprises / (1 + weighing.sum(axis=1))[:, None]

    def _kept(self, blocks: list[sparse.csr_array]) -> list[sparse.csr_array]:
        """Renumbering the columns takes a fraction of the time that selecting them would."""
        return [
            sparse.csr_array(
                (block.data, self._places.take(block.indices), block.indptr),
                shape=(block.shape[0], self._kept_count + 1),
            )
            for block in blocks
        ]

    def _features(self, rows: Rows) -> list[sparse.csr_array]:
        """Parts of one matrix: the label, the features, and those again for each label."""
        given, classes = self._verdicts.given[rows], self._classes
        parts = [(np.full(len(rows), _FEATURE_SIZE, np.float32), given, np.arange(len(rows) + 1))]
        width = 0
        if self._detector is not None:
            plain = self._detector.sparse_rows(rows)
            width, terms = plain.shape[1], self._detector.prepared.features.terms.shape[1]
            plain.data *= np.float32(_FEATURE_SIZE)
            if terms:
                plain.data[plain.indices >= width - terms] *= np.float32(_TERM_SIZE)
            columns = plain.indices + classes
            by_label = columns + np.repeat((1 + given) * width, np.diff(plain.indptr))
            parts += [(plain.data, some, plain.indptr) for some in (columns, by_label)]
        shape = (len(rows), classes + width * (classes + 1))
        return [sparse.csr_array(part, shape=shape) for part in parts]
