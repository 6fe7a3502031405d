"""The effects in a slice's levels, corrected as one family, and the test that they differ."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import asdict, replace

from abkit.analysis.effects.estimates import best_arms, guarded_fields
from abkit.analysis.effects.readings import metric_rows
from abkit.analysis.effects.variant_pairs import Names, Pair, block_residuals, cells_of, pairs_of, strata_of
from abkit.model.metric import Metric
from abkit.model.moments import Estimate, Moments
from abkit.model.slices import MIX, LevelSummary, SliceSummary
from abkit.model.summary import ALL, Summary
from abkit.results.analysis import Heterogeneity, MetricRow, Mix, Reading, SliceRow
from abkit.stats.counts import exact_fit
from abkit.stats.heterogeneity import heterogeneity
from abkit.stats.levels import lifts_differ
from abkit.stats.multiple import benjamini_hochberg, holm
from abkit.stats.strata import strata_weights

# An interval needs so many users with a value in each variant, and so many with a response in both together, unless
# the metric is a yes or no, which has an exact test. Users of unequal size count for less.
MIN_USERS, MIN_RESPONSES = 30, 10
# In a ramp, the phases with fewer users than that may have this much of the weight.
MAX_SMALL_PHASES = 0.05
# For the test that levels differ, a variance grows by this over its responses. It was chosen by simulation.
SHORTFALL = 4
UNEVEN = 0.001
NUMERATOR, DENOMINATOR = 0, 1
FEW_USERS = f"Under {MIN_USERS} users of a variant count here, which is too few for an interval."
FEW_HEAVY_USERS = "A few heavy users give most of this metric's total here, which is too few for an interval."
FEW_IN_PHASE = f"In a phase of the ramp, a variant has under {MIN_USERS} users here, which is too few for an interval."
FEW_RESPONSES = "Too few users have a response here for an interval."
UNEVEN_SPLIT = "These users are not split between the variants as the others are, so the comparison may be unfair."


def slice_rows(sliced: SliceSummary, whole: Summary) -> list[SliceRow]:
    """By metric, variant and level."""
    rows = []
    for level in sliced.levels:
        is_uneven = _is_uneven(level.summary, whole, len(sliced.levels))
        for row in metric_rows(level.summary):
            metric = level.summary.metric(row.name)
            assert metric
            reason = UNEVEN_SPLIT if is_uneven else _too_few(level.summary, metric, row)
            row = _untested(row, reason) if reason else row
            rows.append(SliceRow(**asdict(row), by=level.by, where=" AND ".join(level.conditions)))
    metrics, variants = [metric.name for metric in whole.ranked], whole.design.variants
    rows.sort(key=lambda row: (metrics.index(row.name), variants.index(row.variant)))
    return _corrected(rows, whole)


def _is_uneven(level: Summary, whole: Summary, levels: int) -> bool:
    """Users of one cluster are alike, so their counts cannot be tested."""
    if whole.design.clustered:
        return False
    for number, phase in (whole.phases or {0: whole}).items():
        inside = (level.phases or {0: level}).get(number)
        own = [inside.users.get(variant, 0) if inside else 0 for variant in phase.design.variants]
        if len(own) > 1 and any(own) and exact_fit(own, [*phase.users.values()]) * levels < UNEVEN:
            return True
    return False


def _too_few(summary: Summary, metric: Metric, row: MetricRow) -> str | None:
    names = summary.design.control, row.variant
    if summary.design.clustered or not metric.is_ratio:
        sizes = [summary.users[name] for name in names]
        sizes += [row.control_totals.users, row.totals.users] if metric.quantile else []
        return FEW_USERS if min(sizes) < MIN_USERS else None
    cells = [summary.cells.get((metric.name, ALL, name)) for name in names]
    if min(cell.contributors if cell else 0 for cell in cells) < MIN_USERS:
        return FEW_USERS
    if min(_effective(cell, DENOMINATOR) for cell in cells) < MIN_USERS - 0.5:
        return FEW_HEAVY_USERS
    if _weight_of_small_phases(summary, metric, names) > MAX_SMALL_PHASES:
        return FEW_IN_PHASE
    is_exact = metric.binary and not summary.phases
    responses = sum(_effective(cell, NUMERATOR) for cell in cells)
    return FEW_RESPONSES if responses < MIN_RESPONSES and not is_exact and not metric.signed else None


def _effective(cell: Moments | None, side: int) -> float:
    """As many units of equal size as one side of a ratio is worth (Kish, 1965)."""
    return float(cell.sums[side] ** 2 / cell.products[side, side]) if cell and cell.products[side, side] > 0 else 0.0


def _weight_of_small_phases(summary: Summary, metric: Metric, names: Names) -> float:
    strata = strata_of(summary, metric.name, ALL, names)
    is_small = [any(not cell or cell.contributors < MIN_USERS for cell in cells) for cells in strata]
    return float(strata_weights(strata) @ is_small)


def _untested(row: MetricRow, reason: str) -> MetricRow:
    shown: dict[str, Any] = {
        "control_value": row.control_value,
        "value": row.value,
        "difference": row.difference,
        "lift": row.lift,
    }
    totals: dict[str, Any] = {"control_totals": row.control_totals, "totals": row.totals}
    return MetricRow(name=row.name, variant=row.variant, reason=reason, reading=Reading(**shown), **totals, **shown)


def _corrected(rows: Sequence[SliceRow], whole: Summary) -> list[SliceRow]:
    """All the rows are one family (Benjamini-Hochberg). A deciding metric still pays for its looks."""
    treatments = len(whole.design.treatments)

    def after_looks(row: SliceRow) -> float | None:
        reading = row.reading
        if whole.roles.of(row.name) == "secondary" or reading.p_value is None:
            return reading.p_value
        return max(reading.p_value, (reading.adjusted_p_value or 0) / treatments)

    plain = benjamini_hochberg([row.p_value for row in rows])
    cuped = benjamini_hochberg([(row.cuped or row).p_value for row in rows])
    sequential = benjamini_hochberg([(row.sequential or row).p_value for row in rows])
    read = benjamini_hochberg([after_looks(row) for row in rows])
    return [
        replace(
            row,
            adjusted_p_value=plain[n],
            cuped=row.cuped and replace(row.cuped, adjusted_p_value=cuped[n]),
            sequential=row.sequential and replace(row.sequential, adjusted_p_value=sequential[n]),
            reading=replace(row.reading, adjusted_p_value=read[n], significant=_is_clear(row, read[n], whole)),
        )
        for n, row in enumerate(rows)
    ]


def _is_clear(row: SliceRow, adjusted_p_value: float | None, whole: Summary) -> bool:
    """Never where the row's own interval has room for no change."""
    if adjusted_p_value is None or not row.reading.difference_interval:
        return False
    low, high = row.reading.difference_interval
    return adjusted_p_value <= whole.design.alpha and (row.reading.significant or low * high > 0)


