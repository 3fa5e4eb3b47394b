"""A learner's arguments: their checks, and changing them later."""

import inspect
import math
from numbers import Integral, Real
from typing import Any

from labelsieve.errors import InputError


def checked_seed(seed: int) -> int:
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"seed is {seed!r}. It must be a whole number from 0.")
    return seed


def checked_positive(name: str, value: float) -> float:
    if not isinstance(value, Real) or not 0 < value < math.inf:
        raise InputError(f"{name} is {value!r}. It must be a number above 0.")
    return value


def unlearned(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings, with a fresh copy of any model among them."""
    return {k: value.clone() if hasattr(value, "clone") else value for k, value in settings.items()}


class Setting:
    """An argument that is kept as an attribute. Setting it again takes effect, or is refused.

    The learner is made anew, so that its constructor checks and applies the value, and then takes
    over what it had learned. With no `__get__` here, reading the attribute costs nothing.
    """

    def __init__(self, kind: Any, name: str) -> None:
        self._kind, self._name = kind, name

    def __set__(self, learner: Any, value: Any) -> None:
        own, name = vars(learner), self._name
        if own.setdefault(name, value) is value:
            return
        if learner.classes_in_order and name in learner._fixed_settings:
            if own[name] == value:
                return
            raise InputError(
                f"{name} cannot change once a {type(learner).__name__} has learned. Make a new "
                "one, or set it on a clone()."
            )
        settings = {one: own[one] for one in inspect.signature(self._kind).parameters}
        changed = self._kind(**settings | {name: value})
        if learner.classes_in_order:
            changed._take_over(learner)
        own.update(vars(changed), _announced=learner._announced)
