"""Time as the engine holds it: microseconds since 1970, and calendar days counted from then."""

import re
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

from abkit.errors import InputError

MINUTE = 60_000_000
HOUR = 60 * MINUTE
DAY = 24 * HOUR
NEVER = 2**62
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def micros(moment: datetime) -> int:
    return (moment - EPOCH) // timedelta(microseconds=1)


def local(time_us: int, zone: str) -> datetime:
    return (EPOCH + timedelta(microseconds=time_us)).astimezone(ZoneInfo(zone))


def day_of(time_us: int, zone: str) -> int:
    return (local(time_us, zone).date() - EPOCH.date()).days


def day_start(day: int, zone: str) -> int:
    return micros((EPOCH + timedelta(days=day)).replace(tzinfo=ZoneInfo(zone)))


def day_name(day: int) -> str:
    return (date(1970, 1, 1) + timedelta(days=day)).isoformat()


def time_name(time_us: int, zone: str) -> str:
    """A time as a setting would give it: a date, unless it is not midnight."""
    moment = local(time_us, zone)
    return moment.replace(tzinfo=None).isoformat().removesuffix("T00:00:00")


def roundest(after: int, until: int, zone: str) -> int:
    """The latest of the roundest times in a stretch: a midnight if there is one, or else an hour, and so on."""
    steps = (HOUR, HOUR // 4, MINUTE, MINUTE // 60)
    candidates = (day_start(day_of(until, zone), zone), *(until // step * step for step in steps))
    return next((at for at in candidates if at > after), until)


def parse_time(text: str, zone: str, setting: str, *, whole_day: bool = False) -> int:
    """Read an ISO date or time. A bare date is its midnight, or with `whole_day` the next one."""
    try:
        moment = datetime.fromisoformat(text)
        if whole_day and re.fullmatch(r"[\d-]{8,10}", text):
            moment += timedelta(days=1)
    except (ValueError, OverflowError):
        raise InputError(f"{setting}: '{text}' is not a time. Write 2026-01-31 or 2026-01-31T12:00:00Z.") from None
    return micros(moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(zone)))


def day_sql(time_us: str, zone: str, first: int, last: int) -> str:
    """SQL for the calendar day in `zone`. The offsets are spelled out, which is fast and the same in every engine."""

    def offset(at: int) -> int:
        return (local(at, zone).utcoffset() or timedelta()) // timedelta(microseconds=1)

    branches, quarter = [], HOUR // 4
    for start in range(first // DAY * DAY, last + 1, DAY):
        if offset(start) != offset(start + DAY):
            change = next(at for at in range(start, start + DAY + 1, quarter) if offset(at) != offset(start))
            branches.append(f"WHEN {time_us} < {change} THEN {offset(start)}")
    final = offset((last // DAY + 1) * DAY)
    shift = f"CASE {' '.join(branches)} ELSE {final} END" if branches else final
    return f"CAST(({time_us} + {shift}) // {DAY} AS INTEGER)"
