"""Error as a function of the number of items and of their noise, with its uncertainty.

The error is a + m·ρ^p + b·(n·s^κ + n₀)^−γ, where s is what noise ρ leaves of the gaps between the
classes. n₀ bends the start: with a few rows of each class, error falls more slowly than later.
A pilot cannot settle six parameters, so all that fit it are kept: a grid over the exponents, and
for each point draws of the rest, weighted by how well they explain the measured errors.
"""

from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]

# These are judgements. The curves' form was chosen on eight tables and then tested on five others:
# see "The laboratory" in docs/benchmarks.md.
# Grids. Even noise makes n rows worth n·s² in theory, so κ lies around 2.
_GAMMAS, _KAPPAS = np.arange(0.15, 1.0, 0.1), (0.0, 1.0, 2.0, 3.0, 4.5)
_USUAL_GAMMA, _GAMMA_SPREAD = 0.45, 0.2  # a prior near the square-root law
_HEAD_START = 4  # n₀, in rows a class
# The priors' spreads are in units of the least error measured.
_FLOOR = 1.5  # of a
# Pairs of p and of m·ρ^p at 30% noise, for a model that tolerates noise and one that learns it.
_TOLERANT, _MEMORISING = ((2, 0.2), (1, 0.2)), ((2, 3), (1, 3))
_TRIED, _KEPT = 200, 600  # draws at each grid point, and in all; 30 then lie in each 5% tail
_MISFIT = 0.04  # of the error, at the largest size; a power law fits small sizes worse
_EXTRAPOLATION_ERROR = 0.05  # of the error, for each doubling past the sizes that were measured
_LEAST_EXTRAPOLATION_ERROR = 0.002  # so that an error near 0 still has an interval
_LEAST_SIGNAL = 0.02  # keeps the curve finite where labels are no better than guesses


class Cell(NamedTuple):
    items: float
    noise: float
    error: float
    variance: float  # of that mean


def signal(noise: Any, classes: int) -> Any:
    return np.maximum(1 - noise * classes / (classes - 1), _LEAST_SIGNAL)


def _effective_items(items: Any, noise: Any, classes: int, kappa: Any) -> Any:
    return items * signal(noise, classes) ** kappa + _HEAD_START * classes


@dataclass(frozen=True)
class Curve:
    draws: Values  # [(a, m, b, γ, κ, p), draw]
    deviates: Values  # [source of doubt, draw]: standard normal
    largest: float
    classes: int
    sampling: float  # the standard error that the pilot's own rows leave, for an error of a half
    selection_bias: float  # added to the error of a model that was picked on the pilot

    @classmethod
    def of(
        cls, cells: list[Cell], classes: int, sampling: float, is_even: bool, selection_bias: float
    ) -> Self:
        items, noise, error, variance = np.array(cells).T
        largest, random = items.max(), np.random.default_rng(0)
        spread = np.sqrt(variance + (_MISFIT * error + 0.001) ** 2 * (largest / items))
        least, found, logs = error[items == largest].min() + 0.005, [], []
        # More rows outweigh even noise, if the model bears it. They do not outweigh a bias.
        floors = [*_MEMORISING, *_TOLERANT * is_even]
        for gamma, kappa, (power, memorising) in product(_GAMMAS, _KAPPAS, floors):
            learning = (_effective_items(items, noise, classes, kappa) / largest) ** -gamma
            prior = np.array([_FLOOR * least, memorising / 0.3**power * least, 1]) ** -2
            terms = np.array([np.ones(len(items)), noise**power, learning]) / spread
            precision = terms @ terms.T + np.diag(prior)
            best = np.linalg.solve(precision, terms @ (error / spread))
            # Around the best fit, cut at zero: none of the three can be negative.
            linear = np.abs(random.multivariate_normal(best, np.linalg.inv(precision), _TRIED))
            found.append(np.c_[linear, np.tile([gamma, kappa, power], (_TRIED, 1))])
            misfit = np.sum((linear @ terms - error / spread) ** 2, axis=1) + linear**2 @ prior
            misfit += np.log1p(terms[1] @ terms[1] / prior[1])  # a wide prior pays for its width
            logs.append(-misfit / 2 - ((gamma - _USUAL_GAMMA) / _GAMMA_SPREAD) ** 2 / 2)
        likelihood = np.concatenate(logs)
        # Where even the best fits badly, the cells are less sure than they seemed.
        weights = np.exp(
            (likelihood - likelihood.max()) / max(1, -2 * likelihood.max() / len(cells))
        )
        kept = random.choice(len(weights), _KEPT, p=weights / weights.sum())
        deviates = random.normal(size=(2, _KEPT))
        return cls(np.vstack(found)[kept].T, deviates, largest, classes, sampling, selection_bias)

    def errors(self, items: Any, noise: Any) -> Values:
        """[option, draw]."""
        (a, m, b, gamma, kappa, power), column = self.draws, (-1, 1)
        items, noise = np.reshape(items, column), np.reshape(noise, column)
        learning = (_effective_items(items, noise, self.classes, kappa) / self.largest) ** -gamma
        return np.minimum(
            a + m * noise**power + b * learning + self.selection_bias, 1 - 1 / self.classes
        )

    def accuracy(self, items: Any, noise: Any) -> Values:
        return 1 - self.errors(items, noise).mean(axis=1)

    def interval(self, items: float, noise: float) -> tuple[float, float]:
        """Of the accuracy, for 90%."""
        errors, doublings = self.errors(items, noise)[0], abs(np.log2(items / self.largest))
        sampling = 2 * self.sampling * np.sqrt(errors * (1 - errors))
        extrapolation = _EXTRAPOLATION_ERROR * errors * doublings + _LEAST_EXTRAPOLATION_ERROR
        errors = errors + sampling * self.deviates[0] + extrapolation * self.deviates[1]
        low, high = np.clip(1 - np.quantile(errors, [0.95, 0.05]), 0, 1).tolist()
        return low, high
