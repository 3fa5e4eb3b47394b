"""What `RADSlim` adds to a linear model: the shares of recent labels, and a step size of its own.

The step size grows while the weights keep being pushed the way they have lately moved, as under
drift, and shrinks while they are pushed back, as under noise.
"""

from typing import NamedTuple

import numpy as np

from labelsieve.compiled import Floats, f32, inlined, zeros
from labelsieve.compiled.lanes import WIDTH, load, store
from labelsieve.compiled.maths import approach, dot, fill, softmax, weigh_rows
from labelsieve.noise.tracking import Noise, aim_through_noise
from labelsieve.online._kernels.dials import Dial, new_dial, turn
from labelsieve.online._kernels.layer import Layer, Pace
from labelsieve.online._kernels.recent import learn_shares, new_shares

_RATE, _KEEP = 0.4, 0.999
_LABEL_SHARE = 0.09  # of the target; lets a change win over a model that is sure of itself
_SHARE_TURNING, _RATE_TURNING = 0.08, 0.15
_USUAL_RATE = 0.01
_SLOWEST, _FASTEST = -3.5, 1.5  # logarithms of the factor on the rate
_TRAIL_RATE, _TRAIL_PAUSE = 0.12, 32


class Slim(NamedTuple):
    shares: Floats
    usual: Floats  # the shares over a long time, which the bias already covers
    unusual: Floats  # `shares` less that
    quick_weight: Dial
    slow_weight: Dial
    log_rate: Dial
    trail: Floats  # follows the weights at a distance
    lead: Floats  # scratch: the scores by the trail, then by the weights


def new_slim(features: int, classes: int) -> Slim:
    dials = new_dial(), new_dial(), new_dial()
    return Slim(
        new_shares(classes),
        zeros(classes),
        new_shares(classes),
        *dials,
        zeros(features, classes),
        zeros(classes),
    )


@inlined
def add_recent_labels(slim: Slim, scores: Floats) -> None:
    for i in range(0, len(scores), WIDTH):
        quick = load(slim.unusual, (0, i)) * slim.quick_weight[0]
        store(scores, i, load(scores, i) + quick + load(slim.unusual, (1, i)) * slim.slow_weight[0])


@inlined
def aim_at_belief(
    slim: Slim,
    layer: Layer,
    z: Floats,
    width: int,
    row: int,
    label: int,
    classes: int,
    noise: Noise,
) -> Pace:
    gradient = layer.gradient
    softmax(layer.scores, classes, f32(1), gradient)
    aim_through_noise(gradient, gradient, noise, label, 0.0, _LABEL_SHARE)
    turn(slim.quick_weight, dot(gradient, slim.unusual[0]), _SHARE_TURNING, -6.0, 6.0)
    turn(slim.slow_weight, dot(gradient, slim.unusual[1]), _SHARE_TURNING, -6.0, 6.0)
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
    turn(slim.log_rate, dot(slim.lead, layer.gradient) - behind, _RATE_TURNING, _SLOWEST, _FASTEST)
    if row % _TRAIL_PAUSE == 0:
        for j in range(width):
            approach(slim.trail[j], layer.weights[j], f32(_TRAIL_RATE))
    return Pace(_RATE * np.exp(slim.log_rate[0]), _KEEP, 1.0, 1.0)
