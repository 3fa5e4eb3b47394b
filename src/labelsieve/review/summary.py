"""What an audit found in the whole table, as plain data for `summary.json` and the report."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsieve.detect.annotations import Annotator
from labelsieve.detect.answers import NONE_OF_THESE, UNANSWERED
from labelsieve.detect.findings import Findings
from labelsieve.detect.patterns import expected_joint, pattern_of
from labelsieve.detect.verdicts import KINDS, Verdicts
from labelsieve.io import NO_LABEL
from labelsieve.metrics import commonest_mistakes, noise_matrix
from labelsieve.review.gate import Gate
from labelsieve.review.headline import Floor, Headline, headline
from labelsieve.review.queue import Queue
from labelsieve.review.rates import ErrorRate, sampled_share
from labelsieve.review.remarks import Changes, OddRows
from labelsieve.review.suspects import Cells, Suspect, suspects
from labelsieve.review.trust import trusted_names

_SUSPECTS = 30  # a few minutes' reading
_NOT_IN_JSON = ("joint", "suspects", "permissions", "folder")


@dataclass(frozen=True)
class ClassErrors:
    """Of the rows that were given one label."""

    label: str
    rows: int
    flagged: int
    errors: float | None  # a floor until rows are checked; None if not assessed
    rate: ErrorRate | None  # once rows have been checked


@dataclass(frozen=True)
class AuditSummary:
    source: str
    rows: int
    labelled: int
    assessed: int
    flagged: int
    errors_revealed: float  # a floor: the wrong labels that the data showed before any check
    kinds: dict[str, int]
    classes: list[str]
    trusted_classes: list[str]  # whose labels count as right
    per_class: list[ClassErrors]
    joint: NDArray[np.float64]  # rows that seem to be of each class (down), by label (across)
    pattern: str
    pattern_where: str | None
    is_predictable: bool
    accuracy_given: float  # out of sample
    accuracy_of_guessing: float  # the commonest label's share
    accuracy_estimated: float | None  # on the true classes, once enough rows are checked at random
    accuracy_interval: tuple[float, float] | None  # 95%, of that
    left_out: dict[str, str]
    is_in_time_order: bool
    notes: list[str]
    suspects: list[Suspect]
    annotators: list[Annotator]  # the worst first; empty without votes
    review: ErrorRate | None  # once rows have been checked
    filter: str | None  # the classic filter that set the flags
    oddities: OddRows | None  # None where the features played no part
    changes: Changes | None  # of a batch
    permissions: int  # the most that a file which shows these rows may have
    folder: str | None = None  # the audit's, for the command that the headline names

    @property
    def error_rate_revealed(self) -> float:
        return self._floor.share

    @property
    def _floor(self) -> Floor:
        return Floor(self.errors_revealed, self.assessed, self.changes is not None)

    @property
    def headline(self) -> Headline:
        return headline(self._floor, self.review, self.folder)

    def gate(self, fail_above: float) -> Gate:
        """Whether the error rate is above a limit: its floor, or its estimate after checks."""
        return Gate.of(fail_above, self._floor, self.review, self.labelled, self.is_predictable)

    def commonest_mistakes(self, count: int) -> list[tuple[str, str, float, float]]:
        """True class, label, rows, and their share of the true class."""
        return commonest_mistakes(self.joint, self.classes, count)

    def as_dict(self) -> dict[str, Any]:
        """What `summary.json` holds."""
        fields = {name: value for name, value in vars(self).items() if name not in _NOT_IN_JSON}
        return (
            {"headline": str(self.headline)}
            | fields
            | {
                "error_rate_revealed": self.error_rate_revealed,
                "per_class": list(map(asdict, self.per_class)),
                "annotators": list(map(asdict, self.annotators)),
                "review": self.review and asdict(self.review),
                "oddities": self.oddities and self.oddities.as_dict(),
                "changes": self.changes and self.changes.as_dict(),
                "noise_matrix": noise_matrix(self.joint).tolist(),
            }
        )


def floor_of(findings: Findings) -> Floor:
    errors, rows = _least_errors(findings).sum(), findings.verdicts.is_assessed.sum()
    return Floor(float(errors), int(rows), findings.reference is not None)


def _least_errors(findings: Findings) -> NDArray[np.float64]:
    """For each label, before any check."""
    trusted = findings.trusted_classes
    return findings.verdicts.least_errors() * (True if trusted is None else ~trusted)


def summarise(queue: Queue, cells: Cells, source: str, permissions: int) -> AuditSummary:
    findings, verdicts, votes = queue.findings, queue.verdicts(), queue.findings.annotations
    detector, classes, given = findings.detector, findings.class_names, verdicts.given
    is_reviewed = queue.has_checks()
    assessed, joint = verdicts.is_assessed, expected_joint(verdicts)
    pattern = pattern_of(verdicts, joint, detector)
    sizes = np.bincount(given[given != NO_LABEL], minlength=len(classes))
    rates = queue.class_rates() if is_reviewed else [None] * len(classes)
    accuracies, (estimated, interval) = verdicts.accuracies(), _true_accuracy(queue)
    return AuditSummary(
        source=source,
        rows=len(given),
        labelled=int(sizes.sum()),
        assessed=int(assessed.sum()),
        flagged=int(verdicts.flagged.sum()),
        errors_revealed=floor_of(findings).errors,
        kinds=dict(
            zip(KINDS, np.bincount(verdicts.kind, minlength=len(KINDS)).tolist(), strict=True)
        ),
        classes=classes,
        trusted_classes=trusted_names(findings),
        per_class=_per_class(findings, verdicts, sizes.tolist(), rates),
        joint=joint,
        pattern=pattern.name,
        pattern_where=pattern.where,
        is_predictable=verdicts.is_predictable,
        left_out={str(name): what for name, what in findings.left_out.items()},
        is_in_time_order=bool(detector and detector.grouping.times is not None),
        notes=list(findings.notes),
        suspects=_suspects(cells, verdicts, queue) if verdicts.is_predictable else [],
        annotators=votes.annotators(verdicts.posterior) if votes else [],
        review=queue.error_rate() if is_reviewed else None,
        filter=findings.filter,
        oddities=None if detector is None else OddRows.of(findings, cells),
        changes=Changes.of(findings),
        permissions=permissions,
        accuracy_given=accuracies["accuracy_given"],
        accuracy_of_guessing=accuracies["accuracy_of_guessing"],
        accuracy_estimated=estimated,
        accuracy_interval=interval,
    )


def _true_accuracy(queue: Queue) -> tuple[float, tuple[float, float]] | tuple[None, None]:
    """Of the features alone, by the rows that were checked at random and the trusted ones."""
    findings, known = queue.findings, queue.known_classes()
    if findings.annotations is not None and findings.detector is None:  # nothing predicts
        return None, None
    is_hit = findings.verdicts.proba.argmax(axis=1) == known
    is_sampled = queue.is_random & ((known >= 0) | (known == NONE_OF_THESE))
    in_doubt = int(np.sum(findings.verdicts.given != NO_LABEL) - queue.is_trusted.sum())
    return sampled_share(is_hit[is_sampled], in_doubt, is_hit[queue.is_trusted])


def _per_class(
    findings: Findings, verdicts: Verdicts, sizes: list[int], rates: Sequence[ErrorRate | None]
) -> list[ClassErrors]:
    rows, classes = verdicts.is_assessed & verdicts.flagged, findings.class_names
    flagged = np.bincount(verdicts.given[rows], minlength=len(classes))
    errors = _least_errors(findings).tolist()
    found = []
    for k, (name, size, rate) in enumerate(zip(classes, sizes, rates, strict=True)):
        count = errors[k] if rate is None else rate.estimate * size
        is_assessed = size and not verdicts.unassessed_classes[k]
        found.append(ClassErrors(name, size, int(flagged[k]), count if is_assessed else None, rate))
    return found


def _suspects(cells: Cells, verdicts: Verdicts, queue: Queue) -> list[Suspect]:
    """One of each set of copies, of the rows that have no answer yet."""
    is_open = verdicts.is_assessed & (queue.known_classes() == UNANSWERED)
    ranked = verdicts.ranking()
    ranked = ranked[is_open[ranked]][: 100 * _SUSPECTS]
    keys = np.c_[verdicts.copies[ranked], verdicts.given[ranked]]
    rows = ranked[np.sort(np.unique(keys, axis=0, return_index=True)[1])]
    # Even where little is flagged, the least sure labels are worth a look.
    count = np.clip(np.sum(verdicts.flagged & is_open), 5, _SUSPECTS)
    return suspects(queue.findings, cells, rows[:count], verdicts.posterior, verdicts.p_wrong)
