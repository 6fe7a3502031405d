"""Claims that a metric moved because the mix of what was shown did, and cautions where that is the whole gain."""

from collections.abc import Iterator, Mapping, Sequence

from abkit.analysis.explain.claims import Claim, harms, lead_metric
from abkit.errors import listing
from abkit.model.metric import COMPLETION_RATE, LONG_PLAYS, Metric
from abkit.model.summary import ImpressionColumn, Summary
from abkit.results.analysis import Breakdown, Decision, Experiment, Explanation, MetricRow

# What moves a metric without making anything better, by the column that shows it.
CAUSES = {"duration": "shorter items", "price": "items at other prices"}
# Bands leave a little of a trend inside them, so a rate within them that is this small beside the mix shows nothing.
LEFT_IN_BANDS = 0.25


def mixes(summary: Summary, result: Experiment, decision: Decision) -> Iterator[Claim]:
    """Showing better items is a ranker's job. Moving them to a better place is not."""
    if not (lead := lead_metric(summary)):
        return
    alpha = summary.design.alpha
    for breakdown in result.breakdowns:
        if (breakdown.metric, breakdown.variant) != (lead.name, decision.variant):
            continue
        if _flattering_column(summary, breakdown):
            continue
        if breakdown.mix_p_value is None or abs(breakdown.mix) < abs(breakdown.within) / 4:
            yield Claim("mix", breakdown.name, breakdown.mix_p_value, None)
            continue
        text = f"By {breakdown.name}, {_moved(lead, breakdown, 'impressions')}"
        only_mix = _is_only_mix(lead, breakdown, alpha)
        text += f" {_held_equal(lead, breakdown, alpha)}" if only_mix else ""
        decides = lead.name == summary.roles.primary and decision.verdict == "ship"
        caution = only_mix and decides and not breakdown.of_item
        yield Claim("mix", f"mix of {breakdown.name}", breakdown.mix_p_value, text, caution, lead.name)


def flattered_gains(summary: Summary, result: Experiment, decision: Decision) -> Iterator[Claim]:
    """One claim for each column, on all the metrics whose clear gain is only its mix. It holds under any verdict."""
    alpha = summary.design.alpha
    rows = {row.name: row for row in result.metrics if row.variant == decision.variant}
    for name, cause in CAUSES.items():
        tested = [
            (metric, breakdown, column)
            for metric in summary.ranked
            for breakdown in result.breakdowns
            if (breakdown.name, breakdown.metric, breakdown.variant) == (name, metric.name, decision.variant)
            if (column := _flattering_column(summary, breakdown)) and breakdown.mix_p_value is not None
            if "watch_pct" in metric.needs or metric.unit == "money"
        ]
        flattered = [
            (metric, breakdown, column)
            for metric, breakdown, column in tested
            if _gains(metric, rows[metric.name], alpha) and _is_only_mix(metric, breakdown, alpha)
        ]
        if not flattered:
            yield from [Claim("mix", name, 1.0, None)] if tested else []
            continue
        metric, breakdown, column = flattered[0]
        gains = [each for each, *_ in flattered]
        gains += _long_plays(summary, rows, alpha) if name == "duration" else []
        labels = listing(each.label for each in summary.ranked if each in gains)
        moved = _moved(metric, breakdown, "plays" if column.of_plays else "impressions")
        text = f"The gain in {labels} comes from {cause}: by {name}, {moved} {_held_equal(metric, breakdown, alpha)}"
        p_value = min(each.mix_p_value or 0 for _, each, _ in flattered) * len(tested)
        yield Claim("mix", f"mix of {name}", min(p_value, 1), text, True, metric.name)


def _long_plays(summary: Summary, rows: Mapping[str, MetricRow], alpha: float) -> list[Metric]:
    """They are plays times the share that is long, so they are flattered too unless more plays give half their gain."""
    metric, plays = summary.metric(LONG_PLAYS), rows.get(COMPLETION_RATE)
    if not metric or not plays or not _gains(metric, rows[LONG_PLAYS], alpha):
        return []
    before, after = ((side.denominator or 0) / side.users for side in (plays.control_totals, plays.totals))
    return [metric] if after < before * (1 + (rows[LONG_PLAYS].lift or 0) / 2) else []


def wanted_breakdowns(
    summary: Summary, breakdowns: Sequence[Breakdown], findings: Sequence[Explanation]
) -> list[Breakdown]:
    """Where the settings name the breakdowns, one that is only there to catch a false gain is kept if it did."""
    subjects = {finding.subject for finding in findings}

    def is_idle(breakdown: Breakdown) -> bool:
        column = _flattering_column(summary, breakdown)
        return bool(column and not column.named and subjects.isdisjoint([column.name, f"mix of {column.name}"]))

    is_chosen = summary.design.plan.breakdowns is not None
    return [breakdown for breakdown in breakdowns if not (is_chosen and is_idle(breakdown))]


def _flattering_column(summary: Summary, breakdown: Breakdown) -> ImpressionColumn | None:
    columns = (column for column in summary.breakdowns if column.flatters and column.name == breakdown.name)
    return next((column for column in columns if breakdown.metric in column.blocks), None)


def _gains(metric: Metric, row: MetricRow, alpha: float) -> bool:
    is_clear = row.reading.significant or (row.p_value is not None and row.p_value <= alpha)
    return is_clear and (row.difference or 0) * metric.sign > 0


def _is_unclear(breakdown: Breakdown, alpha: float) -> bool:
    return breakdown.within_p_value is not None and breakdown.within_p_value > alpha


def _is_only_mix(metric: Metric, breakdown: Breakdown, alpha: float) -> bool:
    slight = 0.5 if _is_unclear(breakdown, alpha) else LEFT_IN_BANDS
    is_slight = abs(breakdown.within) < slight * abs(breakdown.mix)
    return not harms(metric, breakdown.mix) and (harms(metric, breakdown.within) or is_slight)


def _points(metric: Metric, value: float) -> str:
    if metric.unit in ("rate", "percent"):
        return f"{value * (100 if metric.unit == 'rate' else 1):+.2f} points"
    return f"{value:+.3g}"


def _moved(metric: Metric, breakdown: Breakdown, rows: str) -> str:
    most = max(breakdown.levels, key=lambda level: (level.share or 0) - (level.control_share or 0))
    return (
        f"{rows} moved to {most.level} (from {most.control_share:.0%} to {most.share:.0%}),"
        f" which alone changes {metric.label} by {_points(metric, breakdown.mix)},"
        f" of {_points(metric, breakdown.mix + breakdown.within)} in all."
    )


def _held_equal(metric: Metric, breakdown: Breakdown, alpha: float) -> str:
    if _is_unclear(breakdown, alpha):
        left = "nothing is shown to have improved"
    else:
        left = f"{metric.label} is clearly worse" if harms(metric, breakdown.within) else "little is left"
    return f"With {breakdown.name} held equal, {left} ({_points(metric, breakdown.within)})."
