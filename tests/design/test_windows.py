"""A metric with a window counts only where that has closed."""

import numpy as np
import pandas as pd
import pytest

from tests.support import START, analyze, case, cli_json, log, metrics

FUNNEL = {"type": "funnel", "steps": ["event = 'trial'", "event = 'paid'"], "window_days": 7}


def trials(users=6000):
    """Each control user has a twin in the test, who pays after half a day in place of six. The log has 14 days."""
    rng = np.random.default_rng(0)
    entered = rng.uniform(0, 14, users)
    tried = np.where(rng.random(users) < 0.8, entered + rng.exponential(2, users), np.inf)
    paying = np.where(rng.random(users) < 0.4, tried, np.inf)
    country = rng.choice(["de", "fr"], users)
    rows = pd.concat(
        pd.DataFrame({"user_id": np.arange(users) + first, "variant": variant, "event": event, "day": day}).assign(
            country=country
        )
        for variant, first, delay in (("control", 0, 6), ("test", users, 0.5))
        for event, day in (("assignment", entered), ("trial", tried), ("paid", paying + delay))
    )
    rows = rows[rows.day < 14]
    return rows.assign(timestamp=START + pd.to_timedelta(rows.day, unit="D").dt.round("s")).drop(columns="day")


def test_variant_that_converts_sooner_but_not_more_shows_no_lift():
    rows = trials()
    unlimited = {"type": "funnel", "steps": FUNNEL["steps"]}
    result = analyze(rows, primary="upgrade", config={"metrics": {"upgrade": FUNNEL, "ever": unlimited}})
    [experiment], by_name = result["experiments"], metrics(result)
    assert by_name["ever"]["lift"] > 0.5
    assert [by_name[name]["lift"] for name in ("upgrade", "upgrade_step_1", "upgrade_step_2")] == [0, 0, 0]

    [days] = [series["days"] for series in experiment["series"] if series["metric"] == "upgrade"]
    [levels] = [segment["levels"] for segment in experiment["segments"] if segment["metric"] == "upgrade"]
    assert len(days) == 7 and len(levels) == 2
    assert [part["value"] for part in days + levels] == [part["control_value"] for part in days + levels]

    times = rows[rows.variant == "test"].pivot(index="user_id", columns="event", values="timestamp")
    cutoff = rows.timestamp.max() - pd.Timedelta(days=7)
    followed = times[(times.assignment <= cutoff) & ~(times.trial > cutoff)]
    assert by_name["upgrade"]["value"] == pytest.approx(followed.paid.notna().mean())


# The log ends at hour 100, so a window of one day closes for what happens by hour 76.
STEPS = """0 b control trial\n0.1 b control paid\n100 b control search
    0 through t trial\n0.1 through t paid\n10 through t search\n90 through t search
    0 slow t trial\n25 slow t paid
    0 late t assignment\n80 late t trial\n80.1 late t paid
    76 edge t trial\n76.1 edge t paid
    77 new t trial\n77.1 new t paid"""


@pytest.mark.parametrize(
    ("per", "totals"),
    [("user", [(2, 3), (3, 3), (2, 3)]), ("session", [(2, 5), (3, 5), (2, 3)])],
)
def test_funnel_counts_users_by_their_entry_and_first_steps_by_their_window(per, totals):
    result = analyze(log(STEPS), config={"metrics": {"m": FUNNEL | {"window_days": 1, "per": per}}})
    rows = [metrics(result)[name]["totals"] for name in ("m", "m_step_1", "m_step_2")]
    assert [(row["numerator"], row["denominator"]) for row in rows] == totals
    texts = [each["text"] for each in result["experiments"][0]["definitions"] if each["name"].startswith("m")]
    assert len(texts) == 3 and all("since their window is open" in text for text in texts)


def test_windows_close_by_the_end_of_the_experiment_and_not_of_the_log():
    config = {"metrics": {"m": FUNNEL | {"window_days": 1}}, "experiment": {"end": "2026-01-08"}}
    totals = metrics(analyze(log(STEPS + "\n500 b control search"), config=config))["m"]["totals"]
    assert (totals["numerator"], totals["denominator"]) == (1, 2)


def test_funnel_waits_until_a_window_has_closed():
    [experiment] = analyze(log(STEPS), config={"metrics": {"m": FUNNEL}})["experiments"]
    assert experiment["left_out"]["m"] == "No user has been followed for long enough yet."


BOUGHT = "event = 'purchase'"
ORDERS = """0 b control impression x\n0 b control purchase x - 1\n100 b control impression x
    0 a t impression x\n1 a t purchase x - 10\n2 a t purchase y - 30\n30 a t purchase z - 500
    0 c t impression x
    90 open t impression x\n91 open t purchase x - 900"""


@pytest.mark.parametrize(
    ("metric", "value"),
    [
        ({"type": "any", "where": BOUGHT}, 1 / 2),
        ({"type": "any", "where": BOUGHT, "per": "session"}, 2 / 4),
        ({"type": "any", "where": BOUGHT, "per": "impression"}, 1 / 2),
        ({"type": "count", "where": BOUGHT}, 2 / 2),
        ({"type": "sum", "value": "revenue"}, 40 / 2),
        ({"type": "distinct", "where": BOUGHT, "value": "item_id"}, 2 / 2),
        ({"type": "quantile", "quantile": 0.5, "value": "revenue"}, 20),
        ({"type": "ratio", "numerator": {"type": "sum", "value": "revenue"}, "denominator": {"where": BOUGHT}}, 20),
    ],
    ids=lambda metric: f"{metric['type']} per {metric.get('per', 'user')}" if isinstance(metric, dict) else "",
)
def test_each_type_of_metric_leaves_out_users_whose_window_is_open(metric, value):
    assert metrics(analyze(log(ORDERS), config={"metrics": {"m": metric | {"window_days": 1}}}))["m"]["value"] == value


def test_quick_upgrades_are_no_reason_to_ship():
    result = cli_json("analyze", case("meaning/open_funnel"), "--set", "good.upgrade=up")
    for name, tolerance in (("upgrade", 0.002), ("upgrade_step_2", 0.0005)):
        row = metrics(result)[name]
        assert (row["control_value"], row["value"]) == pytest.approx((0.282, 0.313), abs=tolerance)
    assert result["experiments"][0]["decisions"][0]["verdict"] == "keep_running"
