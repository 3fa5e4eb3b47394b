import numpy as np
import pytest
from sklearn.datasets import load_digits
from streams_for_tests import PLAIN, accuracy, blobs, noisy

from labelsieve import online
from labelsieve.noise import even_matrix, flip_labels, next_class_matrix


def test_flipping_follows_the_matrix():
    truth = np.arange(30_000) % 3
    for matrix in (even_matrix(3, 0.3), next_class_matrix(3, 0.3)):
        counts = np.bincount(truth * 3 + flip_labels(truth, matrix)).reshape(3, 3)
        np.testing.assert_allclose(counts / 10_000, matrix, atol=0.015)


@pytest.mark.parametrize("make", [online.RADVoting, online.RADSlim, online.RAD])
@pytest.mark.parametrize("matrix", [np.eye(4), even_matrix(4, 0.3), next_class_matrix(4, 0.3)])
def test_the_noise_and_the_true_accuracy_are_estimated(make, matrix):
    X, truth = blobs(6000, classes=4)
    labels, model = flip_labels(truth, matrix), make()
    result = model.run(X, labels)
    assert accuracy(result, truth, 1000) > 0.95
    np.testing.assert_allclose(model.noise_matrix_, matrix, atol=0.06)
    assert model.noise_rate_ == pytest.approx(1 - matrix[0, 0], abs=0.04)
    assert result.p_right[1000:].mean() == pytest.approx(accuracy(result, truth, 1000), abs=0.04)
    assert np.mean((result.p_wrong > 0.5)[1000:] == (labels != truth)[1000:]) > 0.97


def test_a_burst_of_noise_after_a_clean_start_is_seen_at_once():
    X, truth = blobs(9000)
    labels = np.concatenate([truth[:5000], noisy(truth[5000:7000]), truth[7000:]])
    p_wrong = online.RADVoting().run(X, labels).p_wrong
    np.testing.assert_allclose(
        p_wrong.reshape(9, -1).mean(axis=1)[4:], [0, 0.3, 0.3, 0, 0], atol=0.04
    )


def test_p_wrong_is_calibrated_where_classes_overlap():
    # Pooled: where classes overlap, one stream's middle range can be off by 0.1 either way.
    streams = []
    for seed in range(8):
        X, truth = blobs(12_000, classes=4, spread=1.0, seed=seed)
        labels = noisy(truth, 0.2, seed=100 + seed)
        streams.append([online.RADVoting().run(X, labels).p_wrong[2000:], (labels != truth)[2000:]])
    p_wrong, wrong = np.hstack(streams)
    for low, high in [(0, 0.1), (0.1, 0.4), (0.4, 0.8), (0.8, 1)]:
        rows = (p_wrong >= low) & (p_wrong <= high)
        assert p_wrong[rows].mean() == pytest.approx(wrong[rows].mean(), abs=0.05)


@pytest.mark.parametrize(("rate", "least"), [(0, 0.95), (0.3, 0.91)])
def test_the_committee_learns_digits_in_one_pass(rate, least):
    X, truth = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(truth))
    result = online.RADVoting().run(X[order], noisy(truth[order], rate))
    assert accuracy(result, truth[order]) > least


def test_the_committee_uses_the_order_of_the_stream():
    rng = np.random.default_rng(0)
    price = rng.normal(size=4000).cumsum()
    above_recent = price > np.convolve(price, np.ones(30) / 30)[:4000]
    assert accuracy(online.RADVoting().run(price[:, None], above_recent), above_recent, 1000) > 0.9
    in_turn = np.arange(1000) % 7
    assert (
        accuracy(online.RADVoting().run(rng.normal(size=(1000, 2)), in_turn), in_turn, 200) > 0.99
    )


@pytest.mark.parametrize("make", PLAIN.values(), ids=PLAIN)
@pytest.mark.parametrize("doubtful", ["weight", "drop"])
def test_rad_helps_under_noise_and_costs_little_without(make, doubtful):
    X, truth = blobs(3000, classes=4, spread=1.3)
    for matrix, gain in [(np.eye(4), -0.01), (next_class_matrix(4, 0.3), 0.005)]:
        labels = flip_labels(truth, matrix)
        shielded = accuracy(online.RAD(make(), doubtful=doubtful).run(X, labels), truth)
        assert shielded > accuracy(make().run(X, labels), truth) + gain
        assert shielded > 0.7


def test_the_default_follows_drift_where_the_published_gate_freezes():
    X, truth = blobs(4000)
    truth[2000:] = (truth[2000:] + 1) % 3
    labels = noisy(truth, 0.2)
    for model in (online.RAD(), online.RADVoting(), online.RADSlim()):
        assert accuracy(model.run(X, labels), truth, 2700) > 0.93
    assert accuracy(online.RAD(quality="agreement").run(X, labels), truth, 2700) < 0.2


@pytest.mark.parametrize("make", [online.RADVoting, online.RAD, online.RADSlim])
def test_a_trusted_start_helps_under_heavy_noise(make):
    X, truth = blobs(700, classes=5)
    labels, trusted = noisy(truth, 0.6), np.arange(700) < 200
    started = make().run(X, np.where(trusted, truth, labels), trusted=trusted)
    cold = make().run(X[200:], labels[200:])
    assert (started.p_wrong[:200] < 1e-6).all()
    assert accuracy(started, truth, 200) > accuracy(cold, truth[200:]) + 0.1


def test_slim_stays_under_64_kb():
    X, truth = blobs(3000, columns=45, classes=10)
    rows = [dict(enumerate([*row, *(f"{i} {j}" for j in range(5))])) for i, row in enumerate(X)]
    model = online.RADSlim()
    assert accuracy(model.run(rows, truth), truth, 500) > 0.98
    assert 0 < model.nbytes < 64_000
