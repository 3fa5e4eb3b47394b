"""The order in which to check rows, and what the answers so far say of the whole table."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelsieve.compiled import Integers
from labelsieve.detect.answers import DISPUTED, NONE_OF_THESE, UNANSWERED
from labelsieve.detect.correction import corrected
from labelsieve.detect.findings import Findings
from labelsieve.detect.verdicts import KINDS, Verdicts
from labelsieve.review.interval import Draws, ErrorRate, fewest_errors

Mask = NDArray[np.bool_]

# The share of rows that are drawn at random falls once a first interval is at hand.
_EARLY_SHARE, _EARLY_REVIEWS, _LATER_SHARE = 0.1, 300, 0.04

_DRAWS_WORTH_THE_MODEL = 40  # so many draws weigh as much in the estimate as the model's figure
_NEVER = np.iinfo(np.int32).max


class Draw(NamedTuple):
    row: int
    guess: float  # the chance that the row is wrong, as the model had it then
    mean_guess: float  # over the rows that were open


class Ranking(NamedTuple):
    chances: NDArray[np.float64]  # row, true class
    p_wrong: NDArray[np.float64]
    order: NDArray[np.intp]  # the labelled rows, the likeliest wrong first
    answers: Integers  # those that it has learned from


class Queue:
    """Offers the likeliest errors, and among them a known share of rows drawn at random."""

    def __init__(self, findings: Findings, seed: int) -> None:
        self.findings, self._seed = findings, seed
        self._given = findings.verdicts.given
        self._labelled = np.flatnonzero(self._given >= 0)
        self.answers = np.full(len(self._given), UNANSWERED, np.int32)
        self.is_random = np.zeros(len(self._given), bool)
        self._draws: list[Draw] = []
        # How many draws had been made when a row was answered or drawn. Later ones cannot hit it.
        self._closed_at = np.full(len(self._given), _NEVER, np.int32)
        self.ranking = self.ranked(self.answers.copy())

    def ranked(self, answers: Integers) -> Ranking:
        """What `ranking` should be after `answers`. It changes nothing, so needs no lock."""
        chances = corrected(self.findings, answers)
        others = chances.copy()
        others[np.arange(len(chances)), self._given] = 0
        p_wrong = np.minimum(others.sum(axis=1), 1)
        if not np.any(answers >= 0):  # a class too small to assess may well be a slip
            p_wrong = np.nan_to_num(self.findings.verdicts.p_wrong, nan=0.5)
        order = self._labelled[np.argsort(-p_wrong[self._labelled], kind="stable")]
        return Ranking(chances, p_wrong, order, answers)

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
        is_free = (self._given >= 0) & (self.answers == UNANSWERED) & ~busy
        count = min(count - len(disputed), int(is_free.sum()))
        waiting = np.flatnonzero(self.is_random & is_free).tolist()
        owed = count - len(waiting)
        if not only_random:
            owed = min(
                owed, self._draws_owed(int(np.sum(busy | (self.answers != UNANSWERED))), count)
            )
        made: list[Draw] = []
        while owed > 0 and not self.is_random[self._labelled].all():
            made.append(self._drawn())
            if is_free[made[-1].row]:
                waiting.append(made[-1].row)
                owed -= 1
        chosen = waiting[:count]
        is_free[chosen] = False
        rows = self._likeliest(count - len(chosen), is_free)
        for place, row in enumerate(chosen):
            rows.insert(int((place + 0.5) * count / len(chosen)), row)
        return disputed + rows, made

    def _draws_owed(self, begun: int, count: int) -> int:
        """For `count` more reviews. Draws that are behind are made up slowly."""
        early = min(begun + count, _EARLY_REVIEWS)
        due = int(_EARLY_SHARE * early + _LATER_SHARE * (begun + count - early) + 0.5)
        return int(np.clip(due - len(self._draws), 0, np.ceil(_EARLY_SHARE * count)))

    def _drawn(self) -> Draw:
        left = self._labelled[~self.is_random[self._labelled]]
        row = int(np.random.default_rng([self._seed, 4, len(left)]).choice(left))
        guesses = self.ranking.p_wrong[left[self._closed_at[left] == _NEVER]]
        draw = Draw(
            row, float(self.ranking.p_wrong[row]), float(guesses.sum() / max(len(guesses), 1))
        )
        self.record_draw(draw)
        return draw

    def _likeliest(self, count: int, is_free: Mask) -> list[int]:
        """One of each set of copies first, since its answer re-ranks the others."""
        rows = self.ranking.order[is_free[self.ranking.order]][: 50 * count]
        copies, is_first = self.findings.verdicts.copies, np.zeros(len(rows), bool)
        is_first[np.unique(copies[rows], return_index=True)[1]] = True
        is_first &= ~np.isin(copies[rows], copies[self.answers != self.ranking.answers])
        return [int(row) for row in np.r_[rows[is_first], rows[~is_first]][:count]]

    def copies_of(self, row: int) -> list[int]:
        """The other unanswered rows with the same features."""
        copies = self.findings.verdicts.copies
        rows = np.flatnonzero((copies == copies[row]) & (self.answers == UNANSWERED))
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

    def is_wrong(self) -> tuple[Mask, Mask]:
        """The labels that are known to be wrong, and those that are known to be right."""
        is_labelled, answers = self._given >= 0, self.answers
        is_right = is_labelled & (answers == self._given)
        return is_labelled & ~is_right & ((answers >= 0) | (answers == NONE_OF_THESE)), is_right

    def error_rate(self) -> ErrorRate:
        """A row that is unsure or waiting counts against each end of the interval."""
        (is_wrong, is_right), size = self.is_wrong(), len(self._labelled)
        found, unknown = int(is_wrong.sum()), (self._given >= 0) & ~is_wrong & ~is_right
        rows, guesses, means = np.array(self._draws, float).reshape(-1, 3).T
        closed = self._closed_by_draw(self._given >= 0)
        draws = Draws(size - closed, guesses, means)

        def ends(ever: bool) -> tuple[int, int]:
            def fewest(is_so: Mask, is_not: Mask, draws: Draws) -> int:
                seen, closed_so = is_so[rows.astype(int)].astype(float), self._closed_by_draw(is_so)
                least, most = int(is_so.sum()), size - int(is_not.sum())
                return fewest_errors(draws, seen, closed_so, least, most, ever)

            reverse = replace(draws, guess=1 - guesses, mean_guess=1 - means)
            return fewest(is_wrong, is_right, draws), size - fewest(is_right, is_wrong, reverse)

        errors = found + self.ranking.p_wrong[unknown].sum()
        # The model's figure is steady but may be biased. Each draw gives one that is the reverse.
        is_answered = ~unknown[rows.astype(int)]
        shares = is_wrong[rows.astype(int)] - guesses + means
        by_draws = (self._closed_by_draw(is_wrong) + draws.open_rows * shares)[is_answered]
        weights = ((size - found - is_right.sum() + 1) / draws.open_rows[is_answered]) ** 2
        errors += weights @ (by_draws - errors) / (weights.sum() + _DRAWS_WORTH_THE_MODEL)
        low, high = ends(ever=True)
        # A run of luck can rule out the truth for good. Later draws then point elsewhere.
        if len(by_draws) and not low <= np.average(by_draws, weights=weights) <= high:
            low, high = sorted(ends(ever=False))
        errors = float(np.clip(errors, low, high))
        return ErrorRate(
            estimate=errors / size,
            low=low / size,
            high=high / size,
            found=found,
            left=errors - found,
            left_low=low - found,
            left_high=high - found,
            labelled=size,
            answered=int(np.sum(self.answers != UNANSWERED)),
            random=int(np.sum(self.is_random & ~unknown)),
        )

    def verdicts(self) -> Verdicts:
        """The audit's own, as the answers have changed them."""
        first, answers = self.findings.verdicts, self.answers
        if np.all(answers == UNANSWERED):
            return first
        chances, known = self.ranking.chances.copy(), np.flatnonzero(answers >= 0)
        chances[known] = np.eye(chances.shape[1])[answers[known]]
        revised, (is_wrong, is_right) = first.revised(chances), self.is_wrong()
        suggested = np.where(self._given < 0, first.suggested, revised.suggested)
        return replace(
            revised,
            p_wrong=np.select([is_wrong, is_right], [1, 0], revised.p_wrong),
            flagged=is_wrong | (revised.flagged & ~is_right),
            suggested=np.where(answers >= 0, answers, suggested),
            kind=np.select(
                [is_wrong, is_right], [KINDS.index("noisy"), KINDS.index("safe")], revised.kind
            ),
        )

    def _closed_by_draw(self, rows: Mask) -> NDArray[np.float64]:
        """How many of `rows` were closed before each draw."""
        closed_at = self._closed_at[rows & (self._closed_at < len(self._draws))]
        return np.cumsum(np.bincount(closed_at, minlength=len(self._draws)), dtype=float)
