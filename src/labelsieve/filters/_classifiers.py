"""Filters that remove what other kinds of classifier get wrong."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from labelsieve.compiled import in_threads
from labelsieve.filters._base import Filter, Mask, Rows, Sample, with_classes
from labelsieve.filters._committees import is_voted_out, others
from labelsieve.io import Targets, rows_of
from labelsieve.models.exact_search import nearest

# A judgement: small, penalised and stopped early, so that it learns the classes and not the noise.
_NETWORK = {"hidden_layer_sizes": 16, "max_iter": 60, "alpha": 0.5, "learning_rate_init": 0.01}

_RIDGE = 1e-6  # only keeps the scatter of constant columns invertible
_CART_LEAF = 7  # rows. A judgement: a tree with leaves of one row would fit every wrong label


def _fitted(model: Any, points: NDArray[np.float64], targets: NDArray[Any]) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # stopping early is what resists noise
        return model.fit(points, targets)


def _discriminant(sample: Sample, known: Rows, fold: Rows) -> NDArray[np.intp]:
    """Linear discriminant analysis that takes constant columns, and a class of one row."""
    points, given = sample.points[known], sample.given[known]
    members = given[:, None] == np.arange(sample.classes)
    sizes = members.sum(axis=0)
    means = members.T @ points / np.maximum(sizes, 1)[:, None]
    scatter = (points.T @ points - means.T * sizes @ means) / len(points)
    weights = np.linalg.solve(scatter + _RIDGE * np.eye(len(scatter)), means.T)
    offsets = np.log(sizes + 1e-300) - np.einsum("kj,jk->k", means, weights) / 2
    return (sample.points[fold] @ weights + offsets).argmax(axis=1)


class EF(Filter):
    """The ensemble filter of Brodley and Friedl (1999).

    C4.5, 1-NN and linear discriminant analysis each predict a row out-of-fold, and vote. The
    defaults are those of KEEL and NoiseFiltersR.

    Parameters
    ----------
    folds : int, default=4
        The number of stratified folds.
    voting : {"majority", "consensus"}, default="consensus"
        Whether more than half of the voters must get a row wrong, or all of them.
    random_state : int or numpy.random.RandomState, default=0
        Seeds its random choices.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2  # a wrong label
    >>> bool(EF().fit(X, y).flagged_[7])
    True
    """

    most_rows = 200_000  # for the exact search of neighbours

    def __init__(self, folds: int = 4, voting: str = "consensus", random_state: Any = 0) -> None:
        self.folds, self.voting, self.random_state = folds, voting, random_state

    def _flags(self, sample: Sample) -> Mask:
        folds, errors = sample.folds(self.folds), np.zeros(len(sample), int)
        points, _ = sample.points, sample.ranked
        trees = in_threads(sample.tree, others(folds))
        for fold, known, tree in zip(folds, others(folds), trees, strict=True):
            votes = [
                tree.predict(sample.cells[fold]),
                sample.given[known[nearest(points[known], points[fold], 1)[:, 0]]],
                _discriminant(sample, known, fold),
            ]
            errors[fold] = np.sum(votes != sample.given[fold], axis=0)
        return is_voted_out(errors, 3, self.voting)


class SVM(Filter):
    """Flag the training errors of one SVM, after Thongkam et al. (2008).

    The RBF kernel, at scikit-learn's default width, is our choice.

    Parameters
    ----------
    C : float, default=1.0
        The cost of a margin error. A larger one fits more of the noise, and so flags less.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2  # a wrong label
    >>> bool(SVM().fit(X, y).flagged_[7])
    True
    """

    most_rows = 20_000  # an SVM's time grows at least with the square of the rows

    def __init__(self, C: float = 1.0) -> None:
        self.C = C

    def _flags(self, sample: Sample) -> Mask:
        return SVC(C=self.C).fit(sample.points, sample.given).predict(sample.points) != sample.given


class Neural(Filter):
    """The complementary networks of Jeatrakul et al. (2010).

    One network learns each row's class, and one the classes that it is not. The 16 hidden units and
    60 epochs are our choice.

    Parameters
    ----------
    either : bool, default=False
        Flag a row if one network gets it wrong. Otherwise both must.
    random_state : int or numpy.random.RandomState, default=0
        Seeds its random choices.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2  # a wrong label
    >>> bool(Neural().fit(X, y).flagged_[7])
    True
    """

    def __init__(self, either: bool = False, random_state: Any = 0) -> None:
        self.either, self.random_state = either, random_state

    def _flags(self, sample: Sample) -> Mask:
        truth, errors = np.eye(sample.classes)[sample.given], []
        for sign, targets in ((1, truth), (-1, 1 - truth)):
            network = MLPRegressor(**_NETWORK, tol=1e-5, random_state=sample.seed())
            outputs = _fitted(network, sample.points, targets).predict(sample.points)
            errors.append((sign * outputs).argmax(axis=1) != sample.given)
        return errors[0] | errors[1] if self.either else errors[0] & errors[1]


class MultiClassifier(Filter):
    """The multi-classifier filter of Miranda et al. (2009).

    An SVM, a network, CART and 5-NN learn all rows, and two errors flag a row. That is repeated
    while their vote fits the original labels better. The classifiers' settings are our choice.

    Parameters
    ----------
    action : {"remove", "relabel", "hybrid"}, default="remove"
        What `fit_resample` does with a flagged row. `"hybrid"` removes it if 5-NN backs its label,
        and otherwise relabels it by the vote.
    random_state : int or numpy.random.RandomState, default=0
        Seeds its random choices.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2  # a wrong label
    >>> bool(MultiClassifier().fit(X, y).flagged_[7])
    True
    """

    most_rows = 20_000  # an SVM's time grows at least with the square of the rows

    def __init__(self, action: str = "remove", random_state: Any = 0) -> None:
        self.action, self.random_state = action, random_state

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        self.fit(X, y)
        is_relabelled = self.flagged_[self._labelled] & (self._labels >= 0)
        rows = self._labelled[is_relabelled]
        self.sample_indices_ = np.union1d(self.sample_indices_, rows)
        y = with_classes(y, rows, self._labels[is_relabelled], Targets.of(y, None).given)
        return rows_of(X, self.sample_indices_), rows_of(y, self.sample_indices_)

    def _flags(self, sample: Sample) -> Mask:
        labels, best, seed = sample.given.astype(np.intp), -1.0, sample.seed()
        self._labels = labels  # -1 where removed
        while len(np.unique(labels[labels >= 0])) > 1:
            kept = labels >= 0
            members = (
                SVC(),
                MLPClassifier(**_NETWORK, random_state=seed),
                DecisionTreeClassifier(min_samples_leaf=_CART_LEAF, random_state=seed),
                KNeighborsClassifier(min(5, int(kept.sum()))),
            )
            fitted = (_fitted(one, sample.points[kept], labels[kept]) for one in members)
            votes = np.array([one.predict(sample.points) for one in fitted])
            tally = (votes[:, None] == votes).sum(axis=1)
            winners = votes[tally.argmax(axis=0), sample.rows]
            if (accuracy := np.mean(winners == sample.given)) <= best:
                break
            removed = {"remove": True, "relabel": False, "hybrid": votes[3] == labels}[self.action]
            flagged = kept & (np.sum(votes != labels, axis=0) >= 2)
            labels = np.where(flagged, np.where(removed, -1, winners), labels)
            best, self._labels = accuracy, labels
        return self._labels != sample.given
