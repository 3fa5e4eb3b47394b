"""Measures of accuracy and of label noise."""

from labelsieve.metrics._stream import StreamMeasures, confusion, stream_tally
from labelsieve.metrics._windows import Windows, grown_sum

__all__ = ["StreamMeasures", "Windows", "confusion", "grown_sum", "stream_tally"]
