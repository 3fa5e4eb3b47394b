"""Columns and rows that carry the labels' mistakes, and strong columns that do not."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_digits, load_iris
from sklearn.metrics import f1_score
from tables_for_tests import blobs, noisy, texts

import labelsieve as ls

ROWS = 900
X, TRUTH = blobs(ROWS)
Y = noisy(TRUTH, 0.1)
NAMES = np.array(["ant", "bee", "cow"])


def leaking_columns(y):
    random, rows = np.random.default_rng(1), len(y)
    place = np.argsort(np.lexsort((random.random(rows), y)))  # once sorted by label
    seconds = (1.7e9 + np.cumsum(random.exponential(40, rows)))[place] + 86400 * y
    old = np.where(random.random(rows) < 0.04, random.integers(0, 3, rows), y)
    return {
        "sampled index": np.sort(random.choice(3 * rows, rows, replace=False))[place],
        "thinly sampled index": np.sort(random.choice(500 * rows, rows, replace=False))[place],
        "old label": NAMES[old],
        "old code": 10 * old,
        "code with blanks": np.where(random.random(rows) < 0.05, np.nan, 7.0 - y),
        "seconds": seconds,
        "date": (seconds * 1e6).astype("datetime64[us]"),
        "score": y + random.normal(0, 0.05, rows),
        "is ant": y == 0,
        "finer code": 3 * y + random.integers(0, 3, rows),
        "blank for ants": np.where(y == 0, np.nan, y),
    }


LEAKS = leaking_columns(Y)


@pytest.mark.parametrize(
    ("names", "is_sorted"),
    [*(([name], False) for name in LEAKS), (["date"], True), (list(LEAKS), True)],
)
def test_columns_made_from_the_labels_hide_no_mistake(names, is_sorted):
    table = pl.DataFrame(X).with_columns(pl.Series(name, LEAKS[name]) for name in names)
    order = np.argsort(LEAKS["seconds"]) if is_sorted else np.arange(ROWS)
    found = ls.audit(table[order], NAMES[Y][order])
    assert set(found.left_out) == set(names)
    assert f1_score((Y != TRUTH)[order], found.flagged) > 0.9


def test_a_leak_is_seen_beside_text_and_is_kept_on_request():
    table = pl.DataFrame({"note": texts(TRUTH), "before": LEAKS["old code"]})
    assert f1_score(Y != TRUTH, ls.audit(table, Y).flagged) > 0.95
    assert not ls.audit(table, Y, use=["before"]).left_out


@pytest.mark.parametrize("batch", [10, 40, 150])
def test_batches_of_one_class_do_not_vouch_for_their_rows(batch):
    random = np.random.default_rng(2)
    rank = np.argsort(np.argsort(Y, kind="stable"))
    order = np.argsort(random.permutation(ROWS)[rank // batch], kind="stable")
    minutes = np.cumsum(random.integers(1, 9, ROWS)).astype("timedelta64[m]")
    table = pl.DataFrame(X[order]).with_columns(at=np.datetime64("2024-03-01", "us") + minutes)
    assert f1_score((Y != TRUTH)[order], ls.audit(table, Y[order]).flagged) > 0.9


def honest_tables():
    random = np.random.default_rng(3)
    chaff = pl.DataFrame(random.normal(size=(ROWS, 3)))
    income = np.sort(random.choice(np.arange(20_000, 120_000), ROWS, replace=False))
    odour = random.integers(0, 9, ROWS)
    hints = {f"hint {i}": noisy(odour % 2, 0.25, 10 + i).astype(str) for i in range(4)}
    return {
        "sorted income": (chaff.with_columns(income=income), income > 60_000),
        "income and its echoes": (
            pl.DataFrame(chaff.to_numpy() + income[:, None] / 3e4).with_columns(income=income),
            income > 60_000,
        ),
        "one number": (chaff[:, :1], chaff[:, 0].to_numpy() > 0),
        "one category": (chaff.with_columns(plan=NAMES[TRUTH] + "s"), TRUTH),
        "one text": (chaff.with_columns(note=pl.Series(texts(TRUTH))), TRUTH),
        "odour": (pl.DataFrame({"odour": odour.astype(str), **hints}), odour % 2),
    }


@pytest.mark.parametrize("name", honest_tables())
def test_an_honestly_strong_column_stays_and_shows_the_wrong_labels(name):
    table, truth = honest_tables()[name]
    y = noisy(truth.astype(int), 0.02)
    found = ls.audit(table, y)
    assert not found.left_out
    assert f1_score(y != truth, found.flagged) > 0.8


def test_a_rule_on_a_rating_ranks_its_two_wrong_labels_first():
    rating = np.random.default_rng(5).integers(1, 7, ROWS)
    y = (rating > 3) ^ (np.arange(ROWS) < 2)
    found = ls.audit(np.c_[X[:, :2], rating], y)
    assert not found.left_out and set(np.argsort(-found.p_wrong)[:2]) == {0, 1}


def test_strong_columns_stay_when_no_label_is_wrong():
    for table, truth in [load_iris(return_X_y=True), honest_tables()["income and its echoes"]]:
        assert not ls.audit(table, truth).left_out


@pytest.mark.parametrize("kind", ["numbers", "vectors", "texts", "numbers in groups"])
def test_near_copies_do_not_vouch_for_each_other(kind):
    random = np.random.default_rng(4)
    source = random.permutation(np.repeat(np.arange(400), 4))
    if kind == "texts":
        fillers = [" ".join(f"w{i}" for i in random.integers(300, size=6)) for _ in range(400)]
        notes = texts(TRUTH[:400])
        table = [f"{notes[row]} {fillers[row]} w{random.integers(300)}" for row in source]
    else:
        table = X @ random.normal(size=(5, 100)) if kind == "vectors" else X
        table = table[source] + random.normal(0, 0.03, table[source].shape)
    groups = random.integers(200, size=len(source)) if "groups" in kind else None
    assert f1_score((Y != TRUTH)[source], ls.audit(table, Y[source], groups).flagged) > 0.9


def test_pockets_of_a_class_are_not_taken_for_copies():
    assert ls.audit(*load_digits(return_X_y=True)).flagged.sum() <= 3


def test_screening_needs_no_heavy_import():
    code = (
        "import sys, labelsieve.features.screening; print({'scipy', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_the_classifier_filters_and_studies_leave_leaks_out_too():
    leaky = np.c_[X, LEAKS["old code"]]
    model = ls.RobustClassifier().fit(leaky, Y)
    assert list(model.left_out_) == [5]
    assert model.score(np.c_[X, np.zeros(ROWS)], TRUTH) > 0.97
    flagged = [ls.filters.named("enn", 0).fit(table, Y).flagged_ for table in (leaky, X)]
    assert np.array_equal(*flagged)
    study = ls.stress(leaky, Y, ["tree"], filters=[], levels=[0], repeats=1, n_jobs=1)
    assert study.runs["accuracy"].max() < 0.93
