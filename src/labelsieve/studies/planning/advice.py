"""What `plan` returns."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from labelsieve.studies.planning.options import Purchase


@dataclass(frozen=True)
class Plan:
    """The result of `plan`. Printed, it is the advice.

    Attributes
    ----------
    best
        The `Purchase` to make. If the target cannot be reached, the one that comes nearest.
    frontier
        The best purchase at each of a range of costs, the cheapest first.
    alternatives
        The best purchase of each tier and number of votes, with and without a check, within the
        budget or at the cost of `best`.
    is_reachable
        False if no purchase is expected to reach the target.
    is_pilot_enough
        False if the interval of `best` is over 10 points wide.
    """

    best: Purchase
    frontier: list[Purchase]
    alternatives: list[Purchase]
    target: float | None
    is_reachable: bool
    is_pilot_enough: bool
    rows: int
    pool: int
    notes: list[str]
    source: str = "your pilot"
    permissions: int = 0o777  # the most that a report may have, to be as private as the input

    def __str__(self) -> str:
        warnings = []
        if not self.is_reachable:
            warnings.append(
                f"No purchase is expected to reach {self.target:.1%}. This comes nearest."
            )
        if not self.is_pilot_enough:
            warnings.append(
                f"A pilot of {self.rows:,} rows is too small to tell, so this is a guess."
            )
        return " ".join([*warnings, str(self.best)])

    def table(self) -> pl.DataFrame:
        """A row for each purchase; `part` is best, frontier or alternative."""
        parts = {"best": [self.best], "frontier": self.frontier, "alternative": self.alternatives}
        rows = [{"part": part, **one.as_dict()} for part, some in parts.items() for one in some]
        return pl.DataFrame(rows, infer_schema_length=None)

    def as_dict(self) -> dict[str, Any]:
        lists = {
            name: [one.as_dict() for one in getattr(self, name)]
            for name in ("frontier", "alternatives")
        }
        facts = {name: value for name, value in vars(self).items() if name != "permissions"}
        return {"advice": str(self)} | facts | {"best": self.best.as_dict()} | lists
