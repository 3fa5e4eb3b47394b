"""Whether the errors fall evenly, by class, or by what the rows are like."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from labelsieve.detect.detector import Detector
from labelsieve.detect.transition import summed_by
from labelsieve.detect.verdicts import Verdicts
from labelsieve.features.encoder import Features
from labelsieve.noise import even_matrix

Chances = NDArray[np.float64]

_FEWEST_ERRORS = 15  # fewer cannot reach the significance that a pattern needs
_MOST_ROWS = 20_000  # bounds the cost; a pattern that needs more is not worth telling
_MOST_LEVELS = 1000  # of a category; the rarer ones have too few rows to stand out
_SURE = 4.5  # standard errors, since every column is tried
# A large table shows any small misfit of the model, so an excess must also be worth telling.
_LEAST_EXCESS = 0.3


@dataclass(frozen=True)
class Pattern:
    name: str  # uniform, class-dependent, feature-dependent or unknown
    where: str | None = None  # such as "'amount' is high"


def expected_joint(verdicts: Verdicts) -> Chances:
    """How many assessed rows of each true class (down) have each label (across)."""
    classes, rows = verdicts.posterior.shape[1], verdicts.is_assessed
    return summed_by(verdicts.given[rows], verdicts.posterior[rows], classes).T


def pattern_of(verdicts: Verdicts, joint: Chances, detector: Detector | None) -> Pattern:
    if not verdicts.is_predictable or verdicts.flagged.sum() < _FEWEST_ERRORS:
        return Pattern("unknown")
    if detector is not None:
        points = detector.points
        # Copies would count one mistake many times.
        rows = np.flatnonzero(verdicts.is_assessed & (verdicts.copies == np.arange(len(points))))
        rows = rows[:: 1 + len(rows) // _MOST_ROWS]
        if found := _by_features(verdicts, joint, detector, points[rows], rows):
            return found
    assessed = np.ix_(*[~verdicts.unassessed_classes] * 2)
    return Pattern("class-dependent" if _differs_by_class(joint[assessed]) else "uniform")


def _differs_by_class(joint: Chances) -> bool:
    """A G-test against errors at one rate that go to every other class alike."""
    classes, errors = len(joint), joint.sum() - joint.trace()
    rate = errors / joint.sum()
    if classes < 2:
        return False
    even = even_matrix(classes, rate) * joint.sum(axis=1)[:, None]
    statistic, freedom = 2 * special.rel_entr(joint, even + 1e-12).sum(), classes**2 - classes - 1
    # The counts are estimates, so they vary more than true counts where classes overlap.
    return bool(special.chdtrc(freedom, statistic / 1.5) < 0.001 and statistic > 0.1 * errors)


def _by_features(
    verdicts: Verdicts,
    joint: Chances,
    detector: Detector,
    points: NDArray[np.float32],
    rows: NDArray[np.intp],
) -> Pattern | None:
    """Looks for rows that have more errors than the transition matrix leads one to expect."""
    matrix = joint / (joint.sum(axis=1, keepdims=True) + 1e-12)
    wrong, expected = verdicts.p_wrong[rows], verdicts.proba[rows] @ (1 - matrix.diagonal())
    surplus = wrong - expected
    parts = np.array([surplus, surplus**2, expected], np.float32)
    best, found = _SURE, None
    for places, (excess, variance, usual) in _subsets(
        detector, detector.prepared.features[rows], points, parts
    ):
        sureness = np.where(excess > _LEAST_EXCESS * usual, excess / np.sqrt(variance + 1), 0)
        if sureness.max(initial=0) > best and (found is None or places[0] is not None):
            best, found = sureness.max(), Pattern("feature-dependent", places[sureness.argmax()])
    if found is None and _wrong_label_follows(points, verdicts, rows):
        return Pattern("feature-dependent")
    return found


def _subsets(
    detector: Detector, features: Features, points: NDArray[np.float32], parts: NDArray[np.float32]
) -> Iterator[tuple[list[str | None], NDArray[Any]]]:
    """Sets of rows: what each is called, and the sums of `parts` over each."""
    encoder, inputs = detector.prepared.preparer.encoder, set(detector.prepared.preparer.inputs)
    for levels, codes in zip(encoder.categories, features.codes.T, strict=True):
        count = min(len(levels.levels), _MOST_LEVELS)
        sums = np.array([np.bincount(codes, part, count + 1)[1 : count + 1] for part in parts])
        yield [f"{levels.name!r} is {level!r}" for level in levels.levels[:count]], sums
    is_plain = [scale.aspect == "number" and scale.name in inputs for scale in encoder.scales]
    names = [
        scale.name if plain else None for scale, plain in zip(encoder.scales, is_plain, strict=True)
    ]
    for values, called in ((features.numbers, names), (points, [None] * points.shape[1])):
        sample = np.sort(np.nan_to_num(values[:: 1 + len(values) // 500]), axis=0)
        low, high = sample[len(sample) // 4], sample[-1 - len(sample) // 4]
        for side, members in (("low", values < low), ("high", values > high)):
            places = [None if name is None else f"{name!r} is {side}" for name in called]
            yield places, parts @ members.astype(np.float32)


def _wrong_label_follows(
    points: NDArray[np.float32], verdicts: Verdicts, rows: NDArray[np.intp]
) -> bool:
    """Whether, among the sure errors of a class, the features tell which label was given."""
    is_sure = verdicts.flagged[rows] & (verdicts.proba[rows].max(axis=1) > 0.95)
    true, given = verdicts.suggested[rows[is_sure]], verdicts.given[rows[is_sure]]
    points, agreement, variance = points[is_sure], 0.0, 0.0
    for k in np.flatnonzero(np.bincount(true) >= 10):
        some = np.flatnonzero(true == k)[:300]
        own = points[some] - points[some].mean(axis=0)
        apart = (
            np.einsum("ij,ij->i", own, own) - 2 * own @ own.T + np.diag(np.full(len(some), np.inf))
        )
        counts = np.bincount(given[some])
        chance = float(counts @ counts - len(some)) / (len(some) ** 2 - len(some))
        agreement += int(np.sum(given[some][apart.argmin(axis=1)] == given[some])) - chance * len(
            some
        )
        variance += 2 * chance * (1 - chance) * len(some)  # nearest rows often pair up
    return agreement > max(_SURE * (variance + 1) ** 0.5, 0.1 * len(true))
