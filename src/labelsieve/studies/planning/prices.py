"""A price list, as people type it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from labelsieve.errors import InputError
from labelsieve.io import ReadOptions, find_column, read_table
from labelsieve.io.rewriting import LabelledFile
from labelsieve.studies.planning.tiers import PUBLISHED_TIERS, Tier

PUBLISHED = "published"

_SUMS = ("total", "totals", "grand total", "sum", "average")  # a sheet's last row, and no tier
_KINDS = {"": "even", "even": "even", "uniform": "even", "confusable": "confusable"}


def read_tiers(source: str | Path, options: ReadOptions) -> list[Tier]:
    """The columns are tier, price and noise, and optionally kind and shared."""
    if str(source).lower() == PUBLISHED and not Path(source).exists():
        return list(PUBLISHED_TIERS)
    options = replace(options, sheet=None)
    cells = LabelledFile.read(Path(source), None, "tier", options).cells
    names = {
        name: find_column(name, cells.columns)
        for name in ("tier", "price", "noise", "kind", "shared")
    }
    if not (names["price"] and names["noise"]) or cells.is_empty():
        raise InputError(
            "A price list needs rows, and the columns tier, price and noise. Those of "
            f"{str(source)!r} are {', '.join(map(repr, cells.columns[:12]))}."
        )
    others = [name for name in cells.columns if name not in (names["tier"], names["price"])]
    prices = read_table(
        source, ["tier"], others, options, lambda message: None
    ).features.to_series()
    if not prices.dtype.is_numeric() or prices.has_nulls():
        raise InputError("Every tier needs a price: a number, and all in one currency.")

    def texts(name: str) -> list[str]:
        column = pl.Series([""] * len(cells)) if names[name] is None else cells[str(names[name])]
        return column.cast(pl.String).fill_null("").str.strip_chars().to_list()

    shares = _shares([*texts("noise"), *texts("shared")])
    shared = [None if share == "" else share for share in shares[len(cells) :]]
    kinds: list[Any] = [_KINDS.get(text.lower(), text) for text in texts("kind")]
    rows = zip(texts("tier"), prices, shares[: len(cells)], kinds, shared, strict=True)
    return [Tier(*row) for row in rows if row[0].lower().rstrip(":") not in _SUMS]


def _shares(texts: list[str]) -> list[Any]:
    """Bare numbers are percentages if any is 1 or more."""
    numbers = (
        pl.Series(texts).str.strip_chars_end("% ").str.replace(",", ".").cast(float, strict=False)
    )
    is_percent = any(
        (n or 0) >= 1 and "%" not in text for text, n in zip(texts, numbers, strict=True)
    )
    return [
        text.lower() if number is None else number / (100 if is_percent or "%" in text else 1)
        for text, number in zip(texts, numbers, strict=True)
    ]
