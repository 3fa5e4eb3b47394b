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
    row: int  # counts the rows given to `run` and `learn_one`, from 0
    x: dict[Hashable, Any]
    label: Hashable
    doubt: Doubt
