"""What a stress test found."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy import special

from labelsieve.metrics import equalized_loss, relative_loss
from labelsieve.studies.forecast import Forecast

NO_FILTER = "none"
KEYS = ("noise", "model", "filter", "level")
TOLERATED_LOSS = 0.02  # of accuracy. A judgement: the same two points that count as a recovery

_SHARES = ("accuracy", "macro_f1", "flagged", "precision", "recall", "recovered", "asked")
_SIGNED = ("kappa", "rla", "gain", "slope")


@dataclass(frozen=True)
class Stress:
    """The result of `stress`.

    Attributes
    ----------
    table
        Tidy: `noise, model, filter, level, measure, mean, low, high`, with 95% intervals. `slope`
        is over all levels, so has none.
    runs
        A row for each run, with its `repeat` and a column for each measure.
    complexity, forecasts
        Of the table as it was given.
    guessing
        The accuracy of always naming the largest class.
    """

    table: pl.DataFrame
    runs: pl.DataFrame
    complexity: dict[str, float]
    forecasts: list[Forecast]
    rows: int
    classes: int
    guessing: float
    is_stream: bool
    notes: list[str]
    source: str = "your table"
    permissions: int = 0o777  # the most that a report may have, to be as private as the input

    def means(self) -> pl.DataFrame:
        """A row for each noise, model, filter and level, and a column for each measure."""
        by_level = self.table.drop_nulls("level").pivot("measure", index=list(KEYS), values="mean")
        slopes = self.table.filter(measure="slope").select(*KEYS[:3], slope="mean")
        return by_level.join(slopes, on=list(KEYS[:3]), how="left", maintain_order="left")

    def standings(self, noise: str) -> list[dict[str, Any]]:
        """At the highest level, best first. Each `bears` a level, losing at most 2 points."""
        means, standings = self.means().filter(noise=noise), []
        for curve in means.sort("level", maintain_order=True).partition_by(
            "model", "filter", maintain_order=True
        ):
            is_lost = (curve["accuracy"][0] - curve["accuracy"] > TOLERATED_LOSS).cum_max()
            bears = curve["level"].filter(~is_lost)[-1]
            standings.append(
                curve.row(-1, named=True) | {"clean": curve["accuracy"][0], "bears": bears}
            )
        return sorted(standings, key=lambda one: -one["accuracy"])

    @property
    def noises(self) -> list[str]:
        return self.table["noise"].unique(maintain_order=True).to_list()

    def as_dict(self) -> dict[str, Any]:
        plain = {
            name: value for name, value in vars(self).items() if name not in ("runs", "permissions")
        }
        return plain | {
            "table": self.table.to_dicts(),
            "forecasts": list(map(asdict, self.forecasts)),
        }


def with_comparisons(runs: pl.DataFrame) -> pl.DataFrame:
    """Each run against the same repeat with no noise, and with no filter."""
    accuracy = pl.col("accuracy")
    clean = accuracy.sort_by("level").first().over("noise", "model", "filter", "repeat").clip(1e-9)
    unfiltered = accuracy.filter(pl.col("filter") == NO_FILTER).first()
    gain = accuracy - unfiltered.over("noise", "model", "level", "repeat")
    return runs.with_columns(
        rla=relative_loss(clean, accuracy),  # type: ignore[arg-type]
        ela=equalized_loss(clean, accuracy),  # type: ignore[arg-type]
        gain=pl.when(pl.col("filter") != NO_FILTER).then(gain),
    )


def tidy(runs: pl.DataFrame, overlap: float) -> pl.DataFrame:
    """`overlap` widens the intervals of folds that share rows (Nadeau and Bengio, 2003)."""
    slope = pl.cov("level", "accuracy") / pl.col("level").var()
    slopes = runs.group_by(*KEYS[:3], "repeat", maintain_order=True).agg(value=slope.fill_nan(None))
    each = [
        runs.select(*KEYS, measure=pl.lit(name), value=pl.col(name).cast(pl.Float64))
        for name in runs.drop(*KEYS, "repeat").columns
    ]
    values = pl.concat(
        [*each, slopes.with_columns(measure=pl.lit("slope"))], how="diagonal_relaxed"
    )
    value = pl.col("value")
    groups = values.drop_nulls("value").group_by(*KEYS, "measure", maintain_order=True)
    table = groups.agg(mean=value.mean(), spread=value.std(), count=pl.len())
    count, mean = table["count"].to_numpy(), pl.col("mean")
    margin = (
        pl.col("spread")
        * special.stdtrit(np.maximum(count - 1, 1), 0.975)
        * np.sqrt(1 / count + overlap)
    )
    least = pl.when(pl.col("measure").is_in(_SIGNED)).then(-np.inf).otherwise(0)
    most = pl.when(pl.col("measure").is_in(_SHARES)).then(1).otherwise(np.inf)
    bounds = {"low": (mean - margin).clip(least, most), "high": (mean + margin).clip(least, most)}
    return table.select(*KEYS, "measure", "mean", **bounds)
