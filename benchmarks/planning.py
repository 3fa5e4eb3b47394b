"""Whether `plan` keeps its promises, picks well and is quick; and the CNN on cheap labels."""

import time
from itertools import product
from pathlib import Path

import labelled
import numpy as np
import polars as pl
from claims import main, percent
from purchases import Order, World
from tables import print_table

import labelsieve as ls
from labelsieve.studies.planning.plan import MODELS

CROWD, TRAINED = ls.Tier("crowd", 0.01, 0.3, shared=0), ls.Tier("trained", 0.04, 0.1, shared=0)
EXPERT, REAL_CROWD = ls.Tier("expert", 0.2, 0.02, shared=0), ls.Tier("crowd", 0.01, "measured")
PILOT, PILOTS, SPLITS = 500, 4, 20
TUNED_ON = ("adult", "letter", "pendigits", "satimage", "mnist")
UNSEEN = ("insects_gradual", "nsl_kdd", "wsn_ds", "google_jobs", "nyc_flights")
# The pool, the test rows, the pilot and the budget.
CHOICES = {
    "adult": (3000, 3000, PILOT, 30),
    "letter": (3000, 3000, PILOT, 30),
    "satimage": (3000, 3000, PILOT, 30),
    "music_genre": (500, 200, 250, 10),
    "sentence_polarity": (3000, 2000, PILOT, 30),
}


def promises(data: Path, cache: Path | None) -> None:
    """At three budgets, the best option that labels most of the pool."""
    pool = 9 * PILOT

    def row(name: str, found: list[tuple]) -> list:
        promised, low, high, real = np.transpose(found)
        gaps, covered = promised - real, np.mean((low <= real) & (real <= high))
        shares = (promised.mean(), real.mean(), np.abs(gaps).mean(), np.mean(high - low))
        return [name, *map(percent, shares), f"{covered:.0%}"]

    def rows(names: tuple[str, ...]):
        every = []
        for name in names:
            world, found = World.of(name, data, pool, 5000), []
            for seed, budget in product(range(PILOTS), (0.01 * pool, 0.04 * pool, 0.2 * pool)):
                pilot = world.split(seed)[0][:PILOT]
                X, y, tiers = world.X[pilot], world.truth[pilot], [CROWD, TRAINED, EXPERT]
                options = ls.plan(X, y, tiers, pool, budget, cache=cache).alternatives
                found.append((next(one for one in options if one.items >= 8 * PILOT), seed))
            real = world.realised([(Order.of(p), p.model_name, seed) for p, seed in found], cache)
            some = [(p.accuracy, p.low, p.high, r) for (p, _), r in zip(found, real, strict=True)]
            every.extend(some)
            yield row(name, some)
        yield row("All", every)

    header = ["Table", "Promised", "Realised", "Mean gap", "Interval's width", "Covered"]
    print_table("Accuracy in %, at 8 to 9 times the pilot", header, rows(TUNED_ON))
    print_table("On tables that the curves were not tuned on", header, rows(UNSEEN))


def _every_order(tiers: list[ls.Tier], pool: int, budget: float) -> list[Order]:
    orders = [
        Order(tier, min(pool, int(budget / tier.price / votes + 1e-9)), votes)
        for tier in tiers
        for votes in {0.01: (1, 3, 5, 7), 0.04: (1, 3)}.get(tier.price, (1,))
    ]
    for share in (0.03, 0.1, 0.3):
        items = min(pool, int(budget / (tiers[0].price + share * EXPERT.price)))
        orders.append(Order(tiers[0], items, 1, EXPERT, int(share * items)))
    return orders


def _advice(world: World, size: int, budget: float, seed: int, trusted: bool, cache):
    rows = world.split(seed)[0][:size]
    X, y = world.X[rows], world.truth[rows] if trusted else None
    if world.votes is None:
        return ls.plan(X, y, [CROWD, TRAINED, EXPERT], world.pool, budget, cache=cache).best
    row, place = np.nonzero(world.votes[rows] >= 0)
    votes = pl.DataFrame({"row": row, "annotator": place, "vote": world.votes[rows][row, place]})
    settings = {"votes": votes, "trusted": trusted, "cache": cache}
    return ls.plan(X, y, [REAL_CROWD, EXPERT], world.pool, budget, **settings).best


