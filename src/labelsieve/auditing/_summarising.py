"""Builds the summary of an audit."""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from labelsieve.auditing._findings import Findings
from labelsieve.auditing._patterns import expected_joint, pattern_of
from labelsieve.auditing._summary import AuditSummary, ClassErrors, Shown, Suspect
from labelsieve.data import NO_LABEL
from labelsieve.models import KINDS, Verdicts

Pictures = Callable[[Sequence[int]], Mapping[int, str]]
Ids = Sequence[Any] | pl.Series

_SUSPECTS = 30
_RIVALS = 3


def summarise(findings: Findings, source: str, ids: Ids | None, pictures: Pictures) -> AuditSummary:
    verdicts, evidence = findings.verdicts, findings.evidence
    classes, given = list(map(str, findings.classes.tolist())), verdicts.given
    assessed, joint = verdicts.is_assessed, expected_joint(verdicts)
    pattern = pattern_of(verdicts, joint, evidence)
    sizes = np.bincount(given[given != NO_LABEL])
    return AuditSummary(
        source=source,
        rows=len(given),
        labelled=int(sizes.sum()),
        assessed=int(assessed.sum()),
        flagged=int(verdicts.flagged.sum()),
        errors_revealed=float(np.nansum(verdicts.p_wrong)),
        kinds=dict(
            zip(KINDS, np.bincount(verdicts.kind, minlength=len(KINDS)).tolist(), strict=True)
        ),
        classes=classes,
        per_class=_per_class(verdicts, classes, sizes.tolist()),
        joint=joint,
        pattern=pattern.name,
        pattern_where=pattern.where,
        is_predictable=verdicts.is_predictable,
        is_undecided=verdicts.is_undecided,
        left_out={str(name): what for name, what in findings.left_out.items()},
        is_in_time_order=findings.is_in_time_order,
        notes=list(findings.notes),
        suspects=_suspects(findings, classes, ids, pictures) if verdicts.is_predictable else [],
        **verdicts.accuracies(),
    )


def _per_class(verdicts: Verdicts, classes: list[str], sizes: list[int]) -> list[ClassErrors]:
    rows = verdicts.is_assessed
    flagged, errors = (
        np.bincount(verdicts.given[rows], values[rows], len(classes)).tolist()
        for values in (verdicts.flagged, verdicts.p_wrong)
    )
    return [
        ClassErrors(name, sizes[k], int(flagged[k]), None if is_unassessed else errors[k])
        for k, (name, is_unassessed) in enumerate(
            zip(classes, verdicts.unassessed_classes, strict=True)
        )
    ]


def _suspects(
    findings: Findings, classes: list[str], ids: Ids | None, pictures: Pictures
) -> list[Suspect]:
    verdicts, evidence = findings.verdicts, findings.evidence
    given, copies = verdicts.given, verdicts.copies
    ranked = findings.ranking()[: min(verdicts.is_assessed.sum(), 100 * _SUSPECTS)]
    firsts = np.unique(np.c_[copies[ranked], given[ranked]], axis=0, return_index=True)[1]
    # Even where little is flagged, the least sure labels are worth a look.
    rows = ranked[np.sort(firsts)][: np.clip(verdicts.flagged.sum(), 5, _SUSPECTS)]
    nearest = [[]] * len(rows) if evidence is None else evidence.nearest(rows).tolist()
    nearest = [[other for other in others if other >= 0] for others in nearest]
    equals = [np.flatnonzero((copies == copies[row]) & (given != NO_LABEL)) for row in rows]
    rivals = [
        some[given[some] != given[row]][:_RIVALS].tolist()
        for row, some in zip(rows, equals, strict=True)
    ]
    drawn = pictures(sorted({*rows.tolist(), *chain(*nearest, *rivals)}))

    def shown(row: int) -> Shown:
        name = None if ids is None or ids[row] is None else str(ids[row])
        cells = [] if evidence is None else evidence.cells(row)
        return Shown(row, name, classes[given[row]], cells, drawn.get(row))

    def likeliest_other(row: int) -> str:
        chances = np.where(np.arange(len(classes)) == given[row], -1, verdicts.posterior[row])
        return classes[chances.argmax()]

    return [
        Suspect(
            shown(row),
            likeliest_other(row),
            float(verdicts.p_wrong[row]),
            KINDS[verdicts.kind[row]],
            int(np.sum(given[equals[place]] == given[row])) - 1,
            list(map(shown, rivals[place])),
            list(map(shown, nearest[place])),
        )
        for place, row in enumerate(rows.tolist())
    ]
