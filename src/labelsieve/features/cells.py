"""The numbers that stand for one cell. Nothing here has state, so no vocabulary ever grows."""

import math
import re
import unicodedata
import zlib
from collections.abc import Hashable
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np

# A feature is a column and one of these aspects of its cells.
Feature = tuple[Hashable, str]
NUMBER, CATEGORY = "number", "category"
DATE_ASPECTS = ("day", "hour", "weekday", "season")

Seconds = TypeVar("Seconds", float, np.ndarray)

UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Japanese and Chinese: each character is a word
_WORD = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")
HAS_WORDS = re.compile(rf"[\s{UNSPACED}]")
_FIRST_DAY_OF_2020 = int(np.datetime64("2020-01-01").astype(int))
_CACHED_LENGTH = 200  # longer texts rarely repeat, and would fill the cache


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
