import importlib
import json
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from river import forest, naive_bayes
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.metrics import cohen_kappa_score, f1_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from streams_for_tests import accuracy, blobs, noisy
from tables_for_tests import run, tickets

import labelsieve as ls
from labelsieve.studies.forecast import forecast

X, Y = blobs(600, spread=2.5)
QUICK = {"noise": "even", "levels": [0.4], "n_jobs": 1}
FITS = []


class Spy(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        FITS.append({"X": np.asarray(X), "y": y})
        return self

    def predict(self, X):
        FITS[-1]["test"] = X
        return np.zeros(len(X), int)


def mean(found, measure, **where):
    return found.table.filter(measure=measure, **where)["mean"].item()


def test_noise_goes_into_the_training_rows_only_and_copies_stay_together():
    FITS.clear()
    ls.stress(
        np.r_[X, X[:100]],
        np.r_[Y, Y[:100]],
        Spy(),
        filters=[],
        noise=["even:0.5", "missing:0.5"],
        n_jobs=1,
    )
    class_of = dict(zip(X[:, 0], Y, strict=True))
    assert len(FITS) == 15
    assert sorted(x for fit in FITS[:5] for x in fit["test"][:, 0]) == sorted(
        [*X[:, 0], *X[:100, 0]]
    )
    for fit in FITS[:10]:
        assert set(fit["test"][:, 0]) <= set(class_of) - set(fit["X"][:, 0])
    wrong = [
        np.mean([class_of[x] != y for x, y in zip(fit["X"][:, 0], fit["y"], strict=True)])
        for fit in FITS[:10]
    ]
    np.testing.assert_allclose(wrong, [0] * 5 + [0.5] * 5, atol=0.06)
    imputed = np.isclose(FITS[-1]["X"], 0)  # since the model takes no missing cells
    assert imputed.mean() == pytest.approx(0.5, abs=0.03)
    assert not np.isclose(FITS[-1]["test"], 0).any()


@pytest.mark.slow
def test_the_measures_follow_their_definitions_and_a_filter_shows_its_gain():
    found = ls.stress(X, Y, ["1nn", "c45"], filters=["enn", "audit"], **QUICK)
    plain = found.runs.filter(model="1nn", filter="none")
    clean, harmed = (plain.filter(level=level)["accuracy"].to_numpy() for level in (0, 0.4))
    where = {"model": "1nn", "filter": "none"}
    assert harmed.mean() == pytest.approx(0.6, abs=0.05)
    assert mean(found, "rla", level=0.4, **where) == pytest.approx(np.mean(1 - harmed / clean))
    assert mean(found, "ela", level=0.4, **where) == pytest.approx(np.mean((1 - harmed) / clean))
    assert mean(found, "slope", **where) == pytest.approx(np.mean(harmed - clean) / 0.4)
    low, high = (
        found.table.filter(measure="accuracy", level=0.4, **where).select("low", "high").row(0)
    )
    assert high - low == pytest.approx(2 * 2.776 * harmed.std(ddof=1) * 0.45**0.5, rel=1e-3)
    assert mean(found, "gain", model="1nn", filter="audit", level=0.4) > 0.3
    leaves = [
        mean(found, "leaves", model="c45", filter=name, level=0.4) for name in ("audit", "none")
    ]
    assert leaves[0] < leaves[1]


@pytest.mark.slow
def test_any_kind_of_model_runs_on_a_mixed_table_and_cores_change_nothing():
    table, truth = tickets(200)
    models = [
        LogisticRegression(),
        naive_bayes.GaussianNB(),
        "online-voting",
        "sklearn.ensemble:ExtraTreesClassifier",
    ]
    one, two = (
        ls.stress(
            table.drop("label"), truth, models, filters=[], repeats=2, **QUICK | {"n_jobs": n}
        )
        for n in (1, 2)
    )
    assert one.runs.select("model", "accuracy").equals(two.runs.select("model", "accuracy"))
    assert one.runs.filter(level=0)["accuracy"].min() > 0.7
    assert "'ticket' seems to be an id" in one.notes[0]


def test_an_interrupted_study_goes_on_and_other_data_starts_afresh(tmp_path):
    def interrupt(done, count):
        if done == 4:
            raise KeyboardInterrupt

    settings = {"filters": [], "cache": tmp_path / "runs", **QUICK}
    with pytest.raises(KeyboardInterrupt):
        ls.stress(X, Y, Spy(), on_progress=interrupt, **settings)
    with (tmp_path / "runs").open("a") as file:
        file.write('\n["cut sh')
    for labels, fits in ((Y, 6), (Y, 0), (Y[::-1], 10)):
        FITS.clear()
        assert len(ls.stress(X, labels, Spy(), **settings).runs) == 10
        assert len(FITS) == fits


def test_a_stream_is_scored_on_clean_rows_and_recovers_from_a_burst():
    X, y = blobs(2000, spread=2.5)
    models = ["voting", "perceptron", "active", naive_bayes.GaussianNB()]
    noise = ["next:0,burst=1@1000+200", "salt-and-pepper:0.2"]
    found = ls.stress(X, y, models, noise=noise, stream=True, repeats=1, n_jobs=1)
    burst = {"noise": noise[0]}
    assert mean(found, "accuracy", model="perceptron", **burst) == pytest.approx(0.88, abs=0.03)
    assert mean(found, "recovery_rows", model="perceptron", **burst) < 200
    assert 0 < mean(found, "asked", model="active", **burst) <= 0.05
    assert mean(found, "accuracy", model="GaussianNB", noise=noise[1], level=0.2) > 0.97
    measures = {
        "kappa",
        "stability",
        "forgetting",
        "update_us",
        "latency_us",
        "latency_p99_us",
        "bytes",
    }
    assert measures < set(found.table.filter(model="GaussianNB")["measure"])


def test_forgetting_and_recovery_show_when_the_world_changes():
    X, y = blobs(600, spread=2.5)
    y[300:] = (y[300:] + 1) % 3
    found = ls.stress(
        X,
        y,
        ["sgd", SGDClassifier(random_state=0)],
        noise="even:0",
        stream=True,
        change=300,
        repeats=1,
        n_jobs=1,
    )
    assert mean(found, "forgetting", model="sgd") > 0.8
    assert mean(found, "recovered", model="sgd") == 1
    assert mean(found, "accuracy", model="SGDClassifier") > 0.5


def test_the_scores_agree_with_scikit_learn():
    predicted = noisy(Y, 0.4)
    assert ls.metrics.macro_f1(Y, predicted) == pytest.approx(
        f1_score(Y, predicted, average="macro")
    )
    assert ls.metrics.kappa(Y, predicted) == pytest.approx(cohen_kappa_score(Y, predicted))
    is_right = np.r_[np.ones(1000), np.zeros(150), np.ones(1000)].astype(bool)
    assert ls.metrics.recovery_time(is_right, 1000, 1100) == 46
    assert ls.metrics.recovery_time(is_right[:1200], 1000, 1100) is None


def test_complexity_on_a_line_and_the_forecast_under_noise():
    line, side = np.r_[0:10, 14:24][:, None] + 0.5, np.arange(20) >= 10
    measures = ls.complexity(line, side)
    expected = {
        "F1": 49 / 8.25,
        "F2": 0,
        "F3": 1,
        "N1": 0.1,
        "N2": 1 / 9.5,
        "N3": 0,
        "L2": 0,
        "T1": 0.1,
    }
    assert {name: measures[name] for name in expected} == pytest.approx(expected, rel=1e-3)
    clean, harmed = (forecast(ls.complexity(X, y))[0].chance for y in (Y, noisy(Y, 0.2)))
    assert clean < 0.3 < 0.7 < harmed


@pytest.mark.parametrize("form", ["rad", "voting", "slim"])
def test_the_published_forms_bear_noise_and_can_be_saved(form, tmp_path):
    X, truth = blobs(1200)
    y, model = noisy(truth, 0.3, seed=1), ls.online.PublishedRAD(form, ls.online.Perceptron())
    model.run(X[:800], y[:800])
    model.save(tmp_path / "m")
    ours, loaded = (one.run(X[800:], y[800:]) for one in (model, ls.online.load(tmp_path / "m")))
    np.testing.assert_array_equal(ours.confidence, loaded.confidence)
    result = ls.online.PublishedRAD(form, budget=0.05).run(X, y, oracle=truth)
    assert accuracy(result, truth, 400) > 0.95
    assert np.all(np.cumsum(result.asked) <= 0.05 * np.arange(1, 1201))
    assert result.p_wrong[result.asked].min() > 0.5


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pl.DataFrame(X).with_columns(label=Y, secret=pl.lit("hunter2")).write_csv("<b>.csv")
    return (
        "stress",
        "<b>.csv",
        "--label",
        "label",
        "--ignore",
        "secret",
        "--jobs",
        "1",
        "--out",
        "s",
    )


def test_the_command_writes_a_tidy_table_and_a_report(command):
    options = ("--model", "c45", "--levels", "20%,0.7", "--repeats", "2", "--json")
    summary, table = json.loads(run(*command, *options).stdout), pl.read_csv("s/table.csv")
    assert table.columns == ["noise", "model", "filter", "level", "measure", "mean", "low", "high"]
    assert len(table.filter(measure="accuracy")) == 2 * 2 * 3 == len(pl.read_csv("s/runs.csv")) / 2
    assert "as common as the right one" in summary["notes"][0]
    page = Path("s/report.html").read_text(encoding="utf-8")
    assert (page.count("<polyline"), "&lt;b&gt;.csv" in page, "hunter2" in page) == (4, True, False)
    assert "not an audit's summary" in run("audit", *command[1:4], "--out", "s", code=2).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--model", "nope"), "Choose from robust"),
        (("--model", "no.such:Thing"), "cannot be used"),
        (("--filter", "nope"), "Choose from ef"),
        (("--noise", "nope"), "no noise 'nope'"),
        (("--levels", "10,20"), "from 0 to 1"),
        (("--stream", "--filter", "enn"), "cannot go with --stream"),
        (("--stream", "--model", "c45"), "Choose from voting"),
        (("--change", "5"), "goes with --stream"),
    ],
)
def test_bad_options_are_refused_before_any_run(command, options, message):
    assert message in run(*command, *options, code=2).stderr
    assert not Path("s").exists()


