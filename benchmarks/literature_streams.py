"""The claims for RAD: Kumari and Deepshikha (2025), and Zhao et al. (2019, 2021)."""

from functools import cache as remembered
from pathlib import Path

import numpy as np
import polars as pl
import streams
from claims import IMPOSSIBLE, main, mean_of, percent, print_claims, verdict
from river import forest
from tables import print_table

import labelsieve as ls
from labelsieve import online
from labelsieve.online import generators

ROWS, REPEATS = 4000, 2
MADE = {
    "SEA": generators.sea,
    "Hyperplane": generators.hyperplane,
    "RandomRBF": generators.random_rbf,
}
IOT_AND_CLOUD = ["nsl_kdd", "wsn_ds", "google_jobs"]
NAMES = [*MADE, *IOT_AND_CLOUD, "faces"]
BASELINES = ["perceptron", "sgd", "svm"]
FORMS = ("rad", "voting", "slim", "active")
SIDES = {"As published": "published-", "Ours": ""}
MODELS = {
    **{name: name for prefix in SIDES.values() for name in (prefix + form for form in FORMS)},
    **{name: name for name in BASELINES},
    "River ARF": forest.ARFClassifier(seed=0),
}
FORESTS = {"River AMF": forest.AMFClassifier(n_estimators=3, seed=0)}
EVERY_LEVEL, SOME_LEVELS = [round(0.1 * step, 1) for step in range(10)], [0.0, 0.1, 0.3, 0.6, 0.9]
OTHER_NOISES = ["next", "adversarial", "gaussian,sigma=1", "salt-and-pepper", "missing"]


def rows_of(name: str, data: Path, rows: int = ROWS) -> tuple[pl.DataFrame, np.ndarray]:
    if name in MADE:
        X, y = MADE[name](rows, **({"thresholds": [8]} if name == "SEA" else {}))
        return pl.DataFrame(X), y
    stream = streams.load(name, data, rows)
    return stream.table, stream.truth


def stressed(tables: dict, cache: Path | None, models, repeats=REPEATS, **settings) -> pl.DataFrame:
    parts = [
        ls.stress(
            X, y, models, stream=True, repeats=repeats, cache=cache, **settings
        ).runs.with_columns(
            table=pl.lit(name), trivial=np.bincount(y).max() / len(y), classes=len(set(y))
        )
        for name, (X, y) in tables.items()
    ]
    return pl.concat(parts, how="diagonal_relaxed")


@remembered
def sweep(data: Path, cache: Path | None) -> pl.DataFrame:
    tables = {name: rows_of(name, data) for name in NAMES}
    even = stressed(
        tables, cache, MODELS | {"active-random": "active-random"}, noise="even", levels=EVERY_LEVEL
    )
    others = stressed(tables, cache, MODELS, 1, noise=OTHER_NOISES, levels=SOME_LEVELS)
    amf = stressed(tables, cache, FORESTS, 1, noise="even", levels=SOME_LEVELS)
    return pl.concat([even, others, amf], how="diagonal_relaxed")


def _cell(runs: pl.DataFrame, **where: object) -> str:
    return "" if (share := mean_of(runs, **where)) is None else percent(share)


def noise(data: Path, cache: Path | None) -> None:
    runs, models = sweep(data, cache), [*MODELS, *FORESTS]
    rows = (
        [m, *(_cell(runs, model=m, noise="even", level=x) for x in EVERY_LEVEL)] for m in models
    )
    print_table("Accuracy in %, by even noise", ["Model", *(f"{x:.0%}" for x in EVERY_LEVEL)], rows)
    rows = (
        [m, *(_cell(runs, model=m, noise="even", level=0.3, table=n) for n in NAMES)]
        for m in models
    )
    print_table("At 30% even noise", ["Model", *NAMES], rows)
    rows = (
        [
            m,
            *(
                " / ".join(_cell(runs, model=m, noise=n, level=x)[:-2] for x in SOME_LEVELS[1:])
                for n in OTHER_NOISES
            ),
        ]
        for m in MODELS
    )
    print_table("Other noise, at 10 / 30 / 60 / 90%", ["Model", *OTHER_NOISES], rows)


