"""What a Python value is as a cell: missing, a number, a date or a text."""

import datetime
import decimal
import math
import numbers
from collections.abc import Hashable
from typing import Any

import numpy as np

from labelsieve.errors import InputError

_EPOCH = datetime.datetime(1970, 1, 1)


def is_missing(value: Any) -> bool:
    """None, NaN, and the missing values of pandas and NumPy."""
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def plain_cell(name: Hashable, value: Any) -> tuple[str, Any]:
    """What a Python value is: `("number", float)`, `("date", seconds)`, `("text", str)`."""
    if isinstance(value, str):
        return "text", value
    if not hasattr(value, "__len__") and is_missing(value):
        return "number", math.nan
    if isinstance(value, np.datetime64):
        return "date", float(value.astype("datetime64[us]").astype(np.int64)) / 1e6
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return "number", float(np.timedelta64(value, "us").astype(np.int64)) / 1e6
    if isinstance(value, numbers.Real | decimal.Decimal | np.bool_):
        return "number", float(value)
    if isinstance(value, datetime.datetime):
        utc = value.replace(tzinfo=None) - (value.utcoffset() or datetime.timedelta())
        return "date", (utc - _EPOCH).total_seconds()
    if isinstance(value, datetime.date):
        return "date", (value - _EPOCH.date()).total_seconds()
    if isinstance(value, datetime.time):
        return "number", value.hour * 3600.0 + value.minute * 60 + value.second
    raise InputError(
        f"Column {name!r} holds a {type(value).__name__}. A cell must be a number, text, a date "
        "or None: spread it over several columns, or leave the column out."
    )