def level_tests(sliced: SliceSummary, whole: Summary, rows: Sequence[SliceRow]) -> list[Heterogeneity]:
    """Over the levels that have an interval. The tests are one Holm family."""
    if len(sliced.levels) < 2:
        return []
    tests = []
    for name, variant in dict.fromkeys((row.name, row.variant) for row in rows):
        tested = [row.p_value is not None for row in rows if (row.name, row.variant) == (name, variant)]
        if name in sliced.blocks:
            p_value = _differ_together(sliced, whole, name, variant, tested)
        elif sliced.blocks or whole.design.clustered:
            p_value = None
        else:
            levels = itertools.compress(sliced.levels, tested)
            p_value = heterogeneity([_cautious_estimates(level.summary, name, variant) for level in levels])
        tests.append(Heterogeneity(name, variant, p_value))
    adjusted = holm([test.p_value for test in tests])
    return [replace(test, adjusted_p_value=p_value) for test, p_value in zip(tests, adjusted, strict=True)]


def _cautious_estimates(summary: Summary, name: str, variant: str) -> tuple[Estimate, Estimate]:
    """A variance from few responses tends to be too small, and over many levels that adds up to false differences."""
    metric, names = summary.metric(name), (summary.design.control, variant)
    assert metric
    estimates = []
    for arm, cell in zip(
        best_arms(*pairs_of(summary, metric)[variant]), cells_of(summary, name, ALL, names), strict=True
    ):
        assert arm.estimate
        responses = _effective(cell, NUMERATOR) if cell and not metric.signed else arm.estimate.df
        variance = arm.estimate.variance * (1 + SHORTFALL / max(responses, 1))
        estimates.append(dataclasses.replace(arm.estimate, variance=variance))
    return estimates[0], estimates[1]


def _differ_together(
    sliced: SliceSummary, whole: Summary, name: str, variant: str, tested: Sequence[bool]
) -> float | None:
    means, residuals = block_residuals(whole, name, sliced.blocks[name], (whole.design.control, variant))
    numerators, denominators = np.split(means, 2, axis=1)
    usable = np.array(tested) & (numerators > 0).all(axis=0) & (denominators > 0).all(axis=0)
    return lifts_differ(means, residuals, usable)


def mixes(sliced: SliceSummary, whole: Summary) -> list[Mix]:
    """Empty unless the slice is of impressions or items."""
    compared: list[tuple[LevelSummary, str, Pair]] = [
        (level, variant, pairs_of(level.summary, MIX)[variant])
        for variant in whole.design.treatments
        for level in sliced.levels
        if any(key[0] == MIX.name for key in level.summary.cells)
    ]
    shares = [
        Mix(by=level.by, variant=variant, **guarded_fields(*pair, whole.design.alpha))
        for level, variant, pair in compared
        if any(arm.value is not None for arm in pair)
    ]
    adjusted = benjamini_hochberg([share.p_value for share in shares])
    return [replace(share, adjusted_p_value=p_value) for share, p_value in zip(shares, adjusted, strict=True)]
