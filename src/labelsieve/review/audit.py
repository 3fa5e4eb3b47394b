"""An audit: the findings on a table's labels, and the answers that correct them."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from labelsieve.cluster import using
from labelsieve.detect.annotations import Annotations, Annotator
from labelsieve.detect.answers import answer_code
from labelsieve.detect.findings import Findings
from labelsieve.detect.verdicts import KINDS, Verdicts
from labelsieve.errors import InputError, Notes
from labelsieve.features.embedding import Progress
from labelsieve.features.matching import typed_columns
from labelsieve.features.measurements import refuse_whole_measurements
from labelsieve.features.preparing import Choices
from labelsieve.features.screening import holds_images
from labelsieve.io import (
    NO_LABEL,
    guarding,
    label_codes,
    pairs_rows,
    permissions_of,
    permitting,
    replacing,
)
from labelsieve.io.images import Thumbnails
from labelsieve.io.source import TableSource
from labelsieve.review import folder as stored
from labelsieve.review import following
from labelsieve.review.answer_store import ANSWERS, AnswerStore
from labelsieve.review.folder import Manifest, Stored
from labelsieve.review.interval import ErrorRate
from labelsieve.review.judging import judged
from labelsieve.review.queue import Queue
from labelsieve.review.row_keys import Layout, RowKeys
from labelsieve.review.summary import AuditSummary, summarise
from labelsieve.review.suspects import Cells, Ids, Pictures
from labelsieve.review.teaching import fitted_classifier, lesson_of

if TYPE_CHECKING:
    from labelsieve.models.robust import RobustClassifier


@pairs_rows
def audit(
    X: Any = None,
    y: Any = None,
    groups: Any = None,
    seed: int = 0,
    *,
    proba: Any = None,
    votes: Any = None,
    use: Sequence[Hashable] = (),
    embed: str | Sequence[str] | None = None,
    images: str | Path | None = None,
    filter: Any = None,
    cluster: Any = None,
) -> "Audit":
    """Find the labels that are likely wrong.

    Parameters
    ----------
    X
        A pandas or Polars frame, an array, a sparse matrix, a list of dicts or a list of texts.
    y
        A label for each row. None, NaN and blank text are no label.
    groups
        A group for each row, such as its customer. Rows of a group do not vouch for each other.
    proba
        Out-of-sample probabilities of your own model, to judge by instead of `X`: a frame with a
        column for each class, or an array with its columns in the order of the sorted classes.
    votes
        A frame with the columns `row` (a position), `annotator` and `vote`. Then `y` or `X` may
        be left out; without `y`, the majority's labels are audited.
    use
        Columns to use although they look like an id or a copy of the label.
    embed
        Pretrained models for the columns of free text or of image paths.
    images
        The folder or archive that those paths start from.
    filter
        One of `filters.ALL`, or its name, to say which rows are `flagged` and come first.
    cluster
        The address of a Dask scheduler, or a `Client`, to grow the trees and score the rows on.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2
    >>> found = audit(X, y)
    >>> found.flagged.nonzero()[0].tolist(), int(found.suggested[7])
    ([7], 0)
    """
    refuse_whole_measurements(X, y)
    columns, choices = None if X is None else typed_columns(X), Choices.of(use, embed, images)
    with using(cluster):
        findings = judged(columns, y, groups, seed, choices, proba, votes, filter)
    like = X if X is not None else proba if hasattr(proba, "columns") else y
    paths = next((c for c in columns or () if choices.embed and holds_images(c)), None)
    pictures = None if paths is None else Thumbnails(choices.images, paths.cells)
    label = name if isinstance(name := getattr(y, "name", None), str) and name else None
    source = TableSource.of("-", label, use=use, embed=embed, images=images)
    return Audit(
        findings,
        Manifest(source, seed, findings.filter),
        Cells(columns or (), None, pictures),
        index=like.index if hasattr(like, "iloc") else None,
    )


class _Synced(NamedTuple):
    """The log of answers that an audit was last loaded from or saved to."""

    secret: str = ""
    content: bytes = b""
    events: int = 0
    history: int = 0  # the entries of the queue's that it holds


class Audit:
    """What `audit` found. The arrays are in the order of the rows, and follow each `answer`.

    It holds the fitted detector, its out-of-fold scores and the answers. Make one with `audit`, or
    open a folder with `Audit.load`.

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

    def __init__(
        self,
        findings: Findings,
        manifest: Manifest,
        cells: Cells | None,
        keys: RowKeys | None = None,
        index: Any = None,
    ) -> None:
        self.findings, self.manifest = findings, manifest
        self._cells, self._keys, self._index = cells, keys, index
        self._synced, self._permissions = _Synced(), permissions_of(manifest.source.files)
        self._stored_in: tuple[Path, str] | None = None
        self.classes, self.proba = findings.classes, findings.verdicts.proba
        self.left_out, self.notes = findings.left_out, findings.notes
        self._show(findings.verdicts)

    def _show(self, verdicts: Verdicts) -> None:
        self.verdicts, self.p_wrong, self.flagged = verdicts, verdicts.p_wrong, verdicts.flagged
        self.suggested: NDArray[Any] = self.classes[verdicts.suggested]
        self.kind: NDArray[Any] = np.array(KINDS, object)[verdicts.kind]

    def __repr__(self) -> str:
        return f"<Audit of {len(self.flagged):,} rows: {self.flagged.sum():,} flagged>"

    def ranking(self) -> NDArray[np.intp]:
        """The positions of all rows, the likeliest wrong first."""
        return self.verdicts.ranking()

    @cached_property
    def queue(self) -> Queue:
        return Queue(self.findings, self.manifest.seed)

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
        self._refuse_other_rows(positions, true_labels)
        which, names = label_codes([true_labels] if np.ndim(rows) == 0 else true_labels, None)
        if len(which) != len(positions):
            raise InputError(f"There are {len(positions):,} rows and {len(which):,} answers.")
        codes = np.array([answer_code(name, self.classes.tolist()) for name in names], int)[which]
        for row, code in zip(positions.tolist(), codes.tolist(), strict=True):
            for same in [row, *(self.queue.copies_of(row) if copies else ())]:
                self.queue.record(same, code)
        self.rerank()

    def _refuse_other_rows(self, positions: NDArray[np.intp], true_labels: Any) -> None:
        """In pandas, `truth[rows]` goes by the index, and ours are positions."""
        if self._index is not None and hasattr(true_labels, "iloc"):
            theirs, ours = true_labels.index, self._pandas_index()[positions]
            if (
                theirs.tolist() == positions.tolist() != ours.tolist()
                and theirs.isin(self._pandas_index()).all()
            ):
                raise InputError(
                    "The answers were picked by index, but the rows are positions. Pass "
                    "truth.iloc[rows], or an array."
                )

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

    def classifier(self) -> "RobustClassifier":
        """A fitted estimator that knows all that the answers taught.

        It learns from the audit's own features, so it needs neither the table nor a pretrained
        model until it predicts.
        """
        return fitted_classifier(self.findings, self.manifest, lesson_of(self.queue))[0]

    def consensus(self) -> Any:
        """With votes: `row, consensus, confidence, votes, worth`, in the order of the rows.

        `worth` is what one more vote would tell of the row's class, in bits.
        """
        annotations = self._annotations()
        found = annotations.consensus(self.queue.answers)
        columns = {
            "row": np.arange(len(self.flagged)),
            "consensus": self._labels(found.chances.argmax(axis=1)),
            "confidence": found.chances.max(axis=1),
            "votes": np.bincount(annotations.votes.rows, minlength=len(self.flagged)),
            "worth": found.worth_of_a_vote(),
        }
        return self._frame(columns, by_row=True)

    def annotators(self) -> list[Annotator]:
        """With votes: each annotator's accuracy and confusions, the worst first."""
        return self._annotations().annotators(self.queue.answers)

    def _annotations(self) -> Annotations:
        if self.findings.annotations is None:
            raise InputError("This audit had no votes. Pass them to audit as votes=.")
        return self.findings.annotations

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
        verdicts = self.verdicts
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
        return self._frame(columns, by_row=True)

    def evidence(self, rows: ArrayLike | None = None) -> Any:
        """The five nearest rows of `rows`, or of all flagged rows: `row, near_row, near_label`."""
        findings = self.findings
        if findings.detector is None:
            raise InputError("This audit did not use features, so it has no nearest rows.")
        if rows is None:
            ranking = self.ranking()
            rows = ranking[self.flagged[ranking]]
        positions = self._positions(rows)
        nearest = findings.detector.nearest(positions)
        columns = {
            "row": np.broadcast_to(positions[:, None], nearest.shape)[nearest >= 0],
            "near_row": nearest[nearest >= 0],
            "near_label": self._labels(findings.verdicts.given[nearest[nearest >= 0]]),
        }
        return self._frame(columns, by_row=False)

    def summary(
        self,
        source: str = "your table",
        ids: Ids | None = None,
        pictures: Pictures | None = None,
    ) -> AuditSummary:
        """The findings for the whole table, which `write_report` turns into a page.

        `ids` names each row. `pictures` maps a list of rows to a `data:` URL for each.
        """
        if self._cells is None:  # loaded: without its table, the suspects have no cells
            with suppress(InputError):
                self._cells = following.located(self.manifest, self.keys, self.left_out).cells()
        cells = self._cells or Cells(ids=self.ids)
        if ids is not None:
            cells = replace(cells, ids=ids if isinstance(ids, pl.Series) else list(ids))
        cells = replace(cells, pictures=pictures or cells.pictures)
        return summarise(self.queue, cells, source, self._permissions)

    @property
    def ids(self) -> pl.Series | None:
        """For the audit of a file, each row's id, if it has any."""
        name = self.manifest.id_column
        return None if name is None else self.keys.names["id"].alias(name)

    @property
    def keys(self) -> RowKeys:
        if self._keys is None:
            self._keys = self._hashed(None)
        return self._keys

    def _hashed(self, layout: Layout | None) -> RowKeys:
        if self._cells is None or self._cells.rows is not None:
            return self.keys.restricted(layout or self.keys.layout)
        labels = pl.Series([*self.findings.class_names, None]).gather(self.findings.verdicts.given)
        columns = [one for one in self._cells.columns if one.name not in self.left_out]
        return RowKeys.of(columns, labels, hides_columns=True, layout=layout)

    def save(self, path: str | Path) -> None:
        """Write the audit with its answers, as a folder that `load` and the commands open.

        Answers that the folder holds already are kept, and this audit takes them too.

        Parameters
        ----------
        path
            The folder. It holds a transformed copy of the features, so keep it as you would
            the table.
        """
        folder = Path(path)
        with permitting(self._permissions), guarding(stored.outputs_in(folder), []):
            if self._synced.content and not (folder / ANSWERS).exists():
                with replacing(folder / ANSWERS) as temporary:
                    temporary.write_bytes(self._synced.content)
            with following.into(folder, self.manifest, self.keys, self._hashed) as manifest:
                self.take_answers(folder, manifest)
                if self._stored_in != stored.stamp(folder):
                    with stored.writing(folder, self.manifest, self.as_stored()):
                        pass
            self._stored_in = stored.stamp(folder)

    @classmethod
    def load(
        cls,
        path: str | Path,
        *,
        data: str | Path | None = None,
        on_note: Callable[[str], None] | None = None,
        on_progress: Progress = lambda done, count: None,
    ) -> Self:
        """Open what `save` or `labelsieve audit` wrote, with its answers. Nothing is fitted.

        Parameters
        ----------
        path
            The folder. One of 0.3.0 or before holds no fitted audit, so its table is audited once
            more, and the result is added to it.
        data
            The audited table, if it has moved. Only the cells in a `summary` need it.
        on_note, on_progress
            Called with each remark, and with the items embedded so far, in such an upgrade.
        """
        folder, note = Path(path), Notes(on_note)
        if not stored.read_manifest(folder).digests:
            following.upgrade(folder, data, note, on_progress)
        manifest = stored.read_manifest(folder)
        if data is not None:
            manifest = replace(manifest, source=replace(manifest.source, path=str(data)))
        findings, keys, index = stored.read_stored(folder, manifest)
        loaded = cls(findings, manifest, None, keys, index)
        loaded._permissions &= permissions_of([folder / stored.FITTED])
        loaded._stored_in = stored.stamp(folder)
        loaded.take_answers(folder, manifest, note)
        return loaded

    def as_stored(self) -> Stored:
        index = self._index
        if index is not None and not isinstance(index, list):
            values = np.asarray(index)
            index = [index.tolist() if values.dtype == object else values, list(index.names)]
        return Stored(self.findings, self.keys, index)

    def answer_store(self, folder: Path) -> AnswerStore:
        with permitting(self._permissions):
            rows = self.manifest.digests["rows"]
            return AnswerStore(folder, self.keys, rows, self.findings.class_names)

    def take_answers(self, folder: Path, manifest: Manifest, note: Notes | None = None) -> None:
        """Add to the folder's log what was answered here, and take on all that it then holds."""
        self.manifest, history = manifest, vars(self).get("queue") and self.queue.history
        if not history and not (folder / ANSWERS).exists():
            return
        population = manifest.digests["population"]
        with closing(self.answer_store(folder)) as store:
            synced = self._synced if self._synced.secret == store.secret else _Synced()
            if news := (history or [])[synced.history :]:
                with store.database.writing():
                    store.read()
                    store.add_history(news, population, synced.events)
            self.queue = Queue(self.findings, manifest.seed)
            store.catch_up(self.queue, population)
            counts = len(store.log.events), len(self.queue.history)
            self._synced = _Synced(store.secret, store.database.as_bytes(), *counts)
            if note and (unused := store.unused_answers()):
                note(
                    f"Answers are kept, but not used, for rows or classes that the table no longer "
                    f"has, and for labels that were changed by hand since. There are {unused:,}. "
                    "Without --id, an edited row counts as another."
                )
        self.rerank()

    def _labels(self, codes: NDArray[np.integer]) -> Any:
        is_blank = codes == NO_LABEL
        if self._index is not None:
            return (np.array([*self.classes, None], object) if is_blank.any() else self.classes)[
                codes
            ]
        names = pl.Series([*self.classes.tolist(), None], strict=False)
        return names.gather(np.where(is_blank, len(self.classes), codes))

    def _frame(self, columns: dict[str, Any], by_row: bool) -> Any:
        if self._index is None:
            return pl.DataFrame(columns, nan_to_null=True)
        import pandas  # present, since the user's own table is pandas

        return pandas.DataFrame(columns, index=self._pandas_index() if by_row else None)

    def _pandas_index(self) -> Any:
        import pandas

        if isinstance(self._index, list):  # as stored
            values, names = self._index
            self._index = pandas.Index(values).set_names(names)
        return self._index
