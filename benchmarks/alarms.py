"""How often healthy experiments with no effect raise an alert: python -m benchmarks.alarms [totals] [events]

Each simulated log holds many experiments of four weeks, and `abkit weekly` runs on it every day. An alarm is
any alert but Ready to decide.
"""

import re
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import abkit
from abkit.results.state import read_state
from benchmarks.shop import START, day, shop

DAYS = 28
PLANS = {
    "no end": {},
    "a planned end": {"end": day(DAYS - 1)},
    "a planned end, weekly looks": {"end": day(DAYS - 1), "looks": "weekly"},
}


def totals(seed, experiments):
    """Some 2,000 visitors a day, with conversions as the primary metric and crashes as a guardrail."""
    rng = np.random.default_rng(seed)
    dates = pd.date_range(START, periods=DAYS)
    keys = [[f"e{number}" for number in range(experiments)], dates, ["control", "test"]]
    table = pd.MultiIndex.from_product(keys, names=["experiment", "date", "variant"]).to_frame(index=False)
    visitors = rng.poisson(1000, len(table))
    return table.assign(visitors=visitors, conversions=rng.binomial(visitors, 0.1), crashes=rng.poisson(visitors / 50))


def events(seed, experiments):
    """2,000 users each, with CTR as the primary metric and the default guardrails."""
    logs = []
    for number in range(experiments):
        log = shop(seed * experiments + number, days=DAYS, entry_days=DAYS - 1).drop(columns=["n", "treated"])
        own = {name: f"e{number}" + log[name] for name in ("user_id", "order_id")}
        logs.append(log.assign(experiment=f"e{number}", **own))
    return pd.concat(logs, ignore_index=True)


def alerted(table, plan):
    """How many experiments ever raise an alarm, and how many get any alert before their planned end."""
    alarmed, told = set(), set()
    with tempfile.TemporaryDirectory() as folder:
        log, out = Path(folder, "log.parquet"), Path(folder, "history")
        table.to_parquet(log)
        for today in range(1, DAYS + 1):
            abkit.weekly(log, out, config={"experiment": plan}, until=day(today), notify=[])
            for alert in read_state(out).agenda.alerts:
                title, name = re.match(r"(.+?): (\w+)", alert.text).groups()
                if title != "Ready to decide":
                    alarmed.add(name)
                if title != "Ready to decide" or today < DAYS or "end" not in plan:
                    told.add(name)
    return len(alarmed), len(told)


def main(names):
    print("| Input | Plan | Experiments | An alarm | Any alert, but for the end |\n|---|---|---|---|---|")
    sizes = {"totals": (totals, 300), "events": (events, 100)}
    for name in names:
        make, count = sizes[name]
        for seed, (title, plan) in enumerate(PLANS.items()):
            alarmed, told = alerted(make(seed, count), plan)
            print(f"| {name} | {title} | {count} | {alarmed / count:.1%} | {told / count:.1%} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ["totals", "events"])
