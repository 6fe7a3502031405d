import pytest

from abkit.errors import NeedsSetting
from abkit.read.zones import abbreviation_offsets


def test_abbreviation_with_one_meaning_needs_no_setting():
    assert abbreviation_offsets(["CET", "CEST"], "UTC", "a.csv") == {"CET": "+01:00", "CEST": "+02:00"}


def test_abbreviation_with_several_meanings_is_asked_about():
    with pytest.raises(NeedsSetting, match=r"a\.csv: the time zone IST could be that of Asia/Kolkata"):
        abbreviation_offsets(["IST"], "UTC", "a.csv")


def test_zone_of_the_settings_settles_an_abbreviation():
    assert abbreviation_offsets(["CST"], "Asia/Shanghai", "a.csv") == {"CST": "+08:00"}


def test_summer_time_in_the_same_file_settles_an_abbreviation():
    assert abbreviation_offsets(["PST", "PDT"], "UTC", "a.csv") == {"PST": "-08:00", "PDT": "-07:00"}


def test_unknown_abbreviation_gets_no_offset():
    assert abbreviation_offsets(["XYZ"], "UTC", "a.csv") == {}