def choices(data: Path, cache: Path | None) -> None:
    def rows():
        for name, (pool, test, size, budget) in CHOICES.items():
            world = World.of(name, data, pool, test)

            def mean_over_splits(options: list[tuple[Order, str]], world=world) -> np.ndarray:
                wanted = [(*option, seed) for option in options for seed in range(SPLITS)]
                return np.reshape(world.realised(wanted, cache), (-1, SPLITS)).mean(axis=1)

            tiers = [CROWD, TRAINED, EXPERT] if world.votes is None else [REAL_CROWD, EXPERT]
            grid = list(product(_every_order(tiers, pool, budget), MODELS))
            scores = dict(zip(grid, mean_over_splits(grid), strict=True))
            for trusted in (True, False)[: 1 + (world.votes is not None)]:
                advice = [_advice(world, size, budget, s, trusted, cache) for s in range(PILOTS)]
                chosen = [(Order.of(one), one.model_name) for one in advice]
                real = mean_over_splits(chosen)
                scores |= zip(chosen, real, strict=True)
                (order, model), best = max(scores.items(), key=lambda pair: pair[1])
                mean, least, most = (percent(f(best - real)) for f in (np.mean, min, max))
                yield [
                    name + ("" if trusted else ", votes alone"),
                    f"{order}, {model}",
                    *map(percent, (best, np.median(list(scores.values())), real.mean())),
                    f"{mean} ({least} to {most})",
                ]

    header = ["Table", "Best in hindsight", "Its accuracy", "Median option", "Advice", "Behind"]
    print_table("The advice, carried out", header, rows())


def speed(data: Path, cache: Path | None) -> None:
    """A full grid has each tier, number of votes and size. A 25th of it is timed."""

    def rows():
        for name in ("adult", "letter", "satimage"):
            table = labelled.load(name, data, 2000)
            X, y, start = table.table, table.truth, time.perf_counter()
            ls.plan(X, y, pool=20_000, budget=2000)
            planned, start = time.perf_counter() - start, time.perf_counter()
            levels = [tier.noise for tier in ls.PUBLISHED_TIERS]
            for size in (2000, 1000, 500, 250, 125):
                ls.stress(X[:size], y[:size], MODELS, noise="even", levels=levels, repeats=1)
            # Five folds and five numbers of votes; `stress` also ran without noise.
            grid = (time.perf_counter() - start) * 5 * 5 * len(levels) / (len(levels) + 1)
            yield name, f"{planned:.0f}", f"{grid:,.0f}", f"{grid / planned:.0f}×"

    print_table("Seconds for 2,000 rows", ["Table", "Plan", "Full grid", "Ratio"], rows())


def cnn(data: Path, cache: Path | None) -> None:
    table = pl.read_parquet(data / "clean" / "mnist.parquet")
    X, y = table.drop("label").to_numpy(), table["label"].to_numpy()

    def rows():
        for seed, loss in [(0, "gce"), (1, "gce"), (0, "cross_entropy")]:
            noisy, start = ls.noise.corrupt(None, y[:60_000], "even:0.3", seed), time.perf_counter()
            model = ls.CNN(loss, random_state=seed).fit(X[:60_000], noisy.y)
            accuracy = model.score(X[60_000:], y[60_000:])
            yield loss, seed, f"{100 * accuracy:.2f}", f"{time.perf_counter() - start:.0f}"

    print_table("MNIST, 30% wrong", ["Loss", "Seed", "Test accuracy, %", "Seconds"], rows())


if __name__ == "__main__":
    main(__doc__, {"promises": promises, "choices": choices, "speed": speed, "cnn": cnn})
