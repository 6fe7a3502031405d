"""Ask the engine how often items occur, with and without each random group of users."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from abkit.engine.base import Engine

GROUPS = 20


@dataclass(frozen=True)
class Spread:
    """Histograms of item counts: for all users, and without each group."""

    whole: Counter[int]
    without: list[Counter[int]]


def query_spreads(engine: Engine, counts: str, item: str, groups: int = GROUPS) -> dict[str, Spread]:
    """`counts` has one row per variant, user_group and `item`, with the times that it occurs as `n`."""
    found = engine.rows(f"""
        WITH counts AS ({counts}),
        totals AS (SELECT variant, {item}, sum(n) AS total, min(user_group) AS first_group FROM counts GROUP BY 1, 2)
        SELECT variant, user_group, total, n, count(*), count(CASE WHEN user_group = first_group THEN 1 END)
        FROM counts JOIN totals USING (variant, {item}) GROUP BY 1, 2, 3, 4
    """)
    spreads: dict[str, Spread] = defaultdict(lambda: Spread(Counter(), [Counter() for _ in range(groups)]))
    for variant, group, total, in_group, items, first_seen in found:
        spreads[variant].whole[total] += first_seen
        spreads[variant].without[group][total] -= items
        spreads[variant].without[group][total - in_group] += items
    for spread in spreads.values():
        for histogram in spread.without:
            histogram.update(spread.whole)
    return dict(spreads)
