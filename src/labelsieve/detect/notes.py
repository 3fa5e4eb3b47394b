"""Remarks on what a table's columns and labels allowed."""

from collections.abc import Hashable, Mapping

import numpy as np

from labelsieve.detect.verdicts import Verdicts
from labelsieve.features.screening import notes_on_unused
from labelsieve.io import NO_LABEL, Targets

_NAMED = 8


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
    if verdicts.is_undecided:
        notes.append(
            "The classes overlap so much that wrong labels cannot be told from hard rows, so few "
            "are flagged. There may be many more, and the top of the ranking is where to look."
        )
    return notes
