"""Metrics over time: each day by itself, and all the days so far."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from abkit.clock import day_start
from abkit.engine.sums import decimal, float_sum
from abkit.measure.batch import Batch, Cells, Groups, Metrics, distinct, merged, no_cells
from abkit.metrics.variables import term_of
from abkit.model.design import Design
from abkit.model.metric import Fact, Metric
from abkit.model.moments import Moments, Vector
from abkit.model.summary import Slice
from abkit.quoting import identifier

# By experiment and metric, then by variant, phase and day.
Changes = dict[tuple[str, str], dict[tuple[str, int, int], Vector]]
# A user's amount on a day, up to and with it, and before it.
STATES = {"day": "today_{0}", "after": "so_far_{0}", "before": "so_far_{0} - today_{0}"}


@dataclass(frozen=True)
class Days:
    """A split of users' rows by calendar day."""


def day_cells(batch: Batch, metrics: Metrics, adjusted: bool) -> Cells:
    if batch.clustered:
        return _days_of_clusters(batch, metrics, adjusted)
    variables = batch.variables(metrics, adjusted)
    by_entry = {metric.name for listed in metrics.values() for metric in listed if not metric.by_day}
    # Where the days give a metric's own sums, only its covariates arrive with the users.
    arriving = {name: sql if name in by_entry else ["1", "1", *sql[2:]] for name, sql in variables.items()}
    cohorts = batch.cells(arriving, Groups("entry_day", lambda day: Slice(level=day)))
    daily = {name: [metric for metric in listed if metric.by_day] for name, listed in metrics.items()}
    changes = _changes(batch, distinct(daily), adjusted, batch.in_floats(daily))
    cells = no_cells()
    for name, listed in metrics.items():
        for metric in listed:
            entered = {key: moments for key, moments in cohorts[name].items() if key[0] == metric.name}
            sums = changes[name, metric.name] if metric.by_day else None
            for part, variant, moments in _user_days(batch.designs[name], metric, entered, sums):
                batch.add(cells, name, (metric.name, part, variant), moments)
    return cells


def _days_of_clusters(batch: Batch, metrics: Metrics, adjusted: bool) -> Cells:
    cells, variables = no_cells(), batch.variables(metrics, adjusted)
    for metric in distinct(metrics):
        ways = {
            name: same.by_day and not batch.designs[name].units_are_slots
            for name in metrics
            for same in metrics[name]
            if same.name == metric.name
        }
        for by_day in {*ways.values()}:
            for name, of_units in _unit_days(batch, metric, variables[metric.name], by_day).items():
                cells[name] |= of_units if ways.get(name) == by_day else {}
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
        keys = {day: (metric.name, Slice(level=day, phase=phase if window.phases else None), variant) for day in days}
        entered = {day: cohorts[key] for day, key in keys.items() if key in cohorts}
        daily = {key[2]: sums for key, sums in (changes or {}).items() if key[:2] == (variant, phase)}
        for part, moments in _timecourse(metric, days, entered, None if changes is None else daily):
            # Where users move on, a phase has no rows after its end.
            over = window.reentry and day_start(int(part.level), design.time_zone) >= window.phase_end(phase)
            if part.by == "through" or not over:
                yield part._replace(phase=phase), variant, moments


def _amounts(facts: Sequence[Fact]) -> dict[str, str]:
    """SQL for a user's amounts on each day, and so far."""
    sums = [f"coalesce({float_sum(identifier(fact.name), fact.whole)}, 0)" for fact in facts]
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
    facts = [term.fact for term in metric.terms]
    query = batch.sql(
        "metrics/unit_days",
        users=batch.users,
        by_day=by_day,
        arrivals=", ".join(f"{sql} AS own_{n}, {sql} AS added_{n}" for n, sql in enumerate(arrivals)),
        changes=", ".join(changes + ["0, 0"] * (len(variables) - moving)),
        sums=", ".join(f"sum(own_{n}) AS own_{n}, sum(added_{n}) AS added_{n}" for n in places),
        totals=", ".join(f"sum(added_{n}) OVER so_far AS total_{n}" for n in places),
        **(_amounts(facts) if by_day else {"today": "0 AS today_0", "so_far": "0 AS so_far_0"}),
    )
    batch.engine.scratch_table("unit_days", query)
    today = [f"coalesce(own_{n}, 0)" if n < moving else f"{'total' if by_day else 'own'}_{n}" for n in (0, 1)]
    so_far = [f"total_{n}" for n in places]
    return merged(
        batch.cells({metric.name: today}, Groups("event_day", lambda day: Slice("day", level=day)), "unit_days"),
        batch.cells({metric.name: so_far}, Groups("event_day", lambda day: Slice("through", level=day)), "unit_days"),
    )


