"""Account for every row that was read."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from abkit.clock import NEVER, local
from abkit.engine.base import Engine, Row
from abkit.engine.files import query_sql
from abkit.events.duplicates import DUPLICATE
from abkit.events.faults import OF_VENDORS, CellCount
from abkit.events.prepare import Log
from abkit.events.screen import PLAUSIBLE_DAYS, STRAY
from abkit.events.slots import BY_DESIGN
from abkit.model.design import Window
from abkit.quoting import case, within
from abkit.results.analysis import InputFile, Ledger, Problem

UNPARSED = "row does not parse"
PLAIN = "counted in the views"
UNASSIGNED = "user in no analysed experiment"
LATER = "at or after --until"
LEFT = "too late to count, and left at the source"


@dataclass(frozen=True)
class Account:
    ledger: Ledger
    files: list[InputFile]
    problems: list[Problem]


class Placing(NamedTuple):
    """Where some rows stand to their user's entry: the middle of a row of diagnostics/row_fates.sql."""

    problem: str | None
    excluded: str | None
    is_later: bool | None
    is_stranger: bool
    is_exposed: bool | None
    is_early: bool | None
    is_late: bool | None
    in_gap: bool

    def fate(self, enters_later: bool) -> str:
        """Users who enter later than they are assigned do so by a trigger, or into a new phase."""
        # A stray's time is not believed.
        if self.is_later and self.problem != STRAY:
            return LATER
        fates = (
            (self.problem, self.problem),
            (self.is_stranger, UNASSIGNED),
            (self.excluded, self.excluded),
            (self.in_gap, "on an excluded day"),
            (self.is_exposed, "before entry, once assigned" if enters_later else "before start, once assigned"),
            (self.is_early, "pre_period"),
            (self.is_late, "after the experiment ended"),
        )
        return next((fate for holds, fate in fates if holds and fate), "used")


def _fates(
    engine: Engine, log: Log, until: int, windows: Mapping[str, Window], single: bool
) -> tuple[list[Row], Counter[str]]:
    """Rows of source, fate, whether that is a fault, and count; and the fates of those among them that are `PLAIN`.

    Looking up every row's user is dear. With one experiment that has no start, the views have counted most rows,
    and those that they lack are strangers'.
    """
    enters_later = any(window.triggered or window.reentry for window in windows.values())

    def look_up(rows: str) -> list[Row]:
        shared = len(log.experiments) > 1
        query = query_sql("diagnostics/row_fates", rows=rows, until=until, shared_rows=shared, gaps=_in_gaps(windows))
        counts: Counter[tuple[int, str, bool]] = Counter()
        for source, *cells, count in engine.rows(query):
            placing = Placing(*cells)
            counts[source, placing.fate(enters_later), placing.problem is not None] += count
        return [(*fate, count) for fate, count in counts.items()]

    [first, *more] = windows.values()
    if more or not single or first.start_us or first.gaps or enters_later or "slot" in log.stored:
        return look_up("true"), Counter()
    others = f"problem IS NOT NULL OR time_us >= {min(until, first.end_us)}"
    if engine.rows("SELECT 1 FROM entries WHERE excluded IS NOT NULL LIMIT 1"):
        others += " OR user_key IN (SELECT user_key FROM entries WHERE excluded IS NOT NULL)"
    others = f"coalesce({others}, false)"
    by_source = engine.rows(query_sql("diagnostics/plain_rows", others=others))
    [(used, pre_period)] = engine.rows(query_sql("diagnostics/plain_fates"))
    strangers = sum(rows for _, rows in by_source) - used - pre_period
    fates = Counter({"used": used, "pre_period": pre_period, UNASSIGNED: strangers})
    return [(source, PLAIN, False, rows) for source, rows in by_source] + look_up(others), +fates


def _in_gaps(windows: Mapping[str, Window]) -> str:
    """A row that names no experiment is set aside if all of them exclude its day."""
    shared = set.intersection(*({*window.gaps} for window in windows.values()))
    by_experiment = {
        name: within("time_us", window.gaps) for name, window in windows.items() if {*window.gaps} != shared
    }
    return case("experiment", by_experiment, within("time_us", sorted(shared)))


def account(
    engine: Engine, log: Log, until: int | None, forget_later: bool, windows: Mapping[str, Window], single: bool
) -> Account:
    """With `forget_later`, rows from `until` on are left out as if they had not arrived yet.

    Rows are `single` if each is one event.
    """
    screened, fates = _fates(engine, log, NEVER if until is None else until, windows, single)
    sources = {source.id: source for source in log.loaded.sources}
    if forget_later:
        screened = [row for row in screened if row[1] != LATER]
        arrived = {source for source, _, bad, _ in screened if not bad}
        sources = {number: source for number, source in sources.items() if number in arrived}
    counted = [row for row in screened if row[0] in sources]
    counted += [(source.id, UNPARSED, True, source.unparsed) for source in sources.values() if source.unparsed]

    file_rows: Counter[str] = Counter({source.file: 0 for source in sources.values()})
    for source, fate, _, rows in counted:
        fates[fate] += rows
        file_rows[sources[source].file] += rows
    sizes = {source.file: None if forget_later else source.bytes for source in sources.values()}
    for copy, original in log.loaded.copies.items():
        if original in sizes:
            file_rows[copy], sizes[copy] = file_rows[original], sizes[original]
            fates[DUPLICATE] += file_rows[original]

    fates.update({LEFT: log.loaded.left} if log.loaded.left else {})
    bad = [row for row in counted if row[2] and row[1] not in (DUPLICATE, *OF_VENDORS, *BY_DESIGN)]
    examples = _examples(engine) if bad else {}
    examples |= {(s.id, UNPARSED): [f"line {line}" for line in s.unparsed_lines] for s in sources.values()}
    problems = [Problem(sources[s].file, fate, rows, examples.get((s, fate), [])) for s, fate, _, rows in bad]
    problems += _emptied(log, {number: source.file for number, source in sources.items()}, until)
    problems.sort(key=lambda problem: (problem.file, problem.reason))
    del fates[PLAIN]
    read = fates.total()
    used, pre_period, duplicate = (fates.pop(fate, 0) for fate in ("used", "pre_period", DUPLICATE))
    return Account(
        Ledger(read, used, pre_period, duplicate, dict(sorted(fates.items()))),
        [InputFile(name, sizes[name], rows) for name, rows in sorted(file_rows.items())],
        problems,
    )


def _emptied(log: Log, files: Mapping[int, str], until: int | None) -> list[Problem]:
    """Bad cells are counted beside the bad rows, although their own rows are used."""
    counts: dict[tuple[str, str], list[CellCount]] = defaultdict(list)
    for count in log.bad_cells:
        if count.bad and count.source in files and (until is None or (count.first_us or 0) < until):
            counts[files[count.source], f"{count.reason}, and read as empty"].append(count)
    return [
        Problem(file, reason, sum(count.bad for count in alike), sorted({(c.example or "")[:60] for c in alike})[:2])
        for (file, reason), alike in counts.items()
    ]


def _examples(engine: Engine) -> dict[tuple[int, str], list[str]]:
    examples = engine.rows(
        "SELECT source, problem, min(example), max(example) FROM log_rows WHERE example IS NOT NULL GROUP BY 1, 2"
    )
    return {
        (source, problem): sorted({_moment(int(value)) if problem == STRAY else value[:60] for value in values})
        for source, problem, *values in examples
    }


def _moment(time_us: int) -> str:
    return local(time_us, "UTC").isoformat() if abs(time_us) < PLAUSIBLE_DAYS[1] * 86_400e6 else "outside 1740 to 2200"
