"""What a summary says besides the labels' errors: odd rows, and how a batch has changed."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from labelsieve.detect.findings import Findings
from labelsieve.detect.near_duplicates import NO_GROUP
from labelsieve.io import NO_LABEL
from labelsieve.review.headline import counted
from labelsieve.review.suspects import Cells, Shown, suspects

_GROUPS, _ROWS_OF_A_GROUP, _OUTLIERS = 8, 4, 8  # that a report shows: a minute's reading
_NAMED = 5  # classes in a sentence


class ShownGroup(NamedTuple):
    number: int
    size: int
    labels: list[tuple[str, int]]  # with their rows, the commonest first
    rows: list[Shown]


@dataclass(frozen=True)
class OddRows:
    duplicate_groups: int
    duplicate_rows: int
    disagreeing_groups: int
    outliers: int
    shown_groups: list[ShownGroup]  # those that disagree first, and then the largest
    shown_outliers: list[Shown]

    @classmethod
    def of(cls, findings: Findings, cells: Cells) -> Self:
        odd, given = findings.odd_rows, findings.verdicts.given
        sizes = np.bincount(odd.groups[odd.groups != NO_GROUP])
        disagreeing = odd.disagreeing_groups(given)
        order = np.lexsort((-sizes, ~np.isin(np.arange(len(sizes)), disagreeing)))
        groups = [_shown_group(findings, cells, number) for number in order[:_GROUPS].tolist()]
        far = np.flatnonzero(odd.is_outlier & (given != NO_LABEL))
        far = far[np.argsort(-odd.outlier_scores[far], kind="stable")[:_OUTLIERS]]
        return cls(
            *(len(sizes), int(sizes.sum()), len(disagreeing), int(odd.is_outlier.sum())),
            *([group for group in groups if group.rows], _shown(findings, cells, far)),
        )

    def as_dict(self) -> dict[str, int]:
        return {name: count for name, count in vars(self).items() if isinstance(count, int)}

    @property
    def of_duplicates(self) -> str:
        return (
            f"Near-duplicates: {counted(self.duplicate_rows, 'row')} in "
            f"{counted(self.duplicate_groups, 'group')}. The labels disagree in "
            f"{self.disagreeing_groups:,} of those."
        )


def _shown_group(findings: Findings, cells: Cells, number: int) -> ShownGroup:
    members = np.flatnonzero(findings.odd_rows.groups == number)
    rows = members[findings.verdicts.given[members] != NO_LABEL]
    labels, firsts, counts = np.unique(
        findings.verdicts.given[rows], return_index=True, return_counts=True
    )
    order, names = np.argsort(-counts, kind="stable"), findings.class_names
    rows = np.r_[rows[firsts[order]], np.delete(rows, firsts)][:_ROWS_OF_A_GROUP]
    tally = [(names[labels[place]], int(counts[place])) for place in order]
    return ShownGroup(number, len(members), tally, _shown(findings, cells, rows))


def _shown(findings: Findings, cells: Cells, rows: NDArray[np.intp]) -> list[Shown]:
    verdicts = findings.verdicts
    found = suspects(findings, cells, rows, verdicts.posterior, verdicts.p_wrong)
    return [one.shown for one in found]


@dataclass(frozen=True)
class ChangedShare:
    label: str
    before: float
    now: float


@dataclass(frozen=True)
class Changes:
    """Of a batch, against the audit that judged it. Shares are of the labels as given."""

    against: str
    answers: int  # of that audit
    new_classes: dict[str, int]  # with their rows
    class_shares: list[ChangedShare]  # those that changed beyond chance
    unlike_rows: int
    unlike_rows_expected: float  # at the audited table's own share of outliers
    repeated_rows: int

    @classmethod
    def of(cls, findings: Findings) -> Self | None:
        if (old := findings.reference) is None:
            return None
        names, given = findings.class_names, findings.verdicts.given
        sizes = np.bincount(given[given != NO_LABEL], minlength=len(names))
        is_new = (sizes > 0) & (old.sizes == 0) & findings.verdicts.unassessed_classes
        return cls(
            against=old.name,
            answers=old.answers,
            new_classes={names[k]: int(sizes[k]) for k in np.flatnonzero(is_new)},
            class_shares=[ChangedShare(names[k], *both) for k, *both in old.changed_shares(given)],
            unlike_rows=int(findings.odd_rows.is_outlier.sum()),
            unlike_rows_expected=old.outlier_share * len(given),
            repeated_rows=old.repeated,
        )

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def basis(self) -> str:
        answers = f"its {counted(self.answers, 'answer')}"
        return f"Judged by {self.against}{f' and {answers}' * bool(self.answers)}."

    def sentences(self) -> list[str]:
        new = [f"{name!r} ({counted(rows, 'row')})" for name, rows in self.new_classes.items()]
        shares = [f"{c.label!r} from {c.before:.1%} to {c.now:.1%}" for c in self.class_shares]
        said = {
            f"New classes, which are not assessed: {_listed(new)}.": len(new),
            f"Shares of the labels that changed: {_listed(shares)}.": len(shares),
            f"Rows unlike any before: {self.unlike_rows:,}, where the audited table would have "
            f"{self.unlike_rows_expected:,.0f} among as many.": self.unlike_rows,
            f"Rows that the audited table holds too: {self.repeated_rows:,}. "
            "They were judged without its labels for them.": self.repeated_rows,
        }
        nothing = "There is no new class, no clear change of shares, and no row unlike any before."
        return [sentence for sentence, count in said.items() if count] or [nothing]


def _listed(items: list[str]) -> str:
    more = f", and {len(items) - _NAMED:,} more" if len(items) > _NAMED else ""
    return ", ".join(items[:_NAMED]) + more