@remembered
def changes(data: Path, cache: Path | None) -> dict[str, pl.DataFrame]:
    steady = {name: rows_of(name, data, 6000) for name in ("Hyperplane", "RandomRBF")}
    moving = {name: MADE[name](6000, speed=0.001) for name in steady}
    sudden = {
        name: tuple(
            map(np.concatenate, zip(MADE[name](3000), MADE[name](3000, seed=1), strict=True))
        )
        for name in steady
    }
    return {
        "burst": stressed(steady, cache, MODELS, 3, noise="even:0.1,burst=0.8@3000+300").filter(
            level=0.1
        ),
        "sudden": stressed(sudden, cache, MODELS, 3, noise="even:0.2", change=3000).filter(
            level=0.2
        ),
        "gradual": stressed(moving, cache, MODELS, 3, noise="even:0.2").filter(level=0.2),
    }


def drift(data: Path, cache: Path | None) -> None:
    runs = changes(data, cache)

    def row(model: str) -> list[str]:
        cells = [percent(mean_of(some, model=model)) for some in runs.values()]
        waits = (
            f"{mean_of(runs[kind], 'recovery_rows', model=model):,.0f}"
            for kind in ("burst", "sudden")
        )
        return [model, *cells, *waits, percent(mean_of(runs["burst"], "forgetting", model=model))]

    header = [
        "Model",
        "Burst",
        "Sudden drift",
        "Gradual drift",
        "Rows to recover: burst",
        "Sudden drift",
        "Forgetting: burst",
    ]
    print_table("Accuracy in %, recovery and forgetting", header, map(row, MODELS))


@remembered
def parts(data: Path, cache: Path | None) -> dict[str, float]:
    losses = {
        f"published-rad, {loss}": online.PublishedRAD(classifier=online.SGD(loss))
        for loss in ("huber", "gce", "symmetric")
    }
    losses |= {f"rad, {loss}": f"rad-sgd-{loss}" for loss in ("huber", "gce", "symmetric")}
    plain = [
        "sgd",
        "sgd-huber",
        "sgd-gce",
        "sgd-symmetric",
        "published-rad",
        "published-voting",
        "rad",
        "voting",
    ]
    models = {name: name for name in plain} | losses
    runs = stressed({name: rows_of(name, data) for name in NAMES}, cache, models, noise="even:0.3")
    return {name: mean_of(runs, model=name, level=0.3) for name in models}


def ablations(data: Path, cache: Path | None) -> None:
    rows = ([name, percent(share)] for name, share in parts(data, cache).items())
    print_table("Accuracy in % at 30% even noise", ["Model", "Accuracy"], rows)


