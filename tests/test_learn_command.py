import io
import json
import os
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from streams_for_tests import COMMAND, NAMES, blobs, noisy
from tables_for_tests import run

import labelsieve as ls
from labelsieve.io import _text
from labelsieve.online.methods import METHODS

LEARN = ("learn", "t.csv", "--label", "label")


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, truth = blobs(1500)
    table = pl.DataFrame(X.round(3)).with_columns(label=NAMES[noisy(truth)], truth=NAMES[truth])
    table.drop("truth").write_csv("t.csv")
    table.write_csv("scored.csv")
    return table


def test_rows_go_to_standard_output_and_match_the_python_form(table):
    result = run(*LEARN)
    rows = pl.read_csv(io.StringIO(result.stdout))
    expected = ls.online.RADVoting().run(table.drop("label", "truth"), table["label"])
    assert rows.columns == ["row", "predicted", "confidence", "p_wrong"]
    assert rows["row"].to_list() == list(range(1500))
    assert rows["predicted"].to_list() == expected.predicted.tolist()
    np.testing.assert_allclose(rows["p_wrong"], expected.p_wrong, atol=1e-4)
    assert "1,500 rows, 1,500 labelled, 3 classes" in result.stderr


def test_the_size_of_blocks_changes_nothing(table, monkeypatch):
    expected = run(*LEARN)
    monkeypatch.setattr(_text, "PIECE_BYTES", 999)
    result = run(*LEARN)
    assert (result.stdout, result.stderr) == (expected.stdout, expected.stderr)


def test_the_truth_and_ignored_columns_are_never_features(table):
    expected = run(*LEARN).stdout
    for option in ("--truth", "--ignore"):
        assert run("learn", "scored.csv", "--label", "label", option, "Truth").stdout == expected


def test_the_summary_scores_against_labels_and_truth(table):
    options = ("--label", "label", "--truth", "truth", "--json", "--out", "p.csv")
    summary = json.loads(run("learn", "scored.csv", *options).stdout)
    rows = pl.read_csv("p.csv")
    assert (summary["rows"], summary["classes"]) == (1500, ["ant", "bee", "cow"])
    for name, expected in {
        "accuracy_given": rows["predicted"].eq_missing(table["label"]).mean(),
        "accuracy_true": rows["predicted"].eq_missing(table["truth"]).mean(),
        "noise_rate_true": (table["label"] != table["truth"]).mean(),
        "noise_rate_estimated": rows["p_wrong"].mean(),
    }.items():
        assert summary[name] == pytest.approx(expected, abs=1e-4)
        for spans in (summary["windows"], summary["periods"]):
            total = sum(span[name] * (span["stop"] - span["start"]) for span in spans)
            assert total / 1500 == pytest.approx(expected, abs=1e-3)
    assert summary["accuracy_estimated"] == pytest.approx(summary["accuracy_true"], abs=0.04)
    ants = table.filter(truth="ant")["label"]
    assert summary["noise_matrix_true"][0][1] == pytest.approx((ants == "bee").mean(), abs=1e-4)
    np.testing.assert_allclose(
        summary["noise_matrix_estimated"], summary["noise_matrix_true"], atol=0.03
    )


def test_a_change_in_noise_shows_over_time_in_bounded_space(tmp_path):
    X, truth = blobs(30_000)
    labels = np.where(np.arange(30_000) < 15_000, truth, noisy(truth))
    pl.DataFrame(X).with_columns(label=labels).write_parquet(tmp_path / "t.parquet")
    summary = ls.learn(tmp_path / "t.parquet", "label", out=tmp_path / "p.parquet")
    assert len(summary.windows) <= 64
    assert summary.windows[10].measures.noise_rate_estimated < 0.03
    assert summary.windows[-1].measures.noise_rate_estimated == pytest.approx(0.3, abs=0.04)
    first, *_, last = (np.trace(p.estimated) / (p.stop - p.start) for p in summary.periods)
    assert (first, last) == (pytest.approx(1, abs=0.03), pytest.approx(0.7, abs=0.03))
    assert pl.read_parquet(tmp_path / "p.parquet")["predicted"].dtype == pl.Int64


@pytest.mark.parametrize("method", [*METHODS, "rad-arow"])
def test_every_method_learns(table, method):
    arguments = ("scored.csv", "--label", "truth", "--ignore", "label", "--method", method)
    assert json.loads(run("learn", *arguments, "--json").stdout)["accuracy_given"] > 0.93


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("new/p.tsv", lambda path: pl.read_csv(path, separator="\t")),
        ("p.csv.gz", pl.read_csv),
        ("p.jsonl", pl.read_ndjson),
        ("p.parquet", pl.read_parquet),
    ],
)
def test_output_formats(table, name, read):
    expected = pl.read_csv(io.StringIO(run(*LEARN).stdout))
    assert run(*LEARN, "--out", name).stdout == ""
    assert read(name)["predicted"].equals(expected["predicted"])
    np.testing.assert_allclose(read(name)["confidence"], expected["confidence"], atol=1e-4)


def test_labels_that_nothing_predicts_are_not_reported_as_a_finding(table, tmp_path):
    assert json.loads(run(*LEARN, "--json").stdout)["is_predictable"]
    table.drop("truth").with_columns(pl.col("label").shuffle(seed=0)).write_csv("t.csv")
    assert "no better than guessing" in run(*LEARN, "--report", "r.html").stderr
    assert "cannot show which" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_a_trusted_table_is_learned_first(table):
    table.tail(300).with_columns(label="truth").write_csv("sure.csv")
    table.head(20).write_csv("few.csv")
    options = ("--label", "label", "--truth", "truth", "--trusted", "sure.csv", "--json")
    summary = json.loads(run("learn", "few.csv", *options).stdout)
    assert (summary["rows"], summary["accuracy_true"]) == (20, 1)


