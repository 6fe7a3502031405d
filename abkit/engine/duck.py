"""The DuckDB engine."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn

import duckdb

from abkit.engine.base import Engine, Row
from abkit.engine.changes import refusing_changes
from abkit.engine.scan import Scan
from abkit.engine.scratch import lack_of_room, scratch_folder
from abkit.errors import InputError
from abkit.output import CannotWrite
from abkit.quoting import identifier, literal

# The oldest DuckDB that can open a --db file.
STORAGE_VERSION = "v1.2.0"
# The errors that a user's SQL can be blamed for.
SQL_FAULTS = (duckdb.ProgrammingError, duckdb.DataError, duckdb.NotSupportedError, duckdb.PermissionException)


class DuckEngine(Engine):
    """With `keeps_views` the database is a --db file, and cached rows stay out of it."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, scratch: Path) -> None:
        self.connection, self.scratch, self.reader = connection, scratch, self
        self.keeps_views = self.scratch_on_disk = False
        held = "SELECT table_name, replace(table_type, 'BASE ', '') FROM information_schema.tables"
        self.earlier: dict[str, str] = dict(self.rows(held))
        self.links: list[tuple[Scan, str]] = []

    def rows(self, sql: str) -> list[Row]:
        return self.connection.execute(sql).fetchall()

    def arrays(self, sql: str) -> dict[str, Any]:
        """By column, the rows of a query that gives many sums and no nulls."""
        return self.connection.execute(sql).fetchnumpy()

    def batches(self, sql: str) -> Any:
        """An Arrow reader of a query's rows."""
        return self.connection.sql(sql).to_arrow_reader(50_000)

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

    def table_from_file(self, name: str, path: Path) -> None:
        self.table(name, f"FROM {Scan('read_parquet', (path,)).relation}")

    def cache(self, name: str, sql: str, derived: Mapping[str, str] = {}) -> None:
        self.connection.execute(f"DROP VIEW IF EXISTS temp.{name}")
        if self.keeps_views:
            self.view(name, sql)
        columns = [column for column, *_ in self.rows(f"DESCRIBE {sql}")] if derived else []
        stored = f"SELECT * EXCLUDE ({', '.join(derived)}) FROM ({sql})" if derived else sql
        self.scratch_table(f"{name}_rows", stored)
        listed = ", ".join(f"{derived.get(column, identifier(column))} AS {identifier(column)}" for column in columns)
        # A temporary view hides the kept one of the same name until the connection closes.
        self.connection.execute(f"CREATE TEMPORARY VIEW {name} AS SELECT {listed or '*'} FROM {name}_rows")

    def scratch_table(self, name: str, sql: str) -> None:
        if (before := self.earlier.pop(name, None)) is not None:
            self.connection.execute(f"DROP {before} {name}")
        if self.scratch_on_disk:
            self.connection.execute(f"CREATE OR REPLACE TABLE scratch.{name} AS {sql}")
            self.connection.execute(f"CREATE OR REPLACE TEMPORARY VIEW {name} AS FROM scratch.main.{name}")
        else:
            self.connection.execute(f"CREATE OR REPLACE TEMPORARY TABLE {name} AS {sql}")

    def scratch_view(self, name: str, sql: str) -> None:
        if (before := self.earlier.pop(name, None)) is not None:
            self.connection.execute(f"DROP {before} {name}")
        self.connection.execute(f"CREATE OR REPLACE TEMPORARY VIEW {name} AS {sql}")

    def discard(self, name: str) -> None:
        self.connection.execute(f"DROP TABLE {'scratch.main' if self.scratch_on_disk else 'temp'}.{name}")

    def _replace(self, kind: str, name: str, sql: str) -> None:
        # Only a --db file from an earlier run can hold the name as the other kind of thing.
        if (before := self.earlier.pop(name, kind)) != kind:
            self.connection.execute(f"DROP {before} {name}")
        self.connection.execute(f"CREATE OR REPLACE {kind} {name} AS {sql}")

    def append(self, name: str, rows: Scan, select: str) -> None:
        query = rows.query(select)
        columns = {column: kind for column, kind, *_ in self.rows(f"DESCRIBE {query}")}
        typed = {column: f"{identifier(column)} {kind}" for column, kind in columns.items()}
        self.connection.execute(f"CREATE TABLE IF NOT EXISTS {name} ({', '.join(typed.values())})")
        for column in sorted(columns.keys() - {column for column, *_ in self.rows(f"DESCRIBE {name}")}):
            self.connection.execute(f"ALTER TABLE {name} ADD COLUMN {typed[column]}")
        self.connection.execute(f"INSERT INTO {name} BY NAME {query}")

    def link(self, name: str, rows: Scan, select: str) -> None:
        if self.keeps_views:
            return self.append(name, rows, select)
        self.append(name, rows, f"SELECT * FROM ({select}) WHERE false")
        self.links.append((rows, select))

    def loaded(self, name: str) -> str:
        if not self.links:
            return name
        [(copied,)] = self.rows(f"SELECT count(*) FROM (FROM {name} LIMIT 1)")
        parts = [f"FROM {name} WHERE {bool(copied)}", *(f"({rows.query(select)})" for rows, select in self.links)]
        self.view(f"{name}_linked", " UNION ALL BY NAME ".join(parts))
        return f"{name}_linked"

    def unload(self, name: str) -> None:
        if not self.keeps_views:
            self.connection.execute(f"DROP VIEW IF EXISTS {name}_linked; DROP TABLE {name}")
            self.links = []

    def confine(self) -> None:
        if self.rows("SELECT current_setting('lock_configuration')")[0][0]:
            return
        for (name,) in self.rows("SELECT database_name FROM duckdb_databases() WHERE readonly"):
            self.connection.execute(f"DETACH {identifier(name)}")
        self.connection.execute(f"""
            SET allowed_directories = [{literal(str(self.scratch))}];
            SET allowed_configs = ['threads', 'TimeZone', 'disabled_optimizers'];
            SET enable_external_access = false;
            SET lock_configuration = true
        """)

    def set_zone(self, zone: str) -> None:
        self.connection.execute(f"SET TimeZone = {literal(zone)}")

    def pass_on_ctrl_c(self, error: RuntimeError) -> NoReturn:
        """DuckDB reports Ctrl-C as such an error. Its workers go on until told to stop, and closing waits for them."""
        if str(error) != "Query interrupted":
            raise error
        self.connection.interrupt()
        raise KeyboardInterrupt from None

    def fault(self, sql: str) -> str | None:
        try:
            self.rows(sql)
        except SQL_FAULTS as error:
            return cause_of(error)
        return None


