"""Split the control's users at random many times, and count how often each metric's test finds a difference."""

from collections.abc import Sequence

import numpy as np

from abkit.engine.moments import Population
from abkit.errors import InputError
from abkit.online.effects import plain_comparison
from abkit.online.measure import Measured, arm_of
from abkit.online.trial import Trial
from abkit.quoting import literal
from abkit.results.findings import Calibration, Rate
from abkit.stats.binary import wilson
from abkit.stats.compare import compare
from abkit.stats.cuped import cuped
from abkit.stats.moments import Moments, Vector, from_products

# Users are dealt into this many random buckets in the engine, and the splits deal the buckets.
BUCKETS = 4000
MIN_USERS = 20


def false_positive_rates(trial: Trial, measured: Sequence[Measured], splits: int, seed: int) -> Calibration:
    users = trial.users[trial.control]
    if users < MIN_USERS:
        raise InputError(f"{trial.log.where}: the control has {users} users. Calibration needs {MIN_USERS} or more.")
    trial.engine.table(
        "dealt",
        f"""SELECT *, draw % {BUCKETS} AS bucket
        FROM user_facts JOIN user_draws USING (participant, experiment, variant)
        WHERE {trial.own} AND variant = {literal(trial.control)} ORDER BY participant""",
    )
    return Calibration(
        experiment=trial.name,
        control=trial.control,
        users=users,
        splits=splits,
        alpha=trial.alpha,
        metrics=[_rate(trial, entry, splits, seed) for entry in measured if entry.metric],
        left_out={entry.name: "It is not a ratio of sums." for entry in measured if not entry.metric},
    )


def _rate(trial: Trial, entry: Measured, splits: int, seed: int) -> Rate:
    assert entry.metric
    adjusts = entry.arms[trial.control].adjusted is not None
    variables = entry.metric.variables(entry.metric.covariates(trial.log.per_user) if adjusts else ())
    size = len(variables)
    sums = [f"sum(v{a})" for a in range(size)] + [f"sum(v{a} * v{b})" for a in range(size) for b in range(size)]
    values = Population("dealt", trial.population.clustered).values(variables, "bucket")
    rows = trial.engine.ordered_rows(
        f"SELECT count(v0), count(nullif(v1, 0)), {', '.join(sums)} FROM ({values}) GROUP BY level ORDER BY level"
    )
    buckets = np.nan_to_num(np.array(rows, dtype=float))
    everyone, rng = buckets.sum(axis=0), np.random.default_rng(seed)

    def moments(totals: Vector) -> Moments:
        return from_products(
            round(totals[0]), round(totals[1]), totals[2 : 2 + size], totals[2 + size :].reshape(size, size)
        )

    plain, adjusted = [], []
    for _ in range(splits):
        half = rng.integers(2, size=len(buckets)) @ buckets
        halves = [moments(half), moments(everyone - half)]
        first, second = (arm_of(part, entry.metric.binary and not trial.population.clustered) for part in halves)
        found = plain_comparison(first, second, trial.alpha)
        plain.append(found.p_value if found else None)
        if adjusts and (fit := cuped(halves)):
            adjusted.append(compare(fit[0][0], fit[0][1], trial.alpha).p_value)
    hits, cuped_hits = ([p <= trial.alpha for p in tests if p is not None] for tests in (plain, adjusted))
    if not hits:
        return Rate(entry.name, 0, None, None, None, False)
    too_high = wilson(sum(hits), len(hits), 0.002)[0] > trial.alpha
    cuped_rate = float(np.mean(cuped_hits)) if cuped_hits else None
    return Rate(entry.name, len(hits), float(np.mean(hits)), wilson(sum(hits), len(hits), 0.05), cuped_rate, too_high)
