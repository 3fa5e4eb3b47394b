"""Tables that mislead a search for wrong labels, or break it."""

import datetime
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import f1_score
from tables_for_tests import blobs, noisy

import labelsieve as ls


@pytest.mark.parametrize("apart", [0.8, 1.5, 2.5])
def test_overlapping_classes_are_borderline_not_noisy(apart):
    for seed in range(4):
        found = ls.audit(*blobs(1500, classes=2, apart=apart, seed=seed))
        assert found.flagged.mean() <= (0.1 if apart < 1 else 0.04)
        assert found.summary().error_rate_revealed < 0.005
        assert np.mean(found.kind == "borderline") > 0.1


def test_heavy_overlap_is_never_called_clean():
    X, truth = blobs(1500, classes=2, apart=1)
    found = ls.audit(X, noisy(truth))
    assert "floor" in repr(found) and found.summary().accuracy_estimated is None


def ratings(rows=3000):
    random = np.random.default_rng(3)
    X = random.normal(size=(rows, 6))
    return X, np.clip(X[:, 0] - X[:, 1] / 2 + random.normal(size=rows) + 3, 0, 5).astype(int)


def test_ratings_that_the_features_only_roughly_tell_are_not_called_wrong():
    X, truth = ratings()
    assert ls.audit(X, truth).flagged.mean() < 0.04
    y = noisy(truth, 0.2)
    assert 0.1 < ls.audit(X, y).summary().error_rate_revealed < np.mean(y != truth)
    model = ls.RobustClassifier().fit(X[:2000], truth[:2000])
    said = model.predict_proba(X[2000:]).max(axis=1).mean()
    assert said == pytest.approx(model.score(X[2000:], truth[2000:]), abs=0.06)


def test_errors_that_go_both_ways_between_distinct_classes_are_found():
    X, truth = blobs(2000, classes=4, apart=5)
    is_wrong = np.random.default_rng(0).random(len(truth)) < 0.2
    assert f1_score(is_wrong, ls.audit(X, truth ^ is_wrong).flagged) > 0.9


@pytest.mark.parametrize("classes", [20, 60])
def test_many_classes_that_nothing_predicts_are_not_all_flagged(classes):
    random = np.random.default_rng(0)
    found = ls.audit(random.normal(size=(3000, 6)), random.integers(classes, size=3000))
    assert not found.flagged.any() and not found.summary().is_predictable
    assert found.proba.max(axis=1).mean() < 2 / classes


def test_a_clean_rare_class_is_not_flagged_for_being_rare():
    X, truth = blobs(3000, shares=[0.6, 0.39, 0.01], apart=4)
    y = np.where(truth < 2, noisy(truth % 2, 0.1), truth)
    assert ls.audit(X, y).flagged[y == 2].mean() <= 0.1


def test_no_class_is_emptied():
    X, y = blobs(600)
    y = noisy(y)
    y[:6] = 3  # a class with nothing in common
    assert not ls.audit(X, y).flagged[:6].all()


def test_tiny_classes_are_not_assessed():
    X, truth = blobs(300)
    y = noisy(truth).astype(str).astype(object)
    y[:3] = ["legal", "legal", "other"]
    found = ls.audit(X, y)
    assert list(found.kind[:3]) == ["not assessed"] * 3 and np.isnan(found.p_wrong[:3]).all()
    assert not np.isnan(found.p_wrong[3:]).any() and not found.flagged[:3].any()
    [note] = found.notes
    assert "'legal', 'other'" in note


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.eye(9), [1] * 9, "one class"),
        (np.eye(9), [None] * 9, "no labels"),
        (np.empty((0, 3)), [], "no rows"),
        (np.eye(3), [[1, 2], [1], [2]], "several labels"),
        (np.eye(3), np.eye(3), "several labels"),
        (np.eye(3), [0, 1], "equally long"),
        (np.eye(2), [0, 1], "at least 3"),
        (np.eye(500), np.linspace(0, 1, 500), "measurements"),
    ],
)
def test_tables_that_cannot_be_audited_say_why(X, y, message):
    with pytest.raises(ls.InputError, match=message):
        ls.audit(X, y)


def test_too_many_rows_and_classes_are_refused_with_the_size():
    with pytest.raises(ls.InputError, match=r"would need about 25 GB.*50,000 rows at a time"):
        ls.audit(np.zeros((100_000, 1)), np.arange(100_000) % 1000)


@pytest.mark.parametrize(
    ("cells", "what"),
    [
        (lambda y: np.arange(len(y)), "a row number"),
        (lambda y: np.argsort(np.argsort(y)), "a row number"),
        (lambda y: [f"class{k}-{i}" for i, k in enumerate(y)], "an id"),
        (lambda y: [f"photos/{k}/my {i}.JPG" for i, k in enumerate(y)], "a file path"),
        (lambda y: y * 10, "a copy of the label"),
        (lambda y: np.array(["x", "y", "z"])[y], "a copy of the label"),
    ],
)
def test_columns_that_give_the_label_away_are_no_evidence(cells, what):
    X, truth = blobs(300)
    y, table = noisy(truth), pl.DataFrame(X)
    leaky = table.with_columns(extra=pl.Series(cells(y)))
    found = ls.audit(leaky, y)
    assert np.array_equal(found.p_wrong, ls.audit(table, y).p_wrong)
    assert found.left_out == {"extra": what} and "--use extra" in found.notes[0]
    assert not ls.audit(leaky, y, use=["extra"]).left_out


