"""`labelsieve evaluate`, its folder, and the blind review of that."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image
from playwright.sync_api import expect
from tables_for_tests import run

import labelsieve as ls
from labelsieve.review.page import review_app

ROWS, CLASSES = 200, np.array(["ant", "bee", "<b>cow"])
COMMAND = "evaluate test.csv --label label --id id --ignore truth --out scores --predictions old"


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    truth = random.integers(3, size=ROWS)
    given = np.where(random.random(ROWS) < 0.3, (truth + 1) % 3, truth)
    table = pl.DataFrame(random.normal(size=(ROWS, 4)).round(4), list("wxyz")).with_columns(
        id=pl.format("item{}", pl.int_range(ROWS)),
        label=CLASSES[given],
        truth=CLASSES[truth],
        old=CLASSES[given],
        old_margin=random.random(ROWS),
        other=CLASSES[np.where(random.random(ROWS) < 0.2, 0, given)],
        **{f"new_{name}": 0.1 + 0.7 * (truth == k) for k, name in enumerate(CLASSES)},
    )
    table.write_csv("test.csv")
    return table


def evaluate(more="--predictions new", code=0):
    return run(*COMMAND.split(), *more.split(), code=code)


def summary():
    return json.loads(Path("scores/summary.json").read_text(encoding="utf-8"))


def check(table, rows):
    run("review", "scores", "--export", "sheet.csv", "--rows", rows)
    sheet = pl.read_csv("sheet.csv")
    sheet.with_columns(answer=table["truth"][sheet["row"]]).write_csv("sheet.csv")
    return run("review", "scores", "--merge", "sheet.csv")


def test_the_results_follow_a_merged_sheet(table):
    assert "100.0% on the given labels" in evaluate().stderr
    assert summary()["models"]["old"]["accuracy"] == {"estimate": None, "low": 0, "high": 1}
    assert "settled: new" in check(table, 60).stderr
    found, report = summary()["models"]["old"]["accuracy"], Path("scores/report.html").read_text()
    assert found["low"] < (table["old"] == table["truth"]).mean() < found["high"] < 1
    assert "new is the best model" in report
    assert "<b>cow" not in report


def test_reviewers_see_no_label_and_no_prediction():
    evaluate()
    with ls.EvaluationReview("scores") as review:
        review.export("sheet.csv", 5)
        review.export("tasks.json", 5)
        page = review_app(review, "secret", lambda: None).test_client()
        state = page.post("/secret/next", json={"tab": "one"}).json
    assert pl.read_csv("sheet.csv").columns == ["row", "id", "answer", *"wxyz", "review_code"]
    assert state["question"]["likeliest"] == [0, 1, 2]
    for text in (Path("sheet.csv").read_text(), Path("tasks.json").read_text(), state["question"]):
        assert not [word for word in ("ant", "bee", "cow", "old", "new") if word in str(text)]


def test_an_ignored_column_is_not_stored(table):
    table.with_columns(truth=pl.format("private{}", "id")).write_csv("test.csv")
    evaluate()
    with zipfile.ZipFile("scores/evaluation.zip") as stored:
        content = b"".join(map(stored.read, stored.namelist()))
    assert b"item7" in content
    assert b"private" not in content


def test_checks_count_for_a_later_model_but_not_for_other_rows(table):
    evaluate()
    check(table, 40)
    table.select("id", predicted="truth").reverse().write_csv("best.csv")
    evaluate("--predictions best.csv --seed 5")
    assert (summary()["checked"], summary()["out_of_turn"]) == (40, 0)
    assert summary()["models"]["best"]["accuracy"]["estimate"] > 0.95
    table.reverse().write_csv("test.csv")
    assert "other rows" in evaluate(code=2).stderr


def test_answers_pass_between_python_and_the_folder(table):
    scores = ls.evaluate(table["label"], table.select("old", "other"))
    scores.answer(rows := scores.next_rows(20), table["truth"][rows])
    scores.save("scores")
    check(table, 10)
    scores.answer(rows[0], "unsure")
    scores.save("scores")
    assert (summary()["checked"], summary()["unsure"]) == (29, 1)
    assert ls.Evaluation.load("scores").accuracy("old") == scores.accuracy("old")


def test_a_frame_gives_what_its_file_does(table):
    evaluate()
    from_file = summary()["differences"]
    ls.evaluate_file(table, "label", ["old", "new"], id="id", ignore="truth", out="scores")
    assert summary()["differences"] == from_file


def test_leaks_are_listed_and_scored_apart(table):
    others = pl.DataFrame(np.random.default_rng(1).normal(size=(300, 4)).round(4), list("wxyz"))
    pl.concat([others, table[:20].select(*"wxyz")]).write_csv("train.csv")
    evaluate("--predictions new --train train.csv")
    assert pl.read_csv("scores/leaks.csv").rows() == [
        (row, f"item{row}", 300 + row, True) for row in range(20)
    ]
    kept = summary()["without_leaks"]["models"]["new"]["accuracy_given"]
    assert kept == (table["label"] == table["truth"])[20:].mean()
    evaluate()
    assert not Path("scores/leaks.csv").exists()


def test_a_prediction_keeps_its_spelling():
    Path("codes.csv").write_text("label,guess\n1.10,1.10\n1.1,1.10\n1.10,1.10\n1.1,1.1\n")
    found = ls.evaluate_file("codes.csv", "label", "guess", labels="exact")
    assert found.models["guess"].accuracy_given == 0.75


def test_images_are_shown_without_their_paths():
    paths = [f"{name}/{number}.png" for name in ("cat", "dog") for number in range(2)]
    pl.DataFrame({"path": paths, "label": list("ccdd"), "guess": "c"}).write_csv("pets.csv")
    assert "--images" in ls.evaluate_file("pets.csv", "label", "guess", out="pets").notes[-1]
    for path in map(Path, paths):
        path.parent.mkdir(exist_ok=True)
        Image.new("RGB", (8, 8)).save(path)
    ls.evaluate_file("pets.csv", "label", "guess", out="pets")
    with ls.EvaluationReview("pets") as review:
        shown = review.question("tab").suspect.shown
    assert (shown.cells, shown.picture[:10]) == ([], "data:image")


@pytest.mark.parametrize(
    ("classes", "header"), [(["no_cause", "cause"], "M No Cause,M Cause"), ([-1, 1], "m_-1,m_1")]
)
def test_columns_of_probabilities_are_found_by_their_classes(classes, header):
    Path("few.csv").write_text(f"label,{header}\n{classes[0]},0.9,0.1\n{classes[1]},0.2,0.8\n")
    assert ls.evaluate_file("few.csv", "label", "m").models["m"].accuracy_given == 1


def test_no_file_of_the_user_is_replaced():
    Path("scores").mkdir()
    Path("scores/summary.json").write_text("mine")
    assert "already there" in evaluate(code=2).stderr
    assert Path("scores/summary.json").read_text() == "mine"


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("--predictions olde", "Did you mean 'old'"),
        ("--predictions old", "Two models are named 'old'"),
        ("--predictions gone.csv", "gone.csv"),
        ("--predictions new --class fox", "none for 'fox'"),
        ("--recall 0.9", "needs probabilities"),
        ("--predictions new --positive fox", "none of the classes"),
    ],
)
def test_bad_options_are_explained(more, message):
    assert message in evaluate(more, code=2).stderr


@pytest.mark.slow
def test_clean_says_that_its_copy_is_no_test_set():
    pl.read_csv("test.csv").select(*"wxyz", "label").write_csv("plain.csv")
    run("audit", "plain.csv", "--label", "label", "--out", "audit")
    assert "labelsieve evaluate" in run("clean", "audit", "--out", "clean.csv").stderr


@pytest.mark.slow
def test_the_page_takes_answers_and_offers_no_hint(browser):
    evaluate()
    command = [sys.executable, "-m", "labelsieve", "review", "scores"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            page = browser.new_page()
            page.goto(next(line for line in server.stderr if "http://" in line).split()[-1])
            expect(page.locator("#found")).to_have_text("0 checked")
            expect(page.locator("#keep")).to_be_hidden()
            expect(page.locator("#accept")).to_be_hidden()
            page.keyboard.press("2")
            expect(page.locator("#found")).to_have_text("1 checked")
        finally:
            server.terminate()
    run("review", "scores", "--json")
    assert summary()["checked"] == 1
