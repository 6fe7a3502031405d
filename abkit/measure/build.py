"""From `events` to the views: enrol the users, then fill in and create the rest."""

from dataclasses import dataclass

from abkit.config.settings import Config
from abkit.engine.base import Engine
from abkit.engine.files import view_sql
from abkit.logs.money import Money
from abkit.logs.prepare import Log
from abkit.measure import views
from abkit.measure.builtin import linked_events
from abkit.measure.catalogue import catalogue
from abkit.measure.custom import row_expression
from abkit.measure.segment_columns import candidate_segments, segment_spans
from abkit.measure.timeline import Timeline, enrol, labels_span, settings_span
from abkit.model.design import Window
from abkit.model.metric import Metric
from abkit.quoting import literals


@dataclass(frozen=True)
class Built:
    """`unmet` has, for each experiment, the needs of metrics that it cannot meet whatever its counts."""

    timeline: Timeline
    metrics: list[Metric]
    unmet: dict[str, set[str]]
    queries: dict[str, str]


def build(engine: Engine, log: Log, config: Config, money: Money, control: str | None, create: bool) -> Built:
    if config.has_sql:
        engine.confine()
    metrics, exclusion = catalogue(engine, log, config), {"exclude": _exclusion(engine, log, config)}
    timeline = enrol(engine, log, config, view_sql("entries", **exclusion), control)
    unmet = {name: _unmet_needs(log, window, money) for name, window in timeline.windows.items()}
    spans = views.metric_spans(metrics, config, unmet) | {
        "settings": settings_span(log, timeline),
        "other_variants": labels_span(timeline),
        "entries": exclusion,
        "user_events": {"day": timeline.day("at_us", config.time_zone)},
        "user_segments": segment_spans(candidate_segments(log, config)),
    }
    spans["user_facts"]["entry_day"] = timeline.day("entered_us", config.time_zone)
    if len(log.experiments) == 1:
        spans["user_events"]["own_experiment"] = "true"
    queries = views.view_queries(spans)
    if create:
        views.create_views(
            engine, queries, [] if any(n["impression_id"] for n in log.filled.values()) else ["impression_id"]
        )
    return Built(timeline, metrics, unmet, queries)


def _exclusion(engine: Engine, log: Log, config: Config) -> str:
    conditions = [f"user_id IN ({literals(config.users.exclude)})"] if config.users.exclude else []
    if config.users.exclude_where:
        conditions.append(row_expression(engine, log, config.users.exclude_where, "users.exclude_where", "BOOLEAN"))
    return " OR ".join(conditions) or "false"


def _unmet_needs(log: Log, window: Window, money: Money) -> set[str]:
    met = {
        "currency": not money.mixed(window.first_us, window.end_us),
        "purchase_link": "purchase" in linked_events(log.filled),
        "purchase_item": "purchase" in log.filled and log.filled["purchase"]["item_id"],
        "time": log.timed and not log.row_units and not log.filled.keys() <= {"assignment", "profile"},
        "entry": window.entries_known,
    }
    return {need for need, is_met in met.items() if not is_met}
