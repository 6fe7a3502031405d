"""Exports that follow each vendor's specification give the values that the vendor means."""

import json
from pathlib import Path

import pandas as pd
import pytest

from tests.events.vendor_rows import (
    amplitude_row,
    as_pipeline,
    ga4_item,
    ga4_row,
    mixpanel_row,
    posthog_row,
    segment_product,
    segment_row,
    snowplow_product,
    snowplow_row,
)
from tests.support import analyze, case, checks, metrics, write

pytestmark = pytest.mark.slow

ARMS = {"a": "control", "b": "test"}


def save(rows, name="export.json"):
    Path("logs").mkdir(exist_ok=True)
    path = Path("logs", name)
    if name.endswith("json"):
        path.write_text("\n".join(map(json.dumps, rows)))
    elif name.endswith("csv"):
        pd.DataFrame(rows).to_csv(path, index=False)
    else:
        pd.DataFrame(rows).to_parquet(path)


def run(rows, name="export.json", **options):
    save(rows, name)
    result = analyze("logs", **options)
    assert result["problems"] == []
    assert result["rows"]["read"] >= len(rows)
    return result


def values(result, *names):
    return [pytest.approx(metrics(result)[name]["value"]) for name in names]


def users(result):
    return {own["name"]: {arm["name"]: arm["users"] for arm in own["variants"]} for own in result["experiments"]}


def segment_entries():
    test = {"experiment_id": "17", "experiment_name": "e"}
    return [
        segment_row(0, user, "Experiment Viewed", variation_id=f"v{user}", variation_name=variant, **test)
        for user, variant in ARMS.items()
    ]


def segment_order(**amounts):
    products = [segment_product("x", price=19), segment_product("y", price=3, quantity=2)]
    extras = {"shipping": 3, "tax": 2, "discount": 2.5, "coupon": "MAY", "currency": "USD", "affiliation": "Shop"}
    return segment_row(5, "b", "Order Completed", "ann", order_id="o1", products=products, **extras, **amounts)


def segment_browsing(encode=list):
    shown = encode([segment_product(name, place) for place, name in enumerate("wxyz", 5)])
    rows = [segment_row(1, user, "Product List Viewed", list_id="l", category="Toys", products=shown) for user in ARMS]
    rows += [segment_row(2, "b", event, **segment_product("x", 6)) for event in ("Product Clicked", "Product Viewed")]
    banner = {"promotion_id": "p", "creative": "top", "name": "Sale", "position": "home_top"}
    return rows + [segment_row(3, "b", event, **banner) for event in ("Promotion Viewed", "Promotion Clicked")]


@pytest.mark.parametrize("encode", [list, json.dumps])
def test_segment_list_is_an_impression_for_each_product(encode):
    at_six = {"type": "count", "where": "event = 'impression' AND position = 6"}
    result = run(segment_entries() + segment_browsing(encode), config={"metrics": {"at_six": at_six}})
    assert values(result, "ctr", "at_six") == [0.25, 1]
    assert users(result) == {"e": {"control": 1, "test": 1}}
    assert "revenue_per_user" not in metrics(result)


def save_warehouse(rows, extension):
    for event in {row["event"] for row in rows}:
        name = event.lower().replace(" ", "_")
        table = [
            {"id": row["messageId"], "anonymous_id": row["anonymousId"], "user_id": row["userId"], "event": name}
            | {"event_text": event, "received_at": row["receivedAt"], "timestamp": row["timestamp"]}
            | {key: json.dumps(cell) if key == "products" else cell for key, cell in row["properties"].items()}
            for row in rows
            if row["event"] == event
        ]
        save(table, f"{name}.{extension}")


@pytest.mark.parametrize("extension", ["csv", "parquet", "json"])
def test_segment_warehouse_has_a_table_for_each_event(extension):
    refund = segment_row(6, "b", "Order Refunded", "ann", order_id="o1", total=13.75)
    save_warehouse(
        [*segment_entries(), *segment_browsing(), segment_order(revenue=22.5, total=27.5), refund], extension
    )
    assert values(analyze("logs"), "ctr", "revenue_per_user", "average_order_value") == [0.25, 11.25, 22.5]


def test_segment_file_with_no_exposure_has_no_variant():
    save(segment_entries(), "monday.json")
    result = run([{"channel": "web"} | row for row in segment_browsing()])
    assert users(result) == {"e": {"control": 1, "test": 1}}


