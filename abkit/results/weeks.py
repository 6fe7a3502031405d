"""Which result stands for a week, given what earlier runs stored. A final verdict stays final."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from abkit.errors import listing
from abkit.results.analysis import Analysis, Change, Check, Decision, Experiment, Revision

# A running experiment is invalid once a day has lost more than this share of its rows.
MAX_LOST = 0.01
LATE_ROWS, OUT_OF_DATE = "late_rows", "out_of_date"
KEPT = "This is the final result from an earlier week, which stands because {}."

# The usable rows that the logs hold now for an experiment, by UTC day.
RowsNow = Callable[[str], Mapping[str, int]]


def lost_days(before: Experiment, rows: Mapping[str, int], share: float = 0.0) -> list[str]:
    """The days on which the logs hold fewer `rows` than an earlier result was made from."""
    return [day for day, count in before.rows_by_day.items() if rows.get(day, 0) < (1 - share) * count]


def is_later_run(before: Experiment, experiment: Experiment) -> bool:
    """Whether an experiment of the same name began only after this one's last day."""
    return bool(before.last_day and experiment.first_day and experiment.first_day > before.last_day)


def carry_forward(
    fresh: Analysis, earlier: Mapping[str, Experiment], rows_now: RowsNow, decided: Collection[str] = ()
) -> Analysis:
    """`earlier` has each experiment's latest result from the weeks before, or its final one from this week.

    One that the team has `decided` keeps its result when its rows go, even if nobody has set its end.
    """
    standing = by_name(fresh)
    for name, before in earlier.items():
        rows = rows_now(name)
        experiment = standing.get(name)
        if not before.running:
            if experiment and is_later_run(before, experiment):
                continue
            if lost_days(before, rows):
                kept = _kept(before, "the logs no longer hold all its rows")
                standing[name] = _warning_of_late_rows(kept, experiment)
            elif experiment and _spoilt_from_outside(before, experiment):
                standing[name] = _kept(before, "the rows that have spoilt it since are not its own")
        elif experiment and (days := lost_days(before, rows, MAX_LOST)):
            kept = _kept(before, "the logs no longer hold all its rows")
            standing[name] = kept if name in decided else _incomplete(experiment, before, days)
    not_analysed = [entry for entry in fresh.not_analysed if entry.name not in standing]
    return replace(fresh, experiments=[standing[name] for name in sorted(standing)], not_analysed=not_analysed)


def by_name(analysis: Analysis) -> dict[str, Experiment]:
    return {experiment.name: experiment for experiment in analysis.experiments}


def _sizes(experiment: Experiment) -> list[tuple[str, int]]:
    return [(variant.name, variant.users) for variant in experiment.variants]


def _spoilt_from_outside(before: Experiment, experiment: Experiment) -> bool:
    """Whether a file that could not be read, and so could not be dated, has made a valid result invalid."""
    failed = {check.name for check in experiment.checks if check.status == "fail"}
    return failed == {"bad_rows"} and not before.invalid and _sizes(before) == _sizes(experiment)


def _kept(before: Experiment, cause: str) -> Experiment:
    notice = KEPT.format(cause)
    return before if notice in before.notices else replace(before, notices=[*before.notices, notice])


def _warning_of_late_rows(kept: Experiment, fresh: Experiment | None) -> Experiment:
    """Warn of rows, such as refunds, that came too late to be added to a result that can no longer be made again."""
    late = _late_rows(kept, fresh) if fresh else 0
    if not late:
        return kept
    message = f"Late rows or refunds ({late:,}) may change this result, but its old files are gone. Put them back."
    checks = [check for check in kept.checks if check.name != LATE_ROWS]
    return replace(kept, checks=[*checks, Check(LATE_ROWS, "warn", message)])


def _late_rows(kept: Experiment, fresh: Experiment) -> int:
    return (Counter(fresh.rows_by_day) - Counter(kept.rows_by_day)).total()


def _out_of_date(stored: Analysis, fresh: Analysis) -> Analysis:
    """A week that cannot be made again, with a warning on each result that lacks later rows or settings."""
    fresh_results = by_name(fresh)
    experiments = []
    for kept in stored.experiments:
        has_other_settings = _settings_for(kept.name, fresh) != _settings_for(kept.name, stored)
        experiments.append(_warning_of_ignored(kept, fresh_results.get(kept.name), has_other_settings))
    return stored if experiments == stored.experiments else replace(stored, experiments=experiments)


def _settings_for(name: str, analysis: Analysis) -> dict[str, Any]:
    """Without the sections of other experiments."""
    return analysis.settings | {"experiments": analysis.settings.get("experiments", {}).get(name, {})}


def _warning_of_ignored(kept: Experiment, fresh: Experiment | None, has_other_settings: bool) -> Experiment:
    ignored = []
    if fresh and (_late_rows(kept, fresh) or any(check.name == LATE_ROWS for check in fresh.checks)):
        ignored.append("rows that came later")
    if has_other_settings:
        ignored.append("today's settings")
    checks = [check for check in kept.checks if check.name != OUT_OF_DATE]
    if ignored:
        message = (
            f"This result was kept because some of its rows are gone, and ignores {' and '.join(ignored)}."
            " Put the files back, or delete the week's folder."
        )
        checks.append(Check(OUT_OF_DATE, "warn", message))
    return replace(kept, checks=checks)


