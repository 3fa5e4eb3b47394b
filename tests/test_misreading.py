"""Input that has a tempting wrong reading is read rightly, or refused with its cause."""

import datetime as dt
import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal
from tables_for_tests import TOPICS, blobs, noisy, texts

import labelsieve as ls
from labelsieve.io import ReadOptions, read_table

X, TRUTH = blobs(240)
GIVEN, NAMES = noisy(TRUTH, 0.1), np.array(list(TOPICS))
FEATURES = pl.DataFrame(X.round(3), list("abcde"))
UNLABELLED = np.arange(240) % 8 == 3


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(table, name="t.csv"):
    if isinstance(table, str):
        Path(name).write_text(table, encoding="utf-8")
    else:
        {"csv": table.write_csv, "jsonl": table.write_ndjson, "parquet": table.write_parquet}[
            name.split(".")[1]
        ](name)
    return name


def read(name, *roles):
    block = read_table(name, roles or ["label"], (), ReadOptions(), lambda note: None)
    return block.features.with_columns(block.roles.values())


def trained(name, label="label", **options):
    summary = ls.train(name, label, out="m.model", **options)
    return summary.classes, summary.labelled


def predicted(name, model="m.model"):
    ls.predict(model, name, out="p.csv")
    return pl.read_csv("p.csv")


def workbook(rows, merges=()):
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet = book.add_worksheet()
        for merge in merges:
            sheet.merge_range(merge, "")
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    return "t.xlsx"


@pytest.mark.parametrize("label", ["billing", "shipping", "topic"])
@pytest.mark.parametrize("cells", ["{size},wide", "{x},1.5", "my {size} parcel came {x} days late"])
def test_a_table_with_no_header_is_refused(cells, label):
    rows = [(["high", "low"][i % 2], i / 4, NAMES[i % 3]) for i in range(30)]
    saved("".join(f"{cells.format(size=size, x=x)},{name}\n" for size, x, name in rows))
    with pytest.raises(ls.InputError, match="no header"):
        ls.audit_file("t.csv", label)


@pytest.mark.parametrize("header", ["spam,x1,x2", "spam,0,1"])
def test_a_label_column_may_be_named_after_a_class(header):
    table = read(saved(f"{header}\nspam,0,2\nham,3,1\n{header}\nspam,5,6\n"), "spam")
    assert table.rows() == [(0, 2, "spam"), (3, 1, "ham"), (5, 6, "spam")]


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_minus_one_among_class_numbers_is_no_label(name):
    saved(FEATURES.with_columns(label=np.where(UNLABELLED, -1, GIVEN)), name)
    assert trained(name) == (["0", "1", "2"], 210)
    assert ls.learn(name, "label", method="slim").classes == ["0", "1", "2"]
    assert trained(name, labels="exact") == (["-1", "0", "1", "2"], 240)


@pytest.mark.parametrize("values", [[-1, 1, 1], [-1, 0, 1], [-2, -1, 0]])
def test_minus_one_stays_a_class_of_a_signed_scale(values):
    saved(FEATURES.with_columns(label=np.array(values)[GIVEN]))
    classes = sorted(set(map(str, values)))
    assert trained("t.csv") == (classes, 240)
    assert sorted(ls.learn("t.csv", "label", method="slim").classes) == classes


def test_a_few_short_texts_show_that_minus_one_is_a_sentiment():
    saved(pl.DataFrame({"text": texts(TRUTH), "label": GIVEN - 1}).head(90))
    assert sorted(ls.learn("t.csv", "label", method="slim").classes) == ["-1", "0", "1"]


@pytest.mark.parametrize(
    "labels",
    [
        np.where(UNLABELLED, -1, GIVEN % 2),
        np.where(np.arange(240) >= 200, -1, GIVEN % 2),  # only the row number tells these
        np.where(TRUTH == 0, 0, -1),  # a rule that abstains
        np.where(TRUTH == 0, -1, np.arange(240) % 3),  # a class beside 0, 1 and 2
    ],
)
def test_a_doubtful_minus_one_is_asked_about(labels):
    saved(FEATURES.with_columns(label=labels).with_row_index())
    for command in (ls.audit_file, ls.learn):
        with pytest.raises(ls.InputError, match=r"-1 could be a class.*--labels loose"):
            command("t.csv", "label")
    assert "-1" not in ls.learn("t.csv", "label", method="slim", labels="loose").classes


