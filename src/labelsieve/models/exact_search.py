"""Exact nearest neighbours, by whichever search is quickest for the number of axes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import spatial

from labelsieve.compiled import Entry, Floats, in_threads, one_blas_thread, padded, stretches
from labelsieve.compiled.lanes import WIDTH, first_lane, load

Points = NDArray[np.float64]

_MOST_TREE_AXES = 7  # with more, a k-d tree rules out too few points to beat a matrix product
_DISTANCES_AT_ONCE = 2**20  # a few megabytes for each thread
_LONGEST_IN_FLOAT32 = 1e5  # a squared length, beside which small distances would be lost


def nearest(points: Points, queries: Points, count: int) -> NDArray[np.intp]:
    """For each query, `count` points from the nearest on, or all if there are fewer."""
    count = min(count, len(points))
    if points.shape[1] > _MOST_TREE_AXES:
        return _by_products(points, queries, count)
    tree = spatial.KDTree(points)

    def search(rows: slice) -> NDArray[np.intp]:
        return tree.query(queries[rows], range(1, count + 1))[1]

    return np.vstack(in_threads(search, stretches(len(queries), 4096)))


def nearest_others(
    points: Points, count: int, rows: NDArray[np.intp] | None = None
) -> NDArray[np.intp]:
    """Of each point, or of `rows`. A point is not its own neighbour, but its copies are."""
    rows = np.arange(len(points)) if rows is None else rows
    found = nearest(points, points[rows], count + 1)
    is_self = found == rows[:, None]
    is_self[:, -1] |= ~is_self.any(axis=1)
    return found[~is_self].reshape(len(rows), -1)


def _by_products(points: Points, queries: Points, count: int) -> NDArray[np.intp]:
    """Half a squared distance is one product, once each side carries its squared length."""
    centre = points.mean(axis=0)
    points, queries = points - centre, queries - centre
    lengths, own = (np.einsum("ij,ij->i", some, some) / 2 for some in (points, queries))
    dtype: Any = np.float32 if lengths.max() < _LONGEST_IN_FLOAT32 else np.float64
    columns = np.zeros((points.shape[1] + 2, padded(len(points))), dtype)
    columns[:-2, : len(points)], columns[-1] = -points.T, 1
    columns[-2] = np.r_[lengths, np.full(columns.shape[1] - len(points), 1e35)]
    rows = np.column_stack([queries, np.ones(len(own)), own]).astype(dtype)
    found, best = np.empty((len(rows), count), np.intp), np.empty((len(rows), count), np.float32)

    def search(part: slice) -> None:
        _smallest((rows[part] @ columns).astype(np.float32, copy=False), best[part], found[part])

    with one_blas_thread():
        in_threads(search, stretches(len(rows), max(128, _DISTANCES_AT_ONCE // len(points))))
    return found


@Entry
def _smallest(distances: Floats, best: Floats, found: NDArray[np.intp]) -> None:
    last = best.shape[1] - 1
    for row in range(len(distances)):
        for place in range(last + 1):
            best[row, place], found[row, place] = np.inf, 0
        for start in range(0, distances.shape[1], WIDTH):
            skipped = first_lane(load(distances, (row, start)) < best[row, last])
            for point in range(start + skipped, start + WIDTH):
                distance, place = distances[row, point], last
                if distance < best[row, last]:
                    while place and best[row, place - 1] > distance:
                        best[row, place], found[row, place] = (
                            best[row, place - 1],
                            found[row, place - 1],
                        )
                        place -= 1
                    best[row, place], found[row, place] = distance, point
