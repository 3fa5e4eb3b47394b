"""A question to an expert, as it waits for its answer."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple


class Doubt(NamedTuple):
    """What the learner believed of a row when it asked."""

    posterior: list[float]  # for the classes in order of appearance
    learned: int  # rows before it

    def forgotten(self) -> "Doubt":
        """For a row that is not in the learner's memory."""
        return self._replace(learned=-(2**62))


@dataclass(frozen=True)
class Question:
    """A row that `RADActive` has asked about, and whose answer has not come.

    Parameters
    ----------
    row : int
        Counts the rows given to `run` and `learn_one`, from 0.
    x : dict
        The row's cells by column.
    label : hashable
        The label that it came with.
    doubt : Doubt
        What the learner believed when it asked, which it needs to take the answer.

    Examples
    --------
    >>> from labelsieve.online import RADActive, generators
    >>> X, y = generators.sea(500)
    >>> question, *others = RADActive().partial_fit(X, y).questions.values()
    >>> bool(question.label == y[question.row])
    True
    """

    row: int
    x: dict[Hashable, Any]
    label: Hashable
    doubt: Doubt
