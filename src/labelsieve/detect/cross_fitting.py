"""Fit the committee, and judge each row without the labels of its own fold.

The first round learns from the labels as given. The second learns from what the first made of
them, and is run once for each fold with that fold's labels hidden from both rounds. Otherwise a
row's label would shape its neighbours' corrections, and come back to vouch for itself.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from labelsieve.compiled import Floats, Integers, anywhere, in_threads
from labelsieve.detect.committee import Committee, member_scores, vote_shares
from labelsieve.detect.explanations import Explanations, Judged
from labelsieve.detect.hidden_noise import HiddenNoise
from labelsieve.detect.members.bayes import fit_bayes
from labelsieve.detect.members.bins import Bins
from labelsieve.detect.members.densities import Densities
from labelsieve.detect.members.forest import GrownForest
from labelsieve.detect.members.half_precision import to_float16
from labelsieve.detect.members.linear import fit_linear
from labelsieve.detect.members.neighbours import Neighbours, as_targets
from labelsieve.detect.members.search import Index
from labelsieve.detect.members.space import Layout, Space
from labelsieve.detect.stacking import (
    Stacker,
    correcting_stacker,
    posterior,
    taught_stacker,
    unmixing,
)
from labelsieve.detect.stacking_fit import Mask
from labelsieve.detect.transition import Matrix
from labelsieve.features.encoder import Features


class CrossFit:
    """Its members are fitted at once, and stacked by either `judge` or `learn`.

    Then `proba` has each row's out-of-sample chances of the true classes, and `scores` what each
    member makes of each class and row, standardised.
    """

    def __init__(
        self, features: Features, labels: Integers, groups: Integers, folds: Integers, seed: int
    ) -> None:
        self._labels, self._folds, self._classes = labels, folds, int(labels.max()) + 1
        self._members = [
            np.flatnonzero(folds == k).astype(np.int32) for k in range(folds.max() + 1)
        ]
        self._given = as_targets(np.eye(self._classes, dtype=np.float32)[labels])
        self._fit_members(features, groups, seed)

    def judge(self, trusted: Mask, hidden: HiddenNoise, checked: Matrix | None = None) -> Judged:
        """Where the labels are all that is known."""
        labels, self._trusted = self._labels, trusted
        firsts, self._first_votes = zip(*self._by_fold(self._first_round), strict=True)
        votes = self._in_row_order(firsts)
        del firsts
        linear = special.softmax(self._linear_scores.transpose(1, 2, 0), axis=1)
        self._unmixing = unmixing(np.concatenate([votes, linear]), labels)
        # The linear model cannot hide a second fold, so only the votes correct labels.
        self._correcting = correcting_stacker(self._unmixing @ votes, labels, trusted, checked)
        del votes, linear

        scores = self._in_row_order(self._by_fold(self._second_round))
        del self._first_votes
        explanations = Explanations.of(scores, labels, trusted, checked)
        judged = explanations.judged(scores, labels, trusted, hidden)
        self._stack(explanations.stacker(), scores)
        return judged

    def learn(self, chances: Floats, matrix: Matrix) -> None:
        """Where a review has given each row's chances, and the labels are the likeliest classes."""
        scores = self._in_row_order(self._by_fold(partial(self._scores, corrected=chances)))
        self._stack(taught_stacker(scores, self._labels, chances, matrix), scores)

    def _stack(self, stacker: Stacker, scores: Floats) -> None:
        self.stacker, self.proba = stacker, stacker.proba(scores)
        scores -= scores.mean(axis=1, keepdims=True)
        self.units = np.array([some.std() + 1e-3 for some in scores], np.float32)
        self.scores = np.divide(scores, self.units[:, None, None], out=scores).astype(np.float16)

    def _fit_members(self, features: Features, groups: Integers, seed: int) -> None:
        labels, folds = self._labels, self._folds
        self._layout = Layout.of(features, seed)
        table = self._layout.table(features)
        self._forest = GrownForest(table, self._layout.ordered(table), labels, folds, seed)
        self.gains = self._forest.gains
        self.space = Space.of(self._layout, table, self.gains, self._classes, seed)
        self.points = self.space.points(self._layout, table)

        def fit_neighbours() -> None:
            index = Index.of(self.points)
            self.neighbours = Neighbours.of(index, self.points, self.points, groups)

        def fit_sparse_models() -> None:
            self.bins = Bins.of(features)
            indicators, rows = self.bins.rows(features, self.points * self.space.axis_scales)
            self._bayes, self._bayes_scores = fit_bayes(indicators, labels, self._members)
            del indicators
            self._linear, self._linear_scores = fit_linear(rows, labels, folds, seed)

        in_threads(lambda job: job(), [fit_neighbours, fit_sparse_models])

    def _by_fold(self, work: Callable[[int], Any]) -> list[Any]:
        return anywhere(work, range(len(self._members)), 12 * self._given.nbytes)

    def _in_row_order(self, by_fold: Sequence[Floats]) -> Floats:
        scores = np.concatenate(by_fold, axis=2)
        return scores.take(np.argsort(np.concatenate(self._members), kind="stable"), axis=2)

    def _first_round(self, fold: int) -> tuple[Floats, NDArray[np.float16]]:
        """The fold's scores, and the trees' votes on all rows without its labels."""
        rows, votes = self._members[fold], self._forest.votes(self._given, fold)
        neighbours = self.neighbours.means(self._given, self._classes, rows)
        return vote_shares(votes[rows], neighbours), to_float16(votes)

    def _corrected(self, fold: int) -> Floats:
        """Every row's chances of the true classes, as they are without the labels of `fold`."""
        rows, given = self._members[fold], self._given.copy()
        given[rows] = 0
        neighbours = self.neighbours.means(given, self._classes)
        shares = vote_shares(self._first_votes[fold], neighbours)
        proba = self._correcting.proba(shares, self._unmixing)
        corrected = posterior(proba, self._labels, self._correcting.matrix, self._trusted)
        corrected[rows] = proba[rows]
        return corrected

    def _second_round(self, fold: int) -> Floats:
        return self._scores(fold, self._corrected(fold))

    def _scores(self, fold: int, corrected: Floats) -> Floats:
        rows, others, targets = self._members[fold], self._folds != fold, as_targets(corrected)
        return member_scores(
            self._forest.votes(targets, fold, rows),
            self.neighbours.means(targets, self._classes, rows),
            Densities.of(self.points[others], corrected[others]).logs(self.points[rows]),
            self._linear_scores[rows],
            self._bayes_scores[rows],
        )

    def committee(self, targets: Floats, is_slim: bool = False) -> Committee:
        """The model for new rows, given every row's final chances of the true classes."""
        return Committee(
            self._layout,
            self.space,
            self.bins,
            self.points,
            targets,
            self._forest.filled(as_targets(targets), is_slim),
            Densities.of(self.points, targets),
            self._linear,
            self._bayes,
            self.stacker,
        )
