"""Small logs whose meaning lies in their values, each with its right result."""

import json

import pandas as pd
import pytest

import abkit
from tests.support import analyze, checks, cli, cli_json, log, metrics, pasted, write

ORDERS = "hour user_id variant event revenue order_id"
CONTROL = "0 c control purchase 1 z\n"


def bought(rows, *more, **settings):
    """The conversion and revenue of the one user of the treatment, and the result."""
    result = analyze(log(f"{CONTROL}0 u t assignment\n{rows}", " ".join([ORDERS, *more])), config=settings)
    found = metrics(result)
    return (found["conversion"]["value"], found["revenue_per_user"]["value"]), result


def asked(result):
    return [ask["setting"] for question in result["experiments"][0]["questions"] for ask in question["asks"]]


@pytest.mark.parametrize(
    ("rows", "column", "expected"),
    [
        ("1 u t purchase 10 o1 Cancelled", "state", (0, 0)),
        ("1 u t purchase 10 - declined\n2 u t purchase 7 - ok", "result", (1, 7)),
        ("1 u t purchase 10 o1 paid\n2 u t purchase 10 o1 cancelled", "status", (0, 0)),
        ("1 u t purchase 10 o1 paid\n2 u t purchase - o1 cancelled", "status", (0, 0)),
        ("1 u t purchase 10 o1 failed\n2 u t purchase 10 o1 paid", "status", (1, 10)),
        ("1 u t purchase 10 o1 cancelled\n2 u t refund 10 o1", "status", (0, 0)),
        ("1 u t purchase 10 o1 true\n2 u t purchase 7 o2 false", "is_cancelled", (1, 7)),
        ("1 u t purchase 10 o1 paid\n2 u t purchase 10 o1 refunded", "status", (1, 0)),
        ("1 u t purchase 10 o1 refunded\n2 u t refund 10 o1", "status", (1, 0)),
        ("1 u t purchase 50 o1 pending\n2 u t purchase 50 o1 paid", "status", (1, 50)),
        ("1 u t purchase 10 o1 paid\n2 u t refund 10 o1 failed", "status", (1, 10)),
        ("1 u t purchase 10 o1 sale\n2 u t purchase 4 r1 refund", "transaction_type", (1, 6)),
        ("1 u t purchase 10 o1 1\n2 u t purchase 4 c1 -1", "quantity", (1, 6)),
        ("1 u t purchase 10 - 4.5\n2 u t purchase 7 - 0", "refund_amount", (1, 12.5)),
        ("1 u t purchase 10 o1 4\n2 u t refund 4 o1", "refund_amount", (1, 6)),
        ("1 u t purchase 10 o1\n2 u t purchase -4 o1", "x", (1, 6)),
        ("2 u t purchase -4", "x", (0, -4)),
        ("1 u t purchase 10 z", "x", (1, 10)),
        ("1 u t purchase 10 o1 mug\n2 u t purchase 4 o1 pot\n3 u t purchase 4 o1 pot", "product_name", (1, 14)),
        ("1 u t purchase 10 o1\n1 u t purchase 4 o1", "x", (1, 14)),
        ("1 u t purchase 10 o1 home\n2 u t purchase 10 o1 thanks", "page", (1, 10)),
    ],
)
def test_purchases_are_what_was_paid(rows, column, expected):
    values, result = bought(rows, column)
    assert values == expected and not asked(result)
    assert result["rows"]["read"] == rows.count("\n") + 3


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("1 u t purchase 50 o1 mug pending\n2 u t purchase 0 o1 mug cancelled", (0, 0)),
        ("1 u t purchase 50 o1 mug paid\n1 u t purchase 7 o1 pot paid\n2 u t purchase 45 o1 mug cancelled", (1, 7)),
        ("1 u t purchase 50 o1 mug paid\n2 u t purchase -50 o1 mug cancelled", (0, 0)),
        ("1 u t purchase 50 o1 mug paid\n1 u t purchase 7 o1 mug cancelled", (1, 50)),
    ],
)
def test_a_later_status_of_the_same_product_decides_whatever_its_amount(rows, expected):
    values, result = bought(rows, "item_id", "status")
    assert values == expected and not asked(result)


