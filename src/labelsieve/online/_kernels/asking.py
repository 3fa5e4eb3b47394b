"""Which rows go to an expert.

Each labelled row earns credit, and a question spends 1, so the budget holds at every moment. The
bar for doubt falls as credit piles up, which makes the questions follow the budget with no tuning.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsieve.compiled import Floats, inlined
from labelsieve.compiled.maths import largest_at, random_below

NEVER, BY_DOUBT, AT_RANDOM = range(3)
_DOUBTFUL = 0.2  # the p_wrong above which a row is asked about when there is no budget

_RANDOM_SHARE = 0.2  # of the budget: without it, a mistake that the model is sure of stays hidden
_CREDIT_PER_FOLD = 6.0  # the bar falls by a factor of e with each so many unspent questions
_RANDOM_SPENDING = 0.02  # of the credit, a row; less spreads the random questions more thinly
_MOST_CREDIT = 200.0  # questions saved up: bounds the burst that an expert can get

QueryState = NDArray[Any]  # one record of `_FIELDS`

_FIELDS = np.dtype(
    [
        ("policy", np.int64),
        ("budget", np.float64),  # NaN for none
        ("credit", np.float64),
        ("generator", np.uint64, (1,)),
        ("row", np.int64),  # in the call: where it stopped to ask, or is to go on
        ("answer", np.int64),  # that row's true class, or -1
        ("learned", np.int64),  # how many rows had been learned before the one that is answered
    ]
)


def new_query_state() -> QueryState:
    """One that never asks."""
    return np.zeros(1, _FIELDS)


@inlined
def asks(query: Any, posterior: Floats, label: int, classes: int) -> bool:
    """Whether to ask about the row that has just been judged. If so, it is paid for."""
    is_unlimited, is_doubtful = np.isnan(query.budget), posterior[label] < 1 - _DOUBTFUL
    income = 1.0 * is_doubtful if is_unlimited else query.budget
    query.credit = min(query.credit + income, _MOST_CREDIT)
    draw = random_below(query.generator, 2**30) * 2.0**-30
    if query.policy == AT_RANDOM:
        wanted = draw < query.credit * _RANDOM_SPENDING
    else:
        doubt = 1 - posterior[largest_at(posterior, classes)]
        chance = _RANDOM_SHARE * income + (doubt * np.exp(query.credit / _CREDIT_PER_FOLD)) ** 3
        wanted = is_unlimited or draw < chance
    if wanted and query.credit >= 1 + 1e-9 * (income < 1):  # a sum of fractions may be too high
        query.credit -= 1
        return True
    return False
