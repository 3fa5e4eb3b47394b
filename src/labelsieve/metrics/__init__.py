"""Measures of accuracy and of label noise."""

from labelsieve.metrics._bounds import Agreement, Checks
from labelsieve.metrics._robustness import (
    chance_agreement,
    equalized_loss,
    forgetting,
    kappa,
    macro_f1,
    recovery_time,
    relative_loss,
    stability,
)
from labelsieve.metrics._stream import Scored, StreamMeasures, confusion, estimate_shift
from labelsieve.metrics._windows import Windows, grown_sum
from labelsieve.metrics.matrices import commonest_mistakes, noise_matrix

__all__ = [
    "Agreement",
    "Checks",
    "Scored",
    "StreamMeasures",
    "Windows",
    "chance_agreement",
    "commonest_mistakes",
    "confusion",
    "equalized_loss",
    "estimate_shift",
    "forgetting",
    "grown_sum",
    "kappa",
    "macro_f1",
    "noise_matrix",
    "recovery_time",
    "relative_loss",
    "stability",
]
