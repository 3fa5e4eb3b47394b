"""The examples in the README and the docs run, in a folder where the demo has been."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from docs_for_tests import PAGES, ROOT, commands_in, examples_on
from tables_for_tests import run

import labelsieve as ls
from labelsieve.cli import main

# These run beside the other tests of their service.
ELSEWHERE = re.compile("--embed|--cluster|redis://")


@pytest.fixture(scope="module")
def readers_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reader")
    ls.demo(folder / "labelsieve-demo")
    digits = pl.read_csv(folder / "labelsieve-demo" / "digits.csv").head(300)
    digits.drop("label", "truth").write_csv(folder / "table.csv")
    votes = digits.select(annotator=pl.lit("crowd"), vote="label").with_row_index("row")
    votes.write_csv(folder / "votes.csv")
    digits.drop("truth").write_ndjson(folder / "events.jsonl")
    ls.audit_file(folder / "events.jsonl", "label", out=folder / "labelsieve-audit")
    return folder


def run_script(script):
    for words in commands_in(script):
        if "-" in words:
            events = Path("events.jsonl").read_bytes()
            subprocess.run([sys.executable, "-m", "labelsieve", *words], input=events, check=True)
        elif not ELSEWHERE.search(" ".join(words)):
            run(*words)


@pytest.mark.parametrize("page", list(filter(examples_on, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, readers_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(readers_folder, tmp_path, dirs_exist_ok=True))
    monkeypatch.setattr("waitress.server.BaseWSGIServer.run", lambda server: None)
    names = {}
    for language, example in examples_on(page):
        if language == "python":
            exec(example, names)
        else:
            run_script(example)


@pytest.mark.slow
def test_the_generated_reference_has_every_public_name_and_option(tmp_path):
    pytest.importorskip("mkdocs", reason="needs the docs extra")
    build = [sys.executable, "-m", "mkdocs", "build", "--quiet", "--site-dir", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True)
    reference, commands = (
        (tmp_path / name / "index.html").read_text(encoding="utf-8")
        for name in ("reference", "commands")
    )

    packages = ("filters", "metrics", "noise", "online")
    public = [name for name in ls.__all__ if name not in packages]
    public += [f"{package}.{name}" for package in packages for name in getattr(ls, package).__all__]
    assert [name for name in public if f'id="labelsieve.{name}"' not in reference] == []

    parts = re.split(r'<h3 id="labelsieve-(\w+)"', commands)
    sections = dict(zip(parts[1::2], parts[2::2], strict=True))
    assert sections.keys() == main.commands.keys()
    for name, command in main.commands.items():
        options = {p.opts[0] for p in command.params if p.opts[0].startswith("--")}
        assert options <= set(re.findall(r"--[\w-]+", sections[name]))
