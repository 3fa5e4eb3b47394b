"""What a reviewer may say of a row."""

import difflib
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from labelsieve.errors import InputError
from labelsieve.io import label_codes, loose_label

# An answer is a class's place among the classes, or one of these.
UNANSWERED, UNSURE, NONE_OF_THESE = -1, -2, -3
DISPUTED = -4  # reviewers disagree, and nobody has settled it

_WORDS = dict.fromkeys(("unsure", "not sure", "?", "don't know"), UNSURE)
_WORDS |= dict.fromkeys(("none", "none of these", "neither"), NONE_OF_THESE)


def answer_code(answer: Hashable, classes: Sequence[Hashable]) -> int:
    """A class comes before a word that is spelt like it. No answer ever makes a new class."""
    if answer is None:
        return UNSURE
    if answer in classes:
        return classes.index(answer)
    spelt, names = loose_label(str(answer)), [loose_label(str(name)) for name in classes]
    if names.count(spelt) == 1:
        return names.index(spelt)
    if spelt in _WORDS:
        return _WORDS[spelt]
    near = difflib.get_close_matches(spelt, names, 1)
    hint = f"Did you mean {classes[names.index(near[0])]!r}? " if near else ""
    raise InputError(f"{answer!r} is no class. {hint}Give a class, 'unsure' or 'none of these'.")


def checked_positions(rows: ArrayLike, count: int) -> NDArray[np.intp]:
    """One row or several, of a table of `count`."""
    positions = np.atleast_1d(rows)
    if positions.size and (
        positions.dtype.kind not in "iu" or not 0 <= positions.min() <= positions.max() < count
    ):
        raise InputError(f"Rows are given by their positions, from 0 to {count - 1:,}.")
    return positions.astype(np.intp)


def answer_codes(rows: ArrayLike, answers: Any, classes: Sequence[Hashable]) -> NDArray[np.intp]:
    """One for each of `rows`. A single row has its answer by itself, and not in a list."""
    which, names = label_codes([answers] if np.ndim(rows) == 0 else answers, None)
    if len(which) != (count := len(np.atleast_1d(rows))):
        raise InputError(f"There are {count:,} rows and {len(which):,} answers.")
    return np.array([answer_code(name, classes) for name in names], np.intp)[which]


def stored_answer(code: int, classes: Sequence[str]) -> tuple[str, str | None]:
    """Its kind and its class, as a log of answers has them."""
    return (
        ("class", classes[code])
        if code >= 0
        else ("none" if code == NONE_OF_THESE else "unsure", None)
    )


def class_finder(classes: Sequence[str]) -> Callable[[str, int], int]:
    """Gives a name's place in `classes`, which may spell it another way, or else the default."""
    codes = {loose_label(name): code for code, name in enumerate(classes)}
    codes |= {name: code for code, name in enumerate(classes)}
    return lambda name, default: codes.get(name, codes.get(loose_label(name), default))


def is_same_label(one: str | None, other: str | None) -> bool:
    return loose_label(one or "") == loose_label(other or "")
