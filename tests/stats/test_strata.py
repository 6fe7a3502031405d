"""Weighing strata, and diluting a triggered effect."""

import numpy as np
import pytest
from scipy import stats

from abkit.model.moments import Moments
from abkit.stats.ratio import ratio_estimate
from abkit.stats.strata import diluted, strata_weights, weighted


def moments(values):
    return Moments.of(np.c_[values, np.ones(len(values))])


def test_a_stratum_weighs_by_the_harmonic_mean_of_its_variants_and_needs_two_units_in_each():
    sizes = [(90, 10), (50, 50), (99, 1)]
    strata = [[moments(np.ones(users)) for users in stratum] for stratum in sizes]
    assert strata_weights(strata) == pytest.approx([9 / 34, 25 / 34, 0])


def test_weighted_moments_have_the_stratified_mean_and_variance():
    first, second = [1, 2, 6], [10, 14, 11, 17]
    estimate = ratio_estimate(weighted([moments(first), moments(second)], np.array([0.25, 0.75])))
    assert estimate.value == pytest.approx(0.25 * 3 + 0.75 * 13)
    assert estimate.variance == pytest.approx((0.25 * stats.sem(first)) ** 2 + (0.75 * stats.sem(second)) ** 2)


def test_an_effect_is_diluted_by_the_share_who_triggered():
    control, treated = diluted((moments([8, 12]), moments([13, 17])), 0.2, moments([4, 6]), 20)
    assert (control.value, treated.value) == pytest.approx((6, 7))
    assert control.variance == pytest.approx((0.2 * stats.sem([8, 12])) ** 2)
    assert control.shared == treated.shared == pytest.approx((0.8 * stats.sem([4, 6])) ** 2)
