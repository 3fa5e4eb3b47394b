"""Findings on a new batch, by an audit's committee and its answers. No member is fitted."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsieve.compiled import Floats, Integers
from labelsieve.detect import grouping
from labelsieve.detect.answers import class_finder
from labelsieve.detect.batch_noise import at_own_rate, judged_batch
from labelsieve.detect.changes import Reference
from labelsieve.detect.detector import NEIGHBOURS, Detector, Grouping, check_size, hidden_noise_of
from labelsieve.detect.explanations import Chances, Judged
from labelsieve.detect.findings import Findings, with_guesses
from labelsieve.detect.members.search import FAR, Index
from labelsieve.detect.oddities import Oddities
from labelsieve.detect.outliers import new_outliers
from labelsieve.detect.precedent import NO_ROW, Precedent, as_if_audited, taught
from labelsieve.detect.verdicts import Verdicts, notes_on, ranking_only
from labelsieve.features.preparing import Prepared
from labelsieve.io import NO_LABEL, Targets

# A copy is this much nearer than the last of the neighbours, or shares this much of its terms.
# An audited row stands in for its copies, so to take a mere neighbour for one does little harm.
_NEAR_SHARE, _SHARED_TERMS = 0.2, 0.7
_CLEAR_RATIO, _CLEAR_EXCESS = 1.5, 0.04  # of two floors; planted errors seldom reach both
_ROUNDING = 1e-5  # of a point, in single precision


def by_precedent(old: Precedent, prepared: Prepared, targets: Targets, groups: Any) -> Findings:
    """`prepared` is the batch, with the features of the old table."""
    targets, places = _with_old_classes(targets, old.findings)
    check_size(targets)
    first, given, classes = old.findings.verdicts, targets.given, len(targets.classes)
    detector, known, nearest, twins = _assessed(old, prepared, given, groups)
    is_equal = np.isclose(old.detector.points[twins], detector.points, atol=_ROUNDING).all(axis=1)
    is_equal &= twins != NO_ROW
    is_unassessed, sizes = np.ones(classes, bool), np.zeros(classes, np.intp)
    is_unassessed[places] = first.unassessed_classes | (known.max(axis=0) == 0)
    sizes[places] = np.bincount(first.given[first.given != NO_LABEL], minlength=len(places))
    old_places = np.full(classes + 1, NO_LABEL, np.int32)
    old_places[places] = np.where(is_unassessed[places], NO_LABEL, np.arange(len(places)))
    labels, proba = old_places[given], np.zeros((len(given), classes))
    has_answers = np.any(old.answers >= 0)
    proba[:, places] = taught(old, detector, known, twins, is_equal) if has_answers else known

    is_own = given[:, None] == np.arange(classes)
    chances, floors = np.where(given[:, None] == NO_LABEL, proba, is_own), np.zeros(classes)
    if len(rows := np.flatnonzero(labels != NO_LABEL)):
        judged = _by_matrix(old, proba[np.ix_(rows, places)], labels[rows])
        if has_answers:
            audited, old_rate = as_if_audited(old, detector, known, labels)
            judged = _better(
                judged, at_own_rate(audited[rows], labels[rows], old_rate), labels[rows]
            )
        chances[np.ix_(rows, places)], floors[places] = judged
    copies = detector.grouping.copies
    verdicts = Verdicts.of(
        *(given, proba, chances, copies, is_unassessed, first.is_predictable, floors),
        spares_classes=False,
    )
    detector = detector.among(places, classes)
    far = new_outliers(old.detector, first.given, prepared.features, detector.points, nearest)
    answers, repeated = int(np.sum(old.answers >= 0)), int(is_equal.sum())
    usual = float(old.findings.odd_rows.is_outlier.mean())
    # A new class is among the changes, and needs no note.
    noted = replace(verdicts, unassessed_classes=is_unassessed & (sizes > 0))
    return Findings(
        *(targets.classes, with_guesses(verdicts), notes_on(noted, targets, {}), detector),
        oddities=Oddities.of(detector, given, far),
        reference=Reference(old.name, sizes, answers, repeated, usual),
    )


def _with_old_classes(targets: Targets, old: Findings) -> tuple[Targets, Integers]:
    """The batch's classes, as it spells them, with the old ones. Also gives the places of those."""
    own, names, code = targets.classes.tolist(), old.classes.tolist(), class_finder(old.class_names)
    is_text = all(isinstance(name, str) for name in own)
    names, taken, new = list(map(str, names)) if is_text else names, set(), []
    for name in sorted(own, key=lambda name: str(name) not in old.class_names):  # equal ones first
        if (place := code(str(name), NO_LABEL)) == NO_LABEL or place in taken:
            new.append(name)
        else:
            names[place] = name
            taken.add(place)
    is_uniform = len(set(map(type, [*names, *new]))) == 1
    is_plain = is_uniform and isinstance(own[0], int | float)
    ordered = sorted([*names, *new], key=None if is_plain else str)
    classes = np.array(ordered, None if is_plain else object)
    places = np.array(list(map(ordered.index, names)), np.int32)
    return Targets(classes, targets.recoded(classes)), places


