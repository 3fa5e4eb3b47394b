"""Every way into a learner gives the same answers."""

import copy
import datetime as dt
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from river import checks, linear_model, naive_bayes, preprocessing, tree
from scipy import sparse
from streams_for_tests import LEARNERS, accuracy, as_dicts, blobs, every_learner, noisy

from labelsieve import InputError, online


def messy_stream(rows=500):
    """Every kind of cell, with features and classes that keep appearing, past 16 of each."""
    rng, records, labels = np.random.default_rng(1), [], []
    for i in range(rows):
        label = int(rng.integers(2 + i // 25))
        record = {f"x{j}": rng.normal(label % (j + 2)) for j in range(2 + i // 20)}
        record["colour"] = ["red", "green", "Dark blue", None][(label + rng.integers(2)) % 4]
        record["note"] = f"word{label} and word{rng.integers(30)}"
        record["when"] = dt.datetime(2024, 1, 1) + dt.timedelta(hours=7 * i)
        record["either"] = [1, "one", True, np.nan][rng.integers(4)]
        records.append({name: cell for name, cell in record.items() if rng.random() > 0.1})
        labels.append(None if rng.random() < 0.1 else f"class {label}")
    return records, labels


def one_by_one(model, rows, labels):
    answers = []
    for x, y in zip(rows, labels, strict=True):
        confidence = max(model.predict_proba_one(x).values(), default=np.nan)
        answers.append((model.predict_one(x), confidence, model.p_wrong_one(x, y)))
        model.learn_one(x, y)
    return list(zip(*answers, strict=True))


def in_blocks(model, rows, labels, size):
    parts = [model.run(rows[i : i + size], labels[i : i + size]) for i in range(0, len(rows), size)]
    names = ("predicted", "confidence", "p_wrong")
    return [[value for part in parts for value in getattr(part, name)] for name in names]


def assert_same(first, second):
    assert list(first[0]) == list(second[0])
    np.testing.assert_allclose(first[1], second[1], atol=1e-6)
    np.testing.assert_array_equal(np.float32(first[2]), np.float32(second[2]))


@every_learner
@pytest.mark.parametrize("size", [1, 37, 500])
def test_blocks_of_any_size_agree_with_single_rows(make, size):
    rows, labels = messy_stream()
    assert_same(one_by_one(make(), rows, labels), in_blocks(make(), rows, labels, size))


CELLS = st.none() | st.floats() | st.integers(-5, 5) | st.booleans() | st.text("aB ", max_size=4)
LESSONS = st.tuples(
    st.dictionaries(st.sampled_from("abcd"), CELLS), st.sampled_from([None, 0, 1, "z"])
)


@pytest.mark.parametrize("name", ["voting", "slim", "arow", "rad"])
@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(LESSONS, min_size=1, max_size=25), st.integers(1, 25))
def test_any_rows_agree_and_give_probabilities(name, lessons, size):
    rows, labels = map(list, zip(*lessons, strict=True))
    model = LEARNERS[name]()
    assert_same(one_by_one(LEARNERS[name](), rows, labels), in_blocks(model, rows, labels, size))
    if len(model.classes_):
        np.testing.assert_allclose(model.predict_proba(rows).sum(axis=1), 1)


def test_long_streams_agree_after_every_memory_has_wrapped():
    X, truth = blobs(9000, spread=0.7)
    rows, labels = as_dicts(X), noisy(truth)
    expected = one_by_one(online.RADVoting(), rows, labels)
    assert_same(expected, in_blocks(online.RADVoting(), X, labels, 9000))


@pytest.mark.parametrize("name", ["voting", "cross_entropy"])
def test_features_past_the_dense_limit_are_hashed_and_still_learned(name):
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=200)
    rows = [{f"x{j}": rng.normal() * 0.01 for j in range(1030)} for _ in labels]
    for row, label in zip(rows, labels, strict=True):
        row |= {f"x{j}": 0.0 for j in range(1020)} | {"z": "yes" if label else "never"}
    answers = in_blocks(LEARNERS[name](), rows, labels, 64)
    assert_same(one_by_one(LEARNERS[name](), rows, labels), answers)
    assert np.mean(np.array(answers[0][120:]) == labels[120:]) > 0.9


def test_every_kind_of_table_gives_the_same_answers():
    X, truth = blobs(300, columns=12)
    X[X < 0] = 0
    names = [f"x{j}" for j in range(12)]
    expected = online.RADVoting().run(X, truth).p_wrong
    for table, labels in [
        (X.tolist(), truth.tolist()),
        (np.asfortranarray(X), truth[:, None]),
        (sparse.csc_array(X), iter(truth)),
        (
            pd.DataFrame(X, columns=names, index=np.arange(300)[::-1]),
            pd.Series(truth, np.arange(300)[::-1], "Int64"),
        ),
        (pl.DataFrame(X, names).select(reversed(names)), pl.Series(truth)),
        (as_dicts(X), pd.Categorical(np.array(["c", "a", "b"])[truth])),
    ]:
        np.testing.assert_array_equal(online.RADVoting().run(table, labels).p_wrong, expected)


def test_frames_of_mixed_columns_agree_with_dicts():
    rows, labels = messy_stream(200)
    rows = [{k: v for k, v in row.items() if k != "either"} for row in rows]
    expected = online.RADVoting().run(rows, labels).p_wrong
    frame = pl.DataFrame(rows, infer_schema_length=None)
    in_paris = pl.col("when").dt.replace_time_zone("UTC").dt.convert_time_zone("Europe/Paris")
    for table in (
        frame,
        frame.with_columns(pl.col("colour").cast(pl.Categorical), in_paris),
        pd.DataFrame(rows),
        pd.DataFrame(rows).convert_dtypes(),
        pd.DataFrame(rows).assign(when=lambda d: d["when"].dt.tz_localize("UTC")),
    ):
        result = online.RADVoting().run(table, pl.Series(labels))
        np.testing.assert_array_equal(result.p_wrong, expected)


@every_learner
def test_texts_and_wide_sparse_rows_are_learned(make):
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=800)
    words = rng.integers(20, size=(800, 4)) + 20 * truth[:, None]
    texts = [" ".join(f"w{word}" for word in row) for row in words]
    cells = (np.ones(words.size), (np.arange(800).repeat(4), words.ravel() * 1000))
    for table in (texts, sparse.csr_array(cells)):
        assert accuracy(make().run(table, truth), truth, 400) > 0.9


@every_learner
def test_partial_fit_and_predict_follow_scikit_learn(make):
    X, truth = blobs(600)
    names = np.array(["cow", "ant", "bee"])[truth]
    model = make().partial_fit(X[:500], names[:500], classes=["ant", "bee", "cow", "doe"])
    proba = model.predict_proba(X[500:])
    assert model.classes_.tolist() == ["ant", "bee", "cow", "doe"]
    assert (proba[:, 3] == 0).all()
    assert (model.classes_[proba.argmax(axis=1)] == model.predict(X[500:])).all()
    assert np.mean(model.predict(X[500:]) == names[500:]) > 0.9
    last = model.predict_proba_one(dict(enumerate(X[-1])))
    np.testing.assert_allclose(
        proba[-1, :3], [last[name] for name in model.classes_[:3]], atol=1e-6
    )


@every_learner
def test_predicting_and_copying_change_nothing(make):
    X, truth = blobs(400)
    expected = make().run(X, truth).p_wrong[200:]
    model = make().partial_fit(X[:200], truth[:200])
    model.predict(X * 9)
    model.predict_proba_one({0: 5.0, "unknown": "some words"})
    for twin in (pickle.loads(pickle.dumps(model)), copy.copy(model), model):
        np.testing.assert_array_equal(twin.run(X[200:], truth[200:]).p_wrong, expected)


def test_predicting_from_wholly_other_columns_is_refused():
    X, truth = blobs(50)
    model = online.RADVoting().partial_fit(pl.DataFrame(X), truth)
    with pytest.raises(InputError, match="knows only those such as 'column_0'"):
        model.predict(X)


def test_the_seed_decides():
    X, truth = blobs(300)
    first, again, other = (
        online.RADVoting(seed).run(X, truth).confidence[1:] for seed in (1, 1, 2)
    )
    assert (first == again).all()
    assert (first != other).any()


@pytest.mark.slow
@pytest.mark.parametrize(
    "make", [*LEARNERS.values(), lambda: online.RAD(tree.HoeffdingTreeClassifier())]
)
def test_rivers_estimator_checks(make):
    checks.check_estimator(make().as_river())


def test_the_river_form_is_the_same_learner_and_its_clone_is_fresh():
    model = online.RAD(online.AROW(r=2.0))
    pipeline = preprocessing.StandardScaler() | model.as_river()
    pipeline.learn_one({"a": 1.0}, "x")
    assert model.predict_one({"a": 0.0}) == pipeline.predict_one({"a": 1.0}) == "x"
    fresh = pipeline.clone()
    assert fresh.predict_one({"a": 1.0}) is None
    assert repr(fresh[-1].learner) == repr(model)


@pytest.mark.parametrize(
    "make",
    [
        linear_model.PAClassifier,
        naive_bayes.GaussianNB,
        lambda: preprocessing.StandardScaler() | linear_model.LogisticRegression(),
    ],
)
def test_rad_takes_river_classifiers(make):
    X, truth = blobs(1200, classes=2)
    X[300, 1] = np.nan
    labels = noisy(truth).astype(bool).tolist()
    answers = in_blocks(online.RAD(make()), X, labels, 500)
    assert_same(one_by_one(online.RAD(make()), as_dicts(X), labels), answers)
    assert np.mean(np.array(answers[0][400:]) == truth[400:]) > 0.95


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.run([[1], [2]], [0]), "X has 2 rows and y has 1"),
        (lambda m: m.run([1, 2], [0, 1]), "reshape"),
        (lambda m: m.run({"a": 1}, [0]), "learn_one"),
        (lambda m: m.run([[1], [2]], [[0, 1], [1, 1]]), "several labels"),
        (lambda m: m.run(np.zeros((2000, 1)), np.arange(2000) / 7), "more than 1,000"),
        (lambda m: m.learn_one([1, 2], 0), "must be a dict"),
        (lambda m: m.learn_one({"a": 1}, [0, 1]), "several labels"),
        (lambda m: m.learn_one({"a": [1, 2]}, 0), "'a' holds a list"),
        (lambda m: online.SGD(loss="hinge"), "one of 'cross_entropy'"),
        (lambda m: online.AROW(r=0), "above 0"),
        (lambda m: online.RAD(online.SGD), "cannot learn row by row"),
    ],
)
def test_bad_input_is_explained_and_nothing_is_learned(call, message):
    model = online.RADSlim()
    with pytest.raises(InputError, match=message):
        call(model)
    assert len(model.classes_) == 0
