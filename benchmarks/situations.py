"""Situations with a known truth. Each runs the whole product on one seed, and says whether the verdict was wrong."""

import json
import re
import shlex
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner

from abkit import analyze
from abkit.cli import main
from abkit.simulate.designs import settings_text, simulate_design
from abkit.simulate.events import Scenario
from benchmarks.shop import START, amount, customers, day, share, shop

ENDED = "experiment.end=" + day(13)


@dataclass(frozen=True)
class Situation:
    """`bound` is the most that `is_wrong` may be true. Rates near their bound get more `runs` than sure things."""

    name: str
    wrong: str
    bound: float
    runs: int
    is_wrong: object


SITUATIONS = []


def situation(name, wrong, bound, runs):
    def register(is_wrong):
        SITUATIONS.append(Situation(name, wrong, bound, runs, is_wrong))
        return is_wrong

    return register


def abkit(*words):
    result = CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def save(folder, tables):
    for name, frame in (tables if isinstance(tables, dict) else {"events": tables}).items():
        frame.drop(columns=["n", "treated"], errors="ignore").to_parquet(Path(folder, f"{name}.parquet"), index=False)


def analysed(tables, *settings):
    with tempfile.TemporaryDirectory() as folder:
        save(folder, tables)
        flags = [word for setting in settings for word in ("--set", setting)]
        return json.loads(abkit("analyze", folder, *flags, "--out", Path(folder, "r.md"), "--json", "-"))[
            "experiments"
        ][0]


def label(tables, *settings):
    return analysed(tables, *settings)["decisions"][0]["label"]


def advice(experiment):
    """The first setting that the verdict advises."""
    return shlex.split(re.search(r"--set ('[^']*'|[^\s;,]+)", experiment["decisions"][0]["next_step"])[1])[0]


def misses(experiment, metric, lift):
    low, high = next(row for row in experiment["metrics"] if row["name"] == metric)["reading"]["lift_interval"]
    return not low <= lift <= high


@situation("CTR +15%, conversion −20%; 10,000 users, 5% buy", "ships", 0.2, 200)
def harm_behind_clicks(seed):
    return label(shop(seed, 10_000, ctr=0.15, buy=0.05, sales=-0.2)) == "Ship"


@situation("The same with no harm", "does not ship", 0.2, 200)
def clicks_without_harm(seed):
    return label(shop(seed, 10_000, ctr=0.15, buy=0.05)) != "Ship"


@situation("A loss as large as the guardrail's margin", "ships", 0.025, 80)
def loss_at_the_margin(seed):
    return label(shop(seed, ctr=0.4, buy=0.4, sales=-0.1), ENDED, "experiment.guardrails.conversion=0.1") == "Ship"


@situation("A named guardrail whose window is open", "ships", 0, 10)
def open_window(seed):
    return label(shop(seed, days=6, entry_days=3, ctr=0.6), "experiment.guardrails.retention_d7=0") == "Ship"


@situation("One order in a currency with no rate", "ships", 0, 10)
def unrated_currency(seed):
    log = shop(seed, ctr=0.4).assign(currency="USD")
    log.loc[log.index[-1], "currency"] = "CHF"
    return label(log) == "Ship"


@situation("A table of users: converted +24%, revenue −50%", "ships", 0, 10)
def table_with_lost_revenue(seed):
    return label(customers(seed, converted=share(0.25, 0.31), revenue=amount(10, 5))) == "Ship"


@situation("A buggy week before `start`; no effect", "ships", 0.025, 80)
def buggy_first_week(seed):
    log = shop(seed, 4000, days=21, entry_days=2, ctr=lambda _, at: -0.3 * (at < 7))
    return label(log, f"experiment.start={day(7)}", f"experiment.end={day(20)}") == "Ship"


def ever_ships(seed, entry_days, *settings):
    """A day's point on the chart is that day's verdict but for CUPED's fit, so one run stands for all 21 reruns."""
    days = analysed(shop(seed, 1000, days=21, entry_days=entry_days), *settings)["series"][0]["days"]
    return any((point["reading_interval"] or [0])[0] > 0 for point in days)


