import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from streams_for_tests import as_dicts, blobs
from tables_for_tests import run, tickets

import labelsieve as ls
from labelsieve.noise import Corrupter, Spec, corrupt
from labelsieve.noise.spec import CELL_KINDS, LABEL_KINDS

X, Y = blobs(12_000, classes=6, spread=1.0)
Y[:1500], Y[1500:2000] = 4, 2  # the largest class, and the second
KINDS = [kind for kind in (*LABEL_KINDS, *CELL_KINDS) if kind != "matrix"]


def matrix(noisy):
    counts = np.zeros((6, 6))
    np.add.at(counts, (noisy.truth, noisy.y), 1)
    return counts / counts.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("form", ["ncar", "nar", "nnar"])
@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "largest"])
def test_the_rate_is_kept_and_the_changes_are_those_reported(kind, form):
    before = X.copy(), Y.copy()
    noisy = corrupt(X, Y, f"{kind}:20%,{form}")
    np.testing.assert_array_equal(noisy.changed, noisy.y != Y[noisy.rows])
    reported = np.zeros(noisy.X.shape, bool)
    for column, (rows, _) in noisy.cells.items():
        reported[rows, column] = True
    np.testing.assert_array_equal(reported, X[noisy.rows] != noisy.X)
    rate = reported.mean() if kind in CELL_KINDS else noisy.changed.sum() / len(Y)
    assert rate == pytest.approx(0.2, abs=0.012)
    assert all(map(np.array_equal, before, (X, Y)))


@pytest.mark.parametrize("kind", KINDS)
def test_a_stream_in_blocks_or_rows_gets_the_noise_of_the_table(kind):
    spec, rows = f"{kind}:0.1..0.5,nnar", as_dicts(X[1900:2300])
    whole = corrupt(rows, Y[1900:2300], spec, seed=3)
    stream = Corrupter(spec, rows, Y[1900:2300], seed=3)
    first = stream.plant(rows[:370], Y[1900:2270])
    later = [
        pair for x, y in zip(rows[370:], Y[2270:], strict=False) for pair in stream.plant_one(x, y)
    ]
    assert [*zip(first.X, first.y, strict=True), *later] == list(zip(whole.X, whole.y, strict=True))
    other = corrupt(rows, Y[1900:2300], spec, seed=4)
    is_fixed = kind in ("adversarial", "borderline")
    assert is_fixed or (other.X, other.y.tolist()) != (whole.X, whole.y.tolist())


def test_where_wrong_labels_go():
    wanted = np.random.default_rng(0).dirichlet(np.ones(6), 6)
    largest = np.eye(6)
    largest[4, [4, 2]] = 0.7, 0.3
    for spec, expected in [
        ("uniform:0.3", ls.noise.even_matrix(6, 0.3)),
        ("next:0.3", ls.noise.next_class_matrix(6, 0.3)),
        ("largest:0.3", largest),
        (Spec("matrix", matrix=wanted), wanted),
    ]:
        np.testing.assert_allclose(matrix(corrupt(None, Y, spec)), expected, atol=0.035)
    two = corrupt(None, Y == 4, "pair:0.3")
    assert (two.changed[Y == 4].sum(), two.changed[Y != 4].mean()) == (
        0,
        pytest.approx(0.3, abs=0.02),
    )


def test_kinds_that_need_a_model_follow_its_probabilities():
    proba = LogisticRegression().fit(X, Y).predict_proba(X)
    rivals = np.where(np.eye(6, dtype=bool)[Y], np.nan, proba)
    margins = np.log(proba[np.arange(len(Y)), Y] / np.nanmax(rivals, axis=1))
    for kind, sign, chosen in (("adversarial", 1, np.nanargmin), ("borderline", -1, np.nanargmax)):
        noisy = corrupt(None, Y, f"{kind}:0.1", proba=proba)
        assert (sign * margins)[noisy.changed].min() > (sign * margins)[~noisy.changed].max()
        np.testing.assert_array_equal(noisy.y[noisy.changed], chosen(rivals, axis=1)[noisy.changed])
    shares = matrix(corrupt(None, Y, "confusable:0.3", proba=proba)) * (1 - np.eye(6))
    for k in range(6):
        assert set(np.flatnonzero(shares[k])) == set(
            np.argsort(-np.nan_to_num(rivals[k == Y]).sum(0))[:3]
        )


def test_each_form_depends_on_what_it_should():
    def fit(spec):
        noisy = corrupt(X, Y, spec)
        hit = np.isnan(noisy.X[:, 0]) if noisy.cells else noisy.changed
        own = X[:, :1] if noisy.cells else np.eye(6)[Y]
        both = np.c_[own, X[:, 1:]]
        explained = [
            np.var(F @ np.linalg.lstsq(np.c_[F, np.ones(len(F))], hit)[0][:-1]) for F in (own, both)
        ]
        return explained[0] > 0.002, explained[1] - explained[0] > 0.002

    for kind in ("even", "missing"):
        assert (fit(f"{kind}:0.3"), fit(f"{kind}:0.3,nar")) == ((False, False), (True, False))
        assert fit(f"{kind}:0.3,nnar")[1]


def test_schedules_and_exact_counts():
    ramp = corrupt(None, Y, "even:0..0.6").changed.reshape(3, -1).mean(axis=1)
    np.testing.assert_allclose(ramp, [0.1, 0.3, 0.5], atol=0.025)
    burst = corrupt(None, Y, "even:0,burst=1@700+50").changed
    assert np.flatnonzero(burst).tolist() == list(range(700, 750))
    assert corrupt(None, Y[1990:2090], "even:0.17,exact").changed.sum() == 17