def test_a_wrong_row_is_found_despite_its_copies():
    X, truth = blobs(500)
    y = noisy(truth, 0.1)
    rows = np.r_[np.arange(500), np.repeat(np.flatnonzero(y != truth), 6)]
    found = ls.audit(X[rows], y[rows])
    assert found.flagged[500:].mean() > 0.9
    assert np.array_equal(found.p_wrong, found.p_wrong[rows])


def test_copies_that_disagree_are_contradictions():
    X, truth = blobs(500)
    y = np.r_[noisy(truth, 0.05), (truth[0] + 1) % 3]
    y[0] = truth[0]
    found = ls.audit(np.r_[X, X[:1]], y)
    assert np.flatnonzero(found.kind == "contradictory").tolist() == [0, 500]
    assert found.flagged[[0, 500]].tolist() == [False, True]


def test_rows_that_are_equal_by_chance_still_count_as_evidence():
    X = np.random.default_rng(1).integers(0, 3, (900, 3))
    truth = X.sum(axis=1) % 3  # no row can be told from any but its equals
    y = noisy(truth)
    found = ls.audit(pl.DataFrame(X).cast(pl.String), y)
    assert f1_score(y != truth, found.flagged) > 0.95
    assert "contradictory" not in found.kind


def test_a_group_does_not_vouch_for_itself():
    centres, truth = blobs(150)
    y, groups = noisy(truth, 0.15), np.repeat(np.arange(150), 8)
    X = centres[groups] + np.random.default_rng(1).normal(0, 0.05, (1200, 5))
    order = np.random.default_rng(2).permutation(1200)
    X, groups = X[order], groups[order]
    wrong = (y != truth)[groups]
    assert f1_score(wrong, ls.audit(X, y[groups]).flagged) > 0.85
    assert f1_score(wrong, ls.audit(X, y[groups], groups).flagged) > 0.85


def sensor(rows=3000):
    """States that last 25 rows, read by sensors whose errors wander slowly."""
    random = np.random.default_rng(5)
    truth = np.repeat(random.integers(0, 3, rows // 25), 25)
    wander = np.zeros((rows, 6))
    for row in range(1, rows):
        wander[row] = 0.97 * wander[row - 1] + random.normal(0, 0.24, 6)
    return wander + 4 * np.eye(3, 6)[truth], truth


@pytest.mark.parametrize("clue", ["order", "dates"])
def test_a_run_of_wrong_labels_does_not_vouch_for_itself(clue):
    X, truth = sensor()
    runs = np.repeat(noisy(truth[::25], 0.12), 25)
    y, table = noisy(runs, 0.05), pl.DataFrame(X)
    if clue == "dates":
        start, order = datetime.datetime(2024, 1, 1), np.random.default_rng(1).permutation(len(y))
        times = [start + datetime.timedelta(hours=hour) for hour in range(len(y))]
        table, y, truth = table.with_columns(at=pl.Series(times))[order], y[order], truth[order]
    found = ls.audit(table, y)
    assert found.summary().is_in_time_order
    assert f1_score(y != truth, found.flagged) > 0.85


def test_clean_rows_in_time_order_are_left_alone():
    assert ls.audit(*sensor()).flagged.mean() < 0.01


def test_a_table_sorted_by_class_is_not_in_time_order():
    X, truth = blobs(900)
    order = np.argsort(truth)
    assert not ls.audit(X[order], noisy(truth, 0.3)[order]).summary().is_in_time_order


@pytest.mark.parametrize(("rows", "columns"), [(1000, 5), (100, 1500)])
@pytest.mark.slow
def test_random_labels_stay_at_chance(rows, columns):
    random = np.random.default_rng(7)
    tables = [(random.normal(size=(rows, columns)), random.integers(0, 2, rows)) for _ in range(4)]
    summaries = [ls.audit(X, y).summary() for X, y in tables]
    assert np.mean([summary.accuracy_given for summary in summaries]) < 0.5 + 1.2 / rows**0.5
    for summary in summaries:
        assert not summary.is_predictable and summary.accuracy_estimated is None
        assert not summary.flagged and "no better than guessing" in summary.notes[-1]


@pytest.mark.slow
def test_a_script_needs_no_main_guard(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import multiprocessing, numpy, labelsieve\n"
        "multiprocessing.set_start_method('spawn')\n"
        "X = numpy.random.default_rng(0).normal(size=(3000, 2))\n"
        "print(len(labelsieve.audit(X, X[:, 0] > 0).p_wrong))\n"
    )
    assert subprocess.check_output([sys.executable, script], text=True) == "3000\n"


CELLS = st.one_of(
    st.none(), st.floats(), st.integers(-3, 3), st.text("ab 字", max_size=6), st.dates()
)


@pytest.mark.slow
@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(CELLS, CELLS, st.sampled_from(["a", "b", "c", None])), min_size=1, max_size=40
    )
)
def test_any_small_table_gives_chances_or_a_clear_error(rows):
    X, y = [{"one": one, "two": two} for one, two, _ in rows], [label for *_, label in rows]
    try:
        found, model = ls.audit(X, y), ls.RobustClassifier().fit(X, y)
    except ls.InputError:
        return
    assessed = found.p_wrong[found.kind != "not assessed"]
    assert np.all((assessed >= 0) & (assessed <= 1))
    assert found.summary().flagged == found.flagged.sum()
    assert model.predict_proba(X).sum(axis=1) == pytest.approx(1)