@pytest.mark.parametrize(
    ("column", "cells", "answer", "expected"),
    [
        ("is_paid", "true false", {"unpaid": ["is_paid=false"]}, 10),
        ("cancelled_at", "- 2026-01-06", {"unpaid": ["cancelled_at"]}, 10),
        ("returned_at", "- 1767700000", {"refunded": "returned_at"}, 10),
        ("order_status", "2 3", {"unpaid": ["3"]}, 10),
        ("art", "sale refund", {"refund_rows": ["art=refund"]}, 6),
    ],
)
@pytest.mark.slow
def test_the_answer_on_what_was_paid_gives_the_revenue(column, cells, answer, expected):
    rows = "1 u t purchase 10 o1 {}\n2 u t purchase 4 o2 {}".format(*cells.split())
    assert f"orders.{next(iter(answer))}" in asked(bought(rows, column)[1])
    values, result = bought(rows, column, orders=answer)
    assert values == (1, expected) and not asked(result)


@pytest.mark.parametrize(("answer", "revenue"), [("lines", 24), ("total", 12), ("repeats", 10)])
def test_the_answer_on_an_orders_rows_settles_them(answer, revenue):
    rows = "1 u t purchase 10 o1 mug\n2 u t purchase 14 o1 " + ("pot" if answer == "total" else "mug")
    assert answer == "total" or asked(bought(rows, "product")[1]) == ["orders.rows"]
    values, result = bought(rows, "product", orders={"rows": answer})
    assert values == (1, revenue) and not asked(result)


def test_a_refund_in_a_column_does_not_repeat_the_rows_other_cells():
    summed = {"metrics": {"back": {"type": "sum", "value": "refund_amount"}}}
    assert metrics(bought("1 u t purchase 10 - 4", "refund_amount", **summed)[1])["back"]["value"] == 4


def test_an_event_id_repeats_only_within_one_user():
    rows = "0 c control purchase 1 7\n0 u t purchase 5 7\n1 u t purchase 5 7"
    result = analyze(log(rows, "hour user_id variant event revenue event_id"))
    assert (metrics(result)["revenue_per_user"]["value"], result["rows"]["duplicate"]) == (5, 1)


def test_a_bad_cell_is_emptied_and_counted_and_its_row_stays(tmp_path):
    rows = ["100,a,a,x,0,,1", "100,b,b,x,1,100.4,top", "100,b,b,y,1,80,2", "100,b,b,z,0,,3"]
    result = analyze(write(tmp_path, log_csv="\n".join(["ts,user,arm,item,click,watch_pct,position", *rows, ""])))
    values = [metrics(result)[name]["value"] for name in ("ctr", "take_rate", "long_ctr")]
    assert values == pytest.approx([2 / 3, 2 / 3, 1 / 3]) and result["rows"]["used"] == 4
    assert [(problem["rows"], problem["examples"]) for problem in result["problems"]] == [(1, ["top"]), (1, ["100.4"])]
    assert "50.0% of its values" in checks(result)["bad_cells"]["message"]


@pytest.mark.parametrize(("primary", "status"), [("revenue_per_user", "fail"), ("conversion", "warn")])
def test_bad_cells_fail_the_check_only_for_a_metric_that_decides(primary, status):
    rows = "\n".join(f"0 u{n} {'ab'[n % 2]} purchase {'lots' if n < 2 else 5}" for n in range(40))
    result = analyze(log(rows, "hour user_id variant event revenue"), primary=primary)
    assert checks(result)["bad_cells"]["status"] == status and result["rows"]["used"] == 40


def test_a_label_is_not_searched_for_the_names_of_columns(simulated):
    odd = simulated.assign(label=["n/k" if n % 20 == 0 else str(n % 7) for n in range(len(simulated))])
    metric = {"type": "count", "where": "event = 'click'", "label": "Clicks"}
    result = analyze(odd, config={"metrics": {"clicks": metric}})
    assert metrics(result)["ctr"]["value"] == metrics(analyze(simulated))["ctr"]["value"] and not result["problems"]


def test_rows_with_only_an_anonymous_id_belong_to_its_user():
    rows = "0 c control impression x d0\n0 - t impression x d1\n1 u t click x d1\n0 - t impression x d2"
    result = analyze(log(rows, "hour user_id variant event item_id anonymous_id"))
    assert [variant["users"] for variant in result["experiments"][0]["variants"]] == [1, 2]
    assert metrics(result)["ctr"]["value"] == 0.5 and result["rows"]["set_aside"] == {}


@pytest.mark.parametrize("form", [json.dumps, "|".join])
def test_every_item_in_a_list_of_clicks_counts(form, tmp_path):
    rows = [("a", ["x", "y"], []), ("b", ["w", "x", "y", "z"], ["z", "x"]), ("b", ["w", "x"], ["w"])]
    frame = pd.DataFrame(
        [(100 + n, arm, arm, form(shown), form(clicked)) for n, (arm, shown, clicked) in enumerate(rows)],
        columns=["ts", "user", "arm", "in_view", "ids_clicked"],
    )
    frame.to_csv(tmp_path / "log.csv", index=False)
    assert metrics(analyze(tmp_path))["ctr"]["value"] == 0.5


