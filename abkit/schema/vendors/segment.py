"""Segment's events, as JSON or as warehouse tables, by its e-commerce and A/B testing specifications."""

from abkit.schema.vendors import commerce
from abkit.schema.vendors.experiments import read_variants
from abkit.schema.vendors.export import Preset
from abkit.schema.vendors.fields import Fields


def read(fields: Fields) -> None:
    fields.use("timestamp", fields.at_top("timestamp") or fields.usual("timestamp"))
    fields.use("user_id", fields.at_top("user_id"))
    fields.use("device_id", fields.at_top("anonymous_id"))
    fields.use("event", fields.at_top("event", "type"))
    fields.use("event_id", fields.at_top("message_id", "id"))
    read_variants(
        fields, fields.named("experiment_name", "experiment_id"), fields.named("variation_name", "variation_id")
    )
    products = commerce.usual_products(fields)
    commerce.read_items(fields, products, fields.named("product_id", "item_id", "sku", "promotion_id"))

    net, gross = fields.named("revenue"), fields.named("total")
    columns = [*net, *gross] or fields.usual("revenue")
    followed = commerce.read_revenue(fields, columns, fields.number(columns), commerce.usual_amount(fields, products))
    if followed and gross:
        # A total holds tax and shipping, and a refund often gives nothing else.
        comparable = f"{fields.is_kind('purchase')} OR {fields.number(net)} IS NULL"
        fields.readings["gross"] = f"CASE WHEN {comparable} THEN abs({commerce.double(fields.number(gross))}) END"


PRESET = Preset(("anonymous_id message_id", "anonymous_id received_at"), ("properties.",), read)
