"""From the chances of the true classes to what is said of each row."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import special

from labelsieve.compiled import Integers
from labelsieve.detect.explanations import Judged
from labelsieve.detect.stacking import gain_over_guessing, posterior
from labelsieve.features.screening import notes_on_unused
from labelsieve.io import NO_LABEL, Targets
from labelsieve.noise import even_matrix

Chances = NDArray[np.float64]
Mask = NDArray[np.bool_]

KINDS = ("safe", "borderline", "noisy", "contradictory", "not assessed")

_SAFE_CHANCE = 0.75  # odds of three to one; the documented line between safe and borderline
_SURE_LOG_ODDS = 4  # 98%, beyond which a few thousand rows cannot test a chance
# In log likelihood. Chance alone rarely gains as much, and a tiny table cannot.
_TELLING_GAIN, _TELLING_GAIN_A_ROW = 7, 0.3
_CHANCE_GAIN_A_CLASS = 0.1  # since each has a bias that was fitted to the labels
_NAMED = 8  # classes; as many as fit in a line


@dataclass(frozen=True)
class Verdicts:
    """Classes are places in the sorted classes. The chances of an unlabelled row mean nothing."""

    given: Integers
    proba: Chances  # of each true class, from the features alone
    posterior: Chances  # from the features and the label
    p_wrong: Chances  # NaN where not assessed
    flagged: Mask
    suggested: Integers
    kind: Integers  # places in KINDS
    copies: Integers  # the first row with the same features
    unassessed_classes: Mask
    is_predictable: bool
    chosen: Mask | None = None  # a classic filter's flags, which then stand in for ours
    floors: Chances | None = None  # for each label, the share that is wrong at least, if known
    spares_classes: bool = True  # not in a batch, where a label may well be wrong on all its rows

    @classmethod
    def of(
        cls,
        given: Integers,
        proba: Chances,
        chances: Chances,
        copies: Integers,
        unassessed_classes: Mask,
        is_predictable: bool,
        floors: Chances | None,
        spares_classes: bool = True,
    ) -> "Verdicts":
        own = (np.arange(len(given)), given)
        is_assessed = (given != NO_LABEL) & ~unassessed_classes[given]
        others = chances.copy()
        others[own] = 0
        p_wrong = np.where(is_assessed, _tempered(others.sum(axis=1), chances[own]), np.nan)
        flagged = _sparing_each_class(p_wrong, given) if spares_classes else p_wrong > 0.5
        is_unsure = (proba[own] < _SAFE_CHANCE) | (p_wrong > 1 - _SAFE_CHANCE)
        kind = np.select(
            [~is_assessed, labels_disagree(copies, given), flagged, is_unsure], [4, 3, 2, 1]
        )
        suggested = np.where(flagged, others.argmax(axis=1), given).astype(np.int32)
        return cls(
            *(given, proba, chances, p_wrong, flagged, suggested, kind.astype(np.int32)),
            *(copies, unassessed_classes, is_predictable, None, floors, spares_classes),
        )

    def revised(self, chances: Chances) -> "Verdicts":
        revised = self.of(
            *(self.given, self.proba, chances, self.copies),
            *(self.unassessed_classes, self.is_predictable, self.floors, self.spares_classes),
        )
        return revised if self.chosen is None else revised.flagging(self.chosen)

    def flagging(self, chosen: Mask) -> "Verdicts":
        is_own = self.given[:, None] == np.arange(self.posterior.shape[1])
        others = np.where(is_own, -1, self.posterior).argmax(axis=1)
        kept = np.where(self.given == NO_LABEL, self.suggested, self.given)
        suggested = np.where(chosen, others, kept).astype(np.int32)
        # The kind follows the flag, unless it says more, such as that copies disagree.
        safe, borderline, noisy = map(KINDS.index, ("safe", "borderline", "noisy"))
        kind = np.where(chosen, noisy, np.where(self.kind == safe, safe, borderline))
        kind = np.where((self.kind <= noisy) | (chosen & ~self.is_assessed), kind, self.kind)
        return replace(
            self, flagged=chosen, suggested=suggested, kind=kind.astype(np.int32), chosen=chosen
        )

    @property
    def is_assessed(self) -> Mask:
        return ~np.isnan(self.p_wrong)

    def least_errors(self) -> Chances:
        """For each label. Without `floors`, as in folders of 0.4.0, the chances hold no prior."""
        rows = self.is_assessed
        shares = self.p_wrong if self.floors is None else self.floors[self.given]
        return np.bincount(self.given[rows], shares[rows], self.proba.shape[1]).astype(float)

    def ranking(self) -> NDArray[np.intp]:
        """The rows: a filter's first, then the likeliest wrong, and those not assessed last."""
        return np.argsort(
            -self.p_wrong - 2 * (self.chosen is not None) * self.flagged, kind="stable"
        )

    def accuracies(self) -> dict[str, float]:
        """Out of sample, over all labelled rows: none is cleaned or dropped before it is scored."""
        rows = np.flatnonzero(self.given != NO_LABEL)
        guessed = self.proba.argmax(axis=1)[rows]
        return {
            "accuracy_given": float(np.mean(guessed == self.given[rows])),
            "accuracy_of_guessing": float(np.bincount(self.given[rows]).max() / len(rows)),
        }


