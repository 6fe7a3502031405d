"""Write a history's results, and the pages that are made from them. A page is made again only if its input changed."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from abkit.commands.history import load_history
from abkit.commands.history_folder import RESULT, Memory
from abkit.commands.inputs import config_beside, find_config
from abkit.commands.overwrites import Guard
from abkit.commands.versions import file_versions
from abkit.errors import InputError
from abkit.history.meta import MIN_TO_SHRINK, summarise
from abkit.history.pairs import judge_history
from abkit.history.reading import EmptyHistory, files_kept_beside
from abkit.output import RECORD, RECORD_TABLE, refuse_link, write_files
from abkit.report import digest, pages
from abkit.report.board import board_then
from abkit.report.recognise import Kind, kind_written
from abkit.report.record import record_rows
from abkit.report.tidy import csv_text
from abkit.report.weeks import page_name
from abkit.results.analysis import to_json
from abkit.results.record import with_records
from abkit.results.state import NAME, Agenda, State, fingerprint, intact_files
from abkit.results.weeks import troubles
from abkit.version import VERSION

INDEX, DIGEST, META, AGREEMENT = "index.html", "digest.md", "meta.html", "agreement.html"
KINDS: dict[str, Kind] = {".json": "analysis", ".html": "page", ".md": "markdown", ".csv": "table"}


@dataclass(frozen=True)
class Draft:
    """A page that is slow to `render`, and a fingerprint of all that it is made from."""

    mark: str
    render: Callable[[], str]


def beside_mark(out: Path) -> str:
    """Of the files that people keep in the history: decisions, sheets and settings."""
    return fingerprint(file_versions(path for path in (*files_kept_beside(out), config_beside(out)) if path.exists()))


def publish(out: Path, memory: Memory, changed: Collection[str], state: State, guard: Guard) -> Agenda:
    """`changed` are the weeks whose results are to be written. `state` is the last run's, with today's input."""
    beside, intact = beside_mark(out), intact_files(out, state)
    results = {f"{week}/{RESULT}": to_json(with_records(memory.weeks[week], memory.book.records)) for week in changed}
    sums = {week: _sum(out, f"{week}/{RESULT}", results) for week in memory.weeks}

    lessons, notes = _lessons(out, memory, fingerprint(VERSION, sums, beside), state, intact)
    links = _links(lessons.keys())
    drafts = lessons | dict(_week_pages(memory, sums, links)) | dict(_experiment_pages(memory, sums, links))
    due = [name for name, draft in drafts.items() if name not in intact or state.pages.get(name) != draft.mark]
    contents = results | {RECORD: to_json(memory.book)} | {name: drafts[name].render() for name in due}
    contents |= _digests(memory) | {RECORD_TABLE: csv_text(record_rows(memory.board))}
    contents[INDEX] = _index(memory, links, notes)
    _check_places(out, contents, state, guard)

    files = {f"{week}/{RESULT}": checksum for week, checksum in sums.items()}
    files |= {name: state.files[name] for name in drafts if name not in due}
    files |= {name: fingerprint(text.encode()) for name, text in contents.items()}
    marks = {name: draft.mark for name, draft in drafts.items()}
    agenda = _agenda(memory, notes)
    state = replace(state, files=files, pages=marks, beside=beside, unfinished=memory.unfinished, agenda=agenda)
    # Results go first and the state last: after a kill, the next run makes everything else again from them.
    write_files({out / name: text for name, text in contents.items()} | {out / NAME: msgspec.json.encode(state)})
    return agenda


def _sum(out: Path, name: str, unwritten: Mapping[str, str]) -> str:
    return fingerprint(unwritten[name].encode() if name in unwritten else (out / name).read_bytes())


def _links(lessons: Collection[str]) -> dict[str, str]:
    titles = {"What past experiments say": META, "Offline against online": AGREEMENT}
    return {"All experiments": INDEX} | {title: name for title, name in titles.items() if name in lessons}


def _others(links: Mapping[str, str], page: str) -> dict[str, str]:
    return {title: name for title, name in links.items() if name != page}


def _lessons(
    out: Path, memory: Memory, mark: str, state: State, intact: Collection[str]
) -> tuple[dict[str, Draft], list[str]]:
    """The pages of meta and agreement, if there is enough history, and any fault that keeps them from being made."""
    if all(name in intact and state.pages.get(name) == mark for name in (META, AGREEMENT)):
        return {name: Draft(mark, (out / name).read_text) for name in (META, AGREEMENT)}, []
    if not memory.weeks:
        return {}, []
    try:
        config = find_config(None, [out])
        history = load_history(out, config, {out / week / RESULT: result for week, result in memory.weeks.items()})
        primary = history.primary(config.experiment.primary)
    except EmptyHistory:
        return {}, []
    except InputError as error:
        return {}, [f"{META} and {AGREEMENT} are not up to date. {str(error).replace(f'{out}/', '')}"]
    if len({name for name, _ in history.lifts["online"][primary]}) < MIN_TO_SHRINK:
        return {}, []
    links = _links((META, AGREEMENT))

    def meta() -> str:
        return pages.meta_page(summarise(history, primary), _others(links, META))

    def agreement() -> str:
        return pages.agreement_page(judge_history(history, (), None, (), primary), _others(links, AGREEMENT))

    return {META: Draft(mark, meta), AGREEMENT: Draft(mark, agreement)}, []


def _week_pages(memory: Memory, sums: Mapping[str, str], links: Mapping[str, str]) -> Iterator[tuple[str, Draft]]:
    names = [*memory.weeks]
    for at, (week, analysis) in enumerate(memory.weeks.items()):
        around = {"Week before": names[max(at - 1, 0) : at], "Week after": names[at + 1 : at + 2]}
        neighbours = {f"{title}: {other}": f"{other}/report.html" for title in around for other in around[title]}
        all_links = {**links, **neighbours}
        described = with_records(analysis, memory.book.records)
        mark = fingerprint(VERSION, sums[week], described.records, all_links)
        yield f"{week}/report.html", Draft(mark, partial(pages.week_page, week, described, all_links))


def _experiment_pages(memory: Memory, sums: Mapping[str, str], links: Mapping[str, str]) -> Iterator[tuple[str, Draft]]:
    for entry in memory.board.entries:
        if not (course := entry.course):
            continue
        all_links = {**links, f"All of {course.week}": f"{course.week}/report.html"}
        told = entry.record, entry.decisions, entry.group, digest.status(entry)
        mark = fingerprint(VERSION, [sums[week] for week in course.weeks], course.latest, told, all_links)
        described = with_records(memory.weeks[course.week], memory.book.records)
        yield page_name(entry.name), Draft(mark, partial(pages.experiment_page, entry, described, all_links))


def _digests(memory: Memory) -> dict[str, str]:
    texts = {}
    for week, analysis in memory.shown.items():
        board = memory.board if week == memory.board.week else board_then(week, memory.shown, memory.board)
        texts[f"{week}/{DIGEST}"] = texts[DIGEST] = digest.digest(board, analysis)
    return texts


def _index(memory: Memory, links: Mapping[str, str], notes: list[str]) -> str:
    week = memory.board.week
    latest = {f"Latest week: {week}": f"{week}/report.html"} if week else {}
    all_links = latest | _others(links, INDEX) | {"The record as a table": RECORD_TABLE}
    warnings = memory.shown[week].warnings if week else []
    return pages.index_page(memory.board, memory.shown, all_links, [*warnings, *notes])


def _agenda(memory: Memory, notes: list[str]) -> Agenda:
    board = memory.board
    groups: dict[str, list[str]] = {group: [one.name for one in entries] for group, entries in board.groups.items()}
    wrong = [alert.text for alert in digest.of_the_logs(board)]
    wrong += [*troubles(memory.weeks, groups["finished"]), *digest.early_faults(board), *board.mistakes]
    return Agenda(board.week or "", groups, wrong, digest.alerts(board), notes)


def _check_places(out: Path, names: Collection[str], state: State, guard: Guard) -> None:
    """A file that the last run wrote is abkit's own, even if it has been damaged since."""
    for folder in {(out / name).parent for name in names} - {out}:
        refuse_link(folder)
    unknown = {out / name: KINDS[Path(name).suffix] for name in names if name not in state.files and name != RECORD}
    guard.check([*unknown.items()])
    for path in (out / name for name in (RECORD_TABLE, META, AGREEMENT)):
        if path in unknown and path.is_file() and kind_written(path) != unknown[path]:
            raise InputError(f"{path}: is not abkit's, and the history needs its name. Rename it.")
