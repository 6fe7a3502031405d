"""How many users or days an experiment needs, or what it can detect."""

import math
from dataclasses import dataclass

from msgspec.structs import replace
from scipy.special import ndtri

from abkit.analysis.effects.stopping import Stopping
from abkit.config.settings import Looks
from abkit.errors import InputError
from abkit.model.labels import label_of
from abkit.model.prior import Belief
from abkit.results.findings import Plan
from abkit.stats import beliefs
from abkit.stats.power import detectable_difference, few_units_factor, users_needed

MIN_UNITS = 3
# Where its length is not known, a test is taken to run this long. Beyond the second, its last level hardly moves.
USUAL_DAYS, MOST_DAYS = 14, 120


@dataclass(frozen=True)
class Goal:
    """One of `lift`, `users` and `days` is known. With a `margin`, `lift` is the true one, and 0 unless given.

    `share` is that of all the treatments together.
    """

    lift: float | None
    users: int | None
    days: int | None
    alpha: float
    power: float
    share: float | None = None
    variants: int = 2
    margin: float | None = None
    looks: Looks = "daily"

    def __post_init__(self) -> None:
        known = sum(value is not None for value in (self.lift, self.users, self.days))
        if known > 1 or not (known or self.margin):
            raise InputError("Give one of --lift, --users and --days, and abkit plan finds the others.")
        if self.power <= self.alpha:
            raise InputError("--power must be above --alpha.")


@dataclass(frozen=True)
class Baseline:
    """`value` and `variance` are those of a user who triggers, and the variance allows for any clusters.

    `users_per_day` counts all who are assigned.
    """

    value: float
    variance: float
    users_per_day: float | None
    variance_removed: float | None
    metric: str | None = None
    trigger_share: float | None = None
    cluster_size: float | None = None
    is_share: bool = False
    experiment: str | None = None

    def variance_at(self, lift: float, share: float) -> float:
        """Over both variants, if `share` of the users have this lift. A yes or no has the variance of its mean."""
        lifted = min(self.value * (1 + lift), 1)
        ratio = lifted * (1 - lifted) / (self.value * (1 - self.value)) if self.is_share and self.value < 1 else 1
        return self.variance * (share + (1 - share) * ratio)


def last_alpha(alpha: float, looks: Looks, days: int) -> float:
    """What the earlier looks leave for the last, in a test with an end whose users arrive evenly."""
    days = min(days, MOST_DAYS)
    enrolled = [{"control": day, "treatment": day} for day in range(1, days + 1)]
    return Stopping(enrolled, planned_days=days, looks=looks).alphas(("control", "treatment"), alpha)[-1]


def plan(baseline: Baseline, goal: Goal) -> Plan:
    """Each treatment is tested against the control, at what the looks leave of an equal share of alpha."""
    if goal.days and not baseline.users_per_day:
        raise InputError("--days needs --users-per-day, or logs with timestamps.")
    share = goal.alpha / (goal.variants - 1)
    first_guess = _sized(baseline, goal, last_alpha(share, goal.looks, USUAL_DAYS))
    return _sized(baseline, goal, last_alpha(share, goal.looks, first_guess.days or USUAL_DAYS))


def _sized(baseline: Baseline, goal: Goal, alpha: float) -> Plan:
    treatments, margin, size = goal.variants - 1, goal.margin or 0, baseline.cluster_size
    treated = goal.share or treatments / goal.variants
    pair = 1 - treated + treated / treatments
    compared = pair * (baseline.trigger_share or 1)

    def inflation(users: float) -> float:
        return few_units_factor(users * pair / size, alpha, goal.power) if size else 1

    def solve(kept: float) -> tuple[float, int, int | None]:
        def test(lift: float) -> tuple[float, float, float, float]:
            share = treated / treatments / pair
            return kept * baseline.variance_at(lift, share), share, alpha, goal.power

        lift = goal.lift or 0
        if users := goal.users or math.ceil((goal.days or 0) * (baseline.users_per_day or 0)):
            if size and users / size < MIN_UNITS * goal.variants:
                raise InputError(f"That is under {MIN_UNITS} units a variant, too few to test. Plan for more users.")
            for _ in range(50):
                lift = detectable_difference(users * compared / inflation(users), *test(lift)) / baseline.value - margin
        else:
            users = least = math.ceil(users_needed((lift + margin) * baseline.value, *test(lift)) / compared)
            units = max(math.ceil(least / size / goal.variants), MIN_UNITS) * goal.variants if size else 0
            while size and (users := math.ceil(units * size)) < least * inflation(users):
                units += goal.variants
        days = goal.days or (math.ceil(users / baseline.users_per_day) if baseline.users_per_day else None)
        return lift, users, days

    lift, users, days = solve(1)
    removed = baseline.variance_removed
    adjusted = solve(1 - removed) if removed else (None, None, None)
    return Plan(
        metric=baseline.metric,
        baseline=baseline.value,
        standard_deviation=math.sqrt(baseline.variance),
        alpha=goal.alpha,
        power=goal.power,
        lift=lift,
        users=users,
        days=days,
        variance_removed=removed,
        cuped_lift=adjusted[0],
        cuped_users=adjusted[1],
        cuped_days=adjusted[2],
        variants=goal.variants,
        looks=goal.looks,
        last_alpha=alpha,
        margin=goal.margin,
        trigger_share=baseline.trigger_share,
        units=round(users / size) if size else None,
    )


def with_prior(sized: Plan, prior: Belief, sign: int, metric: str) -> Plan:
    """The chance of a clear win is the power averaged over the prior (O'Hagan, Stevens and Campbell, 2005)."""
    critical = -float(ndtri(sized.last_alpha / 2))
    error = (sized.lift + (sized.margin or 0)) / (critical + float(ndtri(sized.power)))
    seen = Belief(prior.weights, sign * prior.means, prior.variances + error**2)
    gain, chance = beliefs.usual_gain(prior, sign), 1 - float(beliefs.below(seen, critical * error))
    note = (
        f"In {prior.experiments} past experiments, the usual true gain in {label_of(metric)} was {gain:.2%}."
        f" A test of this size ends in a clear win {chance:.0%} of the time."
    )
    return replace(sized, usual_gain=gain, chance_of_win=chance, notes=[note])
