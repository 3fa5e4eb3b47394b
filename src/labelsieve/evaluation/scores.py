"""The scores of models on some rows of a test set, and the verdict between them."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelsieve.evaluation.estimates import (
    FEWEST_CHECKS,
    Z_95,
    Count,
    Estimate,
    Sample,
    deviation,
    f1_of,
    recall_of,
    unseen_variance,
)
from labelsieve.evaluation.evidence import Model, Rows
from labelsieve.io import NO_LABEL

_RISK = 0.05  # of ever naming a wrong winner
_MIXTURE_CHECKS = 20  # makes the confidence sequence tightest at about 160 checks
_SIZES_TRIED = 60  # for the forecast, in equal ratios
_THRESHOLDS_TRIED = 80  # likewise


class ClassScores(NamedTuple):
    precision: Estimate
    recall: Estimate
    f1: Estimate


class Verdict(NamedTuple):
    """Whether the best model is known. It may be read after every answer."""

    leader: str | None  # None until there are checks enough for an estimate
    is_settled: bool
    more_checks: int | None  # about so many would settle it, if the lead stays as it is
    tied: list[str]  # models that are known to be exactly as accurate as the leader

    def __str__(self) -> str:
        if self.leader is None:
            return "The winner is not settled: too few rows are checked to name a leader."
        if self.is_settled and self.tied:
            return f"It is settled: {' and '.join([self.leader, *self.tied])} are equally good."
        if self.is_settled:
            return f"The winner is settled: {self.leader}."
        more = f"About {self.more_checks:,} more checks would settle it, if its lead holds."
        if self.more_checks is None:
            more = "Only the rows that reviewers were unsure of can settle it."
        return f"The winner is not settled: {self.leader} leads. {more}"


class Threshold(NamedTuple):
    """Rows whose probability is `value` or more are called the class."""

    value: float | None  # None while the checks vouch for no threshold
    precision: Estimate | None
    recall: Estimate | None


@dataclass(frozen=True)
class Scores:
    sample: Sample
    rows: Rows

    def given_accuracy(self, model: Model) -> float:
        given = self.sample.evidence.given[self.rows]
        labelled = int(np.sum(given != NO_LABEL))
        return int(np.sum(given == model.predicted[self.rows])) / labelled if labelled else math.nan

    def accuracy(self, model: Model) -> Estimate:
        return self.sample.count(self.rows, model.predicted[self.rows]).out_of(len(self.rows))

    def differing(self, one: Model, other: Model) -> Rows:
        return self.rows[one.predicted[self.rows] != other.predicted[self.rows]]

    def difference(self, one: Model, other: Model) -> Estimate:
        return self._lead(one, other).out_of(len(self.rows))

    def share(self, k: int) -> Estimate:
        return self.sample.count(self.rows, k).out_of(len(self.rows))

    def of_class(self, is_called: NDArray[np.bool_], k: int) -> ClassScores:
        called, others = self.rows[is_called[self.rows]], self.rows[~is_called[self.rows]]
        hits, misses = self.sample.count(called, k), self.sample.count(others, k)
        return ClassScores(
            hits.out_of(len(called)), recall_of(hits, misses), f1_of(hits, misses, len(called))
        )

    def threshold(
        self, proba: NDArray[np.floating], k: int, measure: str, wanted: float
    ) -> Threshold:
        """Of those whose interval lies above what is wanted, the best for the other measure."""
        if not self.sample.size:
            return Threshold(None, None, None)
        descending = np.sort(proba[self.rows])[::-1]
        # Fine steps at both ends, since the class may be rare or common.
        steps = np.geomspace(1, len(descending), _THRESHOLDS_TRIED).round().astype(int)
        values = np.unique(descending[np.r_[steps - 1, len(descending) - steps]])
        for value in values if measure == "precision" else values[::-1]:
            found = self.of_class(proba >= value, k)
            if getattr(found, measure).low >= wanted:
                return Threshold(float(value), found.precision, found.recall)
        return Threshold(None, None, None)

    def verdict(self) -> Verdict:
        models = self.sample.evidence.models
        leader = max(models, key=lambda model: self._lead(model, models[0]).estimate)
        rivals = [model for model in models if model is not leader]
        z = _boundary(len(self.sample.checked), len(rivals))
        leads = [(rival, self._lead(leader, rival, z)) for rival in rivals]
        tied = [rival.name for rival, lead in leads if lead.low == lead.high == 0]
        close = [(rival, lead) for rival, lead in leads if lead.low <= 0 and rival.name not in tied]
        if not close:
            return Verdict(leader.name, True, 0, tied)
        if len(self.sample.checked) < FEWEST_CHECKS:
            return Verdict(None, False, None, [])
        size = max(self._size_to_settle(leader, rival, lead) for rival, lead in close)
        more = int(self.sample.is_open[self.sample.design.order[:size]].sum())
        return Verdict(leader.name, False, int(float(f"{more:.2g}")) or None, tied)

    def _lead(self, one: Model, other: Model, z: float = Z_95) -> Count:
        rows = self.differing(one, other)
        return self.sample.count(rows, one.predicted[rows], other.predicted[rows], z)

    def _size_to_settle(self, leader: Model, rival: Model, lead: Count) -> int:
        """By the working model's variances. At most, every row on which they differ is checked."""
        sample, rows = self.sample, self.differing(leader, rival)
        places = np.argsort(sample.design.order)[rows]
        p, q = (sample.chances[rows, one.predicted[rows]].astype(float) for one in (leader, rival))
        variances, rivals = p + q - (p - q) ** 2, len(sample.evidence.models) - 1
        # Rows that were skipped will be answered, but those of which one was unsure will not.
        is_gap = sample.is_drawn[rows] & (sample.truth[rows] < 0)
        lost = np.sum(is_gap & ~sample.is_open[rows]) / max(1, is_gap.sum())
        room, last = lead.estimate - lost * (lead.estimate - lead.least), int(places.max()) + 1
        first = min(sample.size + FEWEST_CHECKS, last)
        for size in np.geomspace(first, last, _SIZES_TRIED).round().astype(int).tolist():
            inclusion = sample.design.inclusion(size)[rows]
            unseen = unseen_variance(inclusion[places >= size])
            if _boundary(size, rivals) * deviation(variances @ (1 / inclusion - 1), unseen) < room:
                return size
        return last


def _boundary(checks: int, rivals: int) -> float:
    """In standard errors: that of a normal-mixture confidence sequence, about 3."""
    information = max(checks, 1) / _MIXTURE_CHECKS
    surprise = 2 * math.log(max(rivals, 1) / _RISK) + math.log1p(information)
    return math.sqrt((1 + 1 / information) * surprise)
