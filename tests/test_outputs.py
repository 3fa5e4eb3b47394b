"""An output replaces only our own of its kind, whole, and is as private as its input."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from reviews_for_tests import TABLE, audit, exported, review, reviewed, truly_answered
from tables_for_tests import run

import labelsieve as ls

TABLE_OPTIONS = ("tickets.csv", "--label", "label")
STRESS = ("--model", "bayes", "--filter", "none", "--levels", "0,0.2", "--repeats", 1, "--jobs", 1)
# Each command, and the files that it writes.
WRITERS = [
    (("audit", *TABLE_OPTIONS, "--out", "."), "report.html summary.json ranked.csv audit.json"),
    (("clean", "out", "--out", "c.csv"), "c.csv c.changes.csv"),
    (("review", "out", "--export", "t.json"), "t.json t.config.xml"),
    (("train", *TABLE_OPTIONS, "--out", "m"), "m"),
    (("predict", "model", "tickets.csv", "--out", "p.parquet"), "p.parquet"),
    (("corrupt", *TABLE_OPTIONS, "--noise", "even:0.1", "--out", "n.csv"), "n.csv n.truth.csv"),
    (("learn", *TABLE_OPTIONS, "--out", "l.jsonl", "--report", "l.html"), "l.jsonl l.html"),
    (("learn", *TABLE_OPTIONS, "--out", "l.csv", "--state", "s", "--counters", "n"), "l.csv n"),
    (("stress", *TABLE_OPTIONS, *STRESS, "--out", "."), "table.csv report.html finished.jsonl"),
]


@pytest.fixture(autouse=True)
def in_a_folder_with_tickets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.write_csv("tickets.csv")


@pytest.mark.parametrize(("words", "names"), WRITERS, ids=[names for _, names in WRITERS])
def test_only_our_own_files_are_replaced_and_all_are_as_private_as_the_table(words, names):
    Path("tickets.csv").chmod(0o600)
    if "out" in words:
        audit()
    if "model" in words:
        run("train", *TABLE_OPTIONS, "--out", "model")
    for path in map(Path, names.split()):
        path.write_text("row,mine\n1,2\n")
        assert path.name in run(*words, code=2).stderr
        assert path.read_text() == "row,mine\n1,2\n"
        path.unlink()
    run(*words)
    run(*words)
    assert [str(p) for p in Path().rglob("*") if p.is_file() and p.stat().st_mode & 0o077] == []


def test_a_table_that_all_may_read_gives_ordinary_files():
    audit()
    reviewed()
    assert {path.stat().st_mode for path in Path("out").iterdir()} == {
        Path("tickets.csv").stat().st_mode
    }


def test_a_report_written_in_python_is_as_private_as_the_table():
    Path("tickets.csv").chmod(0o600)
    ls.write_report(ls.audit_file("tickets.csv", "label"), "page.html")
    assert Path("page.html").stat().st_mode & 0o777 == 0o600


def test_peoples_work_is_never_replaced_by_another_kind_of_output():
    audit()
    reviewed(5)
    truly_answered(exported())
    run("clean", "out", "--out", "c.csv")
    Path("c.csv").write_text(Path("c.csv").read_text().replace("billing", "shipping", 1))
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    for name in ("sheet.csv", "c.csv"):
        run("clean", "out", "--out", name, code=2)
    for name in ("out/answers.sqlite", "out/audit.zip", "sheet.csv"):
        run("train", *TABLE_OPTIONS, "--out", name, code=2)
        with pytest.raises(ls.InputError, match="already there"):
            ls.write_report(ls.Audit.load("out"), name)
        with pytest.raises(ls.InputError, match="already there"):
            ls.online.RADSlim().save(name)
    with pytest.raises(ls.InputError, match="already there"):
        ls.RobustClassifier().fit(TABLE["note"], TABLE["label"]).save("sheet.csv")
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.slow
@pytest.mark.parametrize("steps", [0, 3, 6, 9, 12, 15])
def test_an_audit_that_is_killed_leaves_the_old_folder_or_the_new(steps, monkeypatch):
    class Killed(BaseException):
        pass

    def dying(real):
        def step(*arguments, **keywords):
            if next(counted, None) is None:
                raise Killed
            return real(*arguments, **keywords)

        return step

    audit()
    TABLE[:300].write_csv("tickets.csv")
    counted = iter(range(steps))
    with monkeypatch.context() as patched, pytest.raises(Killed):
        for name in ("replace", "rename", "unlink"):
            patched.setattr(Path, name, dying(getattr(Path, name)))
        ls.audit_file("tickets.csv", "label", out="out")
    sizes = {
        "ranked.csv": lambda path: len(pl.read_csv(path)),
        "summary.json": lambda path: json.loads(path.read_text())["rows"],
        "report.html": lambda path: 400 if "400 rows" in path.read_text() else 300,
    }
    assert len({size(Path("out", n)) for n, size in sizes.items() if Path("out", n).exists()}) <= 1
    assert review()["rate"]["labelled"] == len(pl.read_csv("out/ranked.csv"))


@pytest.mark.skipif(os.name != "posix", reason="limits the size of files")
@pytest.mark.parametrize("name", ["n.parquet", "n.csv"])
def test_a_full_disk_is_a_message_and_leaves_no_file(name):
    pl.DataFrame(np.random.default_rng(0).random((9000, 3))).with_columns(
        label=pl.int_range(9000) % 3
    ).write_parquet("t.parquet")
    limited = "ulimit -f 50; trap '' XFSZ; exec \"$@\""
    words = f"-B -m labelsieve corrupt t.parquet --label label --noise even:0.1 --out {name}"
    done = subprocess.run(
        ["sh", "-c", limited, "sh", sys.executable, *words.split()], capture_output=True, text=True
    )
    assert done.returncode == 2 and "Traceback" not in done.stderr and not Path(name).exists()
