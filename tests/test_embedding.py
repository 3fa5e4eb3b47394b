"""`--embed`, with tiny models that are made here, and images of plain colours."""

import io
import shutil
import sys
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from docs_for_tests import commands_with
from PIL import Image
from tables_for_tests import TOPICS, noisy, run, tickets

import labelsieve as ls
from labelsieve.features.pretrained import Pretrained
from labelsieve.io.images import class_folders, decoded, image_names
from labelsieve.io.rewriting import BLANK, DROP, write_edited_folder

COLOURS = np.array(["red", "green", "blue"])
TRUTH = np.arange(90) % 3
GIVEN = noisy(TRUTH, 0.12)


@pytest.fixture(autouse=True)
def in_a_folder_with_photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LABELSIEVE_CACHE", str(tmp_path / "cache"))
    random = np.random.default_rng(1)
    for row, (true, given) in enumerate(zip(TRUTH, GIVEN, strict=True)):
        path = tmp_path / "photos" / COLOURS[given] / f"{row:02}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.uint8(random.integers(0, 80, (20, 20, 3)) + 170 * np.eye(3)[true])).save(
            path
        )
    (tmp_path / "photos" / "red" / "._00.png").write_bytes(b"a resource fork")


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    transformers = pytest.importorskip("transformers", reason="needs the embed extra")
    folder = tmp_path_factory.mktemp("models")
    transformers.set_seed(0)
    size = {
        "hidden_size": 32,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "intermediate_size": 32,
    }
    config = transformers.ViTConfig(image_size=16, patch_size=8, **size)
    transformers.ViTModel(config).save_pretrained(folder / "images")
    (folder / "images" / "preprocessor_config.json").write_text(
        '{"image_processor_type": "ViTImageProcessor", "size": 16}'
    )
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *" ".join(TOPICS.values()).split()]
    transformers.BertModel(transformers.BertConfig(vocab_size=len(words), **size)).save_pretrained(
        folder / "text"
    )
    transformers.BertTokenizer({word: i for i, word in enumerate(words)}).save_pretrained(
        folder / "text"
    )
    return folder


def flagged_rows(folder="labelsieve-audit"):
    ranked = pl.read_csv(f"{folder}/ranked.csv").filter("flagged")
    return sorted(int(path[-6:-4]) for path in ranked[:, 1])


@pytest.mark.parametrize("form", ["folder", "zip", "gztar", "table", "table and archive"])
def test_wrong_images_are_found(models, tmp_path, form):
    source = ["photos"]
    if form in ("zip", "gztar"):
        source = [shutil.make_archive("photos", form, base_dir="photos")]
    elif form != "folder":
        paths = [f"photos\\{COLOURS[given]}/{row:02}.png" for row, given in enumerate(GIVEN)]
        pl.DataFrame({"file": paths, "colour": COLOURS[GIVEN]}).write_csv("table.csv")
        source = ["table.csv", "--label", "colour"]
        if form == "table and archive":
            source += [
                "--id",
                "file",
                "--images",
                shutil.make_archive("all", "zip", base_dir="photos"),
            ]
            shutil.rmtree("photos")
    run("audit", *source, "--embed", models / "images")
    wrong = set(np.flatnonzero(GIVEN != TRUTH))
    assert set(flagged_rows()) <= wrong and len(flagged_rows()) >= 0.8 * len(wrong)
    assert "data:image/jpeg" in (tmp_path / "labelsieve-audit/report.html").read_text(
        encoding="utf-8"
    )


def test_only_new_images_are_embedded_again(models, monkeypatch):
    run("audit", "photos", "--embed", models / "images")
    embedded, vectors = [], Pretrained.vectors
    monkeypatch.setattr(
        Pretrained, "vectors", lambda self, batch: embedded.extend(batch) or vectors(self, batch)
    )
    Image.new("RGB", (9, 9), "red").save(f"photos/{COLOURS[GIVEN[0]]}/00.png")
    run("audit", "photos", "--embed", models / "images")
    assert [name[-6:] for name, _ in embedded] == ["00.png"]


@pytest.mark.slow
def test_the_examples_in_the_docs_run(models):
    paths = [f"{COLOURS[given]}/{row:02}.png" for row, given in enumerate(GIVEN)]
    pl.DataFrame({"file": paths, "species": COLOURS[GIVEN]}).write_csv("table.csv")
    tickets(90)[0].select("note", mood="label").write_csv("reviews.csv")
    shutil.make_archive("photos", "zip", root_dir="photos")
    for words in commands_with("--embed", dinov2=models / "images", MiniLM=models / "text"):
        assert "90 rows" in run(*words).stderr


