"""The rules of a verdict, each on a log whose right answer is known. Their rates are in benchmarks/verdicts.py."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tea_tasting as tt

import abkit
from benchmarks.shop import START, amount, customers, day, share, shop
from benchmarks.situations import ENDED, advice, analysed, save, stores
from tests.support import analyze, checks, cli, cli_json, log, metrics, refusal, write


def plain(frame):
    return frame.drop(columns=["n", "treated"])


def decision(tables, *settings):
    return analysed(tables, *settings)["decisions"][0]


def row(experiment, name):
    return next(found for found in experiment["metrics"] if found["name"] == name)


def test_ship_states_the_worst_loss_of_each_guardrail_and_those_not_measured():
    found = analysed(shop(1, days=6, entry_days=3, ctr=0.6))
    said, worst = found["decisions"][0], row(found, "conversion")["reading"]["lift_interval"][0]
    risks = {risk["metric"]: risk for risk in said["risks"]}
    assert said["label"] == "Ship" and f"Conversion down {-worst:.1%}" in said["reason"]
    assert risks["conversion"] == {"metric": "conversion", "worst_lift": worst, "margin": 0, "reason": None}
    assert (
        "Not measured: Long CTR, Day 7 retention." in said["reason"]
        and "long enough" in risks["retention_d7"]["reason"]
    )


def test_loss_inside_its_margin_is_called_that():
    table = customers(1, converted=share(0.2, 0.3), revenue=amount(10, 9.3))
    said = decision(table, "experiment.guardrails.revenue=0.15")
    assert (
        said["label"] == "Ship" and "revenue fell by" in said["reason"] and "inside its margin of 15%" in said["reason"]
    )
    assert decision(table)["label"] == "Do not ship"


def test_order_with_no_rate_waits_for_the_rate_unless_it_came_after_the_end():
    frame = shop(1, ctr=0.4, sales=0.4, days=16).assign(currency="USD")
    last = frame[frame.event == "purchase"].timestamp.idxmax()
    frame.loc[last, "currency"] = "CHF"
    assert advice(analysed(frame)) == "currency.report=USD" and "currency.rates.CHF=RATE" in decision(frame)["reason"]
    assert decision(frame, "currency.report=USD", "currency.rates.CHF=1.1")["label"] == "Ship"
    assert analysed(frame, ENDED)["metrics"] == analysed(frame.drop(last), ENDED)["metrics"]
    custom = analysed(frame, "metrics.paid={type='sum', value='revenue'}")
    assert "no rate" in custom["left_out"]["paid"]


def test_changed_column_with_no_known_direction_holds_a_launch_until_it_is_set():
    table = customers(1, converted=share(0.2, 0.3), basket_size=amount(10, 7))
    assert advice(analysed(table)) == "good.basket_size=up"
    labels = [decision(table, f"good.basket_size={way}")["label"] for way in ("up", "down", "neither")]
    assert labels == ["Do not ship", "Ship", "Ship"]


def test_primary_is_asked_for_and_given_by_flag():
    customers(1, footfall=amount(5, 5), dwell=amount(9, 12)).to_csv("users.csv", index=False)
    assert "NO VERDICT" in cli("analyze", "users.csv").stdout and cli("analyze", "users.csv", "--strict").exit_code == 1
    result = cli_json("analyze", "users.csv", "--primary", "dwell", "--set", "good.dwell=up")
    assert result["experiments"][0]["decisions"][0]["label"] == "Ship"
    assert result["command"] == "abkit analyze users.csv --primary dwell --set good.dwell=up"


@pytest.mark.parametrize(
    ("given", "section", "read"),
    [
        ("experiment.end=2026-01-31", "experiment", {"end": "2026-01-31"}),
        ("experiment.variants=control, test", "experiment", {"variants": ["control", "test"]}),
        ("experiment.split={control=1,test=1}", "experiment", {"split": {"control": 1, "test": 1}}),
        ("statistics.cuped=false", "statistics", {"cuped": False}),
        ("offline.k=5,10", "offline", {"k": [5, 10]}),
        ("good.ndcg@10=down", "good", {"ndcg@10": "down"}),
        ("columns.unit=", "columns", {"unit": ""}),
    ],
)
def test_set_reads_each_type_without_quotes(given, section, read):
    customers(1, 50, converted=share(0.5, 0.5)).to_csv("users.csv", index=False)
    assert cli_json("analyze", "users.csv", "--set", given)["settings"][section] == read


@pytest.mark.parametrize(
    ("given", "words"),
    [("alpha", "KEY=VALUE"), ("statistics.alpa=1", "Did you mean alpha?"), ("statistics.alpha=high", "alpha")],
)
def test_bad_set_is_refused(given, words, tmp_path):
    assert words in refusal("analyze", write(tmp_path, log_csv="user,arm\n"), "--set", given)


def test_covariates_end_at_the_first_assignment():
    frame, start = shop(2, pre_days=5, days=21, entry_days=2), f"experiment.start={day(7)}"
    entered = frame.n.map(frame[frame.event == "assignment"].set_index("n").timestamp)
    exposed = (frame.timestamp >= entered) & (frame.timestamp < day(7)) & (frame.event != "assignment")
    found = analysed(frame, start)
    assert row(found, "ctr")["cuped"]["variance_removed"] > 0.02
    assert found["metrics"] == analysed(frame[~exposed], start)["metrics"]
    rows = analyze(plain(frame), config={"experiment": {"start": day(7)}})["rows"]
    assert rows["set_aside"] == {"before start, once assigned": exposed.sum()}


@pytest.mark.parametrize("plan", [{}, {"end": day(13)}, {"planned_users": 500}, {"planned_users": 300, "end": day(13)}])
@pytest.mark.slow
def test_each_point_of_the_chart_is_that_days_verdict(plan):
    """CUPED's prediction is fitted anew each day, so with it an earlier point is only close."""
    frame, config = plain(shop(3, 800, pre_days=4)), {"experiment": plan, "doubts": {"prediction": "drop"}}
    whole = analyze(frame, config=config)
    days = whole["experiments"][0]["series"][0]["days"]
    for point, result in ((days[2], analyze(frame, config=config, until=day(3))), (days[-1], whole)):
        reading = metrics(result)["ctr"]["reading"]
        assert [point["reading_lift"], *point["reading_interval"]] == pytest.approx(
            [reading["lift"], *reading["lift_interval"]]
        )


