"""Ask the engine how often items occur, with and without each random group of users."""

from collections import Counter, defaultdict
from typing import Any

from abkit.engine.base import Engine
from abkit.engine.files import query_sql
from abkit.model.summary import Spread

GROUPS = 20


def query_spreads(engine: Engine, counts: str, item: str) -> dict[Any, Spread]:
    """`counts` has one row per variant, user_group and `item`, with the times that it occurs as `n`."""
    histograms = engine.rows(query_sql("metrics/item_histograms", counts=counts, item=item))
    spreads: dict[Any, Spread] = defaultdict(lambda: Spread(Counter(), [Counter() for _ in range(GROUPS)]))
    for variant, group, total, in_group, items, first_seen in histograms:
        spreads[variant].whole[total] += first_seen
        spreads[variant].without[group][total] -= items
        spreads[variant].without[group][total - in_group] += items
    for spread in spreads.values():
        for histogram in spread.without:
            histogram.update(spread.whole)
    return dict(spreads)
