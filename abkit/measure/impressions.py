"""The moments of metrics over impressions or plays in each level of a column."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from abkit.engine.files import query_sql
from abkit.engine.sums import decimal
from abkit.measure.batch import Batch, Cells, Metrics, distinct, no_cells
from abkit.measure.blocks import blocks_query, is_dealt_by_draw
from abkit.measure.levels import Levels
from abkit.measure.products import Sides, Sums, level_sums
from abkit.model.metric import Fact
from abkit.model.summary import Slice

# Levels share users. How their errors move together is estimated from this many random blocks of units or, where
# those are slots, from this many stretches of time.
BLOCKS, STRETCHES = 200, 30


@dataclass(frozen=True)
class Impressions:
    """A split of impressions by a column. `stored` names the levels of all the columns that `shown` keeps."""

    column: Levels
    stored: Sequence[str] = ()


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
    sums, cells = level_sums(batch, "level_units", _sides(metrics, batch.in_floats(metrics))), no_cells()
    sizes = batch.rows(query_sql("metrics/unit_sizes"))
    for name, variant, (phase, units, users, squares) in sorted(sizes):
        present = sorted({level for *_, level in sums[name]})
        for metric, level in itertools.product(metrics.get(name, ()), present):
            own = sums[name].get((metric.name, variant, phase, level), Sums())._replace(units=units)
            if not metric.denominator:
                own = own._replace(y=float(users), yy=float(squares), contributors=units)
            moments = own.moments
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


def _sides(metrics: Metrics, in_floats: set[str]) -> dict[str, Sides]:
    facts, sides = facts_of(metrics), {}
    for metric in distinct(metrics):
        x, y = [*(f"f{facts.index(term.fact)}" for term in metric.terms), "unit_users"][:2]
        sides[metric.name] = Sides(x, y, metric.name in in_floats)
    return sides
