"""Made-up rows with the fields of each vendor's specification. `at` is seconds since the start."""

import json
import uuid
from datetime import UTC, datetime

EPOCH = 1767600000


def clock(at, form="%Y-%m-%dT%H:%M:%S.000Z"):
    return datetime.fromtimestamp(EPOCH + at, UTC).strftime(form)


def new_id():
    return str(uuid.uuid4())


def segment_product(name, position=1, price=19, quantity=1):
    about = {"category": "Toys", "name": f"Toy {name}", "brand": "Acme", "variant": f"colour {name}", "coupon": "MAY"}
    links = {"url": f"/p/{name}", "image_url": f"/p/{name}.jpg"}
    counts = {"price": price, "quantity": quantity, "position": position}
    return {"product_id": name, "sku": f"sku-{name}", **about, **counts, **links}


def segment_row(at, device, event, user=None, **properties):
    context = {
        "app": {"name": "Shop", "version": "5.1"},
        "device": {"id": device, "model": f"phone {device}", "type": "ios"},
        "library": {"name": "analytics.js", "version": "4.1"},
        "groupId": "g1",
        "traits": {"revenue": 9000, "currency": "CHF"},
    }
    times = dict.fromkeys(("timestamp", "originalTimestamp", "sentAt", "receivedAt"), clock(at))
    ids = {"anonymousId": device, "userId": user, "messageId": new_id()}
    return {"type": "track", "event": event, **ids, **times, "context": context, "version": 2, "properties": properties}


def posthog_row(at, user, event, device=None, identified=False, **properties):
    own = {"$lib": "web", "$os": "iOS", "$device_id": device or user, "$is_identified": identified, "distinct_id": user}
    own |= {"$user_id": user} if identified else {}
    own |= {"$insert_id": new_id(), "$time": EPOCH + at, "$set": {"revenue": 9000}, "$active_feature_flags": ["e"]}
    unused = {"elements": "[]", "set": "{}", "set_once": "{}", "team_id": 1, "ip": None, "site_url": ""}
    times = {"timestamp": clock(at), "bq_ingested_timestamp": clock(at + 9)}
    row = {"uuid": new_id(), "event": event, "distinct_id": user, "properties": json.dumps(own | properties)}
    return row | times | unused


def mixpanel_row(at, device, event, user=None, insert=None, **properties):
    ids = {"distinct_id": user or f"$device:{device}", "$device_id": device, "$insert_id": insert or new_id()}
    own = {"time": EPOCH + at, "mp_lib": "web", "$model": f"phone {device}", "mp_processing_time_ms": EPOCH * 1000}
    return {"event": event, "properties": ids | ({"$user_id": user} if user else {}) | own | properties}


def as_pipeline(row):
    own = dict(row["properties"])
    top = {name.lstrip("$"): own.pop(name, None) for name in ("$device_id", "distinct_id", "$insert_id", "$user_id")}
    return top | {"event_name": row["event"], "time": clock(own.pop("time") - EPOCH), "properties": own}


def amplitude_row(at, user, event, properties, **top):
    times = ("event_time", "client_event_time", "client_upload_time", "server_received_time", "server_upload_time")
    ids = {"amplitude_id": user, "user_id": None, "device_id": f"d{user}", "uuid": new_id(), "$insert_id": new_id()}
    own = {"app": 1, "event_id": 1, "session_id": -1, "platform": "Web", "version_name": "2", "paying": None}
    groups = {"groups": {}, "group_properties": {}, "data": {}, "user_properties": {"revenue": 9000}}
    stamps = dict.fromkeys(times, clock(at, "%Y-%m-%d %H:%M:%S.000000"))
    return ids | stamps | own | groups | {"event_type": event, "event_properties": properties} | top


def ga4_pairs(pairs):
    slots = {str: "string_value", int: "int_value", float: "double_value"}
    empty = dict.fromkeys([*slots.values(), "float_value"])
    return [{"key": key, "value": empty | {slots[type(value)]: value}} for key, value in pairs.items()]


