"""A learner with an expert behind it."""

import math
from collections.abc import Callable, Collection, Hashable
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from labelsieve.errors import InputError, checked_choice
from labelsieve.io import Table, is_missing, pairs_rows
from labelsieve.online._asking import Askable, Expert
from labelsieve.online._kernels import asking
from labelsieve.online._labels import Classes, Labels
from labelsieve.online._learner import Learner, Row
from labelsieve.online._questions import Doubt, Question
from labelsieve.online._result import RunResult
from labelsieve.online._settings import checked_seed
from labelsieve.online._voting import RADVoting
from labelsieve.online.checkpoints import stored_as

MOST_OPEN_QUESTIONS = 1000  # each holds its row, in memory and in every checkpoint

Oracle = Callable[[Row, Hashable], Hashable]

_POLICIES = {"doubt": asking.BY_DOUBT, "random": asking.AT_RANDOM}


@stored_as("RADActive")
class RADActive(Learner):
    """Sends doubtful rows to an expert, within a budget (Zhao et al., 2021).

    An answer replaces the label in the learner's memory, and corrects the transition matrix and
    how sure the learner is. A question that is not answered at once waits in `questions`.

    Parameters
    ----------
    model : Learner, optional
        Any other labelsieve learner; `RADVoting()` if None. It is trained in place.
    budget : float or None, default=0.05
        At no moment have more than this share of the labelled rows been asked about. None asks
        about every row whose label is wrong with a chance above 0.2.
    oracle : callable, optional
        `oracle(x, label)` returns a row's true class, or None to answer later. It is not saved.
    selection : {"doubt", "random"}, default="doubt"
        `"doubt"` asks where the true class is least certain, and a fifth of the time at random.
        `"random"` asks as often, but only at random: the control that papers call pre-selection.
    seed : int, default=0
        Fixes the random questions.

    Attributes
    ----------
    questions : dict of int to Question
        The open questions by row, oldest first. Past 1,000, the oldest are dropped.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from labelsieve.noise import flip_labels, next_class_matrix
    >>> X, truth = load_digits(return_X_y=True)
    >>> labels = flip_labels(truth, next_class_matrix(10, rate=0.3))
    >>> result = RADActive(budget=0.05).run(X, labels, oracle=truth)
    >>> bool(0.03 < result.asked.mean() <= 0.05)
    True
    """

    _fixed_settings = ("model", "seed")

    def __init__(
        self,
        model: Any = None,
        budget: float | None = 0.05,
        oracle: Oracle | None = None,
        selection: str = "doubt",
        seed: int = 0,
    ) -> None:
        self._announced = []
        self.model: Askable = RADVoting(seed) if model is None else model
        if not isinstance(self.model, Askable):
            raise InputError(
                f"{model!r} cannot judge its labels. Pass a labelsieve learner, such as "
                "RADVoting(), or wrap a River classifier in RAD."
            )
        if budget is not None and not (isinstance(budget, Real) and 0 <= budget <= 1):
            raise InputError(f"The budget is {budget!r}. It is a share from 0 to 1, such as 0.05.")
        if oracle is not None and not callable(oracle):
            raise InputError("oracle must be a function here. An array of classes goes to run.")
        self.budget, self.oracle, self.seed = budget, oracle, checked_seed(seed)
        self.selection = checked_choice("selection", selection, _POLICIES)
        self.questions: dict[int, Question] = {}
        self.rows_seen = 0
        self._query = asking.new_query_state()
        self._query["policy"] = _POLICIES[selection]
        self._query["budget"] = math.nan if budget is None else budget
        self._query["generator"] = np.random.default_rng(seed).integers(2**63)

    @property
    def _classes(self) -> Classes:  # type: ignore[override]
        return self.model._classes

    @pairs_rows
    def run(
        self, X: Any, y: Any, *, trusted: Any = False, posterior: bool = False, oracle: Any = None
    ) -> RunResult:
        """Predict each row, then learn from it, asking as the budget allows.

        Parameters
        ----------
        X, y, trusted, posterior
            As for `Learner.run`.
        oracle : callable or array-like of shape (n_rows,), optional
            In place of the learner's own: a function, or the true class of every row, of which only
            the asked are read.

        Returns
        -------
        RunResult

        Examples
        --------
        >>> from labelsieve.online import generators
        >>> X, y = generators.sea(1000)
        >>> bool(0 < RADActive(budget=0.1).run(X, y, oracle=y).asked.mean() <= 0.1)
        True
        """
        table, oracle = Table(X), self.oracle if oracle is None else oracle
        truths = None if oracle is None or callable(oracle) else Labels.of(oracle, table.height)
        labels, result = self._begin(table, y, trusted, posterior)
        for rows, part in table.slices():
            known = oracle if truths is None else truths[rows]
            self._run(part, labels[rows], result[rows], known)
        return result.aided()

    def learn_one(self, x: Row, y: Hashable, *, trusted: bool = False) -> None:
        def consult(row: int, doubt: Doubt) -> Hashable:
            truth = None if self.oracle is None else self.oracle(x, y)
            if is_missing(truth):
                self._keep(self.rows_seen, x, y, doubt)
                return None
            return truth

        if trusted:
            self.model.learn_one(x, y, trusted=True)
        else:
            self.model._learn_asking(x, y, Expert(self._query, consult))
        self.rows_seen += 1

    def answer(self, question: Question | int, truth: Hashable) -> None:
        """Learn the true class of a row that was asked about.

        Parameters
        ----------
        question : Question or int
            The question, or the row of an open one.
        truth : hashable
            The true class. None drops the question.

        Examples
        --------
        >>> from labelsieve.online import generators
        >>> X, y = generators.sea(500)
        >>> learner = RADActive().partial_fit(X, y)
        >>> for row in list(learner.questions):
        ...     learner.answer(row, y[row])
        >>> learner.questions
        {}
        """
        if not isinstance(question, Question):
            if question not in self.questions:
                raise InputError(f"No question on row {question!r} is open.")
            question = self.questions[question]
        if not is_missing(truth):
            self.model._amend(question.x, question.label, truth, question.doubt)
        self.questions.pop(question.row, None)

    def predict_proba_one(self, x: Row) -> dict[Hashable, float]:
        return self.model.predict_proba_one(x)

    def predict_one(self, x: Row) -> Hashable:
        return self.model.predict_one(x)

    def p_wrong_one(self, x: Row, y: Hashable) -> float:
        return self.model.p_wrong_one(x, y)

    @property
    def noise_rate_(self) -> float:
        return self.model.noise_rate_

    @property
    def feature_names_(self) -> list[Hashable] | None:
        return self.model.feature_names_

    def noise_counts(self) -> NDArray[np.float64]:
        return self.model.noise_counts()

    def _noise_matrix(self) -> NDArray[Any]:
        return self.model._noise_matrix()

    def _probabilities(self, table: Table) -> NDArray[Any]:
        return self.model._probabilities(table)

    def _run(
        self, table: Table, labels: Labels, result: RunResult, oracle: Oracle | Labels | None = None
    ) -> None:
        answers: dict[int, Hashable] = {}
        unanswered: dict[int, Doubt] = {}

        def label_of(some: Labels, row: int) -> Hashable:
            return some.distinct[some.which[row]]

        def consult(row: int, doubt: Doubt) -> Hashable:
            truth = label_of(oracle, row) if isinstance(oracle, Labels) else None
            if callable(oracle):
                truth = oracle(*table[[row]].records(), label_of(labels, row))  # type: ignore[call-arg]
            if is_missing(truth):
                unanswered[row] = doubt
                return None
            return truth

        self.model._run(table, labels, result, Expert(self._query, consult).noting(answers))
        result.asked[[*answers, *unanswered]] = True
        result.answer_codes[list(answers)] = [self._classes.codes[a] for a in answers.values()]
        if kept := list(unanswered)[-MOST_OPEN_QUESTIONS:]:
            for row, x in zip(kept, table[kept].records(), strict=True):
                self._keep(self.rows_seen + row, x, label_of(labels, row), unanswered[row])
        self.rows_seen += table.height

    def _keep(self, row: int, x: Row, label: Hashable, doubt: Doubt) -> None:
        cells = {name: cell for name, cell in x.items() if not is_missing(cell)}
        self.questions[row] = Question(row, cells, label, doubt)
        if len(self.questions) > MOST_OPEN_QUESTIONS:
            del self.questions[next(iter(self.questions))]

    def _learned(self) -> dict[str, Any]:
        spending = {"credit": self._query["credit"].item(), "dice": self._query["generator"].item()}
        return spending | {"rows": self.rows_seen, "questions": list(self.questions.values())}

    def _restore(self, learned: dict[str, Any]) -> None:
        self._query["credit"], self._query["generator"] = learned["credit"], learned["dice"]
        self.rows_seen = learned["rows"]
        self.questions = {question.row: question for question in learned["questions"]}

    def _take_over(self, other: Self) -> None:
        super()._take_over(other)
        if self.budget is not None and (other.budget is None or self.budget < other.budget):
            self._query["credit"] = 0  # it was saved up at the higher rate

    def _forget_columns(self, names: Collection[Hashable], misled: bool) -> None:
        self.model._forget_columns(names, misled)
        for question in self.questions.values():
            for name in names:
                question.x.pop(name, None)

    def with_budget(self, budget: float | None, selection: str) -> "RADActive":
        """The same learner, credit and open questions, asking in another way from now on.

        Parameters
        ----------
        budget, selection
            As for `RADActive`.

        Examples
        --------
        >>> RADActive(budget=0.05).with_budget(0.1, "random").budget
        0.1
        """
        other = RADActive(self.model, budget, self.oracle, selection, self.seed)
        other._take_over(self)
        return other
