"""Effects within segments of users."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from abkit.analysis.effects.estimates import guarded_fields, why_undefined
from abkit.analysis.effects.variant_pairs import pairs_of
from abkit.model.metric import Metric
from abkit.model.summary import SegmentColumn, Slice, Summary
from abkit.results.analysis import IS_NEW, Segment, SegmentEffect
from abkit.stats.heterogeneity import heterogeneity
from abkit.stats.multiple import benjamini_hochberg, holm


def compare_levels(
    summary: Summary, metric: Metric, levels: Sequence[Slice], variant: str
) -> tuple[list[SegmentEffect], float | None]:
    """The effect in each level, and the p-value that they are all the same."""
    effects, pairs = [], []
    for level in levels:
        control, arm = pairs_of(summary, metric, level)[variant]
        fields = guarded_fields(control, arm, summary.design.alpha)
        users: dict[str, Any] = {"control_users": control.totals.users, "users": arm.totals.users}
        reason = (
            why_undefined(control, arm, fields) if all(users.values()) else "A variant has no user in this segment."
        )
        effects.append(SegmentEffect(level=str(level.level), reason=reason, **users, **fields))
        if control.estimate and arm.estimate:
            pairs.append((control.estimate, arm.estimate))
    return effects, heterogeneity(pairs)


def _in_order(column: SegmentColumn) -> list[str]:
    return [level for level in column.order or column.users if level in column.users]


def segment_effects(summary: Summary) -> list[Segment]:
    """The deciding metrics by the log's columns are corrected apart, so that the rest cost them nothing."""
    columns = {name: column for name, column in summary.diagnostics.segments.items() if not column.unfit}
    deciding = summary.roles.deciding(summary.metrics)
    others = [metric for metric in summary.ranked if metric not in deciding]
    explored = _segments(summary, _newness(summary), [*deciding, *others]) + _segments(summary, columns, others)
    return _corrected(_segments(summary, columns, deciding)) + _corrected(explored)


def _newness(summary: Summary) -> dict[str, SegmentColumn]:
    """Empty unless some users are new and some are not."""
    levels = {part.level for _, part, _ in summary.cells if (part.by, part.name) == ("segment", IS_NEW)}
    if len(levels) < 2 or IS_NEW in summary.diagnostics.segments:
        return {}
    return {IS_NEW: SegmentColumn({"true": Counter(), "false": Counter()})}


def _segments(summary: Summary, columns: Mapping[str, SegmentColumn], metrics: Sequence[Metric]) -> list[Segment]:
    return [
        Segment(
            name,
            metric.name,
            variant,
            *compare_levels(summary, metric, [Slice("segment", name, level) for level in _in_order(column)], variant),
            at_entry=column.varying,
        )
        for name, column in columns.items()
        for metric in metrics
        for variant in summary.design.treatments
        if metric.is_ratio
    ]


def _corrected(segments: Sequence[Segment]) -> list[Segment]:
    """Levels form one Benjamini-Hochberg family, and the heterogeneity tests one Holm family."""
    adjusted = iter(benjamini_hochberg([level.p_value for segment in segments for level in segment.levels]))
    heterogeneities = holm([segment.heterogeneity_p_value for segment in segments])
    corrected = []
    for segment, p_value in zip(segments, heterogeneities, strict=True):
        levels = [replace(level, adjusted_p_value=next(adjusted)) for level in segment.levels]
        corrected.append(replace(segment, adjusted_p_value=p_value, levels=levels))
    return corrected
