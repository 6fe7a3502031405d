"""What is known about each loaded table, and its place in a --db file."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from abkit.choices import Choice
from abkit.engine.duck import DuckEngine
from abkit.errors import InputError, check_format, listing
from abkit.events.store_migration import drop_left_overs, migrate
from abkit.schema.mapping import Shape

FORMAT = 1


class Source(msgspec.Struct, frozen=True):
    """One table of one file. `stamp` changes when the file, or the way it is read, does."""

    id: int
    file: str
    label: str
    stamp: str
    bytes: int | None
    shape: Shape | None = None
    roles: dict[str, list[str]] = {}
    found: list[str] = []
    stored: list[str] = []
    inferred: list[str] = []
    preset: str = ""
    unparsed: int = 0
    unparsed_lines: list[int] = []
    choices: list[Choice] = []
    day_numbers: bool = False


def open_store(engine: DuckEngine, path: Path) -> list[Source]:
    """The sources that an earlier run left in this database. Its kept result goes, since the views are to change."""
    with transaction(engine):
        if engine.earlier:
            check_store(engine, path)
        else:
            engine.table("abkit_format", f"SELECT {FORMAT} AS format")
            engine.connection.execute("CREATE TABLE abkit_sources (id INTEGER, description VARCHAR)")
        if "abkit_result" not in engine.earlier:
            migrate(engine)
        drop_left_overs(engine)
        engine.connection.execute("DELETE FROM abkit_result")
    stored = engine.rows("SELECT description FROM abkit_sources ORDER BY id")
    return [msgspec.json.decode(description, type=Source) for (description,) in stored]


def check_store(engine: DuckEngine, path: Path) -> None:
    if "abkit_format" not in engine.earlier:
        raise InputError(f"{path}: holds tables that abkit did not write. Name a new file for --db.")
    [(number,)] = engine.rows("SELECT format FROM abkit_format")
    check_format(path, number, FORMAT)


def save_store(engine: DuckEngine, sources: list[Source], stale: list[Source]) -> None:
    with_rows = [source for source in stale if source.stored]
    if with_rows:
        stale_ids = [source.id for source in with_rows]
        engine.connection.execute("DELETE FROM raw_events WHERE source IN (SELECT unnest(?))", [stale_ids])
    if gone := {source.file for source in with_rows} - {source.file for source in sources}:
        # Not a notice, because the result must be the one that a run without --db gives.
        logging.getLogger("abkit").warning(
            "Warning: --db drops the rows of %s, which this run's logs do not include.", listing(sorted(gone), 5)
        )
    ids = [source.id for source in sources]
    descriptions = [msgspec.json.encode(source).decode() for source in sources]
    engine.connection.execute("DELETE FROM abkit_sources")
    engine.connection.execute("INSERT INTO abkit_sources SELECT unnest(?), unnest(?)", [ids, descriptions])


def holds_user_sql(engine: DuckEngine) -> bool:
    """Whether the file's views run SQL from an abkit.toml. Only custom metrics leave any: `entries` is a table."""
    return bool(engine.rows("FROM duckdb_columns() WHERE table_name = 'user_totals' AND column_name LIKE 'custom_0%'"))


@contextmanager
def transaction(engine: DuckEngine) -> Iterator[None]:
    engine.connection.begin()
    try:
        yield
    except BaseException:
        engine.connection.rollback()
        raise
    engine.connection.commit()
