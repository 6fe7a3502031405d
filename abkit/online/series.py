"""Daily and cumulative effects. They are the plain estimates, without CUPED."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Literal

import numpy as np

from abkit.clock import day_name
from abkit.engine.moments import query_moments
from abkit.engine.sums import decimal
from abkit.online.effects import plain_fields
from abkit.online.measure import Arm, arm_of
from abkit.online.metric import Metric
from abkit.online.trial import Trial
from abkit.quoting import identifier
from abkit.result import Day, Series
from abkit.stats.moments import Vector, from_products
from abkit.stats.sequential import always_valid_alpha

# Sums are kept as vectors of: users, contributors, x, y, x * x, x * y, y * y.
Sums = dict[tuple[str, int], Vector]


def effects_over_time(trial: Trial, metrics: Sequence[Metric]) -> list[Series]:
    if not trial.log.timed or trial.population.clustered:
        return []
    daily = _by_day(trial, [metric for metric in metrics if metric.by_day])
    cohorts = _by_entry(trial, [metric for metric in metrics if not metric.by_day])
    series = []
    for metric in metrics:
        by: Literal["day", "entry"] = "day" if metric.by_day else "entry"
        own, added = daily[metric.name] if metric.by_day else (cohorts[metric.name],) * 2
        series += [Series(metric.name, v, by, _days(trial, v, own, added)) for v in trial.treatments]
    return [one for one in series if len(one.days) > 1]


def _by_entry(trial: Trial, metrics: Sequence[Metric]) -> dict[str, Sums]:
    found = query_moments(trial.engine, trial.population, {m.name: m.variables() for m in metrics}, "entry_day")
    sums: dict[str, Sums] = defaultdict(dict)
    for name, cells in found.items():
        for cell, m in cells.items():
            products = m.covariance * (m.n - 1) + np.outer(m.sums, m.sums) / m.n
            sums[name][cell] = np.r_[m.n, m.contributors, m.sums, products[np.triu_indices(2)]]
    return sums


def _by_day(trial: Trial, metrics: Sequence[Metric]) -> dict[str, tuple[Sums, Sums]]:
    """For each metric: the sums of each day's own rows, and what the day adds to the sums of users' running totals."""
    if not metrics:
        return {}
    facts = {identifier(term.fact.name): term.fact for metric in metrics for term in metric.terms}
    number = {name: n for n, name in enumerate(facts)}

    def products(metric: Metric, amount: str) -> list[str]:
        sides = [
            f"CAST({term.of(amount.format(number[identifier(term.fact.name)]))} AS DOUBLE)" for term in metric.terms
        ]
        x, y = sides[0], sides[1] if metric.denominator else "0"
        return [f"CASE WHEN {y} <> 0 THEN 1 ELSE 0 END", x, y, f"{x} * {x}", f"{x} * {y}", f"{y} * {y}"]

    columns = []
    for metric in metrics:
        now, before = products(metric, "so_far_{0}"), products(metric, "so_far_{0} - today_{0}")
        changes = [*products(metric, "today_{0}"), *(f"{a} - {b}" for a, b in zip(now, before, strict=True))]
        exact = all(term.any or (term.fact.whole and not term.cap) for term in metric.terms)
        columns += [f"sum({sql if exact else decimal(f'nullif({sql}, 0)')})" for sql in changes]
    today = ", ".join(f"coalesce(sum({name}), 0) AS today_{n}" for name, n in number.items())
    so_far = ", ".join(f"sum(today_{n}) OVER running AS so_far_{n}" for n in number.values())
    rows = trial.engine.rows(f"""
        WITH days AS (
            SELECT participant, event_day, {today} FROM user_days WHERE event_age >= 0 GROUP BY 1, 2
        ),
        totals AS (
            SELECT *, {so_far} FROM {trial.joined("days")}
            WINDOW running AS (PARTITION BY participant ORDER BY event_day ROWS UNBOUNDED PRECEDING)
        )
        SELECT arm, event_day, {", ".join(columns)} FROM totals GROUP BY 1, 2
    """)
    found = {(row[0], row[1]): np.array([float(value or 0) for value in row[2:]]).reshape(-1, 2, 6) for row in rows}
    days = sorted({day for _, day in found} | set(trial.entered))
    sums: dict[str, tuple[Sums, Sums]] = {metric.name: ({}, {}) for metric in metrics}
    enrolled: Counter[str] = Counter()
    for day, variant in itertools.product(days, trial.users):
        new = trial.entered.get(day, Counter())[variant]
        enrolled[variant] += new
        for metric, parts in zip(metrics, found.get((variant, day), np.zeros((len(metrics), 2, 6))), strict=True):
            for target, n, part in zip(sums[metric.name], (enrolled[variant], new), parts, strict=True):
                per_user = np.array([n, n, part[1], n, part[3], part[1], n])
                target[variant, day] = np.r_[n, part] if metric.denominator else per_user
    return sums


def _arm(sums: Vector | None) -> Arm:
    if sums is None or not sums[0]:
        return arm_of(None, False)
    moments = from_products(int(sums[0]), int(sums[1]), sums[2:4], sums[np.array([[4, 5], [5, 6]])])
    return arm_of(moments, binary=False)


def _days(trial: Trial, variant: str, own: Sums, added: Sums) -> list[Day]:
    pair = trial.control, variant
    totals = {name: np.zeros(7) for name in pair}
    days = []
    for day in sorted({day for _, day in own}):
        totals = {name: totals[name] + added.get((name, day), 0) for name in pair}
        alpha, users = trial.alpha, int(sum(total[0] for total in totals.values()))
        if trial.running and users:
            alpha = always_valid_alpha(
                users, trial.plan.planned_users or trial.config.statistics.sequential_users, alpha
            )
        today = plain_fields(_arm(own.get((pair[0], day))), _arm(own.get((pair[1], day))), trial.alpha)
        so_far = plain_fields(_arm(totals[pair[0]]), _arm(totals[pair[1]]), alpha)
        lifts = [fields.get(key) for fields in (today, so_far) for key in ("lift", "lift_interval")]
        days.append(Day(day_name(day), today["control_value"], today["value"], *lifts))
    return days
