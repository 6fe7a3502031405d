"""Account for every row that was read."""

from collections import Counter
from dataclasses import dataclass

from abkit.clock import NEVER, local
from abkit.engine.base import Engine
from abkit.engine.files import view_sql
from abkit.logs.duplicates import DUPLICATE
from abkit.logs.prepare import Log
from abkit.logs.screen import PLAUSIBLE_DAYS, STRAY
from abkit.results.analysis import InputFile, Ledger, Problem

UNPARSED = "row does not parse"
LATER = "at or after --until"


@dataclass(frozen=True)
class Account:
    ledger: Ledger
    files: list[InputFile]
    problems: list[Problem]


def account(engine: Engine, log: Log, until: int | None, forget_later: bool) -> Account:
    """With `forget_later`, rows from `until` on are left out as if they had not arrived yet."""
    end = NEVER if until is None else until
    engine.view("row_fates", view_sql("row_fates", until=str(end)))
    found = engine.rows("SELECT source, fate, bad, row_count FROM row_fates")
    sources = {source.id: source for source in log.loaded.sources}
    if forget_later:
        found = [row for row in found if row[1] != LATER]
        arrived = {source for source, _, bad, _ in found if not bad}
        sources = {number: source for number, source in sources.items() if number in arrived}
    counted = [row for row in found if row[0] in sources]
    counted += [(source.id, UNPARSED, True, source.unparsed) for source in sources.values() if source.unparsed]

    fates: Counter[str] = Counter()
    file_rows: Counter[str] = Counter({source.file: 0 for source in sources.values()})
    for source, fate, _, rows in counted:
        fates[fate] += rows
        file_rows[sources[source].file] += rows
    sizes = {source.file: None if forget_later else source.bytes for source in sources.values()}
    for copy, original in log.loaded.copies.items():
        if original in sizes:
            file_rows[copy], sizes[copy] = file_rows[original], sizes[original]
            fates[DUPLICATE] += file_rows[original]

    bad = [row for row in counted if row[2] and row[1] != DUPLICATE]
    examples = _examples(engine) if bad else {}
    examples |= {(s.id, UNPARSED): [f"line {line}" for line in s.unparsed_lines] for s in sources.values()}
    problems = [Problem(sources[s].file, fate, rows, examples.get((s, fate), [])) for s, fate, _, rows in bad]
    problems.sort(key=lambda problem: (problem.file, problem.reason))
    read = fates.total()
    used, pre_period, duplicate = (fates.pop(fate, 0) for fate in ("used", "pre_period", DUPLICATE))
    return Account(
        Ledger(read, used, pre_period, duplicate, dict(sorted(fates.items()))),
        [InputFile(name, sizes[name], rows) for name, rows in sorted(file_rows.items())],
        problems,
    )


def _examples(engine: Engine) -> dict[tuple[int, str], list[str]]:
    found = engine.rows(
        "SELECT source, problem, min(example), max(example) FROM log_rows WHERE example IS NOT NULL GROUP BY 1, 2"
    )
    return {
        (source, problem): sorted({_moment(int(value)) if problem == STRAY else value[:60] for value in values})
        for source, problem, *values in found
    }


def _moment(time_us: int) -> str:
    return local(time_us, "UTC").isoformat() if abs(time_us) < PLAUSIBLE_DAYS[1] * 86_400e6 else "outside 1740 to 2200"
