"""Which result stands for a week, given what earlier runs stored. A final verdict stays final."""

from collections import Counter
from collections.abc import Callable, Mapping
from datetime import UTC, datetime

from msgspec.structs import replace

from abkit.errors import listing
from abkit.results.analysis import Analysis, Change, Check, Decision, Experiment, Revision

# A running experiment is invalid once a day has lost more than this share of its rows.
MAX_LOST = 0.01
LATE_ROWS, OUT_OF_DATE = "late_rows", "out_of_date"
KEPT = "This is the final result from an earlier week, which stands because {}."

# The usable rows that the logs hold now for an experiment, by UTC day.
RowsNow = Callable[[str], Mapping[str, int]]


def lost_days(before: Experiment, now: Mapping[str, int], fresh: Experiment | None, share: float = 0.0) -> list[str]:
    """The days on which the logs hold fewer rows than an earlier result was made from."""
    if before.rows_by_day:
        return [day for day, rows in before.rows_by_day.items() if now.get(day, 0) < (1 - share) * rows]
    # A result of the first release did not count its rows, but shows the days on which users entered.
    was, entered = _entries(before), _entries(fresh) if fresh else {}
    return [day for day, users in was.items() if entered.get(day, 0) < 0.9 * users - 2 and now.get(day, 0) < users]


def _entries(experiment: Experiment) -> dict[str, float]:
    for curve in experiment.curves:
        if curve.name == "enrolment":
            return {str(day): sum(n[place] or 0 for n in curve.values.values()) for place, day in enumerate(curve.x)}
    return {experiment.first_day or "": sum(variant.users for variant in experiment.variants)}


def carry_forward(fresh: Analysis, earlier: Mapping[str, Experiment], rows_now: RowsNow) -> Analysis:
    """`earlier` has each experiment's latest result from the weeks before, or its final one from this week."""
    found = {experiment.name: experiment for experiment in fresh.experiments}
    for name, before in earlier.items():
        now, experiment = rows_now(name), found.get(name)
        if not before.running:
            if lost_days(before, now, experiment):
                found[name] = _unapplied(_kept(before, "the logs no longer hold all its rows"), experiment)
            elif experiment and _spoilt_from_outside(before, experiment):
                found[name] = _kept(before, "the rows that have spoilt it since are not its own")
        elif experiment and (days := lost_days(before, now, experiment, MAX_LOST)):
            found[name] = _incomplete(experiment, before, days)
    others = [entry for entry in fresh.not_analysed if entry.name not in found]
    return replace(fresh, experiments=[found[name] for name in sorted(found)], not_analysed=others)


def _spoilt_from_outside(before: Experiment, experiment: Experiment) -> bool:
    """Whether a file that could not be read, and so could not be dated, has made a valid result invalid."""
    failed = {check.name for check in experiment.checks if check.status == "fail"}
    sizes = [[(variant.name, variant.users) for variant in own.variants] for own in (before, experiment)]
    return failed == {"bad_rows"} and not before.invalid and sizes[0] == sizes[1]


def _kept(before: Experiment, cause: str) -> Experiment:
    notice = KEPT.format(cause)
    return replace(before, notices=list(dict.fromkeys([*before.notices, notice])))


def _unapplied(kept: Experiment, fresh: Experiment | None) -> Experiment:
    """Warn of rows, such as refunds, that came too late to be added to a result that can no longer be made again."""
    late = _late_rows(kept, fresh)
    message = f"Late rows or refunds ({late:,}) may change this result, but its old files are gone. Put them back."
    checks = [check for check in kept.checks if check.name != LATE_ROWS]
    return replace(kept, checks=[*checks, Check(LATE_ROWS, "warn", message)]) if late else kept


def _late_rows(kept: Experiment, fresh: Experiment | None) -> int:
    days = fresh.rows_by_day if fresh and kept.rows_by_day else {}
    return sum(max(rows - kept.rows_by_day.get(day, 0), 0) for day, rows in days.items())


def _out_of_date(stored: Analysis, fresh: Analysis) -> Analysis:
    """A week that cannot be made again, with a warning on each result that lacks later rows or settings."""
    experiments, now = [], {found.name: found for found in fresh.experiments}
    for kept in stored.experiments:
        own = now.get(kept.name)
        late = _late_rows(kept, own) or (own and any(check.name == LATE_ROWS for check in own.checks))
        lacks = [
            *(["rows that came later"] if late else []),
            *(["today's settings"] * (fresh.settings != stored.settings)),
        ]
        message = (
            f"This result was kept because some of its rows are gone, and ignores {' and '.join(lacks)}. Put the files"
            " back, or delete the week's folder."
        )
        checks = [check for check in kept.checks if check.name != OUT_OF_DATE]
        experiments.append(replace(kept, checks=checks + [Check(OUT_OF_DATE, "warn", message)] * bool(lacks)))
    return stored if experiments == stored.experiments else replace(stored, experiments=experiments)


