"""A learner whose model is a compiled kernel over plain arrays."""

import math
from abc import abstractmethod
from collections.abc import Collection, Hashable, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from labelsieve.compiled import Entry, arrays_of, carried_over, padded, pin
from labelsieve.features.hashed import hashed_columns
from labelsieve.features.stream_encoder import Encoder, Rows
from labelsieve.io import Table, is_missing, several_labels
from labelsieve.online._asking import Askable, Expert
from labelsieve.online._kernels.asking import new_query_state
from labelsieve.online._kernels.calls import AMEND, LEARN, PREDICT, RESUME, Answers, Supervision
from labelsieve.online._labels import Labels
from labelsieve.online._learner import Row
from labelsieve.online._questions import Doubt
from labelsieve.online._result import NO_CLASS, RunResult
from labelsieve.online._validation import check_like, check_model
from labelsieve.online.schema import stored_arrays

_NO_WORDS = (np.zeros(2, np.int64), np.empty(0, np.uint32), np.empty(0, np.float32))


class CompiledLearner(Askable):
    """Does the chores around a kernel: encoding rows, and growing the arrays.

    The kernel sees a fixed number of features and classes in each call. A block is cut at every
    row that brings a new one, which is why blocks and single rows give the same answers.
    """

    _entry: ClassVar[Entry]

    def __init__(self) -> None:
        super().__init__()
        self._encoder = Encoder()
        self._state: Any = None
        self._sizes = (0, 0)
        self._scored: tuple[bytes, Sequence[Any]] | None = None  # the row that the state has read

    @abstractmethod
    def _new_state(self, features: int, classes: int) -> Any:
        """Arrays for a model that has learned nothing. Both sizes are whole `Lanes`."""

    def predict_proba_one(self, x: Row) -> dict[Hashable, float]:
        values, words, features = self._encoder.row(x)
        if features:
            self._refuse_other_naming(x)
        if self._state is None:
            return {}
        self._call_one(values, words, NO_CLASS, 0)
        return dict(zip(self._classes.names, self._one_proba.tolist()))  # noqa: B905 - a hot path

    def predict_one(self, x: Row) -> Hashable:
        values, words, features = self._encoder.row(x)
        if features:
            self._refuse_other_naming(x)
        if self._state is None:
            return None
        self._call_one(values, words, NO_CLASS, 0)
        return self._classes.names[self._one_answer.predicted[0]]

    def p_wrong_one(self, x: Row, y: Hashable) -> float:
        if is_missing(y):
            return math.nan
        if self._code_of(y) is None:
            return self.noise_rate_
        self._posterior_one(x, y, trusted=False)
        return float(self._one_answer.p_wrong[0])

    def learn_one(self, x: Row, y: Hashable, *, trusted: bool = False) -> None:
        self._learn_one(x, y, trusted, 1.0)

    @property
    def noise_rate_(self) -> float:
        return 0.0 if self._state is None else float(self._state.noise.rate[0])

    @property
    def nbytes(self) -> int:
        """The size of the model's arrays."""
        return sum(array.nbytes for array in arrays_of(self._state or ()))

    @property
    def feature_names_(self) -> list[Hashable] | None:
        names = self._encoder.column_names()
        return names and [name for name in names if name is not None]

    def noise_counts(self) -> NDArray[np.float64]:
        return self._per_class("totals")

    def _noise_matrix(self) -> NDArray[np.float64]:
        return self._per_class("likelihood")

    def _per_class(self, name: str) -> NDArray[np.float64]:
        if self._state is None:
            return np.zeros((0, 0))
        size = len(self._classes.names)
        return np.array(getattr(self._state.noise, name)[:size, :size].T, np.float64)

    def _code_of(self, y: Hashable) -> int | None:
        try:
            return self._classes.codes.get(y)
        except TypeError as error:
            raise several_labels() from error

    def _posterior_one(self, x: Row, y: Hashable, trusted: bool) -> NDArray[np.float64]:
        """Each class's probability once the label is known, in a buffer that is used again."""
        values, words, features = self._encoder.row(x)
        if features:
            self._refuse_other_naming(x)
        self._one_trusted[0] = trusted
        self._call_one(values, words, self._classes.codes.get(y, NO_CLASS), 0)
        return self._one_proba

    def _learn_one(self, x: Row, y: Hashable, trusted: bool, weight: float) -> None:
        values, words, features = self._encoder.row(x)
        code = self._code_of(y)
        if code is None or features:
            if is_missing(y):
                return
            self._refuse_other_naming(x)
            code = self._admit(features, y)
            values, words, _ = self._encoder.row(x)
        self._one_trusted[0], self._one_weight[0] = bool(trusted), weight
        self._call_one(values, words, code, LEARN)
        self._scored = None

    def _learn_asking(self, x: Row, y: Hashable, expert: Expert) -> None:
        values, words, features = self._encoder.row(x)
        code = self._code_of(y)
        if code is None:
            self._learn_one(x, y, False, 1.0)
            return
        if features:
            self._refuse_other_naming(x)
            self._admit(features, y)
            values, words, _ = self._encoder.row(x)
        self._one_label[0], self._one_trusted[0], self._one_weight[0] = code, False, 1.0
        supervision = Supervision(*self._one_supervision[:3], expert.query)
        self._one_values[:] = values
        self._call_asking(self._with_words(words), supervision, self._one_answer, expert, 0)

    def _amend(self, x: Row, y: Hashable, truth: Hashable, doubt: Doubt) -> None:
        values, words, _ = self._encoder.row(x)
        supervision = _blank_supervision(1)
        supervision.labels[0], supervision.query["learned"] = self._code_for(y), doubt.learned
        supervision.query["answer"] = self._code_for(truth)
        posterior, known = self._state.noise.posterior, doubt.posterior[: self._class_count]
        posterior[:], self._one_values[:] = 0, values
        posterior[: len(known)] = known
        self._call(self._with_words(words), supervision, self._one_answer, PREDICT | LEARN | AMEND)

    def _code_for(self, label: Hashable) -> int:
        code = self._code_of(label)
        return self._admit([], label) if code is None else code

    def _with_words(self, words: Sequence[Any]) -> Rows:
        if not words:
            return self._one_row
        hashes, sizes = zip(*words, strict=True)
        starts, values = np.array([0, len(words)], np.int64), self._one_row.values
        return Rows(values, starts, np.array(hashes, np.uint32), np.array(sizes, np.float32))

    def _call_one(self, values: bytes, words: Sequence[Any], code: int, steps: int) -> None:
        # A row is nearly always learned right after it is predicted, and is not scored twice.
        if self._scored != (values, words):
            self._one_values[:], self._scored = values, (values, words)
            steps |= PREDICT
        row = self._with_words(words) if words else self._one_row
        self._one_label[0] = code
        self._kernel(
            self._pinned, row, self._one_supervision, self._one_answer, self._class_count, steps
        )

    def _run(
        self,
        table: Table,
        labels: Labels,
        result: RunResult,
        expert: Expert | None = None,
        weights: NDArray[np.float32] | None = None,
    ) -> None:
        columns = hashed_columns(table)
        classes = labels.newcomers(self._classes)
        features = self._encoder.newcomers(columns, labels.present())
        weights = np.ones(table.height, np.float32) if weights is None else weights
        answers = Answers(
            result.predicted_codes,
            result.confidence,
            result.p_wrong,
            result.p_right,
            result.posterior,
        )

        def advance(
            start: int, stop: int, steps: int, expert: Expert | None, out: Answers | None = None
        ) -> None:
            if start < stop and self._state is not None:
                part = slice(start, stop)
                given = result.given_codes[part]
                given[:] = labels[part].codes(self._classes)
                query = new_query_state() if expert is None else expert.query
                supervision = Supervision(given, weights[part], labels.trusted[part].copy(), query)
                rows = self._encoder.rows(columns, start, stop)
                out = out or Answers._make(array[part] for array in answers)
                if expert is None:
                    self._call(rows, supervision, out, steps)
                else:
                    self._call_asking(rows, supervision, out, expert, start)

        done = 0
        for row in sorted(classes.keys() | features.keys()):
            advance(done, row, PREDICT | LEARN, expert)
            # The answers come from the model as it was; only then does it grow and learn the row.
            advance(row, row + 1, PREDICT, None)
            label = labels.distinct[labels.which[row]]
            if is_new := label not in self._classes.codes:
                result.p_wrong[row] = 0 if labels.trusted[row] else self.noise_rate_
            self._admit(features.get(row, []), label)
            advance(row, row + 1, PREDICT | LEARN, None if is_new else expert, _blank_answers(1, 0))
            done = row + 1
        advance(done, table.height, PREDICT | LEARN, expert)

    def _call_asking(
        self, rows: Rows, supervision: Supervision, answers: Answers, expert: Expert, first: int
    ) -> None:
        """`first` is the number by which the expert knows the first row."""
        stop, answer, learned = (expert.query[name].data for name in ("row", "answer", "learned"))
        self._call(rows, supervision, answers, PREDICT | LEARN)
        while stop[0] < len(rows.values):
            posterior = self._state.noise.posterior[: self._class_count].tolist()
            truth = expert.consult(first + stop[0], Doubt(posterior, learned[0]))
            answer[0] = NO_CLASS if truth is None else self._code_for(truth)
            self._call(rows, supervision, answers, PREDICT | LEARN | RESUME)

    def _probabilities(self, table: Table) -> NDArray[np.float64]:
        answers = _blank_answers(table.height, len(self._classes.names))
        if self._state is not None:
            columns = hashed_columns(table)
            self._encoder.refuse_strangers(columns)
            rows = self._encoder.rows(columns, 0, table.height)
            self._call(rows, _blank_supervision(table.height), answers, PREDICT)
        return answers.proba

    def _call(self, rows: Rows, supervision: Supervision, answers: Answers, steps: int) -> None:
        self._scored = None
        self._kernel(self._pinned, rows, supervision, answers, self._class_count, steps)

    def _admit(self, features: Sequence[Any], label: Hashable) -> int:
        """Make room for what a row brings, and return its label's code."""
        # First, so that interrupting the compiler leaves the learner as it was.
        self._kernel = self._entry.compiled(self._example_call)
        code = self._classes.add(label)
        self._encoder.add(features)
        self._prepare()
        return code

    def _prepare(self) -> None:
        width, self._class_count = len(self._encoder.slots), len(self._classes.names)
        sizes = padded(width), padded(self._class_count)
        if self._state is None:
            self._state = self._new_state(*sizes)
        elif sizes != self._sizes:
            self._state = carried_over(self._state, self._new_state(*sizes))
        self._sizes = sizes
        self._state.inputs.is_category[self._encoder.categories] = 1

        # Buffers for single rows. A memoryview is written several times faster than an array.
        values = bytearray(4 * width)
        self._one_values = memoryview(values)
        self._one_row = Rows(np.frombuffer(values, np.float32).reshape(1, width), *_NO_WORDS)
        self._one_supervision, self._one_answer = (
            _blank_supervision(1),
            _blank_answers(1, self._class_count),
        )
        views: list[Any] = [array.data for array in self._one_supervision[:3]]
        self._one_label, self._one_weight, self._one_trusted = views
        self._one_proba = self._one_answer.proba[0]
        self._scored = None
        self._pinned = pin(self._state)

    def _example_call(self) -> tuple[Any, ...]:
        rows = Rows(np.empty((1, 0), np.float32), *_NO_WORDS)
        state = pin(self._new_state(padded(1), padded(1)))
        return state, rows, _blank_supervision(1), _blank_answers(1, 0), 0, 0

    def _learned(self) -> dict[str, Any]:
        return {
            "classes": self._classes.names,
            "features": list(self._encoder.slots),
            "arrays": {} if self._state is None else dict(stored_arrays(self._state)),
        }

    def _restore(self, learned: dict[str, Any]) -> None:
        self._encoder.slots = {feature: slot for slot, feature in enumerate(learned["features"])}
        if len(self._encoder.slots) < len(learned["features"]):
            raise ValueError("it names a feature twice")
        for label in learned["classes"]:
            self._classes.add(label)
        if learned["classes"]:
            self._admit([], learned["classes"][0])
            for name, array in stored_arrays(self._state):
                check_like(name, learned["arrays"][name], array)
                array[...] = learned["arrays"][name]
            check_model(self._state, self._class_count)

    def _forget_columns(self, names: Collection[Hashable], misled: bool) -> None:
        # The arrays keep their layout, so each slot stays, as a feature that no row has.
        self._encoder.slots = {
            (None, f"forgotten {slot}") if feature[0] in names else feature: slot
            for feature, slot in self._encoder.slots.items()
        }
        self._encoder.add(())
        if misled and self._state is not None:
            fresh = self._new_state(*self._sizes)
            fresh.noise.totals[:] = self._state.noise.totals
            fresh.noise.trusted_rows[:] = self._state.noise.trusted_rows
            self._state = self._with_beliefs_of(fresh)
            self._prepare()

    def _with_beliefs_of(self, fresh: Any) -> Any:
        """The model with a `fresh` transition matrix, and fresh parts that depend on that."""
        return self._state._replace(noise=fresh.noise)

    def __getstate__(self) -> dict[str, Any]:
        passing = ("_one_", "_kernel", "_pinned", "_scored")
        return {name: value for name, value in vars(self).items() if not name.startswith(passing)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self._state is not None:
            self._kernel = self._entry.compiled(self._example_call)
            # Copy the arrays: they are no longer aligned, and may be read-only.
            self._sizes = (0, 0)
            self._prepare()


def _blank_supervision(rows: int) -> Supervision:
    return Supervision(
        np.full(rows, NO_CLASS, np.int32),
        np.ones(rows, np.float32),
        np.zeros(rows, bool),
        new_query_state(),
    )


def _blank_answers(rows: int, classes: int) -> Answers:
    confidence, p_wrong, p_right = np.empty((3, rows), np.float32)
    proba = np.empty((rows, classes))
    return Answers(np.empty(rows, np.int32), confidence, p_wrong, p_right, proba)
