"""How an experiment will go on."""

import numpy as np
import pytest

from abkit.stats.forecast import future_arrivals, future_estimates, future_variances


def test_arrivals_keep_falling_by_the_same_power():
    arrivals = 1000 * (np.arange(30) + 0.5) ** -0.7
    assert future_arrivals(arrivals[:20], 10) == pytest.approx(arrivals[20:])


def test_growth_is_not_carried_forward():
    assert future_arrivals(np.array([10.0, 20, 30, 40]), 2) == pytest.approx([35, 35])


def test_only_the_part_of_the_variance_that_fades_with_activity_falls():
    follow_up = np.arange(1.0, 6)
    shares = future_variances(follow_up, 2 * follow_up, 1 + 5 / follow_up, np.array([5.0, 10]))
    assert shares == pytest.approx([1, 1.5 / 2])


def test_two_days_do_not_show_how_the_variance_falls():
    days = np.array([1.0, 2])
    assert future_variances(days, days, 1 / days, np.array([2.0, 10])) == pytest.approx([1, 1])


def test_with_twice_the_information_an_estimate_lies_halfway_to_the_truth():
    paths = future_estimates(1.0, np.array([1, 0.5]), np.full(20_000, 3.0), np.random.default_rng(0))
    assert (paths.mean(), paths.var()) == pytest.approx((2, 0.25), abs=0.01)
