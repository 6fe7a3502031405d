"""Designs from raw logs: what is found with no set-up, what a setting does, and that the advice works."""

import json
import re
import shlex
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from statsmodels.stats.power import NormalIndPower, TTestIndPower
from statsmodels.stats.proportion import power_proportions_2indep

from abkit.cli.tools import DESIGNS as OFFERED
from abkit.errors import InputError
from abkit.simulate.designs import DESIGNS, settings_text, simulate_design
from abkit.simulate.events import Scenario
from benchmarks.shop import day
from tests.support import START, analyze, checks, cli, cli_json, credited, log, metrics, refusal, shared


def visitors(shares, chances, users=4000, lift=0.2, seed=0):
    """Users arrive over a week for each share of the treatment, and buy within the hour, at that week's chance."""
    rng = np.random.default_rng(seed)
    hour = rng.uniform(0, 168 * len(shares), users * len(shares))
    week = (hour // 168).astype(int)
    treated = rng.random(len(hour)) < np.array(shares)[week]
    table = pd.DataFrame({"user_id": range(len(hour)), "week": week, "treated": treated})
    table["timestamp"] = START + pd.to_timedelta(hour, unit="h").floor("s")
    return table.assign(bought=rng.random(len(hour)) < np.array(chances)[week] * (1 + lift * treated))


def events(table):
    assigned = table.assign(event="assignment", variant=np.where(table.treated, "test", "control"))
    return pd.concat([assigned, table[table.bought].assign(event="purchase")])[
        ["timestamp", "user_id", "event", "variant"]
    ]


def first(result):
    return result["experiments"][0]


def advised(rows, text):
    """The result with the first flag that a message advises."""
    rows.to_parquet("log.parquet", index=False)
    flag = shlex.split(re.search(r"--set (.*?)\.( |$)", text)[1])[0]
    return cli_json("analyze", "log.parquet", "--set", flag)


def simulated_design(design, users=1500):
    rows, script = simulate_design(design, Scenario(users=users, days=12, pre_days=2, lift=0.5, seed=2))
    return rows, tomllib.loads(settings_text(script))


def test_a_ramp_is_found_and_combined_as_strata():
    table = visitors([0.05, 0.5], [0.2, 0.1])
    result = analyze(events(table))
    fit = smf.ols("bought ~ treated + C(week)", table.astype({"bought": float, "treated": float})).fit()
    assert metrics(result)["conversion"]["difference"] == pytest.approx(fit.params["treated"])
    assert [(phase["start"], phase["users"]) for phase in first(result)["phases"]] == [
        (day(7 * week), users) for week, users in table.groupby("week").size().items()
    ]
    [decision] = first(result)["decisions"]
    assert decision["label"] == "No verdict" and "Check the assignment system first" in decision["next_step"]
    assert first(result)["series"][0]["days"][-1]["reading_interval"] == pytest.approx(
        metrics(result)["conversion"]["reading"]["lift_interval"]
    )
    confirmed = advised(events(table), decision["next_step"])
    assert first(confirmed)["decisions"][0]["verdict"] != "invalid"
    assert metrics(confirmed) == metrics(result) and checks(confirmed)["changing_split"]["status"] == "pass"


@pytest.mark.parametrize("shares", [[0.5, 0.44], [0.05, 0.44], np.linspace(0.1, 0.5, 6), [0.5, 0.2, 0.5]], ids=str)
def test_a_drift_or_a_loss_is_no_ramp(shares):
    result = analyze(events(visitors(shares, [0.1] * len(shares), 8000)))
    assert first(result)["decisions"][0]["label"] == "Invalid"


def test_a_ramp_down_asks_and_its_advice_works():
    rows = events(visitors([0.5, 0.1], [0.1, 0.3], lift=0))
    [decision] = first(analyze(rows))["decisions"]
    assert decision["label"] == "Invalid"
    assert first(advised(rows, decision["next_step"]))["decisions"][0]["label"] == "Keep running"


def test_each_planned_phase_is_checked_against_its_split():
    phases = [{"start": day(n), "split": {"control": 100 - s, "test": s}} for n, s in ((0, 5), (7, 50))]
    result = analyze(events(visitors([0.05, 0.45], [0.1, 0.1])), config={"experiment": {"phases": phases}})
    assert checks(result)["sample_ratio"]["status"] == "fail" and day(7) in checks(result)["sample_ratio"]["message"]


def test_users_moved_by_a_ramp_are_no_crossovers():
    rows = simulated_design("bucket-ramp", 3000)[0]
    found, shown = first(analyze(rows)), credited(rows).dropna(subset="variant")
    ctr = shown.groupby([shown.timestamp >= day(6), "variant"]).clicked.mean().unstack()
    assert [phase["metrics"][0]["lift"] for phase in found["phases"]] == pytest.approx(
        [*ctr.treatment / ctr.control - 1]
    )
    assert found["excluded_users"] == {}


def test_a_rollout_ends_the_experiment():
    table = visitors([0.5, 1], [0.1, 0.4])
    result = analyze(events(table))
    assert sum(variant["users"] for variant in first(result)["variants"]) == (table.week == 0).sum()
    notice = next(note for note in first(result)["notices"] if "rolled out" in note)
    assert not first(result)["running"] and day(7) in notice
    assert first(advised(events(table), notice))["method"] == "last look of a group-sequential test"


def test_a_restart_is_pointed_out_and_valid_from_its_start():
    rows, _ = simulated_design("restart")
    [decision] = first(analyze(rows))["decisions"]
    assert decision["label"] == "Invalid" and day(4) in decision["next_step"]
    result = advised(rows, decision["next_step"])
    assert first(result)["excluded_users"] == {} and first(result)["decisions"][0]["verdict"] != "invalid"


WINDOWED = """
    1 early a assignment
    25 in a assignment
    26 other b assignment
    27 gap b assignment
    60 in - purchase - - 5
    51 gap - purchase - - 7
    80 gap - purchase - - 2
    80 other - purchase - - 3
    80 early - purchase - - 100
    75 late b assignment
    200 late - purchase - - 100
"""


def test_entry_window_and_excluded_day_choose_users_and_rows():
    plan = {"entry_start": day(1), "entry_end": day(1), "exclude_days": [day(2)]}
    result = analyze(log(WINDOWED), config={"experiment": plan})
    revenue = metrics(result)["revenue_per_user"]
    assert (revenue["control_value"], revenue["value"]) == (0, 2.5)
    assert result["rows"]["set_aside"] == {"on an excluded day": 2, "user outside the entry window": 4}
    # Day 1 of everyone who is left overlaps the excluded day.
    assert "retention_d1" in first(result)["left_out"]


def widget(reach=(0.1, 0.1), name="widget_view"):
    rng, table = np.random.default_rng(1), visitors([0.5], [0], 30_000)
    reached = rng.random(len(table)) < np.array(reach)[table.treated.astype(int)]
    table["bought"] = rng.random(len(table)) < 0.2 * (1 + 0.3 * (reached & table.treated))
    return table.assign(reached=reached), pd.concat(
        [events(table), table[reached][["timestamp", "user_id"]].assign(event=name)]
    )


TRIGGER = {"experiment": {"trigger": "event_name = 'widget_view'", "end": day(6)}}


def test_a_trigger_gives_the_effect_on_those_who_reach_it_and_on_everyone():
    table, rows = widget()
    result = analyze(rows, config=TRIGGER)
    row, trigger = metrics(result)["conversion"], first(result)["trigger"]
    assert [row["control_value"], row["value"]] == pytest.approx(
        [*table[table.reached].groupby("treated").bought.mean()]
    )
    overall = next(own for own in trigger["overall"] if own["name"] == "conversion")
    assert [overall["control_value"], overall["value"]] == pytest.approx([*table.groupby("treated").bought.mean()])
    assert trigger["share"] == pytest.approx(table.reached.mean())
    assert overall["reading"]["difference"] == pytest.approx(trigger["share"] * row["difference"])
    assert np.ptp(overall["reading"]["lift_interval"]) < np.ptp(overall["lift_interval"]) / 2
    reason = first(result)["decisions"][0]["reason"]
    assert reason.startswith(f"Among the {100 * trigger['share']:.3g}% of users who triggered: Conversion rose")
    assert f"Over all assigned users, the lift in Conversion is {overall['reading']['lift']:+.1%}" in reason


@pytest.mark.parametrize("reach", [(0.1, 0.13), (0, 0.1)])
def test_variants_that_trigger_differently_fail(reach):
    result = analyze(widget(reach)[1], config=TRIGGER)
    assert checks(result)["trigger_balance"]["status"] == "fail" and first(result)["decisions"][0]["label"] == "Invalid"


def test_exposures_are_offered_beside_assignments():
    table, rows = widget(name="exposure")
    result = advised(rows, next(note for note in first(analyze(rows))["notices"] if "exposures" in note))
    assert sum(variant["users"] for variant in first(result)["variants"]) == table.reached.sum()


@pytest.mark.parametrize(
    ("plan", "words"),
    [
        ({"phases": [{"start": day(3)}, {"start": day(1)}]}, "out of order"),
        ({"trigger": "event_name = 'nothing'"}, "matches no row"),
        ({"trigger": "no_such_column"}, "trigger does not run"),
        ({"entry_start": day(3), "entry_end": day(1)}, "entry_start or entry_end"),
        ({"exclude_days": ["yesterday"]}, "is not a day"),
        ({"burn_in_minutes": 5}, "is for a switchback"),
        ({"launches": ["other"]}, "launches names 'other'"),
    ],
)
def test_a_wrong_setting_is_refused(plan, words):
    with pytest.raises(InputError, match=words):
        analyze(log(WINDOWED), config={"experiment": plan})


def test_a_switchback_keeps_returning_users_and_drops_the_burn_in():
    rows, config = simulated_design("switchback", 600)
    assert "experiment.design=switchback" in first(analyze(rows))["decisions"][0]["next_step"]
    result, shown = analyze(rows, config=config), rows[rows.event == "impression"]
    kept = shown[(shown.timestamp - START).dt.total_seconds() % 7200 >= 600]
    row = metrics(result)["ctr"]
    assert [row[side]["denominator"] for side in ("control_totals", "totals")] == [*kept.groupby("variant").size()]
    assert first(result)["excluded_users"] == {} and "Newey-West" in row["method"]
    assert "slots" in checks(result)["sample_ratio"]["message"]


def test_clusters_get_effects_over_time():
    rows, config = simulated_design("clusters")
    result = analyze(rows, config=config)
    last, reading = first(result)["series"][0]["days"][-1], metrics(result)["ctr"]["reading"]
    assert last["reading_interval"] == pytest.approx(reading["lift_interval"])
    assert "units" in checks(result)["sample_ratio"]["message"]


def test_real_schools_gain_from_their_covariate():
    config = {
        "columns": {"user_id": "student_id", "variant": "treated", "unit": "school_id"},
        "statistics": {"covariates": ["lagscore"]},
    }
    row = metrics(analyze(shared("schools"), config=config))["bagrut_status"]
    table = pd.read_csv(shared("schools") / "cohort_2001.csv")
    fit = smf.ols("Bagrut_status ~ treated + lagscore", table).fit(
        cov_type="cluster", cov_kwds={"groups": table.school_id}
    )
    assert 0.0479 < row["standard_error"] < 0.05
    assert row["cuped"]["difference"] == pytest.approx(fit.params["treated"], abs=0.01)
    assert row["cuped"]["standard_error"] == pytest.approx(fit.bse["treated"], rel=0.2)


def test_segments_known_at_entry_narrow_the_interval_of_new_users():
    table = visitors([0.5], [0])
    table["country"] = np.where(table.user_id % 2, "fr", "de")
    table["bought"] = np.random.default_rng(9).random(len(table)) < np.where(table.user_id % 2, 0.6, 0.05)
    rows = events(table).merge(table[["user_id", "country"]])
    fit = smf.ols("bought ~ treated + country", table.astype({"bought": float, "treated": float})).fit(cov_type="HC2")
    found = metrics(analyze(rows, config={"doubts": {"prediction": "drop"}}))["conversion"]["cuped"]
    assert (found["difference"], found["standard_error"]) == pytest.approx(
        (fit.params["treated"], fit.bse["treated"]), rel=0.001
    )
    predicted = metrics(analyze(rows))["conversion"]["cuped"]
    assert predicted["standard_error"] == pytest.approx(found["standard_error"], rel=0.01)
    assert metrics(analyze(rows, config={"statistics": {"covariates": []}}))["conversion"]["cuped"] == {}


def test_a_holdout_is_shown_by_week_beside_the_launches():
    rows, config = simulated_design("holdout", 3000)
    holdout, *launches = analyze(rows, config=config)["experiments"]
    lifts = [own["metrics"][0]["reading"]["lift"] for own in launches if own["decisions"][0]["verdict"] == "ship"]
    assert [period["start"] for period in holdout["holdout"]["periods"]] == [day(0), day(7)]
    assert lifts and holdout["holdout"]["launches_lift"] == pytest.approx(sum(lifts))


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.slow
def test_each_simulated_design_runs_weekly_and_opens_again(design):
    assert tuple(DESIGNS) == OFFERED
    cli("simulate", "logs", "--design", design, "--users", 1200, "--days", 14, "--format", "parquet")
    assert "true lift" in Path("logs/README.md").read_text()
    assert cli("weekly", "logs", "--out", "history", "--until", day(14), "--strict").exit_code == 0
    stored = Path("history/2026-W03/result.json")
    assert cli("report", stored, "--out", "r.md", "--out", "r.xlsx").exit_code == 0
    rows = json.loads(stored.read_text())["rows"]
    assert (
        rows["read"] == len(pd.read_parquet("logs/events.parquet")) and min(rows["set_aside"].values(), default=1) > 0
    )


def test_plan_sizes_other_designs():
    def planned(*words):
        return cli_json("plan", "--looks", "once", "--baseline", 10, "--sd", 10, *words)

    plain = planned("--lift", 0.1)["users"]
    assert (
        planned("--lift", 0.1, "--trigger-share", 0.1)["users"] == 10 * plain == 10 * planned("--margin", 0.1)["users"]
    )
    each = NormalIndPower().solve_power(0.1, alpha=0.05 / 3, power=0.8)
    assert planned("--lift", 0.1, "--variants", 4)["users"] == pytest.approx(4 * each, abs=4)
    stores = TTestIndPower().solve_power(0.3 / np.sqrt((1 + 99 * 0.05) / 100), alpha=0.05, power=0.8)
    assert planned("--lift", 0.3, "--cluster-size", 100, "--icc", 0.05)["units"] == pytest.approx(2 * stores, abs=1.5)
    assert "together" in refusal("plan", "--baseline", 0.1, "--lift", 0.1, "--icc", 0.1)


@pytest.mark.parametrize(("minutes", "offset"), [(1440, 300), (60, 7), (100, 0)])
@pytest.mark.parametrize("unit", ["region", "period"])
def test_slots_need_not_begin_at_midnight(minutes, offset, unit):
    rng = np.random.default_rng(0)
    minute = rng.uniform(0, 40 * minutes, 8000)
    slot = (minute // minutes).astype(int)
    rows = pd.DataFrame({"user_id": range(8000), "event": "purchase", "region": "north", "period": slot})
    rows["variant"] = rng.permutation(np.resize(["control", "test"], 40))[slot]
    rows["timestamp"] = START + pd.to_timedelta(minute + offset, unit="min").floor("s")
    plan = {"design": "switchback", "burn_in_minutes": 20}
    found = first(analyze(rows, config={"experiment": plan, "columns": {"unit": unit}}))
    assert sum(variant["units"] for variant in found["variants"]) == 40
    assert sum(variant["users"] for variant in found["variants"]) == pytest.approx(
        (minute % minutes >= 20).sum(), abs=20
    )


def test_a_change_that_gains_in_no_combination_is_not_shipped():
    table = visitors([0.5], [0], 12_000)
    rng = np.random.default_rng(1)
    other = rng.random(len(table)) < 0.5
    table["bought"] = rng.random(len(table)) < 0.4 * np.array([[1, 0.3], [0.8, 0.9]])[table.treated * 1, other * 1]
    rows = events(table)
    second = events(table.assign(treated=other, bought=False)).assign(experiment="b")
    rows = pd.concat([rows.assign(experiment=rows.variant.where(rows.variant.isna(), "a")), second])
    found = first(analyze(rows))
    assert found["metrics"][0]["lift"] > 0.2 and found["decisions"][0]["verdict"] == "do_not_ship"


@pytest.mark.parametrize("gain", [1.5, 1])
def test_harm_to_everyone_decides_a_triggered_test(gain):
    table, rng = visitors([0.5], [0], 12_000), np.random.default_rng(1)
    reached = rng.random(len(table)) < 0.15
    table["bought"] = rng.random(len(table)) < 0.3 * np.where(table.treated, np.where(reached, gain, 0.6), 1)
    rows = pd.concat([events(table), table[reached].assign(event="widget_view")[["timestamp", "user_id", "event"]]])
    [decision] = first(analyze(rows, config=TRIGGER))["decisions"]
    assert decision["verdict"] == "do_not_ship" and decision["reason"].startswith("Over all assigned users")


def test_a_column_filled_in_afterwards_is_no_covariate():
    table = visitors([0.5], [0.2], 8000, lift=0.2)
    rows = events(table)
    rows["badge"] = np.where(table.bought[rows.index], "gold", "basic")
    with_badge, without = (metrics(analyze(log))["conversion"]["reading"] for log in (rows, events(table)))
    assert with_badge["lift"] == without["lift"]


def test_a_planned_ramp_may_move_whole_units():
    table = visitors([0, 0], [0.1, 0.3], lift=0)
    table["treated"] = table.user_id % 40 < np.where(table.week, 20, 10)
    phases = [{"start": day(7 * n), "split": {"control": 3 - 2 * n, "test": 1}} for n in (0, 1)]
    rows = events(table).assign(store=lambda own: own.user_id % 40)
    found = first(analyze(rows, config={"columns": {"unit": "store"}, "experiment": {"phases": phases}}))
    low, high = found["metrics"][0]["lift_interval"]
    assert found["excluded_users"] == {} and len(found["phases"]) == 2 and low < 0 < high


def test_plan_for_a_share_has_its_power():
    users = cli_json("plan", "--baseline", 0.01, "--lift", 1, "--looks", "once")["users"]
    assert power_proportions_2indep(0.01, 0.01, users / 2).power == pytest.approx(0.8, abs=0.01)


@pytest.mark.parametrize(("name", "is_holdout"), [("q3_holdback", True), ("threshold_backoff", False)])
def test_only_the_whole_word_makes_a_holdout_of_users_or_totals(name, is_holdout):
    variants = {"experiment": name, "variant": ["control", "test"]}
    totals = pd.DataFrame(variants | {"users": 100, "conversions": [20, 30]})
    users = pd.DataFrame(variants).merge(pd.DataFrame({"converted": [0, 1] * 50}), how="cross")
    for table in (totals, users.reset_index(names="user_id")):
        assert bool(first(analyze(table))["holdout"]) is is_holdout
