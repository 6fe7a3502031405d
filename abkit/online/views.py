"""Fill in the views of sql/ for a log and its metrics, and create them."""

import re
from dataclasses import dataclass

from abkit.clock import DAY, HOUR, NEVER, day_sql, parse_time
from abkit.config import Config, check_keys
from abkit.engine.base import Engine
from abkit.engine.views import listed, view_sql
from abkit.errors import InputError
from abkit.logs.prepare import Log
from abkit.online import facts
from abkit.online.builtin import builtin_metrics, everything_logged
from abkit.online.catalogue import row_expression
from abkit.online.metric import Metric
from abkit.quoting import identifier, literal, literals
from abkit.tables.table import plain_name

MAX_SEGMENTS = 20
# Views that many queries read are computed once. A --db file also keeps the rows of the small ones.
KEPT = ("entries", "participants", "user_facts")
NOT_CACHED = ("settings", "definitions", "user_events", "credits", "variant_metrics")

_NO_SEGMENT = r"(.*_)?(id|uuid|time|timestamp|tstamp|at|date|url|ip|email|name|phone|team)|(item|product|video)_.*"


@dataclass(frozen=True)
class Timeline:
    """The log's first and last microsecond, and each experiment's planned end."""

    first: int
    last: int
    ends: dict[str, int]


def segment_column(name: str) -> str:
    return identifier(f"segment_{name}")


def candidate_segments(log: Log, config: Config) -> list[str]:
    if config.users.segments is not None:
        chosen = list(dict.fromkeys(plain_name(name) for name in config.users.segments))
        check_keys("users.segments", chosen, log.extras)
        if len(chosen) > MAX_SEGMENTS:
            raise InputError(f"abkit.toml: users.segments names over {MAX_SEGMENTS} columns. Keep those that you need.")
        return chosen
    kinds = ("text",) if log.per_user else ("text", "boolean", "integer")
    found = [name for kind in kinds for name in log.extras if log.extras[name] == kind]
    return [name for name in found if not re.fullmatch(_NO_SEGMENT, name)][:MAX_SEGMENTS]


def read_timeline(engine: Engine, log: Log, config: Config, experiments: list[str]) -> Timeline:
    [(first, last)] = engine.rows("SELECT min(time_us), max(time_us) FROM events")
    ends = {
        name: parse_time(end, config.time_zone, "abkit.toml: end", whole_day=True) if end and log.timed else NEVER
        for name in experiments
        for end in [config.plan(name).end]
    }
    return Timeline(first or 0, last or 0, ends)


def view_queries(engine: Engine, log: Log, config: Config, timeline: Timeline, metrics: list[Metric]) -> dict[str, str]:
    """The SQL of each view, in the order in which they build on each other."""
    settings = _settings(config, timeline, log.timed, log.per_user)
    return _queries(config, timeline, metrics, settings, _exclusion(engine, config), candidate_segments(log, config))


def default_queries() -> dict[str, str]:
    """The views for any canonical log, with the built-in metrics."""
    settings = (
        f"SELECT experiment, 0 AS start_us, {NEVER} AS end_us, log_start_us, log_end_us, true AS keep_early_assignments"
        " FROM (SELECT DISTINCT experiment FROM events) AS experiments"
        " CROSS JOIN (SELECT min(time_us) AS log_start_us, max(time_us) AS log_end_us FROM events) AS span"
    )
    metrics = builtin_metrics(Config().definitions, everything_logged())
    return _queries(Config(), Timeline(0, 0, {}), metrics, settings, "false", [])


def _queries(
    config: Config, timeline: Timeline, metrics: list[Metric], settings: str, exclude: str, segments: list[str]
) -> dict[str, str]:
    needed, rules = facts.facts_of(metrics), config.definitions

    def day(time_us: str) -> str:
        return day_sql(time_us, config.time_zone, timeline.first, timeline.last)

    return {
        "settings": settings,
        "definitions": f"SELECT {round(rules.click_window_hours * HOUR)} AS click_window_us,"
        f" {round(rules.purchase_window_days * DAY)} AS purchase_window_us",
        "entries": view_sql("entries", exclude=exclude),
        **{name: view_sql(name) for name in ("participants", "user_draws", "item_keys")},
        "user_events": view_sql("user_events", day=day("at_us")),
        **{name: view_sql(name) for name in ("shown", "actions", "named_credits", "credits", "outcomes")},
        "user_days": facts.user_days(needed),
        "user_totals": facts.user_totals(needed),
        "user_segments": _user_segments(segments),
        "user_facts": facts.user_facts(needed, day("entered_us")),
        "variant_metrics": facts.variant_metrics(metrics),
    }


def create_views(engine: Engine, queries: dict[str, str]) -> None:
    for name, sql in queries.items():
        create = engine.table if name in KEPT else engine.view if name in NOT_CACHED else engine.cache
        create(name, sql)


def _settings(config: Config, timeline: Timeline, timed: bool, per_user: bool) -> str:
    rows = []
    for name, end in timeline.ends.items():
        start = config.plan(name).start
        start_us = parse_time(start, config.time_zone, "abkit.toml: start") if start and timed else 0
        if start_us >= end:
            raise InputError(f"abkit.toml: {name} ends before it starts. Correct start or end.")
        times = {"start_us": start_us, "end_us": end, "log_start_us": timeline.first, "log_end_us": timeline.last}
        columns = ", ".join(f"CAST({value} AS BIGINT) AS {column}" for column, value in times.items())
        rows.append(f"SELECT {literal(name)} AS experiment, {columns}, {not per_user} AS keep_early_assignments")
    return "\nUNION ALL\n".join(rows)


def _exclusion(engine: Engine, config: Config) -> str:
    conditions = [f"user_id IN ({literals(config.users.exclude)})"] * bool(config.users.exclude)
    if config.users.exclude_where:
        conditions.append(row_expression(engine, config.users.exclude_where, "users.exclude_where", "BOOLEAN"))
    return " OR ".join(conditions) or "false"


def _user_segments(names: list[str]) -> str:
    if not names:
        return "SELECT participant FROM participants"
    texts = [f"CAST({identifier(name)} AS VARCHAR)" for name in names]
    return view_sql(
        "user_segments",
        at_entry=listed([f"min({text}) AS least_{n}, max({text}) AS most_{n}" for n, text in enumerate(texts)]),
        lacking=" OR ".join(f"least_{n} IS NULL" for n in range(len(names))),
        nearest=listed([f"substr(min(entry_distance || {text}), 21) AS nearest_{n}" for n, text in enumerate(texts)]),
        segments=listed(
            [
                f"coalesce(least_{n}, nearest_{n}) AS {segment_column(name)},"
                f" least_{n} <> most_{n} AS {identifier(f'varies_{name}')}"
                for n, name in enumerate(names)
            ],
            indent=4,
        ),
    )
