"""CSV and its relatives. The header is the line whose names abkit knows, which also settles the separator."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from duckdb import DuckDBPyConnection

from abkit.errors import InputError, NeedsSetting
from abkit.quoting import literal
from abkit.read import text
from abkit.read.table import MAX_LINE_BYTES, Column, Reader, Table

SEPARATORS = ",\t;|"
TITLE_LINES = 50


@dataclass(frozen=True)
class Rejects:
    rows: int
    lines: list[int]


def cut_off(label: str) -> InputError:
    return InputError(f"{label}: the file is cut off or damaged. Export or copy it again.")


def wrong_encoding(label: str) -> InputError:
    message = f'{label}: is not UTF-8 text. Save it as UTF-8, or set input.encoding (such as "cp1252").'
    return NeedsSetting(message, "input.encoding", ["cp1252"])


def _cells(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def _has_values(cells: list[str]) -> bool:
    return any(cell[:1].isdigit() for cell in cells)


def _header(lines: list[tuple[int, str]], reader: Reader) -> tuple[int, str, list[str]]:
    """The header's line, separator and names. A first line that was the header of one file is that of the next."""
    if lines[0] not in reader.seen:
        options = [(number, mark, _cells(line, mark)) for number, line in lines for mark in SEPARATORS]
        best = max(options, key=lambda option: (sum(map(reader.knows, set(option[2]))), len(option[2]) > 1, -option[0]))
        if len(best[2]) > 1 and (sum(map(reader.knows, set(best[2]))) < 2 or _has_values(best[2])):
            # A row may hold a word such as click, below a header whose names are all unusual.
            alike = (option for option in options if option[1] == best[1] and len(option[2]) == len(best[2]))
            best = next((o for o in alike if o[0] < best[0] and all(o[2][1:]) and not _has_values(o[2])), best)
        if best[0] != lines[0][0] or not any(map(reader.knows, best[2])):
            return best
        reader.seen[lines[0]] = best
    found: tuple[int, str, list[str]] = reader.seen[lines[0]]
    return found


def open_delimited(path: Path, label: str, reader: Reader) -> Table | None:
    lines = text.first_lines(path, reader.encoding, label)
    filled = [(number, line) for number, line in enumerate(lines) if line.strip(SEPARATORS + ' "\r\n')]
    if not filled:
        return None
    skip, separator, header = _header(filled[:TITLE_LINES], reader)
    ready = text.for_engine(path, reader, skip)
    last = text.unfinished_line(ready)
    if last.strip(SEPARATORS) and last != lines[skip].strip() and len(_cells(last, separator)) < len(header):
        raise cut_off(label)

    sample = [row for _, line in filled[:200] if '{"' in line and len(row := _cells(line, separator)) == len(header)]
    columns: dict[str, Column] = {}
    for place, name in enumerate(cell.strip() for cell in header):
        if name in columns and reader.knows(name):
            raise InputError(f"{label}: two columns are named {name}. Rename or remove one.")
        if name and name not in columns:
            nested = any(row[place].startswith('{"') for row in sample) or name.lower().endswith("properties")
            columns[name] = Column(f"c{place}", "nested" if nested else "text")
    types = ", ".join(f"'c{place}': 'VARCHAR'" for place in range(max(len(header), 1)))
    settings = (
        f", auto_detect = false, header = true, delim = {literal(separator)}, quote = '\"', escape = '\"',"
        f" columns = {{{types}}}, compression = '{text.compression(ready)}', max_line_size = {MAX_LINE_BYTES},"
        " buffer_size = 8000000, store_rejects = true"
    )
    return Table(label, columns, "read_csv", ready, settings, title_lines=skip)


def take_rejects(connection: DuckDBPyConnection, tables: Sequence[Table]) -> list[Rejects]:
    """The lines of each table that the last scan could not split into its columns."""
    found = [Rejects(0, []) for _ in tables]
    if not connection.execute("SELECT 1 FROM duckdb_tables() WHERE table_name = 'reject_errors'").fetchall():
        return found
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
        found[index] = Rejects(count, [line + table.title_lines for line in lines])
    return found
