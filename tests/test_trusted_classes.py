"""Labels that are known to be right: `--trust-class`."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from reviews_for_tests import TABLE, audit, exported, review, reviewed
from tables_for_tests import blobs, noisy, run

import labelsieve as ls
from labelsieve.review.teaching import lesson_of

X, TRUTH = blobs(300)
Y = noisy(TRUTH)  # so the data does speak against some labels of each class
VOTES = pl.DataFrame({"row": [*range(300)] * 2, "annotator": ["a"] * 300 + ["b"] * 300})
JUDGES = {
    "features": {},
    "filter": {"filter": "enn"},
    "proba": {"proba": np.eye(3)[TRUTH] * 0.97 + 0.01},
    "votes": {"votes": VOTES.with_columns(vote=np.tile(TRUTH, 2))},
}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("judge", JUDGES)
def test_trusted_rows_are_never_doubted_or_offered(judge):
    found, trusted = ls.audit(X, Y, trust_class=0, **JUDGES[judge]), Y == 0
    for goal, count in (("find", 40), ("fix", 40), ("find", 300)):
        assert not found.flagged[trusted].any() and not found.p_wrong[trusted].any()
        assert set(found.suggested[trusted]) == {0} and set(found.kind[trusted]) == {"safe"}
        assert found.flagged[~trusted & (Y != TRUTH)].mean() > 0.7
        rows = found.next_rows(count, goal=goal)
        assert not trusted[rows].any()
        found.answer(rows, TRUTH[rows])
        found.save("a")
        found = ls.Audit.load("a")
    assert set(lesson_of(found.queue).labels[trusted]) == {0}
    rate = found.error_rate()
    assert rate.low == rate.high == np.mean(~trusted & (Y != TRUTH))
    assert (rate.labelled, rate.answered) == (300, np.sum(~trusted))
    assert found.class_error_rates()[0].high == 0
    if judge == "votes":
        assert set(found.consensus().filter(trusted)["consensus"]) == {0}


def test_fraud_that_was_missed_is_found_where_confirmed_fraud_is_trusted():
    features, truth = blobs(1000, classes=2, shares=[0.9, 0.1])
    is_missed = (truth == 1) & (np.arange(1000) % 3 == 0)
    found = ls.audit(features, (truth == 1) & ~is_missed, trust_class=True)
    assert found.flagged[is_missed].mean() > 0.8 and found.flagged[~is_missed].mean() < 0.01
    assert found.error_rate().high == np.mean((truth == 0) | is_missed)


def test_only_an_answer_to_the_row_itself_overrules_the_trust():
    row = int(np.flatnonzero(Y == 0)[0])
    found = ls.audit(np.r_[X, X[[row]]], np.r_[Y, 1], trust_class=[0])
    found.answer(300, 1, copies=True)
    assert found.p_wrong[row] == 0 and found.error_rate().answered == 1
    found.answer(row, 1)
    assert found.flagged[row] and found.suggested[row] == 1 and found.error_rate().found == 1


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["biling"], "no class 'biling' to trust. Did you mean 'billing'?"),
        (["x"], "The classes are 'billing', 'shipping', 'technical'."),
        (["billing", "shipping", "technical"], "Every label is trusted"),
    ],
)
def test_a_bad_choice_is_refused_before_anything_is_written(names, message):
    TABLE.write_csv("tickets.csv")
    assert message in audit(*(f"--trust-class={name}" for name in names), code=2).stderr
    assert not Path("out").exists()


def test_the_folder_keeps_the_choice_for_every_later_command():
    TABLE.write_csv("tickets.csv")
    assert "'billing' are trusted" in audit("--trust-class", "BILLING").stderr
    assert json.loads(Path("out/summary.json").read_bytes())["trusted_classes"] == ["billing"]
    is_trusted = TABLE["label"] == "billing"
    assert not is_trusted.gather(reviewed()["row"].cast(int)).any()
    assert not is_trusted.gather(exported("rest.csv", 400)["row"].cast(int)).any()
    run("clean", "out", "--out", "c.csv", "--suspects", "relabel")
    changes = pl.read_csv("c.changes.csv")
    assert "billing" in changes["new"] and "billing" not in changes["old"]


def test_draws_that_left_out_a_class_do_not_count_once_it_is_doubted():
    TABLE.write_csv("tickets.csv")
    audit("--trust-class", "billing")
    reviewed(50, "--random")
    assert review()["rate"]["random"] == 50
    audit()
    rate = review()["rate"]
    assert (rate["answered"], rate["random"]) == (50, 0)
