"""From `events` to the views: enrol the users, then fill in and create the rest."""

from dataclasses import dataclass

from abkit.config.settings import Config
from abkit.engine.base import Engine
from abkit.events.money import Money
from abkit.events.prepare import Log
from abkit.measure import views
from abkit.measure.builtin import linked_events
from abkit.measure.catalogue import catalogue
from abkit.measure.levels import Levels, choose_levels
from abkit.measure.row_sql import row_expression
from abkit.measure.segment_columns import kept_columns, segment_spans
from abkit.measure.sessions import session_spans
from abkit.measure.spans import gaps_span
from abkit.measure.timeline import Enroller, Filters, Timeline, entry_spans
from abkit.measure.variables import around_gaps
from abkit.model.design import Window
from abkit.model.metric import Metric
from abkit.model.summary import Cut
from abkit.quoting import identifier, literals
from abkit.schema.named import columns_in_sql


@dataclass(frozen=True)
class Built:
    """`unmet` has, for each experiment, the needs of metrics that it cannot meet whatever its counts.

    `breakdown_cuts` concern the experiments that name no breakdowns.
    """

    timeline: Timeline
    metrics: list[Metric]
    unmet: dict[str, set[str]]
    queries: dict[str, str]
    breakdowns: list[Levels]
    breakdown_cuts: list[Cut]


def build(
    engine: Engine, log: Log, config: Config, money: Money, control: str | None, create: bool, everyone: bool
) -> Built:
    if config.has_sql:
        engine.confine()
    triggers = {
        name: row_expression(engine, log, trigger, "trigger", "BOOLEAN")
        for name in log.experiments
        if (trigger := config.plan(name).trigger)
    }
    metrics, filters = catalogue(engine, log, config), Filters(_exclusion(engine, log, config), triggers)
    timeline = Enroller(engine, log, config, filters, control).enrol(everyone)
    metrics = [around_gaps(metric, timeline.windows) for metric in metrics]
    unmet = {name: _unmet_needs(log, window, money) for name, window in timeline.windows.items()}
    spans = (
        views.metric_spans(metrics, config, unmet)
        | entry_spans(timeline, log, filters)
        | {
            "user_events": {"day": timeline.day("at_us", config.time_zone)} | gaps_span(timeline.windows),
            "user_segments": segment_spans(kept_columns(log, config)),
        }
    )
    spans["user_facts"]["entry_day"] = timeline.day("entered_us", config.time_zone)
    if len(log.experiments) == 1:
        spans["user_events"]["own_experiment"] = "true"
    for name, own in session_spans(engine, log).items():
        spans[name] = spans.get(name, {}) | own
    breakdowns: list[Levels] = []
    cuts: list[Cut] = []
    absent = [] if any(n["impression_id"] for n in log.filled.values()) else ["impression_id"]
    if create:
        views.create_views(engine, views.view_queries(spans), views.BEFORE_SHOWN, absent)
        first_us = min((window.first_us for window in timeline.windows.values()), default=0)
        if not everyone:
            breakdowns, cuts = choose_levels(engine, log, config, first_us)
        spans["shown"] = {"levels": "".join(f", {own.code} AS {own.stored}" for own in breakdowns if own.stored)}
        order = [
            *(own.code for own in breakdowns if own.stored),
            *map(identifier, sorted(columns_in_sql(config) & {*log.extras})),
        ]
        spans["credited_impressions"]["tie_break"] = ", ".join([*order, "slot"])
        views.create_views(engine, views.view_queries(spans), views.FROM_SHOWN, absent)
    return Built(timeline, metrics, unmet, views.view_queries(spans), breakdowns, cuts)


def _exclusion(engine: Engine, log: Log, config: Config) -> str:
    conditions = (
        [f"{'person_id' if log.switchback else 'user_id'} IN ({literals(config.users.exclude)})"]
        if config.users.exclude
        else []
    )
    if config.users.exclude_where:
        conditions.append(row_expression(engine, log, config.users.exclude_where, "users.exclude_where", "BOOLEAN"))
    return " OR ".join(conditions) or "false"


def _unmet_needs(log: Log, window: Window, money: Money) -> set[str]:
    met = {
        "currency": not money.mixed(window.first_us, window.end_us),
        "purchase_link": "purchase" in linked_events(log.filled),
        "purchase_item": "purchase" in log.filled and log.filled["purchase"]["item_id"],
        "time": log.timed and not log.row_units and not log.filled.keys() <= {"assignment", "profile"},
        "browsing": bool(log.filled.keys() - {"assignment", "profile", "purchase", "refund"}),
        "entry": window.entries_known,
    }
    return {need for need, is_met in met.items() if not is_met} | ({"time", "entry"} if log.switchback else set())
