"""Sums by block of units, for designs whose units are few, or depend on each other."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from abkit.clock import HOUR
from abkit.engine.files import query_sql
from abkit.engine.sums import decimal
from abkit.measure.batch import Batch
from abkit.model.design import Design
from abkit.model.moments import Vector
from abkit.quoting import literal

BLOCKS, STRETCHES = 1000, 4000


def is_dealt_by_draw(design: Design) -> bool:
    """Whether `user_draws` gives the blocks: each unit is in one variant and phase, and independent of the rest."""
    return not design.units_are_slots and not design.window.reentry


def blocks_query(batch: Batch, design: Design, blocks: int = BLOCKS, stretches: int = STRETCHES) -> str:
    """A query for each participant's block: one of some random `blocks` or, for slots, `stretches` of time.

    With few units, each has its own.
    """
    where = f"WHERE experiment = {literal(design.name)}"
    if design.units_are_slots:
        first = design.window.first_us
        span = min(design.log_end_us, design.window.end_us) - design.window.first_us
        width = design.slot_us or HOUR // 12
        width *= span // (width * stretches) + 1
        origin = first // width * width
        return f"SELECT participant, greatest(entered_us - {origin}, 0) // {width} AS block FROM {batch.facts} {where}"
    if design.window.reentry:
        draw = "dense_rank() OVER (ORDER BY md5(unit_id), unit_id)"
        return f"SELECT participant, {draw} % {blocks} AS block FROM {batch.facts} {where}"
    return f"SELECT participant, draw % {blocks} AS block FROM {batch.draws} {where}"


def block_sums(batch: Batch, design: Design, requests: Mapping[str, Sequence[str]]) -> dict[str, Vector]:
    """For each request: by block, phase and variant, the units and then the sum of each variable."""
    if not requests or not (design.clustered or design.window.reentry):
        return {}
    place = {sql: n for n, sql in enumerate(dict.fromkeys(itertools.chain(*requests.values())))}
    rows = batch.engine.rows(
        query_sql(
            "metrics/blocks",
            users=batch.users,
            blocks=blocks_query(batch, design),
            variables=", ".join(f"sum({decimal(sql)}) AS v{n}" for sql, n in place.items()),
            sums=", ".join(f"count(v{n}), CAST(sum(v{n}) AS DOUBLE)" for n in place.values()),
        )
    )
    numbers = {block: n for n, block in enumerate(sorted({row[2] for row in rows}))}
    sums = np.zeros((len(numbers), max(len(design.window.phases), 1), len(design.variants), 2 * len(place)))
    for arm, phase, block, *values in rows:
        sums[numbers[block], phase, design.variants.index(batch.arms[arm][1])] = [value or 0 for value in values]
    return {
        name: sums[..., [2 * place[variables[0]], *(2 * place[sql] + 1 for sql in variables)]]
        for name, variables in requests.items()
    }
