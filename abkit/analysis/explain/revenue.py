"""What a change in revenue is made of, and how much of it is new."""

import math
from collections.abc import Sequence

from msgspec.structs import replace

from abkit.analysis.effects.estimates import guarded_fields
from abkit.analysis.effects.variant_pairs import Pair, pairs_of
from abkit.model.metric import Metric
from abkit.model.moments import Estimate
from abkit.model.summary import Summary
from abkit.results.analysis import Factor, Interval, Revenue
from abkit.stats.compare import paired


def revenue_of(summary: Summary) -> list[Revenue]:
    if not summary.parts.factors:
        return []
    return [_revenue(summary, variant) for variant in summary.design.treatments]


def _revenue(summary: Summary, variant: str) -> Revenue:
    parts, alpha = summary.parts, summary.design.alpha
    pairs = {metric.name: pairs_of(summary, metric)[variant] for metric in parts.all}
    total = guarded_fields(*pairs[parts.amounts[0].name], alpha)
    new_share, new_share_interval = _new_share([pairs[metric.name] for metric in parts.sources], alpha)
    return Revenue(
        variant=variant,
        lift=total.get("lift"),
        p_value=total.get("p_value"),
        factors=_with_shares([_factor(metric, pairs[metric.name], alpha) for metric in parts.factors]),
        sources=[_factor(metric, pairs[metric.name], alpha) for metric in parts.sources],
        new_share=new_share,
        new_share_interval=new_share_interval,
    )


def _factor(metric: Metric, pair: Pair, alpha: float) -> Factor:
    return Factor(name=metric.public_name, label=metric.label, unit=metric.unit, **guarded_fields(*pair, alpha))


def _with_shares(factors: list[Factor]) -> list[Factor]:
    """Logarithms of the factors' ratios add up to that of their product (Ang, 2005)."""
    logs = [math.log1p(factor.lift) for factor in factors if factor.lift is not None and factor.lift > -1]
    if len(logs) < len(factors) or abs(sum(logs)) < 1e-12:
        return factors
    return [replace(factor, share=log / sum(logs)) for factor, log in zip(factors, logs, strict=True)]


def _new_share(sources: Sequence[Pair], alpha: float) -> tuple[float | None, Interval | None]:
    """Only for a clear gain in attributed revenue. Fieller's interval, as for a lift."""
    changes = [
        Estimate(b.value - a.value, a.variance + b.variance, min(a.df, b.df))
        for control, arm in sources
        if (a := control.estimate) and (b := arm.estimate)
    ]
    if len(changes) < 3 or changes[0].value <= 0:
        return None, None
    attributed, organic, total = changes
    comparison = paired(attributed, total, organic.variance, alpha)
    if not comparison.lift_interval:
        return None, None
    return total.value / attributed.value, (comparison.lift_interval[0] + 1, comparison.lift_interval[1] + 1)
