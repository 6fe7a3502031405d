"""A metric's value in each variant, and the plain comparison of two."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from abkit.model.metric import Metric
from abkit.model.moments import Estimate, Moments, Vector
from abkit.model.summary import ALL, Sample, Slice, Summary
from abkit.results.analysis import Totals
from abkit.stats import binary, concentration
from abkit.stats.compare import Comparison, Interval, compare, floored, relative, with_borrowed_variance
from abkit.stats.cuped import cuped
from abkit.stats.ratio import ratio_estimate

JACKKNIFE = "Jackknife over groups of users, on samples of equal size"
OUTER_INTERVAL = "Welch's t-test on the outer interval's variance"


@dataclass(frozen=True)
class Arm:
    """A metric in one variant. `successes` is given for a yes-or-no outcome, with the users that it is out of.

    `adjusted` is CUPED's estimate, and `method` names a test that is not the usual one. `contributors` counts
    the units with a denominator.
    """

    value: float | None
    totals: Totals
    estimate: Estimate | None = None
    adjusted: Estimate | None = None
    successes: tuple[int, int] | None = None
    signed: bool = False
    method: str | None = None
    slopes: Vector | None = None
    contributors: int = 0


def arm_of(moments: Moments | None, is_binary: bool = False, signed: bool = False) -> Arm:
    if moments is None:
        return Arm(None, Totals(0, 0.0, 0.0))
    x, y = map(float, moments.sums[:2])
    # Successes are out of trials only if every user who counts in the numerator counts in the denominator.
    successes = (round(x), round(y)) if is_binary and round(moments.products[0, 1]) == round(x) else None
    totals, estimate = Totals(moments.n, x, y), ratio_estimate(moments)
    return Arm(moments.ratio, totals, estimate, successes=successes, signed=signed, contributors=moments.contributors)


def ratio_arms(
    cells: Mapping[str, Moments | None], is_binary: bool, signed: bool, adjust: bool, named: bool = False
) -> dict[str, Arm]:
    arms = {variant: arm_of(moments, is_binary, signed) for variant, moments in cells.items()}
    enough = {variant: moments for variant, moments in cells.items() if moments and arms[variant].estimate}
    if adjust and enough and (fit := cuped(list(enough.values()), named)):
        estimates, slopes = fit
        for variant, estimate in zip(enough, estimates, strict=True):
            arms[variant] = replace(arms[variant], adjusted=estimate, slopes=slopes)
    return arms


def spread_arms(sample: Sample, measure: str, variants: tuple[str, ...]) -> dict[str, Arm]:
    statistic = concentration.MEASURES[measure]
    arms = {variant: Arm(None, Totals(sample.units)) for variant in variants}
    for variant, spread in sample.spreads.items():
        value = statistic(spread.whole, sample.catalogue)
        estimate = None
        if sample.units >= len(spread.without) and all(map(concentration.volume, spread.without)):
            estimate = concentration.jackknife(value, [statistic(part, sample.catalogue) for part in spread.without])
        arms[variant] = Arm(value, Totals(sample.units), estimate, method=JACKKNIFE)
    return arms


def _quantile_arm(summary: Summary, metric: Metric, variant: str) -> Arm:
    quantile = summary.quantiles.get((metric.name, variant))
    if not quantile:
        return Arm(None, Totals(0))
    return Arm(quantile.value, Totals(quantile.units), quantile.estimate, signed=metric.signed, method=OUTER_INTERVAL)


def arms_of(summary: Summary, metric: Metric, part: Slice = ALL) -> dict[str, Arm]:
    """With phases pooled, and units taken as independent. `pairs_of` allows for the design."""
    design = summary.design
    if metric.spread:
        return spread_arms(summary.samples[metric.sample], metric.spread, design.variants)
    if metric.quantile:
        return {variant: _quantile_arm(summary, metric, variant) for variant in design.variants}
    cells = {variant: summary.cells.get((metric.name, part, variant)) for variant in design.variants}
    return arms_from(summary, metric, part, cells)


def arms_from(summary: Summary, metric: Metric, part: Slice, cells: Mapping[str, Moments | None]) -> dict[str, Arm]:
    """CUPED adjusts the whole experiment, and all its days so far."""
    design = summary.design
    is_binary = metric.binary and not design.clustered and not summary.phases and part.by != "day"
    adjust = design.statistics.cuped and part.by in ("all", "through")
    return ratio_arms(cells, is_binary, metric.signed, adjust, any(covariate.named for covariate in summary.covariates))


def is_rare(control: Arm, arm: Arm) -> bool:
    return bool(control.successes and arm.successes and binary.is_rare(control.successes, arm.successes))


def plain_comparison(control: Arm, arm: Arm, alpha: float) -> Comparison | None:
    if not control.estimate or not arm.estimate:
        return None
    if control.successes and arm.successes and is_rare(control, arm):
        return binary.compare_rare(control.successes, arm.successes, alpha)
    comparison = compare(control.estimate, arm.estimate, alpha)
    return comparison if arm.signed else floored(comparison)


def plain_fields(control: Arm, arm: Arm, alpha: float) -> dict[str, Any]:
    """The fields of an `Effect`, with the two values."""
    comparison = plain_comparison(control, arm, alpha)
    if not comparison and control.value is not None and arm.value is not None:
        comparison = Comparison(arm.value - control.value, relative(control.value, arm.value))
    fields = dict(vars(comparison)) if comparison else {}
    if fields.get("p_value") is None:
        fields["method"] = None
    return fields | {"control_value": control.value, "value": arm.value}


def guarded_fields(control: Arm, arm: Arm, alpha: float) -> dict[str, Any]:
    """As `plain_fields`, for an unadjusted effect that has no reading beside it."""
    return plain_fields(*guarded_arms(control, arm), alpha)


def lift_of(control: Arm, arm: Arm, alpha: float) -> tuple[float | None, Interval | None]:
    """As in `plain_fields`, but spares the exact test, which takes over a second to import."""
    if control.estimate and arm.estimate and control.successes and arm.successes and is_rare(control, arm):
        lift = relative(control.estimate.value, arm.estimate.value)
        return lift, binary.rare_lift_interval(control.successes, arm.successes, alpha)
    fields = plain_fields(control, arm, alpha)
    return fields.get("lift"), fields.get("lift_interval")


def why_undefined(control: Arm, arm: Arm, fields: dict[str, Any]) -> str | None:
    if control.value is None or arm.value is None:
        return "A variant has nothing to divide by."
    if not control.estimate or not arm.estimate:
        return "A variant has too few users with a value to estimate its variance."
    if fields["p_value"] is None:
        return "The value does not vary between users, so there is nothing to test."
    if fields["lift"] is None:
        return "The control's value is not above zero, so a lift has no meaning."
    if fields["lift_interval"] is None:
        return "The control's value is too uncertain for the lift to have bounds."
    return None


def best_arms(control: Arm, arm: Arm) -> tuple[Arm, Arm]:
    """What a verdict rests on."""
    return guarded_arms(*adjusted_arms(control, arm))


def adjusted_arms(control: Arm, arm: Arm) -> tuple[Arm, Arm]:
    """CUPED's estimates where they can be used, and else the plain ones."""
    if not control.adjusted or not arm.adjusted or is_rare(control, arm):
        return control, arm
    if not control.adjusted.variance + arm.adjusted.variance:
        return control, arm
    # A variant in which nobody has the outcome would get a value that is not zero, and may be negative.
    if not control.value or not arm.value:
        return control, arm
    return _as_adjusted(control, control.adjusted), _as_adjusted(arm, arm.adjusted)


def _as_adjusted(arm: Arm, adjusted: Estimate) -> Arm:
    return Arm(adjusted.value, arm.totals, adjusted, signed=arm.signed, contributors=arm.contributors)


def guarded_arms(control: Arm, arm: Arm) -> tuple[Arm, Arm]:
    """Safe to compare although the split is uneven and the values are skewed. An exact test needs no guard."""
    if not control.estimate or not arm.estimate or is_rare(control, arm):
        return control, arm
    guarded = with_borrowed_variance(control.estimate, arm.estimate, (control.contributors, arm.contributors))
    return replace(control, estimate=guarded[0]), replace(arm, estimate=guarded[1])
