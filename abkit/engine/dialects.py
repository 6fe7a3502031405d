"""Translate DuckDB's SQL for other engines."""

import re
from collections.abc import Collection

import sqlglot
from sqlglot import exp

from abkit.engine.asof import without_asof_joins

PREFIX = "abkit_"
# Functions that SQLGlot passes through unchanged.
SPARK_FUNCTIONS = {"epoch_us": "unix_micros", "fsum": "sum", "hash": "xxhash64"}
SPARK_DATE_CODES = {"%d": "d", "%m": "M", "%b": "MMM", "%y": "yy", "%Y": "yyyy"}


def _parse(sql: str) -> exp.Expr:
    tree = sqlglot.parse_one(sql, read="duckdb")
    for offset in list(tree.find_all(exp.Offset)):
        # OFFSET 0 only steers DuckDB's optimiser, and some engines refuse it without a LIMIT.
        if offset.expression.name == "0":
            offset.pop()
    return without_asof_joins(tree)


def translate(sql: str, dialect: str) -> str:
    tree = _parse(sql)
    return (_without_ignored_nulls(tree) if dialect == "postgres" else tree).sql(dialect, pretty=True)


def _without_ignored_nulls(tree: exp.Expr) -> exp.Expr:
    """PostgreSQL's lag cannot skip nulls, so the last value is taken from a list of those before the row."""
    for skipping in list(tree.find_all(exp.IgnoreNulls)):
        window = skipping.find_ancestor(exp.Window)
        assert window
        value, before = skipping.this.this, f"({window.alias} ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)"
        listed = f"array_agg({value}) FILTER (WHERE {value} IS NOT NULL) OVER {before}"
        window.replace(exp.Var(this=f"({listed})[count({value}) OVER {before}]"))
    return tree


def _pattern(form: str) -> str:
    return re.sub("%.", lambda code: SPARK_DATE_CODES[code[0]], form)


def for_spark(sql: str, own_tables: Collection[str]) -> str:
    """Spark SQL in which abkit's tables have a prefix, so that they hide none of the session's."""
    tree = _parse(sql)
    steps = {step.alias for step in tree.find_all(exp.CTE)}
    for table in list(tree.find_all(exp.Table)):
        if table.name in own_tables and table.name not in steps:
            table.set("alias", table.args.get("alias") or exp.TableAlias(this=exp.to_identifier(table.name)))
            table.set("this", exp.to_identifier(PREFIX + table.name))
    for column in list(tree.find_all(exp.Alias)):
        # Numbering users in order would pull them all into one partition, and any distinct numbers will do.
        if column.alias == "participant" and column.find(exp.RowNumber):
            column.set("this", exp.Anonymous(this="monotonically_increasing_id"))
    for parse in [call for call in tree.find_all(exp.Anonymous) if call.name.lower() == "try_strptime"]:
        text, forms = parse.expressions
        patterns = [exp.Literal.string(_pattern(form.name)) for form in forms.expressions]
        tries = [exp.Anonymous(this="try_to_timestamp", expressions=[text.copy(), pattern]) for pattern in patterns]
        parse.replace(exp.Coalesce(this=tries[0], expressions=tries[1:]))
    for call in list(tree.find_all(exp.Anonymous)):
        call.set("this", SPARK_FUNCTIONS.get(call.name.lower(), call.name))
        if call.name == "unix_micros":
            call.set("expressions", [exp.cast(call.expressions[0], "timestamptz")])
    for quantile in list(tree.find_all(exp.PercentileCont)):
        quantile.replace(exp.Anonymous(this="percentile", expressions=[quantile.this, quantile.expression]))
    for number in list(tree.find_all(exp.Literal)):
        # Spark reads 0.5 as a decimal, and would round what is divided by it.
        if not number.is_string and "." in number.name and "e" not in number.name.lower():
            number.set("this", number.name + "e0")
    return tree.sql("spark")


def unknown_functions(sql: str) -> set[str]:
    """The functions that SQLGlot would pass on as they are written."""
    return {call.name.lower() for call in _parse(sql).find_all(exp.Anonymous)}
