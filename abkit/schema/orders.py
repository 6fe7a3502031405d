"""Why an order has several rows: they are its lines, or one purchase that was logged again."""

from dataclasses import dataclass
from typing import Literal

from abkit.choices import Ask, Basis, Choice, Question
from abkit.config.settings import Orders
from abkit.errors import setting
from abkit.schema.phrases import mentions

Rows = Literal["lines", "repeats", "total"]
_PRODUCT = "product item sku article line title ean isbn upc asin"
_ORDER = "order basket cart transaction invoice grand"
# With fewer orders of several lines, their amounts may be equal by chance.
ENOUGH_ORDERS = 5


@dataclass(frozen=True)
class RepeatProfile:
    """Of the orders with several rows, those with `several_products`, and among them those with `equal_amounts`.

    For one product, rows may have other amounts `at_once` or `over_time`, or be `alike` but for another column.
    `one_price` says that all purchases have the same amount.
    """

    several_products: int = 0
    equal_amounts: int = 0
    at_once: int = 0
    over_time: int = 0
    alike: int = 0
    one_price: bool = False


def is_product(name: str) -> bool:
    """Whether a column tells the lines of an order apart."""
    return mentions(name, _PRODUCT) and not mentions(name, "page status state count price quantity time at")


def may_describe_a_line(name: str) -> bool:
    """Not so for the ids and times that a second delivery of one row would change."""
    return not mentions(name, "id uuid at time timestamp date ts session ip url file offset partition status state")


@dataclass(frozen=True)
class Repeats:
    """How the rows of one order count. Rows of different products always count apart, unless `rows` is "repeats"."""

    rows: Rows | None
    choices: list[Choice]
    questions: list[Question]


def resolve_repeats(profile: RepeatProfile, amount: str, settings: Orders) -> Repeats:
    """`amount` is the name of the revenue's column."""

    def chosen(rows: Rows | None, basis: Basis, doubt: str = "") -> Repeats:
        choice = Choice("rows of one order", rows or "a line for each product", basis, "orders.rows")
        advice = (
            f"If each is a line with its own amount, add {setting('orders.rows', 'lines')}; if each line repeats the"
            f" order's total, {setting('orders.rows', 'total')}; if they are one purchase logged again,"
            f" {setting('orders.rows', 'repeats')}."
        )
        asks = (Ask("orders.rows", ("lines", "total", "repeats")),)
        return Repeats(rows, [choice], [Question(doubt, advice, asks)] if doubt else [])

    if settings.rows:
        return chosen(settings.rows, "set")
    if profile.equal_amounts == profile.several_products > 0 and mentions(amount, _ORDER):
        return chosen("total", "certain")
    if profile.equal_amounts == profile.several_products >= ENOUGH_ORDERS and not profile.one_price:
        doubt = f"In each of the {profile.equal_amounts:,} orders with several products, all rows have the same amount."
        return chosen(None, "guessed", doubt)
    if profile.at_once:
        return chosen("lines", "certain")
    if unclear := profile.over_time + profile.alike:
        return chosen(None, "guessed", f"Rows with one order id count once, but they differ in {unclear:,} orders.")
    return chosen(None, "certain") if profile.several_products else Repeats(None, [], [])
