"""Learn from a reviewer's answers what the true classes of the other rows are.

A Gaussian process classifier corrects the logits of the audit. A few weights learn how far to trust
the audit, the label and each member, and a kernel carries each answer to the rows that are like it.
So a rule that mislabels one kind of row is found from a few examples.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import special

from labelsieve.compiled import Floats, Integers, one_blas_thread, stretches
from labelsieve.detect.findings import Findings
from labelsieve.detect.similarity import Rows, Similarity

Chances = NDArray[np.float64]

# The prior, wide enough for a few dozen answers to overrule the audit. On real errors the audit is
# too sure, so its logits count for less. The deviations are of the weights of the clues.
_TRUST_IN_AUDIT, _OF_AUDIT, _OF_LABEL, _OF_MEMBER, _OF_VOTES = 0.6, 0.6, 2.4, 0.4, 2.0
_SOFTENING = 1.2  # stands in for an average over the weights, which is less sure than their mode
_ANSWERS_TO_BELIEVE = 6  # the correction has half the say after so many, and one slip little
_LEAST_CHANCE = 1e-5  # a softer logarithm, in which a sure audit can still be overruled
_TRUST_IN_COPY = 0.9  # a judgement: enough to flag the copy, and short of certain

_STEPS = 40  # of L-BFGS: each costs a reviewer time before the ranking is new
_MOST_LANDMARKS, _MOST_WEIGHTS = 1500, 100_000  # further answers are learned through these
_JITTER = 1e-2  # keeps the kernel of equal rows invertible in single precision
_CELLS_AT_ONCE = 2**16  # keeps the scratch in the cache


class Corrector:
    def __init__(self, findings: Findings) -> None:
        self._findings, self._verdicts = findings, findings.verdicts

    @cached_property
    def _similarity(self) -> Similarity:
        return Similarity.of(self._findings)

    @cached_property
    def _tallies(self) -> Floats | None:
        """Each row's share of votes for each class."""
        if (annotations := self._findings.annotations) is None:
            return None
        tallies = annotations.votes.tallies()
        return (tallies / np.maximum(tallies.sum(axis=1, keepdims=True), 1)).astype(np.float32)

    def chances(self, answers: Integers) -> Chances:
        """Each row's, of the true classes. `answers` is negative where none is known."""
        known, chances = np.flatnonzero(answers >= 0), self._verdicts.posterior.copy()
        is_judged = self._verdicts.given >= 0
        if self._tallies is not None:
            is_judged |= self._tallies.any(axis=1)
        if len(taught := known[is_judged[known]]):
            with one_blas_thread():
                corrected = self._corrected(taught, answers[taught])
            np.copyto(chances, corrected, where=(is_judged & (answers < 0))[:, None])
        # Equal features can hide different truths, so a copy's answer is strong evidence, no more.
        copies, of_copy = self._verdicts.copies, np.full(len(answers), -1)
        of_copy[copies[known]] = answers[known]
        rows = np.flatnonzero(of_copy[copies] >= 0)
        chances[rows] *= 1 - _TRUST_IN_COPY
        chances[rows, of_copy[copies[rows]]] += _TRUST_IN_COPY
        return chances

    def _corrected(self, rows: Rows, answers: Integers) -> Chances:
        from scipy import linalg  # slow to import

        count, classes = self._verdicts.proba.shape
        most = min(len(rows), _MOST_LANDMARKS, _MOST_WEIGHTS // classes)
        places = np.linspace(0, len(rows) - 1, most).astype(int)
        kernel = self._similarity.between(rows, rows[places]).astype(float)
        kernel[places, np.arange(most)] += _JITTER
        root = linalg.cholesky(kernel[places], lower=True)
        basis = linalg.solve_triangular(root, kernel.T, lower=True).T.astype(np.float32)
        of_clues, of_basis = _fitted(self._clues(rows), basis, answers)
        of_rows = linalg.solve_triangular(root.T, of_basis).astype(np.float32)
        logits = self._similarity.times(rows[places], of_rows)
        say, chances = 1 - 0.5 ** (len(rows) / _ANSWERS_TO_BELIEVE), np.empty((count, classes))
        for part in stretches(count, 1 + _CELLS_AT_ONCE // classes):
            clues = self._clues(part)
            learned = logits[part] + _TRUST_IN_AUDIT / _OF_AUDIT * clues[0]
            learned += np.tensordot(of_clues, clues, 1)
            mixed = say * learned / _SOFTENING + (1 - say) * clues[0] / _OF_AUDIT
            chances[part] = special.softmax(mixed.astype(float), axis=1)
        return chances

    def _clues(self, rows: Rows | slice) -> Floats:
        """Clue, row, class, each times the deviation of its weight. The first is the audit."""
        verdicts, detector = self._verdicts, self._findings.detector
        given = verdicts.given[rows]
        label = given[:, None] == np.arange(verdicts.proba.shape[1])
        chances = np.where(
            verdicts.unassessed_classes[given, None],
            (label + verdicts.proba[rows]) / 2,
            verdicts.posterior[rows],
        )
        clues = [_OF_AUDIT * np.log(chances + _LEAST_CHANCE), _OF_LABEL * label]
        if detector is not None:
            clues += list(np.float32(_OF_MEMBER) * detector.scores[..., rows].transpose(0, 2, 1))
        if self._tallies is not None:
            clues.append(_OF_VOTES * self._tallies[rows])
        return np.array(clues, np.float32)


def _fitted(clues: Floats, basis: Floats, answers: Integers) -> tuple[Floats, Floats]:
    """The likeliest weights of the clues, and of the basis for each class. Their prior is white."""
    from scipy import optimize  # slow to import

    start, true = _TRUST_IN_AUDIT / _OF_AUDIT * clues[0], (np.arange(len(answers)), answers)
    count, shape = len(clues), (basis.shape[1], clues.shape[2])
    # The clues are far stiffer than the basis, which would slow the descent.
    scales = np.r_[
        (1 + 0.1 * clues.var(axis=2).sum(axis=1)) ** -0.5, np.ones(shape[0] * shape[1])
    ].astype(np.float32)

    def parts(values: Chances) -> tuple[Floats, Floats]:
        weights = scales * values.astype(np.float32)
        return weights[:count], weights[count:].reshape(shape)

    def loss(values: Chances) -> tuple[float, Chances]:
        of_clues, of_basis = parts(values)
        logits = start + np.tensordot(of_clues, clues, 1) + basis @ of_basis
        logs, weights = special.log_softmax(logits, axis=1), scales * values
        errors = np.exp(logs)
        errors[true] -= 1
        slope = weights + np.concatenate(
            [np.tensordot(clues, errors, 2), (basis.T @ errors).ravel()]
        )
        return weights @ weights / 2 - logs[true].sum(dtype=float), scales * slope

    options = {"maxiter": _STEPS, "maxcor": 8, "ftol": 1e-5}
    first = np.zeros(len(scales))
    return parts(optimize.minimize(loss, first, jac=True, method="L-BFGS-B", options=options).x)
