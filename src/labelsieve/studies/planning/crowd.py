"""What a pilot's own votes say about the crowd that gave them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

from labelsieve.detect.consensus import Votes
from labelsieve.studies.planning.tiers import plurality

Values = NDArray[np.float64]

_DRAWS = 20_000  # simulated items, for a standard error under 0.004
# Logarithms of the true class's lead and of a wrong class's weight. The likelihood may have several
# peaks, so the search starts from poor and good crowds, on items that differ much and little.
_STARTS = ((1.0, -2.0), (3.0, -2.0), (1.0, 2.0), (3.0, 2.0))
_MOST_VOTES = 25  # of a row. A plan buys at most nine, so more add nothing but memory


@dataclass(frozen=True)
class Crowd:
    """Each item has its own chances of the labels, drawn from a Dirichlet around its true class.

    So hard items fool many annotators alike, and some fool most. How much the votes' agreement
    varies between items shows how many those are, even where no true class is known.
    """

    votes: NDArray[np.int32]  # [row, vote]; -1 where there are fewer
    tallies: Values  # [row, class]
    right: float  # the Dirichlet's weight on the true class
    wrong: float  # and on each other class
    truth: NDArray[np.int32] | None

    @classmethod
    def of(cls, cast: Votes, truth: NDArray[np.int32] | None) -> Self:
        order = np.argsort(cast.rows, kind="stable")
        rows, tallies = cast.rows[order], cast.tallies()
        places = np.arange(len(rows)) - np.searchsorted(rows, rows)
        votes = np.full((len(tallies), places.max() + 1), -1, np.int32)
        votes[rows, places] = cast.labels[order]
        votes = votes[:, :_MOST_VOTES]
        classes = tallies.shape[1]

        def negative_log_likelihood(logs: Values) -> float:
            right, wrong = np.exp(logs[1]) * (1 + np.exp(logs[0])), np.exp(logs[1])
            as_wrong, as_right = _support(tallies, wrong), _support(tallies, right)
            total = right + wrong * (classes - 1)
            shared = (
                as_wrong.sum(1) + special.gammaln(total) - special.gammaln(total + tallies.sum(1))
            )
            return -float(np.sum(shared + special.logsumexp(as_right - as_wrong, axis=1)))

        fits = (
            optimize.minimize(negative_log_likelihood, start, bounds=[(-3, 7), (-6, 5)])
            for start in _STARTS
        )
        lead, wrong = np.exp(min(fits, key=lambda fit: fit.fun).x)
        return cls(votes, tallies, wrong * (1 + lead), wrong, truth)

    @property
    def most_votes(self) -> int:
        """That a usual row has."""
        return int(np.median((self.votes >= 0).sum(axis=1)))

    def drawn(
        self, rows: NDArray[np.intp], count: int, random: np.random.Generator
    ) -> NDArray[np.integer]:
        """The plurality of `count` of each row's real votes, or of all that it has."""
        votes = self.votes[rows]
        order = np.argsort(random.random(votes.shape) + (votes < 0), axis=1)[:, :count]
        return plurality(np.take_along_axis(votes, order, axis=1), random)

    def vote_noise(self, count: int) -> float:
        """Measured as far as the real votes and the true classes go, and modelled from there."""
        random, rows = np.random.default_rng(0), np.resize(np.arange(len(self.votes)), _DRAWS)
        if self.truth is not None and count <= self.most_votes:
            return float(np.mean(self.drawn(rows, count, random) != self.truth[rows]))
        tallies = self.tallies[rows] * (self.truth is not None)
        support = _support(tallies, self.right) - _support(tallies, self.wrong)
        likeliest = (support + random.gumbel(size=tallies.shape)).argmax(axis=1)
        weights = tallies + self.wrong
        weights[np.arange(_DRAWS), likeliest] += self.right - self.wrong
        bounds = random.gamma(weights).cumsum(axis=1)
        more = count if self.truth is None else count - self.most_votes
        drawn = [(bounds < bounds[:, -1:] * random.random((_DRAWS, 1))).sum(1) for _ in range(more)]
        if self.truth is None:
            return float(np.mean(plurality(np.transpose(drawn), random) != likeliest))
        votes = np.column_stack([self.votes[rows], *drawn])
        return float(np.mean(plurality(votes, random) != self.truth[rows]))


def _support(tallies: Values, weight: float) -> Values:
    return special.gammaln(tallies + weight) - special.gammaln(weight)