@pytest.mark.parametrize(
    ("refund", "left"),
    [({"total": 27.5}, 0), ({"total": 30}, 0), ({}, 0), ({"total": 5.5}, 18), ({"total": 12, "revenue": 10}, 12.5)],
)
def test_segment_refund_returns_revenue_without_tax_and_shipping(refund, left):
    order = segment_order(revenue=22.5, total=27.5)
    products = order["properties"]["products"]
    back = segment_row(6, "b", "Order Refunded", "ann", order_id="o1", currency="USD", products=products, **refund)
    assert values(run([*segment_entries(), order, back]), "revenue_per_user") == [left]


def test_order_is_shared_among_its_products_by_their_worth():
    shown = segment_row(1, "b", "Product List Viewed", products=[segment_product("y")])
    result = run([*segment_entries(), shown, segment_order(revenue=50)])
    assert values(result, "revenue_per_user", "attributed_revenue_per_user") == [50, 12]


def test_cart_with_several_products_is_one_event():
    cart = segment_row(1, "b", "Cart Viewed", products=[segment_product(name) for name in "xyz"])
    carts = {"type": "count", "where": "event_name = 'Cart Viewed'"}
    assert values(run([*segment_entries(), cart], config={"metrics": {"carts": carts}}), "carts") == [1]


def flag_call(at, user, response, flag="e", **own):
    answer = {"$feature_flag": flag, "$feature_flag_response": response, f"$feature/{flag}": response}
    return posthog_row(at, user, "$feature_flag_called", **answer, **own)


def test_posthog_false_is_not_enrolled():
    rows = [flag_call(0, user, False) for user in "abc"] + [flag_call(0, "a", True, "dark-mode")]
    rows += [flag_call(5, user, variant) for user, variant in ARMS.items()]
    rows += [posthog_row(at, "b", "purchase", revenue=revenue) for at, revenue in ((2, 100), (7, 4))]
    result = run(rows)
    assert users(result) == {"e": {"control": 1, "test": 1}}
    assert checks(result)["crossover"]["status"] == "pass"
    assert values(result, "revenue_per_user") == [4]


def test_posthog_flag_on_every_event_is_no_segment():
    result = run(
        [flag_call(n, f"u{n}", ("control", "test")[n % 2]) for n in range(200)] + [posthog_row(9, "u1", "buy")]
    )
    assert [name for name, check in checks(result).items() if check["status"] == "fail"] == []


SIGN_INS = {
    "identify": [posthog_row(1, "ann", "$identify", "other", True, **{"$anon_distinct_id": "b"})],
    "device": [posthog_row(1, "ann", "$pageview", "b", True)],
    "alias": [posthog_row(1, "ann", "$create_alias", "other", True, alias="b")],
    "chain": [
        posthog_row(1, "mail", "$identify", "b", True, **{"$anon_distinct_id": "b"}),
        posthog_row(2, "ann", "$create_alias", "other", True, alias="mail"),
    ],
    "person": [posthog_row(1, user, "$pageview") | {"person_id": "p"} for user in ("b", "ann")],
}


@pytest.mark.parametrize("way", SIGN_INS)
def test_posthog_visitor_who_signs_in_is_one_user(way):
    rows = [flag_call(0, user, variant) for user, variant in ARMS.items()]
    result = run([*rows, *SIGN_INS[way], posthog_row(5, "ann", "purchase", "laptop", True, revenue=3)])
    assert values(result, "conversion") == [1]


def test_users_who_share_a_device_stay_apart():
    rows = [flag_call(0, user, variant, device="family", identified=True) for user, variant in ARMS.items()]
    rows += [
        posthog_row(1, "family", "purchase", revenue=50),
        posthog_row(2, "b", "purchase", "family", True, revenue=3),
    ]
    result = run(rows)
    assert users(result) == {"e": {"control": 1, "test": 1}}
    assert values(result, "revenue_per_user") == [3]


def mixpanel_entries(insert=None):
    return [
        mixpanel_row(0, user, "$experiment_started", insert=insert, **{"Experiment name": "e", "Variant name": variant})
        for user, variant in ARMS.items()
    ]


@pytest.mark.parametrize("form", [dict, as_pipeline])
def test_mixpanel_visitor_who_signs_in_is_one_user(form):
    result = run([form(row) for row in [*mixpanel_entries(), mixpanel_row(5, "b", "Purchase", "ann", Amount=5.0)]])
    assert users(result) == {"e": {"control": 1, "test": 1}}
    assert values(result, "conversion", "revenue_per_user") == [1, 5]


