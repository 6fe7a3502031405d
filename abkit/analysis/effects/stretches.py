"""Effects in each week alone, and without the first week."""

from msgspec.structs import replace

from abkit.analysis.effects.estimates import guarded_fields
from abkit.analysis.effects.variant_pairs import pairs_of
from abkit.clock import day_name
from abkit.model.metric import Metric
from abkit.model.summary import WEEK, WITHOUT_FIRST_WEEK, Slice, Summary
from abkit.results.analysis import Stretch
from abkit.stats.multiple import benjamini_hochberg


def stretch_effects(summary: Summary) -> list[Stretch]:
    """They form one Benjamini-Hochberg family."""
    stretches = [stretch for metric in summary.ranked for stretch in _stretches(summary, metric)]
    adjusted = benjamini_hochberg([stretch.p_value for stretch in stretches])
    return [replace(stretch, adjusted_p_value=p_value) for stretch, p_value in zip(stretches, adjusted, strict=True)]


def _stretches(summary: Summary, metric: Metric) -> list[Stretch]:
    weeks = summary.slices(metric.name, "stretch")
    if len(weeks) < 2:
        return []
    spans: dict[Slice, tuple[int, int]] = {
        week: (int(week.level), min(int(week.level) + summary.stretch_days - 1, summary.last_day)) for week in weeks
    }
    spans[WITHOUT_FIRST_WEEK] = summary.first_day + WEEK, summary.last_day
    pairs = {part: pairs_of(summary, metric, part) for part in spans}
    return [
        Stretch(
            metric=metric.name,
            variant=variant,
            start=day_name(first),
            end=day_name(last),
            without_first_week=part == WITHOUT_FIRST_WEEK,
            **guarded_fields(*pairs[part][variant], summary.design.alpha),
        )
        for variant in summary.design.treatments
        for part, (first, last) in spans.items()
    ]
