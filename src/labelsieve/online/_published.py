"""The row-by-row forms of RAD as they were published, for comparison."""

import math
from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsieve.errors import InputError, checked_choice
from labelsieve.io import Table, is_missing, pairs_rows
from labelsieve.metrics import noise_matrix
from labelsieve.online._labels import Labels
from labelsieve.online._learner import Learner, Row
from labelsieve.online._plain import SGD, PlainLearner
from labelsieve.online._result import RunResult
from labelsieve.online._settings import checked_seed
from labelsieve.online._validation import check_like
from labelsieve.online.checkpoints import stored_as

# The paper gives no values, so these are our choice, as the docstring says.
_UNGATED_ROWS, _VOTERS, _LEAST_TRUST = 200, 5, 0.5


@stored_as("PublishedRAD")
class PublishedRAD(Learner):
    """Kumari and Deepshikha (2025): learn only from the rows whose labels pass a gate.

    A hard gate drops the evidence of drift, so prefer `RADVoting`. The paper gives no formulas, so
    these are ours: the first 200 rows pass, and then those with a trust of at least a half.

    Parameters
    ----------
    form : {"rad", "slim", "voting"}, default="rad"
        `"rad"`: a second model learns every row, and trust is its chance of the label over that of
        its likeliest class. `"slim"`: the classifier judges so itself. `"voting"`: five bagged
        models, whose majority predicts, and trust is the share that agree with the label.
    classifier : Learner, optional
        A plain learner to make the models from; `SGD()` if None.
    budget : float, default=0.0
        The active form: with an `oracle` in `run`, rejected rows are asked about, up to this share.
    seed : int, default=0
        Fixes the weights with which the bagged models see each row.

    Examples
    --------
    >>> from labelsieve.online import generators
    >>> X, y = generators.sea(1000, thresholds=[8])
    >>> bool((PublishedRAD("slim").run(X, y).predicted == y).mean() > 0.9)
    True
    """

    _fixed_settings = ("form", "classifier", "seed")

    def __init__(
        self, form: str = "rad", classifier: Any = None, budget: float = 0.0, seed: int = 0
    ) -> None:
        super().__init__()
        self.form = checked_choice("form", form, ("rad", "slim", "voting"))
        self.classifier = SGD() if classifier is None else classifier
        if not isinstance(self.classifier, PlainLearner):
            raise InputError(
                "classifier must be one of labelsieve's plain learners, such as SGD()."
            )
        self.budget, self.seed = budget, checked_seed(seed)
        count = {"rad": 2, "slim": 1, "voting": _VOTERS}[form]
        self._models = [self.classifier.clone() for _ in range(count)]  # the last is the judge
        self._random, self._rows, self._asked = np.random.default_rng(seed), 0, 0
        self._counts = np.zeros((0, 0))

    def predict_proba_one(self, x: Row) -> dict[Hashable, float]:
        if self.form != "voting" or not self._rows:
            return self._models[0].predict_proba_one(x)
        votes = [model.predict_one(x) for model in self._models]
        return {name: votes.count(name) / _VOTERS for name in self._classes.names}

    def p_wrong_one(self, x: Row, y: Hashable) -> float:
        """One less the trust, which is no probability.

        Parameters
        ----------
        x : dict
            The row's cells by column.
        y : hashable
            Its label.

        Examples
        --------
        >>> PublishedRAD().p_wrong_one({"size": 1}, "cat")  # a new class is trusted
        0.0
        """
        return math.nan if is_missing(y) else 1 - self._judged(x, y)[0]

    def learn_one(self, x: Row, y: Hashable, *, trusted: bool = False) -> None:
        if not is_missing(y):
            self._learn(x, y, trusted, None)

    @pairs_rows
    def run(
        self, X: Any, y: Any, *, trusted: Any = False, posterior: bool = False, oracle: Any = None
    ) -> RunResult:
        """Predict each row, then learn from it if it passes the gate.

        Parameters
        ----------
        X, y, trusted, posterior
            As for `Learner.run`.
        oracle : array-like of shape (n_rows,), optional
            The true class of every row, of which only the asked are read.

        Returns
        -------
        RunResult

        Examples
        --------
        >>> from labelsieve.online import generators
        >>> X, y = generators.sea(500)
        >>> bool(0 < PublishedRAD(budget=0.1).run(X, y, oracle=y).asked.mean() <= 0.1)
        True
        """
        table = Table(X)
        labels, result = self._begin(table, y, trusted, posterior)
        self._run(
            table, labels, result, None if oracle is None else Labels.of(oracle, table.height)
        )
        return result

    @property
    def noise_rate_(self) -> float:
        """The share of all rows that the gate has rejected."""
        return float(1 - self._counts.trace() / self._rows) if self._rows else 0.0

    @property
    def feature_names_(self) -> list[Hashable] | None:
        return self._models[0].feature_names_

    def noise_counts(self) -> NDArray[np.float64]:
        return self._counts.copy()

    def _noise_matrix(self) -> NDArray[np.float64]:
        return noise_matrix(self._counts)

    def _judged(self, x: Row, y: Hashable) -> tuple[float, Hashable]:
        """The trust in the label, and the class that the gate believes in."""
        judge = self if self.form == "voting" else self._models[-1]
        proba = judge.predict_proba_one(x)
        if y not in proba:
            return 1.0, y
        believed = max(proba, key=proba.__getitem__)
        return proba[y] / (1 if self.form == "voting" else proba[believed]), believed

    def _learn(self, x: Row, y: Hashable, trusted: bool, truth: Hashable) -> tuple[float, bool]:
        """Returns the trust, and whether `truth` was asked for."""
        trust, believed = self._judged(x, y)
        passes = trusted or trust >= _LEAST_TRUST or self._rows < _UNGATED_ROWS
        self._rows += 1
        asks = not passes and truth is not None and self._asked + 1 <= self.budget * self._rows
        self._asked += asks
        given, taught = self._classes.add(y), truth if asks else y
        true = self._classes.add(taught if passes or asks else believed)
        if len(self._counts) < len(self._classes.names):
            self._counts = np.pad(self._counts, (0, len(self._classes.names) - len(self._counts)))
        self._counts[true, given] += 1
        weights = self._random.poisson(size=_VOTERS) if self.form == "voting" else [1]
        for model, weight in zip(self._models, weights if passes or asks else (), strict=False):
            model._learn_one(x, taught, False, float(weight))
        if self.form == "rad":
            self._models[1].learn_one(x, taught)
        return trust, asks

    def _run(
        self, table: Table, labels: Labels, result: RunResult, truths: Labels | None = None
    ) -> None:
        for row, x in enumerate(table.records()):
            y, codes = labels.distinct[labels.which[row]], self._classes.codes
            if proba := self.predict_proba_one(x):
                predicted = max(proba, key=proba.__getitem__)
                result.predicted_codes[row] = codes[predicted]
                result.confidence[row] = result.p_right[row] = proba[predicted]
                if result.posterior.shape[1]:
                    result.posterior[row, [codes[name] for name in proba]] = list(proba.values())
            if y is not None:
                truth = truths and truths.distinct[truths.which[row]]
                trust, result.asked[row] = self._learn(x, y, bool(labels.trusted[row]), truth)
                result.p_wrong[row], result.given_codes[row] = 1 - trust, codes[y]

    def _probabilities(self, table: Table) -> NDArray[Any]:
        rows = map(self.predict_proba_one, table.records())
        return np.array([[proba.get(name, 0) for name in self._classes.names] for proba in rows])

    def _learned(self) -> dict[str, Any]:
        return {
            "models": [model._learned() for model in self._models],
            "classes": self._classes.names,
            "random": self._random.bit_generator.state,
            "tallies": (self._rows, self._asked, self._counts),
        }

    def _restore(self, learned: dict[str, Any]) -> None:
        for model, own in zip(self._models, learned["models"], strict=True):
            model._restore(own)
        for name in learned["classes"]:
            self._classes.add(name)
        self._random.bit_generator.state = learned["random"]
        self._rows, self._asked, self._counts = learned["tallies"]
        check_like("its counts", self._counts, np.zeros((len(self._classes.names),) * 2))

    def _forget_columns(self, names: Collection[Hashable], misled: bool) -> None:
        for model in self._models:
            model._forget_columns(names, misled)
