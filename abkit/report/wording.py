"""How numbers and verdicts are written. A lift is in percent; a difference of rates is in percentage points."""

import math

from abkit.results.analysis import (
    IS_NEW,
    Decision,
    Definition,
    Effect,
    Experiment,
    Interval,
    Reading,
    Segment,
    Variant,
)

NONE = "n/a"
SYMBOLS = {"USD": "$", "EUR": "€", "GBP": "£", "JPY": "¥"}
DIRECTIONS = {"up": "Higher is better.", "down": "Lower is better.", "neither": "No direction is known to be better."}


def number(value: float | None, digits: int = 3, least_decimals: int = 0) -> str:
    if value is None:
        return NONE
    if value and not 1e-7 <= abs(value) < 1e15:
        return f"{value:.2e}"
    decimals = digits - 1 - math.floor(math.log10(abs(value))) if value else 0
    return f"{value:,.{max(decimals, least_decimals)}f}".replace("-", "−")


def total(value: float | None) -> str:
    """A numerator or denominator, with enough digits to divide."""
    return number(value, 1) if value is not None and float(value).is_integer() else number(value, 6, 2)


def value(amount: float | None, unit: str, currency: str | None = None) -> str:
    if amount is None:
        return NONE
    if unit in ("rate", "percent"):
        return number(amount * (100 if unit == "rate" else 1), 3, 1 if unit == "percent" else 2) + "%"
    if unit == "money":
        text = number(abs(amount), 3, 2)
        named = SYMBOLS[currency] + text if currency in SYMBOLS else f"{text} {currency or ''}".strip()
        return f"−{named}" if amount < 0 else named
    return number(amount, 4)


def difference(amount: float | None, unit: str, currency: str | None = None) -> str:
    text = value(amount, unit, currency).replace("%", " pp")
    return "+" + text if amount and amount > 0 else text


def lift(share: float | None) -> str:
    if share is None:
        return NONE
    if share and abs(share) < 5e-5:
        share = 0.0
    decimals = 2 if 0 < abs(share) < 0.001 else 1
    return f"{share:+,.{decimals}%}".replace("-", "−")


def lifts(interval: Interval | None) -> str:
    return f"{lift(interval[0])} to {lift(interval[1])}" if interval else NONE


def estimate(share: float | None, interval: Interval | None) -> str:
    return f"{lift(share)} ({lifts(interval)})" if interval else lift(share)


def differences(interval: Interval | None, unit: str, currency: str | None = None) -> str:
    return " to ".join(difference(end, unit, currency) for end in interval) if interval else NONE


def numbers(interval: Interval | None, digits: int = 3) -> str:
    return " to ".join(number(end, digits) for end in interval) if interval else NONE


def share(part: float | None) -> str:
    return NONE if part is None else f"{part:.0%}"


def chance(part: float | None) -> str:
    """Never a certainty."""
    if part is None:
        return NONE
    if part > 0.99:
        return "over 99%"
    return "under 1%" if part < 0.01 else share(part)


def level(part: float) -> str:
    """A chosen level, such as a confidence, which rounding would misstate."""
    return f"{part * 100:g}%"


def shares(interval: Interval | None) -> str:
    return " to ".join(map(share, interval)) if interval else NONE


def p_value(p: float | None) -> str:
    if p is None:
        return NONE
    return "<0.0001" if p < 1e-4 else number(p, 2)


def _is_clear(effect: Effect, alpha: float) -> bool:
    if isinstance(effect, Reading):
        return effect.significant
    p = effect.p_value if effect.adjusted_p_value is None else effect.adjusted_p_value
    return p is not None and p <= alpha


def tone(effect: Effect, good: str, alpha: float, judged: bool = True) -> str:
    """better, worse, changed (where neither direction is good), unclear, untested or unjudged."""
    if not judged:
        return "unjudged"
    if not effect.difference_interval:
        return "untested"
    if not _is_clear(effect, alpha):
        return "unclear"
    if good == "neither":
        return "changed"
    rose = (effect.difference or 0) > 0
    return "better" if rose == (good == "up") else "worse"


def column_name(column: str) -> str:
    return "new or returning" if column == IS_NEW else column


def segment_title(segment: Segment, metric: Definition) -> str:
    return (
        f"{metric.label} of {segment.variant} by {column_name(segment.name)}{' at entry' if segment.at_entry else ''}"
    )


def level_name(column: str, level: str) -> str:
    return {"true": "new", "false": "returning"}.get(level, level) if column == IS_NEW else level


def lifts_differ(p: float | None, alpha: float, name: str = "adjusted p") -> str:
    if p is None:
        return "Too little data to test whether the lifts differ."
    return f"The lifts {'differ' if p <= alpha else 'do not clearly differ'} ({name} {p_value(p)})."


def marks(metric: Definition) -> list[str]:
    """What a reader must know of a metric before its numbers."""
    direction = {"up": [], "down": ["lower is better"], "neither": ["no good direction"]}[metric.good]
    return direction + (["winsorised"] if metric.winsorised else [])


def size(variant: Variant, experiment: Experiment) -> str:
    if experiment.unit == "slot":
        return f"{variant.users:,} visits in {variant.units:,} slots"
    if variant.units:
        users = f"{variant.users:,} users in {variant.units:,} units"
    else:
        users = f"{variant.users:,} {experiment.unit}s"
    return f"{users} (summed over phases)" if experiment.counted_by_phase else users


def verdict_tone(decision: Decision) -> str:
    return "no_difference" if decision.beaten else decision.verdict


def population(experiment: Experiment) -> list[str]:
    """Whom the scorecard is about, where that is not everyone in one split."""
    notes = []
    if experiment.phases:
        notes.append("Values are weighed over the phases; sums are not.")
    if experiment.trigger:
        notes.append(f"It covers the {experiment.trigger.share:.1%} of assigned users who triggered.")
    return notes


def triggered(experiment: Experiment) -> str:
    assert experiment.trigger
    return f"among the {100 * experiment.trigger.share:.3g}% of users who triggered"
