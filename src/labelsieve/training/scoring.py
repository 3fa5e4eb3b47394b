"""What a model predicts for rows that it did not see, against labels that no model has cleaned."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import clone

from labelsieve.detect.grouping import FEWEST_GROUPS, first_copies, group_codes
from labelsieve.detect.verdicts import Verdicts
from labelsieve.errors import InputError
from labelsieve.features.folds import stratified_folds
from labelsieve.features.labelled import Labelled
from labelsieve.features.matching import typed_columns
from labelsieve.features.preparing import Choices
from labelsieve.io import NO_LABEL, Targets
from labelsieve.models.robust import RobustClassifier
from labelsieve.models.weighted_committee import true_class_weights
from labelsieve.models.weights import weighted_chances
from labelsieve.training.answers import Codes, Mask

_FOLDS = 5


@dataclass(frozen=True)
class ClassScore:
    """Against the given labels and the answers, so wrong labels move these figures."""

    name: str
    rows: int  # scored rows with this label
    predicted: int  # scored rows that the model gives this class
    precision_given: float | None  # None if it is never predicted
    recall_given: float | None  # None if no scored row has the label


class Predictions(NamedTuple):
    """Classes are places in the model's."""

    labels: Codes
    guesses: Codes

    @classmethod
    def out_of_fold(cls, model: RobustClassifier, verdicts: Verdicts, labels: Codes) -> Self:
        """Of the committee, for every labelled row."""
        rows = labels != NO_LABEL
        return cls(labels[rows], likeliest(verdicts, model.classes_, model.class_weight)[rows])

    @classmethod
    def of_twin(
        cls,
        model: RobustClassifier,
        table: Labelled,
        trusted: Mask,
        original: pl.Series | None,
        labels: Codes,
        seed: int,
    ) -> Self:
        """Of a twin of any model, which is fitted without a fifth of the rows."""
        test, groups = _held_out(table, labels, seed)
        twin, known = clone(model), table.classes.clone().scatter(test, None)
        twin.fit_and_judge(table.features, known, groups, trusted, original, Choices.progress)
        guesses = twin.predict(table.features[test])
        return cls(labels[test], Targets(model.classes_, labels[test]).places_of(guesses))

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.labels == self.guesses))

    @property
    def accuracy_of_guessing(self) -> float:
        return float(np.bincount(self.labels).max() / len(self.labels))

    def by_class(self, names: list[str]) -> list[ClassScore]:
        counts = (
            np.bincount(codes[codes != NO_LABEL], minlength=len(names)).tolist()
            for codes in (self.labels, self.guesses, self.labels[self.labels == self.guesses])
        )
        return [
            ClassScore(name, rows, guessed, _share(right, guessed), _share(right, rows))
            for name, rows, guessed, right in zip(names, *counts, strict=True)
        ]


def _held_out(table: Labelled, labels: Codes, seed: int) -> tuple[NDArray[np.intp], Any]:
    """A share of each class, in whole groups or sets of copies, and the groups for the twin."""
    rows = np.flatnonzero(labels != NO_LABEL)
    if table.groups is None:
        groups = first_copies(typed_columns(table.features))[rows]
    else:
        groups = group_codes(table.groups, len(labels))[rows]
    if (count := len(np.unique(groups))) < FEWEST_GROUPS:
        raise InputError(
            f"The labelled rows make {count} independent groups, and it takes {FEWEST_GROUPS} to "
            "score a model on some that it did not see. Add rows, or choose a finer group."
        )
    folds = stratified_folds(labels[rows], groups, _FOLDS, np.random.default_rng(seed).permutation)
    # With one group held out, too few may be left to judge each other.
    return rows[folds == folds.min()], table.groups if count > FEWEST_GROUPS else None


def likeliest(verdicts: Verdicts, classes: NDArray[Any], class_weight: Any) -> Codes:
    """Each row's class, as a committee with these weights predicts it out of fold."""
    proba = verdicts.proba
    if class_weight is not None:
        proba = weighted_chances(proba, true_class_weights(class_weight, classes, verdicts))
    return proba.argmax(axis=1).astype(np.int32)


def as_first_given(taught: Targets, trusted: Mask, original: Any) -> Codes:
    """The answers and the labels as given, and not those that a review's model changed."""
    if original is None:
        return taught.given
    return np.where(trusted | (taught.given == NO_LABEL), taught.given, taught.places_of(original))


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
