"""From a table of totals to a summary of each experiment."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from statistics import median
from typing import TypeVar

import msgspec
import numpy as np

from abkit.clock import NEVER, day_name, day_of, day_start, parse_time
from abkit.config.settings import Config, Experiment, check_keys
from abkit.errors import InputError, NeedsSetting, NotComparable, listing
from abkit.events.ledger import LATER
from abkit.model.design import Design, Window
from abkit.model.metric import Metric
from abkit.model.moments import Moments, Vector
from abkit.model.summary import ALL, VARIANT_SET_ASIDE, Diagnostics, SegmentColumn, Slice, Summary
from abkit.model.totals_table import DAY_UNIT, ROW_UNIT, Counted, Silence, TotalsRow, TotalsTable
from abkit.names import natural_order
from abkit.schema.controls import usual_control
from abkit.schema.deciding import assign_roles
from abkit.schema.designs import is_holdout
from abkit.schema.directions import stated_direction
from abkit.schema.total_names import unit_of
from abkit.totals.days import plan_key
from abkit.totals.metrics import TotalMetric, excesses, moments_of, total_metrics, unit_sums

Key = TypeVar("Key", bound=Hashable)
NEED_USERS = ("entry_start", "entry_end", "trigger", "phases", "design", "breakdowns")
# A count of zero is a fault where this many were to be expected.
EXPECTED = 15
BEFORE_START, AFTER_END, EXCLUDED_DAY = "before the start", "after the end", "on an excluded day"


@dataclass
class FromTotals:
    summaries: list[Summary] = field(default_factory=list)
    not_comparable: dict[str, NotComparable] = field(default_factory=dict)
    set_aside: Counter[str] = field(default_factory=Counter)


def _grouped(rows: Iterable[TotalsRow], by: Callable[[TotalsRow], Key]) -> dict[Key, list[TotalsRow]]:
    groups = defaultdict(list)
    for row in rows:
        groups[by(row)].append(row)
    return dict(groups)


def measure_table(
    table: TotalsTable, config: Config, only: str | None, control: str | None, until: int | None
) -> FromTotals:
    measured = FromTotals()
    experiments = _grouped(table.rows, lambda row: row.experiment)
    check_keys("--experiment", filter(None, [only]), experiments)
    needless = [key for plan in config.plans for key in NEED_USERS if getattr(plan, key)]
    needless += [
        key
        for key, value in (
            ("[metrics]", config.metrics),
            ("statistics.winsorize", config.statistics.winsorize),
            ("users.exclude", config.users.exclude or config.users.exclude_where),
        )
        if value
    ]
    if needless:
        raise InputError(
            f"{table.where}: holds totals, and {needless[0]} needs a row for each user or event. Remove it."
        )
    for name, rows in sorted(experiments.items()):
        if only not in (None, name):
            measured.set_aside["of another experiment"] += round(sum(row.lines for row in rows))
            continue
        try:
            measured.summaries.append(_summary(table, name, rows, config, control, until, measured.set_aside))
        except NotComparable as reason:
            measured.not_comparable[name] = reason
    known = {metric.name for summary in measured.summaries for metric in summary.metrics}
    for summary in measured.summaries:
        plan = summary.design.plan
        check_keys("primary or guardrails", [*filter(None, [plan.primary]), *(plan.guardrails or ())], sorted(known))
    return measured


def _in_window(
    table: TotalsTable, rows: list[TotalsRow], plan: Experiment, zone: str, until: int | None, aside: Counter[str]
) -> tuple[list[TotalsRow], Window]:
    """A day counts only if all of it lies inside."""
    if rows[0].day is None or not (table.dated or plan.start):
        if until is not None or plan.exclude_days or (plan.end and rows[0].day is not None):
            problem = f"{table.where}: has no dates, so it cannot be cut at one."
            if rows[0].day is None:
                raise InputError(f"{problem} Leave that out.")
            key = plan_key({row.experiment for row in table.rows}, rows[0].experiment, "start")
            raise NeedsSetting(f"{problem} Give its first day in {key}.", key, [])
        return rows, Window()
    start = parse_time(plan.start, zone, "abkit.toml: start") if plan.start else 0
    end = parse_time(plan.end, zone, "abkit.toml: end", whole_day=True) if plan.end else NEVER
    if not table.dated:
        first_number = 1 if all(row.day for row in rows) else 0
        shift = day_of(start, zone) - first_number
        rows = [replace(row, day=(row.day or 0) + shift) for row in rows]
    excluded = {day_of(parse_time(day, zone, "abkit.toml: exclude_days"), zone) for day in plan.exclude_days}
    kept = []
    for row in rows:
        first, over = (day_start((row.day or 0) + n, zone) for n in (0, 1))
        fates = {LATER: until is not None and over > until, AFTER_END: first >= end}
        fates |= {BEFORE_START: over <= start, EXCLUDED_DAY: row.day in excluded}
        if not (fate := next((name for name, holds in fates.items() if holds), None)):
            kept.append(row)
        elif table.cumulative and fate in (BEFORE_START, EXCLUDED_DAY):
            raise InputError(
                f"{table.where}: holds running totals, from which days cannot be taken out."
                " Remove start or exclude_days."
            )
        else:
            aside[fate] += round(row.lines)
    return kept, Window(start, end)


def _shared_days(rows: Sequence[TotalsRow], variants: int, aside: Counter[str]) -> list[TotalsRow]:
    """Of running totals, a day that one variant lacks is made up for by the next."""
    days = _grouped(rows, lambda row: row.day or 0)
    partial = {day for day, group in days.items() if len({row.variant for row in group}) < variants and day < max(days)}
    aside["a day that another variant lacks"] += round(sum(row.lines for day in partial for row in days[day]))
    return [row for row in rows if row.day not in partial]


def _silences(metrics: Sequence[TotalMetric], rows: Sequence[TotalsRow]) -> list[Silence]:
    """Days on which a count is zero, far beyond what chance allows at the variant's rate on its other days."""
    silences = []
    for total in (
        total for total in metrics if total.base and total.spread != "stated" and total.metric.unit != "money"
    ):
        by_variant = {name: unit_sums(total, some) for name, some in _grouped(rows, lambda row: row.variant).items()}
        silent: dict[int, list[str]] = defaultdict(list)
        for variant, days in by_variant.items():
            rates = [x / y for x, y in days.values() if x and y]
            rate = median(rates) if rates else 0
            for day in (day for day, (x, y) in days.items() if not x and rate * y >= EXPECTED):
                silent[day].append(variant)
        silences += [
            Silence(total.column, day, names if any(days.get(day, (0, 0))[0] for days in by_variant.values()) else [])
            for day, names in sorted(silent.items())
        ]
    return silences


