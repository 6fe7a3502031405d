"""Dates with no year keep their order and spacing, and get a year only from the settings."""

from datetime import date

import pytest

from abkit.errors import InputError, NeedsSetting
from abkit.totals.yearless import Yearless, dated, numbered, parse


def test_month_and_day_in_either_order():
    assert parse("Sat, Oct 11") == Yearless(10, 11, 5)
    assert parse("1st August") == parse("01-Aug") == Yearless(8, 1)
    assert not any(map(parse, ["Oct 2014", "Oct 11, 2014", "11-Oct-14", "10/11", "Feb 30", "Week 3", "Octopus 3"]))


@pytest.mark.parametrize(
    ("texts", "days"),
    [
        (["Jan 2", "Dec 30", "Dec 31"], [3, 0, 1]),
        (["Feb 28", "Feb 29", "Mar 1"], [0, 1, 2]),
        (["Sat, Feb 28", "Sun, Mar 1"], [0, 1]),
        (["Wed, Feb 28", "Fri, Mar 1"], [0, 2]),
        (["Dec 31", "Feb 29"], [0, 60]),
    ],
)
def test_days_count_from_the_first(texts, days):
    written = [*map(parse, texts)]
    assert [numbered(written, "t.csv")[day] for day in written] == days


def test_weekdays_of_several_years_are_refused():
    with pytest.raises(InputError, match="no one year"):
        numbered([parse("Sat, Oct 11"), parse("Mon, Oct 12")], "t.csv")


def test_start_gives_the_year_and_need_not_be_the_first_date():
    written = [parse("Wed, Dec 31"), parse("Thu, Jan 1")]
    assert [*dated(written, date(2026, 1, 1), "start", "t.csv").values()] == [date(2025, 12, 31), date(2026, 1, 1)]
    with pytest.raises(NeedsSetting, match="not those of 2024"):
        dated(written, date(2025, 1, 1), "start", "t.csv")
