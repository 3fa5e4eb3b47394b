"""A linear map from numbers and hashed tokens to scores, with a step size for each input."""

from typing import NamedTuple

import numpy as np

from labelsieve.compiled import Floats, f32, inlined, u64, zeros
from labelsieve.compiled.lanes import WIDTH, load, spread, sqrt, store
from labelsieve.compiled.maths import add_outer, dot, weigh_rows
from labelsieve.online._kernels.inputs import Tokens

_NEGLIGIBLE = 1e-5  # a squared gradient not worth a step


class Layer(NamedTuple):
    weights: Floats  # [number, output]
    squares: Floats  # each number's fading sum of squared gradients
    steps: Floats
    token_weights: Floats  # [bucket, output]
    token_squares: Floats
    scores: Floats
    gradient: Floats  # the direction in which the scores should move


class StepSize(NamedTuple):
    """An input's step is `rate / sqrt(floor + its squares)`; `gain` 0 makes all steps equal."""

    rate: float
    keep: float
    floor: float
    gain: float


def new_layer(numbers: int, buckets: int, outputs: int) -> Layer:
    return Layer(
        zeros(numbers, outputs),
        zeros(numbers),
        zeros(numbers),
        zeros(buckets, outputs),
        zeros(buckets),
        zeros(outputs),
        zeros(outputs),
    )


@inlined
def bucket_of(layer: Layer, token: int) -> int:
    """Rounding up keeps bucket 0 for the bias, whose hash is 0."""
    scaled = u64(token) * u64(len(layer.token_squares) - 1) + u64(2**32 - 1)
    return scaled >> u64(32)


@inlined
def score(layer: Layer, numbers: Floats, width: int, tokens: tuple[Tokens, Tokens]) -> None:
    for i in range(0, len(layer.scores), WIDTH):
        scores = spread(0)
        for group in tokens:
            for t in range(len(group.hashes)):
                weights = load(layer.token_weights, (bucket_of(layer, group.hashes[t]), i))
                scores += weights * (group.values[t] * group.scale)
        store(layer.scores, i, scores)
    weigh_rows(layer.weights, numbers, width, layer.scores)


@inlined
def move_bucket(layer: Layer, bucket: int, amount: float) -> None:
    for i in range(0, len(layer.gradient), WIDTH):
        weights = load(layer.token_weights, (bucket, i))
        store(layer.token_weights, (bucket, i), weights + load(layer.gradient, i) * amount)


@inlined
def step(
    layer: Layer, numbers: Floats, width: int, tokens: tuple[Tokens, Tokens], step_size: StepSize
) -> None:
    """Move the scores of this input along `layer.gradient`."""
    size = dot(layer.gradient, layer.gradient)
    if size < _NEGLIGIBLE:
        return
    rate, keep, floor = f32(step_size.rate), f32(step_size.keep), f32(step_size.floor)
    size *= f32(step_size.gain)
    for i in range(0, width, WIDTH):
        x = load(numbers, i)
        squares = load(layer.squares, i) * keep + (x * x * size + 1e-12)  # never subnormal
        store(layer.squares, i, squares)
        store(layer.steps, i, x / sqrt(squares + floor))
    add_outer(layer.weights, layer.steps, width, layer.gradient, rate)
    for group in tokens:
        for t in range(len(group.hashes)):
            bucket, value = bucket_of(layer, group.hashes[t]), group.values[t] * group.scale
            square = layer.token_squares[bucket] * keep + value * value * size
            layer.token_squares[bucket] = square
            move_bucket(layer, bucket, rate * value / np.sqrt(square + floor))
