"""The one place where text and numbers become SQL."""

from collections.abc import Iterable


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(value: str | float | None) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, str):
        return "'" + value.replace("'", "''").replace("\0", "") + "'"
    # Read as a decimal, a long fraction would not come back as the same double.
    return f"CAST('{float(value)!r}' AS DOUBLE)" if isinstance(value, float) else str(value)


def literals(values: Iterable[str | float]) -> str:
    return ", ".join(map(literal, values))


def within(time_us: str, stretches: Iterable[tuple[int, int]]) -> str:
    """Whether a time lies in any of the stretches. It is false for no time."""
    tests = " OR ".join(f"{time_us} >= {first} AND {time_us} < {end}" for first, end in stretches)
    return f"coalesce({tests}, false)" if tests else "false"


def case(subject: str, branches: dict[str, str] | dict[int, str], otherwise: str) -> str:
    """A CASE from values of `subject` to SQL expressions."""
    whens = " ".join(f"WHEN {literal(value)} THEN {result}" for value, result in branches.items())
    return f"CASE {subject} {whens} ELSE {otherwise} END" if whens else otherwise
