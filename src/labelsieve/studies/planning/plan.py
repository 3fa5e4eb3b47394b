"""`plan`: from a pilot and a price list to one purchase."""

import math
from collections.abc import Callable, Hashable, Sequence
from functools import cache as remembered
from pathlib import Path
from typing import Any

import numpy as np

from labelsieve.errors import InputError
from labelsieve.io import pairs_rows
from labelsieve.models.catalogue import hard_vote
from labelsieve.noise.spec import CONFUSABLE_CLASSES
from labelsieve.studies.planning.advice import Plan
from labelsieve.studies.planning.measuring import Trials
from labelsieve.studies.planning.options import Market, Offer, Option, Purchase, experts_for, money
from labelsieve.studies.planning.pilot import Labelling, Pilot
from labelsieve.studies.planning.tiers import PUBLISHED_TIERS, Tier
from labelsieve.studies.running import Runner
from labelsieve.studies.study import by_name
from labelsieve.studies.table_runs import adjusted, table_model

MODELS = ("robust", "forest", "svm", "knn", "mlp", "tree", "linear")

_VOTES = (1, 3, 5, 7, 9)  # odd, since between two classes an even number is no better than one less
_FARTHEST = 10  # times the pilot: benchmarks/planning.py tests promises up to nine times
# These are judgements.
_FEWEST_ROWS = 40  # below it, one test row of a fold is worth over 12 points
_SAME = 0.001  # in accuracy, within which the cheaper option wins: far below what a pilot can tell
_WIDEST = 0.1  # of an interval; a wider one would hardly tell one purchase from another
_BUDGETS = 40  # points on the frontier, enough for a smooth chart


