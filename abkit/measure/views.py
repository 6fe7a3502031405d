"""Fill in the views of sql/ for a log and its metrics, and create them."""

from collections.abc import Collection, Mapping, Sequence

from abkit.clock import DAY, HOUR
from abkit.config.settings import Config
from abkit.engine.base import Engine
from abkit.engine.files import listed, view_sql
from abkit.measure.builtin import counts, part_facts
from abkit.measure.variables import cap_quantiles, variables
from abkit.model.metric import Fact, Metric
from abkit.quoting import identifier, literals

# In the order in which they build on each other. The first three are made while users are enrolled.
VIEWS = (
    *("settings", "other_variants", "entries", "definitions", "arms", "participants", "user_draws", "item_keys"),
    *("refunds", "user_events", "user_segments", "shown", "actions", "named_credits", "credits", "outcomes"),
    *("credited_impressions", "sessions", "marked_events", "user_days", "user_totals", "user_facts", "variant_metrics"),
)
# Those up to `shown` tell which columns it must keep for the breakdowns.
BEFORE_SHOWN, FROM_SHOWN = VIEWS[3 : VIEWS.index("shown")], VIEWS[VIEWS.index("shown") :]
# Views that many queries read are computed once. A --db file also keeps the rows of the small ones.
KEPT = ("entries", "arms", "participants", "user_facts")
CACHED = (
    "user_draws",
    "item_keys",
    "refunds",
    "shown",
    "actions",
    "named_credits",
    "outcomes",
    "user_days",
    "user_totals",
    "user_segments",
)

Spans = dict[str, dict[str, str]]


def view_queries(spans: Spans) -> dict[str, str]:
    return {name: view_sql(name, **spans.get(name, {})) for name in VIEWS}


def create_views(engine: Engine, queries: dict[str, str], names: Sequence[str], absent: Collection[str]) -> None:
    """`absent` are the columns of `events` that no row fills."""
    age = {"event_age": f"CASE WHEN since_entry < 0 THEN -1 ELSE CAST(since_entry // {DAY} AS INTEGER) END"}
    empty = {"impression_id": "CAST(NULL AS VARCHAR)"} if "impression_id" in absent else {}
    derived = {"shown": age | empty, "actions": age | empty, "outcomes": empty}
    for name in names:
        if name in CACHED:
            engine.cache(name, queries[name], derived.get(name, {}))
        else:
            (engine.table if name in KEPT else engine.view)(name, queries[name])


def metric_spans(metrics: Sequence[Metric], config: Config, unmet: Mapping[str, Collection[str]]) -> Spans:
    """`unmet` has, for each experiment, the needs that it cannot meet whatever its counts."""
    terms = [term for metric in metrics for term in (*metric.terms, metric.history) if term]
    facts = list(dict.fromkeys([*counts().values(), *(term.fact for term in terms), *part_facts().values()]))
    rules, marked = config.definitions, [fact for fact in facts if fact.over == "marked_events"]
    names = [identifier(fact.name) for fact in facts]
    return {
        "definitions": {
            "click_window": str(round(rules.click_window_hours * HOUR)),
            "purchase_window": str(round(rules.purchase_window_days * DAY)),
        },
        "user_days": _user_days(facts),
        "credited_impressions": {"wanted": str(any(fact.over == "credited_impressions" for fact in facts)).lower()},
        "marked_events": _marked_events(marked, any(own.per == "session" for own in config.metrics.values())),
        "user_totals": {
            "totals": listed(_total(fact) for fact in facts if fact.daily or fact.over == "user_days"),
            "marked_events": "".join(f", {fact.sql} AS {identifier(fact.name)}" for fact in marked),
        },
        "user_facts": {
            "since_entry": listed(names),
            "before_entry": listed(f"{identifier(f.name)} AS {identifier('pre_' + f.name)}" for f in facts),
        },
        "variant_metrics": _variant_metrics([m for m in metrics if m.is_ratio], config.statistics.winsorize, unmet),
    }


def _user_days(facts: Sequence[Fact]) -> dict[str, str]:
    columns: dict[str, list[str]] = {"actions": [], "outcomes": [], "user_events": [""], "credited_impressions": [""]}
    for fact in (fact for fact in facts if fact.over in columns):
        columns[fact.over].append(
            f"{f'CAST({fact.sql} AS INTEGER)' if fact.whole else fact.sql} AS {identifier(fact.name)}"
        )
    spans = {view: listed(aggregates) for view, aggregates in columns.items()}
    spans["outcomes"] = spans["outcomes"] or "count(*) AS outcomes"
    return spans | {"has_own_metrics": "true" if spans["user_events"] else "false"}


def _marked_events(facts: Sequence[Fact], in_sessions: bool) -> dict[str, str]:
    marks = list(dict.fromkeys(mark for fact in facts for mark in fact.marks))
    if not marks:
        return {}
    own, steps = [mark for mark in marks if not mark.depth], "placed"
    for depth in range(1, max(mark.depth for mark in marks) + 1):
        added = ", ".join(f"{mark.sql} AS {mark.name}" for mark in marks if mark.depth == depth)
        steps = f"(SELECT *, {added} FROM {steps}) AS step_{depth}"
    return {
        "marks": "".join(f", {mark.sql} AS {mark.name}" for mark in own),
        "rows": " OR ".join(f"{mark.sql} IS NOT NULL" for mark in own),
        "in_sessions": str(in_sessions).lower(),
        "steps": steps,
    }


def _total(fact: Fact) -> str:
    total = f"sum({identifier(fact.name)})" if fact.daily else fact.sql
    return f"CAST({total} AS {'BIGINT' if fact.whole else 'DOUBLE'}) AS {identifier(fact.name)}"


def _variant_metrics(
    metrics: Sequence[Metric], winsorize: Mapping[str, float], unmet: Mapping[str, Collection[str]]
) -> dict[str, str]:
    ratios, caps = [], [""]
    for number, metric in enumerate(metrics):
        quantiles = cap_quantiles(metric, winsorize.get(metric.name))
        names = [f"cap_{number}_{side}" for side in range(len(quantiles))]
        caps += [f"{sql} AS {name}" for sql, name in zip(quantiles, names, strict=True)]
        x, y = variables(metric, caps=names)
        needed = [f"sum({counts()[need].name})" for need in metric.needs if need in counts()]
        needed += [f"count({identifier(metric.terms[0].fact.name)})"] if metric.custom else []
        conditions = [f"sum({count}) OVER (PARTITION BY experiment) > 0" for count in needed]
        if lacking := [name for name, needs in unmet.items() if any(need in needs for need in metric.needs)]:
            conditions.append(f"experiment NOT IN ({literals(lacking)})")
        ratio = f"CAST(sum({x}) AS DOUBLE) / nullif(CAST(sum({y}) AS DOUBLE), 0)"
        ratio = f"CASE WHEN {' AND '.join(conditions)}\n        THEN {ratio} END" if conditions else ratio
        name = f"{metric.name}_metric" if metric.name in ("users", "variant", "experiment") else metric.name
        ratios.append(f"{ratio} AS {identifier(name)}")
    return {"metrics": listed(ratios or ["count(*) AS user_count"], indent=4), "caps": listed(caps)}
