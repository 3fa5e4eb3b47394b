"""Real errors: with no check, and after a few, with the trusted label as the reviewer."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

import cleanlab_peer
import numpy as np
import review_peers
from labelled import HELD_BACK, TUNED_ON, Labelled, load, votes_on, with_test_rows
from review_peers import BATCH
from sklearn import metrics
from tables import geometric_mean, parser_for, print_table

import labelsieve as ls
from labelsieve.review.folder import Manifest

HALVES = {"Tuned on": TUNED_ON, "Held back": HELD_BACK}
SEEDS, FIRST_CHECKS = range(4), 50


@cache
def _audited(name: str, data: Path, kind: str) -> ls.Audit:
    if kind == "votes":
        return ls.audit(load(name, data).table, votes=votes_on(name, data))
    rows = (with_test_rows if kind == "tested" else load)(name, data)
    return ls.audit(rows.table[: rows.known], rows.real_labels)


def _reviewed(first: ls.Audit, rows: Labelled, checks: int, goal: str, seed: int) -> ls.Audit:
    """A copy of the audit, whose draws follow `seed`."""
    audit = ls.Audit(first.findings, Manifest(first.manifest.source, seed, None), None)
    for _ in range(checks // BATCH):
        asked = audit.next_rows(BATCH, goal=goal)
        audit.answer(asked, rows.truth[asked])
    return audit


def _by_halves(
    title: str,
    header: Sequence[str],
    measure: Callable[[str], Sequence[float] | None],
    summary: Callable[[np.ndarray], Sequence[float]] = lambda found: found.mean(axis=0),
) -> None:
    def lines() -> Iterator[list[str]]:
        every = []
        for half, names in HALVES.items():
            found = {name: cells for name in names if (cells := measure(name)) is not None}
            every += found.values()
            yield from ([name, *(f"{x:.3f}" for x in cells)] for name, cells in found.items())
            yield [half, *(f"**{x:.3f}**" for x in summary(np.array([*found.values()])))]
        yield ["All", *(f"**{x:.3f}**" for x in summary(np.array(every)))]

    print_table(title, ["Set", *header], lines())


def unchecked(data: Path) -> None:
    def measure(name: str) -> list[float]:
        rows, audit = load(name, data), _audited(name, data, "whole")
        wrong, peer = rows.real_labels != rows.truth, cleanlab_peer.figures(rows, "real")
        ours = metrics.average_precision_score(wrong, np.nan_to_num(audit.p_wrong))
        return [
            *(ours, ours - max(peer["precision"].values())),
            *(metrics.f1_score(wrong, audit.flagged), np.median([*peer["f1"].values()])),
            *(audit.summary().error_rate_revealed, wrong.mean()),
        ]

    header = [
        "Average precision",
        "Over cleanlab's best",
        "F1",
        "cleanlab's median",
        "Floor",
        "Wrong",
    ]
    _by_halves("With no check", header, measure)


def calibration(data: Path) -> None:
    def miss(name: str, goal: str, seed: int) -> float:
        rows = load(name, data)
        audit = _reviewed(_audited(name, data, "whole"), rows, FIRST_CHECKS, goal, seed)
        rest = (audit.queue.answers < 0) & ~np.isnan(audit.p_wrong)
        said, wrong = audit.p_wrong[rest], (rows.real_labels != rows.truth)[rest]
        fifths = np.array_split(np.argsort(said), 5)
        return np.mean([abs(said[some].mean() - wrong[some].mean()) for some in fifths])

    def measure(name: str) -> list[float]:
        return [np.mean([miss(name, goal, seed) for seed in SEEDS]) for goal in ("find", "fix")]

    title = "After 50 checks: mean p_wrong less the truth, in each fifth of the other rows"
    _by_halves(title, ["Find", "Fix"], measure)


def spread(data: Path) -> None:
    def measure(name: str) -> list[float]:
        rows = load(name, data)
        checks = review_peers.checks_for(rows)
        audit = _reviewed(_audited(name, data, "whole"), rows, checks, "find", 0)
        asked = rows.real_labels[audit.queue.answers >= 0]
        return [max(Counter(asked.tolist()).values()) / checks, audit.error_rate().found / checks]

    _by_halves("Shares of the checks, to find errors", ["On one label", "Were wrong"], measure)


def fixing(data: Path) -> None:
    def ours(rows: Labelled, seed: int) -> tuple[float, float, float]:
        first, checks = _audited(rows.name, data, "tested"), review_peers.checks_for(rows)
        audit = _reviewed(first, rows, checks, "fix", seed)
        guesses = audit.classifier().predict(rows.table[rows.known :])
        left = np.mean(audit.suggested != rows.truth[: rows.known])
        said = audit.errors_left("fix") / rows.known
        return said, left, np.mean(guesses != rows.truth[rows.known :])

    def measure(name: str) -> list[float]:
        rows = with_test_rows(name, data)
        said, left, error = np.mean([ours(rows, seed) for seed in SEEDS], axis=0)
        (peer_left, peer_error), clean = (
            review_peers.best_route(rows),
            review_peers.clean_error(rows),
        )
        return [said, left, peer_left, left / peer_left, error - clean, peer_error - clean]

    def summary(found: np.ndarray) -> list[float]:
        return [*found[:, :3].mean(axis=0), geometric_mean(found[:, 3]), *found[:, 4:].sum(axis=0)]

    header = [
        "Said to be left",
        "Wrong labels left",
        "Best peer",
        "Ratio",
        "Test error above clean",
        "Best peer",
    ]
    _by_halves("After 300 checks, or 100 under 1,000 rows", header, measure, summary)


def consensus(data: Path) -> None:
    def ratio(name: str, peers: list[np.ndarray], goal: str) -> float:
        rows, errors = load(name, data), []
        for seed in SEEDS:
            audit = _reviewed(_audited(name, data, "votes"), rows, FIRST_CHECKS, goal, seed)
            known = audit.queue.answers
            found = [audit.consensus()["consensus"].to_numpy(), *peers]
            found.append(review_peers.dawid_skene(votes_on(name, data), known))
            errors.append([np.sum((labels != rows.truth) & (known < 0)) for labels in found])
        ours, *theirs = np.mean(errors, axis=0)
        return ours / min(theirs)

    def measure(name: str) -> list[float] | None:
        if not (data / "realnoise" / f"{name}.votes.parquet").exists():
            return None
        peers = review_peers.majority_and_crowdlab(load(name, data), votes_on(name, data))
        return [ratio(name, peers, goal) for goal in ("find", "fix")]

    title = "Errors of the consensus after 50 checks, over the best peer's with the same checks"
    _by_halves(title, ["Find", "Fix"], measure, lambda found: [*map(geometric_mean, found.T)])


TABLES_PRINTED = {
    table.__name__: table for table in (unchecked, calibration, spread, fixing, consensus)
}

if __name__ == "__main__":
    arguments = parser_for(__doc__, TABLES_PRINTED).parse_args()
    for name in arguments.only:
        TABLES_PRINTED[name](arguments.data)
