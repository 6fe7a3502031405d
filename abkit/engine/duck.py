"""The DuckDB engine."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import duckdb

from abkit.engine.base import Engine, Row
from abkit.errors import InputError
from abkit.quoting import identifier, literal
from abkit.tables.table import Table, scan


def scanned(tables: Sequence[Table], select: str) -> str:
    index = "file_index" if tables[0].path else "0"
    return f"WITH scanned AS (SELECT *, {index} AS abkit_file FROM {scan(tables)}) SELECT * FROM ({select})"


class DuckEngine(Engine):
    def __init__(self, connection: duckdb.DuckDBPyConnection, scratch: Path) -> None:
        self.connection, self.scratch = connection, scratch

    def rows(self, sql: str) -> list[Row]:
        return self.connection.execute(sql).fetchall()

    def ordered_rows(self, sql: str) -> list[Row]:
        self.connection.execute("SET threads = 1")
        try:
            return self.rows(sql)
        finally:
            self.connection.execute("RESET threads")

    def view(self, name: str, sql: str) -> None:
        self._replace("VIEW", name, sql)

    def table(self, name: str, sql: str) -> None:
        self._replace("TABLE", name, sql)

    def _replace(self, kind: str, name: str, sql: str) -> None:
        other = "duckdb_views() WHERE view_name" if kind == "TABLE" else "duckdb_tables() WHERE table_name"
        if self.rows(f"SELECT 1 FROM {other} = '{name}' AND database_name = current_database()"):
            self.connection.execute(f"DROP {'VIEW' if kind == 'TABLE' else 'TABLE'} {name}")
        self.connection.execute(f"CREATE OR REPLACE {kind} {name} AS {sql}")

    def append(self, name: str, tables: Sequence[Table], select: str) -> None:
        query = scanned(tables, select)
        columns = {column: kind for column, kind, *_ in self.rows(f"DESCRIBE {query}")}
        typed = {column: f"{identifier(column)} {kind}" for column, kind in columns.items()}
        self.connection.execute(f"CREATE TABLE IF NOT EXISTS {name} ({', '.join(typed.values())})")
        for column in sorted(columns.keys() - {column for column, *_ in self.rows(f"DESCRIBE {name}")}):
            self.connection.execute(f"ALTER TABLE {name} ADD COLUMN {typed[column]}")
        self.connection.execute(f"INSERT INTO {name} BY NAME {query}")

    def set_zone(self, zone: str) -> None:
        self.connection.execute(f"SET TimeZone = {literal(zone)}")

    def fault(self, sql: str) -> str | None:
        try:
            self.rows(sql)
        except (duckdb.ProgrammingError, duckdb.DataError, duckdb.NotSupportedError) as error:
            return " ".join(str(error).split("\n\n")[0].split())
        return None


@contextmanager
def open_duckdb(database: Path | None = None, memory_limit: str | None = None) -> Iterator[DuckEngine]:
    with tempfile.TemporaryDirectory(prefix="abkit-") as folder:
        settings: dict[str, str | bool | int | float | list[str]] = {
            "temp_directory": str(Path(folder, "spill")),
            "preserve_insertion_order": False,
            # Each file is read once, so a cache of its bytes would only take memory.
            "enable_external_file_cache": False,
            "autoinstall_known_extensions": False,
        }
        try:
            connection = duckdb.connect(database.resolve() if database else ":memory:", config=settings)
        except duckdb.Error as error:
            cause = str(error).splitlines()[0]
            raise InputError(f"{database}: cannot open ({cause}). Close what uses it, or name another --db.") from None
        with connection:
            connection.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
            engine = DuckEngine(connection, Path(folder))
            if memory_limit:
                _limit_memory(engine, memory_limit)
            try:
                yield engine
            except duckdb.OutOfMemoryException:
                raise InputError(
                    "Ran out of memory or of temporary disk space. Raise --memory-limit,"
                    " or set TMPDIR to a larger disk."
                ) from None
            except duckdb.ConversionException as error:
                cause = str(error).splitlines()[0]
                raise InputError(f"A value does not fit ({cause}). Check the SQL in abkit.toml.") from None


def _limit_memory(engine: DuckEngine, limit: str) -> None:
    """Give the engine's buffers 70% of the limit. Python and the engine's other allocations need the rest."""
    if engine.fault(f"SET memory_limit = {literal(limit)}"):
        raise InputError(f"--memory-limit: '{limit}' is not a size. Write it like 2GB or 500MB.")
    [(size,)] = engine.rows("SELECT current_setting('memory_limit')")
    amount, unit = size.split()
    engine.connection.execute(f"SET memory_limit = '{float(amount) * 0.7}{unit}'")
