"""Which metrics decide, and the verdict that they give."""

import re
from collections.abc import Sequence

from abkit.config import Experiment
from abkit.online.measure import Measured
from abkit.result import Check, Decision, MetricRow, Verdict

PRIMARIES = ("ctr", "conversion", "revenue_per_user", "take_rate", "watch_pct")
OUTCOME_WORDS = ("conver|purchas|order", "revenue", "retention|retain")
# With no guardrails set, clear harm to one of these blocks a launch.
DO_NO_HARM = ("long_ctr", "conversion", "revenue_per_user", "retention_d7")


def default_primary(measured: Sequence[Measured]) -> str:
    names = [metric.name for metric in measured]
    for name in PRIMARIES:
        if name in names:
            return name
    for words in OUTCOME_WORDS:
        if found := [name for name in names if re.search(words, name)]:
            return max(found, key=lambda name: int(re.sub(r"\D", "", name) or 0))
    return names[0]


def guardrail_margins(plan: Experiment, primary: str) -> dict[str, float]:
    margins = dict.fromkeys(DO_NO_HARM, 0.0) if plan.guardrails is None else plan.guardrails
    return {name: margin for name, margin in margins.items() if name != primary}


def direction(row: MetricRow, good: str) -> int:
    """1 for a significant change for the better, -1 for the worse, and else 0."""
    if not row.reading.significant or not row.reading.difference:
        return 0
    return 1 if (row.reading.difference > 0) == (good != "down") else -1


def decide(
    variant: str,
    rows: dict[str, MetricRow],
    metrics: dict[str, Measured],
    primary: str,
    plan: Experiment,
    checks: Sequence[Check],
    running: bool,
) -> Decision:
    def say(verdict: Verdict, reason: str) -> Decision:
        return Decision(variant, verdict, reason)

    if failed := [check.name.replace("_", " ") for check in checks if check.status == "fail"]:
        return say("invalid", f"The result cannot be trusted, because a health check failed: {', '.join(failed)}.")
    if primary not in rows or rows[primary].p_value is None:
        why = rows[primary].reason if primary in rows else "The log does not give it."
        return say("keep_running" if running else "invalid", f"{primary} cannot be tested: {_lower(why or '')}")

    row, label = rows[primary], metrics[primary].label
    moved = direction(row, metrics[primary].good)
    if moved < 0:
        return say("do_not_ship", f"{label} {_change(row)}.")
    unproven = []
    for name, margin in guardrail_margins(plan, primary).items():
        worst = _worst_lift(rows[name], metrics[name].good) if name in rows else None
        if margin and worst is not None and worst > -margin:
            continue
        if name in rows and direction(rows[name], metrics[name].good) < 0:
            gain = f", although {label} {_change(row)}" if moved else ""
            return say("do_not_ship", f"The guardrail {metrics[name].label} {_change(rows[name])}{gain}.")
        if margin:
            unproven.append(f"{margin * 100:g}% in {metrics[name].label if name in metrics else name}")
    if moved and unproven:
        doubt = f"{label} {_change(row)}, but the data does not rule out harm of {' or '.join(unproven)}."
        return say("keep_running" if running else "do_not_ship", doubt)
    if moved:
        guarded = any(name in rows for name in guardrail_margins(plan, primary))
        return say("ship", f"{label} {_change(row)}{', and no guardrail shows harm' if guarded else ''}.")

    bounds = row.reading.lift_interval
    ruled_out = f"a difference outside {_span(row.reading.difference_interval, '+.3g')}"
    if bounds:
        ruled_out = f"a lift below {bounds[0]:+.1%} or above {bounds[1]:+.1%}"
    if running and max(map(abs, row.reading.difference_interval or (0,))) > 1000 * (row.standard_error or 0):
        ruled_out = "nothing, with so few users"
    negligible = bool(bounds and plan.minimum_effect and max(map(abs, bounds)) < plan.minimum_effect)
    if running and not negligible:
        return say("keep_running", f"{label} shows no clear change yet; so far the data rules out {ruled_out}.")
    return say("no_difference", f"{label} shows no clear change; the data rules out {ruled_out}.")


def _lower(sentence: str) -> str:
    return sentence[:1].lower() + sentence[1:]


def _span(interval: tuple[float, float] | None, form: str) -> str:
    return " to ".join(format(end, form) for end in interval or ())


def _change(row: MetricRow) -> str:
    reading = row.reading
    verb = "rose" if (reading.difference or 0) > 0 else "fell"
    if reading.lift is not None and reading.lift_interval:
        return f"{verb} by {abs(reading.lift):.1%} (interval {_span(reading.lift_interval, '+.1%')})"
    return f"{verb} by {abs(reading.difference or 0):.3g} (interval {_span(reading.difference_interval, '+.3g')})"


def _worst_lift(row: MetricRow, good: str) -> float | None:
    bounds = row.reading.lift_interval
    return None if not bounds else -bounds[1] if good == "down" else bounds[0]
