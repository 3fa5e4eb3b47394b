"""Malformed records, and a real Redis on loopback."""

import json
import select
import shutil
import socket
import subprocess
from pathlib import Path

import polars as pl
import pytest
import redis
from docs_for_tests import commands_with
from streams_for_tests import COMMAND, stream_table, wait_until, with_late_labels
from tables_for_tests import run

TABLE = stream_table(3000).drop("truth", "secret")
ROLES = ("--label", "label", "--id", "id")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rejects(name):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


def from_file(table):
    table.write_csv("t.csv")
    run("learn", "t.csv", *ROLES, "--out", "p.csv")
    return pl.read_csv("p.csv", infer_schema=False).fill_null("").to_dicts()


@pytest.mark.parametrize(
    ("write", "bad"),
    [
        (
            pl.DataFrame.write_ndjson,
            {
                b'{"column_0": 1, "lab': "not valid JSON",
                b"[1, 2]": "not a JSON object",
                b'{"id": "\xff"}': "not utf-8",
                b'{"id": "\\ud800"}': "not valid JSON",
                b'{"column_0": 1, "label": ["ant", "bee"]}': "several values",
                b'{"grid": [[1], [2]], "label": "ant"}': "lists of lists",
                b'{"day": "01/02/2024", "label": "ant"}': "two ways",
            },
        ),
        (
            pl.DataFrame.write_csv,
            {
                b"1,2": "has 2 cells",
                b"1,2,3,4,5,ant,7": "has 7 cells",
                b'1,2,3,4,"5"x,ant': "malformed",
                b"1,2,3,4,\xff,ant": "not utf-8",
                b'1,2,3,4,"5,ant': "never closed",
            },
        ),
    ],
)
def test_malformed_records_are_set_aside_with_their_reasons_and_change_nothing(write, bad):
    from_file(TABLE.head(300))
    lines = write(TABLE.head(300)).encode().splitlines()
    for number, record in enumerate(bad, 1):
        lines.insert(20 * number, record)
    command = [*COMMAND, "learn", "-", *ROLES, "--out", "q.csv", "--json"]
    summary = json.loads(subprocess.check_output(command, input=b"\n".join(lines)))
    assert Path("q.csv").read_bytes() == Path("p.csv").read_bytes()
    found = sorted(rejects("labelsieve-rejects.jsonl"), key=lambda one: one["line"])
    assert [one["line"] for one in found] == [20 * n + 1 for n in range(1, len(bad) + 1)]
    assert all(reason in one["reason"] for one, reason in zip(found, bad.values(), strict=True))
    assert (summary["rejected"], found[0]["record"]) == (len(bad), next(iter(bad)).decode())


