"""The detector: judges each label by a committee that was fitted without the row's fold.

`fit_detector` is the one way from a table to verdicts. An audit keeps its `Detector`, and
`RobustClassifier` its committee.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelsieve.compiled import Floats, Integers, one_blas_thread, stretches
from labelsieve.detect import grouping, hidden_noise, timeline
from labelsieve.detect.committee import Committee
from labelsieve.detect.cross_fitting import CrossFit
from labelsieve.detect.near_copies import near_copies
from labelsieve.detect.transition import joint_counts, summed_by
from labelsieve.detect.verdicts import Chances, Verdicts, are_predictable, informative_posterior
from labelsieve.errors import InputError
from labelsieve.features.preparing import Choices, Prepared
from labelsieve.io import NO_LABEL, Targets, Typed

Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]

MAX_CELLS = 50_000_000  # rows times classes; about half the memory of a 24 GB machine

_BYTES_A_CELL = 250  # at the peak of an audit, as measured
NEIGHBOURS, _SHOWN = 16, 5  # those that are kept, and those that a reviewer can take in
_ROWS_AT_ONCE = 500  # whose neighbours' terms take a few megabytes


class Checked(NamedTuple):
    """Rows whose labels are known to be right, and the labels before a review corrected them."""

    trusted: Mask
    original: Integers | None = None


@dataclass(frozen=True)
class Grouping:
    """For each row, what it must not be judged by."""

    copies: Integers  # the first row with the same features
    groups: Integers  # a user's group, a set of copies or a stretch of time
    times: Integers | None  # the row's rank, if the table is in order of time


@dataclass(frozen=True)
class Judgement:
    """A detector as it has just been fitted, with all its members."""

    prepared: Prepared
    grouping: Grouping
    verdicts: Verdicts
    rows: Rows  # those that were fitted on: the labelled ones, without their copies
    places: Rows  # of each labelled row, or of its copy, among those
    fit: CrossFit

    def committee(self, is_slim: bool = False) -> Committee:
        return self.fit.committee(self.verdicts.posterior[self.rows].astype(np.float32), is_slim)


@dataclass(frozen=True)
class KeptCommittee:
    """An audit's committee, with what it takes to set new rows beside the audited ones."""

    committee: Committee  # without its points, which the detector has
    rows: Rows  # that it was fitted on
    classes: Integers  # its own, as places in the audit's
    units: Floats  # that each member's scores were divided by

    @classmethod
    def of(cls, judgement: Judgement) -> "KeptCommittee":
        classes = np.arange(judgement.verdicts.proba.shape[1], dtype=np.int32)
        committee = judgement.committee(is_slim=True)
        committee = replace(committee, points=committee.points[:0].copy())
        return cls(committee, judgement.rows, classes, judgement.fit.units)

    def whole(self, detector: "Detector") -> Committee:
        return replace(self.committee, points=detector.points[self.rows])

    def check(self, detector: "Detector") -> None:
        """Raises a ValueError if what was loaded does not fit together."""
        members, classes, _ = detector.scores.shape
        if (
            self.units.shape != (members,)
            or self.classes.dtype != np.int32
            or not np.isin(self.classes, np.arange(classes)).all()
        ):
            raise ValueError("its committee does not fit its rows")
        blank = detector.prepared.preparer.encoder.features([], 1)
        self.whole(detector).check(blank, len(self.classes))


