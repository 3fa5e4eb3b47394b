"""Classes whose labels are known to be right, such as confirmed fraud."""

import difflib
import json
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from labelsieve.compiled import Integers
from labelsieve.detect.answers import class_finder
from labelsieve.detect.findings import Findings
from labelsieve.detect.verdicts import KINDS, Verdicts
from labelsieve.errors import InputError
from labelsieve.io import NO_LABEL, Targets, loose_label

Mask = NDArray[np.bool_]

_NAMED = 12  # classes in a message, which should fit a few lines


def trusted_classes(names: Sequence[str], targets: Targets) -> Mask | None:
    """The classes that the user named, in any spelling that an answer may have."""
    if not names:
        return None
    classes = list(map(str, targets.classes.tolist()))
    place_of, trusted = class_finder(classes), np.zeros(len(classes), bool)
    for name in names:
        if (place := place_of(name, NO_LABEL)) == NO_LABEL:
            raise _no_such_class(name, classes)
        trusted[place] = True
    if trusted[targets.given[targets.given != NO_LABEL]].all():
        raise InputError("Every label is trusted, so none is left to audit. Trust fewer classes.")
    return trusted


def _no_such_class(name: str, classes: list[str]) -> InputError:
    spelt = {loose_label(one): one for one in classes}
    near = difflib.get_close_matches(loose_label(name), spelt, 1)
    hint = f" Did you mean {spelt[near[0]]!r}?" if near else ""
    shown = ", ".join(map(repr, classes[:_NAMED])) + (len(classes) > _NAMED) * ", ..."
    return InputError(f"There is no class {name!r} to trust.{hint} The classes are {shown}.")


def trusted_rows(classes: Mask | None, given: Integers) -> Mask:
    return np.zeros(len(given), bool) if classes is None else (given != NO_LABEL) & classes[given]


def trusted_names(findings: Findings) -> list[str]:
    places = () if findings.trusted_classes is None else np.flatnonzero(findings.trusted_classes)
    names = findings.class_names
    return [names[place] for place in places]


def trusting(findings: Findings, classes: Mask | None) -> Findings:
    """Overrules whatever doubted those labels: the detector, a filter, votes or a user's model.

    The fit does not get them as `Checked` rows. Those are left out of the noise, and with a whole
    class of them it no longer sees that the class is also given other labels.
    """
    if classes is None:
        return findings
    first = findings.verdicts
    verdicts = replace(
        cleared(first, trusted_rows(classes, first.given)),
        unassessed_classes=first.unassessed_classes & ~classes,
    )
    findings = replace(findings, verdicts=verdicts, trusted_classes=classes)
    names = ", ".join(map(repr, trusted_names(findings)))
    note = f"Rows labelled {names} are trusted: they count as right, and are not reviewed."
    return replace(findings, notes=[*findings.notes, note])


def cleared(verdicts: Verdicts, rows: Mask) -> Verdicts:
    """With the labels of `rows` known to be right."""
    if not rows.any():
        return verdicts
    return replace(
        verdicts,
        posterior=certain_of_labels(verdicts.posterior.copy(), verdicts.given, rows),
        p_wrong=np.where(rows, 0, verdicts.p_wrong),
        flagged=verdicts.flagged & ~rows,
        suggested=np.where(rows, verdicts.given, verdicts.suggested),
        kind=np.where(rows, KINDS.index("safe"), verdicts.kind).astype(np.int32),
        chosen=None if verdicts.chosen is None else verdicts.chosen & ~rows,
    )


def certain_of_labels(
    chances: NDArray[np.float64], given: Integers, rows: Mask
) -> NDArray[np.float64]:
    """Changes `chances` in place."""
    chances[rows] = 0
    chances[rows, given[rows]] = 1
    return chances


def drawn_from(population: str, findings: Findings) -> str:
    """Names the rows that draws come from. Draws that left out other classes are no fair sample."""
    names = trusted_names(findings)
    return f"{population} without {json.dumps(names)}" if names else population