def test_mixpanel_identify_joins_two_devices():
    identify = mixpanel_row(1, "c", "$identify", "ann", **{"$identified_id": "ann", "$anon_id": "$device:b"})
    assert values(run([*mixpanel_entries(), identify, mixpanel_row(5, "c", "Purchase", "ann")]), "conversion") == [1]


def test_mixpanel_identity_mappings_join_ids():
    save([{"distinct_id": "$device:b", "resolved_distinct_id": "ann"}], "mappings.json")
    rows = [*mixpanel_entries(), mixpanel_row(5, "c", "Purchase", "ann")]
    assert values(run([as_pipeline(row) for row in rows]), "conversion") == [1]


@pytest.mark.parametrize("form", [dict, as_pipeline])
def test_mixpanel_duplicate_has_the_same_user_and_time_too(form):
    bought = [mixpanel_row(at, "b", "Purchase", insert="same", revenue=2) for at in (5, 5, 6)]
    result = run([form(row) for row in mixpanel_entries("same") + bought])
    assert (result["rows"]["duplicate"], values(result, "revenue_per_user")) == (1, [4])


def amplitude_assignment(at, user, **flags):
    properties = {f"[Experiment] {flag}.variant": variant for flag, variant in flags.items()}
    properties |= {f"[Experiment] {flag}.details": "v3 rule:all" for flag in flags}
    own = {f"[Experiment] {flag}": variant for flag, variant in flags.items() if variant != "off"}
    return amplitude_row(at, user, "[Experiment] Assignment", properties, user_properties=own)


def test_amplitude_assignment_is_one_for_each_flag():
    rows = [amplitude_assignment(0, 1, e="control", f="test"), amplitude_assignment(0, 2, e="test", f="control")]
    rows += [amplitude_assignment(0, 3, e="test", f="off"), amplitude_row(5, 2, "purchase", {"$revenue": 4})]
    result = run(rows)
    assert users(result) == {"e": {"control": 1, "test": 2}, "f": {"control": 1, "test": 1}}
    assert (result["rows"]["read"], result["rows"]["used"]) == (4, 4)


def test_amplitude_off_is_no_entry():
    rows = [amplitude_assignment(0, 2, e="off"), amplitude_assignment(3, 2, e="test")]
    rows += [amplitude_row(0, 2, "[Experiment] Exposure", {"[Experiment] Flag Key": "e"})]
    rows += [amplitude_row(at, 2, "purchase", {"$revenue": revenue}) for at, revenue in ((1, 100), (5, 4))]
    assert values(run([amplitude_assignment(0, 1, e="control"), *rows]), "revenue_per_user") == [4]


@pytest.mark.parametrize("event", ["revenue_amount", "purchase", "Plan Renewed"])
@pytest.mark.parametrize("paid", [{"$revenue": 20, "$price": 10, "$quantity": 2}, {"$price": 10, "$quantity": 2}])
def test_amplitude_negative_revenue_is_a_refund(event, paid):
    rows = [amplitude_assignment(0, 1, e="control"), amplitude_assignment(0, 2, e="test")]
    rows += [
        amplitude_row(1, 2, "impression", {"item_id": "x"}),
        amplitude_row(2, 2, event, paid | {"$productId": "x"}),
    ]
    rows += [amplitude_row(3, 2, event, {"$revenue": -5, "$productId": "x", "$revenueType": "refund"})]
    logged = {"type": "count", "where": f"event_name = '{event}'"}
    result = run(rows, config={"metrics": {"logged": logged}})
    assert values(result, "revenue_per_user", "attributed_revenue_per_user", "logged") == [15, 20, 2]


def test_amplitude_ids_of_one_device_are_one_user():
    rows = [amplitude_assignment(0, 1, e="control"), amplitude_assignment(0, 2, e="test")]
    rows += [amplitude_row(3, 77, "purchase", {"$revenue": 5}, device_id="d2", user_id="ann")]
    assert values(run(rows), "conversion") == [1]


def amplitude_sales(*events):
    rows = [amplitude_assignment(0, 1, e="control"), amplitude_assignment(0, 2, e="test")]
    sale = {"$productId": "x", "$price": 10.0, "$quantity": 1}
    own = {"revenue_amount": sale, "Purchase Completed": {"price": 10.0}, "purchase": {"price": 10.0}}
    return rows + [amplitude_row(at, 2, event, own.get(event, sale | {"$revenue": 10.0})) for at, event in events]


