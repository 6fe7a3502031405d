"""Write the list of facts into the views that add them up: by day, by period, by user and by variant."""

from collections.abc import Sequence

from abkit.engine.views import listed, view_sql
from abkit.online.builtin import COUNTS
from abkit.online.metric import Fact, Metric
from abkit.quoting import identifier, literals


def facts_of(metrics: Sequence[Metric]) -> list[Fact]:
    terms = [term for metric in metrics for term in (*metric.terms, metric.history) if term]
    return list(dict.fromkeys([*COUNTS.values(), *(term.fact for term in terms)]))


def user_days(facts: Sequence[Fact]) -> str:
    spans = {}
    for source in ("actions", "outcomes", "user_events"):
        if columns := [_daily(fact) for fact in facts if fact.daily and fact.source == source]:
            spans[source] = listed(columns)
    if own := spans.get("user_events"):
        spans |= {"user_events": listed(["", own]), "has_own_metrics": "true"}
    return view_sql("user_days", **spans)


def _daily(fact: Fact) -> str:
    return f"{f'CAST({fact.daily} AS INTEGER)' if fact.whole else fact.daily} AS {identifier(fact.name)}"


def user_totals(facts: Sequence[Fact]) -> str:
    totals = [
        f"CAST({fact.total or f'sum({identifier(fact.name)})'} AS {'BIGINT' if fact.whole else 'DOUBLE'})"
        f" AS {identifier(fact.name)}"
        for fact in facts
        if fact.total or fact.daily
    ]
    return view_sql("user_totals", totals=listed(totals))


def user_facts(facts: Sequence[Fact], entry_day: str) -> str:
    return view_sql(
        "user_facts",
        since_entry=listed([identifier(fact.name) for fact in facts]),
        before_entry=listed([f"{identifier(fact.name)} AS {identifier('pre_' + fact.name)}" for fact in facts]),
        entry_day=entry_day,
    )


def variant_metrics(metrics: Sequence[Metric], unmet: dict[str, dict[str, str]], winsorize: dict[str, float]) -> str:
    """`unmet` has, for each experiment, the needs that it cannot meet whatever its counts."""
    ratios, caps = [], [""]
    for number, metric in enumerate(metric for metric in metrics if not metric.quantile):
        if quantiles := metric.cap_queries(winsorize.get(metric.name)):
            names = [f"cap_{number}_{side}" for side in range(len(quantiles))]
            caps += [f"{sql} AS {name}" for sql, name in zip(quantiles, names, strict=True)]
            metric = metric.capped(names)
        x, y = metric.variables()
        counts = [f"sum({COUNTS[need].name})" for need in metric.needs if need in COUNTS]
        counts += [f"count({identifier(metric.numerator.fact.name)})"] if metric.custom else []
        conditions = [f"sum({count}) OVER (PARTITION BY experiment) > 0" for count in counts]
        if lacking := [name for name, needs in unmet.items() if not needs.keys().isdisjoint(metric.needs)]:
            conditions.append(f"experiment NOT IN ({literals(lacking)})")
        ratio = f"CAST(sum({x}) AS DOUBLE) / nullif(CAST(sum({y}) AS DOUBLE), 0)"
        ratio = f"CASE WHEN {' AND '.join(conditions)}\n        THEN {ratio} END" if conditions else ratio
        name = f"{metric.name}_metric" if metric.name in ("users", "variant", "experiment") else metric.name
        ratios.append(f"{ratio} AS {identifier(name)}")
    spans = {"metrics": listed(ratios, indent=4), "caps": listed(caps)} if ratios else {}
    return view_sql("variant_metrics", **spans)
