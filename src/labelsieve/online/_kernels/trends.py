"""How each feature differs from the last row and from its recent level.

These need no labels, so noise cannot touch them. They are switched off for features that do not
follow their own past, where they would only add noise.
"""

from typing import NamedTuple

import numpy as np

from labelsieve.compiled import Floats, inlined, zeros
from labelsieve.compiled.lanes import WIDTH, Lanes, load, store

# The level must follow a series, and the correlation be steady enough to tell one from chance.
_LEVEL_RATE, _CORRELATION_RATE = 0.045, 0.002
# Raise these small differences beside the standardised values.
_STEP_SCALE, _DEPARTURE_SCALE = 1.2, 2.2
# Between these correlations with the last row, the trends fade in. Lower ones would let noise in on
# shuffled tables.
_LEAST_CORRELATION, _FULL_CORRELATION = 0.08, 0.31


class Trends(NamedTuple):
    extended: Floats  # for each 16 features: their values, steps and departures from the level
    last: Floats
    level: Floats
    lagged_product: Floats
    square: Floats
    gate: Floats  # from 0 to 1


def new_trends(features: int) -> Trends:
    return Trends(zeros(3 * features), *zeros(5, features))


@inlined
def read_trends(trends: Trends, z: Floats) -> None:
    for i in range(0, len(z), WIDTH):
        now, gate = load(z, i), load(trends.gate, i)
        store(trends.extended, 3 * i, now)
        store(trends.extended, 3 * i + WIDTH, (now - load(trends.last, i)) * gate * _STEP_SCALE)
        departure = (now - load(trends.level, i)) * gate * _DEPARTURE_SCALE
        store(trends.extended, 3 * i + 2 * WIDTH, departure)


@inlined
def departures(trends: Trends, start: int) -> Lanes:
    return load(trends.extended, 3 * start + 2 * WIDTH)


@inlined
def learn_trends(trends: Trends, z: Floats, rows: int) -> None:
    rate = max(1 / (rows + 1), _CORRELATION_RATE)
    chance = 2 / np.sqrt(rows + 1)
    for i in range(0, len(z), WIDTH):
        now, level = load(z, i), load(trends.level, i)
        product = load(trends.lagged_product, i) * (1 - rate) + now * load(trends.last, i) * rate
        square = load(trends.square, i) * (1 - rate) + now * now * rate
        excess = product / (square + 1e-6) - (chance + _LEAST_CORRELATION)
        store(
            trends.gate, i, min(max(excess * (1 / (_FULL_CORRELATION - _LEAST_CORRELATION)), 0), 1)
        )
        store(trends.lagged_product, i, product)
        store(trends.square, i, square)
        store(trends.last, i, now)
        store(trends.level, i, level + (now - level) * _LEVEL_RATE)
