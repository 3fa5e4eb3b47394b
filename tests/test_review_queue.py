"""`next_rows`, `answer` and `error_rate`."""

import numpy as np
import polars as pl
import pytest
from tables_for_tests import blobs, noisy

import labelsieve as ls
from labelsieve.detect.answers import UNSURE
from labelsieve.review.queue import Queue


def ruled(rows=1500):
    """A bad rule labels all the shop's rows of class 0 as class 1, and no audit can see that."""
    X, truth = blobs(rows, apart=6)
    channel = np.random.default_rng(3).choice(["shop", "web", "phone"], rows)
    y = np.where((channel == "shop") & (truth == 0), 1, noisy(truth, 0.03))
    return pl.DataFrame(X).with_columns(channel=channel), y, truth


@pytest.fixture(scope="module")
def findings():
    X, y, truth = ruled()
    return ls.audit(X, y).findings, y, truth


def test_a_systematic_mistake_is_hunted_down():
    X, y, truth = ruled()
    audit, wrong = ls.audit(X, y), y != truth
    assert np.nanmean(audit.p_wrong) < wrong.mean() - 0.05
    for _ in range(12):
        rows = audit.next_rows(25)
        audit.answer(rows, truth[rows])
    rate = audit.error_rate()
    assert rate.found > 0.95 * wrong.sum() and rate.answered == 300
    assert rate.low <= wrong.mean() <= rate.high
    assert rate.estimate == pytest.approx(wrong.mean(), abs=0.02)
    assert rate.left_low <= wrong.sum() - rate.found <= rate.left_high
    assert audit.expected_finds(50) < 10
    assert np.mean(audit.suggested == truth) > 0.99


def test_the_outlook_is_about_what_is_found():
    X, truth = blobs(3000, apart=3.5)
    y, expected, found = noisy(truth, 0.1), 0, 0
    audit = ls.audit(X, y)
    for _ in range(8):
        expected += audit.expected_finds(50)
        rows = audit.next_rows(50)
        audit.answer(rows, truth[rows])
        found += np.sum(y[rows] != truth[rows])
    assert expected == pytest.approx(found, rel=0.12)


@pytest.mark.parametrize("only_random", [False, True])
@pytest.mark.slow
def test_the_interval_holds_at_every_stop_even_if_the_model_is_blind(findings, only_random):
    (found, y, truth), held = findings, []
    for seed in range(60):
        queue, holds = Queue(found, seed), True
        for _ in range(6):  # never re-ranked, so the model goes on missing the rule
            for row in queue.take(50, only_random, y < 0)[0]:
                queue.record(row, truth[row])
            rate = queue.error_rate()
            holds &= rate.low <= np.mean(y != truth) <= rate.high
        held.append(holds)
    assert np.mean(held) >= 0.93
    assert rate.high - rate.low < (0.12 if only_random else 0.36)
    assert rate.random >= (300 if only_random else 30)


def test_rows_that_are_skipped_or_unsure_cannot_bias_the_interval(findings):
    found, y, truth = findings
    queue = Queue(found, 0)
    for row in queue.take(600, True, y < 0)[0]:
        if y[row] == truth[row]:
            queue.record(row, truth[row])
        elif row % 2:
            queue.record(row, UNSURE)
    assert queue.error_rate().high >= np.mean(y != truth)


def test_the_interval_runs_from_nothing_known_to_everything():
    X, truth = blobs(120)
    y = noisy(truth)
    audit = ls.audit(X, y)
    assert (audit.error_rate().low, audit.error_rate().high) == (0, 1)
    rows = audit.next_rows(500)
    assert sorted(rows) == list(range(120))
    audit.answer(rows, truth[rows])
    rate = audit.error_rate()
    assert rate.low == rate.estimate == rate.high == np.mean(y != truth)
    assert not len(audit.next_rows()) and np.array_equal(audit.p_wrong, y != truth)


def test_rows_come_again_until_answered_and_never_after():
    X, truth = blobs(300)
    audit = ls.audit(X, noisy(truth))
    rows = audit.next_rows(20)
    assert set(audit.next_rows(20)) == set(rows) and len(set(rows)) == 20
    audit.answer(rows[:3], [truth[rows[0]], "unsure", "none of these"])
    assert not set(audit.next_rows(297)) & set(rows[:3])
    assert audit.classes.tolist() == [0, 1, 2] and audit.p_wrong[rows[2]] == 1


def test_a_bad_answer_changes_nothing():
    X, truth = blobs(100)
    audit = ls.audit(X, np.array(["billing", "shipping", "legal"])[truth])
    with pytest.raises(ls.InputError, match="Did you mean 'shipping'"):
        audit.answer([0, 1], ["billing", "shiping"])
    with pytest.raises(ls.InputError, match="from 0 to 99"):
        audit.answer([100], ["billing"])
    assert audit.error_rate().answered == 0


def test_an_answer_reranks_copies_but_answers_them_only_when_asked():
    X, truth = blobs(300)
    rows, other = np.r_[np.arange(300), 0, 0], (truth[0] + 1) % 3
    audit = ls.audit(X[rows], truth[rows])
    audit.answer(0, other)
    assert audit.error_rate().answered == 1 and audit.error_rate().estimate < 0.04
    assert audit.flagged[[0, 300, 301]].all() and audit.flagged.sum() <= 4
    audit.answer(0, other, copies=True)
    assert audit.error_rate().found == 3


def test_each_class_has_an_interval_that_holds_at_every_stop(findings):
    (found, y, truth), held = findings, []
    shares = [np.mean(truth[y == label] != label) for label in range(3)]
    for seed in range(20):
        queue, holds = Queue(found, seed), np.ones(3, bool)
        for only_random in (False, True, True):
            for row in queue.take(100, only_random, y < 0)[0]:
                queue.record(row, truth[row])
            rates = queue.class_rates()
            holds &= [r.low <= share <= r.high for r, share in zip(rates, shares, strict=True)]
        held.append(holds)
    assert np.mean(held) >= 0.93
    assert rates[1].low > 0.05 and rates[0].high < 0.2  # the rule's label stands out


def test_relabelling_is_not_expected_to_mend_errors_that_the_model_misses(findings):
    found, y, truth = findings
    queue = Queue(found, 0)
    queue.aim_at("fix")
    for row in queue.take(300, True, y < 0)[0]:  # never re-ranked, so the rule stays unseen
        queue.record(row, truth[row])
    left = np.sum((found.verdicts.suggested != truth) & ~queue.is_random)
    assert queue.errors_left(queue.error_rate()) == pytest.approx(left, rel=0.4)
