"""How the errors of a slice's levels move together, where they share users, clusters or times."""

import itertools
from collections.abc import Sequence

import numpy as np

from abkit.engine.files import query_sql
from abkit.engine.sums import decimal
from abkit.measure.batch import Batch
from abkit.measure.blocks import blocks_query
from abkit.measure.impressions import BLOCKS, STRETCHES
from abkit.measure.slices.column import Whole
from abkit.measure.summaries import Summaries
from abkit.model.moments import Vector


def level_blocks(
    whole: Whole, batch: Batch, summaries: Summaries, levels: Sequence[tuple[int, int]], of_rows: bool
) -> dict[str, Vector]:
    """For each metric, by block, phase and variant: the units, each level's numerator, and each one's denominator.

    `levels` has the crossed codes of each one's users and rows. It is empty if those are independent.
    """
    design = whole.summary.design
    shares_users = len({rows for _, rows in levels}) > 1
    variables = batch.variables({name: summary.metrics for name, summary in summaries.items()})
    if len(levels) < 2 or not variables or not (shares_users or design.clustered or design.window.reentry):
        return {}
    place = {sql: n for n, sql in enumerate(dict.fromkeys(itertools.chain(*variables.values())))}
    whole_numbers = {
        sql
        for metric in next(iter(summaries.values())).metrics
        if not metric.caps
        for term, sql in zip(metric.terms, variables.get(metric.name, ()), strict=False)
        if term.is_whole
    }
    exact = {sql: sql if sql in (*whole_numbers, "1") else decimal(f"nullif({sql}, 0)") for sql in place}
    query = query_sql(
        "slices/level_blocks",
        blocks=blocks_query(whole.batch, design, BLOCKS, STRETCHES),
        facts="slice_row_facts" if of_rows else "slice_facts",
        row_level="row_level" if of_rows else "CAST(0 AS INTEGER)",
        sums=", ".join(f"CAST(sum({exact[sql]}) AS DOUBLE) AS v{n}" for sql, n in place.items()),
        names=", ".join(f"v{n}" for n in place.values()),
    )
    rows = batch.engine.rows(query)
    numbers = {block: n for n, block in enumerate(sorted({row[2] for row in rows}))}
    order = {level: n for n, level in enumerate(levels)}
    shape = len(numbers), max(len(design.window.phases), 1), len(design.variants)
    sizes, sums = np.zeros((*shape, 1)), np.zeros((*shape, len(place), len(levels)))
    for variant, phase, block, units, user_level, row_level, *values in rows:
        at = numbers[block], phase, design.variants.index(variant)
        sizes[at] = units
        sums[at][:, order[user_level, row_level]] = [value or 0 for value in values]
    return {
        name: np.concatenate([sizes, *(sums[..., place[sql], :] for sql in sides)], axis=-1)
        for name, sides in variables.items()
    }