def test_hugging_face_classes_go_by_name_and_are_written_back_as_numbers():
    label = {"names": list(TOPICS), "_type": "ClassLabel"}
    notes = {"huggingface": json.dumps({"info": {"features": {"label": label}}})}
    numbers = np.where(UNLABELLED, -1, GIVEN)
    FEATURES.with_columns(label=numbers).write_parquet("t.parquet", metadata=notes)
    assert trained("t.parquet") == (list(TOPICS), 210)
    ls.audit_file("t.parquet", "label", out="audit")
    for suspects in ("drop", "relabel"):
        ls.clean("audit", f"{suspects}.parquet", suspects=suspects)
        assert notes.items() <= pl.read_parquet_metadata(f"{suspects}.parquet").items()
    cleaned = pl.read_parquet("relabel.parquet")["label"].to_numpy()
    assert (cleaned[UNLABELLED] == -1).all()
    assert (cleaned != TRUTH)[~UNLABELLED].sum() < (GIVEN != TRUTH)[~UNLABELLED].sum() / 3


def test_a_rejected_proposal_is_no_label():
    answers = np.where(UNLABELLED, "reject", "accept")
    table = FEATURES.with_columns(label=NAMES[GIVEN], answer=answers)
    saved(table.with_columns(_view_id=pl.lit("classification")), "t.jsonl")
    assert read("t.jsonl")["label"].is_null().to_list() == UNLABELLED.tolist()
    with pytest.raises(ls.InputError, match="accept or reject"):
        read(saved(table))
    assert read(saved(table.rename({"label": "risk"})), "risk")["risk"].count() == 240


def test_joined_labels_are_no_class():
    saved(FEATURES.with_columns(label=np.where(UNLABELLED, "billing#urgent", NAMES[GIVEN])))
    for command in (ls.audit_file, ls.learn):
        with pytest.raises(ls.InputError, match="several labels a row, such as 'billing#urgent'"):
            command("t.csv", "label")
    saved(FEATURES.with_columns(label=np.array(["C", "C#", "FOOD#PRICE"])[GIVEN]))
    assert len(ls.learn("t.csv", "label", method="slim").classes) == 3


@pytest.mark.parametrize(
    "written",
    [
        lambda row: str(row.tolist()),
        lambda row: str(tuple(row.tolist())),
        lambda row: str(list(row)),
        lambda row: " ".join(map(str, row)),
        str,
        repr,
    ],
)
def test_a_vector_in_a_cell_is_numbers(written):
    rows = X[:20].round(3)
    saved(pl.DataFrame({"v": map(written, rows), "label": GIVEN[:20]}))
    np.testing.assert_array_equal(read("t.csv").drop("label"), rows)


def test_a_vector_that_was_printed_in_part_is_refused():
    with pytest.raises(ls.InputError, match=r"Line 2.*cut short"):
        read(saved("v,label\n[0.1 0.2 ... 0.9],a\n"))


def test_a_model_reads_a_column_of_vectors_as_it_learned_it():
    table = pl.DataFrame({"v": [str(row) for row in X.round(1).tolist()], "label": GIVEN})
    trained(saved(table))
    assert (predicted(saved(table.select("v")))["predicted"] == TRUTH).mean() > 0.95
    words = ls.RobustClassifier().fit(table.select("v"), GIVEN)
    words.save("words.model")
    found = predicted("t.csv", "words.model")["confidence"]
    np.testing.assert_allclose(found, words.predict_proba(table.select("v")).max(axis=1), atol=1e-3)


DAYS = pl.date_range(dt.date(2023, 11, 1), dt.date(2024, 6, 27), eager=True).shuffle(0)
AS_NUMBERS = {
    "digits": DAYS.dt.strftime("%Y%m%d").cast(int),
    "serial": DAYS.cast(int) + 25569,
    "unix": DAYS.dt.epoch("s"),
}


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl", "t.parquet"])
@pytest.mark.parametrize("numbers", AS_NUMBERS.values(), ids=AS_NUMBERS)
def test_dates_stored_as_numbers_are_dates(numbers, name):
    table = read(saved(pl.DataFrame({"OrderDate": numbers, "label": GIVEN}), name))
    assert table["OrderDate"].equals(DAYS.cast(pl.Datetime("us")))


