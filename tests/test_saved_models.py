"""What a model's file gives away, what it must refuse, and how a fitted model finds its columns."""

import hashlib
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.spatial.distance import cdist
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from tables_for_tests import TOPICS, blobs, noisy, run, tickets

import labelsieve as ls

ROWS = 300


def staff():
    """Most addresses are in two rows, and one is in twenty. One row has a bonus."""
    random = np.random.default_rng(0)
    salary, debt = random.lognormal([[10.8], [9]], 0.5, (2, ROWS)).round(2)
    return pl.DataFrame(
        {
            "email": [f"person{max(row // 2, 9)}@example.org" for row in range(ROWS)],
            "salary": salary,
            "debt": debt,
            "bonus": np.r_[54321.25, np.zeros(ROWS - 1)],
            "label": noisy(np.int64(salary > 6 * debt), 0.1),
        }
    )


def contents(file):
    """The members of a zip, with those of any zip within it."""
    with zipfile.ZipFile(file) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    inner = members.pop("estimator.skops", None)
    return members | (contents(io.BytesIO(inner)) if inner else {})


def arrays_in(members):
    return {k: np.load(io.BytesIO(v)) for k, v in members.items() if k.endswith(".npy")}


def count_found(cells, figures):
    return np.isclose(cells[:, None], np.unique(figures), rtol=2e-7, atol=0).any(axis=1).sum()


def trained(model, folder):
    staff().write_csv(folder / "staff.csv")
    ls.train(folder / "staff.csv", "label", out=folder / "m", model=model)
    return contents(folder / "m")


@pytest.mark.parametrize(
    "model", ["robust", "c45", "tree", "knn", "svm+bayes+robust", "zhao", "sklearn.svm:SVC"]
)
def test_a_model_holds_no_cell_no_figure_for_each_row_and_no_module_of_ours(model, tmp_path):
    members, table = trained(model, tmp_path), staff()
    text = b"".join(members.values())
    assert b"example.org" not in text and b"labelsieve." not in text
    arrays = arrays_in(members).values()
    assert not [array.shape for array in arrays if ROWS in array.shape]
    figures = [array.ravel() for array in arrays if array.dtype.kind == "f"]
    figures += [array["threshold"] for array in arrays if array.dtype.names]
    json.loads(members["model.json"], parse_float=lambda number: figures.append([float(number)]))
    figures = np.concatenate(figures)
    cells = np.r_[table["salary"], table["debt"], 54321.25]
    assert count_found(cells, figures) == count_found(cells, figures * ROWS) == 0


def test_undoing_the_default_models_scales_gives_no_salary(tmp_path):
    members, salaries = trained("robust", tmp_path), staff()["salary"].to_numpy()
    arrays = arrays_in(members)

    def decoded(value):
        return arrays[value["array"]] if "array" in value else value.get("fields", value)

    model = json.loads(members["model.json"], object_hook=decoded)["model"]
    committee, scales = model["committee_"], model["preparer_"]["encoder"]["scales"]
    place = [scale["name"] for scale in scales].index("salary")
    scale, space, nodes = scales[place], committee["space"], committee["forest"]["nodes"]
    rows = committee["points"] @ np.linalg.pinv(space["axes"]) + space["centre"]
    edges = [cut["tuple"][1] for cut in committee["bins"]["cuts"] if cut["tuple"][0] == place]
    cuts = nodes["high"][(nodes["child"] > 0) & (nodes["feature"] == place)]
    assert len(rows) <= ROWS / 3
    for standard in (rows[:, place] / space["sizes"][place], np.concatenate(edges), cuts):
        read = np.sinh(np.unique(standard) * np.float64(scale["deviation"]) + scale["mean"])
        read = read * scale["spread"] + scale["middle"]
        assert np.median(read) == pytest.approx(
            np.median(salaries), rel=0.5
        )  # it is undone rightly
        assert np.sum(np.abs(salaries[:, None] - read).min(axis=1) < 0.1) <= 1
    assert read.max() < np.sort(salaries)[-3]

    (emails,) = model["preparer_"]["encoder"]["categories"]
    guesses = [f"email\nperson{number}@example.org".encode() for number in (9, 10, 11)]
    digests = [hashlib.blake2s(guess, digest_size=8).hexdigest() for guess in guesses]
    assert emails["levels"] == digests[:1]


def test_no_neighbour_of_a_saved_knn_is_a_row(tmp_path):
    X, y = blobs(ROWS)
    ls.RobustClassifier(ls.named_model("knn"), strategy="keep").fit(X, y).save(tmp_path / "m")
    (points,) = [a for a in arrays_in(contents(tmp_path / "m")).values() if a.shape[1:] == (5,)]
    apart = cdist(points * X.std(axis=0) + X.mean(axis=0), X).min(axis=1)
    assert len(points) <= ROWS / 3 and 0.1 < apart.min() < np.median(apart) < 1


