"""Streams that would give a false figure, lose rows or crash, and their harmless neighbours."""

import io
import json
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import naive_bayes
from streams_for_tests import (
    COMMAND,
    NAMES,
    as_dicts,
    blobs,
    every_learner,
    noisy,
    stream_table,
    wait_until,
    with_late_labels,
)
from tables_for_tests import run
from test_live_streams import broker  # noqa: F401 - a fixture

import labelsieve as ls
from labelsieve import online
from labelsieve.io import _text

TABLE = stream_table(1500).drop("secret", "id")
CODES = pl.col("label").replace_strict({"ant": 7, "bee": 3, "cow": 12})
X, TRUTH = blobs(400, spread=1.0)
LABELS = noisy(TRUTH)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def learn(table, **options):
    table.write_csv("t.csv")
    return ls.learn("t.csv", "label", truth="truth" if "truth" in table else None, **options)


@pytest.mark.parametrize(
    "column",
    [
        CODES,
        pl.col("label").str.to_uppercase() + " team",
        pl.col("label").rank("ordinal"),  # the index of a table that was once sorted by label
    ],
    ids=["code", "text", "index"],
)
def test_a_column_that_gives_the_label_away_changes_no_result(column):
    learn(TABLE, out="without.csv")
    summary = learn(TABLE.with_columns(other=column), out="with.csv", state="s")
    assert Path("with.csv").read_bytes() == Path("without.csv").read_bytes()
    assert any("--use other" in note for note in summary.notes)
    assert online.load("s").feature_names_ == TABLE.columns[:4]


def test_use_keeps_such_a_column():
    table = TABLE.with_columns(label_id=CODES)
    assert learn(table, use="Label ID").measures.accuracy_given > 0.95
    with pytest.raises(ls.InputError, match="Did you mean 'label_id'"):
        learn(table, use="lable_id")


@pytest.mark.parametrize("is_late", [False, True])
def test_a_copy_that_tiny_blocks_show_late_leaves_the_figures_and_the_model(monkeypatch, is_late):
    plain = stream_table(1500).drop("secret")
    leaky = plain.with_columns(label_id=CODES)
    if is_late:
        plain, leaky = with_late_labels(plain, 20), with_late_labels(leaky, 20)
    expected = learn(plain, id="id", state="plain").measures
    monkeypatch.setattr(_text, "PIECE_BYTES", 300)
    learn(leaky.head(400), id="id", state="s")
    monkeypatch.setattr(_text, "PIECE_BYTES", 2**22)
    found = learn(leaky, id="id", state="s").measures
    assert found.accuracy_given == pytest.approx(expected.accuracy_given, abs=0.02)
    assert found.noise_rate_estimated == pytest.approx(expected.noise_rate_estimated, abs=0.05)
    TABLE.write_csv("new.csv")
    for state in ("s", "plain"):
        ls.predict(state, "new.csv", out=f"{state}.csv")
    assert (pl.read_csv("s.csv")["predicted"] == pl.read_csv("plain.csv")["predicted"]).mean() > 0.9


@pytest.mark.parametrize("by", ["label", "truth"])
@pytest.mark.parametrize("piece_bytes", [9000, 2**22])
def test_a_file_sorted_by_class_is_refused(monkeypatch, by, piece_bytes):
    monkeypatch.setattr(_text, "PIECE_BYTES", piece_bytes)
    table = TABLE.sort(by, descending=True, maintain_order=True)
    with pytest.raises(ls.InputError, match=r"sorted by class.*shuffle the rows"):
        learn(table, out="p.csv")
    assert [path.name for path in Path().iterdir()] == ["t.csv"]
    assert learn(table, keep_order=True).rows == 1500


def test_a_long_sorted_file_is_refused_before_a_state_holds_its_model(monkeypatch):
    monkeypatch.setattr(_text, "PIECE_BYTES", 9000)
    with pytest.raises(ls.InputError, match="sorted by class"):
        learn(TABLE.sort("label"), state="s")
    assert not Path("s/checkpoint").exists()
    assert learn(pl.concat([TABLE.filter(label="ant"), TABLE]), state="s").rows > 1500


def test_a_sorted_pipe_keeps_its_results_and_gets_no_summary():
    text = TABLE.drop("truth").sort("label").write_csv().encode()
    command = [*COMMAND, "learn", "-", "--label", "label", "--out", "p.csv", "--json"]
    done = subprocess.run(command, input=text, capture_output=True, check=False)
    assert (done.returncode, done.stdout, len(pl.read_csv("p.csv"))) == (2, b"", 1500)
    assert b"sorted by class" in done.stderr


