"""What became of orders, from the profile of their rows."""

import pytest

from abkit.config.settings import Orders
from abkit.schema.fates import Mark, OrderProfile, refund_rows, resolve_fates

DEFAULTS = Orders()


def profile(*values, **others):
    """Of 20 orders, 5 have each value."""
    return OrderProfile({Mark(*value): 5 for value in values}, orders=20, **others)


def fates(*values, **others):
    return resolve_fates(profile(*values, **others), DEFAULTS)


def flag(name, filled=20):
    return profile(filled={name: filled}, nonzero={name: 15}, flags=frozenset([name]))


@pytest.mark.parametrize(
    ("column", "value", "fate"),
    [
        ("status", "Cancelled by customer", "cancelled"),
        ("transaction_result", "PAYMENT_FAILED", "failed"),
        ("state", "declined", "failed"),
        ("financial_status", "Returned", "refunded"),
    ],
)
def test_a_status_of_the_order_gives_its_fate(column, value, fate):
    found = fates((column, "paid"), (column, value))
    assert found.marks[fate] == [(column, value)] and not found.questions


@pytest.mark.parametrize(
    "value", ["not cancelled", "partially_refunded", "error", "storniert", "pending", "not paid", "3"]
)
def test_a_status_that_is_not_known_to_mean_paid_is_asked_about(value):
    found = fates(("status", "Payment completed"), ("status", value))
    [question] = found.questions
    assert not any(found.marks.values()) and question.holds
    assert (question.asks[0].options, question.asks[0].proposal) == ((value,), ())


def test_a_status_that_later_rows_always_replace_needs_no_question():
    assert not fates(("status", "pending"), overtaken=frozenset([Mark("status", "pending")])).questions


@pytest.mark.parametrize(
    ("column", "value", "key"), [("coupon_status", "declined", "unpaid"), ("customer_type", "returned", "refunded")]
)
def test_a_fate_in_another_column_is_only_asked_about(column, value, key):
    found = fates((column, value))
    ask = found.questions[0].asks[0]
    assert not any(found.marks.values()) and (ask.setting, ask.options) == (f"orders.{key}", (f"{column}={value}",))
    answered = resolve_fates(profile((column, value)), Orders(**{key: ()}))
    assert not any(answered.marks.values()) and not answered.questions


@pytest.mark.parametrize(
    ("orders", "key", "entry", "fate", "mark"),
    [
        (flag("is_paid"), "unpaid", "is_paid=false", "failed", ("is_paid", "false")),
        (flag("payment_success"), "unpaid", "payment_success=false", "failed", ("payment_success", "false")),
        (flag("paid", filled=15), "unpaid", "paid=", "failed", ("paid", "")),
        (profile(filled={"paid_at": 15}), "unpaid", "paid_at=", "failed", ("paid_at", "")),
        (profile(filled={"cancelled_at": 5}), "unpaid", "cancelled_at", "cancelled", ("cancelled_at", None)),
        (profile(filled={"returned_at": 5}), "refunded", "returned_at", "refunded", ("returned_at", None)),
    ],
)
def test_flags_and_times_of_payment_are_asked_about_and_the_proposal_answers(orders, key, entry, fate, mark):
    [question] = resolve_fates(orders, DEFAULTS).questions
    assert [(ask.setting, ask.proposal) for ask in question.asks] == [(f"orders.{key}", (entry,))]
    answered = resolve_fates(orders, Orders(**{key: (entry,)}))
    assert answered.marks[fate] == [mark] and not answered.questions and not answered.refunded


@pytest.mark.parametrize(
    "cell",
    [("product_name", "Failed States"), ("customer", "returning"), ("type", "avoid"), ("state", "Ohio")],
)
def test_products_places_and_mere_letters_are_no_fates(cell):
    found = fates(cell, filled={"payment_method": 12})
    assert not any(found.marks.values()) and not found.questions


def test_a_status_that_other_events_have_too_may_describe_the_user():
    mark = Mark("status", "cancelled")
    found = fates(mark, elsewhere=frozenset([mark]))
    assert not found.marks["cancelled"] and found.questions[0].holds


def test_the_setting_replaces_the_words_and_a_bare_value_is_a_status():
    orders = profile(("status", "cancelled"), ("status", "Storniert"), ("coupon", "storniert"))
    assert resolve_fates(orders, Orders(unpaid=("storniert",))).marks["cancelled"] == [("status", "Storniert")]
    assert not any(resolve_fates(orders, Orders(unpaid=())).marks.values())
    assert "stornirt, which no order has" in resolve_fates(orders, Orders(unpaid=("stornirt",))).questions[0].text


def test_an_amount_refunded_is_known_by_its_whole_name():
    assert fates(nonzero={"refund_amount": 3}).refunded == "refund_amount"
    unsure = fates(nonzero={"return_window_days": 3})
    assert unsure.refunded is None and unsure.questions[0].asks[0].setting == "orders.refunded"


def test_a_type_of_row_says_that_it_is_a_refund():
    orders = profile(("transaction_type", "refund"), ("customer_type", "return"), ("art", "Gutschrift"))
    assert refund_rows(orders, DEFAULTS) == [("transaction_type", "refund")]
    assert refund_rows(orders, Orders(refund_rows=("art=gutschrift",))) == [("art", "Gutschrift")]


def test_a_failed_refund_is_void_and_one_that_waits_is_asked_about():
    statuses = {Mark("status", value): 2 for value in ("failed", "pending", "succeeded", "cancelled")}
    found = fates(refund_values=statuses, refunds=8)
    assert found.void == [("status", "failed")] and found.questions[0].asks[0].options == ("failed", "pending")
