"""Each gradient that the stream kernels derive by hand, against finite differences."""

import copy

import numpy as np
import pytest
from scipy.special import log_softmax, softmax
from streams_for_tests import as_dicts, blobs, noisy

from labelsieve import online
from labelsieve.online._kernels import networks, plain, slim

X, TRUTH = blobs(130, columns=4, spread=0.8)
LABELS = noisy(TRUTH)
CLASSES = slice(3)


def differences(function, point):
    point = np.array(point, float)
    steps = 1e-6 * np.eye(len(point))
    return np.array([function(point + step) - function(point - step) for step in steps]) / 2e-6


def steps_of(model):
    """For each of 30 rows: the model once it has predicted and has learned, and the label."""
    model.run(X[:100], LABELS[:100])
    for x, label in zip(as_dicts(X[100:]), LABELS[100:], strict=True):
        model.predict_one(x)
        before = copy.deepcopy(model._state)
        model.learn_one(x, label)
        yield before, copy.deepcopy(model._state), model.classes_in_order.index(label)


def assert_all_close(pairs):
    found, expected = map(np.array, zip(*pairs, strict=True))
    np.testing.assert_allclose(found, expected, atol=5e-4, rtol=1e-3)
    assert np.abs(expected).max() > 0.05


def shortfall(scores, label):
    return max(0, 1 - scores[label] + np.delete(scores, label).max())


def huber(gap):
    return gap**2 / 2 if gap < 1.345 else 1.345 * (gap - 1.345 / 2)


LOSSES = {
    "cross_entropy": lambda scores, y: -log_softmax(scores)[y],
    "gce": lambda scores, y: (1 - softmax(scores)[y] ** 0.7) / 0.7,
    "symmetric": lambda scores, y: -0.1 * log_softmax(scores)[y] + 4 * (1 - softmax(scores)[y]),
    "huber": lambda scores, y: huber(shortfall(scores, y)),
    "tukey": lambda scores, y: (
        4.685**2 / 6 * (1 - max(0, 1 - (shortfall(scores, y) / 4.685) ** 2) ** 3)
    ),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_the_losses_of_sgd(loss):
    def pair(before, after, label):
        slope = differences(lambda s: LOSSES[loss](s, label), before.layer.scores[CLASSES])
        return after.layer.gradient[CLASSES], -slope

    assert_all_close(pair(*step) for step in steps_of(online.SGD(loss)))


def test_the_margin():
    def pair(before, after, label):
        scores = before.layer.scores[CLASSES]
        slope = differences(lambda s: s[label] - np.delete(s, label).max(), scores)
        return after.layer.gradient[CLASSES], slope

    assert_all_close(pair(*step) for step in steps_of(online.PassiveAggressive()))


def objective(scores, noise, label=0, lean=0.0, label_share=0.0):
    """The label's log-likelihood through the transition matrix, with two cross-entropies."""
    forward = np.log(softmax(scores) @ noise.of_label[CLASSES])
    logs = log_softmax(scores)
    others = lean * noise.posterior[CLASSES] @ logs + label_share * logs[label]
    return (1 - lean - label_share) * forward + others


def scalar_gradient(before, after, rate):
    """Read back from the step that it caused."""
    return (after[0] - before[0]) * np.sqrt(after[1]) / rate


def test_the_sharpness_of_the_softmax():
    def pair(before, after, label):
        scores = before.layer.scores[CLASSES]
        [slope] = differences(
            lambda log: objective(np.exp(log) * scores, after.noise), before.log_sharpness[:1]
        )
        found = scalar_gradient(before.log_sharpness, after.log_sharpness, plain._SHARPNESS_RATE)
        return found, slope

    assert_all_close(pair(*step) for step in steps_of(online.SGD()))


def test_the_scores_label_weights_and_step_size_of_slim():
    def pair(before, after, label):
        scores = before.layer.scores[CLASSES]
        # The step size's gradient is the slope along the way that the weights have lately moved.
        lately = before.inputs.z[:4] @ (before.layer.weights - before.slim.trail)[:4]
        ways = np.vstack([np.eye(3), before.slim.unusual[:, CLASSES], lately[CLASSES]])
        slopes = differences(
            lambda moves: objective(
                scores + moves @ ways, after.noise, label, label_share=slim._LABEL_SHARE
            ),
            np.zeros(6),
        )
        old, new = before.slim, after.slim
        return [
            *after.layer.gradient[CLASSES],
            scalar_gradient(old.quick_weight, new.quick_weight, slim._SHARE_WEIGHT_RATE),
            scalar_gradient(old.slow_weight, new.slow_weight, slim._SHARE_WEIGHT_RATE),
            scalar_gradient(old.log_rate, new.log_rate, slim._META_RATE),
        ], slopes

    assert_all_close(pair(*step) for step in steps_of(online.RADSlim()))


@pytest.mark.parametrize(
    ("name", "lean"),
    [
        ("linear", networks._LINEAR_LEAN),
        ("table", networks._TABLE_LEAN),
        ("output", networks._NETWORK_LEAN),
        ("hidden", networks._NETWORK_LEAN),
    ],
)
def test_the_layers_of_the_committee(name, lean):
    def pair(before, after, label):
        def of_scores(scores):
            if name == "hidden":
                output = before.networks.output
                scores = np.maximum(scores, 0) @ output.weights + output.token_weights[0]
            return objective(scores[CLASSES], after.noise, label, lean, networks._LABEL_SHARE)

        slopes = differences(of_scores, getattr(before.networks, name).scores)
        return getattr(after.networks, name).gradient, slopes

    assert_all_close(pair(*step) for step in steps_of(online.RADVoting()))


def test_the_weights_of_the_vote():
    def pair(before, after, label):
        terms = before.stacker.terms[CLASSES]
        slopes = differences(lambda w: objective(terms @ w, after.noise), before.stacker.weights)
        return after.stacker.gradient, slopes

    assert_all_close(pair(*step) for step in steps_of(online.RADVoting()))
