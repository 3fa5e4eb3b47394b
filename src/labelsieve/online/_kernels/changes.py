"""Tells that predictions have begun to miss the labels more often, and whether noise explains it.

Rows fall into bands by how sure their prediction was, against others of the same class. Each band
has a usual share of agreeing labels. Several guesses at a change bet on every row against that, and
each guess's odds are summed over all rows at which it could have begun (Shiryaev and Roberts).

Wrong labels hit sure and unsure rows alike, and leave a class's own label the commonest. A change
in the world overturns a class, or hits the unsure rows, or brings rows that the model cannot place.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelsieve.compiled import (
    Counters,
    Entry,
    Floats,
    Integers,
    counters,
    i64,
    inlined,
    integers,
    kernel,
    zeros,
)
from labelsieve.compiled.lanes import WIDTH, load, spread, total, where

NOTHING, FOUND, DRIFT, NOISE, UNCLEAR, RECOVERED, PASSED = range(7)

# Quantiles of confidence, finest among the unsure rows, which drift hits first.
_BAND_ENDS = (0.1, 0.25, 0.5)
_BANDS = len(_BAND_ENDS) + 1
# The guesses at drift: the share of each band, from the least sure, that has changed its class.
_DRIFTS = np.array(
    [
        [0.6, 0.6, 0.5, 0.3],
        [1.0, 1.0, 1.0, 1.0],
        [0.7, 0.7, 0.7, 0.7],
        [1.0, 0.6, 0.2, 0.0],
        [0.8, 0.3, 0.05, 0.0],
        [0.5, 0.4, 0.25, 0.08],
        [0.4, 0.2, 0.1, 0.05],
    ]
)
_NOISES = np.array([0.08, 0.16, 0.25, 0.36])  # the share of right labels that turn wrong
# A slight change is the easier to mistake for an error in the usual shares.
_ALARM_WEIGHTS = np.array([0.03, 0.2, 0.1, 0.01, 0.002, 0.005, 0.001, 0.005, 0.05, 0.1, 0.1])
_OWN_LABEL_LEAD = 0.08  # over chance, which no guess at noise goes below
# Recent confidences that a row is ranked among; more are steadier, and adapt later.
_RANKED_IN_CLASS, _RANKED_IN_ALL = 64, 512
_STRANGE_SHARE, _STRANGE_SHARE_IN_DRIFT = 0.04, 0.35  # of rows: the least sure of all
_STRANGE_WEIGHT = 0.003  # unsure rows also come in runs by chance, as the model wobbles

# Higher odds mean fewer false alarms and wrong causes, found later. The last bars overflow.
_ALARM_ODDS, _PASSED_ODDS, _DECIDING_ODDS, _MOST_ODDS = 1.5e5, 3e3, 50.0, 1e250
_POOLING_ROWS = 30  # pulls a rare class's usual share toward that of all classes
_FIRST_ROWS = 500  # with no alarm, while the learner and the usual shares settle
_HELD_BACK = 768  # rows, so that a slight change does not become the usual before it is found
# Drift can pass for noise at first, so that verdict waits.
_NOISE_WAIT, _LONGEST_WAIT = 300, 1500
# After a verdict the usual shares are learned again, and one change must not be reported twice.
_SHORTEST_REST, _LONGEST_REST, _SETTLING_ROWS = 500, 3000, 300
# The usual shares fade over so many rows, at rest and while settling: longer is steadier, and
# adapts later. Agreement within the gap of its old level has recovered.
_LONG_MEMORY, _SHORT_MEMORY, _RECOVERY_GAP = 2000.0, 150.0, 0.03

Doubles = NDArray[np.float64]


class Watch(NamedTuple):
    """In arrays over classes, place 0 stands for all classes together."""

    confidences: Floats  # [class, row]; rings
    all_confidences: Floats
    seen: Counters  # [class]
    counts: Doubles  # [class, band, (rows, agreeing rows)]; fading
    recent: Integers  # [row, (class, band, whether it agreed)]; a ring
    counted: Counters  # the last row that is in `counts`
    last_miss: Counters  # [class]: the last label that disagreed with it
    repeats: Doubles  # misses, and those with the same label as the last
    odds: Doubles  # [class, guess]
    strange_odds: Doubles
    agreement: Doubles  # lately, and before the last change
    found_at: Counters  # 0 while no change is open
    rest: Counters  # its first row and its end
    is_down: Counters  # until agreement is back where it was
    stop: Counters  # where the call ended, and why


def new_watch(classes: int) -> Watch:
    return Watch(
        zeros(classes + 1, _RANKED_IN_CLASS),
        zeros(_RANKED_IN_ALL),
        counters(classes + 1),
        np.zeros((classes + 1, _BANDS, 2)),
        integers(_HELD_BACK, 3),
        counters(),
        counters(classes + 1),
        np.zeros(2),
        np.zeros((classes + 1, len(_DRIFTS) + len(_NOISES))),
        np.zeros(1),
        np.zeros(2),
        counters(),
        np.array([0, _FIRST_ROWS]),
        counters(),
        counters(2),
    )


@inlined
def _rank(ring: Floats, seen: int, confidence: float) -> float:
    """The share of the ring that is lower. The row then joins it."""
    lower, held = spread(0), min(seen, len(ring))
    for i in range(0, len(ring), WIDTH):
        others = load(ring, i)
        lower += where(others < confidence, 1, 0) + where(others == confidence, 0.5, 0)
    ring[seen % len(ring)] = confidence
    return (total(lower) - (len(ring) - held) + 0.5) / (held + 1)


@inlined
def _usual(watch: Watch, k: int, band: int) -> float:
    pooled = (watch.counts[0, band, 1] + 1) / (watch.counts[0, band, 0] + 2)
    return (watch.counts[k, band, 1] + _POOLING_ROWS * pooled) / (
        watch.counts[k, band, 0] + _POOLING_ROWS
    )


@inlined
def _grown(odds: float, factor: float) -> float:
    return min((odds + 1) * factor, _MOST_ODDS)


@inlined
def _bet(watch: Watch, k: int, label: int, band: int, is_strange: bool, classes: int) -> None:
    usual, surest, chance = _usual(watch, k, band), _usual(watch, k, _BANDS - 1), 1 / classes
    overturned = min((1 - usual) / (classes - 1), usual)
    most_noise = max(0.0, 1 - (chance + _OWN_LABEL_LEAD) / surest)
    reach = surest * max(0.0, usual - chance) / max(surest - chance, 0.05)
    per_fall = -1 / usual if label == k else 1 / (1 - usual)
    # The misses that a change in one class adds mostly carry the same label.
    usual_repeats = (watch.repeats[1] + 5 / (classes - 1)) / (watch.repeats[0] + 5)
    repeat_gain = (label == watch.last_miss[k]) / usual_repeats - 1
    for guess in range(watch.odds.shape[1]):
        if guess < len(_DRIFTS):
            fall_in_all = fall = _DRIFTS[guess, band] * (usual - overturned)
        else:
            share = min(_NOISES[guess - len(_DRIFTS)], most_noise)
            fall_in_all, fall = share * reach, share * usual
        factor = 1 + fall * per_fall
        if label != k and classes > 2:
            factor *= 1 + 0.9 * (fall / (1 - usual + fall)) ** 2 * repeat_gain
        watch.odds[0, guess] = _grown(watch.odds[0, guess], 1 + fall_in_all * per_fall)
        watch.odds[k, guess] = _grown(watch.odds[k, guess], factor)
    factor = 1 + _DRIFTS[0, band] * (usual - overturned) * per_fall
    if is_strange:
        factor *= _STRANGE_SHARE_IN_DRIFT / _STRANGE_SHARE
    else:
        factor *= (1 - _STRANGE_SHARE_IN_DRIFT) / (1 - _STRANGE_SHARE)
    watch.strange_odds[0] = _grown(watch.strange_odds[0], factor)


@inlined
def _verdict(watch: Watch, k: int, classes: int) -> int:
    drift = alarm = _STRANGE_WEIGHT * watch.strange_odds[0]
    noise, row, is_open = 0.0, watch.seen[0], watch.found_at[0] > 0
    # Until a change is found, only this row's class can have news.
    for place in range(0, classes + 1 if is_open else k + 1, 1 if is_open else k):
        for guess in range(len(_ALARM_WEIGHTS)):
            odds = watch.odds[place, guess]
            alarm += odds * _ALARM_WEIGHTS[guess]
            drift += odds * (guess < len(_DRIFTS)) / (2 * len(_DRIFTS))
            noise += odds * (guess >= len(_DRIFTS)) / (2 * len(_NOISES))
    if not is_open:
        return FOUND if alarm > _ALARM_ODDS else NOTHING
    if alarm < _PASSED_ODDS:
        return PASSED
    waited = row - watch.found_at[0]
    if drift > _DECIDING_ODDS * noise:
        return DRIFT
    if noise > _DECIDING_ODDS * drift and waited >= _NOISE_WAIT:
        return NOISE
    return UNCLEAR if waited >= _LONGEST_WAIT else NOTHING


@kernel
def _start_over(watch: Watch, verdict: int) -> None:
    rows = agreeing = 0.0
    for band in range(_BANDS):
        rows, agreeing = rows + watch.counts[0, band, 0], agreeing + watch.counts[0, band, 1]
    watch.agreement[1], watch.is_down[0] = agreeing / rows, verdict != NOISE
    watch.rest[0] = watch.counted[0] = watch.seen[0]
    watch.rest[1] = watch.seen[0] + (_SHORTEST_REST if verdict == NOISE else _LONGEST_REST)
    watch.found_at[0], watch.strange_odds[0] = 0, 0
    for k in range(len(watch.odds)):
        for guess in range(watch.odds.shape[1]):
            watch.odds[k, guess] = 0
        for band in range(_BANDS):
            watch.counts[k, band, 0] = watch.counts[k, band, 1] = 0


@inlined
def _learn_usual(watch: Watch, classes: int) -> None:
    row = watch.seen[0]
    last = row - min(_HELD_BACK - 1, max(0, row - watch.rest[1]) // 4)
    for earlier in range(max(watch.counted[0], row - _HELD_BACK) + 1, last + 1):
        k, band, has_agreed = watch.recent[earlier % _HELD_BACK]
        for place in (0, i64(k)):
            watch.counts[place, band, 0] += 1
            watch.counts[place, band, 1] += has_agreed
    watch.counted[0] = max(watch.counted[0], last)
    if row % WIDTH == 0:
        is_settling = row < watch.rest[1] - _SETTLING_ROWS
        keep = 1 - WIDTH / (_SHORT_MEMORY if is_settling else min(_LONG_MEMORY, row / 3))
        for place in range(classes + 1):
            for each in range(_BANDS):
                for part in range(2):
                    faded = watch.counts[place, each, part] * keep
                    watch.counts[place, each, part] = faded if faded > 1e-9 else 0


@Entry
def watch_rows(
    watch: Watch, predicted: Integers, given: Integers, confidence: Floats, classes: Counters
) -> None:
    """Go on from `watch.stop[0]` to the next news. `classes` counts those that have been met."""
    for i in range(watch.stop[0], len(predicted)):
        k, label, news = predicted[i] + 1, given[i] + 1, NOTHING
        classes[0] = max(classes[0], k, label)
        if not (k and label) or classes[0] < 2:
            continue
        rank, band = _rank(watch.confidences[k], watch.seen[k], confidence[i]), 0
        for end in _BAND_ENDS:
            band += rank > end
        is_strange = _rank(watch.all_confidences, watch.seen[0], confidence[i]) < _STRANGE_SHARE
        watch.seen[k] += 1
        watch.seen[0] += 1
        row = watch.seen[0]
        kept = watch.recent[row % _HELD_BACK]
        kept[0], kept[1], kept[2] = k, band, label == k
        watch.agreement[0] += ((label == k) - watch.agreement[0]) / _SHORT_MEMORY
        if row >= watch.rest[1]:
            watch.is_down[0] = 0
            _bet(watch, k, label, band, is_strange, classes[0])
            news = _verdict(watch, k, classes[0])
        elif (
            watch.is_down[0]
            and row >= watch.rest[0] + _SHORT_MEMORY
            and watch.agreement[0] > watch.agreement[1] - _RECOVERY_GAP
        ):
            watch.is_down[0], news = 0, RECOVERED
            watch.rest[1] = min(watch.rest[1], row + _SETTLING_ROWS + _SHORTEST_REST // 2)
        if news in (FOUND, PASSED):
            watch.found_at[0] = row * (news == FOUND)
        elif DRIFT <= news <= UNCLEAR:
            _start_over(watch, news)
        elif not watch.found_at[0]:
            _learn_usual(watch, classes[0])
        if label != k:
            watch.repeats[0] = 0.998 * watch.repeats[0] + 1
            watch.repeats[1] = 0.998 * watch.repeats[1] + (label == watch.last_miss[k])
            watch.last_miss[k] = label
        if news:
            watch.stop[0], watch.stop[1] = i + 1, news
            return
    watch.stop[0], watch.stop[1] = len(predicted), NOTHING
