"""Noise: planting it, and the transition matrices that describe it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from labelsieve.noise._corruption import even_matrix, flip_labels, next_class_matrix
from labelsieve.noise.spec import Spec

if TYPE_CHECKING:
    from labelsieve.noise.planting import Corrupted, Corrupter, corrupt

__all__ = [
    "Corrupted",
    "Corrupter",
    "Spec",
    "corrupt",
    "even_matrix",
    "flip_labels",
    "next_class_matrix",
]


def __getattr__(name: str) -> Any:
    if name in __all__:  # on first use: they need SciPy, which streams do without
        return getattr(import_module("labelsieve.noise.planting"), name)
    raise AttributeError(f"module 'labelsieve.noise' has no attribute {name!r}")
