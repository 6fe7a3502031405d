"""Metrics over time: each day by itself, and all the days so far."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from abkit.clock import day_start
from abkit.engine.files import query_sql
from abkit.engine.sums import decimal
from abkit.measure.batch import Batch, Cells, Metrics, distinct, no_cells
from abkit.measure.variables import term_of
from abkit.model.design import Design
from abkit.model.metric import Metric
from abkit.model.moments import Moments, Vector
from abkit.model.summary import Slice
from abkit.quoting import identifier

# By experiment, then by variant, phase and day.
Changes = dict[str, dict[tuple[str, int, int], Vector]]
# A user's amount on a day, up to and with it, and before it.
STATES = {"day": "today_{0}", "after": "so_far_{0}", "before": "so_far_{0} - today_{0}"}


def day_cells(batch: Batch, watched: Metrics, adjusts: bool, has_history: bool) -> Cells:
    cells = no_cells()
    for metric in distinct(watched):
        past = batch.adjusters(metric, has_history) if adjusts else []
        own = {name: found for name in watched for found in watched[name] if found.name == metric.name}
        variables = batch.variables(watched, metric.name, past)
        if batch.population().clustered:
            ways = {name: _by_day(batch.designs[name], found) for name, found in own.items()}
            for by_day in {*ways.values()}:
                for name, of_units in _unit_days(batch, metric, variables, by_day).items():
                    cells[name] |= of_units if ways.get(name) == by_day else {}
            continue
        cohorts = batch.cells({"": variables}, "entry_day", lambda day: Slice(level=day))
        changes = _changes(batch, metric, past) if any(found.by_day for found in own.values()) else {}
        for name, found in own.items():
            sums = changes.get(name, {}) if found.by_day else None
            for part, variant, moments in _user_days(batch.designs[name], metric, cohorts[name], sums):
                batch.add(cells, name, (metric.name, part, variant), moments)
    return cells


def _user_days(
    design: Design,
    metric: Metric,
    cohorts: Mapping[tuple[str, Slice, str], Moments],
    changes: Mapping[tuple[str, int, int], Vector] | None,
) -> Iterator[tuple[Slice, str, Moments]]:
    window = design.window
    days = sorted({int(part.level) for _, part, _ in cohorts} | {day for _, _, day in changes or ()})
    for variant, phase in itertools.product(design.variants, range(max(len(window.phases), 1))):
        keys = {day: ("", Slice(level=day, phase=phase if window.phases else None), variant) for day in days}
        entered = {day: cohorts[key] for day, key in keys.items() if key in cohorts}
        daily = {key[2]: sums for key, sums in (changes or {}).items() if key[:2] == (variant, phase)}
        for part, moments in _timecourse(metric, days, entered, None if changes is None else daily):
            # Where users move on, a phase has no rows after its end.
            over = window.reentry and day_start(int(part.level), design.time_zone) >= window.phase_end(phase)
            if part.by == "through" or not over:
                yield part._replace(phase=phase), variant, moments


def _by_day(design: Design, metric: Metric) -> bool:
    return metric.by_day and not design.switchback


def _amounts(metric: Metric) -> dict[str, str]:
    """The spans that give a user's amounts on each day, and so far."""
    sums = [f"CAST(coalesce(sum({identifier(term.fact.name)}), 0) AS DOUBLE)" for term in metric.terms]
    return {
        "today": ", ".join(f"{sql} AS today_{n}" for n, sql in enumerate(sums)),
        "so_far": ", ".join(f"sum(today_{n}) OVER so_far AS so_far_{n}" for n in range(len(sums))),
    }


