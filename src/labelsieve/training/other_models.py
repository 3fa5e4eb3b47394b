"""What `train` needs for a model other than the default."""

import warnings
from contextlib import suppress
from typing import Any

import polars as pl
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from labelsieve.errors import InputError
from labelsieve.features.labelled import Labelled, are_image_paths
from labelsieve.models.catalogue import Encoded
from labelsieve.models.estimator_storage import check_loadable
from labelsieve.models.estimators import MatchesColumns, anonymising_clone, keeps_rows, objects_in
from labelsieve.models.robust import RobustClassifier
from labelsieve.models.tuning import Tuned
from labelsieve.studies.adapters import RowByRow
from labelsieve.studies.study import by_name
from labelsieve.studies.table_runs import adjusted, table_model

_PILOT_ROWS = 30  # of each class: enough for the folds and the neighbours of most estimators


def wrapped(chosen: Any, tune: int, table: Labelled, settings: dict[str, Any]) -> RobustClassifier:
    """Inside a `RobustClassifier` with these settings, which saves it and matches columns."""
    (named,) = adjusted(by_name(chosen), table.features, tune, settings["use"]).values()
    model = table_model(named, table.features, settings["random_state"])
    if tune and not isinstance(model, Tuned):
        raise InputError("That model has no settings to tune. Leave out --tune, or add --model.")
    if settings["embed"]:
        raise InputError("--embed goes with the default model only.")
    if isinstance(model, RowByRow):
        raise InputError("A stream learner is trained by `labelsieve learn --state DIR`.")
    if any(map(are_image_paths, table.features)):
        model.set_params(**{p: "" for p in model.get_params() if p.endswith("images")})
    model.set_params(**{p: True for p in model.get_params() if p.endswith("anonymise")})
    if not isinstance(model, RobustClassifier):
        model = RobustClassifier(model, strategy="keep")
    model.set_params(**settings).find_images_in(table.images)
    if model.estimator is not None:
        model.estimator = _anonymisable(model.estimator, settings["use"])
        is_ours = isinstance(chosen, str) and ":" not in chosen
        trial = RobustClassifier(clone(model.estimator) if is_ours else _pilot(model, table))
        trial.find_images_in("")  # as when it is saved
        check_loadable(trial.estimator)
    return model


def _anonymisable(estimator: Any, use: Any) -> Any:
    """A user's neighbours, support vectors or trees would hold cells, unless behind `Encoded`."""
    parts = list(objects_in(estimator))
    holds_cells = any(keeps_rows(part) or hasattr(part, "min_samples_leaf") for part in parts)
    if not holds_cells or any(isinstance(part, MatchesColumns | Pipeline) for part in parts):
        return estimator
    return Encoded(estimator, use=use, anonymise=True)


def _pilot(model: RobustClassifier, table: Labelled) -> Any:
    """A user's estimator, fitted to a few rows of each class to show what it will hold."""
    places = pl.DataFrame({"label": table.classes}).select(pl.int_range(pl.len()).over("label"))
    rows = table.classes.is_not_null() & (places.to_series() < _PILOT_ROWS)
    estimator = model.estimator.estimator if isinstance(model.estimator, Tuned) else model.estimator
    estimator = anonymising_clone(estimator)
    # If it needs more rows, what it holds before any fit must do.
    with warnings.catch_warnings(action="ignore"), suppress(ValueError):
        return clone(estimator).fit(
            table.features.filter(rows), table.classes.filter(rows).to_numpy()
        )
    return estimator
