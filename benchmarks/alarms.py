"""How often healthy experiments with no effect raise an alert: python -m benchmarks.alarms [totals] [events]

Each simulated log holds many experiments of four weeks, and `abkit weekly` runs on it every day. Every alert counts as
a false alarm, except the news that an experiment has reached its planned end and is ready to decide.
"""

import sys
import tempfile
from collections import Counter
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


def first_alarms(table, plan):
    """For each experiment that raises one, the kind of its first alarm."""
    first = {}
    with tempfile.TemporaryDirectory() as folder:
        log, out = Path(folder, "log.parquet"), Path(folder, "history")
        table.to_parquet(log)
        for today in range(1, DAYS + 1):
            abkit.weekly(log, out, config={"experiment": plan}, until=day(today), notify=[])
            for alert in read_state(out).agenda.alerts:
                kind, _, subject = alert.key.partition(": ")
                is_due = today == DAYS and "end" in plan and kind not in ("invalid", "Do not ship")
                if not is_due:
                    first.setdefault(subject.partition(",")[0], kind)
    return first


def main(names):
    print("| Input | Plan | Experiments | Raise an alarm | The first one |\n|---|---|---|---|---|")
    sizes = {"totals": (totals, 4, 100), "events": (events, 2, 60)}
    for name in names:
        make, logs, experiments = sizes[name]
        for number, (title, plan) in enumerate(PLANS.items()):
            seeds = range(number * logs, (number + 1) * logs)
            kinds = Counter(kind for seed in seeds for kind in first_alarms(make(seed, experiments), plan).values())
            count = logs * experiments
            print(f"| {name} | {title} | {count} | {kinds.total() / count:.1%} | {dict(kinds)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ["totals", "events"])
