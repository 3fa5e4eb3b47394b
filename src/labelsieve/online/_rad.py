"""RAD: a label-quality model in front of one classifier."""

import inspect
import math
from collections.abc import Collection, Hashable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsieve.errors import InputError, checked_choice
from labelsieve.io import Table, is_missing
from labelsieve.online._asking import Askable, Expert
from labelsieve.online._labels import Labels
from labelsieve.online._learner import Learner, Row
from labelsieve.online._plain import SGD, PlainLearner
from labelsieve.online._questions import Doubt
from labelsieve.online._result import NO_CLASS, RunResult
from labelsieve.online._voting import RADVoting
from labelsieve.online.checkpoints import stored_as

_UNGATED_ROWS = 200  # stand in for the clean first set of Zhao et al.


@stored_as("RAD")
class RAD(Askable):
    """Shields a classifier from wrong labels (Zhao et al., 2019; Kumari and Deepshikha, 2025).

    A `RADVoting` judges each label, and the classifier, which makes all the predictions, learns
    from those that pass. The judge learns from every row, so it follows a change in the world
    even while it doubts the first rows that show it.

    Parameters
    ----------
    classifier : Learner or river.base.Classifier, optional
        One of our learners or any River classifier; `SGD()` if None. It is trained in place.
    quality : {"posterior", "agreement"}, default="posterior"
        `"posterior"`, or `"agreement"` for the published gate: after 200 rows, drop every row
        whose label the classifier did not predict. That gate also drops the evidence of drift,
        so use it for comparison only.
    doubtful : {"weight", "drop"}, default="weight"
        `"weight"` drops rows whose label is more likely wrong than right, and weights the rest
        by the chance that it is right, if the classifier takes weights. `"drop"` only drops.
    seed : int, default=0
        The judge's seed.

    Examples
    --------
    >>> from labelsieve.online import generators
    >>> X, y = generators.sea(2000, thresholds=[8])
    >>> bool((RAD(SGD()).run(X, y).predicted == y).mean() > 0.9)
    True
    """

    _fixed_settings = ("classifier", "seed")

    def __init__(
        self,
        classifier: Any = None,
        quality: str = "posterior",
        doubtful: str = "weight",
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.classifier: Any = SGD() if classifier is None else classifier
        if isinstance(self.classifier, type) or not hasattr(self.classifier, "learn_one"):
            raise InputError(
                f"{classifier!r} cannot learn row by row. Pass a labelsieve learner or a River "
                "classifier, such as RAD(Perceptron())."
            )
        self.quality = checked_choice("quality", quality, ("posterior", "agreement"))
        self.doubtful = checked_choice("doubtful", doubtful, ("weight", "drop"))
        self.seed = seed
        self._judge = RADVoting(seed)
        self._is_plain = isinstance(self.classifier, PlainLearner)
        self._takes_weight = "w" in inspect.signature(self.classifier.learn_one).parameters
        self._classes = self._judge._classes
        self._rows_learned = 0

    def predict_proba_one(self, x: Row) -> dict[Hashable, float]:
        if not self._rows_learned:
            return {}
        x = self._for_classifier(x)
        try:
            proba = self.classifier.predict_proba_one(x)
        except NotImplementedError:
            proba = {self.classifier.predict_one(x): 1.0}
        # The classifier may not have been shown a class, or may assume some that never came.
        known = {label: proba.get(label, 0.0) for label in self._classes.names}
        mass = sum(known.values())
        return {label: p / mass if mass else 1 / len(known) for label, p in known.items()}

    def p_wrong_one(self, x: Row, y: Hashable) -> float:
        return self._judge.p_wrong_one(x, y)

    def learn_one(self, x: Row, y: Hashable, *, trusted: bool = False) -> None:
        p_wrong = 0.0 if trusted else self._judge.p_wrong_one(x, y)
        if not is_missing(y):
            predicted = self.predict_one(x) if self.quality == "agreement" else None
            self._judge.learn_one(x, y, trusted=trusted)
            self._teach(x, y, np.float32(p_wrong), trusted, predicted)

    @property
    def noise_rate_(self) -> float:
        return self._judge.noise_rate_

    @property
    def feature_names_(self) -> list[Hashable] | None:
        return self._judge.feature_names_

    def noise_counts(self) -> NDArray[np.float64]:
        return self._judge.noise_counts()

    def _noise_matrix(self) -> NDArray[np.float64]:
        return self._judge._noise_matrix()

    def _learn_asking(self, x: Row, y: Hashable, expert: Expert) -> None:
        p_wrong = self._judge.p_wrong_one(x, y)
        answers: dict[int, Hashable] = {}
        if not is_missing(y):
            predicted = self.predict_one(x) if self.quality == "agreement" else None
            self._judge._learn_asking(x, y, expert.noting(answers))
            is_sure = bool(answers)
            self._teach(
                x, answers.get(0, y), np.float32(not is_sure and p_wrong), is_sure, predicted
            )

    def _amend(self, x: Row, y: Hashable, truth: Hashable, doubt: Doubt) -> None:
        self._judge._amend(x, y, truth, doubt)
        self._teach(x, truth, np.float32(0), True, None)

    def _learned(self) -> dict[str, Any]:
        return {"judge": self._judge._learned(), "rows": self._rows_learned}

    def _restore(self, learned: dict[str, Any]) -> None:
        self._judge._restore(learned["judge"])
        self._rows_learned = learned["rows"]

    def _forget_columns(self, names: Collection[Hashable], misled: bool) -> None:
        self._judge._forget_columns(names, misled)
        if isinstance(self.classifier, Learner):
            self.classifier._forget_columns(names, misled)

    def _weights(self, p_wrong: Any) -> Any:
        return (p_wrong <= 0.5) * (1 - p_wrong * (self.doubtful == "weight"))

    def _teach(self, x: Row, y: Hashable, p_wrong: Any, trusted: bool, predicted: Hashable) -> None:
        if self.quality == "agreement":
            weight = float(trusted or predicted == y or self._rows_learned < _UNGATED_ROWS)
        else:
            weight = float(self._weights(p_wrong))
        self._rows_learned += 1
        if self._is_plain:
            self.classifier._learn_one(x, y, trusted, weight)
        elif weight:
            extra = {"w": weight} if self._takes_weight else {}
            self.classifier.learn_one(self._for_classifier(x), y, **extra)

    def _for_classifier(self, x: Row) -> Row:
        """River leaves a missing cell out of the dict; a NaN would spoil its weights for good."""
        if isinstance(self.classifier, Learner):
            return x
        self._refuse_other_naming(x)
        return {k: v for k, v in x.items() if not is_missing(v) and v not in (math.inf, -math.inf)}

    def _run(
        self, table: Table, labels: Labels, result: RunResult, expert: Expert | None = None
    ) -> None:
        inner = self.classifier
        if not (self._is_plain and self.quality == "posterior" and self._in_step()):
            self._run_rows(table, labels, result, expert)
            return
        if not result.posterior.shape[1]:
            width = len(self._classes.names) + len(labels.newcomers(self._classes))
            result = replace(result, posterior=np.zeros((table.height, width)))
        answers: dict[int, Hashable] = {}
        self._judge._run(table, labels, result, expert and expert.noting(answers))
        own, weights = (
            RunResult.empty(inner._classes.names, table.height),
            self._weights(result.p_wrong),
        )
        weights[list(answers)] = 1
        inner._run(table, labels.corrected(answers), own, weights=weights)
        self._rows_learned += int(labels.present().sum())
        result.predicted_codes[:], result.confidence[:] = own.predicted_codes, own.confidence
        rows = np.flatnonzero(own.predicted_codes != NO_CLASS)
        result.p_right[rows] = result.chance_of(own.predicted_codes[rows], rows)

    def _in_step(self) -> bool:
        """Whether the classifier numbers the classes as we do: not if it came already trained."""
        return bool(self.classifier._classes.names == self._classes.names)

    def _run_rows(
        self, table: Table, labels: Labels, result: RunResult, expert: Expert | None
    ) -> None:
        for row, x in enumerate(table.records()):
            y, trusted = labels.distinct[labels.which[row]], bool(labels.trusted[row])
            if proba := self.predict_proba_one(x):
                predicted = max(proba, key=proba.__getitem__)
                code = result.predicted_codes[row] = self._classes.codes[predicted]
                result.confidence[row] = proba[predicted]
                posterior = self._judge._posterior_one(x, y, trusted)
                result.p_right[row] = posterior[code]
                result.posterior[row, : len(posterior)] = posterior[: result.posterior.shape[1]]
            if y is not None:
                result.p_wrong[row] = 0.0 if trusted else self.p_wrong_one(x, y)
                if expert is None or trusted:
                    self.learn_one(x, y, trusted=trusted)
                else:
                    self._learn_asking(x, y, expert.from_row(row))
                result.given_codes[row] = self._classes.codes[y]

    def _probabilities(self, table: Table) -> NDArray[Any]:
        if self._is_plain and self._in_step():
            return self.classifier._probabilities(table)
        return np.array([list(self.predict_proba_one(x).values()) for x in table.records()])
