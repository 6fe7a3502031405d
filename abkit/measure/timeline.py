"""When the log and its experiments begin and end, and the views that say so."""

import itertools
from collections import defaultdict
from dataclasses import dataclass, replace

from abkit.clock import DAY, HOUR, NEVER, day_sql, day_start, parse_time
from abkit.config.settings import Config
from abkit.engine.base import Engine
from abkit.engine.files import query_sql, view_sql
from abkit.errors import InputError
from abkit.logs.prepare import Log
from abkit.measure.variants import check_variants, set_aside
from abkit.model.design import Window
from abkit.quoting import literal, literals

# A log has reached an end if, on earlier days, its last hours held at most this share of the rows, or this many.
QUIET_SHARE, QUIET_ROWS = 0.02, 5
# Entry times are unknown if more than this share of the users have none.
GUESSED_SHARE = 0.01


@dataclass(frozen=True)
class Timeline:
    """The log's first and last microsecond, and each experiment's window."""

    first: int
    last: int
    windows: dict[str, Window]

    def day(self, time_us: str, zone: str) -> str:
        return day_sql(time_us, zone, self.first, self.last)


def enrol(engine: Engine, log: Log, config: Config, entries: str, control: str | None) -> Timeline:
    """Create `settings`, `other_variants` and `entries`. With no end, a plan ends on the day that it is reached."""
    [(first, last)] = engine.rows(query_sql("log_span"))
    timeline = Timeline(first or 0, last or 0, {name: _planned(name, log, config) for name in log.experiments})
    while True:
        engine.view("settings", view_sql("settings", **settings_span(log, timeline)))
        others = _other_variants(engine, log, config, control)
        timeline = replace(timeline, windows={n: replace(w, set_aside=others[n]) for n, w in timeline.windows.items()})
        engine.view("other_variants", view_sql("other_variants", **labels_span(timeline)))
        engine.table("entries", entries)
        windows = _observed(engine, log, config, timeline)
        if all(windows[name].end_us == window.end_us for name, window in timeline.windows.items()):
            return replace(timeline, windows=windows)
        timeline = replace(timeline, windows=windows)


def _planned(name: str, log: Log, config: Config) -> Window:
    plan, zone = config.plan(name), config.time_zone
    start = parse_time(plan.start, zone, "abkit.toml: start") if plan.start and log.timed else 0
    end = parse_time(plan.end, zone, "abkit.toml: end", whole_day=True) if plan.end and log.timed else NEVER
    if start >= end:
        raise InputError(f"abkit.toml: {name} ends before it starts. Correct start or end.")
    return Window(start, end)


def _other_variants(engine: Engine, log: Log, config: Config, control: str | None) -> dict[str, dict[str, int]]:
    """The labels that each experiment sets aside, with the users seen with them."""
    labels = sorted(set().union(*log.variants.values()))
    for plan in (config.experiment, *config.experiments.values()):
        check_variants(plan.variants, labels)
    users: dict[str, dict[str, int]] = defaultdict(dict)
    alone, plans = len(log.experiments) == 1, {name: config.plan(name) for name in log.experiments}
    seen = {name: labels if alone else log.variants.get(name, ()) for name in plans}
    if doubtful := [name for name, plan in plans.items() if len(seen[name]) > 2 or plan.split or plan.variants]:
        query = query_sql("variant_users", experiments=f"events.experiment IN ({literals(doubtful)})")
        for experiment, variant, count in engine.rows(query):
            users[experiment][variant] = count
    return {n: {v: users[n][v] for v in set_aside(n, users[n], config, control, alone)} for n in log.experiments}


def _observed(engine: Engine, log: Log, config: Config, timeline: Timeline) -> dict[str, Window]:
    found = engine.rows(query_sql("entry_days", day=timeline.day("entered_us", config.time_zone)))
    windows = dict(timeline.windows)
    for name, rows in itertools.groupby(found, lambda row: row[0]):
        _, days, users, guessed, firsts = zip(*rows, strict=True)
        window = replace(windows[name], first_us=min(firsts), entries_known=sum(guessed) <= GUESSED_SHARE * sum(users))
        planned = config.plan(name).planned_users
        if log.timed and planned and window.end_us == NEVER and sum(users) >= planned:
            day = next(day for day, n in zip(days, itertools.accumulate(users), strict=True) if n >= planned)
            window = replace(window, end_us=day_start(day + 1, config.time_zone), by_users=True)
        windows[name] = window
    return windows


def has_reached(engine: Engine, timeline: Timeline, end_us: int) -> bool:
    """Whether the log runs to `end_us`, or stops so near it that earlier days had next to no rows in the hours left."""
    silence = end_us - timeline.last
    if silence <= HOUR // 4 or silence > DAY:
        return silence <= DAY
    [(rows, late, first)] = engine.rows(query_sql("late_hours", end=end_us, silence=silence))
    if not rows:
        return silence <= HOUR or timeline.first == timeline.last
    return bool(late <= max(QUIET_SHARE * rows, QUIET_ROWS * ((end_us - first - 1) // DAY)))


def settings_span(log: Log, timeline: Timeline) -> dict[str, str]:
    rows = []
    for name, window in timeline.windows.items():
        times = {"start_us": window.start_us, "end_us": window.end_us}
        times |= {"log_start_us": timeline.first, "log_end_us": timeline.last}
        columns = ", ".join(f"CAST({value} AS BIGINT) AS {column}" for column, value in times.items())
        rows.append(f"SELECT {literal(name)} AS experiment, {columns}, {not log.per_user} AS keep_early_assignments")
    return {"settings": "\nUNION ALL\n".join(rows)}


def labels_span(timeline: Timeline) -> dict[str, str]:
    pairs = [(name, variant) for name, window in timeline.windows.items() for variant in window.set_aside]
    rows = [f"SELECT {literal(name)} AS experiment, {literal(variant)} AS variant" for name, variant in pairs]
    return {"labels": "\nUNION ALL\n".join(rows)} if rows else {}
