"""The model of the plain learners and of `RADSlim`: one set of scores and a transition matrix."""

from typing import NamedTuple

import numpy as np

from labelsieve.compiled import Entry, Floats, Pinned, f32, inlined, unpin, zeros
from labelsieve.compiled.lanes import WIDTH, load, store
from labelsieve.compiled.maths import dot, scale, softmax
from labelsieve.features.stream_encoder import Rows
from labelsieve.online._kernels import rules
from labelsieve.online._kernels.calls import (
    AMEND,
    PREDICT,
    SKIP,
    STOP,
    Answers,
    Supervision,
    first_row,
    settle_label,
)
from labelsieve.online._kernels.inputs import (
    Inputs,
    Tokens,
    learn_scale,
    new_inputs,
    read_row,
    row_tokens,
)
from labelsieve.online._kernels.layer import Layer, StepSize, new_layer, score, step
from labelsieve.online._kernels.scalars import Scalar, ascend, new_scalar
from labelsieve.online._kernels.slim import Slim, add_recent_labels, new_slim, slim_gradient
from labelsieve.online._kernels.support import (
    Support,
    add_kernel_scores,
    learn_support,
    new_support,
)
from labelsieve.online._kernels.transition import Noise, new_noise, refit_noise

_SGD_KEEP = 0.9995  # of the squared gradients, so that steps do not shrink for ever
_WEIGHT_DECAY, _DECAY_PAUSE = 3e-4, 32  # a row; scores that grow unchecked cannot follow drift
_SVM_TOKEN_RATE = 0.02  # categories and words are learned linearly, beside the kernel
_SHARPNESS_RATE = 0.3  # more calibrates sooner, and less steadily


class Recipe(NamedTuple):
    rule: int
    loss: int = rules.CROSS_ENTROPY
    strength: float = 1.0  # the rule's one constant: its rate, C, r or gamma
    adaptive: bool = True
    budget: int = 0
    buckets: int = 2**16


class Plain(NamedTuple):
    recipe: Recipe
    inputs: Inputs
    layer: Layer
    covariance: rules.Covariance
    support: Support
    slim: Slim
    log_sharpness: Scalar  # of the softmax that turns scores into probabilities
    surprise: Floats  # the posterior less the prediction
    proba: Floats
    noise: Noise


def new_plain(features: int, classes: int, recipe: Recipe) -> Plain:
    return Plain(
        recipe,
        new_inputs(features),
        new_layer(features, recipe.buckets, classes),
        rules.new_covariance(features if recipe.rule == rules.AROW else 0),
        new_support(features, classes, recipe.budget),
        new_slim(features if recipe.rule == rules.SLIM else 0, classes),
        new_scalar(),
        zeros(classes),
        zeros(classes),
        new_noise(classes),
    )


@inlined
def _sgd_update(model: Plain, width: int, label: int, classes: int, weight: float) -> StepSize:
    layer, recipe, row = model.layer, model.recipe, model.inputs.rows[0]
    rules.loss_gradient(layer, recipe.loss, label, classes, weight)
    slowing = 1.0 if recipe.adaptive else 1 / np.sqrt(row + 1)
    if row % _DECAY_PAUSE == 0:
        keep = f32(1 - _DECAY_PAUSE * _WEIGHT_DECAY * slowing)
        for j in range(width):
            scale(layer.weights[j], keep, layer.weights[j])
    return StepSize(recipe.strength * slowing, _SGD_KEEP, 1.0, 1.0 if recipe.adaptive else 0.0)


@inlined
def _margin_update(
    model: Plain, width: int, tokens: tuple[Tokens, Tokens], label: int, classes: int, weight: float
) -> StepSize:
    layer, recipe, z = model.layer, model.recipe, model.inputs.z
    margin, rate = rules.margin_gradient(layer, label, classes), 0.0
    if recipe.rule == rules.SVM:
        size = weight if margin < 1 else 0.0
        learn_support(model.support, model.inputs, width, recipe.budget, layer.gradient, size)
        rate = _SVM_TOKEN_RATE * size
    elif recipe.rule != rules.AROW:
        rate = weight * rules.margin_step(recipe.rule, recipe.strength, margin, z, tokens)
    elif margin < 1 and weight > 0:
        r = recipe.strength / weight
        rules.arow_step(layer, model.covariance, z, width, tokens, 1.0 - margin, r, classes)
    return StepSize(rate, 0.0, 1.0, 0.0)


@Entry
def advance(
    state: Pinned, rows: Rows, supervision: Supervision, out: Answers, classes: int, steps: int
) -> None:
    model: Plain = unpin(state)
    inputs, layer, noise, rule = model.inputs, model.layer, model.noise, model.recipe.rule
    z, posterior, surprise, width = inputs.z, noise.posterior, model.surprise, rows.values.shape[1]
    linear_width = 0 if rule == rules.SVM else width
    for i in range(first_row(supervision, steps), len(rows.values)):
        row = inputs.rows[0]
        if steps & PREDICT:
            read_row(inputs, rows.values[i])
        tokens = row_tokens(inputs, rows, i)
        sharpness = np.exp(model.log_sharpness[0])

        if steps & PREDICT:
            refit_noise(noise, classes)
            score(layer, z, linear_width, tokens)
            if rule == rules.SVM:
                add_kernel_scores(model.support, inputs, width, model.recipe.strength, layer.scores)
            elif rule == rules.SLIM:
                add_recent_labels(model.slim, layer.scores)
            softmax(layer.scores, classes, sharpness, model.proba)

        label, _ = settle_label(noise, model.proba, supervision, out, i, row, classes, steps)
        if label == STOP:
            return
        if label == SKIP:
            continue

        for j in range(0, classes, WIDTH):
            store(surprise, j, load(posterior, j) - load(model.proba, j))
        weight, step_size = float(supervision.weights[i]), StepSize(0.0, 0.0, 1.0, 0.0)
        gradient = sharpness * dot(surprise, layer.scores)
        ascend(model.log_sharpness, gradient, _SHARPNESS_RATE, -6.0, 6.0)
        if rule == rules.SLIM:
            if weight > 0:
                step_size = slim_gradient(model.slim, layer, z, width, row, label, classes, noise)
        elif classes > 1 and rule == rules.SGD:
            step_size = _sgd_update(model, width, label, classes, weight)
        elif classes > 1:
            step_size = _margin_update(model, width, tokens, label, classes, weight)
        if step_size.rate > 0:
            step(layer, z, linear_width, tokens, step_size)
        if not steps & AMEND:
            learn_scale(inputs)
    supervision.query[0].row = len(rows.values)
