"""Ranking and diversity metrics of the lists that were served, with a click as the sign of relevance."""

import math

from abkit.engine.moments import Population, query_moments
from abkit.engine.sums import decimal
from abkit.online.builtin import linked_events
from abkit.online.effects import plain_fields
from abkit.online.measure import Arm, arm_of
from abkit.online.spread import Measure, measure_spread, sample_items
from abkit.online.trial import Trial
from abkit.quoting import case, literal
from abkit.results.analysis import Good, OfflineRow
from abkit.stats import concentration

DIVERSITY = (
    Measure("served_coverage", "", "", "rate", "up", concentration.coverage),
    Measure("served_entropy", "", "", "number", "up", concentration.entropy),
    Measure("served_gini", "", "", "number", "down", concentration.gini),
)
# Served lists are short, and the ideal DCG is spelled out for each count of clicks up to here.
MAX_K = 100


def served_metrics(trial: Trial, catalogue: int, first_position: int) -> list[OfflineRow]:
    filled = trial.log.filled.get("impression")
    if not filled or not filled["position"]:
        return []
    found: dict[str, tuple[Good, dict[str, Arm]]] = {}
    if "click" in linked_events(trial.log.filled):
        found |= {name: ("up", arms) for name, arms in _ranking(trial, first_position).items()}
    if filled["item_id"]:
        sample = sample_items(
            trial, "SELECT participant, item_key FROM shown WHERE since_entry >= 0 AND item_key IS NOT NULL", catalogue
        )
        found |= {m.name: (m.good, measure_spread(trial, m, sample).arms) for m in DIVERSITY}
    return [
        OfflineRow(
            name=name, variant=variant, good=good, **plain_fields(arms[trial.control], arms[variant], trial.alpha)
        )
        for name, (good, arms) in found.items()
        for variant in trial.treatments
    ]


def _ranking(trial: Trial, first_position: int) -> dict[str, dict[str, Arm]]:
    """A list is the impressions that share an impression_id or, where each has its own, a timestamp."""
    engine = trial.engine
    shared_ids = trial.log.filled["impression"]["impression_id"] and engine.rows(
        "SELECT 1 FROM shown WHERE since_entry >= 0 AND impression_id IS NOT NULL"
        " GROUP BY participant, impression_id HAVING min(position) < max(position) LIMIT 1"
    )
    rank = f"(position + {1 - first_position})"
    per_list: list[str] = []
    per_user: dict[str, str] = {}
    for k in sorted({min(k, MAX_K) for k in trial.config.offline.k}):
        ideal = {n: literal(sum(1 / math.log2(r + 1) for r in range(1, n + 1))) for n in range(1, k + 1)}
        best = case(f"least(count(*), {k})", ideal, "NULL")
        values = {
            "precision": f"count(CASE WHEN {rank} <= {k} THEN 1 END) / {k}",
            "hit_rate": f"CASE WHEN min({rank}) <= {k} THEN 1 END",
            "mrr": f"CASE WHEN min({rank}) <= {k} THEN 1 / min({rank}) END",
            "ndcg": f"sum(CASE WHEN {rank} <= {k} THEN CAST(1e12 / log2({rank} + 1) AS BIGINT) END) / 1e12 / {best}",
        }
        per_list += [f"{sql} AS {name}_{k}" for name, sql in values.items()]
        per_user |= {f"served_{name}@{k}": f"{name}_{k}" for name in values}
    sums = ", ".join(f"CAST(sum({decimal(column)}) AS DOUBLE) AS {column}" for column in per_user.values())
    engine.cache(
        "served_lists",
        f"""WITH lists AS (
            SELECT participant, count(*) AS items FROM shown WHERE since_entry >= 0 AND position >= 0
            GROUP BY participant, {"impression_id" if shared_ids else "since_entry"}
        ),
        clicked AS (
            SELECT participant, {", ".join(per_list)} FROM outcomes WHERE shown_at >= 0 AND clicked AND position >= 0
            GROUP BY participant, {"impression_id" if shared_ids else "shown_at"}
        )
        SELECT * FROM (SELECT participant, variant, unit_id FROM participants WHERE {trial.own}) AS own
        LEFT JOIN (SELECT participant, count(*) AS lists, sum(items) AS items FROM lists GROUP BY 1) AS a
            USING (participant)
        LEFT JOIN (SELECT participant, {sums} FROM clicked GROUP BY 1) AS b USING (participant)
        ORDER BY participant""",
    )
    if not engine.rows("SELECT sum(items) >= 1.5 * sum(lists) FROM served_lists")[0][0]:
        return {}
    requests = {name: [f"coalesce({column}, 0)", "coalesce(lists, 0)"] for name, column in per_user.items()}
    found = query_moments(engine, Population("served_lists", trial.population.clustered), requests)
    return {name: {v: arm_of(found[name].get((v, "")), False) for v in trial.users} for name in requests}
