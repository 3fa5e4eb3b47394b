"""An interval for the number of wrong labels that holds whenever the reviewer stops.

Each random draw is a fair sample of the rows that were still open, however the others were chosen.
For a supposed total of errors, bets are placed that the draws will show more, or fewer. If the
total is right, they are fair, and by Ville's inequality the wealth of either side reaches 40 with a
chance of at most 2.5%. Totals that make a side that rich are ruled out. The model's own guess for
the drawn row hedges each bet, which narrows the interval as far as the model is right.

After Waudby-Smith and Ramdas (2024), "Estimating means of bounded random variables by betting".
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]

_LOG_WEALTH = np.log(40)  # 1 / 2.5%, for each side of a 95% interval
# The stake is shared between bets that would be best after so many draws.
_HORIZONS = np.array([[30], [120], [600], [5000]])
# Most reviews are short, so most of the stake goes to the first horizons.
_SHARES = np.array([[0.65], [0.22], [0.09], [0.04]])
_MOST_AT_RISK = 0.9  # of the wealth in one bet, so that no single draw ruins it
# Of the variance, after the hedge. It sizes the bets, and cannot make them unfair.
_LEFT_UNEXPLAINED = 0.9


@dataclass(frozen=True)
class Draws:
    """An entry for each random draw, in order."""

    open_rows: Values  # how many it was drawn from
    guess: Values  # the model's chance that the row is wrong
    mean_guess: Values  # over all the open rows


def fewest_errors(
    draws: Draws, wrong: Values, closed_wrong: Values, least: int, most: int, ever: bool
) -> int:
    """The lower end. `closed_wrong` counts the errors outside the open rows at each draw.

    With `ever`, a total stays ruled out once it has been. That is narrower, and as valid.
    """

    def is_too_few(total: int) -> bool:
        return _is_too_few(draws, wrong, (total - closed_wrong) / draws.open_rows, ever)

    # Most of many classes have too few draws to rule out anything, and so need no search.
    if not len(wrong) or not is_too_few(least):
        return least
    while least < most:
        middle = (least + most) // 2
        if is_too_few(middle):
            least = middle + 1
        else:
            most = middle
    return least


def _is_too_few(draws: Draws, wrong: Values, share: Values, ever: bool) -> bool:
    """Whether the draws rule out that `share` of the open rows were wrong, or fewer."""
    share = np.clip(share, 1e-9, 1 - 1e-9)
    variance = _LEFT_UNEXPLAINED * share * (1 - share)
    stakes = np.sqrt(2 * (_LOG_WEALTH - np.log(_SHARES)) / (_HORIZONS * variance))
    stakes = np.minimum(stakes, _MOST_AT_RISK / share)
    # As much of the hedge as cannot ruin the bettor, whichever row is drawn.
    hedges = np.minimum((_MOST_AT_RISK / stakes - share) / (1 - draws.mean_guess + 1e-9), 1)
    gains = wrong - share - hedges * (draws.guess - draws.mean_guess)
    wealth = np.log(_SHARES) + np.cumsum(np.log1p(stakes * gains), axis=1)
    return bool(
        np.logaddexp.reduce(wealth if ever else wealth[:, -1:], axis=0).max() >= _LOG_WEALTH
    )