def test_a_filter_that_wipes_out_a_class_does_not_pass_for_a_winner(tmp_path):
    labels = np.arange(len(X)) % 10 == 0  # nothing in the features tells these rows
    found = ls.stress(X, labels, "c45", filters="ipf", noise="even:0.1", n_jobs=1)
    assert any("ipf doubted every row of a class" in note for note in found.notes)
    assert found.runs["classes_lost"].max() == 0
    ls.write_report(found, tmp_path / "report.html")
    assert "no model clearly beats guessing" in (tmp_path / "report.html").read_text("utf-8")


def test_an_edited_model_is_run_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)

    def accuracy(body):
        code = f"from sklearn.naive_bayes import GaussianNB\nclass Mine(GaussianNB):\n  {body}\n"
        (tmp_path / "edited.py").write_text(code)
        monkeypatch.delitem(sys.modules, "edited", raising=False)
        importlib.invalidate_caches()
        found = ls.stress(X, Y, "edited:Mine", filters=[], noise="even:0.1", n_jobs=1, cache="c")
        return found.means()["accuracy"][0]

    assert accuracy("pass") > 0.8
    assert accuracy("def predict(self, X): return [0] * len(X)") < 0.5


def test_a_model_with_a_lambda_runs():
    model = make_pipeline(FunctionTransformer(lambda X: -X), GaussianNB())
    found = ls.stress(X, Y, model, filters=[], noise="even:0.1", n_jobs=1)
    assert found.means()["accuracy"][0] > 0.8


@pytest.mark.slow
@pytest.mark.parametrize("model", [SGDClassifier(), forest.ARFClassifier(2)], ids=["sgd", "river"])
def test_the_seed_reaches_a_stream_model_that_has_none(model):
    def accuracies():
        found = ls.stress(X, Y, model, noise="even:0.3", stream=True, repeats=2, n_jobs=1)
        return found.runs["accuracy"].to_list()

    assert accuracies() == accuracies()


def test_a_ramp_is_compared_with_no_noise():
    found = ls.stress(X, Y, "1nn", filters=[], noise=["even:0..0.6", "next:0.1"], n_jobs=1).means()
    ramp, other = found.partition_by("noise")
    assert ramp["level"].to_list() == [0, 0.3]
    assert ramp["accuracy"][0] == other["accuracy"][0] > ramp["accuracy"][1] + 0.1
