"""Which rows serve a review's goal, and how many are drawn at random among them."""

from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from labelsieve.compiled import Integers
from labelsieve.detect.answers import UNANSWERED
from labelsieve.detect.information import most_telling
from labelsieve.detect.similarity import Rows, Similarity
from labelsieve.errors import checked_choice

Goal = Literal["find", "fix"]

# The draws that are due by so many checks. The likeliest errors say little of the other rows, so a
# hunt for them starts with more. Both goals have a first interval by 300.
_CHECKS, _DRAWS = (0, 50, 300), {"find": (0, 10, 30), "fix": (0, 6, 30)}
_LATER_SHARE, _MOST_SHARE = 0.04, 0.2

# As one label's share of the checks crosses this range, its rows' chances count for half as much.
_CROWDING, _FIRST_CHECKS = (0.55, 0.85), 25
_SCATTER = 0.2  # on the logarithm of the doubt, so that a batch is not all one kind of row
_POOL, _PLANNED = 300, 50  # rows to choose among, and to choose: a few hundredths of a second


def checked_goal(goal: Goal) -> Goal:
    return checked_choice("goal", goal, get_args(Goal))


def draws_owed(goal: Goal, begun: int, count: int, drawn: int) -> int:
    """For `count` more checks. Draws that are behind are made up slowly."""
    checks = begun + count
    due = np.interp(checks, _CHECKS, _DRAWS[goal]) + _LATER_SHARE * max(checks - _CHECKS[-1], 0)
    return int(np.clip(int(due + 0.5) - drawn, 0, np.ceil(_MOST_SHARE * count)))


def to_find(rows: Rows, p_wrong: NDArray[np.float64], given: Integers, answers: Integers) -> Rows:
    """The likeliest errors first, but one label does not crowd out others that are nearly so."""
    rows = rows[np.argsort(-p_wrong[rows], kind="stable")]
    labels, is_open = given[rows], answers[rows] == UNANSWERED
    # Each label's answered rows come first, so that a row's turn counts the checks before it.
    by_label = np.argsort((2 * labels + is_open).astype(np.int16), kind="stable")
    sizes, turns = np.bincount(labels), np.empty(len(rows))
    turns[by_label] = np.arange(len(rows)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    checks = np.sum(~is_open) + np.cumsum(is_open) + _FIRST_CHECKS
    weights = np.interp(turns / checks, _CROWDING, (1, 0.5))
    return rows[np.argsort(-p_wrong[rows] * weights, kind="stable")]


def to_fix(
    rows: Rows, chances: NDArray[np.float64], answers: Integers, similarity: Similarity, seed: int
) -> Rows:
    """Those whose two likeliest classes are closest, and of these the most telling first."""
    second, first = np.partition(chances[rows], -2, axis=1)[:, -2:].T
    scatter = np.exp(_SCATTER * np.random.default_rng([seed, 6]).standard_normal(len(rows)))
    rows = rows[np.argsort((first - second - 1) * scatter, kind="stable")]
    if not len(pool := np.flatnonzero(answers[rows] == UNANSWERED)[:_POOL]):
        return rows
    answered = np.flatnonzero(answers >= 0)
    best = pool[most_telling(similarity, rows[pool], chances[rows[pool]], answered, _PLANNED)]
    return np.r_[rows[best], np.delete(rows, best)]
