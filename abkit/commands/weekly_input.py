"""A log or a table of totals, cut into weeks."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cache
from zoneinfo import ZoneInfo

from abkit.clock import day_name, day_of, day_start, local, micros
from abkit.commands.analysing import Request, analyse_logs
from abkit.commands.from_totals import analyse_totals
from abkit.commands.history import Priors
from abkit.commands.offline_side import OfflineSide
from abkit.commands.workspace import Runtime, Workspace
from abkit.config.settings import Config
from abkit.engine.files import query_sql
from abkit.errors import InputError
from abkit.events.quality import Scope, count_rows, rows_by_day
from abkit.progress import Step
from abkit.results.analysis import Analysis
from abkit.results.state import fingerprint
from abkit.results.weeks import RowsNow
from abkit.totals.rows import ReadTotals

UNFINISHED = "unfinished"


@dataclass(frozen=True)
class Calendar:
    """Each finished week's end; that of the whole days with rows since, if any; and the last day with a row."""

    weeks: dict[str, int]
    unfinished: int | None
    last_day: int | None

    @property
    def ends(self) -> dict[str, int]:
        return self.weeks | ({UNFINISHED: self.unfinished} if self.unfinished else {})


@dataclass(frozen=True)
class WeeklyInput:
    """A checksum for each of the calendar's ends, the analysis as of an end, and the rows that the log holds today."""

    calendar: Calendar
    marks: dict[str, str]
    as_of: Callable[[int], Analysis]
    rows_now: RowsNow


def of_events(
    space: Workspace, priors: Priors, request: Request, runtime: Runtime, now: int, rules: str, step: Step
) -> WeeklyInput:
    if not space.log.timed:
        raise InputError(f"{space.log.where}: has no timestamps, so it has no weeks. Use abkit analyze.")
    times = f"min(time_us), max(time_us), max(CASE WHEN time_us < {now} THEN time_us END)"
    [(first, last, last_so_far)] = space.engine.rows(f"SELECT {times} FROM log_rows WHERE problem IS NULL")
    calendar = _calendar(first or 0, last or 0, last_so_far, space.config.time_zone, now)
    offline = OfflineSide(space, runtime.memory_limit)
    counts = count_rows(space.engine, space.log)
    return WeeklyInput(
        calendar,
        _fingerprints(space, calendar.ends, rules),
        lambda end: analyse_logs(space, offline, priors, request, end, step, as_of=True),
        cache(lambda name: rows_by_day(counts, Scope(name))),
    )


def of_totals(
    totals: ReadTotals, config: Config, priors: Priors, request: Request, now: int, rules: str
) -> WeeklyInput:
    table = totals.table
    zone = config.time_zone
    if not table.dated or not table.rows or table.rows[0].day is None:
        raise InputError(f"{table.where}: has no dates, so it has no weeks. Use abkit analyze.")
    starts = [day_start(row.day or 0, zone) for row in table.rows]
    last_so_far = max((start for start in starts if start < now), default=None)
    calendar = _calendar(min(starts), max(starts), last_so_far, zone, now)
    return WeeklyInput(
        calendar,
        {
            week: fingerprint(rules, end, [row for row, at in zip(table.rows, starts, strict=True) if at < end])
            for week, end in calendar.ends.items()
        },
        lambda end: analyse_totals(totals, config, priors.given_to, None, request.control, end, as_of=True),
        lambda name: Counter(day_name(row.day or 0) for row in table.rows if row.experiment == name),
    )


def _calendar(first: int, last: int, last_so_far: int | None, zone: str, now: int) -> Calendar:
    weeks = dict(_weeks(first, last, zone, now))
    if last_so_far is None:
        return Calendar(weeks, None, None)
    last_day = day_of(last_so_far, zone)
    end = day_start(min(last_day + 1, day_of(now, zone)), zone)
    return Calendar(weeks, end if end > max(weeks.values(), default=first) else None, last_day)


def _fingerprints(space: Workspace, ends: dict[str, int], rules: str) -> dict[str, str]:
    """For each week: the settings, and a checksum of the rows before its end and of those that have no time."""
    number = " + ".join([*(f"CASE WHEN time_us >= {end} THEN 1 ELSE 0 END" for end in ends.values()), "0"])
    sums = space.engine.rows(query_sql("reading/week_fingerprints", week=number, columns=", ".join(space.log.columns)))
    unparsed = sum(source.unparsed for source in space.log.loaded.sources)
    return {
        week: fingerprint(rules, end, unparsed, [row for row in sums if row[0] <= n])
        for n, (week, end) in enumerate(ends.items())
    }


def _monday(moment: int, zone: str) -> date:
    day = local(moment, zone).date()
    return day - timedelta(days=day.weekday())


def _weeks(first_us: int, last_us: int, zone: str, now: int) -> Iterator[tuple[str, int]]:
    """The name and end of each ISO week that has rows and is over."""
    monday, last = _monday(first_us, zone), _monday(last_us, zone)
    while monday <= last:
        year, number, _ = monday.isocalendar()
        monday += timedelta(days=7)
        if (end := micros(datetime.combine(monday, time(), ZoneInfo(zone)))) <= now:
            yield f"{year}-W{number:02}", end
