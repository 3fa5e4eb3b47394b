"""Exports, merges, and answers that outlast changes to the table and new audits."""

import json
import shutil
import sqlite3
from pathlib import Path
from xml.etree import ElementTree

import openpyxl
import polars as pl
import pytest
from reviews_for_tests import (
    TABLE,
    TRUTH,
    TRUTH_OF,
    audit,
    exported,
    review,
    reviewed,
    truly_answered,
)
from tables_for_tests import run, tickets

import labelsieve as ls

STORED = Path(__file__).parent / "stored"


@pytest.fixture(autouse=True)
def in_a_folder_with_an_audit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.write_csv("tickets.csv")
    audit()


def ranked():
    return pl.read_csv("out/ranked.csv", schema_overrides={"ticket": pl.String})


def test_answers_are_merged_once_and_no_row_is_sent_twice():
    first, second = truly_answered(exported()), exported("second.csv")
    assert len({*first["row"], *second["row"]}) == 100
    assert (second["suggested"] == TRUTH[second["row"].cast(int)]).mean() > 0.95
    result = review("--merge", "sheet.csv")
    assert (result["merged"], result["sent"]) == (50, 50)
    assert result["rate"]["found"] == (first["answer"] != first["given"]).sum() > 40
    assert review("--merge", "sheet.csv") == result | {"merged": 0}


def test_answers_survive_a_second_audit_and_are_not_asked_again():
    sheet, before = reviewed(100), review()
    audit()
    assert review() == before
    rows = ranked().join(sheet, left_on="ticket", right_on="id")
    assert rows["p_wrong"].to_list() == (rows["answer"] != rows["given"]).cast(float).to_list()
    assert rows["suggested"].to_list() == rows["answer"].to_list()
    assert "Checked 100 rows" in Path("out/report.html").read_text(encoding="utf-8")
    assert not set(exported("second.csv", 400)["row"]) & set(sheet["row"])


def test_unsure_none_and_blank_make_no_class_and_a_misspelling_is_named():
    sheet = exported(rows=5)
    sheet.with_columns(
        answer=pl.Series(["Unsure", "None of these", "", " BILLING", "shiping"])
    ).write_csv("sheet.csv")
    stderr = run("review", "out", "--merge", "sheet.csv", code=2).stderr
    assert "Line 6: 'shiping' is no class" in stderr and review()["rate"]["answered"] == 0
    Path("sheet.csv").write_text(Path("sheet.csv").read_text().replace("shiping", "shipping"))
    assert review("--merge", "sheet.csv")["merged"] == 4
    assert json.loads(audit("--json").stdout)["classes"] == ["billing", "shipping", "technical"]
    assert sheet["row"][2] in exported("second.csv", 396)["row"]


def test_a_sheet_may_be_sorted_retyped_and_saved_another_way():
    sheet = truly_answered(exported())
    retyped = (
        sheet.with_columns(pl.col("id").cast(int), row=0).reverse().select(sheet.columns[::-1])
    )
    Path("sheet.csv").write_bytes(
        retyped.write_csv(separator=";").replace("please", "bitté").encode("cp1252")
    )
    review("--merge", "sheet.csv", "--encoding", "cp1252")
    audit()
    answered = ranked().filter(pl.col("p_wrong").is_in([0.0, 1.0]))
    assert dict(answered["ticket", "suggested"].iter_rows()) == {
        name: TRUTH_OF[name] for name in sheet["id"]
    }


@pytest.mark.parametrize("arguments", [(), ("--id", "ticket")])
def test_answers_follow_their_rows_when_the_table_is_sorted_and_edited(arguments):
    audit(*arguments)
    sheet = truly_answered(exported())
    edited = pl.when(pl.col("ticket") == sheet["id"][0]).then(pl.lit("new")).otherwise("note")
    TABLE.sort("age").with_columns(note=edited, added=1).write_csv("tickets.csv")
    result = run("review", "out", "--merge", "sheet.csv")
    stderr = audit(*arguments).stderr
    followed = sheet["id"] if arguments else sheet["id"][1:]
    answered = ranked().filter(pl.col("p_wrong").is_in([0.0, 1.0]))
    assert dict(answered["ticket", "suggested"].iter_rows()) == {
        name: TRUTH_OF[name] for name in followed
    }
    assert ("no longer has" in stderr) == (not arguments) and "merged: 50" in result.stderr