def _by_day(rows: Sequence[TotalsRow]) -> list[TotalsRow]:
    """Running totals as each day's own sums. What is stated stays a running total, from the day's last row."""
    daily = []
    for series in _grouped(rows, lambda row: (row.variant, row.segment)).values():
        before = TotalsRow("", "")
        for day in _grouped(series, lambda row: row.day).values():
            so_far = before.sums | day[-1].sums
            stated = before.stated | {name: value for row in day for name, value in row.stated.items()}
            sums = {name: value - before.sums.get(name, 0) for name, value in so_far.items()}
            daily.append(replace(day[-1], sums=sums, stated=stated, lines=sum(row.lines for row in day)))
            before = replace(before, sums=so_far, stated=stated)
    return sorted(daily, key=lambda row: row.day or 0)


def _variants(
    where: str, name: str, rows: Sequence[TotalsRow], plan: Experiment, asked: str | None
) -> tuple[list[str], bool]:
    """With the control first, and whether that is a guess."""
    labels = sorted({row.variant for row in rows}, key=natural_order)
    last_day = max((row.day or 0 for row in rows), default=None)
    if len(labels) < 2:
        has = f"only one variant ({labels[0]})" if labels else "no rows"
        raise NotComparable(
            f"{where}: {name} has {has}. A comparison needs two. Check the export and any dates.", last_day
        )
    if (wanted := asked or plan.control) and wanted not in labels:
        raise NotComparable(
            f"{where}: {name} has no variant '{wanted}'. Set --control to one of: {listing(labels)}.", last_day
        )
    control = wanted or usual_control(labels)
    return [*dict.fromkeys([control or labels[0], *labels])], not control


