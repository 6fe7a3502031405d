"""Contrasts and paired comparisons, against SciPy."""

import numpy as np
import pytest
from scipy import stats

from abkit.model.moments import Estimate
from abkit.stats.compare import cautious_p, compare, contrast, floored, paired, with_borrowed_variance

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


def test_a_small_variant_borrows_two_thirds_of_the_way_from_welchs_variance_to_students():
    rng = np.random.default_rng(0)
    samples = rng.normal(10, 1, 500), rng.normal(10.1, 2, 5000)
    small, large = (Estimate(values.mean(), stats.sem(values) ** 2, len(values) - 1) for values in samples)
    welch, student = (
        ((small.value - large.value) / stats.ttest_ind(*samples, equal_var=pooled).statistic) ** 2
        for pooled in (False, True)
    )
    guarded, same = with_borrowed_variance(small, large, (500, 5000))
    assert same == large
    assert guarded.variance + large.variance == pytest.approx(welch / 3 + 2 * student / 3, rel=1e-3)
    assert with_borrowed_variance(large, small, (5000, 500)) == (large, guarded)


@pytest.mark.parametrize(("variance", "units"), [(0.01, (1000, 1400)), (20, (1000, 9000))])
def test_nothing_is_borrowed_in_a_near_even_split_or_by_a_variant_that_varies_more(variance, units):
    small, large = Estimate(9, variance, units[0] - 1), Estimate(10, 1, units[1] - 1)
    assert with_borrowed_variance(small, large, units) == (small, large)


def test_a_gap_far_beyond_chance_keeps_its_own_variance():
    small, large = Estimate(1000, 9, 999), Estimate(2000, 4, 8999)
    assert with_borrowed_variance(small, large, (1000, 9000))[0].variance == pytest.approx(9, rel=0.05)
