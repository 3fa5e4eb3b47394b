"""The scikit-learn estimator."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from labelsieve.compiled import Integers
from labelsieve.detect.detector import Checked, Judgement, fit_detector
from labelsieve.detect.grouping import group_codes
from labelsieve.detect.verdicts import Verdicts
from labelsieve.errors import checked_choice
from labelsieve.features.embedding import Progress
from labelsieve.features.matching import typed_columns
from labelsieve.features.preparing import Choices
from labelsieve.features.screening import has_spare_leaks
from labelsieve.io import NO_LABEL, Targets, pairs_rows, rows_of, trusted_mask
from labelsieve.models.anonymising import anonymised
from labelsieve.models.default_model import DefaultModel
from labelsieve.models.estimators import (
    MatchesColumns,
    checked_labels,
    checked_table,
    column_names,
    forget_fit,
    in_fitted_order,
    parts_of,
)
from labelsieve.models.storage import file_columns, read_model, write_model
from labelsieve.models.weighted_committee import shifted, true_class_weights, weighted_committee
from labelsieve.models.weights import (
    Weights,
    check_class_weight,
    checked_row_weights,
    named_weights,
    weighted_chances,
)
from labelsieve.models.wrapping import STRATEGIES, Cleaned, check_takes_weights, fitted_estimator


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
    class_weight : "balanced" or dict, optional
        How much each true class matters; 1 for a class that is not named. `"balanced"` makes all
        matter equally, however rare. The chances that are predicted are weighted too.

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

    class_weight: Any = None  # for models within a file of an earlier release

    def __init__(
        self,
        estimator: Any = None,
        *,
        strategy: Literal["drop", "reweight", "relabel", "keep"] = "drop",
        use: Sequence[Hashable] = (),
        embed: str | Sequence[str] | None = None,
        images: str | Path | None = None,
        random_state: Any = 0,
        class_weight: Literal["balanced"] | Mapping[Any, float] | None = None,
    ) -> None:
        self.estimator = estimator
        self.strategy = strategy
        self.use = use
        self.embed = embed
        self.images = images
        self.random_state = random_state
        self.class_weight = class_weight

    @pairs_rows
    def fit(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        trusted: Any = False,
        original: Any = None,
        sample_weight: Any = None,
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
        sample_weight : array-like of shape (n_rows,), optional
            How much each row matters. Labels are judged without the weights, but a row of weight
            0 plays no part at all.

        Returns
        -------
        self
        """
        y = checked_labels(self, y)
        if sample_weight is None:
            self.fit_and_judge(X, y, groups, trusted, original, None)
            return self
        X = checked_table(X)
        height = len(typed_columns(X)[0].cells)
        weights = checked_row_weights(sample_weight, height)
        if len(rows := np.flatnonzero(weights)) < height:
            original = None if original is None else _labels_of(original, height, rows)
            groups = None if groups is None else group_codes(groups, height)[rows]
            X, y = rows_of(X, rows), _labels_of(y, height, rows)
            trusted = trusted_mask(trusted, height)[rows]
        if judgement := self.fit_and_judge(X, y, groups, trusted, original, None, weights[rows]):
            verdicts = judgement.verdicts
            self.p_wrong_, self.flagged_ = np.full(height, np.nan), np.zeros(height, bool)
            self.p_wrong_[rows], self.flagged_[rows] = verdicts.p_wrong, verdicts.flagged
        return self

    def fit_and_judge(
        self,
        X: Any,
        y: Any,
        groups: Any,
        trusted: Any,
        original: Any,
        progress: Progress | None,
        weights: Weights | None = None,
    ) -> Judgement | None:
        """`fit`, which gives any detector too. Only a command passes `progress`."""
        checked_choice("strategy", self.strategy, STRATEGIES)
        columns = typed_columns(checked_table(X))
        targets = Targets.of(y, len(columns[0].cells))
        self._check_weights(targets, weights)
        forget_fit(self)
        self._take_inputs(
            list(dict.fromkeys(c.name for c in columns)), targets, hasattr(X, "columns")
        )
        if hasattr(X, "tocsr"):
            self.n_features_in_ = X.shape[1]
        if self.estimator is not None:
            self.columns_ = column_names(X)
        if self.estimator is not None and self.strategy == "keep":
            self._fit_estimator(X, Cleaned.as_given(targets.given), weights)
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

        def judged(given: Integers) -> Judgement:
            labels = replace(targets, given=given)
            return fit_detector(columns, labels, groups, choices, seed, checked)

        self._take(judgement := judged(targets.given))
        if self.estimator is None:
            self.preparer_, self.committee_ = weighted_committee(judgement, weights, judged)
            self.weigh_classes(self.class_weight, judgement.verdicts, weights)
        else:
            self._fit_estimator(
                checked_table(X), Cleaned.of(self.strategy, judgement.verdicts), weights
            )
        return judgement

    def fitted_by(self, judgement: Judgement, targets: Targets) -> Self:
        """As `fit` would leave it, from a detector that has been fitted already."""
        self._take_inputs(judgement.prepared.preparer.inputs, targets, are_named=True)
        self._take(judgement)
        self.preparer_, self.committee_ = anonymised(judgement)
        self.weigh_classes(self.class_weight, judgement.verdicts)
        return self

    def weigh_classes(
        self, class_weight: Any, verdicts: Verdicts, weights: Weights | None = None
    ) -> None:
        """Give a `class_weight` to a committee that has none yet, and came of these verdicts."""
        self.class_weight = class_weight
        if class_weight is not None:
            of_classes = true_class_weights(class_weight, self.classes_, verdicts, weights)
            self.committee_ = shifted(self.committee_, of_classes)

    def _check_weights(self, targets: Targets, weights: Weights | None) -> None:
        check_class_weight(self.class_weight)
        if isinstance(self.class_weight, Mapping):
            named_weights(self.class_weight, targets.classes)
        if self.estimator is not None:
            check_takes_weights(
                self.estimator, self.strategy, weights is not None, self.class_weight is not None
            )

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

    def _choices(self, **others: Any) -> Choices:
        return Choices.of(self.use, self.embed, self.images, **others)

    def _fit_estimator(self, X: Any, cleaned: Cleaned, weights: Weights | None) -> None:
        self.estimator_, self.chance_weights_ = fitted_estimator(
            self.estimator, X, self.classes_, cleaned, weights, self.class_weight
        )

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
        weights = getattr(self, "chance_weights_", None)
        return proba if weights is None else weighted_chances(proba, weights)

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
        if hasattr(self, "estimator_") and getattr(self, "chance_weights_", None) is None:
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


def _labels_of(y: Any, height: int, rows: NDArray[np.intp]) -> Any:
    """Those of some rows, in the labels' own type."""
    targets = Targets.of(y, height, least_classes=0)
    if (given := targets.given[rows]).min() != NO_LABEL:
        return targets.classes[given]
    names = [*targets.classes.tolist(), None]
    return [names[place] for place in given]