@pytest.mark.parametrize(
    ("events", "failed"),
    [
        ([(5, "revenue_amount"), (5, "unverified_revenue")], 0),
        ([(5, "revenue_amount"), (5, "verified_revenue"), (9, "revenue_amount")], 1),
        ([(5, "revenue_amount"), (5, "verified_revenue"), (5, "revenue_amount")], 1),
        ([(5, "revenue_amount"), (7, "verified_revenue")], 0),
        ([(5, "verified_revenue")], 0),
        ([(5, "revenue_amount")], 0),
        ([(5, "Plan Bought"), (6, "verified_revenue")], 0),
    ],
    ids=["unchecked", "one fails", "one of two at once", "a late receipt", "no sale", "no receipts", "own name"],
)
def test_amplitude_sale_counts_once_unless_its_receipt_failed(events, failed):
    result = run(amplitude_sales(*events))
    assert values(result, "revenue_per_user") == [10] and not result["experiments"][0]["questions"]
    assert sum(result["rows"]["set_aside"].values()) == failed and checks(result)["bad_rows"]["status"] == "pass"


@pytest.mark.parametrize("named", [[], ["revenue_amount"], ["verified_revenue"]])
def test_amplitude_receipts_count_whenever_they_come_and_however_purchases_are_named(named):
    sales = [(5, "revenue_amount"), (5, "verified_revenue"), (20, "revenue_amount"), (21, "verified_revenue")]
    rows = amplitude_sales(*sales, (40, "verified_revenue"))
    config = {"events": {"purchase": named}} if named else {}
    assert values(run([*rows, rows[-1]], config=config), "revenue_per_user") == [30]


@pytest.mark.parametrize("name", ["Purchase Completed", "purchase"])
def test_amplitude_purchase_beside_its_revenue_event_is_no_second_sale(name):
    rows = amplitude_sales((5, name), (5, "revenue_amount"))
    assert values(run(rows), "revenue_per_user", "average_order_value") == [10, 10]
    assert values(run(rows, config={"events": {"purchase": [name, "revenue_amount"]}}), "revenue_per_user") == [20]


def test_posthog_visitor_after_a_reset_is_the_person_that_the_export_names():
    rows = [flag_call(0, user, variant) | {"person_id": f"p{user}"} for user, variant in ARMS.items()]
    rows += [posthog_row(1, "b", "$pageview", "tablet", True) | {"person_id": "pb"}]
    called = {"$feature_flag": "e", "$feature_flag_response": "control"}
    rows += [posthog_row(2, "guest", "$feature_flag_called", "tablet", **called) | {"person_id": "pg"}]
    rows += [posthog_row(3, "guest", "purchase", "tablet", revenue=3) | {"person_id": "pg"}]
    result = run(rows)
    assert users(result) == {"e": {"control": 2, "test": 1}} and values(result, "conversion") == [0]


@pytest.mark.parametrize(
    ("config", "variants"),
    [({}, 2), ({"columns": {"variant": "$feature/e"}}, 2), ({"experiment": {"control": "holdout-42"}}, 3)],
)
def test_posthog_holdout_is_outside_the_experiment(config, variants):
    called = [({"$feature_flag": "e", "$feature_flag_response": arm}, arm) for arm in (*ARMS.values(), "holdout-42")]
    rows = [posthog_row(0, arm, "$feature_flag_called", **own, **{"$feature/e": arm}) for own, arm in called]
    [enrolled] = users(run([*rows, posthog_row(5, "test", "purchase", revenue=3)], config=config)).values()
    assert len(enrolled) == variants


@pytest.mark.parametrize("form", [dict, as_pipeline])
def test_mixpanel_exposure_may_list_several_experiments(form):
    lists = {"a": ["e:control", "f:price:9"], "b": ["e:test", "f:control"]}
    rows = [mixpanel_row(0, user, "$experiment_started", Experiments=listed) for user, listed in lists.items()]
    rows += [mixpanel_row(1, "c", "$experiment_started", **{"Experiment name": "e", "Variant name": "test"})]
    result = run([*map(form, [*rows, mixpanel_row(5, "b", "purchase", revenue=3)])])
    assert users(result) == {"e": {"control": 1, "test": 2}, "f": {"control": 1, "price:9": 1}}


