"""What checkpoints, late labels, an expert and Redis cost: whole processes. Needs redis-server."""

import json
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import polars as pl
import redis
from processes import LABELSIEVE, measure
from streams import load
from tables import parser_for, print_table

import labelsieve as ls
from labelsieve.online.learning import loop as _loop
from labelsieve.online.learning import position as _position

NAMES = ("nyc_flights", "google_jobs", "covertype")
REDIS_ROWS = 300_000
REPEATS = 3


def _table(name: str, data: Path, rows: int | None = None) -> pl.DataFrame:
    stream = load(name, data, rows)
    return stream.table.with_columns(label=stream.labels("even", 0))


@contextmanager
def _timed(owner: object, name: str, seconds: list[float]) -> Iterator[None]:
    function = getattr(owner, name)

    def timed(*arguments):
        start = time.perf_counter()
        function(*arguments)
        seconds.append(time.perf_counter() - start)

    with mock.patch.object(owner, name, timed):
        yield


def checkpoints(data: Path, folder: Path) -> None:
    def rows() -> Iterator[list]:
        for name in NAMES:
            pl.concat([_table(name, data)] * 4).write_csv(folder / "t.csv")
            for method in ("voting", "slim"):
                saving, hashing, state = [], [], folder / f"{name}-{method}"
                with (
                    _timed(_loop.Loop, "_save", saving),
                    _timed(_position.Position, "advance", hashing),
                ):
                    start = time.perf_counter()
                    summary = ls.learn(
                        folder / "t.csv", "label", method=method, state=state, out=folder / "p.csv"
                    )
                    seconds = time.perf_counter() - start
                size = (state / "checkpoint").stat().st_size / 2**20
                shares = (f"{sum(part) / seconds:.1%}" for part in (saving, hashing))
                yield [
                    name,
                    method,
                    f"{summary.rows:,}",
                    f"{seconds:.1f}",
                    len(saving),
                    f"{size:.1f}",
                    *shares,
                ]

    header = ["Stream", "Method", "Rows", "Seconds", "Checkpoints", "MB", "Their time", "Digest"]
    print_table("With --state, at the default interval", header, rows())


def features(data: Path, folder: Path) -> None:
    def rows() -> Iterator[list]:
        for name in NAMES:
            table = _table(name, data).with_row_index("id").with_columns(truth="label")
            table.write_csv(folder / "t.csv")
            due = table["id"] + np.random.default_rng(0).integers(5000, size=len(table)) + 0.5
            labels = table.select("id", "label").with_columns(at=due)
            late = pl.concat(
                [table.drop("label").with_columns(at=pl.col("id") + 0.0), labels], how="diagonal"
            )
            late.sort("at").drop("at").write_csv(folder / "late.csv")
            roles = (
                "--label",
                "label",
                "--id",
                "id",
                "--truth",
                "truth",
                "--out",
                folder / "p.csv",
            )
            runs = [("t.csv",), ("t.csv", "--ask", "0.05", "--oracle", "truth"), ("late.csv",)]
            costs = [
                measure([*LABELSIEVE, "learn", folder / file, *roles, *more])
                for file, *more in runs
            ]
            yield [name, f"{len(table):,}", *(f"{s:.1f} s, {mb:.0f} MB" for s, mb in costs)]

    header = ["Stream", "Rows", "Plain", "--ask 0.05", "Labels up to 5,000 rows late"]
    print_table("learn --id, file to file", header, rows())


@contextmanager
def _server(folder: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["redis-server", "--port", str(port), "--bind", "127.0.0.1", "--save", ""]
    with subprocess.Popen(
        [*command, "--appendonly", "yes"], cwd=folder, stdout=subprocess.PIPE
    ) as server:
        while b"Ready" not in server.stdout.readline():
            pass
        try:
            yield f"redis://127.0.0.1:{port}"
        finally:
            server.kill()


def broker(data: Path, folder: Path) -> None:
    def seconds(client: redis.Redis, *arguments: object) -> float:
        client.delete("in:predictions")
        return measure([*LABELSIEVE, "learn", *arguments, "--label", "label"])[0]

    def rows(url: str) -> Iterator[list]:
        client = redis.Redis.from_url(url)
        for name in NAMES:
            table = _table(name, data, REDIS_ROWS)
            table.write_ndjson(folder / "t.jsonl")
            to_file = (folder / "t.jsonl", "--out", folder / "p.jsonl")
            file, cells = min(seconds(client, *to_file) for _ in range(REPEATS)), []
            for as_json in (False, True):
                pipeline = client.pipeline(transaction=False).delete("in")
                for row in table.iter_rows(named=True):
                    fields = {k: "" if v is None else v for k, v in row.items()}
                    pipeline.xadd("in", {"data": json.dumps(row)} if as_json else fields)
                pipeline.execute()
                through = min(seconds(client, f"{url}/in", "--drain") for _ in range(REPEATS))
                assert client.xlen("in:predictions") == len(table)
                cells.append(f"{len(table) / through:,.0f} (**{file / through:.2f}×**)")
            yield [f"{name}, {table.width} fields", f"{len(table) / file:,.0f}", *cells]

    header = ["Stream", "JSON Lines file", "Redis, a field a column", "Redis, one field of JSON"]
    with _server(folder) as url:
        print_table(f"Rows a second, over {REDIS_ROWS:,} rows", header, rows(url))


TABLES = {"checkpoints": checkpoints, "features": features, "redis": broker}

if __name__ == "__main__":
    arguments = parser_for(__doc__, TABLES).parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for table in arguments.only:
            TABLES[table](arguments.data, Path(scratch))
