"""Whether two spellings of a label, such as AA and Aa, are really two classes."""

import numpy as np
import polars as pl

from labelsieve.errors import InputError

_FEWEST_ROWS = 10
_MOST_ROWS = 2000
_LOG_ODDS = 10  # by chance, the features win by this much less than once in 20,000 tables


def refuse_distinct_spellings(features: pl.DataFrame, typed: pl.Series, classes: pl.Series) -> None:
    """Stop if the features predict which spelling of a class a row has."""
    labels = pl.DataFrame({"class": classes, "spelling": typed.cast(pl.String).str.strip_chars()})
    if labels["spelling"].n_unique() <= classes.n_unique():
        return
    common = labels.with_row_index().drop_nulls().filter(pl.len().over("spelling") >= _FEWEST_ROWS)
    for rows in common.partition_by("class"):
        if rows["spelling"].n_unique() > 1:
            rows = rows.sample(min(len(rows), _MOST_ROWS), shuffle=True, seed=0)
            if _evidence(features[rows["index"]], rows["spelling"]) > _LOG_ODDS:
                spellings = " and ".join(map(repr, rows["spelling"].unique().sort()))
                raise InputError(
                    f"The labels {spellings} differ only in spelling, yet the features tell them "
                    "apart. Pass --labels exact if they are different classes, or --labels loose "
                    "if they are one."
                )


def _evidence(features: pl.DataFrame, spellings: pl.Series) -> float:
    """How much better than the best constant the features predict the commonest spelling."""
    from labelsieve.online import RADSlim  # most audits can do without the stream learners

    is_usual = (spellings == spellings.mode().sort()[0]).to_numpy()
    result = RADSlim().run(features, is_usual)
    sure = np.clip(np.nan_to_num(result.confidence, nan=0.5), 0.05, 0.95)
    predicted = np.where(result.predicted_codes == result.given_codes, sure, 1 - sure)
    constant = np.where(is_usual, is_usual.mean(), 1 - is_usual.mean())
    return float(np.log(predicted / constant).sum())
