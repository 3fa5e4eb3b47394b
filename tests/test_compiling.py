"""The cache of compiled code, as separate processes meet it."""

import os
import subprocess
import sys

import pytest

KERNEL = """
from labelsieve.compiled import Entry, zeros

@Entry
def fill(values):
    values[0] = 7

fill(values := zeros(1))
print(int(values[0]))
"""
COMPILING = "Compiling for this machine"


@pytest.fixture
def start(tmp_path):
    (tmp_path / "kernel.py").write_text(KERNEL)

    def started(before="", **settings):
        return subprocess.Popen(
            [sys.executable, "-c", f"{before}\nimport kernel"],
            cwd=tmp_path,
            env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")} | settings,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    return started


def said(process):
    printed, notes = process.communicate()
    assert printed == "7\n", notes
    return notes


@pytest.mark.slow
def test_processes_that_compile_at_once_leave_a_cache_that_works(start):
    assert COMPILING in "".join(map(said, [start() for _ in range(3)]))
    assert said(start()) == ""


def test_an_upgrade_compiles_again(start):
    said(start())
    assert COMPILING in said(start("import labelsieve; labelsieve.__version__ = '99'"))


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["nbi", "nbc"])
def test_a_cache_file_that_was_cut_short_is_made_again(start, tmp_path, ending):
    said(start())
    next(tmp_path.rglob(f"*.{ending}")).write_bytes(b"")
    assert COMPILING in said(start())
    assert said(start()) == ""


@pytest.mark.slow
def test_an_install_that_cannot_be_written_uses_the_users_folder_or_none(start, tmp_path):
    (tmp_path / "__pycache__").write_text("")  # permissions would not stop root
    home = {"NUMBA_CACHE_DIR": "", "XDG_CACHE_HOME": str(tmp_path / "home")}
    said(start(**home))
    assert said(start(**home)) == ""
    if sys.platform == "linux":
        assert "NUMBA_CACHE_DIR" in said(start(**home | {"XDG_CACHE_HOME": "/dev/null/none"}))
