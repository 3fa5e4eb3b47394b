"""The review queue, with the trusted label as the reviewer."""

import http.client
import json
import subprocess
import tempfile
import time
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import cleanlab_peer
import numpy as np
import polars as pl
from labelled import REAL, load
from processes import LABELSIEVE
from scipy import stats
from tables import geometric_mean, parser_for, print_table

import labelsieve as ls
from labelsieve.review.queue import Queue

SETS = REAL
BATCH, REVIEWS, SEEDS = 50, 300, 40


@cache
def findings(name: str, data: Path):
    rows = load(name, data)
    return ls.audit(rows.table, rows.real_labels).findings


def batches(name: str, data: Path, seed: int, only_random: bool = False):
    """Yields the queue and the rows, as each batch is answered."""
    queue, truth = Queue(findings(name, data), seed), load(name, data).truth
    while rows := queue.take(BATCH, only_random, truth < 0)[0]:
        for row in rows:
            queue.record(row, truth[row])
        yield queue, rows
        if not only_random:
            queue.rerank()


def wasted(data: Path) -> None:
    def ours(name: str, wrong: np.ndarray, seed: int) -> int:
        order = []
        for _, rows in batches(name, data, seed):
            order += rows
            if wrong[order].sum() >= 0.8 * wrong.sum():
                break
        return cleanlab_peer.wasted_reviews(np.array(order), wrong)

    def lines():
        ratios = []
        for rows in (load(name, data) for name in SETS):
            wrong, seeds = rows.real_labels != rows.truth, range(10 if rows.known < 1000 else 2)
            own = np.mean([ours(rows.name, wrong, seed) for seed in seeds])
            peer = min(cleanlab_peer.figures(rows, "real")["wasted"].values())
            ratios.append(peer / own)
            yield rows.name, f"{wrong.sum():,}", f"{own:,.0f}", f"{peer:,.0f}", f"{ratios[-1]:.1f}×"
        yield "Geometric mean", "", "", "", f"**{geometric_mean(ratios):.2f}×**"

    header = ["Set", "Errors", "Ours", "cleanlab's best", "Fewer"]
    print_table("Right labels checked before 80% of the errors are found", header, lines())


def intervals(data: Path) -> None:
    def run(name: str, seed: int, only_random: bool):
        rows, has_held = load(name, data), True
        wrong = rows.real_labels != rows.truth
        for queue, _ in batches(name, data, seed, only_random):
            rate = queue.error_rate()
            has_held &= rate.low <= wrong.mean() <= rate.high
            if rate.answered >= REVIEWS:
                break
        drawn = wrong[queue.is_random]
        low, high = stats.binomtest(int(drawn.sum()), len(drawn)).proportion_ci(method="wilson")
        width = rate.high - rate.low
        return has_held, width, width / (high - low), abs(rate.estimate - wrong.mean())

    def line(name: str, means: np.ndarray):
        cells = (
            f"{held:.1%}, {100 * width:.0f}, {ratio:.2f}, {100 * miss:.1f}"
            for held, width, ratio, miss in means
        )
        return name, *cells

    means = {
        name: np.array(
            [
                np.mean([run(name, seed, mode) for seed in range(SEEDS)], axis=0)
                for mode in (False, True)
            ]
        )
        for name in SETS
    }
    means["Pooled"] = np.mean(list(means.values()), axis=0)
    title = "Held at every stop; width in points; width over Wilson's; the estimate's miss"
    print_table(title, ["Set", "Default", "Only random"], map(line, means, means.values()))


def latency(data: Path) -> None:
    rows = load("covertype", data, 100_000)

    def waits(address) -> list[float]:
        connection, sent, seconds = http.client.HTTPConnection(address.netloc), {"tab": "one"}, []
        for action in ["next", *["answer"] * REVIEWS]:
            start = time.perf_counter()
            connection.request(
                "POST",
                address.path + action,
                json.dumps(sent),
                {"Content-Type": "application/json"},
            )
            question = json.load(connection.getresponse())["question"]
            seconds.append(time.perf_counter() - start)
            sent |= {
                "code": question["code"],
                "answer": int(rows.truth[question["suspect"]["shown"]["row"]]),
            }
            time.sleep(0.05)
        return seconds[1:]

    with tempfile.TemporaryDirectory() as folder:
        rows.table.with_columns(label=pl.Series(rows.labels("even20", 0))).write_parquet(
            f"{folder}/t.parquet"
        )
        ls.audit_file(f"{folder}/t.parquet", "label", out=folder)
        start = time.perf_counter()
        with subprocess.Popen(
            [*LABELSIEVE, "review", folder], stderr=subprocess.PIPE, text=True
        ) as server:
            address = next(line for line in server.stderr if "http://" in line).split()[-1]
            ready, seconds = time.perf_counter() - start, waits(urlsplit(address))
            server.terminate()
    cells = [f"{1000 * wait:.0f} ms" for wait in np.quantile(seconds, [0.5, 0.99, 1])]
    header = ["Start", "Median", "99th percentile", "Slowest"]
    print_table(
        "From an answer to the next row, on 100,000 rows", header, [[f"{ready:.1f} s", *cells]]
    )


TABLES_PRINTED = {table.__name__: table for table in (wasted, intervals, latency)}

if __name__ == "__main__":
    arguments = parser_for(__doc__, TABLES_PRINTED).parse_args()
    for name in arguments.only:
        TABLES_PRINTED[name](arguments.data)
