"""The committee that predicts, under weights of rows and classes.

What the weights say of whole classes shifts the stacker's biases, which is exact. Only what they
say within a class goes into the leaves, prototypes and densities, so nothing counts twice.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsieve.compiled import Integers
from labelsieve.detect.committee import Committee
from labelsieve.detect.detector import Judgement
from labelsieve.detect.verdicts import Verdicts
from labelsieve.features.preparing import Preparer
from labelsieve.io import NO_LABEL
from labelsieve.models.anonymising import anonymised
from labelsieve.models.weights import Weights, ceilings, class_weights, shared_weights

_NEVER = -1e4  # the bias of a class of weight 0, which no member can outvote
_LIGHTEST = 1e-12  # of the usual weight; keeps sums of single floats above 0
_FEWEST_KEPT = 10  # rows of a class, so that a thinned table can still be learned and saved


def true_class_weights(
    class_weight: Any, classes: NDArray[Any], verdicts: Verdicts, weights: Weights | None = None
) -> Weights:
    """A balance is of the true classes: a rare class may have more wrong labels than right ones."""
    is_labelled = verdicts.given != NO_LABEL
    rows = np.ones(is_labelled.sum()) if weights is None else _relative(weights[is_labelled])
    totals = rows @ verdicts.posterior[is_labelled]
    return class_weights(class_weight, classes, verdicts.given[is_labelled], totals)


def shifted(committee: Committee, weights: Weights) -> Committee:
    """With the odds of each class multiplied by its weight."""
    stacker, weights = committee.stacker, weights / weights.max()
    if stacker.blur is not None:  # it comes after the biases, and would undo a part of their shift
        blur = (stacker.blur * np.maximum(weights, _LIGHTEST)).astype(stacker.blur.dtype)
        return replace(committee, stacker=replace(stacker, blur=blur))
    shift = np.log(weights, out=np.full(len(weights), _NEVER), where=weights > 0)
    biases = (stacker.biases + shift).astype(stacker.biases.dtype)
    return replace(committee, stacker=replace(stacker, biases=biases))


def weighted_committee(
    judgement: Judgement, weights: Weights | None, judged: Callable[[Integers], Judgement]
) -> tuple[Preparer, Committee]:
    """Anonymised. `weights` are above 0, and `judged` fits a detector to other labels."""
    if weights is None or np.ptp(weights := _of_fitted_rows(judgement, weights)) == 0:
        return anonymised(judgement)
    if not judgement.verdicts.is_predictable:
        # Rows that contradict each other left the stacker trusting no member, however it is filled.
        given, weights = _thinned(judgement, weights)
        judgement = judged(given)
        weights = weights[judgement.rows]
    chances = judgement.verdicts.posterior[judgement.rows]
    of_classes = (weights @ chances + 1e-9 * weights.mean()) / (chances.sum(axis=0) + 1e-9)
    within = np.maximum(weights / (chances @ of_classes), _LIGHTEST).astype(np.float32)
    preparer, committee = anonymised(judgement, within)
    return preparer, shifted(committee, of_classes)


def _of_fitted_rows(judgement: Judgement, weights: Weights) -> Weights:
    """Copies with one label are fitted as one row, which gets their mean weight."""
    is_labelled = judgement.verdicts.given != NO_LABEL
    places = judgement.places[is_labelled]
    return np.bincount(places, _relative(weights[is_labelled])) / np.bincount(places)


def _relative(weights: Weights) -> Weights:
    """Rounded for a saved model, and in a range whose sums neither overflow nor vanish."""
    weights = shared_weights(weights)
    return np.maximum(weights / weights.max(), _LIGHTEST)


def _thinned(judgement: Judgement, weights: Weights) -> tuple[Integers, Weights]:
    """Labels and weights for the table, with a systematic sample of its light rows labelled."""
    given = judgement.verdicts.given
    labels = given[judgement.rows]
    usual = np.minimum(weights @ weights / weights.sum(), ceilings(weights, labels, _FEWEST_KEPT))
    chances, order = np.minimum(weights / usual, 1), np.lexsort((weights, labels))
    is_kept = chances == 1
    is_kept[order] |= np.diff(np.cumsum(chances[order]) // 1, prepend=0) > 0
    thinned = np.where(is_kept[judgement.places], given, NO_LABEL).astype(given.dtype)
    return thinned, (weights / chances)[judgement.places]
