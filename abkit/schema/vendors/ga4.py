"""The BigQuery export of Google Analytics 4 and Firebase."""

import re
from collections.abc import Sequence

from abkit.read import values
from abkit.read.table import Column
from abkit.schema.vendors import commerce
from abkit.schema.vendors.experiments import read_flags, read_variants
from abkit.schema.vendors.export import Preset
from abkit.schema.vendors.fields import NOTHING, Fields, first

# Firebase logs these by itself, with their value in millionths.
OF_STORES = {
    "in_app_purchase": "purchase",
    "app_store_subscription_convert": "purchase",
    "app_store_subscription_renew": "purchase",
    "app_store_refund": "refund",
}
# A day's tables, of which each replaces those before it.
STAGES = ("intraday_", "fresh_", "")


def read(fields: Fields) -> None:
    fields.use("timestamp", fields.at_top("event_timestamp"))
    fields.use("event", fields.at_top("event_name"))
    if fields.use("user_id", fields.at_top("user_pseudo_id")):
        storage = f"lower({fields.text(fields.named('privacy_info.analytics_storage'))})"
        fields.readings["no_consent"] = f"coalesce({storage} NOT IN ('yes', 'true', 'granted'), true)"
    outbound = fields.text(fields.named("outbound", "link_url", "link_domain"))
    if outbound != NOTHING and not fields.is_mapped("click"):
        fields.rename(f"{fields.is_named('click')} AND {outbound} IS NOT NULL", "outbound click")
    _read_experiments(fields)
    _read_sales(fields)
    _read_videos(fields)


def _read_experiments(fields: Fields) -> None:
    firebase = fields.matching(r"(^|\.)firebase_exp_\d+$")
    fields.hide(firebase)
    if packed := fields.named("exp_variant_string"):
        text = fields.label(packed)
        if fields.use("variant", packed, f"regexp_extract({text}, '[^-]*$')"):
            fields.use("experiment", (), f"regexp_extract({text}, '^(.*)-[^-]*$', 1)")
    else:
        read_variants(fields, fields.named("experiment_id"), fields.named("variant_id"))
    if firebase and ("variant" not in fields.config.columns or ("variant" in fields.readings and packed)):
        read_flags(fields, {name.rpartition(".")[2]: fields.label([name]) for name in firebase}, True)
        fields.notes.append("Users enter a Firebase experiment with their first event that has its firebase_exp_N.")


def _amount(fields: Fields, columns: Sequence[str]) -> str:
    """BigQuery writes a decimal point, whatever the number of decimals."""
    cells = [fields.table.columns[name] for name in columns]
    return first(values.number_text(Column(values.text(cell), "number")) for cell in cells)


def _read_sales(fields: Fields) -> None:
    def listed(*leaves: str) -> list[str]:
        return commerce.lists(fields, "^items", *leaves)

    products = commerce.Products(
        listed("item_id", "item_name", "promotion_id", "promotion_name"),
        listed("item_list_index", "index"),
        listed("price"),
        listed("quantity"),
        listed("item_revenue", "item_refund"),
    )
    single = fields.named("item_id") or fields.usual("item_id")
    commerce.read_items(fields, products, [*single, *fields.named("promotion_id", "video_url")])
    fields.use("order_id", fields.named("ecommerce.transaction_id", "transaction_id") or fields.usual("order_id"))

    columns = fields.named("ecommerce.purchase_revenue", "ecommerce.refund_value", "revenue")
    dollars = _amount(
        fields, fields.named("ecommerce.purchase_revenue_in_usd", "ecommerce.refund_value_in_usd", "event_value_in_usd")
    )
    value = _amount(fields, fields.named("value"))
    others = [f"CASE WHEN NOT {fields.is_named(*OF_STORES)} OR {dollars} IS NULL THEN {value} END"]
    if fields.slate:
        # A refund with no amount returns what was paid, not the list price.
        stated = commerce.Products(products.ids, (), (), (), products.amounts)
        others.append(commerce.as_text(commerce.basket(fields, stated)))
    followed = commerce.read_revenue(fields, columns, _amount(fields, columns), first(others))
    if followed and dollars != NOTHING:
        sale = fields.is_kind(*commerce.SALES)
        fields.readings["dollars"] = f"CASE WHEN {sale} THEN {commerce.double(dollars)} END"


def _read_videos(fields: Fields) -> None:
    if columns := fields.usual("watch_pct"):
        ends = f"CASE WHEN {fields.is_named('video_complete')} THEN '100' END"
        starts = f"CASE WHEN {fields.is_named('video_start')} THEN '0' END"
        reached = [fields.number(columns), starts]
        fields.use(
            "watch_pct", columns, first([ends, *reached] if columns == fields.named("video_percent") else reached)
        )


def replaced_tables(paths: Sequence[Sequence[str]]) -> list[bool]:
    """For each file, by its own name and those of its folders: whether a later table of its day replaces it."""
    tables = [_table(names) for names in paths]
    latest = dict(sorted(filter(None, tables)))
    return [bool(table and table[1] < latest[table[0]]) for table in tables]


def _table(names: Sequence[str]) -> tuple[tuple[str, str], int] | None:
    """Its property and day, and its stage."""
    dataset = next((match[0] for name in names if (match := re.match(r"analytics_\d+", name))), "")
    for name in names:
        if match := re.search(rf"(?<![a-z])events_({'|'.join(STAGES)})(\d{{8}})(\d{{12}})?(?!\d)", name.lower()):
            return (dataset, match[2]), STAGES.index(match[1])
    return None


PRESET = Preset(
    ("user_pseudo_id event_timestamp event_name",),
    ("event_params.",),
    read,
    {"video_start": "watch", "video_complete": "watch", **OF_STORES},
)
