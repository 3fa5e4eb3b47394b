"""Measures of accuracy and of label noise."""

from labelsieve.metrics._matrices import commonest_mistakes, noise_matrix
from labelsieve.metrics._stream import StreamMeasures, confusion, stream_tally
from labelsieve.metrics._windows import Windows, grown_sum

__all__ = [
    "StreamMeasures",
    "Windows",
    "commonest_mistakes",
    "confusion",
    "grown_sum",
    "noise_matrix",
    "stream_tally",
]
