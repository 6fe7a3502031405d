"""What the data leaves open, and only a setting can answer."""

import re
from collections.abc import Mapping, Sequence

from abkit.analysis.verdict import Question
from abkit.clock import DAY
from abkit.errors import listing, setting
from abkit.online.metric import Metric
from abkit.online.trial import Trial
from abkit.online.units import likely_unit
from abkit.quoting import identifier, literal, literals

# Needs of a metric that a setting can meet.
SETTABLE = ("currency",)
# Entry times are in doubt if this share of the users entered this many days before the log's first event.
EARLY_SHARE, EARLY_DAYS = 0.2, 7
_DATE = "^([0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}|[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{2,4})([ T]|$)"
_TIME_NAME = r"(.*_)?(dt|date|time|datetime|timestamp|ts|at)"


def open_questions(trial: Trial) -> list[Question]:
    questions = []
    if unit := likely_unit(trial):
        questions.append(
            Question(
                f"Each of the {unit[1]:,} values of {unit[0]} lies in one variant, so they may be what was randomised,"
                " and then these intervals are too narrow.",
                f"If so, add {setting('columns.unit', unit[0])};"
                f" if users were randomised, add {setting('columns.unit', '')}.",
            )
        )
    if not trial.log.per_user and trial.log.timed and not trial.plan.start:
        questions += _early_entries(trial) if trial.window.entries_known else _unused_times(trial)
    return questions


def _unused_times(trial: Trial) -> list[Question]:
    untimed = [s for s in trial.log.loaded.sources if s.shape == "users" and "timestamp" not in s.roles]
    names = sorted({name[2:] for source in untimed for name in source.stored if name.startswith("x_")})
    if not names or "timestamp" in trial.config.columns:
        return []
    counts = ", ".join(
        f"count({column}), count(CASE WHEN regexp_matches(CAST({column} AS VARCHAR), {literal(_DATE)}) THEN 1 END)"
        for column in (identifier(f"x_{name}") for name in names)
    )
    [found] = trial.engine.rows(f"SELECT {counts} FROM log_rows WHERE source IN ({literals(s.id for s in untimed)})")
    times = [
        name
        for name, values, dates in zip(names, found[::2], found[1::2], strict=True)
        if values and (dates > values / 2 or re.fullmatch(_TIME_NAME, name))
    ]
    if not times:
        return []
    return [
        Question(
            f"It is not known when users entered: {listing(times)} may be that time, or another.",
            f"If it is, add {setting('columns.timestamp', times[0])}; if not, add the day on which all entered,"
            f" as {setting('experiment.start', 'DATE')}.",
        )
    ]


def _early_entries(trial: Trial) -> list[Question]:
    if not any(source.shape == "users" for source in trial.log.loaded.sources):
        return []
    [(early, users)] = trial.engine.rows(f"""
        SELECT count(CASE WHEN entered_us < first_us - {EARLY_DAYS * DAY} THEN 1 END), count(*) FROM participants
        CROSS JOIN (SELECT min(time_us) AS first_us FROM events WHERE event <> 'assignment') AS log WHERE {trial.own}
    """)
    if early <= EARLY_SHARE * users:
        return []
    return [
        Question(
            f"{early / users:.0%} of users entered over {EARLY_DAYS} days before the log's first event, so files are"
            " missing, or the assignments' time is not that of entry.",
            f"Add the missing files, or the experiment's first day, as {setting('experiment.start', 'DATE')}.",
        )
    ]


def waiting_metrics(
    metrics: Sequence[Metric], left_out: Mapping[str, str], missing: Mapping[str, str]
) -> dict[str, Question]:
    """The metrics that are left out only until a setting is given."""
    return {
        metric.name: Question(f"{metric.label} is not measured, and the verdict depends on it.", missing[need])
        for metric in metrics
        for need in SETTABLE
        if need in missing and left_out.get(metric.name) == missing[need]
    }
