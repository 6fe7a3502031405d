"""Whether a lift is the same early and late: in users' days since entry, and in the halves of the experiment."""

import math
from dataclasses import dataclass

from abkit.analysis.effects.estimates import arm_of
from abkit.analysis.effects.variant_pairs import Pair, cautious_p_of, cells_of, pairs_of
from abkit.clock import day_name
from abkit.model.metric import Metric
from abkit.model.moments import Moments
from abkit.model.summary import CALENDAR, SINCE_ENTRY, Summary
from abkit.stats.compare import lift_variance, two_sided_p
from abkit.stats.heterogeneity import lift_change


@dataclass(frozen=True)
class Shift:
    """`periods` says in words which two times are compared, and `later` has the variants in the second."""

    first: float
    last: float
    p_value: float
    periods: tuple[str, str]
    later: Pair
    since_entry: bool

    def is_clear_later(self, alpha: float) -> bool:
        p_value = cautious_p_of(self.later)
        return p_value is not None and p_value <= alpha

    def reverses(self, alpha: float) -> bool:
        return self.first * self.last < 0 and self.is_clear_later(alpha)


def shifts(summary: Summary, metric: str, variant: str) -> list[Shift]:
    changes = []
    diagnostics = summary.diagnostics
    middle = day_name(diagnostics.middle_day or 0)
    words = {
        SINCE_ENTRY: (f"in a user's first {diagnostics.early_days} days", "later"),
        CALENDAR: (f"before {middle}", "from then on"),
    }
    for part, periods in words.items():
        control, arm = cells_of(summary, metric, part, (summary.design.control, variant))
        if control and arm and (change := lift_change(control, arm)):
            later = arm_of(_later(control)), arm_of(_later(arm))
            changes.append(Shift(*change, periods, later, part == SINCE_ENTRY))
    return changes


def last_week_shift(summary: Summary, metric: Metric, variant: str) -> Shift | None:
    """The last whole week against the first, which shows a change that came too late for the halves to show.

    The weeks are taken as independent. They share users, whose errors cancel in part, so the p-value is too large.
    """
    last_start = summary.last_day - summary.stretch_days + 1
    weeks = [week for week in summary.slices(metric.name, "stretch") if int(week.level) <= last_start]
    if len(weeks) < 2:
        return None
    first, last = (pairs_of(summary, metric, week)[variant] for week in (weeks[0], weeks[-1]))
    estimates = [arm.estimate for arm in (*first, *last) if arm.estimate and arm.estimate.value > 0]
    if len(estimates) < 4:
        return None
    early, late = estimates[:2], estimates[2:]
    lifts = [arm.value / control.value - 1 for control, arm in (early, late)]
    if not (error := math.sqrt(lift_variance(*early) + lift_variance(*late))):
        return None
    df = min(estimate.df for estimate in estimates)
    p_value = two_sided_p((lifts[1] - lifts[0]) / error, df)
    periods = "in the first week", f"from {day_name(int(weeks[-1].level))}"
    return Shift(lifts[0], lifts[1], p_value, periods, last, since_entry=False)


def _later(periods: Moments) -> Moments:
    return Moments(periods.n, periods.contributors, periods.sums[2:], periods.covariance[2:, 2:])
