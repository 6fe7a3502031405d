"""Snowplow's events: structured ones, and e-commerce actions with their entities."""

from abkit.errors import InputError
from abkit.schema.vendors import commerce
from abkit.schema.vendors.experiments import read_variants
from abkit.schema.vendors.export import Preset
from abkit.schema.vendors.fields import Fields, first

# A warehouse has a column for each version of a schema.
ENTITY = r"snowplow_ecommerce_(?:{})(?:_\d+)*"


def read(fields: Fields) -> None:
    if fields.table.frame is not None and fields.matching("snowplow_ecommerce_"):
        raise InputError(f"{fields.table.label}: a Spark frame's entities are not read. Pass it as Parquet files.")
    fields.use("timestamp", fields.at_top("derived_tstamp", "collector_tstamp"))
    fields.use("user_id", fields.at_top("user_id"))
    fields.use("device_id", fields.at_top("domain_userid"))
    _read_event(fields)
    read_variants(fields, (), ())

    def entity(schema: str, leaf: str) -> list[str]:
        return commerce.lists(fields, ENTITY.format(schema), leaf)

    products = commerce.Products(
        [*entity("product", "id"), *entity("promotion", "id")],
        [*entity("product", "position"), *entity("promotion", "position")],
        entity("product", "price"),
        entity("product", "quantity"),
    )
    commerce.read_items(fields, products, fields.named("ti_sku", "item_id"))
    sale = "refund|transaction"
    for role, columns in {
        "order_id": [*entity(sale, "transaction_id"), *fields.named("tr_orderid")],
        "currency": [*entity(sale, "currency"), *fields.named("tr_currency")],
    }.items():
        fields.use(role, columns or fields.usual(role), fields.text(columns))
    amounts = [*entity("refund", "refund_amount"), *entity("transaction", "revenue"), *fields.named("tr_total")]
    amounts = amounts or fields.usual("revenue")
    commerce.read_revenue(fields, amounts, fields.number(amounts), fields.number(fields.named("value")))


def _read_event(fields: Fields) -> None:
    actions = fields.matching(rf"^unstruct_event_.*{ENTITY.format('action')}\.type$")
    whole = fields.named("unstruct_event.data.data.type")
    names = fields.at_top("se_action", "event_name", "event")
    schema = fields.text(fields.named("unstruct_event.data.schema"))
    action = (
        [f"CASE WHEN {schema} LIKE '%/snowplow_ecommerce_action/%' THEN {fields.label(whole)} END"] if whole else []
    )
    fields.use("event", [*actions, *whole, *names], first([fields.label(actions), *action, fields.label(names)]))


PRESET = Preset(
    ("domain_userid collector_tstamp", "domain_userid derived_tstamp"),
    (),
    read,
    {"list_view": "impression", "list_click": "click", "promo_view": "impression", "promo_click": "click"},
)
