"""Whether the logs are whole: on every day, and in every variant."""

from collections import defaultdict
from statistics import median

from abkit.clock import day_name
from abkit.errors import listing
from abkit.online.builtin import COUNTS, FUNNEL
from abkit.online.measure import Counts, total
from abkit.online.trial import Trial
from abkit.results.analysis import Check

# Zero is suspicious only where this many users were expected; by chance it has a probability of about e^-expected.
EXPECTED_OVERALL = 12
EXPECTED_DAILY = 30
THIN_DAY = 0.1


def event_logging(trial: Trial, counts: Counts) -> Check:
    for event in (*FUNNEL, "watch_pct", "revenue"):
        reached = sum(users for _, users in counts[event].values())
        for variant, users in trial.users.items():
            others = sum(trial.users.values()) - users
            if not counts[event][variant][0] and min(reached * users / others, reached) >= EXPECTED_OVERALL:
                what = f"{event} events" if event in FUNNEL else f"{event} values"
                message = f"{variant} logs no {what}, though {reached:,} users of other variants have them."
                return Check("event_logging", "fail", message)
    return Check("event_logging", "pass", "Every variant logs the same events.")


def missing_days(trial: Trial) -> tuple[Check, int | None]:
    """The check, and the last day with an event."""
    kinds = ("event", *FUNNEL)
    listed = ", ".join(f"count(nullif({COUNTS[kind].name}, 0))" for kind in kinds)
    found = trial.engine.rows(
        f"SELECT arm, event_day, {listed} FROM {trial.joined('user_days')} WHERE event_age >= 0 GROUP BY 1, 2"
    )
    active: dict[tuple[str, int], dict[str, int]] = defaultdict(dict)
    for variant, day, *users in found:
        for kind, count in zip(kinds, users, strict=True):
            active[kind, day][variant] = count
    last = max((day for _, day in active), default=None)
    days = range(min(trial.entered), (last or 0) + 1)
    gaps: dict[int, str] = {}
    for kind in kinds:
        what = "events" if kind == "event" else f"{kind} events"
        totals = {day: sum(active[kind, day].values()) for day in days}
        overall = {variant: sum(active[kind, day].get(variant, 0) for day in days) for variant in trial.users}
        for day in days:
            for variant, own in overall.items():
                expected = totals[day] * own / max(sum(overall.values()) - own, 1)
                started = any(counts[variant] for entry, counts in trial.entered.items() if entry < day)
                if started and not active[kind, day].get(variant) and min(expected, totals[day]) >= EXPECTED_DAILY:
                    message = f"{variant} has no {what} on {day_name(day)}, while other variants do."
                    return Check("missing_days", "fail", message), last
            usual = median(totals[near] for near in days[max(0, day - days[0] - 3) : day - days[0] + 4])
            usual = usual or median([count for count in totals.values() if count] or [0])
            if days[0] < day < days[-1] and usual >= EXPECTED_DAILY and totals[day] < THIN_DAY * usual:
                gaps.setdefault(day, f"{day_name(day)} ({what})")
    if gaps:
        return Check(
            "missing_days", "warn", f"Few or no rows on {listing(sorted(gaps.values()), 6)}. Files may be missing."
        ), last
    return Check("missing_days", "pass", "No day lacks its logs."), last


def amounts(counts: Counts, currency_problem: str | None) -> Check | None:
    if not total(counts, "revenue") and not currency_problem:
        return None
    if currency_problem:
        return Check("amounts", "warn", f"{currency_problem} Revenue metrics are left out.")
    if unpriced := total(counts, "unpriced"):
        return Check(
            "amounts", "warn", f"Purchases or refunds with no amount: {unpriced:,}. They add nothing to revenue."
        )
    return Check("amounts", "pass", "Every purchase and refund has an amount.")
