"""`Evaluation`: models' predictions on a test set, and the checks that score them."""

from collections.abc import Hashable
from contextlib import closing, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from labelsieve.detect.answers import UNANSWERED, answer_codes, checked_positions
from labelsieve.errors import InputError, checked_choice
from labelsieve.evaluation import folder as stored
from labelsieve.evaluation.estimates import Estimate, Sample
from labelsieve.evaluation.evidence import Model
from labelsieve.evaluation.goals import goals_of
from labelsieve.evaluation.holdout import Holdout
from labelsieve.evaluation.scores import ClassScores, Scores, Threshold, Verdict
from labelsieve.evaluation.summary import EvaluationSummary, answers_digest, summarise
from labelsieve.io import guarding, permissions_of, permitting, replacing_together
from labelsieve.io.source import checked_path
from labelsieve.review.answer_store import ANSWERS


class Evaluation:
    """Scores on the true labels, which each answer narrows. `evaluate` and `load` make one.

    A score is an `Estimate`, with `estimate`, `low` and `high`: a 95% interval for this test set.
    Until ten rows are checked, `estimate` is NaN and the bounds are those that hold for sure.

    Parameters
    ----------
    holdout
        The test set, as `evaluate` prepares it.

    Examples
    --------
    >>> import labelsieve as ls
    >>> truth = np.arange(1000) % 2
    >>> given = np.where(np.arange(1000) % 5 == 0, 1 - truth, truth)
    >>> scores = ls.evaluate(given, {"mimic": given, "honest": truth})
    >>> scores.given_accuracy("mimic"), scores.given_accuracy("honest")
    (1.0, 0.8)
    >>> rows = scores.next_rows(60)
    >>> scores.answer(rows, truth[rows])
    >>> print(scores.verdict())
    The winner is settled: honest.
    """

    def __init__(self, holdout: Holdout) -> None:
        self.holdout, self._permissions = holdout, permissions_of(holdout.files)
        self._unsaved: set[int] = set()
        self._take(np.full(len(holdout.evidence), UNANSWERED, np.int32))

    def __repr__(self) -> str:
        return str(self.summary())

    @property
    def classes(self) -> NDArray[Any]:
        """In sorted order."""
        return self.holdout.classes

    @property
    def leaks(self) -> pl.DataFrame | None:
        """`row`, `train_row` and `exact` for each test row that the training table holds too."""
        return self.holdout.leaks

    def next_rows(self, count: int = 25) -> NDArray[np.intp]:
        """The positions of the next rows to check. They stay the next until they are answered.

        Parameters
        ----------
        count
            How many, if so many are left.
        """
        if not isinstance(count, int | np.integer) or count < 0:
            raise InputError(f"count is {count!r}. It must be a whole number, from 0 up.")
        return self._sample.next_rows(int(count))

    def answer(self, rows: ArrayLike, true_labels: Any) -> None:
        """Take the true classes of rows from `next_rows`. Other rows wait for their turn.

        Parameters
        ----------
        rows
            Positions, or one.
        true_labels
            For each, its class, `"unsure"` (or None) or `"none"`. An unsure row widens the
            intervals by all that it could be. A row of no class is an error of every model.
        """
        answers = self._sample.answers.copy()
        positions = checked_positions(rows, len(answers))
        named = true_labels.index.tolist() if hasattr(true_labels, "iloc") else []
        if named != positions.tolist() and sorted(named) == sorted(positions.tolist()):
            raise InputError(
                "By their index, the answers are in another order than the rows. The rows are "
                "positions, so pass truth.iloc[rows], or an array."
            )
        answers[positions] = answer_codes(rows, true_labels, self.classes.tolist())
        self._unsaved.update(positions.tolist())
        self._take(answers)

    def given_accuracy(self, model: str, without_leaks: bool = False) -> float:
        """The share of the given labels that a model agrees with, which is not its accuracy.

        Parameters
        ----------
        model, without_leaks
            As for `accuracy`.
        """
        return self._scores(without_leaks).given_accuracy(self._model(model))

    def accuracy(self, model: str, without_leaks: bool = False) -> Estimate:
        """A model's accuracy on the true labels.

        Parameters
        ----------
        model
            Its name.
        without_leaks
            Leave out the rows that the training table holds too.
        """
        return self._scores(without_leaks).accuracy(self._model(model))

    def difference(self, first: str, second: str, without_leaks: bool = False) -> Estimate:
        """The true accuracy of one model, less that of another.

        Parameters
        ----------
        first, second
            Their names.
        without_leaks
            As for `accuracy`.
        """
        return self._scores(without_leaks).difference(self._model(first), self._model(second))

    def class_shares(self) -> dict[Hashable, Estimate]:
        """Each class's true share of the rows."""
        return {name: self._scores().share(k) for k, name in enumerate(self.classes.tolist())}

    def per_class(self, model: str, without_leaks: bool = False) -> dict[Hashable, ClassScores]:
        """Each class's `precision`, `recall` and `f1`.

        Parameters
        ----------
        model, without_leaks
            As for `accuracy`.
        """
        scores, predicted = self._scores(without_leaks), self._model(model).predicted
        named = enumerate(self.classes.tolist())
        return {name: scores.of_class(predicted == k, k) for k, name in named}

    def verdict(self, without_leaks: bool = False) -> Verdict:
        """The `leader`, whether it `is_settled` as the winner, and if not the `more_checks` needed.

        It rests on a confidence sequence, so you may ask after each answer and stop once it is.

        Parameters
        ----------
        without_leaks
            As for `accuracy`.
        """
        return self._scores(without_leaks).verdict()

    def threshold(
        self,
        model: str,
        *,
        precision: float | None = None,
        recall: float | None = None,
        positive: Hashable = None,
    ) -> Threshold:
        """The probability from which to call a row `positive`, with its precision and recall.

        Its `value` is None if the checks vouch for no threshold.

        Parameters
        ----------
        model
            The name of one that gave probabilities.
        precision, recall
            The one that is wanted. Its whole interval must reach this.
        positive
            The class; by default the rarest of the given labels.
        """
        if (precision is None) == (recall is None):
            raise InputError("Pass one of precision and recall.")
        evidence = replace(self.holdout.evidence, models=[found := self._model(model)])
        [(k, measure, wanted)] = goals_of(evidence, self.classes, precision, recall, positive)
        assert found.proba is not None
        return self._scores().threshold(found.proba[:, k], k, measure, wanted)

    def summary(self) -> EvaluationSummary:
        """All the figures of the report. Its `as_dict` gives what `summary.json` holds."""
        return summarise(self.holdout, self._sample, self._permissions)

    def save(self, path: str | Path) -> EvaluationSummary:
        """Write a folder for `labelsieve review`, with the answers so far and the report.

        If the folder has answers for the same rows they are kept, and count for these models too.

        Parameters
        ----------
        path
            The folder.
        """
        folder = Path(checked_path(path))
        outputs = stored.outputs_in(folder, self.leaks is not None)
        with permitting(self._permissions), guarding(outputs, self.holdout.files):
            self._adopt_design_in(folder)
            with replacing_together(folder, stored.results_in(folder)) as files:
                stored.write(files, folder, self.holdout)
                self._exchange_answers(folder)
                summary = self.summary()
                stored.write_results(files, stored.FILES_FOR_PEOPLE, self.holdout, summary)
        return summary

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Open an evaluation's folder, with its answers.

        Parameters
        ----------
        path
            The folder.
        """
        folder = Path(checked_path(path))
        evaluation = cls(stored.read(folder))
        evaluation._permissions &= permissions_of([folder / stored.STORED])
        evaluation._exchange_answers(folder)
        return evaluation

    def update_results(self, path: str | Path) -> None:
        """Write the files for people in its own folder again, if they follow other answers.

        Parameters
        ----------
        path
            The folder.
        """
        folder = Path(checked_path(path))
        if stored.followed_answers(folder) != answers_digest(self._sample):
            with permitting(self._permissions), replacing_together(folder, []) as files:
                stored.write_results(files, stored.results_in(folder), self.holdout, self.summary())

    def _take(self, answers: NDArray[np.integer]) -> None:
        self._sample = Sample(self.holdout.evidence, self.holdout.design, answers)

    def _scores(self, without_leaks: bool = False) -> Scores:
        if not without_leaks:
            return Scores(self._sample, np.arange(len(self.holdout.evidence)))
        if self.leaks is None:
            raise InputError("Leaks are not known. Pass the training table as `train`.")
        return Scores(self._sample, self.holdout.unleaked_rows())

    def _model(self, name: str) -> Model:
        models = {model.name: model for model in self.holdout.evidence.models}
        return models[checked_choice("The model", str(name), models)]

    def _adopt_design_in(self, folder: Path) -> None:
        """Answers are a fair sample only under the design that drew them."""
        if not ((folder / ANSWERS).exists() and (folder / stored.STORED).exists()):
            return
        earlier = stored.read(folder)
        with closing(stored.answer_store(folder, earlier)) as store:
            store.read()
            if not store.is_in_use():
                return
        if not self.holdout.has_rows_of(earlier):
            raise InputError(
                f"{str(folder)!r} holds checks of a test set with other rows, labels or ids. "
                "Choose another folder."
            )
        is_same = np.array_equal(earlier.design.order, self.holdout.design.order)
        if not is_same and (self._sample.answers != UNANSWERED).any():
            raise InputError(
                f"{str(folder)!r} holds checks that were drawn with other chances than these. "
                "Choose another folder."
            )
        self.holdout = replace(self.holdout, design=earlier.design)

    def _exchange_answers(self, folder: Path) -> None:
        """Give the folder the answers that it lacks, and take all of its own."""
        own, answers = self._sample.answers, np.full_like(self._sample.answers, UNANSWERED)
        known = np.flatnonzero(~self._sample.is_open).tolist()
        if known or (folder / ANSWERS).exists():
            with closing(stored.answer_store(folder, self.holdout)) as store:
                with store.database.writing() if known else nullcontext():
                    store.read()
                    news = [
                        (row, int(own[row]))
                        for row in known
                        if store.answer_of(row) != own[row]
                        and (row in self._unsaved or not store.was_asked(row))
                    ]
                    # Batches must differ from those of pages and files, which count from 0.
                    seen = len(store.log.events)
                    store.add_history([*news], -seen - len(news), "", seen)
                for row, answer in store.new_answers().items():
                    answers[row] = answer
        self._unsaved.clear()
        self._take(answers)
