"""CUPED's prediction from all that was known at entry."""

import duckdb
import numpy as np
import pandas as pd
import pytest

import abkit
from abkit.simulate.events import Scenario, simulate_events
from tests.support import START, analyze, checks, cli, metrics

OWN_PAST_ALONE = {"statistics": {"covariates": []}}


def variance_left(result):
    return {name: 1 - row["cuped"]["variance_removed"] for name, row in metrics(result).items() if row["cuped"]}


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated")
    cli("simulate", folder)
    return folder


@pytest.fixture(scope="module")
def sample(logs):
    return abkit.analyze(logs)


def test_sample_keeps_little_of_the_plain_variance(sample, logs):
    left = {row.name: 1 - row.cuped.variance_removed for row in sample._analysis.experiments[0].metrics if row.cuped}
    aims = {"long_ctr": 0.87, "conversion": 0.91, "revenue_per_user": 0.90, "active_days": 0.43}
    assert {name: left[name] for name in aims if left[name] > aims[name]} == {}
    own_past = variance_left(analyze(logs, config=OWN_PAST_ALONE))
    assert own_past["conversion"] > 0.97 and all(left[name] <= 1.02 * own_past[name] for name in own_past)


def test_report_says_how_many_more_users_the_plain_test_needs(sample):
    row = sample._analysis.experiments[0].metrics[0]
    more = 1 / (1 - row.cuped.variance_removed) - 1
    sentence = f"the plain test would have needed about {round(4000 * more, -2):,.0f} more users ({more:.0%})"
    assert sentence in sample.to_html() and sentence in sample.to_markdown()


def test_nothing_after_entry_changes_what_is_known_at_entry(tmp_path):
    log = simulate_events(Scenario(users=300, seed=2))
    entered = log.timestamp.where(log.event == "assignment").groupby(log.user_id, observed=True).transform("min")
    # Entry now falls in the middle of visits, and between orders and their refunds.
    latest = log.timestamp.where(log.event == "click").groupby(log.user_id, observed=True).transform("min")
    entered = latest.fillna(entered) + pd.Timedelta(seconds=1)
    log = log.assign(
        timestamp=entered.where(log.event == "assignment", log.timestamp),
        variant=log.variant.where(log.event == "assignment"),
    ).drop(columns="experiment")
    kept = (log.timestamp <= entered) | (np.random.default_rng(0).random(len(log)) < 0.3)
    config = {
        "metrics": {
            "steps": {"type": "funnel", "steps": ["event = 'click'", "event = 'watch'"]},
            "items": {"type": "distinct", "value": "item_id"},
        }
    }
    pasts = []
    for name, rows in (("whole", log), ("thinned", log[kept])):
        abkit.analyze(rows, config=config, db=tmp_path / name)
        with duckdb.connect(tmp_path / name) as database:
            pasts.append(database.sql("SELECT user_id, COLUMNS('^pre_') FROM user_facts ORDER BY user_id").df())
    assert pasts[0].pre_clicks.sum() > 100
    pd.testing.assert_frame_equal(*pasts)


def orders(seed, early_days, assigned=True, users=2000):
    """Everyone orders at one rate from entry until day 20. Treated users enter sooner by `early_days`."""
    rng = np.random.default_rng(seed)
    treated = np.arange(users) % 2
    entered = rng.uniform(4, 18, users) - early_days * treated
    buyer = np.repeat(np.arange(users), rng.poisson(20 - entered))
    rows = pd.DataFrame(
        {
            "user_id": np.r_[np.arange(users), buyer],
            "day": np.r_[entered, rng.uniform(entered[buyer], 20)],
            "event": ["assignment" if assigned else "impression"] * users + ["purchase"] * len(buyer),
            "revenue": [None] * users + [5.0] * len(buyer),
        }
    )
    rows["variant"] = np.where(treated[rows.user_id], "treatment", "control")
    return rows.assign(timestamp=START + pd.to_timedelta(rows.pop("day"), unit="D").dt.round("s"))


def test_length_of_follow_up_is_adjusted_for_with_no_history():
    # The variance of the days followed is 14 ** 2 / 12, and that of the orders given those days is 9.
    assert variance_left(analyze(orders(0, 0)))["revenue_per_user"] == pytest.approx(9 / (9 + 14**2 / 12), abs=0.03)


@pytest.mark.parametrize(("early_days", "assigned"), [(1, True), (0.3, False)])
def test_follow_up_that_the_variant_may_have_changed_keeps_its_effect(early_days, assigned):
    row = metrics(analyze(orders(1, early_days, assigned)))["revenue_per_user"]
    assert row["reading"]["lift"] == row["lift"] and not row["cuped"]


