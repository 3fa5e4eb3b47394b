"""The default model, as it predicts new rows: five kinds of member, stacked."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelsieve.compiled import Floats, in_threads, one_blas_thread, stretches
from labelsieve.detect.members.bayes import present
from labelsieve.detect.members.bins import Bins
from labelsieve.detect.members.densities import Densities
from labelsieve.detect.members.forest import Forest
from labelsieve.detect.members.linear import Linear
from labelsieve.detect.members.neighbours import KRIGING, VOTE, Neighbours, as_targets
from labelsieve.detect.members.search import Index
from labelsieve.detect.members.space import Layout, Space
from labelsieve.detect.stacking import Stacker
from labelsieve.features.encoder import Features

_LEAST_SHARE = 0.0005  # bounds the logarithm of a vote of 0; tuned on the benchmark tables
_CELLS_AT_ONCE = 2**20  # a few megabytes of scratch for each thread


def vote_shares(forest: NDArray[np.floating], neighbours: Floats) -> Floats:
    """From row, member, class to member, class, row, as the stacker takes them."""
    return np.ascontiguousarray(np.hstack([forest, neighbours]).transpose(1, 2, 0))


def member_scores(
    forest: Floats, neighbours: Floats, densities: Floats, linear: Floats, bayes: Floats
) -> Floats:
    """Member, class, row."""
    others = np.hstack([densities[:, None], linear, bayes[:, None]]).transpose(1, 2, 0)
    scores = np.concatenate([vote_shares(forest, neighbours), others])
    # Kriged shares can be negative, so they stay as they are.
    for shares in (*scores[: forest.shape[1]], scores[forest.shape[1] + VOTE]):
        np.log(shares + _LEAST_SHARE, out=shares)
    return scores


class Opinions(NamedTuple):
    """What a committee makes of some rows."""

    points: Floats
    scores: Floats  # member, class, row
    proba: NDArray[np.float64]  # row, true class


@dataclass(frozen=True)
class Committee:
    layout: Layout
    space: Space
    bins: Bins
    points: Floats  # the training rows, or prototypes of them
    targets: Floats  # and the chances of their true classes
    forest: Forest
    densities: Densities
    linear: Linear
    bayes: Floats
    stacker: Stacker
    kriged: Floats | None = None  # targets for the kriging, if it has its own
    holds_rows: bool = True

    def proba(self, features: Features) -> NDArray[np.float64]:
        """Row, true class."""
        return np.vstack(self._in_parts(features, lambda some: self._opinions(some).proba))

    def opinions(self, features: Features) -> Opinions:
        points, scores, proba = zip(*self._in_parts(features, self._opinions), strict=True)
        return Opinions(np.vstack(points), np.concatenate(scores, axis=2), np.vstack(proba))

    def _in_parts(self, features: Features, work: Callable[[Features], Any]) -> list[Any]:
        size = min(max(len(features) // 8, 1024), _CELLS_AT_ONCE // max(self.targets.shape[1], 64))
        with one_blas_thread():
            return in_threads(lambda rows: work(features[rows]), stretches(len(features), size))

    def _opinions(self, features: Features) -> Opinions:
        table = self.layout.table(features)
        points = self.space.points(self.layout, table)
        indicators, rows = self.bins.rows(features, points * self.space.axis_scales)
        index, targets, kriged = self._memory
        neighbours, classes = Neighbours.of(index, self.points, points), self.targets.shape[1]
        shares = neighbours.means(targets, classes)
        if kriged is not None:
            shares[:, KRIGING] = neighbours.means(kriged, classes)[:, KRIGING]
        scores = member_scores(
            self.forest.votes(table),
            shares,
            self.densities.logs(points.astype(float)),
            self.linear.scores(rows),
            present(indicators) @ self.bayes,
        )
        proba = self.stacker.proba(scores.astype(float)).astype(float, copy=False)
        return Opinions(points, scores, proba / proba.sum(axis=1, keepdims=True))

    def check(self, blank: Features, classes: int) -> None:
        """Kernels do not check their indices, so a loaded model's must be seen to fit.

        `blank` is a row of the features that it will be given.
        """
        self.forest.check(self.layout.table(blank).shape[1], classes)
        sizes, kriged = self.bins.sizes, self.targets if self.kriged is None else self.kriged
        if (
            self.points.dtype != np.float32
            or not self.points.flags.c_contiguous
            or not self.points.size
            or not np.isfinite(self.points).all()
            or self.points.shape != (len(self.targets), *self.space.axes.shape[1:])
            or not self.targets.shape == kriged.shape == (len(self.points), classes)
        ):
            raise ValueError("its neighbours do not fit its axes")
        if (
            min(sizes, default=1) < 1
            or not self.layout.levels.shape == self.bins.levels.shape == blank.codes.shape[1:]
            or self.bayes.shape != (sum(sizes) + blank.terms.shape[1], classes)
        ):
            raise ValueError("its bins do not fit its columns")
        # NumPy checks the other shapes.
        proba = self.proba(blank)
        if proba.shape != (1, classes) or not np.isfinite(proba).all():
            raise ValueError("its weights give no chances")

    @cached_property
    def _memory(self) -> tuple[Index, Floats, Floats | None]:
        kriged = None if self.kriged is None else as_targets(self.kriged)
        return Index.of(self.points), as_targets(self.targets), kriged

    def __getstate__(self) -> dict[str, Any]:
        return {name: part for name, part in vars(self).items() if name != "_memory"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # joblib may hand over read-only maps of a file, which kernels do not take.
        vars(self).update(copy.deepcopy(state))
