"""Each health check fires on a simulated log with its fault, and verdicts follow the rules."""

import re

import numpy as np
import pandas as pd
import pytest

from abkit.simulate.events import Scenario, simulate_events
from tests.support import START, analyze, checks, cli_json, metrics


@pytest.fixture(scope="module")
def healthy():
    frame = simulate_events(Scenario(users=3000, lift=0, seed=5)).astype(
        {"user_id": str, "variant": object, "event": str}
    )
    own = frame.groupby("user_id")
    entered = frame.timestamp.where(frame.event == "assignment").groupby(frame.user_id).transform("min")
    days = {
        "entry": (entered - START).dt.days,
        "since": (frame.timestamp - entered).dt.days,
        "today": (frame.timestamp - START).dt.days,
    }
    luck = np.random.default_rng(0).random(len(frame))
    return frame.assign(
        treated=own.variant.transform("first") == "treatment", n=frame.user_id.str[1:].astype(int), luck=luck, **days
    )


def run(frame, **options):
    return analyze(frame.drop(columns=["treated", "n", "luck", "entry", "since", "today"]), **options)


def without(frame, condition):
    return frame[~frame.eval(condition, engine="python")]


@pytest.mark.parametrize(
    ("name", "status", "lost", "words"),
    [
        ("sample_ratio", "fail", "treated and n % 6 == 0", "even split"),
        ("sample_ratio", "warn", "treated and n % 9 != 0", "90/10"),
        ("sample_ratio_by_day", "fail", "treated and entry == 4 and n % 4 != 0", "2026-01-09"),
        ("sample_ratio_by_segment", "fail", "treated and platform == 'ios' and n % 2 == 0", "platform = ios"),
        ("changing_split", "fail", "treated and entry < 7 and n % 5 > 2", "Simpson"),
        ("pre_period_balance", "fail", "treated and since < 0 and luck < 0.4", "before entry"),
        ("missing_days", "warn", "today == 16", "2026-01-21"),
        ("missing_days", "fail", "treated and today == 16", "2026-01-21"),
        ("event_logging", "fail", "treated and event == 'watch'", "no watch events"),
        ("novelty", "warn", "treated and since >= 7 and event == 'click' and luck < 0.5", "later"),
    ],
)
def test_check_fires_on_its_fault(healthy, name, status, lost, words):
    result = run(without(healthy, lost))
    assert checks(result)[name]["status"] == status and words in checks(result)[name]["message"]
    assert status != "fail" or result["experiments"][0]["decisions"][0]["verdict"] == "invalid"


def test_healthy_log_passes_and_a_planned_split_is_respected(healthy):
    result = run(healthy)
    assert {check["status"] for check in checks(result).values()} == {"pass"}
    assert "The true lift could be anything from" in result["experiments"][0]["decisions"][0]["reason"]
    assert (
        checks(run(healthy, config={"experiment": {"split": {"control": 60, "treatment": 40}}}))["sample_ratio"][
            "status"
        ]
        == "fail"
    )


def doubts_of_bots(result):
    return next((doubt["counts"] for doubt in result["experiments"][0]["doubts"] if doubt["name"] == "bots"), {})


def test_bot_is_noticed_and_can_be_filtered(healthy):
    bot = (
        healthy.query("event == 'impression' and since >= 0 and treated")
        .head(3000)
        .assign(user_id="bot", platform="crawler")
    )
    frame = pd.concat([healthy, bot])
    before, after = (sum(doubts_of_bots(run(log)).values()) for log in (healthy, frame))
    assert after == before + 1
    filtered = run(frame, config={"users": {"exclude_where": "platform = 'crawler'"}})
    assert sum(doubts_of_bots(filtered).values()) == before
    assert any(
        re.fullmatch(r"\[users] excludes 0 of \w+, 1 of \w+\.", note) for note in filtered["experiments"][0]["notices"]
    )


def test_interaction_between_experiments(healthy):
    frame = without(healthy, "treated and n % 2 == 0 and since >= 0 and event == 'click' and luck < 0.5")
    other = frame[frame.event == "assignment"].assign(
        experiment="second", variant=lambda f: np.where(f.n % 2, "off", "on")
    )
    assert checks(run(pd.concat([frame.astype({"experiment": object}), other])))["interaction"]["status"] == "warn"


BETTER = "not treated and since >= 0 and event == 'click' and luck < 0.3"
ENDED = {"end": "2026-01-25"}


@pytest.mark.parametrize(
    ("lost", "plan", "verdict"),
    [
        (BETTER, {"guardrails": {}}, "ship"),
        (BETTER.removeprefix("not "), {}, "do_not_ship"),
        ("n < 0", {}, "keep_running"),
        ("n < 0", ENDED, "no_difference"),
        ("n < 0", {"minimum_effect": 0.3}, "no_difference"),
        (BETTER, {"guardrails": {"revenue_per_user": 0.001}}, "keep_running"),
        (BETTER, {"guardrails": {"revenue_per_user": 0.7}, "planned_users": 4000}, "ship"),
    ],
)
def test_verdict(healthy, lost, plan, verdict):
    assert (
        run(without(healthy, lost), config={"experiment": plan})["experiments"][0]["decisions"][0]["verdict"] == verdict
    )


def test_clicks_that_disappoint_block_a_launch(healthy):
    result = run(without(without(healthy, BETTER), "treated and since >= 0 and event == 'watch' and luck < 0.7"))
    assert checks(result)["clicks_without_value"]["status"] == "warn"
    assert result["experiments"][0]["decisions"][0]["verdict"] == "do_not_ship"


def test_sequential_is_wider_and_cuped_narrower(healthy):
    ctr = metrics(run(healthy))["ctr"]
    widths = [np.ptp(part["difference_interval"]) for part in (ctr["cuped"], ctr, ctr["sequential"])]
    assert widths == sorted(widths) and ctr["cuped"]["variance_removed"] > 0.1


@pytest.mark.slow
def test_calibrate_and_plan_read_the_same_log(healthy):
    healthy[["timestamp", "user_id", "event", "variant", "item_id", "watch_pct", "revenue"]].to_parquet("log.parquet")
    rates = cli_json("calibrate", "log.parquet", "--splits", 1000)["metrics"]
    assert len(rates) == 15
    for rate in rates:
        assert abs(rate["false_positive_rate"] - 0.05) < 3.3 * (0.05 * 0.95 / 1000) ** 0.5, rate
    plan = cli_json("plan", "log.parquet", "--users", 3000)
    ctr = metrics(analyze("log.parquet"))["ctr"]
    assert plan["lift"] == pytest.approx(2.8 * ctr["standard_error"] / ctr["control_value"], rel=0.1)
    assert plan["cuped_lift"] < plan["lift"]
