"""A workbook's formulas, names and other parts follow its changed labels and dropped rows."""

import re
import zipfile
from pathlib import Path

import openpyxl
import polars as pl
import pytest
import xlsxwriter

import labelsieve as ls
from labelsieve.io.rewriting import DROP, LabelledFile

SHEET = "May's data"
DATA = "'May''s data'!"
DROPS = {0: DROP, 4: DROP}  # the sheet's rows 2 and 6


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(furnish):
    """Ten rows: x is the row's number on the sheet, and the label is in column B."""
    with xlsxwriter.Workbook("t.xlsx") as book:
        data, summary = book.add_worksheet(SHEET), book.add_worksheet("Summary")
        data.write_row(0, 0, ["x", "label", "twice"])
        for row in range(2, 12):
            data.write_row(row - 1, 0, [row, "ab"[row % 2]])
            data.write_formula(row - 1, 2, f"=A{row}*2", value=2 * row)
        furnish(book, data, summary)


def patch(changes):
    with zipfile.ZipFile("t.xlsx") as old:
        parts = {name: old.read(name).decode() for name in old.namelist()}
    with zipfile.ZipFile("t.xlsx", "w") as new:
        for name in parts | changes:
            new.writestr(name, changes.get(name, str)(parts.get(name, "")))


def edited(edits):
    LabelledFile.read(Path("t.xlsx"), "label", "label", ls.ReadOptions()).write(
        Path("c.xlsx"), edits
    )
    return openpyxl.load_workbook("c.xlsx"), openpyxl.load_workbook("c.xlsx", data_only=True)


def part(name):
    with zipfile.ZipFile("c.xlsx") as archive:
        return archive.read(name).decode()


def column(sheet, name):
    return [cell.value for cell in sheet[name]]


def test_formulas_on_every_sheet_follow_their_rows():
    formulas = {
        f"={DATA}A9": (f"={DATA}A7", 7),
        f"=SUM({DATA}$A$2:$A$11)": (f"=SUM({DATA}$A$2:$A$9)", None),
        f"=SUM({DATA}A:A)": (f"=SUM({DATA}A:A)", None),
        f'=LOG10({DATA}A7)&"A9"&B9': (f'=LOG10({DATA}A5)&"A9"&B9', 7),
        "=A2+1": ("=A2+1", None),
        "=SUM(sizes)": ("=SUM(sizes)", None),
    }

    def furnish(book, data, summary):
        book.define_name("sizes", f"={DATA}$A$2:$A$11")
        for row, formula in enumerate(formulas):
            summary.write_formula(row, 0, formula, value=7)

    write(furnish)
    book, values = edited(DROPS)
    found = zip(column(book["Summary"], "A"), column(values["Summary"], "A"), strict=True)
    assert list(found) == list(formulas.values())
    assert book.defined_names["sizes"].value == f"{DATA}$A$2:$A$9"
    assert column(book[SHEET], "C")[1:] == [f"=A{row}*2" for row in range(2, 10)]
    assert column(values[SHEET], "C")[1:] == [6, 8, 10, 14, 16, 18, 20, 22]


def test_what_is_attached_to_cells_follows_them_or_goes_with_them():
    def furnish(book, data, summary):
        data.add_table("A1:C11", {"columns": [{"header": h} for h in ("x", "label", "twice")]})
        data.data_validation("B2:B11", {"validate": "list", "source": ["a", "b"]})
        rule = {"type": "formula", "criteria": "=$A2>$A3+$A$11", "format": book.add_format()}
        data.conditional_format("A2:A11", rule)
        for row in (6, 9):
            data.write_comment(f"A{row}", f"about {row}")
            data.write_url(f"B{row}", f"https://example.com/{row}", string="ab"[row % 2])
        summary.write_url("A1", f"internal:{DATA}A9")
        chart = book.add_chart({"type": "line"})
        chart.add_series({"values": f"={DATA}$A$2:$A$11"})
        data.insert_chart("F8", chart)

    write(furnish)
    source = '<worksheetSource ref="A1:C11" sheet="May\'s data"/>'
    pivot = "xl/pivotCache/pivotCacheDefinition1.xml"
    patch({pivot: lambda _: f"<pivotCacheDefinition>{source}</pivotCacheDefinition>"})
    book, _ = edited(DROPS)
    data = book[SHEET]
    assert (data.tables["Table1"].ref, data.tables["Table1"].autoFilter.ref) == ("A1:C9", "A1:C9")
    assert [str(one.sqref) for one in data.data_validations.dataValidation] == ["B2:B9"]
    [rule] = data.conditional_formatting
    assert (str(rule.sqref), rule.rules[0].formula) == ("A2:A9", ["$A2>$A3+$A$9"])
    assert [(c.value, c.comment.text) for c in data["A"] if c.comment] == [(9, "about 9")]
    assert re.findall(r"<x:Row>(\d+)", part("xl/drawings/vmlDrawing1.vml")) == ["6"]
    assert [(c.row, c.hyperlink.target[-1]) for c in data["B"] if c.hyperlink] == [(7, "9")]
    assert book["Summary"]["A1"].hyperlink.location == f"{DATA}A7"
    assert f"{DATA}$A$2:$A$9</c:f></c:numRef>" in part("xl/charts/chart1.xml")
    assert re.search(r"<xdr:row>(\d+)", part("xl/drawings/drawing1.xml"))[1] == "5"
    assert re.search('refreshOnLoad="1".*ref="A1:C9"', part(pivot))


