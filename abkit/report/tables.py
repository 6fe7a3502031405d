"""An analysis's other tables, as numbers to compute with. The verdict's estimate comes first."""

from collections.abc import Callable, Iterator
from typing import Any

from abkit.report import wording as say
from abkit.results.analysis import Analysis, Effect, Experiment, Interval

Rows = Iterator[tuple[Any, ...]]
_EFFECT = "control_value value difference lift lift_low lift_high p_value adjusted_p_value"


def _ends(interval: Interval | None) -> tuple[float | None, float | None]:
    return interval or (None, None)


def _effect(own: Effect) -> tuple[float | None, ...]:
    return own.difference, own.lift, *_ends(own.lift_interval), own.p_value, own.adjusted_p_value


def _scorecard(experiment: Experiment) -> Rows:
    labels = {own.variant: own.label for own in experiment.decisions}
    for row in experiment.metrics:
        own, entry = row.reading, experiment.definition(row.name)
        reading = say.tone(own, entry.good, 0, experiment.is_judged(row.variant))
        estimate = *row.values, own.lift, *_ends(own.lift_interval), reading, own.p_value, own.adjusted_p_value
        yield row.name, row.variant, *estimate, entry.role, labels[row.variant], row.control_value, row.value, row.lift


def _segments(experiment: Experiment) -> Rows:
    for found in experiment.segments:
        for own in found.levels:
            sizes = own.control_users, own.users
            yield (
                found.metric,
                found.variant,
                found.name,
                own.level,
                *sizes,
                own.control_value,
                own.value,
                *_effect(own),
            )


def _breakdowns(experiment: Experiment) -> Rows:
    for found in experiment.breakdowns:
        names = found.metric, found.variant, found.name
        for own in found.levels:
            yield (
                *names,
                own.level,
                own.contribution,
                own.control_share,
                own.share,
                own.control_value,
                own.value,
                *_effect(own),
            )
        yield *names, "(mix)", found.mix, *[None] * 10


def _days(experiment: Experiment) -> Rows:
    for found in experiment.series:
        for own in found.days:
            so_far = own.so_far[0], *_ends(own.so_far[1])
            today = own.control_value, own.value, own.lift, *_ends(own.lift_interval)
            yield found.metric, found.variant, found.by, own.day, *so_far, *today


def _impact(experiment: Experiment) -> Rows:
    for own in experiment.impact:
        yield own.metric, own.variant, own.quantity, own.per_year, *_ends(own.interval), own.lift, own.assumptions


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
        " control_value value lift lift_low lift_high",
        _days,
    ),
    "impact": ("metric variant quantity per_year per_year_low per_year_high lift assumptions", _impact),
    "decisions": (
        "variant verdict reason label next_step",
        lambda found: ((own.variant, own.verdict, own.reason, own.label, own.next_step) for own in found.decisions),
    ),
    "checks": ("check status message", lambda found: ((own.name, own.status, own.message) for own in found.checks)),
}


def table_rows(analysis: Analysis, name: str) -> list[tuple[Any, ...]]:
    """The header, then the rows."""
    columns, rows = TABLES[name]
    header = ("experiment", *columns.split())
    return [header, *((experiment.name, *row) for experiment in analysis.experiments for row in rows(experiment))]
