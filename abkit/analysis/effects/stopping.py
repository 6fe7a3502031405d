"""How strict each day's test must be, so that all the looks together keep to alpha."""

import itertools
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from abkit.clock import DAY, day_of, parse_time
from abkit.config.settings import Looks
from abkit.model.metric import Metric
from abkit.model.summary import Summary
from abkit.stats.sequential import Look, always_valid_alpha, nominal_alphas, spent

ALWAYS_VALID = "always-valid sequential test"
GROUP_SEQUENTIAL = "group-sequential test"
LAST_LOOK = "last look of a group-sequential test"
FIXED = "fixed-horizon test"

# This part of alpha is spent as days pass, half of it in two weeks, so that a day with no new users still has some.
RESERVE, RESERVE_DAYS = 0.1, 14
# Beyond this many days, neighbouring days count as one look, which bounds the work.
MAX_LOOKS = 400


@dataclass(frozen=True)
class Stopping:
    """`enrolled` gives, for every day from the first entry on, the users of each variant so far.

    Where the split changed, `effective` has as many users as would tell the same under an even one. A metric with
    `lag_days` counts a user only so long after their entry.
    """

    enrolled: list[dict[str, int]]
    running: bool = False
    planned_users: int | None = None
    planned_days: int | None = None
    sequential_users: int = 20_000
    effective: list[dict[str, int]] | None = None
    looks: Looks = "daily"
    lag_days: int = 0

    @property
    def method(self) -> str:
        if self.looks == "once":
            return ALWAYS_VALID if self.running else FIXED
        if self.planned_users or (self.planned_days and self.running):
            return GROUP_SEQUENTIAL
        if self.running:
            return ALWAYS_VALID
        days_to_first_look = 7 if self.looks == "weekly" else 1
        return LAST_LOOK if len(self.enrolled) > days_to_first_look else FIXED

    def of(self, metric: Metric) -> "Stopping":
        return replace(self, lag_days=math.ceil((metric.follow_us or 0) / DAY))

    @property
    def tuned_for(self) -> int:
        return self.planned_users or self.sequential_users

    def today_alone(self) -> "Stopping":
        """With no earlier looks and no planned end, as for a metric that decides nothing."""
        effective = self.effective and self.effective[-1:]
        return Stopping(self.enrolled[-1:], self.running, sequential_users=self.tuned_for, effective=effective)

    def users(self, pair: tuple[str, str], day: int = -1) -> int:
        return max(1, sum((self.effective or self.enrolled)[day][variant] for variant in pair))

    def always_valid(self, pair: tuple[str, str], alpha: float, day: int = -1) -> float:
        return always_valid_alpha(self.users(pair, day), self.tuned_for, alpha)

    def alphas(self, pair: tuple[str, str], alpha: float, most_looks: int = MAX_LOOKS) -> list[float]:
        """The nominal alpha of a deciding metric on each day. The last day of an ended experiment gets what is left.

        Users keep acting after entry, so information is counted in user-days. It grows no faster than that for any
        metric, once its lag is over, and the looks are then at least as correlated as is assumed.
        """
        days = range(len(self.enrolled))
        if len(days) == 1 and not self.running:
            return [alpha]
        if self.method == ALWAYS_VALID:
            return [self.always_valid(pair, alpha, day) for day in days]
        if self.looks == "once":
            return [*(self.always_valid(pair, alpha, day) for day in days[:-1]), alpha]
        lag = min(self.lag_days, len(days) - 1)
        counted = (self.effective or self.enrolled)[: len(days) - lag]
        user_days = list(itertools.accumulate(max(sum(users.values()), 1) for users in counted))
        spending = self._spending([sum(users.values()) for users in self.enrolled], alpha)[lag:]
        looks = [Look(information, spend) for information, spend in zip(user_days, spending, strict=True)]
        if not self.running:
            looks[-1] = Look(user_days[-1], alpha)
        if self.looks == "weekly":
            levels = [None] * lag + self._weekly_levels(looks)
            return [level or self.always_valid(pair, alpha, day) for day, level in enumerate(levels)]
        stride = math.ceil(len(looks) / most_looks)
        by_look = nominal_alphas((*looks[stride - 1 : -1 : stride], looks[-1]))
        return [by_look[max(day - lag, 0) // stride] for day in days]

    def _weekly_levels(self, days: list[Look]) -> list[float | None]:
        """A day has the level of the last whole week, so that any one weekday will do. The first days have none."""
        weeks = days[6::7] if self.running else [*days[6:-1:7], days[-1]]
        by_week = [None, *nominal_alphas(tuple(weeks))]
        levels = [by_week[day // 7] for day in range(1, len(days) + 1)]
        return levels if self.running else [*levels[:-1], by_week[-1]]

    def _spending(self, totals: list[int], alpha: float) -> list[float]:
        """By the share of the planned users or of the planned days, whichever is further from its end."""
        spending, fraction = [], 0.0
        for day, users in enumerate(totals, 1):
            reached = min(users / (self.planned_users or 1), day / (self.planned_days or day))
            # Until the last day is over, the rest of alpha is kept for the final look.
            fraction = reached if reached < 1 else fraction
            planned = spent(fraction, alpha) if fraction else 0.0
            spending.append((1 - RESERVE) * planned + RESERVE * alpha * day / (day + RESERVE_DAYS))
        return spending


def stopping_of(summary: Summary) -> Stopping:
    design, entered = summary.design, summary.diagnostics.users_by_day
    if not design.timed:
        return Stopping([summary.users])
    zone, plan = design.time_zone, design.plan
    last_observed_us = min(design.log_end_us, design.window.end_us - 1)
    last_day = max(day_of(last_observed_us, zone), *entered)
    days = range(summary.first_day, last_day + 1)
    planned_days = None
    if plan.end:
        end_us = parse_time(plan.end, zone, "end", whole_day=True)
        planned_days = day_of(end_us - 1, zone) - days[0] + 1
    return Stopping(
        enrolled=_so_far(entered, design.variants, days),
        # A team rolls out when it likes what it sees, so that end is one more look and not the planned last one.
        running=design.running or bool(design.window.rollout),
        planned_users=plan.planned_users,
        planned_days=planned_days,
        sequential_users=design.statistics.sequential_users,
        effective=_effective(summary, days),
        looks=plan.looks or "daily",
    )


def _so_far(entered: Mapping[int, Counter[str]], variants: Sequence[str], days: range) -> list[dict[str, int]]:
    totals = itertools.accumulate(entered.get(day, Counter()) for day in days)
    return [{variant: total[variant] for variant in variants} for total in totals]


def _effective(summary: Summary, days: range) -> list[dict[str, int]] | None:
    design = summary.design
    phases = [_so_far(phase.diagnostics.users_by_day, design.variants, days) for phase in summary.phases.values()]

    def on_day(by_phase: Sequence[dict[str, int]]) -> dict[str, int]:
        sizes = {
            variant: round(sum(_harmonic_mean(users[variant], users[design.control]) for users in by_phase))
            for variant in design.treatments
        }
        return sizes | {design.control: max(sizes.values())}

    return [on_day(by_phase) for by_phase in zip(*phases, strict=True)] or None


def _harmonic_mean(a: int, b: int) -> float:
    return 2 * a * b / (a + b or 1)
