"""The files in sql/. Each is valid SQL as it stands; a `/*<name>*/ ... /*</>*/` span marks a part that varies."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent.parent
# An installed package holds the folder; in the repository it lies beside the package.
FOLDER = PACKAGE / "sql" if (PACKAGE / "sql").is_dir() else PACKAGE.parent / "sql"
SPAN = re.compile(r"/\*<(\w+)>\*/(.*?)/\*</>\*/", re.S)


@cache
def read_file(name: str) -> str:
    return (FOLDER / name).read_text("utf-8")


def view_sql(name: str, **spans: object) -> str:
    return SPAN.sub(lambda span: str(spans.get(span[1], span[2].strip())), read_file(f"{name}.sql"))


def query_sql(name: str, **spans: object) -> str:
    return view_sql(f"queries/{name}", **spans)


def listed(columns: Iterable[str], indent: int = 8) -> str:
    """Columns for a span, one to a line."""
    return f",\n{' ' * indent}".join(columns)


def unpivoted(values: Iterable[str]) -> dict[str, str]:
    """The spans `columns` and `places` of a query that stacks many columns of text, as c0, c1 ..., into one."""
    columns = [f"CAST({value} AS VARCHAR) AS c{n}" for n, value in enumerate(values)]
    return {"columns": ", ".join(columns), "places": ", ".join(f"c{n}" for n in range(len(columns)))}
