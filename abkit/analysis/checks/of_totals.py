"""The checks that a table of totals allows."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from abkit.analysis.checks import split
from abkit.clock import day_name
from abkit.errors import listing
from abkit.model.summary import Summary
from abkit.model.totals_table import Counted, Excess
from abkit.results.analysis import Check, MetricRow

SPLIT = (split.sample_ratio, split.sample_ratio_by_day, split.changing_split, split.sample_ratio_by_segment)


def checks_of_totals(summary: Summary, counted: Counted, rows: Sequence[MetricRow]) -> list[Check]:
    others = (impossible_counts(counted), _missing_days(summary, counted), _silences(counted), _crossover(counted))
    return [*_split(summary, counted, rows), *filter(None, others)]


def _split(summary: Summary, counted: Counted, rows: Sequence[MetricRow]) -> list[Check]:
    if not counted.has_split:
        return []
    checks = [check for judge in SPLIT if (check := judge(summary, rows))]
    why = f" These are {counted.unit}s, which come in clusters and which the variant may change, so this is no proof."
    return [
        check
        if counted.independent or check.status == "pass"
        else replace(check, status="warn", message=check.message + why)
        for check in checks
    ]


def _place(excess: Excess) -> str:
    row = excess.row
    segment = f" ({listing(row.segment)})" if row.segment else ""
    return f"{row.variant}{segment}" + ("" if row.day is None else f" on {day_name(row.day)}")


def impossible_counts(counted: Counted) -> Check | None:
    by_column = defaultdict(list)
    for excess in counted.excesses:
        by_column[excess.column, excess.base].append(excess)
    messages = []
    for (column, base), excesses in by_column.items():
        sums = excesses[0].row.sums
        message = f"There cannot be more {column} than {base}, but {_place(excesses[0])} has {sums[column]:,.0f}"
        likewise = f" Likewise: {listing(map(_place, excesses[1:]), 3)}." if excesses[1:] else ""
        messages.append(f"{message} for {sums[base]:,.0f}.{likewise}")
    return Check("impossible_counts", "fail", " ".join(messages)) if messages else None


def _missing_days(summary: Summary, counted: Counted) -> Check | None:
    if counted.gaps:
        days = defaultdict(list)
        for day, variants in counted.gaps.items():
            days[listing(variants)].append(day_name(day))
        lacks = "; ".join(f"{variants} has no totals for {listing(names, 4)}" for variants, names in days.items())
        return Check("missing_days", "fail", f"{lacks}, while other variants do.")
    excluded = {str(day) for day in summary.design.plan.exclude_days}
    absent = [name for name in map(day_name, counted.absent) if name not in excluded]
    return Check("missing_days", "warn", f"No variant has a row for {listing(absent, 4)}.") if absent else None


def _silences(counted: Counted) -> Check | None:
    if not counted.silences:
        return None
    days = defaultdict(list)
    for silence in sorted(counted.silences, key=lambda silence: not silence.variants):
        alone = f"in {listing(silence.variants)} alone"
        where = alone if silence.variants else "in every variant, so its rates are too low"
        days[f"{silence.column} is zero {where}"].append(day_name(silence.day))
    faults = " ".join(f"On {listing(names, 4)}, {fault}." for fault, names in days.items())
    is_uneven = any(silence.variants for silence in counted.silences)
    advice = "If rows were lost, list the days in experiment.exclude_days."
    return Check("event_logging", "fail" if is_uneven else "warn", f"{faults} {advice}")


def _crossover(counted: Counted) -> Check | None:
    if not counted.in_both:
        return None
    mixed, buyers = counted.in_both
    message = f"{mixed:,} of {buyers:,} buyers are in several variants. They stay in, as the totals count them too."
    return Check("crossover", "warn", message) if mixed else Check("crossover", "pass", "No buyer is in two variants.")