def _incomplete(experiment: Experiment, before: Experiment, days: list[str]) -> Experiment:
    """It keeps the earlier counts, so that it stays invalid until the rows are back."""
    message = f"The logs no longer hold all the rows of {listing(days, 4)}, which an earlier week had."
    reason = "The result cannot be trusted, because a health check failed: lost rows."
    step = "Put the files back, and run abkit weekly again. If the rows were removed on purpose, start a new --out."
    return replace(
        experiment,
        checks=[*experiment.checks, Check("lost_rows", "fail", message)],
        decisions=[Decision(d.variant, "invalid", reason, next_step=step) for d in experiment.decisions],
        alignment=[],
        best=None,
        findings=[],
        impact=[],
        rows_by_day=dict(
            sorted((Counter(experiment.rows_by_day) | Counter(before.rows_by_day or _at_least(before))).items())
        ),
    )


def _at_least(before: Experiment) -> dict[str, int]:
    return {day: round(users) for day, users in _entries(before).items()}


def merge(stored: Analysis | None, fresh: Analysis, rows_now: RowsNow) -> tuple[Analysis, str | None]:
    """The result to keep for a week that may have been reported before, and what happened to it."""
    if stored is None:
        return fresh, "written."
    lost = {found.name for found in stored.experiments} - {found.name for found in fresh.experiments}
    thinned = any(
        lost_days(found, rows_now(found.name), None)
        for found in stored.experiments
        if found.rows_by_day and not _is_carried(found, fresh)
    )
    if fresh.rows.read - fresh.rows.duplicate < stored.rows.read - stored.rows.duplicate or lost or thinned:
        note = "kept, because the logs no longer hold all that it was made from. Delete its folder to redo it."
        return _out_of_date(stored, fresh), note
    late = fresh.rows.read - stored.rows.read
    if not late and (fresh.experiments, fresh.not_analysed) == (stored.experiments, stored.not_analysed):
        return stored, None
    note = f"updated with {late:,} late rows." if late > 0 else "updated, because the input, settings or abkit changed."
    today = datetime.now(UTC).date().isoformat()
    revision = Revision(stored.rows.read, fresh.rows.read, note.capitalize(), today, _changes(stored, fresh))
    return replace(fresh, revisions=[*stored.revisions, revision]), note


def _changes(stored: Analysis, fresh: Analysis) -> list[Change]:
    def states(analysis: Analysis) -> dict[tuple[str, str], tuple[str | None, float | None]]:
        return {
            (found.name, own.variant): (own.label, row.reading.lift if (row := found.lead(own.variant)) else None)
            for found in analysis.experiments
            for own in found.decisions
        }

    before, after, absent = states(stored), states(fresh), (None, None)
    return [
        Change(*arm, *before.get(arm, absent), *after.get(arm, absent))
        for arm in sorted(before | after)
        if before.get(arm) != after.get(arm)
    ]


def _is_carried(stored: Experiment, fresh: Analysis) -> bool:
    """Whether the fresh result has the same counts, as one does that was carried forward."""
    return any(
        found.name == stored.name and stored.rows_by_day.items() <= found.rows_by_day.items()
        for found in fresh.experiments
    )


def troubles(weeks: Mapping[str, Analysis]) -> list[str]:
    """What is wrong in the latest week. An experiment that was already over, or idle, a week before is left alone."""
    *_, before, latest = None, *weeks.values()
    assert latest
    over = {found.name for found in before.experiments if not found.running and found.invalid} if before else set()
    idle = {(entry.name, entry.last_day) for entry in before.not_analysed} if before else set()
    found = [
        f"{experiment.name}, {decision.variant}: {decision.label}. {decision.reason}"
        for experiment in latest.experiments
        for decision in experiment.decisions
        if decision.verdict == "invalid" and experiment.name not in over
    ]
    found += [
        f"{experiment.name}: {check.message}"
        for experiment in latest.experiments
        for check in experiment.checks
        if check.name == OUT_OF_DATE
    ]
    return found + [entry.reason for entry in latest.not_analysed if (entry.name, entry.last_day) not in idle]