def segment_video():
    """A video of 100 seconds, with an advert after 30. Its viewer leaves at 60."""
    content = {
        "session_id": "s",
        "asset_id": "x",
        "pod_id": "A",
        "title": "T",
        "total_length": 100,
        "livestream": False,
    }
    player = {"session_id": "s", "content_asset_id": "x", "ad_asset_id": "ad", "total_length": 115, "sound": 88}
    advert = {"session_id": "s", "asset_id": "ad", "pod_id": "B", "type": "mid-roll", "total_length": 15}
    story = [(5, "Playback Started", player, 0), (5, "Content Started", content, 0)]
    story += [(5 + at, "Content Playing", content, at) for at in (10, 20)] + [(35, "Content Completed", content, 30)]
    story += [(35, "Ad Started", advert, 0), (45, "Ad Playing", advert, 10), (50, "Ad Completed", advert, 15)]
    story += [(50, "Content Started", content, 30), *((20 + at, "Content Playing", content, at) for at in (40, 50, 60))]
    return [segment_row(at, "b", f"Video {name}", **own, position=second) for at, name, own, second in story]


@pytest.mark.parametrize("in_warehouse", [False, True])
def test_segment_video_position_is_progress_and_adverts_are_no_watch(in_warehouse):
    rows = [*segment_entries(), *segment_browsing(), *segment_video()]
    save_warehouse(rows, "csv") if in_warehouse else save(rows)
    result = analyze("logs")
    assert values(result, "watch_pct", "watch_time_per_user", "long_ctr", "ctr") == [60, 60, 0.25, 0.25]
    assert "video" not in " ".join(result["warnings"]).lower()


def ga4_entries():
    return [ga4_row(0, user, "experience_impression", exp_variant_string=f"T-e-{arm}") for user, arm in ARMS.items()]


def ga4_purchase(at, amount, currency, dollars, items=()):
    order = {"purchase_revenue": amount, "purchase_revenue_in_usd": dollars, "transaction_id": f"o{at}"}
    return ga4_row(at, "b", "purchase", items, order, dollars=dollars, value=amount, currency=currency)


def test_ga4_subscriptions_are_purchases_and_a_stores_refund_is_one():
    paid = {"dollars": 10.0, "value": 10_000_000, "price": 10_000_000, "currency": "USD", "product_id": "sub"}
    names = ["convert", "renew", "renew", "cancel"]
    rows = [ga4_row(at, "b", f"app_store_subscription_{name}", **paid) for at, name in enumerate(names, 1)]
    rows += [ga4_row(9, "b", "app_store_refund", **paid)]
    assert values(run([*ga4_entries(), *rows]), "revenue_per_user") == [20]


@pytest.mark.parametrize("name", ["events_{}.json", "events_{}000000000000.json", "events_{}/0.json"])
def test_ga4_table_of_a_day_replaces_its_intraday_one(name):
    days = {"20260105": [1, 2], "intraday_20260105": [1], "fresh_20260105": [2], "intraday_20260106": [90_000]}
    for day, times in days.items():
        Path("logs", name.format(day)).parent.mkdir(parents=True, exist_ok=True)
        save([*ga4_entries(), *(ga4_row(at, "b", "purchase", value=5.0) for at in times)], name.format(day))
    result = analyze("logs")
    assert values(result, "revenue_per_user") == [15] and "events_intraday_20260105" in " ".join(result["notices"])


def test_ga4_pings_without_consent_and_values_of_other_events_are_harmless():
    others = [ga4_row(1, None, "page_view"), ga4_row(1, "b", "rate", value="good"), ga4_row(1, "b", "tilt", value=-3)]
    result = run([*ga4_entries(), *others, ga4_purchase(2, 12.125, "USD", 12.125)])
    assert result["rows"]["set_aside"] == {"no id without consent": 1}
    assert (checks(result)["bad_rows"]["status"], values(result, "revenue_per_user")) == ("pass", [12.125])


def test_ga4_row_that_has_consent_and_no_id_is_a_fault():
    save([*ga4_entries(), ga4_row(1, "b", "purchase"), ga4_row(1, "b", "page_view") | {"user_pseudo_id": None}])
    assert "are set aside (no user id: 1)" in checks(analyze("logs"))["bad_rows"]["message"]


@pytest.mark.parametrize("name", ["export.json", "export.parquet"])
def test_ga4_items_have_their_own_revenue(name):
    items = [ga4_item("x", item_revenue=5.0), ga4_item("y", item_revenue=95.0)]
    rows = [ga4_row(1, "b", "view_item_list", [ga4_item("x")]), ga4_purchase(2, 100.0, "USD", 100.0, items)]
    rows = [
        row | {"user_properties": None, "items": [own | {"item_params": None} for own in row["items"]]}
        for row in ga4_entries() + rows
    ]
    result = run(rows, name)
    assert values(result, "revenue_per_user", "attributed_revenue_per_user", "average_order_value") == [100, 5, 100]


