"""Daily and cumulative effects. The last cumulative point is the verdict's estimate."""

from abkit.analysis.effects.estimates import best_arms, guarded_arms, lift_of
from abkit.analysis.effects.stopping import Stopping, stopping_of
from abkit.analysis.effects.variant_pairs import Pair, pairs_of
from abkit.clock import day_name
from abkit.model.metric import Metric
from abkit.model.summary import Slice, Summary
from abkit.results.analysis import Day, Series
from abkit.stats.sequential import always_valid_alpha


def effects_over_time(summary: Summary) -> list[Series]:
    ratios = [metric for metric in summary.ranked if metric.is_ratio]
    return [series for metric in ratios for series in series_of(summary, metric) if len(series.days) > 1]


def _levels(summary: Summary, metric: Metric, stopping: Stopping, variant: str) -> list[float]:
    """The nominal alpha on each day, as the scorecard would have had it."""
    design = summary.design
    pair = design.control, variant
    if summary.roles.of(metric.name) != "secondary":
        return stopping.alphas(pair, design.alpha / len(design.treatments))
    days = range(len(stopping.enrolled))
    return [stopping.always_valid(pair, design.alpha, day) if stopping.running else design.alpha for day in days]


def series_of(summary: Summary, metric: Metric) -> list[Series]:
    design, stopping = summary.design, stopping_of(summary).of(metric)
    parts = summary.slices(metric.name, "through")
    levels = {variant: _levels(summary, metric, stopping, variant) for variant in design.treatments}
    last_look = len(stopping.enrolled) - 1
    days: dict[str, list[Day]] = {variant: [] for variant in design.treatments}
    for part in parts:
        day = int(part.level)
        on_day = pairs_of(summary, metric, Slice("day", level=day))
        so_far = pairs_of(summary, metric, part)
        look = last_look if part == parts[-1] else min(day - summary.first_day, last_look)
        for variant in design.treatments:
            control, arm = on_day[variant]
            daily = lift_of(*guarded_arms(control, arm), design.alpha)
            plain = lift_of(*so_far[variant], _plain_alpha(summary, so_far[variant], stopping.tuned_for))
            reading = lift_of(*best_arms(*so_far[variant]), levels[variant][look])
            totals = control.totals, arm.totals
            days[variant].append(Day(day_name(day), control.value, arm.value, *daily, *plain, *reading, *totals))
    by_day = metric.by_day and not design.units_are_slots
    return [Series(metric.name, variant, "day" if by_day else "entry", days[variant]) for variant in days]


def _plain_alpha(summary: Summary, so_far: Pair, tuned_for: int) -> float:
    design = summary.design
    users = sum(arm.totals.users for arm in so_far)
    return always_valid_alpha(users, tuned_for, design.alpha) if design.running and users else design.alpha