def table(seed, users=1000):
    rng = np.random.default_rng(seed)
    keenness = rng.lognormal(0, 0.8, users)
    return pd.DataFrame(
        {
            "user_id": range(users),
            "variant": np.where(np.arange(users) % 2, "treatment", "control"),
            "visits": rng.poisson(9 * keenness),
            "pre_visits": rng.poisson(9 * keenness),
            "revenue": 10.0 * rng.poisson(keenness),
        }
    )


def test_one_columns_past_helps_the_other_columns_of_a_table_of_users():
    assert variance_left(analyze(table(0)))["revenue"] < 0.7
    assert "revenue" not in variance_left(analyze(table(0), config=OWN_PAST_ALONE))
    assert "revenue" not in variance_left(analyze(table(0, users=190)))


def test_past_that_differs_between_the_variants_is_caught_whichever_metric_it_belongs_to():
    users = table(1)
    users["pre_visits"] += 5 * (users.variant == "treatment")
    result = analyze(users, config={"experiment": {"primary": "revenue"}})
    assert checks(result)["pre_period_balance"]["status"] == "fail"


def test_assignments_that_one_variant_stamps_at_midnight_bias_nothing():
    log = orders(3, 0)
    stamped = (log.event == "assignment") & (log.variant == "control")
    at_midnight = log.assign(timestamp=log.timestamp.mask(stamped, log.timestamp.dt.floor("D")))
    exact, rounded = (metrics(analyze(rows))["revenue_per_user"]["reading"] for rows in (log, at_midnight))
    assert rounded["lift"] == pytest.approx(exact["lift"])


@pytest.mark.parametrize("otherwise", [None, 0])
def test_past_that_was_joined_on_for_buyers_alone_is_not_used(otherwise):
    users, rng = table(2, 4000).drop(columns=["visits", "pre_visits", "revenue"]), np.random.default_rng(2)
    users["converted"] = rng.random(4000) < np.where(users.variant == "treatment", 0.3, 0.2)
    for name in ("basket_size", "pre_basket_size", "revenue", "pre_revenue"):
        users[name] = pd.Series(rng.integers(1, 9, 4000)).where(users.converted, otherwise).astype(float)
    result = analyze(users)
    for name in ("converted", "revenue"):
        assert metrics(result)[name]["reading"]["lift"] == metrics(result)[name]["lift"] > 0.3
    assert any("does not use those pasts" in notice for notice in result["experiments"][0]["notices"])


def test_log_with_history_for_its_buyers_alone_keeps_its_effect():
    log = simulate_events(Scenario(users=3000, lift=0.5, seed=4))
    buyers = log.user_id[(log.event == "purchase") & log.variant.notna()]
    row = metrics(analyze(log[(log.event != "purchase") | log.user_id.isin(buyers)]))["conversion"]
    assert row["reading"]["lift"] == pytest.approx(row["lift"], abs=0.08) and row["cuped"]["variance_removed"] < 0.05


def test_rows_that_lack_both_a_value_and_its_past_keep_the_metrics_own_adjustment():
    users = table(3).astype({"visits": float, "pre_visits": float})
    users.loc[users.user_id % 5 == 0, ["visits", "pre_visits"]] = None
    assert variance_left(analyze(users))["visits"] < 0.4


def test_verdict_that_rests_on_an_unlikely_imbalance_at_entry_is_held_until_it_is_settled():
    users = table(4, 6000)
    # Both variants now have the same users, but the treatment's history is 7% short.
    users.loc[1::2, ["visits", "pre_visits", "revenue"]] = users.loc[::2, ["visits", "pre_visits", "revenue"]].values
    users["pre_visits"] = users.pre_visits * np.where(users.variant == "treatment", 0.93, 1)
    plan = {"experiment": {"primary": "revenue", "guardrails": {}}}
    [held] = analyze(users, config=plan)["experiments"]
    assert held["decisions"][0]["label"] == "No verdict" and "doubts.prediction=drop" in str(held["decisions"])
    settled = {answer: analyze(users, config=plan | {"doubts": {"prediction": answer}}) for answer in ("keep", "drop")}
    assert settled["keep"]["experiments"][0]["decisions"][0]["label"] == "Ship"
    assert metrics(settled["drop"])["revenue"]["reading"]["lift"] == held["doubts"][0]["other_lift"] == 0


def test_experiment_gets_the_same_result_alone_as_beside_others():
    with_past = simulate_events(Scenario(users=400, days=10, seed=3))
    without = orders(2, 0, assigned=False, users=300).assign(experiment="second", user_id=lambda rows: rows.user_id + 1)
    log = pd.concat([with_past, without.astype({"user_id": str})], ignore_index=True)
    for together in analyze(log)["experiments"]:
        [alone] = analyze(log, experiment=together["name"])["experiments"]
        for rows in zip(alone["metrics"], together["metrics"], strict=True):
            assert rows[0]["reading"]["p_value"] == pytest.approx(rows[1]["reading"]["p_value"]), rows[0]["name"]
