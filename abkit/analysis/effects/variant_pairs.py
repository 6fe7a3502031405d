"""Two variants made ready to compare: weighed over phases, with variances that allow for the design."""

from dataclasses import replace

import numpy as np

from abkit.analysis.effects.estimates import Arm, arm_of, arms_from, arms_of
from abkit.model.metric import Metric
from abkit.model.moments import Estimate, Moments, Vector
from abkit.model.summary import ALL, Slice, Summary
from abkit.stats import dependence
from abkit.stats.compare import cautious_p
from abkit.stats.strata import strata_weights, weighted

Pair = tuple[Arm, Arm]
Names = tuple[str, str]
# For each of two variants: a factor on its variance, and the most degrees of freedom that it has.
Correction = list[tuple[float, float]]

STRATIFIED = "Welch's t-test on the delta method's variance, with phases as strata"
FEW_CLUSTERS = "t-test over units, with a small-sample correction"
PAIRED = "Paired t-test over days"
SERIAL = "t-test with Newey-West errors over time"


def pairs_of(summary: Summary, metric: Metric, part: Slice = ALL, against: str | None = None) -> dict[str, Pair]:
    """Each other variant with the one that it is compared `against`, which is first, and by default the control."""
    base = summary.design.control if against is None else against
    others = [variant for variant in summary.design.variants if variant != base]
    if metric.is_ratio and (summary.phases or metric.name in summary.blocks):
        return {variant: _pair(summary, metric, part, (base, variant)) for variant in others}
    arms = arms_of(summary, metric, part)
    return {variant: (arms[base], arms[variant]) for variant in others}


def cells_of(summary: Summary, metric: str, part: Slice, names: Names) -> list[Moments | None]:
    """The two variants' moments, with the same mix of phases in both."""
    if not summary.phases:
        return [summary.cells.get((metric, part, name)) for name in names]
    strata = strata_of(summary, metric, part, names)
    weights = strata_weights(strata)
    return [weighted(cells, weights) for cells in zip(*strata, strict=True)]


def strata_of(summary: Summary, metric: str, part: Slice, names: Names) -> list[list[Moments | None]]:
    phases = [*range(len(summary.design.window.phases))] if summary.phases else [None]
    return [[summary.cells.get((metric, part._replace(phase=phase), name)) for name in names] for phase in phases]


def block_residuals(summary: Summary, metric: str, blocks: Vector, names: Names) -> tuple[Vector, Vector]:
    """From sums by block, phase and variant: the two variants' means, and what each block adds to their errors."""
    weights = strata_weights(strata_of(summary, metric, ALL, names))
    sums = blocks[:, :, [summary.design.variants.index(name) for name in names]]
    units, values = sums[..., :1], sums[..., 1:]
    counts = np.maximum(units.sum(axis=0), 1)
    means = values.sum(axis=0) / counts
    residuals = np.einsum("p,bpvx->bvx", weights, (values - units * means) / counts)
    return np.einsum("p,pvx->vx", weights, means), residuals[units.any(axis=(1, 2, 3))]


def _uncorrected(summary: Summary, metric: Metric, part: Slice, names: Names) -> list[Arm]:
    cells = dict(zip(names, cells_of(summary, metric.name, part, names), strict=True))
    arms = arms_from(summary, metric, part, cells)
    if not summary.phases:
        return [*arms.values()]
    pooled = {name: arm_of(summary.cells.get((metric.name, part, name))) for name in names}
    return [replace(arm, totals=pooled[name].totals, method=STRATIFIED) for name, arm in arms.items()]


def _pair(summary: Summary, metric: Metric, part: Slice, names: Names) -> Pair:
    """A slice borrows the correction of the whole, but only the days so far may gain from it."""
    design = summary.design
    arms = _uncorrected(summary, metric, part, names)
    if metric.name not in summary.blocks or not (design.clustered or design.window.reentry or design.totals):
        return arms[0], arms[1]
    whole = arms if part == ALL else _uncorrected(summary, metric, ALL, names)
    plain = _correction(summary, metric, names, [arm.estimate for arm in whole], None)
    adjusted = plain
    if whole[0].slopes is not None:
        adjusted = _correction(summary, metric, names, [arm.adjusted for arm in whole], whole[0].slopes)
    least = 0 if part.by in ("all", "through") else 1

    def corrected(estimate: Estimate | None, factor: float, df: float) -> Estimate | None:
        return estimate and replace(estimate, variance=estimate.variance * max(factor, least), df=min(estimate.df, df))

    first, second = (
        replace(
            arm,
            estimate=corrected(arm.estimate, *plain[side]),
            adjusted=corrected(arm.adjusted, *adjusted[side]),
            method=_method(summary, metric) or arm.method,
        )
        for side, arm in enumerate(arms)
    )
    return first, second


def _method(summary: Summary, metric: Metric) -> str | None:
    if _is_serial(summary, metric):
        return SERIAL
    if summary.design.clustered:
        return FEW_CLUSTERS
    return PAIRED if summary.design.totals else None


def _is_serial(summary: Summary, metric: Metric) -> bool:
    return summary.design.units_are_slots and len(summary.blocks[metric.name]) >= dependence.MIN_TIMES


def _correction(
    summary: Summary, metric: Metric, names: Names, estimates: list[Estimate | None], slopes: Vector | None
) -> Correction:
    design = summary.design
    variances = [estimate.variance if estimate else 0.0 for estimate in estimates]
    if not all(estimates) or not sum(variances):
        return [(1.0, np.inf)] * 2
    weights = strata_weights(strata_of(summary, metric.name, ALL, names))
    residuals, sizes = [], []
    for name, cell in zip(names, cells_of(summary, metric.name, ALL, names), strict=True):
        assert cell
        sums = summary.blocks[metric.name][:, :, design.variants.index(name)]
        units, values = sums[..., :1], sums[..., 1:]
        counts = np.maximum(units.sum(axis=0), 1)
        gradient = cell.gradient() - (0 if slopes is None else np.r_[0, 0, slopes])
        errors = (values - units * values.sum(axis=0) / counts) / counts
        residuals.append(errors @ gradient * weights)
        sizes.append(values[..., 1])
    differences = (residuals[1] - residuals[0]).sum(axis=1)
    slots_share_times = design.units_are_slots and len(differences) < sum(summary.units.values())
    if _is_serial(summary, metric):
        variance, df = dependence.serial_blocks(differences)
    elif design.totals or design.window.reentry or slots_share_times:
        variance, df = dependence.independent_blocks(differences) if len(differences) > 1 else (0.0, 1.0)
    else:
        return [dependence.few_clusters(residuals[side], sizes[side]) for side in (0, 1)]
    # Welch's formula then gives these degrees of freedom to the difference.
    each = df * sum(part**2 for part in variances) / sum(variances) ** 2
    return [(variance / sum(variances), each)] * 2


def cautious_p_of(pair: Pair) -> float | None:
    control, arm = pair
    if not control.estimate or not arm.estimate or min(control.totals.users, arm.totals.users) < 2:
        return None
    return cautious_p(control.estimate, arm.estimate, (control.totals.users, arm.totals.users))
