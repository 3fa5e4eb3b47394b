"""Runs an audit, by the committee, the user's probabilities or votes, and notes what it met."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsieve.detect.annotations import Annotations
from labelsieve.detect.changes import Reference
from labelsieve.detect.detector import Detector, check_size, fit_detector
from labelsieve.detect.explanations import least_shares
from labelsieve.detect.grouping import first_copies
from labelsieve.detect.oddities import Oddities
from labelsieve.detect.own_proba import checked_proba, verdicts_from
from labelsieve.detect.verdicts import Verdicts, notes_on
from labelsieve.features.preparing import Choices
from labelsieve.io import NO_LABEL, Targets, Typed

_BEYOND_DOUBT = 0.95


@dataclass(frozen=True)
class Findings:
    """All that an audit knows before any row is checked."""

    classes: NDArray[Any]
    verdicts: Verdicts
    notes: list[str]
    detector: Detector | None = None  # None where the features played no part
    annotations: Annotations | None = None
    filter: str | None = None  # the classic filter that set the flags
    trusted_classes: NDArray[np.bool_] | None = None  # whose labels are known to be right
    oddities: Oddities | None = None  # None without a detector, and in a folder of 0.4.0
    reference: Reference | None = None  # of a batch

    @cached_property
    def odd_rows(self) -> Oddities:
        if self.detector is None:
            return Oddities.unknown(len(self.verdicts.given))
        return self.oddities or Oddities.of(self.detector, self.verdicts.given)

    @property
    def class_names(self) -> list[str]:
        return list(map(str, self.classes.tolist()))

    @property
    def left_out(self) -> dict[Hashable, str]:
        return {} if self.detector is None else self.detector.prepared.left_out

    def without_cells(self) -> "Findings":
        if (detector := self.detector) is None:
            return self
        prepared = replace(detector.prepared, columns=[], clocks=())
        return replace(self, detector=replace(detector, prepared=prepared))

    def check(self, rows: int) -> None:
        """Compiled code does not check its indices, so those that were loaded must fit."""
        verdicts, classes = self.verdicts, len(self.classes)
        indices = [(verdicts.given, NO_LABEL, classes), (verdicts.copies, 0, rows)]
        sizes = {len(verdicts.proba), len(verdicts.posterior)}
        if (detector := self.detector) is not None:
            features, grouping = detector.prepared.features, detector.grouping
            indices += [(grouping.copies, 0, rows), (grouping.groups, 0, 2 * rows + 1)]
            categories = detector.prepared.preparer.encoder.categories
            codes = max((len(one.levels) for one in categories), default=0) + 1
            indices += [(features.codes, 0, codes), (detector.neighbours, -1, rows)]
            sizes |= {len(features), features.terms.shape[0], len(detector.points)}
            if detector.points.dtype != np.float32 or detector.points.ndim != 2:
                raise ValueError("its points are not of the right kind")
            if detector.kept is not None:
                detector.kept.check(detector)
        if (odd := self.oddities) is not None:
            indices.append((odd.groups, -1, rows))
            sizes |= {len(odd.outlier_scores), len(odd.is_outlier)}
        if self.reference is not None and self.reference.sizes.shape != (classes,):
            raise ValueError("its shares do not fit its classes")
        if sizes != {rows} or not all(
            len(places) == rows
            and places.dtype == np.int32
            and np.all((least <= places) & (places < beyond))
            for places, least, beyond in indices
        ):
            raise ValueError("its parts do not fit its rows")


def by_features(
    columns: list[Typed], targets: Targets, groups: Any, choices: Choices, seed: int
) -> Findings:
    judgement = fit_detector(columns, targets, groups, choices, seed)
    verdicts, prepared = judgement.verdicts, judgement.prepared
    if len(blank := np.flatnonzero(targets.given == NO_LABEL)):
        verdicts.proba[blank] = judgement.committee().proba(prepared.features[blank])
    notes = notes_on(verdicts, targets, prepared.left_out)
    if judgement.grouping.times is not None:
        notes.append(
            "The rows are in order of time or of a column, so runs of labels were checked against "
            "distant rows."
        )
    detector = Detector.of(judgement)
    del judgement  # its members take more memory than all the rest
    oddities = Oddities.of(detector, targets.given)
    return Findings(targets.classes, with_guesses(verdicts), notes, detector, oddities=oddities)


def by_own_model(columns: list[Typed] | None, targets: Targets, proba: Any) -> Findings:
    check_size(targets)
    chances, given = checked_proba(proba, targets), targets.given
    copies = np.arange(len(given), dtype=np.int32) if columns is None else first_copies(columns)
    verdicts = verdicts_from(chances, given, copies)
    notes = notes_on(verdicts, targets, {})
    if np.all((chances.argmax(axis=1) == given) | (given == NO_LABEL)):
        notes.append(
            "The probabilities agree with every label, so nothing can be found from them. They "
            "must come from a model that did not see the row, as in cross_val_predict."
        )
    return Findings(targets.classes, with_guesses(verdicts), notes)


def by_votes(
    columns: list[Typed] | None, annotations: Annotations, groups: Any, choices: Choices, seed: int
) -> Findings:
    """The committee learns what the votes alone say, and then has a say beside them."""
    targets, rows, classes = annotations.targets, *annotations.votes.shape[::2]
    findings = (
        None
        if columns is None
        else by_features(columns, annotations.first_labels(seed), groups, choices, seed)
    )
    if findings is None or findings.detector is None:
        proba, copies = np.full((rows, classes), 1 / classes), np.arange(rows, dtype=np.int32)
    else:
        places = np.array(
            list(map(targets.classes.tolist().index, findings.classes.tolist())), np.int32
        )
        proba, copies = np.zeros((rows, classes)), findings.verdicts.copies
        proba[:, places] = findings.verdicts.proba
        findings = replace(findings, detector=findings.detector.among(places, classes))
        annotations = replace(
            annotations, proba=proba if findings.verdicts.is_predictable else None
        )
    chances = annotations.consensus()
    verdicts = Verdicts.of(
        targets.given, proba, chances, copies, np.zeros(classes, bool), True, None
    )
    # Annotators can share a mistake, so only the errors that are beyond doubt make the floor.
    sure = (verdicts.p_wrong * (verdicts.p_wrong > _BEYOND_DOUBT))[verdicts.is_assessed]
    verdicts = replace(
        verdicts,
        suggested=chances.argmax(axis=1).astype(np.int32),
        floors=least_shares(sure, targets.given[verdicts.is_assessed], classes),
    )
    notes = [
        *notes_on(verdicts, targets, findings.left_out if findings else {}),
        *annotations.notes,
    ]
    if findings is None:
        return Findings(targets.classes, verdicts, notes, annotations=annotations)
    return replace(
        findings, classes=targets.classes, verdicts=verdicts, notes=notes, annotations=annotations
    )


def with_guesses(verdicts: Verdicts) -> Verdicts:
    """A row with no label is suggested the class that its features point to."""
    is_blank = verdicts.given == NO_LABEL
    suggested = np.where(is_blank, verdicts.proba.argmax(axis=1), verdicts.suggested)
    return replace(verdicts, suggested=suggested.astype(np.int32))
