import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from streams_for_tests import COMMAND, stream_table, wait_until, with_late_labels
from tables_for_tests import run

import labelsieve as ls
from labelsieve.io import _text

ROLES = ("--label", "label", "--id", "id", "--truth", "truth", "--ignore", "secret")
LEARN = ("learn", "t.csv", *ROLES, "--state", "s", "--out", "p.csv")
RECORDS = with_late_labels(stream_table(1500))
STORED = Path(__file__).parent / "stored"
# The command, with small blocks so that it passes many checkpoints.
IN_SMALL_BLOCKS = [
    sys.executable,
    "-c",
    "from labelsieve.io import _text; _text.PIECE_BYTES = 12_000\n"
    "from labelsieve.cli import main; main()",
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    RECORDS.write_csv("t.csv")


def unbroken(*options, out="whole.csv"):
    summary = json.loads(run("learn", "t.csv", *ROLES, "--out", out, "--json", *options).stdout)
    return Path(out).read_bytes(), summary


def size(name):
    return Path(name).stat().st_size if Path(name).exists() else 0


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.slow
@pytest.mark.parametrize("out", ["p.csv", "p.jsonl"])
def test_killed_at_any_moment_it_ends_with_the_same_bytes(out):
    asking = ("--ask", "0.05", "--oracle", "label")
    expected, summary = unbroken(*asking, out=f"whole{Path(out).suffix}")
    command = [*IN_SMALL_BLOCKS, *LEARN[:-1], out, *asking, "--json", "--checkpoint-every"]
    moments = [
        ("0", lambda: size(out) > 0.2 * len(expected) and any(Path("s").glob(".checkpoint*"))),
        ("99", lambda: size(out) > 0.6 * len(expected)),
        ("0", lambda: size(out) > 0.8 * len(expected)),
    ]
    for seconds, has_come in moments:
        with subprocess.Popen([*command, seconds], stdout=subprocess.DEVNULL) as process:
            wait_until(lambda now=has_come, one=process: now() or one.poll() is not None)
            process.kill()
    assert json.loads(subprocess.check_output([*command, "5"])) == summary
    assert Path(out).read_bytes() == expected
    assert {path.name for path in Path("s").iterdir()} <= {
        "checkpoint",
        "checkpoint.previous",
        "lock",
    }


@pytest.mark.parametrize("method", ["voting", "slim", "rad-arow"])
def test_an_input_that_has_grown_resumes_and_a_finished_one_stays_finished(method):
    (expected, summary), text = unbroken("--method", method), Path("t.csv").read_bytes()
    ends = [text.index(b"\n", 500) + 1, text.index(b",cow\n", 40_000) + 3, len(text), len(text)]
    for end in ends:  # the second cuts a label short
        Path("t.csv").write_bytes(text[:end])
        result = run(*LEARN, "--method", method, "--json")
    assert Path("p.csv").read_bytes() == expected
    assert json.loads(result.stdout) == summary


def test_a_grown_parquet_file_resumes():
    expected, _ = unbroken()
    for rows in (1000, 3000):
        RECORDS.head(rows).write_parquet("t.parquet")
        run("learn", "t.parquet", *LEARN[2:])
    assert Path("p.csv").read_bytes() == expected


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.with_columns(t["column_1"].clone().scatter(0, 9.0)),
        lambda t: t.with_columns(t["label"].clone().scatter(0, "ant")),
        lambda t: t.with_columns(column_0="column_1", column_1="column_0"),
        lambda t: t[[1, 0, *range(2, len(t))]],
        lambda t: t.with_columns(-pl.col("column_2", "column_3")),
        lambda t: t.head(999),
    ],
)
def test_an_input_whose_earlier_rows_changed_is_refused_and_nothing_is_lost(change):
    RECORDS.head(1000).write_csv("t.csv")
    run(*LEARN)
    change(RECORDS).write_csv("t.csv")
    before = contents()
    assert "does not begin with the 1,000 rows" in run(*LEARN, code=2).stderr
    assert contents() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--method", "slim"), "begun with --method voting"),
        (("--seed", "1"), "begun with --seed 0"),
        (("--out", "other.csv"), "does not hold the rows"),
        (("--out", "mine.csv"), "already there"),
        (("--out", "p.parquet"), "plain .csv"),
        (("--out", "s/checkpoint"), "plain .csv"),
        (("--report", "s/checkpoint"), "also an input"),
        (("--ask", "0.05", "--oracle", "truth"), "other columns"),
        (("--ask", "7"), "share from 0 to 1"),
        (("--oracle", "truth"), "needs a budget"),
    ],
)
def test_options_that_do_not_fit_the_state_are_refused(options, message):
    RECORDS.head(1000).write_csv("t.csv")
    run(*LEARN)
    RECORDS.write_csv("t.csv")
    Path("mine.csv").write_text("mine\n")
    Path("other.csv").write_text("row,predicted,confidence,p_wrong\n")
    before = contents()
    assert message in run(*LEARN, *options, code=2).stderr
    assert contents() == before


