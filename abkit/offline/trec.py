"""TREC runs and judgements (qrels): fields separated by white space, with no header."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from abkit.engine.changes import watch
from abkit.errors import InputError
from abkit.quoting import literal
from abkit.read import text
from abkit.read.formats import DATABASE, JSON, PARQUET, WORKBOOK, extension, reading
from abkit.read.table import MAX_LINE_BYTES, Column, Reader, Table, scan

SAMPLE_LINES = 50
MAX_GRADE = 127
FIELD = r"[^ \t\r\n\f\v\x1a]+"
NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?|nan)", re.IGNORECASE)
USUAL_ITERATIONS = ("0", "Q0", "q0")

_FIELDS = f"regexp_extract_all(line, {literal(FIELD)})"
_IS_ROW = f"NOT starts_with({_FIELDS}[1], '#')"


@dataclass(frozen=True)
class Layout:
    """`roles` has an entry for each field, and None for one that is ignored. `number` is the numeric role."""

    name: str
    fields: str
    roles: tuple[str | None, ...]
    number: str
    open_ended: bool


RUN = Layout(
    "run",
    "query, Q0, document, rank, score, tag",
    ("user_id", None, "item_id", None, "score", "variant"),
    "score",
    True,
)
QRELS = Layout(
    "qrels", "query, iteration, document, relevance", ("user_id", None, "item_id", "relevance"), "relevance", False
)


def layout_of(path: Path, encoding: str, knows: Callable[[str], bool]) -> Layout | None:
    """The layout of most of a file's first lines, unless one of them is a header with names that abkit `knows`."""
    if extension(path) in JSON | PARQUET | WORKBOOK | DATABASE:
        return None
    try:
        lines = text.first_lines(path, encoding, str(path))
    except (InputError, OSError, UnicodeError, *text.DAMAGE):
        # Any file may lie in the folder. If this one is named as input, opening it reports the fault.
        return None
    rows = [fields for line in lines if (fields := re.findall(FIELD, line)) and fields[0][0] != "#"][:SAMPLE_LINES]
    layouts = [_line_layout(fields) for fields in rows]
    for fields, layout in zip(rows, layouts, strict=True):
        if not layout and sum(map(knows, re.findall(r"\w+", " ".join(fields)))) > 1:
            return None
    return next((layout for layout in (RUN, QRELS) if rows and 2 * layouts.count(layout) >= len(rows)), None)


def _line_layout(fields: list[str]) -> Layout | None:
    if len(fields) >= len(RUN.roles) and NUMBER.fullmatch(fields[3]):
        return RUN if NUMBER.fullmatch(fields[4].replace(",", ".")) else None
    if len(fields) == len(QRELS.roles) and NUMBER.fullmatch(fields[3]):
        # Rating files often have four fields too: user, item, rating and time.
        grade = float(fields[3])
        return QRELS if fields[1] in USUAL_ITERATIONS or (grade.is_integer() and abs(grade) <= MAX_GRADE) else None
    return None


def open_trec(path: Path, layout: Layout, reader: Reader) -> Table:
    """Blank lines, and those that begin with #, are no rows. Any other line must fit the layout."""
    watch(path)
    columns = {
        role: Column(f"CASE WHEN {_IS_ROW} THEN {_FIELDS}[{place}] END")
        for place, role in enumerate(layout.roles, 1)
        if role
    }
    # Typed, because the format's decimal mark is a point whatever input.decimal says.
    number = f"nullif(TRY_CAST({columns[layout.number].sql} AS DOUBLE), 'nan')"
    columns[layout.number] = Column(number, "number")
    fits = f"len({_FIELDS}) {'>=' if layout.open_ended else '='} {len(layout.roles)} AND {number} IS NOT NULL"
    with reading([str(path)]):
        ready = text.for_engine(path, reader)
        options = (
            ", auto_detect = false, header = false, delim = e'\\x01', quote = '', columns = {'line': 'VARCHAR'},"
            f" compression = '{text.compression(ready)}', max_line_size = {MAX_LINE_BYTES}, buffer_size = 8000000"
        )
        table = Table(str(path), columns, "read_csv", ready, options)
        if reader.connection.execute(
            f"FROM {scan([table]).relation} WHERE {_IS_ROW} AND NOT ({fits}) LIMIT 1"
        ).fetchall():
            raise _misfit(table, layout, fits, reader)
    return table


def _misfit(table: Table, layout: Layout, fits: str, reader: Reader) -> InputError:
    """The first bad line. The engine keeps blank lines of a one-column file, so its row numbers are line numbers."""
    [(number, line)] = reader.connection.execute(
        f"""SELECT number, line FROM {scan([table]).relation} WITH ORDINALITY AS lines(line, number)
        WHERE {_IS_ROW} AND NOT ({fits}) ORDER BY number LIMIT 1"""
    ).fetchall()
    return InputError(
        f"{table.label}: line {number} ({literal(' '.join(line.split())[:80])}) is not in the TREC"
        f" {layout.name} format: {layout.fields}, with a number as the {layout.number}. Correct or remove it."
    )


def sharing_a_tag(runs: Sequence[Table], reader: Reader) -> list[Table]:
    """Runs that answer one query under one tag, as toolkits with a fixed tag write. Parts of one run do not."""
    if len(runs) < 2:
        return []
    answers = " UNION ALL ".join(
        f"SELECT DISTINCT {place} AS run, {run.columns['variant'].sql} AS tag, {run.columns['user_id'].sql} AS query"
        f" FROM {scan([run]).relation} WHERE {_IS_ROW}"
        for place, run in enumerate(runs)
    )
    places = reader.connection.execute(
        f"SELECT DISTINCT run FROM ({answers}) QUALIFY count(*) OVER (PARTITION BY lower(tag), query) > 1 ORDER BY run"
    ).fetchall()
    return [runs[place] for (place,) in places]


def with_tag(run: Table, tag: str) -> Table:
    return replace(run, columns=run.columns | {"variant": Column(literal(tag), derived=True)})
