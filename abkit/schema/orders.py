"""What the rows of purchases mean: which were not paid, what was refunded, and why an order has several."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from abkit.choices import Ask, Basis, Choice, Question
from abkit.config.settings import Orders
from abkit.errors import listing, setting
from abkit.names import plain_name, words_of
from abkit.schema import vocabulary
from abkit.schema.phrases import mentions

Fate = Literal["cancelled", "failed", "refunded"]
Rows = Literal["lines", "repeats", "total"]
FATES: dict[Fate, str] = {
    "cancelled": "cancel cancelled canceled cancellation void voided",
    "failed": "fail failed failure decline declined denied rejected unpaid unsuccessful expired abandoned",
    "refunded": "refund refunded return returned chargeback",
}
# Words that add nothing to a fate, as in "Cancelled by customer" and `is_refunded`.
_FILLER = (
    "is was has been by the order purchase payment transaction charge card checkout authorization authorisation"
    " customer user buyer seller merchant admin system bank issuer fully full flag status"
)
_AMOUNT = "amount value total usd eur gbp"
_PRODUCT = "product item sku article line title ean isbn upc asin"
_ORDER = "order basket cart transaction invoice grand"
# With fewer orders of several lines, their amounts may be equal by chance.
ENOUGH_ORDERS = 5


@dataclass(frozen=True)
class OrderProfile:
    """What the rows of purchases hold.

    `values` counts them by column and value, for the columns with few values, and `elsewhere` has the columns and
    values that the other events have too. `nonzero` counts them for each number or flag, and `flags` are those that
    are never above 1. `refunds` counts the refund events, and `unkeyed` the purchases and refunds with no order id.
    """

    values: Mapping[tuple[str, str], int] = field(default_factory=dict)
    elsewhere: frozenset[tuple[str, str | None]] = frozenset()
    nonzero: Mapping[str, int] = field(default_factory=dict)
    flags: frozenset[str] = frozenset()
    refunds: int = 0
    unkeyed: int = 0


@dataclass(frozen=True)
class Fates:
    """The columns and values that give each fate. A flag's value is None. `refunded` is a column of amounts."""

    marks: dict[Fate, list[tuple[str, str | None]]]
    refunded: str | None
    choices: list[Choice]
    questions: list[Question]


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


def fate_in(text: str) -> Fate | None:
    """The fate that some word of a value or a column's name speaks of."""
    return next((fate for fate, words in FATES.items() if mentions(text, words)), None)


def _says_only(text: str, fate: Fate, also: str = "") -> bool:
    return all(vocabulary.is_among(word, f"{FATES[fate]} {_FILLER} {also}") for word in words_of(text))


def is_product(name: str) -> bool:
    """Whether a column tells the lines of an order apart."""
    return mentions(name, _PRODUCT) and not mentions(name, "page status state count price quantity time at")


def may_describe_a_line(name: str) -> bool:
    """Not so for the ids and times that a second delivery of one row would change."""
    return not mentions(name, "id uuid at time timestamp date ts session ip url file offset partition status state")


def resolve_fates(profile: OrderProfile, settings: Orders) -> Fates:
    refunded = _refund_column(profile, settings)
    knows_refunds = bool(refunded or profile.refunds) or settings.refunded is not None
    marks: dict[Fate, list[tuple[str, str | None]]] = {fate: [] for fate in FATES}
    doubtful: dict[str, str] = {}
    wanted = {*map(plain_name, settings.unpaid or ())}
    named: list[tuple[str, str | None]] = [*profile.values, *((flag, None) for flag in sorted(profile.flags))]
    for column, value in named:
        text, rows = value or column, profile.values[column, value] if value else profile.nonzero[column]
        fate = fate_in(text)
        # Refunds and unpaid orders each have a setting, and a column of amounts outranks a mark.
        is_set = bool(refunded) or settings.refunded is not None if fate == "refunded" else settings.unpaid is not None
        if plain_name(text) in wanted:
            marks["failed" if fate == "failed" else "cancelled"].append((column, value))
        elif not fate or not rows or is_set or is_product(column):
            continue
        elif _says_only(text, fate) and (column, value) not in profile.elsewhere:
            marks[fate].append((column, value))
        elif settings.unpaid is None and not (fate == "refunded" and knows_refunds):
            doubtful[text] = f"{column} is {value} ({rows:,})" if value else f"{column} is set ({rows:,})"
    choices = _fate_choices(marks, refunded, settings)
    questions = [_are_they_paid(doubtful, marks)] if doubtful else []
    if (refunded or marks["refunded"]) and profile.refunds and profile.unkeyed and settings.refunded is None:
        questions.append(_counted_twice(refunded or marks["refunded"][0][0]))
    return Fates(marks, refunded, choices, questions + _other_refund_columns(profile, refunded, settings))


