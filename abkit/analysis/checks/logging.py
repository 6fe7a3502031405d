"""Whether the logs are whole: readable, on every day, and in every variant."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from statistics import median

from abkit.analysis.checks.status import BROKEN_SHARE
from abkit.analysis.needs import currency_advice
from abkit.clock import day_name, day_of
from abkit.errors import listing
from abkit.model.summary import FUNNEL, BadCells, BadFile, Summary
from abkit.results.analysis import STOPPED, Check, MetricRow

MAX_BAD_SHARE, MAX_BAD_GUARDRAIL_SHARE = 0.01, 0.1
# Zero is suspicious only where this many users were expected; by chance it has a probability of about e^-expected.
EXPECTED_OVERALL = 12
EXPECTED_DAILY = 30
THIN_DAY = 0.1
# The columns that metrics need under another name.
NEEDED_FOR = {"watch_time": "seconds"}


def bad_rows(summary: Summary, _: Sequence[MetricRow]) -> Check:
    return judge_file(summary.diagnostics.bad_file, BROKEN_SHARE if summary.weighs_rows else MAX_BAD_SHARE)


def judge_file(worst: BadFile | None, limit: float = MAX_BAD_SHARE) -> Check:
    if not worst:
        return Check("bad_rows", "pass", "Every row that bears on the experiment could be read.")
    rows = sum(count for count, _ in worst.reasons.values())
    reasons = listing(
        f"{reason}: {count:,}{f', such as {example}' if example else ''}"
        for reason, (count, example) in worst.reasons.items()
    )
    message = f"{rows:,} rows of {worst.name} ({worst.share:.2%}) are set aside ({reasons})."
    return Check("bad_rows", "fail" if round(worst.share, 12) > limit else "warn", message)


def bad_cells(summary: Summary, _: Sequence[MetricRow]) -> Check | None:
    """Too many fail the check only if a metric that decides may read their column."""
    if not (emptied := summary.diagnostics.bad_cells):
        return None
    deciding = summary.roles.deciding(summary.metrics)

    def matters(cells: BadCells) -> bool:
        column = cells.column.removesuffix("_column")
        need = NEEDED_FOR.get(column, column)
        readers = [metric for metric in deciding if metric.custom or need in (metric.name, *metric.needs)]
        is_primary = any(metric.name == summary.roles.primary for metric in readers)
        return bool(readers) and round(cells.share, 12) > (MAX_BAD_SHARE if is_primary else MAX_BAD_GUARDRAIL_SHARE)

    said = "; ".join(
        f"{cells.reason}: {cells.cells:,} ({cells.share:.1%} of its values), such as {cells.example} in {cells.file}"
        for cells in emptied[:5]
    )
    message = f"Some cells are read as empty, and the rest of their rows count ({said})."
    return Check("bad_cells", "fail" if any(map(matters, emptied)) else "warn", message)


def identical_rows(summary: Summary, _: Sequence[MetricRow]) -> Check:
    return judge_repeats(summary.diagnostics.identical_rows)


def stopped_rows(summary: Summary, _: Sequence[MetricRow]) -> Check | None:
    message = f"Its rows stop on {summary.silent_since}, and the log goes on. If it is over, set its end date."
    return Check(STOPPED, "warn", message) if summary.silent_since else None


def judge_repeats(repeats: int) -> Check:
    if not repeats:
        return Check("identical_rows", "pass", "No row repeats another.")
    advice = "They are kept. With an event_id column, abkit could tell copies from real repeats."
    return Check("identical_rows", "warn", f"Rows that repeat another in every column: {repeats:,}. {advice}")


def event_logging(summary: Summary, _: Sequence[MetricRow]) -> Check | None:
    if summary.design.per_user:
        return None
    finding = Check("event_logging", "pass", "Every variant logs the same events.")
    for event in (*FUNNEL, "watch_pct", "revenue"):
        reached = summary.diagnostics.reached.get(event, Counter())
        for variant, users in summary.users.items():
            others = sum(summary.users.values()) - users
            if not reached[variant] and reached.total() * min(users / others, 1) >= EXPECTED_OVERALL:
                what = f"{event} events" if event in FUNNEL else f"{event} values"
                message = f"{variant} logs no {what}, though {reached.total():,} users of other variants have them."
                if event != "click" or not _plays_by_itself(summary, variant):
                    return Check("event_logging", "fail", message)
                finding = Check("event_logging", "warn", f"{message} All its plays count as automatic.")
    return finding


def _plays_by_itself(summary: Summary, variant: str) -> bool:
    """A variant with autoplay may have no clicks, which matters only if a setting lets them decide."""
    plan = summary.design.plan
    named = [summary.metric(name) for name in (plan.primary, *(plan.guardrails or ()))]
    needs_clicks = any(metric and "click" in metric.needs for metric in named)
    return variant in summary.diagnostics.automatic and not needs_clicks


def missing_days(summary: Summary, _: Sequence[MetricRow]) -> Check | None:
    design, active = summary.design, summary.diagnostics.active
    if design.per_user or not design.timed:
        return None
    last_day = max((day for _, day in active), default=0)
    days = range(summary.first_day, last_day + 1)
    excluded = {day_of(first, design.time_zone) for first, _ in design.window.gaps}
    thin: dict[int, str] = {}
    for kind in ("event", *FUNNEL):
        what = "events" if kind == "event" else f"{kind} events"
        users = {day: active.get((kind, day), Counter()) for day in days}
        for day, variant in _silent_days(summary, users):
            if day not in excluded:
                message = f"{variant} has no {what} on {day_name(day)}, while other variants do."
                return Check("missing_days", "fail", message)
        for place in _thin_days([users[day].total() for day in days]):
            if (day := days[place]) not in excluded:
                thin.setdefault(day, f"{day_name(day)} ({what})")
    if thin:
        message = f"Few or no rows on {listing(sorted(thin.values()), 6)}. Files may be missing."
        return Check("missing_days", "warn", message)
    return Check("missing_days", "pass", "No day lacks its logs.")


def _silent_days(summary: Summary, users: Mapping[int, Counter[str]]) -> Iterator[tuple[int, str]]:
    """Each day and variant with no active user, where the other variants' numbers promise many."""
    entered = summary.diagnostics.units_by_day
    began = {variant: min(day for day in entered if entered[day][variant]) for variant in summary.users}
    overall = {variant: sum(counts[variant] for counts in users.values()) for variant in summary.users}
    odds = {variant: min(_odds(overall, variant), _least_odds(summary, variant)) for variant in overall}
    for day, counts in users.items():
        for variant in overall:
            expected = counts.total() * min(odds[variant], 1)
            if began[variant] < day and not counts[variant] and expected >= EXPECTED_DAILY:
                yield day, variant