def test_ga4_refund_with_no_amount_returns_what_its_item_cost():
    items = [ga4_item("x", item_revenue=5.0), ga4_item("y", item_revenue=95.0)]
    back = ga4_row(3, "b", "refund", [ga4_item("x")], {"transaction_id": "o2"})
    assert values(run([*ga4_entries(), ga4_purchase(2, 100.0, "USD", 100.0, items), back]), "revenue_per_user") == [95]


def test_ga4_completed_video_is_watched_whole():
    def video(at, event, percent, url="/v/1"):
        return ga4_row(at, "b", event, video_percent=percent, video_url=url, video_duration=60, video_title="T")

    rows = [video(1, "video_start", 0), video(2, "video_progress", 75), video(3, "video_complete", 100)]
    assert values(run(ga4_entries() + rows), "watch_pct") == [100]
    assert values(run([*ga4_entries(), *rows, video(4, "video_start", 0, "/v/2")]), "watch_pct") == [50]


def ga4_banners():
    banners = [ga4_item("(not set)", item_name="(not set)", promotion_id=name) for name in "pq"]
    return [ga4_row(1, "b", "view_promotion", banners), ga4_row(2, "b", "select_promotion", banners[:1])]


def test_ga4_ctr_is_that_of_item_lists():
    shown = [ga4_item(name, item_list_index=str(place)) for place, name in enumerate("wxyz", 1)]
    rows = [ga4_row(1, "b", "view_item_list", shown), ga4_row(2, "b", "select_item", shown[:1])]
    rows += [ga4_row(3, "b", "click", outbound="true", link_url="/away", item_id="x")]
    rows += [ga4_row(3, "b", "select_content", item_id="y", content_type="tab")]
    assert values(run(ga4_entries() + rows + ga4_banners()), "ctr") == [0.25]


def test_promotions_give_the_ctr_of_a_log_with_no_lists():
    assert values(run(ga4_entries() + ga4_banners()), "ctr") == [0.5]


def test_firebase_user_properties_are_experiments():
    flags = {"a": {"firebase_exp_3": "0", "firebase_exp_8": "1"}, "b": {"firebase_exp_3": "1", "firebase_exp_8": "0"}}
    rows = [ga4_row(at, user, "screen_view", flags=flags[user]) for user in flags for at in (2, 3, 4)]
    rows += [ga4_row(2, "c", "screen_view", flags={"firebase_exp_8": "0"})]
    rows += [ga4_row(1, "b", "in_app_purchase", dollars=50.0, value=45_000_000, currency="EUR")]
    rows += [ga4_row(5, "b", "in_app_purchase", flags=flags["b"], dollars=2.2, value=2_000_000, currency="EUR")]
    entries = {"type": "count", "where": "event = 'assignment'"}
    result = run(rows, config={"metrics": {"entries": entries}})
    assert users(result) == {"firebase_exp_3": {"0": 1, "1": 1}, "firebase_exp_8": {"0": 2, "1": 1}}
    assert (result["currency"], values(result, "revenue_per_user", "entries")) == ("USD", [2.2, 1])


@pytest.mark.parametrize(
    ("second", "settings", "expected"),
    [
        ("JPY", {}, ("USD", [18])),
        ("EUR", {}, ("EUR", [1010])),
        ("EUR", {"report": "USD"}, ("USD", [18])),
        ("JPY", {"report": "EUR", "rates": {"JPY": 0.005}}, ("EUR", [15])),
    ],
)
def test_ga4_dollars_serve_where_currencies_mix_and_no_rates_are_set(second, settings, expected):
    rows = [ga4_purchase(1, 10.0, "EUR", 11.0), ga4_purchase(2, 1000.0, second, 7.0)]
    result = run(ga4_entries() + rows, config={"currency": settings})
    assert (result["currency"], values(result, "revenue_per_user")) == expected


