"""Users' SQL that Spark is allowed gives there what it gives on DuckDB."""

import pandas as pd
import pytest
import sqlglot

from abkit.engine.duck import open_duckdb
from abkit.engine.portable import FUNCTIONS, OPERATORS, unportable
from tests.engine.sparks import needs_spark

ROWS = pd.DataFrame(
    [
        (0, 0, "", "2026-01-04 00:00"),
        (1, 2.5, " Café ", "2026-03-29 01:30"),
        (-7, -2.5, "a_b%c", "2025-12-31 23:59"),
        (12, 2.675, "12", "2028-02-29 00:00"),
        (None, None, None, None),
        (3, 1e7 + 0.5, "Ab\\c", "2026-07-01 00:00"),
        (4, 3e19, "12\n", "2026-07-01 00:00"),
        (5, -0.5, "\u0130", "2026-07-01 00:00"),
        (6, 0.5, "Straße \u039f\u03a3\r", "2026-07-01 00:00"),
    ],
    columns=["n", "x", "word", "day"],
).reset_index(names="row")
AGREE = [
    *("n + 1 - x * 0.1", "-x", "n / 2", "x / nullif(n, 0)", "n % 5", "x % 2", "(n = 1 OR x <> 0) AND NOT n < 0"),
    *(
        "n <= 1",
        "x > 2.5",
        "x >= 2.5",
        "word < 'a'",
        "n IS NULL",
        "n IS DISTINCT FROM 1",
        "n IS NOT DISTINCT FROM NULL",
    ),
    *(
        "n IN (1, NULL)",
        "word NOT IN ('12', '')",
        "x BETWEEN 0 AND 2.5",
        "CASE n WHEN 1 THEN true END",
        "if(x > 0, 1, 0)",
    ),
    *(
        "word LIKE 'a_b%'",
        "word ILIKE '%CAFÉ%'",
        "word || '!'",
        "regexp_matches(word, 'S.*..$')",
        r"regexp_matches(word, '^\d+$|b')",
    ),
    *(
        "CAST(n AS DOUBLE)",
        "TRY_CAST(word AS DOUBLE)",
        "CAST(x > 0 AS INTEGER)",
        "(n = 1)::BIGINT",
        "CAST(day AS DATE)",
    ),
    *("day >= DATE '2026-03-29'", "day > '2026-03-29'", "day + INTERVAL 36 HOUR > TIMESTAMP '2026-03-30 12:00:00'"),
    *("coalesce(x, n, 9)", "greatest(x, n)", "least(x, 1)", "abs(x)", "sign(x)", "floor(x)", "ceil(x)", "round(x)"),
    *("sqrt(abs(x))", "ln(1 + abs(x))", "exp(n)", "power(x, 2)"),
    *(
        "lower(word)",
        "word ILIKE 'i'",
        "word NOT ILIKE 'a%'",
        "length(word)",
        "trim(word)",
        "replace(word, 'b', 'XY')",
        "substr(word, 2, 3)",
    ),
    *("starts_with(word, 'a')", "ends_with(word, 'c')", "contains(word, '%')"),
    *("year(day)", "month(day)", "day(day)", "hour(day)", "minute(day)"),
]
DIFFER = {
    "log(100)": "log",
    "CAST(2.7 AS INTEGER)": "cast",
    "date_part('dow', day)": "extract|date_part",
    "date_diff('day', day, TIMESTAMP '2026-01-01 00:01:00')": "date_diff",
    "CAST(x AS DECIMAL(4, 2))": "cast",
    "CAST(x AS VARCHAR)": "cast",
    "upper(word)": "upper",
    "1 / x": "nullif",
    "round(x, 2)": "round",
    "substr(word, 0, 2)": "substring",
    "x // 2": "//",
    "java_method('java.lang.String', 'valueOf', 1)": "java_method",
}


def test_everything_that_is_allowed_has_an_example():
    used = {type(node) for sql in AGREE for node in sqlglot.parse_one(sql, read="duckdb").walk()}
    assert used == {*OPERATORS, *FUNCTIONS} and not any(map(unportable, AGREE))


@pytest.mark.parametrize(("sql", "named"), DIFFER.items())
def test_the_rest_is_refused_by_name(sql, named):
    assert any(name in unportable(f"1 + {sql}") for name in named.split("|"))


@pytest.mark.slow
@needs_spark
def test_both_engines_agree(session, tmp_path):
    from abkit.engine.spark import open_spark

    def answers(engine):
        engine.table_from_file("cells", tmp_path / "cells.parquet")
        columns = zip(*engine.rows(f"SELECT {', '.join(AGREE)} FROM cells ORDER BY row"), strict=True)
        return {sql: [*map(plain, column)] for sql, column in zip(AGREE, columns, strict=True)}

    def plain(value):
        return f"{value + 0.0:.12g}" if isinstance(value, int | float) else value

    ROWS.astype({"n": "Int32", "day": "datetime64[us]"}).to_parquet(tmp_path / "cells.parquet")
    with open_duckdb() as duck, open_spark(None, None) as spark:
        assert answers(spark) == answers(duck)
