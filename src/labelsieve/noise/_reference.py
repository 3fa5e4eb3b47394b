"""The clean table that noise is measured against."""

import warnings
from collections.abc import Hashable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsieve.errors import InputError
from labelsieve.features.attributes import Attributes
from labelsieve.features.matching import typed_columns
from labelsieve.features.screening import unused
from labelsieve.io import Table, Targets, Typed

Values = NDArray[np.float64]

# The linear model only ranks rows and classes, so these are judgements.
_MODEL_ROWS = 10_000  # bounds its time
_MODEL_C = 0.3  # a stronger penalty than the default, to keep its probabilities off 0 and 1


class Reference:
    """Each part is worked out when a kind of noise first needs it."""

    def __init__(self, X: Any, y: Any) -> None:
        self._X = X
        self.targets = Targets.of(y, None if X is None else Table(X).height)
        self.given, self.classes = self.targets.given, len(self.targets.classes)
        self.sizes = np.bincount(self.given[self.given >= 0])

    @cached_property
    def columns(self) -> dict[Hashable, Typed]:
        """Without ids, paths, and columns of several kinds of cell."""
        columns = typed_columns(self._features())
        left_out, names = unused(columns), [column.name for column in columns]
        return {c.name: c for c in columns if c.name not in left_out and names.count(c.name) == 1}

    @cached_property
    def _encoded(self) -> tuple[Attributes, Values]:
        attributes, cells = Attributes.of(self._features())
        return attributes, attributes.points(cells)

    def _features(self) -> Any:
        if self._X is None:
            raise InputError("This noise needs the features, and there are none.")
        return self._X

    def points(self, X: Any = None) -> Values:
        attributes, own = self._encoded
        return own if X is None or X is self._X else attributes.points(attributes.cells(X, "noise"))

    @cached_property
    def _model(self) -> tuple[Any, NDArray[np.intp]]:
        """A linear model of some of the rows, and labelled rows to try it on."""
        from sklearn.linear_model import LogisticRegression  # slow to import

        rows = np.random.default_rng(0).permutation(np.flatnonzero(self.given >= 0))
        firsts = rows[np.unique(self.given[rows], return_index=True)[1]]
        known = np.union1d(firsts, rows[: min(len(rows) * 2 // 3, _MODEL_ROWS)])
        with warnings.catch_warnings(action="ignore"):  # it need not converge
            model = LogisticRegression(C=_MODEL_C).fit(self.points()[known], self.given[known])
        return model, np.setdiff1d(rows, known)

    def proba(self, X: Any = None) -> Values:
        return self._model[0].predict_proba(self.points(X))

    def confusion(self, proba: Values | None) -> Values:
        """Summed over the rows of each class: by `proba`, or on rows that the model did not see."""
        rows = self._model[1] if proba is None else np.flatnonzero(self.given >= 0)
        confusion = np.zeros((self.classes, self.classes))
        np.add.at(confusion, self.given[rows], (self.proba() if proba is None else proba)[rows])
        return confusion


def ranks_among(ordered: Values, values: Values, draws: Values | float = 0.5) -> Values:
    """From 0 to 1. `draws` places a value among its equals."""
    low, high = (np.searchsorted(ordered, values, side) for side in ("left", "right"))
    return (low + draws * (high - low)) / max(1, len(ordered))


def tilted(rates: Values, ranks: Values) -> Values:
    """Chances that rise with the ranks as steeply as they can, and keep their mean."""
    return rates + np.minimum(rates, 1 - rates) * (2 * ranks - 1)


class Sampler:
    """Picks rows by their chances: each by its own draw, or `exact`ly as many as are expected."""

    def __init__(self, exact: bool) -> None:
        self._exact = exact
        self._owed = 0.0  # the part of a row that earlier blocks rounded away

    def picks(self, chances: Values, draws: Values) -> NDArray[np.bool_]:
        if not self._exact:
            return draws < chances
        self._owed += chances.sum()
        count = min(max(round(self._owed), 0), np.count_nonzero(chances))
        self._owed -= count
        # Pareto sampling: the same draws, cut where they give that number.
        with np.errstate(divide="ignore", invalid="ignore"):
            odds = draws * (1 - chances) / ((1 - draws) * chances)
        return odds.argsort(kind="stable").argsort() < count
