"""Bring a weekly history into today's shape: version 0.1 did not count the rows that a result was made from.

The counts come from the logs, so this runs once those are open. The stored files stay as they are.
"""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from abkit.results.analysis import Analysis, Experiment
from abkit.results.weeks import RowsNow

# Today's rules may let in a few users fewer than those of version 0.1 did, from the same rows.
KEPT_SHARE, SPARE_USERS = 0.9, 2

# An experiment's result from the logs as they are now, if they still give one.
ResultNow = Callable[[str], Experiment | None]


def with_row_counts(week: Analysis, rows_now: RowsNow, result_now: ResultNow) -> Analysis:
    """The week itself, if all its results have their counts."""
    if all(experiment.rows_by_day for experiment in week.experiments):
        return week
    experiments = [
        experiment if experiment.rows_by_day else _counted(experiment, _last_day(week), rows_now, result_now)
        for experiment in week.experiments
    ]
    return replace(week, experiments=experiments)


def _last_day(week: Analysis) -> str:
    """In UTC, as the counts are."""
    end = datetime.fromisoformat(week.until).astimezone(UTC) if week.until else datetime.max
    return (end - timedelta(microseconds=1)).date().isoformat()


def _counted(stored: Experiment, last_day: str, rows_now: RowsNow, result_now: ResultNow) -> Experiment:
    """A day had the rows that it has now, unless it has lost its entries. Then it had at least a row for each."""
    rows = {day: count for day, count in rows_now(stored.name).items() if day <= last_day}
    short = {day: users for day, users in _entries(stored).items() if rows.get(day, 0) < users}
    fresh = result_now(stored.name) if rows and short else None
    entered = _entries(fresh) if fresh else {}
    lost = {day: users for day, users in short.items() if entered.get(day, 0) < KEPT_SHARE * users - SPARE_USERS}
    return replace(stored, rows_by_day=dict(sorted((rows | lost).items())))


def _entries(experiment: Experiment) -> Mapping[str, int]:
    """The users who entered on each day."""
    for curve in experiment.curves:
        if curve.name == "enrolment":
            by_day = zip(curve.x, zip(*curve.values.values(), strict=True), strict=True)
            return {str(day): round(sum(count or 0 for count in counts)) for day, counts in by_day}
    users = sum(variant.users for variant in experiment.variants)
    return {experiment.first_day: users} if experiment.first_day else {}
