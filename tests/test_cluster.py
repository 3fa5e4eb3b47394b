"""On a real scheduler and worker processes, bound to loopback."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import polars as pl
import pytest
from distributed import Client
from docs_for_tests import commands_with
from polars.testing import assert_frame_equal
from sklearn.linear_model import LogisticRegression
from tables_for_tests import blobs, noisy, run, tickets

import labelsieve as ls

X, Y = blobs(300, apart=3)
QUIET = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The scheduler's address, and its workers."""
    folder = tmp_path_factory.mktemp("dask")
    file = folder / "scheduler.json"
    with ExitStack() as stack:

        def started(*command):
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *command, "--scheduler-file", file, *QUIET],
                cwd=folder,
                stderr=subprocess.DEVNULL,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        started("scheduler", "--port", "0")
        workers = [started("worker", "--no-nanny", "--nthreads", "1") for _ in range(2)]
        deadline = time.monotonic() + 60
        while not (file.exists() and file.read_text().endswith("}")):
            assert time.monotonic() < deadline
            time.sleep(0.1)
        with Client(json.loads(file.read_text())["address"], set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            yield client, workers


def tasks_done(client):
    return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)


@pytest.mark.slow
def test_an_audit_is_the_same(cluster):
    client, labels = cluster[0], noisy(Y)
    before = tasks_done(client)
    there = ls.audit(X, labels, cluster=client)
    assert tasks_done(client) > before + 3
    assert np.array_equal(there.p_wrong, ls.audit(X, labels).p_wrong)


@pytest.mark.slow
def test_a_plan_is_the_same_through_the_command(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tickets(100)[0].write_csv("pilot.csv")
    command = "plan pilot.csv --label label --tiers published --budget 50 --model tree --json"
    there = run(*command.split(), "--out", "there", "--cluster", cluster[0].scheduler.address)
    assert there.stdout == run(*command.split(), "--jobs", 1).stdout


@pytest.mark.slow
def test_the_example_in_the_docs_runs(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ls.demo()
    before = tasks_done(cluster[0])
    for words in commands_with("--cluster", tcp=cluster[0].scheduler.address):
        run(*words)
    assert tasks_done(cluster[0]) > before


@pytest.mark.slow
def test_a_failing_model_is_named(cluster):
    with pytest.raises(ls.InputError, match=r"The model .*LogisticRegression"):
        ls.stress(X, Y, LogisticRegression(C=-1), noise="even", cluster=cluster[0])


@pytest.mark.slow
def test_a_stress_test_is_the_same_though_a_worker_is_killed(cluster):
    client, workers = cluster

    def kill_midway(done, count):
        if done >= count / 4:
            workers[0].kill()

    settings = {"models": ["c45", "knn"], "filters": "enn", "noise": "even"}
    there = ls.stress(X, Y, cluster=client, on_progress=kill_midway, **settings)
    assert workers[0].poll() is not None
    measures = pl.exclude("fit_seconds", "bytes")
    here = ls.stress(X, Y, n_jobs=1, **settings)
    assert_frame_equal(there.runs.select(measures), here.runs.select(measures), check_exact=True)


@pytest.mark.slow
def test_a_cluster_that_loses_every_worker_is_not_waited_for(cluster, monkeypatch):
    monkeypatch.setattr("labelsieve.cluster._PATIENCE", 1)

    def kill_all(done, count):
        for worker in cluster[1] if done else ():
            worker.kill()

    with pytest.raises(ls.InputError, match="no workers"):
        ls.stress(X, Y, "forest", noise="even", cluster=cluster[0], on_progress=kill_all)
