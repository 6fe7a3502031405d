"""Split the control's users at random many times, and count how often each metric's test finds a difference."""

from collections.abc import Mapping, Sequence

import numpy as np

from abkit.analysis.effects.estimates import arms_of, plain_comparison, ratio_arms
from abkit.model.metric import Metric
from abkit.model.moments import Moments, Vector
from abkit.model.summary import Summary
from abkit.results.findings import Calibration, Rate
from abkit.stats.binary import wilson
from abkit.stats.compare import compare


def false_positive_rates(
    summary: Summary, buckets: Mapping[str, Sequence[Moments | None]], splits: int, seed: int
) -> Calibration:
    """The splits deal whole buckets of users."""
    design = summary.design
    return Calibration(
        experiment=design.name,
        control=design.control,
        users=summary.users[design.control],
        splits=splits,
        alpha=design.alpha,
        metrics=[_rate(summary, m, buckets[m.name], splits, seed) for m in summary.metrics if m.is_ratio],
        left_out={metric.name: "It is not a ratio of sums." for metric in summary.metrics if metric.quantile},
    )


def _rate(summary: Summary, metric: Metric, buckets: Sequence[Moments | None], splits: int, seed: int) -> Rate:
    design = summary.design
    size = next((len(bucket.sums) for bucket in buckets if bucket), 2)
    adjusts = arms_of(summary, metric)[design.control].adjusted is not None
    # As rows of a matrix, thousands of buckets add up in one product.
    empty = np.zeros(2 + size + size * size)
    rows = np.array([np.r_[m.n, m.contributors, m.sums, m.products.ravel()] if m else empty for m in buckets])
    everyone = rows.sum(axis=0)
    rng = np.random.default_rng(seed)

    def moments(row: Vector) -> Moments | None:
        sums, products = row[2 : 2 + size], row[2 + size :].reshape(size, size)
        return Moments.from_products(round(row[0]), round(row[1]), sums, products) if round(row[0]) else None

    plain, adjusted = [], []
    for _ in range(splits):
        half = rng.integers(2, size=len(rows)) @ rows
        halves = {"a": moments(half), "b": moments(everyone - half)}
        a, b = ratio_arms(halves, metric.binary and not design.clustered, metric.signed, adjusts).values()
        comparison = plain_comparison(a, b, design.alpha)
        plain.append(comparison.p_value if comparison else None)
        if a.adjusted and b.adjusted:
            adjusted.append(compare(a.adjusted, b.adjusted, design.alpha).p_value)
    hits, cuped_hits = ([p <= design.alpha for p in tests if p is not None] for tests in (plain, adjusted))
    if not hits:
        return Rate(metric.name, 0, None, None, None, False)
    too_high = wilson(sum(hits), len(hits), 0.002)[0] > design.alpha
    cuped_rate = float(np.mean(cuped_hits)) if cuped_hits else None
    return Rate(metric.name, len(hits), float(np.mean(hits)), wilson(sum(hits), len(hits), 0.05), cuped_rate, too_high)
