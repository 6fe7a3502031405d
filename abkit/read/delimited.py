"""CSV and its relatives. The header is the line whose names abkit knows, which also settles the separator.

DuckDB splits the rows, with its sniffer off. The sniffer goes by the rows' widths, so one row that is too long can make
it skip the header and every row above as a title. tests/read/test_delimited.py has such files.
"""

import csv
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from duckdb import DuckDBPyConnection

from abkit.errors import InputError, NeedsSetting
from abkit.quoting import literal
from abkit.read import text
from abkit.read.table import MAX_LINE_BYTES, Column, Reader, Rejects, Table

SEPARATORS = ",\t;|"
TITLE_LINES = 50


@dataclass(frozen=True)
class Header:
    """`line` counts from 0, and so is the number of title lines."""

    line: int
    separator: str
    names: list[str]


def cut_off(label: str) -> InputError:
    return InputError(f"{label}: the file is cut off or damaged. Export or copy it again.")


def wrong_encoding(label: str) -> InputError:
    message = f'{label}: is not UTF-8 text. Save it as UTF-8, or set input.encoding (such as "cp1252").'
    return NeedsSetting(message, "input.encoding", ["cp1252"], sure=True)


def _cells(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def _has_values(cells: list[str]) -> bool:
    return any(cell[:1].isdigit() for cell in cells)


def find_header(lines: Sequence[tuple[int, str]], knows: Callable[[str], bool]) -> Header:
    """Of numbered lines, the first with the most known names, under the separator that shows them."""

    def known(header: Header) -> int:
        return sum(map(knows, set(header.names)))

    candidates = [Header(number, mark, _cells(line, mark)) for number, line in lines for mark in SEPARATORS]
    best = max(candidates, key=lambda header: (known(header), len(header.names) > 1, -header.line))
    if len(best.names) <= 1 or (known(best) > 1 and not _has_values(best.names)):
        return best
    # A row may hold a word such as click, below a header whose names are all unusual.
    for above in candidates:
        is_alike = above.separator == best.separator and len(above.names) == len(best.names)
        if above.line < best.line and is_alike and all(above.names[1:]) and not _has_values(above.names):
            return above
    return best


def _header(lines: Sequence[tuple[int, str]], reader: Reader) -> Header:
    """A first line that was the header of one file is that of the next."""
    first = lines[0]
    header: Header = reader.seen.get(first) or find_header(lines, reader.knows)
    if first not in reader.seen and header.line == first[0] and any(map(reader.knows, header.names)):
        reader.seen[first] = header
    return header


def open_delimited(path: Path, label: str, reader: Reader) -> Table | None:
    lines = text.first_lines(path, reader.encoding, label)
    filled = [(number, line) for number, line in enumerate(lines) if line.strip(SEPARATORS + ' "\r\n')]
    if not filled:
        return None
    header = _header(filled[:TITLE_LINES], reader)
    skip, separator, width = header.line, header.separator, len(header.names)
    ready = text.for_engine(path, reader, skip)
    last = text.unfinished_line(ready)
    if last.strip(SEPARATORS) and last != lines[skip].strip() and len(_cells(last, separator)) < width:
        raise cut_off(label)

    sample = [row for _, line in filled[:200] if '{"' in line and len(row := _cells(line, separator)) == width]
    columns: dict[str, Column] = {}
    for place, name in enumerate(cell.strip() for cell in header.names):
        if name in columns and reader.knows(name):
            raise InputError(f"{label}: two columns are named {name}. Rename or remove one.")
        if name and name not in columns:
            nested = any(row[place].startswith('{"') for row in sample) or name.lower().endswith("properties")
            columns[name] = Column(f"c{place}", "nested" if nested else "text")
    types = ", ".join(f"'c{place}': 'VARCHAR'" for place in range(max(width, 1)))
    settings = (
        f", auto_detect = false, header = true, delim = {literal(separator)}, quote = '\"', escape = '\"',"
        f" columns = {{{types}}}, compression = '{text.compression(ready)}', max_line_size = {MAX_LINE_BYTES},"
        " buffer_size = 8000000, store_rejects = true"
    )
    return Table(label, columns, "read_csv", ready, settings, title_lines=skip)


def take_rejects(connection: DuckDBPyConnection, tables: Sequence[Table]) -> list[Rejects]:
    """The lines of each table that the last scan could not split into its columns."""
    rejects = [Rejects(0, []) for _ in tables]
    if not connection.execute("SELECT 1 FROM duckdb_tables() WHERE table_name = 'reject_errors'").fetchall():
        return rejects
    rows = connection.execute(r"""
        SELECT file_id, count(DISTINCT line), list_sort(list(DISTINCT line))[:3],
            bool_or(error_type = 'INVALID ENCODING'), bool_or(error_type = 'LINE SIZE OVER MAXIMUM'),
            min(line) FILTER (error_type = 'UNQUOTED VALUE' AND trim(csv_line, e'\r\n') LIKE e'%\n%')
        FROM reject_errors WHERE NOT regexp_full_match(csv_line, '[\s,;|\x1a]*') GROUP BY file_id
    """).fetchall()
    connection.execute("DROP TABLE reject_errors; DROP TABLE reject_scans")
    for index, count, lines, encoding, too_long, open_quote in rows:
        table = tables[index]
        if encoding:
            raise wrong_encoding(table.label)
        if too_long:
            raise InputError(f"{table.label}: a line is over {MAX_LINE_BYTES:,} bytes. Look for an unclosed quote.")
        if open_quote:
            line = open_quote + table.title_lines
            raise InputError(f"{table.label}: a quote on line {line} is never closed. Close it, or export again.")
        rejects[index] = Rejects(count, [line + table.title_lines for line in lines])
    return rejects