def test_what_noisy_cells_hold():
    low, high = X.min(axis=0), X.max(axis=0)
    salted = corrupt(X, Y, "salt-and-pepper:1").X
    assert np.all((salted == low) | (salted == high))
    np.testing.assert_allclose(
        corrupt(X, Y, "uniform-cells:1").X.std(0), (high - low) / 12**0.5, rtol=0.03
    )
    np.testing.assert_allclose(
        (corrupt(X, Y, "gaussian:1").X - X).std(0), (high - low) / 5, rtol=0.08
    )
    np.testing.assert_allclose(
        (corrupt(X, Y, "gaussian:1,sigma=2").X - X).std(0), 2 * X.std(0), rtol=0.03
    )


@pytest.mark.parametrize("convert", [lambda t: t, pl.DataFrame.to_pandas, pl.DataFrame.to_dicts])
def test_mixed_tables_keep_their_kind_their_ids_and_their_blank_labels(convert):
    table = tickets()[0].with_columns(count=pl.int_range(pl.len()) % 7, paid=pl.col("age") > 0)
    y = table["label"].clone().scatter(0, None)
    given = convert(table.drop("label"))
    noisy = corrupt(given, y, ["even:1", "uniform-cells:1", "missing:0.1,columns=Count"])
    assert type(noisy.X) is type(given)
    result = pl.from_pandas(noisy.X) if isinstance(given, pd.DataFrame) else pl.DataFrame(noisy.X)
    assert result.select("ticket", "note").equals(table.select("ticket", "note"))
    assert (result["channel"] != table["channel"]).all()
    assert (result["paid"] != table["paid"]).all()
    assert set(result["count"]) == {*range(7), None}
    assert result["amount"].is_null().equals(table["amount"].is_null())
    assert (noisy.y[0], noisy.changed[1:].all()) == (None, True)


def test_a_sparse_matrix_stays_one():
    noisy = corrupt(sparse.csr_array(X), Y, "gaussian:0.2")
    np.testing.assert_array_equal(noisy.X.toarray(), corrupt(X, Y, "gaussian:0.2").X)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("even", "needs a rate"),
        ("even:20", "from 0 to 1"),
        ("evn:0.2", "no noise 'evn'"),
        ("even:0,2", "cannot be read"),
        ("missing:0.1,columns=nope", "no column 'nope'"),
        (Spec("matrix", matrix=np.ones((6, 6))), "add up to 1"),
    ],
)
def test_bad_noise_is_explained(spec, message):
    with pytest.raises(ls.InputError, match=message):
        corrupt(X, Y, spec)


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tickets()[0].write_csv("t.csv", separator=";", decimal_comma=True)
    return pl.read_csv("t.csv", separator=";", infer_schema=False)


def corrupted(*noises, code=0):
    options = [part for noise in noises for part in ("--noise", noise)]
    return run(
        "corrupt",
        "t.csv",
        "--label",
        "label",
        "--id",
        "ticket",
        "--out",
        "n.csv",
        "--json",
        *options,
        code=code,
    )


def test_the_command_changes_labels_in_place_and_writes_the_truth_apart(table):
    summary = json.loads(corrupted("even:0.25,exact").stdout)
    noisy, truth = (
        pl.read_csv("n.csv", separator=";", infer_schema=False),
        pl.read_csv("n.truth.csv", infer_schema=False),
    )
    assert noisy.drop("label").equals(table.drop("label"))
    assert truth.select("ticket", "true_label", "label").rows() == list(
        zip(table["ticket"], table["label"], noisy["label"], strict=True)
    )
    assert (
        summary["changed_labels"]
        == (truth["changed"] == "true").sum()
        == (noisy["label"] != table["label"]).sum()
        == 100
    )


def test_the_command_changes_cells_and_adds_copies(table):
    corrupted("gaussian:0.3,columns=age", "copies:0.1")
    noisy, truth = pl.read_csv("n.csv", infer_schema=False), pl.read_csv("n.truth.csv")
    source = table[truth["source_row"]]
    assert noisy.drop("age", "label").equals(source.drop("age", "label"))
    has_moved = noisy["age"].cast(float) != source["age"].str.replace(",", ".").cast(float)
    assert has_moved.equals(truth["changed_cells"].eq_missing("age"))
    assert truth["changed"].equals(~truth["source_row"].is_first_distinct())


def test_the_command_reads_a_matrix_by_its_classes_and_spares_its_inputs(table):
    a, b, c = sorted(set(table["label"]))
    Path("m.csv").write_text(f"True;{c};{a.upper()};{b}\n{b};0;100;0\n{c};100;0;0\n{a};0;100;0\n")
    corrupted("matrix:m.csv")
    assert pl.read_csv("n.csv", separator=";")["label"].equals(table["label"].replace(b, a))
    printed = run(
        "corrupt", "t.csv", "--label", "label", "--noise", "even:0.1", "--out", "t.csv", code=2
    )
    assert "also an input" in printed.stderr


def test_a_file_keeps_its_other_cells_and_counts_its_classes_as_numbers(tmp_path):
    rows = "".join(f"@user{i},{i % 7}.5,{i % 12}\n" for i in range(240))
    (tmp_path / "t.csv").write_text(f"who,x,label\n{rows}")
    noise = ["next:0.5", "missing:0.2"]
    ls.corrupt_file(tmp_path / "t.csv", "label", noise, id="who", out=tmp_path / "n.csv")
    noisy = pl.read_csv(tmp_path / "n.csv")
    assert noisy["who"].to_list() == [f"@user{i}" for i in range(240)]
    assert set((noisy["label"].to_numpy() - np.arange(240)) % 12) == {0, 1}
