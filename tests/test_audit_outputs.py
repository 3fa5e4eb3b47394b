"""What an audit's outputs claim, and that its files follow the answers."""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from reviews_for_tests import TABLE, TRUTH, audit, exported, review, reviewed, truly_answered
from tables_for_tests import blobs, noisy, run

import labelsieve as ls
from labelsieve.review.headline import Floor, headline

RESULTS = ("ranked.csv", "evidence.csv", "summary.json", "report.html")


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audited")
    TABLE.write_csv(folder / "tickets.csv")
    run("audit", folder / "tickets.csv", "--label", "label", "--out", folder / "out")
    return folder


@pytest.fixture(autouse=True)
def in_a_copy(audited, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(audited, tmp_path, dirs_exist_ok=True))


def summary():
    return json.loads(Path("out/summary.json").read_bytes())


def report():
    return Path("out/report.html").read_text(encoding="utf-8")


def stamps():
    found = {name: Path("out", name).stat() for name in RESULTS}
    return {name: (one.st_ino, one.st_mtime_ns) for name, one in found.items()}


def test_before_any_check_every_output_gives_one_floor_and_the_command():
    printed, found = audit().stderr, summary()
    claim = f"At least {found['errors_revealed']:.0f} of 400 labels"
    reviewing = run("review", "out", "--export", "sheet.csv").stderr
    for text in (printed, found["headline"], report(), reviewing, review()["headline"]):
        assert claim in text and "floor" in text and "labelsieve review out" in text
    in_python = repr(ls.Audit.load("out"))
    assert claim in in_python and "audit.next_rows" in in_python
    assert found["accuracy_estimated"] is found["review"] is found["per_class"][0]["rate"] is None
    assert "true classes" not in printed + report()


def test_a_floor_of_nothing_or_of_one_reads_well():
    assert str(headline(Floor(0.2, 50), None, "a b")).endswith("labelsieve review 'a b'")
    assert "cannot show how many" in headline(Floor(0.2, 50), None, None).claim
    assert headline(Floor(1.2, 50), None, None).claim.endswith("looks wrong")


def test_one_find_is_no_plural():
    found = ls.Audit.load("out")
    found.answer(row := found.ranking()[0], TRUTH[row])
    assert "Checked 1 row," in repr(found) and "found 1 wrong label." in repr(found)


def test_an_answer_for_a_row_with_no_label_leaves_the_rate_a_floor():
    X, truth = blobs(100)
    found = ls.audit(X, [None, *truth[1:]])
    found.answer(0, truth[0])
    assert "floor" in repr(found) and found.summary().review is None


def test_only_random_checks_give_a_true_accuracy():
    found = ls.Audit.load("out")
    found.answer(rows := found.ranking()[:100], TRUTH[rows])
    assert found.summary().accuracy_estimated is None
    found.answer(rows := found.next_rows(60, True), TRUTH[rows])
    low, high = found.summary().accuracy_interval
    assert 0.8 < low <= np.mean(found.classes[found.proba.argmax(axis=1)] == TRUTH) <= high


def merged():
    reviewed(40)


def merged_in_python():
    truly_answered(exported("sheet.csv", 40))
    with ls.Review("out") as opened:
        opened.merge("sheet.csv")


def saved():
    found = ls.Audit.load("out")
    found.answer(rows := found.next_rows(40), TRUTH[rows])
    found.save("out")


def saved_over():
    found = ls.audit(TABLE.drop("label"), TABLE["label"])
    found.answer(rows := found.next_rows(40), TRUTH[rows])
    found.save("out")


def merged_with_no_table():
    truly_answered(exported("sheet.csv", 40))
    Path("tickets.csv").rename("moved.csv")
    review("--merge", "sheet.csv")


@pytest.mark.parametrize(
    "answered", [merged, merged_in_python, saved, saved_over, merged_with_no_table]
)
def test_the_files_follow_the_answers(answered):
    answered()
    found, ranked = ls.Audit.load("out"), pl.read_csv("out/ranked.csv")
    assert ranked["row"].to_list() == found.ranking().tolist()
    assert (ranked["p_wrong"] == 1).sum() == found.error_rate().found > 30
    assert set(pl.read_csv("out/evidence.csv")["row"]) == set(ranked.filter("flagged")["row"])
    assert summary()["review"]["answered"] == 40 and "95% interval" in summary()["headline"]
    assert summary()["headline"].partition(". ")[0] in report()
    for one, rate in zip(summary()["per_class"], found.class_error_rates().values(), strict=True):
        assert (one["rate"]["low"], one["rate"]["high"]) == (rate.low, rate.high)