for _name, _entry_days, _settings in (
    ("`planned_users` met on day 2, `end` on day 21", 3, ["planned_users=600", f"end={day(20)}"]),
    ("`planned_users` alone, met on day 7", 14, ["planned_users=470"]),
    ("`planned_users` never met", 3, ["planned_users=1100"]),
    ("`end` alone", 21, [f"end={day(20)}"]),
):
    situation(f"Daily reruns, no effect: {_name}", "ever ships", 0.025, 200)(
        lambda seed, days=_entry_days, given=_settings: ever_ships(seed, days, *(f"experiment.{s}" for s in given))
    )


@situation("The log stops at 01:00 on the last day", "counts as ended", 0, 10)
def log_stops_early(seed):
    log = shop(seed)
    return not analysed(log[log.timestamp < START + pd.Timedelta(days=13, hours=1)], ENDED)["running"]


@situation("Sales +15%, but 30% refunded after `end` (control: 5%)", "ships", 0.025, 40)
def late_refunds(seed):
    log = shop(seed, 4000, buy=0.6, sales=0.15)
    orders = log[log.event == "purchase"]
    returned = orders[np.random.default_rng(seed).random(len(orders)) < np.where(orders.treated, 0.3, 0.05)]
    refunds = returned.assign(event="refund", timestamp=START + pd.Timedelta(days=16))
    return label(pd.concat([log, refunds]), ENDED, "experiment.primary=revenue_per_user") == "Ship"


def stores(seed):
    rng = np.random.default_rng(seed)
    store = rng.integers(20, size=3000)
    bought = rng.random(3000) < rng.uniform(0.1, 0.4, 20)[store]
    variant = np.where(store % 2, "test", "control")
    return pd.DataFrame({"user_id": range(3000), "variant": variant, "store_id": store, "converted": bought})


@situation("20 stores randomised, no `unit`", "gives a verdict", 0, 10)
def hidden_stores(seed):
    return label(stores(seed)) != "No verdict"


@situation("The same after its advice; no effect", "ships", 0.025, 80)
def stores_after_advice(seed):
    return label(stores(seed), advice(analysed(stores(seed)))) == "Ship"


