"""An evaluation's figures as plain values: what its report, its JSON and the command say."""

import hashlib
import math
from dataclasses import dataclass, fields, is_dataclass
from itertools import combinations
from typing import Any

import numpy as np

from labelsieve.detect.answers import DISPUTED, UNANSWERED, UNSURE
from labelsieve.evaluation.estimates import Estimate, Sample
from labelsieve.evaluation.evidence import Model
from labelsieve.evaluation.holdout import Holdout
from labelsieve.evaluation.scores import ClassScores, Scores, Threshold, Verdict
from labelsieve.io import NO_LABEL


@dataclass(frozen=True)
class ModelScores:
    accuracy_given: float  # against the given labels, on the rows that have one
    accuracy: Estimate
    per_class: dict[str, ClassScores]  # empty while no row is checked


@dataclass(frozen=True)
class Difference:
    first: str
    second: str
    rows_differing: int
    difference_given: float
    difference: Estimate  # the first's accuracy less the second's


@dataclass(frozen=True)
class Comparison:
    rows: int
    models: dict[str, ModelScores]
    differences: list[Difference]
    verdict: Verdict | None  # None for one model

    def lines(self) -> list[str]:
        lines = [
            f"{name}: {one.accuracy_given:.1%} on the given labels; true accuracy {one.accuracy}."
            for name, one in self.models.items()
        ]
        lines += [
            f"{one.first} minus {one.second}: {one.difference}. They differ on "
            f"{one.rows_differing:,} rows."
            for one in self.differences
        ]
        return lines + ([] if self.verdict is None else [str(self.verdict)])


@dataclass(frozen=True)
class WantedThreshold:
    model: str
    positive: str
    measure: str
    wanted: float
    threshold: Threshold


@dataclass(frozen=True)
class EvaluationSummary(Comparison):
    source: str
    labelled: int
    checked: int  # rows of the sample whose true class is known
    unsure: int
    skipped: int  # rows of the sample that have no answer, or disputed ones
    out_of_turn: int  # answers beyond the sample, which only tighten the sure bounds
    none_of_these: Estimate
    class_shares_given: dict[str, float]
    class_shares: dict[str, Estimate]
    thresholds: list[WantedThreshold]
    leaks: int | None  # None with no training table
    exact_leaks: int | None
    without_leaks: Comparison | None
    notes: list[str]
    answers_digest: str
    permissions: int

    def as_dict(self) -> dict[str, Any]:
        """As JSON takes it, with None for an estimate that the checks do not support."""
        return {key: value for key, value in _plain(self).items() if key != "permissions"}

    @property
    def caveats(self) -> list[str]:
        counts = {
            "Rows that reviewers were unsure of, which widen the intervals": self.unsure,
            "Rows skipped or disputed, which widen the intervals until answered": self.skipped,
            "Answers that wait for the rows before them to be answered": self.out_of_turn,
        }
        return [f"{what}: {count:,}." for what, count in counts.items() if count]

    def __str__(self) -> str:
        lines = [f"Rows checked: {self.checked:,} of {self.rows:,}.", *self.caveats, *self.lines()]
        for one in self.thresholds if self.checked else ():
            goal = f"{one.model}, for {one.wanted:.0%} {one.measure} on {one.positive}"
            value, precision, recall = one.threshold
            lines.append(
                f"{goal}: the checks vouch for no threshold."
                if value is None
                else f"{goal}: threshold {value:.6g}, precision {precision}, recall {recall}."
            )
        if self.leaks is not None:
            lines.append(f"Rows that the training table holds too: {self.leaks:,}.")
        if self.without_leaks is not None:
            lines += ["Without those:", *(f"  {line}" for line in self.without_leaks.lines())]
        return "\n".join(lines)


def answers_digest(sample: Sample) -> str:
    return hashlib.sha256(sample.answers.astype("<i4").tobytes()).hexdigest()[:16]


def summarise(holdout: Holdout, sample: Sample, permissions: int) -> EvaluationSummary:
    evidence, classes, leaks = holdout.evidence, holdout.class_names, holdout.leaks
    scores, kept = Scores(sample, np.arange(len(evidence))), holdout.unleaked_rows()
    labels = evidence.given[evidence.given != NO_LABEL]
    shares = np.bincount(labels, minlength=len(classes)) / len(labels)
    thresholds = [
        WantedThreshold(
            model.name, classes[k], *goal, scores.threshold(model.proba[:, k], k, *goal)
        )
        for model in evidence.models
        if model.proba is not None
        for k, goal in ((one.positive, (one.measure, one.wanted)) for one in holdout.goals)
    ]
    return EvaluationSummary(
        **vars(_compared(scores, classes)),
        source=holdout.name,
        labelled=len(labels),
        checked=len(sample.checked),
        unsure=int(np.sum(sample.answers == UNSURE)),
        skipped=int(np.isin(sample.answers[sample.is_drawn], (UNANSWERED, DISPUTED)).sum()),
        out_of_turn=int(np.sum(sample.truth[~sample.is_drawn] >= 0)),
        none_of_these=scores.share(len(classes)),
        class_shares_given=dict(zip(classes, shares.tolist(), strict=True)),
        class_shares={name: scores.share(k) for k, name in enumerate(classes)},
        thresholds=thresholds,
        leaks=None if leaks is None else len(leaks),
        exact_leaks=None if leaks is None else int(leaks["exact"].sum()),
        without_leaks=(
            _compared(Scores(sample, kept), classes) if 0 < len(kept) < len(evidence) else None
        ),
        notes=holdout.notes,
        answers_digest=answers_digest(sample),
        permissions=permissions,
    )


def _compared(scores: Scores, classes: list[str]) -> Comparison:
    models, given = scores.sample.evidence.models, scores.given_accuracy

    def scored(model: Model) -> ModelScores:
        named = enumerate(classes if len(scores.sample.checked) else ())
        per_class = {name: scores.of_class(model.predicted == k, k) for k, name in named}
        return ModelScores(given(model), scores.accuracy(model), per_class)

    differences = [
        Difference(
            a.name,
            b.name,
            len(scores.differing(a, b)),
            given(a) - given(b),
            scores.difference(a, b),
        )
        for a, b in combinations(models, 2)
    ]
    verdict = scores.verdict() if differences else None
    return Comparison(len(scores.rows), {m.name: scored(m) for m in models}, differences, verdict)


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    elif hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: _plain(one) for key, one in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    return None if isinstance(value, float) and math.isnan(value) else value
