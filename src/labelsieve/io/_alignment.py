"""pandas objects name their rows, so pairing two of them by position can be a silent mistake."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

from labelsieve.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])

# The arguments that have an entry for each row.
_BY_ROW = ("X", "y", "groups", "proba", "trusted", "original", "truth", "sample_weight")


def pairs_rows(function: Function) -> Function:
    """For a function that pairs its arguments' rows by position."""

    @functools.wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        if sum(hasattr(one, "iloc") for one in (*arguments, *keywords.values())) > 1:
            given = inspect.signature(function).bind(*arguments, **keywords).arguments
            _check_indexes({name: given.get(name) for name in _BY_ROW})
        return function(*arguments, **keywords)

    return cast(Function, checked)


def _check_indexes(parts: dict[str, Any]) -> None:
    """Refuses two whose indexes show that their rows do not correspond.

    They are not aligned: an index that was reset looks just like one that is in another order.
    """
    indexed = [(name, part.index) for name, part in parts.items() if hasattr(part, "iloc")]
    for name, index in indexed[1:]:
        first, its_index = indexed[0]
        if len(index) != len(its_index) or index.equals(its_index):
            continue
        is_reordered = index.isin(its_index).all() and its_index.isin(index).all()
        # One that merely counts, as a new Series has, says nothing against the other.
        if is_reordered or not (_counts(index) or _counts(its_index)):
            how = "the same index in different orders" if is_reordered else "different indexes"
            raise InputError(
                f"{first} and {name} have {how}. To pair their rows by index, pass "
                f"{name}.loc[{first}.index]. To pair them by position, pass {name}.to_numpy()."
            )


def _counts(index: Any) -> bool:
    return bool(index.dtype.kind in "iu" and index.is_monotonic_increasing)
