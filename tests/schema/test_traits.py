"""What a column's name describes. Words match whole."""

import pytest

from abkit.schema import traits
from abkit.schema.shares import is_share


@pytest.mark.parametrize(
    ("holds", "names", "others"),
    [
        (traits.is_id, "id store_id storeId device_uuid", "amount_paid android grid id_type"),
        (traits.is_time, "date signup_ts joinedAt", "format update clients"),
        (traits.is_session_id, "session session_id ga_session_id visitId", "sessions session_length visitor_id"),
        (
            traits.is_watch_time,
            "WatchTime watchtime play_time_ms total_watch_time",
            "display_time watch_pct",
        ),
        (traits.may_be_segment, "platform steam format paid itemised", "store_id team item_colour page_url"),
        (traits.is_background, "country device_type user_age state", "ethnicity usage page videos"),
        (
            traits.is_surely_background,
            "country us_state utm_source channel",
            "state plan card_state last_order_channel",
        ),
        (traits.may_have_changed, "plan tier subscription_state lifecycle_state", "country persona tier_before"),
        (traits.is_trait, "age signup_date days_since_registration eventual_income", "page item_age videos_age"),
        (traits.is_standing, "plan is_paying subscriptionStatus tier2 payments", "display airplane frontier"),
        (traits.is_set_by_variant, "model app_version algorithm ranker2", "conversion_zone remodeler invariant"),
        (traits.is_place, "surface widget_id home_page", "playlist homepage_visits touchscreen"),
        (traits.groups_items, "genre price_band release_date date_added", "address padding creator prototype"),
        (is_share, "ctr add_to_cart_rate Share%", "duration generated electrics"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_names_match_as_whole_words(holds, names, others):
    assert [name for name in names.split() if not holds(name)] == []
    assert [name for name in others.split() if holds(name)] == []
