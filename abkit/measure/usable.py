"""Which metrics each experiment can give, and where they are capped."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import msgspec

from abkit.config.settings import Config, Experiment
from abkit.measure.batch import Batch, Metrics, distinct
from abkit.metrics.builtin import counts
from abkit.metrics.variables import cap_quantiles
from abkit.model.metric import Metric
from abkit.model.moments import Moments
from abkit.model.summary import Slice
from abkit.quoting import identifier


@dataclass(frozen=True)
class EventCounts:
    """By kind and variant: the events since entry, and the users with any. `matched` names your metrics with a row.

    `followed_us` has the longest that a user of each variant has been followed.
    """

    events: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    reached: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    matched: set[str] = field(default_factory=set)
    followed_us: dict[str, int] = field(default_factory=dict)


def count_events(batch: Batch, metrics: Sequence[Metric]) -> dict[str, EventCounts]:
    """The kind "history" counts the events before entry."""
    columns = {kind: fact.name for kind, fact in counts().items()} | {"history": "pre_all_events"}
    custom = [metric for metric in metrics if metric.custom]
    aggregates = [f"coalesce(sum({name}), 0), count(nullif({name}, 0))" for name in columns.values()]
    aggregates += [f"count({identifier(metric.terms[0].fact.name)})" for metric in custom]
    by_experiment = {name: EventCounts() for name in batch.designs}
    query = batch.sql("metrics/by_arm", aggregates=", ".join(["max(followed_us)", *aggregates]))
    for experiment, variant, (followed_us, *row) in batch.rows(query):
        counted = by_experiment[experiment]
        counted.followed_us[variant] = followed_us
        for n, kind in enumerate(columns):
            counted.events[kind][variant], counted.reached[kind][variant] = row[2 * n : 2 * n + 2]
        counted.matched.update(metric.name for metric, n in zip(custom, row[2 * len(columns) :], strict=True) if n)
    return by_experiment


def own_plan(config: Config, name: str, plan: Experiment, metrics: Sequence[Metric]) -> Experiment:
    """A guardrail that is set for all experiments guards those to which its metric belongs."""
    if not plan.guardrails or config.experiments.get(name, Experiment()).guardrails:
        return plan
    elsewhere = {metric.name for metric in metrics if not metric.belongs_to(name)}
    guardrails = {metric: margin for metric, margin in plan.guardrails.items() if metric not in elsewhere}
    return msgspec.structs.replace(plan, guardrails=guardrails)


def unmet_needs(
    metrics: Sequence[Metric], name: str, plan: Experiment, counted: EventCounts, unmet: Collection[str]
) -> dict[Metric, str | None]:
    """What each metric lacks, if anything. One of other experiments is mentioned only if this one's plan names it."""
    named = {plan.primary, *(plan.guardrails or ())}
    return {
        metric: _unmet_need(metric, counted, unmet) if metric.belongs_to(name) else "elsewhere"
        for metric in metrics
        if metric.belongs_to(name) or metric.name in named
    }


def with_nothing_to_divide(metrics: Sequence[Metric], cells: Mapping[tuple[str, Slice, str], Moments]) -> set[str]:
    """The describing metrics whose denominator is zero in every variant."""
    divided = {name for (name, *_), moments in cells.items() if moments.sums[1]}
    return {metric.name for metric in metrics if metric.describes and metric.name not in divided}


def why_no_value(metric: Metric) -> str:
    if "debut" in metric.needs:
        return "debut"
    return "follow_up" if metric.follow_us else "value"


def _unmet_need(metric: Metric, counted: EventCounts, unmet: Collection[str]) -> str | None:
    absent = {kind for kind, events in counted.events.items() if not events.total()}
    if metric.follow_us and metric.follow_us > max(counted.followed_us.values(), default=0):
        absent.add("follow_up")
    need = next((need for need in metric.needs if need in absent or need in unmet), None)
    return need or ("match" if metric.custom and metric.name not in counted.matched else None)


def winsorised(batch: Batch, metrics: Metrics, shares: Mapping[str, float]) -> dict[str, list[Metric]]:
    """The metrics with each experiment's caps."""
    quantiles = {m.name: sql for m in distinct(metrics) if (sql := cap_quantiles(m, shares.get(m.name)))}
    caps: dict[tuple[str, str], tuple[float, ...]] = {}
    if quantiles:
        listed = ", ".join(sql for sides in quantiles.values() for sql in sides)
        for experiment, *row in batch.engine.rows(batch.sql("metrics/caps", quantiles=listed)):
            values = iter(row)
            caps |= {(experiment, name): tuple(next(values) for _ in sides) for name, sides in quantiles.items()}
    caps = {key: limits for key, limits in caps.items() if None not in limits}
    return {
        name: [replace(m, caps=caps.get((name, m.name), ())) for m in of_experiment]
        for name, of_experiment in metrics.items()
    }
