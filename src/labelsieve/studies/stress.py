"""`stress`: every model, filter, kind of noise and level, several times over."""

from collections.abc import Callable, Hashable, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import polars as pl

from labelsieve import filters as classic
from labelsieve.errors import InputError
from labelsieve.io import pairs_rows
from labelsieve.noise import Spec
from labelsieve.noise.planting import Corrupter, Noise
from labelsieve.studies.complexity import complexity
from labelsieve.studies.forecast import forecast
from labelsieve.studies.running import Runner, Task
from labelsieve.studies.stream_runs import StreamSetting, stream_model, stream_runs
from labelsieve.studies.stress_result import NO_FILTER, Stress, tidy, with_comparisons
from labelsieve.studies.study import Study, by_name, fingerprint_of
from labelsieve.studies.table_runs import (
    FOLDS,
    TableSetting,
    adjusted,
    held_out,
    table_model,
    table_runs,
)

LEVELS = (0.0, 0.1, 0.2, 0.3, 0.4)  # at a half, pair noise leaves nothing to learn

_FOR_TABLES = {
    "models": ["robust", "c45", "forest", "knn", "linear"],
    "filters": ["ipf"],
    "noise": ["even", "pair"],
}
_FOR_STREAMS = {
    "models": ["voting", "slim", "rad", "sgd"],
    "filters": [],
    "noise": ["even", "pair", "even,burst=0.9"],
}
_FEWEST_STREAM_ROWS = 50  # the fewest of which 2%, the probes for forgetting, make a row


@pairs_rows
def stress(
    X: Any,
    y: Any,
    models: Any = None,
    *,
    filters: Any = None,
    noise: Noise | None = None,
    levels: Sequence[float] = LEVELS,
    repeats: int = 5,
    stream: bool = False,
    change: int | None = None,
    tune: int = 0,
    groups: Any = None,
    use: Sequence[Hashable] = (),
    seed: int = 0,
    n_jobs: int = -1,
    cluster: Any = None,
    cache: str | Path | None = None,
    on_progress: Callable[[int, int], None] = lambda done, count: None,
) -> Stress:
    """Measure how models and filters fare as noise rises. `y` is taken to be right.

    Noise goes into the training rows only. Within a repeat, every model gets the same noise. The
    intervals allow for the rows that folds share, after Nadeau and Bengio (2003).

    Parameters
    ----------
    X : table
        Any table that `audit` takes.
    y : array-like of shape (n_rows,)
        The true classes.
    models, filters : str, object, list or dict, optional
        Names, as for the command, or objects: in a list, or in a dict by the names to show. A model
        may be labelsieve's, scikit-learn's or River's. Every model also runs with no filter.
    noise : str, Spec or a list of them, optional
        Kinds, as for `noise.corrupt`. One with a rate of its own runs at that and at 0.
    levels : sequence of float, default=(0, 0.1, 0.2, 0.3, 0.4)
        The rates. 0 is always among them.
    repeats : int, default=5
        For a table, folds of five-fold cross-validation. For a stream, draws of the noise.
    stream : bool, default=False
        Score prequentially: predict each row in order, then learn it.
    change : int, optional
        The row of a stream at which the concept is known to drift, for the recovery time.
    tune : int, default=0
        So many trials of Optuna choose each model's settings, in every run, by its noisy labels.
    groups : array-like of shape (n_rows,), optional
        A group is never split between training and test.
    use : sequence, optional
        Columns for the models to use although they look like an id.
    seed : int, default=0
        Fixes the folds, the noise and any model that has no seed of its own.
    n_jobs : int, default=-1
        Processes; -1 is one for each core. The results do not depend on it.
    cluster : str or distributed.Client, optional
        A Dask scheduler to run on in their place.
    cache : str or Path, optional
        A file that keeps each run as it ends. The same call then goes on from there.
    on_progress : callable, optional
        Called with the number of runs that are done, and the number in all.

    Returns
    -------
    Stress

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> found = stress(X, y, "1nn", filters="enn", noise="even:0.3", n_jobs=1)
    >>> [one["filter"] for one in found.standings("even:0.3")]
    ['enn', 'none']
    """
    study, notes = Study.of(X, y, groups, use)
    usual = _FOR_STREAMS if stream else _FOR_TABLES
    models = by_name(usual["models"] if models is None else models)
    filters = by_name(usual["filters"] if filters is None else filters)
    filters = {name: one for name, one in filters.items() if name.lower() != NO_FILTER}
    curves = _curves(usual["noise"] if noise is None else noise, levels)
    _check(study, models, filters, curves, repeats, stream, change)
    if any(level >= _breaking_rate(spec, study) for _, level, spec in curves if spec):
        notes.append(
            "At the highest levels some wrong label is as common as the right one, so no method "
            "can learn the true classes from the labels alone."
        )

    if tune and stream:
        raise InputError("Only models of a table can be tuned, so --tune cannot go with --stream.")
    models = models if stream else adjusted(models, study.X, tune, use)
    folds = None if stream else held_out(study, repeats, seed)
    data = study.fingerprint() if cache else ""
    fingerprints, filter_fingerprints = (
        {n: fingerprint_of(one) for n, one in some.items()} for some in (models, filters)
    )
    tasks: dict[str, Task] = {}
    keyed = []
    for (title, level, spec), (name, chosen), repeat in product(
        curves, [(NO_FILTER, None), *filters.items()], range(repeats)
    ):
        own_seed = 1000 * seed + repeat
        setting: Any = StreamSetting(spec, change, own_seed)
        if folds is not None:
            setting = TableSetting(
                folds[repeat], spec, None if chosen is None else (name, chosen), own_seed
            )
        key = joblib.hash(
            (data, _identity(spec), filter_fingerprints.get(name), own_seed, stream, change)
        )
        tasks[key] = Task(
            setting, {f"{key} {fingerprints[m]}": (m, model) for m, model in models.items()}
        )
        keyed += [
            (
                {"noise": title, "model": m, "filter": name, "level": level, "repeat": repeat},
                f"{key} {fingerprints[m]}",
            )
            for m in models
        ]
    runner = Runner(n_jobs, cluster, cache, on_progress)
    found = runner.run(stream_runs if stream else table_runs, study, list(tasks.values()))
    runs = with_comparisons(
        pl.DataFrame([run | found[key] for run, key in keyed], infer_schema_length=None)
    )
    runs = runs.select(column for column in runs if column.count())
    measures = complexity(study.X, study.truth, seed)
    table = tidy(runs, 0 if stream else 1 / (FOLDS - 1))
    forecasts = [] if stream else forecast(measures)
    notes += _notes_on_whole_classes(runs)
    sizes = len(study), len(study.classes), float(np.bincount(study.truth).max() / len(study))
    return Stress(table, runs, measures, forecasts, *sizes, stream, notes)


