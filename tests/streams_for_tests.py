"""Seeded streams, and the learners that every contract is checked on."""

from functools import partial

import numpy as np
import pytest

from labelsieve import online
from labelsieve.noise import even_matrix, flip_labels

PLAIN = {
    "perceptron": online.Perceptron,
    **{form: partial(online.PassiveAggressive, form) for form in ("pa", "pa1", "pa2")},
    **{
        loss: partial(online.SGD, loss)
        for loss in ("cross_entropy", "huber", "tukey", "gce", "symmetric")
    },
    "decaying": partial(online.SGD, adaptive=False),
    "arow": online.AROW,
    "svm": online.KernelSVM,
}
LEARNERS = {
    "voting": online.RADVoting,
    "slim": online.RADSlim,
    "rad": online.RAD,
    "gate": partial(online.RAD, quality="agreement"),
    **{name: PLAIN[name] for name in ("perceptron", "pa1", "cross_entropy", "arow", "svm")},
}

every_learner = pytest.mark.parametrize("make", LEARNERS.values(), ids=LEARNERS)


def blobs(rows=2000, columns=6, classes=3, spread=2.0, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.integers(classes, size=rows)
    centres = spread * rng.normal(size=(classes, columns))
    return centres[truth] + rng.normal(size=(rows, columns)), truth


def noisy(truth, rate=0.3, seed=0):
    return flip_labels(truth, even_matrix(truth.max() + 1, rate), seed)


def as_dicts(X):
    return [dict(enumerate(row)) for row in X.tolist()]


def accuracy(result, truth, start=0):
    return np.mean(result.predicted[start:] == truth[start:])
