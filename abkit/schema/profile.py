"""What a table's columns hold, for when their names do not tell."""

from collections.abc import Sequence
from dataclasses import dataclass

from duckdb import DuckDBPyConnection

from abkit.engine.files import query_sql, unpivoted
from abkit.quoting import literals
from abkit.read import values
from abkit.read.table import Table, scan

# A profile reads at most this many cells, from rows spread over the table.
MAX_CELLS = 3_000_000


@dataclass(frozen=True)
class Profile:
    """Of the `rows` looked at, `filled` have a value. `dates`, `clocks` and `numbers` are shares of those.

    `rarest` and `commonest` count the rows of one value, and `labels` are the first values in sort order.
    """

    rows: int
    filled: int = 0
    distinct: int = 0
    rarest: int = 0
    commonest: int = 0
    dates: float = 0
    clocks: float = 0
    numbers: float = 0
    whole: bool = True
    mean: float = 0
    labels: Sequence[str] = ()

    @property
    def is_unique(self) -> bool:
        return self.distinct >= 0.97 * self.rows > 0


def profile(connection: DuckDBPyConnection, table: Table, names: Sequence[str]) -> dict[str, Profile]:
    names = [name for name in names if table.columns[name].kind != "list" and not table.columns[name].derived]
    if not names:
        return {}
    rows = scan([table])
    filled = f"({rows.query(f'FROM scanned WHERE {values.has_content(table)}')})"
    [(count,)] = connection.execute(f"SELECT count(*) FROM {filled}").fetchall()
    if count * len(names) > MAX_CELLS:
        count = MAX_CELLS // len(names)
        filled = f"(FROM {filled} USING SAMPLE reservoir({count} ROWS) REPEATABLE (1))"
    spans = unpivoted(table.columns[name].sql for name in names)
    found = connection.execute(
        query_sql("column_profiles", rows=filled, missing=literals(values.MISSING), **spans)
    ).fetchall()
    # The lines that these scans could not split are counted when the table is loaded.
    connection.execute("DROP TABLE IF EXISTS reject_errors; DROP TABLE IF EXISTS reject_scans")
    return dict.fromkeys(names, Profile(count)) | {
        names[int(place[1:])]: Profile(count, *rest) for place, *rest in found
    }
