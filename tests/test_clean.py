"""`clean` changes the labels that it is told to, and nothing else."""

import gzip
import json
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from reviews_for_tests import TABLE, TRUTH, audit, exported, review, reviewed
from tables_for_tests import run

import labelsieve as ls
from labelsieve.io.rewriting import BLANK, DROP, LabelledFile


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def with_answers(sheet):
    labels = TABLE["label"].to_numpy().copy()
    labels[sheet["row"].cast(int)] = sheet["answer"]
    return TABLE.with_columns(label=pl.Series(labels.tolist()))


def as_csv(table):
    spelt = table.with_columns(note=pl.col("note") + ' "é";\nend', other=pl.lit("=A1"))
    body = spelt.write_csv(separator=";", decimal_comma=True, line_terminator="\r\n")
    return f"\ufeffTickets\r\n\r\n{body}\r\n".encode()


def as_arff(table):
    rows = "".join(
        f"{age} , '{note}, 100%', {label} % seen\n"
        for age, note, label in table["age", "note", "label"].rows()
    )
    names = (
        "@attribute age real\n@attribute note string\n@attribute label {billing,shipping,technical}"
    )
    return f"% tickets\n@relation t\n{names}\n@data\n{rows}".encode()


def as_objects(table):
    return [
        f'{{"n": 1.50, "tags": {{"label": "x"}}, {json.dumps(row)[1:]}' for row in table.to_dicts()
    ]


FORMS = {
    "t.csv": as_csv,
    "t.csv.gz": lambda table: gzip.compress(as_csv(table)),
    "t.jsonl": lambda table: "\n\n".join(as_objects(table)).encode(),
    "t.json": lambda table: ("[\n " + " ,\n ".join(as_objects(table)) + "]").encode(),
    "t.arff": as_arff,
}


@pytest.mark.parametrize("name", FORMS)
def test_a_text_file_differs_in_its_corrected_labels_alone(name):
    Path(name).write_bytes(before := FORMS[name](TABLE))
    audit(source=name)
    expected = FORMS[name](with_answers(reviewed()))
    run("clean", "out", "--out", f"clean-{name}")
    unpacked = gzip.decompress if name.endswith(".gz") else bytes
    assert unpacked(Path(f"clean-{name}").read_bytes()) == unpacked(expected) != unpacked(before)
    assert Path(name).read_bytes() == before


def test_the_changes_are_listed_and_spellings_are_left_alone():
    labels = [label.upper() if row % 9 == 0 else label for row, label in enumerate(TABLE["label"])]
    TABLE.with_columns(label=pl.Series(labels)).write_csv("tickets.csv")
    audit()
    wrong = reviewed(100).filter(pl.col("answer") != pl.col("given")).sort(pl.col("row").cast(int))
    assert json.loads(run("clean", "out", "--out", "c.csv", "--json").stdout)["corrected"] == len(
        wrong
    )
    changes = pl.read_csv("c.changes.csv", infer_schema=False)
    assert changes["row", "ticket", "new"].rows() == wrong["row", "id", "answer"].rows()
    for row, old, new in changes["row", "old", "new"].iter_rows():
        assert labels[int(row)] == old
        labels[int(row)] = new
    assert pl.read_csv("c.csv")["label"].to_list() == labels


def test_unreviewed_suspects_change_only_when_asked():
    TABLE.write_csv("tickets.csv")
    audit()
    flagged = pl.read_csv("out/ranked.csv").filter("flagged")["row"]
    assert ls.clean("out", "c.csv").suspects_kept == len(flagged)
    assert Path("c.csv").read_bytes() == Path("tickets.csv").read_bytes()
    ls.clean("out", "c.csv", suspects="drop")
    assert (
        Path("c.csv").read_text()
        == TABLE.filter(~pl.int_range(400).is_in(flagged.implode())).write_csv()
    )
    ls.clean("out", "c.parquet", suspects="relabel")
    assert (pl.read_parquet("c.parquet")["label"] == TRUTH).mean() > 0.99
    run("clean", "out", "--out", "tickets.csv", code=2)


def test_none_of_these_blanks_the_label_and_unsure_keeps_it():
    TABLE.write_csv("tickets.csv")
    audit()
    sheet = exported(rows=2)
    sheet.with_columns(answer=pl.Series(["none", "unsure"])).write_csv("sheet.csv")
    review("--merge", "sheet.csv")
    ls.clean("out", "c.csv", suspects="drop")
    kept = pl.read_csv("c.csv", infer_schema=False).join(
        sheet, left_on="ticket", right_on="id", maintain_order="right"
    )
    assert kept["label"].to_list() == [None, sheet["given"][1]]


