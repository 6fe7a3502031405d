"""SQL that cleans a column's text and ids."""

import re

from abkit.quoting import literal, literals
from abkit.read.table import Column, Table

MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "\\N", "<NA>")
NO_ID = (*MISSING, "None", "undefined", "(not set)")
# As DuckDB and as Spark write it.
NAN = ("nan", "NaN")
SPACE = " \t\u00a0"


def _cleaned(column: Column, missing: tuple[str, ...], whole: bool) -> str:
    value = f"CAST({column.sql} AS VARCHAR)"
    if column.kind in ("integer", "boolean"):
        return value
    if column.kind == "number" and not whole:
        return f"CASE WHEN {value} NOT IN ({literals(NAN)}) THEN {value} END"
    trimmed = f"trim({value}, {literal(SPACE)})"
    cleaned = trimmed
    if whole:
        digits = f"regexp_replace({trimmed}, '[.]0$', '')"
        cleaned = f"CASE WHEN regexp_matches({trimmed}, '^[0-9]+[.]0$') THEN {digits} ELSE {trimmed} END"
    words = NAN if column.kind == "number" else missing
    absent = literal("^(" + "|".join(map(re.escape, words)) + ")$")
    slow = f"CASE WHEN NOT regexp_matches({trimmed}, {absent}) THEN {cleaned} END"
    return f"CASE WHEN {may_be_untidy(value, words, whole)} THEN {slow} ELSE {value} END"


def may_be_untidy(value: str, missing: tuple[str, ...] = ("",), whole: bool = False) -> str:
    """Cleaning is slow, and these quick tests let most values skip it."""
    ends = [*SPACE, ".0"] if whole else SPACE
    tests = [f"{value} < '0'", f"{value} >= '{{'", *(f"{value} LIKE '%{end}'" for end in ends)]
    tests += [f"{value} LIKE '{start}%'" for start in "Nn" if any(word.startswith(start) for word in missing)]
    tests += [f"{value} = {literal(word)}" for word in missing if word >= "0" and word[0] not in "Nn"]
    return " OR ".join(tests)


def text(column: Column, missing: tuple[str, ...] = ("",)) -> str:
    return _cleaned(column, missing, whole=False)


def number_text(column: Column) -> str:
    """A number as text. A typed one gets an exponent, so that no later step takes its point for a thousands mark."""
    value = text(column)
    if column.is_double:
        # Writing a double is slow, so this tells its decimals without doing so.
        number, written = column.sql, f"CAST({column.sql} AS VARCHAR)"
        three = f"abs({number}) < 1000 AND round({number}, 3) = {number} AND round({number}, 2) <> {number}"
        written = f"CASE WHEN {three} THEN {written} || 'e0' ELSE {written} END"
        return f"CASE WHEN {number} IS NOT NULL THEN CASE WHEN NOT isnan({number}) THEN {written} END END"
    if column.kind != "number":
        return value
    return f"CASE WHEN {value} LIKE '%.___' AND lower({value}) NOT LIKE '%e%' THEN {value} || 'e0' ELSE {value} END"


def label(column: Column, missing: tuple[str, ...] = NO_ID) -> str:
    """An id or a label. `12.0` is `12`, since tools that hold whole numbers as floats write it so."""
    return _cleaned(column, missing, whole=True)


def has_content(table: Table) -> str:
    """False for a row of empty cells, which is not a row."""
    cells = [column.sql for column in table.columns.values() if not column.derived]
    tests = [f"{cell} IS NOT NULL" for cell in cells]
    # In one chain, a thousand tests would be deeper than the parser allows.
    chains = [" OR ".join(tests[first : first + 100]) for first in range(0, len(tests), 100)]
    return " OR ".join(f"({chain})" for chain in chains) or "false"
