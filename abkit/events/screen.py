"""Set aside the rows with a fault or a stray time, and empty the bad cells of the others."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from abkit.clock import DAY, parse_time
from abkit.config.settings import Config
from abkit.engine.base import Engine, Row
from abkit.engine.files import query_sql
from abkit.events.dates import RowDay, place_in_day
from abkit.events.faults import CellCount, Fault, count_bad_cells, parsed_rows
from abkit.quoting import identifier

STRAY = "timestamp far outside the rest"

# (days of silence, share of the rows): fewer rows than this, beyond a silence this long, are strays.
STRAYS = ((365, 0.5), (60, 0.1))
# A late stray would close every retention window, so less is needed to doubt it.
LATE_STRAYS = ((7, 0.005), *STRAYS)
# An experiment with this many rows has a body of its own.
BODY_ROWS = 100
# Times before 1970 or after 2200 are placeholders.
PLAUSIBLE_DAYS = (0, 84_000)


@dataclass(frozen=True)
class Screened:
    """`row_days` are the rows of reading/row_days.sql, if they hold for `valid_rows` too."""

    inferred: list[str]
    row_days: list[Row] | None
    bad_cells: list[CellCount]


def believable_days(rows_by_day: dict[int, int]) -> tuple[int, int]:
    """The first and last day of the body of the log, walking outwards from the median row."""
    days = sorted(day for day in rows_by_day if PLAUSIBLE_DAYS[0] <= day <= PLAUSIBLE_DAYS[1]) or [0]
    total = sum(rows_by_day.get(day, 0) for day in days)
    seen, middle = 0, 0
    while (seen := seen + rows_by_day.get(days[middle], 0)) < total / 2:
        middle += 1

    def edge(outwards: list[int], rules: Sequence[tuple[int, float]]) -> int:
        beyond = sum(rows_by_day[day] for day in outwards[1:])
        for day, following in itertools.pairwise(outwards):
            if any(abs(following - day) > gap and beyond < share * total for gap, share in rules):
                return day
            beyond -= rows_by_day[following]
        return outwards[-1]

    return edge(days[middle::-1], STRAYS), edge(days[middle:], LATE_STRAYS)


def _body(days: Sequence[tuple[int, str | None, RowDay]], config: Config) -> tuple[int, int]:
    """The believable days of the log, and of each experiment by itself, which a later and larger one must not oust."""
    ends = {parse_time(plan.end, config.time_zone, "abkit.toml: end") // DAY for plan in config.plans if plan.end}
    groups: dict[object, Counter[int]] = defaultdict(Counter)
    for day, experiment, part in days:
        for group in {None, experiment, *(end for end in ends if end - STRAYS[0][0] < day <= end)}:
            groups[group][day] += part.rows
    bodies = [believable_days(rows) for group, rows in groups.items() if group is None or rows.total() >= BODY_ROWS]
    return min((first for first, _ in bodies), default=0), max((last for _, last in bodies), default=0)


def screen(
    engine: Engine, relation: str, typed: dict[str, str], faults: Sequence[Fault], costly: bool, config: Config
) -> Screened:
    """Make `valid_rows`: the typed columns, `problem` and `example`.

    Rows that are `costly` to read are read once.
    """
    define = engine.table if costly else engine.view
    define("parsed_rows", parsed_rows(relation, typed, faults))
    row_days = engine.rows(query_sql("reading/row_days", rows="parsed_rows", cuts=()))
    reasons = {row[1] for row in row_days}
    has_bad_cells = any(fault.cell and fault.reason in reasons for fault in faults)
    bad_cells = count_bad_cells(engine, relation, typed, faults) if has_bad_cells else []
    if has_bad_cells or not costly:
        # Each later pass runs the view's tests again, so those that found nothing are dropped.
        of_rows = [fault for fault in faults if not fault.cell and fault.reason in reasons]
        of_cells = [fault for fault in faults if fault.reason in {count.reason for count in bad_cells}]
        define("parsed_rows", parsed_rows(relation, typed, of_rows, of_cells))
    if has_bad_cells:
        row_days = engine.rows(query_sql("reading/row_days", rows="parsed_rows", cuts=()))
    days = [(day, name, RowDay(*rest)) for day, problem, name, *rest in row_days if day is not None and problem is None]
    first, last = _body(days, config)
    dating = place_in_day(engine, [part for day, _, part in days if first <= day <= last], config.stamp_zone)
    problem, example = "problem", "example"
    if any(not first <= day <= last for day, _, _ in days):
        stray = f"problem IS NULL AND time_us NOT BETWEEN {first * DAY} AND {(last + 1) * DAY - 1}"
        problem = f"CASE WHEN {stray} THEN '{STRAY}' ELSE problem END"
        example = f"CASE WHEN {stray} THEN CAST(time_us AS VARCHAR) ELSE example END"
    columns = ", ".join(f"{dating.time} AS time_us" if name == "time_us" else identifier(name) for name in typed)
    engine.view(
        "valid_rows",
        f"SELECT source, {columns}, {problem} AS problem, {example} AS example FROM parsed_rows {dating.join}",
    )
    unchanged = not dating.note and problem == "problem"
    return Screened([dating.note] if dating.note else [], row_days if unchanged else None, bad_cells)
