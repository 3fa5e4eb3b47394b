"""Files as people save them, and the messages for those that cannot be read."""

import bz2
import datetime as dt
import gzip
import lzma
import zipfile

import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from labelsieve import InputError, ReadOptions
from labelsieve.io import LabelReader, _text, read_blocks

CLEAN = """size,price,opened,note,label
1,1234.5,2024-01-31,plain,a
-2,0.25,2024-02-01,"one, two",b
3,,2024-12-05,"say ""hi"" now",a
"""
TABLE = pl.DataFrame(
    {
        "size": [1.0, -2.0, 3.0],
        "price": [1234.5, 0.25, None],
        "opened": [dt.datetime(2024, 1, 31), dt.datetime(2024, 2, 1), dt.datetime(2024, 12, 5)],
        "note": ["plain", "one, two", 'say "hi" now'],
        "label": ["a", "b", "a"],
    }
)


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", label="label", notes=None, **options):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        note = ([] if notes is None else notes).append
        blocks = read_blocks(path, [label], options=ReadOptions(**options), note=note)
        frames = [block.features.with_columns(label=block.roles[label]) for block in blocks]
        return pl.concat(frames, how="diagonal_relaxed")

    return read


def swapped(text=CLEAN, **pairs):
    for old, new in pairs.items():
        assert old in text
        text = text.replace(old, new)
    return text


def dated(*dates):
    return swapped(**dict(zip(["2024-01-31", "2024-02-01", "2024-12-05"], dates, strict=True)))


SEMICOLONS = CLEAN.replace(",", ";").replace("one; two", "one, two")
SPELLINGS = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "semicolons": SEMICOLONS,
    "tabs": SEMICOLONS.replace(";", "\t"),
    "bars": SEMICOLONS.replace(";", "|"),
    "spaces after commas": SEMICOLONS.replace(";", ", "),
    "title": "Sales by label\nExported,today\n\n" + CLEAN,
    "year as title": "2024\n" + CLEAN,
    "sep line": "sep=;\n" + SEMICOLONS,
    "empty rows": CLEAN.replace("a\n", "a\n\n  \n,,,,\n"),
    "bare separators": CLEAN + ",,,,\n",
    "comma at each end": CLEAN.replace("\n", ",\n"),
    "row numbers": "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
    "header again": CLEAN.replace("b\n", "b\n" + CLEAN.splitlines(True)[0]),
    "units and totals": CLEAN.replace("label\n", "label\nkg,$,,,\n") + "Total,1234.75,,,\n",
    "label in capitals": CLEAN.replace("label", " LABEL "),
    "decimal commas": swapped(SEMICOLONS, **{"1234.5": "1.234,5", "0.25": "0,25"}),
    "spaced thousands": swapped(SEMICOLONS, **{"1234.5": "1\u00a0234,5", "0.25": "0,25"}),
    "accounts": swapped(**{"1234.5": '"$1,234.50"', "0.25": "$0.25", "\n-2": "\n(2)"}),
    "units": swapped(**{"1234.5": "1234.5 kg", "0.25": "0.25 kg", "\n-2": "\n−2"}),
    "missing marks": swapped(**{"3,,": "3,N/A,"}),
    "day first": dated("31/01/2024", "01/02/2024", "5/12/24"),
    "month first": dated("1/31/2024", "2/1/2024", "12/5/2024 12:00 AM"),
    "dots": dated("31.01.2024", "01.02.2024", "05.12.2024"),
    "month names": dated("31 Jan 2024", '"February 1st, 2024"', "05-DEC-24"),
    "offsets": dated("2024-01-31T05:30:00+05:30", "2024-01-31 19:00-0500", "2024/12/05 00:00:00Z"),
}


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_ordinary_csv_files_read_like_the_clean_one(read, text):
    assert_frame_equal(read(text), TABLE)


@pytest.mark.parametrize("size", [1, 7, 40])
@pytest.mark.parametrize("name", ["windows", "title", "empty rows", "day first", "decimal commas"])
def test_where_a_piece_ends_does_not_matter(read, monkeypatch, name, size):
    monkeypatch.setattr(_text, "PIECE_BYTES", size)
    text = SPELLINGS[name].replace("one, two", "one,\ntwo")
    expected = TABLE.with_columns(pl.col("note").replace("one, two", "one,\ntwo"))
    assert_frame_equal(read(text), expected)


