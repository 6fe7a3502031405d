"""Faults of logging, planted in simulated shops: how often one ends in a wrong verdict, and a healthy log in none.

Each run is one experiment of 2,000 users. Many share a log, which is quicker and changes no result.
"""

import json
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from abkit import analyze
from benchmarks.shop import START, day, shop

DAYS, USERS, RUNS_A_LOG = 6, 2000, 40
SHARES, LIFTS = (0.02, 0.1, 0.4), (-0.15, 0.0, 0.15)
MOST_WRONG, MOST_LOST = 0.05, 0.02


@dataclass(frozen=True)
class Fault:
    """`plant` takes a log, whether each row's user is in a variant with the fault, a size, and a generator."""

    name: str
    metric: str
    sizes: tuple
    plant: object


FAULTS = []


def fault(name, metric, sizes=SHARES):
    def register(plant):
        FAULTS.append(Fault(name, metric, sizes, plant))
        return plant

    return register


def some(log, event, hit, share, rng):
    return hit & (log.event == event) & (rng.random(len(log)) < share)


def entries_of(log, hit, count, rng):
    """The assignments of so many users of each variant with the fault."""
    return log[hit & (log.event == "assignment")].groupby("variant").sample(count, random_state=rng)


@fault("Purchases with no time", "conversion")
def undated_purchases(log, hit, share, rng):
    return log.assign(timestamp=log.timestamp.mask(some(log, "purchase", hit, share, rng)))


@fault("Clicks with no user", "ctr")
def anonymous_clicks(log, hit, share, rng):
    return log.assign(user_id=log.user_id.mask(some(log, "click", hit, share, rng)))


@fault("Impressions exported twice", "ctr")
def repeated_impressions(log, hit, share, rng):
    return pd.concat([log, log[some(log, "impression", hit, share, rng)]])


@fault("Orders with no id, exported twice", "revenue_per_user")
def repeated_orders(log, hit, share, rng):
    return pd.concat([log, log[some(log, "purchase", hit, share, rng)]]).drop(columns="order_id")


@fault("Orders stamped with the other variant", "conversion")
def stamped_orders(log, hit, share, rng):
    other = np.where(log.treated, "control", "test")
    return log.assign(variant=log.variant.mask(some(log, "purchase", hit, share, rng), other))


@fault("Buyers get a new id", "conversion")
def new_ids(log, hit, share, rng):
    return log.assign(user_id=log.user_id.mask(some(log, "purchase", hit, share, rng), log.user_id + " signed in"))


def visits(entries, count):
    rows = entries.loc[entries.index.repeat(count)]
    second = np.tile(np.arange(count), len(entries))
    shown = rows.assign(event="impression", variant=None, item_id=1000 + second)
    return shown.assign(timestamp=shown.timestamp + pd.to_timedelta(second + 1, unit="s"))


@fault("Bots that click 100 items", "ctr", (1, 5, 20))
def click_bots(log, hit, count, rng):
    shown = visits(entries_of(log, hit, count, rng), 100)
    return pd.concat([log, shown, shown.assign(event="click")])


@fault("Scrapers of 400 items", "ctr", (1, 5, 20))
def scrapers(log, hit, count, rng):
    return pd.concat([log, visits(entries_of(log, hit, count, rng), 400)])


@fault("One order of this amount, where 20 is usual", "revenue_per_user", (500, 5000, 999_999))
def huge_order(log, hit, amount, rng):
    order = entries_of(log, hit, 1, rng).assign(event="purchase", variant=None, revenue=amount, order_id="huge")
    return pd.concat([log, order])


def without_idle_users(log, entries):
    idle = entries & ~log.user_id.isin(log.user_id[log.event == "purchase"])
    return log[~log.user_id.isin(log.user_id[idle])]


@fault("Users who do not buy are lost", "conversion")
def lost_users(log, hit, share, rng):
    return without_idle_users(log, some(log, "assignment", hit, share, rng))


@fault("The same, on the first day alone", "conversion", (0.1, 0.5, 0.9))
def lost_at_first(log, hit, share, rng):
    first_day = log.timestamp < START + pd.Timedelta(days=1)
    return without_idle_users(log, some(log, "assignment", hit & first_day, share, rng))


@fault("Billing writes a row a day after entry", "retention_d1")
def billing(log, hit, share, rng):
    bills = log[some(log, "assignment", hit, share, rng)].assign(event="plan_renewed", variant=None)
    return pd.concat([log, bills.assign(timestamp=bills.timestamp + pd.Timedelta(hours=25))])


def lifts_of(chosen):
    """The shop has no way to move retention."""
    return (0.0,) if chosen.metric.startswith("retention") else LIFTS


def labels(logs, **plan):
    named = [
        log.assign(experiment=f"run_{n}", user_id=f"{n} " + log.user_id).drop(columns=["n", "treated"])
        for n, log in enumerate(logs)
    ]
    config = {"experiment": {"end": day(DAYS - 1), **plan}}
    result = json.loads(analyze(pd.concat(named, ignore_index=True), config=config).to_json())
    assert len(result["experiments"]) == len(logs)
    return Counter(experiment["decisions"][0]["label"] for experiment in result["experiments"])


def a_shop(seed, **effects):
    return shop(seed, USERS, DAYS, entry_days=3, buy=0.2, **effects)


def cell(number, both, size, lift, seeds):
    """The runs that end in a wrong Ship or Do not ship, and those that end in no verdict."""
    chosen, logs = FAULTS[number], []
    for seed in seeds:
        # No two cells share their shops, so that their errors are independent.
        rng = np.random.default_rng([seed, number, both, chosen.sizes.index(size), LIFTS.index(lift)])
        log = a_shop(rng, **{"ctr" if chosen.metric == "ctr" else "sales": lift})
        logs.append(chosen.plant(log, log.treated | both, size, rng))
    given = labels(logs, primary=chosen.metric, guardrails={})
    return given["Ship"] * (lift <= 0) + given["Do not ship"] * (lift >= 0), given["No verdict"] + given["Invalid"]


def other_events(log, rng):
    entries = log[log.event == "assignment"]
    rows = entries.loc[entries.index.repeat(rng.poisson(1, len(entries)))].assign(event="open_inbox", variant=None)
    later = pd.to_timedelta(rng.integers(1, 3 * 86_400, len(rows)), unit="s")
    return pd.concat([log, rows.assign(timestamp=rows.timestamp + later)])


# Each is a function of the generator. The gain in CTR is just large enough for the label to be in the balance.
HEALTHY = {
    "Plain": lambda rng: a_shop(rng, ctr=0.12),
    "Heavy-tailed orders (logarithms with an SD of 2)": lambda rng: a_shop(rng, ctr=0.12, order_spread=2),
    "Heavy-tailed visitors (logarithms with an SD of 1.8)": lambda rng: a_shop(rng, ctr=0.12, visit_spread=1.8),
    "Visits under an unknown name": lambda rng: other_events(a_shop(rng, ctr=0.12), rng),
    "A week of history": lambda rng: a_shop(rng, ctr=0.12, pre_days=7),
}


def healthy(name, seeds):
    """The runs that lose their verdict."""
    logs = [HEALTHY[name](np.random.default_rng([seed, 99])) for seed in seeds]
    given = labels(logs, guardrails=dict.fromkeys(("conversion", "revenue_per_user", "retention_d1"), 0))
    return given["No verdict"] + given["Invalid"]


def batches(runs):
    return [range(first, min(first + RUNS_A_LOG, runs)) for first in range(0, runs, RUNS_A_LOG)]
