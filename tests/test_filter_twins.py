"""Filters against plain, slow twins that follow their definitions."""

import numpy as np
import pytest
from scipy import special
from scipy.spatial import distance
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from streams_for_tests import blobs, noisy

from labelsieve import filters
from labelsieve.models.c45_tree import Ranked, Tree

X, TRUTH = blobs(150, classes=3, spread=1.2)
X, Y = scale(X), noisy(TRUTH, 0.15, seed=1)
ROWS = np.arange(len(Y))
GAPS = distance.cdist(X, X) + np.diag(np.full(len(Y), np.inf))
RANKED = Ranked.of(X, np.zeros(X.shape[1], np.int32))


def agrees(chosen, expected, y=Y):
    assert 0 < np.sum(expected) < len(y)
    np.testing.assert_array_equal(chosen.fit(X, y).flagged_, expected)


def tree(rows, **settings):
    return Tree.grown(RANKED, Y, 3, rows, **settings)


def errors(rows):
    return tree(rows).predict(X) != Y


def dealt(count, random, rows=ROWS):
    """Stratified folds, from the same draws as a filter's."""
    rows = sorted(random.permutation(rows), key=Y.__getitem__)
    return [np.sort(rows[fold::count]) for fold in range(count)]


def splits(count):
    """Each fold as a mask, with the other rows."""
    folds = dealt(count, np.random.default_rng(0))
    return [(np.isin(ROWS, fold), np.setdiff1d(ROWS, fold)) for fold in folds]


@pytest.mark.parametrize(("voting", "needed"), [("consensus", 3), ("majority", 2)])
def test_the_ensemble_filter(voting, needed):
    against = np.zeros(len(Y))
    for fold, rest in splits(4):
        against += fold * errors(rest)
        for model in (KNeighborsClassifier(1), LinearDiscriminantAnalysis()):
            against += fold * (model.fit(X[rest], Y[rest]).predict(X) != Y)
    agrees(filters.EF(voting=voting), against >= needed)


def test_cross_validated_committees_and_c45_voting():
    agrees(filters.CVCF(), sum(errors(rest) for _, rest in splits(10)) > 5)
    agrees(filters.C45Voting(), sum(errors(rest) & ~fold for fold, rest in splits(10)) > 4.5)


def test_robust_c45():
    left = ROWS
    while errors(left)[left].any():
        left = left[~errors(left)[left]]
    agrees(filters.C45Robust(), ~np.isin(ROWS, left))


def by_trees(folds):
    return np.array([errors(fold) for fold in folds])


def by_best_rules(folds):
    trees = [tree(fold) for fold in folds]
    kept, wrong = round(0.7 * np.mean([one.leaves for one in trees])), []
    for one in trees:
        laplace = (one.counts.max(axis=1) + 1) / (one.counts.sum(axis=1) + 2)
        best = np.argsort(-laplace * (one.nodes[:, 0] < 0))[:kept]
        wrong.append(np.isin(one.walk(X)[1], best) & (one.predict(X) != Y))
    return np.array(wrong)


@pytest.mark.parametrize(
    ("kind", "judge", "needed"),
    [(filters.IPF, by_trees, 3), (filters.Partitioning, by_best_rules, 1 + 3)],
)
def test_iterated_partitions(kind, judge, needed):
    left, removed, random = ROWS, [], np.random.default_rng(0)
    while len(removed) < 3 or max(removed[-3:]) >= 0.01 * len(Y):
        folds = dealt(5, random, left)
        wrong = judge(folds)
        gone = [
            row
            for own, fold in enumerate(folds)
            for row in fold
            if wrong[own, row] and wrong[:, row].sum() >= needed
        ]
        left, removed = np.setdiff1d(left, gone), [*removed, len(gone)]
    agrees(kind(), ~np.isin(ROWS, left))


def test_bagging():
    bags = np.random.default_rng(0).integers(len(Y), size=(10, len(Y)))
    unseen, wrong = np.array([~np.isin(ROWS, bag) for bag in bags]), by_trees(bags)
    agrees(filters.Bagging(), (wrong & unseen).sum(axis=0) > unseen.sum(axis=0) / 2)
    agrees(filters.Bagging(out_of_bag=False), wrong.sum(axis=0) > 5)


def test_the_cheapest_prediction():
    costs, cheapest = np.array([[0, 1.1, 2.3], [4.7, 0, 1.3], [1.9, 3.1, 0]]), np.zeros(len(Y))
    for fold, rest in splits(10):
        counts = tree(rest).counts[tree(rest).walk(X)[1]] + np.bincount(Y) / len(Y)
        cheapest += fold * (counts @ costs).argmin(axis=1)
    agrees(filters.CostSensitive(costs), cheapest != Y)


def test_the_svm():
    agrees(filters.SVM(C=3), SVC(C=3).fit(X, Y).predict(X) != Y)


def bayes(y=Y, weights=None):
    model = GaussianNB(var_smoothing=1e-3)
    return model.fit(X, y, weights)


def test_the_entropy_threshold():
    proba = bayes().predict_proba(X)
    is_sure = special.entr(proba).sum(axis=1) < 0.5 * np.log(3)
    agrees(filters.EntropyThreshold(), is_sure & (proba.argmax(axis=1) != Y))


