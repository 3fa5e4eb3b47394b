"""Annotators' votes as users pass them, and each annotator's rating."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from labelsieve.compiled import Integers
from labelsieve.detect.consensus import Votes, accuracies, confusions, consensus
from labelsieve.detect.transition import Matrix
from labelsieve.errors import InputError
from labelsieve.io import NO_LABEL, Targets, check_row_count, find_column, label_codes
from labelsieve.metrics import chance_agreement

COLUMNS = ("row", "annotator", "vote")

_THE_LABEL = "(the label)"
_MOST_CELLS = 20_000_000  # 160 MB for each table of doubles that the consensus keeps
_CONFUSIONS = 3  # as many as fit in a cell of annotators.csv
_LEAST_SHARE = 0.05  # of a class; a rarer confusion is a slip
_SLIGHT_KAPPA = 0.2  # the top of "slight agreement" on the scale of Landis and Koch (1977)


@dataclass(frozen=True)
class Annotator:
    name: str
    votes: int
    accuracy: float | None  # on the true classes, by estimate; None with no votes
    confusions: list[tuple[str, str, float]]  # consensus, vote, and share of such rows


@dataclass(frozen=True)
class Annotations:
    targets: Targets  # the labels under audit, and the classes of labels and votes together
    votes: Votes
    names: list[str]
    notes: list[str]
    proba: NDArray[np.float64] | None = None  # from the features

    @classmethod
    def of(cls, frame: Any, y: Any, rows: int | None, seed: int) -> "Annotations":
        places, annotators, labels = _columns(frame)
        own = [] if y is None else _values(y, rows)
        rows = rows or len(own) or int(places.max()) + 1
        check_row_count(rows)
        if not 0 <= places.min() <= places.max() < rows:
            raise InputError(
                f"The votes name rows from {places.min():,} to {places.max():,}, but the table's "
                f"rows count from 0 to {rows - 1:,}."
            )
        both = Targets.of([*own, *labels], None)
        given = both.given[: len(own)]
        which, names = label_codes(annotators, None)
        if None in names:
            raise InputError("Some votes have no annotator. Name one for each.")
        votes, notes = _once_each(places, which, both.given[len(own) :])
        if len(own):
            _refuse_unrelated(given[votes[0]], votes[2])
        # A label stands in for a vote only where there is none: else it would count one twice.
        unvoted = np.setdiff1d(np.flatnonzero(given != NO_LABEL), votes[0])
        votes = np.c_[votes, [unvoted, np.full(len(unvoted), len(names)), given[unvoted]]]
        people = [*map(str, names), *[_THE_LABEL] * bool(len(unvoted))]
        shape = (rows, len(people), len(both.classes))
        if max(rows, len(people) * shape[2]) * shape[2] > _MOST_CELLS:
            raise InputError(
                f"Rows times classes, and annotators times classes squared, may be at most "
                f"{_MOST_CELLS:,} each. Take the votes in parts."
            )
        counted = Votes(
            votes[0].astype(np.int32), votes[1].astype(np.int32), votes[2].astype(np.int32), shape
        )
        given = given if np.any(given != NO_LABEL) else _majority(counted, seed)
        return cls(Targets(both.classes, given), counted, people, notes)

    def consensus(self) -> Matrix:
        return consensus(self.votes, self.proba)

    def has_votes(self) -> NDArray[np.bool_]:
        """For each row, whether an annotator voted on it."""
        is_own = np.array([name != _THE_LABEL for name in self.names])[self.votes.annotators]
        return np.bincount(self.votes.rows[is_own], minlength=self.votes.shape[0]) > 0

    def tally_text(self, row: int) -> str:
        counts = Counter(self.targets.classes[self.votes.labels[self.votes.rows == row]].tolist())
        return ", ".join(f"{name} ×{count}" for name, count in counts.most_common())

    def first_labels(self, seed: int) -> Targets:
        """What the votes say without the features."""
        labels = _majority(self.votes, seed)
        if not self.votes.are_mostly_rules():
            labels = np.where(labels == NO_LABEL, NO_LABEL, self.consensus().argmax(axis=1))
        names = [*self.targets.classes.tolist(), None]
        return Targets.of([names[label] for label in labels], None)

    def annotators(self, chances: Matrix) -> list[Annotator]:
        classes = list(map(str, self.targets.classes.tolist()))
        found = accuracies(self.votes, chances).tolist(), confusions(self.votes, chances)
        rated = [
            Annotator(name, count, round(accuracy, 4) if count else None, _worst(seen, classes))
            for name, accuracy, seen in zip(self.names, *found, strict=True)
            for count in [int(seen.sum())]
        ]
        return sorted(rated, key=lambda annotator: (annotator.accuracy is None, annotator.accuracy))


def _worst(seen: Matrix, classes: list[str]) -> list[tuple[str, str, float]]:
    """The commonest of the votes that went against the consensus."""
    wrong, shares = seen * (1 - np.eye(len(seen))), seen / seen.sum(axis=1, keepdims=True).clip(1)
    cells = np.argwhere((wrong > 0) & (shares >= _LEAST_SHARE))
    worst = cells[np.argsort(-wrong[tuple(cells.T)], kind="stable")[:_CONFUSIONS]].tolist()
    return [(classes[k], classes[j], round(shares[k, j].item(), 3)) for k, j in worst]


def _columns(frame: Any) -> tuple[NDArray[np.int64], Any, list[Any]]:
    names = list(map(str, getattr(frame, "columns", ())))
    found = [find_column(name, names) for name in COLUMNS]
    if None in found or not len(frame):
        raise InputError(
            "The votes must be a frame with rows, and the columns row, annotator and vote."
        )
    places = pl.Series(list(frame[found[0]]), strict=False).cast(pl.Float64, strict=False)
    if places.has_nulls() or not (places % 1 == 0).all():
        raise InputError("Each vote's `row` must be a position in the table, counting from 0.")
    return places.cast(pl.Int64).to_numpy(), frame[found[1]], _values(frame[found[2]], None)


def _values(labels: Any, rows: int | None) -> list[Any]:
    which, names = label_codes(labels, rows)
    return [names[place] for place in which.tolist()]


def _once_each(
    rows: NDArray[np.int64], annotators: Integers, labels: Integers
) -> tuple[NDArray[np.int64], list[str]]:
    """The same vote twice counts once, and of two different ones the later stands."""
    votes = pl.DataFrame({"row": rows, "annotator": annotators, "vote": labels})
    votes = votes.filter(pl.col("vote") != NO_LABEL)
    if votes.is_empty():
        raise InputError("Every vote is blank.")
    last = votes.unique(["row", "annotator"], keep="last", maintain_order=True)
    changed = votes.n_unique() - len(last)
    note = f"Where an annotator voted twice on a row, the later vote stands. {changed:,} differed."
    return last.to_numpy().T.astype(np.int64), [note] * bool(changed)


def _refuse_unrelated(labels: Integers, votes: NDArray[np.int64]) -> None:
    """Votes for a table that has since been sorted agree with its labels only by chance."""
    kappa, error = chance_agreement(labels[labels != NO_LABEL], votes[labels != NO_LABEL])
    if kappa < 3 * error and kappa + 2 * error < _SLIGHT_KAPPA:
        raise InputError(
            "The votes agree with their rows' labels no more than by chance, so they seem to be "
            "for other rows, as after the table was sorted. Name the rows by an id. If the labels "
            "are worthless, leave them out."
        )


def _majority(votes: Votes, seed: int) -> Integers:
    tallies = votes.tallies()
    ties = np.random.default_rng([seed, 5]).random(tallies.shape) / 2
    return np.where(tallies.any(axis=1), (tallies + ties).argmax(axis=1), NO_LABEL).astype(np.int32)
