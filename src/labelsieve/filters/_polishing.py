"""Polishing: repair a row, and do not drop it."""

from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsieve.compiled import in_threads
from labelsieve.features.attributes import UNKNOWN
from labelsieve.filters._base import Filter, Mask, Rows, Sample, with_classes
from labelsieve.filters._committees import others
from labelsieve.io import CellEdits, Targets, edited, pairs_rows, values_at
from labelsieve.models.c45_tree import Ranked, Tree

# Judgements, not from the paper.
_BINS = 5  # more would repair a number more finely, and predict it less surely
_CANDIDATES = 4  # changes for each row; the sets to try grow with its square
_MOST_ATTRIBUTES = 30  # each takes a tree in every fold


class Polishing(Filter):
    """Repair rows and remove none, after Teng (1999).

    C4.5 predicts each attribute from the others and the class, out-of-fold. A misclassified row
    tries those values, the fewest first. If none makes the trees of all folds give its label, it
    takes the predicted class. In our form, numbers are predicted in five bins and take a bin's
    median, a row tries its four surest changes, and only the 30 attributes nearest the trees' roots
    are repaired.

    Parameters
    ----------
    folds : int, default=10
        The number of stratified folds.
    most_changes : int, default=2
        The most cells of one row that are changed together.
    random_state : int or numpy.random.RandomState, default=0
        Seeds its random choices.

    Attributes
    ----------
    relabelled_, repaired_ : ndarray of bool
        Which rows had their label changed, and which their attributes.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2  # a wrong label
    >>> X, y = Polishing(most_changes=0).fit_resample(X, y)
    >>> len(y), int(y[7])
    (150, 0)
    """

    most_rows = 20_000  # it grows up to 310 trees

    def __init__(self, folds: int = 10, most_changes: int = 2, random_state: Any = 0) -> None:
        self.folds, self.most_changes, self.random_state = folds, most_changes, random_state

    @pairs_rows
    def fit(self, X: Any, y: Any) -> "Polishing":
        super().fit(X, y)
        self.sample_indices_, self.repaired_ = np.arange(len(self.flagged_)), self.flagged_.copy()
        self.repaired_[self._labelled[self._relabelled]] = False
        self.relabelled_ = self.flagged_ & ~self.repaired_
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        self.fit(X, y)
        rows, edits = self._labelled, CellEdits()
        for name, (changed, donors) in self._donors.items():
            if (is_flagged := self.flagged_[rows[changed]]).any():
                edits[name] = (
                    rows[changed[is_flagged]],
                    values_at(X, name, rows[donors[is_flagged]]),
                )
        classes, given = (
            self._classes[self.flagged_[rows[self._relabelled]]],
            Targets.of(y, None).given,
        )
        return edited(X, edits), with_classes(y, np.flatnonzero(self.relabelled_), classes, given)

    def _flags(self, sample: Sample) -> Mask:
        folds, predicted = sample.folds(self.folds), np.empty(len(sample), np.intp)
        _ = sample.ranked
        trees = in_threads(sample.tree, others(folds))
        for fold, tree in zip(folds, trees, strict=True):
            predicted[fold] = tree.predict(sample.cells[fold])
        wrong, sources = np.flatnonzero(predicted != sample.given), sample.attributes.sources
        depths = sorted((at, j) for tree in trees for at, j in enumerate(tree.nodes[:, 0].tolist()))
        used = dict.fromkeys(j for _, j in depths if j >= 0 and sources[j] is not None)
        columns = np.array(list(used)[:_MOST_ATTRIBUTES], np.intp)
        donors, confidence = _candidates(sample, folds, columns)
        surest = np.argsort(-confidence, axis=1, kind="stable")[:, :_CANDIDATES]
        taken = np.full(donors.shape, -1)
        for size in range(1, self.most_changes + 1):
            for ranks in combinations(range(surest.shape[1]), size):
                rows = wrong[(confidence[wrong, surest[wrong, ranks[-1]]] > 0)][:, None]
                places, cells = surest[rows, ranks], sample.cells[rows[:, 0]]
                new = sample.cells[donors[rows, places], columns[places]]
                np.put_along_axis(cells, columns[places], new, axis=1)
                works = np.all(
                    [t.predict(cells) == sample.given[rows[:, 0]] for t in trees], axis=0
                )
                taken[rows[works], places[works]] = donors[rows[works], places[works]]
                wrong = np.setdiff1d(wrong, rows[works])
        self._relabelled, self._classes = wrong, predicted[wrong]
        self._donors = {
            sources[j]: (np.flatnonzero(its >= 0), its[its >= 0])
            for j, its in zip(columns, taken.T, strict=True)
            if its.max() >= 0
        }
        return predicted != sample.given


def _candidates(
    sample: Sample, folds: list[Rows], columns: Rows
) -> tuple[Rows, NDArray[np.float64]]:
    """For each row and column, a row with the predicted value, and its chance if it is new."""
    cells = np.c_[sample.cells, sample.given]
    table = Ranked.of(cells, np.r_[sample.attributes.levels, sample.classes].astype(np.int32))
    donors, confidence = (
        np.zeros((len(sample), len(columns)), np.intp),
        np.zeros((len(sample), len(columns))),
    )

    def predict(place: int) -> None:
        values, ranks = cells[:, columns[place]], table.ranks.copy()
        is_known, ranks[columns[place]] = values != UNKNOWN, -1
        order = np.argsort(values, kind="stable")[: is_known.sum()]
        edges = values[order[:: 1 if table.levels[columns[place]] else -(-len(order) // _BINS)]]
        bins = np.searchsorted(np.unique(edges), values, side="right").astype(np.int32) - 1
        sizes = np.bincount(bins[order])
        medians, hidden = order[np.cumsum(sizes) - sizes // 2 - 1], table._replace(ranks=ranks)
        for fold, known in zip(folds, others(folds), strict=True):
            tree = Tree.grown(hidden, bins, len(sizes), known[is_known[known]])
            proba = tree.walk(cells[fold])[0]
            donors[fold, place] = medians[proba.argmax(axis=1)]
            confidence[fold, place] = proba.max(1) * (
                (proba.argmax(1) != bins[fold]) | ~is_known[fold]
            )

    in_threads(predict, range(len(columns)))
    return donors, confidence
