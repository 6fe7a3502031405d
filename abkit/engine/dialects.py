"""Translate DuckDB's SQL for Spark."""

import re
from collections.abc import Collection

import sqlglot
from sqlglot import exp

from abkit.engine.asof import without_asof_joins

PREFIX = "abkit_"
# Functions that SQLGlot passes through unchanged.
SPARK_FUNCTIONS = {"epoch_us": "unix_micros", "fsum": "sum", "hash": "xxhash64"}
SPARK_DATE_CODES = {"%d": "d", "%m": "M", "%b": "MMM", "%y": "yy", "%Y": "yyyy"}


def parse(sql: str) -> exp.Expr:
    tree = sqlglot.parse_one(sql, read="duckdb")
    for offset in list(tree.find_all(exp.Offset)):
        # OFFSET 0 only steers DuckDB's optimiser, and some engines refuse it without a LIMIT.
        if offset.expression.name == "0":
            offset.pop()
    return without_asof_joins(tree)


def _pattern(form: str) -> str:
    return re.sub("%.", lambda code: SPARK_DATE_CODES[code[0]], form)


def numbered_freely(tree: exp.Expr) -> exp.Expr:
    """Numbering participants in order would pull them all into one partition, and any distinct numbers will do."""
    for column in list(tree.find_all(exp.Alias)):
        if column.alias == "participant" and column.find(exp.RowNumber):
            column.set("this", exp.Anonymous(this="monotonically_increasing_id"))
    return tree


def _as_duckdb_means(tree: exp.Expr) -> None:
    """Java has rules of its own for two capital letters and for the ends of lines, and Spark's floor stops at 2^63."""
    for like in list(tree.find_all(exp.ILike)):
        like.replace(exp.Like(**like.args | {side: exp.Lower(this=like.args[side]) for side in ("this", "expression")}))
    for lower in list(tree.find_all(exp.Lower)):
        letters = [*map(exp.Literal.string, ("\u0130\u03a3", "i\u03c3"))]
        lower.set("this", exp.Anonymous(this="translate", expressions=[lower.this, *letters]))
    for match in (match for match in tree.find_all(exp.RegexpLike) if match.expression.is_string):
        pattern = re.sub(r"(?<![\\[])\$(?=$|[)|])", r"\\z", match.expression.name)
        match.set("expression", exp.Literal.string(f"(?d){pattern}"))
    for whole in reversed(list(tree.find_all(exp.Floor, exp.Ceil))):
        fits = exp.Abs(this=whole.this.copy()) < exp.Literal.number("4e18")
        whole.replace(exp.If(this=fits, true=whole.copy(), false=whole.this.copy()))


def for_spark(tree: exp.Expr, own_tables: Collection[str]) -> str:
    """Spark SQL in which abkit's tables have a prefix, so that they hide none of the session's."""
    steps = {step.alias for step in tree.find_all(exp.CTE)}
    for table in list(tree.find_all(exp.Table)):
        if table.name in own_tables and table.name not in steps:
            table.set("alias", table.args.get("alias") or exp.TableAlias(this=exp.to_identifier(table.name)))
            table.set("this", exp.to_identifier(PREFIX + table.name))
    for call in [call for call in tree.find_all(exp.Anonymous) if call.name.lower() == "try_strptime"]:
        text, forms = call.expressions
        patterns = [exp.Literal.string(_pattern(form.name)) for form in forms.expressions]
        tries = [exp.Anonymous(this="try_to_timestamp", expressions=[text.copy(), pattern]) for pattern in patterns]
        call.replace(exp.Coalesce(this=tries[0], expressions=tries[1:]))
    for call in list(tree.find_all(exp.Anonymous)):
        call.set("this", SPARK_FUNCTIONS.get(call.name.lower(), call.name))
        if call.name == "unix_micros":
            call.set("expressions", [exp.cast(call.expressions[0], "timestamptz")])
    for quantile in list(tree.find_all(exp.PercentileCont)):
        quantile.replace(exp.Anonymous(this="percentile", expressions=[quantile.this, quantile.expression]))
    _as_duckdb_means(tree)
    for number in list(tree.find_all(exp.Literal)):
        # Spark reads 0.5 as a decimal, and would round what is divided by it.
        if not number.is_string and "." in number.name and "e" not in number.name.lower():
            number.set("this", number.name + "e0")
    return tree.sql("spark")
