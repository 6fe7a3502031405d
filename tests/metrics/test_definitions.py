"""Each definition and its edges, worked by hand. User b, the control, only keeps the comparison alive."""

import pytest

from tests.support import analyze, checks, log, metrics

CONTROL = "0 b control impression z\n0 b control click z\n0 b control watch z 10\n0 b control purchase z - 1\n"


def sums(rows, name, **options):
    row = metrics(analyze(log(CONTROL + rows), **options))[name]
    return row["totals"]["numerator"], row["totals"]["denominator"]


@pytest.mark.parametrize(
    ("clicks", "credited"),
    [
        ("25 a t click x", 1),
        ("25.001 a t click x", 0),
        ("0.5 a t click x", 0),
        ("1 a t click x", 1),
        ("2 a t click x\n2.1 a t click x", 1),
        ("2 a t click y", 0),
    ],
    ids=["at 24 hours", "just after", "before its impression", "equal timestamps", "double click", "another item"],
)
def test_click_is_credited_within_24_hours_of_its_impression(clicks, credited):
    assert sums(f"0 a t assignment\n1 a t impression x\n{clicks}", "ctr") == (credited, 1)


def test_latest_impression_takes_the_credit():
    rows = "0 a t impression x\n1 a t click x\n2 a t impression x\n3 a t watch x 90"
    assert (sums(rows, "ctr"), sums(rows, "long_ctr"), sums(rows, "take_rate")) == ((1, 2), (0, 2), (1, 2))


def test_long_click_needs_half_watched_and_the_furthest_ping_counts():
    rows = "\n".join(f"0 a t impression {i}\n1 a t click {i}" for i in "xyw")
    rows += "\n2 a t watch x 25\n3 a t watch x 50\n2 a t watch y 49.9\n2 a t watch w 0"
    assert sums(rows, "long_ctr") == (1, 3)
    assert sums(rows, "take_rate") == (2, 3)
    assert sums(rows, "watch_pct") == (99.9, 3)
    assert sums(rows, "long_ctr", config={"definitions": {"long_watch_pct": 40}}) == (2, 3)
    assert sums(rows, "take_rate", config={"definitions": {"take_rate": "user"}}) == (1, 1)


def test_revenue_is_net_and_credit_lasts_seven_days():
    rows = (
        "0 a t impression x\n168 a t purchase x - 20\n169 a t purchase x - 5\n170 a t refund x - -3\n0 c t impression x"
    )
    found = metrics(analyze(log(CONTROL + rows)))
    names = (
        "revenue_per_user",
        "attributed_revenue_per_user",
        "conversion",
        "average_order_value",
        "distinct_items_per_user",
    )
    assert [found[name]["value"] for name in names] == [11, 10, 0.5, 12.5, 0.5]


def test_retention_counts_only_closed_windows():
    rows = "0 a t x\n24 a t x\n0 c t x\n48 c t x\n0.5 open t x\n30 open t x"
    assert sums(rows, "retention_d1") == (1, 2)
    assert "long enough" in analyze(log(CONTROL + rows))["experiments"][0]["left_out"]["retention_d7"]


def test_rows_before_entry_are_the_pre_period_and_earn_no_credit():
    result = analyze(log(CONTROL + "0 a t impression x\n1 a t assignment\n2 a - click x\n3 a - impression y"))
    assert (result["rows"]["pre_period"], metrics(result)["ctr"]["totals"]) == (
        1,
        {"users": 1, "numerator": 0, "denominator": 1},
    )


def test_user_in_two_variants_is_excluded_and_counted():
    result = analyze(log(CONTROL + "0 a t impression x\n0 m t impression x\n1 m control click x\n2 nobody - click x"))
    assert result["rows"]["set_aside"] == {"user in two variants": 2, "user in no analysed experiment": 1}
    assert checks(result)["crossover"]["status"] == "fail"


def test_impression_id_outranks_time_and_covers_a_slate():
    rows = """0 b control impression z r0\n0 b control click z r0\n0 a t impression x r1\n0 a t impression y r1
        40 a t impression x r2\n41 a t click x r1\n41 a t click x r2\n42 a t click y unknown"""
    assert metrics(analyze(log(rows, "hour user_id variant event item_id impression_id")))["ctr"]["value"] == 2 / 3


def test_log_with_no_ids_uses_plain_counts_and_says_so():
    result = analyze(log("0 b control impression\n0 a t impression\n1 a t click\n2 a t click"))
    assert metrics(result)["ctr"]["value"] == 2
    assert "plain counts" in result["experiments"][0]["definitions"][0]["text"]
    assert "conversion" in result["experiments"][0]["left_out"]


def test_one_user_and_zero_variance_give_null_with_a_reason():
    alone = metrics(analyze(log(CONTROL + "0 a t impression x")))["ctr"]
    assert alone["p_value"] is None and "too few users" in alone["reason"]
    rows = "\n".join(f"0 {u} {v} impression x\n0 {u} {v} click x" for u, v in zip("abcd", "aabb", strict=True))
    flat = metrics(analyze(log(rows)))["ctr"]
    assert flat["p_value"] is None and "does not vary" in flat["reason"]


def test_two_users_a_variant_give_a_huge_interval_and_no_verdict():
    rows = "0 a t impression x\n0 a t click x\n0 c t impression x\n0 d control impression x\n0 d control click x"
    result = analyze(log(CONTROL + rows))
    assert metrics(result)["ctr"]["sequential"]["difference_interval"][1] > 1000
    assert result["experiments"][0]["decisions"][0]["reason"].endswith("With so few users, the data rules out nothing.")


def test_experiments_share_untagged_rows_and_keep_their_own():
    rows = """0 a control assignment - e1\n0 b t assignment - e1\n2 a t assignment - e2\n2 b control assignment - e2
        1 a - impression x\n3 a - impression y\n4 a - click y\n3 b - impression x\n5 a t impression w e2"""
    result = analyze(log(rows, "hour user_id variant event item_id experiment"))
    first, second = (experiment["metrics"][0] for experiment in result["experiments"])
    assert (first["control_value"], second["value"], second["totals"]["denominator"]) == (0.5, 0.5, 2)
    assert result["rows"]["used"] == result["rows"]["read"] == 9


def test_assignment_that_names_no_experiment_is_the_entry_to_the_only_one():
    rows = "0 b control impression z e\n0 a - assignment\n1 a - impression x\n2 a t click x e"
    assert metrics(analyze(log(rows, "hour user_id variant event item_id experiment")))["ctr"]["value"] == 1


def test_dates_filters_and_time_zone():
    rows = "0 a t impression x\n22 a t impression y\n23.5 a t impression y\n49 a t impression y\n0 staff t impression x"
    frame = log(CONTROL + rows).assign(timestamp=lambda f: f.timestamp.dt.tz_localize("UTC"))
    config = {"time_zone": "Europe/Berlin", "experiment": {"end": "2026-01-06"}, "users": {"exclude": ["staff"]}}
    result = analyze(frame, config=config)
    assert result["rows"]["set_aside"] == {"after the experiment ended": 1, "user filtered out": 1}
    assert metrics(result)["active_days"]["value"] == 2
    assert not result["experiments"][0]["running"] and "staff" not in str(result)
    assert analyze(frame, until="2026-01-06")["rows"]["set_aside"] == {"at or after --until": 1}
