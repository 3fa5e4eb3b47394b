"""No answer overturns another unseen, and no row is with two reviewers at once."""

import shutil

import polars as pl
import pytest
from reviews_for_tests import TABLE, audit, exported, review
from tables_for_tests import run

import labelsieve as ls


@pytest.fixture(autouse=True)
def in_a_folder_with_an_audit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.write_csv("tickets.csv")
    audit()


def merged(sheet, answer, name="sheet.csv"):
    sheet.with_columns(answer=pl.lit(answer)).write_csv(name)
    return review("--merge", name)


def labels_of(sheet, suspects="relabel"):
    ls.clean("out", "c.csv", suspects=suspects)
    return pl.read_csv("c.csv")["label"].gather(sheet["row"].cast(int)).to_list()


def test_a_sheet_that_is_corrected_and_merged_again_has_the_last_word():
    sheet = exported(rows=1)
    for answer in ("billing", "shipping", "billing"):
        assert merged(sheet, answer)["merged"] == 1 and labels_of(sheet) == [answer]


@pytest.mark.slow
def test_two_copies_that_disagree_are_both_kept_until_someone_is_asked_again():
    sheet = exported(rows=3)
    merged(sheet, "billing", "ann.csv")
    assert merged(sheet, "billing", "same.csv")["merged"] == 0
    assert merged(sheet, "unsure", "unsure.csv")["disputed"] == 0
    sheet.with_columns(answer=pl.lit("shipping")).write_csv("bob.csv")
    assert (
        "disagrees with other answers in 3 rows"
        in run("review", "out", "--merge", "bob.csv").stderr
    )
    assert review("--merge", "ann.csv")["disputed"] == ls.clean("out", "c.csv").disputed == 3
    assert labels_of(sheet) == sheet["given"].to_list() and review()["rate"]["found"] == 0
    audit()
    again = exported("again.csv", 3)
    assert set(again["row"]) == set(sheet["row"])
    assert again["reviewers disagree"].str.contains(r"billing \(ann.*shipping \(bob").all()
    assert merged(again, "shipping", "again.csv")["disputed"] == 0
    shutil.copy("ann.csv", "moved.csv")
    assert review("--merge", "ann.csv", "--merge", "moved.csv")["merged"] == 0
    assert labels_of(sheet) == ["shipping"] * 3


def test_a_row_on_screen_is_not_exported_until_its_page_has_closed():
    with ls.Review("out") as page:
        row = str(page.question("tab").suspect.shown.row)
        assert row not in exported(rows=400)["row"]
    assert exported("second.csv")["row"].to_list() == [row]


def test_two_pages_that_answer_one_row_unaware_of_each_other_disagree():
    exported(rows=399)
    with ls.Review("out") as one, ls.Review("out") as two:
        first, second = one.question("tab 1"), two.question("tab 2")
        one.answer("tab 1", first.code, 0)
        two.answer("tab 2", second.code, 1)
        assert one.standing().disputed == 1
        settling = one.question("tab 1")
        assert settling.suspect.shown.cells[0][0] == "reviewers disagree"
        one.answer("tab 1", settling.code, 2)
        assert two.standing().disputed == 0
    assert ls.Audit.load("out").suggested[first.suspect.shown.row] == "technical"


def test_merging_a_blank_sheet_again_frees_no_row_that_is_away_in_another():
    first = exported(rows=20)
    assert review("--merge", "sheet.csv")["sent"] == 0
    second = exported("second.csv", 40)
    assert set(first["row"]) <= set(second["row"])
    assert review("--merge", "sheet.csv")["sent"] == 40
    assert not set(exported("third.csv", 400)["row"]) & set(second["row"])
