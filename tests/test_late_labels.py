import json

import numpy as np
import polars as pl
import pytest
from streams_for_tests import stream_table, with_late_labels
from tables_for_tests import run

import labelsieve as ls
from labelsieve.io import _text

TABLE = stream_table(1500).drop("secret")
RECORDS = with_late_labels(TABLE)


def learn(folder, records, *options, name="t.csv"):
    if name.endswith("csv"):
        records.write_csv(folder / name)
    else:
        rows = ({k: v for k, v in row.items() if v is not None} for row in records.to_dicts())
        (folder / name).write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    roles = ("--label", "label", "--id", "id", "--truth", "truth", "--json")
    result = run("learn", str(folder / name), *roles, "--out", str(folder / "p.csv"), *options)
    return json.loads(result.stdout), pl.read_csv(folder / "p.csv", schema_overrides={"id": str})


@pytest.mark.parametrize("method", ["voting", "rad"])
def test_each_late_label_is_scored_against_the_prediction_made_when_its_row_came(tmp_path, method):
    summary, rows = learn(tmp_path, RECORDS, "--method", method)
    first, late = rows.filter(~pl.col("late")), rows.filter("late").sort("id")
    assert first["id"].equals(TABLE["id"])
    assert late.select("predicted", "confidence").equals(first.select("predicted", "confidence"))
    assert (first["p_wrong"].count(), late["p_wrong"].count()) == (0, 1500)
    assert (summary["late"], summary["labelled"], summary["pending"]) == (1500, 1500, 0)
    for name, expected in {
        "accuracy_given": first["predicted"].eq_missing(TABLE["label"]).mean(),
        "accuracy_true": first["predicted"].eq_missing(TABLE["truth"]).mean(),
        "noise_rate_true": (TABLE["label"] != TABLE["truth"]).mean(),
    }.items():
        assert summary[name] == pytest.approx(expected, abs=1e-4)
    assert summary["accuracy_estimated"] == pytest.approx(summary["accuracy_true"], abs=0.06)


def test_it_is_the_same_as_predicting_each_row_and_learning_it_when_its_label_comes(tmp_path):
    _, rows = learn(tmp_path, RECORDS)
    model, waiting, expected = ls.online.RADVoting(), {}, []
    for record in RECORDS.drop("truth").to_dicts():
        name, label = record.pop("id"), record.pop("label")
        if label is None:
            waiting[name] = record
            expected.append(model.predict_one(record))
        else:
            model.learn_one(waiting.pop(name), label)
    assert rows.filter(~pl.col("late"))["predicted"].to_list() == expected


@pytest.mark.slow
@pytest.mark.parametrize("name", ["t.csv", "t.jsonl"])
def test_the_format_and_the_size_of_blocks_change_nothing(tmp_path, monkeypatch, name):
    records = RECORDS.head(700).with_columns(kind=pl.col("column_0").cast(str).str.head(1) + "x")
    expected = learn(tmp_path, records, "--pending", "90")
    monkeypatch.setattr(_text, "PIECE_BYTES", 150)
    summary, rows = learn(tmp_path, records, "--pending", "90", name=name)
    assert rows.equals(expected[1])
    assert summary | {"source": ""} == expected[0] | {"source": ""}


def test_pending_rows_are_bounded_and_those_that_expire_are_counted(tmp_path):
    rows, labels = TABLE.head(100).drop("label"), TABLE.head(100).select("id", "label")
    records = pl.concat([rows, labels.head(90), labels[[80]]], how="diagonal")
    summary, rows = learn(tmp_path, records, "--pending", "30")
    counts = [summary[name] for name in ("expired", "late", "pending", "unmatched", "labelled")]
    assert counts == [70, 20, 10, 71, 20]
    assert np.flatnonzero(rows["p_wrong"].is_not_null()).tolist() == list(range(170, 190))


def test_a_labelled_row_is_learned_at_once_and_ids_are_never_features(tmp_path):
    _, rows = learn(tmp_path, TABLE)
    expected = ls.online.RADVoting().run(TABLE.drop("id", "label", "truth"), TABLE["label"])
    assert rows["predicted"].to_list() == expected.predicted.tolist()
    assert not rows["late"].any()
