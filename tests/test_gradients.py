"""Each gradient that was derived by hand, against finite differences of its objective."""

import numpy as np
import pytest
from scipy import sparse, special

from labelsieve.compiled import zeros
from labelsieve.compiled.lanes import WIDTH
from labelsieve.detect.consensus import worth_of_a_vote
from labelsieve.detect.members.linear import FOLDS, _descend
from labelsieve.detect.stacking import posterior
from labelsieve.detect.stacking_fit import Fit
from labelsieve.noise import even_matrix, flip_labels


def differences(function, point, step):
    """Central ones, with the derivative's axis first."""
    moves = step * np.eye(point.size).reshape(-1, *point.shape)
    return np.array([function(point + move) - function(point - move) for move in moves]) / (
        2 * step
    )


def stacking_fit(classes, rows, is_reviewed, noise_bonus):
    """Away from the optimum, where no part of the gradient is 0."""
    random = np.random.default_rng(1)
    truth = random.integers(classes, size=rows)
    scores = (np.eye(classes)[truth].T + random.normal(size=(3, classes, rows))).astype(np.float32)
    labels = flip_labels(truth, even_matrix(classes, 0.2), seed=2)
    trusted = random.random(rows) < 0.2 * is_reviewed
    checked = 20 * random.random((classes, classes)) if is_reviewed else None
    fit = Fit(scores, labels, trusted, checked)
    fit.start_from_guesses()
    fit.precision = fit.precision + 10 * random.random(classes)
    fit.noise_bonus = noise_bonus
    move_to(fit, fit.values / 2 + random.normal(0, 0.3, len(fit.values)))
    return fit


def move_to(fit, values):
    fit.values = values
    fit._expect()
    return fit


@pytest.mark.parametrize("is_reviewed", [False, True])
@pytest.mark.parametrize(("classes", "rows"), [(2, 200), (4, 200), (10, 12_000)])
def test_the_stacking_objective(classes, rows, is_reviewed):
    fit = stacking_fit(classes, rows, is_reviewed, noise_bonus=0.3)
    assert (len(fit.labels) < rows) == (rows > 200)  # a large table is fitted on a weighted sample
    gradient = fit._priors()[0] + fit._row_gradients() @ fit.counts
    expected = differences(lambda values: move_to(fit, values)._objective(), fit.values, 0.02)
    np.testing.assert_allclose(gradient, expected, rtol=2e-3, atol=rows * 1e-5)


@pytest.mark.parametrize("is_reviewed", [False, True])
def test_the_curvature_of_the_priors(is_reviewed):
    fit = stacking_fit(4, 200, is_reviewed, noise_bonus=0)  # Fisher scoring leaves the bonus out
    curvature = fit._priors()[1]
    expected = -differences(lambda values: move_to(fit, values)._priors()[0], fit.values, 1e-5)
    np.testing.assert_allclose(curvature, expected, atol=1e-6)


def test_the_posterior_is_the_gradient_of_the_log_likelihood_in_the_log_probabilities():
    random = np.random.default_rng(0)
    proba, matrix = random.dirichlet(np.ones(3), 6), random.dirichlet(np.ones(3), 3)
    labels, trusted = np.arange(6) % 3, np.arange(6) == 4
    chances = np.where(trusted[:, None], np.eye(3)[labels], matrix.T[labels])
    expected = differences(
        lambda logs: np.log((np.exp(logs) * chances).sum(1)).sum(), np.log(proba), 1e-5
    )
    np.testing.assert_allclose(
        posterior(proba, labels, matrix, trusted).ravel(), expected, atol=1e-8
    )


def test_the_worth_of_a_vote_is_the_expected_fall_in_entropy():
    random = np.random.default_rng(0)
    chances, crowd = random.dirichlet(np.ones(3), 5), random.dirichlet(np.ones(3), 3)
    joint = chances[:, :, None] * crowd  # row, true class, vote
    votes = joint.sum(axis=1)
    after = (votes * special.entr(joint / votes[:, None]).sum(axis=1)).sum(axis=1)
    found = worth_of_a_vote(crowd, chances)
    np.testing.assert_allclose(found, (special.entr(chances).sum(axis=1) - after) / np.log(2))


@pytest.mark.parametrize("classes", [2, 3])
def test_a_step_of_softmax_regression_in_every_fold_but_the_row_s_own(classes):
    x, label, fold = np.array([0.5, 0, -2, 1], np.float32), 1, 3
    row, weights = sparse.csr_array(x[None]), zeros(len(x), classes, WIDTH)
    weights[:] = np.random.default_rng(0).normal(size=weights.shape)
    before, steps = weights.astype(float), np.linspace(0.1, 0.6, WIDTH, dtype=np.float32)
    lane_folds = np.tile(np.arange(FOLDS, dtype=np.float32), 2)
    _descend(
        (row.indptr.astype(np.int64), row.indices.astype(np.int32), row.data),
        *(np.array([value], np.int32) for value in (0, label, fold)),
        *(lane_folds, steps, zeros(classes, WIDTH), weights),
    )
    for lane in range(WIDTH):
        gradient = differences(lambda w: special.log_softmax(x @ w)[label], before[..., lane], 1e-5)
        expected = steps[lane] * gradient * (lane_folds[lane] != fold)
        np.testing.assert_allclose((weights - before)[..., lane].ravel(), expected, atol=1e-4)
