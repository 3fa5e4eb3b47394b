"""The rows that the budgeted kernel SVM keeps.

Its step is Pegasos's at a fixed age, 1 with a decay of 0.999 a row: with the usual 1 / (λ t), a
bounded number of rows could soon no longer reach the margin.
"""

from typing import NamedTuple

from labelsieve.compiled import Floats, kernel, padded, zeros
from labelsieve.compiled.lanes import WIDTH, load, spread, store, where
from labelsieve.compiled.maths import copy, exp, weigh_rows
from labelsieve.online._kernels.inputs import Inputs

_KEEP = 0.999  # a row; less makes old rows give way sooner


class Support(NamedTuple):
    points: Floats  # [feature, kept row]
    directions: Floats  # [kept row, class]
    sizes: Floats  # what each direction is multiplied by
    closeness: Floats


def new_support(features: int, classes: int, budget: int) -> Support:
    room = padded(budget) if budget else 0
    return Support(zeros(features, room), zeros(room, classes), zeros(room), zeros(room))


@kernel
def add_kernel_scores(
    support: Support, inputs: Inputs, width: int, gamma: float, scores: Floats
) -> None:
    for i in range(0, len(support.sizes), WIDTH):
        distances = spread(0)
        for j in range(width):
            points = load(support.points, (j, i))
            if inputs.is_category[j]:
                distances += where(points == inputs.raw[j], 0, 2)
            else:
                distances += (points - inputs.z[j]) * (points - inputs.z[j])
        closeness = exp(distances * (-gamma / max(1, width)))
        store(support.closeness, i, closeness * load(support.sizes, i))
    weigh_rows(support.directions, support.closeness, len(support.sizes), scores)


@kernel
def learn_support(
    support: Support, inputs: Inputs, width: int, budget: int, direction: Floats, size: float
) -> None:
    """Let all rows fade, and keep this one in place of the weakest if it has a `size`."""
    for i in range(0, budget, WIDTH):
        faded = load(support.sizes, i) * _KEEP
        store(support.sizes, i, where(faded > 1e-12, faded, 0))
    if size > 0:
        weakest = 0
        for i in range(budget):
            if support.sizes[i] < support.sizes[weakest]:
                weakest = i
        for j in range(width):
            support.points[j, weakest] = inputs.raw[j] if inputs.is_category[j] else inputs.z[j]
        copy(direction, support.directions[weakest])
        support.sizes[weakest] = size
