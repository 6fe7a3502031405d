"""SQLite files, and any ADBC or DB-API connection. A DB-API's rows go to CSV, where a cell may have any type."""

import csv
import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from abkit.quoting import identifier
from abkit.read.formats import cell_text
from abkit.read.stored.base import UNKNOWN_SIZE, Copy, Kind, Part, StoredTable, Wanted, save_batches, talking_to
from abkit.read.stored.database import Database

BATCH_ROWS = 20_000
FIX = "Check the table or query, and the connection. input.tables or [sources] name the tables to read."
SQLITE_TABLES = (
    "SELECT name, type = 'table' FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
)
OTHER_TABLES = (
    "SELECT table_name FROM information_schema.tables WHERE table_schema = current_schema AND table_type = 'BASE TABLE'"
)


def is_connection(thing: object) -> bool:
    return all(callable(getattr(thing, name, None)) for name in ("cursor", "close"))


@dataclass(frozen=True)
class Connection(Database):
    """`version` and `size` are those of a SQLite file."""

    connection: Any
    label: str
    version: str | None = None
    size: int = UNKNOWN_SIZE

    @property
    def is_sqlite(self) -> bool:
        info: dict[str, str] = getattr(self.connection, "adbc_get_info", dict)()
        return isinstance(self.connection, sqlite3.Connection) or info.get("vendor_name") == "SQLite"

    @contextmanager
    def running(self, sql: str, label: str) -> Iterator[Any]:
        with talking_to(label, FIX), closing(self.connection.cursor()) as cursor:
            cursor.execute(sql)
            yield cursor

    def tables(self, wanted: Sequence[str]) -> list[StoredTable]:
        """Outside SQLite, a name that the settings give is passed on as it is written, since quoting differs."""
        if wanted and not self.is_sqlite:
            return [self._table(name.rpartition(".")[2].strip('"`[]'), name, False) for name in wanted]
        with self.running(SQLITE_TABLES if self.is_sqlite else OTHER_TABLES, self.label) as cursor:
            is_plain = {name: all(plain) for name, *plain in sorted(tuple(_values(row)) for row in cursor.fetchall())}
        names = self.chosen(wanted, is_plain, [name for name, plain in is_plain.items() if plain])
        return [self._table(name, identifier(name), not wanted) for name in names]

    def query(self, name: str, sql: str) -> StoredTable:
        return self._table(name, self.subquery(sql), False)

    def _table(self, name: str, relation: str, optional: bool) -> StoredTable:
        return ConnectedTable(name, f"{self.label} [{name}]", optional, self, relation)


@dataclass(frozen=True)
class ConnectedTable(StoredTable):
    database: Connection
    relation: str

    def columns(self) -> dict[str, Kind]:
        """Any column of SQLite may hold times, as text."""
        with self.database.running(f"SELECT * FROM {self.relation} abkit_rows WHERE 1 = 0", self.label) as cursor:
            return dict.fromkeys(
                (column[0] for column in cursor.description), "date" if self.database.is_sqlite else "other"
            )

    def parts(self, wanted: Wanted) -> list[Part]:
        sql = f"SELECT * FROM {self.relation} abkit_rows"
        if self.database.is_sqlite:
            # The ADBC driver takes a column's type from its first rows, and fails on any other.
            form = (
                "coalesce(CAST({0} AS TEXT), '') AS {0}"
                if hasattr(self.database.connection, "adbc_get_info")
                else "{0}"
            )
            sql = f"SELECT {', '.join(form.format(identifier(name)) for name in wanted.columns)} FROM {self.relation}"
        if cut := wanted.cut:
            time = identifier(cut.time)
            sql += f" WHERE {time} NOT GLOB '[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]*' OR {cut.kept('date')}"
        version = self.database.version and f"{self.database.version} {sql}"
        return [Part(self.label, self.database.size, version, partial(self._save, sql, wanted))]

    def _save(self, sql: str, wanted: Wanted, stem: Path) -> Copy:
        with self.database.running(sql, self.label) as cursor:
            if hasattr(cursor, "adbc_statement"):
                path, rows = save_batches((batch.select(wanted.columns) for batch in cursor.fetch_record_batch()), stem)
            else:
                path, rows = _save_rows(cursor, wanted.columns, stem)
        if not wanted.cut:
            return Copy(path)
        with self.database.running(f"SELECT count(*) FROM {self.relation}", self.label) as cursor:
            return Copy(path, _values(cursor.fetchone())[0] - rows)


def _values(row: Any) -> Sequence[Any]:
    return [*row.values()] if isinstance(row, dict) else tuple(row)


def _text(value: object) -> object:
    if isinstance(value, dict | list):
        return json.dumps(value, default=str)
    return bytes(value).hex() if isinstance(value, bytes | memoryview) else cell_text(value)


def _save_rows(cursor: Any, columns: Sequence[str], stem: Path) -> tuple[Path, int]:
    names = [column[0] for column in cursor.description]
    places = [names.index(name) for name in columns]
    plain = (str, int, type(None))
    path = stem.with_suffix(".csv")
    count = 0
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        while rows := cursor.fetchmany(BATCH_ROWS):
            cells = map(_values, rows)
            writer.writerows([row[n] if isinstance(row[n], plain) else _text(row[n]) for n in places] for row in cells)
            count += len(rows)
    return path, count


def is_sqlite(path: Path) -> bool:
    if path.suffix.lower() not in (".sqlite", ".sqlite3", ".db", ".db3") or not path.is_file():
        return False
    with talking_to(str(path), "Check the file's permissions."), path.open("rb") as file:
        return file.read(15) == b"SQLite format 3"


@contextmanager
def open_sqlite(path: Path, label: str, wait: float) -> Iterator[Connection]:
    with talking_to(label, "Check the file, and that nothing keeps it locked."):
        # SQLite keeps its write-ahead log beside the real file, and not beside a link to it.
        stats = [file.stat() for file in (path, Path(f"{path.resolve()}-wal")) if file.exists() and file.stat().st_size]
        connection = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", wait, uri=True, isolation_level=None)
        connection.execute("BEGIN")
    version = str([path.resolve(), *((stat.st_size, stat.st_mtime_ns) for stat in stats)])
    with closing(connection):
        yield Connection(connection, label, version, sum(stat.st_size for stat in stats))
