"""Fill in the views of sql/ for a log and its metrics, and create them."""

from abkit.clock import DAY, HOUR, NEVER, day_sql
from abkit.config.settings import Config
from abkit.engine.base import Engine
from abkit.engine.views import view_sql
from abkit.logs.prepare import Log
from abkit.measure.timeline import NO_VARIANTS, Timeline, other_variants_sql, settings_sql
from abkit.online import facts
from abkit.online.builtin import builtin_metrics, everything_logged
from abkit.online.custom import row_expression
from abkit.online.metric import Metric
from abkit.online.segment_columns import user_columns, user_segments
from abkit.quoting import literals

# Views that many queries read are computed once. A --db file also keeps the rows of the small ones.
ENROLMENT = ("settings", "other_variants", "entries")
KEPT = ("participants", "user_facts")
NOT_CACHED = ("definitions", "user_events", "user_draws", "credits", "variant_metrics")


def entries_sql(engine: Engine, config: Config) -> str:
    return view_sql("entries", exclude=_exclusion(engine, config))


def view_queries(
    log: Log, config: Config, timeline: Timeline, entries: str, metrics: list[Metric], unmet: dict[str, dict[str, str]]
) -> dict[str, str]:
    """The SQL of each view, in the order in which they build on each other."""
    enrolment = {
        "settings": settings_sql(log, timeline),
        "other_variants": other_variants_sql(timeline),
        "entries": entries,
    }
    return enrolment | _queries(config, timeline, metrics, unmet, user_columns(log, config))


def default_queries() -> dict[str, str]:
    """The views for any canonical log, with the built-in metrics."""
    settings = (
        f"SELECT experiment, 0 AS start_us, {NEVER} AS end_us, log_start_us, log_end_us, true AS keep_early_assignments"
        " FROM (SELECT DISTINCT experiment FROM events) AS experiments"
        " CROSS JOIN (SELECT min(time_us) AS log_start_us, max(time_us) AS log_end_us FROM events) AS span"
    )
    metrics = builtin_metrics(Config().definitions, everything_logged())
    enrolment = {"settings": settings, "other_variants": NO_VARIANTS, "entries": view_sql("entries")}
    return enrolment | _queries(Config(), Timeline(0, 0, {}), metrics, {}, [])


def _queries(
    config: Config, timeline: Timeline, metrics: list[Metric], unmet: dict[str, dict[str, str]], segments: list[str]
) -> dict[str, str]:
    needed, rules = facts.facts_of(metrics), config.definitions

    def day(time_us: str) -> str:
        return day_sql(time_us, config.time_zone, timeline.first, timeline.last)

    return {
        "definitions": f"SELECT {round(rules.click_window_hours * HOUR)} AS click_window_us,"
        f" {round(rules.purchase_window_days * DAY)} AS purchase_window_us",
        **{name: view_sql(name) for name in ("participants", "user_draws", "item_keys", "refunded_orders")},
        "user_events": view_sql("user_events", day=day("at_us")),
        **{name: view_sql(name) for name in ("shown", "actions", "named_credits", "credits", "outcomes")},
        "user_days": facts.user_days(needed),
        "user_totals": facts.user_totals(needed),
        "user_segments": user_segments(segments),
        "user_facts": facts.user_facts(needed, day("entered_us")),
        "variant_metrics": facts.variant_metrics(metrics, unmet, config.statistics.winsorize),
    }


def create_views(engine: Engine, queries: dict[str, str]) -> None:
    for name, sql in queries.items():
        create = engine.table if name in KEPT else engine.view if name in NOT_CACHED else engine.cache
        if name not in ENROLMENT:
            create(name, sql)


def _exclusion(engine: Engine, config: Config) -> str:
    conditions = [f"user_id IN ({literals(config.users.exclude)})"] if config.users.exclude else []
    if config.users.exclude_where:
        conditions.append(row_expression(engine, config.users.exclude_where, "users.exclude_where", "BOOLEAN"))
    return " OR ".join(conditions) or "false"
