"""The usual names of columns, events and control variants. Letter case and spacing never matter."""

import re

from abkit.names import key, plain_name
from abkit.schema.matching import Vocabulary, known_keys

# The units of a length of time, in seconds.
TIME_UNITS = {
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 0.001),
    **dict.fromkeys(("s", "sec", "secs", "seconds"), 1.0),
    **dict.fromkeys(("min", "mins", "minutes"), 60.0),
}


def _with_units(names: str, bare: bool = True) -> str:
    # Spacing does not count, so watch_s would also be watchs, and play_s plays.
    units = [f"_{unit}" for unit in TIME_UNITS if bare or unit != "s"] + ([""] if bare else [])
    return " ".join(name + unit for name in names.split() for unit in units)


COLUMNS: Vocabulary = {
    "timestamp": (
        "timestamp",
        "ts event_time event_timestamp event_ts event_datetime datetime occurred_at timestamp_ms timestamp_us"
        " timestamp_utc ts_ms time_ms unix_time epoch event_at assigned_at exposed_at exposure_time assignment_time",
        "time created_at created logged_at impression_time click_time purchase_time order_time watched_at clicked_at"
        " purchased_at shown_at entered_at",
        "date event_date dt day order_date",
        "day_number day_index day_num day_no days_since_start",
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
        _with_units("watch_time watched_time play_time playing_time view_time watch_duration play_duration"),
        _with_units("watch watched play played", bare=False) + " seconds_watched ms_played",
    ),
    "duration": (
        _with_units("video_duration video_length content_duration content_length item_duration media_duration")
        + " total_length",
        _with_units("duration track_duration track_length total_duration"),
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
    "clicked_item": ("clicked_item clicked_item_id clicked_items clicked_item_ids",),
    "purchase": ("purchase", "purchased is_purchase converted conversion bought"),
    "unit": (),
    "device_id": (),
}
# Roles whose column stays a column of its own name. It may be one of the items.
LATE_ROLES = ("creator", "play_id", "score")
LISTED_DURATIONS = _with_units("length runtime run_time running_time")
PLAY_IDS = "play_id playback_id viewing_id watch_id play_session_id playback_session_id video_session_id"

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
# These are watches only if their rows have a time or a share watched.
PLAYER_EVENTS = (
    "heartbeat video_heartbeat watch_heartbeat playback_heartbeat player_heartbeat play_progress playback_progress"
    " video_end video_ended play_end playback_end watch_end video_view"
)
# Beside watches that have a value, these are watches too. The second mean that all of the item was reached.
PLAY_STARTS = "video_start video_started play_start playback_start playback_started watch_start"
PLAY_COMPLETIONS = "video_complete video_completed play_complete playback_complete playback_completed"
# Names that other things have too, so that a role which rests on one is a guess unless the values agree.
WEAK_NAMES = {
    "id",
    "activity",
    "type",
    "name",
    "version",
    "cohort",
    "model",
    "policy",
    "value",
    "progress",
    "percent",
    "pct",
}
# Columns that hold several items, even as text, and those that name a device whose user may not be known.
SLATES = {"items", "itemids", "productids", "slate", "recommendations", "recommendeditems", "shownitems"}
DEVICES = ("anonymous_id", "anon_id", "device_id", "cookie_id")
# Events of banners and other content, which are no impressions or clicks beside those of item lists.
PROMOTIONS = "view_promotion select_promotion promotion_viewed promotion_clicked promo_view promo_click"
# Amplitude's own name for a sale.
SALE = "revenue_amount"
# Segment's events of a player and of its adverts.
_OF_SEGMENT = (
    "playback_started playback_paused playback_resumed playback_interrupted playback_exited playback_completed"
    " playback_buffer_started playback_buffer_completed playback_seek_started playback_seek_completed quality_updated"
    " ad_started ad_playing ad_completed"
)
# Events that vendors define, and that are no outcome.
PLAIN_EVENTS = (
    "identify alias create_alias set group page page_view page_ping page_leave screen screen_view session_start"
    " session_end first_visit first_open user_engagement scroll autocapture transaction_item login flags_evaluated"
    " outbound_click feature_flag_called_outside_an_experiment exposure_outside_an_experiment activity profile"
    " cart add_to_cart remove_from_cart view_cart begin_checkout search app_store_subscription_cancel "
) + " ".join(f"video_{name}" for name in _OF_SEGMENT.split())
# Words of the events that come before a purchase, and may have its amount too.
STEPS = "cart basket checkout view viewed wish wishlist select shipping info click item product added"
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
# The outcomes whose time only those who had them have, each with the words that name it.
OUTCOME_TIMES = {
    "clicked": "click clicked",
    "converted": "convert converted conversion",
    "purchased": "purchase purchased bought paid",
    "ordered": "order ordered",
    "signed_up": "sign signed signup signedup",
    "unsubscribed": "unsub unsubscribe unsubscribed",
    "subscribed": "subscribe subscribed subscription",
    "activated": "activate activated activation",
    "churned": "churn churned",
    "cancelled": "cancel cancelled canceled cancellation",
    "refunded": "refund refunded",
    "applied": "apply applied application",
    "opened": "open opened",
    "completed": "complete completed completion",
    "upgraded": "upgrade upgraded",
    "renewed": "renew renewed renewal",
    "installed": "install installed",
    "booked": "book booked booking",
}
TIME_SUFFIX = "_(at|on|dt|ts|date|time|datetime|timestamp)"

_COLUMN_KEYS = known_keys(COLUMNS)


def knows_column(name: str) -> bool:
    return key(name) in _COLUMN_KEYS


def rank_as(name: str, role: str) -> int | None:
    """How sure a column's name is for a role, from 0 for the surest. None if it is none of the role's names."""
    return next((rank for rank, tier in enumerate(COLUMNS[role]) if key(name) in map(key, tier.split())), None)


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
    by_event = {usual_event(word) or "view": word for word in words if usual_event(word) or is_among(word, VIEWS)}
    return next(iter(by_event.values())) if len(by_event) == 1 else None