def test_the_files_follow_when_the_page_stops(monkeypatch):
    def answer_one(server):
        opened.answer("tab", opened.question("tab").code, 0)

    monkeypatch.setattr("waitress.server.BaseWSGIServer.run", answer_one)
    with ls.Review("out") as opened:
        ls.serve_review(opened, on_ready=len)
        assert summary()["review"]["answered"] == 1


def test_the_consensus_and_the_annotators_follow_the_answers():
    votes = TABLE.select(annotator=pl.lit("crowd"), vote="label").with_row_index("row")
    votes.write_csv("votes.csv")
    audit("--votes", "votes.csv")
    before = Path("out/annotators.csv").read_bytes()
    rows = reviewed(40)["row"].cast(int)
    consensus = pl.read_csv("out/consensus.csv").sort("row")[rows]
    assert consensus["consensus"].to_list() == TRUTH[rows].tolist()
    assert set(consensus["confidence"]) == {1}
    assert Path("out/annotators.csv").read_bytes() != before


def test_nothing_is_written_where_no_answer_is_new():
    for answers in (0, 20):
        if answers:
            reviewed(answers)
        before = stamps()
        review("--export", f"next{answers}.csv")
        ls.Audit.load("out").save("out")
        assert stamps() == before
    review("--merge", "sheet.csv")
    assert stamps() == before


def test_a_file_that_is_not_ours_stays_and_the_others_follow():
    for name in ("ranked.csv", "report.html"):
        Path("out", name).write_text("mine")
    Path("out/evidence.csv").unlink()
    reviewed(20)
    assert Path("out/ranked.csv").read_text() == report() == "mine"
    assert summary()["review"]["answered"] == 20 and not Path("out/evidence.csv").exists()


def test_updated_files_are_as_private_as_the_table():
    truly_answered(exported("sheet.csv", 20))
    Path("tickets.csv").chmod(0o600)
    review("--merge", "sheet.csv")
    assert {Path("out", name).stat().st_mode & 0o077 for name in RESULTS} == {0}


def test_results_that_cannot_be_written_lose_no_answer_and_follow_later(monkeypatch):
    def full(*arguments):
        raise OSError("No space left on device")

    truly_answered(exported("sheet.csv", 20))
    before = stamps()
    with monkeypatch.context() as patched:
        patched.setattr("labelsieve.review.results.write_json", full)
        assert "The answers are saved" in run("review", "out", "--merge", "sheet.csv").stderr
    assert stamps() == before
    assert review()["rate"]["answered"] == summary()["review"]["answered"] == 20


@pytest.mark.parametrize(("goal", "words"), [("find", "not yet found"), ("fix", "would leave")])
def test_a_review_says_what_is_left_for_its_goal(goal, words):
    truly_answered(exported("sheet.csv", 20, "--goal", goal))
    printed = run("review", "out", "--merge", "sheet.csv", "--goal", goal).stderr
    left = review("--goal", goal)["errors_left"]
    assert f"{words}, by estimate: {left:.0f}" in printed
    assert left == pytest.approx(ls.Audit.load("out").errors_left(goal))


def test_relabelling_leaves_fewer_errors_than_are_left_to_find():
    X, truth = blobs(600)
    y = noisy(truth)
    found = ls.audit(X, y)
    assert set(found.next_rows(20, goal="fix")) != set(found.next_rows(20))
    found.answer(rows := found.next_rows(40, True), truth[rows])
    assert found.errors_left() == pytest.approx(np.sum(y != truth) - found.error_rate().found, 0.3)
    assert found.errors_left("fix") < 0.4 * found.errors_left()


def test_a_bad_goal_is_named():
    found = ls.Audit.load("out")
    with pytest.raises(ls.InputError, match="one of 'find', 'fix'"):
        found.next_rows(5, goal="mend")
    with pytest.raises(ls.InputError, match="by name"):
        found.next_rows(5, "fix")
    with pytest.raises(ls.InputError, match="one of 'find', 'fix'"):
        ls.Review("out", goal="mend")
    assert "'find', 'fix'" in run("review", "out", "--goal", "mend", code=2).stderr
