"""What CUPED's prediction gains, through the whole product: python -m benchmarks.sensitivity [RUNS [USERS]]

The experiments are simulated and have no effect. Half of them have heavy-tailed spending.
"""

import sys

import numpy as np
import pandas as pd

import abkit
from abkit.simulate.events import Scenario, simulate_events

METRICS = ["ctr", "long_ctr", "conversion", "revenue_per_user", "retention_d7", "active_days"]
OWN_PAST_ALONE = {"doubts": {"prediction": "drop"}}
EXPERIMENTS_A_LOG = 25


def null_log(seed, users):
    """Several experiments, each on users of its own."""
    log = simulate_events(Scenario(users=users * EXPERIMENTS_A_LOG, lift=0, seed=seed)).drop(columns="platform")
    user = log.user_id.cat.codes.to_numpy()
    experiment = user // users
    log["experiment"] = pd.Categorical.from_codes(
        np.where(log.experiment.notna(), experiment, -1), [f"e{number}" for number in range(EXPERIMENTS_A_LOG)]
    )
    wealth = np.random.default_rng(seed).lognormal(0, 1.2, users * EXPERIMENTS_A_LOG)
    log["revenue"] = (log.revenue * np.where((experiment + seed) % 2, wealth[user], 1)).round(2)
    return log


def estimates(log, config):
    """A row for each experiment and metric."""
    rows = [
        (row.name, row.difference, (row.cuped or row).difference, (row.cuped or row).p_value)
        for experiment in abkit.analyze(log, config=config)._analysis.experiments
        for row in experiment.metrics
        if row.name in METRICS
    ]
    return pd.DataFrame(rows, columns=["metric", "plain", "adjusted", "p_value"])


def null_rates(runs, users):
    """With no effect, the mean square of a difference is its true variance."""
    tables = {"own past": [], "default": []}
    for seed in range(runs // EXPERIMENTS_A_LOG):
        log = null_log(seed, users)
        tables["own past"].append(estimates(log, OWN_PAST_ALONE))
        tables["default"].append(estimates(log, {}))
    columns = {}
    for name, parts in tables.items():
        table = pd.concat(parts)
        squares = (table[["plain", "adjusted"]] ** 2).groupby(table.metric).mean()
        columns[f"variance left, {name}"] = squares.adjusted / squares.plain
        columns[f"false positives, {name}"] = (table.p_value <= 0.05).groupby(table.metric).mean()
    return pd.DataFrame(columns).loc[METRICS]


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 2000
    users = int(sys.argv[2]) if sys.argv[2:] else 1000
    print(null_rates(runs, users).round(4).to_string())
