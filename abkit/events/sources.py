"""What is known about each loaded table, and its place in a --db file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from abkit.choices import Choice
from abkit.engine.duck import DuckEngine
from abkit.errors import InputError, check_format
from abkit.schema.mapping import Shape

FORMAT = 1
# Working tables that the first release left in the file.
SCRATCH = {
    *("crowded_moments", "repeated_hashes", "identical_rows", "row_fates", "quantile_values", "quantile_units"),
    *("user_periods", "served_lists", "repeated_event_id_hashes", "repeated_order_id_hashes", "repeated_layout_hashes"),
}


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
    """The sources that an earlier run left in this database."""
    if not engine.earlier:
        with transaction(engine):
            engine.table("abkit_format", f"SELECT {FORMAT} AS format")
            engine.connection.execute("CREATE TABLE abkit_sources (id INTEGER, description VARCHAR)")
    elif "abkit_format" not in engine.earlier:
        raise InputError(f"{path}: holds tables that abkit did not write. Name a new file for --db.")
    else:
        check_format(path, engine.rows("SELECT format FROM abkit_format")[0][0], FORMAT)
    for name in engine.earlier.keys() & SCRATCH:
        engine.connection.execute(f"DROP {engine.earlier.pop(name)} {name}")
    stored = engine.rows("SELECT description FROM abkit_sources ORDER BY id")
    return [msgspec.json.decode(description, type=Source) for (description,) in stored]


def save_store(engine: DuckEngine, sources: list[Source], stale: list[Source]) -> None:
    gone = [source.id for source in stale if source.stored]
    if gone:
        engine.connection.execute("DELETE FROM raw_events WHERE source IN (SELECT unnest(?))", [gone])
    engine.connection.execute("DELETE FROM abkit_sources")
    described = [[source.id for source in sources], [msgspec.json.encode(source).decode() for source in sources]]
    engine.connection.execute("INSERT INTO abkit_sources SELECT unnest(?), unnest(?)", described)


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
