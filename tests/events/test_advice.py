"""Simulated files in the shapes that analysts have: right at once, or after the one command that the refusal prints."""

import sqlite3
import tomllib

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_ind

import abkit
from abkit.schema.controls import usual_control
from tests.support import START, analyze, cli, cli_json, metrics, pasted, refusal, write

N = 400


@pytest.fixture
def people():
    rng = np.random.default_rng(5)
    return pd.DataFrame(
        {
            "user_id": [f"u{n}" for n in range(N)],
            "variant": np.tile(["old", "new"], N // 2),
            "converted": (rng.random(N) < 0.3).astype(int),
        }
    )


@pytest.fixture
def logs(tmp_path):
    return write(tmp_path / "my logs")


def rates(people):
    means = people.groupby("variant").converted.mean()
    return pytest.approx((means["old"], means["new"]))


def pair(result, name):
    return metrics(result)[name]["control_value"], metrics(result)[name]["value"]


@pytest.mark.slow
def test_one_refusal_lists_every_problem_and_init_writes_the_same_choices(simulated, expected, logs):
    odd = {"user_id": "Shopper No", "variant": "Promo", "event": "Step"}
    simulated.rename(columns=odd).to_csv(logs / "log.csv", index=False)
    message = refusal("analyze", logs)
    assert "timestamp from timestamp" in message and "Promo (control, treatment)" in message
    assert all(f"no {role} column" in message for role in ("user", "variant", "event"))
    assert pair(pasted("analyze", logs), "ctr") == pair(expected, "ctr")
    assert cli("init", logs).exit_code == 0
    assert tomllib.loads((logs / "abkit.toml").read_text())["columns"] == odd
    assert pair(analyze(logs), "ctr") == pair(expected, "ctr")


def test_a_row_with_the_word_click_is_not_taken_for_the_header(logs):
    rows = "".join(f"s{n},{'ab'[n % 2]},{event},2026-01-05 10:00\n" for n in range(80) for event in ("click", "shown"))
    write(logs, log_csv="Spring test,,,\nShopper No,Promo,Step,When\n" + rows)
    assert pasted("analyze", logs)["rows"]["used"] == 160


def test_a_frame_is_advised_a_config(people):
    with pytest.raises(abkit.InputError, match=r"config=\{'columns': \{'variant': 'offer'\}\}"):
        analyze(people.rename(columns={"variant": "offer"}))


def test_money_in_a_table_with_no_event_column_is_revenue(people, logs):
    people[["user_id", "variant"]].set_axis(["uid", "group"], axis=1).assign(join_dt="2026-01-05").to_csv(
        logs / "groups.csv", index=False
    )
    buyers = people[people.converted == 1]
    pd.DataFrame({"uid": buyers.user_id, "dt": "2026-01-06", "spent": 10.0}).to_csv(logs / "activity.csv", index=False)
    result = analyze(logs, config={"experiment": {"end": "2026-01-20"}})
    assert tuple(value / 10 for value in pair(result, "revenue_per_user")) == rates(people)


@pytest.fixture
def orders(people, logs):
    """Each buyer's one order of 10, beside the assignments."""
    people.drop(columns="converted").assign(timestamp="2026-01-05").to_csv(logs / "assignments.csv", index=False)
    buyers = people.user_id[people.converted == 1]
    found = pd.DataFrame({"order_id": "o" + buyers, "user_id": buyers, "created_at": "2026-01-06 10:00", "amount": 10})
    found.to_csv(logs / "orders.csv", index=False)
    return found


def test_amounts_in_a_table_of_coupons_are_no_purchases(people, orders, logs):
    people[["user_id"]].assign(created_at="2026-01-06", amount=5).to_csv(logs / "coupons_issued.csv", index=False)
    result = analyze(logs)
    assert pair(result, "conversion") == rates(people) and "coupons_issued" in " ".join(result["warnings"])


def test_a_table_of_returns_holds_refunds(orders, logs):
    orders.assign(created_at="2026-01-06 11:00").to_csv(logs / "returns.csv", index=False)
    assert pair(analyze(logs), "revenue_per_user") == (0, 0)


def test_lines_of_an_order_are_summed(people, orders, logs):
    lines = (orders.assign(product_name="x", amount=4), orders.assign(product_name="y", amount=16))
    pd.concat(lines).to_csv(logs / "orders.csv", index=False)
    assert tuple(value / 20 for value in pair(analyze(logs), "revenue_per_user")) == rates(people)


@pytest.mark.parametrize(
    ("column", "values", "kept"),
    [("status", ["paid", "Cancelled"], 0), ("refund_amount", [0, 4.5], 5.5), ("is_cancelled", [False, True], 0)],
)
def test_orders_that_were_not_paid_in_full_bring_what_was_paid(column, values, kept, orders, logs):
    orders.assign(**{column: np.resize(values, len(orders))}).to_csv(logs / "orders.csv", index=False)
    revenue = sum(pair(analyze(logs), "revenue_per_user")) * N / 2
    assert revenue == pytest.approx(np.resize([10, kept], len(orders)).sum())


def test_a_number_that_only_purchases_have_is_offered_as_revenue(simulated):
    log = simulated[simulated.event != "refund"].rename(columns={"revenue": "details"})
    assert analyze(log)["warnings"][0].endswith("add --set columns.revenue=details.")


def test_a_calendar_beside_the_logs_is_left_out_by_the_advice(people, orders, logs):
    write(logs, calendar_csv="name,regions,start_dt,finish_dt\nSpring,EU,2026-01-01,2026-01-09\n")
    assert pair(pasted("analyze", logs), "conversion") == rates(people)


def test_a_products_own_variant_is_not_the_experiments(people, logs):
    people.drop(columns="converted").assign(timestamp="2026-01-05").to_csv(logs / "assignments.csv", index=False)
    bought = people[people.converted == 1][["user_id"]].assign(timestamp="2026-01-06", event="purchase")
    bought["product"] = [{"variant": "red", "sku": "s1"}] * len(bought)
    bought.to_json(logs / "shop.jsonl", orient="records", lines=True)
    assert pair(analyze(logs), "conversion") == rates(people)


def test_the_only_column_of_times_is_the_timestamp(simulated, expected):
    assert pair(analyze(simulated.rename(columns={"timestamp": "happened"})), "ctr") == pair(expected, "ctr")


def test_variant_from_sheets(people, logs):
    with pd.ExcelWriter(logs / "test.xlsx") as book:
        for name, rows in people.groupby("variant"):
            rows.drop(columns="variant").to_excel(book, sheet_name=name, index=False)
    assert pair(pasted("analyze", logs), "converted") == rates(people)


def test_variant_from_folders(people, logs):
    for name, rows in people.groupby("variant"):
        write(logs / name, log_csv=rows.drop(columns="variant").to_csv(index=False))
    assert pair(pasted("analyze", logs), "converted") == rates(people)


def test_weekdays_are_no_timestamp_and_a_time_that_only_some_have_is_an_outcome(people):
    table = people.drop(columns="converted").assign(
        day=np.repeat(["Monday", "Tuesday"], N // 2), clicked_at=np.where(people.converted, "2026-01-05 10:00", None)
    )
    result = analyze(table)
    assert pair(result, "clicked") == rates(people) and result["rows"]["used"] == N


def test_events_with_only_a_weekday_are_refused_with_the_columns_name(simulated, logs):
    weekdays = simulated.assign(day=simulated.timestamp.dt.day_name()).drop(columns="timestamp")
    weekdays.to_csv(logs / "log.csv", index=False)
    assert "day holds values such as Friday" in refusal("analyze", logs)


def test_a_log_of_items_with_no_event_column_is_not_advised_to_be_a_table_of_users(simulated, logs):
    simulated.drop(columns="event").to_csv(logs / "log.csv", index=False)
    message = refusal("analyze", logs)
    assert "no event column" in message and "--set" not in message


def test_exact_repeats_of_a_users_row_count_once(people):
    result = analyze(pd.concat([people, people.head(N // 4)]))
    assert pair(result, "converted") == rates(people)
    assert (result["rows"]["used"], result["rows"]["duplicate"]) == (N, N // 4)


def test_several_rows_a_unit_are_not_independent(logs):
    rng = np.random.default_rng(1)
    stores = pd.DataFrame({"store_id": range(60), "group": np.tile(["a", "b"], 30), "level": rng.normal(50, 10, 60)})
    weeks = stores.merge(pd.DataFrame({"week": range(4)}), how="cross")
    weeks = weeks.assign(sales=weeks.pop("level") + rng.normal(size=240))
    weeks.to_csv(logs / "weeks.csv", index=False)
    means = weeks.groupby(["group", "store_id"]).sales.mean()
    found = metrics(pasted("analyze", logs))["sales"]
    assert found["p_value"] == pytest.approx(ttest_ind(means["a"], means["b"], equal_var=False).pvalue)


@pytest.mark.parametrize(
    "text",
    [
        "date,group,visitors,conversions\n"
        + "".join(f"2026-01-{d},{g},1000,30\n" for d in range(10, 30) for g in "ab"),
        "id,date,variant,users,orders\n"
        + "".join(f"{n},2026-01-{10 + n // 2},{'ab'[n % 2]},900,9\n" for n in range(40)),
        "Date,Group,Traffic,Leads\n" + "".join(f"2026-01-{d},{g},1000,30\n" for d in range(10, 30) for g in "ab"),
        "headline,reaction,rate\nA,click,14\nA,none,986\nB,click,8\nB,none,992\n",
    ],
)
@pytest.mark.parametrize("options", [[], ["--set", "input.each_row_is_a_user=true"]])
def test_totals_are_never_read_as_users(text, options, logs):
    said = cli("analyze", write(logs, table_csv=text), "--verbose", *options).stderr
    assert "These are totals" in said or "holds totals" in said


@pytest.mark.parametrize("control", ["holdback", "global_holdout"])
def test_usual_names_of_a_control(control):
    assert usual_control(["Banner", control, "Coupon"]) == control


def test_numbered_variants_are_in_the_order_of_their_numbers(people):
    [experiment] = analyze(people.assign(variant=np.arange(N) % 12))["experiments"]
    assert [variant["name"] for variant in experiment["variants"]] == [str(n) for n in range(12)]


def test_files_that_are_no_table_are_called_what_they_are(logs):
    (logs / "page.csv").write_bytes(b"\n<!DOCTYPE html><html>caf\xe9</html>")
    assert "a saved web page" in refusal("analyze", logs / "page.csv")
    with sqlite3.connect(logs / "base.csv") as base:
        base.execute("CREATE TABLE events (user_id)")
    assert "a SQLite database" in refusal("analyze", logs / "base.csv")


def in_zone(people, abbreviation):
    times = (START + pd.to_timedelta(np.arange(N), unit="min")).strftime(f"2026-07-%d %H:%M:%S {abbreviation}")
    return people.drop(columns="converted").assign(timestamp=times, event="impression")


@pytest.mark.parametrize(("abbreviation", "hour"), [("BST", 23), ("PDT", 7), ("CEST", 22), ("UTC", 0)])
def test_abbreviations_of_time_zones(abbreviation, hour, people, logs):
    in_zone(people, abbreviation).to_csv(logs / "log.csv", index=False)
    query = "SELECT count(*), hour(min(timestamp)) FROM events"
    assert cli("sql", logs, "--query", query).stdout.split()[-1].split(",") == [str(N), str(hour)]


@pytest.mark.parametrize(
    "time", ["Sun Jul 05 02:00:00 CEST 2026", "Sun Jul  5 00:00:00 2026", "Sun Jul 05 01:00:00 +0100 2026"]
)
def test_times_that_end_with_their_year(time, people, logs):
    people.drop(columns="converted").assign(timestamp=time, event="impression").to_csv(logs / "log.csv", index=False)
    assert "2026-07-05 00:00:00" in cli("sql", logs, "--query", "SELECT min(timestamp) FROM events").stdout


def test_an_abbreviation_with_several_meanings_needs_the_time_zone(people, logs):
    in_zone(people, "IST").to_csv(logs / "log.csv", index=False)
    message = refusal("analyze", logs)
    assert "Asia/Kolkata" in message and "input.time_zone=?" in message
    query = ["--query", "SELECT hour(min(timestamp)) FROM events", "--set", "input.time_zone=Europe/Dublin"]
    assert cli("sql", logs, *query).stdout.split()[-1] == "23"


def test_what_is_not_used_is_said_on_the_terminal_and_the_page(simulated, logs):
    odd = (
        simulated.astype({"event": str})
        .rename(columns={"revenue": "net_profit"})
        .replace({"event": {"click": "ui.press"}})
    )
    odd.assign(event=odd.event.mask((odd.event == "impression") & (odd.index % 3 == 0), "ping")).to_csv(
        logs / "log.csv", index=False
    )
    write(logs, orders_avro="x")
    result = cli("analyze", logs, "--out", "report.html")
    page = (logs.parent / "report.html").read_text()
    for words in ("net_profit may be money", "orders.avro", "events have unknown names"):
        assert words in result.stdout and words in page[: page.index("<table")]


def test_a_rare_unknown_event_is_named_if_nothing_else_is_an_outcome(simulated):
    log = (
        simulated[simulated.event.isin(["impression", "watch"])]
        .astype({"event": str})
        .replace({"event": {"watch": "enroll"}})
    )
    [experiment] = analyze(log.drop(columns=["watch_pct", "revenue"]))["experiments"]
    asks = {ask["setting"]: ask["options"] for question in experiment["questions"] for ask in question["asks"]}
    assert asks["events.purchase"] == ["enroll"] and experiment["decisions"][0]["label"] == "No verdict"


def test_settings_take_a_column_as_the_file_spells_it(people, logs):
    table = people.rename(columns={"converted": "Signed Up"}).assign(**{"Home Region": np.repeat(["n", "s"], N // 2)})
    table.to_csv(logs / "users.csv", index=False)
    result = cli_json("analyze", logs, "--primary", "Signed Up", "--set", "users.segments=Home Region")
    [experiment] = result["experiments"]
    assert experiment["primary"] == "signed_up" and "home_region" in str(experiment["segments"])
