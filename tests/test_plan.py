import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats
from tables_for_tests import blobs, noisy, run, tickets
from xlsxwriter import Workbook

import labelsieve as ls
from labelsieve.studies.planning.curves import Cell, Curve
from labelsieve.studies.planning.prices import read_tiers

X, Y = blobs(400, apart=3)
CROWD, EXPERT = ls.Tier("crowd", 0.01, 0.3, shared=0), ls.Tier("expert", 0.5)


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    cache = tmp_path_factory.mktemp("plan") / "finished.jsonl"

    def planned(tiers=(CROWD, EXPERT), y=Y, **settings):
        usual = {"pool": 4000, "models": "tree", "n_jobs": 1, "cache": cache}
        return ls.plan(X, y, tiers, **usual | settings)

    return planned


def ballot(labels_of_each_annotator):
    return pl.concat(
        pl.DataFrame({"row": np.arange(len(labels)), "annotator": str(who), "vote": labels})
        for who, labels in enumerate(labels_of_each_annotator)
    )


@pytest.mark.parametrize("votes", [1, 3, 7])
def test_a_vote_between_two_classes_is_wrong_as_the_binomial_says(votes):
    exact = stats.binom.sf(votes // 2, votes, 0.3)
    assert CROWD.vote_noise(votes, 2) == pytest.approx(exact, abs=0.004)


def test_votes_do_not_mend_shared_mistakes_and_mend_confusable_ones_slowly():
    assert ls.Tier("a", 1, 0.3, shared=0.2).vote_noise(9, 10) == pytest.approx(0.2, abs=0.002)
    assert ls.Tier("a", 1, 0.3, "confusable", 0).vote_noise(5, 10) > 1.3 * CROWD.vote_noise(5, 10)


def test_a_curve_is_carried_on_to_ten_times_the_rows():
    def error(items, noise):
        return 0.05 + 0.2 * noise + 2 * (items * (1 - 1.5 * noise) ** 2) ** -0.45

    cells = [
        Cell(n, r, error(n, r), 1e-6) for n in (50, 100, 200, 400, 800) for r in (0, 0.15, 0.3)
    ]
    curve = Curve.of(cells, 3, 0.0, True, 0.0)
    low, high = curve.interval(8000, 0.2)
    assert curve.accuracy(8000, 0.2)[0] == pytest.approx(1 - error(8000, 0.2), abs=0.015)
    assert low < 1 - error(8000, 0.2) < high < low + 0.15


@pytest.mark.parametrize("model", ["tree", "linear"])
def test_the_purchase_delivers_what_was_promised(model):
    best = ls.plan(*blobs(1000, apart=3, seed=2), [CROWD], 8000, 80, models=model, n_jobs=1).best
    new, truth = blobs(best.items + 4000, apart=3, seed=1)
    best.model.fit(new[4000:], noisy(truth[4000:], best.noise))
    assert best.low < best.model.score(new[:4000], truth[:4000]) < best.high < best.low + 0.15


@pytest.mark.slow
def test_the_purchase_fits_the_budget(plan):
    found = plan(budget=200)
    best = found.best
    assert best.cost == pytest.approx(best.items * best.votes * 0.01 + best.expert_items * 0.5)
    assert max(one.cost for one in [best, *found.alternatives]) <= 200
    assert (best.tier, best.votes > 1) == (CROWD, True)  # a tree learns wrong labels by heart
    assert any(one.expert_items for one in found.alternatives)
    for measure in ("cost", "accuracy"):
        assert np.all(np.diff([getattr(one, measure) for one in found.frontier]) > 0)


def test_the_expert_wins_when_cheap_or_when_the_crowd_errs_together(plan):
    assert plan([CROWD, ls.Tier("expert", 0.011)], budget=40).best.tier.name == "expert"
    together = ls.Tier("crowd", 0.01, 0.3, shared=0.3)
    assert plan([together, EXPERT], budget=200).best.votes == 1


def test_a_target_is_reached_for_the_least_or_is_said_to_be_out_of_reach(plan):
    low, high, beyond = (plan(target=target) for target in (0.7, 0.8, 0.99))
    assert low.best.cost < high.best.cost
    assert high.is_reachable and 0.8 <= high.best.accuracy < 0.81
    assert not beyond.is_reachable and str(beyond).startswith("No purchase is expected to reach 99")
    assert not plan(target=0.8, budget=high.best.cost / 3).is_reachable


def test_dearer_mistakes_justify_more_labels(plan):
    cheap, dear = (plan(mistake_cost=cost, predictions=10_000).best for cost in (0.001, 10))
    assert cheap.cost < 10 < dear.cost


@pytest.mark.slow
def test_a_noisy_pilot_promises_what_a_clean_one_does(plan):
    settings = {"models": "linear", "budget": 200}
    clean = plan(**settings).best.accuracy
    assert plan(y=noisy(Y), **settings).best.accuracy < clean - 0.12
    assert plan(y=noisy(Y), pilot_noise=0.2, **settings).best.accuracy == pytest.approx(
        clean, abs=0.05
    )


@pytest.mark.parametrize("trusted", [False, True])
def test_a_crowd_is_measured_from_its_votes(plan, trusted):
    votes = ballot(noisy(Y, 0.25, seed) for seed in range(5))
    tiers, y = [ls.Tier("crowd", 0.01, "measured")], Y if trusted else None
    found = plan(tiers, y, votes=votes, trusted=trusted, budget=200)
    rates = {one.votes: one.noise for one in found.alternatives}
    assert rates[1] == pytest.approx(0.25, abs=0.03)
    assert rates[5] < 0.1


@pytest.mark.slow
def test_mistakes_that_all_annotators_share_are_measured_against_trusted_labels(plan):
    votes = ballot(noisy(noisy(Y, 0.2, 99), 0.1, seed) for seed in range(5))
    found = plan([ls.Tier("crowd", 0.01, "measured")], votes=votes, trusted=True, budget=400)
    assert min(one.noise for one in found.alternatives) > 0.15


@pytest.mark.slow
def test_the_model_that_bears_the_noise_wins(plan):
    found = plan([CROWD], models=["tree", "1nn", "linear"], budget=40)
    assert found.best.model_name == "linear"


def test_a_small_pilot_says_so():
    found = ls.plan(X[:50], Y[:50], [CROWD], 5000, 100, models="tree", n_jobs=1)
    assert not found.is_pilot_enough and "too small to tell" in str(found)
    with pytest.raises(ls.InputError, match="too small to tell"):
        ls.plan(X[:20], Y[:20], budget=100)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "Give a budget"),
        ({"budget": 0.001}, "does not buy one label"),
        ({"budget": float("nan")}, "above 0"),
        ({"target": 95}, "such as 0.95"),
        ({"mistake_cost": 1}, "number of predictions"),
        ({"budget": 9, "pilot_noise": 0.7}, "would say nothing"),
        ({"budget": 9, "tiers": [CROWD, CROWD]}, "different name"),
        ({"budget": 9, "tiers": [ls.Tier("a", 1, 0.8)]}, "so noisy"),
        ({"budget": 9, "tiers": [ls.Tier("a", 1, "measured")]}, "takes the pilot's votes"),
    ],
)
def test_what_cannot_be_planned_is_refused(plan, settings, message):
    with pytest.raises(ls.InputError, match=message):
        plan(**settings)


