"""Why an order has several rows, from their profile."""

import pytest

from abkit.config.settings import Orders
from abkit.schema.orders import RepeatProfile, resolve_repeats

DEFAULTS = Orders()


@pytest.mark.parametrize(
    ("profile", "amount", "rows", "asks"),
    [
        (RepeatProfile(several_products=40), "revenue", None, False),
        (RepeatProfile(several_products=40, equal_amounts=40), "order_total", "total", False),
        (RepeatProfile(several_products=40, equal_amounts=40), "revenue", None, True),
        (RepeatProfile(several_products=40, equal_amounts=40, one_price=True), "revenue", None, False),
        (RepeatProfile(at_once=3), "revenue", "lines", False),
        (RepeatProfile(over_time=3), "revenue", None, True),
        (RepeatProfile(alike=3), "revenue", None, True),
    ],
)
def test_rows_of_one_order(profile, amount, rows, asks):
    repeats = resolve_repeats(profile, amount, DEFAULTS)
    assert (repeats.rows, bool(repeats.questions)) == (rows, asks)
