"""The names in a table of totals match as whole words."""

import pytest

from abkit.schema import total_columns, total_names


@pytest.mark.parametrize(
    ("rule", "matches", "misses"),
    [
        (
            total_names.holds_money,
            "spend_usd earning order_value cost",
            "suspended time_spent costume value sales_count",
        ),
        (total_names.counts_clicks, "clicks of_website_clicks", "clickers doubleclick click_rate"),
        (total_names.counts_conversions, "conversions converted of_conversions", "conversations conversion_value"),
        (total_names.repeats_for_a_user, "orders order_count page_views", "reviews borders users_with_orders"),
        (total_names.shares_people, "goal event_name funnel_step", "fraction prevent event_country"),
        (total_names.is_period, "week week_no fiscal_quarter", "headquarter midweek"),
        (total_names.is_audience, "reach daily_reach", "outreach breaches"),
        (total_names.is_total, "Total ALL Subtotal:", "All-in Totally"),
        (total_names.may_be_total, "Total All-in all_devices", "Allergy Mall -"),
        (lambda name: total_columns.experiment_column([name]), "test_id ab_test_name", "contest_id latest_name"),
        (lambda name: any(total_columns.base_candidates([name])), "users count of_impressions", "discount previews"),
    ],
)
def test_name_matches_by_its_words(rule, matches, misses):
    assert [name for name in f"{matches} {misses}".split() if rule(name)] == matches.split()


@pytest.mark.parametrize(
    ("count", "base", "bounded"),
    [
        ("clicks", "impressions", True),
        ("buyers", "visitors", True),
        ("converted_users", "sessions", True),
        ("signed_up", "users", True),
        ("clicks", "sessions", False),
        ("clicks", "page_views", False),
        ("clicks", "visitors", False),
        ("orders", "visitors", False),
        ("conversion_value", "visitors", False),
        ("buyer_sessions", "visitors", False),
    ],
)
def test_which_counts_cannot_exceed_their_base(count, base, bounded):
    assert total_names.cannot_exceed(count, base) == bounded


def test_rate_is_a_word_of_its_own():
    layout = total_columns.layout_of(["users", "reshare", "migrate", "bounce_rate"], "users", None)
    assert (layout.sums, layout.rates) == (["reshare", "migrate"], {"bounce": "bounce_rate"})


@pytest.mark.parametrize(
    ("count", "rate", "lacking"),
    [
        ("purchases", "purchase_rate", []),
        ("clicks", "click_through_rate", []),
        ("signups", "conversion_rate", []),
        ("completions", "complaint_rate", ["complaint"]),
        ("revenue", "conversion_rate", ["conversion"]),
    ],
)
def test_rate_stands_for_a_count_only_if_that_is_not_given(count, rate, lacking):
    assert [*total_columns.layout_of(["users", count, rate], "users", None).rates] == lacking
