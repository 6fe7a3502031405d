"""Numbers that are made range by range are those of one sort."""

import pytest

from abkit.engine.dialects import numbered_freely, parse
from abkit.engine.duck import open_duckdb
from abkit.engine.ranks import crowded_windows, spread_ranks
from abkit.measure.build import default_views

USERS = """
    SELECT n % 3 AS arm, CASE WHEN n % 17 > 0 THEN 'u' || n % 40 END AS unit_id, n % 2 AS side FROM range(300) AS own(n)
"""


@pytest.mark.parametrize(
    "window",
    [
        "dense_rank() OVER (ORDER BY unit_id)",
        "dense_rank() OVER (PARTITION BY arm ORDER BY md5(unit_id), unit_id)",
        "row_number() OVER (ORDER BY side, arm, unit_id)",
    ],
)
def test_numbers_are_those_of_the_window(window):
    query = f"WITH users AS ({USERS}) SELECT arm, unit_id, {window}, 2 * {window} FROM users WHERE arm > 0 OR side = 0"
    with open_duckdb() as engine:

        def in_ranges(counted, keys):
            ranges = f"rank() OVER (ORDER BY {', '.join(keys)}) // 7 AS abkit_range"
            engine.table("counted", f"SELECT *, {ranges} FROM ({counted.sql('duckdb')})")
            return "counted"

        spread = spread_ranks(parse(query), in_ranges)
        assert not crowded_windows(spread)
        assert sorted(engine.rows(spread.sql("duckdb")), key=str) == sorted(engine.rows(query), key=str)


def test_draws_of_users_are_spread():
    assert crowded_windows(numbered_freely(parse(default_views()["user_draws"])))