def test_text_that_looks_like_a_reference_stays_text():
    text = 'see ref="A9" location="A9"'
    write(lambda _, data, __: data.write_comment("A3", text))
    patch({"xl/comments1.xml": lambda xml: xml.replace("&quot;", '"')})
    assert edited(DROPS)[0][SHEET]["A2"].comment.text == text


def test_a_filled_down_formula_outlives_its_first_row():
    def shared(xml):
        xml = xml.replace("<f>A2*2</f>", '<f t="shared" ref="C2:C11" si="0">A2*2+$A$11</f>')
        return re.sub(r"<f>A\d+\*2</f>", '<f t="shared" si="0"/>', xml)

    write(lambda *_: None)
    patch({"xl/worksheets/sheet1.xml": shared, "xl/calcChain.xml": lambda _: "<calcChain/>"})
    book, _ = edited(DROPS)
    assert column(book[SHEET], "C")[1:] == [f"=A{row}*2+$A$9" for row in range(2, 10)]
    with pytest.raises(KeyError):
        part("xl/calcChain.xml")


def test_only_the_results_that_a_new_label_outdates_are_cleared():
    is_stale = {
        "=A2*2": True,
        f'=COUNTIF({DATA}B:B,"a")': True,
        '=COUNTIF(labels,"a")': True,
        '=COUNTIF(Table1[label],"a")': True,
        '=INDIRECT("B"&2)': True,
        f"={DATA}B2": True,
        f"={DATA}B3": False,
        "=SUM(Table1[x])": False,
        f"=SUM({DATA}C2:C11)": False,
    }

    def furnish(book, data, summary):
        data.add_table("A1:C11", {"columns": [{"header": h} for h in ("x", "label", "twice")]})
        book.define_name("labels", f"={DATA}$B$2:$B$11")
        for row, formula in enumerate(is_stale):
            summary.write_formula(row, 0, formula, value=7)
        summary.write_array_formula("C1:C2", f"{{=LEN({DATA}B2:B3)}}", value=1)

    write(furnish)
    patch({"xl/workbook.xml": lambda xml: re.sub("<calcPr[^>]*>", "", xml)})
    book, values = edited({0: 1})
    assert column(book["Summary"], "A") == list(is_stale)
    assert column(values["Summary"], "A") == [None if s else 7 for s in is_stale.values()]
    assert column(values["Summary"], "C")[:2] == [None, None]
    assert '<calcPr fullCalcOnLoad="1"/>' in part("xl/workbook.xml")


def test_corrupt_leaves_no_stale_count():
    write(lambda _, __, summary: summary.write_formula("A1", f'=COUNTIF({DATA}B:B,"a")', value=5))
    ls.corrupt_file("t.xlsx", "label", "largest:1", out="c.xlsx")
    values = openpyxl.load_workbook("c.xlsx", data_only=True)
    assert column(values[SHEET], "B")[1:] == pl.read_csv("c.truth.csv")["label"].to_list()
    assert values["Summary"]["A1"].value is None


@pytest.mark.parametrize(
    ("sheet", "cell", "formula", "edits", "cause"),
    [
        (1, "A1", f"={DATA}A6", DROPS, "points at a dropped row"),
        (1, "A1", f'=INDIRECT("{DATA}A9")', DROPS, "names its cells in text"),
        (1, "A1", "=SUM('May''s data:Summary'!A9)", DROPS, "many sheets"),
        (0, "F6", "=SUM(A:A)", DROPS, "beside the table, in F6"),
        (0, "B3", '="b"', {1: 0}, "row 3 is a formula"),
    ],
)
def test_what_cannot_be_kept_right_is_refused(sheet, cell, formula, edits, cause):
    write(lambda _, *sheets: sheets[sheet].write_formula(cell, formula, value="b"))
    with pytest.raises(ls.InputError, match=f"{cause}.* --out"):
        edited(edits)
    assert not Path("c.xlsx").exists()


def test_a_merged_label_outlives_a_later_row_and_is_parted_for_a_change():
    write(lambda _, data, __: data.merge_range("B3:B5", "b"))
    assert str(edited({2: DROP})[0][SHEET].merged_cells) == "B3:B4"
    for edits, labels in (({2: 0}, ["b", "a", "b"]), ({1: DROP}, ["b", "b"])):
        sheet = edited(edits)[0][SHEET]
        assert not sheet.merged_cells
        assert [sheet.cell(3 + row, 2).value for row in range(len(labels))] == labels
