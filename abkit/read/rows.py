"""The rows of opened tables with flat columns, and the lines that gave no row."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from duckdb import DuckDBPyConnection

from abkit.engine.duck import DuckEngine
from abkit.engine.scan import Scan
from abkit.errors import InputError
from abkit.quoting import identifier
from abkit.read import values
from abkit.read.delimited import take_rejects
from abkit.read.formats import reading
from abkit.read.nested import flatten
from abkit.read.table import Rejects, Table, scan


@dataclass
class FlatRows:
    """`table` has the flat columns, and `rows` scans all the tables. `unparsed` has an entry for each of them."""

    table: Table
    rows: Scan
    unparsed: list[Rejects] = field(default_factory=list)

    def select(self, cells: Mapping[str, str]) -> str:
        """SQL over `scanned` for these cells, by name, of each row that is not empty."""
        listed = ", ".join(f"{sql} AS {identifier(name)}" for name, sql in cells.items())
        return f"SELECT {listed} FROM scanned WHERE {values.has_content(self.table)}"


@contextmanager
def open_flat(tables: Sequence[Table], connection: DuckDBPyConnection) -> Iterator[FlatRows]:
    """Tables that were opened alike, as one. Scan the rows inside the block, and read `unparsed` after it.

    A failure inside the block becomes a message that names the file.
    """
    with reading([table.label for table in tables]):
        table = flatten(tables, connection)
        flat = FlatRows(table, scan(tables if table.path else [table]))
        yield flat
        flat.unparsed = list(table.unparsed) or take_rejects(connection, tables)
    # Rows that came staged belong to whoever staged them.
    if table.staged != tables[0].staged:
        connection.execute(f"DROP TABLE {table.staged}")


def refuse_unparsed(flat: FlatRows) -> None:
    """For one table in which every row must be good."""
    [rejects] = flat.unparsed
    if rejects.rows:
        line = f", such as line {rejects.lines[0]}" if rejects.lines else ""
        raise InputError(f"{flat.table.label}: {rejects.rows:,} rows do not parse{line}. Correct or remove them.")


def copy_cells(
    engine: DuckEngine, name: str, flat: FlatRows, cells: Mapping[str, str], max_rows: int, fix: str
) -> None:
    """Make the table `name` from a table that is small enough to come into Python. `fix` is for one that is not."""
    engine.table(name, flat.rows.query(f"{flat.select(cells)} LIMIT {max_rows + 1}"))
    [(copied,)] = engine.rows(f"SELECT count(*) FROM {name}")
    if copied > max_rows:
        raise InputError(f"{flat.table.label}: has over {max_rows:,} rows. {fix}")
