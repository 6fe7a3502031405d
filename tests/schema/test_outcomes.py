"""Which columns of a table of users are outcomes, and which are money."""

import pytest

from abkit.config.settings import Currency
from abkit.schema.money import is_money
from abkit.schema.outcomes import resolve_outcomes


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
