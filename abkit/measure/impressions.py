"""The moments of metrics over impressions or plays in each level of a column."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from abkit.engine.files import query_sql
from abkit.engine.sums import decimal
from abkit.measure.batch import Batch, Cells, Metrics, distinct, no_cells
from abkit.measure.blocks import blocks_query, is_dealt_by_draw
from abkit.measure.levels import Levels
from abkit.model.metric import Fact
from abkit.model.moments import Moments
from abkit.model.summary import Slice

# Levels share users. How their errors move together is estimated from this many random blocks of units or, where
# those are slots, from this many stretches of time.
BLOCKS, STRETCHES = 200, 30


@dataclass(frozen=True)
class Impressions:
    """A split of impressions by a column. `stored` names the levels of all the columns that `shown` keeps."""

    column: Levels
    stored: Sequence[str] = ()


class Sums(NamedTuple):
    """Over units: of a numerator x and a denominator y, of their products, and the units with a y."""

    x: float = 0.0
    y: float = 0.0
    xx: float = 0.0
    xy: float = 0.0
    yy: float = 0.0
    contributors: float = 0.0


def facts_of(metrics: Metrics) -> list[Fact]:
    """In the order of the columns f0, f1 ... of `level_units`."""
    return [*dict.fromkeys(term.fact for metric in distinct(metrics) for term in metric.terms)]


def level_cells(batch: Batch, metrics: Metrics, by: Impressions) -> Cells:
    """Every unit counts in every level, with zeros if it saw none of it. This leaves the table `level_units`."""
    _deal_units(batch)
    if by.column.stored:
        levels = ", ".join(f"min({name}) AS {name}" for name in by.stored)
        query = query_sql("attribution/credited_levels", levels=levels, names=", ".join(by.stored))
        batch.make("credited_levels", query)
    batch.engine.scratch_table("level_units", _level_units(by.column, facts_of(metrics), batch.clustered))
    sums, cells = _sums(batch, metrics), no_cells()
    sizes = batch.rows(query_sql("metrics/unit_sizes"))
    for name, variant, (phase, units, users, squares) in sorted(sizes):
        present = sorted({level for *_, level in sums[name]})
        for metric, level in itertools.product(metrics.get(name, ()), present):
            x, y, xx, xy, yy, contributors = sums[name].get((metric.name, variant, phase, level), Sums())
            if not metric.denominator:
                y, yy, contributors = float(users), float(squares), units
            moments = Moments.from_products(units, int(contributors), np.array([x, y]), np.array([[xx, xy], [xy, yy]]))
            batch.add(cells, name, (metric.name, Slice("breakdown", by.column.name, level, phase), variant), moments)
    return cells


def _deal_units(batch: Batch) -> None:
    special = [
        blocks_query(batch, design, BLOCKS, STRETCHES)
        for design in batch.designs.values()
        if not is_dealt_by_draw(design)
    ]
    query = query_sql(
        "metrics/unit_blocks", blocks=BLOCKS, special=special, clustered=batch.clustered, users=batch.users
    )
    batch.make("unit_blocks", query)


def _level_units(column: Levels, facts: Sequence[Fact], clustered: bool) -> str:
    names = [f"f{n}" for n in range(len(facts))]
    sums: dict[str, dict[str, str]] = defaultdict(dict)
    for name, fact in zip(names, facts, strict=True):
        sql = fact.sql or "count(*)"
        sums[fact.over][name] = f"CAST({sql} AS BIGINT)" if fact.whole else decimal(sql)
    if column.of_plays:
        return query_sql("attribution/play_level_units", level=column.code, names=names, sums=sums)
    return query_sql(
        "attribution/level_units",
        level=column.stored or column.code,
        computed_level=column.code,
        earning="credited_levels" if column.stored else "outcomes",
        items=f"LEFT JOIN ({column.items}) AS items USING (item_key)" if column.items else "",
        names=names,
        sums=sums,
        clustered=clustered,
    )


def _sums(batch: Batch, metrics: Metrics) -> dict[str, dict[tuple[str, str, int, int], Sums]]:
    """By experiment, then by metric, variant, phase and level."""
    facts = facts_of(metrics)
    aggregates: dict[str, int] = {}
    places = {}
    for metric in distinct(metrics):
        x, y = [*(f"f{facts.index(term.fact)}" for term in metric.terms), "unit_users"][:2]
        products = [f"CAST({a} AS DOUBLE) * CAST({b} AS DOUBLE)" for a, b in ((x, x), (x, y), (y, y))]
        if not all(term.fact.whole for term in metric.terms):
            products = [decimal(f"nullif({product}, 0)") for product in products]
        wanted = [*(f"sum({sql})" for sql in (x, y, *products)), f"count(nullif({y}, 0))"]
        places[metric.name] = [aggregates.setdefault(sql, len(aggregates)) for sql in wanted]
    sums: dict[str, dict[tuple[str, str, int, int], Sums]] = defaultdict(dict)
    query = f"SELECT arm, entry_phase, level, {', '.join(aggregates)} FROM level_units GROUP BY 1, 2, 3"
    for name, variant, (phase, level, *row) in batch.rows(query):
        for metric_name, numbers in places.items():
            sums[name][metric_name, variant, phase, level] = Sums(*(float(row[n] or 0) for n in numbers))
    return sums
