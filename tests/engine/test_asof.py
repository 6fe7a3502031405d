"""The spelled-out ASOF JOIN gives the rows of DuckDB's own."""

import duckdb
import numpy as np
import pandas as pd
import pytest

from abkit.engine.dialects import parse


@pytest.mark.parametrize("side", ["", "LEFT"])
@pytest.mark.parametrize("seed", range(5))
def test_rewrite_matches_duckdb_with_ties_and_empty_keys(seed, side):
    rng, connection = np.random.default_rng(seed), duckdb.connect()
    for name in ("asks", "offers"):
        rows = pd.DataFrame(rng.integers(-1, [3, 3, 25], (80, 3)), columns=["a", "b", "t"], dtype="Int64")
        rows[["a", "b"]] = rows[["a", "b"]].replace(-1, None)
        connection.register(name, (rows.drop_duplicates() if name == "offers" else rows).reset_index())
    query = f"""SELECT asks.index, offers.index FROM asks ASOF {side} JOIN offers
        ON asks.a = offers.a AND asks.b = offers.b AND asks.t >= offers.t ORDER BY 1"""
    rewritten, expected = parse(query).sql("duckdb"), connection.execute(query).fetchall()
    assert "ASOF" not in rewritten and len(expected) > 20
    assert connection.execute(rewritten).fetchall() == expected
