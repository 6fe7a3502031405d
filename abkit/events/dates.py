"""Rows that have a date and no time, in a log whose other rows have times.

Read as midnight, they would come before the assignment or impression that caused them.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import time

from abkit.clock import DAY, day_of, day_sql, day_start, local
from abkit.engine.base import Engine
from abkit.engine.files import query_sql
from abkit.errors import listing
from abkit.quoting import case, literal, literals

# Fewer rows than this may all be at midnight by chance.
ENOUGH_ROWS = 5


@dataclass(frozen=True)
class RowDay:
    """The rows of one source, event and experiment on one UTC day."""

    source: int
    event: str
    rows: int
    first_us: int
    last_us: int


@dataclass(frozen=True)
class Dating:
    """`time` is SQL for a row's time, over the rows joined to `join`."""

    time: str = "time_us"
    join: str = ""
    note: str | None = None


def dates_only(days: Sequence[RowDay], zone: str) -> dict[str, list[int]]:
    """For each event, the sources in which it is always at midnight. One hourly file of many is not taken for one."""
    timed: set[tuple[str, int]] = set()
    rows: Counter[tuple[str, int]] = Counter()
    spans = Counter(key[:2] for key in {(day.event, day.source, day.first_us) for day in days})
    for day in days:
        rows[day.event, day.source] += day.rows
        if day.first_us != day.last_us or local(day.first_us, zone).time() != time():
            timed.add((day.event, day.source))
    sometimes_timed = {event for event, _ in timed}
    untimed = defaultdict(list)
    for event, source in sorted(rows.keys() - timed) if timed else ():
        if event != "assignment" and (event not in sometimes_timed or spans[event, source] > 1):
            untimed[event].append(source)
    return {e: sources for e, sources in untimed.items() if sum(rows[e, source] for source in sources) >= ENOUGH_ROWS}


def place_in_day(engine: Engine, days: Sequence[RowDay], zone: str) -> Dating:
    """Such a row joins its user's timed rows of that day, so that one visit stays in one retention window, and with
    none it comes at the day's end."""
    untimed = dates_only(days, zone)
    if not untimed:
        return Dating()
    midnights = {day.first_us for day in days if day.source in untimed.get(day.event, ())}
    lengths = {at: day_start(day_of(at, zone) + 1, zone) - at for at in sorted(midnights)}
    length = case("time_us", {at: str(span) for at, span in lengths.items() if span != DAY}, str(DAY))
    first, last = min(day.first_us for day in days), max(day.last_us for day in days)
    dated = " OR ".join(
        f"(event = {literal(event)} AND source IN ({literals(sources)}))" for event, sources in untimed.items()
    )
    day = day_sql("time_us", zone, first, last)
    engine.table("timed_days", query_sql("reading/timed_days", day=day, dated=dated))
    beside = "CASE WHEN event = 'impression' THEN coalesce(before_responses_us, latest_us) ELSE latest_us END"
    moment = f"CASE WHEN problem IS NULL AND ({dated}) THEN coalesce({beside}, time_us + {length} - 1) ELSE time_us END"
    events = listing(untimed)
    note = f"These events have a date and no time, so those on a user's entry day count as after entry: {events}."
    return Dating(moment, f"LEFT JOIN timed_days ON user_id = timed_user AND {day} = timed_day", note)
