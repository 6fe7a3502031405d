"""The usual names of columns, events and control variants. Letter case and spacing never matter."""

import re

from abkit.names import key, plain_name
from abkit.schema.matching import Vocabulary, known_keys

COLUMNS: Vocabulary = {
    "timestamp": (
        "timestamp",
        "ts event_time event_timestamp event_ts event_datetime datetime occurred_at timestamp_ms timestamp_us"
        " timestamp_utc ts_ms time_ms unix_time epoch event_at assigned_at exposed_at exposure_time assignment_time",
        "time created_at created logged_at impression_time click_time purchase_time order_time watched_at clicked_at"
        " purchased_at shown_at entered_at",
        "date event_date dt day order_date",
    ),
    "user_id": (
        "user_id",
        "user uid visitor_id visitor distinct_id customer_id member_id player_id subject_id person_id viewer_id"
        " user_pseudo_id participant_id customer user_key",
        "anonymous_id client_id device_id cookie_id account_id unit_id profile_id",
        "id",
    ),
    "event": ("event", "event_name event_type action action_type interaction interaction_type", "activity type name"),
    "variant": (
        "variant",
        "variant_name variation variation_name experiment_variant experiment_group test_group ab_group ab_variant"
        " test_variant group_name treatment_group experiment_arm group bucket arm"
        " experimental_group exp_group treatment_arm",
        "variant_id variation_id variant_key group_id treatment condition cell assignment",
        "version cohort model policy",
    ),
    "experiment": (
        "experiment",
        "experiment_name test_name ab_test",
        "experiment_id experiment_key exp_id test_id exp",
    ),
    "item_id": (
        "item_id",
        "item product_id sku video_id content_id movie_id article_id track_id listing_id post_id",
        "items item_ids product_ids slate recommendations recommended_items shown_items",
        "product video movie",
    ),
    "position": ("position", "rank pos slot item_position list_position positions"),
    "impression_id": ("impression_id", "request_id slate_id recommendation_id"),
    "watch_pct": (
        "watch_pct",
        "watch_percent watch_percentage percent_watched pct_watched watched_pct watched_percent watch_ratio"
        " watch_fraction watch_share video_percent completion_pct completion_rate completion progress_pct",
        "progress percent pct",
    ),
    "watch_time": (
        "watch_time watch_seconds watch_secs watch_time_s watch_time_sec watch_time_seconds watch_time_ms watch_ms"
        " watch_minutes watched_seconds seconds_watched watch_duration play_time play_time_ms play_duration",
    ),
    "duration": (
        "duration duration_s duration_sec duration_seconds duration_ms duration_minutes video_duration video_length"
        " video_duration_ms content_duration total_length",
    ),
    "revenue": (
        "revenue",
        "revenue_usd revenue_eur purchase_revenue order_value order_total purchase_amount purchase_value gmv",
        "amount total amount_usd",
        "value price",
        "spent spend amount_spent total_spent amount_paid paid sales sale_amount order_amount total_amount total_price",
    ),
    "order_id": ("order_id", "transaction_id purchase_id order_number order"),
    "currency": ("currency", "currency_code"),
    "event_id": ("event_id", "message_id insert_id event_uuid"),
    "click": ("click", "clicked is_click is_clicked has_click was_clicked"),
    "clicked_item": ("clicked_item clicked_item_id",),
    "purchase": ("purchase", "purchased is_purchase converted conversion bought"),
    "unit": (),
    "device_id": (),
}