class Broker:
    """It keeps only what `client.save()` has written."""

    def __init__(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"redis://:hunter2@127.0.0.1:{self.port}"
        self.client = redis.Redis.from_url(self.url, decode_responses=True, protocol=2)
        self.start()

    def start(self):
        options = ["--port", str(self.port), "--bind", "127.0.0.1", "--save", ""]
        self.process = subprocess.Popen(
            ["redis-server", *options, "--requirepass", "hunter2"], stdout=subprocess.DEVNULL
        )
        wait_until(self._is_up)

    def _is_up(self):
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False

    def kill(self):
        self.process.kill()
        self.process.wait()

    def add(self, table, as_json=False):
        pipeline = self.client.pipeline(transaction=False)
        for row in table.to_dicts():
            cells = {name: cell for name, cell in row.items() if cell is not None}
            pipeline.xadd("in", {"data": json.dumps(cells)} if as_json else cells)
        return pipeline.execute()

    def results(self, stream="in:predictions"):
        return dict(self.client.xrange(stream))

    def wait_for(self, count):
        wait_until(lambda: self.client.xlen("in:predictions") >= count)


@pytest.fixture
def broker():
    if shutil.which("redis-server") is None:
        pytest.skip("needs redis-server on the path")
    broker = Broker()
    yield broker
    broker.kill()


@pytest.mark.parametrize("as_json", [False, True])
@pytest.mark.parametrize("table", [TABLE, with_late_labels(TABLE)], ids=["labelled", "late"])
def test_redis_gives_the_results_of_a_file_under_the_ids_of_its_entries(broker, table, as_json):
    entries = broker.add(table, as_json)
    for _ in range(2):
        run("learn", f"{broker.url}/in", *ROLES, "--out", f"{broker.url}/out", "--drain")
        assert broker.results("out") == dict(zip(entries, from_file(table), strict=True))


def test_the_example_in_the_docs_runs(broker):
    broker.add(TABLE.head(50).rename({"id": "ticket"}))
    for words in commands_with("redis://", redis=f"{broker.url}/in"):
        run(*words, "--drain")
    assert len(broker.results()) == 50


@pytest.mark.slow
def test_none_is_lost_or_doubled_across_crashes_and_the_brokers_restarts(broker):
    command = [*COMMAND, "learn", f"{broker.url}/in", *ROLES, "--state", "s", "--report", "r.html"]
    entries = broker.add(TABLE[:1000])
    broker.client.xadd("in", {"data": "{oops"})
    with subprocess.Popen([*command, "--checkpoint-every", "99"]) as learner:
        broker.wait_for(1000)
        learner.kill()  # before any checkpoint
    entries += broker.add(TABLE[1000:2000])
    broker.client.save()
    with subprocess.Popen(command, stderr=subprocess.PIPE) as learner:
        broker.wait_for(2000)
        broker.kill()  # which loses the last 1,000 results under a running learner
        broker.start()
        broker.wait_for(2000)
        learner.terminate()
        assert learner.wait() == 0
        printed = learner.stderr.read()
    broker.kill()  # and again, when the checkpoint has passed them
    broker.start()
    entries += broker.add(TABLE[2000:])
    summary = json.loads(subprocess.check_output([*command, "--drain", "--json"]))
    assert broker.results() == dict(zip(entries, from_file(TABLE), strict=True))
    assert (summary["rows"], summary["rejected"]) == (3000, 1)
    assert [one["record"] for one in rejects("s/rejects.jsonl")] == ["{oops"]
    written = [path.read_bytes() for path in [Path("r.html"), *Path("s").iterdir()]]
    assert not any(b"hunter2" in text for text in [*written, printed, str(summary).encode()])


@pytest.mark.slow
def test_a_stop_while_the_broker_is_away_keeps_a_checkpoint(broker):
    broker.add(TABLE[:500])
    command = [*COMMAND, "learn", f"{broker.url}/in", *ROLES, "--state", "s", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as learner:
        broker.wait_for(500)
        broker.kill()
        assert b"Waiting for it" in learner.stderr.readline()
        learner.terminate()
        assert json.loads(learner.stdout.read())["rows"] == 500
    assert Path("s/checkpoint").exists()


@pytest.mark.slow
def test_a_failover_is_waited_out(broker):
    broker.add(TABLE[:500])
    command = [*COMMAND, "learn", f"{broker.url}/in", *ROLES]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as learner:
        broker.wait_for(500)
        # The replica of a socket that never answers: it ends blocked reads, and takes no writes.
        with socket.create_server(("127.0.0.1", 0)) as silent:

            def is_noticed():  # only by a read that is blocked at that moment
                broker.client.replicaof("no", "one")
                broker.client.replicaof("127.0.0.1", silent.getsockname()[1])
                return select.select([learner.stderr], [], [], 0.5)[0]

            wait_until(is_noticed)
            assert b"Waiting for it" in learner.stderr.readline()
            broker.client.replicaof("no", "one")
        broker.add(TABLE[500:600])
        broker.wait_for(600)
        learner.terminate()
        assert learner.wait() == 0


def test_what_redis_refuses_is_named_without_the_password(broker):
    broker.client.set("text", "1")
    broker.add(TABLE[:5])
    for source, out, message in [
        (f"{broker.url}/text", (), "WRONGTYPE"),
        (f"{broker.url}/in", ("--out", f"{broker.url}/text"), "WRONGTYPE"),
        (f"{broker.url}/in", ("--out", f"{broker.url}/in"), "another stream"),
        (f"{broker.url}/in".replace("hunter2", "hunter22"), (), "cannot be reached"),
        (f"{broker.url}/in".replace("hunter2", "hunter2/x"), (), "Name a Redis stream"),
        (broker.url, (), "Name a Redis stream"),
    ]:
        printed = run("learn", source, *ROLES, "--drain", *out, code=2).stderr
        assert message in printed
        assert "hunter2" not in printed