def _refund_columns(profile: OrderProfile) -> list[str]:
    amounts = [name for name, rows in profile.nonzero.items() if rows and name not in profile.flags]
    return [name for name in amounts if fate_in(name) == "refunded"]


def _refund_column(profile: OrderProfile, settings: Orders) -> str | None:
    if settings.refunded is not None:
        return plain_name(settings.refunded) or None
    # A bare `returns` may count them.
    sure = [name for name in _refund_columns(profile) if _says_only(name, "refunded", _AMOUNT)]
    sure = [name for name in sure if mentions(name, f"{_AMOUNT} refund refunded")]
    return sure[0] if len(sure) == 1 else None


def _other_refund_columns(profile: OrderProfile, refunded: str | None, settings: Orders) -> list[Question]:
    columns = [name for name in _refund_columns(profile) if may_describe_a_line(name)]
    if refunded or settings.refunded is not None or profile.refunds or not columns:
        return []
    return [
        Question(
            f"Purchases count in full, although some have {listing(columns, 5)}.",
            f"If that is the amount refunded, add {setting('orders.refunded', columns[0])};"
            f" if not, {setting('orders.refunded', '')}.",
            (Ask("orders.refunded", (*columns, "")),),
        )
    ]


def _shown(marks: Iterable[tuple[str, str | None]]) -> list[str]:
    return [f"{column} is {value or 'set'}" for column, value in marks]


def _fate_choices(
    marks: Mapping[Fate, list[tuple[str, str | None]]], refunded: str | None, settings: Orders
) -> list[Choice]:
    choices = []
    if unpaid := _shown([*marks["cancelled"], *marks["failed"]]):
        basis: Basis = "certain" if settings.unpaid is None else "set"
        choices.append(Choice("unpaid orders", " or ".join(unpaid), basis, "orders.unpaid"))
    if returned := [refunded] if refunded else _shown(marks["refunded"]):
        basis = "certain" if settings.refunded is None else "set"
        choices.append(Choice("refunded orders", " or ".join(returned), basis, "orders.refunded"))
    return choices


def _are_they_paid(doubtful: Mapping[str, str], marks: Mapping[Fate, list[tuple[str, str | None]]]) -> Question:
    sure = [value or column for column, value in (*marks["cancelled"], *marks["failed"])]
    return Question(
        f"Purchases count in full, also those whose {listing(doubtful.values(), 5)}.",
        f"If they were not paid, add {setting('orders.unpaid', ','.join([*sure, *doubtful]))};"
        f" if they were, {setting('orders.unpaid', ','.join(sure))}.",
        (Ask("orders.unpaid", (*sure, *doubtful), several=True),),
    )


def _counted_twice(column: str) -> Question:
    return Question(
        f"Refunds are both events and the column {column} of purchases, and no order id tells if they are the same.",
        f"If they are, add {setting('orders.refunded', '')}; if not, {setting('orders.refunded', column)}.",
        (Ask("orders.refunded", (column, "")),),
    )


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
            " order's total, =total; if they are one purchase logged again, =repeats."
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