def test_a_lost_output_is_not_quietly_begun_again():
    RECORDS.head(1000).write_csv("t.csv")
    run(*LEARN)
    Path("p.csv").unlink()
    RECORDS.write_csv("t.csv")
    assert "is gone" in run(*LEARN, code=2).stderr
    run(*LEARN, "--out", "rest.csv")
    assert pl.read_csv("rest.csv")["row"].to_list() == list(range(1000, 3000))


@pytest.mark.parametrize("failing", ["zipfile.ZipFile.writestr", "os.fsync"])
def test_a_full_disk_is_named_and_keeps_the_last_checkpoint(monkeypatch, failing):
    expected, _ = unbroken()
    RECORDS.head(1000).write_csv("t.csv")
    run(*LEARN)
    RECORDS.write_csv("t.csv")
    good = Path("s/checkpoint").read_bytes()

    def full(*arguments):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(failing, full)
        assert "No space left on device. The last good" in run(*LEARN, code=2).stderr
    assert Path("s/checkpoint").read_bytes() == good
    run(*LEARN)
    assert Path("p.csv").read_bytes() == expected


@pytest.mark.parametrize("damage", [lambda b: b[:-50], lambda b: b[:500_000] + b"?" + b[500_001:]])
def test_a_damaged_checkpoint_is_named_and_the_one_before_serves(damage):
    expected, _ = unbroken()
    for rows in (1000, 3000):
        RECORDS.head(rows).write_csv("t.csv")
        run(*LEARN)
    Path("s/checkpoint").write_bytes(damage(Path("s/checkpoint").read_bytes()))
    before = contents()
    assert "Remove it to go on from the last good one" in run(*LEARN, code=2).stderr
    assert contents() == before
    Path("s/checkpoint").unlink()
    run(*LEARN)
    assert Path("p.csv").read_bytes() == expected


def test_a_checkpoint_from_a_newer_format_names_both_versions():
    Path("s").mkdir()
    with zipfile.ZipFile("s/checkpoint", "w") as archive:
        header = {"format": "labelsieve checkpoint", "version": 7, "labelsieve": "9.0"}
        archive.writestr("checkpoint.json", json.dumps(header))
    assert "has format 7, and this labelsieve reads up to format 2" in run(*LEARN, code=2).stderr


def test_bad_input_keeps_the_rows_before_it(monkeypatch):
    (expected, _), text = unbroken(), Path("t.csv").read_text()
    Path("t.csv").write_text(text + "1,2\n")
    monkeypatch.setattr(_text, "PIECE_BYTES", 30_000)
    assert "Line 3002" in run(*LEARN, code=2).stderr
    assert ls.online.load("s").classes_.tolist() == ["ant", "bee", "cow"]
    Path("t.csv").write_text(text)
    run(*LEARN)
    assert Path("p.csv").read_bytes() == expected


@pytest.mark.parametrize(
    ("number", "ending"), [(signal.SIGINT, KeyboardInterrupt), (signal.SIGTERM, SystemExit)]
)
def test_a_signal_checkpoints_and_ends_the_run_of_a_file(monkeypatch, number, ending):
    expected, _ = unbroken()
    monkeypatch.setattr(_text, "PIECE_BYTES", 30_000)
    settings = {"id": "id", "truth": "truth", "ignore": "secret", "state": "s", "out": "p.csv"}

    def interrupt(block, share):
        if block["row"][0] == 0:
            os.kill(os.getpid(), number)

    with pytest.raises(ending):
        ls.learn("t.csv", "label", on_rows=interrupt, **settings)
    done, rows = len(pl.read_csv("p.csv")), []
    ls.learn("t.csv", "label", on_rows=lambda block, _: rows.extend(block["row"]), **settings)
    assert 0 < done < 3000
    assert rows == list(range(done, 3000))
    assert Path("p.csv").read_bytes() == expected


