"""An audit is fitted once, kept with its answers, and opened by every later command."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from reviews_for_tests import TABLE, TRUTH, audit, exported, review, reviewed
from tables_for_tests import blobs, noisy, run

import labelsieve as ls

STORED = Path(__file__).parent / "stored"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def audits():
    X, truth = blobs(200)
    y, votes = noisy(truth), pl.DataFrame({"row": range(200), "annotator": "a", "vote": truth})
    index = pd.MultiIndex.from_arrays([[f"r{row}" for row in range(200)], truth], names=["a", "b"])
    return {
        "array": lambda: ls.audit(X, y),
        "text": lambda: ls.audit(TABLE.drop("label"), TABLE["label"]),
        "pandas": lambda: ls.audit(pd.DataFrame(X, index), np.where(np.arange(200) < 5, None, y)),
        "proba": lambda: ls.audit(y=y > 0, proba=np.eye(2)[1 * (truth > 0)] * 0.8 + 0.1),
        "votes": lambda: ls.audit(X, y, votes=votes),
        "filter": lambda: ls.audit(X, y, filter="enn"),
    }


@pytest.mark.parametrize("kind", audits())
def test_a_loaded_audit_goes_on_as_the_saved_one_would(kind):
    kept = audits()[kind]()
    kept.answer(rows := kept.next_rows(30), kept.suggested[rows])
    kept.next_rows(10)
    kept.save("a")
    loaded = ls.Audit.load("a")
    for one in (kept, loaded):
        one.answer(rows := one.next_rows(20), one.suggested[rows])
    assert loaded.table().equals(kept.table()) and loaded.error_rate() == kept.error_rate()
    assert loaded.summary().as_dict() == kept.summary().as_dict()
    pickle.loads(pickle.dumps(loaded)).save("b")
    assert ls.Audit.load("b").table().equals(kept.table())


def test_answers_of_a_program_and_of_a_sheet_meet_in_one_folder():
    TABLE.write_csv("tickets.csv")
    audit()
    opened = ls.Audit.load("out")
    sheet = reviewed(20)
    rows = np.setdiff1d(np.arange(30), sheet["row"].cast(int))
    opened.answer(rows, TRUTH[rows])
    for _ in range(2):
        opened.save("out")
        assert review()["rate"]["answered"] == opened.error_rate().answered == 20 + len(rows)
    assert json.loads(Path("out/summary.json").read_bytes())["review"]["answered"] == 20 + len(rows)


def test_a_folder_saved_in_python_is_reviewed_and_cleaned_with_its_file():
    TABLE.write_parquet("t.parquet")
    ls.audit(TABLE.drop("label"), TABLE["label"]).save("out")
    assert (
        exported("sheet.csv", 5, "--data", "t.parquet")["note"].is_in(TABLE["note"].implode()).all()
    )
    ls.clean("out", "c.csv", suspects="relabel", data="t.parquet")
    assert (pl.read_csv("c.csv")["label"] == TRUTH).mean() > 0.99


def test_review_and_clean_fit_nothing_and_only_cells_need_the_table(monkeypatch):
    TABLE.write_csv("tickets.csv")
    audit()
    with monkeypatch.context() as patched:
        patched.setattr("labelsieve.detect.cross_fitting.CrossFit.__init__", None)
        reviewed()
        assert ls.clean("out", "c.csv").corrected > 40
    Path("tickets.csv").unlink()
    assert review()["rate"]["answered"] == 50
    run("train", "--answers", "out", "--out", "m")
    assert np.mean(ls.RobustClassifier.load("m").predict(TABLE) == TRUTH) > 0.98
    assert "--data" in run("review", "out", "--export", "next.csv", code=2).stderr


@pytest.mark.parametrize("name", ["review-1", "review-2", "review-3", "review-4"])
def test_a_folder_of_each_release_opens_with_all_its_answers(name):
    shutil.copytree(STORED / name, "old")
    expected = json.loads(Path("old/expected.json").read_text())
    for _ in range(2):
        rate = json.loads(run("review", "old/out", "--json").stdout)["rate"]
        assert {name: rate[name] for name in expected} == expected
    if name == "review-2":
        run("review", "old/out", "--merge", "old/away.csv")
        ls.clean("old/out", "c.csv")
        assert Path("c.csv").read_bytes() == Path("old/cleaned.csv").read_bytes()


def test_a_stored_evaluation_opens_with_all_its_answers():
    shutil.copytree(STORED / "evaluation-1", "old")
    expected = json.loads(Path("old/expected.json").read_text())
    assert ls.Evaluation.load("old/out").difference("a", "b") == pytest.approx(expected, abs=0.002)


def test_a_damaged_audit_is_named_and_a_new_one_keeps_the_answers():
    TABLE.write_csv("tickets.csv")
    audit()
    reviewed()
    content = bytearray(Path("out/audit.zip").read_bytes())
    content[len(content) // 2] ^= 1
    Path("out/audit.zip").write_bytes(content)
    assert "damaged" in run("review", "out", "--json", code=2).stderr
    audit()
    assert review()["rate"]["answered"] == 50


def test_a_backup_takes_no_answer_from_the_folder_and_a_second_run_revises_the_first():
    X, truth = blobs(200)
    index = pd.period_range("2020-01", periods=200, freq="M")
    for said in ((truth + 1) % 3, truth):
        found = ls.audit(pd.DataFrame(X, index), noisy(truth))
        found.answer(range(10), said[:10])
        found.save("a")
        found.answer(range(10, 40), said[10:40])
        found.save("backup")
        found.save("a")
        for one in (found, ls.Audit.load("a"), ls.Audit.load("backup")):
            assert one.error_rate().answered == 40 and np.array_equal(one.suggested[:40], said[:40])


def test_an_older_audit_does_not_replace_the_folders_newer_one():
    TABLE[:300].write_csv("tickets.csv")
    audit()
    older = ls.Audit.load("out")
    audit()
    older.answer(0, TRUTH[0])
    older.save("out")
    TABLE.write_csv("tickets.csv")
    audit()
    with pytest.raises(ls.InputError, match="newer audit"):
        older.save("out")
    assert (review()["rate"]["labelled"], review()["rate"]["answered"]) == (400, 1)


def test_the_figures_of_train_are_those_of_the_model_that_it_saves():
    X, truth = blobs(900, apart=6)
    table = pl.DataFrame(X).with_columns(shop=np.arange(900) % 2)
    ruled = np.where((truth == 0) & (np.arange(900) % 2 == 0), 1, truth)
    table[:600].with_columns(label=ruled[:600]).write_parquet("t.parquet")

    def trained(folder, answers):
        ls.audit_file("t.parquet", "label", out=folder)
        opened = ls.Audit.load(folder)
        opened.answer(rows := opened.next_rows(150, only_random=True), answers[rows])
        opened.save(folder)
        summary = ls.train(answers=folder, out="m")
        return summary, ls.RobustClassifier.load("m").score(table[600:], truth[600:])

    summary, score = trained("true", truth)
    assert summary.gain.low > 0 and summary.accuracy_estimated == pytest.approx(score, abs=0.07)
    summary, _ = trained("junk", np.random.default_rng(0).integers(3, size=600))
    assert summary.gain is summary.accuracy_estimated is None
    assert summary.accuracy_given < 0.6  # and over 0.9 before the answers


def test_any_model_learns_from_votes_and_answers_with_no_column_of_labels():
    TABLE.drop("label").write_csv("t.csv")
    pl.DataFrame({"row": range(400), "annotator": "a", "vote": TABLE["label"]}).write_csv("v.csv")
    ls.audit_file("t.csv", votes="v.csv", out="out")
    reviewed(20)
    ls.train(answers="out", model="linear", out="m")
    assert ls.RobustClassifier.load("m").score(TABLE, TRUTH) > 0.95


@pytest.mark.parametrize("call", [ls.Review, ls.audit_file, lambda one: ls.clean(one, "c.csv")])
def test_an_object_in_place_of_a_path_is_named(call):
    with pytest.raises(ls.InputError, match="got a DataFrame"):
        call(TABLE)
    with pytest.raises(ls.InputError, match="no report"):
        ls.write_report(3, "page.html")
