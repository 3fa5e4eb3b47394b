"""The frontier of a plan's report."""

import math
from typing import TYPE_CHECKING, Any

from labelsieve.reports.charts import Line, share_chart

if TYPE_CHECKING:
    from labelsieve.studies.planning.advice import Plan

_ALTERNATIVES, _FRONTIER_ROWS = 10, 14  # rows that fit a screen; plan.csv has them all
_SHOWN_GAP = 0.25  # in accuracy below the best; the start of the curve would flatten the rest


def plan_page(found: "Plan") -> tuple[str, dict[str, Any]]:
    from labelsieve.studies.planning.options import money

    least = min(found.best.accuracy, found.frontier[-1].accuracy - _SHOWN_GAP)
    frontier = [one for one in found.frontier if one.accuracy >= least]
    costs = [math.log10(one.cost) for one in [*frontier, found.best]]
    first, last = math.floor(min(costs)), math.floor(max(costs)) + 1
    places = [cost - first for cost in costs]
    curves = {
        name: [(place, getattr(one, name)) for place, one in zip(places, frontier, strict=False)]
        for name in ("accuracy", "low", "high")
    }
    lines = [
        Line("The best purchase", "estimated", curves["accuracy"]),
        Line("90% interval", "given dashed", curves["low"]),
        Line("", "given dashed", curves["high"]),
        Line("The advice", "true", [(places[-1], found.best.accuracy)]),
    ]
    ticks = [(power - first, money(10.0**power)) for power in range(first, last + 1)]
    every = math.ceil(len(frontier) / _FRONTIER_ROWS)
    return "plan.html", {
        "chart": share_chart(lines, ticks, last - first),
        "frontier": frontier[::-every][::-1],
        "alternatives": found.alternatives[:_ALTERNATIVES],
        "money": money,
    }
