"""Runs an audit, by the committee or from the user's probabilities, and notes what it met."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsieve.auditing._evidence import Evidence
from labelsieve.auditing._own_proba import checked_proba, verdicts_from
from labelsieve.data import NO_LABEL, Targets, Typed
from labelsieve.data.tabular import Choices, Prepared
from labelsieve.models import Verdicts, check_size, first_copies, judge, notes_on


@dataclass(frozen=True)
class Findings:
    classes: NDArray[Any]
    verdicts: Verdicts
    notes: list[str]
    evidence: Evidence | None = None
    left_out: dict[Hashable, str] = field(default_factory=dict)
    is_in_time_order: bool = False

    def ranking(self) -> NDArray[np.intp]:
        """The rows, the likeliest wrong first and those not assessed last."""
        return np.argsort(-self.verdicts.p_wrong, kind="stable")


def by_committee(
    columns: list[Typed], targets: Targets, groups: Any, choices: Choices, seed: int
) -> Findings:
    check_size(targets)
    prepared = Prepared.of(columns, targets, choices)
    judgement = judge(prepared, targets, groups, np.zeros(len(targets.given), bool), seed)
    verdicts, blank = judgement.verdicts, np.flatnonzero(targets.given == NO_LABEL)
    if len(blank):
        verdicts.proba[blank] = judgement.committee().proba(prepared.features[blank])
    notes = notes_on(verdicts, targets, prepared.left_out)
    if judgement.is_in_time_order:
        notes.append(
            "The rows are in order of time or of a column, so runs of labels were checked against "
            "distant rows."
        )
    evidence = Evidence.of(prepared, judgement)
    return Findings(
        targets.classes,
        _with_guesses(verdicts),
        notes,
        evidence,
        prepared.left_out,
        judgement.is_in_time_order,
    )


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
    return Findings(targets.classes, _with_guesses(verdicts), notes)


def _with_guesses(verdicts: Verdicts) -> Verdicts:
    """A row with no label is suggested the class that its features point to."""
    is_blank = verdicts.given == NO_LABEL
    suggested = np.where(is_blank, verdicts.proba.argmax(axis=1), verdicts.suggested)
    return replace(verdicts, suggested=suggested.astype(np.int32))