def _unit_days(batch: Batch, metric: Metric, variables: list[str], by_day: bool) -> Cells:
    """For clusters. Unless a metric goes `by_day`, all of a user's amounts count on their day of entry."""
    moving, places = len(metric.terms) if by_day else 0, range(len(variables))
    arrivals = [decimal("0" if n < moving else sql) for n, sql in enumerate(variables)]
    terms = [[term_of(term, amount.format(n)) for amount in STATES.values()] for n, term in enumerate(metric.terms)]
    changes = [f"{decimal(day)}, {decimal(after)} - {decimal(before)}" for day, after, before in terms[:moving]]
    query = query_sql(
        "metrics/unit_days",
        by_day=by_day,
        arrivals=", ".join(f"{sql} AS own_{n}, {sql} AS added_{n}" for n, sql in enumerate(arrivals)),
        changes=", ".join(changes + ["0, 0"] * (len(variables) - moving)),
        sums=", ".join(f"sum(own_{n}) AS own_{n}, sum(added_{n}) AS added_{n}" for n in places),
        totals=", ".join(f"sum(added_{n}) OVER so_far AS total_{n}" for n in places),
        **(_amounts(metric) if by_day else {"today": "0 AS today_0", "so_far": "0 AS so_far_0"}),
    )
    batch.engine.scratch_table("unit_days", query)
    today = [f"coalesce(own_{n}, 0)" if n < moving else f"{'total' if by_day else 'own'}_{n}" for n in (0, 1)]
    cells = batch.cells({metric.name: today}, "event_day", lambda day: Slice("day", level=day), "unit_days")
    so_far = {metric.name: [f"total_{n}" for n in places]}
    for name, own in batch.cells(so_far, "event_day", lambda day: Slice("through", level=day), "unit_days").items():
        cells[name] |= own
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
    for state, amount in STATES.items():
        amounts += [f"CAST({term_of(metric.terms[n], amount.format(n))} AS DOUBLE) AS {state}_{n}" for n in sides]
        values = ["1", f"{state}_0", f"{state}_1" if metric.denominator else "1", *amounts[: len(past)]]
        products[state] = [f"{values[a]} * {values[b]}" for a, b in _pairs(metric, len(past) + 2)] + [
            f"sign(abs({values[2]}))"
        ]
    added = [f"{after} - {before}" for after, before in zip(products["after"], products["before"], strict=True)]
    named = any(own.named for found in batch.covariates.values() for own in found)
    exact = all(term.any or (term.fact.whole and not term.cap) for term in metric.terms) and not named
    query = query_sql(
        "metrics/running_totals",
        **_amounts(metric),
        covariates="".join(f", CAST({sql} AS DOUBLE) AS c{n}" for n, sql in enumerate(past)),
        amounts=", ".join(amounts),
        products=", ".join(f"sum({sql if exact else decimal(f'nullif({sql}, 0)')})" for sql in products["day"] + added),
    )
    changes: Changes = defaultdict(dict)
    for name, variant, (phase, day, *row) in batch.rows(query):
        changes[name][variant, phase, day] = np.array([float(value or 0) for value in row]).reshape(2, -1)
    return changes


def _timecourse(
    metric: Metric, days: Sequence[int], cohorts: Mapping[int, Moments], changes: Mapping[int, Vector] | None
) -> Iterator[tuple[Slice, Moments]]:
    """With no `changes`, a day stands for the users who entered on it."""
    enrolled, totals = None, 0.0
    for day in days:
        if new := cohorts.get(day):
            enrolled = enrolled + new if enrolled else new
        own, so_far = new, enrolled
        if enrolled and changes is not None:
            today, added = changes.get(day, np.zeros((2, len(_pairs(metric, len(enrolled.sums))) + 1)))
            totals += added
            own, so_far = (_with(metric, enrolled, np.asarray(sums)) for sums in (today, totals))
        parts = {Slice("day", level=day): own, Slice("through", level=day): so_far}
        yield from ((part, moments) for part, moments in parts.items() if moments)


def _with(metric: Metric, enrolled: Moments, sums: Vector) -> Moments:
    """The moments of the enrolled users, with these sums for the products that change."""
    size = len(enrolled.sums)
    products = np.empty((size + 1, size + 1))
    products[0, 1:], products[1:, 1:] = enrolled.sums, enrolled.products
    for (a, b), value in zip(_pairs(metric, size), sums, strict=False):
        products[a, b] = products[b, a] = value
    contributors = round(sums[-1]) if metric.denominator else enrolled.n
    return Moments.from_products(enrolled.n, contributors, products[0, 1:], products[1:, 1:])