@pytest.mark.slow
def test_a_reviewed_folder_becomes_a_corrected_folder_and_a_model(models):
    run("audit", "photos", "--embed", models / "images", "--out", "a")
    run("review", "a", "--export", "sheet.csv", "--rows", 40)
    sheet = pl.read_csv("sheet.csv")
    truth = COLOURS[[int(path[-6:-4]) % 3 for path in sheet["id"]]]
    sheet.with_columns(answer=truth).write_csv("sheet.csv")
    run("review", "a", "--merge", "sheet.csv")
    run("clean", "a", "--out", "sorted")
    expected = sorted(f"{COLOURS[true]}/{row:02}.png" for row, true in enumerate(TRUTH))
    assert image_names(Path("sorted")) == expected
    assert "already there" in run("clean", "a", "--out", "sorted", code=2).stderr
    run("clean", "a", "--out", "table.csv")
    for source in ("photos", "table.csv"):
        assert ls.train(source, answers="a", out="m").trusted == 40


def test_no_image_replaces_another_in_a_corrected_folder():
    names = ["set/train/cat/1.png", "set/train/cat/2.png", "set/train/dog/1.png", "set/x.png"]
    with zipfile.ZipFile("a.zip", "w") as archive:
        for name in names:
            archive.writestr(name, name)
    write_edited_folder(Path("a.zip"), Path("new"), names, {0: 2, 1: BLANK, 3: DROP})
    assert {name: Path("new", name).read_text() for name in image_names(Path("new"))} == {
        "set/train/dog/1-2.png": names[0],
        "set/train/2.png": names[1],
        "set/train/dog/1.png": names[2],
    }
    with pytest.raises(ls.InputError, match="lead out"):
        write_edited_folder(Path("a.zip"), Path("other"), ["a/../../1.png", "b/2.png"], {})
    with pytest.raises(ls.InputError, match="inside"):
        write_edited_folder(Path("photos"), Path("photos/new"), names, {})


def test_a_model_of_images_predicts_a_folder(models):
    run("train", "photos", "--embed", models / "images", "--out", "m")
    rows = pl.read_csv(io.StringIO(run("predict", "m", "photos").stdout))
    assert rows["predicted"].to_list() == [COLOURS[int(path[-6:-4]) % 3] for path in rows["path"]]


@pytest.mark.slow
@pytest.mark.parametrize("is_embedded", [True, False])
def test_a_study_takes_a_folder_of_images(models, is_embedded):
    settings = {"embed": str(models / "images") if is_embedded else None, "n_jobs": 1}
    found = ls.plan_file("photos", None, "published", budget=50, models="knn", **settings)
    assert found.best.accuracy > 0.75
    assert any("32 by 32" in note for note in found.notes) != is_embedded


def test_text_gains_the_models_vectors(models):
    table, truth = tickets()
    notes = [None, *table["note"][1:]]
    model = ls.RobustClassifier(embed=models / "text").fit(notes, table["label"])
    assert len(model.preparer_.encoder.scales) == 32
    model.save("m")
    assert np.mean(ls.RobustClassifier.load("m").predict(notes) == truth) > 0.98


def test_faults_are_named(models, tmp_path):
    assert "takes free text" in run("audit", "photos", "--embed", models / "text", code=2).stderr
    assert "could not be loaded" in run("audit", "photos", "--embed", tmp_path, code=2).stderr
    with pytest.raises(ls.InputError, match=r"such as 'gone\.png'.*--images"):
        ls.audit(["gone.png"] * 4, [0, 0, 1, 1], embed=models / "images")
    (tmp_path / "photos/red/torn.jpg").write_bytes(b"not a picture")
    assert "red/torn.jpg" in run("audit", "photos", "--embed", models / "images", code=2).stderr


def test_images_need_a_model_and_the_model_its_extra(monkeypatch):
    assert "--embed" in run("audit", "photos", code=2).stderr
    monkeypatch.setitem(sys.modules, "torch", None)
    assert ".[embed]" in run("audit", "photos", "--embed", "any", code=2).stderr


def test_the_class_is_the_first_folder_that_differs():
    names = ["set/train/cat/a.png", "set/test/cat/old/b.png", "set/train/dog/c.png", "set/d.png"]
    assert class_folders(names)["label"].to_list() == ["cat", "cat", "dog", None]


@pytest.mark.parametrize(
    ("image", "grey"),
    [(Image.new("I;16", (4, 4), 128 * 256), 128), (Image.new("RGBA", (4, 4), (0, 0, 0, 0)), 255)],
)
def test_deep_and_clear_images_keep_their_look(image, grey):
    file = io.BytesIO()
    image.save(file, "PNG")
    assert decoded("a.png", file.getvalue(), 4).getpixel((0, 0)) == (grey,) * 3
