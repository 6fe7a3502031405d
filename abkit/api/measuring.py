"""The summaries of a workspace's experiments, as of any time."""

from dataclasses import dataclass, replace

from abkit.analysis.needs import left_out
from abkit.api.workspace import Workspace
from abkit.clock import NEVER
from abkit.errors import InputError
from abkit.logs.duplicates import count_identical
from abkit.logs.ledger import UNASSIGNED, Account, account
from abkit.logs.quality import Scope, count_rows, rows_by_day, worst_file
from abkit.measure.batch import Batch
from abkit.measure.designs import NotComparable, read_designs
from abkit.measure.summaries import measure
from abkit.model.metric import Metric
from abkit.model.summary import BadFile, Summary


@dataclass(frozen=True)
class Measured:
    """`worst_file` is that of the whole log, whichever experiment its rows bear on."""

    summaries: list[Summary]
    not_comparable: dict[str, NotComparable]
    metrics: list[Metric]
    account: Account
    worst_file: BadFile | None


def measure_experiments(
    space: Workspace, names: list[str], control: str | None, until: int | None, as_of: bool, listed_items: int
) -> Measured:
    engine, log, horizon = space.engine, space.log, NEVER if until is None else until
    built = space.build(until, control=control)
    books = account(engine, log, until, as_of, None if space.carried else [*built.timeline.windows.values()])
    enrolment = read_designs(engine, log, space.config, built.timeline, names, control)
    windows = {name: design.window for name, design in enrolment.designs.items()}
    scopes = {name: Scope(name, window.first_us, min(window.end_us, horizon)) for name, window in windows.items()}
    ends = [scope.end_us for scope in scopes.values()]
    counts, summaries = count_rows(engine, log, [horizon, *ends]), {}
    if scopes:
        known = {
            name: replace(
                enrolment.entered[name],
                bad_file=worst_file(counts, scope, books.problems),
                identical_rows=repeats,
                unassigned_rows=books.ledger.set_aside.get(UNASSIGNED, 0),
                rows_by_day=rows_by_day(counts, scope, horizon) if log.timed else {},
                currencies=space.money.mixed(windows[name].first_us, windows[name].end_us),
            )
            for (name, scope), repeats in zip(
                scopes.items(), count_identical(engine, log.columns, not log.row_units, ends), strict=True
            )
        }
        summaries = measure(
            Batch(engine, log, enrolment.designs, enrolment.arms), space.config, built, known, listed_items
        )
    skipped = enrolment.not_comparable | {n: _no_metric(space, own) for n, own in summaries.items() if not own.metrics}
    return Measured(
        [summary for summary in summaries.values() if summary.metrics],
        dict(sorted(skipped.items())),
        built.metrics,
        books,
        worst_file(counts, Scope(end_us=horizon), books.problems),
    )


def _no_metric(space: Workspace, summary: Summary) -> NotComparable:
    start = f"{space.log.where}: {summary.design.name} has no metric"
    if space.log.per_user and summary.unmet:
        raise InputError(f"{start}. {next(iter(left_out(summary).values()))}")
    message = f"{start}: no known events, and no numeric or true-or-false column."
    message += " Set columns.event or [events] in abkit.toml."
    if space.log.per_user:
        raise InputError(message)
    return NotComparable(message, summary.last_day)
