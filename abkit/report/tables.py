"""An analysis's other tables, as numbers to compute with. The verdict's estimate comes first."""

from collections.abc import Callable, Iterator
from typing import Any

from abkit.report import wording as say
from abkit.results.analysis import Analysis, Effect, Experiment, Interval, Totals

Rows = Iterator[tuple[Any, ...]]
_EFFECT = "control_value value difference lift lift_low lift_high p_value adjusted_p_value"


def _ends(interval: Interval | None) -> tuple[float | None, float | None]:
    return interval or (None, None)


def _effect(effect: Effect) -> tuple[float | None, ...]:
    return effect.difference, effect.lift, *_ends(effect.lift_interval), effect.p_value, effect.adjusted_p_value


def _scorecard(experiment: Experiment) -> Rows:
    labels = {decision.variant: decision.label for decision in experiment.decisions}
    for row in experiment.metrics:
        reading = row.reading
        metric = experiment.definition(row.name)
        tone = say.tone(reading, metric.good, 0, experiment.is_judged(row.variant))
        estimate = *row.values, reading.lift, *_ends(reading.lift_interval)
        test = tone, reading.p_value, reading.adjusted_p_value
        unadjusted = row.control_value, row.value, row.lift
        yield row.name, row.variant, *estimate, *test, metric.role, labels[row.variant], *unadjusted


def _segments(experiment: Experiment) -> Rows:
    for segment in experiment.segments:
        names = segment.metric, segment.variant, segment.name
        for level in segment.levels:
            sizes = level.control_users, level.users
            yield *names, level.level, *sizes, level.control_value, level.value, *_effect(level)


def _breakdowns(experiment: Experiment) -> Rows:
    for breakdown in experiment.breakdowns:
        names = breakdown.metric, breakdown.variant, breakdown.name
        for level in breakdown.levels:
            shares = level.contribution, level.control_share, level.share
            yield *names, level.level, *shares, level.control_value, level.value, *_effect(level)
        yield *names, "(mix)", breakdown.mix, *[None] * 10


def _days(experiment: Experiment) -> Rows:
    for series in experiment.series:
        for day in series.days:
            so_far = day.so_far[0], *_ends(day.so_far[1])
            today = day.control_value, day.value, day.lift, *_ends(day.lift_interval)
            sums = *_sums(day.control_totals), *_sums(day.totals)
            yield series.metric, series.variant, series.by, day.day, *so_far, *today, *sums


def _sums(totals: Totals | None) -> tuple[float | None, ...]:
    return (totals.users, totals.numerator, totals.denominator) if totals else (None, None, None)


def _weeks(experiment: Experiment) -> Rows:
    for stretch in experiment.stretches:
        days = stretch.start, stretch.end, stretch.without_first_week
        yield stretch.metric, stretch.variant, *days, stretch.control_value, stretch.value, *_effect(stretch)


def _decisions(experiment: Experiment) -> Rows:
    for decision in experiment.decisions:
        yield decision.variant, decision.verdict, decision.reason, decision.label, decision.next_step


def _checks(experiment: Experiment) -> Rows:
    for check in experiment.checks:
        yield check.name, check.status, check.message


def _impact(experiment: Experiment) -> Rows:
    for impact in experiment.impact:
        gain = impact.quantity, impact.per_year, *_ends(impact.interval)
        yield impact.metric, impact.variant, *gain, impact.lift, impact.assumptions


# For each table: its columns after the experiment, and its rows.
TABLES: dict[str, tuple[str, Callable[[Experiment], Rows]]] = {
    "scorecard": (
        "metric variant control_value value lift lift_low lift_high reading p_value adjusted_p_value role verdict"
        " unadjusted_control_value unadjusted_value unadjusted_lift",
        _scorecard,
    ),
    "segments": (f"metric variant segment level control_users users {_EFFECT}", _segments),
    "breakdowns": (f"metric variant breakdown level contribution control_share share {_EFFECT}", _breakdowns),
    "days": (
        "metric variant by day reading_lift reading_lift_low reading_lift_high"
        " control_value value lift lift_low lift_high"
        " control_users control_numerator control_denominator users numerator denominator",
        _days,
    ),
    "impact": ("metric variant quantity per_year per_year_low per_year_high lift assumptions", _impact),
    "decisions": ("variant verdict reason label next_step", _decisions),
    "checks": ("check status message", _checks),
    "weeks": (f"metric variant start end without_first_week {_EFFECT}", _weeks),
}


def table_rows(analysis: Analysis, name: str) -> list[tuple[Any, ...]]:
    """The header, then the rows."""
    columns, rows = TABLES[name]
    header = ("experiment", *columns.split())
    return [header, *((experiment.name, *row) for experiment in analysis.experiments for row in rows(experiment))]
