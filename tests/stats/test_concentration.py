"""Measures of spread, against their definitions on the items' counts."""

import itertools
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from abkit.stats import concentration

SALES = np.array([0, 0, 0, 1, 1, 1, 2, 2, 5, 8])
HISTOGRAM = Counter(int(count) for count in SALES if count)


def test_gini_is_half_the_relative_mean_difference():
    assert concentration.gini(HISTOGRAM, 10) == pytest.approx(abs(SALES[:, None] - SALES).mean() / SALES.mean() / 2)


def test_entropy_is_shannons_in_bits():
    assert concentration.entropy(HISTOGRAM, 10) == pytest.approx(stats.entropy(SALES, base=2))


def test_unsold_items_count_in_coverage_and_the_long_tail():
    assert concentration.coverage(HISTOGRAM, 10) == 0.7
    assert concentration.long_tail_share(HISTOGRAM, 10) == pytest.approx(7 / 20)


def test_diversity_is_the_mean_over_all_pairs_of_lists():
    lists = [set("abc"), set("abd"), set("axy"), set("pqr")]
    histogram = Counter(Counter(item for items in lists for item in items).values())
    pairs = [1 - len(a & b) / 3 for a, b in itertools.combinations(lists, 2)]
    assert concentration.inter_list_diversity(histogram, 4, 3) == pytest.approx(np.mean(pairs))


def test_the_jackknife_of_a_mean_is_its_standard_error():
    left_out = [np.delete(SALES, place).mean() for place in range(10)]
    estimate = concentration.jackknife(SALES.mean(), left_out)
    assert (estimate.variance, estimate.df) == pytest.approx((stats.sem(SALES) ** 2, 9))