@dataclass(frozen=True)
class Detector:
    """What an audit keeps: enough to show evidence, learn from answers, train and judge a batch."""

    prepared: Prepared
    grouping: Grouping
    points: Floats  # each row's place in the space of the neighbours
    neighbours: Integers  # row, rank: the nearest outside its group, then -1
    scores: NDArray[np.float16]  # member, class, row; out of fold
    axis_scales: Floats
    telling: list[Hashable]  # the columns worth showing, the best first
    kept: KeptCommittee | None = None  # None in a batch, and in a folder of 0.4.0

    @classmethod
    def of(cls, judgement: Judgement) -> "Detector":
        fit, places, prepared = judgement.fit, judgement.places, judgement.prepared
        found = judgement.rows[fit.neighbours.found[:, :NEIGHBOURS]]
        found = np.where(fit.neighbours.is_found(NEIGHBOURS), found, -1).astype(np.int32)
        neighbours = np.where(judgement.verdicts.given[:, None] != NO_LABEL, found[places], -1)
        return cls(
            *(prepared, judgement.grouping, fit.points[places], neighbours),
            *(fit.scores.take(places, axis=2), fit.space.axis_scales),
            _telling_columns(prepared, fit.gains),
            KeptCommittee.of(judgement),
        )

    def among(self, places: Integers, classes: int) -> "Detector":
        """With its classes at these `places` among more. The members rate the others lowest."""
        scores = np.repeat(self.scores.min(axis=1, keepdims=True), classes, axis=1)
        scores[:, places] = self.scores
        kept = self.kept and replace(self.kept, classes=places[self.kept.classes])
        return replace(self, scores=scores, kept=kept)

    def nearest(self, rows: NDArray[np.integer]) -> Integers:
        """Row, rank; -1 for none. Texts that share words are put first."""
        found, terms = self.neighbours[rows], self.prepared.features.terms
        for part in stretches(len(rows), _ROWS_AT_ONCE) if terms.shape[1] else ():
            some = found[part]
            shared = terms[np.repeat(rows[part], some.shape[1])].multiply(terms[some.ravel()])
            likeness = np.where(some < 0, -np.inf, shared.sum(axis=1).reshape(some.shape))
            found[part] = np.take_along_axis(some, np.argsort(-likeness, kind="stable"), axis=1)
        return found[:, :_SHOWN]

    def taught(
        self, targets: Targets, chances: Chances, original: Integers, seed: int
    ) -> Judgement:
        """Fitted again, to each labelled row's `chances`. The `original` labels give the noise."""
        prepared, apart, given = self.prepared, self.grouping, targets.given
        rows, places = _without_copies(apart.copies, given)
        own, classes, groups = chances[rows], len(targets.classes), apart.groups[rows]
        labels = own.argmax(axis=1).astype(np.int32)
        for lost in np.setdiff1d(given[rows], labels):  # the members need rows of every class
            labels[given[rows] == lost] = lost
        labels = labels if len(np.unique(labels)) == classes else given[rows]
        folds, had = grouping.folds_of(groups, labels, seed), original[rows] != NO_LABEL
        joint = summed_by(original[rows][had], own[had], classes).T + 1e-9 * np.eye(classes)
        with one_blas_thread():
            fit = CrossFit(prepared.features[rows], labels, groups, folds, seed)
            fit.learn(own.astype(np.float32), joint / joint.sum(axis=1, keepdims=True))
        proba = fit.proba.astype(float)
        verdicts = Verdicts.of(
            *(given, proba[places], own[places], apart.copies),
            grouping.unassessable(labels, folds, classes),
            are_predictable(proba, labels, np.zeros(len(labels), bool)),
            None,
        )
        return Judgement(prepared, apart, verdicts, rows, places, fit)

    def refitted(self, targets: Targets, seed: int) -> Judgement:
        """As it was at first, but with all its members."""
        nothing = Checked(np.zeros(len(targets.given), bool))
        return _cross_fitted(self.prepared, self.grouping, targets, nothing, seed)


def check_size(targets: Targets) -> None:
    rows, classes = len(targets.given), len(targets.classes)
    if rows * classes > MAX_CELLS:
        raise InputError(
            f"{rows:,} rows of {classes:,} classes would need about "
            f"{rows * classes * _BYTES_A_CELL / 1e9:.0f} GB. The limit is {MAX_CELLS:,} rows times "
            f"classes: take at most {MAX_CELLS // classes:,} rows at a time, or merge classes."
        )


def fit_detector(
    columns: list[Typed],
    targets: Targets,
    groups: Any,
    choices: Choices,
    seed: int,
    checked: Checked | None = None,
) -> Judgement:
    check_size(targets)
    prepared = Prepared.of(columns, targets, choices)
    checked = checked or Checked(np.zeros(len(targets.given), bool))
    found = _cross_fitted(
        prepared, _grouped(prepared, targets.given, groups), targets, checked, seed
    )
    # The fit has searched for each row's neighbours, so a table with no near-copies pays little.
    fit, rows, places, first = found.fit, found.rows, found.places, found.grouping
    terms = prepared.features.terms
    originals = near_copies(
        fit.points * fit.space.axis_scales,
        terms if len(rows) == len(places) else terms[rows],
        targets.given[rows],
        fit.neighbours.found,
    )
    if originals is None:
        return found
    del found, fit
    own = first.groups[rows]
    wider = grouping.joined(own, originals) if first.times is None else own[originals]
    return _cross_fitted(prepared, replace(first, groups=wider[places]), targets, checked, seed)