def test_the_only_row_of_a_class_leaves_no_trace():
    X, y = blobs(ROWS, classes=2)
    X[0], y[0] = [3, -3, 3, -3], 2
    proba = ls.RobustClassifier().fit(X, y).predict_proba(np.array([X[0], [0, 0, 0, 0]]))
    assert proba[0, 2] < 0.1


def test_a_table_too_small_to_hide_a_row_is_learned_but_not_saved(tmp_path):
    X, y = np.array([[0.1, 0.3], [0.2, 0.1], [9.1, 9.3], [9.2, 9.1]]), [0, 0, 1, 1]
    model = ls.RobustClassifier().fit(X, y)
    assert model.score(X, y) == 1
    with pytest.raises(ls.InputError, match="lacks two classes of 3 rows"):
        model.save(tmp_path / "m")


def test_a_copy_of_the_label_does_not_hide_its_mistakes_from_the_estimator():
    X, truth = blobs(ROWS)
    y = noisy(truth)
    model = ls.RobustClassifier().fit(pl.DataFrame(X).with_columns(old=y), y)
    assert list(model.left_out_) == ["old"] and model.flagged_[y != truth].mean() > 0.9


def test_a_table_of_a_few_categories_is_still_learned():
    colours = np.random.default_rng(0).choice(["red", "green", "blue"], ROWS)
    truth = np.unique(colours, return_inverse=True)[1]
    table = pl.DataFrame({"colour": colours})
    assert ls.RobustClassifier().fit(table, noisy(truth, 0.1)).score(table, truth) == 1


def test_an_estimator_that_keeps_rows_is_saved_only_on_request(tmp_path):
    X, y = blobs(100)
    model = ls.RobustClassifier(make_pipeline(StandardScaler(), SVC())).fit(X, y)
    with pytest.raises(ls.InputError, match="SVC holds its training rows"):
        model.save(tmp_path / "m")
    assert not (tmp_path / "m").exists()
    model.save(tmp_path / "m", with_rows=True)
    assert np.array_equal(ls.RobustClassifier.load(tmp_path / "m").predict(X), model.predict(X))


@pytest.mark.parametrize("name", ["knn", "svm+c45", "bare"])
def test_a_loaded_model_predicts_as_the_fitted_one(name, tmp_path):
    table, new = tickets(150)[0], tickets(100, seed=1)[0]
    model = ls.RobustClassifier(ls.C45() if name == "bare" else ls.named_model(name))
    model.fit(table.drop("label"), table["label"]).save(tmp_path / "m")
    assert np.array_equal(ls.RobustClassifier.load(tmp_path / "m").predict(new), model.predict(new))


@pytest.mark.parametrize(
    "model", ["lightgbm:LGBMClassifier", HistGradientBoostingClassifier(max_iter=2)]
)
def test_train_refuses_what_predict_would_not_open(model, tmp_path):
    if isinstance(model, str):
        pytest.importorskip("lightgbm")
    with pytest.raises(ls.InputError, match="`labelsieve predict` would not open it"):
        trained(model, tmp_path)
    assert not (tmp_path / "m").exists()


@pytest.mark.slow
def test_no_damaged_array_gets_past_loading_to_crash_a_prediction(tmp_path):
    table = tickets(60)[0]
    ls.RobustClassifier().fit(table.drop("label"), table["label"]).save(tmp_path / "m")
    members, refused = contents(tmp_path / "m"), 0
    for name, array in arrays_in(members).items():
        for damaged in (array[:-1], array[..., None], np.full(array.shape, 10**6, "i4")):
            file = io.BytesIO()
            np.save(file, damaged)
            with zipfile.ZipFile(tmp_path / "damaged", "w") as archive:
                for member, content in (members | {name: file.getvalue()}).items():
                    archive.writestr(member, content)
            try:
                model = ls.RobustClassifier.load(tmp_path / "damaged")
            except ls.InputError:
                refused += 1
            else:
                assert model.predict_proba(table).shape == (60, 3), name
    assert refused > 2 * len(members)


@pytest.mark.parametrize(("name", "part"), [("svm", "_n_support"), ("knn", "_y")])
def test_neighbours_and_support_vectors_are_checked_on_loading(name, part, tmp_path):
    model = ls.RobustClassifier(ls.named_model(name), strategy="keep").fit(*blobs(60))
    getattr(model.estimator_.estimator_, part)[0] = 10**6
    model.save(tmp_path / "m")
    with pytest.raises(ls.InputError, match="do not fit its classes"):
        ls.RobustClassifier.load(tmp_path / "m")


