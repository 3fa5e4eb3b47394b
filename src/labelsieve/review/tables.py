"""The columns of an audit's tables, for its frames and for its files alike."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from labelsieve.detect.annotations import Annotations, Annotator
from labelsieve.detect.consensus import crowd_matrix, worth_of_a_vote
from labelsieve.detect.detector import Detector
from labelsieve.detect.transition import Matrix
from labelsieve.detect.verdicts import KINDS, Verdicts
from labelsieve.io import NO_LABEL

Codes = NDArray[np.integer]
Naming = Callable[[NDArray[Any], Codes], Any]  # from names, and places among them, to a column


def named_in_polars(names: NDArray[Any], codes: Codes) -> pl.Series:
    places = np.where(codes == NO_LABEL, len(names), codes)
    return pl.Series([*names.tolist(), None], strict=False).gather(places)


def named_in_numpy(names: NDArray[Any], codes: Codes) -> NDArray[Any]:
    return (np.array([*names, None], object) if np.any(codes == NO_LABEL) else names)[codes]


def verdict_columns(verdicts: Verdicts, classes: NDArray[Any], named: Naming) -> dict[str, Any]:
    return {
        "row": np.arange(len(verdicts.given)),
        "given": named(classes, verdicts.given),
        "suggested": named(classes, verdicts.suggested),
        "p_wrong": verdicts.p_wrong,
        "flagged": verdicts.flagged,
        "kind": named(np.array(KINDS, object), verdicts.kind),
    }


def flagged_rows(verdicts: Verdicts) -> NDArray[np.intp]:
    ranking = verdicts.ranking()
    return ranking[verdicts.flagged[ranking]]


def evidence_columns(
    detector: Detector, rows: NDArray[np.intp], given: Codes, classes: NDArray[Any], named: Naming
) -> dict[str, Any]:
    nearest = detector.nearest(rows)
    return {
        "row": np.broadcast_to(rows[:, None], nearest.shape)[nearest >= 0],
        "near_row": nearest[nearest >= 0],
        "near_label": named(classes, given[nearest[nearest >= 0]]),
    }


def consensus_columns(
    annotations: Annotations, chances: Matrix, classes: NDArray[Any], named: Naming
) -> dict[str, Any]:
    return {
        "row": np.arange(len(chances)),
        "consensus": named(classes, chances.argmax(axis=1)),
        "confidence": chances.max(axis=1),
        "votes": np.bincount(annotations.votes.rows, minlength=len(chances)),
        "worth": worth_of_a_vote(crowd_matrix(annotations.votes, chances), chances),
    }


def annotator_table(annotators: list[Annotator]) -> pl.DataFrame:
    def confusions(one: Annotator) -> str:
        return "; ".join(f"{true} as {vote} ({share:.0%})" for true, vote, share in one.confusions)

    return pl.DataFrame(
        [(one.name, one.votes, one.accuracy, confusions(one)) for one in annotators],
        {
            "annotator": pl.String,
            "votes": pl.Int64,
            "accuracy": pl.Float64,
            "confusions": pl.String,
        },
        orient="row",
    )
