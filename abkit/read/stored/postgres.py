"""PostgreSQL, through its ADBC driver, in one read-only snapshot."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from abkit.errors import InputError, listing
from abkit.quoting import identifier
from abkit.read.stored.base import (
    FIRST_WAIT,
    UNKNOWN_SIZE,
    Copy,
    Kind,
    Part,
    StoredTable,
    Wanted,
    arrow_kinds,
    needed,
    patiently,
    save_batches,
    talking_to,
)
from abkit.read.stored.database import Database
from abkit.urls import without_secrets

TABLES = """
    SELECT nspname::text, relname::text,
        relkind IN ('r', 'p') AND nspname = ANY (current_schemas(false))
            AND pg_class.oid NOT IN (SELECT inhrelid FROM pg_inherits) AS plain,
        pg_table_is_visible(pg_class.oid) AS visible
    FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^(pg_|information_schema)'
    ORDER BY 1, 2
"""


@dataclass(frozen=True)
class Postgres(Database):
    connection: Any
    label: str
    url: str
    wait: float

    def batches(self, sql: str, label: str, only_schema: bool = False) -> Iterator[Any]:
        def fetch() -> Iterator[Any]:
            with self.connection.cursor() as cursor:
                cursor.adbc_statement.set_options(**{"adbc.postgresql.batch_size_hint_bytes": "2000000"})
                cursor.execute(sql)
                reader = cursor.fetch_record_batch()
                yield from [reader.schema] if only_schema else reader

        with talking_to(label, "Check the table or query, your rights to it, and the connection.", self.url):
            yield from patiently(fetch, label, self.wait)

    def rows(self, sql: str, label: str) -> list[tuple[Any, ...]]:
        return [tuple(row.values()) for batch in self.batches(sql, label) for row in batch.to_pylist()]

    def tables(self, wanted: Sequence[str]) -> list[StoredTable]:
        catalogue = self.rows(TABLES, self.label)
        relations = {f"{schema}.{name}": (schema, name) for schema, name, _, _ in catalogue}
        relations |= {name: (schema, name) for schema, name, _, visible in catalogue if visible}
        usual = [name if visible else f"{schema}.{name}" for schema, name, plain, visible in catalogue if plain]
        if not usual and not wanted:
            raise InputError(
                f"{self.label}: has no table in the search path (others: {listing(relations) or 'none'})."
                " Name the tables or views in input.tables."
            )
        tables: list[StoredTable] = []
        for name in self.chosen(wanted, relations, usual):
            schema, table = relations[name]
            relation = f"{identifier(schema)}.{identifier(table)}"
            tables.append(PostgresTable(table, f"{self.label} [{name}]", not wanted, self, relation))
        return tables

    def query(self, name: str, sql: str) -> StoredTable:
        return PostgresTable(name, f"{self.label} [{name}]", False, self, self.subquery(sql))


@dataclass(frozen=True)
class PostgresTable(StoredTable):
    database: Postgres
    relation: str

    @cached_property
    def schema(self) -> Any:
        [schema] = self.database.batches(f"SELECT * FROM {self.relation} AS abkit_rows LIMIT 0", self.label, True)
        return schema

    def columns(self) -> dict[str, Kind]:
        kinds = arrow_kinds(self.schema)
        return kinds | {field.name: "other" for field in self.schema if _type_name(field)}

    def _select(self, columns: Sequence[str]) -> str:
        """Types that Arrow lacks come as text. A numeric keeps every digit, since it may be an id."""
        casts = {"": "{}", "numeric": "regexp_replace({}::text, '[.]0*$', '')", "money": "{}::numeric::float8"}
        forms = {name: casts.get(_type_name(self.schema.field(name)), "{}::text") for name in columns}
        listed = [f"{form.format(identifier(name))} AS {identifier(name)}" for name, form in forms.items()]
        return f"SELECT {', '.join(listed)} FROM {self.relation} AS abkit_rows"

    def parts(self, wanted: Wanted) -> list[Part]:
        """For a rerun, the server sums a hash of each week's rows."""
        select = self._select(wanted.columns)
        if not wanted.in_parts:
            where = f" WHERE {wanted.cut.kept(self.columns()[wanted.cut.time])}" if wanted.cut else ""
            return [Part(self.label, UNKNOWN_SIZE, None, partial(self._save, select + where, bool(where)))]
        time = identifier(wanted.time) if wanted.time else "NULL::date"
        weeks = self.database.rows(
            f"SELECT date_trunc('week', {time})::date AS week, count(*) AS size,"
            " sum(hashtextextended(ROW(chosen.*)::text, 0))::text AS hash"
            f" FROM ({select}) AS chosen GROUP BY 1 ORDER BY 1",
            self.label,
        )
        return [
            Part(
                self.label + (f" week of {week}" if week else ""),
                100 * rows,
                str((select, self.schema.types, rows, checksum)),
                partial(self._save, f"{select} WHERE {condition}", False),
            )
            for week, rows, checksum in weeks
            for condition in [f"{time} >= '{week}' AND {time} < '{week + timedelta(7)}'" if week else f"{time} IS NULL"]
        ]

    def _save(self, sql: str, is_cut: bool, stem: Path) -> Copy:
        path, rows = save_batches(self.database.batches(sql, self.label), stem)
        count = f"SELECT count(*) FROM {self.relation} AS abkit_rows"
        return Copy(path, self.database.rows(count, self.label)[0][0] - rows if is_cut else 0)


def _type_name(field: Any) -> str:
    """PostgreSQL's name for a type that the driver hands over as it is, or that Parquet lacks."""
    if "interval" in str(field.type):
        return "interval"
    return str(
        getattr(field.type, "type_name", "") or (field.metadata or {}).get(b"ADBC:postgresql:typname", b"").decode()
    )


@contextmanager
def open_postgres(url: str, wait: float) -> Iterator[Postgres]:
    label, address = without_secrets(url), "postgresql://" + url.partition("://")[2]
    driver = needed("adbc_driver_postgresql.dbapi", "postgres", label)
    needed("pyarrow", "postgres", label)
    if "connect_timeout=" not in url:
        address += f"{'&' if '?' in url else '?'}connect_timeout={max(2, round(wait / 3))}"

    def connect() -> Iterator[Any]:
        connection = driver.connect(address, autocommit=True)
        with connection.cursor() as cursor:
            for statement in ("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", "SET LOCAL TIME ZONE 'UTC'"):
                cursor.executescript(statement)
        yield connection

    fix = "Check the address, the user and the password. In an address, write @ as %40 and / as %2F."
    with talking_to(label, fix, url):
        [connection] = patiently(connect, label, wait / FIRST_WAIT)
    try:
        yield Postgres(connection, label, url, wait)
    finally:
        # Closing waits for a query that has stalled, and a read-only session has nothing to lose.
        with suppress(Exception):
            list(patiently(lambda: [connection.close()], label, 1 / FIRST_WAIT))
