"""An opened table: its columns, and the SQL that scans it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from duckdb import DuckDBPyConnection

from abkit.engine.scan import Scan
from abkit.errors import InputError
from abkit.quoting import identifier

MAX_COLUMNS = 2000
MAX_LINE_BYTES = 2_000_000

Kind = Literal["text", "integer", "number", "boolean", "time", "instant", "list", "nested"]


@dataclass(frozen=True)
class Column:
    """A `derived` column is not in the file, and has a value even in an empty row."""

    sql: str
    kind: Kind = "text"
    derived: bool = False
    is_double: bool = False


@dataclass(frozen=True)
class Rejects:
    """The lines of a table that gave no row: how many, and the numbers of the first few, where those are known."""

    rows: int
    lines: list[int]


@dataclass(frozen=True)
class Table:
    """A file is scanned as `source([path], options)`; with no path, `source` is a relation.

    An `optional` table, such as one sheet of a workbook, may turn out to hold something else, and is then skipped.
    `first_keys` are the properties of a JSON file's first row. Rows that were copied to be flattened are in the
    engine's table `staged`, and `unparsed` then has the lines that each of their files lost.
    """

    label: str
    columns: dict[str, Column]
    source: str
    path: Path | None = None
    options: str = ""
    part: str = ""
    optional: bool = False
    preset: str = ""
    title_lines: int = 0
    frame: Any = None
    numbered: bool = False
    first_keys: frozenset[str] = frozenset()
    staged: str = ""
    unparsed: tuple[Rejects, ...] = ()

    def __post_init__(self) -> None:
        if len(self.columns) > MAX_COLUMNS:
            raise InputError(f"{self.label}: has over {MAX_COLUMNS:,} columns or properties. Export those you need.")


@dataclass(frozen=True)
class Reader:
    """What opening a file needs. `knows` tells a header's names from a title's words."""

    connection: DuckDBPyConnection
    scratch: Path
    encoding: str
    knows: Callable[[str], bool]
    # What was made of each header or schema so far, since thousands of files may share one.
    seen: dict[object, Any] = field(default_factory=dict)


def scan(tables: Sequence[Table]) -> Scan:
    """One scan of tables that were opened alike."""
    first = tables[0]
    paths = tuple(table.path for table in tables if table.path)
    return Scan(first.source, paths, first.options, first.frame, first.numbered)


def describe(connection: DuckDBPyConnection, relation: str) -> dict[str, Column]:
    described = connection.execute(f"DESCRIBE SELECT * FROM {relation}").fetchall()
    return {
        name: Column(identifier(name), _kind(type_name), is_double=type_name == "DOUBLE")
        for name, type_name, *_ in described
    }


def _kind(type_name: str) -> Kind:
    patterns: dict[Kind, str] = {
        "nested": r"(STRUCT|MAP|JSON|VARIANT).*|.*\]",
        "integer": r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?",
        "number": r"FLOAT|DOUBLE|DECIMAL.*",
        "boolean": r"BOOLEAN",
        "instant": r"TIMESTAMP.*(ZONE|TZ.*)",
        "time": r"TIMESTAMP.*|DATE",
    }
    return next((kind for kind, pattern in patterns.items() if re.fullmatch(pattern, type_name, re.S)), "text")
