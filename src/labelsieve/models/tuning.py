"""A model that chooses its own settings, by the labels that it is given."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.metaestimators import available_if

from labelsieve.errors import InputError
from labelsieve.io import pairs_rows, rows_of
from labelsieve.models.estimators import PassesWeights, column_names, in_fitted_order

# For each kind of estimator, the range of each setting. All are searched on a log scale.
RANGES: dict[str, dict[str, tuple[float, float]]] = {
    "SVC": {"C": (0.03, 30.0)},
    "LogisticRegression": {"C": (1e-3, 100.0)},
    "KNeighborsClassifier": {"n_neighbors": (1, 60)},
    "MLPClassifier": {"learning_rate_init": (1e-4, 0.1), "alpha": (1e-4, 10.0)},
    "DecisionTreeClassifier": {"min_samples_leaf": (1, 100)},
    "RandomForestClassifier": {"min_samples_leaf": (1, 30)},
    "C45": {"confidence": (0.005, 0.5), "min_rows": (1, 50)},
    "CNN": {"rate": (3e-4, 0.03)},
}
_VALIDATION_SHARE = 0.25  # more ranks the settings more surely, and leaves less to fit them on


def ranges_of(estimator: Any) -> dict[str, tuple[float, float]]:
    parts = {"": estimator} | {f"{name}__": part for name, part in estimator.get_params().items()}
    return {
        prefix + setting: span
        for prefix, part in parts.items()
        for setting, span in RANGES.get(type(part).__name__, {}).items()
    }


class Tuned(PassesWeights, ClassifierMixin, BaseEstimator):
    """Searches with Optuna's TPE on a quarter of the training rows, then fits them all.

    Those rows' labels are as noisy as the rest. Under even noise that still ranks the settings
    rightly, and no clean label has to be bought.

    Parameters
    ----------
    estimator : classifier
        A tree, forest, network, SVM, logistic regression or k-NN, or a model that holds some.
    trials : int, default=20
        How many settings to try.
    random_state : int or None, default=0
        Fixes the held-out rows and the search.

    Attributes
    ----------
    settings_ : dict
        The best that were found. The estimator's own are tried first.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> from labelsieve import C45
    >>> sorted(Tuned(C45(), trials=2).fit(X, y).settings_)
    ['confidence', 'min_rows']
    """

    def __init__(self, estimator: Any, trials: int = 20, random_state: int | None = 0) -> None:
        self.estimator, self.trials, self.random_state = estimator, trials, random_state

    @pairs_rows
    def fit(self, X: Any, y: Any, **weights: Any) -> Self:
        """Search for the best settings, and fit the estimator with them.

        Parameters
        ----------
        X : table
            Any that the estimator takes.
        y : array-like of shape (n_rows,)
            The given labels.
        **weights : array-like of shape (n_rows,)
            The rows' weights, under the name that the estimator has for them, such as
            `sample_weight`. They count in the search too.

        Returns
        -------
        self
        """
        try:
            import optuna
        except ModuleNotFoundError as error:
            raise InputError("Tuning needs Optuna: pip install optuna") from error
        y, ranges = np.asarray(y), ranges_of(self.estimator)
        order = np.random.default_rng(self.random_state).permutation(len(y))
        held, known = np.split(order, [max(1, round(_VALIDATION_SHARE * len(y)))])
        of_known = {name: np.asarray(each)[known] for name, each in weights.items()}
        of_held = next((np.asarray(each)[held] for each in weights.values()), np.ones(len(held)))

        def accuracy(trial: Any) -> float:
            settings = {
                name: _suggester(trial, low)(name, low, high, log=True)
                for name, (low, high) in ranges.items()
            }
            model = clone(self.estimator).set_params(**settings)
            model.fit(rows_of(X, known), y[known], **of_known)
            return float(np.mean(of_held * (model.predict(rows_of(X, held)) == y[held])))

        optuna.logging.set_verbosity(optuna.logging.WARNING)
        sampler = optuna.samplers.TPESampler(seed=self.random_state, n_startup_trials=5)
        search = optuna.create_study(direction="maximize", sampler=sampler)
        own = self.estimator.get_params()
        search.enqueue_trial({name: own[name] for name in ranges if own[name] is not None})
        search.optimize(accuracy, n_trials=self.trials)
        self.settings_ = search.best_params
        self.estimator_ = clone(self.estimator).set_params(**self.settings_).fit(X, y, **weights)
        self.classes_, self.columns_ = self.estimator_.classes_, column_names(X)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row of `X`, which has the columns that were fitted."""
        return self.estimator_.predict(self._in_fitted_order(X))

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The chances of the `classes_` for each row of `X`."""
        return self.estimator_.predict_proba(self._in_fitted_order(X))

    def _in_fitted_order(self, X: Any) -> Any:
        return in_fitted_order(X, getattr(self, "columns_", None), "Tuned", self.estimator_)


def _suggester(trial: Any, low: float) -> Callable[..., float]:
    return trial.suggest_int if isinstance(low, int) else trial.suggest_float
