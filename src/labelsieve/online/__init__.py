"""Classifiers that learn from a stream whose labels are partly wrong."""

from labelsieve.online import generators
from labelsieve.online._active import RADActive
from labelsieve.online._learner import Learner, load
from labelsieve.online._monitor import Event, Monitor
from labelsieve.online._plain import AROW, SGD, KernelSVM, PassiveAggressive, Perceptron, RADSlim
from labelsieve.online._published import PublishedRAD
from labelsieve.online._questions import Question
from labelsieve.online._rad import RAD
from labelsieve.online._result import RunResult
from labelsieve.online._voting import RADVoting

__all__ = [
    "AROW",
    "RAD",
    "SGD",
    "Event",
    "KernelSVM",
    "Learner",
    "Monitor",
    "PassiveAggressive",
    "Perceptron",
    "PublishedRAD",
    "Question",
    "RADActive",
    "RADSlim",
    "RADVoting",
    "RunResult",
    "generators",
    "load",
]
