"""`abkit weekly`: one result for each finished week, a check of the unfinished one, and an index of them."""

import itertools
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import msgspec

from abkit.clock import day_name, day_of, micros, parse_time
from abkit.commands.advice import advising
from abkit.commands.analysing import Request
from abkit.commands.analysis import command_line, command_words, shown_settings
from abkit.commands.from_totals import open_any
from abkit.commands.guarding import guarding
from abkit.commands.history import Priors
from abkit.commands.history_folder import RESULT, Memory, locked, read_memory, stored_weeks
from abkit.commands.inputs import ConfigSource, Inputs, find_config, gather
from abkit.commands.notifying import addresses, notify, telling_of_failure
from abkit.commands.overwrites import Guard
from abkit.commands.permissions import explaining_permissions
from abkit.commands.publishing import beside_mark, publish
from abkit.commands.results import Weekly
from abkit.commands.versions import file_versions, files_beside
from abkit.commands.weekly_input import UNFINISHED, WeeklyInput, of_events, of_totals
from abkit.commands.workspace import Purpose, Runtime, Workspace
from abkit.config.settings import Config
from abkit.errors import InputError, NotComparable
from abkit.progress import Step, progress
from abkit.read.find import Found, find_logs
from abkit.read.stored.connections import is_sqlite
from abkit.report.paths import without_paths
from abkit.results.analysis import Analysis, Experiment
from abkit.results.history_migration import with_row_counts
from abkit.results.record import updated
from abkit.results.state import Agenda, fingerprint, intact_files, read_state
from abkit.results.unfinished import Unfinished, in_brief
from abkit.results.weeks import RowsNow, by_name, carry_forward, merge
from abkit.version import VERSION

UNCHANGED = "Nothing has changed."
NO_WEEK = "No week has ended yet. Run abkit analyze for the days so far."


@dataclass(frozen=True)
class _Run:
    """What a run was asked for, and the time that it takes to be `now`."""

    inputs: Inputs
    source: ConfigSource
    config: Config
    request: Request
    runtime: Runtime
    out: Path
    now: int

    @property
    def today(self) -> int:
        return day_of(self.now, self.config.time_zone)

    @property
    def outputs(self) -> list[Path]:
        return [self.out, self.runtime.db] if self.runtime.db else [self.out]


@explaining_permissions()
def weekly(
    logs: object, source: ConfigSource, request: Request, runtime: Runtime, out: Path, urls: Sequence[str] | None = None
) -> Weekly:
    """Bring the history in `out` up to date, and then tell the `urls` what they have not been told."""
    inputs = gather(logs)
    config = find_config(source, inputs.paths)
    now = parse_time(request.until, config.time_zone, "--until") if request.until else micros(datetime.now(UTC))
    with guarding(logs, source, [(runtime.db, "database")]) as guard, locked(out):
        run = _Run(inputs, source, config, request, runtime, out, now)
        with progress(8) as step, telling_of_failure(out, addresses(urls)):
            news, agenda = _bring_up_to_date(run, guard, step)
        sent, failures = notify(out, addresses(urls), agenda)
    changes = (news or [UNCHANGED]) if agenda.week else [NO_WEEK, *news]
    return Weekly([*changes, *agenda.notes, *sent], agenda.troubles + failures, stored_weeks(out), agenda.groups)


def _bring_up_to_date(run: _Run, guard: Guard, step: Step) -> tuple[list[str], Agenda]:
    """The logs are opened only if they, the settings or the day may have changed."""
    inputs, config, out = run.inputs, run.config, run.out
    state = read_state(out)
    results = {f"{week}/{RESULT}" for week in stored_weeks(out)}
    spoilt = {*state.files, *results} - intact_files(out, state)

    listed = find_logs(inputs.paths, config.input, run.outputs)
    if not results:
        _refuse_hiding_logs(inputs, config, out, run.outputs, listed.files)
    files = [*listed.files, *(file for file, _ in listed.set_apart)]
    log_paths = [file.path for file in files if file.path]
    settings = msgspec.structs.replace(config, sources={})
    rules = fingerprint(VERSION, settings.without_records, run.request.control, file_versions(files_beside(inputs)))
    seen = fingerprint(rules, settings, file_versions(log_paths), run.runtime.db, run.today)
    is_unchanged = seen == state.inputs and _shows_changes(inputs, config, log_paths)
    is_whole = not spoilt and (not run.runtime.db or run.runtime.db.exists())
    if is_unchanged and is_whole and state.beside == beside_mark(out):
        return [], state.agenda

    memory = read_memory(out, state.unfinished)
    if is_unchanged and is_whole:
        return [], publish(out, memory, (), state, guard)
    sound = {week: mark for week, mark in state.weeks.items() if f"{week}/{RESULT}" not in spoilt}
    update = _from_the_logs(run, memory, rules, sound, step)
    state = msgspec.structs.replace(state, inputs=seen, weeks=update.marks)
    return update.news, publish(out, update.memory, update.changed, state, guard)


@dataclass(frozen=True)
class _Update:
    memory: Memory
    changed: list[str]
    news: list[str]
    marks: dict[str, str]


