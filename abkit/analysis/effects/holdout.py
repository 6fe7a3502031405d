"""A holdout's combined effect over time, beside what the launches promised."""

import math
from collections.abc import Sequence

from msgspec.structs import replace

from abkit.analysis.effects.estimates import plain_fields
from abkit.analysis.effects.variant_pairs import pairs_of
from abkit.clock import day_name
from abkit.model.summary import Summary
from abkit.results.analysis import Experiment, Holdout, Launch, MetricRow, Period


def holdout_of(summary: Summary) -> Holdout | None:
    metric = summary.metric(summary.roles.primary)
    if not summary.design.holdout or not metric:
        return None
    parts = summary.slices(metric.name, "stretch")
    ends = [*(int(part.level) - 1 for part in parts[1:]), summary.last_day]
    periods = [
        Period(
            variant=v, start=day_name(int(part.level)), end=day_name(end), **plain_fields(*arms, summary.design.alpha)
        )
        for part, end in zip(parts, ends, strict=False)
        for v, arms in pairs_of(summary, metric, part).items()
    ]
    return Holdout(metric=metric.name, periods=periods)


def with_launches(summaries: Sequence[Summary], experiments: list[Experiment]) -> list[Experiment]:
    """The launches are those that the settings name, or else the others that were rolled out or may be shipped."""
    rollouts = {summary.design.name: summary.design.window.rollout for summary in summaries}

    def filled(summary: Summary, own: Experiment) -> Experiment:
        if not own.holdout:
            return own
        named, metric = summary.design.plan.launches, own.holdout.metric
        others = [e for e in experiments if not e.holdout and (named is None or e.name in named)]
        found = [(e, row) for e in others if (row := _launched(e, metric, rollouts[e.name], named is not None))]
        missing = sorted({*(named or ())} - {e.name for e, _ in found})
        notices = [f"The launch {name} has no valid lift in {metric} here, so the sum lacks it." for name in missing]
        holdout = _summed(own.holdout, found) if found else own.holdout
        return replace(own, holdout=holdout, notices=own.notices + notices)

    return [filled(*pair) for pair in zip(summaries, experiments, strict=True)]


def _launched(experiment: Experiment, metric: str, rollout: str | None, named: bool) -> MetricRow | None:
    shipped = [d.variant for d in experiment.decisions if d.verdict == "ship" and not d.beaten]
    variants = [rollout] if rollout else shipped or [d.variant for d in experiment.decisions if named]
    rows = experiment.trigger.overall if experiment.trigger else experiment.metrics
    rows = [r for r in rows if r.name == metric and r.variant in variants and r.reading.lift_interval]
    return None if experiment.invalid else max(rows, key=lambda row: abs(row.reading.lift or 0), default=None)


def _summed(holdout: Holdout, found: Sequence[tuple[Experiment, MetricRow]]) -> Holdout:
    launches = [Launch(e.name, r.variant, e.last_day, r.reading.lift or 0, r.reading.lift_interval) for e, r in found]
    reach = [[end - own.lift for end in own.lift_interval or (own.lift,) * 2] for own in launches]
    below, above = (math.hypot(*side) for side in zip(*reach, strict=True))
    total = sum(launch.lift for launch in launches)
    return replace(
        holdout,
        periods=[
            replace(own, launches_lift=sum(x.lift for x in launches if (x.last_day or "") < own.start))
            for own in holdout.periods
        ],
        launches=sorted(launches, key=lambda launch: launch.last_day or ""),
        launches_lift=total,
        launches_interval=(total - below, total + above),
    )
