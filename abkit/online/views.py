"""Fill in the views of sql/ for a log and its metrics, and create them."""

from abkit.clock import DAY, HOUR, NEVER, day_sql
from abkit.config import Config
from abkit.engine.base import Engine
from abkit.engine.views import view_sql
from abkit.logs.prepare import Log
from abkit.online import facts
from abkit.online.builtin import builtin_metrics, everything_logged
from abkit.online.custom import row_expression
from abkit.online.metric import Metric
from abkit.online.segment_columns import candidate_segments, user_segments
from abkit.online.timeline import Timeline, settings_sql
from abkit.quoting import literals

# Views that many queries read are computed once. A --db file also keeps the rows of the small ones.
KEPT = ("entries", "participants", "user_facts")
NOT_CACHED = ("settings", "definitions", "user_events", "user_draws", "credits", "variant_metrics")


def view_queries(engine: Engine, log: Log, config: Config, timeline: Timeline, metrics: list[Metric]) -> dict[str, str]:
    """The SQL of each view, in the order in which they build on each other."""
    settings = settings_sql(log, config, timeline)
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
        "user_segments": user_segments(segments),
        "user_facts": facts.user_facts(needed, day("entered_us")),
        "variant_metrics": facts.variant_metrics(metrics),
    }


def create_views(engine: Engine, queries: dict[str, str]) -> None:
    for name, sql in queries.items():
        create = engine.table if name in KEPT else engine.view if name in NOT_CACHED else engine.cache
        create(name, sql)


def _exclusion(engine: Engine, config: Config) -> str:
    conditions = [f"user_id IN ({literals(config.users.exclude)})"] if config.users.exclude else []
    if config.users.exclude_where:
        conditions.append(row_expression(engine, config.users.exclude_where, "users.exclude_where", "BOOLEAN"))
    return " OR ".join(conditions) or "false"
