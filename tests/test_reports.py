import json
import subprocess
import sys
from pathlib import Path

import pytest
from streams_for_tests import stream_table

import labelsieve as ls

ROLES = {"ignore": ["id", "secret", "truth"]}
JOBS = {
    "learn": lambda: ls.learn("t.csv", "label", **ROLES),
    "stress": lambda: ls.stress_file(
        "t.csv", "label", **ROLES, models="1nn", levels=[0.2], repeats=2, n_jobs=1
    ),
    "plan": lambda: ls.plan_file(
        "t.csv", "label", "published", **ROLES, models="knn", pool=500, budget=50, n_jobs=1
    ),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stream_table(200).write_csv("t.csv")


@pytest.mark.parametrize(
    ("job", "mode"),
    [
        ("learn", 0o600),
        ("learn", 0o644),
        ("stress", 0o600),
        pytest.param("plan", 0o600, marks=pytest.mark.slow),
    ],
)
def test_a_report_is_as_private_as_its_input(job, mode):
    Path("usual").touch()
    Path("t.csv").chmod(mode)
    found = JOBS[job]()
    ls.write_report(found, "report.html")
    usual = Path("usual").stat().st_mode
    assert Path("report.html").stat().st_mode == (usual & ~0o077 if mode == 0o600 else usual)
    assert "permissions" not in json.dumps(found.as_dict(), default=str)


def test_a_page_is_chosen_by_type_and_not_by_name():
    found = JOBS["learn"]()
    ls.write_report(type("Mine", (type(found),), {})(**vars(found)), "report.html")
    assert "t.csv" in Path("report.html").read_text()
    with pytest.raises(ls.InputError, match="has no report"):
        ls.write_report(type("Stress", (), {"__module__": "labelsieve.other"})(), "other.html")


@pytest.mark.slow
def test_a_report_loads_no_other_job():
    program = (
        "import sys, labelsieve as ls\n"
        "ls.write_report(ls.learn('t.csv', 'label', ignore=['truth']), 'report.html')\n"
        "print([name for name in sys.modules if name.startswith('labelsieve.studies')])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"
