"""Whether users were split as planned: overall, on each day and in each segment."""

from collections import Counter
from collections.abc import Sequence

from abkit.analysis.checks.status import FAIL_BELOW, p_text, status
from abkit.clock import day_name
from abkit.model.summary import NO_VALUE, Summary
from abkit.results.analysis import Check, MetricRow
from abkit.stats.counts import exact_fit, goodness_of_fit, independence, round_split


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


def sample_ratio(summary: Summary, _: Sequence[MetricRow]) -> Check:
    (counts, shares, guess), design = _expected(summary), summary.design
    p_value, sizes = goodness_of_fit(counts, shares), " and ".join(f"{n:,}" for n in counts)
    seen = f"The variants have {sizes} {'units' if design.clustered else 'users'} ({_split(counts)})"
    against = f"the planned {_split(shares)}" if design.split else "an even split"
    if status(p_value) == "pass":
        return Check("sample_ratio", "pass", f"{seen}, which fits {against} ({p_text(p_value)}).", p_value)
    if guess:
        question = f"{seen}. Was {_split(guess)} the plan? If so, set experiment.split in abkit.toml."
        return Check("sample_ratio", "warn", question, p_value)
    message = f"{seen}, which is unlikely under {against} ({p_text(p_value)}). Users may be lost from one variant."
    message += "" if design.split else " If the split was planned so, set experiment.split in abkit.toml."
    message += " If a label is no variant, list the others in experiment.variants." if len(design.variants) > 2 else ""
    return Check("sample_ratio", status(p_value), message, p_value)


def _days(summary: Summary) -> dict[str, list[int]]:
    """Empty unless units are known to have entered on several days."""
    entered, design = summary.diagnostics.units_by_day, summary.design
    known = design.timed and design.window.entries_known and len(entered) > 1
    return {day_name(day): _counts(summary, counts) for day, counts in sorted(entered.items()) if known}


def sample_ratio_by_day(summary: Summary, _: Sequence[MetricRow]) -> Check | None:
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
        " hold different mixes of early and late users, which can reverse a result (Simpson's paradox). Set"
        " experiment.start and end to a stretch with one split."
    )
    return Check("changing_split", status(p_value), message, p_value)