def cause_of(error: duckdb.Error) -> str:
    """On one line, and without the excerpt of the query."""
    return " ".join(str(error).split("\n\n")[0].split())


@contextmanager
def open_duckdb(database: Path | None = None, memory_limit: str | None = None) -> Iterator[DuckEngine]:
    with scratch_folder() as folder, _blaming(database), refusing_changes():
        settings: dict[str, str | bool | int | float | list[str]] = {
            "temp_directory": str(folder / "spill"),
            "preserve_insertion_order": False,
            # Each file is read once, so a cache of its bytes would only take memory.
            "enable_external_file_cache": False,
            "autoinstall_known_extensions": False,
            "storage_compatibility_version": STORAGE_VERSION,
        }
        try:
            connection = duckdb.connect(database.resolve() if database else ":memory:", config=settings)
        except duckdb.Error as error:
            cause = str(error).splitlines()[0]
            raise InputError(f"{database}: cannot open ({cause}). Close what uses it, or name another --db.") from None
        with connection:
            quiet(connection).execute("SET TimeZone = 'UTC'")
            if memory_limit:
                _limit_memory(connection, memory_limit)
            engine = DuckEngine(connection, folder)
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
            except (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException) as error:
                cause = str(error).splitlines()[0]
                raise InputError(
                    f"{database or folder}: cannot write ({cause}). Free disk space, or name another --db or TMPDIR."
                ) from None
            except RuntimeError as error:
                engine.pass_on_ctrl_c(error)


@contextmanager
def _blaming(database: Path | None) -> Iterator[None]:
    """A full disk is that of --db if the engine names that file, and otherwise the temporary folder's."""
    try:
        yield
    except InputError as error:
        cause = lack_of_room(error)
        if database and cause and str(database.resolve()) in str(error.__context__):
            raise CannotWrite(f"{database}: cannot write ({cause}). Free disk space, or name another --db.") from None
        raise


@contextmanager
def open_for_logs(database: Path | None, memory_limit: str | None, expected_bytes: int) -> Iterator[DuckEngine]:
    """If `expected_bytes` of tables would not fit in memory, they go to a file: compressing beats spilling."""
    with open_duckdb(database, memory_limit) as engine:
        # Filters on `events` mislead the optimiser into holding the log's rows as the small side of a join.
        # With the first two rules off, the side to hold is the one written on the right. The third filters the log
        # by the users that it is about to be joined to, which drops nothing and takes time.
        engine.connection.execute(
            "SET disabled_optimizers = 'build_side_probe_side, common_subplan, join_filter_pushdown'"
        )
        [(fits,)] = engine.rows(f"SELECT {expected_bytes} < parse_formatted_bytes(current_setting('memory_limit'))")
        engine.keeps_views, engine.scratch_on_disk = bool(database), not fits
        if not fits:
            path = literal(str(engine.scratch / "scratch.duckdb"))
            engine.connection.execute(f"ATTACH {path} (STORAGE_VERSION 'latest'){'' if database else '; USE scratch'}")
        yield engine


def _limit_memory(connection: duckdb.DuckDBPyConnection, limit: str) -> None:
    """Give the engine's buffers 70% of the limit. Python and the engine's other allocations need the rest."""
    try:
        [(size,)] = connection.execute(f"SELECT parse_formatted_bytes({literal(limit)})").fetchall()
    except duckdb.Error:
        raise InputError(f"--memory-limit: '{limit}' is not a size. Write it like 2GB or 500MB.") from None
    connection.execute(f"SET memory_limit = '{int(size * 0.7)} bytes'")


def quiet(connection: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
    """With no progress bar. A notebook that lacks ipywidgets has none, and refuses the setting."""
    with suppress(duckdb.InvalidInputException):
        connection.execute("SET enable_progress_bar = false")
    return connection
