"""Inputs that break stream learners."""

import numpy as np
import pytest
from streams_for_tests import accuracy, as_dicts, blobs, every_learner, noisy

import labelsieve as ls

X, TRUTH = blobs(spread=1.5)


def assert_unharmed(make, rows, labels, start=600):
    usual = accuracy(make().run(X, TRUTH), TRUTH, start)
    result = make().run(rows, labels)
    assert usual > 0.85
    assert accuracy(result, TRUTH, start) > usual - 0.015
    assert np.isfinite(result.confidence[1:]).all()
    assert np.isfinite(result.p_wrong).all()


@every_learner
@pytest.mark.parametrize("cell", [np.nan, np.inf, -np.inf, None, 1e300])
@pytest.mark.parametrize("row", [0, 500])
def test_a_bad_cell_is_a_missing_one(make, cell, row):
    rows, without = as_dicts(X), as_dicts(X)
    rows[row][2] = cell
    del without[row][2]
    assert_unharmed(make, rows, TRUTH)
    expected = make().run(without[:700], TRUTH[:700]).confidence
    np.testing.assert_array_equal(make().run(rows[:700], TRUTH[:700]).confidence, expected)


@every_learner
@pytest.mark.parametrize("row", [0, 1, 500])
def test_one_wild_value_does_not_blind_its_column(make, row):
    wild = X.copy()
    wild[row] = 1e12
    assert_unharmed(make, wild, TRUTH)


@every_learner
def test_a_stray_class_is_absorbed(make):
    labels = TRUTH.copy()
    labels[500] = 99
    assert_unharmed(make, X, labels)


@every_learner
def test_a_feature_that_comes_and_goes_is_absorbed(make):
    rows = as_dicts(X)
    for row in rows[300:500]:
        row["passing"] = row[0] * 100
    assert_unharmed(make, rows, TRUTH)


@every_learner
def test_a_feature_that_appears_late_is_used(make):
    rng = np.random.default_rng(0)
    rows = [{"noise": value} for value in rng.normal(size=3000)]
    truth = rng.integers(2, size=3000)
    for row, label in zip(rows[150:], truth[150:], strict=True):
        row["telling"] = 4.0 * label + rng.normal()
    assert accuracy(make().run(rows, truth), truth, 2000) > 0.9


@every_learner
def test_before_learning_there_is_no_class(make):
    model = make()
    assert model.predict_proba_one({"a": 1.0}) == {}
    assert model.predict_one({"a": 1.0}) is None
    assert model.predict(X[:2]).tolist() == [None, None]
    assert model.predict_proba(X[:2]).shape == (2, 0)
    result = model.run(X[:2], ["x", "x"])
    assert result.predicted.tolist() == [None, "x"]
    assert np.isnan(result.confidence[0])


@every_learner
@pytest.mark.parametrize("blank", [None, np.nan])
def test_a_row_with_no_label_is_predicted_but_not_learned(make, blank):
    labelled = np.arange(600) % 3 != 2
    labels = [label if keep else blank for label, keep in zip(TRUTH, labelled, strict=False)]
    result = make().run(X[:600], labels)
    alone = make().run(X[:600][labelled], TRUTH[:600][labelled])
    np.testing.assert_array_equal(result.confidence[labelled], alone.confidence)
    assert np.isnan(result.p_wrong[~labelled]).all()
    assert np.mean(result.predicted[~labelled] == TRUTH[:600][~labelled]) > 0.8


@every_learner
@pytest.mark.parametrize("t", [1, 37, 400])
def test_nothing_peeks(make, t):
    labels = noisy(TRUTH[:600])
    changed = np.concatenate([labels[:t], labels[t:] + np.arange(600 - t) % 20 + 1])
    later = np.vstack([X[: t + 1], X[t + 1 : 600] * 1000])
    first, second = make().run(X[:600], labels), make().run(later, changed)
    assert first.predicted[: t + 1].tolist() == second.predicted[: t + 1].tolist()
    np.testing.assert_array_equal(first.confidence[: t + 1], second.confidence[: t + 1])
    assert not np.array_equal(first.confidence[t + 1 :], second.confidence[t + 1 :])


@pytest.mark.slow
def test_ten_million_rows_leave_the_state_as_small_and_the_learner_as_good():
    X, truth = blobs(500_000)
    model, monitor, sizes, accuracies = ls.online.RADSlim(), ls.online.Monitor(), set(), []
    for seed in range(20):
        result = model.run(X, noisy(truth, seed=seed))
        monitor.update(result)
        sizes.add(model.nbytes + sum(array.nbytes for array in monitor.watch))
        accuracies.append(accuracy(result, truth))
    assert min(accuracies) > accuracies[0] - 0.003 > 0.95
    assert (monitor.rows, len(sizes)) == (10_000_000, 1)
