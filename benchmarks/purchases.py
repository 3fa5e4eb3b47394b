"""A purchase of labels, carried out: simulated or real annotators, a vote, a check, and a fit."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import labelled
import numpy as np
import polars as pl

import labelsieve as ls
from labelsieve.studies.planning.tiers import plurality
from labelsieve.studies.running import Runner, Task


class Order(NamedTuple):
    tier: ls.Tier
    items: int
    votes: int
    expert: ls.Tier | None = None
    checked: int = 0

    @classmethod
    def of(cls, purchase) -> Self:
        return cls(
            purchase.tier,
            purchase.items,
            purchase.votes,
            purchase.expert_tier,
            purchase.expert_items,
        )

    def __str__(self) -> str:
        check = f", {self.checked:,} checked" * bool(self.checked)
        return f"{self.items:,} × {self.votes} {self.tier}{check}"


@dataclass(frozen=True)
class World:
    name: str
    X: pl.DataFrame
    truth: np.ndarray
    pool: int
    votes: np.ndarray | None  # [row, vote]; -1 where there are fewer

    @classmethod
    def of(cls, name: str, data: Path, pool: int, test: int) -> Self:
        table, votes = labelled.load(name, data, pool + test), None
        if name in labelled.REAL:
            lists = labelled.votes_on(name, data).group_by("row").agg("vote")
            votes = np.full((len(table.truth), lists["vote"].list.len().max()), -1)
            for row, cast in lists.iter_rows():
                votes[row, : len(cast)] = cast
        return cls(name, table.table, table.truth, pool, votes)

    def split(self, seed: int) -> list[np.ndarray]:
        """The pool, in a random order, and the test rows."""
        return np.split(np.random.default_rng(seed).permutation(len(self.truth)), [self.pool])

    def labels(self, rows: np.ndarray, tier: ls.Tier, count: int, random) -> np.ndarray:
        if tier.noise == "measured":
            votes = self.votes[rows]
            order = np.argsort(random.random(votes.shape) + (votes < 0), axis=1)[:, :count]
            return plurality(np.take_along_axis(votes, order, axis=1), random)
        classes, shape = self.truth.max() + 1, (len(rows), count)
        shifts = (random.random(shape) < tier.noise) * random.integers(1, classes, shape)
        return plurality((self.truth[rows, None] + shifts) % classes, random)

    def realised(self, wanted: list[tuple[Order, str, int]], cache: Path | None) -> list[float]:
        """The test accuracy of each order with a model, on a split."""
        keys = [f"{self.name} {self.pool} {one!r}" for one in wanted]
        parts: dict[tuple[Order, int], dict[str, str]] = {}
        for key, (order, model, seed) in zip(keys, wanted, strict=True):
            parts.setdefault((order, seed), {})[key] = model
        runner = Runner(-1, None, cache, lambda done, count: None)
        found = runner.run(_carried_out, self, [Task(*pair) for pair in parts.items()])
        return [found[key]["accuracy"] for key in keys]


def _carried_out(world: World, setting: tuple[Order, int], models: list[str]) -> list[dict]:
    order, seed = setting
    (pool, test), random = world.split(seed), np.random.default_rng([seed, 1])
    rows = pool[::-1][: order.items]  # a pilot is the pool's first rows
    X, y = world.X[rows], world.labels(rows, order.tier, order.votes, random)
    if order.checked:
        suspects = ls.audit(X, y).ranking()[: order.checked]
        y[suspects] = world.labels(rows[suspects], order.expert, 1, random)
    guesses = (ls.named_model(name, seed).fit(X, y).predict(world.X[test]) for name in models)
    return [{"accuracy": float(np.mean(guess == world.truth[test]))} for guess in guesses]
