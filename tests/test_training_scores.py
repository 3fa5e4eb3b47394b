"""What `train` reports of each class, with and without class weights."""

import json

import numpy as np
import polars as pl
import pytest
from tables_for_tests import blobs, rare_fraud, run

import labelsieve as ls
from labelsieve.training.scoring import ClassScore, Predictions

NAMES = np.array(["common", "rare"])


def lopsided(rows=400, seed=0):
    X, truth = blobs(rows, classes=2, apart=1.5, seed=seed, shares=[0.85, 0.15])
    return pl.DataFrame(X).with_columns(label=NAMES[truth])


def train(*arguments, code=0):
    return run("train", "t.csv", "--label", "label", "--out", "m", *arguments, code=code)


def recall_of_saved_model():
    new = lopsided(2000, seed=1).filter(label="rare")
    return ls.RobustClassifier.load("m").score(new, new["label"])


@pytest.fixture(autouse=True)
def in_a_folder_with_a_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lopsided().write_csv("t.csv")


def test_precision_and_recall_by_hand():
    predictions = Predictions(np.array([0, 0, 0, 0, 1, 2]), np.array([0, 0, 0, 1, 1, 1]))
    assert predictions.by_class(list("abcd")) == [
        ClassScore("a", 4, 3, 1, 0.75),
        ClassScore("b", 1, 3, 1 / 3, 1),
        ClassScore("c", 1, 0, None, 0),
        ClassScore("d", 0, 0, None, None),
    ]


@pytest.mark.parametrize("model", ["robust", "linear", "robust-linear"])
def test_the_scores_are_those_of_the_model_with_its_weights(model):
    summary = json.loads(train("--model", model, "--class-weight", "Rare=30", "--json").stdout)
    common, rare = summary["by_class"]
    assert summary["is_weighted"] and summary["accuracy_estimated"] is None
    assert rare["recall_given"] == pytest.approx(recall_of_saved_model(), abs=0.2)
    assert rare["recall_given"] > 0.7 and common["recall_given"] < 0.95


def test_a_wrapped_estimator_is_scored_and_not_the_committee_that_cleaned_its_rows():
    X = np.random.default_rng(0).normal(size=(400, 2))
    pl.DataFrame(X).with_columns(label=X[:, 0] * X[:, 1] > 0).write_csv("t.csv")
    assert ls.train("t.csv", "label", out="m", model="robust-linear").accuracy_given < 0.7


@pytest.mark.slow
def test_missed_fraud_is_plain_behind_a_high_accuracy():
    X, _, y = rare_fraud()
    pl.DataFrame(X).with_columns(label=np.array(["ok", "fraud"])[y]).write_csv("t.csv")
    lines = train().stderr.splitlines()
    assert "99." in lines[1] and "of the given labels" in lines[1]
    assert lines[3].split()[0] == "fraud" and lines[3].endswith("mostly missed")
    assert lines[5].startswith("--class-weight balanced")
    assert "mostly missed" not in train("--class-weight", "balanced").stderr


def test_many_classes_are_printed_briefly():
    X, y = blobs(400, classes=40)
    pl.DataFrame(X).with_columns(label=pl.Series(y).cast(str) + "x" * 100).write_csv("t.csv")
    printed = train("--model", "bayes").stderr
    assert "Of all 40 classes" in printed
    assert len(printed.splitlines()) < 20 and max(map(len, printed.splitlines())) <= 100


@pytest.mark.slow
@pytest.mark.parametrize("model", ["robust", "linear"])
def test_class_weights_go_with_answers(model):
    ls.audit_file("t.csv", "label", out="audit")
    audit = ls.Audit.load("audit")
    audit.answer(rows := audit.next_rows(40, only_random=True), lopsided()["label"][rows])
    audit.save("audit")
    summary = ls.train(answers="audit", out="m", model=model, class_weight={"rare": 10})
    assert summary.by_class[1].recall_given > 0.6 and recall_of_saved_model() > 0.7
    assert summary.accuracy_estimated == summary.gain.after < 0.85
    assert ls.train(answers="audit", out="m", model=model).by_class[1].recall_given < 0.6


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (["rare"], "CLASS=WEIGHT"),
        (["rare=much"], "CLASS=WEIGHT"),
        (["balanced", "rare=2"], "balanced alone"),
        (["rare=2", "rare=3"], "two weights"),
        (["rare=2", "Rare=3"], "two weights"),
        (["rare=-1"], "0 or more"),
        (["rare=nan"], "finite"),
        (["fraud=2"], "The classes are 'common', 'rare'"),
    ],
)
def test_bad_class_weights_are_named(weights, message):
    assert message in train(*(f"--class-weight={one}" for one in weights), code=2).stderr
