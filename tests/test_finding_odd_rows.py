"""Near-duplicates and outliers, as a fitted detector finds them."""

import numpy as np
import polars as pl
import pytest

from labelsieve.detect.detector import Detector, fit_detector
from labelsieve.detect.near_duplicates import NO_GROUP, near_duplicate_groups
from labelsieve.detect.outliers import new_outliers, outliers
from labelsieve.features.matching import typed_columns
from labelsieve.features.preparing import Choices
from labelsieve.io import Targets

ROWS = 200
LABELS = np.random.default_rng(1).integers(2, size=ROWS)


def fitted(table, labels, groups=None):
    targets = Targets.of(labels, len(labels))
    judgement = fit_detector(typed_columns(table), targets, groups, Choices(), 0)
    return Detector.of(judgement), targets.given


def numbers():
    """The last column repeats the first, but for a little noise."""
    rows = np.random.default_rng(0).normal(size=(ROWS, 8)) + LABELS[:, None]
    rows[:, -1] = rows[:, 0] + 0.05 * rows[:, -1]
    return rows


def texts():
    random = np.random.default_rng(0)
    words = ["".join(random.choice(list("aeiostnr"), 5)) for _ in range(300)]
    return [" ".join(random.choice(words[100 * k :][:200], 14)) for k in LABELS]


@pytest.mark.parametrize("groups", [None, np.arange(ROWS) // 10])
def test_equal_rounded_and_gappy_copies_are_grouped_even_within_a_group(groups):
    rows = numbers()
    rows[1], rows[2], rows[4], rows[6] = rows[0], rows[0].round(1), rows[3], rows[5] + 0.01
    rows[4, 2] = np.nan
    found = near_duplicate_groups(*fitted(rows, LABELS, groups))
    assert found.tolist() == [0, 0, 0, 1, 1, 2, 2] + [NO_GROUP] * (ROWS - 7)


@pytest.mark.slow
def test_edited_texts_are_grouped_and_texts_of_unknown_words_are_not():
    rows = texts()
    rows[1], rows[2], rows[3] = rows[0].upper()[6:] + "!", "qqq www", "zzz xxx"
    detector, given = fitted(pl.DataFrame({"text": rows}), LABELS)
    assert near_duplicate_groups(detector, given).tolist() == [0, 0] + [NO_GROUP] * (ROWS - 2)
    assert np.flatnonzero(outliers(detector, given).is_outlier).tolist() == [2, 3]


def test_a_table_of_a_few_categories_has_no_odd_rows():
    table = pl.DataFrame(np.random.default_rng(0).choice(["low", "mid", "top"], (ROWS, 4)))
    detector, given = fitted(table, LABELS)
    assert (near_duplicate_groups(detector, given) == NO_GROUP).all()
    assert not outliers(detector, given).is_outlier.any()


def test_far_rows_and_broken_relations_are_outliers_but_a_small_class_is_not():
    rows, labels = numbers(), LABELS.copy()
    rows[0, 1:4], rows[1, [0, -1]] = 15, (2, -1)
    rows[2:6, 4:7] -= 12
    labels[2:6] = 2
    assert np.flatnonzero(outliers(*fitted(rows, labels)).is_outlier).tolist() == [0, 1]


def test_a_row_with_no_label_has_no_score_but_keeps_its_exact_copies():
    rows = numbers()
    rows[5] = rows[9]
    detector, given = fitted(rows, [None if i in (4, 5) else k for i, k in enumerate(LABELS)])
    assert np.flatnonzero(np.isnan(outliers(detector, given).score)).tolist() == [4, 5]
    assert np.flatnonzero(near_duplicate_groups(detector, given) != NO_GROUP).tolist() == [5, 9]


def test_new_rows_are_scored_as_stored_ones_are():
    rows = numbers()
    detector, given = fitted(rows, LABELS)
    rows[0, 1:4] = 15
    features = detector.prepared.preparer.features(rows[:30], Choices())
    found = new_outliers(detector, given, features, detector.points[:30], detector.neighbours[:30])
    assert np.flatnonzero(found.is_outlier).tolist() == [0]
    # These are stored rows, which the covariance has fitted, so as new ones they score a bit lower.
    np.testing.assert_allclose(found.score[1:], outliers(detector, given).score[1:30], atol=0.1)
