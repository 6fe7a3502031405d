"""The summaries of a workspace's experiments, as of any time."""

from dataclasses import dataclass, field, replace

from abkit.analysis.needs import left_out
from abkit.clock import NEVER
from abkit.commands.workspace import Workspace
from abkit.design.designs import read_designs
from abkit.engine.files import query_sql
from abkit.errors import InputError, NotComparable
from abkit.events.duplicates import count_identical
from abkit.events.ledger import UNASSIGNED, Account, account
from abkit.events.quality import Scope, bad_sources, count_rows, emptied_cells, rows_by_day, worst_file
from abkit.measure.batch import Batch
from abkit.measure.build import Builder, Built
from abkit.measure.doubts.rows import RowSources
from abkit.measure.summaries import measure, measure_everyone
from abkit.model.summary import EXTREME_USER, LIKELY_BOT, BadFile, Summary

DROPPED_AS = {"bots": LIKELY_BOT, "extremes": EXTREME_USER}


@dataclass(frozen=True)
class Measured:
    """`worst_file` is that of the whole log, whichever experiment its rows bear on.

    Follow-up questions find the views as they were `built`, and note in `made` the tables that they add.
    """

    summaries: list[Summary]
    not_comparable: dict[str, NotComparable]
    built: Built
    arms: dict[int, tuple[str, str]]
    account: Account
    worst_file: BadFile | None
    made: dict[str, str] = field(default_factory=dict)


def measure_experiments(
    space: Workspace, names: list[str], control: str | None, until: int | None, as_of: bool
) -> Measured:
    """Bots and extreme users are known only once all are measured, so dropping them takes a second pass."""
    measured = _measure(space, space.enrol(until, control), names, control, until, as_of)
    dropped = [
        (summary.design.name, DROPPED_AS[doubt.name], doubt.users)
        for summary in measured.summaries
        for doubt in summary.doubts
        if doubt.name in DROPPED_AS and getattr(space.config.doubts, doubt.name) == "drop"
    ]
    if not dropped:
        return measured
    space.engine.table("doubted_users", query_sql("doubts/doubted_users", dropped=dropped))
    return _measure(space, space.enrol(until, control, drops_users=True), names, control, until, as_of)


def _measure(
    space: Workspace, builder: Builder, names: list[str], control: str | None, until: int | None, as_of: bool
) -> Measured:
    engine, log, horizon = space.engine, space.log, NEVER if until is None else until
    everyone = _everyone(space, builder, [name for name in names if space.config.plan(name).trigger], control)
    built = builder.build()
    books = account(engine, log, until, as_of, built.timeline.windows, not space.carried and log.follows_people)
    enrolment = read_designs(engine, log, space.config, built.timeline, names, control)
    windows = {name: design.window for name, design in enrolment.designs.items()}
    scopes = {
        name: Scope(name, window.first_us, min(window.end_us, horizon), window.gaps) for name, window in windows.items()
    }
    ends = [scope.end_us for scope in scopes.values()]
    cuts = [horizon, *ends, *(at for scope in scopes.values() for gap in scope.gaps for at in gap)]
    counts, summaries = count_rows(engine, log, cuts), {}
    if scopes:
        ends_by_name: dict[str | None, int] = {name: scope.end_us for name, scope in scopes.items()}
        has_users = not log.row_units and log.follows_people
        repeats = dict(zip(scopes, count_identical(engine, log.columns, has_users, ends_by_name), strict=True))
        known = {
            name: replace(
                enrolment.entered[name],
                bad_file=worst_file(counts, scope, books.problems),
                bad_cells=emptied_cells(log, scope),
                questions=tuple(question for question in log.questions if question.holds),
                identical_rows=repeats[name],
                unassigned_rows=books.ledger.set_aside.get(UNASSIGNED, 0),
                rows_by_day=rows_by_day(counts, scope, horizon) if log.timed else {},
                currencies=space.money.mixed(windows[name].first_us, windows[name].end_us),
            )
            for name, scope in scopes.items()
        }
        bad = {name: bad_sources(log, counts, scope) for name, scope in scopes.items()}
        rows = RowSources(space.money.converted("revenue"), log.carried, bad, horizon)
        summaries = measure(Batch(engine, log, enrolment.designs, enrolment.arms), space.config, built, known, rows)
    skipped = enrolment.not_comparable | {
        n: _no_metric(space, summary) for n, summary in summaries.items() if not summary.metrics
    }
    return Measured(
        [replace(summary, everyone=everyone.get(name)) for name, summary in summaries.items() if summary.metrics],
        dict(sorted(skipped.items())),
        built,
        enrolment.arms,
        books,
        worst_file(counts, Scope(end_us=horizon), books.problems),
    )


def _everyone(space: Workspace, builder: Builder, names: list[str], control: str | None) -> dict[str, Summary]:
    """The experiments that have a trigger, as they are without it."""
    if not names:
        return {}
    built = builder.build_for_everyone()
    enrolment = read_designs(space.engine, space.log, space.config, built.timeline, names, control)
    # Where only activity tells who took part in a phase, those who never triggered in it are not known.
    designs = {name: design for name, design in enrolment.designs.items() if design.window.reentry != "active"}
    batch = Batch(space.engine, space.log, designs, enrolment.arms)
    return measure_everyone(batch, space.config, built, enrolment.entered) if designs else {}


def _no_metric(space: Workspace, summary: Summary) -> NotComparable:
    start = f"{space.log.where}: {summary.design.name} has no metric"
    if space.log.per_user and summary.unmet:
        raise InputError(f"{start}. {next(iter(left_out(summary).values()))}")
    message = f"{start}: no known events, and no numeric or true-or-false column."
    message += " Set columns.event or [events] in abkit.toml."
    if space.log.per_user:
        raise InputError(message)
    return NotComparable(message, summary.last_day)