def _grouped(prepared: Prepared, given: Integers, groups: Any) -> Grouping:
    copies = grouping.first_copies(prepared.columns)
    if groups is not None:
        return Grouping(copies, grouping.group_codes(groups, len(given)), None)
    rows, places = _without_copies(copies, given)
    features = prepared.features if len(rows) == len(given) else prepared.features[rows]
    if (order := timeline.time_order(prepared, rows, features, given[rows])) is None:
        return Grouping(copies, copies, None)
    stretches = timeline.stretches_of(order, features, given[rows])
    return Grouping(copies, stretches[places], np.argsort(order).astype(np.int32)[places])


def _cross_fitted(
    prepared: Prepared, apart: Grouping, targets: Targets, checked: Checked, seed: int
) -> Judgement:
    given, classes, (trusted, original) = targets.given, len(targets.classes), checked
    rows, places = _without_copies(apart.copies, given)
    features = prepared.features if len(rows) == len(given) else prepared.features[rows]
    labels, groups = given[rows], apart.groups[rows]
    is_trusted = np.bincount(places, trusted & (given != NO_LABEL), len(rows)) > 0
    corrections = None
    if original is not None:
        is_known = is_trusted & (original[rows] != NO_LABEL)
        corrections = joint_counts(labels[is_known], original[rows[is_known]], classes)
    folds = grouping.folds_of(groups, labels, seed)
    is_unassessed = grouping.unassessable(labels, folds, classes)
    is_settled = is_trusted | is_unassessed[labels]
    hidden = hidden_noise_of(prepared)
    with one_blas_thread():
        fit = CrossFit(features, labels, groups, folds, seed)
        judged = fit.judge(is_settled, hidden, corrections)
    proba = fit.proba.astype(float)
    if apart.times is not None:
        order = np.argsort(apart.times[rows], kind="stable")
        judged = timeline.posterior_in_time(fit.proba, hidden, labels, is_settled, order, groups)
    (chances, floors), is_predictable = informative_posterior(judged, proba, labels, is_settled)
    verdicts = Verdicts.of(
        given, proba[places], chances[places], apart.copies, is_unassessed, is_predictable, floors
    )
    return Judgement(prepared, apart, verdicts, rows, places, fit)


def hidden_noise_of(prepared: Prepared) -> hidden_noise.HiddenNoise:
    is_text = prepared.features.terms.shape[1] or prepared.preparer.embeddings
    return hidden_noise.IN_TEXT if is_text else hidden_noise.IN_TABLES


def _without_copies(copies: Integers, given: Integers) -> tuple[Rows, Rows]:
    """Copies with one label are one piece of evidence, so only the first is fitted on."""
    labelled = np.flatnonzero(given != NO_LABEL)
    keys = copies[labelled].astype(np.int64) * (given.max() + 1) + given[labelled]
    _, firsts, which = np.unique(keys, return_index=True, return_inverse=True)
    rows, places = labelled[np.sort(firsts)], np.zeros(len(given), np.intp)
    places[labelled] = np.searchsorted(rows, labelled[firsts][which])
    return rows, places


def _telling_columns(prepared: Prepared, gains: Floats) -> list[Hashable]:
    encoder, inputs = prepared.preparer.encoder, set(prepared.preparer.inputs)
    # The forest's columns are the numbers, then the topics, then the categories.
    parts: list[tuple[Any, float]] = [
        *zip(encoder.scales, gains, strict=False),
        *zip(encoder.categories[::-1], gains[::-1], strict=False),
    ]
    ranked = [part.name for part, _ in sorted(parts, key=lambda pair: -pair[1])]
    texts = [vocabulary.name for vocabulary in encoder.vocabularies if vocabulary.kind == "text"]
    return [name for name in dict.fromkeys([*texts, *ranked]) if name in inputs]
