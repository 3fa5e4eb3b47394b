"""One prequential run on a stream: predict each clean row, then learn it with its noise."""

import inspect
import time
from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelsieve import metrics
from labelsieve.errors import InputError
from labelsieve.features.attributes import Attributes
from labelsieve.io import CellEdits, Table, edited, rows_of
from labelsieve.models.catalogue import is_plain
from labelsieve.noise import Spec, corrupt
from labelsieve.online import Learner, PublishedRAD, RADActive
from labelsieve.online.methods import learner_named
from labelsieve.studies.adapters import PartialFit, numeric_records
from labelsieve.studies.running import Measures
from labelsieve.studies.study import Study, blaming, seeded, size_in_bytes

Rows = NDArray[np.intp]

_BUDGET = 0.05  # of the rows, for an expert. A judgement: few enough for a person to answer
_WITH_EXPERT: dict[str, Callable[[int], Learner]] = {
    "active": lambda seed: RADActive(budget=_BUDGET, seed=seed),
    "active-random": lambda seed: RADActive(budget=_BUDGET, selection="random", seed=seed),
    "published-active": lambda seed: PublishedRAD(budget=_BUDGET, seed=seed),
}
# These are judgements.
_WARM_UP = 200  # rows that are not scored, since every learner starts by guessing
_TIMED_ROWS = 200  # so that two lie beyond the 99th percentile
# More probes would measure forgetting more finely, but they are rows that are never learned.
_PROBE_SHARE, _MOST_PROBES = 0.02, 200
_PROBINGS = 9  # at each tenth of the stream, from the second on


class StreamSetting(NamedTuple):
    noise: Spec | None
    change: int | None
    seed: int


class Schedule(NamedTuple):
    """Every call that a learner gets, in order: a row, to be predicted, learned, or both."""

    X: Any
    labels: NDArray[np.intp]  # -1 where it is only predicted
    truth: NDArray[np.intp]
    scored: Rows  # the calls whose predictions count
    probes: Rows  # [probing, row]
    stream: Rows  # the study's row for each scored call
    burst: range  # among the scored calls


def stream_model(model: Any, classes: int, seed: int) -> Any:
    if isinstance(model, str):
        name = model.lower().removeprefix("online-")
        return _WITH_EXPERT[name](seed) if name in _WITH_EXPERT else learner_named(name, seed)
    if hasattr(model, "learn_one"):
        return seeded(model, seed)
    if hasattr(model, "partial_fit"):
        return PartialFit(seeded(model, seed), classes)
    raise InputError(f"{model!r} cannot learn a stream: it has no learn_one or partial_fit.")


def stream_runs(
    study: Study, setting: StreamSetting, models: list[tuple[str, Any]]
) -> list[Measures]:
    schedule, runs = _schedule(study, setting), []
    for name, model in models:
        with blaming(f"The model {name}"):
            model = stream_model(model, len(study.classes), setting.seed)
            predicted, rows, measures = _prequential(model, schedule, study)
            measures |= {"bytes": size_in_bytes(model)} | _timings(model, rows, schedule)
        runs.append(_scores(predicted, schedule, setting.change) | measures)
    return runs


