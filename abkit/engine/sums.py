"""SQL for sums of fractions that come out the same in any row order."""

# The products of amounts whose largest lies between these keep their digits as a `decimal`, and their sums fit one.
DECIMAL_AMOUNTS = 1e-2, 1e9


def decimal(value: str) -> str:
    """A value in a type whose sums are exact. It runs on every engine."""
    return f"CAST({value} AS DECIMAL(38, 12))"


def steady_sum(value: str) -> str:
    """A sum to 13 decimals, as a float. It runs on DuckDB only."""
    return f"(CAST(sum(CAST(({value}) * 1e13 AS HUGEINT)) AS DOUBLE) / 1e13)"


def float_sum(value: str, is_whole: bool) -> str:
    """A sum of whole numbers or of decimals, as a float. Whole numbers add up exactly as floats, and much faster."""
    return f"sum(CAST({value} AS DOUBLE))" if is_whole else f"CAST(sum({value}) AS DOUBLE)"