def _from_the_logs(run: _Run, memory: Memory, rules: str, marks: Mapping[str, str], step: Step) -> _Update:
    """`marks` are the checksums of the rows and settings that the stored weeks were made from."""
    inputs, source, config, request = run.inputs, run.source, run.config, run.request
    past = {name for analysis in memory.weeks.values() for name in analysis.names}
    settings = shown_settings(config)
    with (
        advising(inputs, source, command_words("weekly", inputs, source, request), run.outputs),
        open_any(inputs, config, run.runtime, step, Purpose([run.out], past=past)) as space,
    ):
        priors = Priors(config, run.out)
        if isinstance(space, Workspace):
            log = of_events(space, priors, request, run.runtime, run.now, rules, step)
        else:
            log = of_totals(space, config, priors, request, run.now, rules)

        def analysed(end: int) -> Analysis:
            analysis = log.as_of(end)
            command = command_line(inputs, source, replace(request, until=analysis.until))
            return msgspec.structs.replace(analysis, settings=settings, command=command)

        stored = _migrated(memory.weeks, log)
        ends = log.calendar.ends
        # A week is carried forward from those before it, so once one is made again, all the later ones are.
        due = [*itertools.dropwhile(lambda week: marks.get(week) == log.marks[week], ends)]
        decided = [entry.name for entry in memory.board.groups["finished"]]
        finished = {week: ends[week] for week in due if week != UNFINISHED}
        weeks, news = _update(analysed, log.rows_now, stored, finished, decided)
        unfinished = memory.unfinished if UNFINISHED in ends else Unfinished()
        if UNFINISHED in due:
            unfinished = _checked(lambda: analysed(ends[UNFINISHED]), log.rows_now, weeks, decided)
            last_checked = day_of(ends[UNFINISHED] - 1, config.time_zone)
            news.append(f"Checked the unfinished week, up to {day_name(last_checked)}.")

    if (last_day := log.calendar.last_day) is not None:
        is_late = run.today - 1 - last_day > config.input.delay_days
        unfinished = msgspec.structs.replace(unfinished, last_day=day_name(last_day), late=is_late)
    with_rows = {*unfinished.names, *(name for analysis in weeks.values() for name in analysis.names)}
    book = updated(memory.book, config, settings, stored, weeks, with_rows, day_name(run.today))
    changed = [week for week, analysis in weeks.items() if analysis is not stored.get(week)]
    return _Update(Memory(weeks, book, memory.decisions, unfinished), changed, news, log.marks)


def _checked(
    analysed: Callable[[], Analysis], rows_now: RowsNow, weeks: Mapping[str, Analysis], decided: Collection[str]
) -> Unfinished:
    """A fault in the unfinished week does not cost the reports of the finished ones."""
    try:
        analysis = analysed()
    except NotComparable:
        return Unfinished()
    except InputError as error:
        return Unfinished(fault=str(error))
    if analysis.until and any(week.until and week.until > analysis.until for week in weeks.values()):
        return Unfinished()
    earlier = {name: result for week in weeks.values() for name, result in by_name(week).items()}
    return in_brief(without_paths(carry_forward(analysis, earlier, rows_now, decided)))


def _shows_changes(inputs: Inputs, config: Config, log_paths: list[Path]) -> bool:
    """Only plain files show from outside whether they have changed."""
    return not inputs.others and not config.sources and not any(path.is_dir() or is_sqlite(path) for path in log_paths)


def _refuse_hiding_logs(inputs: Inputs, config: Config, out: Path, outputs: list[Path], kept: list[Found]) -> None:
    """The history's folder is not searched for logs, so a new history may not move in with some."""
    if config.statistics.history and Path(config.statistics.history).resolve() == out.resolve():
        return
    everything = find_logs(inputs.paths, config.input, [path for path in outputs if path != out]).files
    if hidden := {file.label for file in everything} - {file.label for file in kept}:
        raise InputError(f"{out}: holds logs, such as {min(hidden)}, which would go unread. Choose another --out.")


def _migrated(stored: dict[str, Analysis], log: WeeklyInput) -> dict[str, Analysis]:
    @cache
    def latest() -> dict[str, Experiment]:
        with suppress(NotComparable):
            ends = log.calendar.weeks.values()
            return by_name(log.as_of(max(ends))) if ends else {}
        return {}

    return {
        week: with_row_counts(analysis, log.rows_now, lambda name: latest().get(name))
        for week, analysis in stored.items()
    }


def _update(
    analysed: Callable[[int], Analysis],
    rows_now: RowsNow,
    stored: dict[str, Analysis],
    ends: dict[str, int],
    decided: Collection[str],
) -> tuple[dict[str, Analysis], list[str]]:
    """All the weeks, with those of `ends` made again, and what happened to each of those."""
    weeks = dict(stored)
    news = []
    failure = None
    for week, end in ends.items():
        try:
            analysis = analysed(end)
        except NotComparable as reason:
            failure = reason
            continue
        earlier: dict[str, Experiment] = {}
        for before in sorted(name for name in weeks if name < week):
            earlier |= by_name(weeks[before])
        if week in stored:
            earlier |= {name: result for name, result in by_name(stored[week]).items() if not result.running}
        fresh = carry_forward(analysis, earlier, rows_now, decided)
        weeks[week], change = merge(weeks.get(week), fresh, rows_now)
        if change:
            news.append(f"{week}: {change}")
    if weeks and not any(analysis.experiments for analysis in weeks.values()):
        raise NotComparable(weeks[max(weeks)].not_analysed[0].reason)
    if failure and not weeks:
        raise failure
    return dict(sorted(weeks.items())), news