def _summary(
    table: TotalsTable,
    name: str,
    rows: list[TotalsRow],
    config: Config,
    control: str | None,
    until: int | None,
    aside: Counter[str],
) -> Summary:
    plan, zone, base = config.plan(name), config.time_zone, table.base
    rows, window = _in_window(table, rows, plan, zone, until, aside)
    left = {
        row.variant
        for row in rows
        if row.variant not in (plan.variants or [row.variant]) or plan.split.get(row.variant) == 0
    }
    aside[VARIANT_SET_ASIDE] += round(sum(row.lines for row in rows if row.variant in left))
    rows = [row for row in rows if row.variant not in left]
    variants, guessed = _variants(table.where, name, rows, plan, control)
    if table.cumulative:
        rows = _shared_days(rows, len(variants), aside)
    as_written = rows
    timed = rows[0].day is not None
    if table.cumulative:
        rows = _by_day(rows)
    if timed and plan.planned_users and not plan.end:
        days = _grouped(rows, lambda row: row.day or 0)
        totals = itertools.accumulate(sum(row.sums[base] for row in group) for group in days.values())
        if last := next((day for day, users in zip(days, totals, strict=True) if users >= plan.planned_users), None):
            aside[AFTER_END] += round(sum(row.lines for row in rows if (row.day or 0) > last))
            rows = [row for row in rows if (row.day or 0) <= last]
            window = replace(window, end_us=day_start(last + 1, zone), by_users=True)
    metrics = total_metrics(table, rows)
    if not metrics:
        raise InputError(
            f"{table.where}: has {base}, and nothing to compare. Add a count such as conversions, or a mean and sd."
        )
    if plan.split and (unplanned := [variant for variant in variants if variant not in plan.split]):
        message = f"abkit.toml: split gives {listing(unplanned)} no share. Name every variant."
        raise NeedsSetting(message, plan_key({row.experiment for row in table.rows}, name, "split"), [])
    titles = {total.column: total.metric.name for total in metrics if total.metric.name == "conversion"}
    margins = plan.guardrails and {titles.get(metric, metric): margin for metric, margin in plan.guardrails.items()}
    plan = msgspec.structs.replace(plan, primary=titles.get(plan.primary or "", plan.primary), guardrails=margins)
    last_day = rows[-1].day or 0
    impossible = excesses(metrics, [row for row in as_written if (row.day or 0) <= last_day])
    counted = replace(_counted(table, name, rows, metrics, variants, bool(plan.start)), excesses=tuple(impossible))
    log_end = day_start(last_day + 1, zone) - 1
    design = Design(
        name,
        tuple(variants),
        plan,
        config.statistics,
        window,
        {variant: share for variant, share in plan.split.items() if share},
        running=timed and log_end + 1 < window.end_us,
        log_end_us=log_end,
        time_zone=zone,
        control_is_guessed=guessed,
        timed=timed,
        per_user=True,
        totals=counted,
        holdout=is_holdout(plan, name, variants[0]),
    )
    directed = tuple(_directed(total, config) for total in metrics)
    roles = assign_roles(plan, directed, [metric.name for metric in directed], True)
    watched = {metric.name for metric in roles.deciding(directed)}
    return Summary(
        design,
        directed,
        roles,
        {
            key: cell
            for total in metrics
            for key, cell in _cells(table, total, rows, total.metric.name in watched).items()
        },
        _diagnostics(table, rows, base if counted.has_split else None),
        blocks={total.metric.name: _blocks(total, rows, variants) for total in metrics if total.spread == "days"},
    )


def _directed(total: TotalMetric, config: Config) -> Metric:
    good = stated_direction(total.metric.name, config.good) or stated_direction(total.column, config.good)
    return replace(total.metric, good=good or total.metric.good, role=() if good == "neither" else total.metric.role)


def _cells(
    table: TotalsTable, total: TotalMetric, rows: Sequence[TotalsRow], by_day: bool
) -> dict[tuple[str, Slice, str], Moments]:
    is_running = table.cumulative and total.spread == "stated"

    def whole(some: Sequence[TotalsRow]) -> Moments | None:
        return moments_of(total, [*{row.segment: row for row in some}.values()] if is_running else some)

    cells: dict[tuple[Slice, str], Moments | None] = {}
    days = sorted({row.day for row in rows if row.day is not None}) if by_day else []
    for variant, some in _grouped(rows, lambda row: row.variant).items():
        cells[ALL, variant] = whole(some)
        for segment, place in table.broken_down.items():
            for level in {row.segment[place] for row in some}:
                cells[Slice("segment", segment, level), variant] = whole(
                    [row for row in some if row.segment[place] == level]
                )
        for day in days:
            cells[Slice("through", level=day), variant] = whole([row for row in some if (row.day or 0) <= day])
            if not is_running:
                cells[Slice("day", level=day), variant] = moments_of(total, [row for row in some if row.day == day])
    return {(total.metric.name, part, variant): cell for (part, variant), cell in cells.items() if cell}


def _blocks(total: TotalMetric, rows: Sequence[TotalsRow], variants: Sequence[str]) -> Vector:
    sums = [unit_sums(total, [row for row in rows if row.variant == variant]) for variant in variants]
    days = sorted(set().union(*sums))
    return np.array(
        [[[(1, *by_day[day]) if day in by_day else (0, 0, 0) for by_day in sums]] for day in days], dtype=float
    )