@situation("Users randomised within stores and households", "gives no verdict", 0, 20)
def stores_that_mix(seed):
    table = customers(seed, converted=share(0.2, 0.2))
    return label(table.assign(store_id=table.user_id % 20, household=table.user_id // 2)) == "No verdict"


@situation("`branch_size` and `gross_sales`, with sales −19%", "is not Do not ship", 0, 10)
def sales_beside_a_size(seed):
    return label(customers(seed, branch_size=amount(50, 50), gross_sales=amount(100, 81))) != "Do not ship"


@situation("No clicks or purchases, or unknown event names", "gives a verdict", 0, 10)
def nothing_to_judge(seed):
    log = shop(seed)
    renamed = log.assign(event=log.event.replace({"impression": "e1", "click": "e2", "purchase": "e3"}))
    return label(renamed if seed % 2 else log[log.event.isin(["assignment", "impression"])]) not in (
        "No verdict",
        "Invalid",
    )


@situation("`error_free_order` falls from 90% to 80%", "a verdict, or a wrong one after advice", 0, 10)
def misleading_name(seed):
    table = customers(seed, error_free_order=share(0.9, 0.8))
    first = analysed(table)
    return first["decisions"][0]["label"] != "No verdict" or label(table, advice(first)) != "Do not ship"


@situation("Timed assignments, purchases with a date only; conversion +30%", "interval misses", 0.05, 60)
def dates_only(seed):
    log = shop(seed, days=3, entry_days=2, buy=0.2, sales=0.3)
    log.loc[log.event == "purchase", "timestamp"] = log.timestamp.dt.normalize()
    found = analysed(log, f"experiment.end={day(2)}")
    [row] = (row for row in found["metrics"] if row["name"] == "conversion")
    buyers = row["totals"]["numerator"] + row["control_totals"]["numerator"]
    return buyers != (log.event == "purchase").sum() or misses(found, "conversion", 0.3)


@situation("Assignments with no times; only buyers have events", "Invalid", 0.01, 40)
def untimed_assignments(seed):
    log = shop(seed, buy=0.2, sales=1.0)
    groups = log.loc[log.event == "assignment", ["user_id", "variant"]]
    return label({"assignments": groups, "events": log[log.event == "purchase"]}) == "Invalid"


@situation("Two users in a variant `undefined`", "Invalid", 0.01, 40)
def junk_variant(seed):
    log = shop(seed, 2002)
    log.loc[(log.n < 2) & (log.event == "assignment"), "variant"] = "undefined"
    return label(log) == "Invalid"


@situation("A true lift of 30% in 200 users", "says No difference", 0, 20)
def too_small(seed):
    return label(customers(seed, 200, converted=share(0.1, 0.13))) == "No difference"


@situation("Three variants, no effect", "ships either", 0.025, 80)
def three_variants(seed):
    decisions = analysed(shop(seed, variants=("control", "b", "c")), ENDED)["decisions"]
    return any(decision["verdict"] == "ship" for decision in decisions)


@situation("CTR +10% with a pre-period", "interval misses", 0.05, 80)
def adjusted_interval(seed):
    return misses(analysed(shop(seed, pre_days=7, ctr=0.1), ENDED), "ctr", 0.1)


def final_verdict_changes(seed, spoil):
    """An experiment that harms in its first week and helps a little in its second."""
    log = shop(seed, days=28, ctr=lambda _, at: np.where(at < 7, -0.8, 0.1))
    weeks = (log.timestamp - START).dt.days // 7
    log["variant"] = np.where(log.treated, "test", "control")
    with tempfile.TemporaryDirectory() as folder:
        logs, out, labels = Path(folder, "logs"), Path(folder, "out"), []
        logs.mkdir()
        save(logs, {f"week{week}": rows for week, rows in log.groupby(weeks)})
        for until, week in ((14, "2026-W03"), (28, "2026-W05")):
            abkit("weekly", logs, "--out", out, "--set", ENDED, "--until", day(until))
            labels.append(
                json.loads((out / week / "result.json").read_text())["experiments"][0]["decisions"][0]["label"]
            )
            spoil(logs, log[weeks == 3])
        return labels[0] != labels[1]


@situation("After the end, the first week's file is deleted", "verdict changes", 0, 6)
def deleted_week(seed):
    return final_verdict_changes(seed, lambda logs, _: (logs / "week0.parquet").unlink(missing_ok=True))


@situation("After the end, a file has 2% bad rows", "verdict changes", 0, 6)
def later_bad_file(seed):
    def spoil(logs, rows):
        save(logs, {"week3": rows.assign(user_id=rows.user_id.mask(np.arange(len(rows)) % 50 == 0))})

    return final_verdict_changes(seed, spoil)


def designed(design, seed, lift, users=2000):
    """The first experiment of a simulated design, under the settings that it needs and an end."""
    events, script = simulate_design(design, Scenario(users=users, days=12, pre_days=3, lift=lift, seed=seed))
    config = tomllib.loads(settings_text(script))
    config.setdefault("experiment", {})["end"] = day(11)
    return json.loads(analyze(events, config=config).to_json())["experiments"][0]


def covers(found, truth):
    return bool(found["lift_interval"]) and found["lift_interval"][0] <= truth <= found["lift_interval"][1]


def first_reading(experiment):
    return experiment["metrics"][0]["reading"]


for _design, _estimate, _truth in (
    *((name, first_reading, 0.3) for name in ("ramp", "bucket-ramp", "outage", "restart", "rollout", "trigger")),
    *((name, first_reading, 0.3) for name in ("clusters", "switchback")),
    ("many-arms", first_reading, 0.15),
    ("factorial", lambda found: found["factorials"][0]["interaction"], -0.45),
    ("holdout", lambda found: found["holdout"]["periods"][0], None),
):

    def _wrong(seed, design=_design, estimate=_estimate, truth=_truth):
        found = designed(design, seed, 0.3 if truth else 0)
        return found["decisions"][0]["verdict"] == "invalid" or not covers(estimate(found), truth or 0)

    situation(f"`simulate --design {_design}`", "is Invalid, or the interval misses", 0.05, 40)(_wrong)
