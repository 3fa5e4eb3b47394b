"""Whether filtering is likely to help, from the complexity measures alone.

After Sáez, Luengo and Herrera (2013), whose rules were not published in a form to reuse. The
weights in `forecast.json` are fitted, and tested on other data, by `benchmarks/forecast.py`.
"""

import json
from dataclasses import dataclass
from importlib import resources

import numpy as np
from numpy.typing import NDArray
from scipy import special

HELP = 0.01  # the gain in accuracy that counts: a judgement, which the weights were fitted to


@dataclass(frozen=True)
class Forecast:
    model: str
    filter: str
    chance: float  # that the filter gains at least a point of accuracy
    record: float  # how often such a forecast was right, on data that it was not fitted to


def terms_of(measures: dict[str, float]) -> NDArray[np.float64]:
    """Each measure from 0 to 1, as its square root: most tables lie near 0."""
    unbounded = ("F1", "N2", "L1")
    return np.sqrt([v / (1 + v) if name in unbounded else v for name, v in measures.items()])


def forecast(measures: dict[str, float]) -> list[Forecast]:
    """For the result of `complexity`."""
    fitted = json.loads(resources.files(__package__).joinpath("forecast.json").read_text())
    return [
        Forecast(
            one["model"],
            one["filter"],
            float(special.expit(terms_of(measures) @ one["weights"] + one["bias"])),
            one["record"],
        )
        for one in fitted
    ]
