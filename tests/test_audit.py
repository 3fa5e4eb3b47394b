"""`ls.audit`: what it takes, what it finds, and what it gives back."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score
from sklearn.model_selection import cross_val_predict
from tables_for_tests import blobs, noisy, texts, tickets

import labelsieve as ls
from labelsieve.noise import flip_labels, next_class_matrix


@pytest.mark.parametrize("noise", ["even", "pair"])
def test_planted_errors_are_found_and_counted(noise):
    X, truth = blobs(1500, classes=5)
    y = noisy(truth) if noise == "even" else flip_labels(truth, next_class_matrix(5, 0.3))
    found, wrong = ls.audit(X, y), y != truth
    assert f1_score(wrong, found.flagged) > 0.95
    assert found.p_wrong.mean() == pytest.approx(wrong.mean(), abs=0.015)
    assert np.mean(found.suggested == truth) > 0.98
    assert np.array_equal(found.kind == "noisy", found.flagged)
    summary = found.summary()
    assert summary.pattern == ("uniform" if noise == "even" else "class-dependent")
    planted = pd.crosstab(truth, y, normalize="index").to_numpy()
    assert np.abs(summary.as_dict()["noise_matrix"] - planted).max() < 0.04
    assert summary.accuracy_estimated is None
    found.answer(rows := found.next_rows(100, only_random=True), truth[rows])
    assert found.summary().accuracy_estimated > 0.9 > 0.82 > summary.accuracy_given


def test_one_blatant_error_is_flagged():
    X, y = blobs(200, apart=8)
    y[11] = (y[11] + 1) % 3
    assert np.flatnonzero(ls.audit(X, y).flagged).tolist() == [11]


def test_p_wrong_is_calibrated_where_classes_overlap():
    X, truth = blobs(6000, classes=4, apart=3)
    y = noisy(truth, 0.25)
    p_wrong = ls.audit(X, y).p_wrong
    for low, high in [(0, 0.1), (0.1, 0.4), (0.4, 0.8), (0.8, 1)]:
        rows = (low <= p_wrong) & (p_wrong < high)
        assert np.mean((y != truth)[rows]) == pytest.approx(p_wrong[rows].mean(), abs=0.07)


def test_errors_that_follow_a_column_are_traced_to_it():
    X, truth = blobs(2000)
    table = pl.DataFrame(X).with_columns(site=np.array(["north", "south", "east"] * 667)[:2000])
    y = np.where(table["site"] == "east", noisy(truth, 0.35), noisy(truth, 0.03))
    summary = ls.audit(table, y).summary()
    assert (summary.pattern, summary.pattern_where) == ("feature-dependent", "'site' is 'east'")


def test_wrong_labels_that_follow_the_features_are_not_called_uniform():
    X, truth = blobs(3000, classes=4)
    y = np.where(noisy(truth) != truth, (truth + 1 + (X[:, -1] > 0)) % 4, truth)
    assert ls.audit(X, y).summary().pattern == "feature-dependent"


@pytest.mark.parametrize(
    "form",
    [
        lambda notes: notes,
        lambda notes: pd.Series(notes),
        lambda notes: [{"note": note} for note in notes],
        lambda notes: TfidfVectorizer().fit_transform(notes),
        lambda notes: sparse.hstack(
            [TfidfVectorizer().fit_transform(notes), sparse.csr_array((400, 5000))]
        ),
    ],
    ids=["list", "series", "dicts", "sparse", "wide sparse"],
)
def test_text_needs_no_model(form):
    truth = blobs(400)[1]
    y = noisy(truth)
    assert average_precision_score(y != truth, ls.audit(form(texts(truth)), y).p_wrong) > 0.98


def test_pandas_in_pandas_out():
    table, truth = tickets()
    frame = pd.DataFrame(table.to_dict(as_series=False), index=np.arange(400)[::-1] * 3)
    frame["label"] = frame["label"].astype("category")
    frame.loc[0, "label"] = None
    found = ls.audit(frame.drop(columns="label"), frame["label"])
    result = found.table()
    assert result.index.equals(frame.index)
    assert result["given"].iloc[:-1].tolist() == table["label"][:-1].to_list()
    assert np.mean(result["suggested"] == truth) > 0.98
    assert result.loc[0, "kind"] == "not assessed" and result.loc[0, "suggested"] == truth[-1]
    assert np.isnan(result.loc[0, "p_wrong"]) and not result.loc[0, "flagged"]


def test_arrow_tables_and_labels_are_taken():
    table = tickets()[0].to_arrow()
    found = ls.audit(table.drop(["label"]), table["label"].combine_chunks())
    assert found.classes.tolist() == ["billing", "shipping", "technical"]


def test_the_form_and_order_of_the_columns_do_not_matter():
    table, _ = tickets()
    X, y = table.drop("label"), table["label"]
    found = ls.audit(X, y)
    assert isinstance(found.table(), pl.DataFrame)
    turned = pd.DataFrame(X.select(X.columns[::-1]).to_dict(as_series=False))
    assert np.array_equal(ls.audit(turned, y.to_list()).p_wrong, found.p_wrong)
    assert not np.array_equal(ls.audit(X, y, seed=1).p_wrong, found.p_wrong)


@pytest.mark.parametrize(
    "names",
    [
        np.int8([7, -1, 3]),
        np.array(["b", "a", "c"]),
        np.array([0.5, 2, 1]),
        np.array([True, False]),
    ],
)
def test_suggestions_are_in_the_labels_own_type(names):
    X, truth = blobs(200, len(names))
    found = ls.audit(X, names[noisy(truth, 0.1)])
    assert found.suggested.dtype == names.dtype
    assert np.mean(found.suggested == names[truth]) > 0.95


def test_evidence_is_the_nearest_rows_and_their_labels():
    X, truth = blobs()
    y = noisy(truth)
    found = ls.audit(X, y)
    evidence = found.evidence()
    assert evidence["row"].unique().sort().to_list() == np.flatnonzero(found.flagged).tolist()
    assert len(evidence) == 5 * found.flagged.sum()
    assert (evidence["row"] != evidence["near_row"]).all()
    assert evidence["near_label"].to_list() == y[evidence["near_row"]].tolist()
    assert np.mean(truth[evidence["near_row"]] == truth[evidence["row"]]) > 0.95
    assert found.evidence([3])["row"].to_list() == [3] * 5


@pytest.fixture(scope="module")
def own_model():
    X, truth = blobs(900)
    y = np.array(["cat", "ant", "bee"])[flip_labels(truth, next_class_matrix(3, 0.3))]
    proba = cross_val_predict(LogisticRegression(), X, y, method="predict_proba")
    wrong = y != np.array(["cat", "ant", "bee"])[truth]
    return y, pd.DataFrame(proba, columns=["ant", "bee", "cat"]), wrong


def test_own_probabilities_are_matched_by_class_name(own_model):
    y, proba, wrong = own_model
    found = ls.audit(y=y, proba=proba)
    assert f1_score(wrong, found.flagged) > 0.93
    assert found.p_wrong.mean() == pytest.approx(wrong.mean(), abs=0.05)
    for other in (proba[["cat", "ant", "bee"]], proba.to_numpy() * (1 + 1e-12)):
        assert ls.audit(y=y, proba=other).p_wrong == pytest.approx(found.p_wrong, abs=1e-4)
    with pytest.raises(ls.InputError, match="one column named 'bee'"):
        ls.audit(y=y, proba=proba.rename(columns={"bee": "wasp"}))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([np.nan, 0.5, 0.5], "missing"),
        ([0.3, 0.3, 0.3], "sum to 0.9"),
        ([1.2, -0.2, 0], "negative"),
    ],
)
def test_bad_probabilities_are_named_by_row(own_model, cells, message):
    y, proba, _ = own_model
    proba = proba.copy()
    proba.iloc[17] = cells
    with pytest.raises(ls.InputError, match=f"row 17 .*{message}"):
        ls.audit(y=y, proba=proba)


def test_probabilities_that_repeat_the_labels_get_a_note():
    y = blobs(200)[1]
    found = ls.audit(y=y, proba=np.eye(3)[y])
    assert not found.flagged.any()
    assert "nothing can be found" in found.notes[0]