@pytest.mark.parametrize(
    "labels",
    [
        np.repeat(np.random.default_rng(0).integers(3, size=30), 50),
        np.repeat([0, 1, 0], [700, 200, 600]),
        np.append(np.arange(1200) % 2, np.arange(300) % 3),
    ],
    ids=["long runs", "one burst", "a late class"],
)
def test_runs_of_labels_are_no_sorting(labels):
    assert learn(TABLE.with_columns(label=NAMES[labels])).rows == 1500


def test_a_sorted_trusted_table_with_a_copy_of_the_label_teaches_every_class():
    sure = TABLE.tail(600).with_columns(label="truth").sort("label").with_columns(label_id=CODES)
    sure.write_csv("sure.csv")
    unlabelled = TABLE.head(300).with_columns(label=None)
    TABLE.tail(600).with_columns(label="truth").write_csv("plain.csv")
    found, plain = (learn(unlabelled, trusted=name).measures for name in ("sure.csv", "plain.csv"))
    assert found.accuracy_true > plain.accuracy_true - 0.03 > 0.75


def test_late_labels_are_not_rows():
    summary = learn(with_late_labels(stream_table(300)), id="id").as_dict()
    assert (summary["rows"], summary["labelled"], summary["records"]) == (300, 300, 600)


def test_entries_trimmed_before_they_were_read_are_counted(broker):  # noqa: F811
    def drained():
        arguments = ("--label", "label", "--state", "s", "--counters", "c.jsonl")
        result = run("learn", f"{broker.url}/in", *arguments, "--drain", "--json")
        summary = json.loads(result.stdout)
        return summary["rows"], summary["lost"], result.stderr.count("before they were read")

    table = TABLE.drop("truth")
    broker.add(table[:100])
    assert drained() == (100, 0, 0)
    broker.add(table[100:200])
    broker.client.xtrim("in", 100, approximate=False)  # just those that were read
    assert drained() == (200, 0, 0)
    broker.add(table[200:400])
    broker.client.xtrim("in", 110, approximate=False)
    assert drained() == (310, 90, 1)
    broker.client.xdel("in", broker.add(table[400:410])[4])
    assert drained() == (319, 91, 1)
    broker.add(table[410:420])
    broker.client.xtrim("in", 0, approximate=False)
    assert drained() == (319, 101, 1)
    assert drained() == (319, 101, 0)
    lines = map(json.loads, Path("c.jsonl").read_text().splitlines())
    assert [line["entries"] for line in lines if line["type"] == "lost"] == [90, 1, 10]


def test_a_second_learner_is_refused_each_output_of_the_first(broker):  # noqa: F811
    broker.add(TABLE[:100].drop("truth"))
    source, mine = f"{broker.url}/in", ("--counters", "c.jsonl", "--rejects", "r.jsonl")
    with subprocess.Popen([*COMMAND, "learn", source, "--label", "label", *mine]) as first:
        try:
            broker.wait_for(100)
            second = ("learn", source, "--label", "label", "--drain")
            for shared in [(), ("--out", "c.jsonl"), ("--out", "p.csv", "--rejects", "r.jsonl")]:
                assert "Another learner is writing" in run(*second, *shared, code=2).stderr
            run(*second, "--out", f"{broker.url}/other")
        finally:
            first.kill()
    wait_until(lambda: len(broker.client.client_list()) == 1)
    run(*second, *mine)
    assert (len(broker.results()), list(Path().iterdir())) == (100, [Path("c.jsonl")])


def test_a_second_learner_is_refused_the_file_that_the_first_will_replace():
    def second(rows, share_read):
        with pytest.raises(ls.InputError, match=r"Another learner is writing 'p\.csv'"):
            ls.learn("t.csv", "label", out="p.csv", state="other")

    learn(TABLE, out="p.csv", on_rows=second)
    assert len(pl.read_csv("p.csv")) == 1500


def changed_checkpoint(path, find, change):
    """Rewrites the member that `find` names, given the header. The checksums stay valid."""
    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    name, file = find(files["checkpoint.json"].decode()), io.BytesIO()
    if name.endswith("npy"):
        np.save(file, change(np.load(io.BytesIO(files[name]))))
    else:
        change(pl.read_ipc(files[name])).write_ipc(file)
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in (files | {name: file.getvalue()}).items():
            archive.writestr(member, content)


def member(key):
    return lambda header: header.split(f'"{key}"')[1].split('"')[3]


@pytest.mark.parametrize(
    ("key", "change"),
    [
        ("forest.nodes.left", lambda left: left + 10**9),
        ("forest.nodes.left", np.zeros_like),  # a walk with no end
        ("forest.nodes.high", np.zeros_like),  # a leaf that rows fall out of
        ("forest.nodes.column", lambda column: column - 1),
        ("memory.labels", lambda labels: labels + 1),
        ("neighbours.metric.columns", lambda columns: columns + 32),
        ("neighbours.metric.used", lambda used: used + 10**6),
        ("inputs.rows", np.negative),
        ("inputs.rows", lambda rows: rows.astype(float)),
        ("noise.likelihood", lambda matrix: matrix[:4]),
    ],
)
def test_a_checkpoint_with_a_bad_array_is_refused(key, change):
    online.RADVoting().partial_fit(X, LABELS).save("m")
    changed_checkpoint("m", member(key), change)
    with pytest.raises(ls.InputError, match="is damaged"):
        online.load("m")