def _incomplete(experiment: Experiment, before: Experiment, days: list[str]) -> Experiment:
    """It keeps the earlier counts, so that it stays invalid until the rows are back."""
    message = f"The logs no longer hold all the rows of {listing(days, 4)}, which an earlier week had."
    reason = "The result cannot be trusted, because a health check failed: lost rows."
    step = "Put the files back, and run abkit weekly again. If the rows were removed on purpose, start a new --out."
    most_rows = Counter(experiment.rows_by_day) | Counter(before.rows_by_day)
    return replace(
        experiment,
        checks=[*experiment.checks, Check("lost_rows", "fail", message)],
        decisions=[Decision(decision.variant, "invalid", reason, next_step=step) for decision in experiment.decisions],
        alignment=[],
        best=None,
        findings=[],
        impact=[],
        rows_by_day=dict(sorted(most_rows.items())),
    )


def merge(stored: Analysis | None, fresh: Analysis, rows_now: RowsNow) -> tuple[Analysis, str | None]:
    """The result to keep for a week that may have been reported before, and what happened to it."""
    if stored is None:
        return fresh, "written."
    fresh = _with_earlier_runs(stored, fresh, rows_now)
    if _has_lost_rows(stored, fresh, rows_now):
        note = "kept, because the logs no longer hold all that it was made from. Delete its folder to redo it."
        return _out_of_date(stored, fresh), note
    late = fresh.rows.read - stored.rows.read
    if not late and fresh.experiments == stored.experiments and fresh.not_analysed == stored.not_analysed:
        return stored, None
    note = f"updated with {late:,} late rows." if late > 0 else "updated, because the input, settings or abkit changed."
    today = datetime.now(UTC).date().isoformat()
    revision = Revision(stored.rows.read, fresh.rows.read, note.capitalize(), today, _changes(stored, fresh))
    return replace(fresh, revisions=[*stored.revisions, revision]), note


def _with_earlier_runs(stored: Analysis, fresh: Analysis, rows_now: RowsNow) -> Analysis:
    """An experiment whose `start` has moved past this week still has its rows, and keeps what was reported of them."""
    absent = [result for result in stored.experiments if result.name not in fresh.names]
    runs = [result for result in absent if result.rows_by_day and not lost_days(result, rows_now(result.name))]
    if not runs:
        return fresh
    return replace(fresh, experiments=sorted([*fresh.experiments, *runs], key=lambda result: result.name))


def _has_lost_rows(stored: Analysis, fresh: Analysis, rows_now: RowsNow) -> bool:
    if fresh.rows.read - fresh.rows.duplicate < stored.rows.read - stored.rows.duplicate:
        return True
    fresh_results = by_name(fresh)
    for before in stored.experiments:
        if before.name not in fresh_results:
            return True
        # A result that was carried forward has the same counts.
        is_carried = before.rows_by_day.items() <= fresh_results[before.name].rows_by_day.items()
        if not is_carried and lost_days(before, rows_now(before.name)):
            return True
    return False


def _changes(stored: Analysis, fresh: Analysis) -> list[Change]:
    before, after = _outcomes(stored), _outcomes(fresh)
    absent = None, None
    return [
        Change(*arm, *before.get(arm, absent), *after.get(arm, absent))
        for arm in sorted(before | after)
        if before.get(arm) != after.get(arm)
    ]


def _outcomes(analysis: Analysis) -> dict[tuple[str, str], tuple[str, float | None]]:
    """The label and the leading lift that a reader was shown, by experiment and variant."""
    outcomes = {}
    for experiment in analysis.experiments:
        for decision in experiment.decisions:
            lead = experiment.lead(decision.variant)
            lift = lead.reading.lift if lead else None
            outcomes[experiment.name, decision.variant] = decision.label, lift
    return outcomes


def troubles(weeks: Mapping[str, Analysis], decided: Collection[str]) -> list[str]:
    """What is wrong in the latest week. An experiment that was already over, or idle, a week before is left alone."""
    if not weeks:
        return []
    *earlier, latest = weeks.values()
    over, idle = set(), set()
    if earlier:
        before = earlier[-1]
        over = {experiment.name for experiment in before.experiments if not experiment.running and experiment.invalid}
        idle = {(entry.name, entry.last_day) for entry in before.not_analysed}
    invalid = [
        f"{experiment.name}, {decision.variant}: {decision.label}. {decision.reason}"
        for experiment in latest.experiments
        for decision in experiment.decisions
        if decision.verdict == "invalid" and experiment.name not in {*over, *decided}
    ]
    out_of_date = [
        f"{experiment.name}: {check.message}"
        for experiment in latest.experiments
        for check in experiment.checks
        if check.name == OUT_OF_DATE
    ]
    undecided = [entry for entry in latest.not_analysed if entry.name not in decided]
    not_analysed = [entry.reason for entry in undecided if (entry.name, entry.last_day) not in idle]
    return invalid + out_of_date + not_analysed
