"""What users are told of their input: the one exception that it raises, and notes."""

from collections.abc import Callable, Iterable
from typing import TypeVar

Choice = TypeVar("Choice")


class InputError(ValueError):
    """The data or a setting cannot be used. The message says why, and what to do.

    Examples
    --------
    >>> import labelsieve as ls
    >>> try:
    ...     ls.best_triple({"a": [0]}, [0])
    ... except ls.InputError as error:
    ...     print(error)
    A vote of three needs the predictions of at least three models.
    """


def checked_choice(name: str, value: Choice, choices: Iterable[object]) -> Choice:
    if value not in choices:
        raise InputError(f"{name} is {value!r}. It must be one of {', '.join(map(repr, choices))}.")
    return value


class Notes:
    """Keeps each remark for the summary, once, and passes it on at once."""

    def __init__(
        self, on_note: Callable[[str], None] | None = None, earlier: list[str] | None = None
    ) -> None:
        self.all = [] if earlier is None else earlier
        self._on_note = on_note

    def __call__(self, message: str) -> None:
        if message not in self.all:
            self.all.append(message)
        if self._on_note:
            self._on_note(message)
