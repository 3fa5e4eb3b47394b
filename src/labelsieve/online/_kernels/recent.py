"""What the last labels say by themselves: their fading shares, and which class follows which."""

from typing import NamedTuple

from labelsieve.compiled import Floats, f32, inlined, zeros
from labelsieve.compiled.lanes import WIDTH, load, spread, store, total
from labelsieve.compiled.maths import add_outer, copy, fill, first, one_hot, scale, weigh_rows

_SHARE_RATES = (0.88, 0.09)  # the first follows runs of one class, and the second slower shifts

_LABEL_SHARE = 0.12  # the rest is the posterior, which alone would be slow to believe a change
# A count for each pair of classes, and the share of the counts that is kept after each pause:
# larger ones are steadier, and follow drift later.
_SUCCESSION_PRIOR, _SUCCESSION_KEEP, _FADING_PAUSE = 0.27, 0.95, 64


class Succession(NamedTuple):
    counts: Floats  # [class, next class]
    last: Floats


def new_shares(classes: int) -> Floats:
    return zeros(len(_SHARE_RATES), classes)


def new_succession(classes: int) -> Succession:
    return Succession(zeros(classes, classes), zeros(classes))


@inlined
def learn_shares(shares: Floats, label: int, posterior: Floats) -> None:
    for i in range(0, len(posterior), WIDTH):
        target = load(posterior, i) * (1 - _LABEL_SHARE) + one_hot(label, i) * _LABEL_SHARE
        for speed, rate in enumerate(_SHARE_RATES):
            old = load(shares, (speed, i))
            store(shares, (speed, i), old + (target - old) * rate)


@inlined
def vote_succession(succession: Succession, classes: int, vote: Floats) -> None:
    fill(vote, _SUCCESSION_PRIOR)
    weigh_rows(succession.counts, succession.last, classes, vote)
    mass = spread(0)
    for i in range(0, classes, WIDTH):
        store(vote, i, first(classes, i, load(vote, i), 0.0))
        mass += load(vote, i)
    scale(vote, f32(1) / total(mass), vote)


@inlined
def learn_succession(succession: Succession, classes: int, row: int, posterior: Floats) -> None:
    add_outer(succession.counts, succession.last, classes, posterior, f32(1))
    copy(posterior, succession.last)
    if row % _FADING_PAUSE == 0:
        for k in range(classes):
            scale(succession.counts[k], f32(_SUCCESSION_KEEP), succession.counts[k])
