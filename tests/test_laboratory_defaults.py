"""Cleaning empties no class, copies do not leak, and planted or assumed noise is what it says."""

import numpy as np
import pytest
from scipy import stats
from streams_for_tests import blobs

import labelsieve as ls
from labelsieve import filters

X = blobs(150, classes=2)[0]
# Nothing in the features tells the rare class.
Y = np.where(np.arange(150) % 15 == 0, "rare", np.where(X[:, 0] > np.median(X[:, 0]), "a", "b"))


@pytest.mark.parametrize("name", filters.ALL)
def test_no_filter_empties_a_class(name):
    chosen = filters.named(name)
    assert set(chosen.fit_resample(X, Y)[1]) == set(Y[~chosen.flagged_]) == set(Y)


@pytest.mark.parametrize(
    "chosen", [filters.SVM(), filters.MultiClassifier("relabel"), filters.Polishing()]
)
def test_a_class_that_is_doubted_in_every_row_is_named_and_left_as_it_is(chosen):
    left, labels = chosen.fit_resample(X, Y)
    assert chosen.spared_classes_.tolist() == ["rare"]
    np.testing.assert_array_equal(left[labels == "rare"], X[Y == "rare"])


def test_an_audit_by_a_filter_flags_no_whole_class():
    assert not ls.audit(X, Y, filter="svm").flagged[Y == "rare"].any()


def test_stress_keeps_copies_together_however_many_rows_are_copies():
    coin = np.random.default_rng(5).integers(2, size=len(X))
    found = ls.stress(
        X.repeat(4, axis=0), coin.repeat(4), "1nn", filters=[], noise="even", levels=[0], n_jobs=1
    )
    assert found.runs["accuracy"].mean() == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("block", [1, 2, 100])
def test_an_exact_rate_holds_in_blocks_of_any_size(block):
    live = ls.noise.Corrupter(["even:0.2,exact", "missing:0.1,exact"], X, Y)
    parts = [live.plant(X[at : at + block], Y[at : at + block]) for at in range(0, 100, block)]
    assert sum(part.changed.sum() for part in parts) == 20
    assert sum(np.isnan(part.X[:, 0]).sum() for part in parts) == 10


def test_by_default_votes_mend_only_the_half_of_the_mistakes_that_is_not_shared():
    expected = 0.15 + 0.85 * stats.binom.sf(2, 5, 0.15 / 0.85)
    assert ls.Tier("crowd", 0.01, 0.3).vote_noise(5, 2) == pytest.approx(expected, abs=0.004)