def test_a_row_may_hold_a_list_of_its_users_events(tmp_path):
    def row(user, *kinds):
        events = [{"sku": "x", "ts": 1767600000 + n, "type": kind} for n, kind in enumerate(kinds)]
        return json.dumps({"user": user, "arm": user, "events": events})

    rows = [row("a", "impression"), row("b", "impression", "click", "impression")]
    result = analyze(write(tmp_path, log_jsonl="\n".join(rows)))
    assert (metrics(result)["ctr"]["value"], result["rows"]["used"]) == (0.5, 4)


@pytest.mark.parametrize(("first", "start", "shown"), [(1, None, "2001-01-01"), (0, "2026-03-20", "2026-03-20")])
def test_numbered_days_are_days(first, start, shown):
    days = [("a", 0), ("a", 1), ("a", 11), ("b", 0), ("b", 7), ("b", 11)]
    frame = pd.DataFrame([(first + n, u, u, "impression") for u, n in days], columns=["day", "user", "arm", "event"])
    result = analyze(frame, config={"time_zone": "Europe/Berlin", "experiment": {"start": start} if start else {}})
    values = [
        (metrics(result)[name]["control_value"], metrics(result)[name]["value"])
        for name in ("retention_d1", "retention_d7")
    ]
    assert values == [(1, 0), (0, 1)] and result["experiments"][0]["first_day"] == shown


def test_a_users_counts_add_up_even_if_they_never_vary_and_rates_do_not():
    rows = [(n, "ab"[n % 2], day, 10, day, day / 10, day / 5) for n in range(20) for day in range(1, 4 - n % 2)]
    frame = pd.DataFrame(rows, columns=["user_id", "group", "day", "impressions", "clicks", "ctr", "bounce_rate"])
    result = analyze(frame, config={"input": {"sum_rows": True}, "good": {"impressions": "neither"}})
    rows = [metrics(result)[name] for name in ("impressions", "ctr", "bounce_rate")]
    values = [row[side] for row in rows for side in ("control_value", "value")]
    assert values == pytest.approx([30, 20, 0.2, 0.15, 0.4, 0.3]) and "input.count_once" not in asked(result)


def test_a_users_days_add_up_and_a_total_on_every_row_counts_once_if_it_is_named(tmp_path):
    rows = [(n, "ab"[n % 2], day, day * 10, 100 + n) for n in range(20) for day in range(1, 4 - n % 2)]
    pd.DataFrame(rows, columns=["user_id", "group", "day", "minutes", "lifetime"]).to_csv(
        tmp_path / "t.csv", index=False
    )
    assert "input.count_once" in asked(pasted("analyze", tmp_path / "t.csv"))
    found = metrics(analyze(tmp_path, config={"input": {"sum_rows": True, "count_once": ["lifetime"]}}))
    assert [(found[name]["control_value"], found[name]["value"]) for name in ("minutes", "lifetime")] == [
        (60, 30),
        (109, 110),
    ]


def test_a_play_with_no_duration_counts_and_its_time_can_be_summed(tmp_path):
    wide = "user,arm,video,is_click,watch_seconds,video_duration_s\na,a,x,0,1,10\nb,b,x,1,8,10\nb,b,y,1,5,0\n"
    summed = {"metrics": {"seconds": {"type": "sum", "value": "watch_seconds"}}}
    found = metrics(analyze(write(tmp_path, log_csv=wide), config=summed))
    assert [found[name]["value"] for name in ("take_rate", "long_ctr", "seconds")] == [1, 0.5, 13]


def test_a_watch_time_with_no_duration_names_the_setting():
    frame = log("0 a a watch x 5 50\n0 b b watch x 5 10", "hour user_id variant event item_id watch_seconds runtime")
    assert "columns.duration" in analyze(frame)["warnings"][0]
    assert metrics(analyze(frame, config={"columns": {"duration": "runtime"}}))["watch_pct"]["value"] == 50


@pytest.mark.parametrize("dates", ["2025-12-31 2026-01-02", "31/12/2025 02/01/2026"])
@pytest.mark.parametrize("where", ["joined < DATE '2026-01-01'", "joined < '2026-01-01'", "joined LIKE '2025-%'"])
@pytest.mark.slow
def test_a_column_of_dates_compares_as_dates(dates, where):
    early, late = dates.split()
    rows = f"0 a a click {late}\n0 b b click {early}\n0 c b click {late}"
    frame = log(rows, "hour user_id variant event joined")
    assert metrics(analyze(frame, config={"metrics": {"old": {"type": "any", "where": where}}}))["old"]["value"] == 0.5
    assert len(abkit.query("FROM events WHERE joined < DATE '2026-01-01'", frame)) == 1