def _diagnostics(table: TotalsTable, rows: Sequence[TotalsRow], base: str | None) -> Diagnostics:
    """With no `base`, rows or days are counted. A running total that falls is taken back from the days before."""
    entered: dict[int, Counter[str]] = {row.day or 0: Counter() for row in rows}
    levels: list[dict[str, Counter[str]]] = [defaultdict(Counter) for _ in table.segments]
    owed: Counter[str] = Counter()
    for row in reversed(rows):
        count = round(row.sums[base]) if base else 1
        owed[row.variant] += count
        entered[row.day or 0][row.variant] += max(owed[row.variant], 0)
        if table.daily:
            entered[row.day or 0][row.variant] = 1
        owed[row.variant] = min(owed[row.variant], 0)
        for by_level, level in zip(levels, row.segment, strict=True):
            by_level[level][row.variant] += count
    everyone = sum(day.total() for day in entered.values())
    segments = {
        name: SegmentColumn(dict(sorted(levels[place].items())), known=everyone)
        for name, place in table.broken_down.items()
    }
    lines = Counter(day_name(row.day) for row in rows if row.day is not None)
    return Diagnostics(entered, entered, segments=segments, segments_named=True, rows_by_day=dict(lines))


def _partly_given(metrics: Sequence[TotalMetric], rows: Sequence[TotalsRow]) -> str:
    columns = dict.fromkeys(total.column for total in metrics if total.spread != "stated")
    filled = {column: sum(column in row.sums for row in rows) for column in columns}
    return listing(f"{column} is in {n:,} of {len(rows):,} rows" for column, n in filled.items() if n < len(rows))


def _counted(
    table: TotalsTable,
    name: str,
    rows: Sequence[TotalsRow],
    metrics: Sequence[TotalMetric],
    variants: Sequence[str],
    has_start: bool,
) -> Counted:
    by_rows = not table.people and any(total.spread == "rows" for total in metrics)
    timed = rows[0].day is not None
    unit = DAY_UNIT if table.daily else ROW_UNIT if by_rows else unit_of(table.base, bool(table.people))

    def named(spread: str, of_people: bool | None = None) -> str:
        return listing(
            total.metric.name
            for total in metrics
            if total.spread == spread and of_people in (None, total.base == table.people)
        )

    clustered = [
        total.base for total in metrics if total.spread == "binomial" and total.base and total.base != table.people
    ]
    unknown = "How they cluster by user is unknown"
    said = [
        (table.people and timed and not table.cumulative, f"Each {unit} is taken to appear on one day only."),
        (names := named("binomial", True), f"For {names}, each {unit} is taken to count at most once."),
        (
            names := named("binomial", False),
            f"For {names}, {listing(dict.fromkeys(clustered))} are taken to be independent.",
        ),
        (names, f"{unknown}, so those intervals are probably too narrow."),
        (names := named("days"), f"For {names}, the day is the unit, and variants are paired by date."),
        (names, f"{unknown}, so those intervals are too narrow if the same users weigh on many days."),
        (names := named("rows"), f"For {names}, each row is taken to be an independent unit. {unknown}."),
        (by_rows, "Means over rows compare only if the variants had equal shares of the traffic."),
        (table.daily, "Means over days compare only if the variants had equal shares of the traffic or the budget."),
        (
            names := _partly_given(metrics, rows),
            f"A row with an empty cell counts on neither side of a ratio: {names}.",
        ),
        (timed and not table.dated and not has_start, "With no experiment.start, days are dated from 1970-01-01."),
    ]
    days = _grouped(rows, lambda row: row.day or 0)
    gaps = {day: [v for v in variants if all(row.variant != v for row in group)] for day, group in days.items()}
    absent = [day for day in range(min(days), max(days)) if day not in days]
    has_single_days = timed and not table.cumulative
    return Counted(
        unit=unit,
        independent=bool(table.people) or not (timed or by_rows or table.of_models),
        assumptions=tuple(text for holds, text in said if holds),
        dated=table.dated or has_start,
        paired=frozenset(total.metric.name for total in metrics if total.spread == "days"),
        gaps={day: lacking for day, lacking in gaps.items() if lacking and (not table.cumulative or day == max(days))},
        in_both=table.in_both.get(name),
        silences=tuple(_silences(metrics, rows)) if has_single_days else (),
        absent=tuple(absent) if has_single_days and table.dated and len(absent) < len(days) / 2 else (),
    )
