"""What the exports of annotation tools mean by a label's cell."""

import json
from collections.abc import Callable, Mapping

import polars as pl

from labelsieve.errors import InputError

_ANSWER, _ANSWERS = "answer", ("accept", "reject", "ignore")
_PRODIGY_KEYS = {"_view_id", "_input_hash", "_task_hash"}


def class_names(parquet_notes: Mapping[str, str]) -> dict[str, list[str]]:
    """For each column of class numbers in a Hugging Face file, the names of the classes."""
    try:
        features = json.loads(parquet_notes["huggingface"])["info"]["features"]
        return {
            column: list(map(str, feature["names"]))
            for column, feature in features.items()
            if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
        }
    except (KeyError, TypeError, ValueError, AttributeError):
        return {}


def by_name(numbers: pl.Series, names: list[str]) -> pl.Series:
    """-1 is no label."""
    if len(unknown := numbers.filter(~numbers.cast(pl.Int64).is_between(-1, len(names) - 1))):
        raise InputError(
            f"Column {numbers.name!r} holds class {unknown[0]}, but the file's metadata names "
            f"only {len(names)} classes. Mend the one or the other."
        )
    return numbers.replace_strict(dict(enumerate(names)), default=None, return_dtype=pl.String)


def accepted_only(
    labels: pl.Series, frame: pl.DataFrame, is_used: Callable[[str], bool]
) -> pl.Series | None:
    """The labels without those that Prodigy proposed and nobody accepted, if there are such."""
    if labels.name not in ("label", "accept") or _ANSWER not in frame:
        return None
    answers = frame[_ANSWER]
    if answers.dtype != pl.String or not answers.is_in([*_ANSWERS, ""]).all():
        return None
    if not (is_declined := answers.is_in(_ANSWERS[1:]).fill_null(False)).any():
        return None
    if not _PRODIGY_KEYS.isdisjoint(frame.columns):
        return labels.clear(len(labels)).zip_with(is_declined, labels)
    if is_used(_ANSWER):
        raise InputError(
            f"Column {_ANSWER!r} seems to accept or reject each {labels.name!r}, and a rejected "
            "one is no label. Keep only the accepted rows, or rename the column if it means "
            "something else."
        )
    return None
