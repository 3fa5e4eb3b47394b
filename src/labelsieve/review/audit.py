"""An audit: the findings on a table's labels, and the answers that correct them."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from labelsieve.detect.annotations import Annotations, Annotator
from labelsieve.detect.answers import answer_codes, checked_positions
from labelsieve.detect.findings import Findings
from labelsieve.detect.precedent import Precedent
from labelsieve.detect.verdicts import KINDS, Verdicts
from labelsieve.errors import InputError, Notes
from labelsieve.features.embedding import Progress
from labelsieve.features.matching import typed_columns
from labelsieve.features.preparing import Choices
from labelsieve.io import (
    guarding,
    pairs_rows,
    permissions_of,
    permitting,
    replacing,
    replacing_together,
)
from labelsieve.io.source import TableSource, checked_path
from labelsieve.review import batches, following, tables
from labelsieve.review import folder as stored
from labelsieve.review.answer_store import ANSWERS, AnswerStore, History
from labelsieve.review.folder import Manifest, Stored
from labelsieve.review.headline import headline
from labelsieve.review.judging import cells_in_memory, label_name
from labelsieve.review.priorities import Goal
from labelsieve.review.queue import Queue
from labelsieve.review.rates import ErrorRate
from labelsieve.review.results import Written, write_results
from labelsieve.review.row_keys import Layout, RowKeys
from labelsieve.review.summary import AuditSummary, floor_of, summarise
from labelsieve.review.suspects import Cells, Ids, Pictures
from labelsieve.review.teaching import fitted_classifier, lesson_of
from labelsieve.review.trust import drawn_from

if TYPE_CHECKING:
    from labelsieve.models.robust import RobustClassifier


@dataclass
class _Journal:
    """What an audit must know to add its own answers to any folder, once."""

    own: History = field(default_factory=list)  # what was drawn and answered in this program
    first_batch: int = field(default_factory=lambda: secrets.randbits(62))
    log: bytes = b""  # as it was in the folder that was last opened
    events: int = 0  # in that
    folders: dict[Path, tuple[str, int]] = field(default_factory=dict)  # stamp, and events seen

    def stamp_of(self, folder: Path) -> str:
        """Of the audit that `folder` held when this one was loaded from it or written there."""
        return self.folders.get(folder.resolve(), ("", 0))[0]


class Audit:
    """What `audit` found. The arrays are in the order of the rows, and follow each `answer`.

    It holds the fitted detector, its out-of-fold scores and the answers. Make one with `audit`, or
    open a folder with `Audit.load`.

    Parameters
    ----------
    findings, manifest, cells, keys, index
        What was found, what was audited, and the table's cells, row keys and pandas index. Those
        two functions fill them in.

    Attributes
    ----------
    p_wrong
        The chance that the label is wrong, in part by a prior until rows are checked. NaN if not
        assessed.
    flagged
        Whether the label is likelier wrong than right.
    suggested
        The likeliest other class for a flagged row, the likeliest class for a row with no label,
        and else the label itself. After checks, a flagged row gets the likeliest class of all.
    kind
        `"safe"`, `"borderline"`, `"noisy"`, `"contradictory"` or `"not assessed"`. Of an
        unchecked row, `"safe"` says only that the data agrees with its label.
    classes, proba
        The sorted classes, and each row's chance of being of each, by its features alone.
    duplicate_group
        A number that near-duplicates share, and -1 for a row that has none.
    outlier_score, outlier
        How far a row lies from all others, with about 0 for a usual one, and whether that is so
        far that it seems to be of no class. In a batch, how far from the audited rows.
    left_out
        The columns that were not used as evidence, each with what it seems to be.
    notes
        Remarks on columns and rows that were set aside.

    Examples
    --------
    >>> import labelsieve as ls
    >>> from sklearn.datasets import load_iris
    >>> X, truth = load_iris(return_X_y=True)
    >>> y = truth.copy()
    >>> y[[7, 120]] = 1, 0
    >>> audit = ls.audit(X, y)
    >>> rows = audit.next_rows(10)
    >>> audit.answer(rows, truth[rows])
    >>> audit.save("iris-audit")
    >>> ls.Audit.load("iris-audit").error_rate().found
    2
    >>> audit.classifier().predict(X[[7, 120]]).tolist()
    [0, 2]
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
        self._journal, self._permissions = _Journal(), permissions_of(manifest.source.files)
        self.classes, self.proba = findings.classes, findings.verdicts.proba
        self.left_out, self.notes = findings.left_out, findings.notes
        odd = findings.odd_rows
        self.duplicate_group = odd.groups
        self.outlier_score, self.outlier = odd.outlier_scores, odd.is_outlier
        self._show(findings.verdicts)

    def _show(self, verdicts: Verdicts) -> None:
        self.verdicts, self.p_wrong, self.flagged = verdicts, verdicts.p_wrong, verdicts.flagged
        self.suggested: NDArray[Any] = self.classes[verdicts.suggested]
        self.kind: NDArray[Any] = np.array(KINDS, object)[verdicts.kind]

    def __repr__(self) -> str:
        rate = self.error_rate() if self.queue.has_checks() else None
        said = headline(floor_of(self.findings), rate, None)
        return f"<Audit of {len(self.flagged):,} rows. {said}>"

    def ranking(self) -> NDArray[np.intp]:
        """The positions of all rows, the likeliest wrong first."""
        return self.verdicts.ranking()

    @cached_property
    def queue(self) -> Queue:
        return Queue(self.findings, self.manifest.seed)

    def next_rows(
        self, count: int = 50, only_random: bool = False, *, goal: Goal = "find"
    ) -> NDArray[np.intp]:
        """The positions to check next: the best for the goal, and some that are drawn at random.

        A row comes again until it is answered.

        Parameters
        ----------
        count
            How many, if so many are left.
        only_random
            Draw them all at random. The random rows make `error_rate` valid, so this narrows its
            interval fastest.
        goal
            `"find"` gives the likeliest errors. `"fix"` gives the rows that teach most about the
            others, so that `suggested` corrects those that nobody checks.
        """
        if isinstance(only_random, str):  # it would pass for True
            raise InputError(f"Pass the goal by name, as in next_rows({count}, goal='fix').")
        self.queue.aim_at(goal)
        nobody = np.zeros(len(self.flagged), bool)
        rows, draws = self.queue.take(max(count, 0), only_random, nobody)
        self._journal.own += draws
        return np.array(rows, np.intp)

    def answer(self, rows: ArrayLike, true_labels: Any, copies: bool = False) -> None:
        """Take the true classes of some rows, and rank the rest again.

        Parameters
        ----------
        rows
            Positions, or one.
        true_labels
            For each, its class, `"unsure"` (or None) or `"none"`.
        copies
            Give each answer also to the unanswered rows that have the same features.
        """
        positions = self._positions(rows)
        self._refuse_other_rows(positions, true_labels)
        codes = answer_codes(rows, true_labels, self.classes.tolist())
        for row, code in zip(positions.tolist(), codes.tolist(), strict=True):
            for same in [row, *(self.queue.copies_of(row) if copies else ())]:
                self.queue.record(same, code)
                self._journal.own.append((same, code))
        self.rerank()

    def _refuse_other_rows(self, positions: NDArray[np.intp], true_labels: Any) -> None:
        """A pandas Series names its rows, and `truth[rows]` goes by that index."""
        if not hasattr(true_labels, "iloc"):
            return
        theirs, ours = true_labels.index.tolist(), positions.tolist()
        named = ours if self._index is None else self._pandas_index()[positions].tolist()
        is_by_index = self._index is None or true_labels.index.isin(self._pandas_index()).all()
        if theirs != named and (
            set(theirs) == set(named) or (is_by_index and set(theirs) == set(ours))
        ):
            raise InputError(
                "By their index, the answers are for other rows or in another order. The rows are "
                "positions, so pass truth.iloc[rows], or an array."
            )

    def rerank(self) -> None:
        """Bring the arrays up to date with the queue's answers."""
        self.queue.rerank()
        self._show(self.queue.verdicts())

    def error_rate(self) -> ErrorRate:
        """The share of the labels that were wrong as first given, and the errors that are left.

        Its 95% interval is a confidence sequence (Waudby-Smith and Ramdas, 2024), so it holds
        whenever you stop. Before any check that is all that is known, and the estimate is a guess.
        """
        return self.queue.error_rate()

    def class_error_rates(self) -> dict[Any, ErrorRate]:
        """`error_rate` for the rows that were given each label.

        Each interval rests on the random rows that fell in its class, and holds by itself.
        """
        rates = zip(self.classes.tolist(), self.queue.class_rates(), strict=True)
        return {label: rate for label, rate in rates if rate is not None}

    def errors_left(self, goal: Goal = "find") -> float:
        """An estimate of the wrong labels that are left, which says when to stop.

        Parameters
        ----------
        goal
            With `"find"`, those that have not been found. With `"fix"`, those that would be left
            if each unchecked row took its `suggested` class.
        """
        self.queue.aim_at(goal)
        return self.queue.errors_left(self.error_rate())

    def expected_finds(self, count: int = 50, *, goal: Goal = "find") -> float:
        """The wrong labels that the next rows are likely to hold.

        Parameters
        ----------
        count
            How many rows.
        goal
            As for `next_rows`.
        """
        self.queue.aim_at(goal)
        return self.queue.expected_finds(count, only_random=False)

    def classifier(self) -> "RobustClassifier":
        """A fitted estimator that knows all that the answers taught.

        It learns from the audit's own features, so it needs neither the table nor a pretrained
        model until it predicts.
        """
        return fitted_classifier(self.findings, self.manifest, lesson_of(self.queue))[0]

    @pairs_rows
    def check(
        self, X: Any, y: Any, groups: Any = None, *, images: str | Path | None = None
    ) -> "Audit":
        """Judge a new batch by this audit and its answers. The committee is not fitted again.

        The batch's noise is estimated from its own labels. Its `summary` has the `changes`, and a
        `gate` for a pipeline.

        Parameters
        ----------
        X, y, groups
            As for `audit`. `X` needs the columns that this audit used.
        images
            Where its image paths start from, if not where this audit's did.
        """
        own = self.manifest.source
        source = TableSource.of(
            *("-", label_name(y) or own.label),
            use=own.use,
            embed=own.embed,
            images=images or own.images,
            trust_class=own.trust_class,
        )
        old, choices = self.precedent(Notes()), Choices.of((), (), source.images)
        findings = batches.judged_rows(old, X, y, groups, choices)
        manifest = Manifest(source, self.manifest.seed, is_batch=True)
        cells = cells_in_memory(typed_columns(X), source)
        batch = Audit(findings, manifest, cells, index=X.index if hasattr(X, "iloc") else None)
        batch._permissions &= self._permissions
        return batch

    def precedent(self, note: Notes, name: str = "the earlier audit") -> Precedent:
        """For `check` and `audit_file`: this audit, as a batch is judged by it.

        Parameters
        ----------
        note
            Hears if the committee has to be fitted, as for a folder of 0.4.0.
        name
            What the batch's outputs call this audit.
        """
        self.findings = batches.with_committee(self.findings, self.manifest.seed, note)
        self.rerank()
        return Precedent(name, self.findings, self.queue.answers, self.verdicts.posterior)

    def consensus(self) -> Any:
        """With votes: `row, consensus, confidence, votes, worth`, in the order of the rows.

        `worth` is what one more vote would tell of the row's class, in bits.
        """
        chances = self.verdicts.posterior
        columns = tables.consensus_columns(self._annotations(), chances, *self._naming)
        return self._frame(columns, by_row=True)

    def annotators(self) -> list[Annotator]:
        """With votes: each annotator's accuracy and confusions, the worst first."""
        return self._annotations().annotators(self.verdicts.posterior)

    def _annotations(self) -> Annotations:
        if self.findings.annotations is None:
            raise InputError("This audit had no votes. Pass them to audit as votes=.")
        return self.findings.annotations

    def _positions(self, rows: ArrayLike) -> NDArray[np.intp]:
        return checked_positions(rows, len(self.flagged))

    def table(self) -> Any:
        """The columns of `ranked.csv`, in the order of the rows.

        They are `row, given, suggested, p_wrong, flagged, kind, duplicate_group, outlier_score,
        outlier`.

        A pandas frame with the index of `X` if that was pandas, and else a Polars frame.
        """
        columns = tables.verdict_columns(self.verdicts, self.findings.odd_rows, *self._naming)
        return self._frame(columns, by_row=True)

    def evidence(self, rows: ArrayLike | None = None) -> Any:
        """The five nearest rows of each of some rows, as `row, near_row, near_label`.

        A row's exact copies come first, though it was not judged by them.

        Parameters
        ----------
        rows
            Positions. By default, all flagged rows.
        """
        if (detector := self.findings.detector) is None:
            raise InputError("This audit did not use features, so it has no nearest rows.")
        rows = tables.flagged_rows(self.verdicts) if rows is None else self._positions(rows)
        columns = tables.evidence_columns(detector, rows, self.verdicts.given, *self._naming)
        return self._frame(columns, by_row=False)

    def summary(
        self,
        source: str = "your table",
        ids: Ids | None = None,
        pictures: Pictures | None = None,
    ) -> AuditSummary:
        """The findings for the whole table, which `write_report` turns into a page.

        Parameters
        ----------
        source
            What the page calls the table.
        ids
            A name for each row.
        pictures
            Maps a list of rows to a `data:` URL for each.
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

        Answers that the folder holds already are kept, and this audit takes them too. Its
        `ranked.csv`, report and other files for people, if it has any, follow the answers.

        Parameters
        ----------
        path
            The folder. It holds a transformed copy of the features, so keep it as you would
            the table.
        """
        folder, journal = Path(checked_path(path)).resolve(), self._journal
        with permitting(self._permissions), guarding(stored.outputs_in(folder), []):
            stamp, now = journal.stamp_of(folder), stored.stamp(folder)
            if stamp and now:  # the audit stays
                if now != stamp and not self._has_rows_of(folder):
                    raise InputError(
                        f"{str(path)!r} has had a newer audit of other rows since this one was "
                        "loaded or saved. Save this one to another folder."
                    )
                events = journal.events
                self._take_answers(folder, Notes())
                self.update_results(path, has_news=journal.events != events)
                return
            if journal.log and not (folder / ANSWERS).exists():
                with replacing(folder / ANSWERS) as temporary:
                    temporary.write_bytes(journal.log)
                journal.folders[folder] = ("", journal.events)
            names = stored.results_in(folder)
            with self.writing_to(folder, self._hashed, Notes()) as files:
                if names:
                    write_results(files, names, self.queue, self._summary_in(path), self.ids)

    def update_results(self, path: str | Path, has_news: bool) -> None:
        """For `save` and `Review`: bring a folder's files for people up to the saved answers.

        Parameters
        ----------
        path
            The folder, which this audit was loaded from or saved to.
        has_news
            Whether the caller added answers. It decides where the files do not say which they have.
        """
        folder, written = Path(path), Written.in_folder(Path(path))
        if not written.is_behind(self.queue, has_news) or not (names := stored.results_in(folder)):
            return
        if (stamp := stored.stamp(folder)) != self._journal.stamp_of(folder):
            Audit.load(folder).update_results(path, has_news)  # the files are a newer audit's
            return
        self.rerank()
        summary = written.carried_into(self._summary_in(path))
        with (
            permitting(self._permissions),
            closing(self._store_in(folder)) as store,
            ExitStack() as lock,
            replacing_together(folder, []) as files,
        ):
            write_results(files, names, self.queue, summary, self.ids)
            # Other reviews wait only while the files change places.
            lock.enter_context(store.database.writing())
            if stored.stamp(folder) != stamp:
                raise InputError(f"{str(path)!r} has had a newer audit meanwhile.")

    def _summary_in(self, path: str | Path) -> AuditSummary:
        source = self.manifest.source
        summary = self.summary() if source.path == "-" else self.summary(source.name)
        return replace(summary, folder=str(Path(path)))

    def _store_in(self, folder: Path) -> AnswerStore:
        rows = self.manifest.digests["rows"]
        return AnswerStore(folder, self.keys, rows, self.findings.class_names)

    def _has_rows_of(self, folder: Path) -> bool:
        return stored.read_manifest(folder).digests.get("rows") == self.manifest.digests["rows"]

    @contextmanager
    def writing_to(
        self, folder: Path, hashed: Callable[[Layout], RowKeys], note: Notes
    ) -> Iterator[Path]:
        """For `audit_file`: takes on the folder's answers, and gives a place for further files.

        Parameters
        ----------
        folder
            Gets this audit and those files together, when the block ends.
        hashed
            Gives this table's keys in the layout of an earlier one.
        note
            Hears of answers that find no row.
        """
        with following.into(folder, self.manifest, self.keys, hashed) as self.manifest:
            self._take_answers(folder, note)
            parts = Stored(self.findings, self.keys, _stored_index(self._index))
            with stored.writing(folder, self.manifest, parts) as files:
                yield files
        self._note_seen(folder, stored.stamp(folder))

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
        folder, note = Path(checked_path(path)), Notes(on_note)
        if not stored.read_manifest(folder).digests:
            following.upgrade(folder, data, note, on_progress)
        manifest = stored.read_manifest(folder)
        if data is not None:
            manifest = replace(manifest, source=replace(manifest.source, path=str(data)))
        findings, keys, index = stored.read_stored(folder, manifest)
        loaded = cls(findings, manifest, None, keys, index)
        loaded._permissions &= permissions_of([folder / stored.FITTED])
        loaded._note_seen(folder, stored.stamp(folder))
        loaded._take_answers(folder, note)
        return loaded

    def _take_answers(self, folder: Path, note: Notes) -> None:
        """Add to the folder's log what was answered here, and take on all that it then holds."""
        journal = self._journal
        if not journal.own and not (folder / ANSWERS).exists():
            return
        population = drawn_from(self.manifest.digests["population"], self.findings)
        with closing(self._store_in(folder)) as store:
            if journal.own:
                seen = journal.folders.get(folder.resolve(), ("", 0))[1]
                with store.database.writing():
                    store.read()
                    store.add_history(journal.own, journal.first_batch, population, seen)
            self.queue = Queue(self.findings, self.manifest.seed)
            store.catch_up(self.queue, population)
            journal.log, journal.events = store.database.as_bytes(), len(store.log.events)
            self._note_seen(folder, journal.stamp_of(folder))
            if unused := store.unused_answers():
                note(
                    f"Answers are kept, but not used, for rows or classes that the table no longer "
                    f"has, and for labels that were changed by hand since. There are {unused:,}. "
                    "Without --id, an edited row counts as another."
                )
        self.rerank()

    def _note_seen(self, folder: Path, stamp: str) -> None:
        events = self._journal.events if (folder / ANSWERS).exists() else 0
        self._journal.folders[folder.resolve()] = (stamp, events)

    @property
    def _naming(self) -> tuple[NDArray[Any], tables.Naming]:
        return (
            self.classes,
            tables.named_in_polars if self._index is None else tables.named_in_numpy,
        )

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


def _stored_index(index: Any) -> Any:
    """A pandas index as its values and names. Periods and other such objects become text."""
    if index is None or isinstance(index, list):
        return index

    def plain(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(plain, value))
        return (
            value if isinstance(value, str | int | float | date | np.generic | None) else str(value)
        )

    values = np.asarray(index)
    return [
        list(map(plain, index.tolist())) if values.dtype == object else values,
        list(index.names),
    ]