def _pairs(metric: Metric, size: int) -> list[tuple[int, int]]:
    """The places in (1, x, y, covariates) of the products that change as users act. The rest arrive with the users."""
    moving = range(1, len(metric.terms) + 1)
    return [
        (a, b) for a, b in itertools.combinations_with_replacement(range(size + 1), 2) if a in moving or b in moving
    ]


def _changes(batch: Batch, metrics: Sequence[Metric], adjusted: bool, in_floats: set[str]) -> Changes:
    """For each metric and day: the sums of the day's own products, which need no covariates, and then what it adds to
    those of the running totals. The last of each part counts users with a denominator."""
    changes: Changes = defaultdict(dict)
    if not metrics:
        return changes
    facts = [*dict.fromkeys(term.fact for metric in metrics for term in metric.terms)]
    adjusters = {metric.name: batch.adjusters(metric) if adjusted else [] for metric in metrics}
    covariates = {sql: f"c{n}" for n, sql in enumerate(dict.fromkeys(itertools.chain(*adjusters.values())))}
    has_fractions = any(covariate.named for listed in batch.covariates.values() for covariate in listed)
    # Metrics share amounts and sums, such as those of impressions.
    amounts: dict[str, str] = {}
    sums: dict[str, int] = {}
    places = {}
    for metric in metrics:
        sides = {}
        for state, amount in STATES.items():
            values = [term_of(term, amount.format(facts.index(term.fact))) for term in metric.terms]
            sides[state] = [amounts.setdefault(sql, f"a{len(amounts)}") for sql in values]
        past = [covariates[sql] for sql in adjusters[metric.name]]
        wanted = _sums(metric, sides, past, has_fractions, metric.name in in_floats)
        places[metric.name] = [sums.setdefault(sql, len(sums)) for sql in wanted]
    query = batch.sql(
        "metrics/running_totals",
        **_amounts(facts),
        users=batch.users,
        covariates=covariates,
        amounts=amounts,
        sums=sums,
    )
    for name, variant, (phase, day, *row) in batch.rows(query):
        totals = np.array([float(value or 0) for value in row])
        for metric in metrics:
            changes[name, metric.name][variant, phase, day] = totals[places[metric.name]]
    return changes


def _sums(
    metric: Metric, sides: Mapping[str, Sequence[str]], past: Sequence[str], has_fractions: bool, in_floats: bool
) -> list[str]:
    """`sides` has the metric's numerator and any denominator, in each of the `STATES`.

    Fractions are summed as decimals, which is slow, so a sum that is needed twice has one spelling.
    """
    values = {state: ["1", *[*sides[state], "1"][:2], *past] for state in STATES}
    whole_terms = [term.is_whole for term in metric.terms]
    is_extreme = in_floats and not all(whole_terms)
    is_whole = [True, *[*whole_terms, True][:2], *[all(whole_terms) and not has_fractions] * len(past)]

    def product(state: str, pair: tuple[int, int]) -> str:
        return " * ".join(values[state][place] for place in pair if values[state][place] != "1")

    def total(sql: str, pair: tuple[int, int]) -> str:
        is_plain = is_extreme or all(is_whole[place] for place in pair)
        return f"sum({sql})" if is_plain else f"sum({decimal(f'nullif({sql}, 0)')})"

    counted = {state: f"sign(abs({values[state][2]}))" for state in STATES}
    return [
        *(total(product("day", pair), pair) for pair in _pairs(metric, 2)),
        f"sum({counted['day']})",
        *(
            total(f"{product('after', pair)} - {product('before', pair)}", pair)
            for pair in _pairs(metric, len(past) + 2)
        ),
        f"sum({counted['after']} - {counted['before']})",
    ]


def _timecourse(
    metric: Metric, days: Sequence[int], cohorts: Mapping[int, Moments], changes: Mapping[int, Vector] | None
) -> Iterator[tuple[Slice, Moments]]:
    """With no `changes`, a day stands for the users who entered on it."""
    enrolled, totals = None, np.zeros(1)
    for day in days:
        if new := cohorts.get(day):
            enrolled = enrolled + new if enrolled else new
        that_day, so_far = new, enrolled
        if enrolled and changes is not None:
            own = len(_pairs(metric, 2)) + 1
            sums = changes.get(day, np.zeros(own + len(_pairs(metric, len(enrolled.sums))) + 1))
            totals = totals + sums[own:]
            that_day = _with(metric, enrolled.plain, sums[:own])
            so_far = _with(metric, enrolled, totals)
        parts = {Slice("day", level=day): that_day, Slice("through", level=day): so_far}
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
