"""The members trained by gradient: a quick linear model, a small network and a table of values.

Each explains the label through the transition matrix, so it estimates the true class, and leans a
little toward the committee's posterior.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelsieve.compiled import Floats, f32, i64, inlined, zeros
from labelsieve.compiled.lanes import WIDTH, floor, load, store, where
from labelsieve.compiled.maths import dot, softmax
from labelsieve.online._kernels.inputs import Inputs, Tokens, token_hash
from labelsieve.online._kernels.layer import Layer, StepSize, new_layer, score, step
from labelsieve.online._kernels.transition import Noise, forward_loss_gradient

_HIDDEN = 32  # whole vectors; more fit finer shapes, and every row pays for them
_BINS_PER_DEVIATION = 7  # finer bins fit sharper steps, and need more rows
# A larger rate or a smaller `keep` follows drift sooner, and wrong labels too.
_LINEAR_STEP = StepSize(rate=0.47, keep=0.945, floor=1.5, gain=1.0)
_HIDDEN_STEP = StepSize(rate=0.6, keep=0.99925, floor=0.1, gain=1.0)
_OUTPUT_STEP = StepSize(rate=0.3, keep=0.99925, floor=1.5, gain=1.0)
_TABLE_RATE, _TABLE_KEEP, _TABLE_FLOOR = 3.0, 0.987, 0.15
# The share of the target that is the posterior: more learns faster, and errs with the committee.
_LINEAR_LEAN, _NETWORK_LEAN, _TABLE_LEAN = 0.37, 0.08, 0.47
# Of the target. Without it, a member that takes a rare class for noise never learns better.
_LABEL_SHARE = 0.12


class Networks(NamedTuple):
    linear: Layer
    hidden: Layer
    activations: Floats
    output: Layer
    table: Layer  # a row for each value of each feature, or for each bin if values are fractions
    cells: Floats
    cell_hashes: NDArray[np.uint32]


def new_networks(features: int, classes: int, random: np.random.Generator) -> Networks:
    hidden = new_layer(3 * features, 2**13, _HIDDEN)
    hidden.token_weights[0] = random.normal(scale=0.3, size=_HIDDEN)
    hidden.weights[:] = random.normal(scale=0.7 / np.sqrt(features), size=hidden.weights.shape)
    return Networks(
        new_layer(features, 2**13, classes),
        hidden,
        zeros(_HIDDEN),
        new_layer(_HIDDEN, 1, classes),
        new_layer(0, 2**16, classes),
        zeros(features),
        np.zeros(features, np.uint32),
    )


@inlined
def _other_tokens(
    nets: Networks, inputs: Inputs, width: int, words: Tokens
) -> tuple[tuple[Tokens, Tokens], tuple[Tokens, Tokens]]:
    """The output layer's, which is the bias alone, and the table's."""
    one = f32(1)
    bias = Tokens(inputs.token_hashes[:1], inputs.ones[:1], one)
    nothing = Tokens(inputs.token_hashes[:0], inputs.ones[:0], one)
    cells = Tokens(nets.cell_hashes[:width], inputs.ones[:width], one)
    return (bias, nothing), (cells, words)


@inlined
def vote_networks(
    nets: Networks,
    inputs: Inputs,
    extended: Floats,
    width: int,
    tokens: tuple[Tokens, Tokens],
    classes: int,
    votes: Floats,
) -> None:
    for i in range(0, width, WIDTH):
        raw = load(inputs.raw, i)
        binned = floor(load(inputs.z, i) * _BINS_PER_DEVIATION) + 0.5
        store(nets.cells, i, where(raw == floor(raw), raw, binned))
    for j in range(width):
        nets.cell_hashes[j] = token_hash(j, nets.cells[j])
    bias, cells = _other_tokens(nets, inputs, width, tokens[1])
    score(nets.linear, inputs.z, width, tokens)
    score(nets.hidden, extended, len(extended), tokens)
    score(nets.table, inputs.z, i64(0), cells)
    for i in range(0, _HIDDEN, WIDTH):
        store(nets.activations, i, max(load(nets.hidden.scores, i), 0))
    score(nets.output, nets.activations, len(nets.activations), bias)
    for member, layer in enumerate((nets.linear, nets.output, nets.table)):
        softmax(layer.scores, classes, f32(1), votes[member])


@inlined
def learn_networks(
    nets: Networks,
    inputs: Inputs,
    extended: Floats,
    width: int,
    tokens: tuple[Tokens, Tokens],
    noise: Noise,
    label: int,
    votes: Floats,
) -> None:
    bias, cells = _other_tokens(nets, inputs, width, tokens[1])
    output, hidden = nets.output, nets.hidden
    forward_loss_gradient(nets.linear.gradient, votes[0], noise, label, _LINEAR_LEAN, _LABEL_SHARE)
    forward_loss_gradient(output.gradient, votes[1], noise, label, _NETWORK_LEAN, _LABEL_SHARE)
    forward_loss_gradient(nets.table.gradient, votes[2], noise, label, _TABLE_LEAN, _LABEL_SHARE)
    for unit in range(_HIDDEN):
        is_active = nets.activations[unit] > 0
        hidden.gradient[unit] = dot(output.weights[unit], output.gradient) * is_active
    step(nets.linear, inputs.z, width, tokens, _LINEAR_STEP)
    step(output, nets.activations, len(nets.activations), bias, _OUTPUT_STEP)
    step(hidden, extended, len(extended), tokens, _HIDDEN_STEP)
    rate = _TABLE_RATE / np.sqrt(max(1, width + min(len(tokens[1].hashes), 64)))
    step(nets.table, inputs.z, i64(0), cells, StepSize(rate, _TABLE_KEEP, _TABLE_FLOOR, 1.0))