@pytest.mark.parametrize(
    "text",
    [
        "tier,price,noise\ncrowd,0.01,0.3\nexpert,1.5,0.005\nTotal,1.51,0.305\n",
        "Our prices\n\nTier;Price;Noise\ncrowd;0,01;30 %\n\nexpert;1,50;0,5 %\n",
        "TIER\tNOISE\tPRICE\tkind\r\ncrowd\t30\t$0.01\tUniform\r\nexpert\t0.5\t$1.50\t\r\n",
        'tier,price,noise,contact\n crowd ,"0,01 €",30%,a\nexpert,"1,50 €",0.005,b\n',
    ],
)
def test_a_price_list_is_read_as_people_type_it(text, tmp_path):
    (tmp_path / "prices.csv").write_text(text, encoding="utf-8")
    expected = [ls.Tier("crowd", 0.01, 0.3), ls.Tier("expert", 1.5, 0.005)]
    assert read_tiers(tmp_path / "prices.csv", ls.ReadOptions()) == expected


def test_a_price_list_may_be_a_workbook(tmp_path):
    with Workbook(tmp_path / "prices.xlsx") as book:
        for place, row in enumerate(
            [["Tier", "Price", "Noise"], ["a", 1, 0.3], ["b", 2, "Measured"]]
        ):
            (book.worksheets() or [book.add_worksheet()])[0].write_row(place, 0, row)
    expected = [ls.Tier("a", 1, 0.3), ls.Tier("b", 2, "measured")]
    assert read_tiers(tmp_path / "prices.xlsx", ls.ReadOptions()) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tier,cost,noise\na,1,0.1", "tier, price and noise"),
        ("tier,price,noise\na,free,0.1", "needs a price"),
        ("tier,price,noise\na,1,", "needs a noise"),
        ("tier,price,noise\n,1,0.1", "needs a name"),
        ("tier,price,noise,kind\na,1,0.1,odd", "'even' or 'confusable'"),
    ],
)
def test_a_faulty_price_list_names_its_fault(text, message, tmp_path):
    (tmp_path / "prices.csv").write_text(text)
    with pytest.raises(ls.InputError, match=message):
        read_tiers(tmp_path / "prices.csv", ls.ReadOptions())


def test_the_command_writes_a_table_and_a_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table, truth = tickets(200)
    table.with_columns(label=truth).write_csv("pilot.csv")
    Path("prices.csv").write_text("tier,price,noise\n=1+<b>crowd</b>,0.01,30%\n")
    command = "plan pilot.csv --label label --tiers prices.csv --budget 50 --model knn --jobs 1"
    summary = json.loads(run(*command.split(), "--json").stdout)
    assert summary["advice"] == run(*command.split()).stdout.strip()
    assert summary["pool"] == 2000 and "taken to be 10 times" in " ".join(summary["notes"])
    written = pl.read_csv("labelsieve-plan/plan.csv")
    assert written.filter(part="best")["items"].item() == summary["best"]["items"]
    assert not written["tier"].str.starts_with("=").any()
    page = Path("labelsieve-plan/report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;crowd" in page and "<b>crowd" not in page and "<svg" in page
