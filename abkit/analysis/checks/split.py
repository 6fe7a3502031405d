"""Whether users were split as planned: overall, on each day and in each segment."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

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


def _split(counts: Sequence[float]) -> str:
    return "/".join(f"{100 * count / sum(counts):.3g}" for count in counts)


def _counts(summary: Summary, counts: Counter[str]) -> list[int]:
    return [counts[variant] for variant in summary.design.variants]


def _expected(summary: Summary) -> tuple[list[int], list[float], list[float] | None]:
    """The units and planned shares of each variant, planned ones with no unit last; and, if an even split fails where
    none was planned, a round one that fits."""
    planned = summary.design.split
    names = list(dict.fromkeys((*summary.design.variants, *planned)))
    counts, shares = [summary.units.get(name, 0) for name in names], [planned.get(name, 1.0) for name in names]
    return counts, shares, round_split(counts) if not planned and goodness_of_fit(counts, shares) < FAIL_BELOW else None


def _in_phases(summary: Summary, check: Callable[[Summary], Check | None]) -> Check | None:
    """The worst finding of any phase, with its p-value corrected for their number."""
    if not summary.phases:
        return check(summary)
    compared = {n: own for n, own in summary.phases.items() if len({*own.design.variants, *own.design.split}) > 1}
    found = {n: result for n, own in compared.items() if (result := check(own))}
    if not found:
        return None
    ranks = {n: (STATUSES.index(own.status), 1 if own.p_value is None else own.p_value) for n, own in found.items()}
    number = min(ranks, key=lambda n: ranks[n])
    worst = found[number]
    p_value = None if worst.p_value is None else min(1.0, worst.p_value * len(found))
    judged = max(worst.status, status(p_value), key=STATUSES.index)
    start = time_name(summary.design.window.phases[number].start_us, summary.design.time_zone)
    message = f"In the phase from {start}: {worst.message}"
    return Check(worst.name, judged, PASSED_IN_PHASES[worst.name] if judged == "pass" else message, p_value)


def sample_ratio(summary: Summary, _: Sequence[MetricRow]) -> Check:
    """With a trigger, this and the checks over time read everyone who was assigned."""
    assigned = summary.assigned
    of_phase = partial(_sample_ratio, split_setting="its split in experiment.phases")
    in_phases = _in_phases(assigned, of_phase) if assigned.phases else None
    return in_phases or _sample_ratio(assigned)


def _sample_ratio(summary: Summary, split_setting: str = "experiment.split") -> Check:
    (counts, shares, guess), design = _expected(summary), summary.design
    p_value, sizes = goodness_of_fit(counts, shares), " and ".join(f"{n:,}" for n in counts)
    seen = f"The variants have {sizes} {design.unit}s ({_split(counts)})"
    against = f"the planned {_split(shares)}" if design.split else "an even split"
    if status(p_value) == "pass":
        return Check("sample_ratio", "pass", f"{seen}, which fits {against} ({p_text(p_value)}).", p_value)
    if guess:
        question = f"{seen}. Was {_split(guess)} the plan? If so, set {split_setting} in abkit.toml."
        return Check("sample_ratio", "warn", question, p_value)
    message = f"{seen}, which is unlikely under {against} ({p_text(p_value)})."
    message += f" {design.unit.capitalize()}s may be lost from one variant."
    message += "" if design.split else f" If the split was planned so, set {split_setting} in abkit.toml."
    message += " If a label is no variant, list the others in experiment.variants." if len(design.variants) > 2 else ""
    return Check("sample_ratio", status(p_value), message, p_value)


def _days(summary: Summary) -> dict[str, list[int]]:
    """Empty unless units are known to have entered on several days."""
    entered, design = summary.diagnostics.units_by_day, summary.design
    known = design.timed and design.window.entries_known and len(entered) > 1 and len(design.variants) > 1
    return {
        day_name(day): _counts(summary, counts) for day, counts in sorted(entered.items()) if known and counts.total()
    }


def sample_ratio_by_day(summary: Summary, _: Sequence[MetricRow]) -> Check | None:
    return _in_phases(summary.assigned, _sample_ratio_by_day)


def _sample_ratio_by_day(summary: Summary) -> Check | None:
    if not (days := _days(summary)):
        return None
    p_value = min(1.0, len(days) * min(exact_fit(counts, list(summary.units.values())) for counts in days.values()))
    return _by_part(summary, "sample_ratio_by_day", "on every day", days, p_value)


def least_even_segment(summary: Summary) -> tuple[str, dict[str, list[int]], float] | None:
    """The column across whose levels the split differs most, its counts, and a p-value corrected for the choice."""
    tables = {
        name: {f"{name} = {level}": _counts(summary, n) for level, n in column.users.items() if level != NO_VALUE}
        for name, column in summary.diagnostics.segments.items()
        if column.checks_split and not summary.design.clustered
    }
    tested = {
        name: p for name, t in tables.items() if t and (p := independence(sorted(t.values(), key=sum))) is not None
    }
    worst = min(tested, key=lambda name: tested[name], default=None)
    return None if worst is None else (worst, tables[worst], min(1.0, tested[worst] * len(tested)))


def sample_ratio_by_segment(summary: Summary, _: Sequence[MetricRow]) -> Check | None:
    return _in_phases(summary, _sample_ratio_by_segment)


def _sample_ratio_by_segment(summary: Summary) -> Check | None:
    found = least_even_segment(summary)
    return _by_part(summary, "sample_ratio_by_segment", "in every segment", *found[1:]) if found else None


def _by_part(summary: Summary, name: str, everywhere: str, parts: dict[str, list[int]], p_value: float) -> Check:
    if status(p_value) == "pass":
        return Check(name, "pass", f"The split is alike {everywhere}.", p_value)
    _, planned, guess = _expected(summary)
    shares = guess or planned[: len(summary.design.variants)]
    worst = min(parts, key=lambda part: goodness_of_fit(parts[part], shares))
    message = f"The split breaks most at {worst}: {_split(parts[worst])} against {_split(shares)} ({p_text(p_value)})."
    return Check(name, status(p_value), message, p_value)


def changing_split(summary: Summary, _: Sequence[MetricRow]) -> Check | None:
    design, found = summary.design, _in_phases(summary.assigned, _drift)
    if not summary.phases or design.plan.phases or (found and found.status != "pass"):
        return found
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
    early, late = (
        [sum(column) for column in zip(*half, strict=True)] for half in (days[: len(days) // 2], days[len(days) // 2 :])
    )
    message = (
        f"The split changed over time, from {_split(early)} to {_split(late)} ({p_text(p_value)}). The variants then"
        " hold different mixes of early and late users, which can reverse a result (Simpson's paradox)."
    )
    return Check("changing_split", status(p_value), message, p_value)
