"""How sound the rows are that bear on one experiment. Other experiments' rows, and other weeks', do not count."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from abkit.clock import DAY, NEVER, day_name
from abkit.engine.base import Engine
from abkit.engine.files import query_sql
from abkit.events.duplicates import DUPLICATE
from abkit.events.faults import OF_VENDORS, CellCount
from abkit.events.ledger import UNPARSED
from abkit.events.prepare import Log
from abkit.events.screen import STRAY
from abkit.model.summary import BadCells, BadFile
from abkit.results.analysis import Problem

HARMLESS = (None, DUPLICATE, *OF_VENDORS, "repeated header")


@dataclass(frozen=True)
class RowCount:
    """The rows of one file that are alike in experiment, problem, event and UTC day, and on one side of every cut."""

    file: str
    experiment: str | None
    problem: str | None
    first_us: int | None
    last_us: int | None
    rows: int
    event: str | None = None


@dataclass(frozen=True)
class Scope:
    """An experiment's stretch of the log. With no name, all of the log."""

    experiment: str | None = None
    first_us: int = -NEVER
    end_us: int = NEVER
    gaps: tuple[tuple[int, int], ...] = ()

    def names(self, count: RowCount) -> bool:
        return self.experiment is None or count.experiment in (None, self.experiment)

    def holds(self, count: RowCount) -> bool:
        if count.first_us is None or count.last_us is None:
            return self.names(count)
        if any(first <= count.first_us < end for first, end in self.gaps):
            return False
        return self.names(count) and count.last_us >= self.first_us and count.first_us < self.end_us


def count_rows(engine: Engine, log: Log, cuts: Sequence[int] = ()) -> list[RowCount]:
    """A stray's time is not believed, unless its file has no other."""
    row_days = log.row_days
    is_cut = any(first is not None and first < cut <= last for *_, first, last in row_days or () for cut in {*cuts})
    if row_days is None or is_cut:
        query = query_sql("reading/row_days", rows="log_rows WHERE slot = 1", cuts=sorted({*cuts}))
        row_days = engine.rows(query)
    files = {source.id: source.file for source in log.loaded.sources}
    unparsed = [RowCount(s.file, None, UNPARSED, None, None, s.unparsed) for s in log.loaded.sources if s.unparsed]
    counts = [
        RowCount(files[source], experiment, problem, first, last, rows, event)
        for _, problem, experiment, source, event, rows, first, last in row_days
    ]
    dated = {count.file for count in counts if count.problem is None}
    return unparsed + [
        replace(count, first_us=None, last_us=None) if count.problem == STRAY and count.file in dated else count
        for count in counts
    ]


def rows_by_day(counts: Sequence[RowCount], scope: Scope, until: int = NEVER) -> dict[str, int]:
    """The usable rows of each UTC day, and after the end the refunds, which may belong to earlier orders."""
    days: Counter[str] = Counter()
    for count in counts:
        if count.problem is None and count.first_us is not None and count.first_us < until and scope.names(count):
            after = count.rows if count.event == "refund" and count.first_us >= scope.end_us else 0
            days[day_name(count.first_us // DAY)] += count.rows if scope.holds(count) else after
    return dict(sorted((+days).items()))


def _files_elsewhere(counts: Sequence[RowCount], scope: Scope) -> set[str]:
    timed = [count for count in counts if count.first_us is not None]
    return {count.file for count in timed} - {count.file for count in timed if scope.holds(count)}


@dataclass(frozen=True)
class BadSources:
    """By source that bears on an experiment: the events in its file, and its lines that could not be parsed."""

    events: dict[int, set[str]]
    unparsed: dict[int, int]


def bad_sources(log: Log, counts: Sequence[RowCount], scope: Scope) -> BadSources:
    elsewhere = _files_elsewhere(counts, scope)
    sources = [source for source in log.loaded.sources if source.file not in elsewhere]
    events = defaultdict(set)
    for count in counts:
        if count.event and count.event not in ("assignment", "profile"):
            events[count.file].add(count.event)
    return BadSources(
        {source.id: events[source.file] for source in sources},
        {source.id: source.unparsed for source in sources if source.unparsed},
    )


def worst_file(counts: Sequence[RowCount], scope: Scope, problems: Sequence[Problem]) -> BadFile | None:
    """The file with the largest share of bad rows. One with no time is taken to be like the rest of its file."""
    elsewhere = _files_elsewhere(counts, scope)
    whole: Counter[str] = Counter()
    inside: Counter[str] = Counter()
    for count in counts:
        whole[count.file] += count.rows
        inside[count.file] += count.rows if scope.holds(count) else 0
    lost: dict[str, Counter[str]] = defaultdict(Counter)
    shares: dict[str, float] = defaultdict(float)
    for count in counts:
        if count.problem and count.problem not in HARMLESS and scope.holds(count) and count.file not in elsewhere:
            lost[count.file][count.problem] += count.rows
            shares[count.file] += count.rows / (whole if count.first_us is None else inside)[count.file]
    if not lost:
        return None
    worst = max(sorted(lost), key=lambda file: shares[file])
    examples = {
        problem.reason: problem.examples[0] for problem in problems if problem.file == worst and problem.examples
    }
    return BadFile(
        worst, shares[worst], {reason: (n, examples.get(reason)) for reason, n in sorted(lost[worst].items())}
    )


def emptied_cells(log: Log, scope: Scope) -> tuple[BadCells, ...]:
    """The largest share first."""
    files = {source.id: source.file for source in log.loaded.sources}
    by_reason: dict[str, list[CellCount]] = defaultdict(list)
    for count in log.bad_cells:
        if scope.holds(RowCount(files[count.source], count.experiment, None, count.first_us, count.last_us, count.bad)):
            by_reason[count.reason].append(count)
    emptied = []
    for reason, counts in by_reason.items():
        bad, good = sum(count.bad for count in counts), sum(count.good for count in counts)
        if examples := [((count.example or "")[:60], files[count.source]) for count in counts if count.bad]:
            example, file = min(examples)
            emptied.append(BadCells(counts[0].column, reason, bad, bad / (bad + good), file, example))
    return tuple(sorted(emptied, key=lambda cells: (-cells.share, cells.reason)))
