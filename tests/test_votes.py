"""Consensus and annotators' ratings."""

import json

import numpy as np
import polars as pl
import pytest
from tables_for_tests import blobs, noisy, run

import labelsieve as ls

ERRORS = {"ada": 0.05, "bo": 0.2, "cy": 0.35, "coin": 2 / 3}


def crowd(truth, each):
    random, names = np.random.default_rng(9), list(ERRORS)
    said = {name: noisy(truth, rate, seed) for seed, (name, rate) in enumerate(ERRORS.items())}
    votes = [
        (row, name, said[name][row])
        for row in range(len(truth))
        for name in random.choice(names, each, replace=False)
    ]
    return pl.DataFrame(votes, ["row", "annotator", "vote"], orient="row")


@pytest.mark.parametrize("each", [1, 3])
def test_annotators_are_rated_near_their_accuracy(each):
    X, truth = blobs(1600, apart=4)
    audit = ls.audit(X, votes=crowd(truth, each))
    rated = {one.name: one.accuracy for one in audit.annotators()}
    assert rated == pytest.approx({name: 1 - rate for name, rate in ERRORS.items()}, abs=0.06)
    assert next(iter(rated)) == "coin"


def test_votes_and_features_together_beat_either():
    X, truth = blobs(1500, apart=2.5)
    votes = crowd(truth, 2)
    audit = ls.audit(X, votes=votes)
    both, alone = audit.consensus(), ls.audit(votes=votes).consensus()
    is_right = (both["consensus"] == truth).to_numpy()
    assert is_right.mean() > 0.03 + max(
        (alone["consensus"] == truth).mean(), np.mean(audit.proba.argmax(axis=1) == truth)
    )
    assert both["confidence"].mean() == pytest.approx(is_right.mean(), abs=0.03)
    assert np.array_equal(audit.suggested, both["consensus"])
    worthiest = np.argsort(-both["worth"].to_numpy())
    assert is_right[worthiest[:150]].mean() < 0.7 < 0.99 < is_right[worthiest[-500:]].mean()


def test_an_annotators_confusion_is_named():
    X, truth = blobs(600)
    votes = pl.concat(
        [crowd(truth, 2), pl.DataFrame({"row": range(600), "annotator": "dee", "vote": truth % 2})]
    )
    [dee] = [one for one in ls.audit(X, votes=votes).annotators() if one.name == "dee"]
    assert dee.confusions[0][:2] == ("2", "0") and dee.confusions[0][2] > 0.9


def test_a_repeated_vote_counts_once_and_no_vote_is_no_rating():
    X, truth = blobs(300)
    votes = crowd(truth, 2)
    idle = pl.DataFrame({"row": [0], "annotator": "idle", "vote": None}, votes.schema)
    audit = ls.audit(X, votes=pl.concat([votes, votes[:200], idle]))
    assert audit.consensus()["confidence"].to_numpy() == pytest.approx(
        ls.audit(X, votes=votes).consensus()["confidence"].to_numpy()
    )
    last = audit.annotators()[-1]
    assert (last.name, last.votes, last.accuracy) == ("idle", 0, None)


def test_a_trusted_row_beats_every_vote_and_lowers_the_voters():
    X, truth = blobs(90)
    votes = pl.DataFrame(
        {"row": np.repeat(range(90), 3), "annotator": [*"abc"] * 90, "vote": np.repeat(truth, 3)}
    )
    audit = ls.audit(X, votes=votes)
    before = [one.accuracy for one in audit.annotators()]
    audit.answer(5, (truth[5] + 1) % 3)
    assert audit.consensus().row(5)[1:3] == ((truth[5] + 1) % 3, 1)
    assert all(one.accuracy < min(before) - 0.005 for one in audit.annotators())


def test_votes_for_no_row_are_refused():
    X, truth = blobs(60)
    with pytest.raises(ls.InputError, match="count from 0 to 59"):
        ls.audit(X, votes=crowd(truth, 1).with_columns(pl.col("row") + 1))


@pytest.mark.parametrize(
    "columns", [["--label", "label"], ["--id", "key", "--ignore", "label"], ["--ignore", "label"]]
)
def test_the_command_writes_consensus_and_annotators(tmp_path, monkeypatch, columns):
    monkeypatch.chdir(tmp_path)
    (X, truth), names = blobs(300), pl.Series(["ant", "bee", "cow"])
    keys = pl.Series([f"k{row:04}" for row in range(300)])
    pl.DataFrame(X).with_columns(key=keys, label=names.gather(noisy(truth))).write_csv("t.csv")
    votes = crowd(truth, 3)
    spelt = [
        name.upper() if place % 7 == 0 else name
        for place, name in enumerate(names.gather(votes["vote"]))
    ]
    where = keys.gather(votes["row"]).alias("Key") if "--id" in columns else votes["row"]
    pl.DataFrame([where, votes["annotator"], pl.Series("Vote", spelt)]).write_csv(
        "v.csv", separator=";"
    )
    summary = json.loads(
        run("audit", "t.csv", "--votes", "v.csv", *columns, "--out", "o", "--json").stdout
    )
    assert summary["classes"] == names.to_list()
    consensus = pl.read_csv("o/consensus.csv")
    assert consensus["worth"].is_sorted(descending=True) and consensus["key"].equals(
        keys.gather(consensus["row"]).alias("key")
    )
    assert (consensus.sort("row")["consensus"] == names.gather(truth)).mean() > 0.98
    assert pl.read_csv("o/annotators.csv")["annotator"].to_list() == ["coin", "cy", "bo", "ada"]
    assert "<td>coin</td>" in (tmp_path / "o/report.html").read_text(encoding="utf-8")
    run("review", "o", "--export", "next.csv")
    assert pl.read_csv("next.csv")["votes"].str.contains(r"^(ant|bee|cow) ×\d").all()
    (tmp_path / "o/annotators.csv").write_text("name,phone\n")
    run("audit", "t.csv", "--label", "label", "--out", "o")
    assert (tmp_path / "o/annotators.csv").exists() and not (tmp_path / "o/consensus.csv").exists()