def ga4_item(name, **own):
    texts = "item_brand item_variant item_category coupon affiliation location_id item_list_id item_list_name"
    texts += " item_list_index promotion_id promotion_name creative_name creative_slot"
    numbers = "price_in_usd quantity item_revenue_in_usd item_revenue item_refund_in_usd item_refund"
    blank = dict.fromkeys(texts.split(), "(not set)") | dict.fromkeys(numbers.split())
    return blank | {"item_id": name, "item_name": f"Toy {name}", "price": 7.0, "item_params": []} | own


def ga4_row(at, user, event, items=(), ecommerce=None, flags=None, dollars=None, **params):
    money = [f"{name}{usd}" for name in ("purchase_revenue", "refund_value", "tax_value") for usd in ("", "_in_usd")]
    consent = "Yes" if user else "No"
    return {
        "event_date": "20260105",
        "event_timestamp": str((EPOCH + at) * 10**6),
        "event_name": event,
        "event_params": ga4_pairs({"ga_session_id": 1, "page_location": "/"} | params),
        "event_value_in_usd": dollars,
        "event_bundle_sequence_id": at,
        "user_id": None,
        "user_pseudo_id": user,
        "privacy_info": {"analytics_storage": consent, "ads_storage": consent, "uses_transient_token": "No"},
        "user_properties": ga4_pairs(flags or {}),
        "user_first_touch_timestamp": str(EPOCH * 10**6),
        "user_ltv": {"revenue": 9000.0, "currency": "USD"},
        "device": {"category": "mobile", "mobile_model_name": "phone", "web_info": {"browser": "Safari"}},
        "geo": {"country": "France"},
        "app_info": {"id": "shop", "version": "5.1"},
        "traffic_source": {"name": "(direct)", "medium": "(none)", "source": "(direct)"},
        "stream_id": "1",
        "platform": "WEB",
        "ecommerce": dict.fromkeys(money) | {"transaction_id": "(not set)"} | (ecommerce or {}),
        "items": list(items),
    }


def snowplow_product(name, position=1, price=10, quantity=1):
    about = {"name": f"Toy {name}", "category": "toys", "size": "M", "variant": f"colour {name}", "brand": "Acme"}
    stock = {"list_price": 99, "currency": "EUR", "inventory_status": "in stock", "creative_id": None}
    return {"id": name, "price": price, "quantity": quantity, "position": position} | about | stock


def snowplow_row(at, user, action, form, tests=(), **entities):
    """`form` is "nested" or "text" for a warehouse's columns, or "enriched" for the two self-describing ones."""
    times = dict.fromkeys(("collector_tstamp", "derived_tstamp"), clock(at, "%Y-%m-%d %H:%M:%S.000"))
    row = {"app_id": "shop", "event": "unstruct", "event_id": new_id(), "user_id": None, "domain_userid": user, **times}
    row |= dict.fromkeys(("se_action", "se_label", "tr_orderid", "tr_total", "tr_currency", "ti_sku", "ti_price"))
    row |= {"event_name": "snowplow_ecommerce_action", "event_version": "1-0-2"}
    vendor, data = "com.snowplowanalytics.snowplow.ecommerce", {"type": action, "name": "related"}
    schemas = {f"{vendor}/{name}": found for name, found in entities.items()} | {"com.acme/ab_test": list(tests)}
    if form == "enriched":
        each = [{"schema": f"iglu:{name}/jsonschema/1-0-0", "data": one} for name in schemas for one in schemas[name]]
        event = {"schema": f"iglu:{vendor}/snowplow_ecommerce_action/jsonschema/1-0-2", "data": data}
        held = {"contexts": {"schema": "iglu:c", "data": each}, "unstruct_event": {"schema": "iglu:u", "data": event}}
    else:
        held = {f"contexts_{name}_1": found for name, found in schemas.items()}
        held[f"unstruct_event_{vendor}_snowplow_ecommerce_action_1"] = data
        held = {name.replace(".", "_").replace("/", "_"): value for name, value in held.items()}
    return row | (held if form == "nested" else {name: json.dumps(value) for name, value in held.items()})
