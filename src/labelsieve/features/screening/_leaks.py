"""Columns that were made from the labels, and so share their mistakes.

Telling the labels far better than all other columns together is not enough, since an honest column
may do that. One is cleared if the others back it against the labels, or follow it within a class.
"""

from collections.abc import Hashable, Sequence

import numpy as np

from labelsieve.features.screening._kernel_ridge import KernelRidge
from labelsieve.features.screening._suspects import (
    Codes,
    Suspect,
    Values,
    balanced_rows,
    misses_of_guessing,
    suspect_of,
    telling_columns,
)
from labelsieve.io import Targets, Typed

LABEL_COPY, LABEL_ORDER = "a copy of the label", "the order of labelling"

_FEWEST_ROWS = 20  # in fewer, an honest column often tells every label by chance
_SAMPLE = 800  # rows; the cost of a `KernelRidge` grows with the cube of this
_RECORDS = (
    "names",
    "code",
    "finer",
    "time",
    "count",
)  # the forms that keeping records of labels gives
_MOST_AT_ONCE = 4  # more measurements than this that tell the labels bear each other out
# A column's misses, as a share of the others'. An honest vote in a parliament's table makes 0.4.
_BETTER, _FAR_BETTER, _FLAWLESS = 0.6, 1 / 3, 0.05
_FEW = 0.1  # of the misses of guessing. A second opinion on the labels differs in more rows.


def leaks(columns: Sequence[Typed], targets: Targets) -> dict[Hashable, str]:
    """Such columns, with what each seems to be."""
    labelled = targets.given[targets.given >= 0]
    if len(labelled) < _FEWEST_ROWS or not misses_of_guessing(labelled):
        return {}
    if not (telling := telling_columns(columns, targets)):
        return {}
    rows = balanced_rows(targets.given, _SAMPLE)
    labels = targets.given[rows]
    suspects = [suspect_of(column, rows, targets) for column in telling]
    found = {one.column.name: LABEL_COPY for one in suspects if one.form == "copy"}
    # Leaks would vouch for each other, so those that may be are held out together.
    records = [one for one in suspects if one.form in _RECORDS]
    flawless = _flawless(suspects, labels)
    for held_out in ([*records, *flawless], records if flawless else []):
        if tried := [one for one in held_out if one.column.name not in found]:
            hidden = {*found, *(one.column.name for one in tried)}
            others = [column for column in columns if column.name not in hidden]
            ridge = KernelRidge.of(others, rows, labels, len(targets.classes))
            found |= {
                one.column.name: LABEL_ORDER if one.form in ("time", "count") else LABEL_COPY
                for one in tried
                if others and _is_leak(one, ridge, labels)
            }
    return found


def _flawless(suspects: Sequence[Suspect], labels: Codes) -> list[Suspect]:
    most = _FLAWLESS * misses_of_guessing(labels) / 2
    measured = [one for one in suspects if one.form == "other" and one.misses <= most]
    coarser = [one for one in suspects if one.form == "coarser"]
    return coarser + (measured if len(measured) <= _MOST_AT_ONCE else [])


def _is_leak(suspect: Suspect, ridge: KernelRidge, labels: Codes) -> bool:
    theirs = np.sum(suspect.merged[ridge.guess] != suspect.merged[labels])
    share = (suspect.misses + 0.1) / (theirs + 0.1)
    if suspect.form == "names" and suspect.misses < _FEW * misses_of_guessing(labels):
        return bool(share < _BETTER)
    if suspect.form not in _RECORDS:
        is_cleared = _is_backed(suspect, ridge, labels) or _is_followed(suspect, ridge, labels)
        return share < _FLAWLESS and not is_cleared and _shares_mistakes(suspect, ridge, labels)
    if share < _BETTER and _shares_mistakes(suspect, ridge, labels):
        return True
    if _is_backed(suspect, ridge, labels) or _is_followed(suspect, ridge, labels):
        return False
    # With nothing else to go by, a number may be all that the label rests on. A time hardly is.
    return bool(share < _FAR_BETTER and (ridge.is_informed or suspect.form == "time"))


def _shares_mistakes(suspect: Suspect, ridge: KernelRidge, labels: Codes) -> bool:
    """Whether the column sides with labels that the other columns find plainly wrong.

    Where classes merely overlap, the others err far less in the rows that they are surest of.
    Wrong labels are as common there as anywhere.
    """
    given = suspect.merged[labels]
    is_doubted = suspect.merged[ridge.guess] != given
    is_shared = is_doubted & (suspect.guess == labels)
    _, middling, surest = np.array_split(np.argsort(ridge.margin), 3)
    # At this strength, normal classes that overlap give the surest 0.4 of the middling's errors.
    is_strong = ridge.is_graded and is_doubted.sum() < 0.55 * misses_of_guessing(given)
    shared = is_shared[surest].sum()
    return bool(
        is_strong
        and shared > max(3, 0.6 * is_doubted[surest].sum())
        and shared - shared**0.5 > 0.45 * is_shared[middling].sum()
    )


def _is_backed(suspect: Suspect, ridge: KernelRidge, labels: Codes) -> bool:
    """Whether the column contradicts labels, and the others take its side as often as theirs."""
    guess = ridge.guess[is_missed := suspect.guess != labels]
    backed, refuted = np.sum(guess == suspect.guess[is_missed]), np.sum(guess == labels[is_missed])
    return bool(is_missed.any() and backed >= refuted)


def _is_followed(suspect: Suspect, ridge: KernelRidge, labels: Codes) -> bool:
    """Whether, within a class, the others lean toward the classes that the column's value nears.

    So it is when the label comes from the column. A record of the label knows no such degrees.
    """
    if suspect.form in ("code", "coarser") or suspect.column.kind == "text":
        return False
    sizes = np.maximum(np.bincount(labels, minlength=ridge.shares.shape[1]), 1)

    def means(values: Values) -> Values:
        return np.bincount(labels, values, len(sizes)) / sizes

    ranks = np.searchsorted(np.sort(suspect.values), suspect.values).astype(float)
    leaning = ridge.shares @ means(ranks)
    own, theirs = (values - means(values)[labels] for values in (ranks, leaning))
    # Three standard errors of a correlation.
    return bool(own @ theirs > 3 * np.sqrt((own @ own) * (theirs @ theirs) / len(labels)))


def tells_labels(columns: Sequence[Typed], given: Codes, classes: int) -> bool:
    """Whether the columns together predict the labels beyond luck."""
    rows = balanced_rows(given, _SAMPLE)
    return KernelRidge.of(columns, rows, given[rows], classes).is_informed
