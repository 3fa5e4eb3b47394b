"""The committee's kernels against plain twins, and the promise that no label vouches for itself."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from tables_for_tests import blobs, noisy

from labelsieve.detect.cross_fitting import CrossFit
from labelsieve.detect.hidden_noise import IN_TABLES
from labelsieve.detect.members.forest import PULLS, GrownForest
from labelsieve.detect.members.half_precision import add_rows, to_float16
from labelsieve.detect.members.neighbours import KRIGING, Neighbours, as_targets
from labelsieve.detect.members.search import Index
from labelsieve.features.matching import typed_columns
from labelsieve.features.preparing import Choices, Prepared
from labelsieve.io import Targets


def points(rows, width=5):
    return np.random.default_rng(1).normal(size=(rows, width)).astype(np.float32)


@pytest.mark.parametrize("rows", [10, 64, 65, 1500])
@pytest.mark.slow
def test_search_is_exact_among_few_points(rows):
    spots, groups = points(rows), np.arange(rows, dtype=np.int32) // 3
    found, distances = Index.of(spots).nearest(spots, 64, (groups, groups))
    exact = np.where(groups[:, None] == groups, np.inf, cdist(spots, spots, "sqeuclidean"))
    count = min(64, rows - 3)
    assert distances[:, :count] == pytest.approx(np.sort(exact)[:, :count], rel=1e-4)
    assert np.take_along_axis(exact, found, 1)[:, :count] == pytest.approx(
        distances[:, :count], rel=1e-4
    )


def test_search_finds_most_neighbours_among_many():
    spots = points(30_000, 8)
    found = Index.of(spots).nearest(spots[:200], 16)[0]
    exact = cdist(spots[:200], spots).argsort()[:, :16]
    assert np.mean([np.isin(a, b).mean() for a, b in zip(exact, found, strict=True)]) > 0.9


@pytest.mark.parametrize("rows", [21, 300])
def test_kriging_solves_its_equations(rows):
    spots, query = points(rows), np.full((1, 5), 0.1, np.float32)
    neighbours, count = Neighbours.of(Index.of(spots), spots, query), min(rows, 64)
    near = spots[neighbours.found[0, :count]]
    apart = cdist(query, near, "sqeuclidean")[0]
    kernel = (
        np.exp(-cdist(near, near, "sqeuclidean") / (2 * apart.mean())) + 1 + 0.5 * np.eye(count)
    )
    exact = np.linalg.solve(kernel, np.exp(-apart / (2 * apart.mean())) + 1)
    assert neighbours.weights[0, KRIGING] == pytest.approx(np.pad(exact, (0, 64 - count)), abs=2e-4)


def test_filled_leaves_are_means_drawn_to_their_parents():
    table, labels = points(80), np.int32(noisy(blobs(80)[1]))
    targets = np.random.default_rng(2).dirichlet([1, 1, 1], 80).astype(np.float32)
    forest = GrownForest(table, 5, labels, np.arange(80, dtype=np.int32) % 8, 0).filled(
        as_targets(targets)
    )
    votes = np.zeros((80, len(PULLS), 3))

    def descend(start, node, rows, above):
        values = (targets[rows].sum(axis=0) + PULLS[:, None] * above) / (len(rows) + PULLS[:, None])
        child, feature, low, high = (part[start + node] for part in forest.nodes)
        if child:
            is_left = (low <= table[rows, feature]) & (table[rows, feature] < high)
            descend(start, child, rows[is_left], values)
            descend(start, child + 1, rows[~is_left], values)
        else:
            votes[rows] += values

    for start in forest.starts[:-1]:
        descend(start, 0, np.arange(80), targets.mean(axis=0))
    assert forest.votes(table) == pytest.approx(votes / (len(forest.starts) - 1), abs=1e-3)


def test_a_folds_labels_do_not_reach_its_second_round():
    X, truth = blobs(800, classes=2, apart=2)
    labels, rows = np.int32(noisy(truth)), np.arange(800, dtype=np.int32)
    features = Prepared.of(typed_columns(X), Targets.of(labels, 800), Choices()).features
    fit = CrossFit(features, labels, rows, rows % 8, 0)
    fit.judge(rows < 0, IN_TABLES)

    def scores():
        fit._first_votes = {3: fit._first_round(3)[1]}
        return fit._second_round(3)

    def flip(fold):
        labels[fold::8] ^= 1
        fit._given[fold::8, :2] = np.eye(2)[labels[fold::8]]

    before = scores()
    flip(3)
    assert np.array_equal(scores(), before)
    flip(4)
    assert not np.array_equal(scores(), before)


def test_halves_are_numpys_own():
    random = np.random.default_rng(0)
    shares = np.float32(
        np.r_[0, 1, 2**-14, 2**-25, random.random(996) ** random.integers(1, 30, 996)]
    )
    halves, sums = to_float16(shares.reshape(100, 10)), np.ones((3, 10), np.float32)
    assert np.array_equal(halves.ravel(), shares.astype(np.float16))
    add_rows(halves, np.int32([0, 99, 0]), sums)
    assert np.array_equal(sums, 1 + halves[[0, 99, 0]].astype(np.float32))
