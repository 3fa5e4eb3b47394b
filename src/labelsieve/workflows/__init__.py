"""Whole jobs, from files to files."""

from labelsieve.workflows._demo import demo
from labelsieve.workflows._learning import learn
from labelsieve.workflows._summary import Period, StreamSummary, Window, noise_matrix

__all__ = ["Period", "StreamSummary", "Window", "demo", "learn", "noise_matrix"]
