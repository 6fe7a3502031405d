"""Simulated inputs that are easily misread, against the truths that their README gives."""

import pytest

from tests.support import case, cli_json, metrics

INCLUDE = "input.include=_backfill/*,reports/*"


def result_of(name, *settings):
    return cli_json("analyze", case(f"meaning/{name}"), *(word for one in settings for word in ("--set", one)))


def label(result):
    return result["experiments"][0]["decisions"][0]["label"]


@pytest.mark.parametrize(
    ("name", "settings", "metric", "lift"),
    [
        ("two_purchase_events", ["events.purchase=renewal,purchase"], "conversion", -0.358),
        ("shared_event_ids", [], "conversion", 0),
        ("nth_order", [], "conversion", -0.3),
        ("order_lines", [], "revenue_per_user", 0.45),
        ("cancelled", [], "conversion", -0.25),
        ("refund_column", [], "revenue_per_user", -0.25),
        ("negative_refunds", [], "revenue_per_user", -0.25),
        ("skipped_folders", [INCLUDE], "conversion", 0),
        ("unnamed_control", ["experiment.control=popularity"], "converted", -0.3),
    ],
)
def test_lift(name, settings, metric, lift):
    result = result_of(name, *settings)
    assert metrics(result)[metric]["lift"] == pytest.approx(lift, abs=0.002)
    assert label(result) in ("Keep running", "Do not ship")


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("clicked_list", {"ctr": (0.1082, 0.0597)}),
        ("day_number", {"active_days": (7.56, 4.26), "retention_d7": (0.503, 0.276)}),
        ("not_money", {"time_spent": (99.8, 99.7), "suspended": (0.505, 0.505)}),
        ("open_funnel", {"upgrade": (0.282, 0.313)}),
    ],
)
def test_values(name, values):
    result = result_of(name)
    for metric, pair in values.items():
        assert (metrics(result)[metric]["control_value"], metrics(result)[metric]["value"]) == pytest.approx(
            pair, rel=1e-3
        )
    assert label(result) != "Ship"


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("two_purchase_events", ["--set events.purchase=renewal,purchase"]),
        ("unnamed_control", ["--control"]),
        ("harmful_guardrails", ["good.skips", "good.hides", "good.rebuffer_p95"]),
        ("skipped_folders", ["_backfill/", "reports/"]),
    ],
)
def test_no_verdict_until_it_is_answered(name, words):
    [decision] = result_of(name)["experiments"][0]["decisions"]
    assert decision["label"] == "No verdict" and all(word in decision["reason"] for word in words)


def test_harmful_guardrails_hold_the_launch_once_their_direction_is_given():
    answers = [f"good.{name}=down" for name in ("skips", "hides", "rebuffer_p95")]
    assert label(result_of("harmful_guardrails", *answers)) == "Do not ship"
