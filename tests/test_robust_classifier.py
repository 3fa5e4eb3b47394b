"""The estimator, and its stored form."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks
from tables_for_tests import blobs, noisy, tickets

import labelsieve as ls

STORED = Path(__file__).parent / "stored"


def expected_failures(model):
    repeats = "Copies of a row are one piece of evidence, so a weight is not that many copies."
    of_the_committee = {
        "check_sample_weight_equivalence_on_dense_data": repeats,
        "check_sample_weight_equivalence_on_sparse_data": repeats,
    }
    return of_the_committee if model.estimator is None else {}


@parametrize_with_checks(
    [ls.RobustClassifier(), ls.RobustClassifier(LogisticRegression())],
    expected_failed_checks=expected_failures,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_probabilities_are_of_the_true_class():
    (X, truth), (X_new, truth_new) = blobs(3000, apart=3.5), blobs(4000, apart=3.5, seed=1)
    proba = ls.RobustClassifier().fit(X, noisy(truth, 0.3)).predict_proba(X_new)
    accuracy = np.mean(proba.argmax(axis=1) == truth_new)
    assert accuracy > 0.91
    assert proba.max(axis=1).mean() == pytest.approx(accuracy, abs=0.04)


@pytest.mark.parametrize("strategy", ["drop", "reweight", "relabel"])
def test_a_wrapped_estimator_learns_from_cleaned_rows(strategy):
    (X, truth), (X_new, truth_new) = blobs(900), blobs(seed=1)
    y = np.where(np.arange(900) % 50, noisy(truth, 0.3), np.nan)
    tree = make_pipeline(
        StandardScaler(), DecisionTreeClassifier(min_weight_fraction_leaf=0.004, random_state=0)
    )
    model = ls.RobustClassifier(tree, strategy=strategy).fit(X, y)
    plain = tree.fit(X[y == y], y[y == y])
    assert model.score(X_new, truth_new) > 0.94 > 0.85 > plain.score(X_new, truth_new)


def test_reweighting_needs_an_estimator_that_takes_weights():
    with pytest.raises(ls.InputError, match="takes no sample_weight"):
        ls.RobustClassifier(KNeighborsClassifier(), strategy="reweight").fit(*blobs(60))


def test_it_works_in_a_pipeline_and_a_search():
    X, truth = blobs(300)
    pipeline = make_pipeline(StandardScaler(), ls.RobustClassifier(KNeighborsClassifier()))
    grid = {"robustclassifier__estimator__n_neighbors": [1, 5]}
    assert GridSearchCV(pipeline, grid, cv=2).fit(X, noisy(truth)).score(X, truth) > 0.95


def test_trusted_rows_are_never_doubted():
    X, truth = blobs()
    trusted = np.arange(600) < 100
    y = np.where(trusted, truth, noisy(truth))
    y[0] = (y[0] + 1) % 3
    model = ls.RobustClassifier().fit(X, y, trusted=trusted)
    assert not model.p_wrong_[:100].any()
    assert model.flagged_[y != truth].mean() > 0.9


@pytest.fixture(scope="module")
def fitted():
    table, _ = tickets()
    return ls.RobustClassifier().fit(table.drop("label"), table["label"])


def test_columns_are_matched_by_name(fitted):
    table, truth = tickets(seed=1)
    proba = fitted.predict_proba(table)
    assert np.mean(fitted.predict(table) == truth) > 0.97
    other = table.select(pl.col("note", "age", "channel", "amount").name.to_uppercase())
    assert np.array_equal(fitted.predict_proba(pd.DataFrame(other.to_dict(as_series=False))), proba)
    assert fitted.predict_proba(table.to_dicts()[7:8]) == pytest.approx(proba[7:8], abs=1e-4)
    with pytest.raises(ls.InputError, match="no column 'age'"):
        fitted.predict(table.drop("age"))
    with pytest.raises(
        ls.InputError, match="'age' holds texts, but the model learned it as numbers"
    ):
        fitted.predict(table.with_columns(pl.col("age").cast(pl.String)))


def test_a_saved_model_predicts_the_same_and_holds_no_pickle(fitted, tmp_path):
    table, path = tickets(seed=1)[0], tmp_path / "tickets.model"
    fitted.save(path)
    loaded = ls.RobustClassifier.load(path)
    assert np.array_equal(loaded.predict_proba(table), fitted.predict_proba(table))
    assert loaded.get_params() == fitted.get_params()
    with zipfile.ZipFile(path) as archive:
        for name in set(archive.namelist()) - {"model.json"}:
            assert np.load(io.BytesIO(archive.read(name)), allow_pickle=False).dtype != object


def test_a_review_of_the_plainest_errors_does_not_hide_the_rest():
    X, truth = blobs(3000, classes=2, apart=2.5)
    y = noisy(truth, 0.2)
    is_checked = ls.audit(X, y).p_wrong > 0.93
    corrected = np.where(is_checked, truth, y)
    model = ls.RobustClassifier().fit(X, corrected, trusted=is_checked, original=y)
    assert is_checked.sum() > 150 and not model.flagged_[is_checked].any()
    assert model.p_wrong_.sum() == pytest.approx(np.sum(corrected != truth), rel=0.25)


def test_a_model_of_format_1_still_predicts_the_same():
    table = pl.read_csv(STORED / "rows.csv", try_parse_dates=True)
    model = ls.RobustClassifier.load(STORED / "format-1.model")
    expected = table.select(f"p_{name}" for name in model.classes_).to_numpy()
    assert model.predict_proba(table) == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize("name", ["robust", "c45"])
def test_a_model_of_format_2_still_predicts_the_same(name):
    table = pl.read_csv(STORED / "model-2" / "rows.csv")
    model = ls.RobustClassifier.load(STORED / "model-2" / f"{name}.model")
    expected = table.select(f"{name}_{label}" for label in model.classes_).to_numpy()
    assert model.predict_proba(table) == pytest.approx(expected, abs=0.002)


def rewritten(path, change):
    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    header = json.loads(files["model.json"])
    change(header, files)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (files | {"model.json": json.dumps(header)}).items():
            archive.writestr(name, content)


def point_past_the_nodes(header, files):
    forest = header["model"]["committee_"]["fields"]["forest"]["fields"]
    name, file = forest["nodes"]["fields"]["child"]["array"], io.BytesIO()
    np.save(file, np.load(io.BytesIO(files[name])) * 1000)
    files[name] = file.getvalue()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header, _: header.update(version=9), "format 9, .* up to format 4"),
        (lambda header, _: header["model"]["committee_"].update(part="Popen"), "damaged"),
        (point_past_the_nodes, "damaged"),
    ],
)
def test_a_newer_or_damaged_model_is_refused(fitted, tmp_path, change, message):
    fitted.save(tmp_path / "model")
    rewritten(tmp_path / "model", change)
    with pytest.raises(ls.InputError, match=message):
        ls.RobustClassifier.load(tmp_path / "model")


def test_a_wrapped_estimator_is_stored_by_skops(tmp_path):
    X, y = blobs(100)
    model = ls.RobustClassifier(LogisticRegression(C=3)).fit(X, y)
    model.save(tmp_path / "model")
    loaded = ls.RobustClassifier.load(tmp_path / "model")
    assert np.array_equal(loaded.predict_proba(X), model.predict_proba(X))
    rewritten(tmp_path / "model", lambda header, _: header.update({"scikit-learn": "1.0.2"}))
    with pytest.raises(ls.InputError, match=r"scikit-learn 1\.0\.2"):
        ls.RobustClassifier.load(tmp_path / "model")


def test_a_wrapped_function_is_not_loaded_unless_trusted(tmp_path):
    pipeline = make_pipeline(FunctionTransformer(np.nan_to_num), LogisticRegression())
    ls.RobustClassifier(pipeline).fit(*blobs(100)).save(tmp_path / "model")
    with pytest.raises(ls.InputError, match=r"trusted_types=\['numpy.nan_to_num'\]"):
        ls.RobustClassifier.load(tmp_path / "model")
    assert (
        ls.RobustClassifier.load(tmp_path / "model", ["numpy.nan_to_num"]).score(*blobs(100)) > 0.9
    )