@pytest.mark.parametrize(("form", "name"), [("nested", "x.json"), ("text", "x.csv"), ("enriched", "x.csv")])
def test_snowplow_ecommerce_actions(form, name):
    def row(at, user, action, **entities):
        tests = [{"experiment": "e", "variant": ARMS[user]}, {"experiment": "f", "variant": user}]
        return snowplow_row(at, user, action, form, tests, **entities)

    shown = [snowplow_product(item, place) for place, item in enumerate("wxyz", 1)]
    bought = [snowplow_product("x", price=10), snowplow_product("other", price=15, quantity=2)]
    order = {"transaction_id": "o1", "revenue": 40, "currency": "EUR", "payment_method": "card", "total_quantity": 3}
    rows = [row(1, user, "list_view", product=shown) for user in ARMS] + [row(2, "b", "list_click", product=shown[1:2])]
    rows += [row(2, "b", "promo_view", promotion=[{"id": "p", "product_ids": ["x"], "position": 1, "slot": "top"}])]
    rows += [
        row(3, "b", "trns_error", transaction=[order]),
        row(4, "b", "transaction", product=bought, transaction=[order]),
    ]
    rows += [row(5, "b", "refund", refund=[{"transaction_id": "o1", "currency": "EUR", "refund_amount": 4}])]
    result = run(rows, name)
    assert users(result) == {"e": {"control": 1, "test": 1}, "f": {"a": 1, "b": 1}}
    assert values(result, "ctr", "revenue_per_user", "attributed_revenue_per_user") == [0.25, 36, 10]
    assert result["currency"] == "EUR"


def test_settings_choose_other_columns_and_may_repeat_those_of_the_preset():
    rows = [*segment_entries(), segment_order(revenue=22.5, total=27.5)]
    assert values(run(rows, config={"columns": {"revenue": "total"}}), "revenue_per_user") == [27.5]
    rows = [flag_call(0, user, variant) for user, variant in (ARMS | {"c": False}).items()]
    config = {"columns": {"variant": "$feature_flag_response", "event": "event"}}
    assert users(run([*rows, posthog_row(1, "b", "buy")], config=config)) == {"e": {"control": 1, "test": 1}}


def test_stored_database_gives_the_same_result_again():
    rows = [*mixpanel_entries(), mixpanel_row(5, "b", "Purchase", "ann", revenue=5)]
    assert run(rows, db="a.duckdb")["experiments"] == analyze("logs", db="a.duckdb")["experiments"]