def _judged(prefix: str, data: Path, cache: Path | None) -> dict[str, str]:
    runs, moved, ablated = sweep(data, cache), changes(data, cache), parts(data, cache)
    rad, voting, slim, active = (prefix + form for form in FORMS)
    even = runs.filter(noise="even")
    learnable = even.filter(pl.col("level") > 0, pl.col("level") < 1 - 1 / pl.col("classes") - 0.01)
    wide = learnable.pivot(
        "model", index=["table", "level"], values="accuracy", aggregate_function="mean"
    )
    lead, usual = (
        wide[rad] - wide.select(pl.max_horizontal(BASELINES)).to_series(),
        even.filter(level=0.3),
    )

    def at(model, level=0.3, measure="accuracy", **where):
        return mean_of(even, measure, model=model, level=level, **where)

    def said(holds: bool, figure: str) -> str:
        return f"{verdict(holds)}: {figure}"

    def against_guessing(some: pl.DataFrame) -> str:
        return f"{percent(mean_of(some, model=rad))}; guessing {percent(some['trivial'].mean())}"

    def best_baseline(some: pl.DataFrame, measure: str, choose=max) -> float:
        return choose(mean_of(some, measure, model=name) for name in BASELINES)

    cost, clean = (
        {name: at(name, measure="update_us") for name in (rad, voting, slim, "sgd")},
        best_baseline(even.filter(level=0), "accuracy"),
    )
    others, base = (rad, slim, *BASELINES), best_baseline(usual, "accuracy")
    real = {name: mean_of(learnable, model=name, table=IOT_AND_CLOUD) for name in (voting, *others)}
    spread = {name: mean_of(learnable, "stability", model=name) for name in (voting, rad, slim)}
    slope = {name: (at(name, 0.4) - at(name, 0.0)) / 0.4 for name in (voting, rad, slim)}
    several = even.filter(pl.col("classes") > 2, level=0.6)
    faces = even.filter(table="faces", level=0.9)
    recovery = {
        kind: (
            mean_of(moved[kind], "recovery_rows", model=rad),
            best_baseline(moved[kind], "recovery_rows", min),
        )
        for kind in ("burst", "sudden")
    }
    forgets = (
        mean_of(moved["burst"], "forgetting", model=rad),
        best_baseline(moved["burst"], "forgetting", min),
    )
    robust = max(share for name, share in ablated.items() if name.startswith(f"{rad}, "))
    inner = voting if not prefix else rad
    return {
        "Up to 30% more robust": said(
            (gain := (lead / (wide[rad] - lead)).max()) >= 0.3,
            f"at most {gain:.0%} above the best baseline",
        ),
        "No loss of efficiency": said(
            cost[rad] < 1.2 * cost["sgd"], f"{cost[rad] / cost['sgd']:.1f}× SGD's time"
        ),
        "Clean: level with the baselines": said(
            at(rad, 0.0) > clean - 0.02, f"{percent(at(rad, 0.0))} against {percent(clean)}"
        ),
        "Noisy: beats all three everywhere": said(
            (lead > 0).all(), f"in {(lead > 0).sum()} of {len(lead)} learnable cases"
        ),
        "Fairly accurate at 60%, on three or more classes": said(
            mean_of(several, model=rad) > max(0.5, several["trivial"].mean()),
            against_guessing(several),
        ),
        "Above trivial at 90%, on 40 faces": said(
            mean_of(faces, model=rad) > 2 * faces["trivial"].mean(),
            against_guessing(faces),
        ),
        "The same two on two classes": f"**{IMPOSSIBLE}**: "
        + " and ".join(percent(at(rad, level, classes=2)) for level in (0.6, 0.9)),
        "Voting is best on IoT and cloud data": said(
            real[voting] >= max(real.values()),
            f"{percent(real[voting])} against {percent(max(real[name] for name in others))}",
        ),
        "Voting varies least": said(
            spread[voting] <= min(spread.values()),
            f"{spread[voting]:.3f} against {min(spread[rad], spread[slim]):.3f}",
        ),
        "Voting has the flattest slope, to 40%": said(
            slope[voting] >= max(slope.values()),
            f"{slope[voting]:.2f} against {max(slope[rad], slope[slim]):.2f}",
        ),
        "Voting costs the most": said(
            cost[voting] >= max(cost.values()), f"{cost[voting]:.0f} µs against {cost[rad]:.0f}"
        ),
        "Active, asking 5%, is near clean accuracy at 30%": said(
            at(active) > at(inner, 0.0) - 0.02,
            f"{percent(at(active))} against {percent(at(inner, 0.0))}",
        ),
        "Chosen questions beat random ones": "not run"
        if prefix
        else said(
            at(active) > at("active-random"),
            f"{percent(at(active))} against {percent(at('active-random'))}",
        ),
        "Slim is a little below RAD, and above the baselines": said(
            base < at(slim) and abs(at(slim) - at(rad)) < 0.03,
            f"{percent(at(slim))}; {percent(at(rad))} and {percent(base)}",
        ),
        "Slim is far cheaper": said(
            cost[slim] < cost[rad] / 2, f"{cost[slim]:.0f} µs against {cost[rad]:.0f}"
        ),
        **{
            f"Faster recovery from {what}": said(
                recovery[kind][0] < recovery[kind][1],
                "{:,.0f} rows against {:,.0f}".format(*recovery[kind]),
            )
            for kind, what in (("burst", "a burst"), ("sudden", "drift"))
        },
        "Less forgetting": said(forgets[0] < forgets[1], "{:.3f} against {:.3f}".format(*forgets)),
        "The quality model helps": said(
            ablated[rad] > ablated["sgd"],
            f"{percent(ablated[rad])} against {percent(ablated['sgd'])}",
        ),
        "The ensemble helps": said(
            ablated[voting] > ablated[rad],
            f"{percent(ablated[voting])} against {percent(ablated[rad])}",
        ),
        "A robust loss helps": said(
            robust > ablated[rad], f"at best {percent(robust)} against {percent(ablated[rad])}"
        ),
    }


