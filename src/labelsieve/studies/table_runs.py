"""One run on a table: plant noise in the training rows, filter them, fit, and score."""

import time
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.dummy import DummyClassifier
from sklearn.utils.validation import has_fit_parameter

from labelsieve import filters
from labelsieve.detect.grouping import first_copies
from labelsieve.errors import InputError
from labelsieve.features.folds import stratified_folds
from labelsieve.io import Table, rows_of
from labelsieve.metrics import macro_f1
from labelsieve.models.catalogue import Encoded, for_table, leaves_of, named_model
from labelsieve.models.tuning import Tuned, ranges_of
from labelsieve.noise import Spec, corrupt
from labelsieve.online import Learner
from labelsieve.online.methods import is_method, learner_named
from labelsieve.review.auditing import audit
from labelsieve.studies.adapters import RowByRow
from labelsieve.studies.running import Measures
from labelsieve.studies.study import Study, blaming, seeded, size_in_bytes

FOLDS = 5  # a judgement: each fold is a fit of every model, and trains on 80% of the rows


class TableSetting(NamedTuple):
    test_rows: NDArray[np.intp]
    noise: Spec | None
    filter: tuple[str, Any] | None
    seed: int


def held_out(study: Study, repeats: int, seed: int) -> list[NDArray[np.intp]]:
    """The folds of stratified cross-validation. A group, or a row's copies, stay together."""
    groups = first_copies(list(Table(study.X).typed())) if study.groups is None else study.groups
    if len(np.unique(groups)) < 2 * FOLDS:
        raise InputError(f"A study needs at least {2 * FOLDS} labelled rows, or groups of them.")
    folds = []
    for shuffle in range(-(-repeats // FOLDS)):
        random = np.random.default_rng([seed, shuffle])
        fold_of = stratified_folds(study.truth, groups, FOLDS, random.permutation)
        folds += [np.flatnonzero(fold_of == fold) for fold in range(FOLDS)]
    return folds[:repeats]


def table_model(model: Any, X: Any, seed: int | None) -> Any:
    """A scikit-learn classifier that takes `X`, from a name or any kind of model."""
    if isinstance(model, str):
        is_stream = model.lower().startswith("online-") and is_method(model[len("online-") :])
        if not is_stream:
            return named_model(model, seed, anonymise=False)
        model = learner_named(model[len("online-") :], seed or 0)
    if isinstance(model, Learner) or hasattr(model, "learn_one"):
        return RowByRow(seeded(model, seed))
    if not (hasattr(model, "fit") and hasattr(model, "get_params")):
        raise InputError(f"{model!r} is no model of labelsieve, scikit-learn or River.")
    return seeded(for_table(model, X), seed)


def adjusted(models: dict[str, Any], X: Any, trials: int, use: Any) -> dict[str, Any]:
    """Tuned, and told which columns to `use`. Those with neither setting stay as they are."""

    def one(model: Any) -> Any:
        made = table_model(model, X, None)
        told = {name: use for name in made.get_params() if use and name.split("__")[-1] == "use"}
        made = made.set_params(**told)
        return Tuned(made, trials, None) if trials and ranges_of(made) else made if told else model

    return {name: one(model) if trials or use else model for name, model in models.items()}


def fitted(model: Any, X: Any, y: NDArray[Any], truth: NDArray[Any] | None = None) -> Any:
    """A model that starts from clean rows, or simulates an expert, is given the `truth`."""
    if len(set(y.tolist())) < 2:
        return DummyClassifier().fit(np.zeros((len(y), 1)), y)
    takes_truth = has_fit_parameter(
        model.estimator if isinstance(model, Encoded) else model, "truth"
    )
    return model.fit(X, y, **({"truth": truth} if takes_truth and truth is not None else {}))


def predictions(model: Any, X: Any) -> Any:
    return model.predict(
        np.zeros((Table(X).height, 1)) if isinstance(model, DummyClassifier) else X
    )


def table_runs(
    study: Study, setting: TableSetting, models: list[tuple[str, Any]]
) -> list[Measures]:
    test, seed = setting.test_rows, setting.seed
    train = np.setdiff1d(np.arange(len(study)), test)
    X, truth = rows_of(study.X, train), study.classes[study.truth[train]]
    y, shared = truth, Measures()
    if setting.noise is not None:
        noisy = corrupt(X, truth, setting.noise, seed)
        X, y, truth, train = noisy.X, noisy.y, noisy.truth, train[noisy.rows]
    known: Any = truth
    if setting.filter is not None:
        labels = set(y.tolist())
        with blaming(f"The filter {setting.filter[0]}"):
            groups, is_wrong = None if study.groups is None else study.groups[train], y != truth
            X, y, flagged, kept, spared = _filtered(setting.filter[1], X, y, groups, seed)
        known, found = truth[kept], np.sum(flagged & is_wrong)
        shared["flagged"] = float(flagged.mean())
        shared["classes_spared"] = spared
        shared["classes_lost"] = len(labels - set(y.tolist()))
        if is_wrong.any():
            shared |= {"precision": found / max(1, flagged.sum()), "recall": found / is_wrong.sum()}
    new, runs = rows_of(study.X, test), []
    for name, model in models:
        with blaming(f"The model {name}"):
            start = time.perf_counter()
            model = fitted(table_model(model, X, seed), X, y, known)
            seconds, predicted = time.perf_counter() - start, study.codes(predictions(model, new))
        runs.append(
            {
                "accuracy": float(np.mean(predicted == study.truth[test])),
                "macro_f1": macro_f1(study.truth[test], predicted),
                "leaves": leaves_of(model),
                "bytes": size_in_bytes(model),
                "fit_seconds": seconds,
                **shared,
            }
        )
    return runs


def _filtered(
    chosen: Any, X: Any, y: NDArray[Any], groups: Any, seed: int
) -> tuple[Any, NDArray[Any], NDArray[np.bool_], NDArray[np.intp], int]:
    """The rows to learn, the flags, the places of those rows, and the number of classes spared.

    Another library's filter is measured as it is, even if it removes a whole class.
    """
    if isinstance(chosen, str) and chosen.lower() == "audit":
        flagged = audit(X, y, groups, seed).flagged
        is_spared = ~np.isin(y, y[~flagged])
        flagged = flagged & ~is_spared
        kept = np.flatnonzero(~flagged)
        return rows_of(X, kept), y[kept], flagged, kept, len(set(y[is_spared].tolist()))
    chosen = filters.named(chosen, seed) if isinstance(chosen, str) else seeded(chosen, seed)
    left, labels = chosen.fit_resample(X, y)
    kept = np.asarray(chosen.sample_indices_)
    flagged = getattr(chosen, "flagged_", ~np.isin(np.arange(len(y)), kept))
    if not len(kept):  # so it has left nothing to choose by
        left, labels, kept = X, y, np.arange(len(y))
    return left, np.asarray(labels), flagged, kept, len(getattr(chosen, "spared_classes_", ()))
