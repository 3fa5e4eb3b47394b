"""What every stream learner offers."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from labelsieve.errors import InputError
from labelsieve.io import Table, pairs_rows
from labelsieve.online._labels import Classes, Labels
from labelsieve.online._result import RunResult, label_array
from labelsieve.online._settings import Setting, unlearned
from labelsieve.online.checkpoints import read_checkpoint, write_checkpoint

if TYPE_CHECKING:
    from labelsieve.online._river import RiverClassifier

Row = Mapping[Any, Any]


class Learner(ABC):
    """A classifier that learns row by row, from labels that may be wrong.

    Rows give the same answers one by one as in blocks of any size. Predicting changes nothing,
    and neither does a row with no label. Before it has learned a row, a learner knows no class:
    its probabilities are empty and its prediction is None.

    An argument may be set again as an attribute, and holds from the next row. One that shapes the
    model, such as `seed`, is refused once a row has been learned.

    Examples
    --------
    >>> from labelsieve.online import SGD
    >>> learner = SGD()
    >>> for x, y in [({"size": 1}, "cat"), ({"size": 9}, "cow")] * 20:
    ...     predicted = learner.predict_one(x)
    ...     learner.learn_one(x, y)
    >>> predicted
    'cow'
    """

    _fixed_settings: ClassVar[tuple[str, ...]] = ("seed",)
    _array_width: int | None = None  # of the arrays that it has learned from

    def __init__(self) -> None:
        self._classes = Classes()
        self._announced: list[Hashable] = []

    def __init_subclass__(cls) -> None:
        if cls.__module__.startswith("labelsieve."):  # others' attributes are their own affair
            for name in inspect.signature(cls).parameters:
                setattr(cls, name, Setting(cls, name))

    @abstractmethod
    def learn_one(self, x: Row, y: Hashable, *, trusted: bool = False) -> None:
        """Learn from one row.

        Parameters
        ----------
        x : dict
            The row's cells by column.
        y : hashable
            Its label.
        trusted : bool, default=False
            The label is known to be right.

        Examples
        --------
        >>> from labelsieve.online import SGD
        >>> learner = SGD()
        >>> learner.learn_one({"size": 1}, "cat")
        >>> learner.classes_.tolist()
        ['cat']
        """

    @abstractmethod
    def predict_proba_one(self, x: Row) -> dict[Hashable, float]:
        """The probability that each class is the row's true class.

        Parameters
        ----------
        x : dict
            The row's cells by column.

        Examples
        --------
        >>> from labelsieve.online import SGD
        >>> learner = SGD().partial_fit([{"size": 1}, {"size": 9}] * 50, ["cat", "cow"] * 50)
        >>> learner.predict_proba_one({"size": 8})["cow"] > 0.5
        True
        """

    @abstractmethod
    def p_wrong_one(self, x: Row, y: Hashable) -> float:
        """The probability that `y` is the wrong label for the row. Ask before learning it.

        Parameters
        ----------
        x : dict
            The row's cells by column.
        y : hashable
            Its label.

        Examples
        --------
        >>> from labelsieve.online import SGD
        >>> learner = SGD().partial_fit([{"size": 1}, {"size": 9}] * 50, ["cat", "cow"] * 50)
        >>> learner.p_wrong_one({"size": 9}, "cow") < 0.5
        True
        """

    def predict_one(self, x: Row) -> Hashable:
        """The most probable true class.

        Parameters
        ----------
        x : dict
            The row's cells by column.

        Examples
        --------
        >>> from labelsieve.online import SGD
        >>> learner = SGD().partial_fit([{"size": 1}, {"size": 9}] * 50, ["cat", "cow"] * 50)
        >>> learner.predict_one({"size": 8})
        'cow'
        """
        proba = self.predict_proba_one(x)
        return max(proba, key=proba.__getitem__) if proba else None

    @pairs_rows
    def run(self, X: Any, y: Any, *, trusted: Any = False, posterior: bool = False) -> RunResult:
        """Predict each row, then learn from it, so that the predictions are prequential.

        Parameters
        ----------
        X : table
            A Polars or pandas frame, an array, a sparse matrix, or a list of dicts or of texts.
        y : array-like of shape (n_rows,)
            A label for each row. A row whose label is None or NaN is predicted, not learned.
        trusted : bool or array-like of bool, default=False
            True, or a mask of rows, where the labels are known to be right.
        posterior : bool, default=False
            Keep each row's class probabilities once its label is known.

        Returns
        -------
        RunResult

        Examples
        --------
        >>> from labelsieve.online import SGD
        >>> SGD().run([{"size": 1}, {"size": 2}], ["cat", "cat"]).predicted.tolist()
        [None, 'cat']
        """
        table = Table(X)
        labels, result = self._begin(table, y, trusted, posterior)
        for rows, part in table.slices():
            self._run(part, labels[rows], result[rows])
        return result

    def _begin(
        self, table: Table, y: Any, trusted: Any, posterior: bool
    ) -> tuple[Labels, RunResult]:
        labels = Labels.of(y, table.height, trusted)
        self._classes.check_room(labels.distinct)
        self._refuse_other_naming(_column_names(table))
        self._array_width = self._checked_width(table)
        width = len(self._classes.names) + len(labels.newcomers(self._classes)) if posterior else 0
        return labels, RunResult.empty(self._classes.names, table.height, width)

    def _refuse_other_naming(self, names: Collection[Hashable]) -> None:
        """Columns known by place have nothing in common with named ones: all would be missing."""
        are_places = {isinstance(name, int | np.integer) for name in names}
        if len(are_places) != 1 or not (known := self.feature_names_):
            return
        if all(isinstance(name, int | np.integer) not in are_places for name in known):
            raise InputError(
                f"The rows have columns such as {next(iter(names))!r}, but the learner knows only "
                f"those such as {known[0]!r}. Pass the same kind of table that it learned from: an "
                "array's columns are known by place, and those of frames and dicts by name."
            )

    def _checked_width(self, table: Table) -> int | None:
        """An array's columns have only their places, which mean nothing at another width."""
        if not isinstance(table.data, np.ndarray) or not table.height:
            return self._array_width
        width: int = table.data.shape[1]
        if self._array_width not in (None, width):
            raise InputError(
                f"X has {width} columns, but the learner has learned from arrays of "
                f"{self._array_width}. To add or drop columns, learn from frames or dicts."
            )
        return width

    @pairs_rows
    def partial_fit(
        self, X: Any, y: Any, classes: Iterable[Hashable] | None = None, *, trusted: Any = False
    ) -> Self:
        """Learn from a block of rows, and return the learner.

        Parameters
        ----------
        X, y, trusted
            As for `run`.
        classes : iterable, optional
            Classes to come. They only add columns to `predict_proba`.

        Examples
        --------
        >>> from labelsieve.online import SGD
        >>> SGD().partial_fit([{"size": 1}], ["cat"], classes=["cow"]).classes_.tolist()
        ['cat', 'cow']
        """
        self.run(X, y, trusted=trusted)
        if classes is not None:
            self._announced = list(classes)
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """A column for each of `classes_`. Each row is scored as if it came next in the stream.

        Parameters
        ----------
        X : table
            As for `run`.

        Examples
        --------
        >>> from labelsieve.online import SGD
        >>> learner = SGD().partial_fit([{"size": 1}, {"size": 9}] * 50, ["cat", "cow"] * 50)
        >>> learner.predict_proba([{"size": 2}, {"size": 8}]).round().tolist()
        [[1.0, 0.0], [0.0, 1.0]]
        """
        return self._in_class_order(self._probabilities_of(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable true class of each row.

        Parameters
        ----------
        X : table
            As for `run`.

        Examples
        --------
        >>> from labelsieve.online import SGD
        >>> learner = SGD().partial_fit([{"size": 1}, {"size": 9}] * 50, ["cat", "cow"] * 50)
        >>> learner.predict([{"size": 2}, {"size": 8}]).tolist()
        ['cat', 'cow']
        """
        proba = self._probabilities_of(X)
        if not proba.shape[1]:
            return np.full(len(proba), None)
        return label_array(self._classes.names)[proba.argmax(axis=1)]

    @property
    def classes_(self) -> NDArray[Any]:
        """The classes met so far, sorted if they can be compared."""
        return label_array(self._ordered_classes())

    @property
    def classes_in_order(self) -> Sequence[Hashable]:
        """The classes met so far, in order of appearance, as `RunResult` numbers them."""
        return self._classes.names

    @property
    def noise_matrix_(self) -> NDArray[np.float64]:
        """The transition matrix now: at `[k, j]`, the chance that class `k` is labelled `j`.

        Both are places in `classes_`.
        """
        return self._in_class_order(self._in_class_order(self._noise_matrix()).T).T

    @property
    @abstractmethod
    def noise_rate_(self) -> float:
        """The estimated share of wrong labels among recent rows."""

    @abstractmethod
    def noise_counts(self) -> NDArray[np.float64]:
        """Expected rows so far of each true class (down) and label, as in `RunResult.classes`.

        Examples
        --------
        >>> from labelsieve.online import SGD
        >>> learner = SGD().partial_fit([{"size": 1}, {"size": 9}] * 50, ["cat", "cow"] * 50)
        >>> learner.noise_counts().shape
        (2, 2)
        """

    def settings(self) -> dict[str, Any]:
        """The arguments that this learner was made with.

        Examples
        --------
        >>> from labelsieve.online import SGD
        >>> SGD(rate=0.1).settings()["rate"]
        0.1
        """
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def clone(self) -> Self:
        """A learner with the same settings that has learned nothing.

        Examples
        --------
        >>> from labelsieve.online import SGD
        >>> SGD(rate=0.1).clone().rate
        0.1
        """
        return type(self)(**unlearned(self.settings()))

    def save(self, path: str | Path) -> None:
        """Write all that has been learned, whole or not at all. The file can hold recent rows.

        Parameters
        ----------
        path : str or Path
            The file to write. It holds arrays and JSON, and no pickle.

        Examples
        --------
        >>> from labelsieve.online import SGD
        >>> SGD().save("learner")
        """
        write_checkpoint(Path(path), self)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a saved learner, or the one in the folder of `learn --state`.

        Parameters
        ----------
        path : str or Path
            The file or the folder. It must hold a learner of this class.

        Examples
        --------
        >>> from labelsieve.online import SGD
        >>> SGD(rate=0.1).save("learner")
        >>> SGD.load("learner").rate
        0.1
        """
        learner, _ = read_checkpoint(Path(path))
        if not isinstance(learner, cls):
            raise InputError(
                f"{str(path)!r} holds a {type(learner).__name__}. Use labelsieve.online.load."
            )
        return learner

    def as_river(self) -> "RiverClassifier":
        """This same learner as a `river.base.Classifier`, for River's pipelines and tools.

        Examples
        --------
        >>> from labelsieve.online import SGD
        >>> SGD().as_river().learn_one({"size": 1}, "cat")
        """
        from labelsieve.online._river import RiverClassifier  # River is optional

        adapter = RiverClassifier(type(self), **unlearned(self.settings()))
        adapter.learner = self
        return adapter

    def __copy__(self) -> Self:
        return deepcopy(self)  # two learners cannot share arrays that either may outgrow

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in self.settings().items())
        return f"{type(self).__name__}({settings})"

    @property
    @abstractmethod
    def feature_names_(self) -> list[Hashable] | None:
        """The columns learned from; None if there are so many that some are hashed."""

    @abstractmethod
    def _learned(self) -> dict[str, Any]:
        """What `_restore` needs on a learner with the same settings, for a checkpoint."""

    @abstractmethod
    def _restore(self, learned: dict[str, Any]) -> None: ...

    def _take_over(self, other: Self) -> None:
        """Go on from what a learner of this kind has learned under other settings."""
        self._restore(other._learned())

    @abstractmethod
    def _forget_columns(self, names: Collection[Hashable], misled: bool) -> None:
        """Stop using these columns. If they `misled` it, learn anew how far to trust labels."""

    @abstractmethod
    def _run(self, table: Table, labels: Labels, result: RunResult) -> None:
        """Predict and learn one slice, filling in `result`."""

    @abstractmethod
    def _probabilities(self, table: Table) -> NDArray[Any]:
        """One slice's probabilities, for the classes in order of appearance."""

    @abstractmethod
    def _noise_matrix(self) -> NDArray[Any]:
        """For the classes in order of appearance."""

    def _probabilities_of(self, X: Any) -> NDArray[np.float64]:
        table = Table(X)
        self._refuse_other_naming(_column_names(table))
        self._checked_width(table)
        parts = [self._probabilities(part) for _, part in table.slices()]
        return np.vstack([np.empty((0, len(self._classes.names))), *parts])

    def _ordered_classes(self) -> list[Any]:
        classes: list[Any] = list(dict.fromkeys([*self._classes.names, *self._announced]))
        try:
            return sorted(classes)
        except TypeError:
            return classes

    def _in_class_order(self, columns: NDArray[Any]) -> NDArray[np.float64]:
        places = {label: place for place, label in enumerate(self._ordered_classes())}
        ordered = np.zeros((len(columns), len(places)))
        ordered[:, [places[label] for label in self._classes.names[: columns.shape[1]]]] = columns
        return ordered


def _column_names(table: Table) -> Collection[Hashable]:
    """For a list of dicts, those of the first."""
    data = table.data
    if isinstance(data, list):
        return list(data[0])
    return list(data.columns) if hasattr(data, "columns") else range(min(1, data.shape[1]))


def load(path: str | Path) -> Learner:
    """Read what `save` wrote, or the learner in the folder of `learn --state`.

    Parameters
    ----------
    path : str or Path
        The file or the folder.

    Returns
    -------
    Learner

    Examples
    --------
    >>> from labelsieve.online import SGD
    >>> SGD().save("learner")
    >>> type(load("learner")).__name__
    'SGD'
    """
    return Learner.load(path)