def claims(data: Path, cache: Path | None) -> None:
    published, ours = (_judged(prefix, data, cache) for prefix in SIDES.values())
    even = sweep(data, cache).filter(noise="even")
    before, after = (mean_of(even, model=BASELINES, level=level) for level in (0.4, 0.6))
    collapse = f"{verdict(after < 0.6 * before)}: {percent(before)} at 40%, {percent(after)} at 60%"
    rows = [[claim, published[claim], ours[claim]] for claim in ours]
    print_claims(list(SIDES), [*rows, ["The baselines collapse past 40%", collapse, ""]])


# The stand-in, its noise and its clean start, and the accuracy and gain claimed in 2019 and 2021.
ZHAO = {
    "IoT attacks": ("wsn_ds", 0.4, 0.1, ((98, 11), (98.95, 7))),
    "IoT attacks, two classes": ("nsl_kdd", 0.4, 0.1, ((98, 11), (98.95, 7))),
    "Cloud failures": ("google_jobs", 0.4, 0.1, ((84, 20), (85.03, 14))),
    "20 faces": ("faces", 0.3, 0.4, ((74, 28),)),
}


def batches(data: Path, cache: Path | None) -> None:
    from labelsieve.models.batch_rad import SELECTIONS
    from labelsieve.models.catalogue import Encoded

    def row(title: str) -> list[str]:
        name, rate, start, claimed = ZHAO[title]
        X, y = rows_of(name, data, 60_000)
        rows = (
            np.flatnonzero(y < 20)
            if name == "faces"
            else np.random.default_rng(0).permutation(len(y))[:6000]
        )
        models = {
            one: Encoded(ls.BatchRAD(one, start, 20 if name == "faces" else 300))
            for one in SELECTIONS
        }
        found = ls.stress(
            X[rows],
            y[rows],
            models | {"robust": "robust"},
            filters=[],
            noise=f"even:{rate}",
            repeats=3,
            cache=cache,
        )
        shares = {
            one: 100 * mean_of(found.runs, model=one, level=rate) for one in [*models, "robust"]
        }
        gain = shares["rad"] - shares["no-sel"]
        judged = (
            f"{a} (+{b}): {verdict(shares['rad'] >= a - 1)}, {verdict(gain >= b - 1)}"
            for a, b in claimed
        )
        return [
            f"{title} ({name}, {rate:.0%})",
            *(f"{s:.1f}" for s in shares.values()),
            f"{gain:+.1f}",
            "; ".join(judged),
        ]

    header = [
        "Data",
        *SELECTIONS,
        "Our RobustClassifier",
        "RAD's gain",
        "Claimed accuracy (gain): verdict on each",
    ]
    print_table("Batch-wise RAD, accuracy in %", header, map(row, ZHAO))


if __name__ == "__main__":
    main(
        __doc__,
        {
            "noise": noise,
            "drift": drift,
            "ablations": ablations,
            "claims": claims,
            "batches": batches,
        },
    )