def test_numbers_in_the_range_of_dates_stay_numbers():
    serial = AS_NUMBERS["serial"]
    table = pl.DataFrame({"salary": serial, "pay_per_day": serial, "n": serial + 20_200_000})
    assert_frame_equal(read(saved(table.with_columns(label=GIVEN), "t.parquet"))[:, :3], table)


def test_a_model_reads_a_column_of_dates_as_it_learned_it():
    is_weekend = DAYS.dt.weekday() > 5
    table = pl.DataFrame({"day": AS_NUMBERS["digits"], "x": X[:, 0], "label": is_weekend})
    trained(saved(table))
    assert predicted("t.csv")["predicted"].equals(is_weekend)
    features = table.drop("label")
    for fit in (ls.RobustClassifier().fit, ls.online.RADSlim().partial_fit):
        model = fit(features, DAYS.dt.month() > 3)
        Path("numbers.model").unlink(missing_ok=True)
        model.save("numbers.model")
        found = predicted("t.csv", "numbers.model")["confidence"]
        np.testing.assert_allclose(found, model.predict_proba(features).max(axis=1), atol=1e-3)


def test_a_word_that_begins_like_a_month_is_no_date():
    cells = ["Marketing 12 2020", "Decision 3 2021", "Sept 12 2020", "12 March 2020"]
    kinds = read(saved(pl.DataFrame({"x": cells, "label": "a"})))["x"].struct.unnest()
    assert kinds["text"].to_list() == [*cells[:2], None, None]
    assert kinds["date"].dt.month().to_list() == [None, None, 9, 3]


def test_a_number_cell_is_its_number_whatever_the_text_cells_use():
    rows = [[1.234, "3,5", 2.5, "a"], [5.678, "1.234", "1,234", "b"], [1.234e-5, "2", 1, "a"]]
    table = read(workbook([["x", "y", "z", "label"], *rows]))
    assert table.rows() == [
        (1.234, 3.5, 2.5, "a"),
        (5.678, 1234, 1.234, "b"),
        (1.234e-5, 2, 1, "a"),
    ]
    ls.corrupt_file("t.xlsx", "label", "even:0", out="copy.csv")
    assert read("copy.csv")["x"].equals(table["x"])


def test_merged_cells_hold_for_each_of_their_rows():
    rows = [["Title"], [], ["x", "label"], [1, "a"], [2, ""], [3, ""], [4, "b"], [5, ""]]
    table = read(workbook(rows, ["A1:B1", "B4:B6"]))
    assert table["label"].to_list() == ["a", "a", "a", "b", ""]


