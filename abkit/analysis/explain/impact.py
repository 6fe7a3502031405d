"""What a launch is worth in a year."""

import math
from collections.abc import Iterator, Sequence

from abkit.analysis.effects.estimates import best_arms, guarded_arms, plain_comparison
from abkit.analysis.effects.posteriors import bayes_of
from abkit.analysis.effects.readings import metric_row
from abkit.analysis.effects.shifts import Shift, shifts
from abkit.analysis.effects.stopping import Stopping, stopping_of
from abkit.analysis.effects.variant_pairs import pairs_of
from abkit.clock import day_name
from abkit.model.metric import CTR, Metric
from abkit.model.summary import CROSSOVERS, OUTSIDE_ENTRY_WINDOW, TYPICAL, VARIANT_SET_ASIDE, Summary
from abkit.results.analysis import Impact, Interval, MetricRow, Reading
from abkit.stats.compare import Comparison, critical_value

YEAR = 365
# The metrics whose priors stand in for those of the amounts.
ALIKE = {"clicks_per_user": CTR, "orders_per_user": "conversion"}
# A lift is taken to fade below this p-value, shared among the ways of looking at it.
FADES = 0.01


def is_a_cohort(summary: Summary) -> bool:
    """The days of users from an entry window are not the days of everyone."""
    return bool(summary.diagnostics.excluded.get(OUTSIDE_ENTRY_WINDOW))


def impacts(summary: Summary, rows: Sequence[MetricRow], valid: Sequence[str]) -> list[Impact]:
    """A lift times a year of the traffic in the typical days. Totals by day count a returning user's visits once."""
    if not summary.diagnostics.typical_days or is_a_cohort(summary):
        return []
    stopping = stopping_of(summary)
    return [impact for metric in summary.parts.amounts for impact in _impacts(summary, metric, rows, valid, stopping)]


def _impacts(
    summary: Summary, metric: Metric, rows: Sequence[MetricRow], valid: Sequence[str], stopping: Stopping
) -> Iterator[Impact]:
    design, name = summary.design, metric.public_name
    fading = {variant: _fading(summary, metric, variant) for variant in design.treatments}
    lasting: dict[str, Reading | Comparison] = {}
    for variant, shift in fading.items():
        if not shift:
            lasting[variant] = _reading(summary, metric, variant, rows, stopping)
        elif later := plain_comparison(*guarded_arms(*shift.later), design.alpha):
            lasting[variant] = later
    base, error = _baseline(summary, metric, {variant: effect.lift or 0 for variant, effect in lasting.items()})
    prior = design.priors.get(name) or design.priors.get(ALIKE.get(name, ""))
    for variant in valid if base > 0 else ():
        effect, shift = lasting.get(variant), fading[variant]
        if not effect or effect.lift is None:
            continue
        lift, bounds = effect.lift, effect.lift_interval
        pair = guarded_arms(*shift.later) if shift else best_arms(*pairs_of(summary, metric)[variant])
        shrunk = bayes_of(*pair, metric, design.statistics, prior) if prior else None
        if shrunk and shrunk.lift is not None:
            lift, bounds = shrunk.lift, shrunk.interval
        yield Impact(
            metric=name,
            variant=variant,
            quantity=metric.label,
            per_year=lift * base,
            interval=_interval(lift, bounds, base, error * critical_value(design.alpha, math.inf)),
            lift=lift,
            baseline=base,
            assumptions=_assumptions(summary, shift, bool(shrunk and shrunk.experiments)),
        )


def _reading(summary: Summary, metric: Metric, variant: str, rows: Sequence[MetricRow], stopping: Stopping) -> Reading:
    """The scorecard's own, where it has this metric uncapped."""
    design, same = summary.design, summary.metric(metric.public_name)
    if same and not same.custom and not same.caps:
        return next(row.reading for row in rows if (row.name, row.variant) == (same.name, variant))
    pair = pairs_of(summary, metric)[variant]
    return metric_row(metric, pair, (design.control, variant), "secondary", stopping, design.statistics).reading


def _fading(summary: Summary, metric: Metric, variant: str) -> Shift | None:
    """Noisy revenue seldom shows a change by itself, so one in CTR counts for it too."""
    of_metric = shifts(summary, metric.name, variant)
    tests = [*of_metric, *shifts(summary, CTR, variant)]
    weaker = [shift for shift in tests if abs(shift.last) < abs(shift.first) or shift.last * shift.first < 0]
    clear = [shift for shift in weaker if shift.p_value <= FADES / len(tests)]
    if not clear:
        return None
    surest = min(clear, key=lambda shift: shift.p_value)
    return next((shift for shift in of_metric if shift.since_entry == surest.since_entry), None)


def _baseline(summary: Summary, metric: Metric, lifts: dict[str, float]) -> tuple[float, float]:
    """A year's total with everyone in the control, and its standard error."""
    design, diagnostics = summary.design, summary.diagnostics
    total, variance, users = 0.0, 0.0, 0
    for variant in design.variants:
        cell = summary.cells.get((metric.name, TYPICAL, variant))
        ratio = 1 + lifts.get(variant, 0)
        if cell and ratio > 0.1:
            total += cell.sums[0] / ratio
            variance += cell.n * cell.covariance[0, 0] / ratio**2
            users += summary.users[variant]
    everyone = sum(summary.users.values())
    # With a trigger, it is not known how many of those who were left out would have had one.
    if not design.window.triggered:
        everyone += sum(diagnostics.excluded.get(reason, 0) for reason in (*CROSSOVERS, VARIANT_SET_ASIDE))
    scale = everyone / max(users, 1) * YEAR / len(diagnostics.typical_days) / (design.plan.traffic or 1)
    return float(total * scale), math.sqrt(max(variance, 0)) * scale


def _interval(lift: float, bounds: Interval | None, base: float, reach: float) -> Interval | None:
    """The errors of the lift and of the traffic, combined at each end (Zou and Donner, 2008)."""
    if not bounds:
        return None
    low, high = (math.hypot((end - lift) * base, end * reach) for end in bounds)
    return lift * base - low, lift * base + high


def _assumptions(summary: Summary, fading: Shift | None, is_shrunk: bool) -> str:
    days, traffic = summary.diagnostics.typical_days, summary.design.plan.traffic
    span = day_name(days[0]) + (f" to {day_name(days[-1])}" if days[1:] else "")
    lift = "the lift lasts"
    if fading:
        lift = f"the lift stays at its later value, since it was different {fading.periods[0]}"
    who = "only the experiment's own traffic gets it (if that was a part of yours, set experiment.traffic)"
    if traffic:
        who = f"the experiment had {100 * traffic:g}% of the traffic"
    shrunk = " The lift is shrunk towards those of past experiments." if is_shrunk else ""
    triggered = ", only users who trigger gain" if summary.design.window.triggered else ""
    return f"Assumes that {lift}, each day is like those of {span}{triggered}, and {who}.{shrunk}"