def shop(outsiders, bought_under):
    """400 users, of whom 80 buy, and others who browse and buy as often."""
    rows = [(0, f"u{n}", "assignment", "ab"[n % 2]) for n in range(400)]
    rows += [(1, f"x{n}", "page_view", None) for n in range(outsiders)]
    rows += [(2, bought_under(n), "purchase", None) for n in range(80)]
    rows += [(2, f"x{n}", "purchase", None) for n in range(outsiders // 5)]
    frame = pd.DataFrame(rows, columns=["timestamp", "user_id", "event", "variant"])
    return checks(analyze(frame.assign(timestamp=frame.timestamp + 1767600000)))


def test_outcomes_under_ids_that_were_never_assigned_are_noticed():
    check = shop(0, lambda n: f"u{n}" if n < 40 else f"account{n}")["unjoined_ids"]
    assert check["message"].startswith("40 of the 80 ids with a purchase were never assigned.")


def test_users_outside_the_experiment_are_no_unjoined_ids():
    assert "unjoined_ids" not in shop(2000, "u{}".format)
    assert "unjoined_ids" not in shop(0, lambda n: f"u{n}" if n < 77 else f"account{n}")


def ga4(user, event, item, revenue, variant, n):
    params = (
        [{"key": "exp_variant_string", "value": {"string_value": f"T-e-{variant}", "int_value": None}}]
        if variant
        else []
    )
    names = {"assignment": "experience_impression", "impression": "view_item_list", "click": "select_item"}
    return {
        "event_timestamp": str((1767600000 + n) * 10**6),
        "event_name": names.get(event, event),
        "user_pseudo_id": user,
        "user_id": None,
        "event_params": params,
        "items": [{"item_id": item, "price": 1}] if item else [],
        "ecommerce": {"purchase_revenue": revenue, "transaction_id": revenue and f"o{n}"},
    }


def segment(user, event, item, revenue, variant, n):
    names = {
        "assignment": "Experiment Viewed",
        "impression": "Product List Viewed",
        "click": "Product Clicked",
        "purchase": "Order Completed",
    }
    shown = {"products": [{"product_id": item}]} if event == "impression" else {"product_id": item}
    return {
        "type": "track",
        "event": names[event],
        "anonymousId": user,
        "userId": revenue and f"known-{user}",
        "messageId": f"m{n}",
        "timestamp": f"2026-01-05T00:00:0{n}Z",
        "properties": {**shown, "revenue": revenue, "variation_name": variant, "experiment_name": variant and "e"},
    }


def snowplow(user, event, item, revenue, variant, n):
    return {
        "derived_tstamp": f"2026-01-05 00:00:0{n}.000",
        "collector_tstamp": "2026-01-06 00:00:00",
        "domain_userid": user,
        "event": "transaction" if revenue else "struct",
        "se_action": None if revenue else event,
        "event_id": f"e{n}",
        "se_label": variant,
        "se_property": item,
        "tr_total": revenue,
        "tr_orderid": revenue and "o1",
    }


def amplitude(user, event, item, revenue, variant, n):
    return {
        "amplitude_id": ord(user),
        "event_time": f"2026-01-05 00:00:0{n}.000000",
        "uuid": f"u{n}",
        "event_type": "[Experiment] Exposure" if variant else event,
        "event_properties": {"item_id": item, "$revenue": revenue, "[Experiment] Variant": variant},
    }


def mixpanel(user, event, item, revenue, variant, n):
    properties = {
        "time": 1767600000 + n,
        "distinct_id": user,
        "$insert_id": f"i{n}",
        "item_id": item,
        "revenue": revenue,
    }
    return {"event": "$experiment_started" if variant else event, "properties": properties | {"Variant name": variant}}


def posthog(user, event, item, revenue, variant, n):
    properties = {
        "item_id": item,
        "revenue": revenue,
        "$feature_flag_response": variant,
        "$feature_flag": variant and "e",
    }
    return {
        "uuid": f"u{n}",
        "distinct_id": user,
        "timestamp": f"2026-01-05T00:00:0{n}+00:00",
        "event": "$feature_flag_called" if variant else event,
        "properties": json.dumps(properties),
    }


@pytest.mark.parametrize("vendor", [ga4, segment, snowplow, amplitude, mixpanel, posthog])
def test_export_with_few_fields_is_read(vendor, tmp_path):
    story = [("a", "assignment", None, None, "control"), ("b", "assignment", None, None, "test")]
    story += [(user, "impression", item, None, None) for user, item in ("ax", "bx", "by")]
    story += [("b", "click", "x", None, None), ("b", "purchase", "x", 12.125, None)]
    write(tmp_path, export_json="\n".join(json.dumps(vendor(*row, n)) for n, row in enumerate(story)))
    result = analyze(
        tmp_path, config={"columns": {"variant": "se_label", "item_id": "se_property"}} if vendor is snowplow else None
    )
    assert f"Columns follow the {vendor.__name__} preset." in result["mappings"]
    assert (metrics(result)["ctr"]["value"], metrics(result)["revenue_per_user"]["value"]) == (0.5, 12.125)


def test_a_folder_names_the_variant_also_where_a_vendor_has_one():
    for user, folder in (("a", "old"), ("b", "new")):
        row = segment_row(0, user, "Experiment Viewed", variation_name="blue", experiment_name="e")
        rows = [row, segment_row(5, user, "Order Completed", order_id=user, revenue=3)]
        write(Path("logs", folder), export_json="\n".join(map(json.dumps, rows)))
    assert users(analyze("logs", config={"input": {"variant_from": "folder"}})) == {"e": {"old": 1, "new": 1}}


@pytest.mark.parametrize(
    ("name", "metric", "expected"),
    [
        ("ga4_intraday", "ctr", (0.25, 0.25)),
        ("ga4_subscriptions", "revenue_per_user", (5, 2.5)),
        ("amplitude_counted_twice", "revenue_per_user", (2.5, 2.5)),
        ("amplitude_failed_receipts", "revenue_per_user", (2.5, 2.5)),
        ("amplitude_advice", "revenue_per_user", (2.5, 2.5)),
        ("posthog_after_reset", "conversion", None),
        ("posthog_holdout", "conversion", None),
        ("segment_video", "watch_pct", (30, 90)),
        ("mixpanel_several_experiments", "conversion", (0.25, 0.25)),
        ("sqlite_julian_day", "ctr", None),
    ],
)
def test_cases(name, metric, expected):
    experiment = (result := analyze(case(f"vendors/{name}")))["experiments"][0]
    row = metrics(result)[metric]
    assert len(experiment["variants"]) == 2 and experiment["first_day"] == "2026-01-05"
    assert {check["status"] for check in experiment["checks"] if check["name"] == "crossover"} == {"pass"}
    assert not expected or (row["control_value"], row["value"]) == pytest.approx(expected)
