"""A ratio's difference, split into rates and mix."""

import numpy as np
import pytest
from statsmodels.stats.multivariate import test_mvmean as hotelling

from abkit.stats.levels import influence, lifts_differ, rate_and_mix


def test_moving_impressions_to_a_better_level_is_all_mix():
    contributions, mix = rate_and_mix(np.array([[10.0, 5, 50, 50], [16, 2, 80, 20]]))
    assert contributions == pytest.approx([0, 0]) and mix == pytest.approx(0.18 - 0.15)


def test_a_levels_rate_counts_by_its_mean_share():
    contributions, mix = rate_and_mix(np.array([[10.0, 5, 50, 50], [24, 2, 80, 20]]))
    assert contributions == pytest.approx([0.1 * 0.65, 0]) and mix == pytest.approx(0.26 - 0.15 - 0.065)


def test_a_level_that_one_variant_lacks_is_all_mix():
    contributions, mix = rate_and_mix(np.array([[10.0, 0, 100, 0], [5, 20, 50, 50]]))
    assert contributions == pytest.approx([0, 0]) and mix == pytest.approx(0.15)


def test_influence_is_the_derivative_along_each_residual():
    errors = influence(lambda means: means[..., 0] / means[..., 1], np.array([2.0, 4]), np.eye(2))
    assert errors == pytest.approx([1 / 4, -2 / 16])


def test_lifts_are_compared_by_hotellings_test():
    logs = np.random.default_rng(0).normal([0, 0.3, 0.5], 1, (20, 3))
    means, residuals = np.ones((2, 6)), np.zeros((20, 2, 6))
    means[1, :3] = np.exp(logs.mean(axis=0))
    residuals[:, 1, :3] = (logs - logs.mean(axis=0)) * means[1, :3] / 20
    assert lifts_differ(means, residuals, np.ones(3, bool)) == pytest.approx(hotelling(np.diff(logs)).pvalue)
    assert lifts_differ(means, residuals[:7], np.ones(3, bool)) is None
