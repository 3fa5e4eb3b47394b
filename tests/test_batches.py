"""A new batch, judged by a stored audit, and the gate on its error rate."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from tables_for_tests import blobs, noisy, run, texts, tickets

import labelsieve as ls
from labelsieve.detect.cross_fitting import CrossFit

STORED = Path(__file__).parent / "stored"


@pytest.fixture(scope="module")
def stored():
    X, truth = blobs(1000, apart=3)
    return ls.audit(X, noisy(truth, 0.2))


@pytest.fixture(scope="module")
def first_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weeks")
    tickets()[0].with_columns(secret=pl.lit("hunter2")).write_csv(folder / "old.csv")
    ls.audit_file(folder / "old.csv", "label", id="ticket", ignore="secret", out=folder / "old")
    return folder


@pytest.fixture
def week(first_folder, tmp_path, monkeypatch):
    """A batch with 15% wrong labels and its true classes, beside the folder `old`."""
    monkeypatch.chdir(shutil.copytree(first_folder, tmp_path, dirs_exist_ok=True))
    table, truth = tickets(200, seed=1)
    table.with_columns(secret=pl.lit("hunter2")).write_csv("new.csv")
    return table, truth


def against(*arguments, source="new.csv", code=0):
    return run("audit", source, "--against", "old", "--out", "new", *arguments, code=code)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize("seed", range(3))
def test_a_batch_has_its_own_rate_though_the_audit_was_noisy(stored, seed, monkeypatch):
    monkeypatch.delattr(CrossFit, "__init__")
    X, truth = blobs(300, apart=3, seed=seed + 1)
    good, bad = (stored.check(X, noisy(truth, rate, seed)).summary() for rate in (0.05, 0.25))
    assert not good.gate(0.12).failed and bad.gate(0.12).failed
    assert bad.error_rate_revealed < np.mean(noisy(truth, 0.25, seed) != truth)
    assert "floor" in str(bad.headline) and bad.accuracy_estimated is None


def test_a_batch_has_its_own_matrix(stored):
    X, truth = blobs(600, apart=3, seed=1)
    labels = np.where((truth == 0) & (np.arange(600) % 2 == 0), 1, truth)
    matrix = np.array(stored.check(X, labels).summary().as_dict()["noise_matrix"])
    assert matrix[0, 1] > 0.35 and matrix[1, 1] > 0.85 and matrix[2, 2] > 0.85


def test_labels_at_random_fail_and_do_not_pass_for_unpredictable(stored):
    X, truth = blobs(300, apart=3, seed=1)
    assert stored.check(X, np.roll(truth, 1)).summary().gate(0.4).failed


def test_a_mistake_that_the_answers_showed_is_seen_in_the_batch():
    def by_rule(rows, seed):
        X, truth = blobs(rows, seed=seed)
        is_odd = (truth == 0) & (X[:, 4] > 0)
        X[:, 4] += 4 * is_odd
        return X, truth, np.where(is_odd, 1, truth)

    (X, truth, labels), (new, new_truth, new_labels) = by_rule(400, 0), by_rule(300, 1)
    audit, wrong = ls.audit(X, labels), new_labels != new_truth
    assert audit.check(new, new_labels).flagged[wrong].mean() < 0.1
    audit.answer(range(100), truth[:100])
    batch = audit.check(new, new_labels)
    assert batch.flagged[wrong].mean() > 0.8 and batch.flagged[~wrong].mean() < 0.03
    assert batch.summary().gate(0.1).failed
    assert not audit.check(new, new_truth).summary().gate(0.05).failed


@pytest.mark.parametrize("jitter", [0, 1e-3])
def test_rows_of_the_old_table_do_not_vouch_for_themselves(stored, jitter):
    X, truth = blobs(1000, apart=3)
    batch = stored.check(X[:300] + jitter, noisy(truth, 0.2)[:300])
    assert batch.summary().changes.repeated_rows == (0 if jitter else 300)
    np.testing.assert_array_equal(batch.proba, stored.proba[:300])


@pytest.mark.slow
def test_retyped_texts_count_as_rows_of_the_old_table():
    truth = blobs(200)[1]
    audit = ls.audit(texts(truth), noisy(truth))
    batch = audit.check([text.upper() for text in texts(truth)[:40]], noisy(truth)[:40])
    np.testing.assert_allclose(batch.proba, audit.proba[:40])


def test_it_says_what_changed(stored):
    X, truth = blobs(300, apart=3, seed=1, shares=[0.7, 0.15, 0.15])
    X[:4] += 30
    truth[-10:] = 7
    batch = stored.check(X, truth)
    changes = batch.summary().changes
    assert changes.new_classes == {"7": 10} and set(batch.kind[-10:]) == {"not assessed"}
    assert changes.class_shares[0].label == "0" and changes.class_shares[0].now > 0.6
    assert batch.outlier[:4].all() and 4 <= changes.unlike_rows < 8
    assert "10 unassessed labels" in str(batch.summary().gate(0.12))
    usual = stored.check(*blobs(300, apart=3, seed=2)).summary().changes
    assert not usual.new_classes and not usual.class_shares and not usual.repeated_rows


def test_one_row_is_a_batch_and_its_label_can_be_flagged(stored):
    batch = stored.check(3 * np.eye(5)[:1], [1])
    assert batch.suggested.tolist() == [0] and batch.summary().rows == 1


@pytest.mark.slow
def test_a_batch_is_a_whole_audit(tmp_path):
    (table, _), (new, truth) = tickets(), tickets(200, seed=1)
    frame, new = (pd.DataFrame(one.to_dict(as_series=False)) for one in (table, new))
    new.index += 1000
    ls.audit(frame.drop(columns="label"), frame["label"]).save(tmp_path / "old")
    batch = ls.Audit.load(tmp_path / "old").check(new.drop(columns="label"), new["label"])
    rows = batch.next_rows(30)
    batch.answer(rows, truth[rows])
    batch.save(tmp_path / "new")
    loaded = ls.Audit.load(tmp_path / "new")
    assert loaded.error_rate().found > 15 and loaded.table().equals(batch.table())
    assert loaded.table().index[0] == 1000 and loaded.summary().gate(0.5).figure == "estimate"
    assert np.mean(loaded.classifier().predict(new) == truth) > 0.9
    with pytest.raises(ls.InputError, match="folder of its own"):
        batch.save(tmp_path / "old")
    with pytest.raises(ls.InputError, match="itself a batch"):
        loaded.check(new, new["label"])


def test_the_gate_exits_with_1_after_writing_and_names_its_figure(week):
    before = contents("old")
    failed = against("--fail-above", "5%", code=1).stderr
    summary = json.loads(Path("new/summary.json").read_bytes())
    floor = f"the floor of the error rate, {summary['error_rate_revealed']:.1%}"
    assert f"fails: {floor}, is above 5%" in failed and "Judged by 'old'" in failed
    assert "What changed" in Path("new/report.html").read_text(encoding="utf-8")
    assert pl.read_csv("new/ranked.csv").columns[1] == "ticket"
    assert not any(b"hunter2" in content for content in contents("new").values())
    assert "passes" in against("--fail-above", "0.3").stderr
    assert contents("old") == before


@pytest.mark.slow
def test_a_batch_is_reviewed_and_cleaned_and_the_gate_then_goes_by_the_checks(week):
    against()
    run("review", "new", "--export", "sheet.csv", "--rows", 60)
    sheet = pl.read_csv("sheet.csv", infer_schema=False)
    sheet.with_columns(answer=pl.Series(week[1][sheet["row"].cast(int)])).write_csv("sheet.csv")
    run("review", "new", "--merge", "sheet.csv")
    run("clean", "new", "--out", "clean.csv")
    assert np.mean(pl.read_csv("clean.csv")["label"].to_numpy() == week[1]) > 0.97
    assert "the checks estimate" in against("--fail-above", "0.05", code=1).stderr
    run("train", "--answers", "new", "--out", "new.model")


def test_a_batch_may_lack_an_ignored_column_but_not_a_used_one(week):
    week[0].write_csv("new.csv")
    against()
    week[0].with_columns(age=None).write_csv("new.csv")
    assert "uses 'age', which the batch leaves blank" in against().stderr
    week[0].drop("age").write_csv("new.csv")
    assert "cannot be judged by 'old'. There is no column 'age'" in against(code=2).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--out", "old"], "is the stored audit"),
        (["--fail-above", "12"], "12%"),
        (["--filter", "enn"], "Leave out --filter"),
        (["--use", "ticket"], "Leave out --use"),
        (["--against", "nowhere"], "holds no audit"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(week, arguments, message):
    before = contents("old")
    assert message in against(*arguments, code=2).stderr
    assert contents("old") == before and not Path("new").exists()


def test_a_gate_with_nothing_to_go_by_does_not_pass(week):
    week[0].with_columns(pl.col("label") + " team").write_csv("new.csv")
    assert "no label could be assessed" in against("--fail-above", "0.1", code=2).stderr


def test_the_error_for_another_table_points_to_against(week):
    old = ls.Audit.load("old")
    old.answer([0], ["billing"])
    old.save("old")
    week[0].with_columns(ticket="new " + pl.col("ticket")).write_csv("new.csv")
    again = run("audit", "new.csv", "--label", "label", "--id", "ticket", "--out", "old", code=2)
    assert "--against old" in again.stderr


@pytest.mark.slow
@pytest.mark.parametrize("name", ["review-1", "review-2", "review-3"])
def test_a_folder_of_an_earlier_release_judges_a_batch(name, week):
    shutil.copytree(STORED / name, "earlier")
    week[0].write_csv("new.csv")
    summary = ls.audit_file("new.csv", against="earlier/out", out="new")
    flagged, is_wrong = ls.Audit.load("new").flagged, week[0]["label"].to_numpy() != week[1]
    assert summary.changes.answers and np.mean(flagged == is_wrong) > 0.9


def test_trusted_classes_and_votes_carry_over():
    (X, truth), (new, new_truth) = blobs(300), blobs(100, seed=1)
    votes = pl.DataFrame({"row": range(300), "annotator": "ann", "vote": noisy(truth, 0.1)})
    labels = noisy(new_truth, 0.3)
    batch = ls.audit(X, votes=votes, trust_class=0).check(new, labels)
    assert not batch.flagged[labels == 0].any()
    assert batch.flagged[(labels != 0) & (labels != new_truth)].mean() > 0.8


@pytest.mark.parametrize("part", ["rows", "classes"])
def test_a_stored_committee_is_checked_before_it_is_used(stored, part):
    detector = stored.findings.detector
    kept = replace(detector.kept, **{part: getattr(detector.kept, part) + 1000})
    with pytest.raises((ValueError, IndexError)):
        replace(stored.findings, detector=replace(detector, kept=kept)).check(1000)


def test_an_audit_without_features_cannot_judge():
    X, truth = blobs(100)
    with pytest.raises(ls.InputError, match="did not use features"):
        ls.audit(y=truth, proba=0.7 * np.eye(3)[truth] + 0.1).check(X, truth)


def test_usual_rows_are_not_unlike_a_small_table_of_many_columns():
    random = np.random.default_rng(0)
    truth = random.integers(3, size=220)
    causes = random.normal(size=(3, 20))[truth] + random.normal(size=(220, 20))
    X = causes @ random.normal(size=(20, 384)) + 3 * random.normal(size=(220, 384))
    X[-5:] = 12 * random.normal(size=(5, 384))
    is_outlier = ls.audit(X[:120], truth[:120]).check(X[120:], truth[120:]).outlier
    assert is_outlier[-5:].all() and is_outlier[:-5].mean() < 0.03
