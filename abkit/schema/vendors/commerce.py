"""The products and the amount of a vendor's row."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from abkit.errors import InputError
from abkit.read import values
from abkit.read.table import Column
from abkit.schema.vendors.export import SLATE, SLOT
from abkit.schema.vendors.fields import NOTHING, Fields, first

SALES = ("purchase", "refund")


@dataclass(frozen=True)
class Products:
    """The list columns for each field of a row's products, the surest first. An amount is for the whole quantity."""

    ids: Sequence[str]
    positions: Sequence[str]
    prices: Sequence[str]
    quantities: Sequence[str]
    amounts: Sequence[str] = ()


def lists(fields: Fields, parent: str, *leaves: str) -> list[str]:
    """The list columns with these last parts, under a path that ends in the pattern `parent`."""
    columns = (name for leaf in leaves for name in fields.matching(rf"{parent}\.{leaf}$"))
    return [name for name in columns if fields.is_list(name)]


def usual_products(fields: Fields) -> Products:
    """The `products` of Segment's specification, which the other vendors' users send too."""
    if fields.table.frame is not None and fields.named("products"):
        raise InputError(f"{fields.table.label}: a Spark frame's products are not read. Pass it as Parquet files.")
    parent = f"^({'|'.join(map(re.escape, (*fields.preset.properties, 'properties_')))})?(products|items)"
    return Products(
        lists(fields, parent, "product_?id", "item_?id", "sku", "id"),
        lists(fields, parent, "position"),
        lists(fields, parent, "price"),
        lists(fields, parent, "quantity"),
        lists(fields, parent, "revenue"),
    )


def double(text: str) -> str:
    return f"TRY_CAST({text} AS DOUBLE)"


def as_text(number: str) -> str:
    """SQL for a computed amount, as `raw_events` holds amounts."""
    return values.number_text(Column(f"round({number}, 9)", "number"))


def _at(fields: Fields, columns: Sequence[str], place: str) -> list[str]:
    return [f"{fields.table.columns[name].sql}[{place}]" for name in columns]


def _worth(fields: Fields, products: Products, place: str) -> str:
    price, quantity = (double(first(_at(fields, columns, place))) for columns in (products.prices, products.quantities))
    return f"abs(coalesce({double(first(_at(fields, products.amounts, place)))}, {price} * coalesce({quantity}, 1)))"


def basket(fields: Fields, products: Products) -> str:
    """SQL for what a row's products are worth together, which is null unless that is known of each."""
    if not products.ids or not (products.prices or products.amounts):
        return "CAST(NULL AS DOUBLE)"
    each = f"list_transform(range(1, len({SLATE}) + 1), lambda place: {_worth(fields, products, 'place')})"
    return f"list_reduce(list_prepend(CAST(0 AS DOUBLE), {each}), lambda so_far, part: so_far + part)"


def read_items(fields: Fields, products: Products, single: Sequence[str], position: Sequence[str] = ()) -> None:
    """A row of the funnel becomes a row for each product. Other events stay one row, so that they count once.

    `single` and `position` are the columns of events that name one item outside any list.
    """
    if not products.ids:
        fields.use("item_id", single or fields.usual("item_id"))
        fields.use("position", position or fields.usual("position"))
        return
    single = single or fields.usual("item_id")
    position = position or fields.usual("position")
    item = first(values.label(Column(cell)) for cell in _at(fields, products.ids, SLOT))
    in_list = f"CASE WHEN {SLATE} IS NOT NULL THEN {item} END"
    if not fields.use("item_id", [*dict.fromkeys([*products.ids, *single])], first([in_list, fields.text(single)])):
        return
    cells = [fields.table.columns[name].sql for name in products.ids]
    listed = first(f"CASE WHEN len({cell}) > 0 THEN {cell} END" for cell in cells)
    in_funnel = fields.is_kind("impression", "click", "watch", *SALES)
    fields.slate = f"CASE WHEN len({listed}) = 1 OR {in_funnel} THEN {listed} END"
    in_product = double(first(_at(fields, products.positions, SLOT)))
    beside = double(fields.text(position))
    place = f"""CASE WHEN {SLATE} IS NULL THEN {beside}
        ELSE coalesce({in_product}, CASE WHEN len({SLATE}) = 1 THEN {beside} END, {SLOT}) END"""
    fields.use("position", [*products.positions, *position], f"TRY_CAST({place} AS INTEGER)")
    # An order's amount is divided by its number of products later on.
    share = f"{_worth(fields, products, SLOT)} * len({SLATE}) / nullif({basket(fields, products)}, 0)"
    fields.readings["weight"] = f"CASE WHEN {fields.is_kind(*SALES)} THEN {share} END"


def priced(price: str, quantity: str) -> str:
    """SQL for price times quantity. If either is no plain number, the text that results sets its row aside."""
    if NOTHING in (price, quantity):
        return price
    product = as_text(f"{double(price)} * {double(quantity)}")
    return f"""CASE WHEN {quantity} IS NULL OR {double(quantity)} = 1 THEN {price}
        ELSE coalesce({product}, {price} || ' times ' || {quantity}) END"""


def read_revenue(fields: Fields, columns: Sequence[str], amount: str, on_sales: str) -> bool:
    """`amount` is SQL over `columns`. Purchases and refunds that lack it take `on_sales`.

    On other events nothing was paid, so a value that is no amount is no fault.
    """
    if amount == on_sales == NOTHING:
        return fields.use("revenue", columns)
    sale = fields.is_kind(*SALES)
    number = f"{double(amount)} >= 0 AND {double(amount)} < 1e15"
    reading = f"CASE WHEN {sale} THEN {first([amount, on_sales])} WHEN {number} THEN {amount} END"
    if followed := fields.use("revenue", columns, reading):
        fields.notes += [] if columns else ["A purchase's amount is its value, or else price times quantity."]
    return followed


def usual_amount(fields: Fields, products: Products) -> str:
    """SQL for the amount of a sale that names no revenue. A refund then returns what was paid, not the list price."""
    listed = [priced(fields.number(fields.named("price")), fields.number(fields.named("quantity", "qty")))]
    listed += [as_text(basket(fields, products))] if products.ids and fields.slate else []
    bought = f"CASE WHEN {fields.is_kind('purchase')} THEN {first(listed)} END" if first(listed) != NOTHING else NOTHING
    refunded = (
        listed[0]
        if listed[0] == NOTHING
        else f"CASE WHEN {fields.text(fields.usual('order_id'))} IS NULL THEN {listed[0]} END"
    )
    return first([fields.number(fields.named("value")), bought, refunded])


def read_usual_commerce(fields: Fields) -> None:
    """For a vendor that leaves the names of products and amounts to its users."""
    products = usual_products(fields)
    read_items(fields, products, ())
    columns = fields.usual("revenue")
    read_revenue(fields, columns, fields.number(columns), usual_amount(fields, products))
