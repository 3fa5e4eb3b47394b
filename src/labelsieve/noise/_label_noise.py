"""Which labels a kind of noise changes, and to what."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import special

from labelsieve.errors import InputError
from labelsieve.io import loose_label, read_blocks
from labelsieve.noise._corruption import drawn_labels, even_matrix, next_class_matrix
from labelsieve.noise._reference import Reference, Sampler, Values, ranks_among, tilted
from labelsieve.noise.spec import CONFUSABLE_CLASSES, Spec

Codes = NDArray[np.int32]

_INSTANCE_DEPENDENT = ("adversarial", "borderline", "by-features")
# Turns a standardised random projection into a wrong class's logit. A judgement: at 0 the wrong
# class would be any, and at a large value the features alone would fix it.
_LOGIT_SCALE = 2.0
_ROUNDING = 0.011  # by which a typed row of chances may miss 1, as 0.33 three times does


class LabelNoise:
    def __init__(
        self, spec: Spec, reference: Reference, proba: Values | None, seed: list[int]
    ) -> None:
        self._spec, self._reference, self._sampler = spec, reference, Sampler(spec.exact)
        setup, self._random = np.random.default_rng(seed).spawn(2)
        # At a rate of 1: the share of each class that changes, and where that goes.
        flips = _transitions(spec, reference, proba) * (1 - np.eye(reference.classes))
        self._flip_rates, self.usual_rate = flips.sum(axis=1), 0.0
        self._destinations = flips / np.maximum(self._flip_rates, 1e-300)[:, None]
        if spec.kind == "matrix":
            self.usual_rate = float(np.average(self._flip_rates, weights=reference.sizes))
            self._flip_rates = self._flip_rates / (self.usual_rate or 1)
        order = setup.permutation(reference.classes)
        sizes = reference.sizes[order] / reference.sizes.sum()
        self._class_ranks = (np.cumsum(sizes) - sizes / 2)[order.argsort()]
        if spec.kind == "by-features" or spec.form == "nnar":
            self._directions = setup.normal(size=(reference.points().shape[1], 1 + len(order)))
            along = reference.points() @ self._directions
            self._centre, self._spread = along.mean(axis=0), along.std(axis=0) + 1e-12
            self._along = np.sort(self._projected(None)[:, 0])
        if spec.kind in ("adversarial", "borderline"):
            margins = _margins(reference.proba() if proba is None else proba, reference.given)
            self._margins = np.sort(margins[reference.given >= 0])

    def planted(self, X: Any, given: Codes, rates: Values, proba: Values | None) -> Codes:
        kind, (draws, choices) = self._spec.kind, self._random.random((len(given), 2)).T
        chances, labels = rates, drawn_labels(given, self._destinations, choices)
        is_own = given[:, None] == np.arange(
            self._reference.classes if kind in _INSTANCE_DEPENDENT else 0
        )
        if kind in ("adversarial", "borderline"):
            proba = self._reference.proba(X) if proba is None else proba
            ranks = ranks_among(self._margins, _margins(proba, given), choices)
            sign = -1 if kind == "adversarial" else 1
            chances = ((1 - ranks if kind == "adversarial" else ranks) < rates).astype(float)
            labels = np.where(is_own, -np.inf, sign * proba).argmax(axis=1)
        elif kind == "by-features" or self._spec.form == "nnar":
            along = self._projected(X)
            chances = tilted(rates, ranks_among(self._along, along[:, 0]))
            if kind == "by-features":
                shares = special.softmax(
                    np.where(is_own, -np.inf, _LOGIT_SCALE * along[:, 1:]), axis=1
                )
                bounds = shares.cumsum(axis=1)
                labels = np.argmax(bounds > choices[:, None] * bounds[:, -1:], axis=1)
        elif self._spec.form == "nar":
            chances = tilted(rates, self._class_ranks[given])
        chances = np.minimum(chances * self._flip_rates[given], 1) * (given >= 0)
        return np.where(self._sampler.picks(chances, draws), labels, given).astype(np.int32)

    def _projected(self, X: Any) -> Values:
        return (self._reference.points(X) @ self._directions - self._centre) / self._spread


def _margins(proba: Values, given: Codes) -> Values:
    rivals, own = np.log(proba + 1e-300), (np.arange(len(given)), given)
    scores, rivals[own] = rivals[own], -np.inf
    return np.round(scores - rivals.max(axis=1), 9)


def _transitions(spec: Spec, reference: Reference, proba: Values | None) -> Values:
    classes, by_size = reference.classes, np.argsort(-reference.sizes, kind="stable")
    flips = np.zeros((classes, classes))
    if spec.kind == "matrix":
        return _checked_matrix(spec.matrix, reference)
    if spec.kind == "largest" or (spec.kind == "pair" and classes == 2):
        flips[by_size[0], by_size[1]] = 1
    elif spec.kind in ("next", "pair"):
        flips = next_class_matrix(classes, 1)
    elif spec.kind == "confusable" and classes > CONFUSABLE_CLASSES + 1:
        confusion = reference.confusion(proba) - np.diag(np.full(classes, np.inf))
        np.put_along_axis(
            flips, np.argsort(-confusion)[:, :CONFUSABLE_CLASSES], 1 / CONFUSABLE_CLASSES, axis=1
        )
    else:
        flips = even_matrix(classes, 1)
    return flips


def _checked_matrix(given: Any, reference: Reference) -> Values:
    names = list(map(str, reference.targets.classes.tolist()))
    matrix = (
        _read_matrix(given, names) if isinstance(given, str | Path) else np.asarray(given, float)
    )
    if matrix.shape != (len(names),) * 2 or not np.all(matrix >= 0):
        raise InputError(f"The matrix needs a chance for each pair of the {len(names)} classes.")
    sums = matrix.sum(axis=1, keepdims=True)
    if not (np.allclose(sums, 1, atol=_ROUNDING) or np.allclose(sums, 100, atol=100 * _ROUNDING)):
        raise InputError("Each row of the matrix is one true class, so it must add up to 1.")
    return matrix / sums


def _read_matrix(path: str | Path, names: list[str]) -> Values:
    try:
        blocks = list(read_blocks(path, ["true"], wanted=names))
        true = [loose_label(str(name)) for block in blocks for name in block.roles["true"]]
        matrix = pl.concat([block.features.cast(pl.Float64) for block in blocks]).fill_null(0)
        return matrix.to_numpy()[[true.index(loose_label(name)) for name in names]]
    except (ValueError, pl.exceptions.PolarsError) as error:
        raise InputError(
            f"{str(path)!r} needs a column `true` with a row for each class, and a column of "
            f"chances for each class. {error}"
        ) from error
