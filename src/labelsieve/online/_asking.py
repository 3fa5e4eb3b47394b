"""What passes between a learner and an expert."""

from abc import abstractmethod
from collections.abc import Callable, Hashable
from typing import NamedTuple

from labelsieve.io import Table
from labelsieve.online._kernels.asking import QueryState
from labelsieve.online._labels import Labels
from labelsieve.online._learner import Learner, Row
from labelsieve.online._questions import Doubt
from labelsieve.online._result import RunResult


class Expert(NamedTuple):
    query: QueryState
    consult: Callable[[int, Doubt], Hashable]  # a row's true class; None for no answer yet

    def from_row(self, first: int) -> "Expert":
        """For a call whose row 0 is this one's row `first`."""
        return Expert(self.query, lambda row, doubt: self.consult(first + row, doubt))

    def noting(self, answers: dict[int, Hashable]) -> "Expert":
        def consult(row: int, doubt: Doubt) -> Hashable:
            if (truth := self.consult(row, doubt)) is not None:
                answers[row] = truth
            return truth

        return Expert(self.query, consult)


class Askable(Learner):
    """A learner that `RADActive` can put an expert behind."""

    @abstractmethod
    def _run(
        self, table: Table, labels: Labels, result: RunResult, expert: Expert | None = None
    ) -> None: ...

    @abstractmethod
    def _learn_asking(self, x: Row, y: Hashable, expert: Expert) -> None:
        """`learn_one`, where the row is number 0 to the expert."""

    @abstractmethod
    def _amend(self, x: Row, y: Hashable, truth: Hashable, doubt: Doubt) -> None:
        """Take the answer on a row that has been learned under its label."""
