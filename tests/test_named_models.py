import json

import numpy as np
import polars as pl
import pytest
from tables_for_tests import blobs, noisy, run, tickets

import labelsieve as ls

X, Y = blobs(900, apart=3)


def test_tuning_on_noisy_rows_stops_a_tree_from_learning_them_by_heart():
    labels, tree = noisy(Y[:600], 0.3), ls.named_model("tree")
    tuned = ls.Tuned(tree, trials=8).fit(X[:600], labels)
    assert tuned.settings_["estimator__min_samples_leaf"] > 5
    assert tuned.score(X[600:], Y[600:]) > tree.fit(X[:600], labels).score(X[600:], Y[600:]) + 0.1


def test_the_best_triple_scores_as_its_refitted_vote_does():
    def predicted(name):
        return ls.named_model(name).fit(X[:300], noisy(Y[:300], 0.4)).predict(X[300:])

    guesses = {name: predicted(name) for name in ("tree", "1nn", "knn", "linear", "bayes")}
    name, accuracy = ls.best_triple(guesses, Y[300:])
    assert {"linear", "bayes"} < set(name.split("+"))
    assert np.mean(predicted(name) == Y[300:]) == accuracy


@pytest.mark.slow
@pytest.mark.parametrize(
    "choice",
    [
        "svm",
        "mlp",
        "c45",
        "forest+knn+robust",
        "robust-knn --tune 2",
        "robust-knn",
        "tree --tune 3",
    ],
)
def test_a_named_model_is_trained_saved_and_used(choice, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tickets(300)[0].write_csv("old.csv")
    new, truth = tickets(100, seed=1)
    new.drop("label", "ticket").reverse().select(pl.all().reverse()).write_csv("new.csv")
    trained = run(*f"train old.csv --label label --out m.zip --json --model {choice}".split())
    assert 0.55 < json.loads(trained.stdout)["accuracy_given"] < 0.93
    run("predict", "m.zip", "new.csv", "--out", "out.csv")
    assert np.mean(pl.read_csv("out.csv")["predicted"].to_numpy() == truth) > 0.7


@pytest.mark.parametrize("name", ["tree", "c45"])
def test_a_tree_that_points_outside_itself_is_not_loaded(name, tmp_path):
    model = ls.RobustClassifier(ls.named_model(name), strategy="keep").fit(X, Y)
    tree = model.estimator_.estimator_.tree_
    (tree.children_right if name == "tree" else tree.nodes[:, 2])[0] = 10**6
    model.save(tmp_path / "m.zip")
    with pytest.raises(ls.InputError, match="trees do not fit"):
        ls.RobustClassifier.load(tmp_path / "m.zip")


@pytest.mark.parametrize("use", [[], ["--use", "Ticket"]])
@pytest.mark.parametrize("command", ["train", "stress --filter none --noise even:0.1 --jobs 1"])
def test_ids_and_copies_of_the_label_are_left_out_unless_asked_for(command, use, tmp_path):
    labels = np.random.default_rng(0).permutation(np.arange(300) % 2)
    ticket = labels.argsort().argsort()  # it gives the label away
    table = pl.DataFrame({"ticket": ticket, "x": X[:300, 0], "again": labels, "label": labels})
    table.write_csv(tmp_path / "t.csv")
    arguments = [tmp_path / "t.csv", "--label", "label", "--model", "tree", "--out", tmp_path / "o"]
    result = run(*command.split(), *arguments, "--json", *use)
    summary = json.loads(result.stdout)
    accuracy = summary.get("accuracy_given") or summary["table"][0]["mean"]
    assert accuracy > 0.95 if use else accuracy < 0.65
    assert "'again' seems to be a copy of the label" in result.stderr


@pytest.mark.parametrize(
    ("choice", "message"), [("--tune 3", "no settings to tune"), ("--model online-slim", "learn")]
)
def test_what_train_cannot_do_is_refused(choice, message, tmp_path):
    tickets(100)[0].write_csv(tmp_path / "t.csv")
    arguments = [tmp_path / "t.csv", "--label", "label", "--out", tmp_path / "m"]
    assert message in run("train", *arguments, *choice.split(), code=2).stderr
