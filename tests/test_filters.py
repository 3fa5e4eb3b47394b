import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn import under_sampling
from imblearn.pipeline import make_pipeline
from scipy.spatial import distance
from sklearn.base import clone
from sklearn.kernel_ridge import KernelRidge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale
from streams_for_tests import blobs, noisy
from tables_for_tests import run, tickets

import labelsieve as ls
from labelsieve import filters
from labelsieve.models.exact_search import nearest_others

X, TRUTH = blobs(1000, classes=4, spread=1.6)
X, Y = scale(X), noisy(TRUTH, 0.1, seed=1)
SMALL_X, SMALL_Y = scale(X[:120]), Y[:120]
every_filter = pytest.mark.parametrize("name", filters.ALL)


def flags(chosen, X=SMALL_X, y=SMALL_Y):
    return chosen.fit(X, y).flagged_


# These do not single out wrong labels, by their definitions. Each has a plain twin instead.
THINNING = ("condensed-nn", "bbnr", "ib3", "drop1", "drop2", "drop3")
# Tomek links find only mutual neighbours, edge analysis flags 5% of the rows at most, and the
# perceptron must be moved by a single flip.
LOWER_BOUNDS = {"tomek": 0.3, "edge": 0.15, "perceptron": 0.55}


@pytest.mark.parametrize("name", [name for name in filters.ALL if name not in THINNING])
def test_with_no_arguments_it_finds_wrong_labels_and_spares_right_ones(name):
    flagged, is_wrong = flags(filters.ALL[name](), X, Y), Y != TRUTH
    # Random flags would give 0, with a standard error of 0.05 at most.
    assert flagged[is_wrong].mean() - flagged[~is_wrong].mean() > LOWER_BOUNDS.get(name, 0.7)
    assert flagged[~is_wrong].mean() < 0.2


@every_filter
def test_mixed_tables_blank_labels_and_a_lone_class(name):
    table = tickets(150)[0].to_pandas().set_axis(range(500, 650))
    X, y = table.drop(columns=["label", "note"]), table["label"].copy()
    y.iloc[:2] = None, "lone"
    chosen = filters.ALL[name]()
    left, labels = chosen.fit_resample(X, y)
    assert not chosen.flagged_[0]
    assert list(left.index) == list(labels.index) == list(500 + chosen.sample_indices_)
    assert len(left) == (150 if name == "polishing" else np.sum(~chosen.flagged_))
    # Neither the ids nor a column's unit is evidence, and the same seed gives the same flags.
    other = X.drop(columns="ticket").assign(age=4 * X["age"])
    np.testing.assert_array_equal(flags(clone(chosen), other, y), chosen.flagged_)


@every_filter
def test_tiny_constant_and_textual_tables_keep_all_their_classes(name):
    table = tickets(60)[0]
    for X, y in [(X_[:n], y_[:n]) for X_, y_ in [(SMALL_X, [0, 1, 1, 0, 1])] for n in (2, 5)] + [
        (np.ones((30, 2)), np.arange(30) % 2),
        (table["note"].to_list(), table["label"]),
    ]:
        assert set(np.asarray(y)[~flags(filters.ALL[name](), X, y)]) == set(y)


@pytest.mark.parametrize("name", [name for name, kind in filters.ALL.items() if kind.most_rows])
def test_a_row_limit_is_refused_before_any_work(name):
    rows = filters.ALL[name].most_rows + 1
    with pytest.raises(ls.InputError, match=f"at most {rows - 1:,} labelled rows"):
        filters.ALL[name]().fit(np.zeros((rows, 0)), np.arange(rows) % 2)


@pytest.mark.parametrize(("ties", "kind"), [("first", "mode"), ("any", "all")])
def test_they_agree_with_imbalanced_learn(ties, kind):
    same = {"sampling_strategy": "all", "kind_sel": kind}
    pairs = [
        (filters.ENN(ties=ties), under_sampling.EditedNearestNeighbours(**same)),
        (filters.AllKNN(3, ties, shrink=True), under_sampling.AllKNN(**same, allow_minority=True)),
        (filters.TomekLinks(), under_sampling.TomekLinks(sampling_strategy="all")),
    ]
    for ours, theirs in pairs:
        assert list(ours.fit(X, Y).sample_indices_) == sorted(
            theirs.fit_resample(X, Y) and theirs.sample_indices_
        )
    rows, editor = np.arange(len(Y)), pairs[0][1]
    while len(editor.fit_resample(X[rows], Y[rows])[1]) < len(rows):
        rows = rows[np.sort(editor.sample_indices_)]
    assert list(filters.RepeatedENN(ties=ties).fit(X, Y).sample_indices_) == list(rows)


def test_a_filter_goes_in_an_imbalanced_learn_pipeline():
    plain = KNeighborsClassifier(1).fit(X[:700], Y[:700]).score(X[700:], TRUTH[700:])
    pipeline = make_pipeline(filters.IPF(), KNeighborsClassifier(1)).fit(X[:700], Y[:700])
    assert pipeline.score(X[700:], TRUTH[700:]) > plain + 0.04


@pytest.mark.parametrize("width", [3, 20, 250])
def test_each_search_is_exact(width):
    points = np.random.default_rng(0).normal(size=(700, width)) + 1e4
    expected = distance.cdist(points, points).argsort(axis=1)[:, 1:6]
    assert np.mean(nearest_others(points, 5) == expected) > 0.999


