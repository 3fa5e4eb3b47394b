"""Votes, probabilities and answers stay with their rows, or the command refuses."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from reviews_for_tests import TABLE, TRUTH, audit, exported, review, reviewed, truly_answered
from tables_for_tests import blobs, noisy, run, tickets

import labelsieve as ls

CLASSES = sorted(set(TRUTH))
TRUTH_OF_NOTE = dict(zip(TABLE["note"], TRUTH.tolist(), strict=True))


@pytest.fixture(autouse=True)
def in_a_folder_with_tickets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.write_csv("tickets.csv")


def wrong_labels(path):
    table = pl.read_csv(path)
    return (table["note"].replace_strict(TRUTH_OF_NOTE) != table["label"]).sum()


def write_side_files(by="row"):
    names = {by: range(400) if by == "row" else TABLE["ticket"]}
    votes = [pl.DataFrame(names | {"annotator": name, "vote": TRUTH}) for name in ("a", "b")]
    pl.concat(votes).write_csv("votes.csv")
    chances = {name: np.where(name == TRUTH, 0.9, 0.05) for name in CLASSES}
    pl.DataFrame(chances if by == "row" else names | chances).write_csv("proba.csv")


def renumbered(table):
    return table.with_columns(ticket=pl.Series([f"{row:06}" for row in range(len(table))]))


@pytest.mark.parametrize("side", ["votes", "proba"])
@pytest.mark.parametrize("by", ["row", "ticket"])
def test_side_files_follow_a_sorted_or_renumbered_table_and_a_new_audit_refuses_them(side, by):
    write_side_files(by)
    arguments = (f"--{side}", f"{side}.csv", "--id", "ticket")
    audit(*arguments)
    renumbered(TABLE.sort("age")).write_csv("tickets.csv")
    run("clean", "out", "--out", "c.csv", "--suspects", "relabel")
    assert wrong_labels("c.csv") == 0 < wrong_labels("tickets.csv")
    stderr = audit(*arguments, code=2).stderr
    assert "other rows" in stderr


def test_answers_follow_their_rows_when_the_ids_are_given_out_anew():
    audit("--id", "ticket")
    reviewed()
    found = review()["rate"]["found"]
    renumbered(TABLE.sort("age")).write_csv("tickets.csv")
    for _ in range(2):
        run("clean", "out", "--out", "c.csv")
        assert wrong_labels("c.csv") == wrong_labels("tickets.csv") - found
        audit("--id", "ticket")


def test_a_deleted_rows_answer_goes_to_no_other_row_and_returns_with_it():
    (table := renumbered(TABLE)).write_csv("tickets.csv")
    audit("--id", "ticket")
    sheet = truly_answered(exported(rows=5))
    review("--merge", "sheet.csv")
    renumbered(table.filter(pl.col("ticket") != sheet["id"][0])).write_csv("tickets.csv")
    for _ in range(2):
        audit("--id", "ticket")
        assert review()["rate"]["answered"] == 4
    table.write_csv("tickets.csv")
    audit("--id", "ticket")
    assert review()["rate"]["answered"] == 5


def test_a_column_that_is_ignored_may_change_and_one_that_is_not_is_named():
    def synced(day):
        times = [f"2026-03-{day:02} {row // 60:02}:{row % 60:02}" for row in range(400)]
        TABLE.drop("ticket").with_columns(synced=pl.Series(times)).write_csv("tickets.csv")

    synced(1)
    audit()
    reviewed()
    found = review()["rate"]["found"]
    synced(2)
    assert "'synced'" in run("clean", "out", "--out", "c.csv", code=2).stderr
    assert "'synced'" in audit(code=2).stderr
    audit("--ignore", "synced")
    synced(3)
    assert ls.clean("out", "c.csv").corrected == found > 0


def test_equal_rows_keep_their_own_answers_while_anything_tells_them_apart():
    twins = pl.concat([TABLE, TABLE[:1], TABLE[:1]]).drop("ticket")
    twins = twins.with_columns(name=pl.format("n{}", pl.int_range(402)))
    twins.write_csv("tickets.csv")
    audit("--ignore", "name")
    opened = ls.Audit.load("out")
    other = next(name for name in CLASSES if name != TABLE["label"][0])
    opened.answer(400, other)
    opened.save("out")
    twins.sort("age", "name").write_csv("tickets.csv")
    assert ls.clean("out", "c.csv").corrected == 0
    twins[1:].vstack(twins[:1]).with_columns(added=1).write_csv("tickets.csv")
    ls.clean("out", "c.csv")
    assert pl.read_csv("c.changes.csv")["row"].to_list() == [399]


def test_a_label_mended_by_hand_stays_until_it_is_answered_again():
    audit()
    sheet = reviewed(5)
    row, answer = int(sheet["row"][0]), sheet["answer"][0]
    [third] = set(CLASSES) - {answer, sheet["given"][0]}
    mended = TABLE.clone()
    mended[row, "label"] = third
    mended.write_csv("tickets.csv")
    for _ in range(2):
        run("clean", "out", "--out", "c.csv")
        assert pl.read_csv("c.csv")["label"][row] == third
        audit()
    opened = ls.Audit.load("out")
    opened.answer(row, answer)
    opened.save("out")
    run("clean", "out", "--out", "c.csv")
    assert pl.read_csv("c.csv")["label"][row] == answer


def test_another_table_is_not_cleaned():
    audit("--id", "ticket")
    tickets(seed=1)[0].write_csv("other.csv")
    assert (
        "not those" in run("clean", "out", "--out", "c.csv", "--data", "other.csv", code=2).stderr
    )


def test_votes_for_a_table_in_another_order_are_refused():
    write_side_files()
    TABLE.sort("note").write_csv("tickets.csv")
    assert "by chance" in audit("--votes", "votes.csv", code=2).stderr


@pytest.mark.parametrize("arguments", [(), ("--id", "ticket")])
def test_what_predict_writes_is_taken_as_probabilities_in_any_order(arguments):
    tickets(seed=1)[0].write_csv("other.csv")
    run("train", "other.csv", "--label", "label", "--out", "m")
    run("predict", "m", "tickets.csv", "--all-classes", "--out", "p.csv", *arguments)
    pl.read_csv("p.csv", infer_schema=False).sort("confidence").write_csv("p.csv")
    audit("--proba", "p.csv", *arguments)
    run("clean", "out", "--out", "c.csv", "--suspects", "relabel")
    assert wrong_labels("c.csv") < 5


def test_probabilities_whose_ids_are_in_another_order_are_refused_without_an_id():
    write_side_files("ticket")
    pl.read_csv("proba.csv", infer_schema=False).reverse().write_csv("proba.csv")
    assert "--id" in audit("--proba", "proba.csv", code=2).stderr


def test_probabilities_with_misplaced_or_empty_columns_are_refused():
    _, truth = blobs(600)
    y, proba = noisy(truth), np.eye(3)[truth] * 0.7 + 0.1
    assert np.array_equal(ls.audit(y=y, proba=proba).flagged, y != truth)
    with pytest.raises(ls.InputError, match="another order"):
        ls.audit(y=y, proba=proba[:, ::-1])
    without = proba * [1, 1, 0]
    with pytest.raises(ls.InputError, match="does not know it"):
        ls.audit(y=y, proba=without / without.sum(axis=1, keepdims=True))
    with pytest.raises(ls.InputError, match="each of the 3 classes"):
        ls.audit(y=y, proba=proba[:, :2])


CALLS = {
    "audit": ls.audit,
    "groups": lambda X, y: ls.audit(X, y.to_numpy(), y),
    "robust": ls.RobustClassifier().fit,
    "score": lambda X, y: ls.C45().fit(X, y.to_numpy()).score(X, y),
    "c45": ls.C45().fit,
    "named": ls.named_model("knn").fit,
    "filter": ls.filters.named("enn").fit_resample,
    "stream": ls.online.RADSlim().run,
    "corrupt": lambda X, y: ls.noise.corrupt(X, y, "even:0.1"),
    "complexity": ls.complexity,
    "stress": ls.stress,
}


@pytest.mark.parametrize("call", CALLS)
def test_pandas_indexes_in_different_orders_are_refused(call):
    X, truth = blobs(90)
    with pytest.raises(ls.InputError, match="different orders"):
        CALLS[call](pd.DataFrame(X).sample(frac=1, random_state=0), pd.Series(truth))


def test_a_new_series_goes_by_position_and_answers_picked_by_index_are_refused():
    X, truth = blobs(200)
    frame, y = pd.DataFrame(X).sample(150, random_state=0), noisy(truth)
    found = ls.audit(frame, pd.Series(y[frame.index]))
    assert found.table()["given"].tolist() == y[frame.index].tolist()
    frame = pd.DataFrame(X).assign(truth=truth).sample(frac=1, random_state=0)
    found = ls.audit(frame.drop(columns="truth"), y[frame.index])
    rows = found.next_rows(10)
    with pytest.raises(ls.InputError, match="iloc"):
        found.answer(rows, frame["truth"][rows])
    found.answer(rows, frame["truth"].iloc[rows])
    assert found.error_rate().answered == 10


def flags_table(seed, rows=300):
    """Three columns of two values each, so that every row has dozens of twins."""
    random = np.random.default_rng(seed)
    flags = random.integers(2, size=(rows, 3))
    truth = np.where(random.random(rows) < 0.2 + 0.6 * flags[:, 0], "yes", "no")
    labels = np.where(random.random(rows) < 0.2, np.where(truth == "yes", "no", "yes"), truth)
    names = [f"n{1000 * seed + row}" for row in range(rows)]
    return pl.DataFrame(flags).with_columns(name=pl.Series(names), label=labels), truth


def answered(truth, rows=80):
    opened = ls.Audit.load("out")
    opened.answer(asked := opened.next_rows(rows), truth[asked])
    opened.save("out")


@pytest.mark.parametrize("arguments", [("--id", "name"), ("--ignore", "name"), ()])
def test_another_table_of_the_same_few_kinds_of_row_gets_no_answer(arguments):
    (table, truth), (other, _) = flags_table(0), flags_table(1)
    (table if arguments else table.drop("name")).write_csv("tickets.csv")
    audit(*arguments)
    answered(truth)
    (other if arguments else other.drop("name")).write_csv("tickets.csv")
    run("clean", "out", "--out", "c.csv", code=2)
    assert "for other rows" in audit(*arguments, code=2).stderr


def test_twins_are_told_apart_by_the_rows_around_them():
    table, truth = flags_table(0)
    table.write_csv("tickets.csv")
    audit("--ignore", "name")
    answered(truth)
    ls.clean("out", "c.csv")
    expected = pl.read_csv("c.csv").filter(kept := ~pl.col("name").is_in(["n0", "n150"]))
    table.filter(kept).write_csv("tickets.csv")
    for _ in range(2):
        assert ls.clean("out", "c.csv").corrected > 10 and pl.read_csv("c.csv").equals(expected)
        audit("--ignore", "name")


def test_answers_about_one_column_are_not_given_to_another_but_follow_its_new_name():
    TABLE.with_columns(other=pl.col("label").reverse()).write_csv("tickets.csv")
    audit("--ignore", "other")
    reviewed()
    for words in (("audit", "--out", "out"), ("train", "--answers", "out", "--out", "m")):
        done = run(*words, "tickets.csv", "--label", "other", "--ignore", "label", code=2)
        assert "about the column 'label'" in done.stderr
    TABLE.rename({"label": "topic"}).write_csv("tickets.csv")
    run("audit", "tickets.csv", "--label", "topic", "--out", "out")
    assert review()["rate"]["answered"] == 50


@pytest.mark.slow
def test_a_correction_that_was_undone_by_hand_stays_undone_and_a_raw_table_is_corrected_again():
    audit()
    reviewed()
    corrected = ls.clean("out", "c.csv").corrected
    audit(source="c.csv")
    audit()
    assert ls.clean("out", "again.csv").corrected == corrected
    audit(source="c.csv")
    mended, row = pl.read_csv("c.csv", infer_schema=False), pl.read_csv("c.changes.csv")["row"][0]
    mended[row, "label"] = TABLE["label"][row]
    mended.write_csv("c.csv")
    audit(source="c.csv")
    assert ls.clean("out", "again.csv").corrected == 0


def test_answers_in_another_order_than_their_rows_are_refused():
    X, truth = blobs(200)
    found, truth = ls.audit(pd.DataFrame(X), noisy(truth)), pd.Series(truth)
    rows = found.next_rows(20)
    with pytest.raises(ls.InputError, match="another order"):
        found.answer(rows, truth[truth.index.isin(rows)])
