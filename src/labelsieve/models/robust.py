"""The scikit-learn estimator."""

from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from labelsieve.detect.detector import Checked, Judgement, fit_detector
from labelsieve.detect.verdicts import Verdicts
from labelsieve.errors import InputError, checked_choice
from labelsieve.features.embedding import Progress
from labelsieve.features.matching import typed_columns
from labelsieve.features.preparing import Choices
from labelsieve.features.screening import has_spare_leaks
from labelsieve.io import NO_LABEL, Targets, pairs_rows, rows_of, trusted_mask
from labelsieve.models.anonymising import anonymised
from labelsieve.models.default_model import DefaultModel
from labelsieve.models.estimators import (
    MatchesColumns,
    anonymising_clone,
    checked_labels,
    checked_table,
    column_names,
    forget_fit,
    in_fitted_order,
    parts_of,
)
from labelsieve.models.storage import file_columns, read_model, write_model

_STRATEGIES = ("drop", "reweight", "relabel", "keep")


class RobustClassifier(MatchesColumns, ClassifierMixin, BaseEstimator):
    """Predicts the true class, having learned from labels that are partly wrong.

    It takes the tables that `audit` takes. Rows with no label are left out.

    Parameters
    ----------
    estimator : classifier, optional
        A classifier of your own, which is fitted to the cleaned rows and is given `X` as it is.
        By default, the committee that judges the labels also predicts.
    strategy : {"drop", "reweight", "relabel", "keep"}, default="drop"
        For `estimator`: drop the flagged rows, reweight each row by the chance that its label is
        right, relabel the flagged rows, or keep all and judge none.
    use : sequence of str, default=()
        Columns to use, even if they seem to be ids or copies of the label.
    embed : str or sequence of str, optional
        Pretrained models that turn texts or images into numbers, as for `audit`.
    images : str or Path, optional
        The folder or archive that image paths start from.
    random_state : int, RandomState or None, default=0
        Fixes all random choices.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted.
    p_wrong_, flagged_ : ndarray of shape (n_rows,)
        For each training row, as in `audit`. They are not saved.
    noise_matrix_ : ndarray of shape (n_classes, n_classes)
        The transition matrix: the chance that each true class (down) gets each label (across).
    left_out_ : dict
        The columns that were taken for ids, paths or records of the label, each with which.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[0] = 2
    >>> model = RobustClassifier().fit(X, y)
    >>> model.predict(X[:1]), model.flagged_[:1]
    (array([0]), array([ True]))
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        strategy: Literal["drop", "reweight", "relabel", "keep"] = "drop",
        use: Sequence[Hashable] = (),
        embed: str | Sequence[str] | None = None,
        images: str | Path | None = None,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.strategy = strategy
        self.use = use
        self.embed = embed
        self.images = images
        self.random_state = random_state

    @pairs_rows
    def fit(
        self, X: Any, y: Any, groups: Any = None, trusted: Any = False, original: Any = None
    ) -> Self:
        """Judge the labels, and learn from them accordingly.

        Parameters
        ----------
        X : table
            Any table that `audit` takes.
        y : array-like of shape (n_rows,)
            The given labels.
        groups : array-like of shape (n_rows,), optional
            Rows of one group do not vouch for each other.
        trusted : array-like of bool, default=False
            The rows whose labels are known to be right.
        original : array-like of shape (n_rows,), optional
            If a review corrected the trusted rows, the labels as they were before it.

        Returns
        -------
        self
        """
        self.fit_and_judge(X, checked_labels(self, y), groups, trusted, original, None)
        return self

    def fit_and_judge(
        self, X: Any, y: Any, groups: Any, trusted: Any, original: Any, progress: Progress | None
    ) -> Judgement | None:
        """`fit`, which gives any detector too. Only a command passes `progress`."""
        checked_choice("strategy", self.strategy, _STRATEGIES)
        columns = typed_columns(checked_table(X))
        targets = Targets.of(y, len(columns[0].cells))
        forget_fit(self)
        self._take_inputs(
            list(dict.fromkeys(c.name for c in columns)), targets, hasattr(X, "columns")
        )
        if hasattr(X, "tocsr"):
            self.n_features_in_ = X.shape[1]
        if self.estimator is not None:
            self.columns_ = column_names(X)
        if self.estimator is not None and self.strategy == "keep":
            rows = np.flatnonzero(targets.given != NO_LABEL)
            labels = self.classes_[targets.given[rows]]
            self.estimator_ = anonymising_clone(self.estimator).fit(rows_of(X, rows), labels)
            return None
        checked = Checked(
            trusted_mask(trusted, len(targets.given)),
            None if original is None else targets.places_of(original),
        )
        seed = int(check_random_state(self.random_state).randint(2**31))
        # With no notes in which to say so, `fit` keeps a leak that the classes rest on.
        drops_leaks = progress is not None or has_spare_leaks(columns, targets, self.use)
        choices = self._choices(
            suspects_label_copies=drops_leaks, progress=progress or Choices.progress
        )
        judgement = fit_detector(columns, targets, groups, choices, seed, checked)
        self._take(judgement)
        if self.estimator is not None:
            self.estimator_ = self._fit_estimator(X, judgement.verdicts)
        return judgement

    def fitted_by(self, judgement: Judgement, targets: Targets) -> Self:
        """As `fit` would leave it, from a detector that has been fitted already."""
        self._take_inputs(judgement.prepared.preparer.inputs, targets, are_named=True)
        self._take(judgement)
        return self

    def _take_inputs(self, inputs: list[Hashable], targets: Targets, are_named: bool) -> None:
        self.classes_, self.n_features_in_ = targets.classes, len(inputs)
        if are_named and all(isinstance(name, str) for name in inputs):
            self.feature_names_in_ = np.array(inputs, object)

    def _take(self, judgement: Judgement) -> None:
        self.p_wrong_, self.flagged_ = judgement.verdicts.p_wrong, judgement.verdicts.flagged
        self.left_out_, self.noise_matrix_ = (
            judgement.prepared.left_out,
            judgement.fit.stacker.matrix,
        )
        if self.estimator is None:
            self.preparer_, self.committee_ = anonymised(judgement)

    def _choices(self, **others: Any) -> Choices:
        return Choices.of(self.use, self.embed, self.images, **others)

    def _fit_estimator(self, X: Any, verdicts: Verdicts) -> Any:
        estimator, labels, weights = anonymising_clone(self.estimator), verdicts.given, {}
        is_kept = verdicts.given != NO_LABEL
        if self.strategy == "drop":
            is_kept &= ~verdicts.flagged
        elif self.strategy == "relabel":
            labels = verdicts.suggested
        else:
            weights[_weight_parameter(estimator)] = 1 - np.nan_to_num(verdicts.p_wrong[is_kept])
        kept = rows_of(checked_table(X), np.flatnonzero(is_kept))
        return estimator.fit(kept, self.classes_[labels[is_kept]], **weights)

    @available_if(lambda self: self.estimator is None or hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The chance of each true class.

        Parameters
        ----------
        X : table
            New rows, with the columns that were fitted.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes_`.
        """
        check_is_fitted(self)
        if default := DefaultModel.within(vars(self)):
            return default.proba(checked_table(X), self._choices())
        own = self.estimator_.predict_proba(self._in_fitted_order(X))
        # The estimator may have been left no row of some class.
        places = {name: place for place, name in enumerate(self.classes_.tolist())}
        learned = np.asarray(getattr(self.estimator_, "classes_", self.classes_)).tolist()
        proba = np.zeros((len(own), len(places)))
        proba[:, [places[name] for name in learned]] = own
        return proba

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest true class.

        Parameters
        ----------
        X : table
            New rows. The columns of a frame are matched by name.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        check_is_fitted(self)
        if hasattr(self, "estimator_"):
            return self.estimator_.predict(self._in_fitted_order(X))
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def find_images_in(self, images: str | Path | None) -> None:
        """Say where image paths start from, also to the models within.

        Parameters
        ----------
        images : str, Path or None
            A folder or an archive.
        """
        for part in [self, *parts_of(self)]:
            if hasattr(part, "images"):
                part.images = images if part is self or part.images is not None else None

    def columns_needed(self) -> list[str]:
        """The columns that a table to predict must have."""
        check_is_fitted(self)
        names = (
            self.preparer_.needed
            if self.estimator is None
            else getattr(self, "feature_names_in_", [0])
        )
        return file_columns(names)

    def _in_fitted_order(self, X: Any) -> Any:
        names = list(getattr(self, "feature_names_in_", range(self.n_features_in_)))
        return in_fitted_order(
            X, getattr(self, "columns_", names), "RobustClassifier", self.estimator_
        )

    def save(self, path: str | Path, with_rows: bool = False) -> None:
        """Write the fitted model.

        Parameters
        ----------
        path : str or Path
            The file to write.
        with_rows : bool, default=False
            Whether to save a model even if it holds its training rows.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> RobustClassifier().fit(X, y).save("iris.model")
        >>> RobustClassifier.load("iris.model").predict(X[:1])
        array([0])
        """
        check_is_fitted(self)
        write_model(Path(path), self.__dict__, with_rows)

    @classmethod
    def load(cls, path: str | Path, trusted_types: Sequence[str] = ()) -> Self:
        """Read what `save` or `labelsieve train` wrote. No code in the file is run.

        Parameters
        ----------
        path : str or Path
            The model's file.
        trusted_types : sequence of str, default=()
            The types in a wrapped estimator that you trust, though skops does not by itself.

        Returns
        -------
        RobustClassifier
        """
        model = cls()
        model.__dict__.update(read_model(Path(path), trusted_types))
        return model

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        if self.estimator is not None:
            inner = self.estimator.__sklearn_tags__().input_tags
            tags.input_tags.allow_nan, tags.input_tags.sparse = inner.allow_nan, inner.sparse
        return tags


def _weight_parameter(estimator: Any) -> str:
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_parameter(last)}"
    if not has_fit_parameter(estimator, "sample_weight"):
        raise InputError(
            f'{type(estimator).__name__} takes no sample_weight. Use strategy="drop" or "relabel".'
        )
    return "sample_weight"
