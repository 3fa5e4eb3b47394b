"""Tables at and past the limits, which are lowered where that keeps a test quick."""

import gzip
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from tables_for_tests import blobs, run

import labelsieve as ls
from labelsieve.io import read_blocks, read_table
from labelsieve.io.rewriting import LabelledFile


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def json_lines(records):
    pl.Series(map(json.dumps, records)).to_frame().write_csv(
        "t.jsonl", include_header=False, quote_style="never"
    )
    return "t.jsonl"


def workbook(table):
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate([table.columns, *table.rows()]):
            sheet.write_row(row, 0, cells)
    return "t.xlsx"


def refusal(name):
    return run("audit", name, "--label", "label", code=2).stderr


@pytest.mark.slow
def test_over_a_thousand_columns_are_read_and_rewritten():
    table = pl.DataFrame(np.arange(9 * 1100).reshape(9, -1)).with_columns(label=np.arange(9) % 2)
    ls.corrupt_file(workbook(table), "label", "next:1", out="n.csv")
    assert pl.read_csv("n.csv").equals(table.with_columns(label=1 - pl.col("label")))


def test_columns_are_limited_in_every_format(monkeypatch):
    monkeypatch.setattr("labelsieve.io._limits.MAX_COLUMNS", 4)
    table = pl.DataFrame(blobs(30)[0]).with_columns(label=0)
    table.write_parquet("t.parquet")
    table.write_csv("t.csv")
    table.write_json("t.json")
    for name in ("t.parquet", "t.csv", "t.json", workbook(table), json_lines(table.to_dicts())):
        assert "the limit is 4" in refusal(name)


def test_a_list_longer_than_the_limit_is_refused():
    assert "a list of over" in refusal(json_lines([{"v": [0] * 100_001, "label": 1}]))


def test_records_with_ever_new_keys_come_in_small_blocks_and_lose_nothing():
    name = json_lines({f"k{i}": i, "label": i % 2} for i in range(1000))
    assert max(block.features.width for block in read_blocks(name, ["label"])) < 300
    features = read_table(name, ["label"], [], ls.ReadOptions(), print).features
    assert features.sum_horizontal().to_list() == list(range(1000))


@pytest.mark.slow
def test_an_archive_that_is_far_too_large_is_refused_from_its_start(monkeypatch, tmp_path):
    monkeypatch.setattr("labelsieve.io._limits._TELLING_BYTES", 0)
    rows = gzip.compress(f"{'a' * 2**20},0\n".encode())
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"x,label\n") + rows * 10_000)
    monkeypatch.setattr("labelsieve.io._whole.MAX_TABLE_GB", 1)
    monkeypatch.setattr("labelsieve.io._limits.MAX_ROWS", 500)  # it must not get that far
    assert "takes over 1 GB" in refusal("t.csv.gz")


def test_what_is_loaded_whole_is_limited(monkeypatch):
    table = pl.DataFrame({"x": range(99), "label": 0})
    table.write_json("t.json")
    monkeypatch.setattr("labelsieve.io._json.MAX_JSON_ARRAY_GB", 1e-6)
    monkeypatch.setattr("labelsieve.io._excel.MAX_WORKBOOK_GB", 1e-6)
    assert "JSON Lines" in refusal("t.json")
    assert "Unpacked, the workbook" in refusal(workbook(table))


@pytest.mark.parametrize("form", ["{:.2f}", "${:.2f}"])
def test_measurements_that_repeat_are_no_labels_unless_called_codes(form):
    amounts = np.arange(600) % 120 + 0.25
    table = pl.DataFrame({"x": amounts, "label": map(form.format, amounts)})
    table.write_csv("t.csv")
    assert "continuous" in refusal("t.csv")
    assert "--labels exact" in run("learn", "t.csv", "--label", "label", code=2).stderr
    assert ls.learn("t.csv", "label", method="slim", labels="exact").rows == 600
    with pytest.raises(ls.InputError, match="as text"):
        ls.audit(table.select("x"), amounts)


def test_a_file_of_no_rows_is_explained_where_it_is_kept_as_stored():
    Path("t.jsonl").touch()
    for name in (workbook(pl.DataFrame(schema=["x", "label"])), "t.jsonl"):
        with pytest.raises(ls.InputError, match="no rows"):
            LabelledFile.read(Path(name), "label", "label", ls.ReadOptions())


def test_an_array_is_read_though_its_name_says_json_lines():
    Path("t.jsonl").write_text('[\n{"x": 1, "label": "a"},\n{"x": 2, "label": "b"}]')
    assert read_table("t.jsonl", ["label"], [], ls.ReadOptions(), print).height == 2