@pytest.mark.slow
def test_sorting_keeps_the_interval_and_new_rows_widen_it():
    reviewed(200)
    before = review()["rate"]
    TABLE.reverse().write_csv("tickets.csv")
    audit()
    assert [review()["rate"][end] for end in ("low", "high")] == [before["low"], before["high"]]
    pl.concat([TABLE.reverse(), TABLE[:1].with_columns(ticket=pl.lit("999999"))]).write_csv(
        "tickets.csv"
    )
    audit()
    assert review()["rate"]["left_high"] == 201


@pytest.mark.slow
@pytest.mark.parametrize("arguments", [(), ("--id", "ticket")])
def test_another_table_cannot_take_over_the_answers(arguments):
    audit(*arguments)
    reviewed()
    before = Path("out/ranked.csv").read_bytes()
    tickets(seed=1)[0].write_csv("other.csv")
    assert "for other rows" in audit(*arguments, source="other.csv", code=2).stderr
    assert Path("out/ranked.csv").read_bytes() == before


def test_a_folder_with_no_answers_serves_another_table_by_its_own_columns():
    with ls.Review("out") as opened:
        opened.question("a tab")
    other = tickets(seed=1)[0].select("label", key="ticket", text="note")
    other.write_csv("tickets.csv")
    audit()
    exported(rows=1).with_columns(answer=pl.lit("none")).write_csv("sheet.csv")
    other.reverse().write_csv("tickets.csv")
    review("--merge", "sheet.csv")
    ls.clean("out", "c.csv")
    assert pl.read_csv("c.changes.csv")["key"].equals(pl.read_csv("sheet.csv")["id"])


def test_another_folders_sheet_is_refused():
    truly_answered(exported())
    shutil.rmtree("out")
    audit()
    exported("second.csv")
    assert "not a review code" in run("review", "out", "--merge", "sheet.csv", code=2).stderr


def test_an_export_never_replaces_answers_or_other_files():
    truly_answered(exported())
    for name in ("sheet.csv", "tickets.csv", "out/ranked.csv"):
        before = Path(name).read_bytes()
        run("review", "out", "--export", name, code=2)
        assert Path(name).read_bytes() == before
    assert review("--merge", "sheet.csv", "--export", "sheet.csv")["exported"] == 100


def test_a_moved_table_is_named_with_data():
    reviewed()
    Path("tickets.csv").rename("moved.csv")
    assert "--data" in run("review", "out", "--export", "next.csv", code=2).stderr
    assert review("--data", "moved.csv", "--export", "next.csv")["exported"] == 100


def test_a_workbook_keeps_cells_as_text_and_comes_back():
    TABLE.with_columns(note="=1+1 " + pl.col("note"), secret=pl.lit("hunter2")).write_csv(
        "tickets.csv"
    )
    audit("--ignore", "secret")
    assert exported()["note"].str.starts_with("'=1+1").all()
    assert "hunter2" not in Path("sheet.csv").read_text(encoding="utf-8")
    run("review", "out", "--export", "sheet.xlsx", "--rows", 20)
    book = openpyxl.load_workbook("sheet.xlsx")
    header, *rows = book["Review"].iter_rows()
    for row in (dict(zip((cell.value for cell in header), cells, strict=True)) for cells in rows):
        assert row["note"].data_type == "s" and row["note"].value.startswith("=1+1")
        row["answer"].value = TRUTH_OF[row["id"].value]
    book.save("sheet.xlsx")
    assert review("--merge", "sheet.xlsx")["merged"] == 20


