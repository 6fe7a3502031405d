"""Users' own SQL: one expression over a row."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import sqlglot
from sqlglot import exp

from abkit.errors import InputError

MAX_FILTER = 10_000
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


def _one_expression(sql: str, place: str, example: str, *barred: type[exp.Expr]) -> exp.Expr:
    try:
        parsed = sqlglot.parse(sql, read="duckdb")
    except (sqlglot.errors.SqlglotError, RecursionError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{place} is not valid SQL ({cause}). Correct it.") from None
    if (
        len(parsed) != 1
        or not isinstance(parsed[0], exp.Condition | exp.Paren)
        or parsed[0].find(exp.Query, exp.AggFunc, *barred)
    ):
        raise InputError(f"{place} must be one expression over a row, such as {example}.")
    return parsed[0]


def check_expression(sql: str, setting: str, column_for: Callable[[str], str]) -> str:
    """Return a user's SQL in brackets, with each column under the name that it has in `events`, if it is one
    expression over a single row."""
    tree = _one_expression(sql, f"abkit.toml: {setting}", "event = 'click'")
    for column in tree.find_all(exp.Column):
        if (name := column_for(column.name)) != column.name:
            column.set("this", exp.to_identifier(name, quoted=True))
    return f"({tree.sql('duckdb', comments=False)})"


def filter_conditions(sql: str) -> list[str]:
    """The conditions that AND joins in a slice's filter. They can reach a column only by its name."""
    if len(sql) > MAX_FILTER:
        raise InputError(f"The filter has over {MAX_FILTER:,} characters. Shorten it.")
    unnamed = exp.Columns, exp.Star, exp.PositionalColumn, exp.Dot, exp.Lambda, exp.Window, exp.Placeholder, exp.Table
    waiting, conditions = [_one_expression(sql, "The filter", "platform = 'ios'", *unnamed)], []
    while waiting:
        part = waiting.pop().unnest()
        if isinstance(part, exp.And):
            waiting += [part.right, part.left]
        else:
            conditions.append(part.sql("duckdb", comments=False))
    return conditions


def all_of(conditions: Sequence[str]) -> str:
    """The conditions joined with AND, in brackets where they need them."""
    trees = [sqlglot.parse_one(sql, read="duckdb") for sql in conditions]
    return " AND ".join(
        f"({sql})" if isinstance(tree, exp.Or) and trees[1:] else sql
        for sql, tree in zip(conditions, trees, strict=True)
    )


def column_sql(name: str) -> str:
    """A column's name, with quotes only if it needs them."""
    return exp.column(name).sql("duckdb")


def compared_texts(sql: str) -> list[tuple[str, str]]:
    """Each column and quoted text that =, <> or IN compares."""
    pairs = []
    for test in sqlglot.parse_one(sql, read="duckdb").find_all(exp.EQ, exp.NEQ, exp.In):
        sides = list(test.iter_expressions())
        texts = [side.name for side in sides if side.is_string]
        pairs += [(side.name, text) for side in sides if isinstance(side, exp.Column) for text in texts]
    return pairs


def shown_filter(sql: str) -> str:
    """A filter that may have been refused, without any user's id."""
    try:
        return without_ids(sql)
    except (sqlglot.errors.SqlglotError, RecursionError):
        return "..."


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
