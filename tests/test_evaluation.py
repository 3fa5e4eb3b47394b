"""The estimates of `ls.evaluate`, and what it makes of predictions."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import softmax
from sklearn.metrics import precision_recall_fscore_support

import labelsieve as ls
from labelsieve.evaluation.design import Design


def noisy_test_set(rows=800, shares=(0.5, 0.3, 0.2)):
    """`mimic` has learned the labellers' mistakes, and `good` has not."""
    random, count = np.random.default_rng(0), len(shares)
    truth = random.choice(count, rows, p=shares)
    given = np.where(random.random(rows) < 0.25, (truth + 1) % count, truth)
    proba = {
        name: softmax(3 * np.eye(count)[aim] + 1.2 * random.normal(size=(rows, count)), axis=1)
        for name, aim in (("mimic", given), ("good", truth))
    }
    return truth, given, proba


TRUTH, GIVEN, PROBA = noisy_test_set()
IS_RIGHT = {name: proba.argmax(axis=1) == TRUTH for name, proba in PROBA.items()}


def checked(count, seed=0, answers=TRUTH, given=GIVEN):
    scores = ls.evaluate(given, PROBA, seed=seed)
    rows = scores.next_rows(count)
    scores.answer(rows, answers[rows])
    return scores


def holds(found, true):
    return found.low <= true <= found.high


def test_with_no_checks_only_the_sure_bounds_are_given():
    scores = checked(0)
    differing = np.mean(PROBA["mimic"].argmax(axis=1) != PROBA["good"].argmax(axis=1))
    assert scores.given_accuracy("good") == np.mean(PROBA["good"].argmax(axis=1) == GIVEN)
    assert math.isnan(scores.accuracy("good").estimate)
    assert scores.difference("good", "mimic")[1:] == pytest.approx((-differing, differing))
    assert scores.verdict().leader is None
    assert scores.threshold("good", precision=0.5).value is None


def test_checks_overturn_the_winner_on_the_given_labels():
    scores = checked(150)
    assert scores.given_accuracy("mimic") > scores.given_accuracy("good")
    assert scores.verdict()[:2] == ("good", True)


def test_checking_every_row_gives_exact_scores():
    scores = checked(len(TRUTH))
    assert scores.accuracy("good") == pytest.approx([IS_RIGHT["good"].mean()] * 3)
    assert scores.class_shares()[2] == pytest.approx([np.mean(TRUTH == 2)] * 3)
    expected = precision_recall_fscore_support(TRUTH, PROBA["good"].argmax(axis=1))[:3]
    found = np.array(list(scores.per_class("good").values()))
    assert found == pytest.approx(np.repeat(np.transpose(expected)[..., None], 3, axis=2))


def test_rows_are_drawn_with_the_chances_that_are_stated():
    evidence = ls.evaluate(GIVEN[:200], {k: v[:200] for k, v in PROBA.items()}).holdout.evidence
    drawn, stated = np.zeros((2, 200))
    for seed in range(300):
        design = Design.of(evidence, seed)
        drawn[design.order[:50]] += 1 / 300
        stated += design.inclusion(50) / 300
    assert np.ptp(stated) > 0.3
    assert np.all(np.abs(drawn - stated) <= 4 * np.sqrt(stated * (1 - stated) / 300))


@pytest.mark.slow
@pytest.mark.parametrize("case", ["plain", "unsure", "skipped", "none", "unlabelled"])
def test_intervals_hold_and_estimates_are_unbiased(case):
    """Reviewers balk at the rows that the model gets wrong, which is the worst case."""
    is_hard = ~IS_RIGHT["mimic"] if case != "none" else IS_RIGHT["mimic"] & (TRUTH == 2)
    is_hard &= (np.arange(len(TRUTH)) % 2 == 0) & (case != "plain")
    answers = np.where(is_hard & (case in ("unsure", "none")), case, TRUTH.astype(object))
    given = np.where(is_hard, None, GIVEN) if case == "unlabelled" else GIVEN
    true, found = np.mean(IS_RIGHT["mimic"] & ~(is_hard & (case == "none"))), []
    for seed in range(60):
        scores = ls.evaluate(given, PROBA, seed=seed)
        rows = scores.next_rows(100)
        rows = rows[~is_hard[rows]] if case == "skipped" else rows
        scores.answer(rows, answers[rows])
        found.append(scores.accuracy("mimic"))
    assert np.mean([holds(one, true) for one in found]) >= 0.9
    if case not in ("unsure", "skipped"):
        assert np.mean([one.estimate for one in found]) == pytest.approx(true, abs=0.012)


