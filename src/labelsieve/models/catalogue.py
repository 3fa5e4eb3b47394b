"""Models by name, each of which takes any table."""

import warnings
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import ensemble
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsOneClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import has_fit_parameter

from labelsieve.errors import InputError
from labelsieve.features.attributes import Attributes
from labelsieve.features.disclosure import FEWEST_ROWS
from labelsieve.features.pixels import pixels_of
from labelsieve.io import Table, pairs_rows
from labelsieve.models.batch_rad import SELECTIONS, BatchRAD
from labelsieve.models.c45 import C45
from labelsieve.models.cnn import CNN
from labelsieve.models.estimators import (
    Anonymisable,
    PassesWeights,
    forget_fit,
    keeps_rows,
    objects_in,
)
from labelsieve.models.microaggregation import group_means, micro_groups
from labelsieve.models.robust import RobustClassifier
from labelsieve.models.tuning import Tuned

# More axes keep more of a wide table, and slow every distance; more rows slow the search for them.
_MOST_AXES, _AXES, _AXIS_ROWS = 256, 64, 5000
_BY_DISTANCE = ("svm", "knn", "1nn", "mlp", "linear", "bayes")


class Encoded(Anonymisable, PassesWeights, ClassifierMixin, BaseEstimator):
    """Fits an estimator of numbers to any table: z-scores, a column for each category, and topics.

    If the estimator is made of `C45` trees, they get the categories and missing cells as they are.
    A column of image paths, which start from `images`, becomes pixels. With `narrow`, a table of
    over 256 columns is reduced to its 64 principal axes. `use` is as for `audit`, and
    `anonymise` as for `named_model`.
    """

    def __init__(
        self,
        estimator: Any,
        narrow: bool = False,
        images: Any = None,
        use: Any = (),
        anonymise: bool | None = None,
    ) -> None:
        self.estimator, self.narrow, self.images, self.use = estimator, narrow, images, use
        self.anonymise = anonymise

    @pairs_rows
    def fit(self, X: Any, y: Any, **others: Any) -> Self:
        forget_fit(self)
        table = self._table(X)
        use = self.use if table is X else ()
        self.attributes_, cells = Attributes.of(table, use, bool(self.anonymise))
        estimator, levels = clone(self.estimator), self.attributes_.levels.tolist()
        settings: dict[str, Any] = {
            p: levels for p in estimator.get_params() if p.endswith("levels")
        }
        self.takes_cells_, self.axes_ = bool(settings), None
        # Pixels share a scale, and z-scores would blow up those that are rarely lit.
        self.is_pixels_ = (
            len(levels) > _MOST_AXES
            and bool(np.all((cells >= 0) & (cells <= 255) & (cells % 1 == 0)))
            and not any(levels)
        )
        if self.anonymise:
            settings |= _anonymous_settings(estimator)
            rows = _of_common_classes(y)
            cells, y = cells[rows], np.asarray(y)[rows]
            others = {name: np.asarray(values)[rows] for name, values in others.items()}
        if self.narrow and len(self.attributes_.numbers) > _MOST_AXES:
            sample = self._seen(cells[:: 1 + len(cells) // _AXIS_ROWS])
            self.axes_ = PCA(min(_AXES, len(sample)), random_state=0).fit(sample)
            self.axes_.components_ /= np.sqrt(self.axes_.explained_variance_.mean()) or 1
        seen, needs_means = self._seen(cells), any(map(keeps_rows, objects_in(estimator)))
        self.is_aggregated_ = bool(self.anonymise) and needs_means and not self.takes_cells_
        if self.is_aggregated_:
            seen, rows, groups = _prototypes(seen, y)
            weights = np.bincount(groups, others.pop("sample_weight", None))
            y, others = y[rows], {name: values[rows] for name, values in others.items()}
            if has_fit_parameter(estimator, "sample_weight"):
                others["sample_weight"] = weights
        if "n_neighbors" in estimator.get_params():
            settings["n_neighbors"] = min(estimator.n_neighbors, len(seen))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self.estimator_ = estimator.set_params(**settings).fit(seen, y, **others)
        self.classes_ = getattr(self.estimator_, "classes_", None)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        return self.estimator_.predict(self._new(X))

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        return self.estimator_.predict_proba(self._new(X))

    def _table(self, X: Any) -> Any:
        has_text = not (isinstance(X, np.ndarray) and X.dtype.kind in "biuf")
        pixels = pixels_of(X, self.images) if has_text and self.images is not None else None
        return X if pixels is None else pixels

    def _new(self, X: Any) -> NDArray[np.float64]:
        return self._seen(self.attributes_.cells(self._table(X), "the model"))

    def _seen(self, cells: NDArray[np.float64]) -> NDArray[np.float64]:
        if self.takes_cells_:
            return cells
        points = self.attributes_.points(cells, standardize=not self.is_pixels_)
        points = points / (self.attributes_.deviations.max() if self.is_pixels_ else 1)
        return points if self.axes_ is None else self.axes_.transform(points)


def _anonymous_settings(estimator: Any) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for name, value in estimator.get_params().items():
        if name.endswith("min_samples_leaf") and isinstance(value, int):
            settings[name] = max(value, FEWEST_ROWS)
        elif isinstance(value, str) and name.endswith("algorithm") and value == "auto":
            settings[name] = "brute"  # a search tree's indices could not be checked on loading
        elif isinstance(value, str) and name.endswith("weights") and value == "uniform":
            settings[name] = "distance"  # as many prototypes reach three times as many rows
    return settings


def _of_common_classes(y: Any) -> NDArray[np.intp]:
    """What a model learns of a class with a row or two is those rows."""
    _, which, counts = np.unique(np.asarray(y), return_inverse=True, return_counts=True)
    if np.count_nonzero(counts >= FEWEST_ROWS) < min(len(counts), 2):
        raise InputError(f"This model needs two classes of {FEWEST_ROWS} rows or more.")
    return np.flatnonzero(counts[which] >= FEWEST_ROWS)


def _prototypes(points: NDArray[np.float64], y: Any) -> tuple[NDArray[Any], ...]:
    """The means of small groups of near rows of one class, a row of each, and the groups."""
    classes = np.unique(y, return_inverse=True)[1]
    groups = micro_groups(points.astype(np.float32), classes, np.ones(len(y), int))
    means, rows = group_means(points, groups), np.unique(groups, return_index=True)[1]
    order = np.lexsort(means.T[:4])  # and not that of the rows
    return means[order], rows[order], order.argsort()[groups]


_PLAIN: dict[str, Callable[[], Any]] = {
    "c45": C45,
    "tree": DecisionTreeClassifier,
    "forest": ensemble.RandomForestClassifier,
    "svm": SVC,
    "linear": LogisticRegression,
    "knn": KNeighborsClassifier,
    "1nn": lambda: KNeighborsClassifier(1),
    "mlp": MLPClassifier,
    "bayes": lambda: GaussianNB(var_smoothing=1e-3),
    "bagging": lambda: ensemble.BaggingClassifier(C45(), n_estimators=20),
    "boosting": lambda: ensemble.AdaBoostClassifier(C45(), n_estimators=20),
}
_OTHERS: dict[str, Callable[[], Any]] = {
    "robust": RobustClassifier,
    "cnn": CNN,
    "mcs": lambda: named_model("svm+c45+knn"),
    **{
        f"zhao-{name}".removesuffix("-rad"): partial(lambda name: Encoded(BatchRAD(name)), name)
        for name in SELECTIONS
    },
}
NAMES = (*_OTHERS, *_PLAIN)


def named_model(name: str, seed: int | None = 0, anonymise: bool | None = None) -> Any:
    """Make a scikit-learn classifier that takes any table.

    Parameters
    ----------
    name : str
        Such as `"c45"`, `"forest"` or `"svm"`. `ovo-NAME` fits one for each pair of classes,
        `robust-NAME` one to the rows that an audit does not flag, and `A+B+C` is a hard vote.
    seed : int or None, default=0
        The `random_state` of the model and all its members.
    anonymise : bool, optional
        Whether to keep only what several rows share: rare numbers are rounded, leaves have three
        rows or more, and `knn` and `svm` learn from means of three. By default it does so within a
        `RobustClassifier`, which can be saved, and not on its own.

    Returns
    -------
    classifier
        Not yet fitted.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> named_model("ovo-c45").fit(X, y).predict(X[:1])
    array([0])
    """
    key = name.strip().lower()
    plain = key.removeprefix("ovo-")
    if "+" in key:
        model = hard_vote(map(named_model, key.split("+")))
    elif key.startswith("robust-"):
        model = RobustClassifier(named_model(key.removeprefix("robust-")))
    elif key in _OTHERS:
        model = _OTHERS[key]()
    elif plain in _PLAIN:
        inner = _PLAIN[key]() if plain == key else OneVsOneClassifier(_PLAIN[plain]())
        model = Encoded(inner, narrow=plain in _BY_DISTANCE)
    else:
        raise InputError(
            f"There is no model {name!r}. Choose from {', '.join(NAMES)}; ovo-NAME; robust-NAME; "
            "a vote, such as forest+knn+mlp; or your own, as module:name."
        )
    model.set_params(**{p: anonymise for p in model.get_params() if p.endswith("anonymise")})
    return model.set_params(**{p: seed for p in model.get_params() if p.endswith("random_state")})


def hard_vote(members: Iterable[Any]) -> Any:
    """The earliest member breaks a tie."""
    named = [(f"m{place}", member) for place, member in enumerate(members)]
    return ensemble.VotingClassifier(
        named, weights=[1 + 0.1 / 2**place for place in range(len(named))]
    )


def for_table(estimator: Any, X: Any) -> Any:
    """The user's estimator, behind `Encoded` unless it can be expected to take `X` as it is."""
    takes_any = isinstance(estimator, C45 | CNN | Encoded | RobustClassifier | Tuned) or any(
        isinstance(part, CNN | Encoded | RobustClassifier) or name == "steps"
        for name, part in estimator.get_params().items()
    )
    return estimator if takes_any or is_plain(X) else Encoded(estimator)


def is_plain(X: Any) -> bool:
    """Whether it is all numbers, with none missing."""
    return all(
        kind == "sparse" or (kind == "number" and np.isfinite(cells).all())
        for _, kind, cells in Table(X).typed()
    )


def leaves_of(model: Any) -> int | None:
    """In all the trees of a fitted model; None if it has none."""
    if hasattr(model, "get_n_leaves") or hasattr(model, "n_leaves_"):
        return int(getattr(model, "n_leaves_", 0) or model.get_n_leaves())
    parts = list(getattr(model, "estimators_", [getattr(model, "estimator_", None)]))
    return sum(leaves_of(part) or 0 for part in parts if part is not None) or None
