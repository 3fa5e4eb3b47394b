"""The review of an evaluation's folder, which is blind: it shows a row's cells and nothing else."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from labelsieve.detect.answers import DISPUTED, UNANSWERED, UNSURE
from labelsieve.errors import InputError
from labelsieve.evaluation import folder as stored
from labelsieve.evaluation.estimates import Sample
from labelsieve.evaluation.evaluation import Evaluation
from labelsieve.features.labelled import are_image_paths
from labelsieve.features.screening import holds_images
from labelsieve.io import guarding
from labelsieve.io.images import Thumbnails
from labelsieve.review.desk import Desk
from labelsieve.review.suspects import Blind, Cells, Shown


@dataclass(frozen=True)
class Progress:
    """No score is here, since its change after an answer would tell what a model said."""

    rows: int
    checked: int
    unsure: int
    sent: int  # rows that are with other reviewers
    disputed: int


class EvaluationReview(Desk):
    """The Python form of `labelsieve review` for an evaluation, with the methods of a `Review`.

    When it closes, the folder's report and `summary.json` follow the answers.

    Parameters
    ----------
    folder
        An evaluation's folder, in which the answers are kept.
    on_note
        Called with each remark.

    Examples
    --------
    >>> import labelsieve as ls
    >>> import polars as pl
    >>> _ = ls.evaluate(["cat", "dog"], {"a": ["cat", "cat"]}, X=["purrs", "mews"]).save("pets")
    >>> with ls.EvaluationReview("pets") as review:
    ...     _ = review.export("pets.csv")
    ...     pl.read_csv("pets.csv").with_columns(answer=pl.lit("cat")).write_csv("pets.csv")
    ...     review.merge("pets.csv")
    2
    >>> print(ls.Evaluation.load("pets").accuracy("a"))
    100.0% (exact)
    """

    def __init__(
        self, folder: str | Path, *, on_note: Callable[[str], None] = lambda message: None
    ) -> None:
        super().__init__(folder, on_note)
        self._holdout, self._stamp = stored.read(self._folder), stored.stamp(self._folder)
        self.name, self.classes = self._holdout.name, self._holdout.class_names
        with guarding({}, [self._folder / stored.STORED]):
            self._store = stored.answer_store(self._folder, self._holdout)
        self._said = np.full(len(self._holdout.evidence), UNANSWERED, np.int32)
        self._catch_up()

    def standing(self) -> Progress:
        """How many rows are checked. `Evaluation.load` gives the scores."""
        with self._lock:
            self._catch_up()
            sample = self._sample()
            return Progress(
                rows=len(self._said),
                checked=int(np.sum(sample.truth >= 0)),
                unsure=int(np.sum(self._said == UNSURE)),
                sent=int(sample.is_open[sorted(set(self._store.rows_out("sent")))].sum()),
                disputed=int(np.sum(self._said == DISPUTED)),
            )

    def rerank(self) -> None:
        """Does nothing, since the order of the rows was fixed with their chances."""

    def update_results(self) -> None:
        """Write the folder's files for people again, if the answers have changed since."""
        with self._lock:
            try:
                Evaluation.load(self._folder).update_results(self._folder)
            except (InputError, OSError) as error:
                self._note(f"The answers are saved, but the results do not follow them: {error}")

    @property
    def _answers(self) -> NDArray[np.integer]:
        return self._said

    def _sample(self) -> Sample:
        return Sample(self._holdout.evidence, self._holdout.design, self._said)

    def _catch_up(self) -> None:
        for row, answer in self._store.new_answers().items():
            self._said[row] = answer

    def _take(self, count: int, shown: Sequence[int]) -> list[int]:
        return self._sample().next_rows(count, [*self._store.rows_out("sent"), *shown]).tolist()

    @cached_property
    def _table(self) -> Cells:
        holdout = self._holdout
        if holdout.images is None or (paths := holdout.image_paths) is None:
            return Cells(holdout.columns, holdout.ids)
        # A path often has a class in it.
        columns = [one for one in holdout.columns if not holds_images(one)]
        ids = None if holdout.ids is None or are_image_paths(holdout.ids) else holdout.ids
        return Cells(columns, ids, Thumbnails(Path(holdout.images), paths))

    def _cells(self) -> Cells:
        return self._table

    def _asked(self, cells: Cells, rows: list[int]) -> list[Blind]:
        names = list(dict.fromkeys(column.name for column in cells.columns))
        drawn = cells.pictures(rows) if cells.pictures else {}
        return [
            Blind(Shown(row, cells.id_of(row), "", cells.of_row(row, names, True), drawn.get(row)))
            for row in rows
        ]

    def _likeliest(self, row: int) -> list[int]:
        return list(range(len(self.classes)))

    def _copies_of(self, row: int) -> list[int]:
        return []

    def _protected_files(self) -> list[str | Path | None]:
        return stored.protected_files(self._folder, self._holdout)

    def _refuse_another_table(self) -> None:
        if stored.stamp(self._folder) != self._stamp:
            raise InputError("The folder now holds a newer evaluation. Start the review again.")
