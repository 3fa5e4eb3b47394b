"""What the checked rows say of the whole table, and of each class."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from labelsieve.compiled import Integers
from labelsieve.review.interval import Draws, Values, fewest_errors

Mask = NDArray[np.bool_]

FEW_DRAWS = 30  # with fewer, the interval of a share is over 35 points wide
_DRAWS_WORTH_THE_MODEL = 40  # so many draws weigh as much in the estimate as the model's figure


@dataclass(frozen=True)
class ErrorRate:
    """The share of wrong labels as first given, and the errors left, with 95% intervals."""

    estimate: float
    low: float
    high: float
    found: int
    left: float
    left_low: int
    left_high: int
    labelled: int
    answered: int
    random: int  # answered rows that were drawn at random


class Checks(NamedTuple):
    """An entry for each labelled row that was answered or drawn, in the order of the draws."""

    given: Integers
    is_wrong: Mask
    is_right: Mask
    is_answered: Mask
    is_random: Mask
    closed_at: Integers  # how many draws had been made by then, its own included
    is_draw: Mask  # whether it was still open when it was drawn
    guess: Values  # as in `Draws`, for those
    mean_guess: Values


def error_rate(checks: Checks, size: int, expected: float) -> ErrorRate:
    """Of `size` rows, where the model has `expected` errors in those that are not known.

    A row that is unsure or waiting counts against each end of the interval.
    """
    is_wrong, is_right, drawn = checks.is_wrong, checks.is_right, checks.is_draw
    found, is_known = int(is_wrong.sum()), is_wrong | is_right

    def closed_before_each_draw(rows: Mask | slice) -> Values:
        closed_at = np.sort(checks.closed_at[rows])
        return np.searchsorted(closed_at, checks.closed_at[drawn]).astype(float)

    guesses, means = checks.guess[drawn], checks.mean_guess[drawn]
    draws = Draws(size - closed_before_each_draw(slice(None)), guesses, means)

    def ends(ever: bool) -> tuple[int, int]:
        def fewest(is_so: Mask, is_not: Mask, draws: Draws) -> int:
            seen, closed_so = is_so[drawn].astype(float), closed_before_each_draw(is_so)
            least, most = int(is_so.sum()), size - int(is_not.sum())
            return fewest_errors(draws, seen, closed_so, least, most, ever)

        reverse = replace(draws, guess=1 - guesses, mean_guess=1 - means)
        return fewest(is_wrong, is_right, draws), size - fewest(is_right, is_wrong, reverse)

    errors = found + expected
    # The model's figure is steady but may be biased. Each draw gives one that is the reverse.
    shares = is_wrong[drawn] - guesses + means
    by_draws = (closed_before_each_draw(is_wrong) + draws.open_rows * shares)[is_known[drawn]]
    weights = ((size - is_known.sum() + 1) / draws.open_rows[is_known[drawn]]) ** 2
    errors += weights @ (by_draws - errors) / (weights.sum() + _DRAWS_WORTH_THE_MODEL)
    low, high = ends(ever=True)
    # A run of luck can rule out the truth for good. Later draws then point elsewhere.
    if len(by_draws) and not low <= np.average(by_draws, weights=weights) <= high:
        low, high = sorted(ends(ever=False))
    errors = float(np.clip(errors, low, high))
    return ErrorRate(
        estimate=errors / size,
        low=low / size,
        high=high / size,
        found=found,
        left=errors - found,
        left_low=low - found,
        left_high=high - found,
        labelled=size,
        answered=int(checks.is_answered.sum()),
        random=int(np.sum(checks.is_random & is_known)),
    )


def class_rates(checks: Checks, sizes: list[int], expected: list[float]) -> list[ErrorRate | None]:
    """For the rows with each label, if there are any.

    A draw that fell in a class is a fair one of that class's open rows. Its hedge is dropped, since
    the mean guess that it was stored with is the whole table's.
    """
    nothing = np.zeros(len(checks.given))
    unhedged = checks._replace(guess=nothing, mean_guess=nothing)
    order = np.argsort(checks.given, kind="stable")
    by_class = np.split(order, np.searchsorted(checks.given[order], np.arange(1, len(sizes))))
    return [
        error_rate(Checks._make(part[rows] for part in unhedged), size, errors) if size else None
        for rows, size, errors in zip(by_class, sizes, expected, strict=True)
    ]


def sampled_share(
    sample: Mask, size: int, known: Mask
) -> tuple[float, tuple[float, float]] | tuple[None, None]:
    """Of hits in `size` rows, by a random sample of them, and in further rows that are `known`.

    The 95% interval is Clopper and Pearson's. A sample that is too small gives nothing.
    """
    if len(sample) < FEW_DRAWS:
        return None, None
    yes, no = int(sample.sum()), int(np.sum(~sample))
    low = float(special.betaincinv(yes, no + 1, 0.025)) if yes else 0.0
    high = float(special.betaincinv(yes + 1, no, 0.975)) if no else 1.0
    shares = (np.array([yes / len(sample), low, high]) * size + known.sum()) / (size + len(known))
    estimate, low, high = shares.tolist()
    return estimate, (low, high)
