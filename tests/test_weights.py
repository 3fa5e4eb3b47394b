"""Weights of classes and of rows, in the estimator."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tables_for_tests import blobs, noisy, rare_fraud

import labelsieve as ls
from labelsieve.models.weighted_committee import shifted

STRATEGIES = ["drop", "reweight", "relabel", "keep"]


def contradicting(agreeing):
    """Two groups of rows with opposite rules, and rows far from both on which all agree."""
    X, group = np.random.default_rng(0).normal(size=(300 + agreeing, 3)), np.arange(300) % 2
    X[300:, 1] += 8
    y = (X[:, 0] > 0) ^ np.r_[group, np.zeros(agreeing, int)]
    return X, y, np.r_[group, np.full(agreeing, -1)]


@pytest.mark.slow
def test_a_balance_finds_rare_fraud_and_judges_the_labels_the_same():
    (X, _, y), (X_new, truth, _) = rare_fraud(), rare_fraud(20_000, seed=1)
    plain, balanced = (ls.RobustClassifier(class_weight=w).fit(X, y) for w in (None, "balanced"))
    assert plain.predict(X_new)[truth == 1].mean() < 0.5
    guesses = balanced.predict(X_new)
    assert guesses[truth == 1].mean() > 0.75 and guesses[truth == 0].mean() < 0.15
    assert np.array_equal(plain.p_wrong_, balanced.p_wrong_)


@pytest.mark.parametrize("blur", [None, np.float32(0.1 + 0.7 * np.eye(3))])
def test_class_weights_multiply_the_odds(blur):
    X, y = blobs(120, apart=2)
    model, weights = ls.RobustClassifier().fit(X, y), np.array([5.0, 1, 0])
    model.committee_ = replace(
        model.committee_, stacker=replace(model.committee_.stacker, blur=blur)
    )
    expected = model.predict_proba(X) * weights
    model.committee_ = shifted(model.committee_, weights)
    assert model.predict_proba(X) == pytest.approx(expected / expected.sum(1)[:, None], abs=1e-4)


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize(
    "estimator", [make_pipeline(StandardScaler(), LogisticRegression()), KNeighborsClassifier(15)]
)
def test_a_wrapped_estimator_favours_a_heavy_class(estimator, strategy):
    X, y = blobs(200, classes=2, apart=2)
    heavy = ls.RobustClassifier(estimator, strategy=strategy, class_weight={1: 10})
    if strategy == "reweight" and isinstance(estimator, KNeighborsClassifier):
        with pytest.raises(ls.InputError, match="takes no sample_weight"):
            heavy.fit(X, y)
    else:
        assert heavy.fit(X, y).predict(X).mean() > y.mean() + 0.1


@pytest.mark.parametrize("estimator", [None, ls.named_model("knn"), ls.named_model("robust")])
def test_class_weights_are_saved(estimator, tmp_path):
    X, y = blobs(120, apart=2)
    model = ls.RobustClassifier(estimator, strategy="keep", class_weight={0: 0}).fit(X, y)
    model.save(tmp_path / "m")
    loaded = ls.RobustClassifier.load(tmp_path / "m")
    assert loaded.class_weight == {0: 0} and set(loaded.predict(X)) == {1, 2}
    assert loaded.predict_proba(X) == pytest.approx(model.predict_proba(X))


@pytest.mark.parametrize("agreeing", [0, 300])
@pytest.mark.parametrize("heavy", [0, 1])
def test_row_weights_decide_between_contradicting_groups(heavy, agreeing):
    X, y, group = contradicting(agreeing)
    model = ls.RobustClassifier().fit(X, y, sample_weight=np.where(group == heavy, 10, 1))
    X_new = np.random.default_rng(1).normal(size=(500, 3))
    assert model.score(X_new, (X_new[:, 0] > 0) ^ heavy) > 0.8


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_row_weights_reach_a_wrapped_estimator(strategy):
    X, y, group = contradicting(0)
    model = ls.RobustClassifier(LogisticRegression(), strategy=strategy)
    model.fit(X, y, sample_weight=np.where(group == 1, 10, 1))
    assert model.score(X[group == 1], y[group == 1]) > 0.85


def test_heavy_rows_of_one_class_are_a_weight_of_that_class():
    X, y = blobs(200, classes=2, apart=2)
    by_rows = ls.RobustClassifier().fit(X, y, sample_weight=np.where(y == 1, 5, 1))
    by_class = ls.RobustClassifier(class_weight={1: 5}).fit(X, y)
    assert np.mean(by_rows.predict(X) == by_class.predict(X)) > 0.88
    assert by_rows.predict(X).mean() > y.mean() + 0.05
    assert np.array_equal(by_rows.p_wrong_, by_class.p_wrong_)


def test_rows_of_weight_zero_play_no_part():
    X, truth = blobs(150)
    frame, y = (
        pd.DataFrame(X, columns=list("abcde")),
        pd.Series(noisy(truth)).map("xyz".__getitem__),
    )
    y[:30], groups = "junk", np.arange(150) // 2
    weighted = ls.RobustClassifier().fit(frame, y, groups, sample_weight=np.arange(150) >= 30)
    without = ls.RobustClassifier().fit(frame[30:], y[30:], groups[30:])
    assert np.array_equal(weighted.predict_proba(frame), without.predict_proba(frame))
    assert np.isnan(weighted.p_wrong_[:30]).all() and not weighted.flagged_[:30].any()
    assert np.array_equal(weighted.p_wrong_[30:], without.p_wrong_)


def test_weights_of_any_size_give_chances():
    (X, y), random = blobs(150), np.random.default_rng(0)
    model = ls.RobustClassifier(class_weight="balanced")
    model.fit(X, random.permutation(y), sample_weight=10 ** random.uniform(-300, 308, 150))
    assert np.isfinite(model.predict_proba(X)).all()


@pytest.mark.parametrize("name", [None, "tree"])
def test_a_rows_own_weight_leaves_no_trace_in_a_model(name):
    (X, y), weights = blobs(150, apart=3), np.random.default_rng(0).uniform(1, 3, 150)
    model = ls.RobustClassifier(name and ls.named_model(name), strategy="keep")
    one, other = (
        model.fit(X, y, sample_weight=np.r_[own, weights[1:]]).predict_proba(X)
        for own in (3.5, 54321.25)
    )
    assert np.array_equal(one, other)


@pytest.mark.parametrize(
    ("class_weight", "sample_weight", "message"),
    [
        (None, [1, -1] * 15, "-1.0 in row 1"),
        (None, [np.nan] * 30, "nan in row 0"),
        (None, [1] * 29, "30 rows and sample_weight has 29"),
        (None, ["heavy"] * 30, "must hold numbers"),
        (None, [0] * 30, "Every sample_weight is zero"),
        ("even", None, 'Pass "balanced"'),
        ({7: 2}, None, "7, which is no class. The classes are 0, 1, 2"),
        ({0: -1}, None, "class 0 has the weight -1"),
        ({0: np.nan}, None, "class 0 has the weight nan"),
        ({0: 0, 1: 0, 2: 0}, None, "Every class has the weight zero"),
    ],
)
def test_bad_weights_are_named(class_weight, sample_weight, message):
    with pytest.raises(ls.InputError, match=message):
        ls.RobustClassifier(class_weight=class_weight).fit(*blobs(30), sample_weight=sample_weight)


def test_an_estimator_that_cannot_be_weighted_is_refused():
    with pytest.raises(ls.InputError, match="takes no sample_weight"):
        ls.RobustClassifier(KNeighborsClassifier()).fit(*blobs(30), sample_weight=np.ones(30))
    with pytest.raises(ls.InputError, match="takes no weights and gives no chances"):
        ls.RobustClassifier(ls.named_model("mcs"), class_weight="balanced").fit(*blobs(30))
