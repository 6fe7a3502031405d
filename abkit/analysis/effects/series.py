"""Daily and cumulative effects. The last cumulative point is the verdict's estimate."""

from abkit.analysis.effects.estimates import best_arms, lift_of
from abkit.analysis.effects.stopping import stopping_of
from abkit.analysis.effects.variant_pairs import pairs_of
from abkit.clock import day_name
from abkit.model.metric import Metric
from abkit.model.summary import Slice, Summary
from abkit.results.analysis import Day, Series
from abkit.stats.sequential import always_valid_alpha


def effects_over_time(summary: Summary) -> list[Series]:
    series = [one for metric in summary.roles.deciding(summary.metrics) for one in _series(summary, metric)]
    return [one for one in series if len(one.days) > 1]


def _series(summary: Summary, metric: Metric) -> list[Series]:
    design, stopping, parts = summary.design, stopping_of(summary), summary.slices(metric.name, "through")
    control, share = design.control, design.alpha / len(design.treatments)
    levels = {variant: stopping.alphas((control, variant), share) for variant in design.treatments}
    days: dict[str, list[Day]] = {variant: [] for variant in design.treatments}
    for part in parts:
        day = int(part.level)
        own, so_far = pairs_of(summary, metric, Slice("day", level=day)), pairs_of(summary, metric, part)
        for variant in design.treatments:
            users, alpha = sum(arm.totals.users for arm in so_far[variant]), design.alpha
            alpha = always_valid_alpha(users, stopping.tuned_for, alpha) if design.running and users else alpha
            level = levels[variant][
                -1 if part == parts[-1] else min(day - summary.first_day, len(stopping.enrolled) - 1)
            ]
            today, values = lift_of(*own[variant], design.alpha), (own[variant][0].value, own[variant][1].value)
            plain, reading = lift_of(*so_far[variant], alpha), lift_of(*best_arms(*so_far[variant]), level)
            days[variant].append(Day(day_name(day), *values, *today, *plain, *reading))
    by_day = metric.by_day and not design.units_are_slots
    return [Series(metric.name, variant, "day" if by_day else "entry", own) for variant, own in days.items()]
