"""Totals give what the log that they were made from gives, and say what they cannot tell."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from abkit.errors import InputError
from benchmarks.shop import day, shop
from tests.support import analyze, checks, cli, cli_json, metrics, refusal, write

PLAIN = ("control_value", "value", "standard_error", "p_value", "lift_interval")


@pytest.fixture(scope="module")
def people():
    """A row for each user of a log, and that log's metrics."""
    log = shop(1, 6000, buy=0.2, sales=0.2)
    users = log[log.event == "assignment"].set_index("user_id")
    revenue = log.groupby("user_id").revenue.sum()[users.index]
    table = pd.DataFrame({"variant": users.variant, "date": users.timestamp.dt.date, "revenue": revenue})
    table = table.assign(conversion=(revenue > 0).astype(int), device=np.where(users.n % 3, "phone", "laptop"))
    return table, metrics(analyze(log.drop(columns=["n", "treated"])))


def assert_plain(found, expected):
    assert np.hstack([found[key] for key in PLAIN]) == pytest.approx(np.hstack([expected[key] for key in PLAIN]))


def wide(table, *by):
    return (
        table.groupby(["variant", *by])
        .agg(visitors=("conversion", "size"), conversions=("conversion", "sum"))
        .reset_index()
    )


def long(table, *by):
    melted = table.melt(["variant", *by], ["revenue", "conversion"], var_name="metric")
    return melted.groupby(["variant", "metric", *by]).value.agg(users="size", mean="mean", sd="std").reset_index()


@pytest.mark.parametrize("by", [(), ("date",), ("device",), ("date", "device")])
def test_totals_give_the_logs_plain_estimates(people, by):
    table, expected = people
    assert_plain(metrics(analyze(wide(table, *by)))["conversion"], expected["conversion"])
    result = analyze(long(table, *by))
    assert_plain(metrics(result)["revenue"], expected["revenue_per_user"])
    [found] = result["experiments"]
    assert found["running"] == bool(found["series"]) == ("date" in by) and bool(found["segments"]) == ("device" in by)
    assert result["rows"]["used"] == result["rows"]["read"] and "heavy_tails" not in checks(result)


def test_running_totals_need_their_setting_and_give_the_same_days(people):
    table, expected = people
    daily, running = analyze(long(table, "date")), {"input": {"cumulative": True}}
    snapshots = pd.concat(long(table[table.date <= date]).assign(date=date) for date in sorted({*table.date}))
    with pytest.raises(InputError, match="cumulative=true"):
        analyze(snapshots)
    result = analyze(snapshots, config=running)
    lifts = [[own["reading_lift"] for own in found["experiments"][0]["series"][0]["days"]] for found in (daily, result)]
    assert lifts[0] == pytest.approx(lifts[1]) and result["experiments"][0]["method"] == "always-valid sequential test"
    counts = wide(table, "date")
    counts[["visitors", "conversions"]] = counts.groupby("variant")[["visitors", "conversions"]].cumsum()
    assert_plain(metrics(analyze(counts, config=running))["conversion"], expected["conversion"])


def days(seed, lift=0.0):
    rng = np.random.default_rng(seed)
    level = rng.uniform(1, 3, 14).repeat(2)
    revenue = 1000 * level * rng.normal(1, 0.1, 28) * np.tile([1, 1 + lift], 14)
    return pd.DataFrame(
        {"date": np.repeat([*map(day, range(14))], 2), "variant": ["a", "b"] * 14, "visitors": 1000, "revenue": revenue}
    )


def test_daily_sums_are_paired_by_date():
    table = days(0, 0.1)
    result, by_day = analyze(table), table.pivot(index="date", columns="variant", values="revenue")
    assert metrics(result)["revenue"]["p_value"] == pytest.approx(stats.ttest_rel(by_day.b, by_day.a).pvalue)
    assert "paired by date" in result["experiments"][0]["notices"][0]
    assert checks(analyze(table.drop(index=5)))["missing_days"]["status"] == "fail"


@pytest.mark.slow
def test_paired_days_keep_their_error_rate():
    many = pd.concat(days(seed).assign(experiment=f"e{seed}") for seed in range(400))
    found = [own["metrics"][0] for own in analyze(many, config={"experiment": {"end": day(13)}})["experiments"]]
    assert 0.025 < np.mean([row["p_value"] < 0.05 for row in found]) < 0.075
    assert 0.92 < np.mean([np.prod(row["lift_interval"]) < 0 for row in found]) < 0.98


def test_a_sheet_as_people_save_it():
    text = "Test results\n\nGroup;Unique Visitors;Conversions;Conversion Rate;Revenue\n"
    text += 'Control;10 000;300;3,0%;"1.234,50"\n'
    result = cli_json(
        "analyze", write(Path("logs"), totals_csv=text + "B;10 100;380;3,8%;2000\nTotal;20 100;680;3,4%;3234,5\n")
    )
    found = metrics(result)
    assert (found["conversion"]["value"], found["revenue"]["control_value"]) == pytest.approx((380 / 10_100, 0.12345))
    assert found["revenue"]["p_value"] is None and "no spread" in found["revenue"]["reason"] and len(found) == 2
    assert result["rows"]["set_aside"] == {"a total of other rows": 1}


def test_dates_cut_totals_and_weekly_and_plan_read_them(people):
    wide(people[0], "date").assign(date=lambda own: own.date + pd.Timedelta(days=3)).to_csv("totals.csv", index=False)
    result = cli_json("analyze", "totals.csv", "--set", f"experiment.end={day(5)}")
    assert not result["experiments"][0]["running"] and result["rows"]["set_aside"] == {"after the end": 8}
    assert cli("weekly", "totals.csv").stdout.count("written") == 2 and "Nothing" in cli("weekly", "totals.csv").stdout
    assert cli_json("plan", "totals.csv", "--lift", 0.1)["baseline"] == pytest.approx(0.2, abs=0.02)
    assert "totals have none" in refusal("calibrate", "totals.csv")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("date,variant,users,orders\n2026-01-05,a,90,1\n2026-01-05,a,80,1\n2026-01-05,b,90,2\n", "different totals"),
        ("variant,users,orders\na,90,1\nb,,2\nc,80,1\n", "empty or negative"),
        ("variant,users,orders\na,90,1\nb,80,2\nc,80,many\n", "not a number"),
        ("variant,users,mean,sd\na,90,1,-1\nb,80,2,1\n", "negative"),
        ("variant,users,orders\na,90,1\n", "only one variant"),
    ],
)
def test_faulty_totals_are_refused(text, words):
    assert words in refusal("analyze", write(Path("logs"), totals_csv=text))
