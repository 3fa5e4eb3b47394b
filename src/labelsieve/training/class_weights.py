"""The classes that a user weights, which a command line can only spell."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from labelsieve.detect.answers import class_finder
from labelsieve.errors import InputError
from labelsieve.io import NO_LABEL
from labelsieve.models.weights import unknown_class


def for_classes(class_weight: Any, classes: NDArray[Any]) -> Any:
    """A dict comes back with every one of `classes`, so it also suits rows that lack one."""
    if not isinstance(class_weight, Mapping):
        return class_weight
    names = classes.tolist()
    place_of, named = class_finder(list(map(str, names))), {}
    for name, weight in class_weight.items():
        if (place := place_of(str(name), NO_LABEL)) == NO_LABEL:
            raise unknown_class(name, names)
        if place in named:
            raise InputError(f"The class {names[place]!r} is given two weights.")
        named[place] = float(weight)
    return {name: named.get(place, 1.0) for place, name in enumerate(names)}
