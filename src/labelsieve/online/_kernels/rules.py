"""How each plain learner moves its linear scores."""

from typing import NamedTuple

import numpy as np

from labelsieve.compiled import Floats, f32, full, kernel, zeros
from labelsieve.compiled.lanes import WIDTH, first_lane, highest, lane_numbers, load, store, where
from labelsieve.compiled.maths import add_outer, dot, fill, first, one_hot, softmax, weigh_rows
from labelsieve.online._kernels.inputs import Tokens
from labelsieve.online._kernels.layer import Layer, bucket_of, move_bucket

PERCEPTRON, PA, PA_1, PA_2, SGD, AROW, SVM, SLIM = range(8)
CROSS_ENTROPY, HUBER, TUKEY, GCE, SYMMETRIC = range(5)

# The usual constants of robust regression, and the q of Zhang and Sabuncu (2018).
_HUBER_DELTA, _TUKEY_C, _GCE_Q = 1.345, 4.685, 0.7
# Wang et al. (2019), with β = 1 and A = 4.
_SYMMETRIC_ALPHA, _SYMMETRIC_BETA_A = 0.1, 4.0
_FULL_COVARIANCE = 128  # features; AROW's cost for each row is their square


class Covariance(NamedTuple):
    matrix: Floats
    pulled: Floats


def new_covariance(features: int) -> Covariance:
    size = min(features, _FULL_COVARIANCE)
    return Covariance(full(np.eye(size), size, size), zeros(size))


@kernel
def margin_gradient(layer: Layer, label: int, classes: int) -> float:
    """Point the gradient from the best rival class to the label, and return the label's lead."""
    best, rival = f32(-np.inf), 0
    for i in range(0, classes, WIDTH):
        scores = first(classes, i, load(layer.scores, i), -np.inf)
        scores = where(lane_numbers() == label - i, -np.inf, scores)
        if highest(scores) > best:
            best, rival = highest(scores), i + first_lane(scores == highest(scores))
    for i in range(0, classes, WIDTH):
        store(layer.gradient, i, one_hot(label, i) - one_hot(rival, i))
    return layer.scores[label] - best


@kernel
def margin_step(
    rule: int, strength: float, margin: float, z: Floats, tokens: tuple[Tokens, Tokens]
) -> float:
    """The step size of the perceptron and the passive-aggressive rules."""
    if rule == PERCEPTRON:
        return 1.0 if margin <= 0 else 0.0
    norm = 2.0 * dot(z, z)
    for group in tokens:
        for value in group.values:
            norm += 2 * (value * group.scale) ** 2
    shortfall = max(0.0, 1.0 - margin)
    if rule == PA_2:
        return shortfall / (norm + 1 / (2 * strength))
    return min(strength, shortfall / norm) if rule == PA_1 else shortfall / norm


@kernel
def loss_gradient(layer: Layer, loss: int, label: int, classes: int, weight: float) -> None:
    """Point the gradient down the loss."""
    gradient = layer.gradient
    if loss in (HUBER, TUKEY):
        shortfall = max(0.0, 1.0 - margin_gradient(layer, label, classes))
        redescending = shortfall * max(0.0, 1 - (shortfall / _TUKEY_C) ** 2) ** 2
        factor = min(shortfall, _HUBER_DELTA) if loss == HUBER else redescending
    else:
        softmax(layer.scores, classes, f32(1), gradient)
        belief, factor = gradient[label], 1.0
        if loss == GCE:
            factor = belief**_GCE_Q
        elif loss == SYMMETRIC:
            factor = _SYMMETRIC_ALPHA + _SYMMETRIC_BETA_A * belief
        for i in range(0, classes, WIDTH):
            store(gradient, i, one_hot(label, i) - load(gradient, i))
    for i in range(0, classes, WIDTH):
        store(gradient, i, load(gradient, i) * (factor * weight))


@kernel
def arow_step(
    layer: Layer,
    covariance: Covariance,
    z: Floats,
    width: int,
    tokens: tuple[Tokens, Tokens],
    shortfall: float,
    r: float,
    classes: int,
) -> None:
    """Inputs outside the full covariance have the variance `1 / (1 + squares)`."""
    share = 2 / classes  # of the classes that share the covariance, two learn from this row
    size = min(width, _FULL_COVARIANCE)
    fill(covariance.pulled, 0)
    weigh_rows(covariance.matrix, z, size, covariance.pulled)
    for j in range(width):
        layer.steps[j] = covariance.pulled[j] if j < size else z[j] / (1 + layer.squares[j])
        layer.squares[j] += share * z[j] * z[j] / r
    variance = max(0.0, dot(layer.steps, z))
    for group in tokens:
        for t in range(len(group.hashes)):
            squares = layer.token_squares[bucket_of(layer, group.hashes[t])]
            variance += (group.values[t] * group.scale) ** 2 / (1 + squares)
    beta = 1 / (2 * variance + r)
    add_outer(layer.weights, layer.steps, width, layer.gradient, f32(shortfall * beta))
    add_outer(covariance.matrix, covariance.pulled, size, covariance.pulled, f32(-share * beta))
    for group in tokens:
        for t in range(len(group.hashes)):
            bucket, value = bucket_of(layer, group.hashes[t]), group.values[t] * group.scale
            amount = shortfall * beta * value / (1 + layer.token_squares[bucket])
            move_bucket(layer, bucket, f32(amount))
            layer.token_squares[bucket] += share * value * value / r
