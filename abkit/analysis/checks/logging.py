"""Whether the logs are whole: readable, on every day, and in every variant."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import median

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


def bad_rows(summary: Summary, _: Sequence[MetricRow]) -> Check:
    return judge_file(summary.diagnostics.bad_file)


def judge_file(worst: BadFile | None) -> Check:
    if not worst:
        return Check("bad_rows", "pass", "Every row that bears on the experiment could be read.")
    rows = sum(count for count, _ in worst.reasons.values())
    reasons = listing(
        f"{reason}: {count:,}{f', such as {example}' if example else ''}"
        for reason, (count, example) in worst.reasons.items()
    )
    message = f"{rows:,} rows of {worst.name} ({worst.share:.2%}) are set aside ({reasons})."
    return Check("bad_rows", "fail" if round(worst.share, 12) > MAX_BAD_SHARE else "warn", message)


def bad_cells(summary: Summary, _: Sequence[MetricRow]) -> Check | None:
    """Too many fail the check only if a metric that decides may read their column."""
    if not (emptied := summary.diagnostics.bad_cells):
        return None
    deciding = summary.roles.deciding(summary.metrics)

    def matters(cells: BadCells) -> bool:
        readers = [m for m in deciding if m.custom or cells.column.removesuffix("_column") in (m.name, *m.needs)]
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
    advice = "They are kept; an event_id would tell if they should be."
    return Check("identical_rows", "warn", f"Rows that repeat another in every column: {repeats:,}. {advice}")


def event_logging(summary: Summary, _: Sequence[MetricRow]) -> Check | None:
    if summary.design.per_user:
        return None
    for event in (*FUNNEL, "watch_pct", "revenue"):
        reached = summary.diagnostics.reached.get(event, Counter())
        for variant, users in summary.users.items():
            others = sum(summary.users.values()) - users
            if not reached[variant] and reached.total() * min(users / others, 1) >= EXPECTED_OVERALL:
                what = f"{event} events" if event in FUNNEL else f"{event} values"
                message = f"{variant} logs no {what}, though {reached.total():,} users of other variants have them."
                return Check("event_logging", "fail", message)
    return Check("event_logging", "pass", "Every variant logs the same events.")


def missing_days(summary: Summary, _: Sequence[MetricRow]) -> Check | None:
    if summary.design.per_user or not summary.design.timed:
        return None
    active, entered = summary.diagnostics.active, summary.diagnostics.units_by_day
    days = range(summary.first_day, max((day for _, day in active), default=0) + 1)
    began = {variant: min(day for day in entered if entered[day][variant]) for variant in summary.users}
    excluded = {day_of(first, summary.design.time_zone) for first, _ in summary.design.window.gaps}
    # A variant may have few users in one phase, and where units are slots it may have none for a day.
    parts = [own.users for own in summary.phases.values()]
    odds = {
        v: min((n.get(v, 0) / max(sum(n.values()) - n.get(v, 0), 1) for n in parts), default=math.inf) for v in began
    }
    odds = dict.fromkeys(began, 0) if summary.design.units_are_slots else odds
    gaps: dict[int, str] = {}
    for kind in ("event", *FUNNEL):
        what, users = (
            "events" if kind == "event" else f"{kind} events",
            {day: active.get((kind, day), Counter()) for day in days},
        )
        totals = {day: users[day].total() for day in days}
        overall = {variant: sum(users[day][variant] for day in days) for variant in summary.users}
        for day in (day for day in days if day not in excluded):
            for variant, own in overall.items():
                expected = totals[day] * min(own / max(sum(overall.values()) - own, 1), odds[variant])
                if began[variant] < day and not users[day][variant] and min(expected, totals[day]) >= EXPECTED_DAILY:
                    return Check(
                        "missing_days", "fail", f"{variant} has no {what} on {day_name(day)}, while other variants do."
                    )
            usual = median(totals[near] for near in days[max(0, day - days[0] - 3) : day - days[0] + 4])
            usual = usual or median([count for count in totals.values() if count] or [0])
            if days[0] < day < days[-1] and usual >= EXPECTED_DAILY and totals[day] < THIN_DAY * usual:
                gaps.setdefault(day, f"{day_name(day)} ({what})")
    if gaps:
        return Check(
            "missing_days", "warn", f"Few or no rows on {listing(sorted(gaps.values()), 6)}. Files may be missing."
        )
    return Check("missing_days", "pass", "No day lacks its logs.")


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
        f"{metric.name} may not count what you mean. {metric.doubt}" for metric in summary.metrics if metric.doubt
    ]
    return Check("own_metrics", "warn", " ".join(doubts)) if doubts else None
