"""A question that is too slow, or that nobody waits for, is stopped."""

import duckdb
import pytest

from abkit.errors import InputError
from abkit.serving.turns import Turns

ENDLESS = "SELECT sum(hash(n)) FROM range(1000000000000) AS numbers(n)"


@pytest.mark.parametrize(("limit", "has_gone", "said"), [(0.1, False, "was stopped after"), (1000, True, "cancelled")])
def test_question_is_stopped_and_the_next_runs(limit, has_gone, said):
    with duckdb.connect() as connection:
        turns = Turns(connection.interrupt, limit)
        with pytest.raises(InputError, match=said), turns.turn(lambda: has_gone):
            connection.execute(ENDLESS).fetchall()
        with turns.turn(lambda: False):
            assert connection.execute("SELECT 1").fetchall() == [(1,)]