@pytest.mark.parametrize(
    ("suffix", "compress"), [("gz", gzip.compress), ("bz2", bz2.compress), ("xz", lzma.compress)]
)
def test_compressed_files(read, suffix, compress):
    assert_frame_equal(read(compress(CLEAN.encode()), f"t.csv.{suffix}"), TABLE)
    with pytest.raises(InputError, match="cut short"):
        read(compress(CLEAN.encode())[:-12], f"t.csv.{suffix}")


def test_other_formats(read, tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("t.csv", CLEAN)
    TABLE.write_parquet(tmp_path / "t[1].PARQUET")
    TABLE.write_ndjson(tmp_path / "t.jsonl")
    TABLE.write_json(tmp_path / "t.json")
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet("Notes").write(0, 0, "About the label")
        TABLE.write_excel(book, "Data", position="B3")
    for name in ("t.zip", "t[1].PARQUET", "t.jsonl", "t.json", "t.xlsx"):
        assert_frame_equal(read(None, name), TABLE)


def test_two_likely_sheets_need_a_choice(read, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        TABLE.write_excel(book, "All")
        TABLE.head(1).write_excel(book, "First")
    with pytest.raises(InputError, match=r"'All', 'First'.*--sheet"):
        read(None, "t.xlsx")
    assert len(read(None, "t.xlsx", sheet="First")) == 1


def test_another_encoding_is_named_not_guessed(read):
    text = CLEAN.replace("plain", "café")
    for encoding in ("cp1252", "utf-16"):
        with pytest.raises(InputError, match="--encoding"):
            read(text.encode(encoding))
        assert read(text.encode(encoding), encoding=encoding)["note"][0] == "café"


@pytest.mark.parametrize("odd", ["", "\n", '{"a": {"b": NaN}}\n'])
def test_json_records_may_nest_and_differ(read, odd):
    text = '{"a": {"b": 1}, "v": [1, 2], "label": 1}\n{"tags": ["x", "y"], "label": 2}\n' + odd
    assert read(text, "t").head(2).select("a.b", "v.1", "tags", "label").rows() == [
        (1, 2, None, 1),
        (None, None, "x y", 2),
    ]


ARFF = """% a comment
@RELATION test
@attribute 'the size' numeric
@attribute code {01, 'x, y'}
@attribute note string
@attribute day date 'dd/MM/yyyy'
@attribute label {a,b}
@data
1.5, 01, 'it\\'s 5%\\nmore', 01/02/2024, a % why
?,"x, y",'?b',?,b
{1 'x, y', 4 b}
"""


def test_arff(read):
    assert read(ARFF, "t.arff").rows() == [
        (1.5, "01", "it's 5%\nmore", dt.datetime(2024, 2, 1), "a"),
        (None, "x, y", "?b", None, "b"),
        (0, "x, y", None, None, "b"),
    ]


def test_keel(read):
    head = "@relation r\n@attribute x real [0.0, 9.0]\n@attribute Class{p, unlabeled}\n"
    text = head + "@inputs x\n@outputs Class\n@data\n<null>, p  \n2.0, unlabeled\n"
    assert read(text, "t.dat", "class").rows() == [(None, "p"), (2, None)]


def test_svmlight(read):
    text = "# a comment\n+1 1:0.5 3:2 # more\n-1\n2 qid:4 3:-1e2\n"
    assert read(text, "t").to_dict(as_series=False) == {
        "1": [0.5, 0, 0],
        "3": [2, 0, -100],
        "label": ["+1", "-1", "2"],
    }
    wide = read("1 5:1 900000:2\n2\n", "t").to_series().to_list()
    assert wide == [[{"index": 5, "value": 1}, {"index": 900000, "value": 2}], []]


def test_a_word_among_numbers_loses_nothing(read):
    notes = []
    cells = read("x,label\n1,a\nabout 2,a\n3 kg,b\n3 lb,b\n", notes=notes)["x"].struct.unnest()
    assert cells.select("number", "text").rows() == [
        (1, None),
        (None, "about 2"),
        (3, None),
        (3, "lb"),
    ]
    assert "'about 2' on line 3" in notes[0]


@pytest.mark.parametrize(
    ("cell", "option", "readings"),
    [
        ('"1,234"', "decimal", {"point": 1234, "comma": 1.234}),
        (
            "01/02/2024",
            "dates",
            {"day-first": dt.datetime(2024, 2, 1), "month-first": dt.datetime(2024, 1, 2)},
        ),
    ],
)
def test_two_readings_are_never_guessed(read, cell, option, readings):
    text = f"x,label\n,a\n{cell},b\n"
    with pytest.raises(InputError, match=f"Line 3.*--{option}"):
        read(text)
    for answer, value in readings.items():
        assert read(text, **{option: answer})["x"][1] == value


def test_a_name_may_hold_a_line_break(read):
    assert read('Title\n"net\nprice",x,label\n1,2,a\n').columns == ["net\nprice", "x", "label"]


def test_ignoring_an_object_drops_its_fields_but_ignoring_a_column_drops_only_it(tmp_path):
    (tmp_path / "t").write_text('{"a": {"b": 1}, "c": 1, "c.d": 2, "label": 1}')
    (block,) = read_blocks(tmp_path / "t", ["label"], ignore=["a", "c"])
    assert block.features.columns == ["c.d"]


@pytest.mark.parametrize(
    "text", ["*,^a$,label\n1 kg,x,a\n", '{"*": "1 kg", "^a$": "x", "label": "a"}']
)
def test_names_are_never_patterns(read, text):
    assert read(text, "t").rows() == [(1, "x", "a")]


def test_a_leading_zero_never_groups_thousands(read):
    assert read("x,label\n−0.335,a\n1.568,b\n")["x"].to_list() == [-0.335, 1.568]
    assert read("x;label\n0,335;a\n1,568;b\n")["x"].to_list() == [0.335, 1.568]


def test_one_column_settles_anothers_points(read):
    assert read("n;x;label\n1.234;0,5;a\n999;2;b\n")["n"].to_list() == [1234, 999]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.csv", CLEAN.replace("label", "labels"), "no column 'label'. Did you mean 'labels'"),
        ("t.csv", CLEAN + "\n4,5\n", "Line 6 has 2 cells, but the header has 5"),
        ("t.csv", "x,label\n1,a\n2\n3,b\n", "Line 3 has 1 cells"),
        ("t.csv", 'x,y,label\n1,2,a\n"1,5",b\n', "Line 3 has 2 cells"),
        ("t.csv", 'Title\nx,label\n"1\n2",a\n1,2,3\n', "Line 5 has 3 cells"),
        ("t.csv", 'x,label\n1,a\n"2,b\n3,c\n', "Line 3 is malformed: a double quote is never"),
        ("t.csv", "x,label,label\n1,a,b\n", "Several columns are named 'label'"),
        ("t.csv", "label\na\n", "one column"),
        ("t.csv", "x,label\n", "no rows"),
        ("t.csv", "", "empty"),
        ("t.jsonl", '{"x": 1, "label": 1}\n\n{"x": }\n', "Line 3 is not valid JSON"),
        ("t.jsonl", '{"x": 1, "label": 1}\n[1]\n', "Line 2 is not a JSON object"),
        ("t.jsonl", '{"x": 1, "lable": 1}\n', "Did you mean 'lable'"),
        ("t.arff", ARFF + "1,01\n", "Line 12 has 2 values"),
        ("t.arff", ARFF.replace("1.5", "big"), "Line 9: 'the size' is declared numeric"),
        ("t.svm", "1 1:1\n\n2 1:x\n1 2:1\n", "Line 3 is malformed"),
        ("t.parquet", CLEAN, "not valid Parquet"),
        ("t.xlsx", CLEAN, "workbook cannot be read"),
        ("absent.csv", None, "There is no file"),
    ],
)
def test_bad_files_are_explained(read, name, text, message):
    with pytest.raises(InputError, match=message):
        read(text, name)


def labels_of(spellings, matching="auto"):
    return LabelReader(matching, lambda note: None).read(pl.Series("y", spellings)).to_list()


def test_spellings_of_a_class_are_merged_under_the_first():
    typed = ["Billing", "billing ", "BILLING.", "1", "1.0", "+1", "-", "C++", "C", "", "n/a", None]
    merged = ["Billing"] * 3 + ["1"] * 3 + ["-", "C++", "C"] + [None] * 3
    assert labels_of(typed) == merged
    assert labels_of(typed, "exact") == [label or None for label in typed]


def test_na_among_codes_and_measurements_are_refused():
    assert labels_of(["spam", "NA"]) == ["spam", None]
    with pytest.raises(InputError, match="--labels exact"):
        labels_of(["EU", "NA"])
    with pytest.raises(InputError, match="measurements or ids"):
        labels_of([i / 7 for i in range(100)])
    with pytest.raises(InputError, match="more than 1,000"):
        labels_of([i % 1001 for i in range(9000)])
