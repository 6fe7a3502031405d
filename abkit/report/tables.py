"""An analysis's other tables, as numbers to compute with. `reading` columns hold the verdict's estimate."""

from collections.abc import Callable, Iterator
from typing import Any

from abkit.results.analysis import Analysis, Effect, Experiment, Interval

Rows = Iterator[tuple[Any, ...]]
_EFFECT = "control_value value difference lift lift_low lift_high p_value adjusted_p_value"


def _ends(interval: Interval | None) -> tuple[float | None, float | None]:
    return interval or (None, None)


def _effect(own: Effect) -> tuple[float | None, ...]:
    return own.difference, own.lift, *_ends(own.lift_interval), own.p_value, own.adjusted_p_value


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


# For each table: its columns after the experiment, metric and variant, and its rows.
TABLES: dict[str, tuple[str, Callable[[Experiment], Rows]]] = {
    "segments": (f"segment level control_users users {_EFFECT}", _segments),
    "breakdowns": (f"breakdown level contribution control_share share {_EFFECT}", _breakdowns),
    "days": (
        "by day reading_lift reading_lift_low reading_lift_high control_value value lift lift_low lift_high",
        _days,
    ),
    "impact": ("quantity per_year per_year_low per_year_high lift assumptions", _impact),
}


def table_rows(analysis: Analysis, name: str) -> list[tuple[Any, ...]]:
    """The header, then the rows."""
    columns, rows = TABLES[name]
    header = ("experiment", "metric", "variant", *columns.split())
    return [header, *((experiment.name, *row) for experiment in analysis.experiments for row in rows(experiment))]