def are_predictable(proba: Chances, labels: Integers, trusted: Mask) -> bool:
    needed = min(
        _TELLING_GAIN + _CHANCE_GAIN_A_CLASS * proba.shape[1], _TELLING_GAIN_A_ROW * len(labels)
    )
    return gain_over_guessing(proba, labels, trusted) > needed


def informative_posterior(
    judged: Judged, proba: Chances, labels: Integers, trusted: Mask
) -> tuple[Judged, bool]:
    """Where the features predict the labels no better than their shares, any noise would fit.

    Then the chances only rank the rows. The second result says whether the features do predict.
    """
    if are_predictable(proba, labels, trusted):
        return judged, True
    return ranking_only(proba, labels, np.bincount(labels) / len(labels), trusted), False


def ranking_only(proba: Chances, labels: Integers, shares: Chances, trusted: Mask) -> Judged:
    trace = even_matrix(len(shares), 1e-3 * shares.min())
    return Judged(posterior(proba + shares / 10, labels, trace, trusted), 0 * shares)


def _tempered(wrong: Chances, right: Chances) -> Chances:
    """No table can bear out odds of millions to one. Extreme odds are drawn in, in their order."""
    log_odds = np.log(wrong + 1e-300) - np.log(right + 1e-300)
    excess = np.maximum(log_odds - _SURE_LOG_ODDS, 0)
    return np.where(wrong > 0, special.expit(log_odds - excess + np.log1p(excess)), 0)


def _sparing_each_class(p_wrong: Chances, given: Integers) -> Mask:
    """Labels that are likelier wrong than right, but for the best of a class that would be gone."""
    flagged = p_wrong > 0.5
    for emptied in np.setdiff1d(given[flagged], given[~flagged]):
        flagged[(given == emptied) & (p_wrong == p_wrong[given == emptied].min())] = False
    return flagged


def labels_disagree(copies: Integers, given: Integers) -> Mask:
    """For each row, whether its set has two labels. Sets are numbered below the count of rows."""
    labelled = given != NO_LABEL
    lowest, highest = np.full(len(given), len(given), np.int32), np.full(len(given), -1, np.int32)
    np.minimum.at(lowest, copies[labelled], given[labelled])
    np.maximum.at(highest, copies[labelled], given[labelled])
    return (lowest < highest)[copies]


def notes_on(verdicts: Verdicts, targets: Targets, left_out: Mapping[Hashable, str]) -> list[str]:
    notes = notes_on_unused(left_out)
    if blank := int(np.sum(targets.given == NO_LABEL)):
        notes.append(f"Rows with no label are not assessed. There are {blank:,}.")
    if tiny := targets.classes[verdicts.unassessed_classes].tolist():
        names = ", ".join(map(repr, tiny[:_NAMED])) + (len(tiny) > _NAMED) * ", ..."
        notes.append(
            f"A class with under three different rows, or with all in one group, is not assessed: "
            f"{names}."
        )
    if not verdicts.is_predictable:
        notes.append(
            "The features predict the labels no better than guessing, so they cannot show which "
            "are wrong. It would take more rows, or columns that say more about the class."
        )
    return notes