def test_with_the_prediction_the_charts_last_point_is_the_verdict_and_an_earlier_one_is_close():
    frame = plain(shop(3, 800, pre_days=4))
    whole = analyze(frame)
    days = whole["experiments"][0]["series"][0]["days"]
    assert days[-1]["reading_interval"] == pytest.approx(metrics(whole)["ctr"]["reading"]["lift_interval"])
    low, high = metrics(analyze(frame, until=day(8)))["ctr"]["reading"]["lift_interval"]
    assert days[7]["reading_interval"] == pytest.approx([low, high], abs=0.05 * (high - low))


def test_every_output_shows_two_values_that_give_its_lift():
    result = abkit.analyze(plain(shop(4, 300, pre_days=7)))
    found = result.to_frame().set_index("name").loc["ctr"]
    assert found.reading_value / found.reading_control_value - 1 == pytest.approx(found.reading_lift)
    assert abs(found.reading_value - found.value) > 2e-4
    for text in (repr(result), result.to_markdown(), result.to_html()):
        assert f"{found.reading_control_value:.2%}" in text and f"{found.reading_value:.2%}" in text


def test_plan_that_is_met_ends_with_that_day_and_counts_users_not_units():
    frame = plain(shop(4).assign(household=lambda f: (f.n // 10).astype(str) + f.treated.astype(str)))
    config = {"experiment": {"planned_users": 1000}, "columns": {"unit": "household"}}
    [ended], [later] = (analyze(frame, config=config, until=day(n))["experiments"] for n in (4, 14))
    assert (ended["running"], ended["last_day"]) == (False, day(3)) and ended["decisions"] == later["decisions"]
    assert analyze(frame, config=config, until=f"{day(3)}T18:00")["experiments"][0]["running"]


def test_log_that_stops_early_runs_until_its_advice_is_taken_but_closing_time_is_no_gap():
    frame = shop(5)
    cut = frame[frame.timestamp < START + pd.Timedelta(days=13, hours=1)]
    notice = next(text for text in analysed(cut, ENDED)["notices"] if "The log stops" in text)
    assert not analysed(cut, notice.rpartition("--set ")[2].rstrip("."))["running"]
    assert not analysed(frame[frame.timestamp.dt.hour < 18], ENDED)["running"]


def test_refund_belongs_to_its_order():
    rows = """0 b control assignment\n1 b - purchase 10 o1
        0 a - purchase 50 early\n1 a t assignment\n2 a - refund 50 early\n3 a - purchase 20 kept\n4 a - purchase 7 back
        100 - - refund 7 back\n101 a - purchase 9 late\n102 a - refund 9 late\n5 a - refund 1 unknown"""
    frame = log(rows, "hour user_id variant event revenue order_id")
    result = analyze(frame, config={"experiment": {"end": "2026-01-05"}})
    assert metrics(result)["revenue_per_user"]["value"] == 19
    assert (result["rows"]["pre_period"], result["rows"]["set_aside"]) == (2, {"after the experiment ended": 2})


def test_stores_that_were_randomised_are_asked_about():
    table = stores(0)
    assert advice(analysed(table)) == "columns.unit=store_id"
    assert decision(table, "columns.unit=")["label"] != "No verdict"
    frame = shop(6).assign(store=lambda f: (f.n % 10 * 2 + f.treated).where(f.event == "impression"))
    assert advice(analysed(frame)) == "columns.unit=store"


@pytest.mark.parametrize("zone", ["UTC", "America/New_York"])
def test_events_with_a_date_only_count_on_their_entry_day(zone, tmp_path):
    groups = "".join(f"u{n},{'ab'[n % 2]},2026-03-07 14:00\n" for n in range(200))
    bought = "".join(f"u{n},2026-03-0{7 if n < 30 else 8},x\n" for n in range(40)) + "u50,2026-03-06,x\n"
    shown = "".join(f"u{n},2026-03-07,x\n" for n in range(200))
    clicked = "".join(f"u{n},2026-03-07 14:0{n % 9},x\n" for n in range(50))
    head = "user_id,ts,item_id\n"
    tables = {"purchases_csv": head + bought, "impressions_csv": head + shown, "clicks_csv": head + clicked}
    result = analyze(
        write(tmp_path, assignments_csv="user_id,variant,ts\n" + groups, **tables), config={"time_zone": zone}
    )
    assert [metrics(result)[name]["value"] for name in ("conversion", "ctr")] == [0.2, 0.25]
    assert result["experiments"][0]["last_day"] == "2026-03-08" and result["rows"]["pre_period"] == 1


def test_entry_time_is_read_or_asked_for_and_never_made_up():
    frame = shop(7, buy=0.2, sales=1.0)
    assigned, sales = frame[frame.event == "assignment"], frame[frame.event == "purchase"]

    def tables(name):
        times = {name: assigned.timestamp.dt.strftime("%Y-%m-%d %H:%M:%S")} if name else {}
        return {"groups": assigned[["user_id", "variant"]].assign(**times), "events": sales}

    right = analysed(tables("timestamp"))
    assert analysed(tables("join_dt")) == right
    assert analysed(tables("first_touch"), advice(analysed(tables("first_touch")))) == right
    untimed = analysed(tables(None))
    assert untimed["decisions"][0]["label"] == "Ship" and "no times" in untimed["left_out"]["retention_d1"]


def test_column_that_changes_within_users_is_a_segment_only_if_named():
    frame = shop(8)
    frame["surface"] = np.where(frame.timestamp.dt.hour % 2, "home", "search")
    found = analysed(frame)
    assert found["segments"] == [] and "surface (it changes within users)" in found["notices"][-1]
    assert "by surface at entry" in abkit.analyze(plain(frame), config={"users": {"segments": ["surface"]}}).to_html()


def test_ratio_of_different_users_gets_the_delta_method():
    users = pd.DataFrame({"variant": np.repeat(["a", "b"], 60), "n": np.tile(range(60), 2)})
    users["x"], users["y"] = users.n < np.where(users.variant == "a", 8, 18), users.n >= 40
    frame = pd.concat(
        users[kept].assign(event=name) for name, kept in (("x", users.x), ("y", users.y), ("z", users.n >= 0))
    )
    ratio = {
        "type": "ratio",
        **{side: {"type": "any", "where": f"event = '{e}'"} for side, e in (("numerator", "x"), ("denominator", "y"))},
    }
    frame = frame[["variant", "event"]].assign(user_id=frame.index, timestamp=START)
    found = metrics(analyze(frame, config={"metrics": {"m": ratio}}))["m"]
    peer = tt.Experiment(m=tt.RatioOfMeans("x", "y")).analyze(users.astype({"x": int, "y": int}))["m"]
    assert found["standard_error"] == pytest.approx(peer.effect_size / peer.statistic) and found["p_value"] > 0.05


def test_wide_interval_is_inconclusive_and_a_narrow_one_no_difference():
    labels = [decision(customers(1, users, revenue=amount(9, 9))) for users in (100, 20_000)]
    assert [(said["verdict"], said["label"]) for said in labels] == [
        ("no_difference", "Inconclusive"),
        ("no_difference", "No difference"),
    ]


def test_junk_variants_are_set_aside_and_counted():
    frame = shop(9)
    junk = frame.assign(variant=frame.variant.mask(frame.variant.notna() & (frame.n < 2), "undefined"))
    clean, result = analysed(frame[frame.n >= 2]), analyze(plain(junk))
    assert result["experiments"][0]["metrics"] == clean["metrics"]
    assert result["rows"]["set_aside"] == {"variant set aside": (frame.n < 2).sum()}
    assert "undefined (2 users)" in checks(result)["other_variants"]["message"]
    staff = frame.assign(variant=frame.variant.mask(frame.variant.notna() & (frame.n < 140), "staff"))
    assert decision(staff)["label"] == "Invalid"
    for setting in ("experiment.variants=control,test", "experiment.split={control=1,test=1,staff=0}"):
        found = analysed(staff, setting)
        assert found["excluded_users"] == {"variant set aside": 140} and found["decisions"][0]["label"] != "Invalid"
    assert decision(frame, "experiment.variants=control,test,third")["label"] == "Invalid"


def test_variant_metrics_and_printed_sql_give_the_reports_numbers():
    frame = shop(10, 600)
    second = frame[frame.event == "assignment"].assign(experiment="second", timestamp=START + pd.Timedelta(days=9))
    plain(pd.concat([frame.assign(experiment=np.where(frame.variant.notna(), "first", None)), second])).to_csv(
        "log.csv", index=False
    )
    flags = ["log.csv", "--set", "statistics.winsorize.revenue_per_user=0.6"]
    view = pd.read_csv(io.StringIO(cli("sql", *flags, "--query", "FROM variant_metrics").stdout), index_col=[0, 1])
    printed = pd.read_csv(io.StringIO(cli("sql", *flags, "--query", cli("sql", "ctr").stdout).stdout))
    for found in cli_json("analyze", *flags)["experiments"]:
        own = view.loc[found["name"], "test"].drop("users")
        assert own.dropna().to_dict() == pytest.approx(
            {r["name"]: r["value"] for r in found["metrics"] if r["name"] in own}
        )
        assert printed.query("experiment == @found['name']").value.iloc[1] == pytest.approx(row(found, "ctr")["value"])


def test_no_output_names_a_user_that_the_settings_name():
    save(".", shop(11, 300))
    where = "event = 'click' AND user_id NOT IN ('u177')"
    settings = [
        "users.exclude_where=user_id = 'u166'",
        "users.exclude=u155",
        "metrics.m.type=count",
        f"metrics.m.where={where}",
    ]
    result = cli_json("analyze", "events.parquet", *(word for given in settings for word in ("--set", given)))
    shown = json.dumps(result) + Path("reports/report.html").read_text().partition("<script>")[0]
    assert not any(user in shown for user in ("u155", "u166", "u177")) and "event = 'click'" in shown


def test_lift_interval_stops_at_a_total_loss_unless_the_metric_can_be_negative():
    table = pd.DataFrame({"user_id": range(60), "variant": ["a", "b"] * 30, "revenue": [10.0, 0] * 29 + [11, 90]})
    assert metrics(analyze(table))["revenue"]["lift_interval"][0] == -1
    table.loc[1, "revenue"] = -1
    assert metrics(analyze(table))["revenue"]["lift_interval"][0] < -1


def test_offline_loss_that_falls_has_improved(tmp_path):
    save(tmp_path, shop(1, ctr=0.4))
    for name, setting, words in (
        ("log_loss", [], "improved;"),
        ("odd", [], "good.odd"),
        ("odd", ["--set", "good.odd=up"], "got worse"),
    ):
        write(tmp_path / "offline", metrics_csv=f"variant,metric,value\ncontrol,{name},0.5\ntest,{name},0.4\n")
        assert words in cli_json("analyze", tmp_path, *setting)["experiments"][0]["alignment"][0]["reason"]


def test_column_that_is_blank_for_none_waits_to_be_told_so():
    table = customers(1, converted=share(0.2, 0.3), refunds=share(0.03, 0.12))
    table["refunds"] = table.refunds.replace(0, np.nan) * (1 + table.user_id % 3)
    assert decision(table)["label"] == "No verdict"
    assert decision(table, advice(analysed(table)))["label"] == "Do not ship"


def test_text_outcome_is_not_taken_for_a_broken_split():
    table = customers(1, converted=share(0.2, 0.3), status=share(0.03, 0.13)).replace({"status": {0: "on", 1: "gone"}})
    assert decision(table)["label"] == "No verdict" and decision(table, advice(analysed(table)))["label"] == "Invalid"
    outcome = "users.segments=", """metrics.gone={type="any",where="status='gone'",good="down"}"""
    assert decision(table, *outcome, "experiment.guardrails.gone=0")["label"] == "Do not ship"


def test_refund_with_no_amount_returns_what_was_paid():
    rows = """0 b control purchase 10 o0 x\n0 a t purchase 20 o1 x\n0 a t purchase 7 o1 y\n5 a - refund - o1 y
        1 a t purchase 3 o2 x\n1 a t purchase 4 o2 y\n5 a - refund - o2"""
    assert (
        metrics(analyze(log(rows, "hour user_id variant event revenue order_id item_id")))["revenue_per_user"]["value"]
        == 20
    )


def test_refunds_that_run_past_the_log_close_no_window():
    frame = shop(1, days=6, entry_days=3)
    refunds = frame[frame.event == "purchase"].assign(
        event="refund", timestamp=lambda f: f.timestamp + pd.Timedelta(days=9)
    )
    found = analysed(pd.concat([frame, refunds]), f"experiment.end={day(10)}")
    assert found["running"] and "retention_d7" in found["left_out"]


def test_clicks_with_a_date_only_leave_retention_as_it_is():
    frame = shop(2).query("event != 'purchase'")
    dated = frame.assign(timestamp=frame.timestamp.mask(frame.event == "click", frame.timestamp.dt.normalize()))
    for name in ("retention_d1", "ctr"):
        assert row(analysed(dated), name)["value"] == pytest.approx(row(analysed(frame), name)["value"], rel=0.005)


@pytest.mark.slow
def test_unit_is_that_of_the_assignment_and_is_noticed_on_few_rows():
    frame = shop(6, buy=0.3).assign(store=lambda f: f.n % 10 * 2 + f.treated)
    away = frame.assign(store=frame.store.mask((frame.event == "impression") & (frame.index % 200 == 0), 3))
    assert analysed(away, "columns.unit=store")["metrics"] == analysed(frame, "columns.unit=store")["metrics"]
    sparse = frame.assign(store=frame.store.where(frame.event == "purchase"))
    assert advice(analysed(sparse)) == "columns.unit=store"
    assert any(check["name"] == "units" for check in analysed(sparse, "columns.unit=store")["checks"])
    for name, column in (("model_version", frame.store), ("shelf", frame.store.where(frame.treated))):
        assert decision(frame.drop(columns="store").assign(**{name: column}))["label"] != "No verdict"
