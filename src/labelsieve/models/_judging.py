"""Judge every label of a table: what the audit reports and the robust classifier learns from."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsieve.compiled import Integers, one_blas_thread
from labelsieve.data import NO_LABEL, Targets
from labelsieve.data.tabular import Prepared
from labelsieve.errors import InputError
from labelsieve.models import _grouping as grouping
from labelsieve.models import _timeline as timeline
from labelsieve.models._committee import Committee
from labelsieve.models._crossfit import CrossFit
from labelsieve.models._near_copies import near_copies
from labelsieve.models._verdicts import Verdicts, informative_posterior
from labelsieve.noise._matrices import joint_counts
from labelsieve.noise.blending import final_posterior

MAX_CELLS = 50_000_000  # rows times classes

_BYTES_A_CELL = 250
_NEAREST = 16


def check_size(targets: Targets) -> None:
    rows, classes = len(targets.given), len(targets.classes)
    if rows * classes > MAX_CELLS:
        raise InputError(
            f"{rows:,} rows of {classes:,} classes would need about "
            f"{rows * classes * _BYTES_A_CELL / 1e9:.0f} GB. The limit is {MAX_CELLS:,} rows times "
            f"classes: take at most {MAX_CELLS // classes:,} rows at a time, or merge classes."
        )


@dataclass(frozen=True)
class Judgement:
    verdicts: Verdicts
    is_in_time_order: bool
    rows: NDArray[np.intp]  # those that were fitted on: the labelled ones, without their copies
    places: NDArray[np.intp]  # of each labelled row, or of its copy, among those
    fit: CrossFit

    def committee(self) -> Committee:
        return self.fit.committee(self.verdicts.posterior[self.rows].astype(np.float32))

    def nearest(self) -> Integers:
        """For each row, the nearest rows outside its group, then -1."""
        neighbours = self.fit.neighbours
        found = np.where(
            neighbours.is_found(_NEAREST), self.rows[neighbours.found[:, :_NEAREST]], -1
        )
        is_labelled = self.verdicts.given != NO_LABEL
        return np.where(is_labelled[:, None], found.astype(np.int32)[self.places], -1)


def judge(
    prepared: Prepared,
    targets: Targets,
    groups: Any,
    trusted: NDArray[np.bool_],
    seed: int,
    original: Integers | None = None,
) -> Judgement:
    """`original` has the labels before a review corrected the `trusted` rows."""
    given, classes = targets.given, len(targets.classes)
    copies = grouping.first_copies(prepared.columns)
    rows, places = _without_copies(copies, given)
    features = prepared.features if len(rows) == len(given) else prepared.features[rows]
    labels, order = given[rows], None
    if groups is not None:
        groups = grouping.group_codes(groups, len(given))[rows]
    elif (order := timeline.time_order(prepared, rows, features, labels)) is None:
        groups = copies[rows]
    else:
        groups = timeline.stretches_of(order, features, labels)
    is_trusted = np.bincount(places, trusted & (given != NO_LABEL), len(rows)) > 0
    checked = None
    if original is not None:
        is_known = is_trusted & (original[rows] != NO_LABEL)
        checked = joint_counts(labels[is_known], original[rows[is_known]], classes)

    def fitted(groups: Integers) -> tuple[CrossFit, NDArray[np.bool_]]:
        folds = grouping.folds_of(groups, labels, seed)
        is_unassessed = grouping.unassessable(labels, folds, classes)
        is_settled = is_trusted | is_unassessed[labels]
        with one_blas_thread():
            fit = CrossFit(features, labels, groups, folds, is_settled, seed, checked)
        return fit, is_unassessed

    fit, is_unassessed = fitted(groups)
    # The fit has searched for each row's neighbours, so a table with no near-copies pays little.
    originals = near_copies(
        fit.points * fit.space.evening, features.terms, labels, fit.neighbours.found
    )
    if originals is not None:
        groups = grouping.joined(groups, originals) if order is None else groups[originals]
        del fit
        fit, is_unassessed = fitted(groups)
    is_settled = is_trusted | is_unassessed[labels]
    proba = fit.proba.astype(float)
    if order is None:
        chances = final_posterior(proba, labels, fit.blend, is_settled)
    else:
        chances = timeline.posterior_in_time(
            fit.proba, fit.blend, labels, is_settled, order, groups
        )
    chances, is_predictable = informative_posterior(chances, proba, labels, is_settled)
    verdicts = Verdicts.of(
        given,
        proba[places],
        chances[places],
        copies,
        is_unassessed,
        is_predictable,
        fit.blend.is_undecided,
    )
    return Judgement(verdicts, order is not None, rows, places, fit)


def _without_copies(copies: Integers, given: Integers) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Copies with one label are one piece of evidence, so only the first is fitted on."""
    labelled = np.flatnonzero(given != NO_LABEL)
    keys = copies[labelled].astype(np.int64) * (given.max() + 1) + given[labelled]
    _, firsts, which = np.unique(keys, return_index=True, return_inverse=True)
    rows, places = labelled[np.sort(firsts)], np.zeros(len(given), np.intp)
    places[labelled] = np.searchsorted(rows, labelled[firsts][which])
    return rows, places