@pytest.mark.slow
def test_a_pipe_holds_its_state_alone_saves_while_idle_and_goes_on_after_a_stop_or_a_kill():
    (expected, _), (header, *lines) = unbroken(), Path("t.csv").read_bytes().splitlines(True)

    def piping(start, stop, *options):
        process = subprocess.Popen(
            [*COMMAND, "learn", "-", *LEARN[2:], *options], stdin=subprocess.PIPE
        )
        process.stdin.write(b"".join([header, *lines[start:stop]]))
        process.stdin.flush()
        wait_until(lambda: size("p.csv") and Path("p.csv").read_bytes().count(b"\n") == stop + 1)
        return process

    with piping(0, 1000) as process:
        assert "Another learner is using 's'" in run(*LEARN, code=2).stderr
        process.terminate()
        assert process.wait() == 0
    with piping(1000, 2000, "--checkpoint-every", "0.3", "--counters", "c.jsonl") as process:
        wait_until(lambda: size("c.jsonl") and '"records": 2000' in Path("c.jsonl").read_text())
        process.kill()
    with piping(2000, 2500, "--checkpoint-every", "99") as process:
        process.kill()
    assert expected.startswith(Path("p.csv").read_bytes())
    with piping(2500, 3000) as process:
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0
    assert pl.read_csv("p.csv")["row"].to_list() == list(range(3000))


def test_predict_serves_from_a_state_or_a_saved_learner():
    run(*LEARN)
    table, learner = stream_table(200).select(pl.all().name.to_uppercase()), ls.online.load("s")
    table.write_csv("new.csv")
    learner.save("m")
    expected = learner.predict_proba(stream_table(200).select("^column.*$"))
    for model in ("s", "m"):
        run("predict", model, "new.csv", "--id", "id", "--all-classes", "--out", "q.csv")
        np.testing.assert_allclose(pl.read_csv("q.csv").select("^p_.*$"), expected, atol=1e-4)
    table.drop("COLUMN_2").write_csv("new.csv")
    assert "no column 'column_2'" in run("predict", "s", "new.csv", code=2).stderr


def test_a_persons_answers_are_journalled_and_replayed_at_the_same_rows():
    table, learn = stream_table(3000), (*LEARN, "--ask", "0.05")
    table.head(1000).write_csv("t.csv")
    run(*learn)
    shutil.copy("s/checkpoint", "first")
    table.head(2000).write_csv("t.csv")
    run(*learn)
    with ls.StreamReview("s") as review:
        while question := review.question("tab"):
            truth = table["truth"][question.suspect.shown.row]
            review.answer("tab", question.code, review.classes.index(truth))
        answered = review.standing().answered
    run(*learn)
    table.write_csv("t.csv")
    summary, expected = json.loads(run(*learn, "--json").stdout), Path("p.csv").read_bytes()
    assert 80 < summary["answered"] == answered <= 100
    shutil.copy("first", "s/checkpoint")  # as if all that followed had been lost in a crash
    assert json.loads(run(*learn, "--json").stdout) == summary
    assert Path("p.csv").read_bytes() == expected
    assert not any(b"hunter2" in data for path, data in contents().items() if path.name != "t.csv")
    run(*learn, "--state", "unanswered", "--out", "q.csv")
    without, aided = pl.read_csv("q.csv"), pl.read_csv("p.csv")
    assert without.head(2000).equals(aided.head(2000))
    assert without["confidence"][2000] != aided["confidence"][2000]


def test_a_function_can_be_the_expert():
    table, asked = stream_table(1000), []
    table.write_csv("t.csv")
    truth_of = dict(table.select(pl.col("column_0") + 1000 * pl.col("column_1"), "truth").rows())

    def expert(x, label):
        asked.append(x)
        return truth_of[x["column_0"] + 1000 * x["column_1"]].upper()

    settings = {"ignore": ["id", "secret"], "truth": "truth", "ask": 0.05}
    ls.learn("t.csv", "label", oracle=expert, out="a.csv", **settings)
    ls.learn("t.csv", "label", oracle="truth", out="b.csv", **settings)
    assert Path("a.csv").read_bytes() == Path("b.csv").read_bytes()
    assert [list(x) for x in asked] == [table.columns[:4]] * pl.read_csv("a.csv")["asked"].sum()


def test_a_stored_state_of_format_1_goes_on():
    shutil.copytree(STORED / "stream-1", ".", dirs_exist_ok=True)
    with ls.StreamReview("s") as review:
        assert review.standing().answered == 3
    options = ("--ask", "0.1", "--json")
    summary = json.loads(run(*LEARN, *options).stdout)
    expected = json.loads(Path("expected.json").read_text())
    assert summary["records"] == expected["rows"] == 2 * summary["rows"]
    for name in ("late", "labelled", "pending", "answered"):
        assert summary[name] == expected[name]
    assert summary["accuracy_true"] == pytest.approx(expected["accuracy_true"], abs=0.01)
    # The first row after the checkpoint depends on nothing else.
    assert pl.read_csv("p.csv")["confidence"][500] == pytest.approx(expected["next"], abs=2e-3)


def test_a_learner_that_asks_by_itself_gets_an_inbox():
    stream_table(1000).write_csv("t.csv")
    ls.learn("t.csv", "label", ignore=["truth"], method=ls.online.RADActive(), state="s")
    with ls.StreamReview("s") as review:
        assert 30 < review.standing().open <= 50
