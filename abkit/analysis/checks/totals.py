"""The checks that a table of totals allows."""

from collections.abc import Sequence

from msgspec.structs import replace

from abkit.analysis.checks import split
from abkit.clock import day_name
from abkit.errors import listing
from abkit.model.summary import Summary
from abkit.model.totals import Counted
from abkit.results.analysis import Check, MetricRow

SPLIT = (split.sample_ratio, split.sample_ratio_by_day, split.changing_split, split.sample_ratio_by_segment)


def checks_of_totals(summary: Summary, counted: Counted, rows: Sequence[MetricRow]) -> list[Check]:
    found = [own for check in SPLIT if counted.unit != "row" and (own := check(summary, rows))]
    if not counted.independent:
        why = (
            f" These are {counted.unit}s, which come in clusters and which the variant may change, so this is no proof."
        )
        found = [
            own if own.status == "pass" else replace(own, status="warn", message=own.message + why) for own in found
        ]
    for day, variants in [*counted.gaps.items()][:1]:
        message = f"{listing(variants)} has no row for {day_name(day)}, while other variants do."
        found.append(Check("missing_days", "fail", message))
    excluded = {str(day) for day in summary.design.plan.exclude_days}
    if not counted.gaps and (absent := [name for name in map(day_name, counted.absent) if name not in excluded]):
        found.append(Check("missing_days", "warn", f"No variant has a row for {listing(absent, 4)}."))
    for first in sorted(counted.silences, key=lambda own: not own.variants)[:1]:
        days = listing((day_name(own.day) for own in counted.silences if own[::2] == first[::2]), 4)
        where = (
            f"in {listing(first.variants)} alone" if first.variants else "in every variant, so its rates are too low"
        )
        message = (
            f"On {days}, {first.column} is zero {where}. If rows were lost, list the days in experiment.exclude_days."
        )
        found.append(Check("event_logging", "fail" if first.variants else "warn", message))
    if counted.in_both:
        mixed, buyers = counted.in_both
        message = f"{mixed:,} of {buyers:,} buyers are in several variants. They stay in, as the totals count them too."
        found.append(
            Check("crossover", "warn", message) if mixed else Check("crossover", "pass", "No buyer is in two variants.")
        )
    return found
