"""Each experiment's breakdowns: the moments in each level, and the sums by block that tie levels together."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from abkit.engine.base import Row
from abkit.measure.batch import Batch
from abkit.measure.impressions import Impressions, facts_of
from abkit.measure.levels import Levels
from abkit.measure.moments import moments
from abkit.model.metric import Fact, Metric
from abkit.model.summary import ImpressionColumn, Summary
from abkit.names import plain_name


@dataclass(frozen=True)
class Blocks:
    """`sizes` has the units and the users in each block, phase and variant. `places` has each block's place in it."""

    sizes: np.ndarray
    places: dict[int, int]


def with_breakdowns(batch: Batch, summaries: Mapping[str, Summary], columns: Sequence[Levels]) -> dict[str, Summary]:
    summaries = dict(summaries)
    stored = [column.stored for column in columns if column.stored]
    blocks: dict[str, Blocks] = {}
    for column in columns:
        metrics = {name: _split_by(column, columns, summary) for name, summary in summaries.items()}
        if not any(metrics.values()):
            continue
        facts = facts_of(metrics)
        sums = [f"CAST(sum(f{n}) AS DOUBLE)" for n in range(len(facts))]
        sums += [f"count(nullif(f{n}, 0))" for n in range(len(facts))]
        cells = moments(batch, metrics, by=Impressions(column, stored))
        blocks = blocks or _blocks(batch)
        rows = _by_block(batch, f"level, {', '.join(sums)} FROM level_units GROUP BY 1, 2, 3, 4")
        batch.engine.discard("level_units")
        for name, summary in summaries.items():
            planned = summary.design.plan.breakdowns
            is_named = column.name in map(plain_name, planned or ())
            is_usual = planned != () if column.only else planned is None and column.unasked
            if rows[name] and metrics[name] and (is_named or is_usual):
                breakdown = ImpressionColumn(
                    column.name, column.labels, bool(column.items), is_named, column.flatters, column.of_plays
                )
                breakdown = _with_blocks(breakdown, metrics[name], facts, rows[name], blocks[name])
                breakdowns = (*summary.breakdowns, breakdown)
                summaries[name] = replace(summary, cells=summary.cells | cells[name], breakdowns=breakdowns)
    return summaries


def _split_by(column: Levels, columns: Sequence[Levels], summary: Summary) -> list[Metric]:
    """A column that is meant for some metrics splits them in the place of any other of its name."""
    if column.of_plays:
        is_wanted = column.flatters or summary.diagnostics.automatic
        return [metric for metric in summary.metrics if is_wanted and metric.by_play and metric.name in column.only]
    taken = {name for other in columns if other.name == column.name for name in other.only}
    metrics = [metric for metric in summary.metrics if metric.by_impression]
    return [metric for metric in metrics if (metric.name in column.only if column.only else metric.name not in taken)]


def _by_block(batch: Batch, rest_of_query: str) -> dict[str, list[Row]]:
    """Each experiment's rows. They begin with the variant's place, the phase and the block."""
    rows = defaultdict(list)
    for name, variant, row in batch.rows(f"SELECT arm, entry_phase, block, {rest_of_query}"):
        rows[name].append((batch.designs[name].variants.index(variant), *row))
    return rows


def _blocks(batch: Batch) -> dict[str, Blocks]:
    rows, blocks = _by_block(batch, "count(DISTINCT unit_key), count(*) FROM unit_blocks GROUP BY 1, 2, 3"), {}
    for name, design in batch.designs.items():
        places = {block: n for n, block in enumerate(sorted({row[2] for row in rows[name]}))}
        sizes = np.zeros((len(places), max(len(design.window.phases), 1), len(design.variants), 2))
        for variant, phase, block, units, users in rows[name]:
            sizes[places[block], phase, variant] = units, users
        blocks[name] = Blocks(sizes, places)
    return blocks


def _with_blocks(
    column: ImpressionColumn, metrics: Sequence[Metric], facts: Sequence[Fact], rows: Sequence[Row], blocks: Blocks
) -> ImpressionColumn:
    levels = len(column.levels)
    sums = np.zeros((*blocks.sizes.shape[:3], len(facts), levels))
    units_with_any = np.zeros((len(facts), levels))
    for variant, phase, block, level, *values in rows:
        sums[blocks.places[block], phase, variant, :, level] = values[: len(facts)]
        units_with_any[:, level] += values[len(facts) :]
    units, users = blocks.sizes[..., :1], blocks.sizes[..., 1:]
    by_metric, hits = {}, {}
    for metric in metrics:
        sides = [sums[..., facts.index(term.fact), :] for term in metric.terms]
        sides += [] if metric.denominator else [users.repeat(levels, axis=-1)]
        by_metric[metric.name] = np.concatenate([units, *sides], axis=-1)
        hits[metric.name] = units_with_any[facts.index(metric.terms[0].fact)]
    return replace(column, blocks=by_metric, hits=hits)
