"""The current row as the models read it: standardised numbers, and tokens for what is no number."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelsieve.compiled import Counters, Floats, counters, f32, full, inlined, kernel, u64, zeros
from labelsieve.compiled.lanes import WIDTH, Lanes, first_lane, load, sqrt, store, where
from labelsieve.compiled.maths import first, is_due, rough_log
from labelsieve.features.stream_encoder import LARGEST, Rows

MISSING = -3 * LARGEST  # below every value, so that a tree can split it off

# Standard deviations. Values are squashed logarithmically between them: lower tames heavy tails,
# and blurs the extremes.
_STRAIGHT_UP_TO, _LARGEST_Z = 1.2, 3.5
_OUTLIER_Z = 8.0  # no value counts as farther out, so that one cannot spoil the spread
# The rows between updates of the scales, and their memory: more keep the inputs steady, and follow
# a shift later.
_LONGEST_SPELL, _REMEMBERED_ROWS = 512, 20_000
# Stands in for zero, so that fading means never become subnormal, which is slow.
_TRACE = 1e-6


class Moments(NamedTuple):
    rows: Floats
    mean: Floats
    variance: Floats


class Inputs(NamedTuple):
    raw: Floats
    z: Floats
    is_category: Floats
    is_usual: Floats  # 1 where most recent rows had a value
    inverse_spread: Floats  # 0 until the feature has varied
    settled: Moments  # in use; changes only when a spell ends
    spell: Moments  # since then
    token_hashes: NDArray[np.uint32]  # the first, 0, is the bias
    ones: Floats
    token_count: Counters
    rows: Counters  # learned so far
    spell_start: Counters
    spell_end: Counters


class Tokens(NamedTuple):
    hashes: NDArray[np.uint32]
    values: Floats
    scale: float


def new_inputs(features: int) -> Inputs:
    return Inputs(
        raw=zeros(features),
        z=zeros(features),
        is_category=zeros(features),
        is_usual=zeros(features),
        inverse_spread=zeros(features),
        settled=Moments(*zeros(3, features)),
        spell=Moments(*zeros(3, features)),
        token_hashes=np.zeros(features + 1, np.uint32),
        ones=full(1, features + 1),
        token_count=counters(),
        rows=counters(),
        spell_start=counters(),
        spell_end=counters(),
    )


@inlined
def standardised(raw: Lanes, mean: Lanes, inverse_spread: Lanes) -> Lanes:
    z = (raw - mean) * inverse_spread
    beyond = min(max(abs(z) - _STRAIGHT_UP_TO, 0), 1e9)
    size = min(min(abs(z), _STRAIGHT_UP_TO) + rough_log(1 + beyond), _LARGEST_Z)
    return where(raw > MISSING, where(z < 0, 0 - size, size), 0) + _TRACE


@inlined
def token_hash(feature: int, value: float) -> int:
    bits = np.float32(value).view(np.uint32)
    key = u64(bits) + (u64(feature + 1) << u64(32))
    return (key * u64(0x9E3779B97F4A7C15)) >> u64(32)


@inlined
def read_row(inputs: Inputs, values: Floats) -> None:
    width, count = len(values), 1
    for j in range(width):
        inputs.raw[j] = values[j]
    for i in range(0, len(inputs.raw), WIDTH):
        raw = first(width, i, load(inputs.raw, i), MISSING)
        raw = where(abs(raw) < LARGEST, raw + 0, MISSING)  # adding 0 turns -0 into 0
        store(inputs.raw, i, raw)
        z = standardised(raw, load(inputs.settled.mean, i), load(inputs.inverse_spread, i))
        store(inputs.z, i, z)
        # A category is a token. So is the mere presence of a feature that most rows lack.
        is_token = (raw > MISSING) & (load(inputs.is_category, i) >= load(inputs.is_usual, i))
        for j in range(i + first_lane(is_token), i + WIDTH):
            if inputs.raw[j] > MISSING / 2 and inputs.is_category[j] >= inputs.is_usual[j]:
                inputs.token_hashes[count] = token_hash(
                    j, abs(inputs.raw[j] * inputs.is_category[j])
                )
                count += 1
    inputs.token_count[0] = count


@inlined
def row_tokens(inputs: Inputs, rows: Rows, row: int) -> tuple[Tokens, Tokens]:
    """The bias and categories, and the words, which in a long text count for less each."""
    start, stop, count = rows.word_starts[row], rows.word_starts[row + 1], inputs.token_count[0]
    word_scale = f32(1) / np.sqrt(f32(1 + (stop - start) / 16))
    return (
        Tokens(inputs.token_hashes[:count], inputs.ones[:count], f32(1)),
        Tokens(rows.word_hashes[start:stop], rows.word_values[start:stop], word_scale),
    )


@inlined
def learn_scale(inputs: Inputs) -> bool:
    """Count the row as learned, and say whether the scale has changed."""
    spell = inputs.spell
    for i in range(0, len(inputs.raw), WIDTH):
        raw, centre = load(inputs.raw, i), load(inputs.settled.mean, i)
        reach = min(_OUTLIER_Z / load(inputs.inverse_spread, i), 1e15)
        value = min(max(raw, centre - reach), centre + reach)
        seen = where((raw > MISSING) & (load(inputs.is_category, i) == 0), 1, 0)
        count = load(spell.rows, i) + seen
        share, offset = seen / max(count, 1), value - load(spell.mean, i)
        store(spell.rows, i, count)
        store(spell.mean, i, load(spell.mean, i) + share * offset)
        store(spell.variance, i, (1 - share) * (load(spell.variance, i) + share * offset * offset))
    row = inputs.rows[0]
    inputs.rows[0] += 1
    if not is_due(inputs.spell_end, row, min(row // 3, _LONGEST_SPELL)):
        return False
    _settle(inputs)
    return True


@kernel
def _settle(inputs: Inputs) -> None:
    old, new = inputs.settled, inputs.spell
    for i in range(0, len(inputs.raw), WIDTH):
        count, variance = load(new.rows, i), load(new.variance, i)
        old_mean, old_variance = load(old.mean, i), load(old.variance, i)
        # A spread far above the recent one came from a wild value among the first rows.
        is_spoilt = (variance > 0) & (variance * 1e4 < old_variance) & (count > 7)
        old_count = where(is_spoilt, 0, min(load(old.rows, i), _REMEMBERED_ROWS))
        share, offset = count / max(count + old_count, 1), load(new.mean, i) - old_mean
        variance = (1 - share) * (old_variance + share * offset * offset) + share * variance
        store(old.rows, i, old_count + count)
        store(old.mean, i, where(old_count > 0, old_mean + share * offset, load(new.mean, i)))
        store(old.variance, i, variance)
        store(inputs.inverse_spread, i, where(variance > 1e-30, 1 / sqrt(variance), 0))
        store(inputs.is_usual, i, where(2 * count >= inputs.rows[0] - inputs.spell_start[0], 1, 0))
        for moment in new:
            store(moment, i, 0)
    inputs.spell_start[0] = inputs.rows[0]
