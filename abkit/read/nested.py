"""JSON files, and nested columns in any file, as flat columns named by their path: `properties.item_id`."""

import json
import re
import uuid
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from abkit.errors import InputError
from abkit.names import key as name_key
from abkit.quoting import literal, literals
from abkit.read import text
from abkit.read.delimited import cut_off, take_rejects
from abkit.read.table import MAX_COLUMNS, MAX_LINE_BYTES, Column, Reader, Rejects, Table, scan

MAX_DEPTH = 20
WHOLE_ROW = ""
# Brackets that open far more often than the limit allows, with none closing: refused before a parser recurses on them.
_TOO_DEEP = r"(?:[\[{][^\[\]{}]*){100}"
# The columns and properties in which vendors' exports hold JSON as text.
_JSON_PROPERTY = r".*properties|products"
_JSON_COLUMNS = {
    "anonymousid": r"(properties_?)?products",
    "domainuserid": r"(contexts|unstruct_event)(_.*)?",
    "userpseudoid": r"items|ecommerce|event_params|user_properties|privacy_info",
}


def open_json(path: Path, label: str, reader: Reader) -> Table:
    # A copy drops the byte order mark, which the engine's JSON reader refuses.
    ready = text.for_engine(path, reader, keep_mark=False)
    options = f", compression = '{text.compression(ready)}', maximum_object_size = {MAX_LINE_BYTES}"
    if text.first_character(ready, "utf-8") == "[":
        options += ", format = 'array'"
    else:
        options += ", format = 'newline_delimited', ignore_errors = true"
        try:
            json.loads(text.unfinished_line(ready) or "0")
        except (ValueError, RecursionError):
            raise cut_off(label) from None
    return Table(
        label,
        {WHOLE_ROW: Column("json", "nested")},
        "read_json_objects",
        ready,
        options,
        first_keys=_first_keys(ready, label),
    )


def _first_keys(path: Path, label: str) -> frozenset[str]:
    """Files whose first rows have the same properties are taken to share a schema. Others are read by themselves."""
    try:
        row = json.loads(text.first_line(path))
    except (ValueError, RecursionError):
        row = None
    return frozenset(row if isinstance(row, dict) else [label])


def flatten(tables: Sequence[Table], connection: DuckDBPyConnection) -> Table:
    """Tables that were opened alike, as one with flat columns.

    The rows are staged, since finding every property takes one pass and reading them another.
    """
    table = tables[0] if tables[0].staged else _with_json_columns(tables[0])
    if all(column.kind != "nested" for column in table.columns.values()):
        return table
    staged = f"staged_{uuid.uuid4().hex}"
    unparsed = stage(tables, staged, connection)
    columns = {name: Column(f"c{place}", column.kind) for place, (name, column) in enumerate(table.columns.items())}
    flat = replace(table, columns=columns, source=staged, path=None, options="", frame=None, numbered=True)
    flat = replace(flat, staged=staged, unparsed=unparsed)
    expanded: set[str] = set()
    while nested := [name for name, cell in flat.columns.items() if cell.kind == "nested"]:
        expanded.add(nested[0])
        flat = _expand(flat, nested[0], connection)
        flat = _with_json_columns(flat, expanded)
    return flat


def stage(tables: Sequence[Table], staged: str, connection: DuckDBPyConnection) -> tuple[Rejects, ...]:
    """Copy the rows to a table, with nested columns as JSON. Return the lines that each file lost."""
    table = tables[0] if tables[0].staged else _with_json_columns(tables[0])
    kept = ", ".join(
        f"{_as_json(column.sql) if column.kind == 'nested' else column.sql} AS c{place}"
        for place, column in enumerate(table.columns.values())
    )
    connection.execute(f"CREATE TEMP TABLE {staged} AS {scan(tables).query(f'SELECT abkit_file, {kept} FROM scanned')}")
    broken: dict[int, int] = {}
    if WHOLE_ROW in table.columns:
        no_object = f"FROM {staged} WHERE c0 IS NULL OR c0 NOT LIKE '{{%'"
        broken = dict(connection.execute(f"SELECT abkit_file, count(*) {no_object} GROUP BY 1").fetchall())
        connection.execute(f"DELETE {no_object}")
    return tuple(
        Rejects(rejects.rows + broken.get(number, 0), rejects.lines)
        for number, rejects in enumerate(take_rejects(connection, tables))
    )


def _with_json_columns(table: Table, expanded: Collection[str] = ()) -> Table:
    patterns = [_JSON_COLUMNS[name_key(name)] for name in table.columns if name_key(name) in _JSON_COLUMNS]
    held = [
        name
        for name, column in table.columns.items()
        if column.kind == "text" and table.frame is None and name not in expanded
        if any(re.fullmatch(pattern, name, re.I) for pattern in patterns)
    ]
    return replace(table, columns=table.columns | {name: replace(table.columns[name], kind="nested") for name in held})


def drop_staged(connection: DuckDBPyConnection) -> None:
    query = "SELECT table_name FROM duckdb_tables() WHERE temporary AND table_name LIKE 'staged_%'"
    for (name,) in connection.execute(query).fetchall():
        connection.execute(f"DROP TABLE {name}")


