"""Public data sets, each against the values that its README gives, with no settings or after one pasted command."""

from collections import Counter

import pandas as pd
import pytest

from tests.support import analyze, checks, cli, cli_json, metrics, pasted, shared

pytestmark = pytest.mark.slow


def users(result):
    return {variant["name"]: variant["users"] for variant in result["experiments"][0]["variants"]}


def pair(row):
    return row["control_value"], row["value"]


def test_groups_purchases_and_users_in_three_files():
    result = cli_json("analyze", shared("globox"))
    found = metrics(result)
    assert users(result) == {"A": 24_343, "B": 24_600}
    assert pair(found["conversion"]) == pytest.approx((0.039231, 0.046301), abs=1e-6)
    assert pair(found["revenue_per_user"]) == pytest.approx((3.37452, 3.39087), abs=1e-5)
    assert (found["conversion"]["p_value"], found["revenue_per_user"]["p_value"]) == pytest.approx(
        (0.000111, 0.944), rel=0.01
    )


def test_customers_with_no_id_and_the_variant_in_segment():
    result = pasted("analyze", shared("hillstrom"), "--control", "No E-Mail")
    assert users(result) == {"No E-Mail": 21_306, "Mens E-Mail": 21_307, "Womens E-Mail": 21_387}
    assert pair(metrics(result, "Mens E-Mail")["conversion"]) == pytest.approx((0.005726, 0.012531), abs=1e-6)
    assert pair(metrics(result, "Womens E-Mail")["spend"]) == pytest.approx((0.652789, 1.07720), abs=1e-5)


def test_stores_by_week_are_tested_by_store():
    result = pasted("analyze", shared("fast_food"))
    assert [variant["units"] for variant in result["experiments"][0]["variants"]] == [43, 47, 47]
    second, third = (metrics(result, variant)["sales_in_thousands"] for variant in "23")
    assert (*pair(second), third["value"]) == pytest.approx((58.099, 47.329, 55.365), abs=1e-3)
    assert (second["p_value"], third["p_value"]) == pytest.approx((0.00128, 0.426), rel=0.02)


def test_a_click_is_a_time_that_is_not_empty():
    result = cli_json("analyze", shared("shoefly"))
    assert users(result) == {"A": 827, "B": 826}
    clicked = metrics(result)["clicked"]
    assert (*pair(clicked), clicked["p_value"]) == pytest.approx((0.374849, 0.308717, 0.00457), rel=2e-3)


def test_students_in_randomised_schools():
    passed = metrics(pasted("analyze", shared("schools")))["bagrut_status"]
    assert pair(passed) == pytest.approx((0.21855, 0.26581), abs=1e-5)
    assert passed["standard_error"] == pytest.approx(0.0479, rel=0.03)


def test_a_file_of_impressions_for_each_policy():
    assert sorted(pair(metrics(pasted("analyze", shared("open_bandit")))["ctr"])) == pytest.approx([0.0046, 0.0069])


def test_orders_beside_daily_visitors():
    result = cli_json("analyze", shared("practicum"))
    assert pair(metrics(result)["orders"]) == pytest.approx((557 / 18_736, 640 / 18_916))
    assert checks(result)["crossover"]["message"].startswith("58 of")


def test_a_sheet_of_totals_for_each_variant():
    found = metrics(cli_json("analyze", shared("bidding")))
    assert (*pair(found["purchase"]), found["purchase"]["p_value"]) == pytest.approx(
        (550.894, 582.106, 0.349), abs=1e-3
    )
    assert pair(found["earning"]) == pytest.approx((1908.57, 2514.89), abs=0.01) and found["earning"]["p_value"] < 1e-12


def test_snapshots_of_many_experiments_give_the_published_counts():
    rows = [row for own in cli_json("analyze", shared("asos"))["experiments"] for row in own["metrics"]]
    clear = Counter(row["name"] for row in rows if row["p_value"] is not None and row["p_value"] <= 0.05)
    assert len(rows) == 4 * 99 and clear == {"metric_1": 26, "metric_2": 27, "metric_3": 25, "metric_4": 27}


def test_headline_tests_with_no_variant_column():
    arms = pd.read_parquet(shared("upworthy") / "upworthy_clean.parquet")[:300]
    arms = arms[arms.groupby("clickability_test_id").clicks.transform("size") > 1]
    found = {own["name"]: own["metrics"] for own in analyze(arms)["experiments"]}
    for name, own in arms.groupby("clickability_test_id"):
        assert [found[name][0]["control_value"], *(row["value"] for row in found[name])] == pytest.approx([*own.ctr])


def with_variant(frame, user):
    """An A/A test."""
    return frame.assign(variant=frame[user].mod(2).map({0: "control", 1: "test"}))


def counts(logs, *settings):
    """The rows and users of each event."""
    query = "SELECT event, count(*), count(DISTINCT user_id) FROM events GROUP BY 1"
    lines = cli("sql", logs, "--query", query, *(word for one in settings for word in ("--set", one))).stdout.split()
    return {event: (int(rows), int(users)) for event, rows, users in (line.split(",") for line in lines[-3:])}


def total(result, name, side):
    return metrics(result)[name]["control_totals"][side] + metrics(result)[name]["totals"][side]


def test_requests_with_lists_of_articles_shown_and_clicked():
    result = analyze(with_variant(pd.read_parquet(shared("ebnerd") / "behaviors.parquet"), "user_id"))
    assert sum(users(result).values()) == 38
    assert (total(result, "ctr", "numerator"), total(result, "ctr", "denominator")) == (1_047, 10_848)


def test_sessions_with_lists_of_events(tmp_path):
    sessions = with_variant(pd.read_json(shared("otto") / "train.jsonl", lines=True), "session")
    sessions.to_json(tmp_path / "train.jsonl", orient="records", lines=True)
    result = pasted("analyze", tmp_path / "train.jsonl")
    assert sum(users(result).values()) == 20 and total(result, "conversion", "numerator") == 3
    found = counts(tmp_path / "train.jsonl", "columns.user_id=session")
    assert (found["click"][0], found["purchase"]) == (800, (10, 3))


def test_videos_shown_with_milliseconds_played():
    shown = with_variant(pd.read_csv(shared("kuairand") / "kuairand_sample.csv"), "user_id")
    result = analyze(shown, config={"metrics": {"seconds": {"type": "sum", "value": "play_time_ms / 1000"}}})
    totals = [total(result, name, "numerator") for name in ("ctr", "take_rate", "seconds")]
    assert sum(users(result).values()) == 145 and totals == pytest.approx([32, 200, 959.107])


def test_a_log_with_its_own_names_for_events():
    path = shared("travel") / "log.csv.gz"
    [question] = cli_json("analyze", path)["experiments"][0]["questions"]
    assert [ask["proposal"] for ask in question["asks"]] == [["object_shown_in_list"], [], []]
    answers = ["impression=object_shown_in_list", "click=object_opened_from_list", "purchase=object_ordered"]
    found = counts(path, *(f"events.{answer}" for answer in answers))
    assert [found[event][0] for event in ("impression", "click", "purchase")] == [62_336, 397, 34]


def test_a_row_for_each_user_and_day():
    result = pasted("analyze", shared("watch_days"))
    watched = metrics(result)["watched"]
    assert users(result) == {"A": 900, "B": 900} and pair(watched) == pytest.approx((692.291, 747.606), abs=1e-3)
    assert watched["p_value"] == pytest.approx(0.000022, rel=0.03)
