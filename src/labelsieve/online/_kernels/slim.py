"""What `RADSlim` adds to a linear model: the shares of recent labels, and a step size of its own.

The step size grows while the weights keep being pushed the way they have lately moved, as under
drift, and shrinks while they are pushed back, as under noise.
"""

from typing import NamedTuple

import numpy as np

from labelsieve.compiled import Floats, f32, inlined, zeros
from labelsieve.compiled.lanes import WIDTH, load, store
from labelsieve.compiled.maths import approach, dot, fill, softmax, weigh_rows
from labelsieve.online._kernels.layer import Layer, StepSize
from labelsieve.online._kernels.recent import learn_shares, new_shares
from labelsieve.online._kernels.scalars import Scalar, ascend, new_scalar
from labelsieve.online._kernels.transition import Noise, forward_loss_gradient

_RATE, _KEEP = 0.4, 0.999  # as in `StepSize`: quicker steps follow drift, and wrong labels too
_LABEL_SHARE = 0.09  # of the target; lets a change win over a model that is sure of itself
# Steps of the weights of recent labels, and of the step size itself: larger ones adapt sooner, and
# wander more.
_SHARE_WEIGHT_RATE, _META_RATE = 0.08, 0.15
_USUAL_RATE = 0.01  # slower than the recent shares, which are measured against these
_SLOWEST, _FASTEST = -3.5, 1.5  # logarithms of the factor on the rate
# The weights are compared with a copy that trails them: a slower one judges the step size more
# steadily, and later.
_TRAIL_RATE, _TRAIL_PAUSE = 0.12, 32


class Slim(NamedTuple):
    shares: Floats
    usual: Floats  # the shares over a long time, which the bias already covers
    unusual: Floats  # `shares` less that
    quick_weight: Scalar
    slow_weight: Scalar
    log_rate: Scalar
    trail: Floats  # follows the weights at a distance
    lead: Floats  # scratch: the scores by the trail, then by the weights


def new_slim(features: int, classes: int) -> Slim:
    scalars = new_scalar(), new_scalar(), new_scalar()
    return Slim(
        new_shares(classes),
        zeros(classes),
        new_shares(classes),
        *scalars,
        zeros(features, classes),
        zeros(classes),
    )


@inlined
def add_recent_labels(slim: Slim, scores: Floats) -> None:
    for i in range(0, len(scores), WIDTH):
        quick = load(slim.unusual, (0, i)) * slim.quick_weight[0]
        store(scores, i, load(scores, i) + quick + load(slim.unusual, (1, i)) * slim.slow_weight[0])


@inlined
def slim_gradient(
    slim: Slim,
    layer: Layer,
    z: Floats,
    width: int,
    row: int,
    label: int,
    classes: int,
    noise: Noise,
) -> StepSize:
    gradient = layer.gradient
    softmax(layer.scores, classes, f32(1), gradient)
    forward_loss_gradient(gradient, gradient, noise, label, 0.0, _LABEL_SHARE)
    ascend(slim.quick_weight, dot(gradient, slim.unusual[0]), _SHARE_WEIGHT_RATE, -6.0, 6.0)
    ascend(slim.slow_weight, dot(gradient, slim.unusual[1]), _SHARE_WEIGHT_RATE, -6.0, 6.0)
    learn_shares(slim.shares, label, noise.posterior)
    approach(slim.usual, slim.shares[1], f32(_USUAL_RATE))
    for i in range(0, len(gradient), WIDTH):
        for speed in range(len(slim.shares)):
            store(slim.unusual, (speed, i), load(slim.shares, (speed, i)) - load(slim.usual, i))

    fill(slim.lead, 0)
    weigh_rows(slim.trail, z, width, slim.lead)
    behind = dot(slim.lead, layer.gradient)
    fill(slim.lead, 0)
    weigh_rows(layer.weights, z, width, slim.lead)
    ascend(slim.log_rate, dot(slim.lead, layer.gradient) - behind, _META_RATE, _SLOWEST, _FASTEST)
    if row % _TRAIL_PAUSE == 0:
        for j in range(width):
            approach(slim.trail[j], layer.weights[j], f32(_TRAIL_RATE))
    return StepSize(_RATE * np.exp(slim.log_rate[0]), _KEEP, 1.0, 1.0)
