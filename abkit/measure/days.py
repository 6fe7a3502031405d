"""Metrics over time: each day by itself, all the days so far, and users' early days against their later ones."""

import itertools
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from abkit.engine.files import query_sql
from abkit.engine.sums import decimal
from abkit.measure.batch import Batch, Cells, Metrics, distinct, no_cells
from abkit.measure.variables import covariates, term_of
from abkit.model.metric import Metric
from abkit.model.moments import Moments, Vector
from abkit.model.summary import Slice
from abkit.quoting import identifier

# By experiment, then by variant and day.
ByDay = dict[str, dict[tuple[str, int], Moments]]
Changes = dict[str, dict[tuple[str, int], Vector]]


def day_cells(batch: Batch, watched: Metrics, with_covariates: bool) -> Cells:
    cells = no_cells()
    for metric in distinct(watched):
        past = covariates(metric, batch.log.per_user) if with_covariates else []
        own = {name: found for name in watched for found in watched[name] if found.name == metric.name}
        cohorts: ByDay = defaultdict(dict)
        for name, _, day, variant, moments in batch.moments(
            {"": batch.variables(watched, metric.name, past)}, "entry_day"
        ):
            cohorts[name][variant, day] = moments
        changes = _changes(batch, metric, past) if any(found.by_day for found in own.values()) else {}
        for name, found in own.items():
            daily = changes.get(name, {}) if found.by_day else None
            for variant, part, moments in _timecourse(metric, batch.designs[name].variants, cohorts[name], daily):
                cells[name][metric.name, part, variant] = moments
    return cells


def _pairs(metric: Metric, size: int) -> list[tuple[int, int]]:
    """The places in (1, x, y, covariates) of the products that change as users act. The rest arrive with the users."""
    moving = range(1, len(metric.terms) + 1)
    return [
        (a, b) for a, b in itertools.combinations_with_replacement(range(size + 1), 2) if a in moving or b in moving
    ]


def _changes(batch: Batch, metric: Metric, past: list[str]) -> Changes:
    """Two rows for each day: the sums of its own products, and what it adds to those of the running totals. The last
    of each counts users with a denominator."""
    sides, amounts, products = range(len(metric.terms)), [f"c{n}" for n in range(len(past))], {}
    for state, amount in (("day", "today_{0}"), ("after", "so_far_{0}"), ("before", "so_far_{0} - today_{0}")):
        amounts += [f"CAST({term_of(metric.terms[n], amount.format(n))} AS DOUBLE) AS {state}_{n}" for n in sides]
        values = ["1", f"{state}_0", f"{state}_1" if metric.denominator else "1", *amounts[: len(past)]]
        products[state] = [f"{values[a]} * {values[b]}" for a, b in _pairs(metric, len(past) + 2)] + [
            f"sign(abs({values[2]}))"
        ]
    added = [f"{after} - {before}" for after, before in zip(products["after"], products["before"], strict=True)]
    exact = all(term.any or (term.fact.whole and not term.cap) for term in metric.terms)
    query = query_sql(
        "running_totals",
        today=", ".join(
            f"CAST(coalesce(sum({identifier(t.fact.name)}), 0) AS DOUBLE) AS today_{n}"
            for n, t in enumerate(metric.terms)
        ),
        so_far=", ".join(f"sum(today_{n}) OVER so_far AS so_far_{n}" for n in sides),
        covariates="".join(f", CAST({sql} AS DOUBLE) AS c{n}" for n, sql in enumerate(past)),
        amounts=", ".join(amounts),
        products=", ".join(f"sum({sql if exact else decimal(f'nullif({sql}, 0)')})" for sql in products["day"] + added),
    )
    changes: Changes = defaultdict(dict)
    for name, variant, (day, *row) in batch.rows(query):
        changes[name][variant, day] = np.array([float(value or 0) for value in row]).reshape(2, -1)
    return changes


def _timecourse(
    metric: Metric,
    variants: tuple[str, ...],
    cohorts: Mapping[tuple[str, int], Moments],
    changes: Mapping[tuple[str, int], Vector] | None,
) -> list[tuple[str, Slice, Moments]]:
    """With no `changes`, a day stands for the users who entered on it."""
    found, days = [], sorted({day for _, day in (*cohorts, *(changes or ()))})
    for variant in variants:
        enrolled, totals = None, 0.0
        for day in days:
            if new := cohorts.get((variant, day)):
                enrolled = enrolled + new if enrolled else new
            own, so_far = new, enrolled
            if enrolled and changes is not None:
                today, added = changes.get((variant, day), np.zeros((2, len(_pairs(metric, len(enrolled.sums))) + 1)))
                totals += added
                own, so_far = (_with(metric, enrolled, np.asarray(sums)) for sums in (today, totals))
            parts = {Slice("day", level=day): own, Slice("through", level=day): so_far}
            found += [(variant, part, moments) for part, moments in parts.items() if moments]
    return found


def _with(metric: Metric, enrolled: Moments, sums: Vector) -> Moments:
    """The moments of the enrolled users, with these sums for the products that change."""
    size = len(enrolled.sums)
    products = np.empty((size + 1, size + 1))
    products[0, 1:], products[1:, 1:] = enrolled.sums, enrolled.products
    for (a, b), value in zip(_pairs(metric, size), sums, strict=False):
        products[a, b] = products[b, a] = value
    contributors = round(sums[-1]) if metric.denominator else enrolled.n
    return Moments.from_products(enrolled.n, contributors, products[0, 1:], products[1:, 1:])


def period_cells(batch: Batch, primaries: Metrics, early_days: Mapping[str, int]) -> Cells:
    cells, chosen = no_cells(), {e: [m for m in own if m.by_day] for e, own in primaries.items() if early_days.get(e)}
    for metric in distinct(chosen):
        days = {name: early_days[name] for name, own in chosen.items() if own and own[0].name == metric.name}
        sums, values = [], []
        for period, when in (("early", "event_age < early_days"), ("late", "event_age >= early_days")):
            for side, term in enumerate(metric.terms):
                sums.append(f"sum(CASE WHEN {when} THEN {identifier(term.fact.name)} END) AS {period}_{side}")
                values.append(term_of(term, f"{period}_{side}"))
            values += [] if metric.denominator else ["1"]
        query = query_sql("user_periods", early_days=batch.by_arm(days), sums=", ".join(sums))
        batch.engine.scratch_table("user_periods", query)
        for name, _, _, variant, moments in batch.moments({"": values}, relation="user_periods"):
            cells[name][metric.name, Slice("periods"), variant] = moments
    return cells
