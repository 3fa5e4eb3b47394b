"""The result of an audit, and the review of its rows."""

from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from labelsieve.auditing._answers import answer_code
from labelsieve.auditing._ballot import Annotator, Ballot
from labelsieve.auditing._findings import Findings
from labelsieve.auditing._interval import ErrorRate
from labelsieve.auditing._queue import Queue
from labelsieve.auditing._summarising import summarise
from labelsieve.auditing._summary import AuditSummary
from labelsieve.auditing._suspects import Exhibits, Ids, Pictures
from labelsieve.data import NO_LABEL, label_codes
from labelsieve.data.images import Thumbnails
from labelsieve.errors import InputError
from labelsieve.models import KINDS, Verdicts


class Audit:
    """What `audit` found. The arrays are in the order of the rows, and follow each `answer`.

    Attributes
    ----------
    p_wrong
        The chance that the label is wrong, as far as the data can show. NaN if not assessed.
    flagged
        Whether the label is likelier wrong than right.
    suggested
        The likeliest other class for a flagged row, the likeliest class for a row with no label,
        and else the label itself.
    kind
        `"safe"`, `"borderline"`, `"noisy"`, `"contradictory"` or `"not assessed"`.
    classes, proba
        The sorted classes, and each row's chance of being of each, by its features alone.
    left_out
        The columns that were not used as evidence, each with what it seems to be.
    notes
        Remarks on columns and rows that were set aside.
    """

    def __init__(self, findings: Findings, like: Any, pictures: Thumbnails, seed: int) -> None:
        self.findings, self.pictures, self._seed = findings, pictures, seed
        self._index = like.index if hasattr(like, "iloc") else None
        self.classes, self.proba = findings.classes, findings.verdicts.proba
        self.left_out, self.notes = findings.left_out, findings.notes
        self._show(findings.verdicts)

    def _show(self, verdicts: Verdicts) -> None:
        self._verdicts, self.p_wrong, self.flagged = verdicts, verdicts.p_wrong, verdicts.flagged
        self.suggested: NDArray[Any] = self.classes[verdicts.suggested]
        self.kind: NDArray[Any] = np.array(KINDS, object)[verdicts.kind]

    def __repr__(self) -> str:
        return f"<Audit of {len(self.flagged):,} rows: {self.flagged.sum():,} flagged>"

    def ranking(self) -> NDArray[np.intp]:
        """The positions of all rows, the likeliest wrong first."""
        return self._verdicts.ranking()

    @cached_property
    def queue(self) -> Queue:
        return Queue(self.findings, self._seed)

    def next_rows(self, count: int = 50, only_random: bool = False) -> NDArray[np.intp]:
        """The positions to check next: the likeliest errors, and some that are drawn at random.

        The random ones make `error_rate` valid, and `only_random` narrows it fastest. A row comes
        again until it is answered.
        """
        nobody = np.zeros(len(self.flagged), bool)
        return np.array(self.queue.take(max(count, 0), only_random, nobody)[0], np.intp)

    def answer(self, rows: ArrayLike, true_labels: Any, copies: bool = False) -> None:
        """Take each row's true class, `"unsure"` (or None) or `"none"`, and re-rank the rest.

        With `copies`, each answer also goes to the unanswered rows that have the same features.
        """
        positions = self._positions(rows)
        which, names = label_codes([true_labels] if np.ndim(rows) == 0 else true_labels, None)
        if len(which) != len(positions):
            raise InputError(f"There are {len(positions):,} rows and {len(which):,} answers.")
        codes = np.array([answer_code(name, self.classes.tolist()) for name in names], int)[which]
        for row, code in zip(positions, codes, strict=True):
            for same in [row, *(self.queue.copies_of(row) if copies else ())]:
                self.queue.record(same, code)
        self.rerank()

    def rerank(self) -> None:
        """Bring the arrays up to date with the queue's answers."""
        self.queue.rerank()
        self._show(self.queue.verdicts())

    def error_rate(self) -> ErrorRate:
        """Of the labels as first given. Its 95% interval holds whenever you stop."""
        return self.queue.error_rate()

    def expected_finds(self, count: int = 50) -> float:
        """The wrong labels that the next `count` rows are likely to hold."""
        return self.queue.expected_finds(count, only_random=False)

    def consensus(self) -> Any:
        """With votes: `row, consensus, confidence, votes, worth`, in the order of the rows.

        `worth` is what one more vote would tell of the row's class, in bits.
        """
        ballot = self._ballot()
        found = ballot.consensus(self.queue.answers)
        columns = {
            "row": np.arange(len(self.flagged)),
            "consensus": self._labels(found.chances.argmax(axis=1)),
            "confidence": found.chances.max(axis=1),
            "votes": np.bincount(ballot.votes.rows, minlength=len(self.flagged)),
            "worth": found.worth_of_a_vote(),
        }
        return self._frame(columns, self._index)

    def annotators(self) -> list[Annotator]:
        """With votes: each annotator's accuracy and confusions, the worst first."""
        return self._ballot().annotators(self.queue.answers)

    def _ballot(self) -> Ballot:
        if self.findings.ballot is None:
            raise InputError("This audit had no votes. Pass them to audit as votes=.")
        return self.findings.ballot

    def _positions(self, rows: ArrayLike) -> NDArray[np.intp]:
        positions, count = np.atleast_1d(rows), len(self.flagged)
        if positions.size and (
            positions.dtype.kind not in "iu" or not 0 <= positions.min() <= positions.max() < count
        ):
            raise InputError(f"Rows are given by their positions, from 0 to {count - 1:,}.")
        return positions.astype(np.intp)

    def table(self) -> Any:
        """`row, given, suggested, p_wrong, flagged, kind`, in the order of the rows.

        A pandas frame with the index of `X` if that was pandas, and else a Polars frame.
        """
        verdicts = self._verdicts
        columns = {
            "row": np.arange(len(self.flagged)),
            "given": self._labels(verdicts.given),
            "suggested": self._labels(verdicts.suggested),
            "p_wrong": self.p_wrong,
            "flagged": self.flagged,
            "kind": self.kind
            if self._index is not None
            else pl.Series(KINDS).gather(verdicts.kind),
        }
        return self._frame(columns, self._index)

    def evidence(self, rows: ArrayLike | None = None) -> Any:
        """The five nearest rows of `rows`, or of all flagged rows: `row, near_row, near_label`."""
        findings = self.findings
        if findings.evidence is None:
            raise InputError("This audit did not use features, so it has no nearest rows.")
        if rows is None:
            ranking = self.ranking()
            rows = ranking[self.flagged[ranking]]
        positions = self._positions(rows)
        nearest = findings.evidence.nearest(positions)
        columns = {
            "row": np.broadcast_to(positions[:, None], nearest.shape)[nearest >= 0],
            "near_row": nearest[nearest >= 0],
            "near_label": self._labels(findings.verdicts.given[nearest[nearest >= 0]]),
        }
        return self._frame(columns, None)

    def summary(
        self,
        source: str = "your table",
        ids: Ids | None = None,
        pictures: Pictures | None = None,
    ) -> AuditSummary:
        """The findings for the whole table, which `write_report` turns into a page.

        `ids` names each row. `pictures` maps a list of rows to a `data:` URL for each.
        """
        ids = ids if ids is None or isinstance(ids, pl.Series) else list(ids)
        return summarise(
            Exhibits(self.findings, ids, pictures or self.pictures), self.queue, source
        )

    def _labels(self, codes: NDArray[np.integer]) -> Any:
        is_blank = codes == NO_LABEL
        if self._index is not None:
            return (np.array([*self.classes, None], object) if is_blank.any() else self.classes)[
                codes
            ]
        names = pl.Series([*self.classes.tolist(), None], strict=False)
        return names.gather(np.where(is_blank, len(self.classes), codes))

    def _frame(self, columns: dict[str, Any], index: Any) -> Any:
        if self._index is None:
            return pl.DataFrame(columns, nan_to_null=True)
        import pandas  # present, since the user's own table is pandas

        return pandas.DataFrame(columns, index=index)
