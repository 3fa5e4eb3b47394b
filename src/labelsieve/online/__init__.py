"""Classifiers that learn from a stream whose labels are partly wrong."""

from labelsieve.online._learner import Learner
from labelsieve.online._plain import AROW, SGD, KernelSVM, PassiveAggressive, Perceptron, RADSlim
from labelsieve.online._rad import RAD
from labelsieve.online._result import RunResult
from labelsieve.online._voting import RADVoting

__all__ = [
    "AROW",
    "RAD",
    "SGD",
    "KernelSVM",
    "Learner",
    "PassiveAggressive",
    "Perceptron",
    "RADSlim",
    "RADVoting",
    "RunResult",
]
