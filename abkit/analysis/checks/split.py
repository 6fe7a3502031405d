"""Whether users were split as planned: overall, on each day and in each segment."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from abkit.analysis.checks.status import FAIL_BELOW, p_text, status
from abkit.clock import day_name, time_name
from abkit.model.summary import NO_VALUE, Summary
from abkit.results.analysis import Check, MetricRow
from abkit.stats.counts import exact_fit, goodness_of_fit, independence, round_split

STATUSES = ("fail", "warn", "pass")
PASSED_IN_PHASES = {
    "sample_ratio": "Each phase fits its split.",
    "sample_ratio_by_day": "Within each phase, the split is alike on every day.",
    "sample_ratio_by_segment": "Within each phase, the split is alike in every segment.",
    "changing_split": "The split does not drift within a phase.",
}


class UnevenSegment(NamedTuple):
    """A column, the variants' users in each of its levels, and a p-value corrected for the choice of the column."""

    column: str
    counts: dict[str, list[int]]
    p_value: float


def _split(counts: Sequence[float]) -> str:
    return "/".join(f"{100 * count / sum(counts):.3g}" for count in counts)


def _counts(summary: Summary, counts: Counter[str]) -> list[int]:
    return [counts[variant] for variant in summary.design.variants]


def _expected(summary: Summary) -> tuple[list[int], list[float], list[float] | None]:
    """The units and planned shares of each variant, planned ones with no unit last; and, if an even split fails where
    none was planned, a round one that fits."""
    planned = summary.design.split
    names = list(dict.fromkeys((*summary.design.variants, *planned)))
    counts = [summary.units.get(name, 0) for name in names]
    shares = [planned.get(name, 1.0) for name in names]
    even_split_fails = not planned and goodness_of_fit(counts, shares) < FAIL_BELOW
    return counts, shares, round_split(counts) if even_split_fails else None


def unstated_split(summary: Summary) -> dict[str, float]:
    """The round split that fits, where none was planned and an even one does not."""
    assigned = summary.assigned
    _, _, guess = (None, None, None) if assigned.phases else _expected(assigned)
    shares = zip(assigned.design.variants, guess, strict=True) if guess else ()
    return {variant: round(100 * share / sum(guess or ()), 1) for variant, share in shares}


def missing_users(summary: Summary) -> dict[str, int]:
    """Those whom each variant lacks beside the fullest, where the split is unlikely but does not fail."""
    design = summary.design
    if summary.phases or summary.everyone or design.clustered or design.totals:
        return {}
    counts, shares, _ = _expected(summary)
    if status(goodness_of_fit(counts, shares)) != "warn":
        return {}
    fullest = max(count / share for count, share in zip(counts, shares, strict=True) if share)
    lacking = [round(fullest * share - count) for count, share in zip(counts, shares, strict=True)]
    return {variant: count for variant, count in zip(design.variants, lacking, strict=False) if count > 0}


def _in_phases(summary: Summary, judge: Callable[[Summary], Check | None]) -> Check | None:
    """The worst finding of any phase, with its p-value corrected for their number."""
    if not summary.phases:
        return judge(summary)
    checks = {}
    for number, phase in summary.phases.items():
        variants = {*phase.design.variants, *phase.design.split}
        if len(variants) > 1 and (check := judge(phase)):
            checks[number] = check
    if not checks:
        return None
    number = min(checks, key=lambda number: _worst_first(checks[number]))
    worst = checks[number]
    p_value = None if worst.p_value is None else min(1.0, worst.p_value * len(checks))
    milder = max(worst.status, status(p_value), key=STATUSES.index)
    if milder == "pass":
        return Check(worst.name, "pass", PASSED_IN_PHASES[worst.name], p_value)
    start = time_name(summary.design.window.phases[number].start_us, summary.design.time_zone)
    return Check(worst.name, milder, f"In the phase from {start}: {worst.message}", p_value)


def _worst_first(check: Check) -> tuple[int, float]:
    return STATUSES.index(check.status), 1 if check.p_value is None else check.p_value


def sample_ratio(summary: Summary, _: Sequence[MetricRow]) -> Check:
    """With a trigger, this and the checks over time read everyone who was assigned."""
    assigned = summary.assigned
    of_phase = partial(_sample_ratio, split_setting="its split in experiment.phases")
    in_phases = _in_phases(assigned, of_phase) if assigned.phases else None
    return in_phases or _sample_ratio(assigned)


