"""Impression-based metrics in each level of a column."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from abkit.engine.base import Row
from abkit.engine.files import query_sql
from abkit.engine.sums import decimal
from abkit.measure.batch import Batch, distinct, no_cells
from abkit.measure.blocks import blocks_query
from abkit.measure.levels import Levels
from abkit.model.metric import Fact, Metric
from abkit.model.moments import Moments
from abkit.model.summary import ALL, ImpressionColumn, Slice, Summary
from abkit.names import plain_name

# Levels share users. How their errors move together is estimated from this many random blocks of units, or in a
# switchback from this many stretches of time.
BLOCKS, STRETCHES = 200, 30
# By experiment: the units in each block, phase and variant, and the number of each block.
Sizes = dict[str, tuple[np.ndarray, dict[int, int]]]


def with_breakdowns(batch: Batch, found: dict[str, Summary], columns: Sequence[Levels]) -> dict[str, Summary]:
    metrics = {name: [metric for metric in own.metrics if metric.by_impression] for name, own in found.items()}
    if not columns or not (wanted := distinct(metrics)):
        return found
    sizes, facts = _deal(batch), [*dict.fromkeys(term.fact for metric in wanted for term in metric.terms)]
    if stored := [own.stored for own in columns if own.stored]:
        levels = ", ".join(f"min({name}) AS {name}" for name in stored)
        batch.engine.scratch_table(
            "credited_levels", query_sql("attribution/credited_levels", levels=levels, names=", ".join(stored))
        )
    for column in columns:
        batch.engine.scratch_table("level_units", _level_units(column, facts))
        products, blocks = _products(batch, wanted, facts), defaultdict(list)
        sums = ", ".join(f"CAST(sum(f{n}) AS DOUBLE)" for n in range(len(facts)))
        for name, variant, row in batch.rows(
            f"SELECT arm, entry_phase, block, level, {sums} FROM level_units GROUP BY 1, 2, 3, 4"
        ):
            blocks[name].append((batch.designs[name].variants.index(variant), *row))
        for name, summary in found.items():
            plan = summary.design.plan.breakdowns
            named = column.name in map(plain_name, plan or ())
            if blocks[name] and (named or (plan is None and column.unasked)):
                own = ImpressionColumn(column.name, column.labels, bool(column.items), named)
                summary = _with_cells(batch, summary, own, metrics[name], products[name])
                own = _with_blocks(own, metrics[name], facts, blocks[name], sizes[name], products[name])
                found = found | {name: replace(summary, breakdowns=(*summary.breakdowns, own))}
    return found


def _deal(batch: Batch) -> Sizes:
    spans = {"block": f"draw % {BLOCKS}", "size": "1", "special": ""}
    special = [
        blocks_query(design, STRETCHES if design.switchback else BLOCKS)
        for design in batch.designs.values()
        if design.switchback or design.window.reentry
    ]
    if special:
        spans["special"] = f"LEFT JOIN ({' UNION ALL '.join(special)}) AS special USING (participant)"
        spans["block"] = f"min(coalesce(block, draw % {BLOCKS})) OVER (PARTITION BY arm, entry_phase, draw)"
    if batch.population().clustered:
        spans["size"] = "count(*) OVER (PARTITION BY arm, entry_phase, draw)"
    batch.engine.scratch_table("unit_blocks", query_sql("metrics/unit_blocks", **spans))
    rows, sizes = defaultdict(list), {}
    query = "SELECT arm, entry_phase, block, count(DISTINCT unit_key), count(*) FROM unit_blocks GROUP BY 1, 2, 3"
    for name, variant, row in batch.rows(query):
        rows[name].append((batch.designs[name].variants.index(variant), *row))
    for name, design in batch.designs.items():
        numbers = {block: n for n, block in enumerate(sorted({row[2] for row in rows[name]}))}
        counts = np.zeros((len(numbers), max(len(design.window.phases), 1), len(design.variants), 2))
        for place, phase, block, *own in rows[name]:
            counts[numbers[block], phase, place] = own
        sizes[name] = counts, numbers
    return sizes


def _level_units(column: Levels, facts: Sequence[Fact]) -> str:
    def amount(fact: Fact, view: str) -> str:
        sql = (fact.sql or "count(*)") if fact.over == view else "0"
        return f"CAST({sql} AS BIGINT)" if fact.whole else decimal(sql)

    spans = {
        view: ", ".join(f"{amount(fact, view)} AS f{n}" for n, fact in enumerate(facts))
        for view in ("shown", "outcomes", "credited_impressions")
    }
    return query_sql(
        "attribution/level_units",
        level=column.stored or column.code,
        own_level=column.code,
        earning="credited_levels" if column.stored else "outcomes",
        items=f"LEFT JOIN ({column.items}) AS items USING (item_key)" if column.items else "",
        sums=", ".join(f"coalesce(sum(f{n}), 0) AS f{n}" for n in range(len(facts))),
        **spans,
    )


# By metric, variant, phase and level: the sums of x, y, xx, xy and yy, and the units with a y and with an x.
Products = dict[tuple[str, str, int, int], Row]


def _products(batch: Batch, metrics: Sequence[Metric], facts: Sequence[Fact]) -> Mapping[str, Products]:
    place: dict[str, int] = {}
    layouts = {}
    for metric in metrics:
        x, y = [*(f"f{facts.index(term.fact)}" for term in metric.terms), "unit_users"][:2]
        whole = all(term.fact.whole for term in metric.terms)
        pairs = [f"CAST({a} AS DOUBLE) * CAST({b} AS DOUBLE)" for a, b in ((x, x), (x, y), (y, y))]
        sums = [f"sum({sql})" for sql in (x, y, *(p if whole else decimal(f"nullif({p}, 0)") for p in pairs))]
        sums += [f"count(nullif({y}, 0))", f"count(nullif({x}, 0))"]
        layouts[metric.name] = [place.setdefault(sql, len(place)) for sql in sums]
    found: dict[str, Products] = defaultdict(dict)
    query = f"SELECT arm, entry_phase, level, {', '.join(place)} FROM level_units GROUP BY 1, 2, 3"
    for name, variant, (phase, level, *row) in batch.rows(query):
        for metric_name, layout in layouts.items():
            found[name][metric_name, variant, phase, level] = tuple(float(row[n] or 0) for n in layout)
    return found


def _with_cells(
    batch: Batch, summary: Summary, column: ImpressionColumn, metrics: Sequence[Metric], products: Products
) -> Summary:
    """Every unit counts in every level, with zeros if it saw none of it."""
    cells, design = no_cells(), summary.design
    present, phases = sorted({key[3] for key in products}), range(max(len(design.window.phases), 1))
    for metric, variant, phase in ((m, v, p) for m in metrics for v in design.variants for p in phases):
        whole = summary.cells.get((metric.name, Slice(phase=phase) if design.window.phases else ALL, variant))
        for level in present if whole else ():
            assert whole
            x, y, xx, xy, yy, contributors, _ = products.get((metric.name, variant, phase, level), (0.0,) * 7)
            if not metric.denominator:
                y, yy, contributors = whole.sums[1], whole.products[1, 1], whole.n
            moments = Moments.from_products(
                whole.n, int(contributors), np.array([x, y]), np.array([[xx, xy], [xy, yy]])
            )
            batch.add(
                cells, design.name, (metric.name, Slice("breakdown", column.name, level, phase), variant), moments
            )
    return replace(summary, cells=summary.cells | cells[design.name])


def _with_blocks(
    column: ImpressionColumn,
    metrics: Sequence[Metric],
    facts: Sequence[Fact],
    rows: Sequence[Row],
    sizes: tuple[np.ndarray, dict[int, int]],
    products: Products,
) -> ImpressionColumn:
    (counts, numbers), levels = sizes, len(column.levels)
    sums = np.zeros((*counts.shape[:3], len(facts), levels))
    for variant, phase, block, level, *own in rows:
        sums[numbers[block], phase, variant, :, level] = own
    blocks, hits = {}, {metric.name: np.zeros(levels) for metric in metrics}
    for metric in metrics:
        sides = [sums[..., facts.index(term.fact), :] for term in metric.terms]
        sides += [] if metric.denominator else [counts[..., 1:].repeat(levels, axis=-1)]
        blocks[metric.name] = np.concatenate([counts[..., :1], *sides], axis=-1)
    for (name, _, _, level), row in products.items():
        if name in hits:
            hits[name][level] += row[-1]
    return replace(column, blocks=blocks, hits=hits)
