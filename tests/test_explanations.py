"""With no row checked: noise is told from overlap, and the floor stays below the truth."""

import numpy as np
import pytest
from sklearn.metrics import f1_score
from tables_for_tests import blobs, noisy, texts

import labelsieve as ls
from labelsieve.detect.overlap import gap_surprise, gaps
from labelsieve.detect.stacking_fit import softmax


def logits_of(apart, rows=4000):
    """The exact ones, of two Gaussian classes."""
    random = np.random.default_rng(0)
    margins = apart * (random.normal(size=rows) + apart / 2 * random.choice([-1, 1], rows))
    return np.array([margins / 2, -margins / 2], np.float32)


def test_a_gap_is_a_surprise_only_to_a_model_that_is_too_unsure():
    logits = logits_of(apart=5)
    assert gaps(logits)[0, 1] > 2.2 > 1.35 > gaps(logits_of(apart=1))[0, 1]
    assert gap_surprise(gaps(logits), softmax(logits.copy())) < 0.1
    assert gap_surprise(gaps(logits), softmax(logits / 15)) > 10


def test_the_flags_of_a_small_table_do_not_flip_with_the_seed():
    X, truth = blobs(300, classes=2, apart=3, seed=2)
    y = noisy(truth, 0.2, seed=2)
    shares = [ls.audit(X, y, seed=seed).flagged.mean() for seed in range(6)]
    assert np.ptp(shares) <= 0.06 and min(shares) > 0.12


@pytest.mark.parametrize("seed", range(5))
def test_heavy_noise_between_two_distinct_classes_is_found_in_few_rows(seed):
    X, truth = blobs(300, classes=2, seed=seed)
    y = noisy(truth, 0.3, seed)
    found = ls.audit(X, y)
    assert f1_score(y != truth, found.flagged) > 0.85
    assert 0.15 < found.summary().error_rate_revealed <= np.mean(y != truth)


@pytest.mark.parametrize("apart", [0, 0.5, 1, 2])
def test_two_of_three_classes_may_overlap(apart):
    random = np.random.default_rng(1)
    truth, centres = random.integers(3, size=2000), np.zeros((3, 6))
    centres[1, 0], centres[2, 1] = apart, 6
    found = ls.audit(centres[truth] + random.normal(size=(2000, 6)), truth)
    assert found.flagged.mean() < 0.05 and found.summary().error_rate_revealed < 0.02


def test_doubt_about_a_text_is_likelier_a_mistake_than_doubt_about_a_table():
    truth = np.arange(900) % 3
    random = np.random.default_rng(0)
    strays = np.where(random.random(900) < 0.3, random.integers(3, size=900), truth)
    mixed = [f"{one} {other}" for one, other in zip(texts(strays), texts(truth, 1), strict=True)]
    of_text = ls.audit(mixed, truth)
    of_table = ls.audit(y=truth, proba=of_text.proba)
    assert of_text.p_wrong.mean() > 1.3 * of_table.p_wrong.mean()
    assert of_text.summary().error_rate_revealed < of_text.p_wrong.mean() / 2
