"""The numbers that stand for one cell. Nothing here has state, so no vocabulary ever grows."""

import datetime
import decimal
import math
import numbers
import re
import unicodedata
import zlib
from collections.abc import Hashable
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np

from labelsieve.errors import InputError

# A feature is a column and one of these aspects of its cells.
Feature = tuple[Hashable, str]
NUMBER, CATEGORY = "number", "category"
DATE_ASPECTS = ("day", "hour", "weekday", "season")

Seconds = TypeVar("Seconds", float, np.ndarray)

UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Japanese and Chinese: each character is a word
_WORD = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")
HAS_WORDS = re.compile(rf"[\s{UNSPACED}]")
_EPOCH = datetime.datetime(1970, 1, 1)
_FIRST_DAY_OF_2020 = 18262
_CACHED_LENGTH = 200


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


def date_features(seconds: Seconds) -> tuple[Seconds, ...]:
    """The `DATE_ASPECTS` of seconds since 1970."""
    days = seconds / 86400
    # Counting from a recent day leaves float32 enough digits for minutes.
    return days - _FIRST_DAY_OF_2020, seconds % 86400 / 3600, (days // 1 + 3) % 7, days % 365.2425


def text_features(name: Hashable, text: str) -> tuple[float, tuple[int, ...]]:
    """A code for the whole text (NaN if blank), and a hash of each word if it has several."""
    return (_cached if len(text) < _CACHED_LENGTH else _text_features)(name, text)


def plain_text(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).strip()
    # Letter case matters in short codes, such as the genotypes AA and Aa.
    return text.casefold() if len(text) > 2 or text.casefold() == "no" else text


def _text_features(name: Hashable, text: str) -> tuple[float, tuple[int, ...]]:
    text = plain_text(text)
    if not text:
        return math.nan, ()
    code = float(_hashed(text) & 0x7FFFFF)  # exact in float32
    if not HAS_WORDS.search(text):
        return code, ()
    salt = name_hash(name)
    return code, tuple(sorted({_hashed(word, salt) for word in set(_WORD.findall(text))}))


_cached = lru_cache(maxsize=2**14)(_text_features)


def name_hash(name: Hashable) -> int:
    return _hashed(str(name).casefold())


def _hashed(text: str, salt: int = 0) -> int:
    return zlib.crc32(text.encode(errors="surrogatepass"), salt)


def feature_order(feature: Feature) -> tuple[Any, ...]:
    """Sorts features by name, x2 before x10, so that the order of the columns does not matter."""
    name, aspect = feature
    parts = re.split(r"(\d{1,18})", re.sub(r"[\s_-]", "", str(name).casefold()))
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], repr(name), aspect
