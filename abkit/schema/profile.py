"""What a table's columns hold: all that the resolver knows of its rows, from one query."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from duckdb import DuckDBPyConnection

from abkit.engine.files import query_sql, unpivoted
from abkit.engine.scan import Scan
from abkit.quoting import literals
from abkit.read import values
from abkit.read.find import Found
from abkit.read.lists import as_list
from abkit.read.table import Table

# A profile reads at most this many cells: a glance from the first rows, and any other from rows spread over the table.
GLANCE_CELLS, SPREAD_CELLS = 50_000, 3_000_000
# A column holds times, or numbers, if this share of its values look like them.
MOSTLY = 0.9


@dataclass(frozen=True)
class ColumnProfile:
    """Of the `rows` looked at, `filled` have a value. `dates`, `clocks` and `numbers` are shares of those.

    `rarest` and `commonest` count the rows of one value. `labels` are the first values in sort order, and `mode` the
    commonest.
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
    mode: str = ""

    @property
    def is_unique(self) -> bool:
        return self.distinct >= 0.97 * self.rows > 0


@dataclass(frozen=True)
class Profile:
    """A flat `table` that holds the rows of `files`, whose paths say the same.

    For some pairs of columns, `contained` has the share of rows in which a longer list in the second holds all that
    the first does.
    """

    table: Table
    files: Sequence[Found]
    columns: Mapping[str, ColumnProfile] = field(default_factory=dict)
    contained: Mapping[tuple[str, str], float] = field(default_factory=dict)

    def of(self, names: Iterable[str]) -> dict[str, ColumnProfile]:
        """Lists, and columns that are not in the file, have none."""
        return {name: self.columns[name] for name in names if name in self.columns}


def profile(
    connection: DuckDBPyConnection,
    table: Table,
    scanned: Scan,
    files: Sequence[Found],
    pairs: Sequence[tuple[str, str]] = (),
    glance: bool = False,
) -> Profile:
    """`pairs` are the columns to compare as lists. A Spark frame is known by its names alone."""
    names = [name for name, column in table.columns.items() if column.kind != "list" and not column.derived]
    if not names or table.frame is not None:
        return Profile(table, files)
    cells = [table.columns[name].sql for name in names] + [_containment(table, *pair) for pair in pairs]
    rows = scanned.query(f"FROM scanned WHERE {values.has_content(table)}")
    if glance:
        rows = f"({rows} LIMIT {GLANCE_CELLS // len(cells) + 1})"
    else:
        rows = f"(FROM ({rows}) USING SAMPLE reservoir({SPREAD_CELLS // len(cells)} ROWS) REPEATABLE (1))"
    # The last column is never empty, and so counts the rows.
    query = query_sql(
        "reading/column_profiles", rows=rows, missing=literals(values.MISSING), **unpivoted([*cells, "1"])
    )
    counted = {int(place[1:]): counts for place, *counts in connection.execute(query).fetchall()}
    # The lines that this scan could not split are counted when the table is loaded.
    connection.execute("DROP TABLE IF EXISTS reject_errors; DROP TABLE IF EXISTS reject_scans")
    count = counted.get(len(cells), [0])[0]
    described = [ColumnProfile(count, *counted.get(place, ())) for place in range(len(cells))]
    shares = [column.mean for column in described[len(names) :]]
    return Profile(table, files, dict(zip(names, described, strict=False)), dict(zip(pairs, shares, strict=True)))


def _containment(table: Table, inner: str, outer: str) -> str:
    """1 or 0, in the rows whose `inner` list is not empty and whose `outer` one has several entries."""
    part, whole = as_list(table.columns[inner]), as_list(table.columns[outer])
    return f"CASE WHEN len({part}) > 0 AND len({whole}) > 1 THEN CAST(list_has_all({whole}, {part}) AS INTEGER) END"
