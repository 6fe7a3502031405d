"""Whether the effect is what it seems: lasting, independent of other experiments, and more than clicks."""

import itertools
from collections.abc import Sequence

from abkit.analysis.checks.status import p_text, status
from abkit.analysis.effects.readings import direction
from abkit.analysis.effects.segments import compare_levels
from abkit.analysis.effects.shifts import shifts
from abkit.errors import listing
from abkit.model.metric import CTR
from abkit.model.summary import Summary
from abkit.results.analysis import Check, MetricRow


def novelty(summary: Summary, _: Sequence[MetricRow]) -> Check | None:
    """Compare the lift in users' first days with their lift later, among those followed long enough for both."""
    design, metric = summary.design, summary.metric(summary.roles.primary)
    if not metric or design.holdout:
        return None
    changes = [
        (shift.p_value, shift.first, shift.last, variant)
        for variant in design.treatments
        for shift in shifts(summary, metric.name, variant)
        if shift.since_entry
    ]
    if not changes:
        return None
    smallest, first, later, variant = min(changes)
    p_value = min(1.0, smallest * len(changes))
    early = summary.diagnostics.early_days
    message = f"The lift in {metric.label} holds steady as users get used to the change."
    if status(p_value) != "pass":
        message = (
            f"The lift of {variant} in {metric.label} is {first:+.1%} in a user's first {early} days and {later:+.1%}"
            f" later ({p_text(p_value)}). The later lift is the better guide to a launch."
        )
    return Check("novelty", status(p_value, "warn"), message, p_value)


def interaction(summary: Summary, _: Sequence[MetricRow]) -> Check | None:
    if not (metric := summary.metric(summary.roles.primary)):
        return None
    tests = []
    for other, parts in itertools.groupby(summary.slices(metric.name, "overlap"), lambda part: part.name):
        levels = list(parts)
        p_values = [compare_levels(summary, metric, levels, variant)[1] for variant in summary.design.treatments]
        tests += [(p, other) for p in p_values if p is not None]
    if not tests:
        return None
    smallest, other = min(tests)
    p_value = float(f"{min(1.0, smallest * len(tests)):.6g}")
    message = "The effect does not depend on users' variants in other experiments."
    if status(p_value) != "pass":
        message = f"The effect on {metric.label} depends on the user's variant in {other} ({p_text(p_value)})."
    return Check("interaction", status(p_value, "warn"), message, p_value)


def clicks_without_value(summary: Summary, rows: Sequence[MetricRow]) -> Check | None:
    labels = {metric.name: metric.label for metric in summary.metrics}
    for clicks in (row for row in rows if row.name == CTR and direction(row, "up") > 0):
        fell = [
            labels[row.name]
            for row in rows
            if row.variant == clicks.variant and row.name in summary.roles.quality and direction(row, "up") < 0
        ]
        if fell:
            message = (
                f"In {clicks.variant}, clicks rose while {listing(fell)} fell. It may attract clicks that disappoint."
            )
            return Check("clicks_without_value", "warn", message)
    return None