def _as_json(value: str) -> str:
    return f"CASE WHEN typeof({value}) IN ('VARCHAR', 'JSON') THEN {value}::VARCHAR ELSE to_json({value})::VARCHAR END"


def _expand(table: Table, name: str, connection: DuckDBPyConnection) -> Table:
    value = table.columns[name].sql
    document = f"TRY_CAST({value} AS JSON)"
    deep = f"SELECT 1 FROM {table.source} WHERE regexp_matches({value}, {literal(_TOO_DEEP)}) LIMIT 1"
    if name.count(".") > MAX_DEPTH or connection.execute(deep).fetchall():
        raise _too_deep(table)
    [(shape,)] = connection.execute(f"SELECT json_group_structure({document}) FROM {table.source}").fetchall()
    leaves = list(_leaves(json.loads(shape or "{}"), (), table))
    if len(leaves) > MAX_COLUMNS:
        raise InputError(f"{table.label}: has over {MAX_COLUMNS:,} properties. Export those you need.")
    alias = f"v{uuid.uuid4().hex}"
    pointers = ["".join("/" + key.replace("~", "~0").replace("/", "~1") for key in path) or "$" for path, _ in leaves]
    source = (
        f"(SELECT *, json_extract_string({document}, [{literals(pointers or ['$'])}]) AS {alias} FROM {table.source})"
    )
    columns = {other: column for other, column in table.columns.items() if other != name}
    for place, (path, leaf) in enumerate(leaves, 1):
        full = ".".join(filter(None, (name, *path)))
        cell = Column(value if not path and not isinstance(leaf, list) else f"{alias}[{place}]")
        if isinstance(leaf, list):
            columns |= _array(full, cell.sql, leaf[0], source, connection)
        elif path and re.fullmatch(_JSON_PROPERTY, path[-1], re.I) and leaf in ("VARCHAR", "JSON"):
            columns[full] = replace(cell, kind="nested")
        else:
            columns[full] = replace(cell, kind="number") if leaf == "DOUBLE" else cell
    return replace(table, columns=columns, source=source)


def _too_deep(table: Table) -> InputError:
    return InputError(f"{table.label}: is nested over {MAX_DEPTH} levels deep. Export flatter rows.")


def _leaves(shape: Any, path: tuple[str, ...], table: Table) -> Iterator[tuple[tuple[str, ...], Any]]:
    if len(path) > MAX_DEPTH:
        raise _too_deep(table)
    if isinstance(shape, dict):
        for key, inner in sorted(shape.items()):
            yield from _leaves(inner, (*path, key), table)
    else:
        yield path, shape


def _entities(name: str, entries: str, source: str, connection: DuckDBPyConnection) -> dict[str, Column]:
    """Self-describing objects, as Snowplow has them: a list for each schema and key, named as its warehouses do."""
    schema = "replace(regexp_extract(entry ->> '/schema', '^iglu:([^/]+/[^/]+)', 1), '/', '.')"
    keys = connection.execute(f"""
        SELECT DISTINCT {schema}, unnest(json_keys(entry, '/data'))
        FROM (SELECT unnest({entries}) AS entry FROM {source}) ORDER BY ALL LIMIT {MAX_COLUMNS + 1}
    """).fetchall()
    return {
        f"{name}.{kind.replace('.', '_')}.{key}": Column(
            f"list_transform(list_filter({entries}, lambda entry: {schema} = {literal(kind)}),"
            f" lambda entry: entry ->> {literal('/data/' + key)})",
            "list",
        )
        for kind, key in keys
        if kind
    }


def _array(name: str, value: str, shape: Any, source: str, connection: DuckDBPyConnection) -> dict[str, Column]:
    """An array of values is a list, an array of objects is a list per key, and key-value pairs are columns."""
    if not isinstance(shape, dict):
        return {name: Column(f"json_extract_string({value}, '$[*]')", "list")}
    entries = f"json_extract({value}, '$[*]')"
    if set(shape) == {"schema", "data"} and isinstance(shape["data"], dict):
        return _entities(name, entries, source, connection)
    if set(shape) != {"key", "value"}:
        each = {key: literal("/" + key) for key, inner in shape.items() if isinstance(inner, str)}
        return {
            f"{name}.{key}": Column(f"list_transform({entries}, lambda entry: entry ->> {pointer})", "list")
            for key, pointer in each.items()
        }
    keys = f"json_extract_string({value}, '$[*].key')"
    query = f"SELECT DISTINCT unnest({keys}) AS key FROM {source} ORDER BY key LIMIT {MAX_COLUMNS + 1}"
    slots = [f"/value/{slot}" for slot in shape["value"]] if isinstance(shape["value"], dict) else ["/value"]
    slots = [slot for slot in slots if "timestamp" not in slot]
    columns = {}
    for (key,) in connection.execute(query).fetchall():
        entry = f"{entries}[list_position({keys}, {literal(key)})]"
        columns[f"{name}.{key}"] = Column(f"list_any_value(json_extract_string({entry}, [{literals(slots)}]))")
    return columns
