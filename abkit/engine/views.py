"""The files in sql/. Each is valid SQL as it stands; a `/*<name>*/ ... /*</>*/` span marks a list that varies."""

import re
from collections.abc import Iterable
from importlib.resources import files


def view_sql(name: str, **spans: str) -> str:
    source = files("abkit.sql").joinpath(f"{name}.sql").read_text("utf-8")
    return re.sub(r"/\*<(\w+)>\*/(.*?)/\*</>\*/", lambda span: spans.get(span[1], span[2].strip()), source, flags=re.S)


def listed(columns: Iterable[str], indent: int = 8) -> str:
    """Columns for a span, one to a line."""
    return f",\n{' ' * indent}".join(columns)
