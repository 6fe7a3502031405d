"""Sample sizes, against statsmodels."""

import pytest
from statsmodels.stats.power import NormalIndPower, TTestIndPower

from abkit.stats.power import detectable_difference, few_units_factor, users_needed


@pytest.mark.parametrize("share", [0.5, 0.1])
def test_the_users_needed_give_the_power(share):
    users = users_needed(0.1, 4, share, 0.05, 0.8)
    power = NormalIndPower().power(0.1 / 2, users * share, 0.05, ratio=(1 - share) / share)
    assert power == pytest.approx(0.8, abs=1e-4)
    assert detectable_difference(users, 4, share, 0.05, 0.8) == pytest.approx(0.1, rel=1e-4)


def test_few_units_need_as_many_more_as_a_t_test_does():
    difference = detectable_difference(20 / few_units_factor(20, 0.05, 0.8), 1, 0.5, 0.05, 0.8)
    assert TTestIndPower().power(difference, 10, 0.05) == pytest.approx(0.8, abs=0.002)
