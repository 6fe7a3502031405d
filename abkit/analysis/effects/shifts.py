"""Whether a lift is the same early and late: in users' days since entry, and in the halves of the experiment."""

from dataclasses import dataclass

from abkit.analysis.effects.estimates import arm_of
from abkit.analysis.effects.variant_pairs import Pair, cautious_p_of, cells_of
from abkit.clock import day_name
from abkit.model.moments import Moments
from abkit.model.summary import CALENDAR, SINCE_ENTRY, Summary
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


def _later(periods: Moments) -> Moments:
    return Moments(periods.n, periods.contributors, periods.sums[2:], periods.covariance[2:, 2:])