MODELS = {
    "robust": ls.RobustClassifier,
    "wrapped": lambda: ls.RobustClassifier(LogisticRegression(), strategy="keep"),
    "vote": lambda: ls.RobustClassifier(ls.named_model("knn+bayes"), strategy="keep"),
    "c45": ls.C45,
    "named": lambda: ls.named_model("linear"),
    "tuned": lambda: ls.Tuned(LogisticRegression(), trials=1),
    "batches": lambda: ls.BatchRAD(classifier=LogisticRegression(), start=0.5),
}


@pytest.mark.parametrize("name", MODELS)
def test_names_are_never_matched_with_positions(name):
    X, y = blobs(90)
    frame, numbered = pd.DataFrame(X, columns=list("abcde")), pd.DataFrame(X)
    on_array, on_frame = MODELS[name]().fit(X, y), MODELS[name]().fit(frame, y)
    assert on_frame.score(frame.iloc[:, ::-1], y) == on_frame.score(frame, y) > 0.9
    for same in (numbered.iloc[:, ::-1], pl.DataFrame(X), X.tolist()):
        assert np.array_equal(on_array.predict(same), on_array.predict(X))
    with pytest.raises(ls.InputError, match="fitted without column names"):
        on_array.predict(frame.iloc[:, ::-1])
    with pytest.raises(ls.InputError, match="X has no column names"):
        on_frame.predict(X[:, ::-1])
    with pytest.raises(ls.InputError, match="no column 'a'"):
        on_frame.predict(frame.rename(columns={"a": "z"}))


@pytest.mark.parametrize("name", ["robust", "c45"])
def test_codes_are_read_as_they_were_learned(name):
    numbers = pd.DataFrame({"shop": np.arange(120) % 6 * 10, "x": blobs(120)[0][:, 0]})
    codes, y = numbers.astype({"shop": "category"}), np.arange(120) % 2
    for fitted, given in ((numbers, codes), (codes, numbers)):
        model = ls.named_model(name).fit(fitted, y)
        assert np.array_equal(model.predict_proba(given), model.predict_proba(fitted))
    assert model.predict([{"shop": 10, "x": 0.0}]) == 1 and model.score(numbers, y) == 1


@pytest.mark.slow
def test_a_cnn_finds_its_pixels_by_name():
    pytest.importorskip("torch")
    frame = pd.DataFrame(np.random.default_rng(0).random((20, 64))).add_prefix("pixel")
    model = ls.CNN(epochs=1).fit(frame, np.arange(20) % 2)
    assert np.array_equal(model.predict_proba(frame.iloc[:, ::-1]), model.predict_proba(frame))
    with pytest.raises(ls.InputError, match="X has no column names"):
        model.predict(frame.to_numpy())


def test_a_refit_leaves_nothing_of_the_fit_before():
    X, y = blobs(90)
    model = ls.RobustClassifier(LogisticRegression()).fit(X, y)
    fresh = ls.RobustClassifier(LogisticRegression(), strategy="keep").fit(X[:50], y[:50])
    assert vars(model.set_params(strategy="keep").fit(X[:50], y[:50])).keys() == vars(fresh).keys()
    assert not hasattr(model, "p_wrong_")


def test_a_class_that_the_estimator_never_saw_keeps_its_column():
    X, y = blobs(90, classes=2)
    y = np.r_[0, y[1:] + 1]
    model = ls.RobustClassifier(ls.named_model("linear"), strategy="keep").fit(X, y)
    assert np.mean(model.classes_[model.predict_proba(X).argmax(axis=1)] == y) > 0.95


@pytest.mark.slow
def test_a_pretrained_model_need_not_have_a_pooler(tmp_path, monkeypatch):
    transformers = pytest.importorskip("transformers", reason="needs the embed extra")
    from safetensors.torch import load_file, save_file

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LABELSIEVE_CACHE", "cache")
    transformers.set_seed(0)
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *" ".join(TOPICS.values()).split()]
    size = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.BertConfig(vocab_size=len(words), intermediate_size=16, **size)
    network = transformers.BertModel(config, add_pooling_layer=False)
    for folder in ("a", "b", "c", "torn"):
        network.save_pretrained(folder)
        transformers.BertTokenizer({w: i for i, w in enumerate(words)}).save_pretrained(folder)
    weights = load_file("a/model.safetensors")
    del weights["encoder.layer.0.output.dense.weight"]
    save_file(weights, "torn/model.safetensors")
    table, truth = tickets(120)
    table.select("note", "label").write_csv("t.csv")
    # Two other models push the first out of memory, so that `predict` loads it afresh.
    for folder in "abc":
        ls.train("t.csv", "label", out=Path(f"{folder}.model"), embed=folder)
    run("predict", "a.model", "t.csv", "--out", "p.csv")
    assert np.mean(pl.read_csv("p.csv")["predicted"].to_numpy() == truth) > 0.95
    with pytest.raises(ls.InputError, match="lack weights that it needs"):
        ls.train("t.csv", "label", out="m", embed="torn")