def test_label_studio_tasks_match_their_config_and_come_back():
    run("review", "out", "--export", "tasks.json", "--rows", 6)
    tasks, config = (
        json.loads(Path("tasks.json").read_text()),
        ElementTree.parse("tasks.config.xml"),
    )
    choices, result = config.find("Choices"), tasks[0]["predictions"][0]["result"][0]
    assert (choices.get("name"), choices.get("toName")) == (result["from_name"], result["to_name"])
    assert result["value"]["choices"][0] in [choice.get("value") for choice in choices]
    assert config.find("Text").get("value")[1:] in tasks[0]["data"]

    def said(answer, was_cancelled=False):
        return {
            "was_cancelled": was_cancelled,
            "result": [result | {"value": {"choices": [answer]}}],
        }

    true = [TRUTH_OF[task["data"]["row_id"]] for task in tasks]
    tasks[0]["annotations"] = [said(true[0]), said(true[0])]
    tasks[1]["annotations"] = [said("billing", was_cancelled=True)]
    tasks[2]["annotations"] = [said("billing"), said("shipping")]
    tasks[3] |= {"completions": [said(true[3])], "predictions": [17]}
    tasks[4] = tasks[4]["data"] | {"label": true[4]}
    Path("done.json").write_text(json.dumps(tasks))
    done = review("--merge", "done.json")
    assert (done["merged"], done["disputed"]) == (4, 1)
    audit()
    assert ranked()["p_wrong"].is_in([0.0, 1.0]).sum() == 3
    Path("done.json").write_text('{"not": "tasks"}')
    assert "Label Studio" in run("review", "out", "--merge", "done.json", code=2).stderr


def test_train_trusts_the_answers_and_measures_their_gain():
    channel_rule = pl.when((pl.col("channel") == "chat") & (pl.Series(TRUTH) == "billing"))
    TABLE.with_columns(label=channel_rule.then(pl.lit("shipping")).otherwise("label")).write_csv(
        "tickets.csv"
    )
    audit()

    def trained(source):
        return json.loads(
            run(
                "train", source, "--label", "label", "--answers", "out", "--out", "m", "--json"
            ).stdout
        )

    reviewed(20)
    summary = trained("tickets.csv")
    assert (summary["trusted"], summary["gain"]) == (20, None) and "Too few" in summary["notes"][0]
    reviewed(100, "--random")
    reviewed(100)
    gain = trained("tickets.csv")["gain"]
    assert 0 < gain["low"] < gain["after"] - gain["before"] < gain["high"] and gain["rows"] >= 100
    run("clean", "out", "--out", "clean.csv")
    assert trained("clean.csv")["gain"] == gain


def test_answers_of_format_1_still_open_and_a_newer_format_is_refused():
    shutil.copytree(STORED / "review-1", "stored")
    rate = json.loads(run("review", "stored/out", "--json").stdout)["rate"]
    expected = json.loads(Path("stored/expected.json").read_text())
    assert {name: rate[name] for name in expected} == expected
    file = sqlite3.connect("stored/out/answers.sqlite")
    file.execute("PRAGMA user_version = 7")
    file.close()
    assert "format 7" in run("review", "stored/out", "--json", code=2).stderr


def test_an_open_review_cannot_answer_into_the_audit_of_other_rows():
    with ls.Review("out") as opened:
        question = opened.question("tab")
        tickets(seed=1)[0].write_csv("tickets.csv")
        audit()
        with pytest.raises(ls.InputError, match="Start the review again"):
            opened.answer("tab", question.code, 0)
    assert review()["rate"]["answered"] == 0


def test_a_file_that_was_just_merged_may_be_replaced_whatever_its_encoding():
    sheet = truly_answered(exported()).with_columns(remark=pl.lit("déjà vu"))
    Path("sheet.csv").write_text(sheet.write_csv(), encoding="cp1252")
    done = review("--merge", "sheet.csv", "--encoding", "cp1252", "--export", "sheet.csv")
    assert (done["merged"], done["exported"]) == (50, 100)


def test_train_leaves_out_what_the_audit_did():
    audit("--ignore", "channel", "--id", "ticket")
    reviewed(5)
    TABLE.drop("channel").write_csv("less.csv")

    def columns(source, *options):
        words = ("train", source, "--answers", "out", "--out", "m", "--json", *options)
        return json.loads(run(*words).stdout)["columns"]

    assert columns("tickets.csv") == columns("less.csv")
    assert "channel" in columns("tickets.csv", "--use", "channel")
