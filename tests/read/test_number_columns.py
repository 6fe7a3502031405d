"""The one rule for percentages."""

import duckdb
import pytest

from abkit.errors import InputError, NeedsSetting
from abkit.read.number_columns import NumberColumn, read_numbers, refuse_doubt

PLAIN = NumberColumn("cell", "Lift")
PERCENT = NumberColumn("cell", "Lift", says_percent=True)
RATE = NumberColumn("cell", "Lift", says_percent=True, may_be_fractions=True)
LONG = NumberColumn("cell", "Lift", stand_alone=True)


def read(column, cells, decimal=None):
    with duckdb.connect() as connection:
        connection.execute("CREATE TABLE cells AS SELECT unnest(?) AS cell", [cells])
        numbers = read_numbers(lambda sql: connection.sql(sql).fetchall(), "cells", [column], decimal, "t.csv")["cell"]
        refuse_doubt(column, numbers, "t.csv")
        return [value for (value,) in connection.sql(f"SELECT {numbers.sql} FROM cells").fetchall()]


@pytest.mark.parametrize(
    ("column", "cells", "fractions"),
    [
        (PLAIN, ["0.05", "3"], [0.05, 3]),
        (PLAIN, ["5%", "-0,5 %", "0", "NA"], [0.05, -0.005, 0, None]),
        (PLAIN, ["0%", "0.05"], [0, 0.05]),
        (PERCENT, ["5", "0.5%"], [0.05, 0.005]),
        (PERCENT, ["0.5", "0.25"], [0.005, 0.0025]),
        (RATE, ["0.5", "3"], [0.005, 0.03]),
        (RATE, ["0.5%", "0"], [0.005, 0]),
        (LONG, ["50%", "0.6"], [0.5, 0.6]),
    ],
)
def test_percentages_become_fractions(column, cells, fractions):
    assert read(column, cells) == fractions


@pytest.mark.parametrize(
    ("column", "cells", "cause"),
    [
        (PLAIN, ["5%", "0.3"], "mixes percentages"),
        (RATE, ["0.52", "1"], "holds 1 at most"),
        (RATE, ["5%", "0.03"], "holds 0.03 at most"),
        (PLAIN, ["5", "big"], "holds 'big', which is not a number"),
    ],
)
def test_doubt_is_refused_with_its_file_and_column(column, cells, cause):
    with pytest.raises(InputError, match=f"t.csv: Lift {cause}"):
        read(column, cells)


def test_mark_that_could_be_decimal_or_thousands_needs_the_setting():
    with pytest.raises(NeedsSetting, match=r"input\.decimal"):
        read(PLAIN, ["1,250"])
    assert (read(PLAIN, ["1,250"], ","), read(PLAIN, ["1,250"], ".")) == ([1.25], [1250])
