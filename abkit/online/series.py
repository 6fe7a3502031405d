"""Daily and cumulative effects. The last cumulative point is the verdict's estimate."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from abkit.clock import day_name
from abkit.engine.moments import query_moments
from abkit.engine.sums import decimal
from abkit.online.effects import best_arms, plain_fields
from abkit.online.measure import Arm, Measured, adjusted_arms, arm_of
from abkit.online.metric import Metric
from abkit.online.trial import Trial
from abkit.quoting import identifier
from abkit.results.analysis import Day, Series
from abkit.stats.moments import Vector, from_products
from abkit.stats.sequential import always_valid_alpha

# For a variant and day, the sums over users of the products of: 1, x, y, each covariate, and whether y is not zero.
Sums = dict[tuple[str, int], Vector]


@dataclass(frozen=True)
class Timecourse:
    """`own` has each day by itself, and `added` what the day adds to the running totals."""

    by: Literal["day", "entry"]
    own: Sums
    added: Sums


def effects_over_time(trial: Trial, measured: Sequence[Measured]) -> list[Series]:
    if not trial.log.timed or trial.population.clustered:
        return []
    series = []
    for entry in measured:
        assert entry.metric
        covariates = entry.metric.covariates(trial.log.per_user) if entry.slopes is not None else []
        cohorts = _by_entry(trial, entry.metric, covariates)
        course = _by_day(trial, entry.metric, covariates, cohorts) if entry.metric.by_day else None
        series += _series(trial, entry.metric, course or Timecourse("entry", cohorts, cohorts))
    return [one for one in series if len(one.days) > 1]


def _by_entry(trial: Trial, metric: Metric, covariates: list[str]) -> Sums:
    sums = {}
    for cell, m in query_moments(trial.engine, trial.population, {"": metric.variables(covariates)}, "entry_day")[
        ""
    ].items():
        sums[cell] = np.zeros((len(m.sums) + 2,) * 2)
        sums[cell][0] = m.n, *m.sums, m.contributors
        sums[cell][1:-1, 1:-1] = m.covariance * (m.n - 1) + np.outer(m.sums, m.sums) / m.n
    return sums


def _by_day(trial: Trial, metric: Metric, covariates: list[str], cohorts: Sums) -> Timecourse:
    """Covariates, and a denominator of 1, arrive with their users. The rest arrives as users act."""
    size, moving = len(covariates) + 4, range(1, len(metric.terms) + 1)

    def variables(amount: str) -> list[str]:
        sides = [f"CAST({term.of(amount.format(n))} AS DOUBLE)" for n, term in enumerate(metric.terms)]
        y = sides[1] if metric.denominator else "1"
        return ["1", sides[0], y, *(f"covariate_{n}" for n in range(len(covariates))), f"sign(abs({y}))"]

    pairs = [(a, b) for a in range(size - 1) for b in range(a, size - 1) if a in moving or b in moving]
    pairs += [(0, size - 1)] if metric.denominator else []
    today, now, before = map(variables, ("today_{0}", "so_far_{0}", "so_far_{0} - today_{0}"))
    changes = [f"{today[a]} * {today[b]}" for a, b in pairs]
    changes += [f"{now[a]} * {now[b]} - {before[a]} * {before[b]}" for a, b in pairs]
    exact = all(term.any or (term.fact.whole and not term.cap) for term in metric.terms)
    columns = [f"sum({sql if exact else decimal(f'nullif({sql}, 0)')})" for sql in changes]
    daily = ", ".join(f"coalesce(sum({identifier(t.fact.name)}), 0) AS today_{n}" for n, t in enumerate(metric.terms))
    so_far = ", ".join(f"sum(today_{n}) OVER running AS so_far_{n}" for n in range(len(metric.terms)))
    known = [f"CAST({sql} AS DOUBLE) AS covariate_{n}" for n, sql in enumerate(covariates)]
    rows = trial.engine.rows(f"""
        WITH days AS (SELECT participant, event_day, {daily} FROM user_days WHERE event_age >= 0 GROUP BY 1, 2),
        totals AS (
            SELECT *, {so_far} FROM {trial.joined("days", *known)}
            WINDOW running AS (PARTITION BY participant ORDER BY event_day ROWS UNBOUNDED PRECEDING)
        )
        SELECT arm, event_day, {", ".join(columns)} FROM totals GROUP BY 1, 2
    """)
    found = {(row[0], row[1]): np.array([float(value or 0) for value in row[2:]]).reshape(2, -1) for row in rows}
    course, place = Timecourse("day", {}, {}), tuple(np.array(pairs).T)
    enrolled: dict[str, Vector] = defaultdict(lambda: np.zeros((size, size)))
    for day, variant in itertools.product(sorted({day for _, day in (*found, *cohorts)}), trial.users):
        new = cohorts.get((variant, day), np.zeros((size, size)))
        enrolled[variant] += new
        parts = found.get((variant, day), np.zeros((2, len(pairs))))
        for target, users, part in zip((course.own, course.added), (enrolled[variant], new), parts, strict=True):
            target[variant, day] = users.copy()
            target[variant, day][place] = part
    return course


def _arm(sums: Vector | None, binary: bool, signed: bool) -> Arm:
    if sums is None or not sums[0, 0]:
        return arm_of(None, False)
    products = np.triu(sums[1:-1, 1:-1]) + np.triu(sums[1:-1, 1:-1], 1).T
    return arm_of(from_products(int(sums[0, 0]), int(sums[0, -1]), sums[0, 1:-1], products), binary, signed)


def _series(trial: Trial, metric: Metric, course: Timecourse) -> list[Series]:
    control, stopping, first = trial.control, trial.stopping, min(trial.entered)
    levels = {v: stopping.alphas((control, v), trial.alpha / len(trial.treatments)) for v in trial.treatments}
    totals: dict[str, Vector] = {}
    dates = sorted({day for _, day in course.own})
    days: dict[str, list[Day]] = defaultdict(list)
    for day in dates:
        totals |= {v: totals.get(v, 0) + course.added[v, day] for v in trial.users if (v, day) in course.added}
        own = {v: _arm(course.own.get((v, day)), False, metric.signed) for v in trial.users}
        so_far, _ = adjusted_arms({v: _arm(totals.get(v), metric.binary, metric.signed) for v in trial.users})
        for variant in trial.treatments:
            users = sum(so_far[v].totals.users for v in (control, variant))
            alpha = (
                always_valid_alpha(users, stopping.tuned_for, trial.alpha) if trial.running and users else trial.alpha
            )
            level = levels[variant][-1 if day == dates[-1] else day - first]
            today = plain_fields(own[control], own[variant], trial.alpha)
            plain = plain_fields(so_far[control], so_far[variant], alpha)
            reading = plain_fields(*best_arms(so_far[control], so_far[variant]), level)
            lifts = [fields.get(key) for fields in (today, plain, reading) for key in ("lift", "lift_interval")]
            days[variant].append(Day(day_name(day), today["control_value"], today["value"], *lifts))
    return [Series(metric.name, variant, course.by, days[variant]) for variant in trial.treatments]