def test_prism():
    model, is_enemy = bayes(), Y[GAPS.argsort(axis=1)] != Y[:, None]
    likeliest = (model.predict_joint_log_proba(X) - np.log(model.class_prior_)).argmax(axis=1)
    disagreement = np.mean([is_enemy[:, :k].mean(axis=1) for k in range(1, 18)], axis=0)
    is_minority = tree(ROWS).walk(X)[0][ROWS, Y] < 0.5
    leaves = tree(ROWS, least=1, confidence=None).walk(X)[1]
    is_alone = (leaves[:, None] == leaves).sum(axis=1) == 1
    agrees(filters.PRISM(), (likeliest != Y) & ((disagreement > 0.8) | (is_minority & is_alone)))


def reweighted(weights, wrong):
    """AdaBoost's step and the round's vote, or None where it stops."""
    error = weights @ wrong / weights.sum()
    if 0 < error <= 0.5:
        return weights / np.where(wrong, 2 * error, 2 * (1 - error)), np.log(1 / error - 1)


def test_outlier_removal_boosting():
    y, weights = (Y == 0).astype(int), np.full(len(Y), 1 / len(Y))
    for _ in range(20):
        if not (step := reweighted(weights, bayes(y, weights).predict(X) != y)):
            break
        weights = step[0] * (step[0] <= 4 / len(Y))
        weights /= weights.sum()
    agrees(filters.ORBoost(limit=4), weights == 0, y)


def test_edge_analysis():
    weights, edges, random = np.ones(len(Y)), np.zeros(len(Y)), np.random.default_rng(0)
    for _ in range(15):
        wrong = errors(random.choice(len(Y), len(Y), p=weights / weights.sum()))
        if not (step := reweighted(weights, wrong)):
            break
        weights, edges = step[0], edges + step[1] * wrong
    agrees(filters.EdgeAnalysis(share=0.1), np.isin(ROWS, np.argsort(-edges, kind="stable")[:15]))


def is_right(row, kept, k=3):
    votes = np.bincount(Y[np.where(kept, GAPS[row], np.inf).argsort()[:k]], minlength=3)
    return votes[Y[row]] == votes.max()


def test_blame_based_noise_reduction():
    kept, near = np.ones(len(Y), bool), GAPS.argsort(axis=1)[:, :3]
    right = [is_right(row, kept) for row in ROWS]
    blame = [sum(not right[i] and p in near[i] and Y[i] != Y[p] for i in ROWS) for p in ROWS]
    for p in sorted(np.flatnonzero(blame), key=lambda p: -blame[p]):
        covered = [i for i in ROWS if right[i] and p in near[i] and Y[i] == Y[p]]
        kept[p] = not all(is_right(i, kept & (p != ROWS)) for i in covered)
    agrees(filters.BBNR(), ~kept)


def test_the_condensed_store():
    order = np.random.default_rng(0).permutation(len(Y))
    store, size = [order[0]], 0
    while size < len(store):
        size = len(store)
        for row in order:
            if row not in store and Y[store][GAPS[row, store].argmin()] != Y[row]:
                store.append(row)
    agrees(filters.CondensedNN(), ~np.isin(ROWS, store))


def test_drop3_is_editing_and_then_drop2():
    flagged = filters.ENN(k=1).fit(X, Y).flagged_
    flagged[~flagged] = filters.DROP2(standardize=False).fit(X[~flagged], Y[~flagged]).flagged_
    agrees(filters.DROP3(), flagged)


def test_ib3():
    random = np.random.default_rng(0)
    order, draws = random.permutation(len(Y)), random.random(len(Y))
    store, records, seen = [], {row: [] for row in ROWS}, []

    def wilson(outcomes, z):
        if not (n := len(outcomes)):
            return float(z > 0)
        p = np.mean(outcomes)
        return (p + z**2 / (2 * n) + z * np.sqrt(p * (1 - p) / n + z**2 / (4 * n**2))) / (
            1 + z**2 / n
        )

    def is_acceptable(row):
        return wilson(records[row], -1.645) > wilson(np.equal(seen, Y[row]), 1.645)

    for row, draw in zip(order, draws, strict=True):
        seen.append(Y[row])
        asked = list(filter(is_acceptable, store)) or store[int(draw * len(store)) :][:1]
        nearest = min(asked, key=GAPS[row].__getitem__, default=None)
        for other in [one for one in store[::-1] if GAPS[row, one] <= GAPS[row, nearest]]:
            records[other].append(Y[other] == Y[row])
            if wilson(records[other], 1.036) < wilson(np.equal(seen, Y[other]), -1.036):
                store[store.index(other)] = store[-1]
                store.pop()
        if nearest is None or Y[nearest] != Y[row]:
            store.append(row)
    kept = list(filter(is_acceptable, store))
    agrees(filters.IB3(), ~np.isin(ROWS, kept) & np.isin(Y, Y[kept]))


def test_perceptron_perturbation():
    order = np.random.default_rng(0).permutation(len(Y))
    points, signs = np.c_[X, np.ones(len(Y))][order], np.where(Y[order] == 0, 1, -1)

    def margins(signs):
        weights, total = np.zeros(points.shape[1]), 0
        for x, sign in [*zip(points, signs, strict=True)] * 5:
            weights = weights + (sign * x @ weights < 1) * sign * x / len(Y)
            total += weights
        return signs * (points @ total) / (5 * len(Y))

    before, flagged = margins(signs), np.zeros(len(Y), bool)
    for row in np.flatnonzero(before < 0):
        losses = np.maximum(
            1 - np.array([margins(np.where(row == ROWS, -signs, signs)), before]), 0
        )
        flagged[order[row]] = np.diff(losses[:, row != ROWS].sum(axis=1))[0] > 0
    agrees(filters.PerceptronPerturbation(), flagged, Y != 0)
