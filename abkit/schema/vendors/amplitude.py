"""Amplitude's event export."""

import re

from abkit.config.settings import names
from abkit.names import key
from abkit.schema.vendors import commerce
from abkit.schema.vendors.experiments import read_flags, read_variants
from abkit.schema.vendors.export import Preset
from abkit.schema.vendors.fields import NOTHING, Fields, first
from abkit.schema.vocabulary import SALE

RECEIPTS = {"verified": "verified_revenue", "unverified": "unverified_revenue"}
ASSIGNMENT = "[Experiment] Assignment"
EXPOSURE = "[Experiment] Exposure"
FLAG = r"^event_properties\.(?:\[Experiment\] )?(.+)\.variant$"


def read(fields: Fields) -> None:
    fields.use("timestamp", fields.at_top("event_time"))
    fields.use("event", fields.at_top("event_type"))
    users = fields.at_top("amplitude_id")
    if fields.use("user_id", users):
        account = fields.text(fields.at_top("user_id"))
        fields.link(known=f"{account} IS NOT NULL", anonymous="true", device=fields.text(fields.at_top("device_id")))
    inserts = fields.at_top("$insert_id")
    uuids = fields.at_top("uuid")
    own_insert = f"{fields.text(inserts)} || ' ' || {fields.text(users)}"
    fields.use("event_id", [*inserts, *uuids], first([own_insert, fields.text(uuids)]) if inserts else None)
    _read_experiments(fields)
    _read_sales(fields)


def _read_experiments(fields: Fields) -> None:
    flags = {name: re.sub(FLAG, r"\1", name) for name in fields.matching(FLAG) if "[Experiment]" in name}
    fields.hide([*flags, *fields.matching(r"^user_properties\..*\[Experiment\] |\[Experiment\] .*\.details$")])
    variants = fields.named("[Experiment] Variant")
    read_variants(fields, fields.named("[Experiment] Flag Key", "flag_key"), variants)
    chosen = "variant" in fields.config.columns and "variant" not in fields.readings
    if "variant" in fields.readings:
        fields.readings["variant"] = f"nullif({fields.readings['variant']}, 'off')"
    if not chosen:
        exposure = fields.is_named(EXPOSURE, "$exposure")
        variant = fields.readings.get("variant", NOTHING)
        fields.rename(f"{exposure} AND {variant} IS NULL", "exposure outside an experiment")
    if flags and not chosen and (fields.is_mapped(ASSIGNMENT) or "assignment" not in fields.config.events):
        read_flags(fields, {flag: f"nullif({fields.label([name])}, 'off')" for name, flag in flags.items()}, False)
        fields.notes.append(f"Each flag of an {ASSIGNMENT} is an assignment, unless its variant is 'off'.")
        # The row itself names no experiment, so it must not date the user's entry into any.
        fields.rename(fields.is_named(ASSIGNMENT), "flags evaluated")


def _read_sales(fields: Fields) -> None:
    """Any event with Amplitude's revenue properties is a sale, and a negative one is a refund."""
    revenues = fields.matching(r"^event_properties\.\$revenue$")
    prices = fields.matching(r"^event_properties\.\$price$")
    reported = first(
        [fields.number(revenues), commerce.priced(fields.number(prices), fields.number(fields.named("$quantity")))]
    )
    columns = list(dict.fromkeys([*revenues, *(fields.named("revenue") or fields.usual("revenue"))]))
    amount = first([reported, fields.number(columns)])
    if reported != NOTHING:
        _name_sales(fields, reported)
    returned = f"({commerce.double(amount)} < 0 OR lower({fields.text(fields.named('$revenueType'))}) = 'refund')"
    fields.rename(f"{returned} AND {fields.is_kind('purchase')}", "refund")
    products = commerce.usual_products(fields)
    commerce.read_items(fields, products, fields.named("$productId", "item_id", "product_id"))
    commerce.read_revenue(fields, columns, amount, commerce.usual_amount(fields, products))


def _name_sales(fields: Fields, reported: str) -> None:
    """`receipt` says which a row is: an SDK's sale, a receipt, or a sale under the app's own name."""
    chosen = [*map(key, names(fields.config.events.get("purchase", ())))]
    if any(map(fields.is_mapped, RECEIPTS.values())) or (
        "purchase" in fields.config.events and key(SALE) not in chosen
    ):
        return
    kinds = {kind: fields.is_named(name) for kind, name in ({"sale": SALE} | RECEIPTS).items()}
    other = fields.is_kind("assignment", "impression", "click", "watch", "refund")
    is_purchase = f"{reported} IS NOT NULL AND {fields.is_kind('purchase')}"
    kinds["own"] = is_purchase if chosen else f"({is_purchase} OR {commerce.double(reported)} <> 0 AND NOT {other})"
    cases = " ".join(f"WHEN {condition} THEN '{kind}'" for kind, condition in kinds.items())
    fields.readings["receipt"] = f"CASE {cases} END"
    fields.rename(f"CASE {cases} END IS NOT NULL", SALE)
    fields.notes.append("Events with $revenue or $price are purchases, and those with a negative one are refunds.")


PRESET = Preset(("amplitude_id event_type",), ("event_properties.",), read, {EXPOSURE: "assignment"})
