"""Contrasts and paired comparisons, against SciPy."""

import numpy as np
import pytest
from scipy import stats

from abkit.model.moments import Estimate
from abkit.stats.compare import cautious_p, compare, contrast, floored, paired

BEFORE, AFTER = np.array([10.0, 12, 9, 14, 11]), np.array([11.0, 14, 9, 17, 12])


def mean_of(values):
    return Estimate(values.mean(), stats.sem(values) ** 2, len(values) - 1)


def test_paired_is_the_paired_t_test():
    comparison = paired(mean_of(BEFORE), mean_of(AFTER), mean_of(AFTER - BEFORE).variance, 0.05)
    peer = stats.ttest_rel(AFTER, BEFORE)
    assert comparison.p_value == pytest.approx(peer.pvalue)
    assert comparison.difference_interval == pytest.approx(tuple(peer.confidence_interval()))


def test_a_contrast_of_two_is_welchs_test():
    comparison = contrast([mean_of(BEFORE), mean_of(AFTER)], (-1, 1), 0.05)
    assert comparison.p_value == pytest.approx(stats.ttest_ind(AFTER, BEFORE, equal_var=False).pvalue)


def test_a_lift_has_no_bounds_if_the_control_may_be_zero_and_no_meaning_if_it_is_negative():
    assert compare(Estimate(1, 1, 100), Estimate(2, 1, 100), 0.05).lift_interval is None
    assert compare(Estimate(-5, 1, 100), Estimate(2, 1, 100), 0.05).lift is None


def test_a_metric_that_cannot_be_negative_falls_by_at_most_all_of_it():
    comparison = compare(Estimate(10, 1, 100), Estimate(1, 1, 100), 0.05)
    assert comparison.lift_interval[0] < -1
    assert floored(comparison).lift_interval == (-1, comparison.lift_interval[1])


def test_a_small_variant_with_a_low_variance_borrows_the_large_ones():
    large, small = Estimate(10, 0.01, 9999), Estimate(9, 0.01, 99)
    assert compare(large, small, 0.05).p_value < 1e-6
    assert cautious_p(large, small, (10_000, 100)) == pytest.approx(2 * stats.t.sf(1, 99), rel=1e-3)
