"""From `events` to the views: enrol the users, then fill in and create the rest."""

from dataclasses import dataclass, replace
from functools import partial

from abkit.clock import DAY
from abkit.config.settings import Config
from abkit.engine.base import Engine
from abkit.events.money import Money
from abkit.events.prepare import Log
from abkit.measure import views
from abkit.measure.builtin import builtin_metrics, linked_events
from abkit.measure.catalogue import catalogue
from abkit.measure.levels import Levels, choose_levels
from abkit.measure.row_sql import row_expression
from abkit.measure.segment_columns import kept_columns
from abkit.measure.sessions import session_id
from abkit.measure.tables import Filters, design_tables
from abkit.measure.timeline import Enroller, Timeline
from abkit.measure.variables import around_gaps
from abkit.model.design import Window
from abkit.model.metric import Metric
from abkit.model.summary import Cut
from abkit.quoting import identifier, literals
from abkit.schema.named import columns_in_sql

# Printed views spell out a time zone's changes for this long after the log's end, since their table may grow.
PRINTED_AHEAD = 3650 * DAY


@dataclass(frozen=True)
class Built:
    """`unmet` has, for each experiment, the needs of metrics that it cannot meet whatever its counts.

    `breakdown_cuts` concern the experiments that name no breakdowns.
    """

    timeline: Timeline
    metrics: list[Metric]
    unmet: dict[str, set[str]]
    breakdowns: list[Levels]
    breakdown_cuts: list[Cut]


def build(engine: Engine, log: Log, config: Config, money: Money, control: str | None, everyone: bool) -> Built:
    timeline, _, filling = _enrol(engine, log, config, money, control, everyone)
    absent = [] if any(filled["impression_id"] for filled in log.filled.values()) else ["impression_id"]
    views.create_views(engine, filling.queries(views.BEFORE_SHOWN), absent)

    first_us = min((window.first_us for window in timeline.windows.values()), default=0)
    breakdowns, cuts = ([], []) if everyone else choose_levels(engine, log, config, first_us)
    stored = [levels for levels in breakdowns if levels.stored]
    named = sorted(columns_in_sql(config) & {*log.extras})
    tie_break = [*(levels.code for levels in stored), *map(identifier, named), "slot"]
    filling = replace(filling, breakdowns=stored, tie_break=tie_break)
    views.create_views(engine, filling.queries(views.from_shown()), absent)
    return Built(timeline, list(filling.metrics), _unmet(log, timeline, money), breakdowns, cuts)


def views_of_log(engine: Engine, log: Log, config: Config, money: Money) -> dict[str, str]:
    """The query of each view, with the designs that the log shows."""
    timeline, filters, filling = _enrol(engine, log, config, money, None, False)
    ahead = replace(timeline, last=timeline.last + PRINTED_AHEAD)
    filling = replace(filling, day=partial(ahead.day, zone=config.time_zone))
    return views.printed_views(filling, design_tables(timeline.windows, filters, log.per_user, config.time_zone))


def default_views() -> dict[str, str]:
    """The query of each view, for any log with the default settings."""
    config = Config()
    filling = views.Filling(builtin_metrics(config.definitions), config, partial(Timeline(0, 0, {}).day, zone="UTC"))
    return views.printed_views(filling, design_tables({}, Filters("false", {}), False, "UTC"))


def _enrol(
    engine: Engine, log: Log, config: Config, money: Money, control: str | None, everyone: bool
) -> tuple[Timeline, Filters, views.Filling]:
    if config.has_sql:
        engine.confine()
    triggers = {
        name: row_expression(engine, log, trigger, "trigger", "BOOLEAN")
        for name in log.experiments
        if (trigger := config.plan(name).trigger)
    }
    metrics = catalogue(engine, log, config)
    filters = Filters(_exclusion(engine, log, config), triggers)
    timeline = Enroller(engine, log, config, filters, control).enrol(everyone)
    filling = views.Filling(
        metrics=[around_gaps(metric, timeline.windows) for metric in metrics],
        config=config,
        day=partial(timeline.day, zone=config.time_zone),
        unmet=_unmet(log, timeline, money),
        several_experiments=len(log.experiments) > 1,
        segments=kept_columns(log, config),
        session_id=session_id(engine, log),
    )
    return timeline, filters, filling


def _unmet(log: Log, timeline: Timeline, money: Money) -> dict[str, set[str]]:
    return {name: _unmet_needs(log, window, money) for name, window in timeline.windows.items()}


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
