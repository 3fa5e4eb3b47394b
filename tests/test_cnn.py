import numpy as np
import polars as pl
import pytest
from PIL import Image
from sklearn.datasets import load_digits
from tables_for_tests import noisy, run

import labelsieve as ls
from labelsieve.models.cnn import LOSSES

pytest.importorskip("torch")

X, Y = load_digits(return_X_y=True)


def accuracy(loss, rate, epochs):
    return ls.CNN(loss, epochs).fit(X[:1000], noisy(Y[:1000], rate)).score(X[1000:], Y[1000:])


@pytest.mark.slow
@pytest.mark.parametrize("loss", LOSSES)
def test_every_loss_learns(loss):
    assert accuracy(loss, 0.1, 6) > 0.8


@pytest.mark.slow
def test_the_default_loss_bears_noise_better_than_cross_entropy():
    assert accuracy("gce", 0.3, None) > accuracy("cross_entropy", 0.3, None) + 0.05


def test_a_seed_fixes_the_result_whatever_the_shape():
    flat = ls.CNN(epochs=1).fit(X[:200], Y[:200]).predict_proba(X[:9])
    square = X.reshape(-1, 8, 8)
    assert np.array_equal(
        ls.CNN(epochs=1).fit(square[:200], Y[:200]).predict_proba(square[:9]), flat
    )


def test_other_tables_are_refused():
    with pytest.raises(ls.InputError, match="needs images"):
        ls.CNN().fit(X[:, :50], Y)


@pytest.mark.parametrize("model", ["cnn", "svm"])
def test_a_folder_of_images_is_learned_and_another_predicted(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for place, row in enumerate(np.flatnonzero(Y < 3)[:90]):
        folder = tmp_path / ("old" if place < 60 else "new") / f"digit{Y[row]}"
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.uint8(15 * X[row].reshape(8, 8))).save(folder / f"{row}.png")
    run("train", "old", "--model", model, "--out", "m.zip")
    run("predict", "m.zip", "new", "--out", "out.csv")
    out = pl.read_csv("out.csv")
    assert out.select(pl.nth(1).str.starts_with(pl.col("predicted")).mean()).item() > 0.85
