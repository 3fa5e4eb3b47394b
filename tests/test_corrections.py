"""What a few checks teach of the other rows, where the errors follow the features."""

import numpy as np
import polars as pl
import pytest
from tables_for_tests import blobs, noisy

import labelsieve as ls
from labelsieve.detect import correction
from labelsieve.detect.similarity import Similarity


def by_a_rule(rows=1500, seed=0):
    """A rule files a part of one class under another, so that no row looks out of place."""
    X, truth = blobs(rows, seed=seed)
    return X, np.where((truth == 0) & (X[:, -1] > 0), 1, truth), truth


def reviewed(audit, truth, checks, goal):
    for _ in range(checks // 25):
        rows = audit.next_rows(25, goal=goal)
        audit.answer(rows, truth[rows])
    return audit


@pytest.fixture(scope="module")
def fixed():
    X, y, truth = by_a_rule()
    audit = ls.audit(X, y)
    assert audit.summary().error_rate_revealed < 0.02 < 0.15 < np.mean(y != truth)
    return reviewed(audit, truth, 75, "fix"), y, truth


def test_a_few_checks_correct_a_rule_in_the_other_rows(fixed):
    audit, y, truth = fixed
    assert np.mean(audit.suggested != truth) < np.mean(y != truth) / 6
    assert audit.p_wrong.mean() == pytest.approx(np.mean(y != truth), abs=0.07)


def test_the_classifier_learns_the_corrections_and_is_no_surer_than_it_should_be(fixed):
    X, _, truth = by_a_rule(seed=1)
    model = fixed[0].classifier()
    accuracy = model.score(X, truth)
    assert accuracy > 0.96
    assert accuracy - 0.1 < model.predict_proba(X).max(axis=1).mean() < accuracy
    assert model.noise_matrix_[0, 1] == pytest.approx(0.5, abs=0.1)


def test_answers_beyond_the_landmarks_are_learned_too(monkeypatch):
    monkeypatch.setattr(correction, "_MOST_LANDMARKS", 20)
    X, y, truth = by_a_rule()
    audit = ls.audit(X, y)
    audit.answer(np.arange(200), truth[:200])
    assert np.mean(audit.suggested != truth) < np.mean(y != truth) / 5


def test_the_kernels_product_is_that_of_its_matrix():
    table = pl.DataFrame(blobs(200)[0]).with_columns(
        kind=pl.Series(["a", "b"] * 100),
        note=pl.Series([f"word{n % 7} and {n}" for n in range(200)]),
    )
    similarity = Similarity.of(ls.audit(table, noisy(blobs(200)[1])).findings)
    some, weights = np.arange(0, 200, 9), np.random.default_rng(0).normal(size=(23, 3))
    matrix = similarity.between(np.arange(200), some)
    assert len(similarity.linear) == 2 and np.linalg.eigvalsh(matrix[some]).min() > 0
    np.testing.assert_allclose(
        similarity.times(some, np.float32(weights)), matrix @ weights, atol=1e-3
    )


def test_one_label_does_not_take_all_the_checks():
    X, truth = blobs(3000, apart=4)
    random = np.random.default_rng(0)
    y = np.where(random.random(3000) < 0.3 * (truth > 0), 0, noisy(truth, 0.05))
    audit = ls.audit(X, y)
    assert np.mean(y[audit.ranking()[:200]] == 0) > 0.8
    rows = audit.next_rows(200)
    assert np.mean(y[rows] == 0) < 0.75 and np.mean(y[rows] != truth[rows]) > 0.8


def test_checks_correct_a_bias_that_the_whole_crowd_shares():
    X, y, truth = by_a_rule(900)
    votes = pl.concat(
        pl.DataFrame({"row": range(900), "annotator": name, "vote": noisy(y, 0.1, seed)})
        for seed, name in enumerate("abc")
    )
    audit = ls.audit(X, votes=votes)
    before = np.mean(audit.consensus()["consensus"].to_numpy() != truth)
    reviewed(audit, truth, 75, "fix")
    assert np.mean(audit.consensus()["consensus"].to_numpy() != truth) < before / 2 > 0.07
    assert all(one.confusions[0][:2] == ("0", "1") for one in audit.annotators())


def test_an_annotator_is_evidence_about_each_of_their_rows():
    """With one vote a row and no features, only checks can show who is careless."""
    truth, names = np.arange(600) % 2, np.array([*"abcde"])[np.arange(600) % 5]
    votes = np.where(names == "e", 1 - truth, truth)
    audit = ls.audit(votes=pl.DataFrame({"row": range(600), "annotator": names, "vote": votes}))
    audit.answer(np.arange(50), truth[:50])
    assert np.array_equal(audit.suggested, truth)


def test_only_confusions_that_were_seen_are_listed():
    X, truth = blobs(300, classes=4)
    votes = pl.concat(
        [
            *(pl.DataFrame({"row": range(300), "annotator": n, "vote": truth}) for n in "ab"),
            pl.DataFrame(
                {"row": [0, 1], "annotator": "new", "vote": [(truth[0] + 1) % 4, truth[1]]}
            ),
        ]
    )
    listed = {one.name: one.confusions for one in ls.audit(X, votes=votes).annotators()}
    assert [seen[:2] for seen in listed.pop("new")] == [(str(truth[0]), str((truth[0] + 1) % 4))]
    assert listed == {"a": [], "b": []}
