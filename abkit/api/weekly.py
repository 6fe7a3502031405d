"""`abkit weekly`: one result for each finished week, and an index of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from functools import cache
from pathlib import Path
from zoneinfo import ZoneInfo

import msgspec

from abkit.api.analysis import Question, analyse_logs, command_line
from abkit.api.inputs import ConfigSource, find_config, gather
from abkit.api.offline_side import OfflineSide
from abkit.api.workspace import Runtime, Workspace, open_logs
from abkit.clock import local, micros, parse_time
from abkit.errors import InputError
from abkit.logs.quality import Scope, count_rows, rows_by_day
from abkit.measure.designs import NotComparable
from abkit.output import write_files
from abkit.progress import progress
from abkit.report.markdown import digest
from abkit.report.pages import analysis_page, index_page
from abkit.results.analysis import read_analysis, to_json
from abkit.results.weeks import carry_forward, merge, troubles

RESULT = "result.json"


def weekly(
    logs: list[Path], source: ConfigSource, question: Question, runtime: Runtime, out: Path
) -> tuple[list[str], list[str]]:
    """Bring the history in `out` up to date. Return what changed, and what is wrong in the latest week."""
    inputs = gather(logs)
    config = find_config(source, inputs.paths)
    now = (
        parse_time(question.until, config.time_zone, "--until")
        if question.until
        else micros(datetime.now().astimezone())
    )
    news = []
    with _locked(out), progress(8) as step:
        weeks = {path.parent.name: read_analysis(path) for path in sorted(out.glob(f"????-W??/{RESULT}"))}
        stored, past = dict(weeks), {found.name for week in weeks.values() for found in week.experiments}
        with open_logs(inputs, config, runtime, step, [out], past=past) as space:
            offline, failure = OfflineSide(space, runtime.memory_limit), None
            counts = count_rows(space.engine, space.log)
            rows_now = cache(lambda name: rows_by_day(counts, Scope(name)))
            for week, end in _weeks(space, now):
                try:
                    analysis = analyse_logs(space, offline, question, end, step, as_of=True)
                except NotComparable as reason:
                    failure = reason
                    continue
                command = command_line(space, source, replace(question, until=analysis.until))
                earlier = {
                    found.name: found for name in sorted(weeks) if name < week for found in weeks[name].experiments
                }
                earlier |= {e.name: e for e in (stored[week].experiments if week in stored else ()) if not e.running}
                fresh = carry_forward(msgspec.structs.replace(analysis, command=command), earlier, rows_now)
                weeks[week], change = merge(weeks.get(week), fresh, rows_now)
                if change:
                    news.append(f"{week}: {change}")
        if weeks and not any(found.experiments for found in weeks.values()):
            raise NotComparable(weeks[max(weeks)].not_analysed[0].reason)
        if not weeks:
            if failure:
                raise failure
            return ["No week has ended yet. Run abkit analyze for the days so far."], []
        weeks = dict(sorted(weeks.items()))
        # Results go first: after a kill, the next run makes everything else again from them.
        files: dict[Path, str | bytes] = {
            out / week / RESULT: to_json(found) for week, found in weeks.items() if found is not stored.get(week)
        }
        for (week, analysis), before in zip(weeks.items(), [None, *weeks.values()], strict=False):
            files[out / week / "report.html"] = analysis_page(analysis)
            files[out / week / "digest.md"] = files[out / "digest.md"] = digest(week, analysis, before)
        write_files(files | {out / "index.html": index_page(weeks)})
    return news or ["Nothing has changed."], troubles(weeks)


@contextmanager
def _locked(out: Path) -> Iterator[None]:
    """Wait for any other run. The system releases the lock of one that was killed."""
    from filelock import FileLock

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


def _weeks(space: Workspace, now: int) -> Iterator[tuple[str, int]]:
    """The name and end of each ISO week that has rows and is over."""
    if not space.log.timed:
        raise InputError(f"{space.log.where}: has no timestamps, so it has no weeks. Use abkit analyze.")
    zone = space.config.time_zone
    [span] = space.engine.rows("SELECT min(time_us), max(time_us) FROM log_rows WHERE problem IS NULL")
    first, last = (local(moment or 0, zone).date() for moment in span)
    monday: date = first - timedelta(days=first.weekday())
    while monday <= last:
        year, number, _ = monday.isocalendar()
        monday += timedelta(days=7)
        if (end := micros(datetime.combine(monday, time(), ZoneInfo(zone)))) <= now:
            yield f"{year}-W{number:02}", end
