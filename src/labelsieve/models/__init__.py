"""Batch learners: the cross-fitted committee. `robust`, which needs scikit-learn, builds on it."""

from labelsieve.models._bins import Bins
from labelsieve.models._grouping import first_copies
from labelsieve.models._notes import notes_on
from labelsieve.models._verdicts import KINDS, Verdicts, informative_posterior

__all__ = [
    "KINDS",
    "Bins",
    "Verdicts",
    "first_copies",
    "informative_posterior",
    "notes_on",
]
