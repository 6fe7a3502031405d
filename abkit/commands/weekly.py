"""`abkit weekly`: one result for each finished week, and an index of them."""

import itertools
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from pathlib import Path
from zoneinfo import ZoneInfo

import msgspec

from abkit.clock import day_name, day_start, local, micros, parse_time
from abkit.commands.advice import advising
from abkit.commands.analysing import Request, analyse_logs
from abkit.commands.analysis import command_line, command_words, shown_settings
from abkit.commands.from_totals import analyse_totals, open_any
from abkit.commands.guarding import guarding
from abkit.commands.history import Priors
from abkit.commands.inputs import ConfigSource, Inputs, find_config, gather
from abkit.commands.offline_side import OfflineSide
from abkit.commands.overwrites import Guard
from abkit.commands.permissions import explaining_permissions
from abkit.commands.versions import file_versions, files_beside
from abkit.commands.workspace import Purpose, Runtime, Workspace
from abkit.config.settings import Config
from abkit.engine.files import query_sql
from abkit.errors import InputError, NotComparable
from abkit.events.quality import Scope, count_rows, rows_by_day
from abkit.output import refuse_link, write_files
from abkit.progress import Step, progress
from abkit.read.find import Found, find_logs
from abkit.read.stored.connections import is_sqlite
from abkit.report.pages import experiment_page, index_page, week_page
from abkit.report.paths import without_paths
from abkit.report.recognise import Kind
from abkit.report.weeks import courses, digest, page_name
from abkit.results.analysis import Analysis, Experiment, read_analysis, to_json
from abkit.results.history_migration import with_row_counts
from abkit.results.state import FORMAT, NAME, State, fingerprint, intact_files, read_state
from abkit.results.weeks import RowsNow, by_name, carry_forward, merge, troubles
from abkit.totals.rows import ReadTotals
from abkit.version import VERSION

RESULT = "result.json"
KINDS: dict[str, Kind] = {".json": "analysis", ".html": "page", ".md": "markdown"}
UNCHANGED = "Nothing has changed."


def stored_weeks(out: Path) -> dict[str, Path]:
    return {path.parent.name: path for path in sorted(out.glob(f"????-W??/{RESULT}"))}


@explaining_permissions()
def weekly(
    logs: object, source: ConfigSource, request: Request, runtime: Runtime, out: Path
) -> tuple[list[str], list[str]]:
    """Bring the history in `out` up to date. Return what changed, and what is wrong in the latest week."""
    inputs = gather(logs)
    config = find_config(source, inputs.paths)
    now = parse_time(request.until, config.time_zone, "--until") if request.until else micros(datetime.now(UTC))
    monday = _monday(now, config.time_zone)
    with guarding(logs, source, [(runtime.db, "database")]) as guard, _locked(out), progress(8) as step:
        state = read_state(out)
        paths = stored_weeks(out)
        intact = intact_files(out, state)
        spoilt = {*state.files, *(f"{week}/{RESULT}" for week in paths)} - intact

        outputs = [out, runtime.db] if runtime.db else [out]
        listed = find_logs(inputs.paths, config.input, outputs)
        if not paths:
            _refuse_hiding_logs(inputs, config, out, outputs, listed.files)
        files = [*listed.files, *(file for file, _ in listed.set_apart)]
        log_paths = [file.path for file in files if file.path]
        settings = msgspec.structs.replace(config, sources={})
        rules = fingerprint(VERSION, settings, request.control, file_versions(files_beside(inputs)))
        seen = fingerprint(rules, file_versions(log_paths), runtime.db, monday)
        is_unchanged = seen == state.inputs and _shows_changes(inputs, config, log_paths)
        is_whole = paths and not spoilt and (not runtime.db or runtime.db.exists())
        if is_unchanged and is_whole:
            return [UNCHANGED], troubles({week: read_analysis(paths[week]) for week in list(paths)[-2:]})

        stored = {week: read_analysis(path) for week, path in paths.items()}
        past = {experiment.name for analysis in stored.values() for experiment in analysis.experiments}
        words = command_words("weekly", inputs, source, request)
        with (
            advising(inputs, source, words, outputs),
            open_any(inputs, config, runtime, step, Purpose([out], past=past)) as space,
        ):
            if isinstance(space, Workspace):
                log = _of_events(space, Priors(config, out), request, runtime, now, rules, step)
            else:
                log = _of_totals(space, config, Priors(config, out), request, now, rules)
            stored = _migrated(stored, log)
            same_rows = {week for week in log.ends if state.weeks.get(week) == log.marks[week]}
            sound = {week for week in same_rows if f"{week}/{RESULT}" not in spoilt}
            # A week is carried forward from those before it, so once one is made again, all the later ones are.
            due = itertools.dropwhile(sound.__contains__, log.ends)

            def analysed(end: int) -> Analysis:
                analysis = log.as_of(end)
                command = command_line(inputs, source, replace(request, until=analysis.until))
                return msgspec.structs.replace(analysis, settings=shown_settings(config), command=command)

            weeks, news = _update(analysed, log.rows_now, stored, {week: log.ends[week] for week in due})
        if not weeks:
            return ["No week has ended yet. Run abkit analyze for the days so far."], []

        up_to_date = intact if state.version == VERSION else set()
        contents = _contents(weeks, stored, up_to_date, monday)
        sums = {f"{week}/{RESULT}": fingerprint(path.read_bytes()) for week, path in paths.items()}
        sums |= {name: state.files[name] for name in intact}
        sums |= {name: fingerprint(text.encode()) for name, text in contents.items()}
        _check_places(out, contents, state, guard)
        # Results go first and the state last: after a kill, the next run makes everything else again from them.
        write_files(
            {out / name: text for name, text in contents.items()}
            | {out / NAME: msgspec.json.encode(State(FORMAT, seen, log.marks, sums, VERSION))}
        )
    return news or [UNCHANGED], troubles(weeks)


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


