"""The keys of a model's file, and models of format 3 as they were first written."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from tables_for_tests import blobs

import labelsieve as ls
from labelsieve.models.schema import ESTIMATORS

STORED = Path(__file__).parent / "stored"
OF_SINGLE_ROWS = {"p_wrong_", "flagged_", "kept_"}


@pytest.mark.parametrize(("number", "name"), [(3, "robust"), (3, "c45"), (4, "robust")])
def test_a_stored_model_still_predicts_the_same(number, name, tmp_path):
    folder = STORED / f"model-{number}"
    table, path = pl.read_csv(folder / "rows.csv"), folder / f"{name}.model"
    model = ls.RobustClassifier.load(path)
    expected = table.select(f"{name}_{label}" for label in model.classes_).to_numpy()
    assert model.predict_proba(table) == pytest.approx(expected, abs=0.002)
    ls.predict(path, folder / "rows.csv", out=tmp_path / "p.csv", all_classes=True)
    written = pl.read_csv(tmp_path / "p.csv").select(f"p_{label}" for label in model.classes_)
    assert written.to_numpy() == pytest.approx(expected, abs=0.002)


def test_an_older_model_keeps_the_verdicts_that_it_was_saved_with():
    model = ls.RobustClassifier.load(STORED / "model-2" / "robust.model")
    assert model.flagged_.any() and np.array_equal(model.flagged_, model.p_wrong_ > 0.5)


FITTED = {
    "RobustClassifier": lambda: [
        ls.RobustClassifier(),
        ls.RobustClassifier(LogisticRegression(), strategy="keep"),
    ],
    "BatchRAD": lambda: [ls.BatchRAD(classifier=LogisticRegression(), start=0.5)],
    "C45": lambda: [ls.C45(), ls.C45(levels=[0] * 64)],
    "CNN": lambda: [ls.CNN(epochs=1)],
    "Encoded": lambda: [ls.named_model("bayes")],
    "Tuned": lambda: [ls.Tuned(LogisticRegression(), trials=1)],
}


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_attribute_has_a_stored_key_unless_it_is_of_single_rows(name):
    if name == "CNN":
        pytest.importorskip("torch")
    X, y = blobs(40, classes=2)
    frame = pl.DataFrame(np.tile(X, 16), schema=[f"x{place}" for place in range(64)])
    models = [model.fit(frame, y) for model in FITTED[name]()]
    attributes = {attribute for model in models for attribute in vars(model)}
    assert attributes - OF_SINGLE_ROWS == set(ESTIMATORS[name].fields.values())
    assert f"{type(models[0]).__module__}.{type(models[0]).__name__}" == ESTIMATORS[name].path