def _assessed(
    old: Precedent, prepared: Prepared, given: Integers, groups: Any
) -> tuple[Detector, Chances, Integers, Integers]:
    """The batch's detector, its chances of the old classes, and its nearest and equal old rows."""
    first, detector, features = old.findings.verdicts, old.detector, prepared.features
    kept = detector.kept
    assert kept is not None
    points, scores, own = kept.whole(detector).opinions(features)
    scores = (scores - scores.mean(axis=1, keepdims=True)) / kept.units[:, None, None]
    copies = grouping.first_copies(prepared.columns)
    apart = copies if groups is None else grouping.group_codes(groups, len(given))
    assessed = replace(
        detector,
        prepared=prepared,
        grouping=Grouping(copies, apart, None),
        points=points,
        neighbours=_nearest(points, given, points, apart),
        scores=scores.astype(np.float16),
        kept=None,
    ).among(kept.classes, first.proba.shape[1])
    proba = np.zeros((len(given), first.proba.shape[1]))
    proba[:, kept.classes] = own
    nearest = _nearest(detector.points, first.given, points)
    twins = _twins(detector, assessed, nearest)
    # The committee has learned a twin's label, so it gives way to what was said without that.
    rows = np.flatnonzero(twins != NO_ROW)
    proba[rows] = first.proba[twins[rows]]
    assessed.scores[..., rows] = detector.scores[..., twins[rows]]
    return assessed, proba, nearest, twins


def _nearest(
    points: Floats, given: Integers, queries: Floats, groups: Integers | None = None
) -> Integers:
    """Labelled rows, and then -1. With `groups`, the queries are the points, and skip their own."""
    rows = np.flatnonzero(given != NO_LABEL).astype(np.int32)
    both = None if groups is None else (groups[rows], groups)
    found, distances = Index.of(points[rows]).nearest(queries, NEIGHBOURS, both)
    return np.where(distances < FAR, rows[found], np.int32(NO_ROW))


def _twins(old: Detector, new: Detector, nearest: Integers) -> Integers:
    """For each new row, an old one that it copies exactly or nearly, or -1."""
    rows, terms = np.arange(len(nearest)), new.prepared.features.terms
    last = nearest[rows, np.sum(nearest != NO_ROW, axis=1) - 1]
    near, far = (np.linalg.norm(old.points[r] - new.points, axis=1) for r in (nearest[:, 0], last))
    is_near = near <= _NEAR_SHARE * far + _ROUNDING
    if not terms.nnz:
        return np.where(is_near, nearest[:, 0], NO_ROW)
    # Points hold a text's topics alone, by which many texts are alike.
    theirs = old.prepared.features.terms
    shared = np.array([terms.multiply(theirs[some]).sum(axis=1) for some in nearest.T]).T
    best = np.where(nearest == NO_ROW, -1, shared).argmax(axis=1)
    lengths = terms.power(2).sum(axis=1)
    is_copy = np.where(lengths > 0, shared[rows, best] >= _SHARED_TERMS * lengths, is_near)
    # Where other columns stand beside the text, many rows may share that and still differ.
    apart = np.linalg.norm(old.points[nearest[rows, best]] - new.points, axis=1)
    is_copy &= apart <= far / 2 + _ROUNDING
    return np.where(is_copy, nearest[rows, best], NO_ROW)


def _better(by_matrix: Judged, by_rows: Judged, labels: Integers) -> Judged:
    """The second sees mistakes that depend on the row, but counts too many of any other kind."""
    least, more = (one.floors[labels].mean() for one in (by_matrix, by_rows))
    return by_rows if more > max(_CLEAR_RATIO * least, least + _CLEAR_EXCESS) else by_matrix


def _by_matrix(old: Precedent, proba: Chances, labels: NDArray[np.int32]) -> Judged:
    first = old.findings.verdicts
    by_features = old.chances if np.any(old.answers >= 0) else first.proba
    shares = by_features[first.given != NO_LABEL].mean(axis=0)
    if not first.is_predictable:
        return ranking_only(proba, labels, shares + 1e-9, np.zeros(len(labels), bool))
    return judged_batch(proba, labels, shares, hidden_noise_of(old.detector.prepared))