def _schedule(study: Study, setting: StreamSetting) -> Schedule:
    """Probes are rows of the first fifth that are never learned, and are predicted now and then."""
    count = min(_MOST_PROBES, max(1, round(_PROBE_SHARE * len(study))))
    probes = np.random.default_rng(setting.seed).choice(len(study) // 5, count, replace=False)
    noisy = corrupt(study.X, study.classes[study.truth], setting.noise or [], setting.seed)
    learned = np.flatnonzero(~np.isin(noisy.rows, probes))
    stream, firsts = np.unique(noisy.rows[learned], return_index=True)
    moments = np.linspace(len(study) / 5, len(study), _PROBINGS) - 0.5
    # A row whose cells are noisy is predicted as it was, by a call of its own.
    previews = stream if noisy.cells else stream[:0]
    rows = np.concatenate([previews, noisy.rows[learned], np.tile(probes, _PROBINGS)])
    order = np.argsort(np.r_[rows[: -count * _PROBINGS], moments.repeat(count)], kind="stable")
    call_of, labels = order.argsort(), np.full(len(rows), -1)
    learning_calls = call_of[len(previews) : len(previews) + len(learned)]
    labels[learning_calls] = study.codes(noisy.y)[learned]
    places = np.full(len(noisy.rows), -1)
    places[learned], edits = learning_calls, CellEdits()
    for name, (changed, values) in noisy.cells.items():
        kept = np.flatnonzero(places[changed] >= 0)
        edits[name] = places[changed][kept], [values[i] for i in kept.tolist()]
    burst = setting.noise.burst_rows(len(study)) if setting.noise else range(0)
    return Schedule(
        edited(rows_of(study.X, rows[order]), edits),
        labels,
        study.truth[rows[order]].astype(np.intp),
        call_of[: len(stream)] if noisy.cells else learning_calls[firsts],
        call_of[-count * _PROBINGS :].reshape(_PROBINGS, count),
        stream,
        range(*np.searchsorted(stream, [burst.start, burst.stop])),
    )


def _prequential(
    model: Any, schedule: Schedule, study: Study
) -> tuple[NDArray[np.intp], list[Mapping[Hashable, Any]], Measures]:
    """The prediction of each call, the last rows as the model takes them, and further measures."""
    if isinstance(model, Learner):
        has_expert = "oracle" in inspect.signature(model.run).parameters
        expert: dict[str, Any] = {"oracle": schedule.truth.astype(float)} if has_expert else {}
        result = model.run(
            schedule.X, np.where(schedule.labels < 0, np.nan, schedule.labels), **expert
        )
        predicted = np.array([*result.classes, -1], np.intp)[result.predicted_codes]
        asked = {"asked": result.asked.sum() / len(schedule.stream)} if result.asked.any() else {}
        return predicted, list(Table(schedule.X)[-_TIMED_ROWS:].records()), asked
    attributes = (
        None
        if is_plain(schedule.X) and not isinstance(model, PartialFit)
        else Attributes.of(study.X)[0]
    )
    predicted, is_asked, last = np.full(len(schedule.labels), -1), schedule.labels < 0, []
    is_asked[schedule.scored] = True
    for call, (x, label) in enumerate(
        zip(numeric_records(schedule.X, attributes), schedule.labels.tolist(), strict=True)
    ):
        if is_asked[call] and (guess := model.predict_one(x)) is not None:
            predicted[call] = guess
        if label >= 0:
            model.learn_one(x, label)
        last += [x] * (call >= len(predicted) - _TIMED_ROWS)
    return predicted, last, {}


def _timings(model: Any, rows: list[Mapping[Hashable, Any]], schedule: Schedule) -> Measures:
    """In microseconds, one dict at a time. An update is timed apart from any prediction."""
    predicting, learning = [], []
    for x in rows:
        start = time.perf_counter()
        model.predict_one(x)
        predicting.append(time.perf_counter() - start)
    for x, label in zip(rows, schedule.truth[-len(rows) :].tolist(), strict=True):
        start = time.perf_counter()
        model.learn_one(x, label)
        learning.append(time.perf_counter() - start)
    median, slow = 1e6 * np.percentile(predicting, [50, 99])
    return {"update_us": 1e6 * np.mean(learning), "latency_us": median, "latency_p99_us": slow}


def _scores(predicted: NDArray[np.intp], schedule: Schedule, change: int | None) -> Measures:
    is_right = predicted == schedule.truth
    counted = schedule.scored[min(_WARM_UP, len(schedule.scored) // 10) :]
    scores: Measures = {
        "accuracy": float(is_right[counted].mean()),
        "macro_f1": metrics.macro_f1(schedule.truth[counted], predicted[counted]),
        "kappa": metrics.kappa(schedule.truth[counted], predicted[counted]),
        "stability": metrics.stability(is_right[counted]),
        "forgetting": metrics.forgetting(is_right[schedule.probes].mean(axis=1)),
    }
    start, stop = schedule.burst.start, schedule.burst.stop
    if not schedule.burst and change is not None:
        start = stop = int(np.searchsorted(schedule.stream, change))
    if start > 0 and stop < len(schedule.scored):
        rows = metrics.recovery_time(is_right[schedule.scored], start, stop)
        scores["recovered"] = float(rows is not None)
        scores["recovery_rows"] = len(schedule.scored) - stop if rows is None else rows
    return scores
