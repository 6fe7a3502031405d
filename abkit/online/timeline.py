"""When the log and its experiments begin and end, and the `settings` view that says so."""

from dataclasses import dataclass

from abkit.clock import NEVER, parse_time
from abkit.config import Config
from abkit.engine.base import Engine
from abkit.errors import InputError
from abkit.logs.prepare import Log
from abkit.quoting import literal


@dataclass(frozen=True)
class Timeline:
    """The log's first and last microsecond, and each experiment's planned end."""

    first: int
    last: int
    ends: dict[str, int]


def read_timeline(engine: Engine, log: Log, config: Config) -> Timeline:
    [(first, last)] = engine.rows("SELECT min(time_us), max(time_us) FROM events")
    ends = dict.fromkeys(log.experiments, NEVER)
    for name in ends:
        if log.timed and (end := config.plan(name).end):
            ends[name] = parse_time(end, config.time_zone, "abkit.toml: end", whole_day=True)
    return Timeline(first or 0, last or 0, ends)


def settings_sql(log: Log, config: Config, timeline: Timeline) -> str:
    rows = []
    for name, end in timeline.ends.items():
        start = config.plan(name).start
        start_us = parse_time(start, config.time_zone, "abkit.toml: start") if start and log.timed else 0
        if start_us >= end:
            raise InputError(f"abkit.toml: {name} ends before it starts. Correct start or end.")
        times = {"start_us": start_us, "end_us": end, "log_start_us": timeline.first, "log_end_us": timeline.last}
        columns = ", ".join(f"CAST({value} AS BIGINT) AS {column}" for column, value in times.items())
        rows.append(f"SELECT {literal(name)} AS experiment, {columns}, {not log.per_user} AS keep_early_assignments")
    return "\nUNION ALL\n".join(rows)
