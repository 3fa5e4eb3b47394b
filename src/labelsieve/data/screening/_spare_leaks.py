"""Whether an estimator, which has no notes to say so in, may leave out a record of its labels."""

from typing import Any

from labelsieve.data import Targets, Typed
from labelsieve.data.screening._leaks import _SAMPLE, LABEL_COPY, LABEL_ORDER
from labelsieve.data.screening._opinion import Opinion
from labelsieve.data.screening._suspects import balanced_rows
from labelsieve.data.screening._unused import unused


def has_spare_leaks(columns: list[Typed], targets: Targets, use: Any) -> bool:
    """Where no other column tells the classes apart, the one that does is what they rest on."""
    left_out = unused(columns, use, targets)
    others = [column for column in columns if column.name not in left_out]
    if not others or not {LABEL_COPY, LABEL_ORDER} & set(left_out.values()):
        return False
    rows = balanced_rows(targets.given, _SAMPLE)
    return Opinion.of(others, rows, targets.given[rows], len(targets.classes)).is_informed
