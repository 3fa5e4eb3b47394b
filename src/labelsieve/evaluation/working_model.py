"""The working model: a guess at each row's true class, from its label and the predictions.

It is a conditional logit, with one more class for "none of these". It only steers the checks and
takes variance out of the estimates, which the checks correct wherever it is wrong.
"""

import numpy as np
from numpy.typing import NDArray

from labelsieve.compiled import one_blas_thread
from labelsieve.evaluation.evidence import Chances, Classes, Evidence, Rows
from labelsieve.io import NO_LABEL

Floats = NDArray[np.float64]

# Means and deviations of the priors, in logits. They were chosen on the sets that
# benchmarks/labelled.py lists as TUNED_ON. The models share the means of their terms.
_LABEL, _VOTE, _LOG_CHANCE = (1.6, 1.0), (0.6, 0.5), (0.5, 0.8)
_CONFIRMED, _NO_CLASS = (0.0, 0.7), (-3.0, 1.5)
_CLASS_DEVIATION, _PAIR_DEVIATION = 0.5, 0.7
_LEAST_CHANCE = 0.005  # a model that is surer than this is seldom as right as it says
_MOST_PAIRED_CLASSES = 50  # with more, no pair of classes gets checks enough to learn from
_FOLDS = 5
_BLOCK_CELLS = 2**18  # bounds the memory that the terms take


class WorkingModel:
    """Its weights are in deviations from the prior's means, so zeros are the prior."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence, self._width = evidence, evidence.class_count + 1
        models = evidence.models
        priors = [_LABEL, _CONFIRMED, _NO_CLASS]
        priors += [(_VOTE[0] / len(models), _VOTE[1])] * len(models)
        priors += [(_LOG_CHANCE[0] / len(models), _LOG_CHANCE[1])] * sum(
            model.proba is not None for model in models
        )
        self._means, self._deviations = np.array(priors).T
        # A label among many classes says more than one among two.
        self._means[0] += np.log(evidence.class_count / 2) / 2
        self._paired = self._width if evidence.class_count <= _MOST_PAIRED_CLASSES else 0
        self.prior = np.zeros(len(priors) + self._width * (1 + self._paired))

    def chances(self, weights: Floats) -> Chances:
        """Of every row."""
        count, size = len(self._evidence), max(1, _BLOCK_CELLS // self._width)
        chances = np.empty((count, self._width), np.float32)
        for start in range(0, count, size):
            rows = np.arange(start, min(start + size, count))
            chances[rows] = self._chances(weights, self._terms(rows), self._evidence.given[rows])
        return chances

    def cross_fitted(self, rows: Rows, truth: Classes) -> Chances:
        """Of every row. Those of `rows` are out-of-fold, so none has seen its own `truth`."""
        terms, given = self._terms(rows), self._evidence.given[rows]
        folds, fits = np.arange(len(rows)) % _FOLDS, [self.prior]
        own = np.empty((len(rows), self._width))
        for fold in range(_FOLDS):
            out = folds == fold
            fits.append(self._fitted(terms[~out], given[~out], truth[~out], fits[-1]))
            own[out] = self._chances(fits[-1], terms[out], given[out])
        chances = self.chances(np.mean(fits[1:], axis=0))
        chances[rows] = own
        return chances

    def _terms(self, rows: Rows) -> Floats:
        """Row, class, term."""
        models, classes = self._evidence.models, np.arange(self._width)
        is_label = self._evidence.given[rows, None] == classes
        votes = [model.predicted[rows, None] == classes for model in models]
        logs = []
        for model in models:
            if model.proba is not None:
                log = np.log(model.proba[rows] + _LEAST_CHANCE)
                logs.append(np.pad(log - log.mean(axis=1, keepdims=True), ((0, 0), (0, 1))))
        is_none = np.broadcast_to(classes == classes[-1], is_label.shape)
        return np.stack([is_label, is_label * np.mean(votes, axis=0), is_none, *votes, *logs], 2)

    def _chances(self, weights: Floats, terms: Floats, given: Classes) -> Floats:
        shared, by_class = weights[: len(self._means)], weights[len(self._means) :]
        table = by_class.reshape(-1, self._width)
        logits = terms @ (self._means + self._deviations * shared) + _CLASS_DEVIATION * table[0]
        if self._paired:
            logits += _PAIR_DEVIATION * table[1:][given]  # NO_LABEL takes the last line
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def _fitted(self, terms: Floats, given: Classes, truth: Classes, start: Floats) -> Floats:
        from scipy.optimize import minimize  # slow to import

        own = (np.arange(len(truth)), truth)
        lines = np.where(given == NO_LABEL, self._paired - 1, given)
        has_label = (lines == np.arange(self._paired)[:, None]).astype(float)

        def loss(weights: Floats) -> tuple[float, Floats]:
            errors = self._chances(weights, terms, given)
            misfit = -np.log(errors[own] + 1e-300).sum()
            errors[own] -= 1
            slopes = [
                self._deviations * (errors.ravel() @ terms.reshape(errors.size, -1)),
                _CLASS_DEVIATION * errors.sum(axis=0),
                _PAIR_DEVIATION * (has_label @ errors).ravel(),
            ]
            return misfit + weights @ weights / 2, np.concatenate(slopes) + weights

        with one_blas_thread():
            return minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-5}).x
