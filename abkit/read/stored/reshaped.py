"""A query of the user's over a file or a lake table, which DuckDB runs."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from abkit.engine.duck import open_duckdb
from abkit.errors import InputError
from abkit.names import plain_name
from abkit.quoting import identifier, literal
from abkit.read.formats import open_file
from abkit.read.rows import open_flat, refuse_unparsed
from abkit.read.stored.base import Copy, talking_to
from abkit.read.stored.database import Database
from abkit.read.table import Reader, Table


def reshape(
    files: Sequence[Path],
    names: Sequence[str],
    sql: str,
    label: str,
    encoding: str,
    memory_limit: str | None,
    knows: Callable[[str], bool],
    stem: Path,
) -> Copy:
    """The files' rows go by each of the `names`."""
    with open_duckdb(memory_limit=memory_limit) as engine:
        reader, count = Reader(engine.connection, engine.scratch, encoding, knows), 0
        for count, table in enumerate((opened for path in files for opened in open_file(path, label, reader)), 1):
            _copy(reader, table, f"abkit_part_{count}")
        rows = " UNION ALL BY NAME ".join(f"FROM abkit_part_{n + 1}" for n in range(count))
        if files and not rows:
            raise InputError(f"{label}: has no rows. Check its `from`.")
        for name in {name.lower() for name in names} if rows else ():
            engine.view(identifier(name), f"SELECT {_typed(reader, rows)} FROM ({rows})")
        path = stem.with_suffix(".parquet")
        with talking_to(label, f"Correct the query. It is DuckDB SQL, and reads the table {names[0]}."):
            engine.connection.execute(f"COPY {Database.subquery(sql)} TO {literal(str(path))}")
    return Copy(path)


def _copy(reader: Reader, table: Table, name: str) -> None:
    with open_flat([table], reader.connection) as flat:
        columns = ", ".join(f"{column.sql} AS {identifier(heading)}" for heading, column in flat.table.columns.items())
        reader.connection.execute(f"CREATE TABLE {name} AS {flat.rows.query(f'SELECT {columns} FROM scanned')}")
    refuse_unparsed(flat)


def _typed(reader: Reader, rows: str) -> str:
    """Text that is all numbers becomes numbers, so that the query can compute with it. An id stays as it is written."""
    described = reader.connection.execute(f"DESCRIBE {rows}").fetchall()
    texts = [
        identifier(name)
        for name, kind, *_ in described
        if kind == "VARCHAR" and not re.search("id$|key$", plain_name(name))
    ]
    kinds = ", ".join(
        f"CASE WHEN bool_and(regexp_full_match({column}, '0|-?[1-9][0-9]{{0,17}}')) THEN 'BIGINT'"
        f" WHEN bool_and(regexp_full_match({column}, '-?(0|[1-9][0-9]{{0,14}})([.][0-9]+)?')) THEN 'DOUBLE' END"
        for column in texts
    )
    [types] = reader.connection.execute(f"SELECT {kinds} FROM ({rows})").fetchall() if texts else [()]
    casts = [f"CAST({column} AS {kind}) AS {column}" for column, kind in zip(texts, types, strict=True) if kind]
    return f"* REPLACE ({', '.join(casts)})" if casts else "*"
