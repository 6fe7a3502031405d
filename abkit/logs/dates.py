"""Rows that have a date and no time, in a log whose other rows have times.

Read as midnight, they would come before the assignment or impression that caused them.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import time

from abkit.clock import DAY, day_of, day_sql, day_start, local
from abkit.engine.base import Engine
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
    found = defaultdict(list)
    for event, source in sorted(rows.keys() - timed) if timed else ():
        if event != "assignment" and (event not in sometimes_timed or spans[event, source] > 1):
            found[event].append(source)
    return {e: sources for e, sources in found.items() if sum(rows[e, source] for source in sources) >= ENOUGH_ROWS}


def place_in_day(engine: Engine, days: Sequence[RowDay], zone: str) -> Dating:
    """An impression comes as early in its day as the user's assignment allows, and any other event at its end."""
    found = dates_only(days, zone)
    if not found:
        return Dating()
    midnights = {day.first_us for day in days if day.source in found.get(day.event, ())}
    lengths = {at: day_start(day_of(at, zone) + 1, zone) - at for at in sorted(midnights)}
    length = case("time_us", {at: str(span) for at, span in lengths.items() if span != DAY}, str(DAY))
    first, last = min(day.first_us for day in days), max(day.last_us for day in days)
    whens, join = [], ""
    for event, sources in found.items():
        moment = "coalesce(day_entry_us, time_us)" if event == "impression" else f"time_us + {length} - 1"
        whens.append(f"WHEN event = {literal(event)} AND source IN ({literals(sources)}) THEN {moment}")
    if "impression" in found:
        engine.table(
            "day_entries",
            f"""SELECT user_id AS entrant, {day_sql("at_us", zone, first, last)} AS entry_day,
                max(at_us) AS day_entry_us
            FROM (
                SELECT user_id, min(time_us) AS at_us FROM parsed_rows
                WHERE event = 'assignment' AND problem IS NULL GROUP BY user_id, experiment
            ) AS assigned GROUP BY 1, 2""",
        )
        join = f"LEFT JOIN day_entries ON user_id = entrant AND {day_sql('time_us', zone, first, last)} = entry_day"
    note = (
        f"These events have a date and no time, so those on a user's entry day count as after entry: {listing(found)}."
    )
    return Dating(f"CASE WHEN problem IS NOT NULL THEN time_us {' '.join(whens)} ELSE time_us END", join, note)
