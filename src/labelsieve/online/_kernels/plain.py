"""The model of the plain learners and of `RADSlim`: one set of scores, and a noise matrix."""

from typing import NamedTuple

import numpy as np

from labelsieve.compiled import Entry, Floats, Pinned, full, inlined, unpin, zeros
from labelsieve.compiled.lanes import WIDTH, load, store
from labelsieve.compiled.maths import dot, one_hot, softmax
from labelsieve.data import Rows
from labelsieve.noise.tracking import Noise, judge, learn_noise, new_noise, refit_noise
from labelsieve.online._kernels import rules
from labelsieve.online._kernels.calls import LEARN, PREDICT, Answers, Lessons, answer
from labelsieve.online._kernels.inputs import Inputs, learn_scale, new_inputs, read_row, row_tokens
from labelsieve.online._kernels.layer import Layer, Pace, new_layer, score, step
from labelsieve.online._kernels.recent import learn_shares, new_shares
from labelsieve.online._kernels.support import (
    Support,
    add_kernel_scores,
    learn_support,
    new_support,
)

_SGD_KEEP = 0.9995
_SLIM_PACE = Pace(rate=0.4, keep=0.999, floor=1.0, gain=1.0)
_SLIM_LABEL_SHARE = 0.05  # of the target; lets a change win over a model that is sure of itself
_SVM_TOKEN_RATE = 0.02
_DIAL_RATE, _DIAL_KEEP = 0.3, 0.999
_SHARPNESS = 2  # the dials before it weigh the shares of recent labels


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
    shares: Floats
    dials: Floats
    dial_squares: Floats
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
        new_shares(classes),
        zeros(3),
        full(1, 3),
        zeros(classes),
        zeros(classes),
        new_noise(classes),
    )


@inlined
def _turn(dials: Floats, squares: Floats, dial: int, gradient: float) -> None:
    squares[dial] = squares[dial] * np.float32(_DIAL_KEEP) + gradient * gradient + np.float32(1e-3)
    turned = dials[dial] + np.float32(_DIAL_RATE) * gradient / np.sqrt(squares[dial])
    dials[dial] = min(max(turned, np.float32(-6)), np.float32(6))


@Entry
def advance(
    state: Pinned, rows: Rows, lessons: Lessons, out: Answers, classes: int, steps: int
) -> None:
    model: Plain = unpin(state)
    inputs, layer, noise, dials = model.inputs, model.layer, model.noise, model.dials
    z, width, rule, strength = (
        inputs.z,
        rows.values.shape[1],
        model.recipe.rule,
        model.recipe.strength,
    )
    linear_width = 0 if rule == rules.SVM else width
    for i in range(len(rows.values)):
        label, trusted = np.int64(lessons.labels[i]), lessons.trusted[i]
        if steps & PREDICT:
            read_row(inputs, rows.values[i])
        tokens = row_tokens(inputs, rows, i)
        sharpness = np.float32(1) if rule == rules.SLIM else np.exp(dials[_SHARPNESS])

        if steps & PREDICT:
            refit_noise(noise, classes, inputs.rows[0])
            score(layer, z, linear_width, tokens)
            if rule == rules.SVM:
                add_kernel_scores(model.support, inputs, width, strength, layer.scores)
            elif rule == rules.SLIM:
                for j in range(0, classes, WIDTH):
                    quick, slow = load(model.shares, (0, j)), load(model.shares, (1, j))
                    store(
                        layer.scores, j, load(layer.scores, j) + quick * dials[0] + slow * dials[1]
                    )
            softmax(layer.scores, classes, sharpness, model.proba)

        judge(noise, model.proba, label, trusted)
        answer(out, i, model.proba, noise.posterior, label, classes)
        if not (steps & LEARN and label >= 0):
            continue

        learn_noise(noise, model.proba, label, trusted, classes)
        for j in range(0, classes, WIDTH):
            store(model.surprise, j, load(noise.posterior, j) - load(model.proba, j))
        weight, pace = float(lessons.weights[i]), Pace(0.0, 0.0, 1.0, 0.0)
        if rule == rules.SLIM:
            for speed in range(len(model.shares)):
                _turn(dials, model.dial_squares, speed, dot(model.surprise, model.shares[speed]))
            learn_shares(model.shares, label, noise.posterior)
            for j in range(0, classes, WIDTH):
                doubt = one_hot(label, j) - load(noise.posterior, j)
                store(
                    layer.gradient,
                    j,
                    (load(model.surprise, j) + doubt * _SLIM_LABEL_SHARE) * weight,
                )
            pace = _SLIM_PACE
        elif classes > 1:
            _turn(
                dials,
                model.dial_squares,
                np.int64(_SHARPNESS),
                sharpness * dot(model.surprise, layer.scores),
            )
            if rule == rules.SGD:
                rules.aim_by_loss(layer, model.recipe.loss, label, classes, weight)
                pace = Pace(strength, _SGD_KEEP, 1.0, 1.0)
                if not model.recipe.adaptive:
                    pace = Pace(strength / np.sqrt(inputs.rows[0] + 1), 0.0, 1.0, 0.0)
            else:
                margin, rate = rules.aim_at_margin(layer, label, classes), 0.0
                if rule == rules.SVM:
                    size = weight if margin < 1 else 0.0
                    learn_support(
                        model.support, inputs, width, model.recipe.budget, layer.gradient, size
                    )
                    rate = _SVM_TOKEN_RATE * size
                elif rule != rules.AROW:
                    rate = weight * rules.margin_step(rule, strength, margin, z, tokens)
                elif margin < 1 and weight > 0:
                    rules.arow_step(
                        layer,
                        model.covariance,
                        z,
                        width,
                        tokens,
                        1.0 - margin,
                        strength / weight,
                        classes,
                    )
                pace = Pace(rate, 0.0, 1.0, 0.0)
        if pace.rate > 0:
            step(layer, z, linear_width, tokens, pace)
        learn_scale(inputs)
