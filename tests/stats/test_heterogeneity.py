"""Whether lifts differ, against statsmodels and SciPy."""

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.meta_analysis import combine_effects

from abkit.model.moments import Estimate, Moments
from abkit.stats.heterogeneity import heterogeneity, lift_change


def groups(*values, df=100):
    return [(Estimate(control, 0.04, df), Estimate(treated, 0.09, df)) for control, treated in values]


def test_heterogeneity_is_cochrans_q_on_log_ratios():
    control, treated = np.array([10, 20, 5]), np.array([11, 20, 6])
    peer = combine_effects(np.log(treated / control), 0.04 / control**2 + 0.09 / treated**2)
    assert heterogeneity(groups(*zip(control, treated, strict=True))) == pytest.approx(peer.test_homogeneity().pvalue)


def test_one_lift_on_different_baselines_is_no_difference():
    assert heterogeneity(groups((10, 11), (100, 110))) == pytest.approx(1)


def test_differences_are_compared_where_a_value_is_not_positive():
    assert heterogeneity(groups((-1, 0), (10, 12))) == pytest.approx(stats.chi2.sf(1 / (2 * 0.13), 1))


def test_small_groups_are_not_compared():
    assert heterogeneity(groups((10, 11), (10, 20), df=28)) is None


def test_a_change_of_lift_is_tested_within_users():
    rng = np.random.default_rng(0)
    level = rng.normal(100, 10, (2, 500))
    early = level + rng.normal(size=(2, 500))
    late = level * [[1], [1.002]] + rng.normal(size=(2, 500))
    arms = [Moments.of(np.c_[early[arm], np.ones(500), late[arm], np.ones(500)]) for arm in (0, 1)]
    first, last, p_value = lift_change(*arms)
    assert (first, last) == pytest.approx((early[1].mean() / early[0].mean() - 1, late[1].mean() / late[0].mean() - 1))
    changes = np.log(late / early)
    assert stats.norm.isf(p_value / 2) == pytest.approx(abs(stats.ttest_ind(*changes).statistic), rel=0.1)