def _check_places(out: Path, names: Collection[str], state: State, guard: Guard) -> None:
    """A file that the last run wrote is abkit's own, even if it has been damaged since."""
    for folder in {(out / name).parent for name in names} - {out}:
        refuse_link(folder)
    guard.check([(out / name, KINDS[Path(name).suffix]) for name in names if name not in state.files])


@dataclass(frozen=True)
class _Log:
    """Each finished week's end and checksum, the analysis as of an end, and the rows that the log holds today."""

    ends: dict[str, int]
    marks: dict[str, str]
    as_of: Callable[[int], Analysis]
    rows_now: RowsNow


def _of_events(
    space: Workspace, priors: Priors, request: Request, runtime: Runtime, now: int, rules: str, step: Step
) -> _Log:
    if not space.log.timed:
        raise InputError(f"{space.log.where}: has no timestamps, so it has no weeks. Use abkit analyze.")
    [(first, last)] = space.engine.rows("SELECT min(time_us), max(time_us) FROM log_rows WHERE problem IS NULL")
    ends = dict(_weeks(first or 0, last or 0, space.config.time_zone, now))
    offline = OfflineSide(space, runtime.memory_limit)
    counts = count_rows(space.engine, space.log)
    return _Log(
        ends,
        _fingerprints(space, ends, rules),
        lambda end: analyse_logs(space, offline, priors, request, end, step, as_of=True),
        cache(lambda name: rows_by_day(counts, Scope(name))),
    )


def _of_totals(totals: ReadTotals, config: Config, priors: Priors, request: Request, now: int, rules: str) -> _Log:
    table = totals.table
    zone = config.time_zone
    if not table.dated or not table.rows or table.rows[0].day is None:
        raise InputError(f"{table.where}: has no dates, so it has no weeks. Use abkit analyze.")
    starts = [day_start(row.day or 0, zone) for row in table.rows]
    ends = dict(_weeks(min(starts), max(starts), zone, now))
    return _Log(
        ends,
        {
            week: fingerprint(rules, [row for row, at in zip(table.rows, starts, strict=True) if at < end])
            for week, end in ends.items()
        },
        lambda end: analyse_totals(totals, config, priors.given_to, None, request.control, end, as_of=True),
        lambda name: Counter(day_name(row.day or 0) for row in table.rows if row.experiment == name),
    )


