"""The SQL of a user's that means on Spark what it means on DuckDB. A test runs each of these on both."""

import sqlglot
from sqlglot import exp

OPERATORS = (
    *(exp.Column, exp.Identifier, exp.Literal, exp.Boolean, exp.Null, exp.Paren, exp.DataType, exp.Var, exp.Interval),
    *(exp.And, exp.Or, exp.Not, exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.NullSafeEQ, exp.NullSafeNEQ),
    *(exp.Is, exp.In, exp.Between, exp.Like, exp.ILike, exp.Case, exp.If),
    *(exp.Neg, exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.DPipe, exp.Cast, exp.TryCast),
)
FUNCTIONS = (
    *(exp.Coalesce, exp.Nullif, exp.Greatest, exp.Least),
    *(exp.Abs, exp.Sign, exp.Floor, exp.Ceil, exp.Round, exp.Sqrt, exp.Ln, exp.Exp, exp.Pow),
    *(exp.Lower, exp.Length, exp.Trim, exp.Replace, exp.Substring),
    *(exp.StartsWith, exp.EndsWith, exp.Contains, exp.RegexpLike),
    *(exp.Year, exp.Month, exp.Day, exp.Hour, exp.Minute),
)
Type = exp.DataType.Type
CASTS = {Type.DOUBLE, Type.DATE, Type.TIMESTAMP, Type.TIMESTAMPNTZ}


def unportable(sql: str) -> str | None:
    """The first part of an expression that may mean something else on Spark, with any way round it."""
    for node in sqlglot.parse_one(sql, read="duckdb").walk():
        is_known = type(node) in OPERATORS or type(node) in FUNCTIONS
        if (advice := _catch(node) if is_known else "") is not None:
            name = node.sql("duckdb").partition("(")[0].lower() if isinstance(node, exp.Func) else node.sql("duckdb")
            return f"{name[:60]} may mean something else on Spark; {advice or 'the manual lists the SQL that agrees'}"
    return None


def _catch(node: exp.Expr) -> str | None:
    """Advice, where a known function or operator is used in a way on which the engines differ."""
    operand = node.args.get("expression")
    if isinstance(node, exp.Cast) and node.to.this not in CASTS:
        counts_a_test = node.to.this in (Type.INT, Type.BIGINT) and isinstance(node.this.unnest(), exp.Predicate)
        return None if counts_a_test else "cast to DOUBLE, DATE or TIMESTAMP, and use round or floor for a whole number"
    if isinstance(node, exp.Div | exp.Mod) and not _is_never_zero(node.right):
        return "divide by nullif(x, 0)"
    if isinstance(node, exp.Like | exp.ILike) and (not _is_text(operand) or "\\" in node.right.name):
        return "give the pattern in quotes, with no backslash"
    if isinstance(node, exp.RegexpLike):
        is_plain = _is_text(operand) and "[:" not in node.expression.name and not node.args.get("flag")
        return None if is_plain else "give the pattern in quotes, with no [:class:] and no flags"
    if isinstance(node, exp.Round) and node.args.get("decimals"):
        return "write round(x * 100) / 100"
    if isinstance(node, exp.Substring):
        places = [node.args.get("start"), *filter(None, [node.args.get("length")])]
        return None if all(map(_is_positive, places)) else "give its start and length as numbers from 1"
    if isinstance(node, exp.Interval) and node.text("unit").upper().rstrip("S") not in (
        "DAY",
        "HOUR",
        "MINUTE",
        "SECOND",
    ):
        return "count in days, hours, minutes or seconds"
    return None


def _is_text(node: exp.Expr | None) -> bool:
    return bool(node and node.is_string)


def _is_positive(node: exp.Expr | None) -> bool:
    return isinstance(node, exp.Literal) and node.is_number and float(node.name) > 0


def _is_never_zero(divisor: exp.Expr) -> bool:
    """DuckDB makes infinity of x / 0, and Spark null."""
    divisor = divisor.unnest()
    return _is_positive(divisor) or (isinstance(divisor, exp.Nullif) and divisor.expression.sql() == "0")
