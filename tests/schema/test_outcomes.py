"""Which columns of a table of users are outcomes, and which are money."""

import pytest

from abkit.config.settings import Currency, Input
from abkit.schema.money import is_money
from abkit.schema.outcomes import resolve_outcomes, with_several_rows


@pytest.mark.parametrize("name", ["revenue", "Amount Spent", "ad_spend", "SalesInThousands"])
def test_money(name):
    assert is_money(name)


@pytest.mark.parametrize("name", ["time_spent", "suspended", "sales_count", "salesforce", "minutes_spent"])
def test_not_money(name):
    assert not is_money(name)


def test_an_id_is_no_metric_but_a_flag_of_that_name_is():
    outcomes = resolve_outcomes(["session", "sessions", "member", "pre_sessions"], {"member"}, Currency())
    assert outcomes.columns == ("sessions", "member") and outcomes.history == (("sessions", "pre_sessions"),)
    assert "session" in outcomes.notes[0]


def test_a_guess_at_money_is_asked_about_before_it_is_converted():
    columns, rates = ["revenue", "rain_amount"], {"JPY": 0.01}
    assert not resolve_outcomes(columns, (), Currency()).questions
    assert resolve_outcomes(columns, (), Currency(rates=rates)).questions[0].holds
    named = resolve_outcomes(columns, (), Currency(rates=rates, columns=("Revenue",)))
    assert named.amounts == ("revenue",) and not named.questions


def test_an_id_that_the_views_rename_is_no_metric():
    assert resolve_outcomes(["impression_id_column", "clicks"], (), Currency()).columns == ("clicks",)


def by_day(numbers, steady=(), **settings):
    return with_several_rows(resolve_outcomes(numbers, (), Currency()), numbers, steady, Input(**settings))


def test_a_users_daily_rates_are_never_added_up():
    outcomes = by_day(["clicks", "impressions", "ctr", "bounce_rate", "clicks_per_day"])
    assert outcomes.rate == ("clicks", "impressions") and "ctr" not in outcomes.columns
    assert outcomes.averaged == ("bounce_rate",) and not outcomes.once and not outcomes.questions


def test_a_value_that_each_user_repeats_adds_up_and_is_asked_about():
    numbers = steady = ["revenue", "pre_revenue"]
    outcomes = by_day(numbers, steady)
    assert outcomes.once == ("pre_revenue",) and outcomes.questions[0].asks[0].options == ("revenue",)
    assert not by_day(numbers, steady, count_once=()).questions
    assert by_day(numbers, steady, count_once=("Revenue",)).once == ("revenue", "pre_revenue")