def _migrated(stored: dict[str, Analysis], log: _Log) -> dict[str, Analysis]:
    @cache
    def latest() -> dict[str, Experiment]:
        with suppress(NotComparable):
            return by_name(log.as_of(max(log.ends.values()))) if log.ends else {}
        return {}

    return {
        week: with_row_counts(analysis, log.rows_now, lambda name: latest().get(name))
        for week, analysis in stored.items()
    }


def _update(
    analysed: Callable[[int], Analysis], rows_now: RowsNow, stored: dict[str, Analysis], ends: dict[str, int]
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
        fresh = carry_forward(analysis, earlier, rows_now)
        weeks[week], change = merge(weeks.get(week), fresh, rows_now)
        if change:
            news.append(f"{week}: {change}")
    if weeks and not any(analysis.experiments for analysis in weeks.values()):
        raise NotComparable(weeks[max(weeks)].not_analysed[0].reason)
    if failure and not weeks:
        raise failure
    return dict(sorted(weeks.items())), news


def _contents(weeks: dict[str, Analysis], stored: dict[str, Analysis], intact: set[str], today: date) -> dict[str, str]:
    """Every file of the history by its name, except the pages that are already as they should be."""
    results, pages = {}, {}
    names = [*weeks]
    shown = [*map(without_paths, weeks.values())]
    for at, (week, analysis) in enumerate(weeks.items()):
        name = f"{week}/{RESULT}"
        is_new = analysis is not stored.get(week)
        if is_new:
            results[name] = to_json(analysis)
        neighbours = names[max(at - 1, 0) : at + 2]
        has_new_neighbour = any(neighbour not in stored for neighbour in neighbours)
        if is_new or has_new_neighbour or not {name, f"{week}/report.html"} <= intact:
            pages[f"{week}/report.html"] = week_page(week, analysis, names)
        pages[f"{week}/digest.md"] = pages["digest.md"] = digest(week, shown[at], shown[at - 1] if at else None)
    for name, course in courses(weeks).items():
        pages[page_name(name)] = experiment_page(course, weeks[course.week])
    return results | pages | {"index.html": index_page(dict(zip(names, shown, strict=True)), today)}


def _fingerprints(space: Workspace, ends: dict[str, int], rules: str) -> dict[str, str]:
    """For each week: the settings, and a checksum of the rows before its end and of those that have no time."""
    number = " + ".join([*(f"CASE WHEN time_us >= {end} THEN 1 ELSE 0 END" for end in ends.values()), "0"])
    sums = space.engine.rows(query_sql("reading/week_fingerprints", week=number, columns=", ".join(space.log.columns)))
    unparsed = sum(source.unparsed for source in space.log.loaded.sources)
    return {week: fingerprint(rules, unparsed, [row for row in sums if row[0] <= n]) for n, week in enumerate(ends)}


def _monday(moment: int, zone: str) -> date:
    day = local(moment, zone).date()
    return day - timedelta(days=day.weekday())


@contextmanager
def _locked(out: Path) -> Iterator[None]:
    """Wait for any other run. The system releases the lock of one that was killed."""
    from filelock import FileLock

    refuse_link(out / ".lock")
    lock = FileLock(out / ".lock")
    try:
        lock.acquire()
    except OSError as error:
        raise InputError(f"{out}: cannot write ({error.strerror}). Choose another --out.") from None
    try:
        for draft in out.glob("**/.abkit-*.tmp"):
            draft.unlink()
        yield
    finally:
        lock.release()


def _weeks(first_us: int, last_us: int, zone: str, now: int) -> Iterator[tuple[str, int]]:
    """The name and end of each ISO week that has rows and is over."""
    monday, last = _monday(first_us, zone), _monday(last_us, zone)
    while monday <= last:
        year, number, _ = monday.isocalendar()
        monday += timedelta(days=7)
        if (end := micros(datetime.combine(monday, time(), ZoneInfo(zone)))) <= now:
            yield f"{year}-W{number:02}", end