def test_one_label_of_a_merged_cell_can_change():
    rows = [[i, "" if i % 10 else NAMES[i // 10 % 3]] for i in range(60)]
    workbook([["x", "label"], *rows], [f"B{top}:B{top + 9}" for top in range(2, 62, 10)])
    ls.corrupt_file("t.xlsx", "label", "even:0.1", out="copy.xlsx")
    truth = pl.read_csv("copy.truth.csv")
    assert truth["changed"].any()
    assert truth["true_label"].to_list() == NAMES[np.arange(60) // 10 % 3].tolist()
    assert read("copy.xlsx")["label"].equals(truth["label"])


@pytest.mark.parametrize(
    "header",
    [
        [["kind", "size", "", "label"], ["", "width", "height", ""]],
        [["kind", "size", "", "outcome"], ["", "width", "height", "label"]],
        [["kind", "size", "size", "label"], ["kind", "width", "height", "label"]],
        [["kind", "width", "height", "label"], ["Which?", "How wide?", "How high?", "Class?"]],
    ],
)
def test_a_header_may_take_two_rows(header):
    rows = [["box", 1, 2, "a"], ["bag", 3, 4, "b"], ["box", 5, 6, "a"]]
    expected = pl.DataFrame(rows, ["kind", "width", "height", "label"], orient="row")
    text = "".join(",".join(map(str, row)) + "\n" for row in [*header, *rows])
    for name in (saved(text), workbook([*header, *rows])):
        assert_frame_equal(read(name), expected, check_dtypes=False)


def test_an_unnamed_index_is_no_feature_but_may_be_the_id():
    ids = [f"r{number}" for number in range(240)]
    pd.DataFrame(FEATURES.with_columns(label=GIVEN).to_dict(as_series=False), ids).to_csv("t.csv")
    assert ls.train("t.csv", "label", out="m.model").columns == list("abcde")
    ls.predict("m.model", "t.csv", id="Unnamed: 0", out="p.csv")
    assert pl.read_csv("p.csv")["Unnamed: 0"].to_list() == ids
    ls.corrupt_file("t.csv", "label", "even:0.1", out="copy.jsonl")
    assert pl.read_ndjson("copy.jsonl")["Unnamed: 0"].to_list() == ids


def test_a_categorical_of_integers_is_a_category():
    codes = pd.Series(TRUTH + 3 * (np.arange(240) % 9))
    frames = [pd.DataFrame({"shop": cells.astype("category")}) for cells in (codes, codes.map(str))]
    np.testing.assert_array_equal(*(ls.audit(frame, GIVEN).p_wrong for frame in frames))
    changed = ls.noise.corrupt(frames[0], GIVEN, "salt-and-pepper:0.5").X["shop"]
    assert changed.dtype == frames[0]["shop"].dtype
    assert changed.notna().all()
    assert (changed != codes).mean() > 0.3


def test_tensors_are_read_like_arrays():
    torch = pytest.importorskip("torch")
    features, labels = torch.tensor(X, requires_grad=True), torch.tensor(GIVEN)
    expected = ls.audit(X, GIVEN).p_wrong
    for y in (labels, list(labels), labels[:, None]):
        np.testing.assert_array_equal(ls.audit(features, y).p_wrong, expected)
    assert ls.online.RADSlim().partial_fit(features, labels).classes_.tolist() == [0, 1, 2]


def measured(kind):
    random = np.random.default_rng(0)
    features = random.normal(size=(900, 6))
    trend = features[:, :3].sum(axis=1)
    age = (45 + 8 * trend + random.normal(0, 5, 900)).clip(18, 92).astype(int)
    return features, age if kind == "age" else random.poisson(np.exp(2 + trend / 3))


@pytest.mark.parametrize("kind", ["age", "count"])
def test_a_measurement_in_whole_numbers_is_no_label(kind):
    features, values = measured(kind)
    saved(pl.DataFrame(features).with_columns(label=values))
    for command in (ls.audit_file, ls.learn):
        with pytest.raises(ls.InputError, match=r"measurements or counts.*--labels exact"):
            command("t.csv", "label")
    assert ls.learn("t.csv", "label", method="slim", labels="exact").rows == 900


@pytest.mark.parametrize(("classes", "width"), [(100, 20), (40, 1)])
def test_many_classes_may_go_by_number(classes, width):
    random, labels = np.random.default_rng(0), np.repeat(np.arange(classes), 10)
    features = random.normal(size=(classes, width))[labels] + random.random((len(labels), width))
    old = np.where(np.arange(len(labels)) % 50, labels, 0)
    saved(pl.DataFrame(features).with_columns(label=labels, old=old).with_row_index())
    assert ls.corrupt_file("t.csv", "label", "even:0.1", out="copy.csv").rows == 10 * classes


def test_a_measurement_is_no_label_in_python_either():
    with pytest.raises(ls.InputError, match=r"measurements or counts.*as text"):
        ls.audit(*measured("age"))


def test_a_vote_of_minus_one_abstains():
    votes = np.where(UNLABELLED, -1, GIVEN % 2)
    saved(pl.DataFrame({"row": range(240), "annotator": "rule", "vote": votes}), "v.csv")
    saved(FEATURES.with_columns(label=TRUTH % 2))
    ls.audit_file("t.csv", "label", votes="v.csv", out="audit")
    assert json.loads(Path("audit/summary.json").read_text())["annotators"][0]["votes"] == 210
    with pytest.raises(ls.InputError, match="In the votes, -1 could be a class"):
        ls.audit_file("t.csv", votes="v.csv", ignore=["label"], out="other")


def test_a_model_that_learned_numbers_takes_a_categorical_of_them():
    frame = pd.DataFrame({"shop": TRUTH + 3 * (np.arange(240) % 9), "x": X[:, 0]})
    model = ls.RobustClassifier().fit(frame, GIVEN)
    codes = frame.astype({"shop": "category"})
    np.testing.assert_array_equal(model.predict_proba(codes), model.predict_proba(frame))


def test_a_stream_goes_on_with_the_forms_that_it_began_with():
    table = FEATURES.with_columns(day=AS_NUMBERS["digits"], label=GIVEN)
    ls.learn(saved(table.head(120)), "label", method="slim", state="state")
    assert ls.learn(saved(table), "label", method="slim", state="state").rows == 240
