"""The export schemas of analytics vendors. A role with several columns takes the first that has a value."""

from dataclasses import dataclass, replace

from abkit.sources.roles import find
from abkit.sources.table import Column, Table


@dataclass(frozen=True)
class Preset:
    """`marks` are columns of which any one set identifies the vendor. Names are separated by commas."""

    marks: tuple[str, ...]
    columns: dict[str, str]


PRESETS = {
    "ga4": Preset(
        ("user_pseudo_id, event_timestamp, event_name",),
        {
            "timestamp": "event_timestamp",
            "user_id": "user_pseudo_id",
            "event": "event_name",
            "item_id": "items.item_id, event_params.item_id",
            "revenue": "ecommerce.purchase_revenue, ecommerce.refund_value, event_params.value",
            "order_id": "ecommerce.transaction_id, event_params.transaction_id",
            "variant": "exp_variant_string.variant, variant, variant_id",
            "experiment": "exp_variant_string.experiment, experiment, experiment_id",
        },
    ),
    "segment": Preset(
        ("anonymous_id, message_id", "anonymous_id, received_at"),
        {
            "timestamp": "timestamp",
            "user_id": "user_id",
            "device_id": "anonymous_id",
            "event": "event, type",
            "event_id": "message_id, id",
            "item_id": "products.product_id, properties.product_id, product_id, item_id",
            "revenue": "properties.revenue, revenue, total",
            "variant": "variation_name, variation_id, variant",
            "experiment": "experiment_name, experiment_id, experiment",
        },
    ),
    "snowplow": Preset(
        ("domain_userid, collector_tstamp", "domain_userid, derived_tstamp"),
        {
            "timestamp": "derived_tstamp, collector_tstamp",
            "user_id": "user_id",
            "device_id": "domain_userid",
            "event": "se_action, event_name, event",
            "item_id": "ti_sku, item_id",
            "revenue": "tr_total",
            "order_id": "tr_orderid",
            "currency": "tr_currency",
        },
    ),
    "amplitude": Preset(
        ("amplitude_id, event_type",),
        {
            "timestamp": "event_time",
            "user_id": "amplitude_id",
            "event": "event_type",
            "event_id": "$insert_id, uuid",
            "revenue": "event_properties.$revenue, revenue",
            "variant": "event_properties.[Experiment] Variant, variant",
            "experiment": "event_properties.[Experiment] Flag Key, flag_key, experiment",
        },
    ),
    "posthog": Preset(
        ("distinct_id, uuid, event, timestamp",),
        {
            "timestamp": "timestamp",
            "user_id": "person_id, distinct_id",
            "event": "event",
            "event_id": "uuid",
            "variant": "$feature_flag_response, variant",
            "experiment": "$feature_flag, experiment",
        },
    ),
    "mixpanel": Preset(
        ("properties.distinct_id, properties.time",),
        {
            "timestamp": "properties.time, time",
            "user_id": "properties.distinct_id, distinct_id",
            "event": "event, event_name",
            "event_id": "$insert_id",
            "variant": "Variant name, variant",
            "experiment": "Experiment name, experiment",
        },
    ),
}

# Amplitude's own name for an exposure, which no general rule would find.
EVENT_NAMES = {"[Experiment] Exposure": "assignment"}


def detect(table: Table) -> str | None:
    for name, preset in PRESETS.items():
        if any(all(find(table, column) for column in mark.split(", ")) for mark in preset.marks):
            return name
    return None


def apply(name: str, table: Table) -> tuple[Table, dict[str, list[str]]]:
    """The table with any columns that the vendor packs into one, and the roles that the preset fills."""
    for packed in find(table, "exp_variant_string")[:1]:
        value = table.columns[packed].sql
        split = {
            "exp_variant_string.experiment": Column(f"regexp_extract({value}, '^(.*)-[^-]*$', 1)"),
            "exp_variant_string.variant": Column(f"regexp_extract({value}, '[^-]*$')"),
        }
        table = replace(table, columns={k: v for k, v in table.columns.items() if k != packed} | split)
    roles = {
        role: list(dict.fromkeys(found for column in columns.split(", ") for found in find(table, column)[:1]))
        for role, columns in PRESETS[name].columns.items()
    }
    return table, {role: found for role, found in roles.items() if found or role == "user_id"}
