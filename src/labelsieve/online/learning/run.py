"""What a stream's rows do to the learner, the figures and the questions. No file is opened here."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from labelsieve.errors import InputError
from labelsieve.features.label_checks import refuse_distinct_spellings
from labelsieve.features.screening import ID, PATH, ROW_NUMBER
from labelsieve.io import (
    MINUS_ONE,
    Block,
    LabelReader,
    Matching,
    as_text,
    column_named,
    factorized,
    id_header,
    loose_label,
    loose_name,
)
from labelsieve.metrics import Scored
from labelsieve.online import Event, Learner, RADActive, RunResult
from labelsieve.online._active import Oracle
from labelsieve.online.learning.inbox import Asked
from labelsieve.online.learning.job import Job
from labelsieve.online.learning.late import Pending, are_empty
from labelsieve.online.learning.screening import Screen
from labelsieve.online.learning.summary import StreamSummary

_POSTERIOR_CELLS = 2**23  # held at a time: 64 MB, against the cost of a call for each piece
_COLUMNS = ("row", "predicted", "confidence", "p_wrong", "late", "asked", "answer")


@dataclass(frozen=True)
class Roles:
    """The columns that are not features."""

    label: str
    id: str | None
    truth: str | None
    oracle: str | None

    def __post_init__(self) -> None:
        if self.id is not None and loose_name(self.id) == loose_name(self.label):
            raise InputError(f"{self.label!r} is the label, so it cannot be the id.")

    def names(self) -> list[str]:
        return list(dict.fromkeys(name for name in vars(self).values() if name is not None))


@dataclass(frozen=True)
class Rows:
    """A block whose labels, ids and true classes have been read as text."""

    block: Block
    given: pl.Series
    ids: pl.Series
    truth: pl.Series
    answers: pl.Series

    def __len__(self) -> int:
        return self.block.height

    def __getitem__(self, rows: slice) -> "Rows":
        return Rows(*(part[rows] for part in vars(self).values()))


class Run:
    def __init__(
        self,
        learner: Learner,
        job: Job,
        roles: Roles,
        use: Sequence[str],
        oracle: Oracle | None,
        most_pending: int,
        note: Callable[[str], None],
        on_event: Callable[[Event], None],
    ) -> None:
        self.learner, self.job, self.roles, self._oracle = learner, job, roles, oracle
        self.pending, self._on_event = Pending(job.pending, most_pending), on_event
        self.asked: list[Asked] = []  # unanswered, for whoever passes them on
        self._screen, self._use, self.note = Screen(job.screened, use, note), use, note
        self._matching: Matching = job.settings["labels"]
        self._reader = LabelReader(self._matching, note, job.spellings)
        # The truth has a reader of its own, so that it cannot even affect how a class is spelt.
        self._truth_reader = LabelReader(
            "exact" if self._matching == "exact" else "loose", lambda message: None
        )

    def read(self, block: Block) -> Rows:
        roles, blank = self.roles, pl.repeat(None, block.height, dtype=pl.String, eager=True)
        given = self._reader.read(block.roles[roles.label])
        if block.share_read == 1 and not self.job.tracker.rows:  # all columns are known
            for name in self._use:
                column_named(name, block.features.columns)
        if not block.features.width:  # a frame with no column has no rows either
            block = replace(block, features=blank.to_frame("\0"))
        if self._matching == "auto" and not self.job.tracker.rows:
            refuse_distinct_spellings(block.features, block.roles[roles.label], given)
        ids = blank if roles.id is None else as_text(block.roles[roles.id]).str.strip_chars()
        truth, answers = (
            blank if name is None else self._truth_reader.read(block.roles[name])
            for name in (roles.truth, roles.oracle)
        )
        if self.job.spellings.classes.get(MINUS_ONE) == "":  # it is no label in these either
            truth, answers = (cells.replace(MINUS_ONE, None) for cells in (truth, answers))
        if not self.job.screened.is_final:  # a late label is seen when it has found its row
            alone = np.flatnonzero(are_empty(block.features))
            self._screen_columns(block.features, given.clone().scatter(alone, None), block)
        return Rows(block, given, ids.replace("", None), truth, answers)

    def take(self, rows: Rows) -> Iterator[pl.DataFrame]:
        """Predict and learn the rows, and yield their results in pieces."""
        most = len(rows)
        if self.roles.id is not None:
            most = _POSTERIOR_CELLS // (len(self.learner.classes_) + rows.given.n_unique())
        for start in range(0, len(rows), max(1, most)):
            some = rows[start : start + most]
            for piece in self.job.tracker.cuts(len(some)):
                yield self._take_piece(some[piece])

    def apply(self, asked: Asked) -> None:
        """Learn a person's answer."""
        question, learner = asked.question, self.learner
        assert isinstance(learner, RADActive)
        learner.answer(question, asked.answer)
        self.job.answers_applied += 1
        if asked.answer is not None:
            classes = learner.classes_in_order
            chance_of = dict(zip(classes, question.doubt.posterior, strict=False))
            p_right, p_wrong = (
                chance_of.get(asked.predicted, 0),
                1 - chance_of.get(question.label, 0),
            )
            names = asked.predicted, question.label, asked.answer
            predicted, given, truth = (classes.index(n) if n in classes else -1 for n in names)
            columns = question.row, predicted, given, truth, p_right, p_wrong
            self._count_answers(*(np.array([value]) for value in columns))
            for event in self.job.monitor.take_answer(
                question.row, predicted, given, truth, p_wrong
            ):
                self._on_event(event)

    def summary(self, source: str, method: str) -> StreamSummary:
        job, tracker = self.job, self.job.tracker
        classes = list(map(str, self.learner.classes_in_order))
        order = sorted(range(len(classes)), key=lambda k: (_as_number(classes[k]), classes[k]))
        return StreamSummary(
            source,
            method,
            tracker.rows,
            replace(job.counts, pending=len(self.pending)),
            tracker.accuracy_bounds(),
            list(job.monitor.events),
            [classes[k] for k in order],
            *tracker.spans(order),
            job.notes,
        )

    def _screen_columns(self, features: pl.DataFrame, labels: pl.Series, block: Block) -> None:
        found = self._screen.see(features, labels, block.absent, block.share_read == 1)
        tracker = self.job.tracker
        has_leaked = bool(set(found.values()) - {ID, PATH, ROW_NUMBER} and self.job.counts.labelled)
        if found:
            self.learner._forget_columns(found, misled=has_leaked)
        if has_leaked:
            tracker.start_over()
            self.note(
                f"The figures count from row {tracker.rows:,}, since the rows before it "
                "were predicted with that column."
            )

    def _take_piece(self, rows: Rows) -> pl.DataFrame:
        first, features, given = self.job.tracker.rows, rows.block.features, rows.given
        if has_ids := self.roles.id is not None:
            matched = self.pending.match(features, rows.ids, given)
            features, given = matched.features, given.clone().scatter(matched.strays, None)
            if len(matched.late):
                self._screen_columns(features[matched.late], given[matched.late], rows.block)
        aided = self._learn(self._screen.kept(features), given, rows.answers, has_ids)
        result, truth = aided.unaided or aided, rows.truth
        is_late, had_truth = np.zeros((2, len(rows)), bool)
        if has_ids:
            facts = self.pending.facts(
                matched, rows.ids, result.predicted_codes, result.confidence, truth
            )
            late, strays = matched.late, matched.strays
            result.predicted_codes[late], result.confidence[late] = (
                facts[name].to_numpy() for name in ("predicted", "confidence")
            )
            result.p_right[late] = result.chance_of(result.predicted_codes[late], late)
            result.predicted_codes[strays], result.confidence[strays] = -1, np.nan
            is_late[late] = is_late[strays] = had_truth[strays] = True
            had_truth[late] = facts["truth"].is_not_null().to_numpy()
            truth = truth.clone().scatter(late, facts["truth"].fill_null(truth.gather(late)))
            counts = self.job.counts
            counts.late, counts.unmatched = counts.late + len(late), counts.unmatched + len(strays)
            counts.expired += matched.expired
        scored = Scored(
            result.predicted_codes,
            result.confidence,
            result.given_codes,
            result.p_right,
            result.p_wrong,
            self._truth_codes(truth),
            is_late,
            had_truth,
        )
        self._count(first, scored, result, rows.ids)
        return self._frame(first, replace(result, p_wrong=aided.p_wrong), rows, is_late)

    def _learn(
        self, features: pl.DataFrame, given: pl.Series, answers: pl.Series, posterior: bool
    ) -> RunResult:
        if not isinstance(self.learner, RADActive):
            return self.learner.run(features, given, posterior=posterior)
        oracle: Any = self._oracle and self._ask
        if self.roles.oracle is not None:
            oracle = answers.replace({name: self._spelt(name) for name in answers.unique() if name})
        self.learner.rows_seen = self.job.tracker.rows
        return self.learner.run(features, given, posterior=posterior, oracle=oracle)

    def _ask(self, x: Any, label: Hashable) -> Hashable:
        assert self._oracle is not None
        answer = self._oracle(x, self.job.spellings.stored.get(label, label))
        return self._reader.read(pl.Series("oracle", [answer]))[0]

    def _spelt(self, name: str) -> str:
        """As the labels spell the class, if they have it."""
        if self._matching == "exact":
            return name
        return self.job.spellings.classes.get(loose_label(name), name)

    def _truth_codes(self, truth: pl.Series) -> NDArray[np.int32]:
        """As the learner numbers its classes; one past the last for a class never given."""
        if not truth.count():
            return np.full(len(truth), -1, np.int32)
        codes = {name: code for code, name in enumerate(self.learner.classes_in_order)}
        which, names = factorized(truth)
        known = [-1 if n is None else codes.get(self._spelt(n), len(codes)) for n in names]
        return np.array(known, np.int32)[which]

    def _count(self, first: int, scored: Scored, result: RunResult, ids: pl.Series) -> None:
        learner, counts = self.learner, self.job.counts
        self.job.tracker.add(scored, learner.noise_counts(), isinstance(learner, RADActive))
        counts.labelled += int(np.count_nonzero(scored.given >= 0))
        counts.flagged += int(np.count_nonzero(scored.p_wrong > 0.5))
        if isinstance(learner, RADActive):
            counts.asked += int(result.asked.sum())
            rows = np.flatnonzero(result.answer_codes >= 0)
            columns = (scored.predicted, scored.given, result.answer_codes)
            chances = scored.p_right[rows], scored.p_wrong[rows]
            self._count_answers(first + rows, *(codes[rows] for codes in columns), *chances)
            self.asked += [
                Asked(question, ids[row - first], result.predicted[row - first])
                for row in (first + np.flatnonzero(result.asked)).tolist()
                if (question := learner.questions.get(row))
            ]
        self.job.monitor.rows = first
        for event in self.job.monitor.update(result):
            self._on_event(event)

    def _count_answers(self, rows: NDArray[Any], *columns: NDArray[Any]) -> None:
        predicted, given, truth, p_right, p_wrong = columns
        chances = np.array([np.where(predicted >= 0, p_right, 0), p_wrong], float)
        outcomes = np.array([truth == predicted, truth != given])
        self.job.tracker.add_answers(rows, chances, outcomes, predicted == given)
        self.job.counts.answered += len(rows)
        self.job.counts.flagged += int(outcomes[1].sum() - np.sum(p_wrong > 0.5))

    def _frame(
        self, first: int, result: RunResult, rows: Rows, is_late: NDArray[np.bool_]
    ) -> pl.DataFrame:
        classes, roles = self.job.spellings.as_stored(result.classes), self.roles
        columns: dict[str, Any] = {"row": np.arange(first, first + len(rows))}
        if roles.id is not None:
            columns[id_header(roles.id, _COLUMNS)] = rows.block.roles[roles.id]
        columns["predicted"] = classes.gather(result.predicted_codes % len(classes))
        columns["confidence"] = pl.Series(result.confidence, nan_to_null=True)
        columns["p_wrong"] = pl.Series(result.p_wrong, nan_to_null=True)
        if roles.id is not None:
            columns["late"] = is_late
        if isinstance(self.learner, RADActive):
            columns["asked"] = result.asked
            columns["answer"] = classes.gather(result.answer_codes % len(classes))
        return pl.DataFrame(columns)


def _as_number(name: str) -> float:
    return float(name) if name.isdecimal() else np.inf
