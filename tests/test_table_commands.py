"""`audit`, `train` and `predict`, from files to files."""

import io
import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import dump_svmlight_file
from tables_for_tests import blobs, noisy, run, tickets

import labelsieve as ls

TABLE, TRUTH = tickets()


@pytest.fixture(autouse=True)
def in_a_folder_with_tickets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.write_csv("tickets.csv")


def audited(*arguments, source="tickets.csv"):
    run("audit", source, "--label", "label", "--out", "out", *arguments)
    return pl.read_csv("out/ranked.csv", infer_schema=False)


def test_the_audit_writes_every_row_ranked(tmp_path):
    ranked = audited()
    assert ranked.columns[:7] == [
        "row",
        "ticket",
        "given",
        "suggested",
        "p_wrong",
        "flagged",
        "kind",
    ]
    assert ranked["p_wrong"].cast(float).is_sorted(descending=True)
    rows = ranked.sort(pl.col("row").cast(int))
    assert (
        rows["ticket"].equals(TABLE["ticket"])
        and rows["given"].to_list() == TABLE["label"].to_list()
    )
    assert np.mean(rows["suggested"].to_numpy() == TRUTH) > 0.99
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert (summary["rows"], summary["flagged"]) == (400, (rows["flagged"] == "true").sum())
    assert summary["left_out"] == {"ticket": "a row number"}
    evidence = pl.read_csv("out/evidence.csv", infer_schema=False)
    assert (
        evidence["near_ticket"].to_list()
        == TABLE["ticket"].gather(evidence["near_row"].cast(int)).to_list()
    )
    del summary["answers_digest"]
    assert (
        json.loads(run("audit", "tickets.csv", "--label", "label", "--out", "out", "--json").stdout)
        == summary
    )


@pytest.mark.slow
def test_other_forms_of_the_file_give_the_same_ranking(tmp_path):
    expected = audited("--id", "ticket")
    TABLE.write_parquet("t.parquet")
    TABLE.write_ndjson("t.jsonl")
    TABLE.write_excel("t.xlsx")
    body = TABLE.write_csv(separator=";", decimal_comma=True, line_terminator="\r\n")
    (tmp_path / "t.txt").write_text(f"Tickets of May\n\n{body}\n\n", encoding="utf-8-sig")
    for source in ("t.parquet", "t.jsonl", "t.xlsx", "t.txt"):
        assert audited("--id", "ticket", source=source).equals(expected), source
    piped = [sys.executable, "-m", "labelsieve", "audit", "-", "--label", "label", "--id", "ticket"]
    subprocess.run(piped, input=TABLE.write_csv(), text=True, check=True)
    assert pl.read_csv("labelsieve-audit/ranked.csv", infer_schema=False).equals(expected)


def test_spellings_are_one_class_under_the_commonest():
    expected, labels = audited(), TABLE["label"].to_list()
    labels[:40] = [
        label.upper() if row % 2 else f"{label.title()} " for row, label in enumerate(labels[:40])
    ]
    TABLE.with_columns(label=pl.Series(labels)).write_csv("tickets.csv")
    assert audited().equals(expected)
    assert run("audit", "tickets.csv", "--label", "label").stderr.count("read as") == 1


def test_spellings_that_the_features_tell_apart_stop_the_audit():
    X, truth = blobs(300)
    pl.DataFrame(X).with_columns(label=np.array(["AA", "Aa", "B"])[truth]).write_csv("tickets.csv")
    stderr = run("audit", "tickets.csv", "--label", "label", code=2).stderr
    assert "--labels exact" in stderr and "--labels loose" in stderr
    assert set(audited("--labels", "exact")["given"]) == {"AA", "Aa", "B"}


def test_ids_come_back_as_typed_and_formulas_stay_text():
    ids = ["1e5", "000648", "1.50", "=1+1", *TABLE["ticket"][4:]]
    table = TABLE.with_columns(pl.col("label").replace("billing", "=cmd()"), ticket=pl.Series(ids))
    table.write_csv("tickets.csv")
    rows = audited("--id", "ticket").sort(pl.col("row").cast(int))
    assert rows["ticket"][:4].to_list() == ["1e5", "000648", "1.50", "'=1+1"]
    assert "'=cmd()" in rows["given"]


def test_ignored_columns_reach_no_output(tmp_path):
    expected = audited()
    TABLE.with_columns(secret=pl.Series([f"hunter2 {name}" for name in TRUTH])).write_csv(
        "tickets.csv"
    )
    assert audited("--ignore", "secret").equals(expected)
    run("train", "tickets.csv", "--label", "label", "--ignore", "secret", "--out", "model")
    assert "secret" not in ls.RobustClassifier.load("model").feature_names_in_
    assert not any(b"hunter2" in path.read_bytes() for path in (tmp_path / "out").iterdir())


def test_a_group_keeps_its_rows_out_of_each_others_evidence():
    TABLE.with_columns(customer=np.arange(400) % 20).write_csv("tickets.csv")
    audited("--group", "customer")
    evidence = pl.read_csv("out/evidence.csv")
    assert len(evidence) and ((evidence["row"] - evidence["near_row"]) % 20 != 0).all()


