"""Ranking metrics of the lists that were served, with a click as the sign of relevance."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from abkit.engine.files import query_sql
from abkit.measure.batch import Batch, Cells, no_cells
from abkit.quoting import case, literal

# Served lists are short, and the ideal DCG is spelled out for each count of clicks up to here.
MAX_K = 100
# Impressions come in lists if these have at least this many items on average.
LIST_LENGTH = 1.5


def _scores(k: int) -> dict[str, str]:
    ideal = {n: literal(sum(1 / math.log2(rank + 1) for rank in range(1, n + 1))) for n in range(1, k + 1)}
    gains = f"sum(CASE WHEN rank <= {k} THEN CAST(1e12 / log2(rank + 1) AS BIGINT) END) / 1e12"
    return {
        "precision": f"count(CASE WHEN rank <= {k} THEN 1 END) / {k}",
        "hit_rate": f"CASE WHEN min(rank) <= {k} THEN 1 END",
        "mrr": f"CASE WHEN min(rank) <= {k} THEN 1 / min(rank) END",
        "ndcg": f"{gains} / {case(f'least(count(*), {k})', ideal, 'NULL')}",
    }


def served_cells(batch: Batch, ks: Sequence[int], first_positions: Mapping[str, int]) -> Cells:
    engine = batch.engine
    depths = sorted({min(k, MAX_K) for k in ks})
    shared_ids = batch.log.filled["impression"]["impression_id"] and engine.rows(
        query_sql("attribution/shared_list_ids")
    )
    scores = {f"served_{name}@{k}": (f"{name}_{k}", sql) for k in depths for name, sql in _scores(k).items()}
    spans = {
        "to_rank": batch.by_arm({name: 1 - first for name, first in first_positions.items()}),
        "scores": ", ".join(f"{sql} AS {column}" for column, sql in scores.values()),
        # Whole numbers add up to the same sum in any order.
        "sums": ", ".join(f"sum(CAST(round({c} * 1e12) AS BIGINT)) / 1e12 AS {c}" for c, _ in scores.values()),
    }
    engine.scratch_table("served_lists", query_sql("attribution/served_lists", by_id=bool(shared_ids), **spans))
    spare: Counter[str] = Counter()
    for experiment, _, (lists, items) in batch.rows(
        "SELECT arm, sum(lists), sum(items) FROM served_lists GROUP BY arm"
    ):
        spare.update({experiment: (items or 0) - LIST_LENGTH * (lists or 0)} if lists else {})
    requests = {name: [f"coalesce({column}, 0)", "coalesce(lists, 0)"] for name, (column, _) in scores.items()}
    cells = batch.cells(requests, relation="served_lists")
    kept = {name: moments for name, moments in cells.items() if name in spare and spare[name] >= 0}
    return no_cells() | kept