def _notes_on_whole_classes(runs: pl.DataFrame) -> list[str]:
    wordings = {
        "classes_spared": "doubted every row of a class in {:.0%} of its runs. They were kept.",
        "classes_lost": "removed a whole class in {:.0%} of its runs. See their macro-F1.",
    }
    return [
        f"The filter {name} {wording.format(share)}"
        for measure, wording in wordings.items()
        if measure in runs
        for name, share in runs.group_by("filter", maintain_order=True)
        .agg((pl.col(measure) > 0).mean())
        .iter_rows()
        if share
    ]


def _curves(noise: Any, levels: Sequence[float]) -> list[tuple[str, float, Spec | None]]:
    """Each point's curve, level and noise. The curves share their runs with no noise."""
    points: list[tuple[str, float, Spec | None]] = []
    for one in [noise] if isinstance(noise, str | Spec) else noise:
        spec, title = Spec.parse(one), one if isinstance(one, str) else one.kind
        title += f" {len(points)}" * any(title == taken for taken, _, _ in points)
        if spec.end_rate:  # a ramp stands at its mean
            points += [(title, 0.0, None), (title, ((spec.rate or 0) + spec.end_rate) / 2, spec)]
            continue
        for level in sorted({0.0, *map(float, levels if spec.rate is None else [spec.rate])}):
            points.append((title, level, spec.at(level) if level or spec.burst else None))
    return points


def _identity(spec: Spec | None) -> Any:
    matrix = spec and spec.matrix
    return repr(spec), Path(matrix).read_bytes() if isinstance(matrix, str | Path) else matrix


def _breaking_rate(spec: Spec, study: Study) -> float:
    wrong_classes = {"even": len(study.classes) - 1, "next": 1, "pair": 1, "largest": 1}
    return 1 - 1 / (wrong_classes[spec.kind] + 1) if spec.kind in wrong_classes else 2


def _check(
    study: Study,
    models: dict[str, Any],
    filters: dict[str, Any],
    curves: list[tuple[str, float, Spec | None]],
    repeats: int,
    stream: bool,
    change: int | None,
) -> None:
    """All that can be refused before the first run."""
    if not (models and curves and repeats >= 1):
        raise InputError("A stress test needs a model, a kind of noise and a repeat.")
    if stream and filters:
        raise InputError("A filter needs the whole table, so it cannot go with --stream.")
    if stream and len(study) < _FEWEST_STREAM_ROWS:
        raise InputError(f"A stream needs at least {_FEWEST_STREAM_ROWS} labelled rows.")
    if change is not None and not (stream and 0 < change < len(study)):
        raise InputError("--change is a row of a stream. It goes with --stream.")
    for model in models.values():
        stream_model(model, 2, 0) if stream else table_model(model, study.X, 0)
    for one in filters.values():
        one = classic.named(one) if isinstance(one, str) and one.lower() != "audit" else one
        if isinstance(one, classic.Filter):
            one.check_size(len(study) - len(study) // FOLDS)
    for spec in {title: spec for title, _, spec in curves if spec}.values():
        Corrupter(spec, study.X, study.classes[study.truth])