EVENTS = {
    "assignment": "assignment assign assigned exposure exposed enrollment enrolment enrolled allocation bucketed"
    " experiment_viewed experiment_started experiment_exposure experiment_assignment experiment_assigned"
    " experience_impression feature_flag_called",
    "impression": "impression imp shown show display displayed served item_impression product_impression"
    " rec_impression recommendation_impression recommendation_shown recommendation_viewed item_shown view_item_list"
    " product_list_viewed view_promotion promotion_viewed",
    "click": "click clicked tap tapped item_click item_clicked product_click product_clicked rec_click"
    " recommendation_click recommendation_clicked select_item select_content select_promotion promotion_clicked",
    "watch": "watch watches watched play played playback video_watch video_watched video_play video_progress"
    " watch_progress progress video_content_playing",
    "purchase": "purchase purchased order buy bought transaction sale conversion order_completed order_placed"
    " checkout_completed purchase_completed in_app_purchase ecommerce_purchase revenue_amount",
    "refund": "refund refunded order_refunded chargeback",
}
# These mean an impression only in a log that has no surer name for one.
VIEWS = "view viewed item_view item_viewed"
# The column of a table of users that says when they entered.
ENTRY_TIME = (
    r"((first|experiment|test|date|time)_)?(assign|expos|enrol|entr|enter|join|bucket|alloc|randomi)[a-z]*"
    r"_(dt|date|day|time|datetime|timestamp|ts|at|on)|(date|time)_(assigned|exposed|enrolled|entered|joined)"
)
# Labels that a broken client writes where the variant should be.
JUNK_VARIANTS = "undefined unknown unassigned not_assigned not_set nil error invalid object_object"
# A column holds money if its name has one of these words, and none for another quantity.
ONLY_MONEY = {"revenue", "revenues", "gmv", "usd", "eur", "gbp"}
MONEY = {"revenue", "revenues", "gmv", "spend", "spends", "spending", "spent", "sales", "amount", "amounts"}
OTHER_QUANTITIES = {
    *("time", "ms", "seconds", "secs", "minutes", "mins", "hours", "duration"),
    *("count", "num", "n", "number", "units", "rank", "id", "pct", "percent", "share", "is", "has", "flag"),
}
# A table of amounts holds payments if its name has only these words, and refunds if it has one of `RETURNS`.
PAYMENTS = (
    "activity activities user customer daily data dataset log event export table sheet frame dataframe file part csv"
    " ab test experiment result raw all new final copy payment paid spend spending spent revenue billing charge invoice"
    " receipt checkout booking donation subscription money amount gmv"
)
RETURNS = "return returned cancellation"
PROFILES = "user profile customer member visitor player attribute"
# A control's whole name, in two ranks, and the words that mark one within a longer name.
SURE_CONTROLS = {"baseline", "holdout"}
CONTROLS = {"a", "groupa", "varianta", "0", "off", "false", "default", "original", "old", "current"}
CONTROL_WORDS = {
    *("baseline", "holdout", "holdback", "untreated", "placebo", "old", "existing", "legacy", "champion"),
    *("standard", "none", "psa"),
}
# A time that only those who did something have, by the word that says what, with the name that the outcome gets.
OUTCOME_TIMES = {
    "click": "clicked", "conver": "converted", "purchas": "purchased", "bought": "purchased", "order": "ordered",
    "paid": "purchased", "sign": "signed_up", "subscri": "subscribed", "activat": "activated", "churn": "churned",
    "cancel": "cancelled", "unsub": "unsubscribed", "refund": "refunded", "appl": "applied", "open": "opened",
    "complet": "completed", "upgrad": "upgraded", "renew": "renewed", "install": "installed", "book": "booked",
}  # fmt: skip
TIME_SUFFIX = "_(at|on|dt|ts|date|time|datetime|timestamp)"

_COLUMN_KEYS = known_keys(COLUMNS)


def knows_column(name: str) -> bool:
    return key(name) in _COLUMN_KEYS


def is_among(name: str, words: str) -> bool:
    """Whether a name, or its singular, is one of the words."""
    return not {key(name), key(name).removesuffix("s")}.isdisjoint(words.replace("_", "").split())


def usual_event(name: str) -> str | None:
    return next((event for event, words in EVENTS.items() if is_among(name, words)), None)


def event_in_name(name: str) -> str | None:
    """The one event that a file or folder is named after, as in `clicks_2026-01-05`."""
    words = re.findall(r"[^\W\d_]+", plain_name(name))
    if usual_event("_".join(words)):
        return "_".join(words)
    found = {usual_event(word) or "view": word for word in words if usual_event(word) or is_among(word, VIEWS)}
    return next(iter(found.values())) if len(found) == 1 else None
