"""Plant noise in a table, or in a stream block by block."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsieve.errors import InputError
from labelsieve.io import CellEdits, Table, edited, label_codes, pairs_rows, rows_of
from labelsieve.noise._cell_noise import CellNoise
from labelsieve.noise._label_noise import LabelNoise
from labelsieve.noise._reference import Reference
from labelsieve.noise.spec import CELL_KINDS, Spec

Noise = str | Spec | Sequence[str | Spec]


@dataclass(frozen=True)
class Corrupted:
    """The noisy table, and what was changed. The input is left as it was.

    Attributes
    ----------
    X
        Of the kind that was given.
    y, truth
        The labels after and before, as arrays.
    changed
        For each row, whether its label is now wrong.
    cells
        For each column that was changed, the rows and their new values.
    rows
        The row of the input that each came from. `copies` puts a copy after its original.

    Examples
    --------
    >>> noisy = corrupt(None, ["cat", "cat", "dog"], "largest:1")
    >>> noisy.y.tolist(), noisy.changed.tolist()
    (['dog', 'dog', 'dog'], [True, True, False])
    """

    X: Any
    y: NDArray[Any]
    truth: NDArray[Any]
    changed: NDArray[np.bool_]
    cells: CellEdits
    rows: NDArray[np.intp]


class Corrupter:
    """Plants noise in a stream. Blocks of any size, and single rows, get the same noise.

    Parameters
    ----------
    noise : str, Spec or a list of them
        As for `corrupt`.
    X, y : table and array-like
        Clean rows with every class, which give the ranges of the columns and the sizes of the
        classes. `X` may be None if the noise does not need it.
    seed : int, default=0
        The same seed gives the same noise.
    length : int, optional
        The rows in the stream, over which a ramp runs; by default as many as in `y`.
    proba : array-like of shape (n_rows, n_classes), optional
        For those rows, as for `corrupt`.

    Examples
    --------
    >>> live = Corrupter("next:1", None, ["ant", "bee", "cow"])
    >>> live.plant(None, ["ant", "cow"]).y.tolist()
    ['bee', 'ant']
    >>> live.plant_one({"legs": 6}, "bee")
    [({'legs': 6}, 'cow')]
    """

    def __init__(
        self,
        noise: Noise,
        X: Any,
        y: Any,
        seed: int = 0,
        *,
        length: int | None = None,
        proba: Any = None,
    ) -> None:
        specs = specs_of(noise)
        self._reference = reference = Reference(X, y)
        self._length, self._done = length or len(reference.given), 0
        self._labels: list[tuple[Spec, LabelNoise]] = []
        self._cells: list[tuple[Spec, CellNoise]] = []
        for place, spec in enumerate(specs):
            if spec.rate is None and spec.kind != "matrix":
                raise InputError(f"The noise needs a rate, as in {spec.kind}:0.2.")
            if spec.kind in CELL_KINDS:
                self._cells.append((spec, CellNoise(spec, reference, [seed, place])))
            else:
                chances = self._checked(proba, len(reference.given))
                self._labels.append((spec, LabelNoise(spec, reference, chances, [seed, place])))

    def plant(self, X: Any, y: Any, proba: Any = None) -> Corrupted:
        """Plant noise in the next rows. A class that the clean rows lacked is left alone.

        Parameters
        ----------
        X, y, proba
            Of those rows, as for `corrupt`.

        Returns
        -------
        Corrupted
        """
        which, names = label_codes(y, None if X is None else Table(X).height)
        classes = self._reference.targets.classes
        known = {name: code for code, name in enumerate(classes.tolist())}
        true = np.array([known.get(name, -1) for name in names], np.int32)[which]
        places, proba = self._done + np.arange(len(true)), self._checked(proba, len(true))
        self._done += len(true)
        given, rows, copies = true, [np.arange(len(true))], []
        for spec, noise in self._labels:
            rates = spec.rates(places, self._length, noise.usual_rate)
            if spec.kind == "copies":
                other = noise.planted(X, true, rates, proba)
                rows.append(np.flatnonzero(other != true))
                copies.append(other[rows[-1]])
            else:
                given = noise.planted(X, given, rates, proba)
        edits = CellEdits()
        for spec, cells in self._cells:
            edits = _merged(edits, cells.planted(X, spec.rates(places, self._length, 0)))
        X, sources = edited(X, edits), np.concatenate(rows)
        if copies:
            order = sources.argsort(kind="stable")
            sources, given = sources[order], np.concatenate([given, *copies])[order]
            X, edits = None if X is None else rows_of(X, sources), _spread(edits, sources)
        is_plain = np.all(true >= 0)
        truth = (classes[true] if is_plain else np.array(names, object)[which])[sources]
        changed = given != true[sources]
        labels = truth.copy()
        labels[changed] = classes[given[changed]]
        return Corrupted(X, labels, truth, changed, edits, sources)

    def plant_one(self, x: dict[Hashable, Any], y: Hashable) -> list[tuple[Any, Hashable]]:
        """Plant noise in the next row.

        Parameters
        ----------
        x : dict
            Its features by name.
        y : hashable
            Its true class.

        Returns
        -------
        list of tuple
            The row with its label, and then its copy if it gets one.
        """
        corrupted = self.plant([x], [y])
        return list(zip(corrupted.X, corrupted.y.tolist(), strict=True))

    def _checked(self, proba: Any, rows: int) -> NDArray[np.float64] | None:
        if proba is not None and np.shape(proba) != (rows, self._reference.classes):
            raise InputError(
                "proba needs a row for each label, and a column for each sorted class."
            )
        return None if proba is None else np.asarray(proba, float)


@pairs_rows
def corrupt(X: Any, y: Any, noise: Noise, seed: int = 0, *, proba: Any = None) -> Corrupted:
    """Plant noise in the labels or the features of a table.

    `even`, `largest`, `uniform-cells` and `gaussian` are the schemes of Sáez et al. (2013, 2014),
    and `confusable` follows Gharawi, Alsubhi and Ramaswamy (2023).

    Parameters
    ----------
    X : table or None
        Any table that `audit` takes; or None, if the noise does not need features.
    y : array-like of shape (n_rows,)
        The true classes.
    noise : str, Spec or a list of them
        Such as `"even:0.2"`. A list is applied in turn.
    seed : int, default=0
        The same seed gives the same noise.
    proba : array-like of shape (n_rows, n_classes), optional
        A clean model's probabilities, for `adversarial`, `borderline` and `confusable`. By default
        a logistic regression gives them.

    Returns
    -------
    Corrupted

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> noisy = corrupt(*load_iris(return_X_y=True), ["next:20%,exact", "missing:0.1"])
    >>> int(noisy.changed.sum()), sorted(noisy.cells)
    (30, [0, 1, 2, 3])
    """
    return Corrupter(noise, X, y, seed, proba=proba).plant(X, y, proba)


def specs_of(noise: Noise) -> list[Spec]:
    return [Spec.parse(one) for one in ([noise] if isinstance(noise, str | Spec) else noise)]


def _merged(earlier: CellEdits, later: CellEdits) -> CellEdits:
    for name in earlier.keys() & later.keys():
        pairs = (
            zip(edits[name][0].tolist(), edits[name][1], strict=True) for edits in (earlier, later)
        )
        values = dict(sorted({row: value for some in pairs for row, value in some}.items()))
        later[name] = np.array(list(values)), list(values.values())
    return earlier | later


def _spread(edits: CellEdits, sources: NDArray[np.intp]) -> CellEdits:
    """The same edits, in the rows that came from the edited ones."""
    spread = CellEdits()
    for name, (rows, values) in edits.items():
        now = np.flatnonzero(np.isin(sources, rows))
        spread[name] = now, [values[place] for place in np.searchsorted(rows, sources[now])]
    return spread
