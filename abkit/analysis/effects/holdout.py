"""A holdout's combined effect over time, beside what the launches promised."""

import math
from collections.abc import Sequence

from msgspec.structs import replace

from abkit.analysis.effects.estimates import guarded_fields
from abkit.analysis.effects.variant_pairs import pairs_of
from abkit.clock import day_name
from abkit.model.labels import label_of
from abkit.model.summary import Summary
from abkit.results.analysis import Experiment, Holdout, Launch, MetricRow, Period


def holdout_of(summary: Summary) -> Holdout | None:
    metric = summary.metric(summary.roles.primary)
    if not summary.design.holdout or not metric:
        return None
    parts = summary.slices(metric.name, "stretch")
    ends = [*(int(part.level) - 1 for part in parts[1:]), summary.last_day]
    periods = []
    for part, end in zip(parts, ends, strict=False):
        for variant, arms in pairs_of(summary, metric, part).items():
            fields = guarded_fields(*arms, summary.design.alpha)
            periods.append(Period(variant=variant, start=day_name(int(part.level)), end=day_name(end), **fields))
    return Holdout(metric=metric.name, periods=periods)


def with_launches(summaries: Sequence[Summary], experiments: list[Experiment]) -> list[Experiment]:
    """The launches are those that the settings name, or else the others that were rolled out or may be shipped."""
    rollouts = {summary.design.name: summary.design.window.rollout for summary in summaries}

    def filled(summary: Summary, experiment: Experiment) -> Experiment:
        if not experiment.holdout:
            return experiment
        named, metric = summary.design.plan.launches, experiment.holdout.metric
        others = [other for other in experiments if not other.holdout and (named is None or other.name in named)]
        launches = [
            Launch(other.name, row.variant, other.last_day, row.reading.lift or 0, row.reading.lift_interval)
            for other in others
            if (row := _launched(other, metric, rollouts[other.name], named is not None))
        ]
        missing = sorted(set(named or ()) - {launch.experiment for launch in launches})
        notices = [
            f"The launch {name} has no valid lift in {label_of(metric)} here, so the sum lacks it." for name in missing
        ]
        holdout = _summed(experiment.holdout, launches) if launches else experiment.holdout
        return replace(experiment, holdout=holdout, notices=experiment.notices + notices)

    return [filled(summary, experiment) for summary, experiment in zip(summaries, experiments, strict=True)]


def _launched(experiment: Experiment, metric: str, rollout: str | None, named: bool) -> MetricRow | None:
    if experiment.invalid:
        return None
    decisions = experiment.decisions
    variants = [d.variant for d in decisions if d.verdict == "ship" and not d.beaten]
    if rollout:
        variants = [rollout]
    elif named and not variants:
        variants = [decision.variant for decision in decisions]
    rows = experiment.trigger.overall if experiment.trigger else experiment.metrics
    rows = [row for row in rows if row.name == metric and row.variant in variants and row.reading.lift_interval]
    return max(rows, key=lambda row: abs(row.reading.lift or 0), default=None)


def _summed(holdout: Holdout, launches: Sequence[Launch]) -> Holdout:
    """The launches' errors are independent, so they add in squares at each end."""
    bounded = [(launch.lift, launch.lift_interval) for launch in launches if launch.lift_interval]
    below = math.hypot(*(low - lift for lift, (low, _) in bounded))
    above = math.hypot(*(high - lift for lift, (_, high) in bounded))
    total = sum(launch.lift for launch in launches)

    def lift_before(day: str) -> float:
        return sum(launch.lift for launch in launches if (launch.last_day or "") < day)

    return replace(
        holdout,
        periods=[replace(period, launches_lift=lift_before(period.start)) for period in holdout.periods],
        launches=sorted(launches, key=lambda launch: launch.last_day or ""),
        launches_lift=total,
        launches_interval=(total - below, total + above),
    )