def test_own_probabilities_come_from_a_second_file():
    TABLE.select("ticket", "label").write_csv("tickets.csv")
    chances = {
        name.upper(): np.where(name == TRUTH, 0.8, 0.1)
        for name in ("technical", "billing", "shipping")
    }
    pl.DataFrame(chances).write_csv("proba.csv")
    rows = audited("--proba", "proba.csv", "--id", "ticket").sort(pl.col("row").cast(int))
    assert rows["suggested"].to_list() == TRUTH.tolist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a,label\n", "no rows"),
        ("a,label\n1,x\n2,x\n3,X\n", "one class"),
        ("a,label\n1,x\n2,y\n3,x;y\n", "several labels a row"),
        ("a,label\n1,\"['x', 'y']\"\n2,['x']\n", "several labels a row"),
        ("id,label\n" + "".join(f"{i},{i % 2}\n" for i in range(30)), "'id' seems to be an id"),
    ],
)
def test_a_file_that_cannot_be_audited_leaves_nothing(tmp_path, text, message):
    (tmp_path / "bad.csv").write_text(text)
    assert message in run("audit", "bad.csv", "--label", "label", "--out", "out", code=2).stderr
    assert not (tmp_path / "out").exists()


def test_inputs_are_never_replaced():
    TABLE.write_csv("ranked.csv")
    run("audit", "ranked.csv", "--label", "label", "--out", ".", code=2)
    run("train", "ranked.csv", "--label", "label", "--out", "ranked.csv", code=2)
    assert pl.read_csv("ranked.csv").columns == TABLE.columns


def test_blocks_with_different_kinds_of_cell_are_joined(monkeypatch):
    late = (
        pl.when(pl.int_range(400) > 390)
        .then(pl.lit("unknown"))
        .otherwise(pl.col("age").cast(pl.String))
    )
    TABLE.with_columns(age=late).write_csv("tickets.csv")
    expected = audited()
    monkeypatch.setattr("labelsieve.io._text.PIECE_BYTES", 2000)
    assert audited().equals(expected)


def test_train_then_predict_matches_columns_by_name():
    TABLE.with_columns(queue=pl.col("label")).write_csv("tickets.csv")
    summary = json.loads(
        run("train", "tickets.csv", "--label", "label", "--out", "m", "--json").stdout
    )
    assert summary["columns"] == ["amount", "age", "channel", "note"]
    new, truth = tickets(seed=1)
    new.select(
        "note", "ticket", "age", Channel="channel", AMOUNT="amount", day=pl.lit("01/02/2024")
    ).write_csv("new.csv")
    printed = run("predict", "m", "new.csv", "--id", "ticket", "--all-classes").stdout
    rows = pl.read_csv(io.StringIO(printed), schema_overrides={"ticket": pl.String})
    assert rows.columns[:5] == ["row", "ticket", "predicted", "confidence", "p_billing"]
    assert rows["ticket"].equals(new["ticket"])
    assert np.mean(rows["predicted"].to_numpy() == truth) > 0.97
    assert rows[:, 4:].to_numpy() == pytest.approx(
        ls.RobustClassifier.load("m").predict_proba(new), abs=1e-4
    )
    new.drop("age").write_csv("new.csv")
    assert "no column 'age'" in run("predict", "m", "new.csv", code=2).stderr
    assert "not a model" in run("predict", "new.csv", "tickets.csv", code=2).stderr


def test_predictions_do_not_depend_on_blocks_units_or_totals(tmp_path, monkeypatch):
    run("train", "tickets.csv", "--label", "label", "--out", "m")
    expected = run("predict", "m", "tickets.csv").stdout
    header, body = TABLE.write_csv().split("\n", 1)
    (tmp_path / "new.csv").write_text(f"{header}\n,,years,,,\n{body}Total,1,2,,,")
    monkeypatch.setattr("labelsieve.io._text.PIECE_BYTES", 2000)
    assert run("predict", "m", "new.csv").stdout == expected


def test_a_model_of_one_column_predicts_a_file_of_one_column(tmp_path):
    TABLE.select("note", "label").write_csv("tickets.csv")
    run("train", "tickets.csv", "--label", "label", "--out", "m")
    (tmp_path / "new.csv").write_text('note\nmy parcel is late\n"login error, again"\n')
    printed = run("predict", "m", "new.csv").stdout
    assert pl.read_csv(io.StringIO(printed))["predicted"].to_list() == ["shipping", "technical"]


@pytest.mark.parametrize("offset", [0, 3000])
@pytest.mark.slow
def test_svmlight_features_that_a_file_lacks_are_zero(tmp_path, offset):
    X, truth = blobs(300)
    dump_svmlight_file(
        np.pad(np.maximum(X - 1, 0), ((0, 0), (0, offset)), constant_values=0.01),
        noisy(truth, 0.1),
        "t.svm",
    )
    run("train", "t.svm", "--label", "label", "--out", "m")
    (tmp_path / "new.svm").write_text("0 0:3\n0 1:3\n")
    assert pl.read_csv(io.StringIO(run("predict", "m", "new.svm").stdout))[
        "predicted"
    ].to_list() == [0, 1]


def test_training_on_random_labels_reports_chance():
    TABLE.with_columns(pl.col("label").shuffle(seed=0)).write_csv("tickets.csv")
    summary = ls.train("tickets.csv", "label", out="m")
    assert summary.accuracy_given < 0.42 and summary.accuracy_estimated is None
