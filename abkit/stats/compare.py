"""The difference and the lift between two independent estimates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from scipy.special import stdtr, stdtrit

from abkit.model.moments import Estimate

Interval = tuple[float, float]

# Up to this ratio of the variants' sizes, their skews cancel well enough for Welch's test.
UNEVEN = 1.5
# Welch's statistic is skewed twice as much as the pooled one, and the other way, so this blend of them is not.
POOLED_SHARE = 2 / 3
# Chance seldom leaves a mean more than this many standard errors short.
CHANCE_ERRORS = 3


@dataclass(frozen=True)
class Comparison:
    difference: float
    lift: float | None
    standard_error: float | None = None
    difference_interval: Interval | None = None
    lift_interval: Interval | None = None
    p_value: float | None = None
    method: str | None = "Welch's t-test on the delta method's variance"


def critical_value(alpha: float, df: float) -> float:
    """Capped, so that a sequential test on a handful of users gives a huge interval and not an overflow."""
    return min(1e12, abs(float(stdtrit(df, alpha / 2))))


def two_sided_p(statistic: float, df: float) -> float:
    return float(2 * stdtr(df, -abs(statistic)))


def interval(estimate: Estimate, alpha: float) -> Interval:
    half = critical_value(alpha, estimate.df) * math.sqrt(estimate.variance)
    return estimate.value - half, estimate.value + half


def relative(control: float, value: float) -> float | None:
    """The lift. A share of a negative or zero base would mislead, so it is undefined."""
    return value / control - 1 if control > 0 else None


def compare(control: Estimate, treatment: Estimate, alpha: float) -> Comparison:
    """Welch's test (1947). Assumes that both estimates are close to normal."""
    difference, lift = treatment.value - control.value, relative(control.value, treatment.value)
    variance = control.variance + treatment.variance
    if variance == 0:
        return Comparison(difference, lift)
    df = 1 / sum((arm.variance / variance) ** 2 / arm.df for arm in (control, treatment))
    error = math.sqrt(variance)
    return Comparison(
        difference,
        lift,
        error,
        interval(Estimate(difference, variance, df), alpha),
        _fieller(control, treatment, critical_value(alpha, df)),
        two_sided_p(difference / error, df),
    )


def _fieller(control: Estimate, treatment: Estimate, critical: float) -> Interval | None:
    """Fieller's interval (1954) for the lift. It excludes zero exactly when the test rejects, and has no bounds when
    the control itself cannot be told from zero."""
    c, t, k = control.value, treatment.value, critical**2
    square = c * c - k * (control.variance + control.shared)
    if c <= 0 or square <= 0:
        return None
    middle = c * t - k * control.shared
    root = math.sqrt(max(middle**2 - square * (t * t - k * (treatment.variance + control.shared)), 0))
    return (middle - root) / square - 1, (middle + root) / square - 1


def floored(comparison: Comparison) -> Comparison:
    """For a metric that cannot be negative, and so cannot fall by more than all of it."""
    if not comparison.lift_interval or comparison.lift is None or comparison.lift < -1:
        return comparison
    return replace(comparison, lift_interval=(max(comparison.lift_interval[0], -1.0), comparison.lift_interval[1]))


def lift_variance(control: Estimate, treatment: Estimate) -> float:
    """The delta method's variance of the lift."""
    ratio = treatment.value / control.value
    return (treatment.variance + ratio**2 * control.variance + (1 - ratio) ** 2 * control.shared) / control.value**2


def contrast(estimates: Sequence[Estimate], weights: Sequence[float], alpha: float) -> Comparison:
    """A weighted sum of independent estimates, by Satterthwaite (1946). Its lift is a share of the first of them."""
    parts = [weight**2 * estimate.variance for estimate, weight in zip(estimates, weights, strict=True)]
    value = sum(estimate.value * weight for estimate, weight in zip(estimates, weights, strict=True))
    base = estimates[0]
    if not sum(parts):
        return Comparison(value, value / base.value if base.value > 0 else None, method=None)
    df = sum(parts) ** 2 / sum(part**2 / estimate.df for part, estimate in zip(parts, estimates, strict=True))
    # The base and the base plus the contrast are a pair of correlated estimates.
    moved = Estimate(base.value + value, sum(parts) + (1 + 2 * weights[0]) * base.variance, df)
    return replace(paired(replace(base, df=df), moved, sum(parts), alpha), method=Comparison.method)


def paired(control: Estimate, treatment: Estimate, variance: float, alpha: float) -> Comparison:
    """The paired t-test for two estimates from the same users. `variance` is that of their difference."""
    difference, lift = treatment.value - control.value, relative(control.value, treatment.value)
    if not variance or not control.df:
        return Comparison(difference, lift, method=None)
    shared = (control.variance + treatment.variance - variance) / 2
    apart = [Estimate(arm.value, arm.variance - shared, arm.df, shared) for arm in (control, treatment)]
    return Comparison(
        difference,
        lift,
        math.sqrt(variance),
        interval(Estimate(difference, variance, control.df), alpha),
        _fieller(apart[0], apart[1], critical_value(alpha, control.df)),
        two_sided_p(difference / math.sqrt(variance), control.df),
        "Paired t-test",
    )


def _pooled_variance(control: Estimate, treatment: Estimate, units: tuple[int, int]) -> float:
    """The variance of the difference if a unit varies as much in both variants."""
    return (control.variance * units[0] ** 2 + treatment.variance * units[1] ** 2) / (units[0] * units[1])


def with_borrowed_variance(control: Estimate, treatment: Estimate, units: tuple[int, int]) -> tuple[Estimate, Estimate]:
    """The estimates, with the smaller variant's variance raised towards what the larger one implies.

    A small variant that happens to lack the rare large values has a low mean and a low variance, which misleads Welch
    (Boos and Hughes-Oliver, 2000). The part of a gap that is beyond chance is real, and borrows nothing.
    """
    if not min(units) or max(units) <= UNEVEN * min(units):
        return control, treatment
    pooled = _pooled_variance(control, treatment, units)
    shortfall = pooled - control.variance - treatment.variance
    if shortfall <= 0:
        return control, treatment
    within_chance = CHANCE_ERRORS * math.sqrt(pooled)
    gap = abs(treatment.value - control.value)
    borrowed = POOLED_SHARE * shortfall * within_chance / max(gap, within_chance)
    if units[0] < units[1]:
        return replace(control, variance=control.variance + borrowed), treatment
    return control, replace(treatment, variance=treatment.variance + borrowed)


def cautious_p(control: Estimate, treatment: Estimate, units: tuple[int, int]) -> float | None:
    """The larger of the p-values with each variant's own variance, and with a pooled one."""
    variance = control.variance + treatment.variance
    if not variance:
        return None
    pooled = _pooled_variance(control, treatment, units)
    return two_sided_p(
        (treatment.value - control.value) / math.sqrt(max(variance, pooled)), min(control.df, treatment.df)
    )
