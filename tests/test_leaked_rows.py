"""Test rows that the training table holds too."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from scipy import sparse

from labelsieve.detect.leaks import leaks_between
from labelsieve.errors import InputError
from labelsieve.features.matching import typed_columns

TRAIN, COPIED = 300, 20


def leaks(test, train):
    return leaks_between(typed_columns(test), typed_columns(train))


def people(*columns):
    random = np.random.default_rng(0)
    table = {
        "note": [" ".join(f"w{i}" for i in random.integers(400, size=12)) for _ in range(400)],
        "town": random.choice(["New York", "St. Ives", "Oslo"], 400),
        "visits": random.integers(50, size=400),
        **{name: random.normal(size=400) for name in ("a", "b", "c", "d")},
    }
    return pl.DataFrame(table).select(columns or pl.all())


def split(table, *edits):
    """The test table starts with edited copies of the first training rows."""
    copies = table[:COPIED].with_columns(*edits)
    return pl.concat([copies, table[TRAIN:]], how="vertical_relaxed"), table[:TRAIN]


@pytest.mark.parametrize(
    ("columns", "edit"),
    [
        (["note"], pl.col("note").str.to_uppercase().str.replace_all(" ", ",  ") + "!"),
        (["note"], pl.col("note").str.replace(r"^\w+ (\w+ \w+) \w+", "$1")),
        (["a", "b", "c", "d"], pl.all().round(2)),
        (["a", "b", "c", "d"], pl.all().cast(pl.Float32)),
        (["town", "a", "b"], pl.col("town").str.to_lowercase().str.replace_all(r"\W", "")),
        ([], pl.lit(None).alias("a")),
        ([], pl.lit(None).alias("note")),
    ],
)
def test_edited_copies_are_listed_as_near(columns, edit):
    found = leaks(*split(people(*columns), edit))
    assert found.row.tolist() == found.train_row.tolist() == list(range(COPIED))
    assert not found.exact.any()


def test_ids_and_the_name_of_the_split_hide_no_exact_copy():
    test, train = split(people())
    test = test.with_row_index("id").with_columns(pl.col("id") + 7, part=pl.lit("test"))
    found = leaks(test.reverse(), train.with_row_index("id").with_columns(part=pl.lit("train")))
    assert found.train_row.tolist() == list(reversed(range(COPIED)))
    assert found.exact.all()


def test_a_new_time_stamp_hides_no_copy():
    times = pl.Series([datetime(2020, 1, 1) + timedelta(hours=i * 37 % 400) for i in range(400)])
    table = people("town", "a", "b", "c").with_columns(seen=times)
    found = leaks(*split(table, pl.col("seen") + timedelta(minutes=5)))
    assert found.row.tolist() == list(range(COPIED))


def test_rows_of_a_few_categories_are_equal_by_chance():
    table = pl.DataFrame(np.random.default_rng(0).choice(["low", "mid", "top"], (400, 5)))
    assert len(table[TRAIN:].join(table[:TRAIN], table.columns, "semi")) > 50
    assert not len(leaks(table[TRAIN:], table[:TRAIN]).row)


def test_a_category_of_several_words_is_one_piece_of_evidence():
    random = np.random.default_rng(0)
    jobs = [f"head{i} of{i} unit{i}" for i in random.integers(60, size=400)]
    table = pl.DataFrame({"job": jobs, "shift": random.choice(["day", "night"], 400)})
    assert not len(leaks(table[TRAIN:], table[:TRAIN]).row)


def test_paths_are_compared_if_there_is_nothing_else():
    table = pl.DataFrame({"path": [f"photos/{i}.jpg" for i in range(400)]})
    assert leaks(*split(table)).row.tolist() == list(range(COPIED))


def test_a_question_about_something_else_is_no_leak():
    asked = pl.DataFrame({"text": [f"What is the capital of land{i}?" for i in range(400)]})
    assert leaks(*split(asked)).row.tolist() == list(range(COPIED))


def test_long_texts_that_differ_only_in_a_small_part_are_told_apart():
    frame = " ".join(f"frame{i}" for i in range(25))
    texts = [f"{frame} {note} {frame} {frame} {frame}" for note in people()["note"]]
    found = leaks(*split(pl.DataFrame({"text": texts})))
    assert found.row.tolist() == found.train_row.tolist() == list(range(COPIED))


def test_a_row_that_training_repeats_is_listed_once_with_its_first_copy():
    test, train = split(people())
    found = leaks(test, pl.concat([train, train[[3] * 1000]]))
    assert found.row.tolist() == found.train_row.tolist() == list(range(COPIED))


def test_blank_rows_and_columns_are_no_evidence():
    blanks = {"no text": pl.lit(None, pl.String), "no number": pl.lit(None, pl.Float64)}
    test, train = split(people().with_columns(**blanks))
    found = leaks(pl.concat([test, test.clear(2)]), pl.concat([train, train.clear(2)]))
    assert found.row.tolist() == list(range(COPIED))


def test_sparse_rows_are_matched_whole():
    rows = sparse.random_array((400, 2000), density=0.01, random_state=0).tocsr()
    assert leaks(rows[TRAIN - 2 :], rows[:TRAIN]).train_row.tolist() == [TRAIN - 2, TRAIN - 1]


def test_tables_with_no_column_in_common_are_refused():
    with pytest.raises(InputError, match="share no column"):
        leaks(people("a"), people("b"))
