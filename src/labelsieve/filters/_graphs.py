"""Editing by proximity graphs (Sánchez, Pla and Ferri, 1997)."""

from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import distance

from labelsieve.compiled import Entry, Floats, in_threads, stretches
from labelsieve.filters._base import Filter, Mask, Sample


@Entry
def _link(
    squares: Floats, first: int, order: NDArray[np.intp], is_gabriel: bool, edges: Mask
) -> None:
    """Only a row that is nearer than j can stand between i and j, and mostly one of the nearest."""
    for place in range(len(order)):
        i = first + place
        for j in order[place]:
            edges[i, j] = j != i
            for k in order[place]:
                if squares[i, k] >= squares[i, j]:
                    break
                if squares[k, j] + is_gabriel * squares[i, k] < squares[i, j]:
                    edges[i, j] = False
                    break


class RelativeNeighbourhood(Filter):
    """Editing by the relative neighbourhood graph, after Sánchez, Pla and Ferri (1997).

    Two rows are neighbours if no third is nearer to both than they are to each other. A row that
    its neighbours outvote is flagged.

    Parameters
    ----------
    order : {1, 2}, default=2
        At 2, a row must be outvoted again by its neighbours together with the neighbours of those
        that share its class.
    standardize : bool, default=True
        Whether distances are taken on z-scores, and not on the numbers as they are.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2  # a wrong label
    >>> bool(RelativeNeighbourhood().fit(X, y).flagged_[7])
    True
    """

    most_rows = 5000  # all distances are held
    _is_gabriel: ClassVar[bool] = False

    def __init__(self, order: int = 2, standardize: bool = True) -> None:
        self.order, self.standardize = order, standardize

    def _flags(self, sample: Sample) -> Mask:
        squares = distance.squareform(
            distance.pdist(sample.points, "sqeuclidean").astype(np.float32)
        )
        edges, members = np.zeros(squares.shape, bool), np.eye(sample.classes)[sample.given]

        def link(rows: slice) -> None:
            _link(squares, rows.start, squares[rows].argsort(axis=1), self._is_gabriel, edges)

        def is_outvoted(neighbours: Mask) -> Mask:
            votes = sparse.csr_array(neighbours) @ members
            return votes[sample.rows, sample.given] < votes.max(axis=1)

        in_threads(link, stretches(len(sample), 256))
        flagged = is_outvoted(edges)
        if self.order == 2:
            pooled = edges.copy()
            for row in np.flatnonzero(flagged):
                pooled[row] |= edges[edges[row] & (sample.given == sample.given[row])].any(axis=0)
            np.fill_diagonal(pooled, False)
            flagged &= is_outvoted(pooled)
        return flagged


class Gabriel(RelativeNeighbourhood):
    """Editing by the Gabriel graph, after Sánchez, Pla and Ferri (1997).

    Two rows are neighbours if no third lies in the ball that they span. A row that its neighbours
    outvote is flagged.

    Parameters
    ----------
    order : {1, 2}, default=2
        At 2, a row must be outvoted again by its neighbours together with the neighbours of those
        that share its class.
    standardize : bool, default=True
        Whether distances are taken on z-scores, and not on the numbers as they are.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2  # a wrong label
    >>> bool(Gabriel().fit(X, y).flagged_[7])
    True
    """

    most_rows = 3000  # it has more edges, and each is checked against every nearer row
    _is_gabriel = True
