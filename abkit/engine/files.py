"""The files in sql/. They are Jinja templates, and a name that is not filled in is an error."""

import re
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING

from abkit.packaged import read_file
from abkit.quoting import identifier, literal, literals

if TYPE_CHECKING:
    from jinja2 import Environment, Template

# The files of views, in the order in which they build on each other. Any other file is one query.
VIEW_FILES = (
    "staging/facts",
    "staging/designs",
    "staging/entries",
    "staging/user_events",
    "staging/user_segments",
    "staging/plays",
    "attribution/outcomes",
    "attribution/creators",
    "metrics/custom",
    "metrics/user_facts",
)
VIEW = re.compile(r"^CREATE VIEW (\w+) AS\n(.*?);$", re.S | re.M)


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, StrictUndefined

    environment = Environment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"identifier": identifier, "literal": literal, "literals": literals}
    return environment


@cache
def _template(source: str) -> "Template":
    return _environment().from_string(source)


@cache
def view_sources() -> dict[str, str]:
    return {name: source for file in VIEW_FILES for name, source in VIEW.findall(read_file(f"{file}.sql"))}


def view_sql(name: str, /, **values: object) -> str:
    return _template(view_sources()[name]).render(values)


def query_sql(file: str, /, **values: object) -> str:
    return _template(read_file(f"{file}.sql")).render(values)


def unpivoted(values: Iterable[str]) -> dict[str, str]:
    """The `columns` and `places` of a query that stacks many columns of text, as c0, c1 ..., into one."""
    columns = [f"CAST({value} AS VARCHAR) AS c{n}" for n, value in enumerate(values)]
    return {"columns": ", ".join(columns), "places": ", ".join(f"c{n}" for n in range(len(columns)))}
