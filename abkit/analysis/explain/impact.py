"""What a launch is worth in a year."""

import math
from collections.abc import Sequence

from abkit.analysis.effects.estimates import best_arms, plain_comparison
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
    design, stopping, found = summary.design, stopping_of(summary), []
    for metric in summary.parts.amounts if summary.diagnostics.typical_days and not is_a_cohort(summary) else ():
        readings = {v: _reading(summary, metric, v, rows, stopping) for v in design.treatments}
        fading = {v: _fading(summary, metric, v) for v in design.treatments}
        lifts: dict[str, Reading | Comparison | None] = {
            v: plain_comparison(*shift.later, design.alpha) if (shift := fading[v]) else readings[v] for v in readings
        }
        base, error = _baseline(summary, metric, {v: own.lift or 0 for v, own in lifts.items() if own})
        name = metric.public_name
        prior = design.priors.get(name) or design.priors.get(ALIKE.get(name, ""))
        for variant in valid if base > 0 else ():
            if not (own := lifts[variant]) or own.lift is None:
                continue
            lift, bounds, shift = own.lift, own.lift_interval, fading[variant]
            pair = shift.later if shift else best_arms(*pairs_of(summary, metric)[variant])
            shrunk = bayes_of(*pair, metric, design.statistics, prior) if prior else None
            if shrunk and shrunk.lift is not None:
                lift, bounds = shrunk.lift, shrunk.interval
            found.append(
                Impact(
                    metric=name,
                    variant=variant,
                    quantity=metric.label,
                    per_year=lift * base,
                    interval=_interval(lift, bounds, base, error * critical_value(design.alpha, math.inf)),
                    lift=lift,
                    baseline=base,
                    assumptions=_assumptions(summary, shift, bool(shrunk and shrunk.experiments)),
                )
            )
    return found


def _reading(summary: Summary, metric: Metric, variant: str, rows: Sequence[MetricRow], stopping: Stopping) -> Reading:
    """The scorecard's own, where it has this metric uncapped."""
    design, same = summary.design, summary.metric(metric.public_name)
    if same and not same.custom and not same.caps:
        return next(row.reading for row in rows if (row.name, row.variant) == (same.name, variant))
    pair = pairs_of(summary, metric)[variant]
    return metric_row(metric, pair, (design.control, variant), "secondary", stopping, design.statistics).reading


def _fading(summary: Summary, metric: Metric, variant: str) -> Shift | None:
    """Noisy revenue seldom shows a change by itself, so one in CTR counts for it too."""
    own = shifts(summary, metric.name, variant)
    tests = [*own, *shifts(summary, CTR, variant)]
    clear = [
        s for s in tests if s.p_value <= FADES / len(tests) and (abs(s.last) < abs(s.first) or s.last * s.first < 0)
    ]
    surest = min(clear, key=lambda shift: shift.p_value, default=None)
    return next((shift for shift in own if surest and shift.since_entry == surest.since_entry), None)


def _baseline(summary: Summary, metric: Metric, lifts: dict[str, float]) -> tuple[float, float]:
    """A year's total with everyone in the control, and its standard error."""
    total, variance, users = 0.0, 0.0, 0
    for variant in summary.design.variants:
        if (cell := summary.cells.get((metric.name, TYPICAL, variant))) and (ratio := 1 + lifts.get(variant, 0)) > 0.1:
            total, variance = total + cell.sums[0] / ratio, variance + cell.n * cell.covariance[0, 0] / ratio**2
            users += summary.users[variant]
    excluded = summary.diagnostics.excluded
    others = sum(excluded.get(reason, 0) for reason in (*CROSSOVERS, VARIANT_SET_ASIDE))
    # With a trigger, it is not known how many of those who were left out would have had one.
    everyone = sum(summary.users.values()) + others * (not summary.design.window.triggered)
    scale = everyone / max(users, 1) * YEAR / len(summary.diagnostics.typical_days) / (summary.design.plan.traffic or 1)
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
    who = f"the experiment had {100 * traffic:g}% of the traffic" if traffic else who
    shrunk = " The lift is shrunk towards those of past experiments." * is_shrunk
    triggered = ", only users who trigger gain" if summary.design.window.triggered else ""
    return f"Assumes that {lift}, each day is like those of {span}{triggered}, and {who}.{shrunk}"