@pairs_rows
def plan(
    X: Any,
    y: Any = None,
    tiers: Sequence[Tier] = PUBLISHED_TIERS,
    pool: int | None = None,
    budget: float | None = None,
    *,
    target: float | None = None,
    mistake_cost: float | None = None,
    predictions: int | None = None,
    pilot_noise: float = 0.0,
    votes: Any = None,
    trusted: bool = False,
    models: Any = MODELS,
    tune: int = 0,
    groups: Any = None,
    use: Sequence[Hashable] = (),
    seed: int = 0,
    n_jobs: int = -1,
    cluster: Any = None,
    cache: str | Path | None = None,
    on_progress: Callable[[int, int], None] = lambda done, count: None,
) -> Plan:
    """Say whose labels to buy, how many, and which model to train on them.

    It asks the question of Gharawi, Alsubhi and Ramaswamy (2023) of your own data, by fitting
    learning curves to the pilot under planted noise.

    Parameters
    ----------
    X, y : table and array-like
        The pilot: a random sample of the items, whose labels are taken to be right.
    tiers : sequence of Tier, default=PUBLISHED_TIERS
        The price list.
    pool : int, optional
        The items that could be labelled; by default ten times the pilot.
    budget : float, optional
        The most to spend. It may also cap the next two goals.
    target : float, optional
        The accuracy to reach as cheaply as possible.
    mistake_cost, predictions : float and int, optional
        Spend least on labels and on the mistakes among so many future predictions together.
    pilot_noise : float, default=0
        The share of the pilot's labels that are wrong, if they cannot be trusted.
    votes : table, optional
        The pilot's votes, as for `audit`. Their consensus is then its label.
    trusted : bool, default=False
        With `votes`: `y` is an expert's, and is right.
    models : str, object, list or dict, optional
        As for `stress`. The best vote of three of them is tried too.
    tune : int, default=0
        So many trials of Optuna choose each model's settings, in every run, by its noisy labels.
    groups : array-like of shape (n_rows,), optional
        A group is never split between training and test.
    use : sequence, optional
        Columns for the models to use although they look like an id.
    seed : int, default=0
        Fixes the folds, the noise and any model that has no seed of its own.
    n_jobs : int, default=-1
        Processes; -1 is one for each core. The results do not depend on it.
    cluster : str or distributed.Client, optional
        A Dask scheduler to run on in their place.
    cache : str or Path, optional
        A file that keeps each run as it ends. The same call then goes on from there.
    on_progress : callable, optional
        Called with the number of runs that are done, and the number in all.

    Returns
    -------
    Plan

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> tiers = [Tier("crowd", price=0.01, noise=0.3), Tier("expert", price=0.8)]
    >>> found = plan(*load_digits(return_X_y=True), tiers, 5000, 250, models="knn", n_jobs=1)
    >>> found.best.tier.name, found.best.votes > 1
    ('crowd', True)
    """
    _check_goal(budget, target, mistake_cost, predictions, pool, tiers)
    if y is None and votes is None:
        raise InputError("A pilot needs labels or votes.")
    pilot, notes = Pilot.of(X, y, groups, use, pilot_noise, votes, trusted, seed)
    rows = len(pilot.study)
    if rows < max(_FEWEST_ROWS, 5 * len(pilot.study.classes)):
        raise InputError(
            f"A pilot of {rows} rows is too small to tell. Label at least {_FEWEST_ROWS} rows and "
            "five for each class; some hundreds are better."
        )
    if pool is None:
        notes.append(f"The pool was not given, so it is taken to be {_FARTHEST} times the pilot.")
    pool = int(pool or _FARTHEST * rows)
    offers, models = (
        _offers(tiers, pilot, notes),
        adjusted(by_name(models), pilot.study.X, tune, use),
    )
    made = remembered(lambda name: table_model(models[name], pilot.study.X, seed))
    for name in models:
        made(name)
    reach = min(pool, (budget or math.inf) / min(tier.price for tier in tiers))
    trials = Trials(pilot, models, Runner(n_jobs, cluster, cache, on_progress), seed)
    fits = trials.fits(
        _noise_levels(offers, pilot), any(experts_for(offer, offers) for offer in offers), reach
    )
    market = Market(
        offers,
        fits,
        pool,
        lambda name: made(name) if name in models else hard_vote(map(made, name.split("+"))),
    )

    cheapest, limit = (
        min(offer.tier.price for offer in offers),
        min(budget or math.inf, market.dearest),
    )
    budgets = np.geomspace(min(cheapest * _FEWEST_ROWS, limit), market.dearest, _BUDGETS)
    frontier = _frontier([_best(market.options(amount)) for amount in sorted({*budgets, limit})])
    best = _best([*market.options(limit), *(one for one in frontier if one.cost <= limit)])
    is_reachable = target is None or best.accuracy >= target - _SAME
    if mistake_cost is not None and predictions is not None:
        finer = (
            one for a in np.geomspace(budgets[0], limit, 5 * _BUDGETS) for one in market.options(a)
        )
        best = min(
            finer, key=lambda one: one.cost + mistake_cost * predictions * (1 - one.accuracy)
        )
    elif target is not None and is_reachable:
        best = _cheapest_reaching(
            market, min(target, max(o.accuracy for o in market.options(limit))), cheapest, limit
        )
    within = limit if target is None and mistake_cost is None else best.cost
    chosen = market.purchase(best)
    notes += _doubts(chosen, rows, target, budget if within == limit else None)
    return Plan(
        chosen,
        list(map(market.purchase, _frontier([*frontier, best]))),
        list(map(market.purchase, _best_of_each_offer(market.options(within)))),
        target,
        is_reachable,
        chosen.high - chosen.low <= _WIDEST,
        rows,
        pool,
        notes,
    )


def _check_goal(
    budget: float | None,
    target: float | None,
    mistake_cost: float | None,
    predictions: int | None,
    pool: int | None,
    tiers: Sequence[Tier],
) -> None:
    if (budget, target, mistake_cost) == (None,) * 3 or None not in (target, mistake_cost):
        raise InputError("Give a budget, or a target accuracy, or the cost of a mistake.")
    if (mistake_cost is None) != (predictions is None):
        raise InputError("The cost of a mistake goes with the number of predictions to be made.")
    if target is not None and not 0 < target <= 1:
        raise InputError(f"The target is {target:g}. It is an accuracy, such as 0.95 or 95%.")
    amounts = {"budget": budget, "pool": pool, "cost of a mistake": mistake_cost}
    for name, amount in (amounts | {"number of predictions": predictions}).items():
        if amount is not None and not 0 < amount < math.inf:
            raise InputError(f"The {name} must be a number above 0.")
    if not tiers or len({tier.name for tier in tiers}) < len(tiers):
        raise InputError("The price list needs at least one tier, and a different name for each.")
    if budget is not None and budget < min(tier.price for tier in tiers):
        raise InputError(f"A budget of {money(budget)} does not buy one label.")


