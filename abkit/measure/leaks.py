"""Pasts that give the outcome away, because they were exported only for the users who had that outcome."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from abkit.measure.batch import Batch
from abkit.metrics.variables import past_columns
from abkit.model.metric import Metric
from abkit.model.summary import Leak
from abkit.quoting import identifier

# No user with a past lacks the outcome. That is a sign only if chance would give at least this many.
EXPECTED = 20


@dataclass(frozen=True)
class Suspicion:
    """SQL for the users `among` whom to look, for those of them with a past, and for those with no outcome."""

    leak: Leak
    among: str
    has_past: str
    lacks_outcome: str


def find_leaks(batch: Batch, metrics: Sequence[Metric]) -> dict[str, tuple[Leak, ...]]:
    """By experiment. A join on the test's buyers fills in past orders for buyers alone, and adjusting for those would
    take the effect on buying for a chance imbalance."""
    if not batch.has_history and not batch.log.per_user:
        return {}
    suspicions = [suspicion for metric in metrics for suspicion in _suspicions(metric, batch.log.per_user)]
    if not suspicions:
        return {}
    conditions = [
        " AND ".join((one.among, *more))
        for one in suspicions
        for more in ((), (one.has_past,), (one.lacks_outcome,), (one.has_past, one.lacks_outcome))
    ]
    place = {condition: number for number, condition in enumerate(dict.fromkeys(conditions))}
    aggregates = ", ".join(f"count(CASE WHEN {condition} THEN 1 END)" for condition in place)
    counts: dict[str, list[list[int]]] = defaultdict(list)
    for name, _, row in batch.rows(batch.sql("metrics/by_arm", aggregates=aggregates)):
        counts[name].append([row[place[condition]] for condition in conditions])
    leaks = {}
    for name, by_variant in counts.items():
        users, with_past, lacking, both = np.sum(by_variant, axis=0).reshape(-1, 4).T
        gives_away = (both == 0) & (with_past * lacking >= EXPECTED * np.maximum(users, 1))
        leaks[name] = tuple(one.leak for one, is_leak in zip(suspicions, gives_away, strict=True) if is_leak)
    return leaks


def _suspicions(metric: Metric, per_user: bool) -> list[Suspicion]:
    if metric.history and not per_user:
        # Its past is another metric's.
        return []
    suspicions = []
    for term, column in zip(metric.terms, past_columns(metric, per_user), strict=False):
        outcome, past = identifier(term.fact.name), identifier(column)
        counted = f"{outcome} IS NOT NULL" if metric.skips_empty else "true"
        suspicions.append(Suspicion(Leak(metric.label, column), counted, f"{past} <> 0", f"coalesce({outcome}, 0) = 0"))
        if per_user:
            leak = Leak(metric.label, column, to_itself=not metric.skips_empty)
            suspicions.append(Suspicion(leak, "true", f"{past} IS NOT NULL", f"{outcome} IS NULL"))
    return suspicions
