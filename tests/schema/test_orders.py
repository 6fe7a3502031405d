"""What the rows of purchases mean, from their profile."""

import pytest

from abkit.config.settings import Orders
from abkit.schema.orders import OrderProfile, RepeatProfile, resolve_fates, resolve_repeats

DEFAULTS = Orders()


def fates(*values, **profile):
    return resolve_fates(OrderProfile(dict.fromkeys(values, 5), **profile), DEFAULTS)


@pytest.mark.parametrize(
    ("value", "fate"),
    [
        ("Cancelled by customer", "cancelled"),
        ("PAYMENT_FAILED", "failed"),
        ("declined", "failed"),
        ("Returned", "refunded"),
    ],
)
def test_a_value_gives_its_fate_whatever_the_column(value, fate):
    found = fates(("xyz", "paid"), ("xyz", value))
    assert found.marks[fate] == [("xyz", value)] and not found.questions


@pytest.mark.parametrize("value", ["not cancelled", "partially_refunded", "failed once, then paid"])
def test_a_value_that_says_more_is_asked_about(value):
    found = fates(("status", value))
    assert not any(found.marks.values()) and found.questions[0].asks[0].options == (value,)


@pytest.mark.parametrize("cell", [("product_name", "Failed States"), ("customer", "returning"), ("type", "avoid")])
def test_products_and_mere_letters_are_no_fates(cell):
    found = fates(cell)
    assert not any(found.marks.values()) and not found.questions


def test_a_value_that_other_events_have_too_may_describe_the_user():
    mark = ("subscription", "cancelled")
    found = fates(mark, elsewhere=frozenset([mark]))
    assert not found.marks["cancelled"] and found.questions[0].holds


def test_the_setting_replaces_the_words():
    profile = OrderProfile({("status", "cancelled"): 5, ("status", "Storniert"): 5})
    assert resolve_fates(profile, Orders(unpaid=("storniert",))).marks["cancelled"] == [("status", "Storniert")]
    assert not any(resolve_fates(profile, Orders(unpaid=())).marks.values())


def test_an_amount_refunded_is_known_by_its_whole_name():
    assert fates(nonzero={"refund_amount": 3}).refunded == "refund_amount"
    unsure = fates(nonzero={"return_window_days": 3})
    assert unsure.refunded is None and unsure.questions[0].asks[0].setting == "orders.refunded"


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