def _offers(tiers: Sequence[Tier], pilot: Pilot, notes: list[str]) -> list[Offer]:
    classes, offers = len(pilot.study.classes), []
    for tier in tiers:
        if tier.kind == "measured" and pilot.crowd is None:
            raise InputError(
                f"The noise of {tier.name!r} is to be measured, which takes the pilot's votes."
            )
        measure = pilot.crowd.vote_noise if tier.kind == "measured" and pilot.crowd else None
        rates = [measure(count) if measure else tier.vote_noise(count, classes) for count in _VOTES]
        wrong_classes = (
            min(classes - 1, CONFUSABLE_CLASSES) if tier.kind == "confusable" else classes - 1
        )
        if rates[0] >= wrong_classes / (wrong_classes + 1):
            notes.append(f"Tier {tier.name!r} is no better than guessing, and is left out.")
            continue
        gains = -np.diff([1, *rates])
        offers += [
            Offer(tier, *pair)
            for pair, gain in zip(zip(_VOTES, rates, strict=True), gains, strict=True)
            if gain > _SAME
        ]
        if measure:
            notes.append(
                f"By the pilot's votes, {rates[0]:.0%} of the labels of {tier.name!r} are wrong, "
                f"and {rates[-1]:.0%} after {_VOTES[-1]} votes."
            )
    if not offers:
        raise InputError("Every tier is so noisy that its labels say nothing of the true class.")
    return offers


def _noise_levels(offers: list[Offer], pilot: Pilot) -> dict[str, list[Labelling]]:
    """For each kind of noise, the levels to measure beside the pilot's own labels."""
    noise_levels: dict[str, list[Labelling]] = {}
    for kind in dict.fromkeys(offer.tier.kind for offer in offers):
        worst = max(offer.noise for offer in offers if offer.tier.kind == kind)
        if kind == "measured" and pilot.crowd is not None:
            counts = [
                count for count in (3, 1) if count <= pilot.crowd.most_votes - bool(pilot.noise)
            ]
            noise_levels[kind] = [Labelling(kind, pilot.crowd.vote_noise(n), n) for n in counts]
        else:
            # Below the pilot's own noise the curve is carried on from above it.
            chance = 1 - 1 / len(pilot.study.classes)
            worst = max(worst, pilot.noise + (chance - pilot.noise) / 3) if pilot.noise else worst
            levels = [(pilot.noise + worst) / 2, worst] if worst else []
            noise_levels[kind] = [Labelling(kind, float(level)) for level in levels]
    return noise_levels


def _best(options: list[Option]) -> Option:
    top = max(one.accuracy for one in options)
    return min(
        (o for o in options if o.accuracy >= top - _SAME), key=lambda o: (o.cost, -o.accuracy)
    )


def _frontier(options: list[Option]) -> list[Option]:
    kept: list[Option] = []
    for option in sorted(options, key=lambda one: (one.cost, -one.accuracy)):
        if not kept or option.accuracy > kept[-1].accuracy:
            kept.append(option)
    return kept


def _best_of_each_offer(options: list[Option]) -> list[Option]:
    best = {
        (one.offer, one.expert is None): one for one in sorted(options, key=lambda o: o.accuracy)
    }
    return sorted(best.values(), key=lambda one: -one.accuracy)


def _cheapest_reaching(market: Market, target: float, low: float, high: float) -> Option:
    for _ in range(30):
        middle = math.sqrt(low * high)
        reaches = any(one.accuracy >= target for one in market.options(middle))
        low, high = (low, middle) if reaches else (middle, high)
    return min((o for o in market.options(high) if o.accuracy >= target), key=lambda o: o.cost)


def _doubts(chosen: Purchase, rows: int, target: float | None, budget: float | None) -> list[str]:
    notes = []
    if chosen.items > _FARTHEST * rows:
        notes.append(
            f"That is {chosen.items / rows:,.0f} times the pilot, and curves were tested only up "
            f"to {_FARTHEST} times. Buy a part first, and plan again with that."
        )
    if target is not None and chosen.low < target <= chosen.high:
        notes.append("The target lies within the interval, so it may or may not be met.")
    if budget is not None and chosen.cost < 0.9 * budget:
        notes.append("The rest of the budget would gain under a tenth of a point.")
    return notes