def test_a_failed_run_keeps_the_earlier_output(table, tmp_path, monkeypatch):
    run(*LEARN, "--out", "p.csv")
    before = (tmp_path / "p.csv").read_bytes()
    with (tmp_path / "t.csv").open("a") as file:
        file.write("1,2\n")
    monkeypatch.setattr(_text, "PIECE_BYTES", 9999)
    assert "Line 1502" in run(*LEARN, "--out", "p.csv", code=2).stderr
    assert (tmp_path / "p.csv").read_bytes() == before
    assert {path.name for path in tmp_path.iterdir()} == {"p.csv", "t.csv", "scored.csv"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--out", "./t.csv"), "also an input"),
        (("--report", "t.csv"), "also an input"),
        (("--out", "p.csv", "--report", "p.csv"), "also an input or output"),
        (("--out", "p.xlsx"), "Use .csv"),
        (("--out", "t.csv/p.csv"), "t.csv"),
        (("--method", "forest"), "Choose from voting"),
        (("--ignore", "colunm_1"), "Did you mean 'column_1'"),
        (("--ignore", "label"), "is the label"),
        (("--truth", "truth"), "no column 'truth'"),
        (("--encoding", "hex"), "no encoding"),
    ],
)
def test_bad_options_exit_2_and_leave_the_input_alone(table, tmp_path, options, message):
    before = (tmp_path / "t.csv").read_bytes()
    assert message in run(*LEARN, *options, code=2).stderr
    assert (tmp_path / "t.csv").read_bytes() == before


def test_spellings_are_one_class_unless_the_features_tell_them_apart(table):
    expected = run(*LEARN).stdout
    shouted = pl.when(pl.int_range(pl.len()) % 4 == 3, pl.int_range(pl.len()) > 50)
    label = shouted.then(pl.col("label").str.to_uppercase()).otherwise("label")
    table.drop("truth").with_columns(label=label).write_csv("t.csv")
    result = run(*LEARN)
    assert result.stdout == expected
    assert "The label 'ANT' is read as 'ant'" in result.stderr

    genotypes = pl.col("truth").replace({"ant": "AA", "bee": "Aa", "cow": "BB"})
    table.with_columns(label=genotypes).drop("truth").write_csv("t.csv")
    assert "--labels exact" in run(*LEARN, code=2).stderr
    for matching, classes in [("exact", 3), ("loose", 2)]:
        assert f"{classes} classes" in run(*LEARN, "--labels", matching).stderr


def test_users_text_stays_text_and_ignored_cells_stay_out(table, tmp_path):
    names = {"ant": "<script>alert(1)</script>", "bee": "=1+1", "cow": "-1"}
    table = table.with_columns(pl.col("label").replace(names), truth=pl.lit("hunter2"))
    table.write_csv("t.csv")
    rows = run(*LEARN, "--ignore", "truth", "--report", "r.html").stdout
    assert set(pl.read_csv(io.StringIO(rows))["predicted"]) == {None, names["ant"], "'=1+1", "-1"}
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page
    assert not any(text in page for text in ("<script", "hunter2", "http:", "https:"))


@pytest.mark.parametrize(
    "lines",
    [
        ["x,label\n1,a\n", "9,b\n", "1.5,\n"],
        ['{"x": 1, "label": "a"}\n', '{"x": 9, "label": "b"}\n', '{"x": 1.5, "new": "z"}\n'],
    ],
)
def test_standard_input_is_answered_as_rows_arrive(lines):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, "learn", "-", "--label", "label"], **pipes) as process:
        for row, line in enumerate(lines):
            process.stdin.write(line)
            process.stdin.flush()
            if row == 0:
                assert process.stdout.readline() == "row,predicted,confidence,p_wrong\n"
            answer = process.stdout.readline()
            assert answer.startswith(f"{row},")
        assert answer.endswith(",\n")  # no label, so no p_wrong
        process.stdin.close()
        assert process.wait(60) == 0


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_progress_bar(table):
    ours, theirs = os.openpty()
    environment = os.environ | {"TERM": "xterm"}
    subprocess.run([*COMMAND, *LEARN, "--json"], stderr=theirs, env=environment, check=True)
    os.close(theirs)
    shown = os.read(ours, 2**16).decode()
    os.close(ours)
    assert "rows" in shown
    assert "━" in shown


def test_help_does_not_load_the_heavy_libraries():
    command = [sys.executable, "-X", "importtime", "-m", "labelsieve", "learn", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--label" in result.stdout
    assert not any(name in result.stderr for name in ("numpy", "polars", "numba"))


def test_the_demo_writes_its_folder_and_can_run_twice(tmp_path):
    for _ in range(2):
        summary = json.loads(run("demo", "--out", str(tmp_path), "--json").stdout)
    assert summary["accuracy_true"] > 0.9 > 0.7 > summary["accuracy_given"]
    assert len(pl.read_csv(tmp_path / "predictions.csv")) == 1797
    assert summary["audit"]["found"] > 0.97 * max(
        summary["audit"]["planted"], summary["audit"]["flagged"]
    )
    page = (tmp_path / "stream.html").read_text(encoding="utf-8")
    assert f"{summary['noise_rate_estimated']:.1%} of the labels are wrong" in page
    assert page.count("<polyline") == 5