def _sample_ratio(summary: Summary, split_setting: str = "experiment.split") -> Check:
    design = summary.design
    counts, shares, guess = _expected(summary)
    p_value = goodness_of_fit(counts, shares)
    sizes = " and ".join(f"{count:,}" for count in counts)
    seen = f"The variants have {sizes} {design.unit}s ({_split(counts)})"
    against = f"the planned {_split(shares)}" if design.split else "an even split"
    if status(p_value) == "pass":
        return Check("sample_ratio", "pass", f"{seen}, which fits {against} ({p_text(p_value)}).", p_value)
    if guess:
        question = f"{seen}. Was {_split(guess)} the plan? If so, set {split_setting} in abkit.toml."
        return Check("sample_ratio", "warn", question, p_value)
    message = f"{seen}, which is unlikely under {against} ({p_text(p_value)})."
    message += f" {design.unit.capitalize()}s may be lost from one variant."
    if not design.split:
        message += f" If the split was planned so, set {split_setting} in abkit.toml."
    if len(design.variants) > 2:
        message += " If a label is no variant, list the others in experiment.variants."
    return Check("sample_ratio", status(p_value), message, p_value)


def _days(summary: Summary) -> dict[str, list[int]]:
    """Empty unless units are known to have entered on several days."""
    entered, design = summary.diagnostics.units_by_day, summary.design
    if not design.timed or not design.window.entries_known or len(entered) < 2 or len(design.variants) < 2:
        return {}
    return {day_name(day): _counts(summary, counts) for day, counts in sorted(entered.items()) if counts.total()}


def sample_ratio_by_day(summary: Summary, _: Sequence[MetricRow]) -> Check | None:
    return _in_phases(summary.assigned, _sample_ratio_by_day)


def _sample_ratio_by_day(summary: Summary) -> Check | None:
    if not (days := _days(summary)):
        return None
    overall = list(summary.units.values())
    smallest = min(exact_fit(counts, overall) for counts in days.values())
    return _by_part(summary, "sample_ratio_by_day", "on every day", days, min(1.0, len(days) * smallest))


def least_even_segment(summary: Summary) -> UnevenSegment | None:
    """The column across whose levels the split differs most."""
    if summary.design.clustered:
        return None
    tested = []
    for name, column in summary.diagnostics.segments.items():
        levels = [level for level in column.users if level != NO_VALUE]
        if not column.checks_split or not levels:
            continue
        counts = {f"{name} = {level}": _counts(summary, column.users[level]) for level in levels}
        p_value = independence(sorted(counts.values(), key=sum))
        if p_value is not None:
            tested.append(UnevenSegment(name, counts, p_value))
    if not tested:
        return None
    worst = min(tested, key=lambda segment: segment.p_value)
    return worst._replace(p_value=min(1.0, worst.p_value * len(tested)))


def sample_ratio_by_segment(summary: Summary, _: Sequence[MetricRow]) -> Check | None:
    return _in_phases(summary, _sample_ratio_by_segment)


def _sample_ratio_by_segment(summary: Summary) -> Check | None:
    if not (uneven := least_even_segment(summary)):
        return None
    return _by_part(summary, "sample_ratio_by_segment", "in every segment", uneven.counts, uneven.p_value)


def _by_part(summary: Summary, name: str, everywhere: str, parts: dict[str, list[int]], p_value: float) -> Check:
    if status(p_value) == "pass":
        return Check(name, "pass", f"The split is alike {everywhere}.", p_value)
    _, planned, guess = _expected(summary)
    shares = guess or planned[: len(summary.design.variants)]
    worst = min(parts, key=lambda part: goodness_of_fit(parts[part], shares))
    splits = f"{_split(parts[worst])} against {_split(shares)}"
    message = f"The split is furthest from the plan at {worst}: {splits} ({p_text(p_value)})."
    return Check(name, status(p_value), message, p_value)


def changing_split(summary: Summary, _: Sequence[MetricRow]) -> Check | None:
    design = summary.design
    drift = _in_phases(summary.assigned, _drift)
    if not summary.phases or design.plan.phases or (drift and drift.status != "pass"):
        return drift
    steps = ", then ".join(
        f"{_split([*phase.split.values()])} from {time_name(phase.start_us, design.time_zone)}"
        for phase in design.window.phases
    )
    message = (
        f"The split was {steps}. That is taken for a ramp, and variants are compared within each phase. If no ramp was"
        " planned, users were lost, and the result is wrong. To confirm it, set experiment.phases."
    )
    return Check("changing_split", "warn", message)


def _drift(summary: Summary) -> Check | None:
    if not (days := list(_days(summary).values())):
        return None
    p_value = independence(days)
    if p_value is None or status(p_value) == "pass":
        return Check("changing_split", "pass", "The split does not drift over time.", p_value)
    middle = len(days) // 2
    early = [sum(counts) for counts in zip(*days[:middle], strict=True)]
    late = [sum(counts) for counts in zip(*days[middle:], strict=True)]
    message = (
        f"The split changed over time, from {_split(early)} to {_split(late)} ({p_text(p_value)}). The variants then"
        " hold different mixes of early and late users, which can reverse a result (Simpson's paradox)."
    )
    return Check("changing_split", status(p_value), message, p_value)
