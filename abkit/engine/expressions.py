"""Users' own SQL: one expression over a row."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import NamedTuple

import sqlglot
from sqlglot import exp

from abkit.errors import InputError

# Columns whose values name a person.
PERSONAL = (
    "user_id",
    "username",
    "user_name",
    "unit_id",
    "device_id",
    "visitor_id",
    "customer_id",
    "email",
    "phone",
    "participant",
    "person_id",
)


def check_expression(sql: str, setting: str, column_for: Callable[[str], str]) -> str:
    """Return a user's SQL in brackets, with each column under the name that it has in `events`, if it is one
    expression over a single row."""
    try:
        parsed = sqlglot.parse(sql, read="duckdb")
    except sqlglot.errors.SqlglotError as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"abkit.toml: {setting} is not valid SQL ({cause}). Correct it.") from None
    if (
        len(parsed) != 1
        or not isinstance(parsed[0], exp.Condition | exp.Paren)
        or parsed[0].find(exp.Query, exp.AggFunc)
    ):
        raise InputError(f"abkit.toml: {setting} must be one expression over a row, such as event = 'click'.")
    for column in parsed[0].find_all(exp.Column):
        if (name := column_for(column.name)) != column.name:
            column.set("this", exp.to_identifier(name, quoted=True))
    return f"({parsed[0].sql('duckdb', comments=False)})"


class Mentions(NamedTuple):
    columns: frozenset[str]
    texts: frozenset[str]


@lru_cache(maxsize=1024)
def mentions(sql: str) -> Mentions:
    """The columns and quoted texts in some SQL. None if it does not parse, which `check_expression` reports."""
    try:
        trees = [tree for tree in sqlglot.parse(sql, read="duckdb") if tree]
    except sqlglot.errors.SqlglotError:
        trees = []
    columns = (column.name for tree in trees for column in tree.find_all(exp.Column))
    texts = (value.name for tree in trees for value in tree.find_all(exp.Literal) if value.is_string)
    return Mentions(frozenset(columns), frozenset(texts))


def columns_of(sql: str) -> set[str]:
    return {column.name.lower() for column in sqlglot.parse_one(sql, read="duckdb").find_all(exp.Column)}


def conditions_of(sql: str) -> list[str]:
    """The conditions that AND joins at the top of an expression."""
    tree = sqlglot.parse_one(sql, read="duckdb").unnest()
    return [f"({part.sql('duckdb')})" for part in (tree.flatten() if isinstance(tree, exp.And) else [tree])]


def substituted(sql: str, columns: Mapping[str, str]) -> str:
    """The expression with other SQL in the place of these columns."""

    def replaced(node: exp.Expr) -> exp.Expr:
        other = columns.get(node.name.lower()) if isinstance(node, exp.Column) else None
        return node if other is None else sqlglot.parse_one(f"({other})", read="duckdb")

    return sqlglot.parse_one(sql, read="duckdb").transform(replaced).sql("duckdb")


def without_ids(sql: str, everywhere: bool = False) -> str:
    """The SQL with a ? for each value that it compares with a user's id, or `everywhere` for every value."""
    tree = sqlglot.parse_one(sql, read="duckdb")

    def is_id(value: exp.Literal) -> bool:
        test: exp.Expr = value
        while test.parent and not isinstance(test.parent, exp.Connector) and not isinstance(test, exp.Predicate):
            test = test.parent
        return any(word in column.name.lower() for column in test.find_all(exp.Column) for word in PERSONAL)

    hidden = [value for value in tree.find_all(exp.Literal) if everywhere or is_id(value)]
    for value in hidden:
        value.replace(exp.Placeholder())
    return tree.sql("duckdb", comments=False) if hidden or any(node.comments for node in tree.walk()) else sql