def test_parquet_keeps_its_types_and_index():
    def frame(table):
        made = pd.DataFrame(
            table.to_dict(as_series=False), index=pd.Index(table["ticket"].to_list(), name="key")
        )
        return made.astype({"label": "category", "age": "float32"})

    frame(TABLE).to_parquet("t.parquet")
    audit(source="t.parquet")
    expected = frame(with_answers(reviewed()))
    run("clean", "out", "--out", "c.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("c.parquet"), expected, check_categorical=False)


def test_a_workbook_keeps_its_formulas_charts_and_other_sheets():
    with xlsxwriter.Workbook("t.xlsx") as book:
        book.add_worksheet("Notes").write(0, 0, "keep me")
        sheet, chart = book.add_worksheet("Tickets"), book.add_chart({"type": "line"})
        sheet.write(1, 1, "Tickets of May")
        for line, row in enumerate([TABLE.columns, *TABLE.rows()], 3):
            sheet.write_row(line, 1, row, book.add_format({"bold": line == 3}))
            sheet.write_formula(line, 7, "=1+1", value="twice" if line == 3 else 2)
        chart.add_series({"values": "=Tickets!$D$5:$D$20"})
        sheet.insert_chart("K2", chart)
    audit(source="t.xlsx")
    expected = with_answers(reviewed())
    run("clean", "out", "--out", "c.xlsx")
    rows = list(
        openpyxl.load_workbook("c.xlsx", data_only=True)["Tickets"].iter_rows(
            5, min_col=2, values_only=True
        )
    )
    assert rows == [(*row, 2) for row in expected.rows()]
    with zipfile.ZipFile("t.xlsx") as old, zipfile.ZipFile("c.xlsx") as new:
        assert [name for name in old.namelist() if old.read(name) != new.read(name)] == [
            "xl/worksheets/sheet2.xml"
        ]
    run("clean", "out", "--out", "d.xlsx", "--suspects", "drop")
    run("clean", "out", "--out", "d.parquet", "--suspects", "drop")
    left = openpyxl.load_workbook("d.xlsx", data_only=True)["Tickets"]["B"][4:]
    assert [cell.value for cell in left] == pl.read_parquet("d.parquet")[:, 0].to_list()
    assert len(left) < len(TABLE)


ROWS = [(1, "a"), (2, "b b"), (3, None), (4, "c,d"), (5, "a")]
EDITS = st.dictionaries(st.integers(1, 4), st.sampled_from([BLANK, DROP, 0, 1, 3]))


def write_rows(path):
    frame = pl.DataFrame(ROWS, ["x", "label"], orient="row")
    objects = [{name: cell for name, cell in row.items() if cell} for row in frame.to_dicts()]
    if path.suffix == ".xlsx":
        with xlsxwriter.Workbook(path) as book:
            sheet = book.add_worksheet()
            for line, row in enumerate([frame.columns, *ROWS]):
                sheet.write_row(line, 0, row)
    else:
        texts = {".csv": frame.write_csv()[:-1], ".json": json.dumps(objects, indent=2)}
        path.write_text(texts.get(path.suffix, "\n".join(map(json.dumps, objects))))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(suffix=st.sampled_from([".csv", ".json", ".jsonl", ".xlsx"]), edits=EDITS)
def test_any_edits_read_back_as_meant(tmp_path_factory, suffix, edits):
    source, out = (tmp_path_factory.mktemp("edits") / f"t{suffix}" for _ in range(2))
    write_rows(source)
    LabelledFile.read(source, "label", "label", ls.ReadOptions()).write(out, edits)
    cells = LabelledFile.read(out, "label", "label", ls.ReadOptions()).cells
    donors = [(x, edits.get(row, row)) for row, (x, _) in enumerate(ROWS)]
    expected = [
        (x, None if donor == BLANK else ROWS[donor][1]) for x, donor in donors if donor != DROP
    ]
    assert [(int(x), label or None) for x, label in cells["x", "label"].rows()] == expected


def test_svmlight_loses_a_row_that_it_cannot_blank():
    Path("t.svm").write_text("# made up\n+1 1:0.50\n-1 2:1e3 # two\n-1 1:3\n")
    LabelledFile.read(Path("t.svm"), "label", "label", ls.ReadOptions()).write(
        Path("c.svm"), {1: 0, 2: BLANK}
    )
    assert Path("c.svm").read_text() == "# made up\n+1 1:0.50\n+1 2:1e3 # two\n"