@pytest.mark.parametrize(
    ("key", "change"),
    [
        ("recent", lambda recent: recent + 10**6),
        ("odds", lambda odds: odds[:1]),
        ("seen", np.negative),
        ("facts", lambda facts: facts.with_columns(pl.col("predicted") + 10**6)),
    ],
)
def test_a_state_with_a_bad_array_is_refused(key, change):
    records = with_late_labels(stream_table(300))
    learn(records.head(300), id="id", state="s", method="slim")
    changed_checkpoint("s/checkpoint", member(key), change)
    with pytest.raises(ls.InputError, match="is damaged"):
        learn(records, id="id", state="s", method="slim")


def test_a_new_budget_holds_from_the_next_row():
    model, asked = online.RADActive(budget=0.05), []
    for budget in (0.05, 0.5, 0):
        model.budget = budget
        asked.append(model.run(X, LABELS, oracle=TRUTH).asked.sum())
    assert asked[0] <= 20 < 150 < asked[1] <= 220
    assert (asked[2], model.rows_seen) == (0, 1200)
    with pytest.raises(ls.InputError, match="share from 0 to 1"):
        model.budget = 5
    assert model.budget == 0


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (online.SGD, "rate", 0.01),
        (online.SGD, "loss", "gce"),
        (online.SGD, "adaptive", False),
        (online.PassiveAggressive, "C", 0.001),
        (online.PassiveAggressive, "form", "pa2"),
        (online.AROW, "r", 50.0),
        (online.KernelSVM, "gamma", 9.0),
        (online.RAD, "quality", "agreement"),
        (online.RAD, "doubtful", "drop"),
    ],
)
def test_a_setting_takes_effect_and_what_was_learned_stays(kind, name, value):
    early, late, usual = kind(), kind(), kind()
    setattr(early, name, value)
    expected = kind(**{name: value}).run(X, LABELS).confidence
    np.testing.assert_array_equal(early.run(X, LABELS).confidence, expected)
    for model in (late, usual):
        model.run(X[:200], LABELS[:200])
    setattr(late.as_river(), name, value)
    if name != "gamma":
        np.testing.assert_array_equal(late.predict_proba(X), usual.predict_proba(X))
    late.save("m")
    changed, restored, same = (m.run(X, LABELS).confidence for m in (late, online.load("m"), usual))
    np.testing.assert_array_equal(changed, restored)
    assert (changed != same).any()


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (online.RADVoting, "seed", 1),
        (online.KernelSVM, "budget", 20),
        (online.RAD, "classifier", online.AROW()),
        (online.PublishedRAD, "form", "voting"),
    ],
)
def test_a_setting_that_shapes_the_model_changes_only_before_learning(kind, name, value):
    made, changed = kind(**{name: value}).clone(), kind()
    usual = getattr(changed, name)
    setattr(changed, name, value)
    np.testing.assert_array_equal(changed.run(X, LABELS).confidence, made.run(X, LABELS).confidence)
    with pytest.raises(ls.InputError, match=f"{name} cannot change"):
        setattr(changed, name, usual)


FRAME = pd.DataFrame(X, columns=list("abcdef"))


@pytest.mark.parametrize(
    "make",
    [
        *(online.RADVoting, online.SGD, online.RADActive, online.RAD, online.PublishedRAD),
        lambda: online.RAD(naive_bayes.GaussianNB()),
    ],
)
def test_columns_by_place_and_by_name_are_never_mixed(make):
    rows = {"array": (X, as_dicts(X)[0]), "frame": (FRAME, FRAME.iloc[0].to_dict())}
    for (own, _), (other, row) in (rows.values(), reversed(rows.values())):
        model = make().partial_fit(own[:50], LABELS[:50])
        for method, arguments in [
            (model.predict, [other]),
            (model.run, [other, LABELS]),
            (model.predict_one, [row]),
            (model.p_wrong_one, [row, 0]),
            (model.learn_one, [row, 0]),
        ]:
            with pytest.raises(ls.InputError, match="same kind of table"):
                method(*arguments)


@every_learner
def test_an_array_of_another_width_is_refused_also_after_saving(make):
    make().partial_fit(X[:50, :5], LABELS[:50]).save("m")
    model = online.load("m")
    with pytest.raises(ls.InputError, match=r"has 6 columns, but .* arrays of 5"):
        model.predict(X)
    with pytest.raises(ls.InputError, match="has 4 columns"):
        model.run(X[:, 1:5], LABELS)