@pytest.mark.parametrize(
    ("kind", "span"), [(filters.Gabriel, np.add), (filters.RelativeNeighbourhood, np.maximum)]
)
def test_the_graphs_follow_their_definitions(kind, span):
    squares = distance.cdist(SMALL_X, SMALL_X, "sqeuclidean")
    edges = ~(span(squares[:, None], squares[None]) < squares[..., None]).any(axis=2)
    votes = (edges & ~np.eye(120, dtype=bool)) @ np.eye(4)[SMALL_Y]
    first = votes[np.arange(120), SMALL_Y] < votes.max(axis=1)
    np.testing.assert_array_equal(flags(kind(order=1)), first)
    assert not np.any(flags(kind()) & ~first)


def test_the_condensed_store_classifies_every_row():
    kept = ~flags(filters.CondensedNN(), X, Y)
    assert KNeighborsClassifier(1).fit(X[kept], Y[kept]).score(X, Y) == 1 > 2 * kept.mean()


@pytest.mark.parametrize("kind", [filters.DROP1, filters.DROP2])
def test_drop_agrees_with_its_plain_twin(kind):
    gaps = distance.cdist(SMALL_X, SMALL_X) + np.diag(np.full(120, np.inf))
    kept, enemy = (
        np.ones(120, bool),
        np.where(SMALL_Y[:, None] != SMALL_Y, gaps, np.inf).min(axis=1),
    )

    def right(kept):
        return SMALL_Y[np.where(kept, gaps, np.inf).argmin(axis=1)] == SMALL_Y

    for row in range(120) if kind is filters.DROP1 else np.argsort(-enemy, kind="stable"):
        without = kept & (np.arange(120) != row)
        asked = without if kind is filters.DROP1 else np.ones(120, bool)
        kept = (
            without
            if right(without)[asked].sum() >= right(kept)[asked].sum() and kept.sum() > 3
            else kept
        )
    np.testing.assert_array_equal(flags(kind()), ~kept)


def test_loopc_agrees_with_fitting_every_flip():
    X, signs = scale(SMALL_X[:20]), np.where(SMALL_Y[:20] < 2, 1, -1)
    squares = distance.pdist(X, "sqeuclidean")
    kernel, against = 1 + np.exp(-2 * distance.squareform(squares) / squares.mean()), np.zeros(20)
    for j in range(20):
        rest, flipped = np.arange(20) != j, signs[:, None] * (1 - 2 * np.eye(20))
        model = KernelRidge(0.5, kernel="precomputed").fit(kernel[rest][:, rest], flipped[rest])
        against[j] = np.sum(model.predict(kernel[[j]][:, rest]) * signs[j] < 0)
    assert np.sum(against > 10) > 0
    np.testing.assert_array_equal(flags(filters.LOOPC(), X, signs), against > 10)


def test_saturation_removes_just_the_rows_that_need_literals_of_their_own():
    line, y = np.linspace(0, 1, 60)[:, None], np.arange(60) >= 30
    y[[10, 45]] ^= True
    assert np.flatnonzero(flags(filters.Saturation(), line, y)).tolist() == [10, 45]


def test_costs_decide_which_side_is_flagged():
    y = Y >= 2
    dear_to_miss = flags(filters.CostSensitive([[0, 1], [20, 0]]), X, y)
    assert dear_to_miss[~y].mean() > 5 * dear_to_miss[y].mean()


@pytest.mark.parametrize("action", ["relabel", "hybrid"])
def test_the_multi_classifier_can_relabel(action):
    chosen = filters.MultiClassifier(action)
    _, labels = chosen.fit_resample(X, Y)
    assert (len(labels) == 1000) == (action == "relabel")
    assert np.mean(labels != TRUTH[chosen.sample_indices_]) < 0.6 * np.mean(Y != TRUTH)


def test_polishing_repairs_a_cell_or_a_label_as_fits():
    y = np.repeat(["a", "b"], 100)
    twin = np.where(y == "a", "red", "blue")
    table = pd.DataFrame({"colour": twin, "size": np.arange(200) % 3})
    table.loc[5, "colour"] = "blue"
    chosen = filters.Polishing()
    repaired, labels = chosen.fit_resample(table, y)
    assert np.flatnonzero(chosen.repaired_).tolist() == [5]
    assert (repaired.drop(5).equals(table.drop(5)), list(labels)) == (True, list(y))
    assert repaired.loc[5].tolist() == ["red", 2]
    _, labels = filters.Polishing(most_changes=0).fit_resample(table, y)
    assert np.flatnonzero(labels != y).tolist() == [5]


def test_bad_settings_are_named():
    for chosen in (filters.ENN(k=0), filters.IPF(voting="most"), filters.CVCF(folds=1)):
        with pytest.raises(ls.InputError, match="It must be"):
            flags(chosen)


def test_audit_takes_its_flags_from_a_filter_and_clean_follows_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pl.DataFrame(X).with_columns(label=Y).write_csv("t.csv")
    expected = flags(filters.TomekLinks(), X, Y)
    audit = ("audit", "t.csv", "--label", "label", "--out", "a", "--json", "--filter")
    summary, ranked = json.loads(run(*audit, "Tomek").stdout), pl.read_csv("a/ranked.csv")
    assert (summary["flagged"], summary["filter"]) == (expected.sum(), "Tomek")
    assert sorted(ranked["row"][: int(expected.sum())]) == np.flatnonzero(expected).tolist()
    assert ranked["flagged"].equals(ranked["suggested"] != ranked["given"])
    run("clean", "a", "--out", "c.csv", "--suspects", "drop")
    assert pl.read_csv("c.csv")["label"].to_list() == Y[~expected].tolist()
    assert "Choose from ef, cvcf" in run(*audit, "nope", code=2).stderr
