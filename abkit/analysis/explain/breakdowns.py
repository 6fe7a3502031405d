"""A metric in each level of a column of impressions, and its difference split into rates and mix."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from abkit.analysis.effects.estimates import guarded_fields
from abkit.analysis.effects.variant_pairs import Pair, block_residuals, pairs_of
from abkit.model.metric import CTR, Metric
from abkit.model.moments import Estimate, Vector
from abkit.model.summary import ImpressionColumn, Slice, Summary
from abkit.results.analysis import Breakdown, Level
from abkit.stats.compare import interval, two_sided_p
from abkit.stats.dependence import independent_blocks
from abkit.stats.levels import influence, lifts_differ, rate_and_mix

# A level is tested if each variant would expect this many units with a response in it. Comparing the levels takes
# three times as many, since the logarithms of small sums have long tails.
MIN_HITS = 10
FEW = "Too few responses to test."


def breakdowns(summary: Summary) -> list[Breakdown]:
    return [
        breakdown
        for column in summary.breakdowns
        if column.named or _suits(summary, column)
        for metric in summary.ranked
        if metric.name in column.blocks
        for variant in summary.design.treatments
        if (breakdown := _breakdown(summary, column, metric, variant))
    ]


def _suits(summary: Summary, column: ImpressionColumn) -> bool:
    """A column that nobody named must not be the variant's name in other words, nor the outcome's."""
    if column.flatters or column.of_plays:
        return True
    if CTR not in column.blocks:
        return len(summary.slices(next(iter(column.blocks), ""), "breakdown")) > 1
    clicked, shown = np.split(column.blocks[CTR].sum(axis=(0, 1))[:, 1:], 2, axis=-1)
    shared = (shown[0] > 0) & (shown[1:] > 0).any(axis=0)
    return bool(shared.sum() > 1 and not ((clicked == shown) & (shown > 30)).any())


def _breakdown(summary: Summary, column: ImpressionColumn, metric: Metric, variant: str) -> Breakdown | None:
    design = summary.design
    means, residuals = block_residuals(summary, metric.name, column.blocks[metric.name], (design.control, variant))
    x, y = np.split(means, 2, axis=1)
    if not y.any(axis=1).all():
        return None
    parts = [Slice("breakdown", column.name, n) for n in range(len(column.levels))]
    present = [n for n, part in enumerate(parts) if (metric.name, part, variant) in summary.cells and y[:, n].any()]
    if len(present) < 2 and not column.named:
        return None
    pairs = {n: pairs_of(summary, metric, parts[n])[variant] for n in present}
    enough = _has_hits(summary, column, metric, variant, MIN_HITS)
    comparable = _has_hits(summary, column, metric, variant, 3 * MIN_HITS) & (x > 0).all(axis=0) & (y > 0).all(axis=0)
    shares = y / y.sum(axis=1, keepdims=True)
    tests: dict[str, Any] = {}
    if metric.denominator:
        contributions, mix = rate_and_mix(means)
        mix_errors = influence(lambda moved: rate_and_mix(moved)[1], means, residuals)
        within_errors = influence(lambda moved: rate_and_mix(moved)[0].sum(axis=-1), means, residuals)
        tests |= _tested("mix", float(mix), mix_errors, design.alpha)
        tests |= _tested("within", contributions.sum(), within_errors, design.alpha)
    else:
        contributions = x[1] / y[1] - x[0] / y[0]
        mix = np.zeros(())
    family = max(int(enough[present].sum()), 1)
    return Breakdown(
        name=column.name,
        metric=metric.name,
        variant=variant,
        mix=float(mix) if abs(mix) > 1e-15 else 0.0,
        within=float(contributions.sum()),
        of_item=column.of_item,
        heterogeneity_p_value=lifts_differ(means, residuals, comparable),
        levels=[
            Level(
                level=column.levels[n],
                contribution=float(contributions[n]),
                control_share=float(shares[0, n]) if metric.denominator else None,
                share=float(shares[1, n]) if metric.denominator else None,
                **_level(pairs[n], design.alpha, family, enough[n]),
            )
            for n in present
        ],
        **tests,
    )


def _has_hits(
    summary: Summary, column: ImpressionColumn, metric: Metric, variant: str, least: int
) -> NDArray[np.bool_]:
    """For each level, whether the control and the variant would each expect so many units with a response."""
    hits = column.hits[metric.name]
    _, seen = np.split(column.blocks[metric.name].sum(axis=(0, 1))[:, 1:], 2, axis=-1)
    expected = hits * (seen / np.maximum(seen.sum(axis=0), 1e-300))
    fewest = expected[[0, summary.design.variants.index(variant)]].min(axis=0)
    # A cluster holds many users, so it is enough that most have a response.
    plenty = summary.design.clustered & (hits >= sum(summary.units.values()) / 2)
    return np.asarray(plenty | (fewest >= least))


def _tested(name: str, value: float, errors: Vector, alpha: float) -> dict[str, Any]:
    """Nothing where the value cannot vary, as the mix of positions in lists of one length."""
    if len(errors) < 6:
        return {}
    variance, df = independent_blocks(errors)
    if variance < 1e-24:
        return {}
    estimate = Estimate(float(value), variance, df)
    p_value = two_sided_p(estimate.value / variance**0.5, df)
    return {f"{name}_interval": interval(estimate, alpha), f"{name}_p_value": p_value}


def _level(pair: Pair, alpha: float, family: int, enough: bool) -> dict[str, Any]:
    """The levels share alpha equally, so that each interval agrees with its adjusted p-value."""
    fields = guarded_fields(*pair, alpha / family)
    if fields["control_value"] is None or fields["value"] is None:
        return fields | {"reason": "One variant has nothing in this level."}
    if not enough or fields["p_value"] is None:
        return {key: fields[key] for key in ("control_value", "value", "difference", "lift")} | {"reason": FEW}
    return fields | {"adjusted_p_value": min(1.0, fields["p_value"] * family)}
