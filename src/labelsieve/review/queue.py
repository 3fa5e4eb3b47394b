"""The order in which to check rows, and what the answers so far say of each."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelsieve.compiled import Integers
from labelsieve.detect.answers import DISPUTED, NONE_OF_THESE, UNANSWERED
from labelsieve.detect.correction import Corrector
from labelsieve.detect.findings import Findings
from labelsieve.detect.verdicts import KINDS, Verdicts
from labelsieve.review import priorities, rates
from labelsieve.review.priorities import Goal, checked_goal
from labelsieve.review.rates import Checks, ErrorRate
from labelsieve.review.trust import certain_of_labels, cleared, trusted_rows

Mask = NDArray[np.bool_]

_NEVER = np.iinfo(np.int32).max


class Draw(NamedTuple):
    row: int
    guess: float  # the chance that the row is wrong, as the model had it then
    mean_guess: float  # over the rows that were open


class Ranking(NamedTuple):
    chances: NDArray[np.float64]  # row, true class
    p_wrong: NDArray[np.float64]
    answers: Integers  # those that it has learned from
    order: NDArray[np.intp]  # the rows in doubt, those that serve the goal best first
    p_left: NDArray[np.float64] | None  # for "fix": that a label is wrong even after relabelling


class Queue:
    """Offers the rows that serve its goal, and among them a known share drawn at random."""

    def __init__(self, findings: Findings, seed: int) -> None:
        self.findings, self._seed = findings, seed
        self._corrector = Corrector(findings)
        self.goal: Goal = "find"
        self._given = findings.verdicts.given
        self.is_trusted = trusted_rows(findings.trusted_classes, self._given)
        self._is_in_doubt = (self._given >= 0) & ~self.is_trusted
        self._in_doubt = np.flatnonzero(self._is_in_doubt)
        self.answers = np.full(len(self._given), UNANSWERED, np.int32)
        self.is_random = np.zeros(len(self._given), bool)
        self._draws: list[Draw] = []
        # How many draws had been made when a row was answered or drawn. Later ones cannot hit it.
        self._closed_at = np.where(self.is_trusted, 0, _NEVER).astype(np.int32)
        self.ranking = self.ranked(self.answers.copy())

    def ranked(self, answers: Integers) -> Ranking:
        """What `ranking` should be after `answers`. It changes nothing, so needs no lock."""
        chances = self._corrector.chances(answers)
        chances = certain_of_labels(chances, self._given, self.is_trusted)
        others = chances.copy()
        others[np.arange(len(chances)), self._given] = 0
        p_wrong = np.minimum(others.sum(axis=1), 1)
        if not np.any(answers >= 0):  # a class too small to assess may well be a slip
            p_wrong = np.nan_to_num(self.findings.verdicts.p_wrong, nan=0.5)
        return self._for_goal(chances, p_wrong, answers)

    def _for_goal(
        self, chances: NDArray[np.float64], p_wrong: NDArray[np.float64], answers: Integers
    ) -> Ranking:
        if self.goal == "find":
            order = priorities.to_find(self._in_doubt, p_wrong, self._given, answers)
            return Ranking(chances, p_wrong, answers, order, None)
        similarity = self._corrector.similarity
        order = priorities.to_fix(self._in_doubt, chances, answers, similarity, self._seed)
        verdicts = self._verdicts(chances, answers)
        is_relabelled = verdicts.flagged & (answers == UNANSWERED)
        missed = 1 - chances[np.arange(len(chances)), verdicts.suggested]
        return Ranking(chances, p_wrong, answers, order, np.where(is_relabelled, missed, p_wrong))

    def aim_at(self, goal: Goal) -> None:
        if checked_goal(goal) != self.goal:
            self.goal, ranking = goal, self.ranking
            self.ranking = self._for_goal(ranking.chances, ranking.p_wrong, ranking.answers)

    def rerank(self) -> None:
        if not np.array_equal(self.answers, self.ranking.answers):
            self.ranking = self.ranked(self.answers.copy())

    def record(self, row: int, answer: int) -> None:
        self.answers[row] = answer
        self._closed_at[row] = min(self._closed_at[row], len(self._draws))

    def record_draw(self, draw: Draw) -> None:
        self.is_random[draw.row] = True
        # A row that is closed already joins the random sample, but is no news.
        if self._closed_at[draw.row] == _NEVER:
            self._draws.append(draw)
            self._closed_at[draw.row] = len(self._draws)

    def take(self, count: int, only_random: bool, busy: Mask) -> tuple[list[int], list[Draw]]:
        """The next rows that are not `busy` elsewhere, and the draws that were made for them."""
        disputed = np.flatnonzero((self.answers == DISPUTED) & ~busy)[:count].tolist()
        is_free = self._is_in_doubt & (self.answers == UNANSWERED) & ~busy
        count = min(count - len(disputed), int(is_free.sum()))
        waiting = np.flatnonzero(self.is_random & is_free).tolist()
        owed = count - len(waiting)
        if not only_random:
            owed = min(
                owed, self._draws_owed(int(np.sum(busy | (self.answers != UNANSWERED))), count)
            )
        made: list[Draw] = []
        while owed > 0 and not self.is_random[self._in_doubt].all():
            made.append(self._drawn())
            if is_free[made[-1].row]:
                waiting.append(made[-1].row)
                owed -= 1
        chosen = waiting[:count]
        is_free[chosen] = False
        rows = self._best(count - len(chosen), is_free)
        for place, row in enumerate(chosen):
            rows.insert(int((place + 0.5) * count / len(chosen)), row)
        return disputed + rows, made

    def _draws_owed(self, begun: int, count: int) -> int:
        """For `count` more reviews. Draws that are behind are made up slowly."""
        return priorities.draws_owed(self.goal, begun, count, len(self._draws))

    def _drawn(self) -> Draw:
        left = self._in_doubt[~self.is_random[self._in_doubt]]
        row = int(np.random.default_rng([self._seed, 4, len(left)]).choice(left))
        guesses = self.ranking.p_wrong[left[self._closed_at[left] == _NEVER]]
        draw = Draw(
            row, float(self.ranking.p_wrong[row]), float(guesses.sum() / max(len(guesses), 1))
        )
        self.record_draw(draw)
        return draw

    def _best(self, count: int, is_free: Mask) -> list[int]:
        """One of each set of copies first, since its answer re-ranks the others."""
        rows = self.ranking.order[is_free[self.ranking.order]][: 50 * count]
        copies, is_first = self.findings.verdicts.copies, np.zeros(len(rows), bool)
        is_first[np.unique(copies[rows], return_index=True)[1]] = True
        is_first &= ~np.isin(copies[rows], copies[self.answers != self.ranking.answers])
        return [int(row) for row in np.r_[rows[is_first], rows[~is_first]][:count]]

    def copies_of(self, row: int) -> list[int]:
        """The other rows with the same features that are neither answered nor trusted."""
        copies = self.findings.verdicts.copies
        is_open = (self.answers == UNANSWERED) & ~self.is_trusted
        rows = np.flatnonzero((copies == copies[row]) & is_open)
        return [int(other) for other in rows if other != row]

    def expected_finds(self, count: int, only_random: bool) -> float:
        """The wrong labels that the next `count` reviews are likely to find."""
        order = self.ranking.order
        chances = self.ranking.p_wrong[order[self.answers[order] == UNANSWERED]]
        count = min(count, len(chances))
        chosen = 0 if only_random else count - self._draws_owed(len(order) - len(chances), count)
        return float(
            chances[:chosen].sum()
            + (count - chosen) * chances[chosen:].sum() / max(len(chances) - chosen, 1)
        )

    def errors_left(self, rate: ErrorRate) -> float:
        """Expected: those not yet found, or for "fix" those that relabelling would leave."""
        ranking, unknown = self.ranking, self._is_unknown()
        if ranking.p_left is None:
            return rate.left
        # The draws may show more errors than the model sees, and it relabels none of those.
        unseen = max(rate.left - ranking.p_wrong[unknown].sum(), 0)
        return float(min(ranking.p_left[unknown].sum() + unseen, unknown.sum()))

    def error_rate(self) -> ErrorRate:
        expected = float(self.ranking.p_wrong[self._is_unknown()].sum())
        return rates.error_rate(self._checks(), int(np.sum(self._given >= 0)), expected)

    def class_rates(self) -> list[ErrorRate | None]:
        """Of the rows with each label, if there are any."""
        classes, unknown = len(self.findings.classes), self._is_unknown()
        sizes = np.bincount(self._given[self._given >= 0], minlength=classes)
        expected = np.bincount(self._given[unknown], self.ranking.p_wrong[unknown], classes)
        return rates.class_rates(self._checks(), sizes.tolist(), expected.tolist())

    def has_checks(self) -> bool:
        """An answer for a row with no label says nothing of the error rate."""
        return bool(np.any((self.answers != UNANSWERED) & (self._given >= 0)))

    def known_classes(self) -> Integers:
        """The answers, and the label of each trusted row that no answer speaks against."""
        is_wrong, _ = _wrong_and_right(self._given, self.answers)
        return np.where(self.is_trusted & ~is_wrong, self._given, self.answers)

    def _is_unknown(self) -> Mask:
        return self._is_in_doubt & (self.answers < 0) & (self.answers != NONE_OF_THESE)

    def _checks(self) -> Checks:
        drawn, guesses, means = np.array(self._draws, float).reshape(-1, 3).T
        is_other = (self._closed_at != _NEVER) & (self._given >= 0)
        is_other[drawn.astype(int)] = False
        rows = np.r_[drawn.astype(int), np.flatnonzero(is_other)]
        given, answers, others = self._given[rows], self.answers[rows], (0, len(rows) - len(drawn))
        return Checks(
            given,
            *_wrong_and_right(given, self.known_classes()[rows]),
            is_answered=answers != UNANSWERED,
            is_random=self.is_random[rows],
            closed_at=self._closed_at[rows],
            is_draw=np.arange(len(rows)) < len(drawn),
            guess=np.pad(guesses, others),
            mean_guess=np.pad(means, others),
        )

    def verdicts(self) -> Verdicts:
        """The audit's own, as the answers have changed them."""
        return self._verdicts(self.ranking.chances, self.answers)

    def _verdicts(self, chances: NDArray[np.float64], answers: Integers) -> Verdicts:
        first = self.findings.verdicts
        if np.all(answers == UNANSWERED):
            return first
        chances, known = chances.copy(), np.flatnonzero(answers >= 0)
        chances[known] = np.eye(chances.shape[1])[answers[known]]
        revised, (is_wrong, is_right) = (
            cleared(first.revised(chances), self.is_trusted & (answers < 0)),
            _wrong_and_right(self._given, answers),
        )
        suggested = revised.posterior.argmax(axis=1).astype(np.int32)
        if self.findings.annotations is None:
            # A label can be likelier wrong than right, and still the likeliest of many classes.
            is_doubted = revised.flagged & (first.chosen is None)
            kept = np.where(self._given < 0, first.suggested, revised.suggested)
            suggested = np.where(is_doubted, suggested, kept)
        return replace(
            revised,
            p_wrong=np.select([is_wrong, is_right], [1, 0], revised.p_wrong),
            flagged=is_wrong | (revised.flagged & ~is_right),
            suggested=np.where(answers >= 0, answers, suggested),
            kind=np.select(
                [is_wrong, is_right], [KINDS.index("noisy"), KINDS.index("safe")], revised.kind
            ),
        )


def _wrong_and_right(given: Integers, answers: Integers) -> tuple[Mask, Mask]:
    """The labels that are known to be wrong, and those that are known to be right."""
    is_known = (given >= 0) & ((answers >= 0) | (answers == NONE_OF_THESE))
    return is_known & (answers != given), is_known & (answers == given)