def test_a_folder_that_is_set_apart_is_asked_about_only_if_it_may_hold_logs(tmp_path):
    logs = write(tmp_path / "logs", log_csv="ts,user,arm,event\n100,a,a,purchase\n100,b,b,assignment\n")
    assert cli("analyze", logs, "--out", logs / "reports/metrics.csv").exit_code == 0
    assert not asked(analyze(logs))
    write(logs / "_late", log_csv="ts,user,event\n200,b,purchase\n")
    held = analyze(logs)
    assert (
        asked(held) == ["input.include", "input.ignore"]
        and "_late/" in held["experiments"][0]["decisions"][0]["reason"]
    )
    for setting, conversion in (("include", 1), ("ignore", 0)):
        result = cli_json("analyze", logs, "--set", f"input.{setting}=_late/*")
        assert metrics(result)["conversion"]["value"] == conversion and not asked(result)


def test_the_markdown_report_lists_the_choices_and_the_unknown_events(tmp_path):
    logs = write(tmp_path / "logs", log_csv="ts,user,arm,event\n100,a,a,purchase\n100,b,b,wave\n")
    cli("analyze", logs, "--out", tmp_path / "report.md")
    ending = (tmp_path / "report.md").read_text().partition("# What the data was taken to mean")[2]
    assert "| variant column | arm | certain | columns.variant |" in ending and "wave (1)" in ending


@pytest.mark.parametrize(("event_id", "duplicates"), [("7", 1), ("5f0c2b7e-91aa-4c1e", 3)])
def test_a_counter_that_starts_again_makes_no_duplicates(event_id, duplicates):
    rows = "\n".join(
        f"{hour} u t click {item} {event_id}" for hour, item in [(0, "x"), (0.1, "x"), (0.2, "y"), (24, "x")]
    )
    result = analyze(log(f"0 c control click x 1\n{rows}", "hour user_id variant event item_id event_id"))
    assert result["rows"]["duplicate"] == duplicates


@pytest.mark.parametrize("date", ["2026-01-25", "25/01/2026", pd.Timestamp("2026-01-25")])
def test_a_date_and_a_time_of_day_are_one_timestamp(date):
    frame = pd.DataFrame(
        {"date": date, "time": ["13:05:09", "9:30"], "user": [*"ab"], "arm": [*"ab"], "event": "click"}
    )
    times = abkit.query("SELECT strftime(timestamp, '%d %H:%M:%S') AS t FROM events ORDER BY 1", frame)
    assert [*times["t"]] == ["25 09:30:00", "25 13:05:09"]


@pytest.mark.parametrize("cells", ["items,clicked\nx|y,0\nw|x|y|z,1", "impressions\nx-0 y-0\nw-0 x-0 y-1 z-0"])
def test_a_list_with_one_click_has_one_click(cells, tmp_path):
    starts = ["ts,user,arm", "1767600000,a,a", "1767600000,b,b"]
    text = "".join(f"{start},{end}\n" for start, end in zip(starts, cells.splitlines(), strict=True))
    assert metrics(analyze(write(tmp_path, log_csv=text)))["ctr"]["value"] == 0.25


@pytest.mark.parametrize("guest", ["Guest", "0", "-1"])
def test_a_guest_on_many_devices_is_not_one_person(guest):
    rows = f"0 c control click d0\n0 {guest} t click d1\n1 u t click d1\n0 {guest} t click d2\n0 {guest} t click d3"
    result = analyze(log(rows, "hour user_id variant event anonymous_id"))
    assert [variant["users"] for variant in result["experiments"][0]["variants"]] == [1, 3]


def test_an_amount_that_may_count_units_is_asked_about():
    frame = log("0 a a purchase 1 20\n0 b b purchase 1 35", "hour user_id variant event amount price")
    assert asked(analyze(frame)) == ["columns.revenue"]
    result = analyze(frame, config={"columns": {"revenue": "price"}})
    assert metrics(result)["revenue_per_user"]["value"] == 35 and not asked(result)


def test_amounts_in_cents_are_hundredths():
    frame = log("0 a a purchase 100 0\n0 b b purchase 3550 50", "hour user_id variant event amount_cents refund_amount")
    assert metrics(analyze(frame, config={"columns": {"revenue": "amount_cents"}}))["revenue_per_user"]["value"] == 35
