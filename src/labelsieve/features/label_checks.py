"""What only the features can tell about a column of labels, such as whether AA and Aa differ."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from labelsieve.errors import InputError
from labelsieve.features.measurements import refuse_whole_measurements, stands_apart
from labelsieve.features.screening import tells_labels, unused
from labelsieve.io import (
    MINUS_ONE,
    Table,
    Targets,
    doubtful_minus_one,
    factorized,
    loose_label,
    minus_one_beside,
)

_FEWEST_ROWS = 10  # of a spelling; fewer cannot show that it is a class


def refuse_distinct_spellings(features: pl.DataFrame, typed: pl.Series, classes: pl.Series) -> None:
    """Stop if the features speak against the way in which the `typed` labels became `classes`."""
    spellings = typed.cast(pl.String).str.strip_chars()
    if (numbers := classes.cast(pl.Float64, strict=False)).count() == classes.count():
        refuse_whole_measurements(features, numbers)
    _refuse_doubtful_minus_one(features, spellings, classes)
    _refuse_merged_classes(features, spellings, classes)


def _refuse_doubtful_minus_one(
    features: pl.DataFrame, spellings: pl.Series, classes: pl.Series
) -> None:
    """Rows with no label look like those of the classes. The rows of a class look different."""
    distinct = spellings.drop_nulls().unique()
    marks = [spelling for spelling in distinct if loose_label(spelling) == MINUS_ONE]
    if not marks:
        return
    is_marked = spellings.is_in(marks).fill_null(False)
    is_class = bool(classes.filter(is_marked).count())
    others = set(map(loose_label, classes.filter(~is_marked).drop_nulls().unique().cast(pl.String)))
    if minus_one_beside(others) == "class":
        return
    rows = (is_marked | classes.is_not_null()).arg_true()
    # A labelling rule abstains on most rows, and on ones that the features can tell.
    is_like_rule = others == {"0"} or ("0" in others and is_marked.sum() > len(rows) / 2)
    places = np.where(is_marked, 0, 1 + factorized(classes.cast(pl.String))[0])[rows]
    if (is_class and is_like_rule) or is_class != _is_own_class(features[rows], places):
        raise doubtful_minus_one(f"column {spellings.name!r}")


def _is_own_class(features: pl.DataFrame, places: NDArray[np.intp]) -> bool:
    """Place 0, by its rows' cells, and not by an id or a column that says which were labelled."""
    if min(np.sum(places == 0), np.sum(places > 0)) < _FEWEST_ROWS:
        return False
    left_out = unused(list(Table(features).typed()), (), Targets.of(places == 0, None))
    features = features.drop(map(str, left_out))
    return bool(features.width) and stands_apart(features, places)


def _refuse_merged_classes(
    features: pl.DataFrame, spellings: pl.Series, classes: pl.Series
) -> None:
    labels = pl.DataFrame({"class": classes, "spelling": spellings})
    if labels["spelling"].n_unique() <= classes.n_unique():
        return
    common = labels.with_row_index().drop_nulls().filter(pl.len().over("spelling") >= _FEWEST_ROWS)
    for rows in common.partition_by("class"):
        if rows["spelling"].n_unique() > 1 and _tell_apart(
            features[rows["index"]], rows["spelling"]
        ):
            both = " and ".join(map(repr, rows["spelling"].unique().sort()))
            raise InputError(
                f"The labels {both} differ only in spelling, yet the features tell them "
                "apart. Pass --labels exact if they are different classes, or --labels loose "
                "if they are one."
            )


def _tell_apart(features: pl.DataFrame, spellings: pl.Series) -> bool:
    """Whether they tell the commonest spelling from the others."""
    labels = (spellings == spellings.mode().sort()[0]).to_numpy().astype(np.int32)
    return tells_labels(list(Table(features).typed()), labels, 2)
