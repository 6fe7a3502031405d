import pytest

from abkit.errors import NeedsSetting
from abkit.read.numbers import Spelling, decimal_mark

DOUBTFUL = {"revenue": Spelling(either="1,200")}


def test_number_that_reads_both_ways_is_asked_about():
    with pytest.raises(NeedsSetting, match="1,200 in revenue could have a decimal or a thousands mark"):
        decimal_mark(DOUBTFUL, None, "a.csv")


def test_other_columns_settle_the_decimal_mark():
    assert decimal_mark(DOUBTFUL | {"price": Spelling(comma=3)}, None, "a.csv") == ","
    assert decimal_mark(DOUBTFUL | {"price": Spelling(point=3)}, None, "a.csv") == "."


def test_columns_that_disagree_settle_nothing():
    with pytest.raises(NeedsSetting):
        decimal_mark(DOUBTFUL | {"price": Spelling(comma=3), "tax": Spelling(point=3)}, None, "a.csv")


def test_setting_settles_the_decimal_mark():
    assert decimal_mark(DOUBTFUL, ",", "a.csv") == ","