def _odds(users: Mapping[str, int], variant: str) -> float:
    """A variant's users for each user of the others."""
    count = users.get(variant, 0)
    return count / max(sum(users.values()) - count, 1)


def _least_odds(summary: Summary, variant: str) -> float:
    """A variant may have few users in one phase, and where units are slots it may have none for a day."""
    if summary.design.units_are_slots:
        return 0
    return min((_odds(phase.users, variant) for phase in summary.phases.values()), default=math.inf)


def _thin_days(totals: Sequence[int]) -> Iterator[int]:
    """The places of days with far fewer users than the week around them. The first and last may be partial."""
    for place in range(1, len(totals) - 1):
        usual = median(totals[max(0, place - 3) : place + 4])
        usual = usual or median([count for count in totals if count] or [0])
        if usual >= EXPECTED_DAILY and totals[place] < THIN_DAY * usual:
            yield place


def amounts(summary: Summary, _: Sequence[MetricRow]) -> Check | None:
    if summary.design.per_user or not (summary.total("revenue") or summary.diagnostics.currencies):
        return None
    if summary.diagnostics.currencies:
        return Check("amounts", "warn", f"{currency_advice(summary)} Revenue metrics are left out.")
    if unpriced := summary.total("unpriced"):
        return Check(
            "amounts", "warn", f"Purchases or refunds with no amount: {unpriced:,}. They add nothing to revenue."
        )
    return Check("amounts", "pass", "Every purchase and refund has an amount.")


def own_metrics(summary: Summary, _: Sequence[MetricRow]) -> Check | None:
    doubts = [
        f"{metric.label} may not count what you mean. {metric.doubt}" for metric in summary.metrics if metric.doubt
    ]
    return Check("own_metrics", "warn", " ".join(doubts)) if doubts else None