def test_rows_picked_by_hand_do_not_bias_a_score():
    scores = checked(100)
    picked = np.flatnonzero(~IS_RIGHT["mimic"])
    scores.answer(picked, TRUTH[picked])
    assert holds(scores.accuracy("mimic"), IS_RIGHT["mimic"].mean())
    assert scores.summary().out_of_turn > 100


def test_equal_models_are_tied_and_close_ones_need_more_checks():
    good = PROBA["good"].argmax(axis=1)
    assert ls.evaluate(GIVEN, {"a": good, "b": good}).verdict() == ("a", True, 0, ["b"])
    random = np.random.default_rng(1)
    a, b = (np.where(random.random(len(good)) < 0.2, (good + 1) % 3, good) for _ in "ab")
    scores = ls.evaluate(GIVEN, {"a": a, "b": b})
    scores.answer(rows := scores.next_rows(40), TRUTH[rows])
    assert not scores.verdict().is_settled
    assert 40 < scores.verdict().more_checks < len(good)


@pytest.mark.parametrize("measure", ["precision", "recall"])
def test_a_threshold_reaches_what_is_wanted(measure):
    found = checked(300).threshold("good", **{measure: 0.75}, positive=2)
    is_called, is_positive = PROBA["good"][:, 2] >= found.value, TRUTH == 2
    true = {"precision": is_positive[is_called].mean(), "recall": is_called[is_positive].mean()}
    assert true[measure] >= 0.75
    assert min(true.values()) > 0.6


Y, IDS = ["cat", "dog", "dog"], pl.Series("id", ["a", "b", "c"])


@pytest.mark.parametrize(
    "predictions",
    [
        ["Cat", "cat ", "dog"],
        np.array([[0.9, 0.1], [0.6, 0.4], [0.2, 0.8]]),
        np.array([0.1, 0.4, 0.8]),
        pl.Series("p_cat", [0.9, 0.6, 0.2]),
        pd.DataFrame({"dog": [0.1, 0.4, 0.8], "cat": [0.9, 0.6, 0.2]}),
        pd.DataFrame({"id": ["c", "z", "a", "b"], "guess": ["dog", "dog", "cat", "cat"]}),
        pl.DataFrame({"row": [2, 0, 1], "predicted": ["dog", "cat", "cat"], "confidence": 1}),
    ],
)
def test_each_form_of_predictions_is_read(predictions):
    [model] = ls.evaluate(Y, {"m": predictions}, ids=IDS).holdout.evidence.models
    assert model.predicted.tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("predictions", "message"),
    [
        (["cat", "fox", "dog"], r"Row 1 \(id 'b'\) has 'fox'"),
        (["cat", "dog", None], r"Row 2 \(id 'c'\) has none"),
        (["cat", "dog"], r"Row 2 \(id 'c'\) is the first with none"),
        (pl.DataFrame({"id": ["a", "c"], "p": "cat"}), r"Row 1 \(id 'b'\) has none"),
        (pl.DataFrame({"id": list("abbc"), "p": "cat"}), "row 2 repeats the id 'b'"),
        ([[0.5, 0.5], [0.9, 0.9], [1, 0]], r"Row 1 \(id 'b'\) has the probabilities 0.9, 0.9"),
        (np.ones((3, 3)) / 3, "a column for each class"),
    ],
)
def test_faulty_predictions_are_refused_by_their_row(predictions, message):
    with pytest.raises(ls.InputError, match=f"'m': .*{message}"):
        ls.evaluate(Y, {"m": predictions}, ids=IDS)


def test_pandas_rows_in_another_order_are_refused():
    with pytest.raises(ls.InputError, match="different orders"):
        ls.evaluate(pd.Series(Y), {"m": pd.Series(Y)[::-1]})
    scores = ls.evaluate(pd.Series(Y), {"m": Y})
    with pytest.raises(ls.InputError, match="another order"):
        scores.answer([2, 0], pd.Series(Y)[[0, 2]])


def test_a_class_that_no_row_is_labelled_with_can_be_declared():
    scores = ls.evaluate(Y, {"m": ["cat", "ant", "dog"]}, classes=["ant"])
    scores.answer([0, 1, 2], ["cat", "ant", "dog"])
    assert (scores.given_accuracy("m"), scores.accuracy("m").estimate) == (2 / 3, 1)
